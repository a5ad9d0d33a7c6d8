/* SPDX-License-Identifier: MIT */
/* Merges several sources of text into one sink, keeping their lines whole. */
#ifndef OSHRUN_LINES_H
#define OSHRUN_LINES_H

#include <stdbool.h>

#include "util.h"

#define RANK_OSHRUN (-1)

struct merger {
	struct sink *sink;
	bool terminal;
	bool tagged;
	struct source *open; /* its unfinished line ends the output so far */
	size_t held; /* by all sources together */
};

struct source {
	struct merger *merger;
	int rank;
	bool ended;
	bool cut; /* the last input looked like a full stdio buffer, not like a prompt */
	struct buffer held;
	size_t whole; /* how much of that is complete lines */
	int64_t last_input;
	int64_t line_began;
};

void lines_add(struct source *source, const char *data, size_t size, int64_t now);

/* Passes on what is due. Returns when more will be, unless another source changes that. */
int64_t lines_advance(struct source *source, int64_t now);

bool lines_have_room(const struct source *source);

#endif
