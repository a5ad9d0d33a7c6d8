// SPDX-License-Identifier: MIT
/* The two barrier algorithms, and the driver that runs a collective's steps and waits. */
#include <inttypes.h>

#include "base/clock.h"
#include "coll/coll.h"
#include "job/report.h"
#include "pe/wait.h"

#define tell(record, ...) append((record)->detail, sizeof((record)->detail), __VA_ARGS__)

static void describe_arguments(const struct coll *coll, struct shmemdev_status_wait *record)
{
	uint64_t bytes = coll->bytes, detail = coll->detail;

	switch (coll->op) {
	case COLL_ALLOCATE:
		tell(record, " of %" PRIu64 " bytes", bytes);
		if (detail)
			tell(record, " aligned to %" PRIu64, detail);
		break;
	case COLL_FREE:
		tell(record, " of %p", symmetric_address(detail));
		break;
	case COLL_REALLOC:
		tell(record, " of %p to %" PRIu64 " bytes", symmetric_address(detail), bytes);
		break;
	case COLL_SPLIT:
		tell(record, " with start %d, stride %d and size %d", (int)(detail >> 32),
		     (int)detail, (int)bytes);
		break;
	case COLL_SPLIT_2D:
		tell(record, " with xrange %d", (int)bytes);
		break;
	case COLL_BROADCAST:
		tell(record, " of %" PRIu64 " bytes from root %d to %p", bytes, (int)detail,
		     coll->dest);
		break;
	case COLL_FCOLLECT:
	case COLL_ALLTOALL:
	case COLL_REDUCE:
	case COLL_INSCAN:
	case COLL_EXSCAN:
		tell(record, " of %" PRIu64 " bytes", bytes);
		if (detail)
			tell(record, " from %p", symmetric_address(detail - 1));
		tell(record, " to %p", coll->dest);
		break;
	default:
		break;
	}
}

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct coll *coll = subject;
	const struct group *group = coll->group;

	record->object = group->id;
	record->turn = group->turn;
	record->tag = coll->signal;
	describe_arguments(coll, record);
	if (group->size < self.npes)
		tell(record, " on %s of %d PEs from PE %d",
		     group->psync ? "an active set" : "a team", group->size,
		     group_peer(group, 0)->pe);
	for (int rank = 0; rank < group->size; rank++) {
		int pe = group_peer(group, rank)->pe;

		record->members[pe / 64] |= 1ULL << (pe % 64);
	}
}

static void watch(const void *subject, uint64_t *first, uint64_t *last)
{
	(void)subject;
	*first = OFFSET_SYNC;
	*last = OFFSET_SYNC;
}

static const struct wait_kind members = { SHMEMDEV_WAIT_COLLECTIVE, WAIT_YIELD, describe, watch };

/* Finds a member that is at our synchronisation with another call; returns its PE, or -1. */
static int find_dissenter(const struct coll *coll, struct shmemdev_status_wait *wait)
{
	const struct group *group = coll->group;

	for (int rank = 0; rank < group->size; rank++) {
		int pe = group_peer(group, rank)->pe;

		for (int slot = 0; slot < SHMEMDEV_STATUS_WAITS; slot++)
			if (report_read_wait(&self.job, pe, slot, wait) &&
			    wait->kind == SHMEMDEV_WAIT_COLLECTIVE && wait->object == group->id &&
			    wait->turn == group->turn && wait->tag != coll->signal)
				return pe;
	}
	return -1;
}

/* The counter says only that the calls differ. The others publish theirs within a moment. */
static NORETURN COLD void fail_mismatch(const struct coll *coll)
{
	static const char rule[] =
		"all PEs of a team must make the same collective calls, in the same order and with the same arguments";
	struct shmemdev_status_wait ours = { 0 }, theirs;
	uint64_t deadline = clock_now() + 2 * SEC;
	struct waiter waiter;
	int pe;

	describe(coll, &ours);
	wait_begin(&waiter, &members, coll->call, NULL, coll);
	wait_publish(&waiter);
	while ((pe = find_dissenter(coll, &theirs)) < 0 && clock_now() < deadline)
		clock_sleep(MSEC / 2);
	if (pe < 0)
		self_fail(coll->call, "another PE is in a different call: %s", rule);
	self_fail(coll->call, "PE %d is in %s%s, but PE %d is in %s%s: %s", self.rank, coll->call,
		  ours.detail, pe, theirs.call, theirs.detail, rule);
}

/* Everyone adds to one counter. It is the fastest for few PEs, and when they share CPUs. */
ALWAYS_INLINE bool flat_sync(struct coll *coll)
{
	struct group *group = coll->group;
	uint64_t *counter = &group->home->arrivals[group->turn & 1];
	uint64_t *expected = &group->expected[group->turn & 1];
	bool arriving = !coll->phase;
	uint64_t seen;

	if (arriving) {
		coll->phase = 1;
		*expected += coll->signal * (uint64_t)group->size;
		/* Releases our stores to, and acquires those of, every member: see the load. */
		seen = fetch_add(counter, coll->signal) + coll->signal;
	} else {
		seen = load_acquire(counter);
	}
	if ((seen ^ *expected) & ARRIVAL_MASK)
		return false;
	if (arriving)
		bell_ring(&group->home->bell);
	if (unlikely(seen != *expected))
		fail_mismatch(coll);
	return true;
}

static bool take_signal(struct coll *coll, int round)
{
	struct group *group = coll->group;
	uint64_t *word = &group_words(coll->call, group, group->rank)->round[round];
	uint64_t pending = load_acquire(word) - (group->psync ? 0 : group->consumed[round]);

	if (!(pending & ARRIVAL_MASK))
		return false;
	/* A sender that has signalled twice has passed this barrier, so all calls matched. */
	if ((pending & ARRIVAL_MASK) == 1 && pending != coll->signal)
		fail_mismatch(coll);
	if (group->psync)
		fetch_add(word, -coll->signal);
	else
		group->consumed[round] += coll->signal;
	return true;
}

/* In round r, signal the member 2^r ahead and wait for the one 2^r behind. */
static bool dissemination_sync(struct coll *coll)
{
	const struct group *group = coll->group;

	for (; 1 << (coll->phase / 2) < group->size; coll->phase++) {
		int round = coll->phase / 2, ahead = (group->rank + (1 << round)) % group->size;

		if (coll->phase % 2) {
			if (!take_signal(coll, round))
				return false;
			continue;
		}
		/* Pairs with the load in take_signal(). */
		fetch_add(&group_words(coll->call, group, ahead)->round[round], coll->signal);
		bell_ring_for(group_peer(group, ahead)->bell, OFFSET_SYNC);
	}
	return true;
}

ALWAYS_INLINE bool try_sync(struct coll *coll)
{
	if (!(likely(coll->group->flat) ? flat_sync(coll) : dissemination_sync(coll)))
		return false;
	coll->phase = 0;
	coll->group->turn++;
	return true;
}

bool step_sync(struct coll *coll)
{
	return try_sync(coll);
}

ALWAYS_INLINE void finish_step(struct coll *coll, coll_step *step)
{
	struct group *group = coll->group;
	struct waiter waiter;

	if (step(coll))
		return;
	wait_begin(&waiter, &members, coll->call, group->flat ? &group->home->bell : NULL, coll);
	do
		wait_pause(&waiter);
	while (!step(coll));
	wait_end(&waiter);
}

void coll_sync(struct coll *coll)
{
	finish_step(coll, try_sync);
}

void coll_run(struct coll *coll, coll_step *const *steps)
{
	for (coll->step = steps; *coll->step; coll->step++)
		finish_step(coll, *coll->step);
}

static bool step_depart(struct coll *coll)
{
	const struct group *group = coll->group;
	uint64_t *departed = &group->home->words.departed;

	if (group->rank == 0)
		return load_acquire(departed) == (uint64_t)group->size - 1;
	fetch_add(departed, 1);
	bell_ring_for(group_peer(group, 0)->bell, OFFSET_SYNC);
	return true;
}

void coll_disband(const char *call, struct group *group)
{
	struct coll coll;

	coll_begin(&coll, call, group, COLL_DESTROY, 0, 0);
	coll_sync(&coll);
	/* Rank 0 must sleep on its own bell: the team's is gone once the last has departed. */
	group->flat = false;
	finish_step(&coll, step_depart);
}
