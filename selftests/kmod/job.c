// SPDX-License-Identifier: MIT
/* Creating, joining and leaving jobs, and who may. */
#include <kselftest_harness.h>
#include <pthread.h>
#include <sched.h>
#include <sys/time.h>

#include "device.h"

#define MAX_USER_JOBS PARAMETERS "max_user_jobs"

TEST(join_returns_the_shape)
{
	struct shmemdev_job_join cmd = { .size = sizeof(cmd) };
	struct pe pe = new_job(3, 2, 5 * CHUNK);

	memcpy(cmd.token, pe.job.token, sizeof(cmd.token));
	ASSERT_EQ(0, call(open_device(), SHMEMDEV_JOB_JOIN, &cmd));
	EXPECT_EQ(3, cmd.nr_pes);
	EXPECT_EQ(5 * CHUNK, cmd.heap_stride);
	EXPECT_EQ(pe.job.job_id, cmd.job_id);
}

TEST(jobs_are_distinct)
{
	struct pe a = new_job(1, 0, CHUNK), b = new_job(1, 0, CHUNK);

	EXPECT_NE(0, a.job.job_id);
	EXPECT_NE(a.job.job_id, b.job.job_id);
	EXPECT_NE(0, memcmp(a.job.token, b.job.token, 8));
	EXPECT_NE(0, memcmp(a.job.token + 8, b.job.token + 8, 8));
	a.heap[0] = 1;
	EXPECT_EQ(0, b.heap[0]);
}

TEST(bad_shapes)
{
	int fd = open_device();
	struct shmemdev_info info = get_info(fd);
	uint64_t widest = info.max_window_size / info.max_pes;
	struct shmemdev_job_create job;

	EXPECT_EQ(-EINVAL, create(fd, &job, 0, 0, CHUNK));
	EXPECT_EQ(-EINVAL, create(fd, &job, info.max_pes + 1, 0, CHUNK));
	EXPECT_EQ(-EINVAL, create(fd, &job, 2, 2, CHUNK));
	EXPECT_EQ(-EINVAL, create(fd, &job, 2, 0, 0));
	EXPECT_EQ(-EINVAL, create(fd, &job, 2, 0, CHUNK + PAGE));
	EXPECT_EQ(-EINVAL, create(fd, &job, 2, 0, 1ULL << 63));
	EXPECT_EQ(-EINVAL, create(fd, &job, info.max_pes, 0, widest + CHUNK));
	EXPECT_EQ(0, create(fd, &job, info.max_pes, info.max_pes - 1, widest));
}

TEST(bad_joins)
{
	struct pe pe = new_job(2, 0, CHUNK);
	int fd = open_device();

	EXPECT_EQ(-EINVAL, join(fd, &pe.job, 2));
	EXPECT_EQ(-EINVAL, join(fd, &pe.job, UINT32_MAX));
	EXPECT_EQ(-EBUSY, join(fd, &pe.job, 0));
	for (int i = 0; i < SHMEMDEV_TOKEN_SIZE; i++) {
		pe.job.token[i] ^= 1;
		EXPECT_EQ(-ENOENT, join(fd, &pe.job, 1));
		pe.job.token[i] ^= 1;
	}
	EXPECT_EQ(0, join(fd, &pe.job, 1));
}

TEST(a_descriptor_binds_once)
{
	struct pe pe = new_job(2, 0, CHUNK);
	struct shmemdev_job_create job;

	EXPECT_EQ(-EISCONN, join(pe.fd, &pe.job, 1));
	EXPECT_EQ(-EISCONN, create(pe.fd, &job, 1, 0, CHUNK));
	ASSERT_EQ(0, leave(pe.fd));
	EXPECT_EQ(-EISCONN, join(pe.fd, &pe.job, 1));
}

TEST(only_members)
{
	struct pe pe = new_job(1, 0, CHUNK);
	int fds[] = { open_device(), pe.fd };

	ASSERT_EQ(0, leave(pe.fd));
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		EXPECT_EQ(-ENOTCONN, leave(fds[i]));
		EXPECT_EQ(-ENOTCONN, pin(fds[i], pe.heap, CHUNK));
		EXPECT_EQ(-ENOTCONN, unpin(fds[i], pe.heap, CHUNK));
		EXPECT_EQ(-ENOTCONN, try_map(fds[i], MAP_SHARED, 0, CHUNK));
	}
}

TEST(a_forked_child_is_no_member)
{
	struct pe pe = new_job(1, 0, CHUNK);
	pid_t child = spawn();

	if (!child) {
		require(leave(pe.fd) == -EPERM);
		require(pin(pe.fd, pe.heap, CHUNK) == -EPERM);
		require(unpin(pe.fd, pe.heap, CHUNK) == -EPERM);
		require(try_map(pe.fd, MAP_SHARED, 0, CHUNK) == -EPERM);
		_exit(close(pe.fd));
	}
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(0, leave(pe.fd));
}

static void *leave_in_thread(void *fd)
{
	require(!leave(*(int *)fd));
	return NULL;
}

TEST(a_thread_is_a_member)
{
	struct pe pe = new_job(1, 0, CHUNK);
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, leave_in_thread, &pe.fd));
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_EQ(-ENOTCONN, leave(pe.fd));
}

TEST(a_job_lasts_as_long_as_any_descriptor)
{
	struct pe creator = new_job(4, 0, CHUNK), peer = new_peer(&creator, 1);
	int fd = open_device();

	close(creator.fd);
	EXPECT_EQ(-EBUSY, join(fd, &creator.job, 0));
	EXPECT_EQ(0, join(fd, &creator.job, 2));
	close(fd);
	close(peer.fd);
	EXPECT_EQ(-ENOENT, join(open_device(), &creator.job, 3));
}

TEST(other_users_cannot_join)
{
	struct pe alices, bobs;

	become(ALICE);
	alices = new_job(2, 0, CHUNK);
	become(BOB);
	bobs = new_job(2, 0, CHUNK);
	EXPECT_EQ(-ENOENT, join(open_device(), &alices.job, 1));
	become(0);
	EXPECT_EQ(-ENOENT, join(open_device(), &alices.job, 1));

	/* Enough users for some to share Alice's bucket of the table. */
	for (uid_t uid = 2000; uid < 2600; uid++) {
		int fd;

		ASSERT_EQ(0, seteuid(0));
		ASSERT_EQ(0, seteuid(uid));
		fd = open_device();
		ASSERT_EQ(-ENOENT, join(fd, &alices.job, 1));
		close(fd);
	}

	become(ALICE);
	EXPECT_EQ(-ENOENT, join(open_device(), &bobs.job, 1));
	EXPECT_EQ(0, join(open_device(), &alices.job, 1));
}

TEST(pes_in_separate_namespaces)
{
	struct pe pe = new_job(2, 0, CHUNK);
	pid_t child;

	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	child = spawn();
	if (!child) {
		require(!unshare(CLONE_NEWIPC | CLONE_NEWNS | CLONE_NEWNET));
		new_peer(&pe, 1).heap[0] = (char)getpid();
		_exit(0);
	}
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(1, pe.window[CHUNK]);
}

TEST(limit_on_jobs)
{
	long usual = read_number(MAX_USER_JOBS, "");
	struct shmemdev_job_create job;
	pid_t child;

	write_number(MAX_USER_JOBS, 2);
	child = spawn();
	if (!child) {
		struct pe first;

		become(BOB);
		new_job(1, 0, CHUNK);
		become(ALICE);
		first = new_job(1, 0, CHUNK);
		new_job(1, 0, CHUNK);
		require(get_info(first.fd).max_user_jobs == 2);
		require(create(open_device(), &job, 1, 0, CHUNK) == -EDQUOT);
		close(first.fd);
		_exit(create(open_device(), &job, 1, 0, CHUNK));
	}
	EXPECT_EQ(0, reap(child));
	write_number(MAX_USER_JOBS, usual);
}

TEST(limit_on_pes)
{
	struct shmemdev_info info = get_info(open_device());
	struct shmemdev_job_create job;

	become(ALICE);
	for (uint32_t pes = 0; pes < info.max_user_pes; pes += info.max_pes)
		ASSERT_EQ(0, create(open_device(), &job, info.max_pes, 0, CHUNK));
	EXPECT_EQ(0, join(open_device(), &job, 1));
	EXPECT_EQ(-EDQUOT, create(open_device(), &job, 1, 0, CHUNK));
	become(BOB);
	EXPECT_EQ(0, create(open_device(), &job, 1, 0, CHUNK));
}

/* Stops in the end, lest a slow machine restart one call for ever. */
static void tick(int signal)
{
	static int ticks_left = 300;

	if (!--ticks_left)
		alarm(0);
}

TEST(signals_do_not_fail_a_join)
{
	const struct itimerval often = { { 0, 1000 }, { 0, 1000 } };
	const struct sigaction action = { .sa_handler = tick };
	struct pe pe = new_job(4096, 0, CHUNK);

	/* Joining looks for a signal at each mapping. */
	for (int i = 0; i < 200; i++)
		map(pe.fd, NULL, 0, PAGE);
	ASSERT_EQ(0, sigaction(SIGALRM, &action, NULL));
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &often, NULL));
	for (uint32_t rank = 1; rank < 50; rank++)
		ASSERT_EQ(0, join(open_device(), &pe.job, rank));
}

TEST_HARNESS_MAIN
