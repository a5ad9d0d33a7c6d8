// SPDX-License-Identifier: MIT
/* Pins: what they accept, and how they are counted and charged. */
#include <kselftest_harness.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "device.h"

#define STRIDE (16 * CHUNK)
#define DEFAULT_MEMLOCK (8 * MIB)

static void map_private(void *addr, size_t length)
{
	require(mmap(addr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		     -1, 0) == addr);
}

TEST(pins_are_counted_per_chunk)
{
	struct pe pe = new_job(3, 1, STRIDE);
	char *alias = map(pe.fd, NULL, STRIDE, STRIDE);

	ASSERT_EQ(0, pin(pe.fd, pe.heap + CHUNK, 2 * CHUNK));
	EXPECT_EQ(2 * CHUNK_PAGES, pinned_pages());
	EXPECT_EQ(2 * CHUNK / 1024, read_number("/proc/self/status", "VmPin:"));
	EXPECT_TRUE(is_resident(pe.heap + CHUNK));
	EXPECT_FALSE(is_resident(pe.heap));

	ASSERT_EQ(0, pin(pe.fd, alias, 4 * CHUNK));
	EXPECT_EQ(4 * CHUNK_PAGES, pinned_pages());
	ASSERT_EQ(0, unpin(pe.fd, alias + 2 * CHUNK, CHUNK));
	ASSERT_EQ(0, unpin(pe.fd, pe.heap + 2 * CHUNK, CHUNK));
	EXPECT_EQ(3 * CHUNK_PAGES, pinned_pages());
	ASSERT_EQ(0, unpin(pe.fd, pe.heap, STRIDE));
	EXPECT_EQ(0, pinned_pages());
	EXPECT_EQ(0, read_number("/proc/self/status", "VmPin:"));
}

TEST(small_pages_and_split_mappings)
{
	struct pe pe = new_job(1, 0, STRIDE);

	ASSERT_EQ(0, madvise(pe.heap, STRIDE, MADV_NOHUGEPAGE));
	ASSERT_EQ(0, madvise(pe.heap + PAGE, CHUNK, MADV_DONTDUMP));
	ASSERT_EQ(0, pin(pe.fd, pe.heap, 2 * CHUNK));
	EXPECT_EQ(2 * CHUNK_PAGES, pinned_pages());
}

TEST(misaligned_ranges)
{
	struct pe pe = new_job(1, 0, STRIDE);
	char *shifted = map(pe.fd, pe.heap + 4 * CHUNK, PAGE, CHUNK);

	for (unsigned long cmd = SHMEMDEV_HEAP_PIN; cmd <= SHMEMDEV_HEAP_UNPIN; cmd++) {
		EXPECT_EQ(-EINVAL, call_on_range(pe.fd, cmd, pe.heap, 0));
		EXPECT_EQ(-EINVAL, call_on_range(pe.fd, cmd, pe.heap, CHUNK + PAGE));
		EXPECT_EQ(-EINVAL, call_on_range(pe.fd, cmd, pe.heap + PAGE, CHUNK));
		EXPECT_EQ(-EINVAL, call_on_range(pe.fd, cmd, pe.heap, -CHUNK));
		EXPECT_EQ(-EINVAL, call_on_range(pe.fd, cmd, shifted, CHUNK));
	}
}

TEST(only_the_own_heap)
{
	struct pe pe = new_job(3, 1, STRIDE), other = new_job(3, 1, STRIDE);

	map_private(pe.heap + 2 * CHUNK, CHUNK);
	munmap(pe.heap + 5 * CHUNK - PAGE, PAGE);
	map(pe.fd, pe.heap + 7 * CHUNK, STRIDE, CHUNK);
	for (unsigned long cmd = SHMEMDEV_HEAP_PIN; cmd <= SHMEMDEV_HEAP_UNPIN; cmd++) {
		EXPECT_EQ(-EFAULT, call_on_range(pe.fd, cmd, NULL, CHUNK));
		EXPECT_EQ(-EFAULT, call_on_range(pe.fd, cmd, other.heap, CHUNK));
		EXPECT_EQ(-EFAULT, call_on_range(pe.fd, cmd, pe.heap - CHUNK, 2 * CHUNK));
		EXPECT_EQ(-EFAULT, call_on_range(pe.fd, cmd, pe.heap + STRIDE + CHUNK, CHUNK));
		EXPECT_EQ(-EFAULT, call_on_range(pe.fd, cmd, pe.heap + STRIDE - CHUNK, 2 * CHUNK));
		EXPECT_EQ(-EFAULT, call_on_range(pe.fd, cmd, pe.heap + CHUNK, 2 * CHUNK));
		EXPECT_EQ(-EFAULT, call_on_range(pe.fd, cmd, pe.heap + 4 * CHUNK, CHUNK));
		EXPECT_EQ(-EFAULT, call_on_range(pe.fd, cmd, pe.heap + 6 * CHUNK, 2 * CHUNK));
	}
	EXPECT_EQ(0, pinned_pages());
}

TEST(all_or_nothing)
{
	struct pe pe;

	become(ALICE);
	pe = new_job(1, 0, STRIDE);
	ASSERT_EQ(0, pin(pe.fd, pe.heap + CHUNK, CHUNK));
	ASSERT_EQ(0, mprotect(pe.heap + 4 * CHUNK - PAGE, PAGE, PROT_READ));
	EXPECT_EQ(-EFAULT, pin(pe.fd, pe.heap, 4 * CHUNK));
	EXPECT_EQ(CHUNK_PAGES, pinned_pages());

	EXPECT_EQ(0, pin(pe.fd, pe.heap + 4 * CHUNK, DEFAULT_MEMLOCK - CHUNK));
	EXPECT_EQ(-EDQUOT, pin(pe.fd, pe.heap, CHUNK));
}

struct swapper {
	struct pe *pe;
	atomic_bool stop;
};

static void *swap_last_chunk(void *arg)
{
	struct swapper *swapper = arg;
	char *last = swapper->pe->heap + STRIDE - CHUNK;

	while (!swapper->stop) {
		map_private(last, CHUNK);
		usleep(2000);
		map(swapper->pe->fd, last, STRIDE - CHUNK, CHUNK);
		usleep(2000);
	}
	return NULL;
}

TEST(memory_swapped_in_meanwhile_is_refused)
{
	struct pe pe = new_job(1, 0, STRIDE);
	char *alias = map(pe.fd, NULL, 0, STRIDE);
	struct swapper swapper = { .pe = &pe };
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, swap_last_chunk, &swapper));
	for (int round = 0; round < 40; round++) {
		int ret = pin(pe.fd, pe.heap, STRIDE);

		EXPECT_TRUE(ret ? ret == -EFAULT : is_resident(alias + STRIDE - CHUNK));
		EXPECT_EQ(0, unpin(pe.fd, alias, STRIDE));
		EXPECT_EQ(0, madvise(alias + STRIDE - 2 * CHUNK, 2 * CHUNK, MADV_REMOVE));
		usleep(1000);
	}
	swapper.stop = true;
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_EQ(0, pinned_pages());
}

TEST(punched_pages_are_still_released)
{
	struct pe pe = new_job(1, 0, STRIDE);

	ASSERT_EQ(0, pin(pe.fd, pe.heap, 2 * CHUNK));
	ASSERT_EQ(0, madvise(pe.heap, CHUNK + PAGE, MADV_REMOVE));
	EXPECT_EQ(2 * CHUNK_PAGES, pinned_pages());
	ASSERT_EQ(0, unpin(pe.fd, pe.heap, 2 * CHUNK));
	EXPECT_EQ(0, pinned_pages());
}

TEST(default_memlock)
{
	struct pe pe;

	become(ALICE);
	pe = new_job(1, 0, STRIDE);
	EXPECT_EQ(-EDQUOT, pin(pe.fd, pe.heap, DEFAULT_MEMLOCK + CHUNK));
	EXPECT_FALSE(is_resident(pe.heap));
	EXPECT_EQ(0, pin(pe.fd, pe.heap, DEFAULT_MEMLOCK));
	EXPECT_EQ(0, pin(pe.fd, pe.heap, DEFAULT_MEMLOCK));
	EXPECT_EQ(-EDQUOT, pin(pe.fd, pe.heap + DEFAULT_MEMLOCK, CHUNK));
	EXPECT_EQ(DEFAULT_MEMLOCK / PAGE, pinned_pages());
	EXPECT_EQ(0, unpin(pe.fd, pe.heap, CHUNK));
	EXPECT_EQ(0, pin(pe.fd, pe.heap + DEFAULT_MEMLOCK, CHUNK));
}

TEST(raised_memlock)
{
	struct pe pe;

	set_limit(RLIMIT_MEMLOCK, STRIDE);
	become(ALICE);
	pe = new_job(1, 0, 2 * STRIDE);
	EXPECT_EQ(0, pin(pe.fd, pe.heap, STRIDE));
	EXPECT_EQ(STRIDE / PAGE, pinned_pages());
	EXPECT_EQ(-EDQUOT, pin(pe.fd, pe.heap + STRIDE, CHUNK));
}

TEST(memlock_is_per_user)
{
	struct pe first, second, bobs;

	become(ALICE);
	first = new_job(1, 0, STRIDE);
	second = new_job(1, 0, STRIDE);
	ASSERT_EQ(0, pin(first.fd, first.heap, DEFAULT_MEMLOCK));
	EXPECT_EQ(-EDQUOT, pin(second.fd, second.heap, CHUNK));

	become(BOB);
	bobs = new_job(1, 0, STRIDE);
	EXPECT_EQ(0, pin(bobs.fd, bobs.heap, DEFAULT_MEMLOCK));
	close(first.fd);

	become(ALICE);
	EXPECT_EQ(0, pin(second.fd, second.heap, DEFAULT_MEMLOCK));
}

TEST(cap_ipc_lock_is_not_charged)
{
	struct pe pe;

	become(ALICE);
	pe = new_job(1, 0, STRIDE);
	ASSERT_EQ(0, seteuid(0));
	EXPECT_EQ(0, pin(pe.fd, pe.heap, STRIDE / 2));

	become(ALICE);
	EXPECT_EQ(0, pin(pe.fd, pe.heap + STRIDE / 2, DEFAULT_MEMLOCK));
	EXPECT_EQ(0, unpin(pe.fd, pe.heap, STRIDE / 2));
	EXPECT_EQ(-EDQUOT, pin(pe.fd, pe.heap, CHUNK));
}

TEST(a_user_namespace_lifts_no_limit)
{
	struct pe pe;

	ASSERT_EQ(0, unshare(CLONE_NEWUSER));
	pe = new_job(1, 0, STRIDE);
	EXPECT_EQ(-EDQUOT, pin(pe.fd, pe.heap, STRIDE));
}

TEST(memory_is_charged_to_the_cgroup)
{
	const size_t size = 512 * MIB, page_arrays = size / PAGE * sizeof(void *);
	struct pe pe;
	long before;

	enter_cgroup();
	pe = new_job(1, 0, size);
	ASSERT_EQ(0, populate(pe.heap, size));
	before = read_number(CGROUP "/memory.current", "");
	EXPECT_GE(before, size);

	/* The cgroup counts in batches, hence the half. */
	ASSERT_EQ(0, pin(pe.fd, pe.heap, size));
	EXPECT_GE(read_number(CGROUP "/memory.current", ""), before + page_arrays / 2);
}

TEST(out_of_memory)
{
	struct pe pe = new_job(1, 0, STRIDE);
	int ret;

	/* With nobody to kill, the cgroup has to refuse. */
	enter_cgroup();
	write_number("/proc/self/oom_score_adj", -1000);
	write_number(CGROUP "/memory.max", STRIDE / 2);

	/* No page fault can succeed between the failure and the punch, so rehearse the path. */
	ret = pin(pe.fd, pe.heap, CHUNK);
	madvise(pe.heap, STRIDE, MADV_REMOVE);
	ASSERT_EQ(0, ret);
	ret = pin(pe.fd, pe.heap, STRIDE);
	madvise(pe.heap, STRIDE, MADV_REMOVE);
	EXPECT_EQ(-ENOMEM, ret);
	EXPECT_EQ(CHUNK_PAGES, pinned_pages());
}

TEST_HARNESS_MAIN
