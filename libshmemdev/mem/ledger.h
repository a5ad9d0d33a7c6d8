/* SPDX-License-Identifier: MIT */
/*
 * Checked mode's record of the heap: each allocation's exact size, and who made and freed it. A
 * gap follows each, and freed ones are held back for a while, so that a stray access hits no other.
 */
#ifndef SHMEMDEV_LEDGER_H
#define SHMEMDEV_LEDGER_H

#include "mem/allocator.h"
#include "pe/self.h"

/* In place of allocator_take(). */
bool ledger_take(const char *call, struct allocator *allocator, size_t size, size_t align,
		 size_t *offset);

/* Returns whether the block is held back. If not, the caller gives it to the allocator. */
bool ledger_retire(struct allocator *allocator, size_t offset, bool may_hold);

/* The size that was asked for. Fails the job if the block has been freed. */
size_t ledger_size_of(const char *call, size_t offset);

void ledger_report_leaks(const char *call);
void ledger_close(void);

COLD void ledger_check(const char *call, const void *address, size_t bytes);
COLD void ledger_check_word(const char *call, const void *address, size_t bytes);

/* In checked mode, a range that starts in the heap must lie within one allocation. */
ALWAYS_INLINE void ledger_require(const char *call, const void *address, size_t bytes)
{
	if (unlikely(self.checked))
		ledger_check(call, address, bytes);
}

/* The same for the word of an atomic, which must also be aligned. */
ALWAYS_INLINE void ledger_require_word(const char *call, const void *address, size_t bytes)
{
	if (unlikely(self.checked))
		ledger_check_word(call, address, bytes);
}

#endif
