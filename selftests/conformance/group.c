// SPDX-License-Identifier: MIT
#include "group.h"

int rank_in(const struct group *group, int world_pe)
{
	for (int rank = 0; rank < group->size; rank++)
		if (group->world_pe[rank] == world_pe)
			return rank;
	return -1;
}

struct group world_group(void)
{
	struct group world = { .team = SHMEM_TEAM_WORLD, .rank = me, .size = npes };

	for (int pe = 0; pe < npes; pe++)
		world.world_pe[pe] = pe;
	return world;
}

void check_translation(const struct group *from, const struct group *to)
{
	bool valid = from->rank >= 0 && to->rank >= 0;

	for (int rank = 0; rank < from->size; rank++)
		CHECK(shmem_team_translate_pe(from->team, rank, to->team) ==
		      (valid ? rank_in(to, from->world_pe[rank]) : -1));
	CHECK(shmem_team_translate_pe(from->team, -1, to->team) == -1);
	CHECK(shmem_team_translate_pe(from->team, from->size, to->team) == -1);
}

static struct group checked_subset(const struct group *parent, int start, int stride, int size,
				   shmem_team_t team)
{
	struct group group = { .team = team, .size = size }, world = world_group();

	for (int rank = 0; rank < size; rank++)
		group.world_pe[rank] = parent->world_pe[start + rank * stride];
	group.rank = rank_in(&group, me);
	CHECK((team == SHMEM_TEAM_INVALID) == (group.rank < 0));
	CHECK(shmem_team_my_pe(team) == group.rank);
	CHECK(shmem_team_n_pes(team) == (group.rank < 0 ? -1 : size));
	check_translation(&group, &world);
	check_translation(&world, &group);
	check_translation(&group, parent);
	check_translation(parent, &group);
	return group;
}

static const shmem_team_config_t one_context = { .num_contexts = 1 };

struct group split_strided(const struct group *parent, int start, int stride, int size)
{
	shmem_team_t team = SHMEM_TEAM_WORLD;

	doing("start %d, stride %d, size %d of %d PEs", start, stride, size, parent->size);
	CHECK(!shmem_team_split_strided(parent->team, start, stride, size, &one_context,
					SHMEM_TEAM_NUM_CONTEXTS, &team));
	return checked_subset(parent, start, stride, size, team);
}

/* Leans towards large teams, or nested splits would soon be down to one PE. */
struct group split_at_random(const struct group *parent, uint64_t *random)
{
	int stride = pick(random, 2) ? 1 : 1 + (int)pick(random, 4);
	int first = (int)pick(random, 1 + parent->size / 3);
	int most = (parent->size - 1 - first) / stride + 1;
	int size = pick(random, 2) ? most : 1 + (int)pick(random, most);

	if (pick(random, 2))
		return split_strided(parent, first + (size - 1) * stride, -stride, size);
	return split_strided(parent, first, stride, size);
}

void split_2d(const struct group *parent, int xrange, struct group *row, struct group *column)
{
	int width = xrange < parent->size ? xrange : parent->size;
	int x = parent->rank % width, row_start = parent->rank - x;
	int rest = parent->size - row_start;
	shmem_team_t xteam = SHMEM_TEAM_INVALID, yteam = SHMEM_TEAM_INVALID;

	doing("xrange %d of %d PEs", xrange, parent->size);
	CHECK(!shmem_team_split_2d(parent->team, xrange, &one_context, SHMEM_TEAM_NUM_CONTEXTS,
				   &xteam, &one_context, SHMEM_TEAM_NUM_CONTEXTS, &yteam));
	*row = checked_subset(parent, row_start, 1, rest < width ? rest : width, xteam);
	*column = checked_subset(parent, x, width, (parent->size - 1 - x) / width + 1, yteam);
	check_translation(row, column);
	check_translation(column, row);
}
