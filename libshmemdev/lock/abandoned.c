// SPDX-License-Identifier: MIT
#include "lock/abandoned.h"

#include "route/peer.h"

/* A note has these low bits of the ticket, which is more than can be out at once. */
#define TICKET_BITS 20
#define TICKET_MASK ((UINT32_C(1) << TICKET_BITS) - 1)

/* Heaps end below 2^44, and locks are words. A note is never 0. */
static uint64_t note_for(uint64_t lock, uint32_t ticket)
{
	return UINT64_C(1) << 63 | (lock & OFFSET_STATICS) |
	       (lock & ~OFFSET_STATICS) / sizeof(long) << TICKET_BITS | (ticket & TICKET_MASK);
}

void abandoned_leave(const char *call, uint64_t lock, uint32_t ticket)
{
	fetch_add(&self.job.head->forfeits, 1);
	for (int slot = 0; slot < JOBFILE_FORFEITS; slot++) {
		uint64_t empty = 0;

		if (compare_exchange(&self.shared->forfeits[slot], &empty, note_for(lock, ticket)))
			return;
	}
	self_fail(call, "a PE can have given up on %d locks at most that are still held",
		  JOBFILE_FORFEITS);
}

static bool remove_note(uint64_t *slot, uint64_t note)
{
	if (load_ordered(slot) != note || !compare_exchange(slot, &note, 0))
		return false;
	fetch_add(&self.job.head->forfeits, -1);
	return true;
}

bool abandoned_take(uint64_t lock, uint32_t ticket)
{
	for (int pe = 0; pe < self.npes; pe++)
		for (int slot = 0; slot < JOBFILE_FORFEITS; slot++)
			if (remove_note(&self.job.head->pe[pe].forfeits[slot],
					note_for(lock, ticket)))
				return true;
	return false;
}

bool abandoned_resume(uint64_t lock, uint32_t serving, uint32_t *ticket)
{
	for (int slot = 0; slot < JOBFILE_FORFEITS; slot++) {
		uint32_t low = (uint32_t)load_relaxed(&self.shared->forfeits[slot]);

		*ticket = serving + ((low - serving) & TICKET_MASK);
		if (remove_note(&self.shared->forfeits[slot], note_for(lock, *ticket)))
			return true;
	}
	return false;
}

void abandoned_forget(uint64_t offset, uint64_t bytes)
{
	for (int slot = 0; slot < JOBFILE_FORFEITS; slot++) {
		uint64_t note = load_relaxed(&self.shared->forfeits[slot]);

		if (note >= note_for(offset, 0) &&
		    note < note_for(round_up(offset + bytes, sizeof(long)), 0))
			remove_note(&self.shared->forfeits[slot], note);
	}
}
