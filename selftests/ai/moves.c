// SPDX-License-Identifier: MIT
/* The collectives that move data. Each member chooses for itself between the two forms. */
#include <sched.h>

#include "common.h"

static uint64_t salt;
static shmemx_request_t request;
static size_t offsets[MOST_PES], counts[MOST_PES];

static bool blocks(void)
{
	return datum(salt, me, SIZE_MAX) % 2;
}

static int finish(int started)
{
	CHECK(!started);
	while (salt % 2 && !shmemx_request_test(&request))
		sched_yield();
	return shmemx_request_wait(&request);
}

/* Returns an even length of one block. */
static size_t prepare(void)
{
	size_t bytes = 2 * roll_count();

	salt = test_random(&dice);
	fill(source, salt, me, bytes * npes);
	memset(dest, POISON, bytes * npes + 1);
	memset(private, POISON, bytes + 1);
	return bytes;
}

static void gather(void)
{
	size_t bytes = prepare();
	int root = (int)roll(npes);
	void *from = memcpy(roll(2) && me == root ? dest + bytes * me : private, source, bytes);

	CHECK(!(blocks() ? shmemx_short_gather(team, (void *)dest, from, bytes / 2, root) :
			   finish(shmemx_gathermem_nbi(team, dest, from, bytes, root, &request))));
	for (int pe = 0; pe < npes; pe++)
		CHECK(me == root ? holds(dest + bytes * pe, salt, pe, 0, bytes) :
				   untouched(dest + bytes * pe, bytes));
	CHECK(untouched(dest + bytes * npes, 1));
}

static void scatter(void)
{
	size_t bytes = prepare();
	int root = (int)roll(npes);
	void *to = roll(2) ? source + bytes * me : private;

	CHECK(!(blocks() ? shmemx_half_scatter(team, to, (void *)source, bytes / 2, root) :
			   finish(shmemx_scattermem_nbi(team, to, source, bytes, root, &request))));
	CHECK(holds(to, salt, root, bytes * me, bytes) && untouched(private + bytes, 1));
}

static void broadcast(void)
{
	size_t bytes = prepare();
	int root = (int)roll(npes);
	void *to = dest, *from = source;

	CHECK(!(blocks() ? shmemx_bfloat16_broadcast(team, to, from, bytes / 2, root) :
			   finish(shmemx_broadcastmem_nbi(team, to, from, bytes, root, &request))));
	CHECK(holds(dest, salt, root, 0, bytes) && untouched(dest + bytes, 1));
}

static void check_blocks(size_t bytes, size_t first)
{
	for (int pe = 0; pe < npes; pe++)
		CHECK(holds(dest + bytes * pe, salt, pe, first, bytes));
	CHECK(untouched(dest + bytes * npes, 1));
}

static void allgather(void)
{
	size_t bytes = prepare();
	void *to = dest, *from = roll(2) ? source : memcpy(dest + bytes * me, source, bytes);

	if (!roll(4))
		CHECK(!shmemx_half_collect(team, to, from, bytes / 2));
	else
		CHECK(!(blocks() ?
				shmemx_half_fcollect(team, to, from, bytes / 2) :
				finish(shmemx_fcollectmem_nbi(team, to, from, bytes, &request))));
	check_blocks(bytes, 0);
}

static void alltoall(void)
{
	size_t bytes = prepare();
	void *to = dest, *from = source;

	if (!roll(4))
		CHECK(!shmemx_half_alltoalls(team, to, from, 1, 1, bytes / 2));
	else
		CHECK(!(blocks() ?
				shmemx_half_alltoall(team, to, from, bytes / 2) :
				finish(shmemx_alltoallmem_nbi(team, to, from, bytes, &request))));
	check_blocks(bytes, bytes * me);
}

/* A third of the blocks are empty. Blocks lie in any order, and may overlap. */
static size_t count_between(int from, int to, size_t most)
{
	uint64_t x = datum(~salt, from, to);

	return x % 3 ? x / 3 % (most + 1) : 0;
}

static size_t offset_between(int from, int to, size_t most)
{
	return datum(salt / 2, from, to) % (most + 1);
}

static size_t total_for(int to, size_t most)
{
	size_t total = 0;

	for (int from = 0; from < npes; from++)
		total += count_between(from, to, most);
	return total;
}

static int exchange(size_t size, size_t capacity, size_t *received)
{
	if (size == sizeof(int))
		return shmemx_int_alltoallv(team, (void *)dest, capacity, received, (void *)source,
					    offsets, counts);
	if (blocks())
		return shmemx_alltoallvmem(team, dest, capacity, received, source, offsets, counts);
	return finish(shmemx_alltoallvmem_nbi(team, dest, capacity, received, source, offsets,
					      counts, &request));
}

/* The capacity is just enough for the busiest member, or one short. */
static void exchange_up_to(size_t most, size_t size)
{
	size_t received[MOST_PES], at = 0, capacity = 0;
	bool overflows;

	salt = test_random(&dice);
	for (int to = 0; to < npes; to++)
		capacity = total_for(to, most) > capacity ? total_for(to, most) : capacity;
	overflows = !roll(4) && capacity;
	capacity -= overflows;
	fill(source, salt, me, 2 * most * size);
	memset(dest, POISON, total_for(me, most) * size + 1);
	for (int to = 0; to < npes; to++) {
		counts[to] = count_between(me, to, most);
		offsets[to] = counts[to] ? offset_between(me, to, most) : SIZE_MAX;
	}
	CHECK(exchange(size, capacity, received) == (overflows ? SHMEMX_ERR_OVERFLOW : 0));
	for (int from = 0; from < npes; at += received[from++] * size) {
		CHECK(received[from] == count_between(from, me, most));
		CHECK(total_for(me, most) > capacity ?
			      untouched(dest + at, received[from] * size) :
			      holds(dest + at, salt, from, offset_between(from, me, most) * size,
				    received[from] * size));
	}
	CHECK(untouched(dest + at, 1));
}

static void alltoallv(void)
{
	size_t most = roll_count();

	exchange_up_to(most, roll(2) ? sizeof(int) : 1);
}

/* With no barrier between them, so that one call's leftovers would spoil the next. */
static void any_round(size_t number)
{
	static void (*const kinds[])(void) = { gather,	 scatter,   broadcast, allgather,
					       alltoall, alltoallv, alltoallv };

	(void)number;
	kinds[roll(COUNT_OF(kinds))]();
}

static void mixed(const char *rounds)
{
	on_teams(any_round, (size_t)atoi(rounds));
}

/* Blocks on both sides of the length from which their senders put them */
static void long_blocks(const char *rounds)
{
	for (int i = 0; i < atoi(rounds); i++)
		exchange_up_to(ROOM / 2 / sizeof(int) / npes, sizeof(int));
}

/* So much that the stores bypass the cache, in blocks that begin and end anywhere in a line */
static void huge(const char *unused)
{
	size_t bytes = 16 * MIB / npes + 8192 + roll(64), lead = roll(64);
	unsigned char *all = shmem_malloc(lead + bytes * npes + 1), *ours = malloc(bytes);

	(void)unused;
	CHECK(all && ours);
	memset(all, POISON, lead + bytes * npes + 1);
	fill(ours, 1, me, bytes);
	CHECK(!shmem_fcollectmem(WORLD, all + lead, ours, bytes));
	for (int pe = 0; pe < npes; pe++)
		CHECK(holds(all + lead + bytes * pe, 1, pe, 0, bytes));
	CHECK(untouched(all, lead) && untouched(all + lead + bytes * npes, 1));
	free(ours);
	shmem_free(all);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "mixed", mixed },
		{ "long-blocks", long_blocks },
		{ "huge", huge },
		{ 0 },
	};

	return run_in_job(cases, argc, argv);
}
