// SPDX-License-Identifier: MIT
/*
 * The all-to-all with variable counts. Members read each other's tables, so the counts cost no
 * round of their own. A short block is fetched by its receiver, which knows where it goes. A long
 * one is put by its sender, so that a popular receiver does not have to copy for everyone.
 *
 * A small team's tables go in the scratch, each member's in a row, followed by its blocks for the
 * others if they fit. When all do, one barrier is enough.
 *
 * If any buffer or table is not symmetric, and as a rule across hosts, the blocks go through the stage,
 * whose labels have the counts.
 */
#include "coll/stage.h"
#include "shmemx.h"

/* To place a block, its sender reads a count from each member. This much for each repays that. */
#define LONG_BYTES_PER_MEMBER (64 * KIB)

/* A scratch that spans hosts goes to each of them, with the gaps between its rows. */
#define ROW_BYTES_ACROSS_HOSTS 576

enum table {
	COUNTS,
	OFFSETS,
	TABLES
};

static size_t row_bytes(const struct group *group)
{
	size_t bytes = round_down(SCRATCH_FAR_BYTES / (unsigned int)group->size, 64);

	return group->hierarchy ? min_u64(bytes, ROW_BYTES_ACROSS_HOSTS) : bytes;
}

static size_t tables_bytes(const struct group *group)
{
	return TABLES * sizeof(size_t) * (size_t)group->size;
}

static bool has_rows(const struct group *group)
{
	return group->has_scratch && tables_bytes(group) <= row_bytes(group);
}

static size_t *row_of(const struct group *group, int rank, uint64_t epoch)
{
	return (size_t *)(group_scratch(group, SCRATCH_FAR_BYTES, epoch) +
			  row_bytes(group) * (size_t)rank);
}

/* The entry for member @to in a table of member @from, after the first barrier */
static size_t entry_of(struct coll *coll, enum table table, int from, int to)
{
	const size_t *entry = (table == COUNTS ? coll->varying.counts : coll->varying.offsets) + to;
	const struct group *group = coll->group;
	size_t spare = 0;

	if (from != group->rank && has_rows(group))
		return row_of(group, from, group->epoch - 1)[TABLES * to + table];
	return *(const size_t *)move_view(coll, from, entry, sizeof(spare), &spare);
}

/* The elements that member @to gets from the members below @end */
static size_t sent_to(struct coll *coll, int to, int end)
{
	size_t total = 0;

	for (int from = 0; from < end; from++)
		total = size_add(total, entry_of(coll, COUNTS, from, to));
	return total;
}

static bool is_long(const struct coll *coll, size_t count)
{
	return count * coll->bytes >= LONG_BYTES_PER_MEMBER * (size_t)coll->group->size;
}

static uint64_t *overflow_flag(struct coll *coll, int rank)
{
	return &group_words(coll->group, rank)->aux;
}

/* It is a step because, in a non-blocking call, an earlier collective may yet write the tables. */
static bool step_check_blocks(struct coll *coll)
{
	const struct varying *varying = &coll->varying;
	size_t room = size_mul(varying->capacity, coll->bytes);
	struct job *job = coll->group->job;
	int err = 0;

	for (int rank = 0; !err && rank < coll->group->size; rank++) {
		size_t offset = varying->offsets[rank], count = varying->counts[rank];
		size_t end = size_mul(size_add(offset, count), coll->bytes);
		size_t bytes = count * coll->bytes;

		if (!count)
			continue;
		if (end == SIZE_MAX)
			err = job_fail(job, coll->call,
				       "offsets[%d] is %zu and counts[%d] is %zu, which overflow",
				       rank, offset, rank, count);
		else if (coll->staging)
			err = end > PTRDIFF_MAX || !coll->source ?
				      require_private(coll->group, coll->call,
						      &(struct buffer){ "source", coll->source, end,
									READ }) :
				      alloc_require(job, coll->call, coll->source + end - bytes,
						    bytes);
		else
			err = require_symmetric(job, coll->call, coll->source, end,
						&(uint64_t){ 0 });
		if (!err && ranges_overlap(coll->dest, room, coll->source + end - bytes, bytes))
			err = job_fail(job, coll->call, "dest %p overlaps the block for PE %d",
				       (void *)coll->dest, rank);
	}
	return !err || group_break(coll->group, err);
}

/* Where in its row member @from has its block for @to; with the team's size for @to, their end. */
static size_t place_in_row(const struct coll *coll, const size_t *row, int from, int to)
{
	size_t place = tables_bytes(coll->group);

	for (int rank = 0; rank < to; rank++)
		place += rank == from ? 0 : row[TABLES * rank + COUNTS] * coll->bytes;
	return place;
}

static bool fits_row(const struct coll *coll, const size_t *row, int from)
{
	return place_in_row(coll, row, from, coll->group->size) <= row_bytes(coll->group);
}

static bool step_post_row(struct coll *coll)
{
	const struct varying *varying = &coll->varying;
	const struct group *group = coll->group;
	size_t *row;

	if (!has_rows(group))
		return true;
	row = row_of(group, group->rank, group->epoch);
	for (int to = 0; to < group->size; to++) {
		row[TABLES * to + COUNTS] = varying->counts[to];
		row[TABLES * to + OFFSETS] = varying->offsets[to];
	}
	if (!fits_row(coll, row, group->rank))
		return true;
	for (int to = 0; to < group->size; to++)
		if (to != group->rank && varying->counts[to])
			copy_bytes((char *)row + place_in_row(coll, row, group->rank, to),
				   coll->source + varying->offsets[to] * coll->bytes,
				   varying->counts[to] * coll->bytes);
	return true;
}

/* Every member comes to the same answer. */
static bool rows_suffice(struct coll *coll)
{
	const struct group *group = coll->group;
	bool suffice = has_rows(group);

	for (int rank = 0; suffice && rank < group->size; rank++)
		suffice = fits_row(coll, row_of(group, rank, group->epoch - 1), rank) &&
			  sent_to(coll, rank, group->size) <= coll->varying.capacity;
	return suffice;
}

static void read_rows(struct coll *coll)
{
	const struct group *group = coll->group;
	char *dest = coll->dest;

	for (int from = 0; from < group->size; from++) {
		const size_t *row = row_of(group, from, group->epoch - 1);
		size_t count = row[TABLES * group->rank + COUNTS];
		const char *block = (const char *)row + place_in_row(coll, row, from, group->rank);

		coll->varying.received[from] = count;
		if (!count)
			continue;
		if (from == group->rank)
			block = coll->source + coll->varying.offsets[from] * coll->bytes;
		copy_bytes(dest, block, count * coll->bytes);
		dest += count * coll->bytes;
	}
}

/* Every member learns of it, so that all can grow their buffers and call again. */
static COLD void report_overflow(struct coll *coll, size_t total)
{
	job_warn(coll->group->job, coll->call, "%zu elements arrive, but dest has room for %zu",
		 total, coll->varying.capacity);
	for (int rank = 0; rank < coll->group->size; rank++)
		aux_set(coll, rank, 1);
}

static void fetch_blocks(struct coll *coll)
{
	const struct varying *varying = &coll->varying;
	const struct group *group = coll->group;
	size_t total = 0, at = 0;

	for (int rank = 0; rank < group->size; rank++) {
		if (rank == group->rank)
			at = total;
		varying->received[rank] = entry_of(coll, COUNTS, rank, group->rank);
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
					 entry_of(coll, OFFSETS, rank, group->rank) * coll->bytes,
				 count * coll->bytes);
		at += count;
	}
}

static void put_block(struct coll *coll, int to)
{
	const struct varying *varying = &coll->varying;
	size_t total = sent_to(coll, to, coll->group->size);
	size_t at = sent_to(coll, to, coll->group->rank);

	if (total <= varying->capacity)
		move_put_bulk(coll, to, coll->dest + at * coll->bytes,
			      coll->source + varying->offsets[to] * coll->bytes,
			      varying->counts[to] * coll->bytes, total * coll->bytes);
}

static bool step_move_blocks(struct coll *coll)
{
	coll->varying.by_rows = rows_suffice(coll);
	if (coll->varying.by_rows) {
		read_rows(coll);
		return true;
	}
	fetch_blocks(coll);
	for (int i = 1; i <= coll->group->size; i++)
		if (is_long(coll, coll->varying.counts[rank_after(coll->group, i)]))
			put_block(coll, rank_after(coll->group, i));
	return true;
}

static void take_overflow(struct coll *coll)
{
	uint64_t *flag = overflow_flag(coll, coll->group->rank);

	if (unlikely(*flag)) {
		*flag = 0;
		coll->result = SHMEMX_ERR_OVERFLOW;
	}
}

static bool step_finish(struct coll *coll)
{
	if (coll->varying.by_rows)
		return true;
	if (!step_sync(coll))
		return false;
	take_overflow(coll);
	return true;
}

static void lay_out(struct coll *coll)
{
	const struct varying *varying = &coll->varying;

	step_check_blocks(coll);
	for (int rank = 0; rank < coll->group->size; rank++)
		coll->group->stage->parties[rank].out = (struct block){
			(char *)((uintptr_t)coll->source + varying->offsets[rank] * coll->bytes),
			varying->counts[rank] * coll->bytes
		};
}

static void place_blocks(struct coll *coll)
{
	struct stage *stage = coll->group->stage;
	size_t *received = coll->varying.received, total = 0;

	for (int rank = 0; !stage->at && rank < coll->group->size; rank++) {
		struct party *party = &stage->parties[rank];

		party->in = (struct block){ (char *)((uintptr_t)coll->dest + total * coll->bytes),
					    party->label.bytes };
		received[rank] = party->in.bytes / coll->bytes;
		total = size_add(total, received[rank]);
	}
	if (total <= coll->varying.capacity)
		return;
	report_overflow(coll, total);
	for (int rank = 0; rank < coll->group->size; rank++)
		stage->parties[rank].in.bytes = 0;
}

static int plan_staged(struct coll *coll, size_t room, size_t table)
{
	static const struct staging staging = { .personal = true,
						.varying = true,
						.lends = true,
						.lay_out = lay_out,
						.prepare = place_blocks,
						.take = take_blocks,
						.finish = take_overflow };
	struct job *job = coll->group->job;

	if (require_dest(coll, room, &(uint64_t){ 0 }) ||
	    require_local(job, coll->call, "offsets", coll->varying.offsets, table) ||
	    require_local(job, coll->call, "counts", coll->varying.counts, table))
		return JOB_FAILED;
	return coll_choose(coll, stage_with(coll, &staging, 0), coll->bytes, 0, OFFSET_PRIVATE);
}

static bool is_private(const struct job *job, const void *buffer)
{
	return symmetric_offset(job, buffer, 1) == OFFSET_NONE;
}

int plan_alltoallv(struct coll *coll)
{
	static coll_step *const steps[] = { step_check_blocks, step_post_row, step_sync,
					    step_move_blocks,  step_finish,   NULL };
	const struct varying *varying = &coll->varying;
	size_t table = sizeof(size_t) * (size_t)coll->group->size;
	size_t room = size_mul(varying->capacity, coll->bytes);
	struct job *job = coll->group->job;
	const char *call = coll->call;
	uint64_t dest, offsets, counts;

	if (require_local(job, call, "received", varying->received, table))
		return JOB_FAILED;
	if (room == SIZE_MAX)
		return job_fail(job, call, "the capacity is %zu, which overflows",
				varying->capacity);
	if (ranges_overlap(varying->received, table, varying->counts, table) ||
	    ranges_overlap(varying->received, table, varying->offsets, table))
		return job_fail(job, call, "received %p overlaps offsets or counts",
				(void *)varying->received);
	if (!coll->group->staged_from || is_private(job, coll->dest) ||
	    is_private(job, coll->source) || is_private(job, varying->offsets) ||
	    is_private(job, varying->counts))
		return plan_staged(coll, room, table);
	coll->staging = NULL;
	if (require_symmetric(job, call, coll->dest, room, &dest) ||
	    require_symmetric(job, call, varying->offsets, table, &offsets) ||
	    require_symmetric(job, call, varying->counts, table, &counts))
		return JOB_FAILED;
	dest = hash_mix(hash_mix(1, symmetric_offset(job, coll->source, 1)), dest);
	return coll_choose(coll, steps, coll->bytes, varying->capacity,
			   hash_mix(hash_mix(dest, offsets), counts));
}
