// SPDX-License-Identifier: MIT
#include "p2p/watch.h"

#include <inttypes.h>

#include "route/peer.h"

#define tell(record, ...) append((record)->detail, sizeof((record)->detail), __VA_ARGS__)

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	static const char *const signs[] = {
		[SHMEM_CMP_LT] = "<", [SHMEM_CMP_EQ] = "==", [SHMEM_CMP_LE] = "<=",
		[SHMEM_CMP_GT] = ">", [SHMEM_CMP_NE] = "!=", [SHMEM_CMP_GE] = ">=",
	};
	const struct watch *watch = subject;

	record->object = symmetric_offset(watch->ivars, 1);
	record->tag = hash_mix(hash_mix(watch->nelems, (uint64_t)watch->cmp), watch->value);
	tell(record, " for ");
	if (watch->nelems > 1)
		tell(record, "%zu values at ", watch->nelems);
	tell(record, "%p to be %s ", watch->ivars, signs[watch->cmp]);
	if (watch->values)
		tell(record, "a vector");
	else if (watch->width < 0)
		tell(record, "%" PRId64, (int64_t)watch->value);
	else
		tell(record, "%" PRIu64, watch->value);
}

static void range(const void *subject, uint64_t *first, uint64_t *last)
{
	const struct watch *watch = subject;
	uint64_t offset = symmetric_offset(watch->ivars, 1);

	/* An atomic on a wider word that holds ours counts too. */
	*first = round_down(offset, 8);
	*last = size_add(offset, watch->nelems * (size_t)abs(watch->width) - 1);
}

static const struct wait_kind memory = { SHMEMDEV_WAIT_MEMORY, WAIT_YIELD, describe, range };

uint64_t watch_wait(const void *ivar, int cmp, uint64_t value, int width, const char *call)
{
	PROFILE_SPAN(call, PROFILE_OTHER, 0);
	struct watch watch = { call, ivar, 1, .width = width, .cmp = cmp, .value = value };
	struct waiter waiter;
	uint64_t seen;

	watch_require(call, cmp, ivar, 1, width);
	wait_begin(&waiter, &memory, call, NULL, &watch);
	while (seen = watch_load(ivar, 0, width), !watch_holds(seen, cmp, value, width))
		wait_pause(&waiter);
	wait_end(&waiter);
	return seen;
}

int watch_wait_until(const char *call, const void *ivar, int width, int cmp, uint64_t value,
		     uint64_t deadline)
{
	PROFILE_SPAN(call, PROFILE_OTHER, 0);
	struct watch watch = { call, ivar, 1, .width = width, .cmp = cmp, .value = value };
	struct waiter waiter;
	int err = 0;

	watch_require(call, cmp, ivar, 1, width);
	wait_begin(&waiter, &memory, call, NULL, &watch);
	while (!err && !watch_holds(watch_load(ivar, 0, width), cmp, value, width))
		err = wait_pause_until(&waiter, deadline);
	wait_end(&waiter);
	if (err)
		wait_note_poll();
	return err;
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

static void begin(struct waiter *waiter, const struct watch *watch)
{
	watch_require(watch->call, watch->cmp, watch->ivars, watch->nelems, watch->width);
	wait_begin(waiter, &memory, watch->call, NULL, watch);
}

/* After a look that found nothing: whether to look again. */
static bool again(struct waiter *waiter, enum watch_mode mode)
{
	if (mode == WATCH_WAIT)
		wait_pause(waiter);
	else
		wait_note_poll();
	return mode == WATCH_WAIT;
}

bool watch_all(const struct watch *watch, enum watch_mode mode)
{
	PROFILE_SPAN(watch->call, PROFILE_OTHER, 0);
	struct waiter waiter;
	size_t i = 0;

	begin(&waiter, watch);
	do {
		while (i < watch->nelems && (!is_included(watch, i) || is_met(watch, i)))
			i++;
	} while (i < watch->nelems && again(&waiter, mode));
	wait_end(&waiter);
	return i == watch->nelems;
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

static size_t find(const struct watch *watch, enum watch_mode mode, size_t start, size_t *indices,
		   size_t most)
{
	PROFILE_SPAN(watch->call, PROFILE_OTHER, 0);
	struct waiter waiter;
	size_t found;

	begin(&waiter, watch);
	do
		found = scan(watch, start, indices, most);
	while (!found && again(&waiter, mode));
	wait_end(&waiter);
	return found == SIZE_MAX ? 0 : found;
}

size_t watch_some(const struct watch *watch, enum watch_mode mode, size_t *indices)
{
	return find(watch, mode, 0, indices, SIZE_MAX);
}

/*
 * To be fair, a repeated call goes on after the index that it last returned. A different call
 * starts at random: one cursor for both could settle into a cycle that skips an element for ever.
 */
size_t watch_any(const struct watch *watch, enum watch_mode mode)
{
	static THREAD_LOCAL uint64_t last_key, dice;
	static THREAD_LOCAL size_t cursor;
	uint64_t key = hash_mix(hash_mix((uintptr_t)watch->ivars, watch->nelems),
				(uintptr_t)watch->status ^ (uintptr_t)watch->values);
	size_t index;

	key = hash_mix(hash_mix(key, (uint64_t)watch->cmp), watch->value);
	if (key != last_key && watch->nelems)
		cursor = (hash_mix(hash_mix(0, ++dice), 0) >> 16) % watch->nelems;
	last_key = key;
	if (!find(watch, mode, cursor, &index, 1))
		return SIZE_MAX;
	cursor = index + 1;
	return index;
}
