/* SPDX-License-Identifier: MIT */
/* An engine, driven by hand. */
#ifndef SELFTESTS_KMOD_RINGS_H
#define SELFTESTS_KMOD_RINGS_H

#include <pthread.h>
#include <time.h>

#include "device.h"

#define STEP ((size_t)SHMEMDEV_ENGINE_CHUNK)
#define MS 1000000ULL

/* Waits for up to 20 s. */
#define eventually(condition)                                            \
	do {                                                             \
		for (uint64_t end = now() + 20000 * MS; !(condition);) { \
			require(now() < end);                            \
			usleep(1000);                                    \
		}                                                        \
	} while (0)

struct ring {
	struct shmemdev_ring *shared;
	struct shmemdev_desc *descs;
	struct shmemdev_completion *completions;
	uint32_t entries;
	int fd;
};

struct engine {
	int device;
	struct shmemdev_engine_create created;
	char *memory;
	struct ring normal, high;
	pthread_t worker;
};

static inline uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline long statistic_of(int device, const char *name)
{
	char path[80];

	snprintf(path, sizeof(path), "/sys/class/misc/shmem%d/statistics/%s", device, name);
	return read_number(path, "");
}

static inline long statistic(const char *name)
{
	return statistic_of(0, name);
}

static inline char *zeros(size_t size)
{
	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(bytes != MAP_FAILED);
	return bytes;
}

static inline char *pattern(size_t size)
{
	uint64_t *words = (uint64_t *)zeros(size);

	for (size_t i = 0; i < size / sizeof(*words); i++)
		words[i] = (i + 1) * 0x9e3779b97f4a7c15ULL | 1;
	return (char *)words;
}

static inline int create_engine(int fd, struct shmemdev_engine_create *cmd, uint32_t entries)
{
	*cmd = (struct shmemdev_engine_create){ .size = sizeof(*cmd), .entries = entries };
	return call(fd, SHMEMDEV_ENGINE_CREATE, cmd);
}

/* How many more engines of this length the PE could have */
static inline int room_for_engines(int fd, uint32_t entries)
{
	struct shmemdev_engine_create cmd;
	int ret = create_engine(fd, &cmd, entries), others;

	if (ret) {
		require(ret == -EDQUOT);
		return 0;
	}
	others = room_for_engines(fd, entries);
	close(cmd.fd);
	return others + 1;
}

static inline struct ring find_ring(const struct engine *engine, int priority)
{
	const struct shmemdev_ring_offsets *at = &engine->created.offsets[priority];

	return (struct ring){
		.shared = (void *)(engine->memory + at->ring),
		.descs = (void *)(engine->memory + at->descs),
		.completions = (void *)(engine->memory + at->completions),
		.entries = engine->created.entries,
		.fd = engine->created.fd,
	};
}

static inline struct engine engine_of(int device, uint32_t entries)
{
	struct engine engine = { .device = device };

	require(!create_engine(device, &engine.created, entries));
	engine.memory = map(engine.created.fd, NULL, 0, engine.created.mmap_size);
	engine.normal = find_ring(&engine, SHMEMDEV_PRIORITY_NORMAL);
	engine.high = find_ring(&engine, SHMEMDEV_PRIORITY_HIGH);
	return engine;
}

/* In a job of its own, on a newly opened device. */
static inline struct engine engine_on(int device, uint32_t entries)
{
	struct shmemdev_job_create job;

	require(!create(device, &job, 1, 0, CHUNK));
	return engine_of(device, entries);
}

static inline struct engine new_engine(uint32_t entries)
{
	return engine_on(open_device(), entries);
}

static inline int run(int fd)
{
	struct shmemdev_engine_run cmd = { .size = sizeof(cmd) };

	return call(fd, SHMEMDEV_ENGINE_RUN, &cmd);
}

static inline int kick(int fd, uint32_t flags)
{
	struct shmemdev_engine_kick cmd = { .size = sizeof(cmd), .flags = flags };

	return call(fd, SHMEMDEV_ENGINE_KICK, &cmd);
}

static inline void *work(void *engine)
{
	int ret;

	do {
		ret = run(((struct engine *)engine)->created.fd);
	} while (!ret);
	require(ret == -ENOTCONN);
	return NULL;
}

static inline void start_worker(struct engine *engine)
{
	require(!pthread_create(&engine->worker, NULL, work, engine));
}

static inline void stop_worker(struct engine *engine)
{
	require(!leave(engine->device) && !pthread_join(engine->worker, NULL));
}

static inline struct shmemdev_desc copy(void *dest, const void *source, size_t length)
{
	return (struct shmemdev_desc){
		.opcode = SHMEMDEV_OP_COPY,
		.dest = (uintptr_t)dest,
		.source = (uintptr_t)source,
		.length = length,
	};
}

static inline struct shmemdev_desc region_read(void *dest, uint64_t key, uint64_t at, size_t length)
{
	return (struct shmemdev_desc){
		.opcode = SHMEMDEV_OP_REGION_READ,
		.dest = (uintptr_t)dest,
		.source = at,
		.length = length,
		.region = key,
	};
}

static inline struct shmemdev_desc region_write(uint64_t key, uint64_t at, const void *source,
						size_t length)
{
	return (struct shmemdev_desc){
		.opcode = SHMEMDEV_OP_REGION_WRITE,
		.dest = at,
		.source = (uintptr_t)source,
		.length = length,
		.region = key,
	};
}

static inline struct shmemdev_desc signal_op(uint32_t op, void *dest, uint64_t value, size_t size)
{
	return (struct shmemdev_desc){
		.opcode = op,
		.dest = (uintptr_t)dest,
		.source = value,
		.length = size,
	};
}

static inline struct shmemdev_desc fence(void)
{
	return (struct shmemdev_desc){ .opcode = SHMEMDEV_OP_FENCE };
}

static inline struct shmemdev_desc flagged(uint32_t flags, struct shmemdev_desc desc)
{
	desc.flags = flags;
	return desc;
}

static inline struct shmemdev_desc due(uint64_t deadline, struct shmemdev_desc desc)
{
	desc.deadline = deadline;
	return desc;
}

static inline bool needs_kick(const struct ring *ring)
{
	return __atomic_load_n(&ring->shared->engine_flags, __ATOMIC_SEQ_CST) &
	       SHMEMDEV_RING_NEED_KICK;
}

static inline void publish(const struct ring *ring, uint32_t *index, uint32_t value)
{
	__atomic_store_n(index, value, __ATOMIC_SEQ_CST);
	if (needs_kick(ring))
		require(!kick(ring->fd, 0));
}

static inline void submit(const struct ring *ring, struct shmemdev_desc desc)
{
	uint32_t tail = ring->shared->sq_tail;

	desc.cookie = ~(uint64_t)tail;
	ring->descs[tail % ring->entries] = desc;
	publish(ring, &ring->shared->sq_tail, tail + 1);
}

static inline uint32_t completed(const struct ring *ring)
{
	return __atomic_load_n(&ring->shared->cq_tail, __ATOMIC_ACQUIRE);
}

/* The next result, for which the caller runs the engine if need be. */
static inline int result(const struct ring *ring)
{
	uint32_t head = ring->shared->cq_head;
	struct shmemdev_completion completion;

	ring->shared->sleepers = 1;
	while (completed(ring) == head)
		require(!run(ring->fd));
	ring->shared->sleepers = 0;
	completion = ring->completions[head % ring->entries];
	require(completion.cookie == ~(uint64_t)head || completion.result == -ERANGE);
	publish(ring, &ring->shared->cq_head, head + 1);
	return completion.result;
}

/* The next result, from a worker. */
static inline int await(const struct ring *ring)
{
	eventually(completed(ring) != ring->shared->cq_head);
	return result(ring);
}

static inline int execute(const struct ring *ring, struct shmemdev_desc desc)
{
	submit(ring, desc);
	return result(ring);
}

#endif
