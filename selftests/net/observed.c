// SPDX-License-Identifier: MIT
/* Jobs for oshrun to trace and to ask, on hosts whose clocks differ. */
#include <sys/syscall.h>
#include <time.h>

#include "start.h"

#define TURNS 3
#define TURN_US 30000

static int64_t drifts_from;

/* With DRIFT set, the library's clock runs a quarter too fast. It is for one PE of a host. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	int err = (int)syscall(SYS_clock_gettime, clock, time);
	int64_t now = time->tv_sec * 1000000000 + time->tv_nsec;

	if (clock == CLOCK_MONOTONIC && drifts_from) {
		now += (now - drifts_from) / 4;
		*time = (struct timespec){ now / 1000000000, now % 1000000000 };
	}
	return err;
}

/* No two regions overlap, and each takes TURN_US or more. */
static void take_turns(const char *unused)
{
	(void)unused;
	for (int turn = 0; turn < TURNS * npes; turn++) {
		if (turn % npes == me) {
			shmemx_region_begin("turn");
			usleep(TURN_US);
			shmemx_region_end();
		}
		shmem_barrier_all();
	}
}

/* The first and last PEs sleep until the file at @path exists, and must not be woken early. */
static void linger(const char *path)
{
	printf("PE %d is ready as process %d\n", me, getpid());
	fflush(stdout);
	while ((!me || me == last) && access(path, F_OK))
		CHECK(!usleep(100000));
	shmem_barrier_all();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "turns", take_turns },
						  { "linger", linger },
						  {} };
	struct timespec now;

	if (getenv("DRIFT") && !clock_gettime(CLOCK_MONOTONIC, &now))
		drifts_from = now.tv_sec * 1000000000 + now.tv_nsec;
	return run_job(cases, argc, argv);
}
