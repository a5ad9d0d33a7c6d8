// SPDX-License-Identifier: MIT
#include "tree.h"

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"
#include "shmemtool.h"

#define TEXT_BYTES 1024

void *checked(void *pointer)
{
	if (!pointer)
		die(EXIT_FAILURE, "out of memory");
	return pointer;
}

/* JSON must be UTF-8, so any other locale gets ASCII. */
void choose_characters(void)
{
	if (setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		setlocale(LC_CTYPE, "C");
}

/* Characters of no width include those that turn the direction of the text around. */
static size_t visible_bytes(const char *text)
{
	mbstate_t state = { 0 };
	wchar_t character;
	size_t bytes = mbrtowc(&character, text, strnlen(text, MB_CUR_MAX), &state);

	return bytes <= MB_CUR_MAX && wcwidth(character) > 0 ? bytes : 0;
}

void make_safe(char *to, size_t size, const char *from)
{
	*to = '\0';
	while (*from && strlen(to) + sizeof("\\xff") <= size) {
		size_t bytes = visible_bytes(from);

		if (bytes)
			append(to, size, "%.*s", (int)bytes, from);
		else
			append(to, size, "\\x%02x", (unsigned char)*from);
		from += bytes ?: 1;
	}
}

json_object *new_object(void)
{
	return checked(json_object_new_object());
}

json_object *new_list(void)
{
	return checked(json_object_new_array());
}

json_object *new_result(void)
{
	json_object *result = new_object();

	put_number(result, "version", JSON_VERSION);
	return result;
}

json_object *put(json_object *object, const char *key, json_object *value)
{
	return checked(json_object_object_add(object, key, value) ? NULL : value);
}

json_object *push(json_object *list, json_object *value)
{
	return checked(json_object_array_add(list, value) ? NULL : value);
}

json_object *new_text(const char *text)
{
	char safe[TEXT_BYTES];

	make_safe(safe, sizeof(safe), text);
	return checked(json_object_new_string(safe));
}

/* Signed, as json-c before 0.14 has nothing else. */
void put_number(json_object *object, const char *key, uint64_t value)
{
	put(object, key, json_object_new_int64((int64_t)min_u64(value, INT64_MAX)));
}

void put_flag(json_object *object, const char *key, bool value)
{
	put(object, key, json_object_new_boolean(value));
}

void put_text(json_object *object, const char *key, const char *format, ...)
{
	char text[TEXT_BYTES] = "";
	va_list args;

	va_start(args, format);
	vappend(text, sizeof(text), format, args);
	va_end(args);
	put(object, key, new_text(text));
}

void share(json_object *to, json_object *from, const char *key)
{
	if (get(from, key))
		put(to, key, json_object_get(get(from, key)));
}

json_object *get(json_object *object, const char *key)
{
	json_object *value;

	return json_object_object_get_ex(object, key, &value) ? value : NULL;
}

uint64_t get_number(json_object *object, const char *key)
{
	return (uint64_t)json_object_get_int64(get(object, key));
}

const char *get_text(json_object *object, const char *key)
{
	return json_object_get_string(get(object, key)) ?: "";
}

bool has_text(json_object *object, const char *key, const char *text)
{
	return !strcmp(get_text(object, key), text);
}

size_t length_of(json_object *list)
{
	return list ? json_object_array_length(list) : 0;
}

json_object *item_at(json_object *list, size_t index)
{
	return index < length_of(list) ? json_object_array_get_idx(list, index) : NULL;
}
