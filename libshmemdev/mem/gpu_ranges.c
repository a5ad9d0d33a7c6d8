// SPDX-License-Identifier: MIT
#include "mem/gpu_ranges.h"

struct gpu_range *gpu_ranges;

/* A copy holds it for reading, so that its space is not destroyed under it. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

void gpu_range_add(struct gpu_range *range)
{
	pthread_rwlock_wrlock(&lock);
	range->next = gpu_ranges;
	store_relaxed(&gpu_ranges, range);
	pthread_rwlock_unlock(&lock);
}

void gpu_range_remove(struct gpu_range *range)
{
	struct gpu_range **link = &gpu_ranges;

	pthread_rwlock_wrlock(&lock);
	while (*link && *link != range)
		link = &(*link)->next;
	if (*link)
		store_relaxed(link, range->next);
	pthread_rwlock_unlock(&lock);
}

void gpu_ranges_forget_parent(void)
{
	lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
	gpu_ranges = NULL;
}

static const struct gpu_range *find(const void *address)
{
	const struct gpu_range *range = gpu_ranges;

	while (range && (uintptr_t)address - (uintptr_t)range->start >= range->bytes)
		range = range->next;
	return range;
}

size_t gpu_range_room(const void *address)
{
	const struct gpu_range *range;
	size_t room;

	pthread_rwlock_rdlock(&lock);
	range = find(address);
	room = range ? (size_t)(range->start + range->bytes - (const char *)address) : 0;
	pthread_rwlock_unlock(&lock);
	return room;
}

int gpu_range_copy(struct job *job, const char *call, const void *address,
		   const struct gpu_copy *copy)
{
	const char *why = "its space was destroyed";
	const struct gpu_range *range;
	int err;

	if (!copy->bytes || !copy->rows)
		return 0;
	pthread_rwlock_rdlock(&lock);
	range = find(address);
	if (range) {
		err = range->ops->copy(range->gpu, copy);
		why = err ? range->ops->words(err) : NULL;
	}
	pthread_rwlock_unlock(&lock);
	if (!why)
		return 0;
	return job_fail(job, call, "the GPU cannot reach the buffer at %p: %s; is it allocated?",
			address, why);
}
