// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

struct words size_words(uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct words words = { "" };
	double value = (double)bytes / 1024;
	size_t unit = 0;

	if (bytes < 1024) {
		append(words.text, sizeof(words.text), "%" PRIu64 " B", bytes);
		return words;
	}
	for (; value >= 1024; unit++)
		value /= 1024;
	append(words.text, sizeof(words.text), "%.4g %s", value, units[unit]);
	return words;
}

struct words time_words(uint64_t ns)
{
	struct words words = { "" };

	if (ns < SEC)
		append(words.text, sizeof(words.text), "%.3g ms", (double)ns / MSEC);
	else
		append(words.text, sizeof(words.text), "%.1f s", (double)ns / SEC);
	return words;
}

void vappend(char *buffer, size_t size, const char *format, va_list args)
{
	size_t used = strlen(buffer);

	vsnprintf(buffer + used, size - used, format, args);
}

void append(char *buffer, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vappend(buffer, size, format, args);
	va_end(args);
}

void printable(char *to, size_t size, const char *from, size_t length)
{
	size_t used = 0;

	for (size_t i = 0; i < length && from[i] && used + 1 < size; i++) {
		unsigned char c = (unsigned char)from[i];

		if (c >= ' ' && c != 0x7f)
			to[used++] = (char)c;
		else if (used + 4 < size)
			used += (size_t)snprintf(to + used, size - used, "\\x%02x", c);
	}
	to[used] = '\0';
}

void say(const char *format, ...)
{
	char text[1000] = "shmemdev: ", line[1024];
	int saved = errno;
	size_t length;
	va_list args;

	va_start(args, format);
	vappend(text, sizeof(text), format, args);
	va_end(args);
	printable(line, sizeof(line), text, sizeof(text));
	length = strlen(line);
	line[length++] = '\n';
	while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
		;
	errno = saved;
}
