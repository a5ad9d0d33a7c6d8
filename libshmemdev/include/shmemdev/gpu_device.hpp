/* SPDX-License-Identifier: MIT */
/* A kernel's puts, gets, atomics and waits. Include <nvshmem.h>, not this file. */
#ifndef SHMEMDEV_GPU_DEVICE_HPP
#define SHMEMDEV_GPU_DEVICE_HPP

#include "cuda_lanes.hpp"
#include "gpu_state.hpp"

/* Each file has its own, and gpu_streams.hpp keeps all up to date. */
static __constant__ shmemdev::gpu::state shmemdev_gpu_state;

namespace shmemdev
{
namespace gpu
{

#ifdef __CUDA_ARCH__

template <typename T> __device__ inline T update(atomic_op op, T *word, T operand, T cond)
{
	return op == AMO_SWAP	      ? atomicExch_system(word, operand) :
	       op == AMO_COMPARE_SWAP ? atomicCAS_system(word, cond, operand) :
	       op == AMO_ADD	      ? atomicAdd_system(word, operand) :
	       op == AMO_AND	      ? atomicAnd_system(word, operand) :
	       op == AMO_OR	      ? atomicOr_system(word, operand) :
					atomicXor_system(word, operand);
}

__device__ inline size_t arbitrary()
{
	return clock64() >> 4;
}

#else

template <typename T> inline T update(atomic_op op, T *word, T operand, T cond)
{
	return op == AMO_SWAP	      ? __atomic_exchange_n(word, operand, __ATOMIC_RELAXED) :
	       op == AMO_COMPARE_SWAP ? __sync_val_compare_and_swap(word, cond, operand) :
	       op == AMO_ADD	      ? __sync_fetch_and_add(word, operand) :
	       op == AMO_AND	      ? __sync_fetch_and_and(word, operand) :
	       op == AMO_OR	      ? __sync_fetch_and_or(word, operand) :
					__sync_fetch_and_xor(word, operand);
}

inline size_t arbitrary()
{
	return random();
}

#endif

[[noreturn]] __device__ inline void fail_in_kernel(const char *call, const char *text, uint64_t a,
						   uint64_t b, uint64_t c)
{
	end_job(shmemdev_gpu_state.reports, SHMEMX_GPU_FAULT, call, text, a, b, c);
}

__device__ inline const state &kernel_state(const char *call)
{
	if (!shmemdev_gpu_state.npes)
		fail_in_kernel(call, "", 0, 0, 0);
	return shmemdev_gpu_state;
}

/* One access each. They are volatile, so that a program can poll with g and raise a flag with p. */
__device__ inline uint64_t load_scalar(const volatile void *at, size_t size)
{
	return size == 1 ? *static_cast<const volatile uint8_t *>(at) :
	       size == 2 ? *static_cast<const volatile uint16_t *>(at) :
	       size == 4 ? *static_cast<const volatile uint32_t *>(at) :
			   *static_cast<const volatile uint64_t *>(at);
}

__device__ inline void store_scalar(volatile void *at, size_t size, uint64_t bits)
{
	if (size == 1)
		*static_cast<volatile uint8_t *>(at) = static_cast<uint8_t>(bits);
	else if (size == 2)
		*static_cast<volatile uint16_t *>(at) = static_cast<uint16_t>(bits);
	else if (size == 4)
		*static_cast<volatile uint32_t *>(at) = static_cast<uint32_t>(bits);
	else
		*static_cast<volatile uint64_t *>(at) = bits;
}

template <typename Unit, typename Lanes>
__device__ inline void copy_elements(const Lanes &lanes, const transfer &t)
{
	size_t units = t.size / sizeof(Unit);

	for (size_t i = lanes.rank(); i < t.count; i += lanes.size())
		for (size_t part = 0; part < units; part++)
			static_cast<Unit *>(t.dest)[i * t.dest_stride * units + part] =
				static_cast<const Unit *>(
					t.source)[i * t.source_stride * units + part];
}

/* The first sync lets any lane have written the source, and the last lets any reuse it. */
template <typename Lanes>
__device__ inline void move(const Lanes &lanes, const char *call, const transfer &given)
{
	transfer t = resolve(call, given);
	uintptr_t skew = address_of(t.dest) | address_of(t.source) | t.size;

	lanes.sync();
	if (is_contiguous(t))
		copy(lanes, t.dest, t.source, t.count * t.size);
	else if (skew % 8 == 0)
		copy_elements<unit<uint64_t, 1>>(lanes, t);
	else if (skew % 4 == 0)
		copy_elements<unit<uint32_t, 1>>(lanes, t);
	else
		copy_elements<char>(lanes, t);
	lanes.sync();
}

__device__ inline void send_signal(const char *call, const signal_update &signal, int pe)
{
	raise_signal(locate_signal(call, signal, pe), signal.value, signal.op);
}

template <typename Lanes>
__device__ inline void move_and_signal(const Lanes &lanes, const char *call, const transfer &t,
				       const signal_update &signal)
{
	move(lanes, call, t);
	if (lanes.rank() == 0)
		send_signal(call, signal, t.pe);
}

__device__ inline uint64_t atomic_in_kernel(const char *call, atomic_op op, const void *word,
					    size_t size, uint64_t operand, uint64_t cond, int pe)
{
	char *there = locate_atomic(call, op, word, size, pe);

	if (op == AMO_FETCH)
		return load_acquire(there, size);
	if (op == AMO_SET) {
		store_scalar(there, size, operand);
		return 0;
	}
	if (size == 4)
		return update(op, reinterpret_cast<unsigned int *>(there),
			      static_cast<unsigned int>(operand), static_cast<unsigned int>(cond));
	return update<unsigned long long>(op, reinterpret_cast<unsigned long long *>(there),
					  operand, cond);
}

__device__ inline bool is_included(const condition &c, size_t i)
{
	return !c.status || !c.status[i];
}

__device__ inline const char *element(const condition &c, size_t i)
{
	return static_cast<const char *>(c.ivars) + i * c.size;
}

__device__ inline uint64_t wanted(const condition &c, size_t i)
{
	return c.values ? load_scalar(static_cast<const char *>(c.values) + i * c.size, c.size) :
			  c.value;
}

__device__ inline bool holds(const condition &c, size_t i)
{
	return compares(load_acquire(element(c, i), c.size), c.size, c.kind == SIGNED_INTEGER,
			c.cmp, wanted(c, i));
}

/* Returns the last value that it has seen. */
__device__ inline uint64_t wait_all(const char *call, const condition &c)
{
	uint64_t seen = 0;

	check_condition(call, c);
	for (size_t i = 0; i < c.count; i++)
		if (is_included(c, i))
			seen = await_word(shmemdev_gpu_state.reports, call, element(c, i),
					  element(c, i), c.size, c.kind == SIGNED_INTEGER, c.cmp,
					  wanted(c, i));
	return seen;
}

__device__ inline int test_all(const char *call, const condition &c)
{
	check_condition(call, c);
	for (size_t i = 0; i < c.count; i++)
		if (is_included(c, i) && !holds(c, i))
			return 0;
	return 1;
}

/* Lists up to @most elements that hold, looking from @first on and around. */
__device__ inline size_t search(const char *call, const condition &c, bool waits, size_t first,
				size_t most, size_t *indices)
{
	size_t found = 0;

	check_condition(call, c);
	wait_for(shmemdev_gpu_state.reports, call, "one of the %u elements at %p", c.count,
		 address_of(c.ivars), [&] {
			 bool is_empty = true;

			 for (size_t step = 0, i = first; step < c.count && found < most; step++) {
				 is_empty &= !is_included(c, i);
				 if (is_included(c, i) && holds(c, i))
					 indices[found++] = i;
				 i = i + 1 < c.count ? i + 1 : 0;
			 }
			 return found || is_empty || !waits;
		 });
	return found;
}

/* It starts anywhere, so that no element that holds can hide the others for ever. */
__device__ inline size_t find_any(const char *call, const condition &c, bool waits)
{
	size_t index = SIZE_MAX;

	search(call, c, waits, c.count ? arbitrary() % c.count : 0, 1, &index);
	return index;
}

} // namespace gpu
} // namespace shmemdev

#endif
