/* SPDX-License-Identifier: MIT */
/*
 * A kernel's collectives. Each is a barrier, after which all buffers are ready; work on the peers'
 * buffers in place; and a barrier, after which all results are there. They use no atomics.
 * Include <nvshmem.h>, not this file.
 */
#ifndef SHMEMDEV_GPU_COLLECTIVES_HPP
#define SHMEMDEV_GPU_COLLECTIVES_HPP

#include "gpu_device.hpp"

namespace shmemdev
{
namespace gpu
{

/* Takes an address that has been checked. */
template <typename T> __device__ inline T *at_member(const shape &team, int rank, T *address)
{
	const state &s = shmemdev_gpu_state;
	ptrdiff_t distance = team.start + rank * team.stride - s.me;

	return reinterpret_cast<T *>(address_of(address) + distance * s.stride);
}

/* Equal on members whose calls match. Of the buffers, it has those that the peers use. */
__device__ inline uint32_t tag_of(const collective &c)
{
	uintptr_t own = address_of(shmemdev_gpu_state.own);
	bool pushes = c.count && c.what != COLL_BROADCAST && c.what != COLL_REDUCESCATTER;
	bool pulls = c.count && c.what != COLL_FCOLLECT && c.what != COLL_ALLTOALL;
	const uint64_t parts[] = {
		static_cast<uint64_t>(c.what << 24 | c.op << 16 | c.kind << 8 | c.root),
		c.count * c.size, c.op ? c.size : 0, pushes ? address_of(c.dest) - own : 0,
		pulls ? address_of(c.source) - own : 0
	};
	uint64_t hash = 0;

	for (uint64_t part : parts)
		hash = (hash ^ part ^ hash >> 29) * 0x9e3779b97f4a7c15ULL;
	return static_cast<uint32_t>(hash >> 32);
}

/*
 * The barrier. Each member stores the barrier's number and its call's tag in its own word of every
 * member's block, and waits for theirs in its own. A member can be one barrier ahead of another, so
 * barriers use two rows of words in turn. The number is in GPU memory, so a graph can repeat a call.
 */
template <typename Lanes>
__device__ inline void meet(const Lanes &lanes, const char *call, const collective &c,
			    const shape &team)
{
	team_block *block = &shmemdev_gpu_state.control->teams[c.team];
	int first = static_cast<int>(lanes.rank()), step = static_cast<int>(lanes.size());

	lanes.sync();

	uint64_t epoch = load_scalar(&block->epoch, 8) + 1, ours = epoch << 32 | tag_of(c);
	uint64_t *row = block->arrivals[epoch % 2];

	/* Covers the other lanes' stores too, as they have synced. Pairs with the load below. */
	if (first < team.size)
		system_fence();
	for (int rank = first; rank < team.size; rank += step)
		set_word(at_member(team, rank, row + team.rank), ours);
	lanes.sync();
	if (first == 0)
		set_word(&block->epoch, epoch);
	for (int rank = first; rank < team.size; rank += step) {
		int pe = team.start + rank * team.stride;
		uint64_t theirs = 0;

		wait_for(shmemdev_gpu_state.reports, call, "PE %d", pe, 0, [&] {
			theirs = load_acquire(row + rank, 8);
			return theirs >> 32 == ours >> 32;
		});
		if (theirs != ours)
			refuse(call, "PE %d is in another collective, or has other arguments", pe);
	}
	lanes.sync();
}

/* 16-bit numbers are folded as floats, and rounded once. */
__device__ inline uint64_t widen(const collective &c, uint64_t bits)
{
	return c.kind == REAL_HALF     ? bits_of(__half2float(from_bits<__half>(bits))) :
	       c.kind == REAL_BFLOAT16 ? bits << 16 :
					 bits;
}

__device__ inline uint64_t narrow(const collective &c, uint64_t bits)
{
	return c.kind == REAL_HALF     ? bits_of(__float2half(from_bits<float>(bits))) :
	       c.kind == REAL_BFLOAT16 ? bits_of(__float2bfloat16(from_bits<float>(bits))) :
					 bits;
}

template <typename T> __device__ inline uint64_t fold_reals(fold_op op, uint64_t x, uint64_t y)
{
	T a = from_bits<T>(x), b = from_bits<T>(y);

	return bits_of<T>(op == FOLD_SUM  ? a + b :
			  op == FOLD_PROD ? a * b :
			  op == FOLD_MAX  ? (b > a ? b : a) :
					    (b < a ? b : a));
}

__device__ inline uint64_t fold_two(const collective &c, uint64_t a, uint64_t b)
{
	if (c.kind >= REAL)
		return c.size == 8 ? fold_reals<double>(c.op, a, b) : fold_reals<float>(c.op, a, b);
	if (c.op == FOLD_MAX || c.op == FOLD_MIN)
		return compares(a, c.size, c.kind == SIGNED_INTEGER,
				c.op == FOLD_MAX ? SHMEM_CMP_LT : SHMEM_CMP_GT, b) ?
			       b :
			       a;
	return c.op == FOLD_SUM	 ? a + b :
	       c.op == FOLD_PROD ? a * b :
	       c.op == FOLD_AND	 ? a & b :
	       c.op == FOLD_OR	 ? a | b :
				   a ^ b;
}

/* In rank order, so that every form of a reduction gives the same bits */
__device__ inline uint64_t fold_element(const collective &c, const shape &team, size_t i)
{
	const char *source = static_cast<const char *>(c.source) + i * c.size;
	uint64_t result = widen(c, load_scalar(at_member(team, 0, source), c.size));

	for (int rank = 1; rank < team.size; rank++)
		result = fold_two(c, result,
				  widen(c, load_scalar(at_member(team, rank, source), c.size)));
	return narrow(c, result);
}

/* Each member folds one slice for all. One thread reads and writes an element, so in place is safe. */
template <typename Lanes>
__device__ inline void fold(const Lanes &lanes, const collective &c, const shape &team)
{
	bool scatters = c.what == COLL_REDUCESCATTER;
	size_t slice = scatters ? c.count : (c.count + team.size - 1) / team.size;
	size_t first = team.rank * slice;
	size_t end = scatters || first + slice < c.count ? first + slice : c.count;
	char *dest = static_cast<char *>(c.dest);

	for (size_t i = first + lanes.rank(); i < end; i += lanes.size()) {
		uint64_t result = fold_element(c, team, i);

		if (scatters)
			store_scalar(dest + (i - first) * c.size, c.size, result);
		for (int rank = 0; !scatters && rank < team.size; rank++)
			store_scalar(at_member(team, rank, dest + i * c.size), c.size, result);
	}
}

/* What happens between the barriers */
template <typename Lanes>
__device__ inline void exchange(const Lanes &lanes, const collective &c, const shape &team)
{
	bool pulls = c.what == COLL_BROADCAST;
	size_t bytes = c.count * c.size;

	if (c.op)
		return fold(lanes, c, team);
	/* Members start at different peers, which spreads the traffic. */
	for (int step = 0; step < (pulls ? 1 : team.size); step++) {
		int rank = (team.rank + step) % team.size;
		const char *from = static_cast<const char *>(c.source);
		char *to = static_cast<char *>(c.dest);

		if (pulls)
			from = at_member(team, c.root, from);
		else
			to = at_member(team, rank, to + team.rank * bytes);
		if (c.what == COLL_ALLTOALL)
			from += rank * bytes;
		if (to != from)
			copy(lanes, to, from, bytes);
	}
}

/* A copy of this for each type and operation would keep nvcc busy for minutes. */
template <typename Lanes>
SHMEMDEV_OUT_OF_LINE __device__ void run_with_data(Lanes lanes, const char *call, collective c)
{
	shape team = check_collective(call, c);

	require_neighbours(call, team);
	meet(lanes, call, c, team);
	exchange(lanes, c, team);
	meet(lanes, call, c, team);
}

template <typename Lanes>
__device__ inline int run_collective(const Lanes &lanes, const char *call, const collective &c)
{
	if (c.what != COLL_SYNC) {
		run_with_data(lanes, call, c);
		return 0;
	}

	shape team = require_team(call, c.team);

	require_neighbours(call, team);
	meet(lanes, call, c, team);
	return 0;
}

} // namespace gpu
} // namespace shmemdev

#endif
