/* SPDX-License-Identifier: MIT */
/*
 * Hands out ranges of offsets, in constant time, from size-segregated free lists. The same calls
 * give the same offsets on every PE. All records are in private memory, out of a stray put's reach.
 */
#ifndef SHMEMDEV_ALLOCATOR_H
#define SHMEMDEV_ALLOCATOR_H

#include "base/compiler.h"

/* A cache line, so that two allocations never share one. */
#define ALLOCATOR_GRAIN 64

struct extent {
	size_t offset, size;
};

struct allocator;

/* These return NULL or false when private memory runs out. */
struct allocator *allocator_create(size_t size);
/* Call before each allocator_take() or allocator_resize(), which then cannot fail that way. */
bool allocator_prepare(struct allocator *allocator);
void allocator_destroy(struct allocator *allocator);

/* @align is a power of two. False only if no free range can hold the request. */
bool allocator_take(struct allocator *allocator, size_t size, size_t align, size_t *offset);

/* The size, in whole grains, of the block that starts at @offset, or 0 if none does. */
size_t allocator_size_of(const struct allocator *allocator, size_t offset);

/* Changes a block's size where it is; false if its neighbour is in the way. */
bool allocator_resize(struct allocator *allocator, size_t offset, size_t size);

/* Frees a block, and returns the whole free range that it is now a part of. */
struct extent allocator_give(struct allocator *allocator, size_t offset);

size_t allocator_used(const struct allocator *allocator);

/* Where the last block ends. What is free below that is fragmentation. */
size_t allocator_span(const struct allocator *allocator);

/* The rest serve programs that break the rules, and take time in proportion to the blocks. */

/* Whether @offset is within a block that is taken and not withheld */
bool allocator_covers(const struct allocator *allocator, size_t offset);

/* Undoes allocator_give(). Call allocator_prepare() first. */
void allocator_retake(struct allocator *allocator, size_t offset, size_t size);

/* A withheld block keeps its room, but allocator_size_of() and allocator_give() do not know it. */
void allocator_withhold(struct allocator *allocator, size_t offset);
bool allocator_withholds(const struct allocator *allocator, size_t offset);
void allocator_restore(struct allocator *allocator, size_t offset);

/* Makes later offsets depend only on which blocks are taken, and not on the calls so far. */
void allocator_normalise(struct allocator *allocator);

#endif
