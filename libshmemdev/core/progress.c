// SPDX-License-Identifier: MIT
#include "core/progress.h"

#include <string.h>

#include "base/clock.h"
#include "coll/backlog.h"
#include "coll/outcome.h"
#include "core/team.h"
#include "job/thread.h"
#include "p2p/message.h"

/* It watches many words, and so polls: seldom where each look takes the CPU from a PE. */
#define TICK_SPARE (50 * USEC)
#define TICK_SHARED MSEC
/* It parks only after this long without work, so that a busy program never has to wake it. */
#define LINGER (20 * MSEC)

static struct {
	struct bell bell;
	uint64_t kicks;
	uint32_t stopping;
	bool started;
	pthread_t thread;
	cpu_set_t spare;
} progress;

static void park(uint64_t kicks)
{
	uint32_t armed = bell_arm(&progress.bell);

	if (load_ordered(&progress.kicks) == kicks)
		futex_wait(&progress.bell.word, armed, clock_now() + 3600 * SEC, FUTEX_ANYONE);
}

static void *run(void *unused)
{
	uint64_t tick = TICK_SHARED, idle = 0, seen = 0;

	if (CPU_COUNT(&progress.spare) &&
	    !sched_setaffinity(0, sizeof(progress.spare), &progress.spare))
		tick = TICK_SPARE;
	for (;;) {
		uint64_t kicks = load_ordered(&progress.kicks);
		bool busy;

		if (load_acquire(&progress.stopping))
			return unused;
		busy = backlog_poll();
		busy |= messages_poll();
		idle = busy || kicks != seen ? 0 : idle + tick;
		seen = kicks;
		if (idle > LINGER)
			park(kicks);
		else
			futex_wait(&progress.stopping, 0, clock_now() + tick, FUTEX_ANYONE);
	}
}

static void wake(void)
{
	fetch_add(&progress.kicks, 1);
	bell_ring(&progress.bell);
}

void progress_kick(const char *call)
{
	if (!load_relaxed(&progress.started) && !exchange(&progress.started, true))
		thread_require(call, &progress.thread, "shmemdev-async", run);
	wake();
}

void progress_open(const cpu_set_t *spare)
{
	progress.spare = *spare;
	messages_open(world_group());
}

void progress_close(const char *call)
{
	backlog_drain(call, NULL);
	messages_drain(call);
	if (progress.started) {
		store_release(&progress.stopping, 1);
		futex_wake(&progress.stopping, FUTEX_ANYONE);
		wake();
		pthread_join(progress.thread, NULL);
	}
	memset(&progress, 0, sizeof(progress));
	messages_close();
	outcomes_close();
}
