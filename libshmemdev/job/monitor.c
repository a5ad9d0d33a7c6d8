// SPDX-License-Identifier: MIT
#include "job/monitor.h"

#include "base/clock.h"
#include "job/hosts.h"
#include "job/thread.h"
#include "status/report.h"

/* The kernel wakes only one sleeper at the launcher's death, and that one may be dying too. */
#define BACKSTOP SEC
/* Time for a PE that is about to call shmem_global_exit itself to print its reason. */
#define LAST_WORDS_MS 50
/* Time for a thread that sleeps in the library to wake, and leave through exit(). */
#define WAKING_MS 200

static pthread_t monitor;
static bool started, watching;
static enum {
	GUARDING,
	STOPPING,
	STOPPED
} duty;

/* All monitors sleep on one word; this wakes ours and few others. */
static uint32_t our_bit(void)
{
	return 1U << (self.rank % 32);
}

static void follow_end(struct shmemdev_status *status)
{
	struct shmemdev_status_wait wait;

	futex_wake(&status->life, FUTEX_ANYONE);
	for (int ms = 0; load_acquire(&status->end_kind) == SHMEMDEV_END_EXIT; ms++) {
		bool waits = report_longest_wait(&self.job, self.rank, &wait);

		if (load_acquire(&self.exiting) || ms >= (waits ? WAKING_MS : LAST_WORDS_MS))
			break;
		clock_sleep(MSEC);
	}
	/* A PE that is leaving by itself gets the time for its exit handlers, but not for ever. */
	if (load_acquire(&self.exiting))
		clock_sleep(5 * SEC);
	self_follow_end();
}

static void look_for_deaths(void)
{
	for (int pe = 0; pe < self.npes; pe++)
		if (life_has_died(load_acquire(&self.job.head->pe[pe].status.life)))
			self_fail("the job", "lost PE %d on %s: it ended without shmem_finalize",
				  pe, host_name(pe));
}

static void *guard(void *unused)
{
	struct shmemdev_status *status = &self.job.head->status;

	(void)unused;
	life_hold(&self.shared->status.life);
	while (load_acquire(&duty) == GUARDING) {
		uint32_t life = load_acquire(&status->life);

		if (!life_is_held(life))
			follow_end(status);
		if (watching && !load_relaxed(&status->end_claim))
			look_for_deaths();
		futex_wait(&status->life, life, clock_now() + BACKSTOP, our_bit());
	}
	life_drop(&self.shared->status.life);
	store_release(&duty, STOPPED);
	return NULL;
}

void monitor_start(const char *call, bool on_watch)
{
	duty = GUARDING;
	watching = on_watch;
	thread_require(call, &monitor, "shmemdev-guard", guard);
	started = true;
}

void monitor_stop(void)
{
	if (!started)
		return;
	store_release(&duty, STOPPING);
	/* The word does not change, so a wake just before the monitor's sleep is lost: repeat. */
	while (load_acquire(&duty) != STOPPED) {
		futex_wake(&self.job.head->status.life, our_bit());
		clock_sleep(20 * USEC);
	}
	pthread_join(monitor, NULL);
	started = false;
}
