// SPDX-License-Identifier: MIT
/* Processes that look like jobs and do without the library. Each says "ready", and stays. */
#include <fcntl.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <shmemdev.h>
#include <shmemdev_status.h>

#include "../lib/cases.h"

#define HOSTILE "\033]0;\"<b>\\\x9b\xff\n"

struct file {
	struct shmemdev_status status;
	struct shmemdev_status_pe pe[3];
	uint32_t nr_job_pes, reserved, ranks[3]; /* for version 2 */
};

static void make_sound(struct file *file)
{
	file->status.magic = SHMEMDEV_STATUS_MAGIC;
	file->status.version = SHMEMDEV_STATUS_VERSION;
	file->status.nr_pes = 3;
	file->status.pe_offset = offsetof(struct file, pe);
	file->status.pe_size = sizeof(file->pe[0]);
}

static void make_part(struct file *file)
{
	make_sound(file);
	file->status.version = SHMEMDEV_STATUS_VERSION_RANKS;
	file->nr_job_pes = 100000;
	memcpy(file->ranks, (uint32_t[]){ 1, 70000, 99999 }, sizeof(file->ranks));
}

static void hold(const struct file *file, size_t size)
{
	int fd = memfd_create("shmemdev-job", 0);

	CHECK(fd >= 0 && write(fd, file, size) == (ssize_t)size);
}

/* Files of both versions, of which none is a job */
static void broken(const char *unused)
{
	static struct file files[8];

	(void)unused;
	for (int i = 0; i < 8; i++)
		make_sound(&files[i]);
	files[0].status.magic++;
	files[1].status.version = SHMEMDEV_STATUS_VERSION_RANKS + 1;
	files[2].status.nr_pes = 0;
	files[3].status.nr_pes = UINT32_MAX;
	files[4].status.pe_offset = UINT32_MAX;
	files[5].status.pe_size = 0;
	for (int i = 0; i < 6; i++)
		hold(&files[i], sizeof(files[i]));
	hold(&files[6], 10);
	hold(&files[7], offsetof(struct file, nr_job_pes) - 1);

	for (int i = 0; i < 5; i++)
		make_part(&files[i]);
	files[0].nr_job_pes = 2;
	files[1].nr_job_pes = SHMEMDEV_STATUS_MAX_JOB_PES + 1;
	files[2].ranks[1] = files[2].ranks[0];
	files[3].ranks[2] = files[3].nr_job_pes;
	for (int i = 0; i < 4; i++)
		hold(&files[i], sizeof(files[i]));
	hold(&files[4], offsetof(struct file, ranks[2]));
}

/* 20 jobs whose headers are sound, and whose other bytes are random */
static void noise(const char *unused)
{
	uint64_t state = test_seed();
	struct file file;

	(void)unused;
	for (int i = 0; i < 20; i++) {
		for (size_t at = 0; at < sizeof(file); at++)
			((char *)&file)[at] = (char)test_random(&state);
		(i % 2 ? make_part : make_sound)(&file);
		for (int pe = 0; pe < 2; pe++) {
			file.pe[pe].state = SHMEMDEV_PE_RUNNING;
			file.pe[pe].life = 0;
			file.pe[pe].death = 0;
			file.pe[pe].waits[0].kind = (uint32_t)i % 6;
		}
		hold(&file, sizeof(file));
	}
}

/* One host of a job in version 1, which has records for the others too, and one in version 2 */
static void versions(const char *unused)
{
	static struct file old, new;

	(void)unused;
	make_sound(&old);
	old.pe[1].state = SHMEMDEV_PE_ELSEWHERE;
	hold(&old, offsetof(struct file, nr_job_pes));
	make_part(&new);
	hold(&new, sizeof(new));
}

/* Claims to be the module's job @id. */
static void claim(const char *id)
{
	struct file file = { .status = { .device = 1, .device_job = strtoull(id, NULL, 10) } };

	make_sound(&file);
	file.pe[0].state = SHMEMDEV_PE_RUNNING;
	file.pe[0].waits[0].since = 1;
	memcpy(file.pe[0].waits[0].call, HOSTILE, sizeof(HOSTILE));
	hold(&file, sizeof(file));
}

/* Rank 0 of a job on the device, which waits for a rank 1 that never comes */
static void lonely(const char *unused)
{
	struct shmemdev_job_create create = { .size = sizeof(create),
					      .nr_pes = 2,
					      .heap_stride = SHMEMDEV_CHUNK_SIZE };
	struct shmemdev_wait wait = { .size = sizeof(wait), .call = "raw_wait" };
	int fd = open("/dev/shmem0", O_RDWR);

	(void)unused;
	CHECK(!ioctl(fd, SHMEMDEV_JOB_CREATE, &create) && !ioctl(fd, SHMEMDEV_WATCH_WAIT, &wait));
}

static void exposed(const char *unused)
{
	static char bytes[3 << 10];
	struct shmemdev_job_create create = {
		.size = sizeof(create), .nr_pes = 2, .rank = 1, .heap_stride = SHMEMDEV_CHUNK_SIZE
	};
	struct shmemdev_region_create region = { .size = sizeof(region),
						 .flags = SHMEMDEV_REGION_WRITE,
						 .addr = (uintptr_t)bytes,
						 .length = sizeof(bytes) };
	int fd = open("/dev/shmem0", O_RDWR);

	(void)unused;
	CHECK(!ioctl(fd, SHMEMDEV_JOB_CREATE, &create));
	CHECK(!ioctl(fd, SHMEMDEV_REGION_CREATE, &region));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "broken", broken },
						  { "noise", noise },
						  { "claim", claim },
						  { "lonely", lonely },
						  { "exposed", exposed },
						  { "versions", versions },
						  { 0 } };

	CHECK(!run_case(cases, argc, argv));
	puts("ready");
	fflush(stdout);
	sleep(1000);
	return 0;
}
