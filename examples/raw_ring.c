// SPDX-License-Identifier: MIT
/*
 * Copies a buffer and then sets a flag, through /dev/shmem0's rings and without the library.
 *
 * It needs only the headers in uapi/, and -pthread.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <shmemdev.h>

#define ENTRIES 8

static char source[1 << 20], dest[sizeof(source)];
static uint64_t flag;

static int engine_fd;
static struct shmemdev_ring *ring;
static struct shmemdev_desc *descs;
static struct shmemdev_completion *completions;

static void create_engine(int device)
{
	struct shmemdev_engine_create engine = { .size = sizeof(engine), .entries = ENTRIES };
	const struct shmemdev_ring_offsets *at = &engine.offsets[SHMEMDEV_PRIORITY_NORMAL];
	char *memory;

	if (ioctl(device, SHMEMDEV_ENGINE_CREATE, &engine))
		err(1, "cannot create an engine");
	memory = mmap(NULL, engine.mmap_size, PROT_READ | PROT_WRITE, MAP_SHARED, engine.fd, 0);
	if (memory == MAP_FAILED)
		err(1, "cannot map the rings");
	engine_fd = engine.fd;
	ring = (void *)(memory + at->ring);
	descs = (void *)(memory + at->descs);
	completions = (void *)(memory + at->completions);
}

/* The engine works only while a thread is in this call. It ends when the PE leaves its job. */
static void *work(void *unused)
{
	struct shmemdev_engine_run run = { .size = sizeof(run), .spin_ns = 50000 };

	while (!ioctl(engine_fd, SHMEMDEV_ENGINE_RUN, &run) || errno == EINTR)
		continue;
	if (errno != ENOTCONN)
		err(1, "cannot run the engine");
	return unused;
}

/* With no more than ENTRIES descriptors unreaped, neither ring can overflow. */
static void submit(struct shmemdev_desc desc)
{
	struct shmemdev_engine_kick kick = { .size = sizeof(kick) };

	descs[ring->sq_tail % ENTRIES] = desc;
	__atomic_store_n(&ring->sq_tail, ring->sq_tail + 1, __ATOMIC_RELEASE);
	/* Pairs with the engine's barrier before it sleeps. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if ((__atomic_load_n(&ring->engine_flags, __ATOMIC_RELAXED) & SHMEMDEV_RING_NEED_KICK) &&
	    ioctl(engine_fd, SHMEMDEV_ENGINE_KICK, &kick))
		err(1, "cannot kick the engine");
}

static void reap(void)
{
	struct pollfd readable = { .fd = engine_fd, .events = POLLIN };
	int result;

	while (__atomic_load_n(&ring->cq_tail, __ATOMIC_ACQUIRE) == ring->cq_head)
		poll(&readable, 1, -1);
	result = completions[ring->cq_head % ENTRIES].result;
	if (result)
		errx(1, "descriptor %u failed: %s", ring->cq_head, strerror(-result));
	__atomic_store_n(&ring->cq_head, ring->cq_head + 1, __ATOMIC_RELEASE);
}

int main(void)
{
	struct shmemdev_job_create job = {
		.size = sizeof(job),
		.nr_pes = 1,
		.heap_stride = SHMEMDEV_CHUNK_SIZE,
	};
	struct shmemdev_job_leave leave = { .size = sizeof(leave) };
	int device = open("/dev/shmem0", O_RDWR | O_CLOEXEC);
	pthread_t worker;

	if (device < 0 || ioctl(device, SHMEMDEV_JOB_CREATE, &job))
		err(1, "cannot create a job on /dev/shmem0");
	create_engine(device);
	errno = pthread_create(&worker, NULL, work, NULL);
	if (errno)
		err(1, "cannot start the worker");

	memset(source, 'x', sizeof(source));
	/* Linked, so that the flag is not set if the copy fails. */
	submit((struct shmemdev_desc){
		.opcode = SHMEMDEV_OP_COPY,
		.flags = SHMEMDEV_DESC_LINK,
		.dest = (uintptr_t)dest,
		.source = (uintptr_t)source,
		.length = sizeof(source),
	});
	submit((struct shmemdev_desc){
		.opcode = SHMEMDEV_OP_SIGNAL_SET,
		.dest = (uintptr_t)&flag,
		.source = 1,
		.length = sizeof(flag),
	});
	reap();
	reap();
	if (flag != 1 || memcmp(dest, source, sizeof(source)) != 0)
		errx(1, "the data did not arrive");
	printf("copied %zu bytes, then set the flag\n", sizeof(source));

	if (ioctl(device, SHMEMDEV_JOB_LEAVE, &leave))
		err(1, "cannot leave the job");
	return pthread_join(worker, NULL);
}
