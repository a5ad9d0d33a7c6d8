// SPDX-License-Identifier: MIT
/* Jobs of 4 PEs that lose one, under oshrun --survive. The argument is the PE that dies. */
#include <shmemx.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <unistd.h>

#include "job_cases.h"

#define WORLD SHMEM_TEAM_WORLD
#define FOREVER SHMEMX_NO_DEADLINE

static long flag, lock, secret;

static int number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

static void die_if(int pe)
{
	if (me == pe)
		raise(SIGKILL);
}

static void await_death(void)
{
	CHECK(shmemx_long_wait_until_timed(&flag, SHMEM_CMP_EQ, -1, FOREVER) ==
	      SHMEMX_ERR_PE_FAILED);
}

/* Everything must work over the survivors. */
static void recover_from(int victim)
{
	shmem_team_t team;
	long *numbers;
	int dead[2];

	CHECK(!shmemx_shrink(&team) && shmem_team_n_pes(team) == 3);
	CHECK(shmemx_dead_pes(dead, 2) == 1 && dead[0] == victim);
	CHECK(shmem_team_my_pe(team) == me - (me > victim));
	CHECK(shmem_team_sync(WORLD) == SHMEMX_ERR_PE_FAILED);
	numbers = shmem_malloc(4 * MIB);
	CHECK(numbers);
	numbers[0] = me;
	CHECK(!shmem_long_sum_reduce(team, numbers + 1, numbers, 1) && numbers[1] == 6 - victim);
	shmem_set_lock(&lock);
	shmem_clear_lock(&lock);
	shmem_barrier_all();
	shmem_free(numbers);
	shmem_team_destroy(team);
}

static void before_barrier(const char *victim)
{
	long *block = shmem_malloc(sizeof(*block));

	*block = 100 + me;
	secret = 200 + me;
	die_if(number(victim));
	CHECK(shmem_team_sync(WORLD) == SHMEMX_ERR_PE_FAILED);
	CHECK(!shmem_malloc(64));
	recover_from(number(victim));
	CHECK(shmem_long_g(block, number(victim)) == 100 + number(victim));
	CHECK(shmem_long_g(&secret, number(victim)) == 200 + number(victim));
}

/* It has arrived, so that barrier passes on all; the next fails on all. */
static void in_barrier(const char *victim)
{
	if (me == number(victim))
		shmemx_barrier_arrive(WORLD);
	die_if(number(victim));
	await_death();
	CHECK(!shmem_team_sync(WORLD));
	CHECK(shmemx_barrier_timed(WORLD, FOREVER) == SHMEMX_ERR_PE_FAILED);
	recover_from(number(victim));
}

static void with_lock(const char *victim)
{
	if (me == number(victim))
		shmem_set_lock(&lock);
	shmem_barrier_all();
	die_if(number(victim));
	CHECK(shmemx_set_lock_timed(&lock, FOREVER) == SHMEMX_ERR_PE_FAILED);
	recover_from(number(victim));
}

static void lock_taken_over(const char *victim)
{
	if (me == number(victim))
		shmem_set_lock(&lock);
	shmem_barrier_all();
	die_if(number(victim));
	shmem_set_lock(&lock);
	shmem_clear_lock(&lock);
	recover_from(number(victim));
}

/* The victim is not PE 0. Its alarm kills it in the queue, which must not stay blocked. */
static void queued_for_lock(const char *victim)
{
	if (me == 0)
		shmem_set_lock(&lock);
	shmem_barrier_all();
	if (me == number(victim)) {
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 50000 }, NULL);
		shmem_set_lock(&lock);
	}
	await_death();
	if (me == 0)
		shmem_clear_lock(&lock);
	recover_from(number(victim));
}

/* The victim is PE 0. PE 3 waits only for the living, but for one that has gone to recover. */
static void other_team(const char *victim)
{
	shmem_team_t pair;

	CHECK(!shmem_team_split_strided(WORLD, 2, 1, 2, NULL, 0, &pair));
	die_if(number(victim));
	if (me == 3)
		CHECK(shmem_team_sync(pair) == SHMEMX_ERR_PE_FAILED);
	else
		await_death();
	recover_from(number(victim));
	CHECK(me < 2 || !shmem_team_sync(pair));
	shmem_team_destroy(pair);
}

static void by_exec(const char *victim)
{
	if (me == number(victim))
		execlp("sleep", "sleep", "600", NULL);
	await_death();
	recover_from(number(victim));
}

static int go_on(const struct shmemx_error *error, void *victim)
{
	CHECK(error->code == SHMEMX_ERR_PE_FAILED && error->pe == number(victim));
	flag++;
	return SHMEMX_CONTINUE;
}

static void handled(const char *victim)
{
	shmemx_set_error_handler(go_on, (void *)victim);
	die_if(number(victim));
	shmem_barrier_all();
	CHECK(flag == 1);
	recover_from(number(victim));
}

static void plain_barrier(const char *victim)
{
	die_if(number(victim));
	shmem_barrier_all();
}

static void plain_wait(const char *victim)
{
	die_if(number(victim));
	shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
}

/* A tracer keeps the dead PE from its parent for a while, as the freeing of a large heap would. */
static void slow_death(const char *victim)
{
	pid_t pe = getpid();
	int traced[2];
	char byte;

	if (me == number(victim)) {
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		CHECK(!pipe(traced));
		if (!fork()) {
			if (!ptrace(PTRACE_SEIZE, pe, NULL, NULL) && !close(traced[1]))
				usleep(800000);
			_exit(0);
		}
		CHECK(!close(traced[1]) && !read(traced[0], &byte, 1));
	}
	plain_wait(victim);
}

static void active_set(const char *victim)
{
	static long psync[SHMEM_SYNC_SIZE];

	die_if(number(victim));
	if (me < 3)
		shmem_barrier(0, 0, 3, psync);
}

static void unnoticed(const char *victim)
{
	die_if(number(victim));
}

static void nobody(const char *unused)
{
	shmem_team_t team;

	(void)unused;
	CHECK(!shmemx_shrink(&team) && shmem_team_n_pes(team) == 4 && !shmemx_dead_pes(NULL, 0));
	CHECK(!shmem_team_sync(team) && !shmem_team_sync(WORLD));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "before-barrier", before_barrier },
						  { "in-barrier", in_barrier },
						  { "with-lock", with_lock },
						  { "lock-taken-over", lock_taken_over },
						  { "queued-for-lock", queued_for_lock },
						  { "other-team", other_team },
						  { "by-exec", by_exec },
						  { "handled", handled },
						  { "plain-barrier", plain_barrier },
						  { "plain-wait", plain_wait },
						  { "slow-death", slow_death },
						  { "active-set", active_set },
						  { "unnoticed", unnoticed },
						  { "nobody", nobody },
						  { 0 } };

	return run_job_case(cases, argc, argv);
}
