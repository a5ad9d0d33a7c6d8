/* SPDX-License-Identifier: MIT */
/*
 * What the tests of kernels share. They are NVSHMEM programs, and are built twice: by nvcc for a
 * GPU, and by the C++ compiler for the runtime in ../emulation. So they launch without <<< >>>.
 */
#ifndef SELFTESTS_KERNELS_HPP
#define SELFTESTS_KERNELS_HPP

#include <nvshmem.h>
#include <nvshmemx.h>
#include <string>
#include <vector>

#include "../../lib/cases.h"

/* The types as NVSHMEM's manual lists them, apart from the headers' own tables */
/* clang-format off */
#define BITWISE_ATOMIC_TYPES(X) \
	X(uint, unsigned int) X(ulong, unsigned long) X(ulonglong, unsigned long long) \
	X(int32, int32_t) X(int64, int64_t) X(uint32, uint32_t) X(uint64, uint64_t)
#define OTHER_ATOMIC_TYPES(X) \
	X(int, int) X(long, long) X(longlong, long long) X(size, size_t) X(ptrdiff, ptrdiff_t)
#define WAIT_TYPES(X) \
	BITWISE_ATOMIC_TYPES(X) OTHER_ATOMIC_TYPES(X) X(short, short) X(ushort, unsigned short)
#define BITWISE_TYPES(X) \
	BITWISE_ATOMIC_TYPES(X) X(size, size_t) X(uchar, unsigned char) X(ushort, unsigned short) \
	X(int8, int8_t) X(int16, int16_t) X(uint8, uint8_t) X(uint16, uint16_t)
#define OTHER_TYPES(X) \
	X(char, char) X(schar, signed char) X(short, short) X(int, int) X(long, long) \
	X(longlong, long long) X(ptrdiff, ptrdiff_t) X(float, float) X(double, double) \
	X(half, __half) X(bfloat16, __nv_bfloat16)
#define ALL_TYPES(X) BITWISE_TYPES(X) OTHER_TYPES(X)
/* clang-format on */

enum form {
	THREAD,
	WARP,
	BLOCK,
	STREAM,
	HOST,
	FORMS
};

using bytes_t = std::vector<unsigned char>;

extern int me, npes, next, previous;
extern cudaStream_t stream;
/* The same on all PEs */
extern uint64_t dice;

/* Lets run_case() find a function. */
struct listed {
	listed(const char *name, void (*run)(const char *));
};

#define CASE(name)                              \
	static void name(const char *);         \
	static listed list_##name(#name, name); \
	static void name([[maybe_unused]] const char *argument)

void choose_gpu();
/* nvshmem_init(), choose_gpu(), and the variables above */
void start();
void note_start();

inline size_t roll(size_t sides)
{
	return test_random(&dice) % sides;
}

bytes_t random_bytes(size_t count, uint64_t seed, int pe);
void upload(void *dest, const bytes_t &bytes);
bytes_t download(const void *source, size_t count);
/* Names @what, and the first byte that differs. */
void expect_bytes(const void *source, const bytes_t &expected, const std::string &what);
void *device_memory(size_t bytes);
/* Waits for this PE's stream, and then for all PEs. */
void settle();

template <typename T> T *symmetric(size_t count = 1)
{
	T *array = static_cast<T *>(nvshmem_calloc(count, sizeof(T)));

	CHECK(array);
	return array;
}

template <typename T> T value_at(const T *source)
{
	T value;

	memcpy(&value, download(source, sizeof(T)).data(), sizeof(T));
	return value;
}

#ifdef __CUDACC__

template <typename T> struct exactly {
	using type = T;
};

template <typename... P>
static void launch(void (*kernel)(P...), dim3 grid, dim3 block,
		   typename exactly<P>::type... arguments)
{
	void *pointers[] = { &arguments..., nullptr };

	CHECK(!cudaLaunchKernel(kernel, grid, block, pointers, 0, stream));
}

__device__ inline unsigned int thread_rank()
{
	return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline unsigned int block_size()
{
	return blockDim.x * blockDim.y * blockDim.z;
}

/* Only the last warp calls a warp's routines. It is often short, and often not the first. */
__device__ inline bool takes_part(int form)
{
	return form != WARP || thread_rank() / 32 == (block_size() - 1) / 32;
}

dim3 block_for(int form);

#endif

#endif
