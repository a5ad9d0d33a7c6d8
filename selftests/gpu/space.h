/* SPDX-License-Identifier: MIT */
/* What the tests of the host's routines on a GPU space share. Each is one file. */
#ifndef SELFTESTS_GPU_SPACE_H
#define SELFTESTS_GPU_SPACE_H

#include <shmemx.h>
#include <stdbool.h>
#include <unistd.h>

#include "../lib/cases.h"
#include "emulation/cuda.h"

#define ROOM 20000

static int me, npes, next, previous;
static shmem_team_t space;
static shmem_ctx_t ctx;
static uint64_t dice;

static inline size_t roll(size_t sides)
{
	return test_random(&dice) % sides;
}

static inline void copy(void *dest, const void *source, size_t bytes)
{
	CHECK(!cuMemcpy((CUdeviceptr)dest, (CUdeviceptr)source, bytes) && !cuCtxSynchronize());
}

static inline void randomise_bytes(char *buffer, size_t bytes, uint64_t seed, int pe)
{
	seed = seed * 4099 + pe;
	for (size_t i = 0; i < bytes; i++)
		buffer[i] = (char)(test_random(&seed) >> 8);
}

static inline void randomise(char *buffer, uint64_t seed, int pe)
{
	randomise_bytes(buffer, ROOM, seed, pe);
}

static inline void fill(void *dest, uint64_t seed)
{
	char bytes[ROOM];

	randomise(bytes, seed, me);
	copy(dest, bytes, ROOM);
}

static inline bool holds(const void *source, const void *expected, size_t bytes)
{
	char found[ROOM];

	copy(found, source, bytes);
	return !memcmp(found, expected, bytes);
}

static inline void choose_gpu(void)
{
	CUcontext context;
	int count;

	CHECK(!cuInit(0) && !cuDeviceGetCount(&count));
	CHECK(!cuDevicePrimaryCtxRetain(&context, me % count) && !cuCtxSetCurrent(context));
}

static inline void start(void)
{
	choose_gpu();
	CHECK(!shmemx_space_create_gpu(SHMEM_TEAM_WORLD, 0, &space));
	CHECK(!shmem_team_create_ctx(space, 0, &ctx));
}

static inline void *allocate(size_t bytes)
{
	void *block = shmemx_space_calloc(space, 1, bytes);

	CHECK(block);
	return block;
}

static inline int run_in_job(const struct test_case *cases, int argc, char **argv)
{
	int provided, status;

	CHECK(!shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided));
	me = shmem_my_pe();
	npes = shmem_n_pes();
	next = (me + 1) % npes;
	previous = (me + npes - 1) % npes;
	dice = test_seed();
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}

#endif
