// SPDX-License-Identifier: MIT
/*
 * A Fortran lock is a default INTEGER, and the locks of C need 8 aligned bytes. Many programs do give
 * 8, but nothing tells which, so this is a ticket lock in the first 4 bytes of PE 0's copy. The next
 * ticket to give out is in the high half, and the one being served in the low.
 */
#include "lock/lock.h"
#include "fortran/fortran.h"

#define TICKET (UINT32_C(1) << 16)
/* Tickets repeat after 65,536. The margin is for those that are taken while the job ends. */
#define MOST_WAITERS 49152

static uint16_t next_of(uint32_t word)
{
	return (uint16_t)(word / TICKET);
}

static uint16_t serving_of(uint32_t word)
{
	return (uint16_t)word;
}

/* Returns the old word. */
static uint32_t on_word(const struct claim *claim, enum op_kind kind, uint32_t operand,
			uint32_t cond)
{
	struct atomic_form form = { 0, kind, sizeof(fint), true };

	return (uint32_t)api_atomic(claim->call, DEFAULT_CTX, form, claim->lock, operand, cond);
}

static struct claim claim_of(const char *call, void *lock)
{
	struct job *job = running_job(call);

	wait_prepare();
	return (struct claim){ job, call, lock,
			       .offset = symmetric_offset(job, lock, sizeof(fint)) };
}

static void acquire(struct claim claim)
{
	/* A release on another host rings no bell here. */
	static const struct wait_kind kind = { SHMEMDEV_WAIT_LOCK, WAIT_YIELD, lock_describe,
					       .polled = true };
	PROFILE_SPAN(claim.job, claim.call, PROFILE_OTHER, 0);
	uint32_t seen = on_word(&claim, OP_ADD, TICKET, 0);
	struct waiter waiter;
	int err = 0;

	claim.ticket = next_of(seen);
	if ((uint16_t)(next_of(seen) - serving_of(seen)) > MOST_WAITERS)
		api_result(job_fail(
			claim.job, claim.call,
			"more than %d PEs wait for the lock at %p, or it did not start as 0; a lock of C has no such limit",
			MOST_WAITERS, (void *)claim.lock));
	wait_begin(&waiter, claim.job, &kind, claim.call, lock_bell(claim.job, claim.ticket),
		   &claim);
	/* Pairs with the addition in release(). */
	while (serving_of(seen) != claim.ticket && !(err = wait_pause(&waiter)))
		seen = on_word(&claim, OP_FETCH, 0, 0);
	wait_end(&waiter);
	api_result(err ?: lock_record(&claim, true));
}

static bool try(struct claim claim)
{
	PROFILE_SPAN(claim.job, claim.call, PROFILE_OTHER, 0);
	uint32_t seen = on_word(&claim, OP_FETCH, 0, 0);

	if (next_of(seen) == serving_of(seen) &&
	    on_word(&claim, OP_COMPARE_SWAP, seen + TICKET, seen) == seen)
		return !api_result(lock_record(&claim, true));
	wait_note_poll(claim.job);
	return false;
}

static void release(struct claim claim)
{
	PROFILE_SPAN(claim.job, claim.call, PROFILE_OTHER, 0);
	uint32_t seen = on_word(&claim, OP_FETCH, 0, 0);
	uint16_t next = serving_of(seen) + 1;

	if (next_of(seen) == serving_of(seen))
		api_result(lock_fail_not_held(&claim));
	api_result(lock_record(&claim, false));
	completed_job(claim.call);
	/* When the low half wraps, the difference is negative, and so nothing carries. */
	on_word(&claim, OP_ADD, (uint32_t)next - serving_of(seen), 0);
	bell_ring(lock_bell(claim.job, next));
}

/* clang-format off */
FORTRAN(void, shmem_set_lock, (void *lock), acquire(claim_of(call, lock)))
FORTRAN(fint, shmem_test_lock, (void *lock), return !try(claim_of(call, lock)))
FORTRAN(void, shmem_clear_lock, (void *lock), release(claim_of(call, lock)))
/* clang-format on */
