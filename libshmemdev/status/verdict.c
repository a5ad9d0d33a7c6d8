// SPDX-License-Identifier: MIT
/*
 * A PE that fails ends the job. A PE that just leaves, with status 0 and no shmem_finalize, ends
 * it only once another is seen to wait: many old programs end that way, and one of their PEs may
 * still be writing the results.
 *
 * In a job that survives, a PE that goes between shmem_init and the end of shmem_finalize is
 * declared dead instead. It gives the job its status only if the program never deals with it.
 */
#include "status/verdict.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/machine.h"
#include "base/text.h"
#include "status/report.h"

/* How long a PE may go on waiting after another has left. */
#define WAIT_GRACE (250 * MSEC)
/* How long PEs that still compute get, after one exits with an error, to print theirs. */
#define EXIT_GRACE (300 * MSEC)
/* How long the caller of shmem_global_exit gets for its exit handlers. */
#define HANDLER_GRACE (5 * SEC)
#define WARN_AFTER SEC
/* A life word speaks for one thread. The others of that process get this long to end too. */
#define DYING (20 * MSEC)
/* How long a PE may take from its last instruction to its exit status: it frees its memory. */
#define EXITING (10 * SEC)

struct record {
	bool reaped;
	int wstatus;
	uint64_t polls; /* as last seen */
	uint64_t polling_since;
	uint64_t gone_at;
	uint32_t death;
};

struct judge {
	const struct jobfile *job;
	int running;
	bool over, warned;
	int status;
	int failed; /* the first PE to fail, or -1 */
	uint64_t failed_at;
	int left; /* a PE that is gone without a failure, or -1 */
	uint64_t left_at;
	uint64_t ending_at;
	uint32_t deaths;
	struct record pe[];
};

#define tell(verdict, ...) append((verdict)->text, sizeof((verdict)->text), __VA_ARGS__)

static struct shmemdev_status_pe *status_of(const struct judge *judge, int rank)
{
	return &judge->job->head->records[rank].status;
}

static uint32_t state_of(const struct judge *judge, int rank)
{
	return load_acquire(&status_of(judge, rank)->state);
}

/* The life word tells of a PE that died under a wrapper script, or called exec. */
static bool is_gone(const struct judge *judge, int rank)
{
	return judge->pe[rank].reaped || life_has_died(load_acquire(&status_of(judge, rank)->life));
}

/* Whether a PE that has been gone @since then is about to be reaped, which will tell why it went. */
static bool status_is_due(const struct judge *judge, int rank, uint64_t since, uint64_t now)
{
	return !judge->pe[rank].reaped && now - since < EXITING &&
	       status_of(judge, rank)->pid_namespace == machine_pid_namespace() &&
	       machine_child_is_exiting((int)status_of(judge, rank)->pid);
}

static bool may_be_outlived(const struct judge *judge, int rank)
{
	return (judge->job->head->status.flags & SHMEMDEV_JOB_SURVIVES) &&
	       state_of(judge, rank) == SHMEMDEV_PE_RUNNING;
}

static int exit_status(int wstatus)
{
	return WIFSIGNALED(wstatus) ? 128 + WTERMSIG(wstatus) : WEXITSTATUS(wstatus);
}

struct judge *judge_create(const struct jobfile *job)
{
	struct judge *judge = calloc(1, sizeof(*judge) + (size_t)job->npes * sizeof(judge->pe[0]));

	if (judge) {
		judge->job = job;
		judge->running = job->npes;
		judge->failed = -1;
		judge->left = -1;
	}
	return judge;
}

void judge_destroy(struct judge *judge)
{
	free(judge);
}

void judge_reaped(struct judge *judge, int rank, int wstatus)
{
	judge->pe[rank].reaped = true;
	judge->pe[rank].wstatus = wstatus;
	judge->running--;
	if (exit_status(wstatus) && judge->failed < 0 && !may_be_outlived(judge, rank)) {
		judge->failed = rank;
		judge->failed_at = clock_now();
	}
}

/* A PE has ended the job itself, and has released the others. */
static void judge_claim(struct judge *judge, struct verdict *verdict, uint64_t now)
{
	struct shmemdev_status *status = &judge->job->head->status;
	int rank = (int)((status->end_claim - 1) % (uint32_t)judge->job->npes);

	if (!judge->ending_at)
		judge->ending_at = now;
	judge->status = status->end_status & 0xff;
	judge->over = is_gone(judge, rank) || now - judge->ending_at > HANDLER_GRACE;
	if (judge->over && status->end_kind == SHMEMDEV_END_EXIT && judge->status)
		tell(verdict, "shmemdev: PE %d called shmem_global_exit(%d)", rank,
		     status->end_status);
}

static bool all_others_wait(const struct judge *judge)
{
	struct shmemdev_status_wait wait;

	for (int rank = 0; rank < judge->job->npes; rank++)
		if (!is_gone(judge, rank) && !report_longest_wait(judge->job, rank, &wait))
			return false;
	return true;
}

static void tell_ending(const struct judge *judge, struct verdict *verdict, int rank)
{
	uint32_t state = state_of(judge, rank);

	tell(verdict, "shmemdev: PE %d ", rank);
	if (judge->pe[rank].reaped)
		report_ending(verdict->text, sizeof(verdict->text), judge->pe[rank].wstatus);
	else
		tell(verdict, "died or called exec");
	if (judge->pe[rank].reaped && exit_status(judge->pe[rank].wstatus))
		return;
	if (state == SHMEMDEV_PE_ABSENT)
		tell(verdict, " without calling shmem_init");
	else if (state != SHMEMDEV_PE_FINALIZED)
		tell(verdict, " without calling shmem_finalize");
}

static void judge_failure(struct judge *judge, struct verdict *verdict, uint64_t now)
{
	int wstatus = judge->pe[judge->failed].wstatus;

	judge->status = exit_status(wstatus);
	if (WIFSIGNALED(wstatus) || !judge->running) {
		judge->over = true;
	} else if (state_of(judge, judge->failed) != SHMEMDEV_PE_FINALIZED) {
		judge->over = all_others_wait(judge) || now - judge->failed_at > EXIT_GRACE;
		verdict->recheck_ms = 5;
	}
	if (judge->over)
		tell_ending(judge, verdict, judge->failed);
}

/* Prefers a PE that did not finalize: one that did is missed only by a second shmem_init. */
static void note_who_left(struct judge *judge, uint64_t now)
{
	for (int rank = 0; rank < judge->job->npes; rank++) {
		if (judge->left >= 0 && state_of(judge, judge->left) != SHMEMDEV_PE_FINALIZED)
			return;
		if (!is_gone(judge, rank) || may_be_outlived(judge, rank) ||
		    (judge->left >= 0 && state_of(judge, rank) == SHMEMDEV_PE_FINALIZED))
			continue;
		judge->left = rank;
		judge->left_at = now;
	}
}

/* The call in which @rank has been waiting for a while, or NULL. */
static const char *stuck_in(struct judge *judge, int rank, uint64_t now,
			    struct shmemdev_status_wait *wait)
{
	uint64_t polls = load_relaxed(&status_of(judge, rank)->polls);
	struct record *pe = &judge->pe[rank];

	if (is_gone(judge, rank) || (state_of(judge, judge->left) == SHMEMDEV_PE_FINALIZED &&
				     state_of(judge, rank) != SHMEMDEV_PE_STARTING))
		return NULL;
	if (polls == pe->polls)
		pe->polling_since = 0;
	else if (!pe->polling_since)
		pe->polling_since = now;
	pe->polls = polls;
	if (now < judge->left_at + WAIT_GRACE)
		return NULL;
	if (report_longest_wait(judge->job, rank, wait) && now > wait->since + WAIT_GRACE)
		return wait->call;
	return pe->polling_since && now > pe->polling_since + WAIT_GRACE ? "a loop of tests" : NULL;
}

static void judge_leaver(struct judge *judge, struct verdict *verdict, uint64_t now)
{
	struct shmemdev_status_wait wait;

	if (status_is_due(judge, judge->left, judge->left_at, now))
		return;
	for (int rank = 0; rank < judge->job->npes; rank++) {
		const char *call = stuck_in(judge, rank, now, &wait);

		if (!call)
			continue;
		judge->over = true;
		judge->status = judge->status ?: 1;
		tell_ending(judge, verdict, judge->left);
		tell(verdict, ", while PE %d waits in %s", rank, call);
		return;
	}
	if (!judge->warned && now > judge->left_at + WARN_AFTER &&
	    state_of(judge, judge->left) == SHMEMDEV_PE_RUNNING) {
		judge->warned = true;
		tell_ending(judge, verdict, judge->left);
		tell(verdict, "; the other PEs go on, but hang if they need it");
	}
}

static void declare_death(struct judge *judge, struct verdict *verdict, int rank)
{
	judge->pe[rank].death = ++judge->deaths;
	/* Pairs with death_of() and deaths_are_pending(). Whoever sees the PE's also sees the count. */
	store_release(&judge->job->head->status.deaths, judge->deaths);
	store_release(&status_of(judge, rank)->death, judge->deaths);
	tell_ending(judge, verdict, rank);
	tell(verdict, "; the other PEs go on");
	verdict->outlived = true;
}

/* Returns whether there is more to do about a death. A verdict has room for one. */
static bool judge_deaths(struct judge *judge, struct verdict *verdict, uint64_t now)
{
	bool more = false;

	for (int rank = 0; rank < judge->job->npes; rank++) {
		struct record *pe = &judge->pe[rank];

		if (pe->death || !is_gone(judge, rank) || !may_be_outlived(judge, rank))
			continue;
		more = true;
		verdict->recheck_ms = 1;
		pe->gone_at = pe->gone_at ?: now;
		if (!verdict->outlived && (pe->reaped || now - pe->gone_at > DYING) &&
		    !status_is_due(judge, rank, pe->gone_at, now))
			declare_death(judge, verdict, rank);
	}
	return more;
}

/* Once only the dead are left, which may linger after an exec. */
static void judge_survivors(struct judge *judge, struct verdict *verdict)
{
	uint32_t recovered = load_acquire(&judge->job->head->status.recovered);
	int victim = -1;

	for (int rank = 0; rank < judge->job->npes; rank++) {
		if (!judge->pe[rank].reaped && !judge->pe[rank].death)
			return;
		if (judge->pe[rank].death == recovered + 1)
			victim = rank;
	}
	judge->over = true;
	if (victim < 0 || judge->status || judge->failed >= 0)
		return;
	judge->status = exit_status(judge->pe[victim].wstatus) ?: 1;
	tell_ending(judge, verdict, victim);
	tell(verdict, ", and the job ended without recovering (shmemx_shrink)");
}

void judge_decide(struct judge *judge, struct verdict *verdict)
{
	uint64_t now = clock_now();

	*verdict = (struct verdict){ .recheck_ms = 100 };
	if (judge->over) {
		/* Nothing changes a verdict. */
	} else if (load_acquire(&judge->job->head->status.end_kind)) {
		judge_claim(judge, verdict, now);
	} else if (!judge_deaths(judge, verdict, now)) {
		if (judge->failed >= 0)
			judge_failure(judge, verdict, now);
		judge_survivors(judge, verdict);
		note_who_left(judge, now);
		if (!judge->over && judge->left >= 0)
			judge_leaver(judge, verdict, now);
	}
	verdict->over = judge->over;
	verdict->status = judge->status;
}
