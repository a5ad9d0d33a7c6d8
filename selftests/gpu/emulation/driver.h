/* SPDX-License-Identifier: MIT */
/*
 * A CUDA driver for tests, built as libcuda.so.1. Its GPU memory is memfds. It refuses what CUDA's
 * documentation forbids, and does a stream's work as late as that allows. Variables shape it:
 *
 *   TEST_GPUS             how many there are (1), each with 1 GiB
 *   CUDA_VISIBLE_DEVICES  if it is empty, there are none
 *   TEST_NO_PEERS         they cannot map each other's memory
 *   TEST_NO_PEER_ATOMICS  they can, but without atomics
 *   TEST_LOADS            CPUs may load and store GPU memory, as emulated kernels must
 *   TEST_DRIVER_VERSION   (13000)
 */
#ifndef SELFTESTS_DRIVER_H
#define SELFTESTS_DRIVER_H

#include <stdint.h>
#include <stdlib.h>

#include "cuda.h"

#define GPU_BYTES ((size_t)1 << 30)

#define REFUSE_UNLESS(condition, error) \
	do {                            \
		if (!(condition))       \
			return error;   \
	} while (0)
#define VALID(condition) REFUSE_UNLESS(condition, CUDA_ERROR_INVALID_VALUE)
#define IN_CONTEXT() REFUSE_UNLESS(current_gpu() >= 0, CUDA_ERROR_INVALID_CONTEXT)

static inline int setting(const char *name, int otherwise)
{
	const char *text = getenv(name);

	return text ? (int)strtol(text, NULL, 10) : otherwise;
}

CUresult cuModuleLoad(CUmodule *module, const char *path);

/* That of the calling thread's context, or -1 */
int current_gpu(void);
int may_map(int gpu, int owner);
/* The GPU whose memory is at @address, or -1 */
int owner_of(CUdeviceptr address);

/*
 * Where the driver reaches a range; NULL if the current GPU may not. Pageable host memory counts
 * only if the access is not @by_kernel.
 */
char *reach(CUdeviceptr address, size_t bytes, int by_kernel);

#endif
