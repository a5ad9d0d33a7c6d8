// SPDX-License-Identifier: MIT
/* A collective in words: for the hang report, and for the error when the members' calls differ. */
#include <inttypes.h>
#include <stdio.h>

#include "base/site.h"
#include "coll/steps.h"
#include "mem/statics.h"
#include "status/members.h"
#include "status/report.h"

#define tell describe_wait

/* Only a symmetric address means anything to another PE. */
static struct words place_of(const struct coll *coll, const void *buffer)
{
	struct words words = { "private memory" };

	if (symmetric_offset(coll->group->job, buffer, 1) != OFFSET_NONE)
		snprintf(words.text, sizeof(words.text), "%p", buffer);
	return words;
}

#define DEST place_of(coll, coll->dest).text
#define SOURCE place_of(coll, coll->exposed ? NULL : coll->source).text

static void describe_reduction(const struct coll *coll, struct shmemdev_status_wait *record)
{
	if (coll->op == COLL_REDUCE_SCATTERV) {
		tell(record, " of %" PRIu64 " bytes in all", coll->detail);
	} else {
		tell(record, " of %zu bytes", coll->bytes);
		if (coll->detail || coll->op == COLL_REDUCE_SCATTER || coll->op == COLL_REDUCE_ROOT)
			tell(record, " from %s", SOURCE);
		tell(record, " to %s", DEST);
	}
	if (coll->op == COLL_REDUCE_ROOT)
		tell(record, " with root %d", coll->root);
	tell(record, " (");
	combiner_words(coll->combiner, record->detail, sizeof(record->detail));
	tell(record, ")");
}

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
		tell(record, " of %p", symmetric_address(coll->group->job, detail));
		break;
	case COLL_REALLOC:
		tell(record, " of %p to %" PRIu64 " bytes",
		     symmetric_address(coll->group->job, detail), bytes);
		break;
	case COLL_SPLIT:
		tell(record, " with start %d, stride %d and size %d", (int)(detail >> 32),
		     (int)detail, (int)bytes);
		break;
	case COLL_SPLIT_2D:
		tell(record, " with xrange %d", (int)bytes);
		break;
	case COLL_BROADCAST:
		tell(record, " of %" PRIu64 " bytes from root %d to %s", bytes, (int)detail, DEST);
		break;
	case COLL_SPLIT_LEVEL:
		tell(record, " at level %d", (int)detail);
		break;
	case COLL_GATHER:
	case COLL_SCATTER:
		tell(record, " of %" PRIu64 " bytes from %s to %s with root %d", bytes, SOURCE,
		     DEST, coll->root);
		break;
	case COLL_ALLTOALLS:
		tell(record, " of %" PRIu64 " times %" PRIu64 " bytes to %s, %td apart", detail,
		     bytes, DEST, coll->strides.dest);
		break;
	case COLL_ALLTOALLV:
		tell(record, " to %s, of capacity %zu,", DEST, coll->varying.capacity);
		tell(record, " from %s with tables %s and %s", SOURCE,
		     place_of(coll, coll->varying.offsets).text,
		     place_of(coll, coll->varying.counts).text);
		break;
	case COLL_ALLGATHERV:
		tell(record, " of %" PRIu64 " bytes in all", detail);
		break;
	case COLL_COLLECT:
		tell(record, " to %s", DEST);
		break;
	case COLL_FCOLLECT:
	case COLL_ALLTOALL:
		tell(record, " of %" PRIu64 " bytes to %s", bytes, DEST);
		break;
	case COLL_REDUCE ... COLL_EXSCAN:
		describe_reduction(coll, record);
		break;
	default:
		break;
	}
}

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct coll *coll = subject;
	const struct group *group = coll->group;
	struct member_writer members = { record, group->job->npes };

	record->object = group->id;
	record->turn = group->epoch;
	record->tag = coll->signal + group->salt;
	describe_arguments(coll, record);
	if (group->size < group->job->npes)
		tell(record, " on %s of %d PEs from PE %d",
		     group->psync ? "an active set" : "a team", group->size,
		     group_peer(group, 0)->pe);
	for (int rank = 0; rank < group->size; rank++)
		members_add(&members, group_peer(group, rank)->pe);
}

const struct wait_kind coll_wait_kind = { SHMEMDEV_WAIT_COLLECTIVE, WAIT_YIELD, describe,
					  wait_watch_sync };

/* A member that is at our barrier with another call */
struct dissenter {
	const struct coll *coll;
	int pe; /* or -1 */
	struct shmemdev_status_wait wait;
};

static void find_dissenter(const struct jobfile *file, void *arg)
{
	struct dissenter *dissenter = arg;
	const struct group *group = dissenter->coll->group;
	struct shmemdev_status_wait *wait = &dissenter->wait;

	for (int rank = 0; rank < group->size; rank++) {
		for_each_wait(file, group_peer(group, rank)->pe, wait) {
			/* A lenient member has gone on, and waits for us to settle. */
			uint64_t turn = group->epoch + (wait->tag == SIGNAL_OF_SETTLING);

			if (wait->kind != SHMEMDEV_WAIT_COLLECTIVE || wait->object != group->id ||
			    wait->turn != turn ||
			    wait->tag == dissenter->coll->signal + group->salt)
				continue;
			dissenter->pe = group_peer(group, rank)->pe;
			return;
		}
	}
}

static bool search_is_over(struct job *job, struct dissenter *dissenter)
{
	job_read_status(job, find_dissenter, dissenter);
	return dissenter->pe >= 0 || load_relaxed(&job->file.head->status.end_claim);
}

static void name_dissenters_caller(struct job *job, const void *arg)
{
	const struct dissenter *dissenter = arg;
	uint32_t callers[SITE_DEPTH] = { dissenter->wait.caller };
	const uint32_t *latest;

	if (!callers[0] || !statics_same_program(job, dissenter->pe))
		return;
	latest = record_of(job, dissenter->pe)->callers;
	/* Its latest wait may be that of another thread. */
	for (int i = 1; i < SITE_DEPTH && load_relaxed(&latest[0]) == callers[0]; i++)
		callers[i] = load_relaxed(&latest[i]);
	job_report_line(job, "PE %d called it from %s", dissenter->pe, site_words_at(callers).text);
}

/* The counter says only that the calls differ. The others publish theirs within a moment. */
bool coll_fail_mismatch(const struct coll *coll)
{
	static const char rule[] =
		"all PEs of a team must make the same collective calls, in the same order and with the same arguments";
	struct dissenter dissenter = { coll, -1 };
	struct shmemdev_status_wait ours = { 0 };
	struct job *job = coll->group->job;
	struct waiter waiter;

	describe(coll, &ours);
	wait_begin(&waiter, job, &coll_wait_kind, coll->call, NULL, coll);
	wait_publish(&waiter);
	clock_wait_for(search_is_over(job, &dissenter), 2 * SEC);
	if (dissenter.pe < 0)
		job_fail(job, coll->call, "another PE is in a different call: %s", rule);
	else
		job_fail_with(job, name_dissenters_caller, &dissenter, coll->call,
			      "PE %d is in %s%s, but PE %d is in %s%s: %s", job->rank, coll->call,
			      ours.detail, dissenter.pe, dissenter.wait.call, dissenter.wait.detail,
			      rule);
	wait_end(&waiter);
	return group_break(coll->group, JOB_FAILED);
}
