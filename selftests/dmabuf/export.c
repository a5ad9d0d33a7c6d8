// SPDX-License-Identifier: MIT
/* SHMEMDEV_HEAP_EXPORT: what it accepts, what it costs and how long it lasts. Needs the importer. */
#include <kselftest_harness.h>
#include <linux/dma-buf.h>
#include <sys/syscall.h>

#include "../kmod/device.h"
#include "importer/importer.h"

#define STRIDE (8 * CHUNK)

static int import(int dmabuf)
{
	int fd = open(IMPORTER_DEVICE, O_RDWR);

	require(fd >= 0 && !ioctl(fd, IMPORTER_ATTACH, dmabuf));
	return fd;
}

static int sync_cpu(int dmabuf, uint64_t edge)
{
	struct dma_buf_sync sync = { edge | DMA_BUF_SYNC_RW };

	return call(dmabuf, DMA_BUF_IOCTL_SYNC, &sync);
}

static char byte_at(int importer, off_t offset)
{
	char byte;

	require(pread(importer, &byte, 1, offset) == 1);
	return byte;
}

/* Random ranges, over huge pages and small ones. SEED picks others. */
TEST(all_views_agree)
{
	struct pe pe = new_job(2, 1, STRIDE), peer = new_peer(&pe, 0);
	static uint32_t data[CHUNK / 2 / sizeof(uint32_t)], back[sizeof(data) / sizeof(*data)];

	srandom(atoi(getenv("SEED") ?: "1"));
	ASSERT_EQ(0, madvise(pe.heap + CHUNK, CHUNK, MADV_NOHUGEPAGE));
	for (uint32_t round = 0; round < 8; round++) {
		size_t length = (random() % (sizeof(data) / PAGE) + 1) * PAGE;
		size_t offset = (round % 2 + 1) * CHUNK - random() % (length / PAGE + 1) * PAGE;
		int dmabuf = export_range(pe.fd, pe.heap + offset, length),
		    importer = import(dmabuf);
		char *mapped = map(dmabuf, NULL, 0, length), *heap = peer.window + STRIDE + offset;

		for (uint32_t i = 0; i < length / sizeof(*data); i++)
			data[i] = i << 8 | round;
		EXPECT_EQ(length, lseek(dmabuf, 0, SEEK_END));
		ASSERT_EQ(length, pwrite(importer, data, sizeof(data), 0));
		EXPECT_EQ(0, sync_cpu(dmabuf, DMA_BUF_SYNC_START));
		EXPECT_EQ(0, memcmp(heap, data, length));
		EXPECT_EQ(0, memcmp(mapped, data, length));
		mapped[0] ^= 1;
		heap[length - 1] ^= 1;
		EXPECT_EQ(0, sync_cpu(dmabuf, DMA_BUF_SYNC_END));
		ASSERT_EQ(length, pread(importer, back, sizeof(back), 0));
		EXPECT_EQ(0, memcmp(back, heap, length));
		EXPECT_NE(data[0], back[0]);
		require(!munmap(mapped, length) && !close(importer) && !close(dmabuf));
	}
	EXPECT_EQ(0, pinned_pages());
}

TEST(the_descriptor)
{
	struct pe pe = new_job(1, 0, STRIDE);
	int dmabuf = export_range(pe.fd, pe.heap, 2 * PAGE);
	char *second = map(dmabuf, NULL, PAGE, PAGE);

	pe.heap[PAGE] = 7;
	EXPECT_EQ(7, *second);
	EXPECT_EQ(FD_CLOEXEC, fcntl(dmabuf, F_GETFD));
	EXPECT_EQ(-EINVAL, try_map(dmabuf, MAP_PRIVATE, 0, PAGE));
	EXPECT_EQ(-EINVAL, try_map(dmabuf, MAP_SHARED, PAGE, 2 * PAGE));
	EXPECT_EQ(MAP_FAILED, mremap(second, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
}

TEST(bad_ranges)
{
	struct pe pe = new_job(3, 1, STRIDE), other = new_job(3, 1, STRIDE);
	struct shmemdev_heap_export cmd = {
		.size = sizeof(cmd),
		.addr = (uintptr_t)pe.heap,
		.length = PAGE,
		.reserved = 1,
	};
	int dmabuf = export_range(pe.fd, pe.heap, PAGE);

	EXPECT_EQ(-EINVAL, call(pe.fd, SHMEMDEV_HEAP_EXPORT, &cmd));
	EXPECT_EQ(-EINVAL, export_range(pe.fd, pe.heap, 0));
	EXPECT_EQ(-EINVAL, export_range(pe.fd, pe.heap + 1, PAGE));
	EXPECT_EQ(-EINVAL, export_range(pe.fd, pe.heap, PAGE + 1));
	EXPECT_EQ(-EINVAL, export_range(pe.fd, pe.heap, -PAGE));
	EXPECT_EQ(-EFAULT, export_range(pe.fd, pe.heap - PAGE, 2 * PAGE));
	EXPECT_EQ(-EFAULT, export_range(pe.fd, pe.heap + STRIDE - PAGE, 2 * PAGE));
	EXPECT_EQ(-EFAULT, export_range(pe.fd, other.heap, PAGE));
	EXPECT_EQ(-EFAULT, export_range(pe.fd, map(dmabuf, NULL, 0, PAGE), PAGE));
	EXPECT_EQ(-ENOTCONN, export_range(open_device(), pe.heap, PAGE));
	ASSERT_EQ(0, mprotect(pe.heap + CHUNK + PAGE, PAGE, PROT_READ));
	EXPECT_EQ(-EFAULT, export_range(pe.fd, pe.heap, 2 * CHUNK));
	EXPECT_EQ(1, pinned_pages());
}

TEST(no_free_descriptor)
{
	struct pe pe = new_job(1, 0, STRIDE);

	set_limit(RLIMIT_NOFILE, pe.fd);
	EXPECT_EQ(-EMFILE, export_range(pe.fd, pe.heap, PAGE));
}

TEST(pins_are_its_own)
{
	struct pe pe = new_job(1, 0, STRIDE);
	int dmabuf, importer;

	ASSERT_EQ(0, pin(pe.fd, pe.heap, CHUNK));
	dmabuf = export_range(pe.fd, pe.heap, 3 * PAGE);
	importer = import(dmabuf);
	ASSERT_EQ(0, unpin(pe.fd, pe.heap, CHUNK));
	EXPECT_EQ(3, pinned_pages());
	EXPECT_EQ(3 * PAGE / 1024, read_number("/proc/self/status", "VmPin:"));

	pe.heap[0] = 1;
	ASSERT_EQ(0, madvise(pe.heap, CHUNK, MADV_REMOVE));
	pe.heap[0] = 2;
	EXPECT_EQ(1, byte_at(importer, 0));
	require(!close(importer) && !close(dmabuf));
	EXPECT_EQ(0, read_number("/proc/self/status", "VmPin:"));
}

/* The default RLIMIT_MEMLOCK is four chunks. */
TEST(each_chunk_touched_is_charged)
{
	struct pe pe;
	int straddling;

	become(ALICE);
	pe = new_job(1, 0, STRIDE);
	EXPECT_EQ(-EDQUOT, export_range(pe.fd, pe.heap + PAGE, 4 * CHUNK));
	EXPECT_FALSE(is_resident(pe.heap + PAGE));
	ASSERT_EQ(0, mprotect(pe.heap + 4 * CHUNK, PAGE, PROT_READ));
	EXPECT_EQ(-EFAULT, export_range(pe.fd, pe.heap + 4 * CHUNK, PAGE));

	ASSERT_EQ(0, pin(pe.fd, pe.heap, CHUNK));
	ASSERT_LE(0, export_range(pe.fd, pe.heap, PAGE));
	straddling = export_range(pe.fd, pe.heap + CHUNK - PAGE, 2 * PAGE);
	EXPECT_EQ(-EDQUOT, export_range(pe.fd, pe.heap, PAGE));
	ASSERT_EQ(0, close(straddling));
	EXPECT_LE(0, export_range(pe.fd, pe.heap, 2 * CHUNK));

	ASSERT_EQ(0, seteuid(0));
	EXPECT_LE(0, export_range(pe.fd, pe.heap, PAGE));
}

TEST(the_owner_pays_after_the_job)
{
	struct pe pe, bobs;
	int dmabuf, importer;

	become(ALICE);
	pe = new_job(1, 0, STRIDE);
	dmabuf = export_range(pe.fd, pe.heap, 4 * CHUNK);
	require(!munmap(pe.window, STRIDE) && !close(pe.fd));
	pe = new_job(1, 0, STRIDE);

	become(BOB);
	importer = import(dmabuf);
	ASSERT_EQ(0, close(dmabuf));
	bobs = new_job(1, 0, STRIDE);
	EXPECT_EQ(0, pin(bobs.fd, bobs.heap, 4 * CHUNK));
	EXPECT_EQ(-EDQUOT, pin(pe.fd, pe.heap, CHUNK));
	ASSERT_EQ(0, close(importer));
	EXPECT_EQ(0, pin(pe.fd, pe.heap, 4 * CHUNK));
}

enum holder {
	OWNER,
	DESCRIPTOR,
	MAPPING,
	IMPORTER,
	NR_HOLDERS,
};

struct holders {
	unsigned int left;
	pid_t owner;
	int dmabuf, importer;
	char *mapped;
};

/* The owner is a stopped child, whose descriptor we open as our own by its number. */
static struct holders hold(char mark)
{
	struct holders held = { .left = (1 << NR_HOLDERS) - 1, .owner = spawn() };
	const int known = 100;
	int pidfd;

	if (!held.owner) {
		struct pe pe = new_job(1, 0, CHUNK);

		require(!madvise(pe.heap, CHUNK, MADV_NOHUGEPAGE));
		pe.heap[0] = mark;
		require(dup2(export_range(pe.fd, pe.heap, PAGE), known) == known);
		raise(SIGSTOP);
		abort();
	}
	await_stop(held.owner);
	pidfd = syscall(SYS_pidfd_open, held.owner, 0);
	held.dmabuf = syscall(SYS_pidfd_getfd, pidfd, known, 0);
	close(pidfd);
	held.importer = import(held.dmabuf);
	held.mapped = map(held.dmabuf, NULL, 0, PAGE);
	return held;
}

static void let_go(struct holders *held, enum holder holder)
{
	held->left &= ~(1 << holder);
	if (holder == OWNER)
		kill_and_reap(held->owner);
	else if (holder == MAPPING)
		require(!munmap(held->mapped, PAGE));
	else
		require(!close(holder == IMPORTER ? held->importer : held->dmabuf));
}

/* The digits of @order, in a factorial base, choose among those that are left. */
static enum holder next_holder(unsigned int left, int *order)
{
	int count = __builtin_popcount(left);

	for (int skip = *order % count; skip; skip--)
		left &= left - 1;
	*order /= count;
	return __builtin_ctz(left);
}

TEST(every_order_of_letting_go)
{
	for (int round = 1; round <= 4 * 3 * 2; round++) {
		struct holders held = hold(round);
		int order = round;

		while (held.left) {
			EXPECT_LT(0, module_users());
			if (held.left & 1 << MAPPING)
				EXPECT_EQ(round, *held.mapped);
			if (held.left & 1 << IMPORTER)
				EXPECT_EQ(round, byte_at(held.importer, 0));
			let_go(&held, next_holder(held.left, &order));
		}
		ASSERT_EQ(0, pinned_pages());
		ASSERT_EQ(0, module_users());
	}
}

TEST_HARNESS_MAIN
