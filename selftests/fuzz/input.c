// SPDX-License-Identifier: MIT
/* Takes libFuzzer's bytes apart. Each piece has a block of its own, so that ASan guards its end. */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz(&(struct input){ data, size });
	return 0;
}

/* Past stdio, which may be captured. */
void broken(const char *file, int line, const char *condition)
{
	dprintf(STDERR_FILENO, "SUMMARY: %s:%d: does not hold: %s\n", file, line, condition);
	abort();
}

void take_bytes(struct input *input, void *to, size_t size)
{
	size_t there = min_u64(size, input->size);

	memset(to, 0, size);
	memcpy(to, input->data, there);
	input->data += there;
	input->size -= there;
}

uint8_t take_byte(struct input *input)
{
	uint8_t byte;

	take_bytes(input, &byte, 1);
	return byte;
}

char *take_text(struct input *input, char separator)
{
	size_t length = 0;
	char *text;

	while (length < input->size && input->data[length] &&
	       input->data[length] != (uint8_t)separator)
		length++;
	text = calloc(length + 1, 1);
	take_bytes(input, text, length);
	take_byte(input);
	return text;
}

char **take_words(struct input *input, int *count)
{
	char **words = calloc(input->size + 2, sizeof(*words));

	words[0] = strdup("program");
	for (*count = 1; input->size; ++*count)
		words[*count] = take_text(input, ' ');
	return realloc(words, (*count + 1) * sizeof(*words));
}

void free_words(char **words, int count)
{
	for (int i = 0; i < count; i++)
		free(words[i]);
	free(words);
}

/* The longest length fills the member with one byte: a huge number, or text with no end. */
void take_member(struct input *input, void *base, const struct member *members, size_t count)
{
	const struct member *member = &members[take_byte(input) % count];
	char *to = (char *)base + member->offset;
	uint8_t length = take_byte(input);

	if (length == UINT8_MAX)
		memset(to, take_byte(input), member->size);
	else
		take_bytes(input, to, min_u64(length, member->size));
}

int file_of(const void *data, size_t size)
{
	int fd = memfd_create("input", 0);

	REQUIRE(fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
	return fd;
}
