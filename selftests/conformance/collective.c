// SPDX-License-Identifier: MIT
#include "collective.h"

#include "reduction.h"

/* Untouched bytes on both sides of dest. */
#define MARGIN ((size_t)32)
#define PSYNC_BYTES (SHMEM_SYNC_SIZE * sizeof(long))

static int operation(const struct step *step)
{
	return step->routine->op & OPERATION;
}

static size_t aligned(size_t bytes)
{
	return (bytes + 15) & ~15UL;
}

/* A collect takes from nothing up to n elements from each member. */
static size_t contribution(const struct step *step, int rank)
{
	if (operation(step) != COLLECT)
		return step->n;
	return hash(step->key, rank) % 4 ? hash(step->key, ~rank) % (step->n + 1) : 0;
}

/* Sets the sizes of dest and source, and returns a bound on all that the step needs. */
static size_t measure(struct step *step, int members)
{
	size_t bytes = step->n * step->routine->type.size;
	int op = operation(step);

	step->dest_bytes = op == BROADCAST || op >= AND ? bytes : bytes * members * step->call.dst;
	step->source_bytes = bytes;
	if (op == ALLTOALL || op == ALLTOALLS)
		step->source_bytes *= members * step->call.sst;
	bytes = step->dest_bytes > step->source_bytes ? step->dest_bytes : step->source_bytes;
	if (step->routine->op & ACTIVE_SET)
		bytes += bytes / 2 + PSYNC_BYTES + 16 * (SHMEM_REDUCE_MIN_WRKDATA_SIZE + 3UL);
	return aligned(bytes + 3 * MARGIN);
}

static void place(struct step *step, struct batch *batch)
{
	struct call *c = &step->call;
	size_t size = step->routine->type.size;
	char *source = batch->space.source + batch->used;

	step->dest = batch->space.dest + batch->used + MARGIN;
	step->dest += pick(&batch->random, 16 / size) * size;
	if (step->routine->op & ACTIVE_SET) {
		c->psync = (long *)source;
		source += aligned(PSYNC_BYTES + MARGIN);
		c->work = source + aligned(step->source_bytes) + 16;
	}
	source += pick(&batch->random, 16 / size) * size;
	step->source = step->in_place ? step->dest : source;
	c->dest = step->n ? step->dest : NULL;
	c->source = step->n ? step->source : NULL;
}

static void address_group(struct call *c, const struct group *group, bool active_set)
{
	c->team = group->team;
	c->start = group->world_pe[0];
	c->size = group->size;
	if (active_set && group->size > 1)
		c->log_stride = __builtin_ctz(group->world_pe[1] - group->world_pe[0]);
}

void batch_add(struct batch *batch, const struct routine *routine, size_t n, bool in_place)
{
	const struct group *group = batch->group;
	struct step step = { .routine = routine, .n = n, .key = pick(&batch->random, SIZE_MAX) };
	struct call *c = &step.call;
	size_t bytes;

	step.in_place = in_place && (operation(&step) >= AND || routine->op == BROADCAST);
	address_group(c, group, routine->op & ACTIVE_SET);
	c->root = (int)pick(&batch->random, group->size);
	c->dst = operation(&step) == ALLTOALLS ? 1 + (int)pick(&batch->random, 3) : 1;
	c->sst = operation(&step) == ALLTOALLS ? 1 + (int)pick(&batch->random, 3) : 1;
	while (measure(&step, group->size) > batch->space_bytes)
		step.n = step.n * 3 / 4;
	bytes = measure(&step, group->size);
	if (batch->count == ARRAY_SIZE(batch->steps) || batch->used + bytes > batch->space_bytes)
		batch_run(batch);
	c->n = contribution(&step, group->rank);
	place(&step, batch);
	batch->used += bytes;
	batch->steps[batch->count++] = step;
}

/* Thresholds between algorithms tend to be powers of two, so sizes cluster around those. */
void batch_add_at_random(struct batch *batch, const struct routine *routine, int max_log_bytes)
{
	size_t n = ((size_t)1 << pick(&batch->random, max_log_bytes + 1)) / routine->type.size;

	if (n && pick(&batch->random, 2))
		n += pick(&batch->random, 3) - 1;
	else
		n += pick(&batch->random, n + 1);
	batch_add(batch, routine, n, pick(&batch->random, 2));
}

static struct reduction as_reduction(const struct step *step, const struct group *group)
{
	return (struct reduction){ operation(step), step->routine->type, step->key, group->size };
}

static void prepare(const struct step *step, const struct group *group)
{
	struct reduction reduction = as_reduction(step, group);

	memset(step->dest - MARGIN, UNTOUCHED, step->dest_bytes + 2 * MARGIN);
	if (operation(step) >= AND)
		fill_operands(&reduction, step->source, step->n, group->rank);
	else
		memcpy(step->source, noise(step->key, group->rank), step->source_bytes);
	if (!step->call.psync)
		return;
	for (int i = 0; i < SHMEM_SYNC_SIZE; i++)
		step->call.psync[i] = SHMEM_SYNC_VALUE;
	memset(step->call.psync + SHMEM_SYNC_SIZE, UNTOUCHED, MARGIN);
}

static void check_broadcast(const struct step *step, const struct group *group)
{
	if (step->routine->op & ACTIVE_SET && group->rank == step->call.root)
		CHECK(untouched(step->dest, step->dest_bytes));
	else
		CHECK(!memcmp(step->dest, noise(step->key, step->call.root), step->dest_bytes));
}

static void check_collect(const struct step *step, const struct group *group)
{
	size_t at = 0;

	for (int rank = 0; rank < group->size; rank++) {
		size_t bytes = contribution(step, rank) * step->routine->type.size;

		CHECK(!memcmp(step->dest + at, noise(step->key, rank), bytes));
		at += bytes;
	}
	CHECK(untouched(step->dest + at, step->dest_bytes - at));
}

static void check_alltoall(const struct step *step, const struct group *group)
{
	size_t size = step->routine->type.size;
	size_t dest_step = size * step->call.dst, source_step = size * step->call.sst;
	size_t run = dest_step == size && source_step == size ? step->n : 1;

	for (int rank = 0; rank < group->size; rank++) {
		const char *got = step->dest + rank * step->n * dest_step;
		const char *sent = noise(step->key, rank) + group->rank * step->n * source_step;

		for (size_t i = 0; i < step->n; i += run) {
			CHECK(!memcmp(got + i * dest_step, sent + i * source_step, run * size));
			CHECK(untouched(got + i * dest_step + size, dest_step - size));
		}
	}
}

static void check_psync(const long *psync)
{
	for (int i = 0; i < SHMEM_SYNC_SIZE; i++)
		CHECK(psync[i] == SHMEM_SYNC_VALUE);
	CHECK(untouched(psync + SHMEM_SYNC_SIZE, MARGIN));
}

static void check_and_spoil_source(const struct step *step, const struct group *group)
{
	struct reduction reduction = as_reduction(step, group);

	if (step->in_place)
		return;
	if (operation(step) >= AND)
		check_operands(&reduction, step->source, step->n, group->rank);
	else
		CHECK(!memcmp(step->source, noise(step->key, group->rank), step->source_bytes));
	memset(step->source, 0x5a, step->source_bytes);
}

static void perform(struct step *step, const struct batch *batch)
{
	const struct group *group = batch->group;
	struct reduction reduction = as_reduction(step, group);
	struct call *c = &step->call;
	int op = operation(step);

	doing("%s, %s%s, rank %d of %d, n %zu, root %d, strides %td and %td", step->routine->name,
	      batch->space.name, step->in_place ? " in place" : "", group->rank, group->size, c->n,
	      c->root, c->dst, c->sst);
	step->routine->invoke(c);
	CHECK(c->result == 0);
	if (c->psync)
		check_psync(c->psync);
	check_and_spoil_source(step, group);
	if (op == BROADCAST)
		check_broadcast(step, group);
	else if (op == COLLECT || op == FCOLLECT)
		check_collect(step, group);
	else if (op == ALLTOALL || op == ALLTOALLS)
		check_alltoall(step, group);
	else
		check_reduction(&reduction, step->dest, step->n, group->rank);
	CHECK(untouched(step->dest - MARGIN, MARGIN));
	CHECK(untouched(step->dest + step->dest_bytes, MARGIN));
	/* The buffer is the caller's again: a peer that still reads it gets a wrong result. */
	memset(step->dest, 0x5a, step->dest_bytes);
}

void batch_run(struct batch *batch)
{
	const struct group *group = batch->group;

	for (size_t i = 0; i < batch->count; i++)
		prepare(&batch->steps[i], group);
	/* Every dest and pSync has to be ready before any member starts. */
	CHECK(!shmem_team_sync(group->team));
	for (size_t i = 0; i < batch->count; i++)
		perform(&batch->steps[i], batch);
	CHECK(!shmem_team_sync(group->team));
	for (size_t i = 0; i < batch->count; i++)
		if (batch->steps[i].call.psync)
			check_psync(batch->steps[i].call.psync);
	batch->count = 0;
	batch->used = 0;
}

void batch_begin(struct batch *batch, const struct group *group, const struct space *space,
		 uint64_t key)
{
	*batch = (struct batch){
		.group = group,
		.space = *space,
		.space_bytes = SPACE_BYTES,
		.random = key,
	};
}

void batch_share_space(struct batch *batch, int part, int parts)
{
	batch->space_bytes = SPACE_BYTES / parts & ~63UL;
	batch->space.dest += part * batch->space_bytes;
	batch->space.source += part * batch->space_bytes;
}

const struct routine *routine_named(const char *name)
{
	for (size_t i = 0; i < ROUTINES; i++)
		if (!strcmp(routines[i]->name, name))
			return routines[i];
	failed(__FILE__, __LINE__, name);
}
