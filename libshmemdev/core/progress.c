// SPDX-License-Identifier: MIT
/*
 * The progress thread. Without it, a PE that computes, or waits for anything else, could hold up
 * the other members of a non-blocking collective or message for ever.
 *
 * While the program attends to its requests, the thread only looks now and then, and so costs the
 * other PEs no wake-ups. Once the program has gone elsewhere, it sleeps until they wake it.
 */
#include <stdlib.h>

#include "coll/coll.h"
#include "core/core.h"
#include "p2p/message.h"

/* Between looks. They are rare where each takes the CPU from a PE. */
#define NAP_SPARE (50 * USEC)
#define NAP_SHARED MSEC
/* It parks only after this long without work, so that a busy program never has to wake it. */
#define LINGER (20 * MSEC)

struct progress {
	struct bell parked;
	uint32_t stopping;
	bool started;
	pthread_t thread;
};

static bool poll_all(struct job *job, bool arm)
{
	bool left = backlogs_poll(job, arm);

	return messages_poll(job) || left;
}

/* Until the program attends again. If @busy, it advances the requests, until none is left. */
static int sleep_on(struct job *job, uint64_t attention, bool busy)
{
	static const struct wait_kind idle = { SHMEMDEV_WAIT_NONE, .watch = wait_watch_sync };
	struct waiter waiter;
	int err;

	wait_begin(&waiter, job, &idle, "the progress thread", busy ? NULL : &job->progress->parked,
		   NULL);
	waiter.spins = 0;
	do
		err = wait_pause(&waiter);
	while (!err && load_ordered(&job->attention) == attention &&
	       (!busy || poll_all(job, true)));
	wait_end(&waiter);
	return err;
}

static void *run(void *arg)
{
	struct job *job = arg;
	struct progress *progress = job->progress;
	uint64_t nap = NAP_SHARED, unattended = 0, seen = 0;

	if (CPU_COUNT(&job->spare) && !sched_setaffinity(0, sizeof(job->spare), &job->spare))
		nap = NAP_SPARE;
	for (;;) {
		uint64_t attention = load_ordered(&job->attention);
		bool busy;

		if (load_acquire(&progress->stopping) || job_error(job))
			return NULL;
		busy = poll_all(job, false);
		unattended = attention == seen ? unattended + nap : 0;
		seen = attention;
		if (unattended > (busy ? 0 : LINGER))
			sleep_on(job, attention, busy);
		else
			futex_wait(&progress->stopping, 0, clock_now() + nap, FUTEX_ANYONE);
	}
}

static void wake(struct job *job)
{
	fetch_add(&job->attention, 1);
	bell_ring(&job->progress->parked);
	bell_ring_for(&job->shared->bell, OFFSET_SYNC);
}

int progress_kick(struct job *job, const char *call)
{
	struct progress *progress = job->progress;

	if (!load_relaxed(&progress->started) && !exchange(&progress->started, true) &&
	    thread_require(job, call, &progress->thread, "shmemdev-async", run, job)) {
		store_relaxed(&progress->started, false);
		return JOB_FAILED;
	}
	wake(job);
	return 0;
}

int progress_open(struct job *job, const char *call)
{
	job->progress = job_alloc_aligned(job, call, sizeof(struct progress));
	return job_error(job);
}

void progress_close(struct job *job)
{
	struct progress *progress = job->progress;

	if (progress && progress->started) {
		store_release(&progress->stopping, 1);
		futex_wake(&progress->stopping, FUTEX_ANYONE);
		wake(job);
		pthread_join(progress->thread, NULL);
	}
	free(progress);
	job->progress = NULL;
}
