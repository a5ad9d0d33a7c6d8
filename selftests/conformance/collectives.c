// SPDX-License-Identifier: MIT
/* Collectives on teams. */
#include "collective.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* One routine for each algorithm that the library is likely to have. */
static const char *const representatives[] = {
	"broadcastmem",	     "collectmem",     "fcollectmem",
	"alltoallmem",	     "long_alltoalls", "uchar_xor_reduce",
	"double_sum_reduce", "int_sum_inscan", "long_sum_exscan",
};

static void with_every_routine(const struct space *space, size_t n, bool in_place)
{
	struct group world = world_group();
	struct batch batch;

	batch_begin(&batch, &world, space, n);
	for (size_t i = 0; i < ROUTINES; i++)
		if (!(routines[i]->op & ACTIVE_SET) && (!in_place || routines[i]->op >= AND))
			batch_add(&batch, routines[i], n, in_place);
	batch_run(&batch);
}

static void every_routine(void)
{
	with_every_routine(&spaces[2], 5, false);
	with_every_routine(&spaces[3], 2, false);
}

static void every_reduction_in_place(void)
{
	with_every_routine(&spaces[0], 9, true);
}

static void zero_length_with_null(void)
{
	with_every_routine(&spaces[0], 0, false);
}

static void from_bytes_to_megabytes(void)
{
	static const size_t sizes[] = { 8, 56, 264, 4104, 70000, 2200000 };
	struct group world = world_group();
	struct batch batch;

	for (size_t k = 0; k < ARRAY_SIZE(sizes); k++) {
		batch_begin(&batch, &world, &spaces[hash(k, 0) % SPACES], k);
		for (size_t i = 0; i < ARRAY_SIZE(representatives); i++) {
			const struct routine *routine = routine_named(representatives[i]);

			batch_add(&batch, routine, sizes[k] / routine->type.size, false);
			if (routine->op >= AND || routine->op == BROADCAST)
				batch_add(&batch, routine, sizes[k] / routine->type.size, true);
		}
		batch_run(&batch);
	}
}

static const struct routine *any_team_routine(uint64_t *random)
{
	int op = (int)pick(random, EXSCAN + 1);
	const struct routine *routine;

	do
		routine = routines[pick(random, ROUTINES)];
	while (routine->op != op);
	return routine;
}

static void run_random_calls(const struct group *group, uint64_t key)
{
	struct batch batch;

	if (group->rank < 0)
		return;
	batch_begin(&batch, group, &spaces[key % SPACES], key);
	for (int i = 0; i < 24; i++)
		batch_add_at_random(&batch, any_team_routine(&batch.random), i % 8 ? 12 : 17);
	batch_run(&batch);
}

/* Rows, and then columns, run at the same time on different PEs. */
static void random_calls_on_random_teams(void)
{
	struct group world = world_group();
	uint64_t random = 0;

	for (int round = 0; round < 4; round++) {
		struct group subset = split_at_random(&world, &random), row, column;

		split_2d(&world, 1 + (int)pick(&random, npes), &row, &column);
		run_random_calls(&subset, pick(&random, SIZE_MAX));
		run_random_calls(&row, hash(round, row.world_pe[0]));
		run_random_calls(&column, hash(~round, column.world_pe[0]));
		run_random_calls(&world, pick(&random, SIZE_MAX));
		shmem_team_destroy(subset.team);
		shmem_team_destroy(row.team);
		shmem_team_destroy(column.team);
	}
}

/* A source need be ready only when its own PE calls, and a root may be many calls ahead. */
static void late_members(void)
{
	static long source, copies[40], sums[40];

	for (int i = 0; i < 40; i++) {
		if (i % 10 == 0 && me == npes - 1)
			lag();
		source = 100L * i + me;
		CHECK(!shmem_long_broadcast(SHMEM_TEAM_WORLD, &copies[i], &source, 1,
					    i / 20 % npes));
		CHECK(copies[i] == 100L * i + i / 20 % npes);
	}
	for (int i = 0; i < 40; i++) {
		if (i % 10 == 0 && me == i / 10 % npes)
			lag();
		source = i + me;
		CHECK(!shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sums[i], &source, 1));
		CHECK(sums[i] == i * npes + npes * (npes - 1) / 2);
	}
}

static uint64_t digest(const void *data, size_t bytes)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < bytes / sizeof(sum); i++)
		sum = (sum ^ sum >> 32) * 0x100000001b3 + ((const uint64_t *)data)[i];
	return sum;
}

/* Each PE in turn arrives last; rounding makes the result depend on the order of operands. */
static uint64_t reduce_in_every_order(const char *name, size_t n)
{
	static uint64_t first;
	struct call c = { .team = SHMEM_TEAM_WORLD, .n = n };

	doing("%s, n %zu", name, n);
	c.dest = spaces[0].dest;
	c.source = spaces[0].source;
	for (int last = 0; last < npes && last < 3; last++) {
		if (me == last)
			lag();
		routine_named(name)->invoke(&c);
		if (last == 0)
			first = digest(c.dest, n * sizeof(double));
		CHECK(digest(c.dest, n * sizeof(double)) == first);
		shmem_barrier_all();
	}
	CHECK(shmem_uint64_g(&first, 0) == first);
	shmem_barrier_all();
	return first;
}

/* The suite compares the printed digests of two runs. */
static void floating_point_is_reproducible(void)
{
	static const double awkward[] = { 0.0, -0.0, NAN, -NAN };
	static const size_t counts[] = { 16, 20000 };
	double *source = (double *)spaces[0].source;

	for (size_t i = 0; i < 20000; i++) {
		uint64_t random = hash(i, me);

		source[i] = i % 4 ? (double)(int64_t)random / (double)(1ULL << random % 40) :
				    awkward[random % (i % 8 ? 2 : 4)];
	}
	for (size_t k = 0; k < ARRAY_SIZE(counts); k++) {
		uint64_t bits = reduce_in_every_order("double_sum_reduce", counts[k]);

		bits ^= reduce_in_every_order("double_prod_reduce", counts[k]);
		bits ^= reduce_in_every_order("double_max_reduce", counts[k]);
		if (me == 0)
			printf("digest %016" PRIx64 "\n", bits);
	}
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(every_routine),
		TEST(every_reduction_in_place),
		TEST(zero_length_with_null),
		TEST(from_bytes_to_megabytes),
		TEST(random_calls_on_random_teams),
		TEST(late_members),
		TEST(floating_point_is_reproducible),
		{},
	};

	return run_tests(tests, SHMEM_THREAD_SINGLE, argc > 1 ? argv[1] : NULL);
}
