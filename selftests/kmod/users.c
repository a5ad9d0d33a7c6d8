// SPDX-License-Identifier: MIT
/*
 * What keeps the users of one machine apart, and what one can take of the kernel's memory.
 * job.c has joining and the limits on jobs and PEs, pin.c that on pins, and netlink.c listing.
 */
#include <kselftest_harness.h>
#include <sys/uio.h>

#include "rings.h"

#define MAX_USER_RING_MIB PARAMETERS "max_user_ring_mib"

static int try_open(pid_t pid, const char *name)
{
	char path[80];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	fd = open(path, O_RDONLY);
	return fd < 0 ? -errno : close(fd);
}

/* As if Alice had sent them over a socket, or left them open in a program of Bob's. */
TEST(leaked_descriptors_give_nothing)
{
	struct shmemdev_engine_create created;
	struct shmemdev_event event;
	struct engine engine;
	struct pe pe;
	uint64_t key;
	pid_t child;

	become(ALICE);
	pe = new_job(2, 0, CHUNK);
	engine = engine_of(pe.fd, 1);
	key = expose(pe.fd, pe.heap, PAGE, READ_WRITE);
	ASSERT_EQ(0, watch_wait(pe.fd, 1, 1, "an event to read"));
	child = spawn();
	if (!child) {
		become(BOB);
		require(try_map(pe.fd, MAP_SHARED, 0, CHUNK) == -EPERM);
		require(read(pe.fd, &event, sizeof(event)) < 0 && errno == EPERM);
		require(join(pe.fd, &pe.job, 1) == -EISCONN);
		require(pin(pe.fd, pe.heap, CHUNK) == -EPERM);
		require(unpin(pe.fd, pe.heap, CHUNK) == -EPERM);
		require(export_range(pe.fd, pe.heap, PAGE) == -EPERM);
		require(create_engine(pe.fd, &created, 1) == -EPERM);
		require(revoke_region(pe.fd, key) == -EPERM);
		require(create_region(pe.fd, pe.heap, PAGE, READ_WRITE, &key) == -EPERM);
		require(watch_wait(pe.fd, 0, 0, "") == -EPERM && leave(pe.fd) == -EPERM);
		require(try_map(engine.created.fd, MAP_SHARED, 0, PAGE) == -EPERM);
		require(kick(engine.created.fd, SHMEMDEV_KICK_RETURN) == -EPERM);
		require(run(engine.created.fd) == -EPERM);
		_exit(0);
	}
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(sizeof(event), read(pe.fd, &event, sizeof(event)));
}

TEST(knowing_process_and_address_gives_nothing)
{
	char *const heap = (char *)0x200000000000, byte = 0, name[64];
	struct iovec local = { &byte, 1 }, remote = { heap, 1 };
	pid_t alice = spawn_tied();
	struct engine engine;

	if (!alice) {
		become(ALICE);
		/* As after an ordinary login, and still tied, which a change of user undoes. */
		require(!setresuid(ALICE, ALICE, ALICE));
		require(!prctl(PR_SET_DUMPABLE, 1) && !prctl(PR_SET_PDEATHSIG, SIGKILL));
		*map(new_job(1, 0, CHUNK).fd, heap, 0, CHUNK) = 'a';
		raise(SIGSTOP);
		abort();
	}
	await_stop(alice);

	become(ALICE);
	EXPECT_EQ(1, process_vm_readv(alice, &local, 1, &remote, 1, 0));
	EXPECT_EQ('a', byte);

	become(BOB);
	snprintf(name, sizeof(name), "map_files/%lx-%lx", (long)heap, (long)(heap + CHUNK));
	EXPECT_EQ(-EACCES, try_open(alice, name));
	EXPECT_EQ(-EACCES, try_open(alice, "fd"));
	EXPECT_EQ(-EACCES, try_open(alice, "mem"));
	EXPECT_EQ(-1, process_vm_readv(alice, &local, 1, &remote, 1, 0));

	engine = new_engine(1);
	EXPECT_EQ(-EFAULT, execute(&engine.normal, copy(&byte, heap, 1)));
	EXPECT_EQ(-EFAULT, export_range(engine.device, heap, PAGE));
	EXPECT_EQ(0, *map(engine.device, heap, 0, CHUNK));
	ASSERT_EQ(0, seteuid(0));
	kill_and_reap(alice);
}

TEST(new_rings_are_zero)
{
	int fd = new_job(1, 0, CHUNK).fd;

	for (int round = 0; round < 3; round++) {
		struct engine engine = engine_of(fd, 1024);

		ASSERT_TRUE(is_zero(engine.memory, engine.created.mmap_size));
		memset(engine.memory, 0xa5, engine.created.mmap_size);
		require(!munmap(engine.memory, engine.created.mmap_size));
		close(engine.created.fd);
	}
}

/* An engine of 1,024 entries takes 229 KiB, so four fit in a MiB. */
static void fill_one_mib(void)
{
	struct engine mapped;
	struct pe first, second;

	become(BOB);
	new_engine(1024);
	become(ALICE);
	first = new_job(2, 0, CHUNK);
	second = new_job(1, 0, CHUNK);
	require(room_for_engines(first.fd, 1024) == 4);
	require(room_for_engines(first.fd, 8192) == 0);

	engine_of(new_peer(&first, 1).fd, 1024);
	mapped = engine_of(second.fd, 1024);
	require(!leave(second.fd) && !close(second.fd) && !close(mapped.created.fd));
	require(room_for_engines(first.fd, 1024) == 2);
	require(!munmap(mapped.memory, mapped.created.mmap_size));
	require(room_for_engines(first.fd, 1024) == 3);
}

TEST(limit_on_ring_memory)
{
	long usual = read_number(MAX_USER_RING_MIB, "");
	pid_t child;

	write_number(MAX_USER_RING_MIB, 1);
	child = spawn();
	if (!child) {
		fill_one_mib();
		_exit(0);
	}
	EXPECT_EQ(0, reap(child));
	write_number(MAX_USER_RING_MIB, usual);
}

/* The cgroup counts in batches, so the tests below ask for several MiB and allow a tenth less. */
static long charged(void)
{
	return read_number(CGROUP "/memory.current", "");
}

TEST(jobs_are_charged_to_the_cgroup)
{
	const long nr_jobs = 16, nr_pes = 4096, nr_events = 2 * nr_pes, rank_size = 16;
	struct shmemdev_job_create job;
	long before;

	enter_cgroup();
	before = charged();
	for (int i = 0; i < nr_jobs; i++)
		ASSERT_EQ(0, create(open_device(), &job, nr_pes, 0, CHUNK));
	EXPECT_GE(charged() - before,
		  nr_jobs * (nr_events * sizeof(struct shmemdev_event) + nr_pes * rank_size) * 9 /
			  10);
}

TEST(engines_are_charged_to_the_cgroup)
{
	const long nr_engines = 4, entries = 16384, slot_size = 32;
	struct shmemdev_engine_create cmd;
	int fd = new_job(1, 0, CHUNK).fd;
	long before, size;

	enter_cgroup();
	before = charged();
	for (int i = 0; i < nr_engines; i++)
		ASSERT_EQ(0, create_engine(fd, &cmd, entries));
	size = nr_engines * (cmd.mmap_size + SHMEMDEV_PRIORITIES * entries * slot_size);
	EXPECT_GE(charged() - before, size * 9 / 10);
	/* The limit on ring memory counts this much, so no more may be taken. */
	EXPECT_LE(charged() - before, size * 11 / 10);
}

TEST(exports_are_charged_to_the_cgroup)
{
	const long nr_exports = 64, size = 32 * MIB;
	struct pe pe = new_job(1, 0, size);
	long before;

	ASSERT_EQ(0, populate(pe.heap, size));
	enter_cgroup();
	before = charged();
	for (int i = 0; i < nr_exports; i++)
		ASSERT_LE(0, export_range(pe.fd, pe.heap, size));
	EXPECT_GE(charged() - before, nr_exports * size / PAGE * sizeof(void *) * 9 / 10);
}

TEST_HARNESS_MAIN
