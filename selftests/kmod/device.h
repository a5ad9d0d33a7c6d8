/* SPDX-License-Identifier: MIT */
/* The ABI as plain calls. Those that can be refused return a negative errno. */
#ifndef SELFTESTS_KMOD_DEVICE_H
#define SELFTESTS_KMOD_DEVICE_H

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <shmemdev.h>

#include "machine.h"

#define DEVICE "/dev/shmem0"
#define PARAMETERS "/sys/module/shmemdev/parameters/"
#define CHUNK ((size_t)SHMEMDEV_CHUNK_SIZE)
#define CHUNK_PAGES ((long)(CHUNK / PAGE))

static inline int call(int fd, unsigned long cmd, void *arg)
{
	return ioctl(fd, cmd, arg) ? -errno : 0;
}

static inline int open_device(void)
{
	int fd = open(DEVICE, O_RDWR | O_CLOEXEC);

	require(fd >= 0);
	return fd;
}

static inline long module_users(void)
{
	return read_number("/sys/module/shmemdev/refcnt", "");
}

static inline struct shmemdev_info get_info(int fd)
{
	struct shmemdev_info info = { .size = sizeof(info) };

	require(!call(fd, SHMEMDEV_GET_INFO, &info));
	return info;
}

static inline int create(int fd, struct shmemdev_job_create *job, uint32_t nr_pes, uint32_t rank,
			 uint64_t stride)
{
	memset(job, 0, sizeof(*job));
	job->size = sizeof(*job);
	job->nr_pes = nr_pes;
	job->rank = rank;
	job->heap_stride = stride;
	return call(fd, SHMEMDEV_JOB_CREATE, job);
}

static inline int join(int fd, const struct shmemdev_job_create *job, uint32_t rank)
{
	struct shmemdev_job_join cmd = { .size = sizeof(cmd), .rank = rank };

	memcpy(cmd.token, job->token, sizeof(cmd.token));
	return call(fd, SHMEMDEV_JOB_JOIN, &cmd);
}

static inline int leave(int fd)
{
	struct shmemdev_job_leave cmd = { .size = sizeof(cmd) };

	return call(fd, SHMEMDEV_JOB_LEAVE, &cmd);
}

static inline int watch_wait(int fd, uint64_t waited, uint64_t limit, const char *name)
{
	struct shmemdev_wait cmd = { .size = sizeof(cmd), .waited_ns = waited, .limit_ns = limit };

	memcpy(cmd.call, name, strnlen(name, sizeof(cmd.call)));
	return call(fd, SHMEMDEV_WATCH_WAIT, &cmd);
}

static inline int call_on_range(int fd, unsigned long cmd, void *addr, size_t length)
{
	struct shmemdev_heap_range range = {
		.size = sizeof(range),
		.addr = (uintptr_t)addr,
		.length = length,
	};

	return call(fd, cmd, &range);
}

static inline int pin(int fd, void *addr, size_t length)
{
	return call_on_range(fd, SHMEMDEV_HEAP_PIN, addr, length);
}

static inline int unpin(int fd, void *addr, size_t length)
{
	return call_on_range(fd, SHMEMDEV_HEAP_UNPIN, addr, length);
}

/* Returns the dma-buf. */
static inline int export_range(int fd, void *addr, size_t length)
{
	struct shmemdev_heap_export cmd = {
		.size = sizeof(cmd),
		.addr = (uintptr_t)addr,
		.length = length,
	};

	return call(fd, SHMEMDEV_HEAP_EXPORT, &cmd) ?: cmd.fd;
}

#define READ_WRITE (SHMEMDEV_REGION_READ | SHMEMDEV_REGION_WRITE)

static inline int create_region(int fd, void *addr, size_t length, uint32_t rights, uint64_t *key)
{
	struct shmemdev_region_create cmd = {
		.size = sizeof(cmd),
		.flags = rights,
		.addr = (uintptr_t)addr,
		.length = length,
	};
	int ret = call(fd, SHMEMDEV_REGION_CREATE, &cmd);

	*key = cmd.key;
	return ret;
}

/* Returns the key. */
static inline uint64_t expose(int fd, void *addr, size_t length, uint32_t rights)
{
	uint64_t key;

	require(!create_region(fd, addr, length, rights, &key));
	return key;
}

static inline int revoke_region(int fd, uint64_t key)
{
	struct shmemdev_region_revoke cmd = { .size = sizeof(cmd), .key = key };

	return call(fd, SHMEMDEV_REGION_REVOKE, &cmd);
}

/* Whether a mapping would be granted. */
static inline int try_map(int fd, int flags, uint64_t offset, size_t length)
{
	void *addr = mmap(NULL, length, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);

	return addr == MAP_FAILED ? -errno : munmap(addr, length);
}

/* At @addr, or anywhere if that is NULL. */
static inline char *map(int fd, void *addr, uint64_t offset, size_t length)
{
	addr = mmap(addr, length, PROT_READ | PROT_WRITE, MAP_SHARED | (addr ? MAP_FIXED : 0), fd,
		    (off_t)offset);
	require(addr != MAP_FAILED);
	return addr;
}

/* A member with the whole window mapped. */
struct pe {
	int fd;
	struct shmemdev_job_create job;
	char *window;
	char *heap;
};

static inline void map_window(struct pe *pe, uint32_t rank)
{
	pe->window = map(pe->fd, NULL, 0, pe->job.nr_pes * pe->job.heap_stride);
	pe->heap = pe->window + rank * pe->job.heap_stride;
}

static inline struct pe new_job(uint32_t nr_pes, uint32_t rank, uint64_t stride)
{
	struct pe pe = { .fd = open_device() };

	require(!create(pe.fd, &pe.job, nr_pes, rank, stride));
	map_window(&pe, rank);
	return pe;
}

static inline struct pe new_peer(const struct pe *creator, uint32_t rank)
{
	struct pe pe = { .fd = open_device(), .job = creator->job };

	require(!join(pe.fd, &pe.job, rank));
	map_window(&pe, rank);
	return pe;
}

#endif
