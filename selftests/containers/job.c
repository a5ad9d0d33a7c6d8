// SPDX-License-Identifier: MIT
/* Jobs whose PEs each have a container. */
#include <errno.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "../../uapi/shmemdev.h"
#include "../net/start.h"

#define MOST_PES 8
#define COUNT 100000

static long from_left = -1;

static bool is_message(int fd)
{
	char path[32], target[64] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return readlink(path, target, sizeof(target) - 1) < 0 || strstr(target, "shmemdev-message");
}

/*
 * As if another job took all of max_user_files. QUOTA_ENDS is the number of the inbox to refuse, or
 * "send" for the statics. A PE's first inbox is for the id, the second for the job's file, and the
 * third for statics.
 */
int ioctl(int fd, unsigned long command, ...)
{
	const char *step = getenv("QUOTA_ENDS") ?: "";
	struct shmemdev_inbox_send *arg;
	static int inboxes;
	va_list list;

	va_start(list, command);
	arg = va_arg(list, void *);
	va_end(list);
	if ((command == SHMEMDEV_INBOX_CREATE && ++inboxes == strtol(step, NULL, 10)) ||
	    (command == SHMEMDEV_INBOX_SEND && inboxes == 3 && !strcmp(step, "send") &&
	     !is_message(arg->fd))) {
		errno = EDQUOT;
		return -1;
	}
	return (int)syscall(SYS_ioctl, fd, command, arg);
}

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

/* PE 1 stays outside the library, while the others wait for it. */
static void stray(const char *unused)
{
	(void)unused;
	if (me == 1)
		pause();
	shmem_barrier_all();
}

static void hold(const char *unused)
{
	(void)unused;
	shmemx_breakpoint();
}

static void one_host(const char *unused)
{
	(void)unused;
	CHECK(shmem_team_n_pes(SHMEM_TEAM_SHARED) == npes);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "work", work }, { "hang", hang },	    { "stray", stray },
		{ "hold", hold }, { "one-host", one_host }, { 0 },
	};

	return run_job(cases, argc, argv);
}
