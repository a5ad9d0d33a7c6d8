// SPDX-License-Identifier: MIT
#include "rig.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "shmemtool.h"

/* The test must end even if a channel hangs and the device has no limit of its own. */
#define PATIENCE (10 * SEC)

static void require(bool holds, const char *path, const char *action)
{
	if (!holds)
		die(EXIT_FAILURE, "cannot %s %s: %s; see shmemtool --doctor", action, path,
		    strerror(errno));
}

static char *map(int fd, size_t size, const char *path)
{
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	require(start != MAP_FAILED, path, "map");
	return start;
}

void rig_open(struct rig *rig, int device)
{
	struct shmemdev_job_create create = { sizeof(create), .nr_pes = 2,
					      .heap_stride = RIG_HEAP };
	struct shmemdev_job_join join = { sizeof(join), .rank = 1 };
	struct shmemdev_job_leave farewell = { sizeof(farewell), SHMEMDEV_LEAVE_AT_EXIT };
	char path[32];

	snprintf(path, sizeof(path), "/dev/shmem%d", device);
	for (int pe = 0; pe < 2; pe++) {
		rig->fd[pe] = open(path, O_RDWR | O_CLOEXEC);
		require(rig->fd[pe] >= 0, path, "open");
	}
	require(!ioctl(rig->fd[0], SHMEMDEV_JOB_CREATE, &create), path, "create a job on");
	memcpy(join.token, create.token, sizeof(join.token));
	require(!ioctl(rig->fd[1], SHMEMDEV_JOB_JOIN, &join), path, "join a job on");
	for (int pe = 0; pe < 2; pe++) {
		/* However the test ends, it is no death for the watchdog to report. */
		ioctl(rig->fd[pe], SHMEMDEV_JOB_LEAVE, &farewell);
		rig->window[pe] = map(rig->fd[pe], 2 * RIG_HEAP, path);
	}
	rig->engine = (struct shmemdev_engine_create){ sizeof(rig->engine) };
	require(!ioctl(rig->fd[0], SHMEMDEV_ENGINE_CREATE, &rig->engine), path,
		"create an engine on");
	rig->rings = map(rig->engine.fd, rig->engine.mmap_size, path);
}

void rig_close(struct rig *rig)
{
	munmap(rig->rings, rig->engine.mmap_size);
	close(rig->engine.fd);
	for (int pe = 0; pe < 2; pe++) {
		munmap(rig->window[pe], 2 * RIG_HEAP);
		close(rig->fd[pe]);
	}
}

int rig_pin(const struct rig *rig, bool pinned)
{
	struct shmemdev_heap_range range = { sizeof(range), 0, (uintptr_t)rig->window[0],
					     RIG_HEAP };

	return ioctl(rig->fd[0], pinned ? SHMEMDEV_HEAP_PIN : SHMEMDEV_HEAP_UNPIN, &range) ? errno :
											     0;
}

/* This thread is the worker too, so the ring needs neither barriers nor kicks. */
int rig_execute(const struct rig *rig, enum shmemdev_priority priority, struct shmemdev_desc desc)
{
	const struct shmemdev_ring_offsets *at = &rig->engine.offsets[priority];
	struct shmemdev_completion *completions = (void *)(rig->rings + at->completions);
	struct shmemdev_desc *descs = (void *)(rig->rings + at->descs);
	struct shmemdev_ring *ring = (void *)(rig->rings + at->ring);
	struct shmemdev_engine_run run = { sizeof(run) };
	uint32_t slot = ring->sq_tail % rig->engine.entries;

	desc.flags = SHMEMDEV_DESC_RETURN;
	desc.deadline = clock_now() + PATIENCE;
	descs[slot] = desc;
	ring->sq_tail++;
	while (ring->cq_tail != ring->sq_tail)
		if (ioctl(rig->engine.fd, SHMEMDEV_ENGINE_RUN, &run) && errno != EINTR)
			return errno;
	ring->cq_head++;
	return -completions[slot].result;
}
