// SPDX-License-Identifier: MIT
/* Regions, copied by CPU. dma/channels.c has them on DMA channels, and netlink.c their listing. */
#include <kselftest_harness.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "rings.h"

#define SIZE (4 * STEP)
#define MAX_USER_REGIONS PARAMETERS "max_user_regions"

/* Two PEs of one job in this process. The owner's bytes are a pattern, and the peer's are zero. */
FIXTURE(pair)
{
	struct pe owner, peer;
	struct engine engine;
	struct ring *ring;
	char *exposed, *local;
	uint64_t key;
};

FIXTURE_SETUP(pair)
{
	self->owner = new_job(3, 0, CHUNK);
	self->peer = new_peer(&self->owner, 1);
	self->engine = engine_of(self->peer.fd, 4);
	self->ring = &self->engine.normal;
	self->exposed = pattern(SIZE);
	self->local = zeros(SIZE);
	self->key = expose(self->owner.fd, self->exposed, SIZE, READ_WRITE);
}

FIXTURE_TEARDOWN(pair)
{
}

/* Whether a read and a write both give @error, and the read leaves the peer's bytes alone */
static bool refuses(const struct ring *ring, int error, uint64_t key, uint64_t at, size_t length)
{
	char *local = zeros(SIZE);

	return execute(ring, region_write(key, at, local, length)) == -error &&
	       execute(ring, region_read(local, key, at, length)) == -error &&
	       is_zero(local, SIZE) && !pinned_pages();
}

static bool is_pattern(const char *bytes)
{
	return !memcmp(bytes, pattern(SIZE), SIZE);
}

TEST_F(pair, copies_are_exact_and_counted_once)
{
	static const size_t lengths[] = { 0, 1, 8, PAGE, STEP + 1, SIZE - 9 };
	uint64_t key = expose(self->owner.fd, self->exposed + 3, SIZE - 4, READ_WRITE);
	long bytes = statistic("region_bytes"), cpu = statistic("cpu_bytes"), total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		char *expected = pattern(SIZE), *local = zeros(SIZE);

		memcpy(self->exposed, expected, SIZE);
		EXPECT_EQ(0, execute(self->ring, region_read(local + 1, key, 2, lengths[i])));
		EXPECT_EQ(0, memcmp(local + 1, expected + 5, lengths[i]));
		EXPECT_EQ(0, local[0] | local[1 + lengths[i]]);

		EXPECT_EQ(0, execute(self->ring, region_write(key, 5, local + 1, lengths[i])));
		memcpy(expected + 8, local + 1, lengths[i]);
		EXPECT_EQ(0, memcmp(self->exposed, expected, SIZE));
		total += 2 * (long)lengths[i];
	}
	EXPECT_EQ(bytes + total, statistic("region_bytes"));
	EXPECT_EQ(cpu + total, statistic("cpu_bytes"));
	EXPECT_EQ(0, pinned_pages());
}

TEST_F(pair, creation_is_checked)
{
	long regions = statistic("regions");
	char *bytes = zeros(3 * PAGE);
	int fd = self->owner.fd;
	uint64_t key;

	EXPECT_EQ(-EINVAL, create_region(fd, bytes, PAGE, 0, &key));
	EXPECT_EQ(-EINVAL, create_region(fd, bytes, 0, READ_WRITE, &key));
	EXPECT_EQ(-EINVAL, create_region(fd, bytes, SIZE_MAX, READ_WRITE, &key));
	EXPECT_EQ(-EFAULT, create_region(fd, (void *)-MIB, PAGE, READ_WRITE, &key));
	EXPECT_EQ(-ENOTCONN, create_region(open_device(), bytes, PAGE, READ_WRITE, &key));
	ASSERT_EQ(0, mprotect(bytes + PAGE, PAGE, PROT_READ));
	EXPECT_EQ(-EFAULT, create_region(fd, bytes, 3 * PAGE, SHMEMDEV_REGION_WRITE, &key));
	EXPECT_EQ(0, create_region(fd, bytes, 3 * PAGE, SHMEMDEV_REGION_READ, &key));
	EXPECT_FALSE(is_resident(bytes));
	ASSERT_EQ(0, munmap(bytes + PAGE, PAGE));
	EXPECT_EQ(-EFAULT, create_region(fd, bytes, 3 * PAGE, SHMEMDEV_REGION_READ, &key));
	EXPECT_EQ(regions + 1, statistic("regions"));
}

TEST_F(pair, rights_are_kept)
{
	uint64_t readable = expose(self->owner.fd, self->exposed, SIZE, SHMEMDEV_REGION_READ);
	uint64_t writable = expose(self->owner.fd, self->exposed, SIZE, SHMEMDEV_REGION_WRITE);

	EXPECT_EQ(-EACCES, execute(self->ring, region_write(readable, 0, self->local, SIZE)));
	EXPECT_EQ(-EACCES, execute(self->ring, region_read(self->local, writable, 0, SIZE)));
	ASSERT_EQ(0, mprotect(self->exposed, SIZE, PROT_READ));
	EXPECT_EQ(-EFAULT, execute(self->ring, region_write(writable, 0, self->local, SIZE)));
	EXPECT_TRUE(is_pattern(self->exposed) && is_zero(self->local, SIZE));
	EXPECT_EQ(0, execute(self->ring, region_read(self->local, readable, 0, SIZE)));
}

TEST_F(pair, bad_descriptors_touch_nothing)
{
	struct shmemdev_desc spoiled = region_write(self->key, 0, self->local, 8);

	EXPECT_TRUE(refuses(self->ring, ENOKEY, 0, 0, 8));
	EXPECT_TRUE(refuses(self->ring, ENOKEY, self->key + 1, 0, 8));
	EXPECT_TRUE(refuses(self->ring, ENOKEY, self->key ^ 1ULL << 40, 0, 8));
	EXPECT_TRUE(refuses(self->ring, ENXIO, self->key, 1, SIZE));
	EXPECT_TRUE(refuses(self->ring, ENXIO, self->key, SIZE + 1, 0));
	EXPECT_TRUE(refuses(self->ring, ENXIO, self->key, -8, 16));
	EXPECT_EQ(-EFAULT, execute(self->ring, region_write(self->key, 0, NULL, 8)));
	EXPECT_EQ(-EFAULT, execute(self->ring, region_write(self->key, 0, (void *)-MIB, 8)));
	EXPECT_EQ(-EFAULT, execute(self->ring, region_read(NULL, self->key, 0, 8)));
	spoiled.reserved[1] = 1;
	EXPECT_EQ(-EINVAL, execute(self->ring, spoiled));
	EXPECT_TRUE(is_pattern(self->exposed));
}

TEST_F(pair, another_jobs_member_gets_nothing)
{
	struct engine stranger = new_engine(1);

	expose(stranger.device, self->local, SIZE, READ_WRITE);
	EXPECT_TRUE(refuses(&stranger.normal, ENOKEY, self->key, 0, SIZE));
	EXPECT_EQ(-ENOKEY, revoke_region(stranger.device, self->key));
	EXPECT_TRUE(is_pattern(self->exposed));
}

TEST_F(pair, only_the_owner_revokes_and_only_once)
{
	EXPECT_EQ(-ENOKEY, revoke_region(self->peer.fd, self->key));
	EXPECT_EQ(0, revoke_region(self->owner.fd, self->key));
	EXPECT_EQ(-ENOKEY, revoke_region(self->owner.fd, self->key));
	EXPECT_NE(self->key, expose(self->owner.fd, self->exposed, SIZE, READ_WRITE));
	EXPECT_TRUE(refuses(self->ring, ENOKEY, self->key, 0, SIZE));
	EXPECT_TRUE(is_pattern(self->exposed));
}

TEST_F(pair, leaving_ends_only_the_leavers_regions)
{
	uint64_t kept = expose(self->peer.fd, self->exposed, SIZE, READ_WRITE);

	ASSERT_EQ(0, leave(self->owner.fd));
	EXPECT_TRUE(refuses(self->ring, ENOKEY, self->key, 0, SIZE));
	EXPECT_EQ(0, execute(self->ring, region_read(self->local, kept, 0, SIZE)));
	EXPECT_TRUE(is_pattern(self->local));
}

TEST_F(pair, what_is_mapped_there_later_is_not_exposed)
{
	char *last = self->exposed + SIZE - PAGE;

	ASSERT_EQ(last, mmap(last, PAGE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	memcpy(self->exposed, pattern(SIZE), SIZE);
	EXPECT_TRUE(refuses(self->ring, EFAULT, self->key, 0, SIZE));
	EXPECT_TRUE(is_pattern(self->exposed));
	EXPECT_EQ(0, revoke_region(self->owner.fd, self->key));
}

TEST_F(pair, dropped_pages_and_unmapped_neighbours_do_no_harm)
{
	uint64_t key = expose(self->owner.fd, self->exposed + PAGE, PAGE, READ_WRITE);

	ASSERT_EQ(0, munmap(self->exposed, PAGE) | munmap(self->exposed + 2 * PAGE, PAGE));
	ASSERT_EQ(0, madvise(self->exposed + PAGE, PAGE, MADV_DONTNEED));
	EXPECT_EQ(0, execute(self->ring, region_write(key, 0, "new", 4)));
	EXPECT_STREQ("new", self->exposed + PAGE);
}

TEST_F(pair, a_write_does_not_reach_a_forked_child)
{
	pid_t child = spawn_tied();

	if (!child) {
		raise(SIGSTOP);
		_exit(!is_pattern(self->exposed));
	}
	await_stop(child);
	EXPECT_EQ(0, execute(self->ring, region_write(self->key, 0, self->local, SIZE)));
	EXPECT_TRUE(is_zero(self->exposed, SIZE));
	ASSERT_EQ(0, kill(child, SIGCONT));
	EXPECT_EQ(0, reap(child));
}

TEST_F(pair, nothing_is_written_after_revoking)
{
	char *source = pattern(SIZE);

	start_worker(&self->engine);
	for (int round = 0; round < 50; round++) {
		uint64_t key = expose(self->owner.fd, self->local, SIZE, READ_WRITE);
		uint64_t end = now() + 20000 * MS;
		int ret;

		submit(self->ring, region_write(key, 0, source, SIZE));
		while (!*(volatile char *)self->local)
			ASSERT_LT(now(), end);
		ASSERT_EQ(0, revoke_region(self->owner.fd, key));
		/* Backwards, so as to get ahead of a copy that is still running. */
		for (size_t left = SIZE; left; left -= PAGE)
			memset(self->local + left - PAGE, 0, PAGE);
		ret = await(self->ring);
		ASSERT_TRUE(!ret || ret == -ENOKEY);
		ASSERT_TRUE(is_zero(self->local, SIZE));
	}
	stop_worker(&self->engine);
}

/* Returns a userfaultfd, for whose closing every fault in the range waits. */
static int hold_faults(char *bytes, size_t length)
{
	struct uffdio_register missing = { .range = { (uintptr_t)bytes, length },
					   .mode = UFFDIO_REGISTER_MODE_MISSING };
	int fd = (int)syscall(SYS_userfaultfd, O_NONBLOCK | O_CLOEXEC);

	require(!call(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	require(!call(fd, UFFDIO_REGISTER, &missing));
	return fd;
}

TEST_F(pair, revoking_does_not_wait_for_a_peers_fault)
{
	struct pollfd faults = { hold_faults(self->local, SIZE), POLLIN, 0 };

	start_worker(&self->engine);
	submit(self->ring, region_read(self->local, self->key, 0, STEP));
	ASSERT_EQ(1, poll(&faults, 1, 20000));
	EXPECT_EQ(0, revoke_region(self->owner.fd, self->key));
	close(faults.fd);
	EXPECT_EQ(-ENOKEY, await(self->ring));
	EXPECT_TRUE(is_zero(self->local, SIZE));
	stop_worker(&self->engine);
}

/* Starts rank 1 in namespaces of its own, and returns once that has exposed a pattern. */
static pid_t start_owner(const struct pe *creator, struct iovec *range, uint64_t *key)
{
	int ends[2];
	pid_t child;

	*range = (struct iovec){ zeros(SIZE), SIZE };
	require(!pipe(ends));
	child = spawn_tied();
	if (!child) {
		require(!unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWNET));
		require(!prctl(PR_SET_DUMPABLE, 0));
		memcpy(range->iov_base, pattern(SIZE), SIZE);
		*key = expose(new_peer(creator, 1).fd, range->iov_base, SIZE, READ_WRITE);
		require(write(ends[1], key, sizeof(*key)) == sizeof(*key));
		raise(SIGSTOP);
		_exit(!is_zero(range->iov_base, SIZE));
	}
	await_stop(child);
	require(read(ends[0], key, sizeof(*key)) == sizeof(*key));
	return child;
}

TEST(works_where_process_vm_readv_is_refused_and_without_locked_memory)
{
	struct iovec local = { zeros(SIZE), SIZE }, remote;
	struct engine engine;
	uint64_t key;
	pid_t owner;
	struct pe pe;

	set_limit(RLIMIT_MEMLOCK, 0);
	become(ALICE);
	pe = new_job(2, 0, CHUNK);
	engine = engine_of(pe.fd, 1);
	owner = start_owner(&pe, &remote, &key);
	EXPECT_EQ(-1, process_vm_readv(owner, &local, 1, &remote, 1, 0));
	EXPECT_EQ(EPERM, errno);

	EXPECT_EQ(0, execute(&engine.normal, region_read(local.iov_base, key, 0, SIZE)));
	EXPECT_TRUE(is_pattern(local.iov_base));
	EXPECT_EQ(0, execute(&engine.normal, region_write(key, 0, zeros(SIZE), SIZE)));
	ASSERT_EQ(0, kill(owner, SIGCONT));
	EXPECT_EQ(0, reap(owner));
}

TEST(owner_dies_during_copies)
{
	struct pe pe = new_job(2, 0, CHUNK);
	struct engine engine = engine_of(pe.fd, 256);
	struct shmemdev_event event;
	struct iovec remote;
	uint64_t key;
	pid_t owner = start_owner(&pe, &remote, &key);
	int ret = 0;

	for (int i = 0; i < 256; i++)
		submit(&engine.normal, region_read(pe.heap, key, 0, SIZE));
	start_worker(&engine);
	eventually(completed(&engine.normal));
	kill_and_reap(owner);
	ASSERT_EQ(sizeof(event), read(pe.fd, &event, sizeof(event)));
	EXPECT_EQ(SHMEMDEV_EVENT_PE_DIED, event.type);
	for (int i = 0; i < 256; i++) {
		int next = await(&engine.normal);

		EXPECT_TRUE(next == ret || next == -ENOKEY);
		ret = next;
	}
	submit(&engine.normal, region_read(pe.heap, key, 0, SIZE));
	EXPECT_EQ(-ENOKEY, await(&engine.normal));
	stop_worker(&engine);
	EXPECT_EQ(0, pinned_pages());
}

FIXTURE(ending){};

FIXTURE_VARIANT(ending)
{
	enum {
		KILLED,
		EXITS,
		EXECS
	} how;
	bool reaped;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(ending, killed_and_reaped) { KILLED, true };
FIXTURE_VARIANT_ADD(ending, killed) { KILLED };
FIXTURE_VARIANT_ADD(ending, exits) { EXITS };
FIXTURE_VARIANT_ADD(ending, execs) { EXECS };
/* clang-format on */

FIXTURE_SETUP(ending)
{
}

FIXTURE_TEARDOWN(ending)
{
}

/* Exposes two pages, of which the first waits for a userfaultfd. Tells the key and both files. */
static void expose_missing_page(const struct pe *creator, uint64_t *told)
{
	char *bytes = zeros(2 * PAGE);
	int faults = hold_faults(bytes, PAGE), device = new_peer(creator, 1).fd;

	told[0] = expose(device, bytes, 2 * PAGE, SHMEMDEV_REGION_READ);
	told[1] = (uint64_t)faults;
	told[2] = (uint64_t)device;
}

static int descriptor_of(pid_t process, uint64_t number)
{
	int fd = (int)syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, process, 0), number, 0);

	require(fd >= 0);
	return fd;
}

/* A pin that waits for a page keeps the owner's address space, but no further one may. */
TEST_F(ending, starts_no_further_copy)
{
	struct pe pe = new_job(3, 0, CHUNK);
	struct engine stuck = engine_of(pe.fd, 1), later = engine_of(new_peer(&pe, 2).fd, 1);
	uint64_t *told = (uint64_t *)pe.heap;
	struct pollfd faults = { .events = POLLIN };
	pid_t owner = spawn_tied();
	siginfo_t info;

	if (!owner) {
		expose_missing_page(&pe, told);
		raise(SIGSTOP);
		if (variant->how == EXECS)
			execl("/bin/bash", "bash", "-c", "kill -STOP $$", NULL);
		_exit(0);
	}
	await_stop(owner);
	faults.fd = descriptor_of(owner, told[1]);
	/* As a child of the owner would, this keeps its file from being released. */
	descriptor_of(owner, told[2]);
	start_worker(&stuck);
	submit(&stuck.normal, region_read(zeros(PAGE), *told, 0, PAGE));
	ASSERT_EQ(1, poll(&faults, 1, 20000));
	EXPECT_EQ(0, execute(&later.normal, region_read(zeros(PAGE), *told, PAGE, PAGE)));

	ASSERT_EQ(0, kill(owner, variant->how == KILLED ? SIGKILL : SIGCONT));
	ASSERT_EQ(0, waitid(P_PID, (id_t)owner, &info,
			    WEXITED | WSTOPPED | (variant->reaped ? 0 : WNOWAIT)));
	EXPECT_EQ(-ENOKEY, execute(&later.normal, region_read(zeros(PAGE), *told, PAGE, PAGE)));
	close(faults.fd);
	await(&stuck.normal);
	stop_worker(&stuck);
	if (variant->how == EXECS)
		kill_and_reap(owner);
}

static void fill_quota_of_two(void)
{
	struct pe first, second;
	uint64_t key, refused;
	char byte;

	become(BOB);
	expose(new_job(1, 0, CHUNK).fd, &byte, 1, READ_WRITE);
	become(ALICE);
	first = new_job(1, 0, CHUNK);
	second = new_job(1, 0, CHUNK);
	require(create_region(first.fd, NULL, 1, READ_WRITE, &refused) == -EFAULT);
	key = expose(first.fd, &byte, 1, READ_WRITE);
	expose(second.fd, &byte, 1, READ_WRITE);
	require(create_region(first.fd, &byte, 1, READ_WRITE, &refused) == -EDQUOT);
	require(!revoke_region(first.fd, key));
	expose(second.fd, &byte, 1, READ_WRITE);
	require(!leave(second.fd));
	expose(first.fd, &byte, 1, READ_WRITE);
	expose(first.fd, &byte, 1, READ_WRITE);
}

TEST(limit_is_for_each_user_and_is_given_back)
{
	long limit = read_number(MAX_USER_REGIONS, "");
	pid_t child;

	write_number(MAX_USER_REGIONS, 2);
	child = spawn();
	if (!child) {
		fill_quota_of_two();
		_exit(0);
	}
	EXPECT_EQ(0, reap(child));
	write_number(MAX_USER_REGIONS, limit);
}

TEST_HARNESS_MAIN
