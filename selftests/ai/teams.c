// SPDX-License-Identifier: MIT
/* Teams by colour and by place. */
#include <limits.h>

#include "common.h"

static int color_of(uint64_t salt, int pe)
{
	static const int colors[] = { SHMEMX_COLOR_UNDEFINED, 0, 0, 7, INT_MAX };

	return colors[datum(salt, pe, 0) % COUNT_OF(colors)];
}

static int key_of(uint64_t salt, int pe)
{
	static const int keys[] = { INT_MIN, -1, 0, 0, INT_MAX };

	return keys[datum(salt, pe, 1) % COUNT_OF(keys)];
}

static int rank_of(uint64_t salt, int pe)
{
	int rank = 0;

	for (int other = 0; other < npes; other++)
		rank += color_of(salt, other) == color_of(salt, pe) &&
			(key_of(salt, other) == key_of(salt, pe) ?
				 other < pe :
				 key_of(salt, other) < key_of(salt, pe));
	return rank;
}

static void color_round(size_t number)
{
	uint64_t salt = test_random(&dice) + number;
	int color = color_of(salt, me), size = 0;
	static int members[MOST_PES];
	shmem_team_t made;

	CHECK(!shmemx_team_split_color(team, color, key_of(salt, me), &made));
	CHECK((made == SHMEM_TEAM_INVALID) == (color == SHMEMX_COLOR_UNDEFINED));
	if (made == SHMEM_TEAM_INVALID)
		return;
	CHECK(!shmem_int_fcollect(made, members, &me, 1));
	for (int pe = 0; pe < npes; pe++) {
		int rank = color_of(salt, pe) == color ? rank_of(salt, pe) : -1;

		CHECK(shmem_team_translate_pe(team, pe, made) == rank);
		CHECK(rank < 0 || members[rank] == pe);
		size += rank >= 0;
	}
	CHECK(shmem_team_n_pes(made) == size && shmem_team_my_pe(made) == rank_of(salt, me));
	shmem_team_destroy(made);
}

static void colors(const char *rounds)
{
	on_teams(color_round, (size_t)atoi(rounds));
}

/* Parts pass different numbers of barriers, so none can be waiting for another. */
static void check_barrier(shmemx_level_t level, int first, int size)
{
	static int arrivals[SHMEMX_LEVEL_HOST + 1];

	for (int turn = 1; turn < 20 + first; turn++) {
		shmem_int_atomic_inc(&arrivals[level], first);
		CHECK(!shmemx_level_barrier(level));
		CHECK(shmem_int_atomic_fetch(&arrivals[level], first) == turn * size);
		CHECK(!shmemx_level_barrier(level));
	}
}

/* @sizes has a digit for each level: how many consecutive PEs share a part. */
static void levels(const char *sizes)
{
	for (int pe = 0; pe < npes; pe++) {
		shmemx_level_t level = SHMEMX_LEVEL_SELF;

		while (pe / (sizes[level] - '0') != me / (sizes[level] - '0'))
			level++;
		CHECK(shmemx_pe_distance(pe) == level);
	}
	for (shmemx_level_t level = SHMEMX_LEVEL_SELF; level <= SHMEMX_LEVEL_HOST; level++) {
		int size = sizes[level] - '0', first = me - me % size;
		shmem_team_t part;

		check_barrier(level, first, size);
		CHECK(!shmemx_team_split_level(WORLD, level, &part));
		CHECK(shmem_team_n_pes(part) == size);
		for (int rank = 0; rank < size; rank++)
			CHECK(shmem_team_translate_pe(part, rank, WORLD) == first + rank);
		shmem_team_destroy(part);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "colors", colors },
						  { "levels", levels },
						  { 0 } };

	return run_in_job(cases, argc, argv);
}
