// SPDX-License-Identifier: MIT
#include "progress/wait.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/site.h"
#include "job/death.h"
#include "progress/overdue.h"
#include "progress/yield.h"

#define SHORTEST_SLEEP (10 * USEC)
#define LONGEST_SLEEP (100 * MSEC)
/* A profiled wait comes here at once, to be timed, and does its spinning here. */
#define PROFILED_SPIN (20 * USEC)
/* A death rings no bell. */
#define LONGEST_SLEEP_SURVIVING (10 * MSEC)

/* Held to change the range on the PE's own bell, which all its sleeping threads share. */
static pthread_mutex_t range_lock = PTHREAD_MUTEX_INITIALIZER;

static THREAD_LOCAL struct yield_history yields;

void (*wait_prelude)(void);

static uint32_t caller_offset(void)
{
	struct site site;

	return site_of(site_caller(), &site) && site.in_executable ? (uint32_t)site.offset : 0;
}

void wait_publish(struct waiter *waiter)
{
	for (int slot = 0; !waiter->record && slot < SHMEMDEV_STATUS_WAITS; slot++) {
		struct shmemdev_status_wait *record = &self.shared->status.waits[slot];
		uint32_t unused = SHMEMDEV_WAIT_NONE;

		if (!compare_exchange(&record->kind, &unused, waiter->kind->kind))
			continue;
		record->object = 0;
		record->turn = 0;
		record->tag = 0;
		record->caller = self.checked ? caller_offset() : 0;
		record->detail[0] = '\0';
		memset(record->members, 0, sizeof(record->members));
		snprintf(record->call, sizeof(record->call), "%s", waiter->call);
		if (waiter->kind->describe)
			waiter->kind->describe(waiter->subject, record);
		/* Pairs with report_read_wait(). */
		store_release(&record->since, waiter->began ?: clock_now());
		waiter->record = record;
	}
}

static void begin_stall(const struct waiter *waiter)
{
	if (waiter->kind->kind != SHMEMDEV_WAIT_MEMORY)
		return;
	store_relaxed(&self.shared->clues.last_writer, 0);
	fetch_add(&self.shared->clues.waits, 1);
}

static void end_stall(const struct waiter *waiter)
{
	uint64_t time = clock_now() - waiter->began;

	profile_stall(time);
	if (waiter->kind->kind != SHMEMDEV_WAIT_MEMORY)
		return;
	fetch_add(&self.shared->clues.waits, -1);
	profile_blame((int)load_relaxed(&self.shared->clues.last_writer) - 1, time);
}

void wait_finish(struct waiter *waiter)
{
	if (profile && waiter->began)
		end_stall(waiter);
	overdue_forget(waiter);
	if (!waiter->record)
		return;
	store_relaxed(&waiter->record->since, 0);
	store_release(&waiter->record->kind, SHMEMDEV_WAIT_NONE);
	waiter->record = NULL;
}

static uint32_t arm_own_bell(const struct waiter *waiter, struct bell *bell)
{
	uint64_t first = 0, last = UINT64_MAX;
	uint32_t armed;

	if (waiter->kind->watch)
		waiter->kind->watch(waiter->subject, &first, &last);
	pthread_mutex_lock(&range_lock);
	if (bell_is_armed(bell)) {
		first = min_u64(first, bell->first);
		last = max_u64(last, bell->last);
	}
	store_relaxed(&bell->first, first);
	store_relaxed(&bell->last, last);
	armed = bell_arm(bell);
	pthread_mutex_unlock(&range_lock);
	return armed;
}

/* Plain puts ring no bell, so a wait on memory must look again: often at first, then rarely. */
static uint64_t sleep_span(const struct waiter *waiter, uint64_t waited)
{
	if (waiter->kind->kind != SHMEMDEV_WAIT_MEMORY)
		return self.survives ? LONGEST_SLEEP_SURVIVING : LONGEST_SLEEP;
	if (waited < SEC)
		return min_u64(max_u64(waited / 8, SHORTEST_SLEEP), MSEC);
	return min_u64(waited / 250, 20 * MSEC);
}

static void sleep_on(struct bell *bell, uint32_t armed, uint64_t deadline)
{
	const struct network *network = self.network;

	if (network)
		network->doze(true);
	futex_wait(&bell->word, armed, deadline, FUTEX_ANYONE);
	if (network)
		network->doze(false);
}

static void yield_or_sleep(struct waiter *waiter, uint64_t deadline, bool returns_errors)
{
	struct bell *bell = waiter->bell ?: &self.shared->bell;
	uint64_t now = clock_now(), waited;

	if (!waiter->began) {
		wait_prepare();
		waiter->began = now;
		waiter->armed = 0;
		waiter->counted = 0;
		waiter->counted_to = now;
		waiter->excused = 0;
		waiter->all_alive = 0;
		waiter->deadline = deadline;
		waiter->returns_errors = returns_errors;
		if (profile)
			begin_stall(waiter);
	}
	waited = now - waiter->began;
	if (self.network && waited < waiter->kind->yield_for && self.network->poll())
		return;
	if (profile && !self.oversubscribed && waited < PROFILED_SPIN) {
		cpu_relax();
		return;
	}
	if (waited < waiter->kind->yield_for && yield_pays(&yields, now)) {
		sched_yield();
		yield_note(&yields, now, clock_now());
		return;
	}
	self_check_exit();
	wait_publish(waiter);
	if (waiter->armed) {
		overdue_check(waiter, now);
		sleep_on(bell, waiter->armed, min_u64(now + sleep_span(waiter, waited), deadline));
		if (load_relaxed(&bell->word) != waiter->armed)
			waiter->armed = 0;
	} else {
		/* The caller tests its condition once more before the sleep. */
		waiter->armed = waiter->bell ? bell_arm(bell) : arm_own_bell(waiter, bell);
	}
}

void wait_slowly(struct waiter *waiter)
{
	yield_or_sleep(waiter, SHMEMX_NO_DEADLINE, false);
}

int wait_pause_until(struct waiter *waiter, uint64_t deadline)
{
	if (wait_is_blind(waiter) && deaths_are_pending())
		return SHMEMX_ERR_PE_FAILED;
	if (deadline != SHMEMX_NO_DEADLINE && clock_now() >= deadline)
		return SHMEMX_ERR_TIMEOUT;
	if (waiter->spins)
		wait_pause(waiter);
	else
		yield_or_sleep(waiter, deadline, true);
	return 0;
}
