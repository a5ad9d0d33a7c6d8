// SPDX-License-Identifier: MIT
/* An engine's file, its worker, and what descriptors do. */
#include <kselftest_harness.h>
#include <poll.h>
#include <sched.h>

#include "ring_model.h"

TEST(creation_is_checked)
{
	struct shmemdev_engine_create cmd;
	int fd = new_job(1, 0, CHUNK).fd;
	uint32_t most = get_info(fd).max_ring_entries;

	EXPECT_EQ(-ENOTCONN, create_engine(open_device(), &cmd, 8));
	EXPECT_EQ(-EINVAL, create_engine(fd, &cmd, 3));
	EXPECT_EQ(-EINVAL, create_engine(fd, &cmd, 2 * most));
	ASSERT_EQ(0, create_engine(fd, &cmd, most));
	EXPECT_EQ(FD_CLOEXEC, fcntl(cmd.fd, F_GETFD));
	EXPECT_EQ(-EINVAL, try_map(cmd.fd, MAP_PRIVATE, 0, PAGE));
	EXPECT_EQ(-EINVAL, try_map(cmd.fd, MAP_SHARED, PAGE, PAGE));
	EXPECT_EQ(-ENXIO, try_map(cmd.fd, MAP_SHARED, 0, cmd.mmap_size + 1));
	EXPECT_EQ(-ENOTTY, run(fd));
	EXPECT_EQ(-ENOTTY, leave(cmd.fd));
	EXPECT_EQ(-EOPNOTSUPP, kick(cmd.fd, 2));

	for (uint32_t left = cmd.max_engines - 1; left; left--)
		ASSERT_EQ(0, create_engine(fd, &cmd, 1));
	close(cmd.fd);
	EXPECT_EQ(0, create_engine(fd, &cmd, 1));
	EXPECT_EQ(-EDQUOT, create_engine(fd, &cmd, 1));
}

TEST(a_child_cannot_use_it)
{
	struct engine engine = new_engine(1);
	pid_t child = spawn();

	if (!child) {
		require(run(engine.created.fd) == -EPERM && kick(engine.created.fd, 0) == -EPERM);
		require(try_map(engine.created.fd, MAP_SHARED, 0, PAGE) == -EPERM);
		require(msync(engine.memory, PAGE, MS_ASYNC) && errno == ENOMEM);
		_exit(0);
	}
	EXPECT_EQ(0, reap(child));
	close(engine.device);
	EXPECT_EQ(0, execute(&engine.normal, fence()));
}

TEST(copies_are_exact_and_counted)
{
	static const size_t lengths[] = { 0, 1, 2, 4, 8, 9, 256, 257, PAGE, STEP, 2 * STEP + 5 };
	long bytes = statistic("cpu_bytes") + statistic("dma_bytes");
	long descriptors = statistic("descriptors");
	char *source = pattern(MIB), *dest = zeros(MIB);
	struct engine engine = new_engine(1);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++, descriptors++) {
		EXPECT_EQ(0, execute(&engine.normal, copy(dest + 3, source + 3, lengths[i])));
		EXPECT_EQ(0, memcmp(dest + 3, source + 3, lengths[i]));
		EXPECT_EQ(0, dest[2] | dest[3 + lengths[i]]);
		bytes += (long)lengths[i];
	}
	EXPECT_EQ(bytes, statistic("cpu_bytes") + statistic("dma_bytes"));
	EXPECT_EQ(descriptors, statistic("descriptors"));
}

TEST(signals_are_atomic)
{
	struct engine engine = new_engine(1024);
	uint64_t word = 0, own = 0;

	for (int i = 0; i < 1024; i++)
		submit(&engine.normal, signal_op(SHMEMDEV_OP_SIGNAL_ADD, &word, 1ULL << 32, 8));
	start_worker(&engine);
	for (; completed(&engine.normal) < 1024; own++)
		__atomic_fetch_add(&word, 1, __ATOMIC_RELAXED);
	stop_worker(&engine);
	EXPECT_EQ((1024ULL << 32) + own, word);
}

TEST(bad_descriptors_fail_alone)
{
	char *good = pattern(4 * STEP), *fixed = zeros(STEP), *hole = zeros(2 * STEP) + STEP;
	const struct {
		int error;
		struct shmemdev_desc desc;
	} cases[] = {
		{ EOPNOTSUPP, { .opcode = 0 } },
		{ EOPNOTSUPP, flagged(4, fence()) },
		{ EINVAL, { .opcode = SHMEMDEV_OP_FENCE, .length = 1 } },
		{ EINVAL, { .opcode = SHMEMDEV_OP_FENCE, .reserved = { 0, 1 } } },
		{ EINVAL, copy(good, good + 7, 8) },
		{ EINVAL, copy(good + 7, good, 8) },
		{ EINVAL, signal_op(SHMEMDEV_OP_SIGNAL_SET, good, 0, 2) },
		{ EINVAL, signal_op(SHMEMDEV_OP_SIGNAL_ADD, good + 4, 0, 8) },
		{ EFAULT, signal_op(SHMEMDEV_OP_SIGNAL_SET, fixed, 1, 8) },
		{ EFAULT, signal_op(SHMEMDEV_OP_SIGNAL_ADD, hole, 1, 4) },
		{ EFAULT, copy(fixed, good, 8) },
		{ EFAULT, copy(fixed, good, STEP) },
		{ EFAULT, copy(hole - PAGE, good, STEP) },
		{ EFAULT, copy(good, hole - PAGE, STEP) },
		{ EFAULT, copy(good, NULL, 1) },
		{ EFAULT, copy(good, fixed, SIZE_MAX) },
		{ EFAULT, { .opcode = SHMEMDEV_OP_COPY, .source = -MIB, .length = PAGE } },
		{ ETIMEDOUT, due(1, copy(hole - PAGE, good, 8)) },
	};
	struct engine engine = new_engine(2);
	long errors = statistic("errors");

	ASSERT_EQ(0, mprotect(fixed, STEP, PROT_READ));
	ASSERT_EQ(0, munmap(hole, STEP));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-cases[i].error, execute(&engine.normal, cases[i].desc));
		EXPECT_EQ(0, execute(&engine.normal, due(UINT64_MAX, fence())));
	}
	EXPECT_EQ(errors + ARRAY_SIZE(cases), statistic("errors"));
	EXPECT_EQ(0, fixed[0]);
	EXPECT_EQ(0, pinned_pages());
}

/* Returns the wait status of a child whose clock is @seconds ahead. */
static int deadlines_hold_with_offset(long seconds)
{
	uint64_t margin = now() / 4;
	pid_t child;
	int fd;

	require(!unshare(CLONE_NEWTIME));
	fd = open("/proc/self/timens_offsets", O_WRONLY);
	require(fd >= 0 && dprintf(fd, "%d %ld 0\n", CLOCK_MONOTONIC, seconds) > 0 && !close(fd));
	child = spawn();
	if (!child) {
		struct engine engine = new_engine(1);

		require(!execute(&engine.normal, due(now() + margin, fence())));
		require(!execute(&engine.normal, due(INT64_MAX, fence())));
		require(execute(&engine.normal, due(now() - 1, fence())) == -ETIMEDOUT);
		require(execute(&engine.normal, due(1, fence())) == -ETIMEDOUT);
		_exit(0);
	}
	return reap(child);
}

TEST(deadlines_follow_the_time_namespace)
{
	if (access("/proc/self/timens_offsets", F_OK))
		SKIP(return, "this kernel has no time namespaces");
	EXPECT_EQ(0, deadlines_hold_with_offset(86400));
	EXPECT_EQ(0, deadlines_hold_with_offset(-(long)(now() / 1000 / MS)));
}

TEST(a_tail_that_jumps_runs_nothing_twice)
{
	struct engine engine = new_engine(4);
	struct ring *ring = &engine.normal;
	uint32_t jumps[] = { 5, -1, 1U << 31 }, word = 0;

	for (int i = 0; i < 4; i++)
		ASSERT_EQ(0, execute(ring, signal_op(SHMEMDEV_OP_SIGNAL_ADD, &word, 1, 4)));
	start_worker(&engine);
	for (size_t i = 0; i < ARRAY_SIZE(jumps); i++) {
		publish(ring, &ring->shared->sq_tail, completed(ring) + jumps[i]);
		EXPECT_EQ(-ERANGE, await(ring));
		eventually(needs_kick(ring));
		ASSERT_EQ(5 + i, completed(ring));
	}
	publish(ring, &ring->shared->sq_tail, completed(ring));
	submit(ring, fence());
	EXPECT_EQ(0, await(ring));
	EXPECT_EQ(4, word);
	stop_worker(&engine);
}

TEST(a_head_that_jumps_fails_the_next_descriptor)
{
	struct engine engine = new_engine(4);

	engine.normal.shared->cq_head = 1;
	submit(&engine.normal, fence());
	ASSERT_EQ(0, run(engine.created.fd));
	engine.normal.shared->cq_head = 0;
	EXPECT_EQ(-ERANGE, result(&engine.normal));
	EXPECT_EQ(0, execute(&engine.normal, fence()));
}

TEST(unread_completions_stall_the_ring_and_satisfy_poll)
{
	struct engine engine = new_engine(1);
	struct pollfd readable = { .fd = engine.created.fd, .events = POLLIN };

	start_worker(&engine);
	eventually(needs_kick(&engine.high));
	EXPECT_EQ(0, poll(&readable, 1, 0));
	submit(&engine.high, copy(zeros(MIB), pattern(MIB), MIB));
	EXPECT_EQ(1, poll(&readable, 1, -1));
	submit(&engine.high, fence());
	eventually(needs_kick(&engine.high));
	EXPECT_EQ(1, completed(&engine.high));
	EXPECT_EQ(-EBUSY, run(engine.created.fd));
	EXPECT_EQ(0, await(&engine.high));
	EXPECT_EQ(0, await(&engine.high));
	EXPECT_EQ(0, poll(&readable, 1, 0));
	stop_worker(&engine);
}

TEST(run_returns_when_asked)
{
	struct engine engine = new_engine(8);

	ASSERT_EQ(0, kick(engine.created.fd, SHMEMDEV_KICK_RETURN));
	EXPECT_EQ(0, run(engine.created.fd));
	submit(&engine.normal, fence());
	submit(&engine.normal, flagged(SHMEMDEV_DESC_RETURN, fence()));
	submit(&engine.normal, fence());
	submit(&engine.normal, due(1, fence()));
	submit(&engine.normal, fence());
	EXPECT_EQ(0, run(engine.created.fd));
	EXPECT_EQ(2, completed(&engine.normal));
	EXPECT_EQ(0, run(engine.created.fd));
	EXPECT_EQ(4, completed(&engine.normal));
}

TEST(high_goes_first_and_normal_gets_its_share)
{
	char *source = zeros(STEP), *dest = zeros(STEP);
	struct engine engine = new_engine(512);

	/* Short enough to go by CPU on any machine. */
	for (int i = 0; i < 512; i++) {
		submit(&engine.normal, copy(dest, source, 2 * PAGE));
		submit(&engine.high, flagged(i == 200 || i == 511 ? SHMEMDEV_DESC_RETURN : 0,
					     copy(dest, source, 2 * PAGE)));
	}
	ASSERT_EQ(0, run(engine.created.fd));
	EXPECT_EQ(0, completed(&engine.normal));
	ASSERT_EQ(0, run(engine.created.fd));
	/* The high ring may be one normal chunk's worth ahead. */
	EXPECT_GE(completed(&engine.normal), 511 / (SHMEMDEV_NORMAL_SHARE - 1) - STEP / PAGE / 2);
	EXPECT_LE(completed(&engine.normal), 512 / (SHMEMDEV_NORMAL_SHARE - 1));
}

TEST(a_stopped_worker_resumes)
{
	pid_t child = spawn();

	if (!child) {
		struct engine engine = new_engine(1);

		start_worker(&engine);
		eventually(needs_kick(&engine.normal));
		raise(SIGSTOP);
		submit(&engine.normal, fence());
		require(!await(&engine.normal));
		_exit(0);
	}
	await_stop(child);
	kill(child, SIGCONT);
	EXPECT_EQ(0, reap(child));
}

TEST(killed_while_copying)
{
	long bytes = statistic("cpu_bytes") + statistic("dma_bytes");
	pid_t child = spawn();

	if (!child) {
		struct engine engine = new_engine(1);

		_exit(execute(&engine.normal,
			      copy(zeros(1024 * MIB), zeros(1024 * MIB), 1024 * MIB)));
	}
	eventually(statistic("cpu_bytes") + statistic("dma_bytes") > bytes);
	kill_and_reap(child);
	eventually(!pinned_pages());
}

TEST(unmapped_while_copying)
{
	char *source = zeros(1024 * MIB), *dest = zeros(1024 * MIB);
	struct engine engine = new_engine(1);

	start_worker(&engine);
	submit(&engine.normal, copy(dest, source, 1024 * MIB));
	eventually(is_resident(dest));
	ASSERT_EQ(0, munmap(dest, 1024 * MIB));
	EXPECT_EQ(-EFAULT, await(&engine.normal));
	stop_worker(&engine);
	EXPECT_EQ(0, pinned_pages());
}

TEST(random_descriptors)
{
	check_against_model(60);
}

TEST_HARNESS_MAIN
