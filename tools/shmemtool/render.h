/* SPDX-License-Identifier: MIT */
/* Parts of a JSON tree as text for people. */
#ifndef SHMEMTOOL_RENDER_H
#define SHMEMTOOL_RENDER_H

#include "tree.h"

enum style {
	AS_TEXT, /* a flag is "on" or "off" */
	AS_NUMBER,
	AS_SIZE,
	AS_PERCENT,
	AS_LIMIT, /* milliseconds, of which 0 is "off" */
};

/* A table of these ends with one that has no key. */
struct field {
	const char *key, *label;
	enum style style;
};

/* One "label: value" line for each field that @object has. */
void print_fields(json_object *object, const struct field *fields);

/* A heading, and a line for each of the first @most rows; nothing if there are none. */
void print_table(json_object *rows, const struct field *columns, size_t most);

#endif
