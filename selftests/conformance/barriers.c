// SPDX-License-Identifier: MIT
/* Barriers and syncs: nobody leaves before all have come, call after call. */
#include "group.h"

#define ROUNDS 40

static long psync[SHMEM_BARRIER_SYNC_SIZE];

static void barrier_all(const struct group *group)
{
	CHECK(group->size == npes);
	shmem_barrier_all();
}

static void sync_all(const struct group *group)
{
	CHECK(group->size == npes);
	shmem_quiet();
	shmem_sync_all();
}

static void team_sync(const struct group *group)
{
	shmem_quiet();
	CHECK(!shmem_team_sync(group->team));
}

static void generic_sync(const struct group *group)
{
	shmem_quiet();
	CHECK(!shmem_sync(group->team));
}

static int log_stride(const struct group *set)
{
	return set->size > 1 ? __builtin_ctz(set->world_pe[1] - set->world_pe[0]) : 0;
}

static void set_barrier(const struct group *set)
{
	shmem_barrier(set->world_pe[0], log_stride(set), set->size, psync);
}

static void set_sync(const struct group *set)
{
	shmem_quiet();
	shmem_sync(set->world_pe[0], log_stride(set), set->size, psync);
}

/* Every member tells every other which round it has reached, by a put that @meet completes. */
static void check_meetings(const struct group *group, void (*meet)(const struct group *group))
{
	static int reached[ROUNDS][MAX_PES];
	const int one = 1;

	memset(reached, 0, sizeof(reached));
	for (int i = 0; i < SHMEM_BARRIER_SYNC_SIZE; i++)
		psync[i] = SHMEM_SYNC_VALUE;
	shmem_barrier_all();
	for (int round = 0; round < ROUNDS && group->rank >= 0; round++) {
		if (round % 16 == 0 && group->rank == round / 16 % group->size)
			lag();
		for (int rank = 0; rank < group->size; rank++)
			shmem_int_put_nbi(&reached[round][me], &one, 1, group->world_pe[rank]);
		meet(group);
		for (int rank = 0; rank < group->size; rank++)
			CHECK(reached[round][group->world_pe[rank]] == 1);
	}
	shmem_barrier_all();
	for (int i = 0; i < SHMEM_BARRIER_SYNC_SIZE; i++)
		CHECK(psync[i] == SHMEM_SYNC_VALUE);
}

static void whole_job(void)
{
	static void (*const ways[])(const struct group *group) = {
		barrier_all, sync_all, team_sync, generic_sync, set_barrier, set_sync,
	};
	struct group world = world_group();

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		doing("way %zu", i);
		check_meetings(&world, ways[i]);
	}
}

static void subsets(void)
{
	struct group world = world_group();

	for (int stride = 1; stride <= 2; stride++) {
		int start = npes > 1 ? 2 - stride : 0;
		struct group set =
			split_strided(&world, start, stride, (npes - 1 - start) / stride + 1);

		check_meetings(&set, team_sync);
		check_meetings(&set, set_barrier);
		check_meetings(&set, set_sync);
		shmem_team_destroy(set.team);
	}
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(whole_job),
		TEST(subsets),
		{},
	};

	return run_tests(tests, SHMEM_THREAD_SINGLE, argc > 1 ? argv[1] : NULL);
}
