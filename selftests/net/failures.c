// SPDX-License-Identifier: MIT
/* Jobs that go wrong, or wait for the test to break their hosts. */
#include "start.h"

#define COUNT 20000

static long source[COUNT], dest[COUNT], flag;

static void say_ready(void)
{
	printf("PE %d is ready as process %d\n", me, getpid());
	fflush(stdout);
}

/* Every result is checked, so a broken link cannot pass for data. */
static void reduce_for_ever(const char *unused)
{
	(void)unused;
	for (long round = 0;; round++) {
		for (int i = 0; i < COUNT; i++)
			source[i] = round + i;
		CHECK(!shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, COUNT));
		for (int i = 0; i < COUNT; i++)
			CHECK(dest[i] == npes * (round + i));
		if (round == 3)
			say_ready();
	}
}

/* Nothing is under way, so only a probe can find the loss. */
static void wait_for_ever(const char *unused)
{
	(void)unused;
	shmem_long_atomic_fetch(&flag, last - me);
	say_ready();
	shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
}

static void straggler(const char *unused)
{
	(void)unused;
	while (me == last)
		pause();
	shmem_barrier_all();
}

static void lock_cycle(const char *unused)
{
	static long locks[2];

	(void)unused;
	shmem_set_lock(&locks[me]);
	shmem_barrier_all();
	shmem_set_lock(&locks[!me]);
}

static void mismatch(const char *unused)
{
	(void)unused;
	if (me == last)
		shmem_malloc(64);
	else
		shmem_barrier_all();
}

static void bad_address(const char *unused)
{
	long on_stack = 0;

	(void)unused;
	if (!me)
		shmem_long_p(&on_stack, 1, last);
	for (;;)
		pause();
}

static void global_exit(const char *status)
{
	printf("PE %d was here\n", me);
	shmem_barrier_all();
	if (me == last)
		shmem_global_exit((int)strtol(status, NULL, 10));
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "reduce", reduce_for_ever },	{ "wait", wait_for_ever },
		{ "straggler", straggler },	{ "lock-cycle", lock_cycle },
		{ "mismatch", mismatch },	{ "bad-address", bad_address },
		{ "global-exit", global_exit }, {},
	};

	return run_job(cases, argc, argv);
}
