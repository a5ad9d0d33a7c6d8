// SPDX-License-Identifier: MIT
#include "p2p/watch.h"

#include <inttypes.h>

#include "route/peer.h"

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	static const char *const signs[] = {
		[SHMEM_CMP_LT] = "<", [SHMEM_CMP_EQ] = "==", [SHMEM_CMP_LE] = "<=",
		[SHMEM_CMP_GT] = ">", [SHMEM_CMP_NE] = "!=", [SHMEM_CMP_GE] = ">=",
	};
	const struct watch *watch = subject;

	record->object = symmetric_offset(watch->job, watch->ivars, 1);
	record->tag = hash_mix(hash_mix(watch->nelems, (uint64_t)watch->cmp), watch->value);
	describe_wait(record, " for ");
	if (watch->nelems > 1)
		describe_wait(record, "%zu values at ", watch->nelems);
	describe_wait(record, "%p to be %s ", watch->ivars, signs[watch->cmp]);
	if (watch->values)
		describe_wait(record, "a vector");
	else if (watch->width < 0)
		describe_wait(record, "%" PRId64, (int64_t)watch->value);
	else
		describe_wait(record, "%" PRIu64, watch->value);
}

static void range(const void *subject, uint64_t *first, uint64_t *last)
{
	const struct watch *watch = subject;
	uint64_t offset = symmetric_offset(watch->job, watch->ivars, 1);

	/* An atomic on a wider word that holds ours counts too. */
	*first = round_down(offset, 8);
	*last = size_add(offset, watch->nelems * (size_t)abs(watch->width) - 1);
}

/* A put rings no bell. */
static const struct wait_kind memory = { SHMEMDEV_WAIT_MEMORY, WAIT_YIELD, describe, range,
					 .polled = true };

ALWAYS_INLINE int begin(struct waiter *waiter, const struct watch *watch)
{
	wait_begin(waiter, watch->job, &memory, watch->call, NULL, watch);
	return watch_require(watch->job, watch->call, watch->cmp, watch->ivars, watch->nelems,
			     watch->width);
}

ALWAYS_INLINE int watch_one(const struct watch *watch, const struct group *group, int rank,
			    const uint64_t *deadline, uint64_t *seen)
{
	PROFILE_SPAN(watch->job, watch->call, PROFILE_OTHER, 0);
	const void *ivar = watch->ivars;
	int width = watch->width, cmp = watch->cmp;
	struct waiter waiter;
	uint64_t now = 0, value = watch->value;
	int err = begin(&waiter, watch);

	while (!err) {
		int missing = group ? group_missing(group, rank) : -1;

		now = watch_load(ivar, 0, width);
		if (watch_holds(now, cmp, value, width))
			break;
		if (missing >= 0)
			err = job_fail_without(watch->job, watch->call, missing);
		else
			err = deadline ? wait_pause_until(&waiter, *deadline) : wait_pause(&waiter);
	}
	wait_end(&waiter);
	if (err)
		wait_note_poll(watch->job);
	if (seen)
		*seen = now;
	return err;
}

int watch_until(const struct watch *watch, const uint64_t *deadline, uint64_t *seen)
{
	return watch_one(watch, NULL, 0, deadline, seen);
}

int watch_member(const struct watch *watch, const struct group *group, int rank, uint64_t deadline)
{
	return watch_one(watch, group, rank, &deadline, NULL);
}

static bool is_included(const struct watch *watch, size_t i)
{
	return !watch->status || !watch->status[i];
}

static bool is_met(const struct watch *watch, size_t i)
{
	uint64_t value = watch->values ? watch_load(watch->values, i, watch->width) : watch->value;

	return watch_holds(watch_load(watch->ivars, i, watch->width), watch->cmp, value,
			   watch->width);
}

/* After a look that found nothing: whether to look again. */
static bool again(struct waiter *waiter, enum watch_mode mode, int *err)
{
	if (mode == WATCH_WAIT)
		*err = wait_pause(waiter);
	else
		wait_note_poll(waiter->job);
	return mode == WATCH_WAIT && !*err;
}

int watch_all(const struct watch *watch, enum watch_mode mode, size_t *result)
{
	PROFILE_SPAN(watch->job, watch->call, PROFILE_OTHER, 0);
	struct waiter waiter;
	int err = begin(&waiter, watch);
	size_t i = 0;

	do {
		while (!err && i < watch->nelems && (!is_included(watch, i) || is_met(watch, i)))
			i++;
	} while (!err && i < watch->nelems && again(&waiter, mode, &err));
	wait_end(&waiter);
	*result = i == watch->nelems;
	return err;
}

/* Looks once at each element from @start round, until it has @most; SIZE_MAX for an empty set. */
static size_t scan(const struct watch *watch, size_t start, size_t *indices, size_t most)
{
	bool empty = true;
	size_t found = 0;

	for (size_t n = 0, i = start; n < watch->nelems && found < most; n++, i++) {
		i = i < watch->nelems ? i : 0;
		if (!is_included(watch, i))
			continue;
		empty = false;
		if (is_met(watch, i))
			indices[found++] = i;
	}
	return empty ? SIZE_MAX : found;
}

static int find(const struct watch *watch, enum watch_mode mode, size_t start, size_t *indices,
		size_t most, size_t *count)
{
	PROFILE_SPAN(watch->job, watch->call, PROFILE_OTHER, 0);
	struct waiter waiter;
	int err = begin(&waiter, watch);
	size_t found = 0;

	while (!err && !(found = scan(watch, start, indices, most)) && again(&waiter, mode, &err))
		continue;
	wait_end(&waiter);
	*count = found == SIZE_MAX ? 0 : found;
	return err;
}

int watch_some(const struct watch *watch, enum watch_mode mode, size_t *indices, size_t *result)
{
	return find(watch, mode, 0, indices, SIZE_MAX, result);
}

/*
 * To be fair, a repeated call goes on after the index that it last returned. A different call
 * starts at random: one cursor for both could settle into a cycle that skips an element for ever.
 */
int watch_any(const struct watch *watch, enum watch_mode mode, size_t *result)
{
	static THREAD_LOCAL uint64_t last_key, dice;
	static THREAD_LOCAL size_t cursor;
	uint64_t key = hash_mix(hash_mix((uintptr_t)watch->ivars, watch->nelems),
				(uintptr_t)watch->status ^ (uintptr_t)watch->values);
	size_t found;
	int err;

	key = hash_mix(hash_mix(key, (uint64_t)watch->cmp), watch->value);
	if (key != last_key && watch->nelems)
		cursor = (hash_mix(hash_mix(0, ++dice), 0) >> 16) % watch->nelems;
	last_key = key;
	*result = SIZE_MAX;
	err = find(watch, mode, cursor, result, 1, &found);
	if (found)
		cursor = *result + 1;
	return err;
}
