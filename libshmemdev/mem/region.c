// SPDX-License-Identifier: MIT
#include "mem/region.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mem/window.h"

struct region {
	uintptr_t start;
	size_t bytes;
	uint64_t key; /* 0 until the module has made it */
	unsigned int users; /* collectives, and its registration */
};

/* Ranges that overlap are equal. */
static int by_range(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return (a->start >= b->start + b->bytes) - (a->start + a->bytes <= b->start);
}

/* A registered buffer that overlaps the range, or NULL */
static struct region *find_registered(struct regions *regions, const void *start, size_t bytes)
{
	struct region **node =
		tfind(&(struct region){ (uintptr_t)start, bytes }, &regions->registered, by_range);

	return node ? *node : NULL;
}

static struct region *new_region(const void *start, size_t bytes)
{
	struct region *region = malloc(sizeof(*region));

	if (region)
		*region = (struct region){ (uintptr_t)start, bytes, .users = 1 };
	return region;
}

/* A revocation that times out has still ended the region, and a hung transfer can only read it. */
static void put(const struct job *job, struct region *region)
{
	struct shmemdev_region_revoke revoke = { sizeof(revoke), .key = region->key };

	if (--region->users)
		return;
	if (region->key)
		ioctl(job->window->device.fd, SHMEMDEV_REGION_REVOKE, &revoke);
	free(region);
}

static bool expose(const struct job *job, struct region *region)
{
	struct shmemdev_region_create create = { sizeof(create), SHMEMDEV_REGION_READ,
						 .addr = region->start, .length = region->bytes };

	if (!region->key && !ioctl(job->window->device.fd, SHMEMDEV_REGION_CREATE, &create))
		region->key = create.key;
	return region->key;
}

bool region_hold(struct job *job, const void *start, size_t bytes, struct region **held,
		 uint64_t *key, uint64_t *offset)
{
	struct regions *regions = &job->window->regions;
	struct region *region;

	pthread_mutex_lock(&regions->lock);
	region = find_registered(regions, start, bytes);
	if (region && range_admits((uintptr_t)start - region->start, bytes, region->bytes))
		region->users++;
	else
		region = new_region(start, bytes);
	/* After an error, another thread may have dropped @held and told the program already. */
	if (region && (job_error(job) || !expose(job, region))) {
		put(job, region);
		region = NULL;
	}
	if (region) {
		*key = region->key;
		*offset = (uintptr_t)start - region->start;
	}
	store_relaxed(held, region);
	pthread_mutex_unlock(&regions->lock);
	return region;
}

void region_drop(struct job *job, struct region **held)
{
	struct regions *regions = &job->window->regions;

	pthread_mutex_lock(&regions->lock);
	if (*held)
		put(job, *held);
	store_relaxed(held, NULL);
	pthread_mutex_unlock(&regions->lock);
}

/*
 * The reader is itself the worker of an engine that serves nothing else. A read is thus one system
 * call and wakes no thread, and one that fails need not fail the job, as on the job's rings it would.
 */
static int read_locked(struct job *job, const char *call, struct regions *regions,
		       const struct shmemdev_desc *desc)
{
	const struct engine *engine = job->window->backend->engine;
	struct ring made[SHMEMDEV_PRIORITIES], *ring = &regions->ring;
	uint32_t at;
	int err;

	if (!regions->engine) {
		err = -engine->open(&regions->engine, job->window->fd, made);
		if (err)
			return err;
		*ring = made[SHMEMDEV_PRIORITY_NORMAL];
	}
	at = ring->index->sq_tail;
	ring->descs[at % ring->entries] = *desc;
	/* These two pair with the engine's: see "DOC: Rings". */
	store_release(&ring->index->sq_tail, at + 1);
	while (load_acquire(&ring->index->cq_tail) != at + 1) {
		err = -engine->run(regions->engine, 0);
		if (err) {
			job_fail(job, call, "the module refuses to run a copy: %s", strerror(err));
			return ECANCELED;
		}
	}
	err = -ring->completions[at % ring->entries].result;
	store_release(&ring->index->cq_head, at + 1);
	return err;
}

bool region_read(struct job *job, const char *call, void *dest, uint64_t key, uint64_t offset,
		 size_t bytes)
{
	struct regions *regions = &job->window->regions;
	struct shmemdev_desc desc = { .opcode = SHMEMDEV_OP_REGION_READ,
				      .flags = SHMEMDEV_DESC_RETURN,
				      .dest = (uintptr_t)dest,
				      .source = offset,
				      .length = bytes,
				      .region = key };
	int err;

	pthread_mutex_lock(&regions->read_lock);
	err = job_error(job) ? ECANCELED : read_locked(job, call, regions, &desc);
	/* A late transfer would overwrite a second copy, or whatever the program has put there since. */
	if (err == ETIMEDOUT || err == EIO)
		job_fail(
			job, call,
			"a DMA transfer failed (%s), and may yet write to the %zu bytes at %p; unmap them rather than use them again, and see the kernel's log",
			strerror(err), bytes, dest);
	pthread_mutex_unlock(&regions->read_lock);
	return !err;
}

static bool is_mapped(uintptr_t start, size_t bytes)
{
	uintptr_t first = round_down(start, (size_t)sysconf(_SC_PAGESIZE));

	/* With MS_ASYNC it only looks for holes. */
	return bytes <= PTRDIFF_MAX && bytes <= UINTPTR_MAX - start &&
	       !msync((void *)first, start - first + bytes, MS_ASYNC);
}

int region_register(struct job *job, const char *call, const void *start, size_t bytes)
{
	struct regions *regions = &job->window->regions;
	struct region *region, **node, found = { 0 };

	if (!start || !bytes)
		return job_fail(job, call, start ? "the length is 0" : "the buffer is NULL");
	if (!is_mapped((uintptr_t)start, bytes))
		return job_fail(job, call, "the %zu bytes at %p are not all mapped", bytes, start);
	region = new_region(start, bytes);
	pthread_mutex_lock(&regions->lock);
	node = region ? tsearch(region, &regions->registered, by_range) : NULL;
	if (node && *node != region)
		found = **node;
	pthread_mutex_unlock(&regions->lock);
	if (node && !found.bytes)
		return 0;
	free(region);
	if (!node)
		return job_fail(job, call, "out of private memory");
	return job_fail(job, call,
			"the %zu bytes at %p overlap the %zu at %p, which are registered already",
			bytes, start, found.bytes, (void *)found.start);
}

static void unregister(struct job *job, struct region *region)
{
	tdelete(region, &job->window->regions.registered, by_range);
	put(job, region);
}

int region_unregister(struct job *job, const char *call, const void *start)
{
	struct regions *regions = &job->window->regions;
	struct region *region;
	bool found;

	pthread_mutex_lock(&regions->lock);
	region = find_registered(regions, start, 1);
	found = region && region->start == (uintptr_t)start;
	if (found)
		unregister(job, region);
	pthread_mutex_unlock(&regions->lock);
	return found ? 0 :
		       job_fail(job, call, "address %p is not the start of a registered buffer",
				start);
}

void regions_close(struct job *job)
{
	struct regions *regions = &job->window->regions;

	/* A tree's node starts with its item. */
	while (regions->registered)
		unregister(job, *(struct region **)regions->registered);
	if (regions->engine)
		job->window->backend->engine->close(regions->engine);
}
