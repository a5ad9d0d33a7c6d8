/* SPDX-License-Identifier: MIT */
/* The groups of CUDA threads that can make a call together: see lanes.hpp. */
#ifndef SHMEMDEV_CUDA_LANES_HPP
#define SHMEMDEV_CUDA_LANES_HPP

#include <cuda_runtime.h>

#include "lanes.hpp"

namespace shmemdev
{

struct thread_lanes {
	__device__ size_t rank() const
	{
		return 0;
	}
	__device__ size_t size() const
	{
		return 1;
	}
	__device__ void sync() const
	{
	}
};

struct block_lanes {
	__device__ size_t rank() const
	{
		return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
	}
	__device__ size_t size() const
	{
		return blockDim.x * blockDim.y * blockDim.z;
	}
	__device__ void sync() const
	{
		__syncthreads();
	}
};

/* A block's last warp may be short. */
struct warp_lanes {
	__device__ size_t rank() const
	{
		return block_lanes().rank() % 32;
	}
	__device__ size_t size() const
	{
		size_t left = block_lanes().size() - (block_lanes().rank() - rank());

		return left < 32 ? left : 32;
	}
	__device__ void sync() const
	{
		__syncwarp(~0U >> (32 - size()));
	}
};

/* For copies on a stream, which the kernel's start and end synchronise. */
struct grid_lanes {
	__device__ size_t rank() const
	{
		return blockIdx.x * blockDim.x + threadIdx.x;
	}
	__device__ size_t size() const
	{
		return gridDim.x * blockDim.x;
	}
	__device__ void sync() const
	{
	}
};

/*
 * CUDA loads a kernel at its first launch, and may wait there for all that runs. That never ends if a
 * running kernel waits for the new one. So this loads all kernels of the file that has @kernel.
 */
static inline cudaError_t preload(const char *call, const void *kernel)
{
	cudaFunction_t function;
	cudaError_t err = cudaGetFuncBySymbol(&function, kernel);

	if (!err)
		shmemx_gpu_preload(call, function);
	return err;
}

} // namespace shmemdev

#endif
