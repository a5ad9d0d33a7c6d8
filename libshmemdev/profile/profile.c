// SPDX-License-Identifier: MIT
#include "profile/profile.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Reading the clock costs far more than a small transfer, so one in this many is timed for all. */
#define SAMPLE 16
/* A small transfer that works for longer has lost its CPU, which says nothing of those not timed. */
#define LONGEST_SAMPLE (100 * USEC)
/* Unwinding costs more still. It is done once for this much time in the library. */
#define SITE_QUANTUM (200 * USEC)
/* A thread asks the kernel this often how long it had no CPU, so that a crash loses little. */
#define DELAY_QUANTUM (20 * MSEC)
#define REGION_DEPTH 32

struct span {
	struct job *job;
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
	bool chosen; /* it has the label that the trace is for, or is inside one that has */
};

static THREAD_LOCAL struct {
	struct span span;
	struct region *region; /* the innermost */
	int depth, region_depth;
	uint64_t stalled, unplaced, dice;
	uint64_t run_delay, run_delay_at; /* the last reading, and its time or 0 */
	uint16_t number; /* from 1 */
} thread;

static uint16_t threads;

/* All jobs of a process add to one record, from one start to the next. */
static struct {
	pthread_mutex_t lock;
	struct profiler *profiler;
	int jobs;
} process;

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

/* The first reading only sets the start. */
static void note_run_delay(struct profile *record)
{
	uint64_t delay = machine_run_delay();

	if (delay != UINT64_MAX && thread.run_delay_at && delay >= thread.run_delay) {
		add(&record->queued, delay - thread.run_delay);
		store_relaxed(&record->knows_queued, true);
	}
	thread.run_delay = delay;
	thread.run_delay_at = clock_now();
}

/* With no @launched job that has a plan, the record is private. */
static struct profiler *make_profiler(struct job *job, const char *call, const struct job *launched)
{
	const struct profile_plan *plan = launched ? &launched->file.head->profile : NULL;
	struct profiler *profiler = job_alloc(job, call, 1, sizeof(*profiler));
	uint64_t events = getenv(PROFILE_TRACE_VARIABLE) ? profile_most_events(job->npes) : 0;
	void *record;

	if (!profiler)
		return NULL;
	if (plan)
		record = mmap(NULL, plan->stride, PROT_READ | PROT_WRITE, MAP_SHARED,
			      launched->file.fd,
			      (off_t)(plan->offset + plan->stride * (uint64_t)launched->rank));
	else
		record = mmap(NULL, profile_bytes(PROFILE_MAX_PES, events), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (record == MAP_FAILED) {
		job_fail(job, call, "cannot map the profile: %m");
		free(profiler);
		return NULL;
	}
	/* The first unwinding loads a library. */
	site_caller();
	profiler->record = record;
	profiler->links = plan ? launched->file.npes : PROFILE_MAX_PES;
	profiler->events = profile_events(record, profiler->links);
	profiler->most_events = plan ? plan->most_events : events;
	profiler->from = job->vars.trace_from;
	profiler->until = job->vars.trace_until;
	profiler->region = job->vars.trace_region;
	profiler->shortest = job->vars.trace_min;
	profiler->clock_cost = measure_clock();
	return profiler;
}

/* Where the launcher wants this job's records, or NULL */
static const char *folder_of(const struct job *job)
{
	return job->comm ? NULL : getenv(PROFILE_FOLDER_VARIABLE);
}

/* Hosts' clocks differ, and drift apart. A trace is drawn by that of PE 0. */
static void compare_clocks(struct job *job)
{
	struct clock_reading *readings = job->profiler->readings;

	if (folder_of(job) && job->profiler->most_events && job->network && !job_error(job) &&
	    job->rank == jobfile_rank(&job->file, 0) && job->rank)
		job->network->read_clock(job, 0, &readings[!!readings[0].ours]);
}

static void start_clock(const struct job *job)
{
	struct profile *record = job->profiler->record;

	record->cpus = job->cpus;
	record->neighbours = (uint32_t)job->hosts.neighbours;
	record->hosts = (uint32_t)job->hosts.count;
	thread.run_delay_at = 0;
	note_run_delay(record);
	record->began = clock_now();
	job->profiler->origin = job->profiler->origin ?: record->began;
}

int profile_open(struct job *job, const char *call)
{
	const struct job *launched = job->comm ? job->comm->launched : job;
	bool planned = launched && launched->file.head && launched->file.head->profile.offset &&
		       jobfile_has_descriptor(&launched->file);

	if (!planned && !job->vars.profile.value)
		return 0;
	if (folder_of(job) && job->npes > PROFILE_MAX_PES)
		return job_fail(job, call,
				"a profile or a trace can have %d PEs at most, and the job has %d",
				PROFILE_MAX_PES, job->npes);
	pthread_mutex_lock(&process.lock);
	process.profiler = process.profiler ?: make_profiler(job, call, planned ? launched : NULL);
	job->profiler = process.profiler;
	if (job->profiler)
		compare_clocks(job);
	if (job->profiler && !process.jobs++)
		start_clock(job);
	pthread_mutex_unlock(&process.lock);
	return job->profiler ? 0 : JOB_FAILED;
}

static void hand_in(const struct job *job, const char *folder)
{
	const struct profiler *profiler = job->profiler;
	struct profile_cover cover = { PROFILE_MARK,
				       (uint32_t)job->npes,
				       (uint32_t)jobfile_rank(&job->file, 0),
				       { profiler->readings[0], profiler->readings[1] } };
	size_t events = min_u64(min_u64(profiler->record->events, profiler->most_events),
				profile_most_events(job->npes));
	char path[PATH_MAX];
	bool written;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%d", folder, job->rank);
	file = fopen(path, "we");
	written = file && fwrite(&cover, sizeof(cover), 1, file) &&
		  fwrite(profiler->record, profile_bytes(job->npes, 0), 1, file) &&
		  fwrite(profiler->events, sizeof(*profiler->events), events, file) == events;
	if ((file && fclose(file)) || !written)
		job_warn(job, "the profile",
			 "cannot write %s: %m; all hosts must share that folder", path);
}

void profile_close(struct job *job)
{
	const char *folder = folder_of(job);
	struct profile *record = job->profiler ? job->profiler->record : NULL;

	if (!record)
		return;
	pthread_mutex_lock(&process.lock);
	note_run_delay(record);
	record->elapsed += clock_now() - record->began;
	record->began = 0;
	compare_clocks(job);
	if (folder)
		hand_in(job, folder);
	if (--process.jobs)
		record->began = clock_now();
	pthread_mutex_unlock(&process.lock);
	job->profiler = NULL;
}

void profile_forget_parent(void)
{
	memset(&process, 0, sizeof(process));
}

/* The record numbers PEs as the launcher does. -1 for one that it has not started. */
static int recorded_pe(const struct job *job, int pe)
{
	if (pe >= 0 && job->comm)
		pe = job->comm->launched_pes[pe];
	return pe < job->profiler->links ? pe : -1;
}

static uint64_t weigh(const struct profiler *profiler, enum profile_kind kind, uint64_t bytes)
{
	if (kind > PROFILE_ATOMIC || bytes > PROFILE_SMALL_BYTES || profiler->most_events)
		return 1;
	return (hash_mix(0, ++thread.dice) >> 32) % SAMPLE ? 0 : SAMPLE;
}

static void begin(struct span *span, struct job *job, struct profile_entry *entry, uint64_t weight)
{
	if (unlikely(!thread.number)) {
		thread.number = fetch_add(&threads, 1) + 1;
		note_run_delay(job->profiler->record);
	}
	*span = (struct span){
		job,	  entry,	 weight ? clock_now() : 0, thread.stalled, weight,
		.pe = -1, .counts = true
	};
}

static size_t bucket_of(uint64_t time)
{
	return min_u64(63 - (uint64_t)__builtin_clzll(time | 1), PROFILE_BUCKETS - 1);
}

/* A span that lies partly in the window is chosen. */
static bool is_chosen(const struct profiler *profiler, const struct span *span, uint64_t time)
{
	uint64_t start = span->began - profiler->origin;

	return time >= profiler->shortest.value && start + time >= profiler->from.value &&
	       (!profiler->until.value || start <= profiler->until.value) &&
	       (!profiler->region.set || (thread.region && thread.region->chosen));
}

static void trace(const struct span *span, uint64_t time)
{
	const struct profiler *profiler = span->job->profiler;
	struct profile *profile = profiler->record;
	struct profile_event *event;
	uint64_t index;

	if (!is_chosen(profiler, span, time)) {
		add(&profile->unchosen, 1);
		return;
	}
	add(&profile->durations[bucket_of(time)], 1);
	index = fetch_add(&profile->events, 1);
	if (index == profiler->most_events)
		profile->full_after = span->began + time - profiler->origin;
	if (index >= profiler->most_events)
		return;
	event = &span->job->profiler->events[index];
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
	uint64_t time, stalled, all;

	add(&entry->calls, span->counts);
	add(&entry->small_calls, span->bytes && span->bytes <= PROFILE_SMALL_BYTES);
	add(&entry->bytes, span->bytes);
	if (!span->weight)
		return 0;
	time = clock_now() - span->began;
	time -= span->weight > 1 ? min_u64(time, span->job->profiler->clock_cost) : 0;
	stalled = thread.stalled - span->stalled;
	all = time + min_u64(time, stalled + LONGEST_SAMPLE) * (span->weight - 1);
	add(&entry->time, all);
	add(&entry->stalled, stalled * span->weight);
	add(&entry->histogram[bucket_of(time)], span->counts * span->weight);
	if (span->job->profiler->most_events)
		trace(span, time);
	return all;
}

bool profile_enter(struct job *job, const char *call, enum profile_kind kind, uint64_t bytes,
		   int pe)
{
	if (!thread.depth++) {
		begin(&thread.span, job, profile_routine(job->profiler, call, kind),
		      weigh(job->profiler, kind, bytes));
		thread.span.bytes = bytes;
		thread.span.pe = recorded_pe(job, pe);
	}
	return true;
}

void profile_uncount(void)
{
	if (thread.depth == 1)
		thread.span.counts = false;
}

void profile_leave(void)
{
	if (--thread.depth || !thread.span.job->profiler)
		return;
	thread.unplaced += end(&thread.span);
	if (thread.unplaced < SITE_QUANTUM)
		return;
	profile_charge_site(thread.span.job->profiler, thread.span.entry, thread.unplaced);
	thread.unplaced = 0;
	if (clock_now() - thread.run_delay_at >= DELAY_QUANTUM)
		note_run_delay(thread.span.job->profiler->record);
}

void profile_transfer(struct job *job, int pe, uint64_t bytes, bool writes)
{
	struct profile_clues *clues = &record_of(job, pe)->clues;
	int link = recorded_pe(job, pe);

	if (link >= 0) {
		add(&job->profiler->record->links[link].operations, 1);
		add(&job->profiler->record->links[link].bytes, bytes);
	}
	if (writes && load_relaxed(&clues->waits) &&
	    load_relaxed(&clues->last_writer) != (uint32_t)job->rank + 1)
		store_relaxed(&clues->last_writer, (uint32_t)job->rank + 1);
}

uint64_t profile_stall(uint64_t time)
{
	return thread.stalled += time;
}

void profile_blame(struct job *job, int pe, uint64_t time)
{
	int link = pe < job->npes && pe != job->rank ? recorded_pe(job, pe) : -1;

	if (link >= 0)
		add(&job->profiler->record->links[link].waited, time);
}

int profile_region_begin(struct job *job, const char *call, const char *label)
{
	struct region *region;

	if (thread.region_depth == REGION_DEPTH)
		return job_fail(job, call, "regions can nest %d deep at most; is an end missing?",
				REGION_DEPTH);
	region = job_alloc(job, call, 1, sizeof(*region));
	if (!region)
		return JOB_FAILED;
	region->outer = thread.region;
	region->chosen = (region->outer && region->outer->chosen) ||
			 !strcmp(label, job->profiler->region.text);
	thread.region = region;
	thread.region_depth++;
	begin(&region->span, job, profile_region(job->profiler, label), 1);
	return 0;
}

int profile_region_end(struct job *job, const char *call)
{
	struct region *region = thread.region;

	if (!region)
		return job_fail(job, call, "this thread is in no region");
	end(&region->span);
	thread.region = region->outer;
	thread.region_depth--;
	free(region);
	return 0;
}
