// SPDX-License-Identifier: MIT
#include "progress/wait.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/site.h"
#include "progress/yield.h"

#define SHORTEST_SLEEP (10 * USEC)
/* No bell rings for a failure of the job or for a death, so sleepers look this often. */
#define LONGEST_SLEEP (100 * MSEC)
#define LONGEST_SLEEP_SURVIVING (10 * MSEC)
#define IDLE_SLEEP (3600 * SEC)
/* A round trip can outlast the yielding, and a sleeper then has two threads to wake for its answer. */
#define NETWORK_PATIENCE 4
/* A profiled wait comes here at once, to be timed, and does its spinning here. */
#define PROFILED_SPIN (20 * USEC)

#define MORE_WAITS_BYTES                             \
	(sizeof(struct shmemdev_status_more_waits) + \
	 SHMEMDEV_STATUS_MORE_WAITS * sizeof(struct shmemdev_status_wait))

void (*wait_flush)(void);

static THREAD_LOCAL struct yield_history yields;

/* The table keeps its place in the job file from one start to the next. */
static struct shmemdev_status_more_waits *map_more_waits(struct job *job)
{
	uint64_t offset = (uint64_t)job->shared->status.more_waits << SHMEMDEV_STATUS_MORE_SHIFT;
	void *table;

	if (!jobfile_has_descriptor(&job->file) ||
	    (!offset && jobfile_reserve(&job->file, MORE_WAITS_BYTES,
					1 << SHMEMDEV_STATUS_MORE_SHIFT, &offset)))
		return NULL;
	store_release(&job->shared->status.more_waits,
		      (uint32_t)(offset >> SHMEMDEV_STATUS_MORE_SHIFT));
	table = mmap(NULL, MORE_WAITS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, job->file.fd,
		     (off_t)offset);
	return table == MAP_FAILED ? NULL : table;
}

void waits_close(struct job *job)
{
	if (job->more_waits)
		munmap(job->more_waits, MORE_WAITS_BYTES);
	job->more_waits = NULL;
}

static struct shmemdev_status_wait *take_among(struct shmemdev_status_wait *records, int count,
					       uint32_t kind)
{
	for (int slot = 0; slot < count; slot++) {
		uint32_t unused = SHMEMDEV_WAIT_NONE;

		if (!load_relaxed(&records[slot].kind) &&
		    compare_exchange(&records[slot].kind, &unused, kind))
			return &records[slot];
	}
	return NULL;
}

static struct shmemdev_status_wait *take_record(struct job *job, uint32_t kind)
{
	struct shmemdev_status_wait *record =
		take_among(job->shared->status.waits, SHMEMDEV_STATUS_WAITS, kind);
	struct shmemdev_status_more_waits *more;

	if (record)
		return record;
	pthread_mutex_lock(&job->lock);
	more = job->more_waits ?: map_more_waits(job);
	store_release(&job->more_waits, more); /* pairs with the load in withdraw() */
	record = more ? take_among(more->waits, SHMEMDEV_STATUS_MORE_WAITS, kind) : NULL;
	if (record && record >= more->waits + more->count)
		store_relaxed(&more->count, (uint32_t)(record - more->waits) + 1);
	pthread_mutex_unlock(&job->lock);
	return record;
}

static void withdraw(struct waiter *waiter)
{
	struct shmemdev_status_more_waits *more = load_acquire(&waiter->job->more_waits);

	overdue_forget(waiter);
	if (!waiter->record)
		return;
	store_relaxed(&waiter->record->since, 0);
	store_release(&waiter->record->kind, SHMEMDEV_WAIT_NONE);
	waiter->record = NULL;
	if (!more || !load_relaxed(&more->count))
		return;
	pthread_mutex_lock(&waiter->job->lock);
	while (more->count && !load_relaxed(&more->waits[more->count - 1].kind))
		store_relaxed(&more->count, more->count - 1);
	pthread_mutex_unlock(&waiter->job->lock);
}

/* The record has room for one caller, which this returns. The rest go beside it. */
static uint32_t publish_callers(struct job *job)
{
	uint32_t offsets[SITE_DEPTH];

	site_offsets(offsets);
	for (int i = 0; i < SITE_DEPTH; i++)
		store_relaxed(&job->shared->callers[i], offsets[i]);
	return offsets[0];
}

void wait_publish(struct waiter *waiter)
{
	struct shmemdev_status_wait *record;

	if (waiter->record)
		return;
	record = take_record(waiter->job, waiter->kind->kind);
	if (!record)
		return;
	record->object = 0;
	record->turn = 0;
	record->tag = 0;
	record->caller = waiter->job->checked ? publish_callers(waiter->job) : 0;
	record->detail[0] = '\0';
	memset(record->members, 0, sizeof(record->members));
	snprintf(record->call, sizeof(record->call), "%s", waiter->call);
	if (waiter->kind->describe)
		waiter->kind->describe(waiter->subject, record);
	/* Pairs with copy_wait() in report.c. */
	store_release(&record->since,
		      waiter->began ? waiter->counted_to - waiter->counted : clock_now());
	waiter->record = record;
}

static bool is_idle(const struct waiter *waiter)
{
	return waiter->kind->kind == SHMEMDEV_WAIT_NONE;
}

static void restart_clock(struct waiter *waiter, uint64_t now)
{
	waiter->counted = 0;
	waiter->counted_to = now;
	waiter->excused = 0;
	waiter->all_alive = 0;
}

void wait_note_progress(struct waiter *waiter)
{
	if (!waiter->began)
		return;
	withdraw(waiter);
	restart_clock(waiter, clock_now());
}

static void begin_stall(const struct waiter *waiter)
{
	struct profile_clues *clues = &waiter->job->shared->clues;

	if (waiter->kind->kind != SHMEMDEV_WAIT_MEMORY)
		return;
	store_relaxed(&clues->last_writer, 0);
	fetch_add(&clues->waits, 1);
}

static void end_stall(const struct waiter *waiter)
{
	struct profile_clues *clues = &waiter->job->shared->clues;
	uint64_t time = clock_now() - waiter->began;

	profile_stall(time);
	if (waiter->kind->kind != SHMEMDEV_WAIT_MEMORY)
		return;
	fetch_add(&clues->waits, -1);
	profile_blame(waiter->job, (int)load_relaxed(&clues->last_writer) - 1, time);
}

void wait_finish(struct waiter *waiter)
{
	if (!is_idle(waiter) && waiter->job->profiler && waiter->began)
		end_stall(waiter);
	withdraw(waiter);
	waiter->began = 0;
}

void wait_watch_sync(const void *subject, uint64_t *first, uint64_t *last)
{
	(void)subject;
	*first = OFFSET_SYNC;
	*last = OFFSET_SYNC;
}

/* All sleeping threads of a PE share its bell, whose range must cover what each of them watches. */
static uint32_t arm_own_bell(const struct waiter *waiter, struct bell *bell)
{
	uint64_t first = 0, last = UINT64_MAX;
	uint32_t armed;

	if (waiter->kind->watch)
		waiter->kind->watch(waiter->subject, &first, &last);
	pthread_mutex_lock(&waiter->job->lock);
	if (bell_is_armed(bell)) {
		first = min_u64(first, bell->first);
		last = max_u64(last, bell->last);
	}
	store_relaxed(&bell->first, first);
	store_relaxed(&bell->last, last);
	armed = bell_arm(bell);
	pthread_mutex_unlock(&waiter->job->lock);
	return armed;
}

/* A wait that no bell may end must look again: often at first, then rarely. */
static uint64_t sleep_span(const struct waiter *waiter, uint64_t waited)
{
	if (waiter->kind->polled)
		return waited < SEC ? min_u64(max_u64(waited / 8, SHORTEST_SLEEP), MSEC) :
				      min_u64(waited / 250, 20 * MSEC);
	if (is_idle(waiter) && waiter->bell)
		return IDLE_SLEEP;
	if (waiter->job->survives)
		return LONGEST_SLEEP_SURVIVING;
	return is_idle(waiter) ? IDLE_SLEEP : LONGEST_SLEEP;
}

static int arm_or_sleep(struct waiter *waiter, const struct network_ops *network, uint64_t now)
{
	struct job *job = waiter->job;
	struct bell *bell = waiter->bell ?: &job->shared->bell;

	if (!is_idle(waiter))
		wait_publish(waiter);
	if (!waiter->armed) {
		/* The caller tests its condition once more before the sleep. */
		waiter->armed = waiter->bell ? bell_arm(bell) : arm_own_bell(waiter, bell);
		return 0;
	}
	if (!is_idle(waiter) && overdue_check(waiter, now))
		return JOB_FAILED;
	if (network)
		network->doze(job, true);
	futex_wait(&bell->word, waiter->armed,
		   min_u64(now + sleep_span(waiter, now - waiter->began), waiter->deadline),
		   FUTEX_ANYONE);
	if (network)
		network->doze(job, false);
	if (load_relaxed(&bell->word) != waiter->armed)
		waiter->armed = 0;
	return 0;
}

static int yield_or_sleep(struct waiter *waiter, uint64_t deadline, bool returns_errors)
{
	struct job *job = waiter->job;
	const struct network_ops *network = is_idle(waiter) ? NULL : job->network;
	uint64_t now = clock_now(), waited;

	if (!waiter->began) {
		wait_prepare();
		waiter->began = now;
		waiter->armed = 0;
		waiter->deadline = deadline;
		waiter->returns_errors = returns_errors;
		restart_clock(waiter, now);
		if (!is_idle(waiter) && job->profiler)
			begin_stall(waiter);
	}
	waited = now - waiter->began;
	if (waited < waiter->kind->yield_for * (network ? NETWORK_PATIENCE : 1) &&
	    !job_error(job)) {
		if (network && network->poll(job))
			return 0;
		if (job->profiler && !job->oversubscribed && waited < PROFILED_SPIN) {
			cpu_relax();
			return 0;
		}
		if (yield_pays(&yields, now)) {
			sched_yield();
			yield_note(&yields, now, clock_now());
			return 0;
		}
	}
	/* An idle thread stays through another PE's exit, as our exit handlers may yet need it. */
	return (is_idle(waiter) ? job_error(job) : job_check_end(job, waiter->call)) ?:
		       arm_or_sleep(waiter, network, now);
}

int wait_slowly(struct waiter *waiter)
{
	return yield_or_sleep(waiter, SHMEMX_NO_DEADLINE, false);
}

int wait_pause_until(struct waiter *waiter, uint64_t deadline)
{
	if (wait_is_blind(waiter) && deaths_are_pending(waiter->job))
		return SHMEMX_ERR_PE_FAILED;
	if (deadline != SHMEMX_NO_DEADLINE && clock_now() >= deadline)
		return job_error(waiter->job) ?: SHMEMX_ERR_TIMEOUT;
	return waiter->spins ? wait_pause(waiter) : yield_or_sleep(waiter, deadline, true);
}
