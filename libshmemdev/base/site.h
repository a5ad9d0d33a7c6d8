/* SPDX-License-Identifier: MIT */
/* Call sites: where the program called the library, and that place in words. */
#ifndef SHMEMDEV_SITE_H
#define SHMEMDEV_SITE_H

#include "base/compiler.h"

#define SITE_PATH_BYTES 512
#define SITE_BATCH 16

/* A place in the code that means the same in another process. */
struct site {
	uint64_t offset;
	bool in_executable;
	char path[SITE_PATH_BYTES];
};

struct site_words {
	char text[256];
};

/* The caller's address, by unwinding. NULL if the library is a part of the executable. */
void *site_caller(void);

/* False if @address is in no file of the program's. */
bool site_of(const void *address, struct site *site);

/* Like "main (ring.c:12)", or "main (ring+0x11f4)" without debug information. */
struct site_words site_words(const void *address);

/* The same for up to SITE_BATCH places in one file. It runs addr2line, if there is one. */
void site_words_in(const char *path, const uint64_t *offsets, int count, struct site_words *words);

/* Sets @path to this process's executable. */
void site_executable(char path[SITE_PATH_BYTES]);

#endif
