// SPDX-License-Identifier: MIT
/* The device, and the "name value" or "name=value" pairs after it. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"
#include "shmemtool.h"

static const char *skip_prefix(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

/* "shmem1", "/dev/shmem1" or "1" */
static int parse_device(const char *text)
{
	uint64_t number;
	char word[32];

	if (!parse_trim(text, word, sizeof(word)) ||
	    parse_count(skip_prefix(skip_prefix(word, "/dev/"), "shmem"), &number) ||
	    number > INT_MAX)
		return ANY_DEVICE;
	return (int)number;
}

/* Rounds up, since 0 would mean no limit. */
static const char *parse_milliseconds(const char *text, uint64_t *value)
{
	const char *problem = parse_duration(text, value);

	*value = (*value + MSEC - 1) / MSEC;
	return problem;
}

/* "4096" or "4k" */
static const char *parse_amount(const char *text, uint64_t *value)
{
	const char *problem = parse_count(text, value);

	return problem && strpbrk(text, "kK") && !parse_size(text, value) ? NULL : problem;
}

static void take_value(struct request *request, int index, const char *name, const char *text)
{
	uint64_t *value = &request->values[index];
	const char *problem = NULL;

	switch (request->command->parameters[index].kind) {
	case PARAMETER_COUNT:
		problem = parse_amount(text, value);
		break;
	case PARAMETER_SWITCH:
		problem = parse_switch(text, value);
		break;
	case PARAMETER_TIME:
		problem = parse_milliseconds(text, value);
		break;
	case PARAMETER_JOB:
		request->job = text;
		break;
	}
	if (problem || *value > UINT32_MAX)
		die(EXIT_USAGE, "%s: '%s' %s", name, text, problem ?: "is too large");
	if (request->given & 1U << index)
		die(EXIT_USAGE, "%s is given twice", name);
	request->given |= 1U << index;
}

static int find_parameter(const struct parameter *parameters, const char *name)
{
	char known[128] = "";

	for (int i = 0; parameters[i].names; i++) {
		const char *names = parameters[i].names;

		if (parse_choice(name, names) >= 0)
			return i;
		append(known, sizeof(known), "%s%.*s", i ? ", " : "", (int)strcspn(names, "|"),
		       names);
	}
	die(EXIT_USAGE, "unknown parameter '%s'; this option takes a device, and then: %s", name,
	    known);
}

void parse_arguments(struct request *request, char **words, int count)
{
	const struct parameter *parameters = request->command->parameters;
	int next = 0;

	if (count)
		request->device = parse_device(words[0]);
	if (request->device != ANY_DEVICE)
		next++;
	if (next < count && !parameters)
		die(EXIT_USAGE,
		    next ? "unexpected '%s' after the device; see shmemtool --help" :
			   "'%s' is not a device; write it like shmem0, or see shmemtool --help",
		    words[next]);
	while (next < count) {
		char *text = words[next++];
		const char *name = strsep(&text, "=");
		int index = find_parameter(parameters, name);

		if (!text && next == count)
			die(EXIT_USAGE, "%s needs a value", name);
		take_value(request, index, name, text ?: words[next++]);
	}
}
