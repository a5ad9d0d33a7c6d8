// SPDX-License-Identifier: MIT
/* Teams: splits and translation against the model, invalid arguments, and running out. */
#include "group.h"

#include <limits.h>

/* More teams than the library can have. */
#define TOO_MANY 20000

static shmem_team_t no_team = SHMEM_TEAM_INVALID;

static void predefined_teams(void)
{
	static int members[MAX_PES], mine;
	int size = shmem_team_n_pes(SHMEM_TEAM_SHARED);

	CHECK(shmem_team_my_pe(SHMEM_TEAM_WORLD) == me);
	CHECK(shmem_team_n_pes(SHMEM_TEAM_WORLD) == npes);
	CHECK(SHMEM_TEAM_WORLD != no_team && SHMEM_TEAM_SHARED != no_team);
	CHECK(size >= 1 && size <= npes);
	mine = me;
	CHECK(!shmem_int_fcollect(SHMEM_TEAM_SHARED, members, &mine, 1));
	CHECK(members[shmem_team_my_pe(SHMEM_TEAM_SHARED)] == me);
	for (int i = 0; i < size; i++)
		CHECK(shmem_team_translate_pe(SHMEM_TEAM_SHARED, i, SHMEM_TEAM_WORLD) ==
		      members[i]);
}

static void the_invalid_team(void)
{
	shmem_team_t x = SHMEM_TEAM_WORLD, y = SHMEM_TEAM_WORLD;
	shmem_team_config_t config;

	CHECK(shmem_team_my_pe(no_team) == -1 && shmem_team_n_pes(no_team) == -1);
	CHECK(shmem_team_get_config(no_team, SHMEM_TEAM_NUM_CONTEXTS, &config));
	CHECK(shmem_team_split_strided(no_team, 0, 1, 1, NULL, 0, &x) && x == no_team);
	x = SHMEM_TEAM_WORLD;
	CHECK(shmem_team_split_2d(no_team, 1, NULL, 0, &x, NULL, 0, &y));
	CHECK(x == no_team && y == no_team);
	shmem_team_destroy(no_team);
}

static void invalid_triplets_fail_everywhere(void)
{
	const int triplets[][3] = {
		{ -1, 1, 1 },	    { npes, 1, 1 },    { 0, 1, 0 },	  { 0, 1, -1 },
		{ 0, 1, npes + 1 }, { 0, -1, 2 },      { 0, npes, 2 },	  { 0, 0, 2 },
		{ 0, 1 << 30, 5 },  { 0, INT_MIN, 3 }, { 0, 1, INT_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(triplets); i++) {
		const int *t = triplets[i];
		shmem_team_t team = SHMEM_TEAM_WORLD;

		doing("start %d, stride %d, size %d", t[0], t[1], t[2]);
		CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, t[0], t[1], t[2], NULL, 0, &team));
		CHECK(team == no_team);
	}
}

static void one_member_takes_any_stride(void)
{
	static const int strides[] = { 0, 1, -1, 1000, INT_MAX, INT_MIN };
	struct group world = world_group();

	for (size_t i = 0; i < ARRAY_SIZE(strides); i++)
		shmem_team_destroy(split_strided(&world, (int)i % npes, strides[i], 1).team);
}

static int contexts_of(shmem_team_t team)
{
	shmem_team_config_t config = { .num_contexts = -1 };

	CHECK(!shmem_team_get_config(team, 0, NULL));
	CHECK(!shmem_team_get_config(team, 0, &config) && config.num_contexts == -1);
	CHECK(!shmem_team_get_config(team, SHMEM_TEAM_NUM_CONTEXTS, &config));
	return config.num_contexts;
}

static void configuration(void)
{
	const long mask = SHMEM_TEAM_NUM_CONTEXTS;
	shmem_team_config_t three = { 3 }, per_column = { 5 + me % 2 };
	shmem_team_t x, y;

	CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, &three, mask, &x));
	CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, &three, 0, &y));
	CHECK(x != y && contexts_of(x) == 3 && contexts_of(y) == 0);
	shmem_team_destroy(x);
	shmem_team_destroy(y);
	CHECK(!shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, &three, mask, &x, &per_column, mask, &y));
	CHECK(contexts_of(x) == 3 && contexts_of(y) == per_column.num_contexts);
	shmem_team_destroy(x);
	shmem_team_destroy(y);
}

/* A new team works at once, whichever team had its resources before. */
static void check_usable(const struct group *group)
{
	static int members[MAX_PES], mine, from_neighbour;
	int size = group->size;
	shmem_ctx_t ctx;

	mine = me;
	CHECK(!shmem_int_fcollect(group->team, members, &mine, 1));
	CHECK(!memcmp(members, group->world_pe, size * sizeof(*members)));
	CHECK(!shmem_team_create_ctx(group->team, 0, &ctx));
	shmem_ctx_int_p(ctx, &from_neighbour, me, (group->rank + 1) % size);
	shmem_ctx_destroy(ctx);
	CHECK(!shmem_team_sync(group->team));
	CHECK(from_neighbour == group->world_pe[(group->rank + size - 1) % size]);
}

/* Splits @parent, whose members all give the same @key, down to @depth more levels. */
static void split_nested(const struct group *parent, uint64_t key, int depth)
{
	struct group children[2] = { *parent, { .team = SHMEM_TEAM_INVALID, .rank = -1 } };

	if (pick(&key, 3))
		children[0] = split_at_random(parent, &key);
	else
		split_2d(parent, 1 + (int)pick(&key, parent->size + 1), &children[0], &children[1]);
	for (int i = 0; i < 2; i++) {
		if (children[i].rank >= 0)
			check_usable(&children[i]);
		if (children[i].rank >= 0 && depth > 0)
			split_nested(&children[i], hash(key + i, children[i].world_pe[0]),
				     depth - 1);
		/* Both children use the same variables. */
		CHECK(!shmem_team_sync(parent->team));
	}
	shmem_team_destroy(children[0].team);
	shmem_team_destroy(children[1].team);
}

static void random_nested_splits(void)
{
	struct group world = world_group();

	for (int round = 0; round < 10; round++)
		split_nested(&world, round, 2);
}

static void every_grid_width(void)
{
	struct group world = world_group(), row, column;

	for (int xrange = 1; xrange <= npes + 1; xrange++) {
		split_2d(&world, xrange <= npes ? xrange : INT_MAX, &row, &column);
		shmem_team_destroy(column.team);
		shmem_team_destroy(row.team);
	}
}

static void child_outlives_parent(void)
{
	struct group world = world_group();
	struct group parent = split_strided(&world, npes - 1, -1, npes);
	struct group child = split_strided(&parent, 0, 2, (npes + 1) / 2), successor;

	shmem_team_destroy(parent.team);
	successor = split_strided(&world, 0, 1, npes);
	if (child.rank >= 0)
		check_usable(&child);
	check_translation(&child, &successor);
	shmem_team_destroy(child.team);
	shmem_team_destroy(successor.team);
}

static int split_whole(shmem_team_t parent, shmem_team_t *team)
{
	*team = SHMEM_TEAM_WORLD;
	return shmem_team_split_strided(parent, 0, 1, shmem_team_n_pes(parent), NULL, 0, team);
}

static void check_equal_everywhere(int value)
{
	static int lowest, highest, mine;

	mine = value;
	CHECK(!shmem_int_min_reduce(SHMEM_TEAM_WORLD, &lowest, &mine, 1));
	CHECK(!shmem_int_max_reduce(SHMEM_TEAM_WORLD, &highest, &mine, 1));
	CHECK(lowest == highest);
}

static void check_world_splits_fail(void)
{
	shmem_team_t x = SHMEM_TEAM_WORLD, y = SHMEM_TEAM_WORLD;
	int error = shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, NULL, 0, &x, NULL, 0, &y);

	CHECK(error && x == no_team && y == no_team);
	check_equal_everywhere(error);
	error = split_whole(SHMEM_TEAM_WORLD, &x);
	CHECK(error && x == no_team);
	check_equal_everywhere(error);
}

/* Only the last PE runs out; the others have room, and must fail with it. */
static void running_out(void)
{
	static shmem_team_t hoard[TOO_MANY];
	struct group world = world_group(), alone = split_strided(&world, npes - 1, 1, 1), last;
	int count = 0;

	while (alone.rank == 0 && !split_whole(alone.team, &hoard[count]))
		CHECK(++count < TOO_MANY);
	CHECK(hoard[count] == no_team);
	check_world_splits_fail();
	if (count)
		shmem_team_destroy(hoard[--count]);
	last = split_strided(&world, 0, 1, npes);
	check_usable(&last);
	check_world_splits_fail();
	shmem_team_destroy(last.team);
	while (count)
		shmem_team_destroy(hoard[--count]);
	shmem_team_destroy(alone.team);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(predefined_teams),
		TEST(the_invalid_team),
		TEST(invalid_triplets_fail_everywhere),
		TEST(one_member_takes_any_stride),
		TEST(configuration),
		TEST(random_nested_splits),
		TEST(every_grid_width),
		TEST(child_outlives_parent),
		TEST(running_out),
		{},
	};

	return run_tests(tests, SHMEM_THREAD_SINGLE, argc > 1 ? argv[1] : NULL);
}
