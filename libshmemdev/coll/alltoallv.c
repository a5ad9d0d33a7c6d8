// SPDX-License-Identifier: MIT
/*
 * The all-to-all with variable counts. Members read each other's tables, so the counts cost no
 * round of their own. A short block is fetched by its receiver, which knows where it goes. A long
 * one is put by its sender, so that a popular receiver does not have to copy for everyone.
 */
#include "coll/shards.h"
#include "shmemx.h"

/* To place a block, its sender reads a count from each member. This much for each repays that. */
#define LONG_BYTES_PER_MEMBER (64 * KIB)

/* The entry for member @to in one of the tables of member @from */
static size_t entry_of(struct coll *coll, const size_t *table, int from, int to)
{
	size_t spare;

	return *(const size_t *)move_view(coll, from, table + to, sizeof(spare), &spare);
}

static bool is_long(const struct coll *coll, size_t count)
{
	return count * coll->bytes >= LONG_BYTES_PER_MEMBER * (size_t)coll->group->size;
}

static uint64_t *overflow_flag(struct coll *coll, int rank)
{
	return &group_words(coll->call, coll->group, rank)->note;
}

/* It is a step because, in a non-blocking call, an earlier collective may yet write the tables. */
static bool step_check_blocks(struct coll *coll)
{
	const struct varying *varying = &coll->varying;
	size_t room = size_mul(varying->capacity, coll->bytes);

	for (int rank = 0; rank < coll->group->size; rank++) {
		size_t offset = varying->offsets[rank], count = varying->counts[rank];
		size_t end = size_mul(size_add(offset, count), coll->bytes);
		size_t bytes = count * coll->bytes;

		if (!count)
			continue;
		if (end == SIZE_MAX)
			self_fail(coll->call,
				  "offsets[%d] is %zu and counts[%d] is %zu, which overflow", rank,
				  offset, rank, count);
		require_symmetric(coll->call, coll->source, end);
		if (ranges_overlap(coll->dest, room, coll->source + end - bytes, bytes))
			self_fail(coll->call, "dest %p overlaps the block for PE %d",
				  (void *)coll->dest, rank);
	}
	return true;
}

/* Every member learns of it, so that all can grow their buffers and call again. */
static COLD void report_overflow(struct coll *coll, size_t total)
{
	self_warn(coll->call, "%zu elements arrive, but dest has room for %zu", total,
		  coll->varying.capacity);
	for (int rank = 0; rank < coll->group->size; rank++)
		store_relaxed(overflow_flag(coll, rank), 1);
}

static void fetch_blocks(struct coll *coll)
{
	const struct varying *varying = &coll->varying;
	const struct group *group = coll->group;
	size_t total = 0, at = 0;

	for (int rank = 0; rank < group->size; rank++) {
		if (rank == group->rank)
			at = total;
		varying->received[rank] = entry_of(coll, varying->counts, rank, group->rank);
		total = size_add(total, varying->received[rank]);
	}
	if (total > varying->capacity) {
		report_overflow(coll, total);
		return;
	}
	for (int i = 0; i < group->size; i++) {
		int rank = rank_after(group, i);
		size_t count = varying->received[rank];

		at = rank ? at : 0;
		if (count && !is_long(coll, count))
			move_get(coll, rank, coll->dest + at * coll->bytes,
				 coll->source +
					 entry_of(coll, varying->offsets, rank, group->rank) *
						 coll->bytes,
				 count * coll->bytes);
		at += count;
	}
}

static void put_block(struct coll *coll, int to)
{
	const struct varying *varying = &coll->varying;
	size_t total = 0, at = 0;

	for (int rank = 0; rank < coll->group->size; rank++) {
		if (rank == coll->group->rank)
			at = total;
		total = size_add(total, entry_of(coll, varying->counts, rank, to));
	}
	if (total <= varying->capacity)
		move_put_bulk(coll, to, coll->dest + at * coll->bytes,
			      coll->source + varying->offsets[to] * coll->bytes,
			      varying->counts[to] * coll->bytes, total * coll->bytes);
}

static bool step_move_blocks(struct coll *coll)
{
	fetch_blocks(coll);
	for (int i = 1; i <= coll->group->size; i++)
		if (is_long(coll, coll->varying.counts[rank_after(coll->group, i)]))
			put_block(coll, rank_after(coll->group, i));
	return true;
}

static bool step_take_flag(struct coll *coll)
{
	uint64_t *flag = overflow_flag(coll, coll->group->rank);

	if (unlikely(*flag)) {
		*flag = 0;
		coll->result = SHMEMX_ERR_OVERFLOW;
	}
	return true;
}

/* Returns a hash of where the symmetric arguments are. */
static uint64_t require_arguments(const struct coll *coll, const void *dest, const void *source)
{
	const struct varying *varying = &coll->varying;
	size_t table = sizeof(size_t) * (size_t)coll->group->size;
	size_t room = size_mul(varying->capacity, coll->bytes);
	uint64_t hash = hash_mix(1, symmetric_offset(source, 1));

	require_local(coll->call, "received", varying->received, table);
	if (room == SIZE_MAX)
		self_fail(coll->call, "the capacity is %zu, which overflows", varying->capacity);
	if (ranges_overlap(varying->received, table, varying->counts, table) ||
	    ranges_overlap(varying->received, table, varying->offsets, table))
		self_fail(coll->call, "received %p overlaps offsets or counts",
			  (void *)varying->received);
	hash = hash_mix(hash, require_symmetric(coll->call, dest, room));
	hash = hash_mix(hash, require_symmetric(coll->call, varying->offsets, table));
	return hash_mix(hash, require_symmetric(coll->call, varying->counts, table));
}

int coll_alltoallv(const char *call, struct group *group, void *dest, const void *source,
		   size_t element, const struct varying *varying)
{
	static coll_step *const steps[] = { step_check_blocks, step_sync,      step_move_blocks,
					    step_sync,	       step_take_flag, NULL };
	struct coll coll;

	coll_begin(&coll, call, group, COLL_ALLTOALLV, element, varying->capacity);
	coll.varying = *varying;
	coll.result = 0;
	coll_set_buffers(&coll, dest, source, require_arguments(&coll, dest, source), 0);
	coll_run(&coll, steps);
	return group->error ?: coll.result;
}
