// SPDX-License-Identifier: MIT
/* shmemtool's words after an option, which the first byte chooses. No command is run. */
#include <locale.h>

#include "../fuzz.h"
/* For its table of options, and its die(). */
#define main shmemtool_main
#include "../../../tools/shmemtool/main.c" /* NOLINT(bugprone-suspicious-include) */

static struct request request;
static char **words;
static int count;

static void parse(void *unused)
{
	parse_arguments(&request, words + 1, count - 1);
}

static struct outcome parse_input(const struct command *command, struct input *input)
{
	request = (struct request){ .command = command, .device = ANY_DEVICE };
	words = take_words(input, &count);
	return contain(parse, NULL);
}

/* The same request in the manual's spelling */
static void spell(char *text, size_t size)
{
	if (request.device != ANY_DEVICE)
		append(text, size, "shmem%d ", request.device);
	for (size_t i = 0; i < ARRAY_SIZE(request.values); i++) {
		const struct parameter *parameter;

		if (!(request.given & 1U << i))
			continue;
		parameter = &request.command->parameters[i];
		REQUIRE(request.values[i] <= UINT32_MAX);
		append(text, size, "%.*s %u%s ", (int)strcspn(parameter->names, "|"),
		       parameter->names, (uint32_t)request.values[i],
		       parameter->kind == PARAMETER_TIME ? "ms" : "");
	}
}

static void check_round_trip(void)
{
	struct request first = request;
	char text[256] = "";

	spell(text, sizeof(text));
	free_words(words, count);
	REQUIRE(parse_input(first.command, &(struct input){ (uint8_t *)text, strlen(text) })
			.status < 0);
	REQUIRE(request.device == first.device && request.given == first.given &&
		!memcmp(request.values, first.values, sizeof(first.values)));
}

void fuzz(struct input *input)
{
	size_t option = (uint8_t)(take_byte(input) - 'a') % ARRAY_SIZE(options);
	struct outcome outcome;

	REQUIRE(setlocale(LC_CTYPE, "C.UTF-8"));
	outcome = parse_input(options[option].command, input);
	if (outcome.status < 0)
		check_round_trip();
	else
		REQUIRE(outcome.status == EXIT_USAGE && is_one_line(outcome.err) &&
			is_safe_text(outcome.err));
	free_words(words, count);
}
