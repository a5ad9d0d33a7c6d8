// SPDX-License-Identifier: MIT
/* The table of settings, and the text of a tuning file: lines of "name = value # comment". */
#include "base/tuning.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"

#define MARK "shmemdev_tuning"
#define BOM "\xef\xbb\xbf"
/* Text that is copied from a web page has these. */
#define NO_BREAK_SPACE "\xc2\xa0"
#define BLANKS " \t"

const struct tunable tunables[TUNABLE_COUNT] = {
#define TUNABLE_ROW(name, ...) { #name, __VA_ARGS__ },
	TUNABLES(TUNABLE_ROW)
#undef TUNABLE_ROW
};

const struct tuning default_tuning = {
#define TUNABLE_DEFAULT(name, unit, fallback, ...) .name = (fallback),
	TUNABLES(TUNABLE_DEFAULT)
#undef TUNABLE_DEFAULT
};

int tunable_find(const char *name)
{
	for (int index = 0; index < TUNABLE_COUNT; index++)
		if (!strcmp(name, tunables[index].name))
			return index;
	return -1;
}

bool tunable_admits(int index, uint64_t value)
{
	const struct tunable *tunable = &tunables[index];

	return (value >= tunable->least && value <= tunable->most) ||
	       (value == SIZE_MAX && tunable->unit == UNIT_THRESHOLD);
}

uint64_t tunable_resolve(int index, uint64_t value)
{
	return value ?: min_u64(bulk_usual_threshold(), tunables[index].most);
}

struct words tunable_words(int index, uint64_t value)
{
	struct words words = { "off" };
	int unit = 0;

	if (value == SIZE_MAX)
		return words;
	for (; tunables[index].unit != UNIT_COUNT && unit < 3 && value && !(value % KIB); unit++)
		value /= KIB;
	snprintf(words.text, sizeof(words.text), "%" PRIu64 "%.*s", value, !!unit, &" KMG"[unit]);
	return words;
}

struct parser {
	struct tuning_file *file;
	struct tuning tuning;
	int line;
	int given_on[TUNABLE_COUNT]; /* the line, or 0 */
	const char *machine;
	bool has_machine, refused;
};

/* The first fault is told, but the rest is still read for the mark. */
static PRINTF(2, 3) void refuse(struct parser *parser, const char *format, ...)
{
	struct tuning_file *file = parser->file;
	va_list args;

	if (parser->refused)
		return;
	parser->refused = true;
	*file->complaint = '\0';
	va_start(args, format);
	vappend(file->complaint, sizeof(file->complaint), format, args);
	va_end(args);
}

/* Drops the blanks and quotes around @text, and leaves one blank of each run within it. */
static char *tidy(char *text)
{
	char *to = text;

	for (char *at = text; (at = strstr(at, NO_BREAK_SPACE));)
		memset(at, ' ', strlen(NO_BREAK_SPACE));
	for (const char *from = text; *from; from++)
		if (!strchr(BLANKS, *from))
			*to++ = *from;
		else if (to != text && to[-1] != ' ')
			*to++ = ' ';
	to -= to != text && to[-1] == ' ';
	if (to - text >= 2 && strchr("\"'", *text) && to[-1] == *text) {
		text++;
		to--;
	}
	*to = '\0';
	return text;
}

/* Returns false if it cannot be a name in any release. */
static bool fold_name(char *name)
{
	for (char *at = name; *at; at++)
		*at = (char)(*at == '-' ? '_' : *at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
	return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_.")];
}

static const char *parse_value(int index, const char *text, uint64_t *value)
{
	const char *unit = strpbrk(text, "kKmMgGtT");

	if (tunables[index].unit == UNIT_COUNT)
		return parse_count(text, value);
	/* parse_size() ignores what follows the unit, which here may be a line that was joined. */
	if (unit && parse_choice(unit + 1, "|b|ib") < 0 && !parse_size(text, value))
		return "is not a size; write it like 64K";
	return parse_threshold(text, value);
}

static void take_setting(struct parser *parser, int index, const char *text)
{
	const struct tunable *tunable = &tunables[index];
	bool is_default = parse_choice(text, "default|auto") >= 0;
	uint64_t value = tunable->fallback;
	const char *wrong = is_default ? NULL : parse_value(index, text, &value);

	if (wrong)
		refuse(parser, "line %d: %s = \"%.40s\" %s", parser->line, tunable->name, text,
		       wrong);
	else if (!is_default && !tunable_admits(index, value))
		refuse(parser, "line %d: %s = %.40s is not from %s to %s", parser->line,
		       tunable->name, text, tunable_words(index, tunable->least).text,
		       tunable_words(index, tunable->most).text);
	else if (parser->given_on[index] && parser->tuning.values[index] != value)
		refuse(parser, "lines %d and %d give %s different values", parser->given_on[index],
		       parser->line, tunable->name);
	parser->tuning.values[index] = value;
	parser->given_on[index] = parser->line;
}

static void pass_over(struct parser *parser, const char *name)
{
	struct tuning_file *file = parser->file;

	append(file->unknown, sizeof(file->unknown), " %s", name);
	for (int index = 0; index < TUNABLE_COUNT && !*file->complaint; index++)
		if (parse_is_near(name, strlen(name), tunables[index].name))
			append(file->complaint, sizeof(file->complaint),
			       "line %d: %s is ignored; did you mean %s?", parser->line, name,
			       tunables[index].name);
}

static void take_version(struct parser *parser, const char *text)
{
	uint64_t version;

	parser->file->marked = true;
	if (!parse_count(text, &version) && version == TUNING_VERSION)
		return;
	/* That explains any other fault. */
	parser->refused = false;
	refuse(parser, "its version is \"%.20s\", and this release reads version %d", text,
	       TUNING_VERSION);
}

static void take_line(struct parser *parser, char *line)
{
	char *value, *name;

	line[strcspn(line, "#")] = '\0';
	value = strchr(line, '=');
	if (value)
		*value++ = '\0';
	name = tidy(line);
	if (!value && !*name)
		return;
	if (!value || !fold_name(name)) {
		refuse(parser, "line %d is not like \"name = value\", nor a comment after #",
		       parser->line);
		return;
	}
	value = tidy(value);
	if (!strcmp(name, MARK)) {
		take_version(parser, value);
	} else if (!strcmp(name, "machine")) {
		parser->has_machine = true;
		parser->file->for_any = parse_choice(value, "any") >= 0;
		if (!parser->file->for_any && parse_choice(value, parser->machine) < 0)
			refuse(parser, "it is for \"%.128s\", and this machine is \"%s\"", value,
			       parser->machine);
	} else if (tunable_find(name) >= 0) {
		take_setting(parser, tunable_find(name), value);
	} else {
		pass_over(parser, name);
	}
}

bool tuning_parse(struct tuning_file *file, char *text, size_t length, const char *machine)
{
	struct parser parser = { file, default_tuning, .machine = machine };
	const char *end = text + length;
	bool is_text = !memchr(text, '\0', length);

	*file = (struct tuning_file){ default_tuning };
	text[length] = '\0';
	if (!is_text)
		refuse(&parser, "it has zero bytes; if it is UTF-16, save it as UTF-8");
	while (text < end) {
		char *line = text + (strncmp(text, BOM, strlen(BOM)) ? 0 : strlen(BOM));
		char *stop = line + strcspn(line, "\r\n");

		text = stop + 1 + (*stop == '\r' && stop[1] == '\n');
		*stop = '\0';
		parser.line++;
		take_line(&parser, line);
	}
	/* Any other complaint could quote a file that is not ours. */
	if (!file->marked && is_text) {
		parser.refused = false;
		refuse(&parser, "it has no line \"" MARK " = %d\"", TUNING_VERSION);
	}
	if (!parser.has_machine)
		refuse(&parser, "it has no line \"machine = %s\"", machine);
	if (!parser.refused)
		file->tuning = parser.tuning;
	return !parser.refused;
}

static void append_comment(char *text, size_t size, const char *comment)
{
	char line[400];

	if (!comment)
		return;
	printable(line, sizeof(line), comment, strlen(comment));
	append(text, size, "# %s\n", line);
}

void tuning_format(char *text, size_t size, const struct tuning *tuning, const char *machine,
		   const char *heading, const char *const *notes)
{
	*text = '\0';
	append_comment(text, size, heading);
	append(text, size, MARK " = %d\nmachine = %s\n", TUNING_VERSION, machine);
	for (int i = 0; i < TUNABLE_COUNT; i++) {
		const struct tunable *tunable = &tunables[i];
		uint64_t value = tuning->values[i], usual = tunable_resolve(i, tunable->fallback);

		append(text, size, "\n# %s\n# %s to %s%s; the default is %s\n", tunable->meaning,
		       tunable_words(i, tunable->least).text, tunable_words(i, tunable->most).text,
		       tunable->unit == UNIT_THRESHOLD ? ", or off" : "",
		       tunable_words(i, usual).text);
		append_comment(text, size, notes[i]);
		append(text, size, "%s = %s\n", tunable->name,
		       tunable_resolve(i, value) == usual ? "default" :
							    tunable_words(i, value).text);
	}
}
