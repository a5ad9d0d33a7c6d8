// SPDX-License-Identifier: MIT
/*
 * The thread that keeps SHMEMDEV_BATCH from holding an operation for long when the program makes no
 * call, as in a spin on plain loads. It empties a queue that still has an entry from its last look,
 * so it leaves alone a thread that is at work. Once nothing is added any more, it sleeps until
 * batch_add() wakes it. One serves all jobs of the process.
 */
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "route/batch.h"

/* Between looks. Two, with the timer's slack and the waking, must fit into a millisecond. */
#define NAP (380 * USEC)
/* With no membarrier() a wake-up could be missed in theory, so the sleep is short. */
#define UNFENCED_SLEEP (100 * MSEC)
#define FENCED_SLEEP (3600 * SEC)
#define SHORTEST_SLICE (100 * USEC)

static struct sweeper {
	pthread_mutex_t lock;
	int jobs;
	uint32_t stopping;
	pthread_t thread;
	cpu_set_t cpus; /* none, if it is to share the PE's */
} sweeper = { PTHREAD_MUTEX_INITIALIZER };

/*
 * A thread that wakes on a busy CPU may have to wait out the other's time slice, which is longer
 * than a millisecond. From Linux 6.12 on, one that has asked for shorter slices goes first.
 */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes = { 0 };

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime = SHORTEST_SLICE;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* Returns whether anything has been added since the last look. */
static bool look(void)
{
	bool added = false;

	for (int use = 0; use < BATCH_USES; use++)
		for_each_batch(batch, use) {
			uint64_t head = load_relaxed(&batch->head);

			if (load_relaxed(&batch->tail) < batch->swept)
				batch_steal(batch);
			added |= head != batch->swept;
			batch->swept = head;
		}
	return added;
}

static void park(void)
{
	uint32_t armed = bell_arm(&batches.sweeper);
	/* Pairs with batch_add(). */
	uint64_t span = batch_fence_threads() ? FENCED_SLEEP : UNFENCED_SLEEP;

	while (!load_ordered(&sweeper.stopping) && !look()) {
		if (load_ordered(&batches.sweeper.word) != armed)
			return;
		futex_wait(&batches.sweeper.word, armed, clock_now() + span, FUTEX_ANYONE);
	}
	bell_ring(&batches.sweeper); /* which disarms it */
}

static void *run(void *unused)
{
	if (CPU_COUNT(&sweeper.cpus))
		sched_setaffinity(0, sizeof(sweeper.cpus), &sweeper.cpus);
	ask_for_short_slices();
	while (!load_ordered(&sweeper.stopping)) {
		if (!look())
			park();
		futex_wait(&sweeper.stopping, 0, clock_now() + NAP, FUTEX_ANYONE);
	}
	return unused;
}

int sweeper_open(struct job *job, const char *call)
{
	int err = 0;

	if (!job->vars.batch.value || job->checked)
		return 0;
	pthread_mutex_lock(&sweeper.lock);
	if (!sweeper.jobs) {
		/* The first fence takes milliseconds, which no held operation can wait for. */
		batch_fence_threads();
		sweeper.stopping = 0;
		sweeper.cpus = job->spare;
		err = thread_require(job, call, &sweeper.thread, "shmemdev-batch", run, NULL);
	}
	job->batches = !err;
	store_relaxed(&sweeper.jobs, sweeper.jobs + !err);
	pthread_mutex_unlock(&sweeper.lock);
	return err;
}

void sweeper_close(struct job *job)
{
	if (!job->batches)
		return;
	job->batches = false;
	pthread_mutex_lock(&sweeper.lock);
	if (fetch_add(&sweeper.jobs, -1) == 1) {
		exchange(&sweeper.stopping, 1);
		futex_wake(&sweeper.stopping, FUTEX_ANYONE);
		bell_ring(&batches.sweeper);
		pthread_join(sweeper.thread, NULL);
	}
	pthread_mutex_unlock(&sweeper.lock);
}

/* The caller does not do the work itself, as it may be a signal handler that has interrupted it. */
void sweeper_await(void)
{
	for (int use = 0; use < BATCH_USES && load_relaxed(&sweeper.jobs); use++)
		for_each_batch(batch, use) {
			uint64_t head = load_relaxed(&batch->head);

			clock_wait_for(load_relaxed(&batch->tail) >= head, SEC);
		}
}

void sweeper_forget_parent(void)
{
	sweeper = (struct sweeper){ PTHREAD_MUTEX_INITIALIZER };
}
