// SPDX-License-Identifier: MIT
/*
 * A ticket lock in PE 0's copy of the long: a hand-over moves one cache line. The next ticket to
 * give out is in the high half, and the one being served in the low.
 *
 * A ticket cannot be handed back. A thread that stops waiting abandons it, by leaving a note in its
 * PE's table. Whoever removes that note, by an atomic exchange, has the ticket: a thread of that
 * PE, to wait again, or a releaser, to pass the lock on.
 */
#include "lock/lock.h"
#include "mem/window.h"

#define TICKET ((uint64_t)1 << 32)

/* A note has these low bits of the ticket, which is more than can be out at once. */
#define NOTE_BITS 18
#define NOTE_MASK ((UINT32_C(1) << NOTE_BITS) - 1)

static uint32_t next_of(uint64_t word)
{
	return (uint32_t)(word >> 32);
}

static uint32_t serving_of(uint64_t word)
{
	return (uint32_t)word;
}

/* Never 0. Symmetric offsets have 48 bits, and locks are words. */
static uint64_t note_for(uint64_t offset, uint32_t ticket)
{
	return UINT64_C(1) << 63 | offset / sizeof(long) << NOTE_BITS | (ticket & NOTE_MASK);
}

static uint64_t *notes_of(const struct job *job, int pe)
{
	return job->window->abandoned + (size_t)pe * ABANDONED_TICKETS;
}

static int abandon(const struct claim *claim)
{
	struct job *job = claim->job;

	fetch_add(&job->file.head->abandoned, 1);
	for (uint64_t slot = 0; slot < ABANDONED_TICKETS; slot++) {
		uint64_t *note = &notes_of(job, job->rank)[slot], empty = 0, used;

		if (load_relaxed(note) ||
		    !compare_exchange(note, &empty, note_for(claim->offset, claim->ticket)))
			continue;
		used = load_ordered(&job->shared->abandoned);
		while (used <= slot && !compare_exchange(&job->shared->abandoned, &used, slot + 1))
			continue;
		return 0;
	}
	return job_fail(job, claim->call,
			"a PE can have given up %d waits at most for locks that are still held",
			ABANDONED_TICKETS);
}

/* Removes one of a PE's notes from @first to @last, and returns it; or 0. */
static uint64_t remove_note(const struct job *job, int pe, uint64_t first, uint64_t last)
{
	uint64_t used = load_ordered(&record_of(job, pe)->abandoned);

	for (uint64_t *slot = notes_of(job, pe); used--; slot++) {
		uint64_t note = load_ordered(slot);

		if (note >= first && note <= last && compare_exchange(slot, &note, 0)) {
			fetch_add(&job->file.head->abandoned, -1);
			return note;
		}
	}
	return 0;
}

static bool take_abandoned(const struct claim *claim, uint32_t ticket)
{
	uint64_t note = note_for(claim->offset, ticket);

	for (int pe = 0; pe < claim->job->npes; pe++)
		if (remove_note(claim->job, pe, note, note))
			return true;
	return false;
}

/* Takes back a ticket of our own PE. The lock cannot pass it from then on. */
static bool resume(struct claim *claim)
{
	uint64_t note = remove_note(claim->job, claim->job->rank, note_for(claim->offset, 0),
				    note_for(claim->offset, NOTE_MASK));
	uint32_t serving = serving_of(load_ordered(claim->word));

	claim->ticket = serving + (((uint32_t)note - serving) & NOTE_MASK);
	return note;
}

void tickets_forget(struct job *job, uint64_t offset, uint64_t bytes)
{
	while (remove_note(job, job->rank, note_for(offset, 0),
			   note_for(offset + bytes - 1, NOTE_MASK)))
		continue;
}

void tickets_close(struct job *job)
{
	if (job->shared && job->shared->abandoned) {
		tickets_forget(job, 0, OFFSET_SYNC);
		job->shared->abandoned = 0;
	}
	lock_forget_held(job);
}

/* Neighbours in a queue sleep on different bells, so a release wakes the next and few others. */
static NOINLINE int await_turn(struct claim *claim, const uint64_t *deadline)
{
	struct waiter waiter;
	int err = 0;

	wait_begin(&waiter, claim->job, &lock_wait_kind, claim->call,
		   lock_bell(claim->job, claim->ticket), claim);
	/* Pairs with the update in serve_next(). */
	while (!err && serving_of(load_acquire(claim->word)) != claim->ticket)
		err = lock_pause(&waiter, deadline);
	wait_end(&waiter);
	if (!err)
		return lock_note_held(claim, true);
	if (err == JOB_FAILED || abandon(claim))
		return JOB_FAILED;
	/* A release that missed the note has come before this look. */
	if (serving_of(load_ordered(claim->word)) != claim->ticket ||
	    !take_abandoned(claim, claim->ticket))
		return err;
	return lock_note_held(claim, true);
}

static NOINLINE int acquire_until(struct claim *claim, const uint64_t *deadline)
{
	if (!tickets_are_abandoned(claim->job) || !resume(claim))
		claim->ticket = next_of(fetch_add(claim->word, TICKET));
	return await_turn(claim, deadline);
}

static int acquire(struct claim *claim, const uint64_t *deadline)
{
	uint64_t seen;

	if (deadline)
		return acquire_until(claim, deadline);
	seen = fetch_add(claim->word, TICKET);
	claim->ticket = next_of(seen);
	/* Most waits are short, and what follows the look that ends one holds up the next in line. */
	for (unsigned int spins = claim->job->spins / 4; serving_of(seen) != claim->ticket;
	     spins--) {
		if (!spins)
			return await_turn(claim, NULL);
		cpu_relax();
		seen = load_acquire(claim->word);
	}
	return lock_note_held(claim, true);
}

static int try(struct claim *claim)
{
	uint64_t seen = load_relaxed(claim->word);

	if (next_of(seen) != serving_of(seen) ||
	    !compare_exchange(claim->word, &seen, seen + TICKET))
		return LOCK_BUSY;
	return lock_note_held(claim, true);
}

/* Returns the ticket that was served until now. */
ALWAYS_INLINE uint32_t serve_next(uint64_t *word)
{
	/* Only the low half: its wrapping must not carry into the tickets. */
	return fetch_add((uint32_t *)word + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__), 1);
}

static int release(struct claim *claim)
{
	uint32_t served;

	if (lock_note_held(claim, false))
		return JOB_FAILED;
	do {
		served = serve_next(claim->word);
		if (unlikely(next_of(load_relaxed(claim->word)) == served))
			return lock_fail_not_held(claim);
	} while (tickets_are_abandoned(claim->job) && take_abandoned(claim, served + 1));
	bell_ring(lock_bell(claim->job, served + 1));
	return 0;
}

const struct lock_ops ticket_locks = { acquire, try, release };
