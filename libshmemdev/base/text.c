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

	if (ns < USEC)
		append(words.text, sizeof(words.text), "%" PRIu64 " ns", ns);
	else if (ns < MSEC)
		append(words.text, sizeof(words.text), "%.1f us", (double)ns / USEC);
	else if (ns < SEC)
		append(words.text, sizeof(words.text), "%.1f ms", (double)ns / MSEC);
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

/* The bytes of the character at @text if it is valid UTF-8 and safe to show, or else 0. */
static size_t safe_bytes(const unsigned char *text, size_t length)
{
	static const uint32_t least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	size_t bytes = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
	uint32_t code = *text & (0x7fU >> bytes);

	if (*text < 0xc0 || *text > 0xf4 || bytes > length)
		return *text >= ' ' && *text < 0x7f;
	for (size_t i = 1; i < bytes; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	/* The last two ranges break lines, or turn the direction of the text around. */
	if (code < least[bytes] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ||
	    (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069))
		return 0;
	return bytes;
}

void printable(char *to, size_t size, const char *from, size_t length)
{
	size_t used = 0;

	for (size_t i = 0, bytes; i < length && from[i]; i += bytes ?: 1) {
		bytes = safe_bytes((const unsigned char *)from + i, length - i);
		if (used + (bytes ?: 4) >= size)
			break;
		if (bytes)
			memcpy(to + used, from + i, bytes);
		else
			snprintf(to + used, size - used, "\\x%02x", (unsigned char)from[i]);
		used += bytes ?: 4;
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
