/* SPDX-License-Identifier: MIT */
/* Building and reading JSON trees. Every string is made safe on its way in, for both renderings. */
#ifndef SHMEMTOOL_TREE_H
#define SHMEMTOOL_TREE_H

#include <json.h>

#include "base/compiler.h"

/* Raise it when a key goes or changes its meaning; not for a new one. */
#define JSON_VERSION 1

/* Sets @item to each member of @list, which is evaluated each time. */
#define for_each_item(item, list) \
	for (size_t item##_at = 0; ((item) = item_at(list, item##_at)); item##_at++)

/* Ends the program if @pointer is NULL, for lack of memory. */
void *checked(void *pointer);

/* Call first: decides whether make_safe() lets UTF-8 through. */
void choose_characters(void);
/* Copies @from, with \xNN for each byte that is no part of a visible character or a blank. */
void make_safe(char *to, size_t size, const char *from);

json_object *new_object(void);
json_object *new_list(void);
/* The root of a command's output */
json_object *new_result(void);

/* These two take over @value, and return it. */
json_object *put(json_object *object, const char *key, json_object *value);
json_object *push(json_object *list, json_object *value);

json_object *new_text(const char *text);
void put_number(json_object *object, const char *key, uint64_t value);
void put_flag(json_object *object, const char *key, bool value);
void put_text(json_object *object, const char *key, const char *format, ...) PRINTF(3, 4);
/* Gives @to the same member, if @from has it. */
void share(json_object *to, json_object *from, const char *key);

/* What is missing reads as NULL, 0 or "". */
json_object *get(json_object *object, const char *key);
uint64_t get_number(json_object *object, const char *key);
const char *get_text(json_object *object, const char *key);
bool has_text(json_object *object, const char *key, const char *text);
size_t length_of(json_object *list);
json_object *item_at(json_object *list, size_t index);

#endif
