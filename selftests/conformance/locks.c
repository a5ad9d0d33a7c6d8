// SPDX-License-Identifier: MIT
/* Distributed locks. */
#include "harness.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#define ROUNDS 30
#define GUARDED_BYTES 70000

static long *zeroed_lock(const struct space *space)
{
	long *lock = (long *)space->source;

	*lock = 0;
	memset(lock + 1, UNTOUCHED, sizeof(*lock));
	shmem_barrier_all();
	return lock;
}

/* Nothing but the unlock completes the puts, and the next holder reads them back. */
static void update_guarded_data(const struct space *space, long *turns)
{
	static char copy[GUARDED_BYTES];
	long turn = shmem_long_g(turns, 0);

	shmem_getmem(copy, space->dest, sizeof(copy), npes - 1);
	CHECK(!memcmp(copy, noise(turn, 0), sizeof(copy)));
	shmem_putmem_nbi(space->dest, noise(turn + 1, 0), sizeof(copy), npes - 1);
	shmem_long_p(turns, turn + 1, 0);
}

static void excludes_and_completes(void)
{
	static long turns[UNMIXED_SPACES];

	for (int s = 0; s < UNMIXED_SPACES; s++) {
		long *lock;

		memcpy(spaces[s].dest, noise(0, 0), GUARDED_BYTES);
		lock = zeroed_lock(&spaces[s]);
		for (int round = 0; round < ROUNDS; round++) {
			if (round % 2 || shmem_test_lock(lock))
				shmem_set_lock(lock);
			if (round % 8 == 0)
				sched_yield();
			update_guarded_data(&spaces[s], &turns[s]);
			shmem_clear_lock(lock);
		}
		shmem_barrier_all();
		CHECK(shmem_long_g(&turns[s], 0) == (long)ROUNDS * npes);
		CHECK(untouched(lock + 1, sizeof(*lock)));
	}
}

static void test_lock_reports_the_state(void)
{
	static long lock, other_locks[MAX_PES];

	for (int holder = 0; holder < npes; holder++) {
		if (me == holder)
			CHECK(shmem_test_lock(&lock) == 0);
		shmem_barrier_all();
		if (me != holder)
			CHECK(shmem_test_lock(&lock) == 1);
		CHECK(shmem_test_lock(&other_locks[me]) == 0);
		shmem_clear_lock(&other_locks[me]);
		shmem_barrier_all();
		if (me == holder)
			shmem_clear_lock(&lock);
		shmem_barrier_all();
	}
}

static int may_queue, queueing;

static bool main_thread_sleeps(void)
{
	FILE *stat = fopen("/proc/self/stat", "r");
	char line[512];

	CHECK(stat && fgets(line, sizeof(line), stat));
	fclose(stat);
	return strstr(line, ") S ") != NULL;
}

/* A PE is known to be in the queue once it keeps sleeping inside shmem_set_lock(). */
static void *admit_successor(void *successor)
{
	for (int seen = 0; seen < 3; usleep(500))
		seen += __atomic_load_n(&queueing, __ATOMIC_ACQUIRE) && main_thread_sleeps();
	shmem_int_atomic_set(&may_queue, 1, *(int *)successor);
	shmem_quiet();
	return NULL;
}

/* PEs queue in descending order behind PE 0, so serving them by number would show. */
static void first_come_first_served(void)
{
	static long lock, served;
	pthread_t watcher;

	if (me == 0) {
		shmem_set_lock(&lock);
		shmem_int_atomic_set(&may_queue, 1, prev);
		shmem_int_wait_until(&may_queue, SHMEM_CMP_EQ, 1);
		shmem_clear_lock(&lock);
		shmem_set_lock(&lock);
	} else {
		shmem_int_wait_until(&may_queue, SHMEM_CMP_EQ, 1);
		CHECK(!pthread_create(&watcher, NULL, admit_successor, &prev));
		__atomic_store_n(&queueing, 1, __ATOMIC_RELEASE);
		shmem_set_lock(&lock);
		CHECK(!pthread_join(watcher, NULL));
	}
	CHECK(shmem_long_atomic_fetch_inc(&served, 0) == reversed(me));
	shmem_clear_lock(&lock);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(excludes_and_completes),
		TEST(test_lock_reports_the_state),
		TEST(first_come_first_served),
		{},
	};

	return run_tests(tests, SHMEM_THREAD_MULTIPLE, argc > 1 ? argv[1] : NULL);
}
