// SPDX-License-Identifier: MIT
/* Catches what the code under test prints, and its exit(), and judges text without its help. */
#include <json.h>
#include <locale.h>
#include <setjmp.h>
#include <wchar.h>

#include "fuzz.h"

static jmp_buf *way_out;
static struct outcome outcome;

NORETURN void __real_exit(int status);

/* libFuzzer's own calls come here too. */
NORETURN void __wrap_exit(int status)
{
	if (!way_out)
		__real_exit(status);
	outcome.status = status;
	longjmp(*way_out, 1);
}

struct outcome contain(void (*function)(void *argument), void *argument)
{
	FILE *real_out = stdout, *real_err = stderr;
	static size_t out_size, err_size;
	static jmp_buf here;

	free(outcome.out);
	free(outcome.err);
	outcome.status = -1;
	stdout = open_memstream(&outcome.out, &out_size);
	stderr = open_memstream(&outcome.err, &err_size);
	way_out = &here;
	if (!setjmp(here))
		function(argument);
	way_out = NULL;
	fclose(stdout);
	fclose(stderr);
	stdout = real_out;
	stderr = real_err;
	return outcome;
}

static bool is_safe(wchar_t code)
{
	return code == '\n' || (code >= ' ' && code < 0x7f) ||
	       (code >= 0xa0 && code <= 0x10ffff && code != 0x202e);
}

bool is_safe_text(const char *text)
{
	static locale_t utf8;
	locale_t before;

	utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", 0);
	REQUIRE(utf8);
	before = uselocale(utf8);
	for (size_t bytes; *text; text += bytes) {
		wchar_t code = (unsigned char)*text;

		bytes = 1;
		if (code >= ' ' && code < 0x7f)
			continue;
		bytes = mbrtowc(&code, text, strnlen(text, 4), &(mbstate_t){ 0 });
		if (bytes > 4 || !is_safe(code))
			break;
	}
	uselocale(before);
	return !*text;
}

bool is_one_line(const char *text)
{
	return *text && strchr(text, '\n') == text + strlen(text) - 1;
}

bool is_json(const char *text)
{
	struct json_tokener *tokener = json_tokener_new();
	json_object *value;
	bool whole;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	value = json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1);
	whole = value && json_tokener_get_parse_end(tokener) == strlen(text);
	json_object_put(value);
	json_tokener_free(tokener);
	return whole && is_safe_text(text);
}
