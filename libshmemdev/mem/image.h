/* SPDX-License-Identifier: MIT */
/* The executable as it was loaded: where its globals and statics are, and which program it is. */
#ifndef SHMEMDEV_IMAGE_H
#define SHMEMDEV_IMAGE_H

#include "base/compiler.h"

#define IMAGE_RANGES 8

/* Whole pages that the program can write. */
struct image_range {
	char *start;
	size_t size;
	size_t loaded; /* how much came from the file; the rest began as zeros */
};

struct image {
	char *start; /* of the first range; offsets of statics count from here */
	size_t span; /* to the end of the last */
	int count;
	struct image_range range[IMAGE_RANGES];
	uint64_t fingerprint; /* equal in processes that run the same executable */
	bool static_libc;
	bool dlopened; /* this library was not loaded with the program */
};

extern HIDDEN struct image image;

/* Must be called from the library's constructor. */
void image_scan(void);

/* Whether the program loads libraries as it runs, as far as its executable shows */
bool image_loads_libraries(void);

bool image_is_constant(const void *address, size_t bytes);

#endif
