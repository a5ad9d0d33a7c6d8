/* SPDX-License-Identifier: MIT */
/*
 * Call sites: from where the program called the library, and that in words. The nearest caller is
 * often a wrapper that serves the whole program, so a site is a short stack of calls.
 */
#ifndef SHMEMDEV_SITE_H
#define SHMEMDEV_SITE_H

#include "base/compiler.h"

#define SITE_PATH_BYTES 512
#define SITE_DEPTH 6
/* In a site's words, this comes between a function and its caller. */
#define SITE_LINK ", from "

/* Innermost first. Unused frames are NULL, so equal stacks have equal bytes. */
struct site_stack {
	const void *frames[SITE_DEPTH];
	uint32_t depth;
	uint32_t gap; /* calls were left out before this frame; 0 if none were */
};

/* The same in terms that hold in another process */
struct site {
	struct site_frame {
		uint64_t offset;
		bool in_executable;
		char path[SITE_PATH_BYTES];
	} frames[SITE_DEPTH];
	uint32_t depth, gap;
};

/* Two of them fit in an error's message. */
struct site_words {
	char text[400];
};

/*
 * Unwinds the calling thread. However deep another library's calls go, the stack has the
 * executable's call into that library. It is empty if our library is a part of the executable.
 */
struct site_stack site_caller(void);

/* Its depth is 0 if the stack begins in no file of the program's. */
void site_of(const struct site_stack *stack, struct site *site);

/* The offsets of those of the calling thread's frames that are in the executable, and then zeros */
void site_offsets(uint32_t offsets[SITE_DEPTH]);

/* In site_words.c. These run addr2line, if there is one, once for each file. */

/* Like "put (halo.c:12), from main (ring.c:40)", or "main (ring+0x11f4)" with no debug information */
struct site_words site_words(const struct site_stack *stack);
/* For what site_offsets() gave in a process with the same executable */
struct site_words site_words_at(const uint32_t offsets[SITE_DEPTH]);
void site_words_of(const struct site *sites, int count, struct site_words *words);

/* Sets @path to this process's executable. */
void site_executable(char path[SITE_PATH_BYTES]);

#endif
