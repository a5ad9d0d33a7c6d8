// SPDX-License-Identifier: MIT
#include "profile/profile.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "profile/table.h"

/* Reading the clock costs far more than a small transfer, so one in this many is timed for all. */
#define SAMPLE 16
/* Unwinding costs more still. It is done once for this much time in the library. */
#define SITE_QUANTUM (200 * USEC)
#define REGION_DEPTH 32

struct span {
	struct profile_entry *entry;
	uint64_t began, stalled; /* the clock and the thread's total at its start */
	uint64_t weight; /* how many calls its time stands for; 0 if it is not timed */
	uint64_t bytes;
	int pe;
	bool counts;
};

struct region {
	struct span span;
	struct region *outer;
};

struct profile *profile;

static THREAD_LOCAL struct {
	struct span span;
	struct region *region; /* the innermost */
	int depth, region_depth;
	uint64_t stalled, unplaced, dice;
	uint16_t number; /* from 1 */
} thread;

static uint64_t most_events;
static uint64_t clock_cost; /* what a span measures when it has nothing in it */
static uint16_t threads;

/* Locked additions would cost more than all the rest. A second thread's first few may be lost. */
static void add(uint64_t *counter, uint64_t value)
{
	if (load_relaxed(&threads) < 2)
		store_relaxed(counter, load_relaxed(counter) + value);
	else if (value)
		__atomic_fetch_add(counter, value, __ATOMIC_RELAXED);
}

static uint64_t measure_clock(void)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < 16; i++) {
		uint64_t before = clock_now();

		least = min_u64(least, clock_now() - before);
	}
	return least;
}

void profile_open(const char *call)
{
	const struct profile_plan *plan = &self.job.head->profile;
	static struct profile *record;

	if (!plan->offset && !vars.profile.value)
		return;
	if (!record && plan->offset)
		record = mmap(NULL, plan->stride, PROT_READ | PROT_WRITE, MAP_SHARED, self.job.fd,
			      (off_t)(plan->offset + plan->stride * (uint64_t)self.rank));
	else if (!record)
		record = self_alloc(call, 1, profile_bytes(self.npes, 0));
	if (record == MAP_FAILED)
		self_fail(call, "cannot map the profile: %m");
	/* The first unwinding loads a library. */
	site_caller();
	most_events = plan->most_events;
	clock_cost = measure_clock();
	profile = record;
	profile->began = clock_now();
}

static void hand_in(const char *folder)
{
	char path[PATH_MAX];
	bool written;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%d", folder, self.rank);
	file = fopen(path, "we");
	written = file && fwrite(profile, profile_bytes(self.npes, 0), 1, file);
	if ((file && fclose(file)) || !written)
		self_warn("the profile", "cannot write %s: %m; all hosts must share that folder",
			  path);
}

void profile_close(void)
{
	const char *folder = getenv(PROFILE_FOLDER_VARIABLE);

	if (!profile)
		return;
	profile->elapsed += clock_now() - profile->began;
	profile->began = 0;
	if (folder)
		hand_in(folder);
	profile = NULL;
}

static uint64_t weigh(enum profile_kind kind, uint64_t bytes)
{
	if (kind > PROFILE_ATOMIC || bytes > PROFILE_SMALL_BYTES || most_events)
		return 1;
	return (hash_mix(0, ++thread.dice) >> 32) % SAMPLE ? 0 : SAMPLE;
}

static void begin(struct span *span, struct profile_entry *entry, uint64_t weight)
{
	if (unlikely(!thread.number))
		thread.number = fetch_add(&threads, 1) + 1;
	*span = (struct span){ entry,	       weight ? clock_now() : 0,
			       thread.stalled, weight,
			       .pe = -1,       .counts = true };
}

static void trace(const struct span *span, uint64_t time)
{
	uint64_t index = fetch_add(&profile->events, 1);
	struct profile_event *event;

	if (index >= most_events)
		return;
	event = &profile_events(profile, self.npes)[index];
	*event = (struct profile_event){ 0,
					 time,
					 span->bytes,
					 span->pe,
					 (uint16_t)(span->entry - profile->entries),
					 thread.number };
	store_release(&event->began, span->began);
}

/* Returns the time that it stands for. */
static uint64_t end(const struct span *span)
{
	struct profile_entry *entry = span->entry;
	uint64_t time;

	add(&entry->calls, span->counts);
	add(&entry->small_calls, span->bytes && span->bytes <= PROFILE_SMALL_BYTES);
	add(&entry->bytes, span->bytes);
	if (!span->weight)
		return 0;
	time = clock_now() - span->began;
	time -= span->weight > 1 ? min_u64(time, clock_cost) : 0;
	add(&entry->time, time * span->weight);
	add(&entry->stalled, (thread.stalled - span->stalled) * span->weight);
	add(&entry->histogram[min_u64(63 - (uint64_t)__builtin_clzll(time | 1),
				      PROFILE_BUCKETS - 1)],
	    span->counts * span->weight);
	if (most_events)
		trace(span, time);
	return time * span->weight;
}

bool profile_enter(const char *call, enum profile_kind kind, uint64_t bytes, int pe)
{
	if (!thread.depth++) {
		begin(&thread.span, profile_routine(profile, call, kind), weigh(kind, bytes));
		thread.span.bytes = bytes;
		thread.span.pe = pe;
	}
	return true;
}

void profile_uncount(void)
{
	if (profile && thread.depth == 1)
		thread.span.counts = false;
}

void profile_leave(void)
{
	if (--thread.depth || !profile)
		return;
	thread.unplaced += end(&thread.span);
	if (thread.unplaced < SITE_QUANTUM)
		return;
	profile_charge_site(profile, thread.span.entry, thread.unplaced);
	thread.unplaced = 0;
}

void profile_transfer(int pe, uint64_t bytes, bool writes)
{
	struct profile_clues *clues = &self.job.head->pe[pe].clues;

	add(&profile->links[pe].operations, 1);
	add(&profile->links[pe].bytes, bytes);
	if (writes && load_relaxed(&clues->waits) &&
	    load_relaxed(&clues->last_writer) != (uint32_t)self.rank + 1)
		store_relaxed(&clues->last_writer, (uint32_t)self.rank + 1);
}

uint64_t profile_stall(uint64_t time)
{
	return thread.stalled += time;
}

void profile_blame(int pe, uint64_t time)
{
	if (pe >= 0 && pe < self.npes && pe != self.rank)
		add(&profile->links[pe].waited, time);
}

void profile_region_begin(const char *call, const char *label)
{
	struct region *region;

	if (thread.region_depth == REGION_DEPTH)
		self_fail(call, "regions can nest %d deep at most; is an end missing?",
			  REGION_DEPTH);
	region = self_alloc(call, 1, sizeof(*region));
	region->outer = thread.region;
	thread.region = region;
	thread.region_depth++;
	begin(&region->span, profile_region(profile, label), 1);
}

void profile_region_end(const char *call)
{
	struct region *region = thread.region;

	if (!region)
		self_fail(call, "this thread is in no region");
	end(&region->span);
	thread.region = region->outer;
	thread.region_depth--;
	free(region);
}
