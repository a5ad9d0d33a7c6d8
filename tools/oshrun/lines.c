// SPDX-License-Identifier: MIT
/*
 * Merges several sources of text into one sink, keeping their lines whole.
 *
 * An unfinished line is held back, unless it may be a prompt or memory runs short. It is then
 * passed on and becomes the open line, behind which the other sources wait. They wait only so
 * long, as the open line's PE may be waiting for them; a newline then closes it.
 */
#include "lines.h"

#include <stdio.h>
#include <string.h>

#include "sink.h"

#define HOLD_LIMIT (64 << 20)
#define STDIO_BLOCK 4096
#define PROMPT_DELAY_MS 100
#define TERMINAL_PATIENCE_MS 500
#define FILE_PATIENCE_MS 5000

/* A buffer's worth of text that stops in mid-line is seldom a prompt, unless it ends like one. */
static bool looks_cut(const char *data, size_t size)
{
	if (size < STDIO_BLOCK)
		return false;
	return size % STDIO_BLOCK == 0 || !strchr(" ?:>", data[size - 1]);
}

void lines_add(struct source *source, const char *data, size_t size, int64_t now)
{
	const char *newline = memrchr(data, '\n', size);

	if (newline || source->held.size == source->whole)
		source->line_began = now;
	if (newline)
		source->whole = source->held.size + (newline - data) + 1;
	buffer_append(&source->held, data, size);
	source->merger->held += size;
	source->cut = looks_cut(data, size);
	source->last_input = now;
}

static void write_tagged(const struct source *source, size_t size, bool continued)
{
	const char *text = source->held.data, *end = text + size;
	char tag[24];
	int tag_size = snprintf(tag, sizeof(tag), "[PE %d] ", source->rank);

	for (; text < end; continued = false) {
		const char *newline = memchr(text, '\n', end - text);
		const char *next = newline ? newline + 1 : end;

		if (!continued)
			sink_write(source->merger->sink, tag, tag_size);
		sink_write(source->merger->sink, text, next - text);
		text = next;
	}
}

static void pass_on(struct source *source, size_t size)
{
	struct merger *merger = source->merger;

	if (merger->open && merger->open != source)
		sink_write(merger->sink, "\n", 1);
	if (merger->tagged && source->rank != RANK_OSHRUN)
		write_tagged(source, size, merger->open == source);
	else
		sink_write(merger->sink, source->held.data, size);
	merger->open = size > source->whole ? source : NULL;
	merger->held -= size;
	buffer_drop(&source->held, size);
	source->whole = 0;
}

/* When @source may start a line of its own. */
static int64_t turn_at(const struct source *source)
{
	const struct merger *merger = source->merger;
	const struct source *open = merger->open;

	if (!open || open == source || (open->ended && !open->held.size))
		return 0;
	/* A progress bar never pauses, so on a terminal the wait counts from the line's start. */
	if (merger->terminal && merger->held < HOLD_LIMIT)
		return open->line_began + TERMINAL_PATIENCE_MS;
	return open->last_input + FILE_PATIENCE_MS;
}

/* When the unfinished line of @source should be shown. */
static int64_t unfinished_at(const struct source *source)
{
	const struct merger *merger = source->merger;

	if (source->ended || merger->held >= HOLD_LIMIT)
		return 0;
	if (merger->open == source && !source->cut)
		return 0;
	/* Only PE 0 has the input, so only its text can need an answer. */
	if (merger->terminal ? source->rank == 0 || !merger->open :
			       source->rank == 0 && !source->cut)
		return source->line_began + PROMPT_DELAY_MS;
	return NEVER;
}

int64_t lines_advance(struct source *source, int64_t now)
{
	int64_t due;

	if (!source->held.size)
		return NEVER;
	due = turn_at(source);
	if (due > now)
		return due;
	if (source->whole)
		pass_on(source, source->whole);
	if (!source->held.size)
		return NEVER;
	due = unfinished_at(source);
	if (due > now)
		return due;
	pass_on(source, source->held.size);
	return NEVER;
}

bool lines_have_room(const struct source *source)
{
	const struct merger *merger = source->merger;

	return merger->held < HOLD_LIMIT || !merger->open || merger->open == source;
}
