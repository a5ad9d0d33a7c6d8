/* SPDX-License-Identifier: MIT */
/*
 * Arenas: the memory of shmemx_shared_malloc(). A job has one on each host, an annex with a part for
 * each PE, in which that PE allocates alone. It stays mapped until the job is over and this process
 * has freed its last block. Any thread may call these.
 */
#ifndef SHMEMDEV_MEM_ARENA_H
#define SHMEMDEV_MEM_ARENA_H

#include "job/job.h"

struct arena {
	uint64_t id; /* not 0, and the same in all processes that have it */
	char *all; /* the parts of all */
	char *ours;
	size_t part_bytes, all_bytes;

	/* For arena.c, under its lock */
	struct arena *next;
	struct allocator *allocator;
	struct loan *loans;
	int huge_error;
	bool has_job;
	bool inherited; /* it is our parent's */
	bool hides; /* as the window does, which it can outlive */
	bool populated[]; /* each chunk of our part */
};

/* NULL if there is no room */
void *arena_allocate(struct job *job, size_t size);
/* Returns false if @block is not one. */
bool arena_free(void *block);
/* The arena in whose part of ours the range is, or NULL. It lasts while a block there does. */
struct arena *arena_of(const void *address, size_t bytes);

static inline bool arena_has(const struct arena *arena, const void *address, size_t bytes)
{
	size_t offset = (uintptr_t)address - (uintptr_t)arena->ours;

	return offset < arena->part_bytes && bytes <= arena->part_bytes - offset;
}

/* Others may write to the range until the loan is over, so a block there is never reused till then. */
struct loan *arena_lend(struct arena *arena, const void *address, size_t bytes);
void arena_end_loan(struct arena *arena, struct loan *loan);

/* At the end of its job */
void arena_close(struct job *job);
/* In a forked child, which shares its parent's blocks and must not give them back */
void arenas_forget_parent(void);

#endif
