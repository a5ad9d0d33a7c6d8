// SPDX-License-Identifier: MIT
/* However a PE or the module goes, pins go and mappings stay. */
#include <kselftest_harness.h>
#include <sys/syscall.h>

#include "device.h"

/* The default RLIMIT_MEMLOCK, so that a charge left behind shows. */
#define STRIDE (8 * MIB)

/* Alice's job, of which the test is rank 0. Rank 1 is the one that goes. */
FIXTURE(pe_goes)
{
	struct pe survivor;
	int fd;
};

FIXTURE_SETUP(pe_goes)
{
	become(ALICE);
	self->survivor = new_job(2, 0, STRIDE);
	self->fd = open_device();
}

FIXTURE_TEARDOWN(pe_goes)
{
	close(self->survivor.fd);
}

static char *join_and_pin(int fd, const struct pe *survivor)
{
	char *heap;

	require(!join(fd, &survivor->job, 1));
	heap = map(fd, NULL, STRIDE, STRIDE);
	require(!pin(fd, heap, STRIDE) && pinned_pages() == STRIDE / PAGE);
	heap[0] = 'x';
	return heap;
}

static void require_clean_end(const struct pe *survivor)
{
	require(pinned_pages() == 0);
	require(!pin(survivor->fd, survivor->heap, STRIDE));
	require(survivor->window[STRIDE] == 'x');
	require(join(open_device(), &survivor->job, 1) == -EBUSY);
}

TEST_F(pe_goes, by_leaving)
{
	char *heap = join_and_pin(self->fd, &self->survivor);

	ASSERT_EQ(0, leave(self->fd));
	require_clean_end(&self->survivor);
	EXPECT_EQ('x', heap[0]);
}

TEST_F(pe_goes, by_closing)
{
	char *heap = join_and_pin(self->fd, &self->survivor);

	close(self->fd);
	require_clean_end(&self->survivor);
	EXPECT_EQ('x', heap[0]);
}

TEST_F(pe_goes, by_kill)
{
	pid_t child = spawn();

	if (!child) {
		join_and_pin(open_device(), &self->survivor);
		_exit(raise(SIGSTOP));
	}
	await_stop(child);
	kill_and_reap(child);
	require_clean_end(&self->survivor);
}

TEST_F(pe_goes, by_kill_with_the_descriptor_leaked)
{
	pid_t child = spawn();

	if (!child) {
		join_and_pin(self->fd, &self->survivor);
		_exit(raise(SIGSTOP));
	}
	await_stop(child);
	EXPECT_EQ(-EPERM, leave(self->fd));
	kill_and_reap(child);
	require_clean_end(&self->survivor);
	EXPECT_EQ(-ENOTCONN, leave(self->fd));
}

TEST_F(pe_goes, by_exec_with_the_descriptor_kept)
{
	pid_t child = spawn();

	if (!child) {
		join_and_pin(self->fd, &self->survivor);
		require(!fcntl(self->fd, F_SETFD, 0));
		_exit(execl("/bin/sh", "sh", "-c", "kill -STOP $$", NULL));
	}
	await_stop(child);
	require_clean_end(&self->survivor);
	kill_and_reap(child);
}

TEST_F(pe_goes, not_with_its_child)
{
	pid_t child;

	join_and_pin(self->fd, &self->survivor);
	child = spawn();
	if (!child)
		_exit(0);
	ASSERT_EQ(0, reap(child));
	EXPECT_EQ(STRIDE / PAGE, pinned_pages());
}

TEST(a_long_pin_can_be_killed)
{
	const size_t size = 2048 * MIB;
	struct pe pe = new_job(2, 0, size);
	pid_t child = spawn();

	if (!child) {
		struct pe peer = new_peer(&pe, 1);

		_exit(pin(peer.fd, peer.heap, size));
	}
	while (!is_resident(pe.window + size + CHUNK))
		usleep(100);
	kill_and_reap(child);
	EXPECT_FALSE(is_resident(pe.window + 2 * size - PAGE));
	EXPECT_EQ(0, pinned_pages());
}

TEST(exit_races_with_the_last_close)
{
	for (int round = 0; round < 30; round++) {
		int fd = open_device();
		pid_t child = spawn();

		if (!child) {
			struct shmemdev_job_create job;

			require(!create(fd, &job, 1, 0, STRIDE));
			require(!pin(fd, map(fd, NULL, 0, STRIDE), STRIDE));
			close(fd);
			_exit(raise(SIGSTOP));
		}
		await_stop(child);
		kill(child, SIGKILL);
		usleep(round * 50);
		close(fd);
		reap(child);
	}
	EXPECT_EQ(0, pinned_pages());
}

static int unload_module(void)
{
	return syscall(SYS_delete_module, "shmemdev", O_NONBLOCK) ? -errno : 0;
}

static void reload_module(gid_t group)
{
	const char *path = getenv("MODULE");
	int fd = path ? open(path, O_RDONLY) : -1;

	require(fd >= 0 && !syscall(SYS_finit_module, fd, "", 0) && !chown(DEVICE, 0, group));
	close(fd);
}

TEST(mappings_survive_the_module)
{
	struct pe pe = new_job(1, 0, STRIDE);
	struct stat device;

	ASSERT_EQ(0, fstat(pe.fd, &device));
	ASSERT_EQ(0, pin(pe.fd, pe.heap, CHUNK));
	pe.heap[0] = 'x';
	EXPECT_EQ(-EWOULDBLOCK, unload_module());
	close(pe.fd);

	ASSERT_EQ(0, unload_module());
	EXPECT_EQ(-1, access(DEVICE, F_OK));
	EXPECT_EQ('x', pe.heap[0]);
	EXPECT_EQ(0, populate(pe.heap, STRIDE));
	EXPECT_EQ(0, madvise(pe.heap, CHUNK, MADV_REMOVE));
	EXPECT_EQ(0, munmap(pe.heap, STRIDE));
	reload_module(device.st_gid);
}

TEST_HARNESS_MAIN
