// SPDX-License-Identifier: MIT
/* A collective in words: for the hang report, and for the error when the members' calls differ. */
#include <inttypes.h>

#include "base/site.h"
#include "coll/coll.h"
#include "mem/statics.h"
#include "progress/wait.h"
#include "status/report.h"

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
	case COLL_SPLIT_LEVEL:
		tell(record, " at level %d", (int)detail);
		break;
	case COLL_GATHER:
	case COLL_SCATTER:
	case COLL_REDUCE_TO:
	case COLL_REDUCE_SCATTER:
		tell(record, " of %" PRIu64 " bytes from %p to %p", bytes,
		     (const void *)coll->source, coll->dest);
		if (coll->op != COLL_REDUCE_SCATTER && (int)detail >= 0)
			tell(record, " with root %d", (int)detail);
		break;
	case COLL_ALLTOALLV:
		tell(record, " to %p, of capacity %zu,", (void *)coll->dest, (size_t)detail);
		tell(record, " from %p with tables %p and %p", (const void *)coll->source,
		     (const void *)coll->varying.offsets, (const void *)coll->varying.counts);
		break;
	case COLL_COLLECT:
		tell(record, " to %p", coll->dest);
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
	record->turn = group->epoch;
	record->tag = coll->signal + group->salt;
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

void coll_watch(const void *subject, uint64_t *first, uint64_t *last)
{
	(void)subject;
	*first = OFFSET_SYNC;
	*last = OFFSET_SYNC;
}

const struct wait_kind coll_wait_kind = { SHMEMDEV_WAIT_COLLECTIVE, WAIT_YIELD, describe,
					  coll_watch };

/* Finds a member that is at our synchronisation with another call; returns its PE, or -1. */
static int find_dissenter(const struct coll *coll, struct shmemdev_status_wait *wait)
{
	const struct jobfile *job = self_whole_job();
	const struct group *group = coll->group;

	for (int rank = 0; rank < group->size; rank++) {
		int pe = group_peer(group, rank)->pe;

		for (int slot = 0; slot < SHMEMDEV_STATUS_WAITS; slot++)
			if (report_read_wait(job, pe, slot, wait) &&
			    wait->kind == SHMEMDEV_WAIT_COLLECTIVE && wait->object == group->id &&
			    wait->turn == group->epoch && wait->tag != coll->signal + group->salt)
				return pe;
	}
	return -1;
}

/* For the line under the error; only one PE gets to print it. */
static int dissenter;
static uint64_t dissenter_caller;

static void name_dissenters_caller(void)
{
	char path[SITE_PATH_BYTES];
	struct site_words words;

	if (!dissenter_caller || !statics_same_program(dissenter))
		return;
	site_executable(path);
	site_words_in(path, &dissenter_caller, 1, &words);
	say("  PE %d called it from %s", dissenter, words.text);
}

/* The counter says only that the calls differ. The others publish theirs within a moment. */
void coll_fail_mismatch(const struct coll *coll)
{
	static const char rule[] =
		"all PEs of a team must make the same collective calls, in the same order and with the same arguments";
	struct shmemdev_status_wait ours = { 0 }, theirs;
	uint64_t deadline = clock_now() + 2 * SEC;
	struct waiter waiter;
	int pe;

	describe(coll, &ours);
	wait_begin(&waiter, &coll_wait_kind, coll->call, NULL, coll);
	wait_publish(&waiter);
	while ((pe = find_dissenter(coll, &theirs)) < 0 && clock_now() < deadline)
		clock_sleep(MSEC / 2);
	if (pe < 0)
		self_fail(coll->call, "another PE is in a different call: %s", rule);
	dissenter = pe;
	dissenter_caller = theirs.caller;
	self_fail_with(name_dissenters_caller, coll->call,
		       "PE %d is in %s%s, but PE %d is in %s%s: %s", self.rank, coll->call,
		       ours.detail, pe, theirs.call, theirs.detail, rule);
}
