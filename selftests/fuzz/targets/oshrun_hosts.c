// SPDX-License-Identifier: MIT
/* --host, or --hostfile if the first byte is "f". What the launcher gets needs no second tidying. */
#include <sanitizer/lsan_interface.h>

#include "../fuzz.h"
/* For its state, which oshrun has no need to reset. */
#include "../../../tools/oshrun/hostlist.c" /* NOLINT(bugprone-suspicious-include) */

/* Both replace their argument's text with what the launcher would get. */
static void tidy_list(void *text)
{
	const char **names;

	listed.size = 0;
	hostlist_add("--host", ((struct buffer *)text)->data);
	names = (const char **)listed.data;
	((struct buffer *)text)->size = 0;
	for (size_t i = 0; i < listed.size / sizeof(*names); i++) {
		REQUIRE(*names[i] && !strpbrk(names[i], ", \t\n"));
		add_text(text, i ? "," : "");
		add_text(text, names[i]);
	}
	buffer_append(text, "", 1);
}

static void tidy_file(void *text)
{
	struct buffer tidy = tidy_lines("hosts", ((struct buffer *)text)->data);

	REQUIRE(!memchr(tidy.data, '\r', tidy.size) && tidy.data[tidy.size - 1] == '\n');
	((struct buffer *)text)->size = 0;
	buffer_append(text, tidy.data, tidy.size);
	buffer_append(text, "", 1);
	free(tidy.data);
}

void fuzz(struct input *input)
{
	void (*tidy)(void *text) = take_byte(input) == 'f' ? tidy_file : tidy_list;
	char *given = take_text(input, '\0');
	struct buffer text = { given, strlen(given) + 1, strlen(given) + 1 };
	struct outcome outcome;

	/* The names last as long as oshrun, and a mistake ends it. */
	__lsan_disable();
	outcome = contain(tidy, &text);
	if (outcome.status < 0) {
		given = strdup(text.data);
		REQUIRE(contain(tidy, &text).status < 0 && !strcmp(text.data, given));
		free(given);
	} else {
		REQUIRE(outcome.status == STATUS_USAGE && is_one_line(outcome.err) &&
			is_safe_text(outcome.err));
	}
	__lsan_enable();
	free(text.data);
}
