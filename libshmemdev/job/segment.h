/* SPDX-License-Identifier: MIT */
/*
 * A segment is a range of memory that every PE of a job has. A symmetric offset names a byte alike
 * on all of them: it is the segment's number, and below that the distance from its start.
 */
#ifndef SHMEMDEV_JOB_SEGMENT_H
#define SHMEMDEV_JOB_SEGMENT_H

#include "base/compiler.h"

enum segment_kind {
	MEMORY_HEAP,
	MEMORY_STATICS,
	MEMORY_CONTROL, /* the library's own, which no program can name */
	MEMORY_STAGE, /* the same, but payloads go there */
};

struct segment {
	char *start; /* ours; on a page */
	size_t size; /* 0 if it is unused */
	enum segment_kind kind;
	/*
	 * Where we have mapped each PE's copy, or NULL if it is out of reach or on another host. Those
	 * entries are never written, and so take no memory. Control segments have no such table.
	 */
	char **bases;
	bool everywhere; /* no copy is out of reach */
};

enum {
	SEGMENT_HEAP,
	SEGMENT_STATICS, /* the first; further ones follow it */
	SEGMENT_STAGE = 13, /* see mem/annex.c */
	SEGMENT_SYNC, /* the sync blocks of all PEs of a host */
	SEGMENT_MAIL,
	SEGMENTS
};

#define SEGMENT_SHIFT 44
#define OFFSET_OF_SEGMENT(number) ((uint64_t)(number) << SEGMENT_SHIFT)
/* In a bell's range, it stands for every sync block, pSync and mailbox. */
#define OFFSET_SYNC OFFSET_OF_SEGMENT(SEGMENT_SYNC)
/* Where members compare buffers, it stands for any that is not symmetric. */
#define OFFSET_PRIVATE (OFFSET_OF_SEGMENT(SEGMENTS) - 1)
/* Between hosts, the start of a space that is not the job's heap: see struct space_ops. */
#define OFFSET_SPACE OFFSET_OF_SEGMENT(SEGMENTS)
#define OFFSET_NONE UINT64_MAX

static inline uint64_t segment_of(uint64_t offset)
{
	return offset >> SEGMENT_SHIFT;
}

static inline size_t offset_within(uint64_t offset)
{
	return offset & (OFFSET_OF_SEGMENT(1) - 1);
}

ALWAYS_INLINE bool range_admits(size_t offset, size_t bytes, size_t limit)
{
	/* Limits are whole pages, so an aligned scalar that starts below one ends below it. */
	if (__builtin_constant_p(bytes) && bytes <= 16)
		return likely(offset < limit);
	return likely(offset < limit) && likely(bytes <= limit - offset);
}

/* The range's symmetric offset if it is in one of @count segments, after the heap; or OFFSET_NONE. */
__attribute__((pure)) uint64_t segments_find(const struct segment *segments, int count,
					     const void *address, size_t bytes);

#endif
