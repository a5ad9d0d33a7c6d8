// SPDX-License-Identifier: MIT
#include "render.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"

#define MOST_COLUMNS 16

static struct words limit_words(uint64_t ms)
{
	struct words words = { "" };

	if (!ms)
		return (struct words){ "off" };
	append(words.text, sizeof(words.text), "%" PRIu64 " %s", ms % 1000 ? ms : ms / 1000,
	       ms % 1000 ? "ms" : "s");
	return words;
}

/* The result lives in @object or in @space. */
static const char *cell(json_object *object, const struct field *field, struct words *space)
{
	uint64_t number = get_number(object, field->key);
	json_object *value = get(object, field->key);

	if (!value)
		return "-";
	if (json_object_is_type(value, json_type_boolean))
		return number ? "on" : "off";
	if (field->style == AS_SIZE)
		*space = size_words(number);
	else if (field->style == AS_LIMIT)
		*space = limit_words(number);
	else if (field->style == AS_PERCENT)
		snprintf(space->text, sizeof(space->text), "%" PRIu64 "%%", number);
	else
		return json_object_get_string(value);
	return space->text;
}

void print_fields(json_object *object, const struct field *fields)
{
	struct words space;

	for (; fields->key; fields++)
		if (get(object, fields->key))
			printf("%s: %s\n", fields->label, cell(object, fields, &space));
}

static int width_of(const char *text)
{
	wchar_t wide[1024];
	size_t length = mbstowcs(wide, text, ARRAY_SIZE(wide));

	return length > ARRAY_SIZE(wide) ? (int)strlen(text) : wcswidth(wide, length);
}

/* The heading, if @row is NULL. */
static void print_row(json_object *row, const struct field *columns, const int *widths)
{
	struct words space;

	for (int i = 0; columns[i].key; i++) {
		const char *text = row ? cell(row, &columns[i], &space) : columns[i].label;
		int padding = widths[i] - width_of(text);

		if (columns[i].style != AS_TEXT)
			printf("  %*s%s", padding, "", text);
		else
			printf("  %s%*s", text, columns[i + 1].key ? padding : 0, "");
	}
	putchar('\n');
}

void print_table(json_object *rows, const struct field *columns, size_t most)
{
	size_t count = min_u64(length_of(rows), most);
	int widths[MOST_COLUMNS] = { 0 };
	struct words space;

	if (!count)
		return;
	for (int i = 0; columns[i].key; i++) {
		widths[i] = width_of(columns[i].label);
		for (size_t row = 0; row < count; row++) {
			int width = width_of(cell(item_at(rows, row), &columns[i], &space));

			widths[i] = width > widths[i] ? width : widths[i];
		}
	}
	print_row(NULL, columns, widths);
	for (size_t row = 0; row < count; row++)
		print_row(item_at(rows, row), columns, widths);
}
