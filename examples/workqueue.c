// SPDX-License-Identifier: MIT
/*
 * Work stealing without locks. A PE's queue is a range of task numbers, held in one word. Its
 * owner takes tasks from the head, and a PE that has run dry takes the rear half, from the nearest
 * PE first. Both use compare-and-swap. The word is the queue's whole state, so a swap that
 * succeeds is right however stale its reading was. Nine tenths of the tasks start on PE 0.
 *
 *	oshcc workqueue.c -o workqueue && oshrun -n 4 ./workqueue
 */
#include <sched.h>
#include <shmem.h>
#include <shmemx.h>
#include <stdbool.h>
#include <stdio.h>

#define TASKS 2000

static int me, npes;
static uint64_t queue;
static int finished; /* on PE 0: the tasks of all PEs that have run dry */
static int runs[TASKS], done, busiest;
static uint64_t results[TASKS];

static uint64_t range(uint32_t head, uint32_t tail)
{
	return (uint64_t)head << 32 | tail;
}

static uint32_t head_of(uint64_t word)
{
	return (uint32_t)(word >> 32);
}

static uint32_t tail_of(uint64_t word)
{
	return (uint32_t)word;
}

static uint64_t compute(uint32_t task)
{
	uint64_t x = task;

	for (uint32_t i = 0; i < 2000 * (1 + task % 8); i++)
		x = (x ^ x >> 31) * 6364136223846793005ULL + i;
	return x;
}

static bool swap(uint64_t *seen, uint64_t wanted, int pe)
{
	uint64_t expected = *seen;

	*seen = shmem_uint64_atomic_compare_swap(&queue, expected, wanted, pe);
	return *seen == expected;
}

static bool pop(uint32_t *task)
{
	uint64_t seen = shmem_uint64_atomic_fetch(&queue, me);

	while ((*task = head_of(seen)) < tail_of(seen))
		if (swap(&seen, range(*task + 1, tail_of(seen)), me))
			return true;
	return false;
}

/* Our queue is empty, so nobody else is writing it. */
static bool steal_from(int victim)
{
	uint64_t seen = shmem_uint64_atomic_fetch(&queue, victim);

	while (head_of(seen) < tail_of(seen)) {
		uint32_t middle = (head_of(seen) + tail_of(seen)) / 2;

		if (swap(&seen, range(head_of(seen), middle), victim)) {
			shmem_uint64_atomic_set(&queue, range(middle, tail_of(seen)), me);
			return true;
		}
	}
	return false;
}

static bool steal(void)
{
	for (shmemx_level_t level = SHMEMX_LEVEL_CACHE; level <= SHMEMX_LEVEL_NETWORK; level++)
		for (int i = 1; i < npes; i++)
			if (shmemx_pe_distance((me + i) % npes) == level &&
			    steal_from((me + i) % npes))
				return true;
	return false;
}

/* Empty queues do not prove the end, since a thief may be holding tasks. The count does. */
static void work(void)
{
	do {
		int batch = 0;

		for (uint32_t task; pop(&task); batch++) {
			shmem_uint64_p(&results[task], compute(task), 0);
			shmem_int_atomic_inc(&runs[task], 0);
		}
		done += batch;
		shmem_int_atomic_add(&finished, batch, 0);
		if (!steal())
			sched_yield();
	} while (shmem_int_atomic_fetch(&finished, 0) < TASKS);
}

static uint32_t first_task_of(int pe)
{
	return pe ? TASKS - TASKS / 10 * (npes - pe) / npes : 0;
}

int main(void)
{
	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	queue = range(first_task_of(me), first_task_of(me + 1));
	shmem_barrier_all();
	work();
	shmem_barrier_all();
	shmemx_int_max_reduce_root(SHMEM_TEAM_WORLD, &busiest, &done, 1, 0);

	for (uint32_t task = 0; me == 0 && task < TASKS; task++) {
		if (runs[task] == 1 && results[task] == compute(task))
			continue;
		fprintf(stderr, "workqueue: task %u is wrong, and ran %d times\n", task,
			runs[task]);
		shmem_global_exit(1);
	}
	if (me == 0) {
		printf("PE 0 began with %u tasks; the busiest PE ran %d\n", first_task_of(1),
		       busiest);
		printf("workqueue: %d tasks match the serial result\n", TASKS);
	}
	shmem_finalize();
	return 0;
}
