// SPDX-License-Identifier: MIT
/* Jobs that hang, or seem to. */
#include <shmem.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "cases.h"

static long flag, locks[2];

/* PE 2 is late for a barrier, in the way that @how names. */
static void late(const char *how)
{
	time_t began = time(NULL);

	if (shmem_my_pe() == 2) {
		printf("%d\n", getpid());
		fflush(stdout);
		if (!strcmp(how, "stopped"))
			raise(SIGSTOP);
		while (!strcmp(how, "computing"))
			__asm__ volatile("");
		while (!strcmp(how, "slow") && time(NULL) < began + 3)
			continue;
		if (!strcmp(how, "waiting"))
			shmem_long_wait_until(&flag, SHMEM_CMP_GE, 7);
	}
	shmem_barrier_all();
}

static void in_team(const char *unused)
{
	shmem_team_t odd;

	(void)unused;
	CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, 2, 2, NULL, 0, &odd));
	if (shmem_my_pe() == 1)
		shmem_team_sync(odd);
	pause();
}

static void lock_cycle(const char *unused)
{
	(void)unused;
	shmem_set_lock(&locks[shmem_my_pe()]);
	shmem_barrier_all();
	shmem_set_lock(&locks[1 - shmem_my_pe()]);
}

static void on_flag(const char *distinct)
{
	shmem_long_wait_until(&flag, SHMEM_CMP_EQ, *distinct ? 1 + shmem_my_pe() : 1);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "late", late },
						  { "in-team", in_team },
						  { "lock-cycle", lock_cycle },
						  { "on-flag", on_flag },
						  { 0 } };
	int status;

	shmem_init();
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
