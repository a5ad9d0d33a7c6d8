/* SPDX-License-Identifier: MIT */
/*
 * Checked mode's record of the heap: each allocation's exact size, and who made and freed it. A
 * gap follows each, and freed ones are held back for a while, so that a stray access hits no other.
 */
#ifndef SHMEMDEV_LEDGER_H
#define SHMEMDEV_LEDGER_H

#include "job/self.h"
#include "mem/allocator.h"

/* In place of allocator_take(). */
bool alloc_check_take(const char *call, struct allocator *allocator, size_t size, size_t align,
		      size_t *offset);

/* Returns whether the block is held back. If not, the caller gives it to the allocator. */
bool alloc_check_retire(struct allocator *allocator, size_t offset, bool may_hold);

/* The size that was asked for. Fails the job if the block has been freed. */
size_t alloc_check_size_of(const char *call, size_t offset);

void alloc_check_report_leaks(const char *call);
void alloc_check_close(void);

COLD void alloc_check(const char *call, const void *address, size_t bytes);
COLD void alloc_check_word(const char *call, const void *address, size_t bytes);

/* In checked mode, a range that starts in the heap must lie within one allocation. */
ALWAYS_INLINE void alloc_require(const char *call, const void *address, size_t bytes)
{
	if (unlikely(self.checked))
		alloc_check(call, address, bytes);
}

/* The same for the word of an atomic, which must also be aligned. */
ALWAYS_INLINE void alloc_require_word(const char *call, const void *address, size_t bytes)
{
	if (unlikely(self.checked))
		alloc_check_word(call, address, bytes);
}

#endif
