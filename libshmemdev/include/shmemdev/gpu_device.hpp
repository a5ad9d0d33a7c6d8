/* SPDX-License-Identifier: MIT */
/* A kernel's puts, gets, atomics and waits. Include <nvshmem.h>, not this file. */
#ifndef SHMEMDEV_GPU_DEVICE_HPP
#define SHMEMDEV_GPU_DEVICE_HPP

#include "gpu_reports.hpp"

namespace shmemdev
{
namespace gpu
{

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

/* Gives a number of 64 bits that compares, as unsigned, as the integer in @bits does. */
__device__ inline uint64_t in_order(uint64_t bits, size_t size, number kind)
{
	return (bits << (64 - 8 * size)) ^ (kind == SIGNED_INTEGER ? 1ULL << 63 : 0);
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
	uint64_t *word = locate_signal(call, signal, pe);

	/* Covers the other lanes' stores too, as they have synced. Pairs with load_acquire(). */
	system_fence();
	if (signal.op == SHMEM_SIGNAL_ADD)
		add_to_word(word, signal.value);
	else
		set_word(word, signal.value);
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

__device__ inline bool holds(const condition &c, size_t i, uint64_t &seen)
{
	seen = load_acquire(element(c, i), c.size);

	uint64_t a = in_order(seen, c.size, c.kind), b = in_order(wanted(c, i), c.size, c.kind);

	return c.cmp & (a == b ? SHMEM_CMP_EQ : a < b ? SHMEM_CMP_LT : SHMEM_CMP_GT);
}

#define SHMEMDEV_WORDS(relation) \
	(c.kind == SIGNED_INTEGER ? "%p to be " relation " %d" : "%p to be " relation " %u")

/* Returns the value that has ended the wait. */
__device__ inline uint64_t await_element(const char *call, const condition &c, size_t i)
{
	const char *text = c.cmp == SHMEM_CMP_EQ ? SHMEMDEV_WORDS("==") :
			   c.cmp == SHMEM_CMP_NE ? SHMEMDEV_WORDS("!=") :
			   c.cmp == SHMEM_CMP_LT ? SHMEMDEV_WORDS("<") :
			   c.cmp == SHMEM_CMP_LE ? SHMEMDEV_WORDS("<=") :
			   c.cmp == SHMEM_CMP_GT ? SHMEMDEV_WORDS(">") :
						   SHMEMDEV_WORDS(">=");
	uint64_t sign = c.kind == SIGNED_INTEGER ? 1ULL << (8 * c.size - 1) : 0, seen = 0;

	wait_for(call, text, address_of(element(c, i)), (wanted(c, i) ^ sign) - sign,
		 [&] { return holds(c, i, seen); });
	return seen;
}

#undef SHMEMDEV_WORDS

/* Returns the last value that it has seen. */
__device__ inline uint64_t wait_all(const char *call, const condition &c)
{
	uint64_t seen = 0;

	check_condition(call, c);
	for (size_t i = 0; i < c.count; i++)
		if (is_included(c, i))
			seen = await_element(call, c, i);
	return seen;
}

__device__ inline int test_all(const char *call, const condition &c)
{
	uint64_t seen;

	check_condition(call, c);
	for (size_t i = 0; i < c.count; i++)
		if (is_included(c, i) && !holds(c, i, seen))
			return 0;
	return 1;
}

/* Lists up to @most elements that hold, looking from @first on and around. */
__device__ inline size_t search(const char *call, const condition &c, bool waits, size_t first,
				size_t most, size_t *indices)
{
	size_t found = 0;

	check_condition(call, c);
	wait_for(call, "one of the %u elements at %p", c.count, address_of(c.ivars), [&] {
		bool is_empty = true;
		uint64_t seen;

		for (size_t step = 0, i = first; step < c.count && found < most; step++) {
			is_empty &= !is_included(c, i);
			if (is_included(c, i) && holds(c, i, seen))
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
