// SPDX-License-Identifier: MIT
/* What every ioctl has in common: sizes, flags, faults and unknown numbers. */
#include <kselftest_harness.h>
#include <stddef.h>

#include "inbox.h"

/* A descriptor and an argument with which the variant's ioctl succeeds, once. */
FIXTURE(every)
{
	int fd;
	uint32_t *arg;
};

FIXTURE_VARIANT(every)
{
	unsigned long cmd;
	uint32_t size;
	uint32_t min_size; /* if it has grown */
	uint32_t flags; /* those that it knows */
	bool responds;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(every, get_info) {
	.cmd = SHMEMDEV_GET_INFO,
	.size = sizeof(struct shmemdev_info),
	.min_size = offsetof(struct shmemdev_info, nr_dma_channels),
	.responds = true,
};

FIXTURE_VARIANT_ADD(every, job_create) {
	.cmd = SHMEMDEV_JOB_CREATE,
	.size = sizeof(struct shmemdev_job_create),
	.min_size = offsetof(struct shmemdev_job_create, join_timeout_ns),
	.responds = true,
};

FIXTURE_VARIANT_ADD(every, job_join) {
	.cmd = SHMEMDEV_JOB_JOIN,
	.size = sizeof(struct shmemdev_job_join),
	.responds = true,
};

FIXTURE_VARIANT_ADD(every, job_leave) {
	.cmd = SHMEMDEV_JOB_LEAVE,
	.size = sizeof(struct shmemdev_job_leave),
	.flags = SHMEMDEV_LEAVE_AT_EXIT,
};

FIXTURE_VARIANT_ADD(every, heap_pin) {
	.cmd = SHMEMDEV_HEAP_PIN,
	.size = sizeof(struct shmemdev_heap_range),
};

FIXTURE_VARIANT_ADD(every, heap_unpin) {
	.cmd = SHMEMDEV_HEAP_UNPIN,
	.size = sizeof(struct shmemdev_heap_range),
};

FIXTURE_VARIANT_ADD(every, heap_export) {
	.cmd = SHMEMDEV_HEAP_EXPORT,
	.size = sizeof(struct shmemdev_heap_export),
	.responds = true,
};

FIXTURE_VARIANT_ADD(every, engine_create) {
	.cmd = SHMEMDEV_ENGINE_CREATE,
	.size = sizeof(struct shmemdev_engine_create),
	.responds = true,
};

FIXTURE_VARIANT_ADD(every, wait) {
	.cmd = SHMEMDEV_WATCH_WAIT,
	.size = sizeof(struct shmemdev_wait),
	.flags = SHMEMDEV_WAIT_OVER,
};

FIXTURE_VARIANT_ADD(every, region_create) {
	.cmd = SHMEMDEV_REGION_CREATE,
	.size = sizeof(struct shmemdev_region_create),
	.flags = READ_WRITE,
	.responds = true,
};

FIXTURE_VARIANT_ADD(every, region_revoke) {
	.cmd = SHMEMDEV_REGION_REVOKE,
	.size = sizeof(struct shmemdev_region_revoke),
};

FIXTURE_VARIANT_ADD(every, inbox_create) {
	.cmd = SHMEMDEV_INBOX_CREATE,
	.size = sizeof(struct shmemdev_inbox_create),
	.responds = true,
};

FIXTURE_VARIANT_ADD(every, inbox_send) {
	.cmd = SHMEMDEV_INBOX_SEND,
	.size = sizeof(struct shmemdev_inbox_send),
	.flags = SHMEMDEV_SEND_PROBE,
};

/* clang-format on */

FIXTURE_SETUP(every)
{
	void *arg =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct shmemdev_heap_range *range = arg;
	struct shmemdev_region_create *region = arg;
	struct shmemdev_job_join *joining = arg;
	struct pe pe = new_job(2, 0, CHUNK);

	ASSERT_NE(MAP_FAILED, arg);
	self->fd = pe.fd;
	self->arg = arg;
	self->arg[0] = variant->size;
	switch (variant->cmd) {
	case SHMEMDEV_JOB_CREATE:
		self->fd = open_device();
		memcpy(arg, &pe.job, sizeof(pe.job));
		break;
	case SHMEMDEV_JOB_JOIN:
		self->fd = open_device();
		joining->rank = 1;
		memcpy(joining->token, pe.job.token, sizeof(joining->token));
		break;
	case SHMEMDEV_HEAP_PIN:
	case SHMEMDEV_HEAP_UNPIN:
	case SHMEMDEV_HEAP_EXPORT:
		range->addr = (uintptr_t)pe.heap;
		range->length = CHUNK;
		break;
	case SHMEMDEV_REGION_CREATE:
		region->flags = READ_WRITE;
		region->addr = (uintptr_t)pe.heap;
		region->length = PAGE;
		break;
	case SHMEMDEV_REGION_REVOKE:
		((struct shmemdev_region_revoke *)arg)->key = expose(pe.fd, arg, 1, READ_WRITE);
		break;
	case SHMEMDEV_INBOX_CREATE:
		self->fd = open_device();
		break;
	case SHMEMDEV_INBOX_SEND:
		*(struct shmemdev_inbox_send *)arg = parcel_for(new_inbox().made, new_memfd());
		break;
	case SHMEMDEV_ENGINE_CREATE:
		((struct shmemdev_engine_create *)arg)->entries = 1;
		break;
	default:
		break;
	}
}

FIXTURE_TEARDOWN(every)
{
	close(self->fd);
}

TEST_F(every, size_and_flags)
{
	uint32_t flags = self->arg[1];

	self->arg[0] = 0;
	EXPECT_EQ(-EINVAL, call(self->fd, variant->cmd, self->arg));
	self->arg[0] = (variant->min_size ?: variant->size) - 1;
	EXPECT_EQ(-EINVAL, call(self->fd, variant->cmd, self->arg));
	self->arg[0] = PAGE + 1;
	EXPECT_EQ(-E2BIG, call(self->fd, variant->cmd, self->arg));

	self->arg[0] = variant->size;
	for (int bit = 0; bit < 32; bit++) {
		self->arg[1] = 1U << bit;
		if (!(self->arg[1] & variant->flags))
			EXPECT_EQ(-EOPNOTSUPP, call(self->fd, variant->cmd, self->arg));
	}
	self->arg[1] = flags;
	EXPECT_EQ(0, call(self->fd, variant->cmd, self->arg));
}

TEST_F(every, growth)
{
	unsigned char *excess = (unsigned char *)self->arg + variant->size;

	self->arg[0] = variant->size + 16;
	excess[15] = 1;
	EXPECT_EQ(-E2BIG, call(self->fd, variant->cmd, self->arg));

	excess[15] = 0;
	excess[16] = 0xff;
	EXPECT_EQ(0, call(self->fd, variant->cmd, self->arg));
	for (int i = 0; i < 16; i++)
		EXPECT_EQ(0, excess[i]);
	EXPECT_EQ(0xff, excess[16]);
}

TEST_F(every, faults)
{
	uint32_t *last_word = self->arg + PAGE / sizeof(*self->arg) - 1;

	EXPECT_EQ(-EFAULT, call(self->fd, variant->cmd, NULL));

	ASSERT_EQ(0, mprotect(last_word + 1, PAGE, PROT_NONE));
	*last_word = variant->size;
	EXPECT_EQ(-EFAULT, call(self->fd, variant->cmd, last_word));

	ASSERT_EQ(0, mprotect(self->arg, PAGE, PROT_READ));
	if (variant->responds) {
		EXPECT_EQ(-EFAULT, call(self->fd, variant->cmd, self->arg));
		ASSERT_EQ(0, mprotect(self->arg, PAGE, PROT_READ | PROT_WRITE));
	}
	EXPECT_EQ(0, call(self->fd, variant->cmd, self->arg));
}

TEST(unknown_ioctls)
{
	struct shmemdev_info info = { .size = sizeof(info) };
	int fd = open_device();

	EXPECT_EQ(-ENOTTY,
		  call(fd, _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_INBOX_RECEIVE + 1), &info));
	EXPECT_EQ(-ENOTTY, call(fd, _IO(SHMEMDEV_IOCTL_TYPE, 0xff), &info));
	EXPECT_EQ(-ENOTTY, call(fd, _IO(SHMEMDEV_IOCTL_TYPE + 1, 0), &info));
	EXPECT_EQ(-ENOTTY, call(fd, _IOWR(SHMEMDEV_IOCTL_TYPE, 0, struct shmemdev_info), &info));
}

TEST(info)
{
	struct shmemdev_info info = get_info(open_device());

	EXPECT_EQ(SHMEMDEV_ABI_VERSION, info.abi_version);
	EXPECT_EQ(SHMEMDEV_FEATURE_HUGE_PAGES | SHMEMDEV_FEATURE_PIN | SHMEMDEV_FEATURE_ENGINE |
			  SHMEMDEV_FEATURE_WATCHDOG | SHMEMDEV_FEATURE_DMABUF |
			  SHMEMDEV_FEATURE_REGIONS | SHMEMDEV_FEATURE_INBOXES,
		  info.features);
	EXPECT_EQ(4096, info.max_pes);
	EXPECT_EQ(1ULL << 47, info.max_window_size);
	EXPECT_EQ(1024, info.max_user_jobs);
	EXPECT_EQ(65536, info.max_user_pes);
	EXPECT_EQ(65536, info.max_user_regions);
}

TEST(open_needs_read_and_write)
{
	EXPECT_EQ(-1, open(DEVICE, O_RDONLY));
	EXPECT_EQ(EACCES, errno);
	EXPECT_EQ(-1, open(DEVICE, O_WRONLY));
	EXPECT_EQ(EACCES, errno);
}

TEST(open_needs_the_group)
{
	ASSERT_EQ(0, setgroups(0, NULL));
	ASSERT_EQ(0, setgid(ALICE));
	ASSERT_EQ(0, setuid(ALICE));
	EXPECT_EQ(-1, open(DEVICE, O_RDWR));
	EXPECT_EQ(EACCES, errno);
}

#ifdef __x86_64__
/* int $0x80 enters the 32-bit system call table from any process. */
TEST(ioctl_from_32_bits)
{
	struct shmemdev_info *info = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
					  MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	const int i386_ioctl = 54;
	int fd = open_device(), ret;

	ASSERT_NE(MAP_FAILED, info);
	info->size = sizeof(*info);
	asm volatile("int $0x80"
		     : "=a"(ret)
		     : "a"(i386_ioctl), "b"(fd), "c"(SHMEMDEV_GET_INFO), "d"(info)
		     : "memory", "r8", "r9", "r10", "r11");
	EXPECT_EQ(0, ret);
	EXPECT_EQ(SHMEMDEV_ABI_VERSION, info->abi_version);
}
#endif

TEST_HARNESS_MAIN
