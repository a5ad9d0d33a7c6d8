/* SPDX-License-Identifier: MIT */
/* What these tests share: dice that fall alike on all PEs, buffers, and a choice of teams. */
#ifndef SELFTESTS_AI_COMMON_H
#define SELFTESTS_AI_COMMON_H

#include <shmem.h>
#include <shmemx.h>
#include <stdbool.h>

#include "../lib/cases.h"

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define WORLD SHMEM_TEAM_WORLD
#ifndef MOST_PES
#define MOST_PES 16
#endif
#define ROOM (2 * MIB)
#define POISON 0xa5

/* The team under test, our rank in it, and its size */
static shmem_team_t team;
static int me, npes;
static uint64_t dice;
static unsigned char *source, *dest, *private; /* ROOM bytes each */

static inline size_t roll(size_t sides)
{
	return test_random(&dice) % sides;
}

/* Any PE can work out what any other holds. */
static inline uint64_t datum(uint64_t salt, int pe, size_t i)
{
	uint64_t x = (salt + i * MOST_PES + (uint64_t)pe) * 0x9e3779b97f4a7c15ULL;

	x = (x ^ x >> 32) * 0xd6e8feb86659fd93ULL;
	return x ^ x >> 32;
}

/* None, a few, about what a scratch holds, or several pieces */
static inline size_t roll_count(void)
{
	static const size_t most[] = { 1, 4, 40, 300, 5000 };

	return roll(most[roll(COUNT_OF(most))]);
}

static inline void fill(unsigned char *bytes, uint64_t salt, int pe, size_t count)
{
	for (size_t i = 0; i < count; i++)
		bytes[i] = (unsigned char)datum(salt, pe, i);
}

/* Whether @bytes are those that fill() gives PE @pe from @first on */
static inline bool holds(const unsigned char *bytes, uint64_t salt, int pe, size_t first,
			 size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (bytes[i] != (unsigned char)datum(salt, pe, first + i))
			return false;
	return true;
}

static inline bool untouched(const unsigned char *bytes, size_t count)
{
	return !count || (*bytes == POISON && !memcmp(bytes, bytes + 1, count - 1));
}

static inline void use_team(shmem_team_t handle)
{
	team = handle;
	me = shmem_team_my_pe(team);
	npes = shmem_team_n_pes(team);
}

/* Gives every setting a new value: either end of its range, "off", or any in between. */
static inline void retune(void)
{
	static uint64_t state;
	struct shmemx_setting setting;

	state = state ?: ~test_seed();
	for (int index = 0; !shmemx_tuning_get(index, &setting); index++) {
		uint64_t how = test_random(&state) % 8;
		uint64_t value = setting.least << test_random(&state) % 8;

		value += how & 1 ? test_random(&state) % value : 0;
		value = how == 0			? setting.least :
			how < 3 || value > setting.most ? setting.most :
							  value;
		if (how != 1 || shmemx_tuning_set(setting.name, SIZE_MAX))
			CHECK(!shmemx_tuning_set(setting.name, value));
	}
}

/* Runs @round on the world, and then on two uneven teams at once, whose order is reversed. */
static inline void on_teams(void (*round)(size_t number), size_t rounds)
{
	shmem_team_t part;

	CHECK(!shmemx_team_split_color(WORLD, me % 3 == 1, -me, &part));
	for (size_t i = 0; i < 2 * rounds; i++) {
		if (getenv("RETUNE") && i % 3 == 0)
			retune();
		use_team(i < rounds ? WORLD : part);
		round(i < rounds ? i : i - rounds);
	}
	shmem_team_destroy(part);
	use_team(WORLD);
}

static inline int run_in_job(const struct test_case *cases, int argc, char **argv)
{
	int status, provided;

	shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
	use_team(WORLD);
	dice = test_seed();
	source = shmem_malloc(ROOM);
	dest = shmem_malloc(ROOM);
	private = malloc(ROOM);
	CHECK(npes <= MOST_PES && source && dest && private);
	status = run_case(cases, argc, argv);
	shmem_free(dest);
	shmem_free(source);
	shmem_finalize();
	free(private);
	return status;
}

#endif
