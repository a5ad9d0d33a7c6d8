// SPDX-License-Identifier: MIT
/*
 * A random mix of transfers, locks and collectives, in which a timer kills or stops PEs.
 *
 *	chaos kill|stop|survive PE MICROSECONDS [PE MICROSECONDS]
 *
 * It never ends by itself, unless it has survived all those deaths.
 */
#include <shmemx.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>

#include "cases.h"

#define LONGS 40000
#define FOREVER SHMEMX_NO_DEADLINE

static long lock, owner, turn, source[LONGS], dest[LONGS], inbox[LONGS];
static shmem_team_t team = SHMEM_TEAM_WORLD;
static bool surviving;
static uint64_t dice; /* alike on all PEs */

static void doom(int signo, const char *microseconds)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = signo };
	long delay = strtol(microseconds, NULL, 10) + 1;
	struct itimerspec when = { .it_value = { delay / 1000000, delay % 1000000 * 1000 } };
	timer_t timer;

	CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	CHECK(!timer_settime(timer, 0, &when, NULL));
}

static int neighbour(void)
{
	int next = (shmem_team_my_pe(team) + 1) % shmem_team_n_pes(team);

	return shmem_team_translate_pe(team, next, SHMEM_TEAM_WORLD);
}

static size_t some(void)
{
	return 1 + test_random(&dice) % (test_random(&dice) % 2 ? 8 : LONGS);
}

/* The steps return whether all went well. */

static bool pass_data(void)
{
	size_t count = some();
	long stamp = (long)test_random(&dice);

	source[count - 1] = stamp;
	shmem_long_put_nbi(inbox, source, count, neighbour());
	shmem_fence();
	shmem_long_atomic_set(&turn, stamp, neighbour());
	if (!surviving)
		shmem_long_wait_until(&turn, SHMEM_CMP_EQ, stamp);
	else if (shmemx_long_wait_until_timed(&turn, SHMEM_CMP_EQ, stamp, FOREVER))
		return false;
	CHECK(inbox[count - 1] == stamp);
	return !shmemx_barrier_timed(team, FOREVER);
}

static bool take_lock(void)
{
	if (!surviving)
		shmem_set_lock(&lock);
	else if (shmemx_set_lock_timed(&lock, FOREVER))
		return false;
	shmem_long_atomic_set(&owner, shmem_my_pe(), 0);
	shmem_long_get(dest, source, LONGS / 8, neighbour());
	CHECK(shmem_long_atomic_fetch(&owner, 0) == shmem_my_pe());
	shmem_clear_lock(&lock);
	return true;
}

static bool reduce(void)
{
	long size = shmem_team_n_pes(team);
	size_t count = some();

	source[count - 1] = shmem_team_my_pe(team);
	if (shmem_long_sum_reduce(team, dest, source, count))
		return false;
	CHECK(dest[count - 1] == size * (size - 1) / 2);
	return true;
}

static bool broadcast(void)
{
	int root = (int)(test_random(&dice) % (uint64_t)shmem_team_n_pes(team));
	size_t count = some();

	source[count - 1] = shmem_team_my_pe(team);
	if (shmem_long_broadcast(team, dest, source, count, root))
		return false;
	CHECK(dest[count - 1] == root);
	return true;
}

/* Allocators that had drifted apart would give different addresses, which the free refuses. */
static bool allocate(void)
{
	void *block = shmem_malloc(64 * some());

	shmem_free(block);
	return block;
}

static bool split(void)
{
	shmem_team_t evens;

	if (shmem_team_split_strided(team, 0, 2, (shmem_team_n_pes(team) + 1) / 2, NULL, 0, &evens))
		return false;
	if (evens != SHMEM_TEAM_INVALID && shmem_team_sync(evens))
		return false;
	shmem_team_destroy(evens);
	return true;
}

static void recover(void)
{
	static uint64_t recoveries;
	shmem_team_t old = team;

	CHECK(surviving && !shmemx_shrink(&team));
	if (old != SHMEM_TEAM_WORLD)
		shmem_team_destroy(old);
	dice = test_seed() + 1000 * ++recoveries;
}

static void run(int deaths)
{
	static bool (*const steps[])(void) = { pass_data, take_lock, reduce,
					       broadcast, allocate,  split };
	int dead[2];

	dice = test_seed();
	for (int after = 0; after < 30; after += shmemx_dead_pes(dead, 2) == deaths)
		if (!steps[test_random(&dice) % (sizeof(steps) / sizeof(steps[0]))]()) {
			recover();
			after = 0;
		}
	if (shmem_team_my_pe(team) == 0)
		printf("survived %d %d\n", dead[0], dead[deaths - 1]);
}

static void plant(int signo, char **victims)
{
	const char *me = getenv("OSHRUN_PE");

	for (; me && victims[0] && victims[1]; victims += 2)
		if (!strcmp(victims[0], me))
			doom(signo, victims[1]);
}

int main(int argc, char **argv)
{
	bool early = argc > 1 && !strcmp(argv[1], "kill");

	CHECK(argc == 4 || argc == 6);
	surviving = !strcmp(argv[1], "survive");
	if (early)
		plant(SIGKILL, argv + 2);
	shmem_init();
	if (!early)
		plant(surviving ? SIGKILL : SIGSTOP, argv + 2);
	run(argc / 2 - 1);
	shmem_finalize();
	return 0;
}
