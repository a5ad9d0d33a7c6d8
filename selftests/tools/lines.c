// SPDX-License-Identifier: MIT
/*
 * A property test of oshrun's output. "lines write SEED", as a PE, writes lines of random lengths
 * to stdout and stderr, in pieces of random sizes. "lines check SEED PES" reads the merged output,
 * and fails unless it is exactly those lines, each stream's in order.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LINES 200
#define LONGEST (300 << 10)
#define MAX_STREAMS 64

struct stream {
	uint64_t state;
	int lines;
	size_t size, sent;
	char text[LONGEST + 32];
};

static struct stream streams[MAX_STREAMS];

static size_t below(uint64_t *state, size_t limit)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (*state >> 33) % limit;
}

/* Mostly short, but also around the sizes of stdio's buffer and of a pipe. */
static size_t random_size(uint64_t *state)
{
	static const size_t limits[] = { 2, 80, 80, 80, 80, 80, 300, 300, 9000, 9000, LONGEST };

	return below(state, limits[below(state, sizeof(limits) / sizeof(*limits))]);
}

/* Any byte but a newline may be in a line. */
static void next_line(int id)
{
	struct stream *stream = &streams[id];
	size_t length = random_size(&stream->state);

	stream->size = sprintf(stream->text, "%d ", id);
	while (length--) {
		char byte = (char)below(&stream->state, 256);

		stream->text[stream->size++] = (char)(byte == '\n' ? ' ' : byte);
	}
	stream->text[stream->size++] = '\n';
	stream->sent = 0;
	stream->lines++;
}

/* Returns false when the stream is finished. Its last line has no newline. */
static bool write_piece(int id, uint64_t *state)
{
	struct stream *stream = &streams[id];
	size_t piece = 1 + random_size(state);
	ssize_t written;

	if (stream->sent == stream->size) {
		if (stream->lines == LINES)
			return false;
		next_line(id);
		stream->size -= stream->lines == LINES;
	}
	if (piece > stream->size - stream->sent)
		piece = stream->size - stream->sent;
	written = write(STDOUT_FILENO + id % 2, stream->text + stream->sent, piece);
	if (written < 0)
		exit(1);
	stream->sent += written;
	return true;
}

static int write_lines(int rank, uint64_t state)
{
	bool more[2] = { true, true };

	while (more[0] || more[1]) {
		int which = (int)below(&state, 2);

		more[which] = write_piece(2 * rank + which, &state);
		/* Now and then long enough for a piece to be taken for a prompt. */
		if (!below(&state, 500))
			usleep(below(&state, 150000));
	}
	return 0;
}

static int complain(const char *what, long id)
{
	fprintf(stderr, "lines: stream %ld: %s\n", id, what);
	return 1;
}

static int check_line(const char *line, size_t size, int count)
{
	long id = strtol(line, NULL, 10);

	if (id < 0 || id >= count)
		return complain("there is no such stream", id);
	next_line((int)id);
	size -= line[size - 1] == '\n';
	if (size != streams[id].size - 1 || memcmp(line, streams[id].text, size) != 0)
		return complain("a line is not whole", id);
	return 0;
}

static int check_lines(int count)
{
	size_t capacity = 0;
	char *line = NULL;
	ssize_t size;
	int failed = 0;

	while (!failed && (size = getline(&line, &capacity, stdin)) > 0)
		failed = check_line(line, size, count);
	free(line);
	for (int id = 0; id < count && !failed; id++)
		if (streams[id].lines != LINES)
			failed = complain("lines are missing", id);
	return failed;
}

int main(int argc, char **argv)
{
	const char *text = argc == 4 ? argv[3] : getenv("OSHRUN_PE");
	uint64_t seed;
	long number;

	if (argc < 3 || !text)
		return 2;
	seed = strtoull(argv[2], NULL, 10);
	number = strtol(text, NULL, 10);
	if (number < 0 || number >= MAX_STREAMS / 2)
		return 2;
	for (int id = 0; id < MAX_STREAMS; id++)
		streams[id].state = seed * MAX_STREAMS + id;
	if (!strcmp(argv[1], "write"))
		return write_lines((int)number, ~(seed + number));
	return check_lines(2 * (int)number);
}
