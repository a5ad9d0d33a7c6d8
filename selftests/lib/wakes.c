// SPDX-License-Identifier: MIT
/* Wake-ups that a sleeper's timeout would make up for, so that only the system calls show them. */
#include <dlfcn.h>
#include <linux/futex.h>
#include <shmemx.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "job_cases.h"

/* The futexes on which this thread last slept, and last woke others */
static __thread long slept_on, woke;

/* Takes the place of the C library's, through which the library reaches its futexes. */
__attribute__((no_sanitize("address"))) long syscall(long number, ...)
{
	long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long arg[6];
	va_list args;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		arg[i] = va_arg(args, long);
	va_end(args);
	if (number == SYS_futex && (int)arg[1] == FUTEX_WAIT_BITSET)
		slept_on = arg[0];
	if (number == SYS_futex && (int)arg[1] == FUTEX_WAKE_BITSET)
		woke = arg[0];
	return next(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

/* Under --survive, a younger claim sleeps beside a free lock until the older one has gone. */
static void give_up_lock(const char *unused)
{
	static long lock;

	(void)unused;
	if (me == 0)
		shmem_set_lock(&lock);
	shmem_barrier_all();
	/* On a busy machine the deadline may pass before the first sleep. */
	for (slept_on = 0; me == 1 && !slept_on;) {
		woke = 0;
		CHECK(shmemx_set_lock_timed(&lock, shmemx_deadline(0.05)) == SHMEMX_ERR_TIMEOUT);
	}
	CHECK(me != 1 || woke == slept_on);
	shmem_barrier_all();
	if (me == 0)
		shmem_clear_lock(&lock);
}

/* An addition of 0 wakes PE 1 once that sleeps, and leaves it waiting. */
static void held_atomic(const char *where)
{
	static long statics[2];
	long *words = strcmp(where, "static") ? shmem_calloc(2, sizeof(long)) : statics;

	shmem_barrier_all();
	if (me == 1) {
		shmem_long_wait_until(&words[1], SHMEM_CMP_EQ, 1);
		return;
	}
	shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
	woke = 0;
	for (int tries = 0; !woke; tries++) {
		CHECK(tries < 2000);
		usleep(5000);
		shmem_long_atomic_add(&words[0], 0, 1);
		shmem_quiet();
		CHECK(!woke);
		shmem_long_atomic_add(&words[1], 0, 1);
		shmem_quiet();
	}
	shmem_long_atomic_inc(&words[1], 1);
	shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "give-up-lock", give_up_lock },
						  { "held-atomic", held_atomic },
						  { 0 } };

	return run_job_case(cases, argc, argv);
}
