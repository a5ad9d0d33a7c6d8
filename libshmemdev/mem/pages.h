/* SPDX-License-Identifier: MIT */
/* The memory behind our own heap, taken and given back in chunks of 2 MiB. Offsets are in it. */
#ifndef SHMEMDEV_PAGES_H
#define SHMEMDEV_PAGES_H

#include "base/compiler.h"

void pages_open(const char *call);
void pages_close(void);

/* How many bytes committing this range would take. */
size_t pages_missing(size_t offset, size_t bytes);

/* Populates and pins the range. Returns 0 or an errno; refused pins or huge pages are no error. */
int pages_commit(size_t offset, size_t bytes);

/* Follows pages_commit() of the same range: keeps its chunks, or gives back just the new ones. */
void pages_settle(size_t offset, size_t bytes, bool keep);

/* Gives back the chunks that lie wholly inside the range. */
void pages_release(size_t offset, size_t bytes);

/* Zeroes the range, less the chunks that are not committed and so will come zeroed. */
void pages_zero(size_t offset, size_t bytes);

/* Zeroes the range in the heap of a PE that is dead, and takes no memory for whole pages. */
void pages_zero_of(int pe, size_t offset, size_t bytes);

/* The errno with which a huge page was last refused, or 0. EOPNOTSUPP: they are turned off. */
int pages_huge_error(void);

#endif
