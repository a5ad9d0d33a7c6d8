/* SPDX-License-Identifier: MIT */
/* Words for people: lines on stderr, and numbers as they are read. */
#ifndef SHMEMDEV_TEXT_H
#define SHMEMDEV_TEXT_H

#include <stdarg.h>

#include "base/compiler.h"

/* Returned by value, so that a call can stand in a printf's arguments: size_words(n).text */
struct words {
	char text[32];
};

struct words size_words(uint64_t bytes);
struct words time_words(uint64_t ns);

/* Appends to the string in @buffer, and cuts what does not fit. */
void append(char *buffer, size_t size, const char *format, ...) PRINTF(3, 4);
void vappend(char *buffer, size_t size, const char *format, va_list args) PRINTF(3, 0);

/* Copies @from, which need not be terminated, as UTF-8 with all controls spelled out. */
void printable(char *to, size_t size, const char *from, size_t length);

/* Writes "shmemdev: ", the text and a newline to stderr in one piece. */
void say(const char *format, ...) PRINTF(1, 2);

#endif
