/* SPDX-License-Identifier: MIT */
/*
 * The copies, signals and fences of <nvshmem.h> and <shmemx_cuda.cuh>. Include those, not this file,
 * which needs no CUDA so that CPU threads can test it.
 *
 * Lanes are threads that make one call together. Their type has rank(), size() and sync().
 */
#ifndef SHMEMDEV_LANES_HPP
#define SHMEMDEV_LANES_HPP

#include <stdio.h>

#include "../shmemx.h"

#ifdef __CUDACC__
#define SHMEMDEV_ANYWHERE __host__ __device__ inline
#define SHMEMDEV_IN_KERNEL __device__ inline
#else
#define SHMEMDEV_ANYWHERE inline
#define SHMEMDEV_IN_KERNEL inline
#endif

/* Older GPUs have no loads that acquire, and their threads cannot wait for each other. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "shmemdev's kernels need compute capability 7.0 or later"
#endif

namespace shmemdev
{

#ifdef __CUDA_ARCH__

__device__ inline void system_fence()
{
	__threadfence_system();
}

__device__ inline void set_word(uint64_t *word, uint64_t value)
{
	*static_cast<volatile uint64_t *>(word) = value;
}

__device__ inline void add_to_word(uint64_t *word, uint64_t value)
{
	atomicAdd_system(reinterpret_cast<unsigned long long *>(word), value);
}

#else

inline void system_fence()
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

inline void set_word(uint64_t *word, uint64_t value)
{
	__atomic_store_n(word, value, __ATOMIC_RELAXED);
}

inline void add_to_word(uint64_t *word, uint64_t value)
{
	__atomic_fetch_add(word, value, __ATOMIC_RELAXED);
}

#endif

SHMEMDEV_ANYWHERE uintptr_t address_of(const void *pointer)
{
	return reinterpret_cast<uintptr_t>(pointer);
}

template <typename T, int N> struct __attribute__((may_alias, aligned(sizeof(T) * N))) unit {
	T parts[N];
};

/* Neighbouring lanes take neighbouring units, which a GPU merges into one transaction. */
template <typename Unit, typename Lanes>
SHMEMDEV_ANYWHERE void copy_units(const Lanes &lanes, char *dest, const char *source, size_t count)
{
	for (size_t i = lanes.rank(); i < count; i += lanes.size())
		reinterpret_cast<Unit *>(dest)[i] = reinterpret_cast<const Unit *>(source)[i];
}

template <typename Unit, typename Lanes>
SHMEMDEV_ANYWHERE void copy_as(const Lanes &lanes, char *dest, const char *source, size_t bytes)
{
	size_t gap = (0 - reinterpret_cast<uintptr_t>(dest)) % sizeof(Unit);
	size_t head = gap < bytes ? gap : bytes, units = (bytes - head) / sizeof(Unit);
	size_t tail = head + units * sizeof(Unit);

	copy_units<char>(lanes, dest, source, head);
	copy_units<Unit>(lanes, dest + head, source + head, units);
	copy_units<char>(lanes, dest + tail, source + tail, bytes - tail);
}

template <typename Lanes>
SHMEMDEV_ANYWHERE void copy(const Lanes &lanes, void *to, const void *from, size_t bytes)
{
	uintptr_t skew = reinterpret_cast<uintptr_t>(to) ^ reinterpret_cast<uintptr_t>(from);
	const char *source = static_cast<const char *>(from);
	char *dest = static_cast<char *>(to);

	if (skew % 16 == 0)
		copy_as<unit<uint64_t, 2>>(lanes, dest, source, bytes);
	else if (skew % 4 == 0)
		copy_as<unit<uint32_t, 1>>(lanes, dest, source, bytes);
	else
		copy_units<char>(lanes, dest, source, bytes);
}

SHMEMDEV_ANYWHERE void raise_signal(uint64_t *word, uint64_t value, int sig_op)
{
	/* Covers the other lanes' stores too, as they have synced. Pairs with load_acquire(). */
	system_fence();
	if (sig_op == SHMEM_SIGNAL_ADD)
		add_to_word(word, value);
	else
		set_word(word, value);
}

/* Puts are stores, so one fence both orders and completes them. */
template <typename Lanes> SHMEMDEV_ANYWHERE void quiet(const Lanes &lanes)
{
	lanes.sync();
	if (lanes.rank() == 0)
		system_fence();
	lanes.sync();
}

} // namespace shmemdev

#endif
