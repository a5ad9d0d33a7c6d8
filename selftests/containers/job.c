// SPDX-License-Identifier: MIT
/* Jobs whose PEs each have a container. */
#include <sys/stat.h>

#include "../net/start.h"

#define MOST_PES 8
#define COUNT 100000

static long from_left = -1;

static void check_apart(const char *path)
{
	static unsigned long ours, all[MOST_PES];
	struct stat space;

	CHECK(npes <= MOST_PES && !stat(path, &space));
	ours = space.st_ino;
	shmem_ulong_fcollect(SHMEM_TEAM_WORLD, all, &ours, 1);
	for (int pe = 0; pe < npes; pe++)
		CHECK((all[pe] == ours) == (pe == me));
	shmem_barrier_all();
}

static void store_and_load(long *object)
{
	int right = (me + 1) % npes;
	long *theirs = shmem_ptr(object, right);

	CHECK(theirs && theirs != object);
	*theirs = 100 + me;
	shmem_barrier_all();
	CHECK(*object == 100 + (me + last) % npes);
	*object += 100;
	shmem_barrier_all();
	CHECK(*theirs == 200 + me);
}

static void work(const char *unused)
{
	static const char *const spaces[] = { "/proc/self/ns/user", "/proc/self/ns/pid",
					      "/proc/self/ns/mnt", "/proc/self/ns/ipc",
					      "/proc/self/ns/net" };
	long *heap = shmem_calloc(COUNT, sizeof(long)), *vector = malloc(COUNT * sizeof(long));
	static long lock, turns;

	(void)unused;
	for (size_t i = 0; i < sizeof(spaces) / sizeof(*spaces); i++)
		check_apart(spaces[i]);
	CHECK(shmem_team_n_pes(SHMEM_TEAM_SHARED) == npes);
	store_and_load(heap);
	store_and_load(&from_left);

	for (long i = 0; i < COUNT; i++)
		vector[i] = i + me;
	shmem_barrier_all();
	CHECK(!shmem_long_sum_reduce(SHMEM_TEAM_WORLD, heap, vector, COUNT));
	CHECK(!shmem_long_broadcast(SHMEM_TEAM_WORLD, vector, vector, COUNT, last));
	for (long i = 0; i < COUNT; i++)
		CHECK(heap[i] == npes * i + npes * last / 2 && vector[i] == i + last);
	free(vector);

	shmem_set_lock(&lock);
	shmem_long_p(&turns, shmem_long_g(&turns, 0) + 1, 0);
	shmem_clear_lock(&lock);
	shmem_barrier_all();
	CHECK(shmem_long_g(&turns, 0) == npes);
}

/* PE 1 waits for what nobody sends, while the others wait for it. */
static void hang(const char *unused)
{
	(void)unused;
	shmem_barrier_all();
	puts("ready");
	fflush(stdout);
	if (me == 1)
		shmem_long_wait_until(&from_left, SHMEM_CMP_EQ, 7);
	shmem_barrier_all();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "work", work }, { "hang", hang }, { 0 } };

	return run_job(cases, argc, argv);
}
