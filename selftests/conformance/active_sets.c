// SPDX-License-Identifier: MIT
/* The deprecated collectives on active sets. */
#include "collective.h"

/* Programs size a pSync by one of these and pass it to any collective. */
static void sync_sizes_are_interchangeable(void)
{
	static const int sizes[] = {
		SHMEM_BARRIER_SYNC_SIZE, SHMEM_BCAST_SYNC_SIZE,	   SHMEM_COLLECT_SYNC_SIZE,
		SHMEM_REDUCE_SYNC_SIZE,	 SHMEM_ALLTOALL_SYNC_SIZE, SHMEM_ALLTOALLS_SYNC_SIZE,
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		CHECK(sizes[i] == SHMEM_SYNC_SIZE);
}

/* With @n of -1, each call gets a size of its own. */
static void with_every_routine(const struct group *set, const struct space *space, long n)
{
	struct batch batch;

	if (set->rank < 0)
		return;
	batch_begin(&batch, set, space, n);
	for (size_t i = 0; i < ROUTINES; i++) {
		if (!(routines[i]->op & ACTIVE_SET))
			continue;
		if (n < 0)
			batch_add_at_random(&batch, routines[i], 15);
		else
			batch_add(&batch, routines[i], n, false);
	}
	batch_run(&batch);
}

static void whole_job(void)
{
	struct group world = world_group();

	with_every_routine(&world, &spaces[0], 0);
	with_every_routine(&world, &spaces[1], 3);
	with_every_routine(&world, &spaces[2], -1);
}

static struct group every_nth(int start, int stride)
{
	struct group world = world_group();

	return split_strided(&world, start, stride, (npes - 1 - start) / stride + 1);
}

/* The sets of one stride are disjoint, so they may use one pSync at the same time. */
static void strided_subsets(void)
{
	for (int stride = 2; stride <= 4; stride *= 2) {
		struct group mine = {};

		for (int start = 0; start < stride && start < npes; start++) {
			struct group set = every_nth(start, stride);

			if (set.rank >= 0)
				mine = set;
		}
		with_every_routine(&mine, &spaces[stride / 2], 0);
		with_every_routine(&mine, &spaces[stride / 2], 4);
		with_every_routine(&mine, &spaces[stride / 4 * 3], -1);
		shmem_team_destroy(mine.team);
	}
}

static void megabytes(void)
{
	static const char *const names[] = { "broadcast64", "collect32", "fcollect64", "alltoall32",
					     "long_sum_to_all" };

	for (int start = 0; start < 2 && start < npes; start++) {
		struct group set = every_nth(start, 1);
		struct batch batch;

		if (set.rank < 0)
			continue;
		batch_begin(&batch, &set, &spaces[start], start);
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			batch_add(&batch, routine_named(names[i]), 200001, start);
		batch_run(&batch);
		shmem_team_destroy(set.team);
	}
}

/* Not what the standard allows, but the habit of old programs: two pSyncs and no barrier. */
static void alternating_psyncs(void)
{
	static long psync[2][SHMEM_REDUCE_SYNC_SIZE], work[2][SHMEM_REDUCE_MIN_WRKDATA_SIZE];
	static long source[2], sum[2];
	int start = npes > 2, size = npes - start;

	for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++) {
		psync[0][i] = SHMEM_SYNC_VALUE;
		psync[1][i] = SHMEM_SYNC_VALUE;
	}
	shmem_barrier_all();
	for (int i = 0; i < 100 && me >= start; i++) {
		int k = i % 2;

		source[k] = i + me - start;
		shmem_long_sum_to_all(&sum[k], &source[k], 1, start, 0, size, work[k], psync[k]);
		CHECK(sum[k] == i * size + size * (size - 1) / 2);
	}
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(sync_sizes_are_interchangeable),
		TEST(whole_job),
		TEST(strided_subsets),
		TEST(megabytes),
		TEST(alternating_psyncs),
		{},
	};

	return run_tests(tests, SHMEM_THREAD_SINGLE, argc > 1 ? argv[1] : NULL);
}
