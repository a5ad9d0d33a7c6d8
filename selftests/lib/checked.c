// SPDX-License-Identifier: MIT
/* Mistakes that only checked mode finds. */
#include <shmem.h>

#include "job_cases.h"

#define WORLD SHMEM_TEAM_WORLD
#define LONGS 16

static long local[4 * LONGS];

/* Uses elements 0 to @count - 1 of @array in the way that @how names. */
static __attribute__((noinline)) void touch(const char *how, long *array, size_t count)
{
	static uint64_t signal;
	long *last = &array[count - 1];

	if (!strcmp(how, "put"))
		shmem_long_put(array, local, count, 0);
	else if (!strcmp(how, "get"))
		shmem_long_get_nbi(local, array, count, 0);
	else if (!strcmp(how, "p"))
		shmem_long_p(last, 1, 0);
	else if (!strcmp(how, "source"))
		shmem_long_put(local, array, count, 0);
	else if (!strcmp(how, "strided"))
		shmem_long_iput(array, local, (ptrdiff_t)count - 1, 1, 2, 0);
	else if (!strcmp(how, "atomic"))
		shmem_long_atomic_inc(last, 0);
	else if (!strcmp(how, "put-signal"))
		shmem_long_put_signal(array, local, count, &signal, 1, SHMEM_SIGNAL_ADD, 0);
	else if (!strcmp(how, "signal"))
		shmem_long_put_signal(local, local + 1, 1, (uint64_t *)last, 1, SHMEM_SIGNAL_ADD,
				      0);
	else if (!strcmp(how, "test"))
		shmem_long_test_all(array, count, NULL, SHMEM_CMP_EQ, 0);
	else if (!strcmp(how, "lock"))
		shmem_test_lock(last);
	else if (!strcmp(how, "reduce"))
		shmem_long_sum_reduce(WORLD, local, array, count);
	else
		shmem_long_broadcast(WORLD, array, local, count, 0);
	/* A tail call would leave no frame to name. */
	shmem_quiet();
}

static __attribute__((noinline)) long *make_array(void)
{
	long *array = shmem_calloc(LONGS, sizeof(long));

	CHECK(array);
	return array;
}

static void within(const char *how)
{
	long *array = make_array();

	touch(how, array, LONGS);
	shmem_free(array);
}

/* With no gap, the overrun would land in a neighbour. */
static void overrun(const char *how)
{
	long *array = make_array();

	make_array();
	touch(how, array, LONGS + 1);
}

/* If it were not held back, the new allocation would have the old one's place. */
static void freed(const char *how)
{
	long *array = make_array();

	shmem_free(array);
	make_array();
	touch(how, array, 2);
}

static void moved(const char *how)
{
	long *array = make_array();

	CHECK(shmem_realloc(array, sizeof(long)));
	touch(how, array, 2);
}

static void misaligned(const char *how)
{
	touch(how, (long *)((char *)make_array() + 4), 1);
}

static void wild(const char *how)
{
	touch(how, make_array() + 4096, 2);
}

static void double_free(const char *unused)
{
	long *array = make_array();

	(void)unused;
	shmem_free(array);
	shmem_free(array);
}

static void differ(const char *unused)
{
	long *array = make_array();

	(void)unused;
	touch(me ? "reduce" : "broadcast", array, 1);
}

static void leak(const char *unused)
{
	(void)unused;
	for (int i = 0; i < 2; i++)
		make_array();
	shmem_free(make_array());
}

/* The heap is 4 MiB. */
static void fill_heap(const char *unused)
{
	(void)unused;
	for (int i = 0; i < 3; i++) {
		void *all = shmem_malloc(4 * MIB);

		CHECK(all);
		shmem_free(all);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "within", within },
						  { "overrun", overrun },
						  { "freed", freed },
						  { "moved", moved },
						  { "misaligned", misaligned },
						  { "wild", wild },
						  { "double-free", double_free },
						  { "differ", differ },
						  { "leak", leak },
						  { "fill-heap", fill_heap },
						  { 0 } };

	return run_job_case(cases, argc, argv);
}
