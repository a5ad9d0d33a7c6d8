// SPDX-License-Identifier: MIT
/* Split barriers, routines with a deadline, the error handler and the breakpoint. */
#include <shmemx.h>
#include <unistd.h>

#include "job_cases.h"

#define WORLD SHMEM_TEAM_WORLD

static long flag, data, lock, inside, entries;

static shmemx_deadline_t soon(void)
{
	return shmemx_deadline(0.01);
}

/* The others pass a plain barrier while PE 0, which has only arrived, stays away from the team. */
static void split(const char *unused)
{
	(void)unused;
	for (long round = 1; round <= 50; round++) {
		if (me) {
			shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
			shmem_barrier_all();
			CHECK(shmem_long_g(&data, 1) == round);
			shmem_long_atomic_inc(&entries, 0);
			continue;
		}
		shmem_long_p(&data, round, 1);
		shmemx_barrier_arrive(WORLD);
		CHECK(shmemx_barrier_test(WORLD) == 0);
		for (int pe = 1; pe < shmem_n_pes(); pe++)
			shmem_long_atomic_set(&flag, round, pe);
		shmem_long_wait_until(&entries, SHMEM_CMP_EQ, round * (shmem_n_pes() - 1));
		CHECK(round % 2 ? shmemx_barrier_test(WORLD) == 1 :
				  !shmemx_barrier_wait(WORLD, SHMEMX_NO_DEADLINE));
	}
}

/* Whichever way each PE takes, nobody leaves a barrier before all have come. */
static void any_way(const char *unused)
{
	uint64_t dice = test_seed() + (uint64_t)me;

	(void)unused;
	for (long round = 1; round <= 300; round++) {
		shmem_long_atomic_inc(&entries, 0);
		switch (test_random(&dice) % 3) {
		case 0:
			shmem_barrier_all();
			break;
		case 1:
			shmemx_barrier_arrive(WORLD);
			while (shmemx_barrier_test(WORLD) != 1)
				usleep(1);
			break;
		default:
			while (shmemx_barrier_timed(WORLD, shmemx_deadline(2e-5)))
				usleep(1);
		}
		CHECK(shmem_long_atomic_fetch(&entries, 0) >= round * shmem_n_pes());
	}
}

static void expire(const char *unused)
{
	shmemx_deadline_t deadline = soon();
	static short narrow = -1;

	(void)unused;
	if (me == 1) {
		shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
		shmem_long_atomic_set(&flag, 2, 0);
		shmem_barrier_all();
		return;
	}
	CHECK(shmemx_long_wait_until_timed(&flag, SHMEM_CMP_EQ, 2, deadline) == SHMEMX_ERR_TIMEOUT);
	CHECK(shmemx_deadline(0) >= deadline);
	CHECK(!shmemx_short_wait_until_timed(&narrow, SHMEM_CMP_LT, 0, shmemx_deadline(-1)));
	CHECK(shmemx_barrier_timed(WORLD, soon()) == SHMEMX_ERR_TIMEOUT);
	CHECK(shmemx_barrier_timed(WORLD, soon()) == SHMEMX_ERR_TIMEOUT);
	shmem_long_atomic_set(&flag, 1, 1);
	CHECK(!shmemx_long_wait_until_timed(&flag, SHMEM_CMP_EQ, 2, shmemx_deadline(1e30)));
	CHECK(!shmemx_barrier_timed(WORLD, SHMEMX_NO_DEADLINE));
}

static void give_up_lock(const char *unused)
{
	(void)unused;
	if (me == 0)
		shmem_set_lock(&lock);
	shmem_barrier_all();
	for (int i = 0; me && i < 100; i++)
		CHECK(shmemx_set_lock_timed(&lock, shmemx_deadline(i ? 0 : 0.01)) ==
		      SHMEMX_ERR_TIMEOUT);
	shmem_barrier_all();
	if (me == 0)
		shmem_clear_lock(&lock);
	shmem_barrier_all();
	if (me == 1) {
		CHECK(!shmem_test_lock(&lock));
		shmem_clear_lock(&lock);
	}
}

static void random_locks(const char *unused)
{
	uint64_t dice = test_seed() + (uint64_t)me;
	static long ours, all;

	(void)unused;
	for (int i = 0; i < 1000; i++) {
		double patience = (double)(test_random(&dice) % 40) * 1e-6;

		if (test_random(&dice) % 4 == 0)
			shmem_set_lock(&lock);
		else if (shmemx_set_lock_timed(&lock, shmemx_deadline(patience)))
			continue;
		CHECK(shmem_long_atomic_fetch_inc(&inside, 0) == 0);
		if (test_random(&dice) % 8 == 0)
			usleep(1);
		shmem_long_p(&entries, shmem_long_g(&entries, 0) + 1, 0);
		shmem_long_atomic_add(&inside, -1, 0);
		shmem_clear_lock(&lock);
		ours++;
	}
	shmem_long_sum_reduce(WORLD, &all, &ours, 1);
	CHECK(shmem_long_g(&entries, 0) == all);
	CHECK(me || !shmem_test_lock(&lock));
}

static int on_timeout(const struct shmemx_error *error, void *verdict)
{
	static int calls;

	CHECK(error->size == sizeof(*error) && error->code == SHMEMX_ERR_TIMEOUT);
	printf("%s waits for PE %d\n", error->call, error->pe);
	CHECK(strstr(error->message, "PE 1 has not arrived") && error->seconds > 0);
	if (++calls < 2)
		return SHMEMX_CONTINUE;
	if (!strcmp(verdict, "end"))
		return SHMEMX_END_JOB;
	shmem_long_atomic_set(&flag, 1, 1);
	return SHMEMX_CONTINUE;
}

/* PE 1's deadline stands in for the job's limit. */
static void handler(const char *verdict)
{
	shmemx_set_error_handler(on_timeout, (void *)verdict);
	if (me == 1)
		CHECK(!shmemx_long_wait_until_timed(&flag, SHMEM_CMP_EQ, 1, shmemx_deadline(600)));
	shmem_barrier_all();
}

static void breakpoint(const char *unused)
{
	(void)unused;
	shmemx_breakpoint();
	printf("PE %d goes on\n", me);
}

static void misuse(const char *how)
{
	if (me)
		pause();
	if (!strcmp(how, "wait"))
		shmemx_barrier_wait(WORLD, 0);
	shmemx_barrier_arrive(WORLD);
	if (!strcmp(how, "twice"))
		shmemx_barrier_arrive(WORLD);
	shmem_barrier_all();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "split", split },
						  { "any-way", any_way },
						  { "expire", expire },
						  { "give-up-lock", give_up_lock },
						  { "random-locks", random_locks },
						  { "handler", handler },
						  { "breakpoint", breakpoint },
						  { "misuse", misuse },
						  { 0 } };

	return run_job_case(cases, argc, argv);
}
