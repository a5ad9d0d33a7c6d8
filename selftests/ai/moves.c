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
		return shmemx_int_alltoallv(team, (void *)private, capacity, received,
					    (void *)source, offsets, counts);
	if (blocks())
		return shmemx_alltoallvmem(team, private, capacity, received, source, offsets,
					   counts);
	return finish(shmemx_alltoallvmem_nbi(team, private, capacity, received, source, offsets,
					      counts, &request));
}

/* Capacities are exact, but that of one member may be one short. */
static void alltoallv(void)
{
	size_t most = roll_count(), size = roll(2) ? sizeof(int) : 1, received[MOST_PES], at = 0;
	int cramped = (int)roll(4 * (size_t)npes);

	salt = test_random(&dice);
	if (cramped >= npes || !total_for(cramped, most))
		cramped = -1;
	fill(source, salt, me, 2 * most * size);
	memset(private, POISON, total_for(me, most) * size + 1);
	for (int to = 0; to < npes; to++) {
		counts[to] = count_between(me, to, most);
		offsets[to] = counts[to] ? offset_between(me, to, most) : SIZE_MAX;
	}
	CHECK(exchange(size, total_for(me, most) - (me == cramped), received) ==
	      (cramped < 0 ? 0 : SHMEMX_ERR_OVERFLOW));
	for (int from = 0; from < npes; at += received[from++] * size) {
		CHECK(received[from] == count_between(from, me, most));
		CHECK(me == cramped ?
			      untouched(private + at, received[from] * size) :
			      holds(private + at, salt, from, offset_between(from, me, most) * size,
				    received[from] * size));
	}
	CHECK(untouched(private + at, 1));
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

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "mixed", mixed }, { 0 } };

	return run_in_job(cases, argc, argv);
}
