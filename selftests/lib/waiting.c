// SPDX-License-Identifier: MIT
/* How PEs wait. These count and compare CPU use; none depends on how fast the machine is. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <shmem.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "cases.h"

static long flag, lock, data[8], psync[SHMEM_SYNC_SIZE];
static int pid;

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static struct rusage usage(void)
{
	struct rusage now;

	getrusage(RUSAGE_THREAD, &now);
	return now;
}

/* An emulator's clock also counts its own slowness, and the time that the host takes from it. */
static bool emulated(void)
{
	return strtol(getenv("SLOW") ?: "1", NULL, 10) > 2;
}

static long preemptions(void)
{
	return usage().ru_nivcsw + usage().ru_nvcsw;
}

/* PEs that share a CPU hand it over: one that spun would use whole time slices for each barrier. */
static void crowded(const char *unused)
{
	const int rounds = 2000;
	double cpu = seconds(CLOCK_THREAD_CPUTIME_ID);
	long switches = preemptions();

	(void)unused;
	for (int i = 0; i < rounds; i++) {
		shmem_long_atomic_inc(&flag, 0);
		shmem_barrier_all();
	}
	CHECK(shmem_long_g(&flag, 0) == (long)rounds * shmem_n_pes());
	switches = preemptions() - switches;
	cpu = seconds(CLOCK_THREAD_CPUTIME_ID) - cpu;
	/* The shortest time slice of any kernel is 0.75 ms. */
	CHECK(switches > 0 && (emulated() || cpu / (double)switches < 0.0005));
}

static void wait_in(const char *what)
{
	if (!strcmp(what, "barrier"))
		shmem_barrier_all();
	else if (!strcmp(what, "active-set"))
		shmem_barrier(0, 1, 2, psync);
	else if (!strcmp(what, "lock"))
		shmem_set_lock(&lock);
	else
		shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
}

static void release_from(const char *what)
{
	if (!strcmp(what, "lock"))
		shmem_clear_lock(&lock);
	else if (!strcmp(what, "put"))
		shmem_long_p(&flag, 1, 2);
	else if (!strcmp(what, "atomic"))
		shmem_long_atomic_inc(&flag, 2);
	else
		wait_in(what);
}

/* PE 2 waits for PE 0, and sleeps through nearly all of it. */
static void long_wait(const char *what)
{
	double cpu, wall;
	long sleeps;

	if (shmem_my_pe() == 0)
		shmem_set_lock(&lock);
	shmem_barrier_all();
	cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
	wall = seconds(CLOCK_MONOTONIC);
	sleeps = usage().ru_nvcsw;
	if (shmem_my_pe() == 0) {
		usleep(600000);
		release_from(what);
	} else if (shmem_my_pe() == 2 || !strcmp(what, "barrier")) {
		wait_in(what);
		CHECK(usage().ru_nvcsw > sleeps + 1);
		CHECK(emulated() || seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu <
					    (seconds(CLOCK_MONOTONIC) - wall) / 3);
	}
}

static char state_of(int process)
{
	char path[64], line[256] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", process);
	file = fopen(path, "r");
	CHECK(file && fgets(line, sizeof(line), file) && !fclose(file));
	return strrchr(line, ')')[2];
}

static void one_sided_calls(long *heap)
{
	long values[8] = { 1, 2, 3, 4, 5, 6, 7, 8 }, back[8];

	for (long *at = heap; at; at = at == heap ? data : NULL) {
		shmem_long_put(at, values, 8, 1);
		shmem_fence();
		shmem_long_p(at, 10, 1);
		shmem_quiet();
		CHECK(shmem_long_atomic_fetch_add(at, 5, 1) == 10);
		CHECK(shmem_long_atomic_compare_swap(at, 15, 16, 1) == 15);
		shmem_long_get(back, at, 8, 1);
		CHECK(back[0] == 16 && back[7] == 8 && shmem_long_g(at + 1, 1) == 2);
	}
	shmem_set_lock(&lock);
	shmem_clear_lock(&lock);
}

/* A stopped process can help even less than one that sleeps or computes. */
static void stopped_target(const char *unused)
{
	long *heap = shmem_calloc(8, sizeof(long));
	int target;

	(void)unused;
	pid = getpid();
	shmem_barrier_all();
	if (shmem_my_pe() == 1) {
		raise(SIGSTOP);
		CHECK(heap[0] == 16 && data[0] == 16);
		return;
	}
	target = shmem_int_g(&pid, 1);
	while (state_of(target) != 'T')
		usleep(1000);
	one_sided_calls(heap);
	CHECK(state_of(target) == 'T' && !kill(target, SIGCONT));
}

/* The filter kills PE 0 at any system call but its exit. */
static void no_system_call(const char *unused)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog filter = { 4, code };
	long *heap = shmem_calloc(8, sizeof(long));

	(void)unused;
	if (shmem_my_pe() == 0) {
		CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
		CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
		for (int i = 0; i < 1000; i++)
			one_sided_calls(heap);
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "crowded", crowded },
						  { "long-wait", long_wait },
						  { "stopped-target", stopped_target },
						  { "no-system-call", no_system_call },
						  { 0 } };
	int status;

	shmem_init();
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
