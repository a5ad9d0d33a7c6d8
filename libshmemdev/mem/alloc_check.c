// SPDX-License-Identifier: MIT
#include "mem/alloc_check.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "base/site.h"
#include "mem/leaks.h"
#include "mem/window.h"

#define GAP_BYTES 256
#define HELD_BYTES (64 * MIB)

struct alloc_record {
	size_t offset, extent; /* as the allocator has it */
	size_t size;
	struct site_stack allocated_in, freed_in;
	bool freed;
	struct alloc_record *next; /* among those held back */
};

struct alloc_check {
	/* Only the thread that allocates writes, and it reads without the lock. */
	pthread_rwlock_t lock;
	void *tree;
	struct alloc_record *oldest, *newest; /* of those held back */
	size_t held_bytes;
};

int alloc_check_open(struct job *job, const char *call)
{
	job->alloc_check = job_alloc(job, call, 1, sizeof(*job->alloc_check));
	if (!job->alloc_check)
		return JOB_FAILED;
	*job->alloc_check =
		(struct alloc_check){ PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP };
	return 0;
}

/* Ranges that overlap are equal, so a byte finds its block. */
static int by_range(const void *left, const void *right)
{
	const struct alloc_record *a = left, *b = right;

	return a->offset + a->extent <= b->offset ? -1 : b->offset + b->extent <= a->offset;
}

static struct alloc_record *find(struct alloc_check *check, size_t offset)
{
	struct alloc_record **found =
		tfind(&(struct alloc_record){ offset, 1 }, &check->tree, by_range);

	return found ? *found : NULL;
}

static void forget(struct alloc_check *check, struct alloc_record *entry)
{
	pthread_rwlock_wrlock(&check->lock);
	tdelete(entry, &check->tree, by_range);
	pthread_rwlock_unlock(&check->lock);
	free(entry);
}

static void hold_at_most(struct job *job, size_t bytes)
{
	struct alloc_check *check = job->alloc_check;

	while (check->held_bytes > bytes) {
		struct alloc_record *entry = check->oldest;

		check->oldest = entry->next;
		check->held_bytes -= entry->extent;
		allocator_give(job->allocator, entry->offset);
		forget(check, entry);
	}
}

/* Less protection is better than a failure that the program would not have had. */
static bool take(struct job *job, size_t size, size_t align, size_t *offset)
{
	if (allocator_take(job->allocator, size_add(size, GAP_BYTES), align, offset))
		return true;
	hold_at_most(job, 0);
	return allocator_take(job->allocator, size, align, offset);
}

bool alloc_check_take(struct job *job, const char *call, size_t size, size_t align, size_t *offset)
{
	struct alloc_check *check = job->alloc_check;
	struct alloc_record *entry;
	bool added;

	entry = take(job, size, align, offset) ? job_alloc(job, call, 1, sizeof(*entry)) : NULL;
	if (!entry)
		return false;
	*entry = (struct alloc_record){ *offset, allocator_size_of(job->allocator, *offset), size,
					site_caller() };
	pthread_rwlock_wrlock(&check->lock);
	added = tsearch(entry, &check->tree, by_range);
	pthread_rwlock_unlock(&check->lock);
	if (added)
		return true;
	free(entry);
	job_fail(job, call, "out of private memory for checked mode's records");
	return false;
}

bool alloc_check_retire(struct job *job, size_t offset, bool may_hold)
{
	struct alloc_check *check = job->alloc_check;
	struct alloc_record *entry = find(check, offset);
	struct site_stack caller = site_caller();

	if (!may_hold || entry->extent >= HELD_BYTES) {
		forget(check, entry);
		return false;
	}
	hold_at_most(job, HELD_BYTES - entry->extent);
	pthread_rwlock_wrlock(&check->lock);
	entry->freed = true;
	entry->freed_in = caller;
	pthread_rwlock_unlock(&check->lock);
	*(check->oldest ? &check->newest->next : &check->oldest) = entry;
	check->newest = entry;
	check->held_bytes += entry->extent;
	return true;
}

size_t alloc_check_size_of(struct job *job, const char *call, size_t offset)
{
	const struct alloc_record *entry = find(job->alloc_check, offset);

	if (!entry->freed)
		return entry->size;
	job_fail(job, call, "address %p was freed already (a double free), in %s",
		 heap_start(job) + offset, site_words(&entry->freed_in).text);
	return 0;
}

int alloc_check(struct job *job, const char *call, const void *address, size_t bytes)
{
	size_t offset = (uintptr_t)address - (uintptr_t)heap_start(job),
	       end = size_add(offset, bytes);
	struct alloc_record *found, entry;

	if (!bytes || offset >= heap_size(job))
		return 0;
	pthread_rwlock_rdlock(&job->alloc_check->lock);
	found = find(job->alloc_check, offset);
	if (found)
		entry = *found;
	pthread_rwlock_unlock(&job->alloc_check->lock);
	if (!found)
		return job_fail(job, call,
				"address %p is in no allocation: it was freed, or never allocated",
				address);
	if (entry.freed)
		return job_fail(
			job, call,
			"address %p is in the allocation of %zu bytes at %p, made in %s and freed in %s",
			address, entry.size, heap_start(job) + entry.offset,
			site_words(&entry.allocated_in).text, site_words(&entry.freed_in).text);
	if (end > entry.offset + entry.size)
		return job_fail(
			job, call,
			"%zu bytes at %p end %zu bytes past the allocation of %zu bytes at %p, made in %s",
			bytes, address, end - entry.offset - entry.size, entry.size,
			heap_start(job) + entry.offset, site_words(&entry.allocated_in).text);
	return 0;
}

int alloc_check_word(struct job *job, const char *call, const void *address, size_t bytes)
{
	if ((uintptr_t)address % bytes)
		return job_fail(
			job, call,
			"address %p is misaligned: an atomic on %zu bytes needs a multiple of %zu",
			address, bytes, bytes);
	return alloc_check(job, call, address, bytes);
}

/* twalk() passes no argument, and twalk_r() needs glibc 2.30. */
static THREAD_LOCAL struct leaks *counted_leaks;

static void count_leak(const void *node, VISIT visit, int depth)
{
	const struct alloc_record *entry = *(struct alloc_record *const *)node;

	(void)depth;
	if ((visit == postorder || visit == leaf) && !entry->freed)
		leaks_add(counted_leaks, &entry->allocated_in, entry->size);
}

void alloc_check_report_leaks(struct job *job, const char *call)
{
	struct leaks leaks = { 0 };

	counted_leaks = &leaks;
	twalk(job->alloc_check->tree, count_leak);
	counted_leaks = NULL;
	leaks_report(&leaks, job, call);
}

void alloc_check_close(struct job *job)
{
	if (job->alloc_check)
		tdestroy(job->alloc_check->tree, free);
	free(job->alloc_check);
	job->alloc_check = NULL;
}
