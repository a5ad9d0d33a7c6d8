/* SPDX-License-Identifier: MIT */
/* What the fuzz targets share: ways to read an input, to contain the code, and to judge its text. */
#ifndef SELFTESTS_FUZZ_H
#define SELFTESTS_FUZZ_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"

#define REQUIRE(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))
NORETURN void broken(const char *file, int line, const char *condition);

/* What is left of it. Past its end, all reads as zeros. */
struct input {
	const uint8_t *data;
	size_t size;
};

/* Each target defines this. */
void fuzz(struct input *input);

uint8_t take_byte(struct input *input);
void take_bytes(struct input *input, void *to, size_t size);
/* Up to the next @separator or NUL. The caller frees it. */
char *take_text(struct input *input, char separator);
/* All the rest, split at spaces, as main() would get it. */
char **take_words(struct input *input, int *count);
void free_words(char **words, int count);

struct member {
	size_t offset, size;
};

/* clang-format off */
#define MEMBER(type, name) { offsetof(type, name), sizeof(((type *)0)->name) }
/* clang-format on */

/* Takes the number of one of @members, a length, and that many bytes for it. */
void take_member(struct input *input, void *base, const struct member *members, size_t count);

/* An anonymous file that holds @data, and is at its start */
int file_of(const void *data, size_t size);

struct outcome {
	int status; /* given to exit(), or -1 if the function returned */
	char *out, *err; /* what it wrote through stdio; valid until the next call */
};

struct outcome contain(void (*function)(void *argument), void *argument);

/* UTF-8 in which the only control character is the newline */
bool is_safe_text(const char *text);
bool is_one_line(const char *text);
bool is_json(const char *text);

#endif
