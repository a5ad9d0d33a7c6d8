/* SPDX-License-Identifier: MIT */
/*
 * What the host and the kernels of <nvshmem.h> share: where the heap is, the descriptions of
 * operations, and their checks. Include that, not this file.
 */
#ifndef SHMEMDEV_GPU_STATE_HPP
#define SHMEMDEV_GPU_STATE_HPP

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <string.h>

#include "gpu_reports.hpp"

namespace shmemdev
{
namespace gpu
{

enum {
	MAX_TEAMS = 256
};

/* Members are the PEs start + i * stride, for i < size. A team that does not exist has size 0. */
struct shape {
	int start, stride, size, rank;
};

/* See meet() in gpu_collectives.hpp. */
struct team_block {
	shape members;
	uint64_t epoch;
	uint64_t arrivals[2][SHMEMX_GPU_MAX_PES];
};

/* The first allocation of the heap */
struct control_block {
	note_claims claims;
	team_block teams[MAX_TEAMS];
};

/* All zeros while there is no heap */
struct state {
	char *window, *own;
	size_t stride;
	reporter reports;
	control_block *control;
	uint64_t neighbours; /* a bit for each PE of this host */
	int me, npes, has_atomics;
};

/* @count elements of @size bytes, at strides that count elements */
struct transfer {
	void *dest;
	const void *source;
	size_t count, size;
	ptrdiff_t dest_stride, source_stride;
	int pe;
	bool is_get;
};

struct signal_update {
	uint64_t *word;
	uint64_t value;
	int op;
};

/* Up to 64 bits of a number, as they are in memory */
template <typename T> SHMEMDEV_ANYWHERE uint64_t bits_of(T value)
{
	unit<unsigned char, sizeof(T)> bytes;
	uint64_t bits = 0;

	memcpy(&bytes, &value, sizeof(T));
	memcpy(&bits, &bytes, sizeof(T));
	return bits;
}

template <typename T> SHMEMDEV_ANYWHERE T from_bits(uint64_t bits)
{
	T value;

	memcpy(static_cast<void *>(&value), &bits, sizeof(T));
	return value;
}

enum number {
	UNSIGNED_INTEGER,
	SIGNED_INTEGER,
	REAL,
	REAL_HALF,
	REAL_BFLOAT16
};

/* clang-format off */
template <typename T> SHMEMDEV_ANYWHERE number number_of(const T *)
{ return T(-1) < T(1) ? SIGNED_INTEGER : UNSIGNED_INTEGER; }
SHMEMDEV_ANYWHERE number number_of(const float *) { return REAL; }
SHMEMDEV_ANYWHERE number number_of(const double *) { return REAL; }
SHMEMDEV_ANYWHERE number number_of(const __half *) { return REAL_HALF; }
SHMEMDEV_ANYWHERE number number_of(const __nv_bfloat16 *) { return REAL_BFLOAT16; }
/* clang-format on */

/* What a wait or test looks at: the elements whose @status is 0 */
struct condition {
	const void *ivars;
	size_t count, size;
	number kind;
	const int *status; /* or NULL */
	int cmp;
	uint64_t value; /* from bits_of() */
	const void *values; /* one for each element, or NULL to use @value */
};

enum atomic_op {
	AMO_FETCH,
	AMO_SET,
	AMO_SWAP,
	AMO_COMPARE_SWAP,
	AMO_ADD,
	AMO_AND,
	AMO_OR,
	AMO_XOR
};

enum pattern {
	COLL_SYNC,
	COLL_BROADCAST,
	COLL_FCOLLECT,
	COLL_ALLTOALL,
	COLL_REDUCE,
	COLL_REDUCESCATTER
};

enum fold_op {
	FOLD_NONE,
	FOLD_SUM,
	FOLD_PROD,
	FOLD_MAX,
	FOLD_MIN,
	FOLD_AND,
	FOLD_OR,
	FOLD_XOR
};

struct collective {
	pattern what;
	int team;
	void *dest;
	const void *source;
	size_t count, size;
	int root;
	fold_op op;
	number kind;
};

SHMEMDEV_ANYWHERE collective sync_of(int team)
{
	return collective{
		COLL_SYNC, team, nullptr, nullptr, 0, 1, 0, FOLD_NONE, UNSIGNED_INTEGER
	};
}

/* In gpu_host.hpp and gpu_device.hpp */
inline const state &host_state(const char *call);
inline shape host_shape(int team);
#ifdef __CUDACC__
__device__ inline const state &kernel_state(const char *call);
[[noreturn]] __device__ inline void fail_in_kernel(const char *call, const char *text, uint64_t a,
						   uint64_t b, uint64_t c);
#endif

/* Ends the job. @text is as in struct shmemx_gpu_note. */
SHMEMDEV_ANYWHERE void refuse(const char *call, const char *text, uint64_t a = 0, uint64_t b = 0,
			      uint64_t c = 0)
{
	SHMEMDEV_EITHER(fail_in_kernel(call, text, a, b, c), shmemx_gpu_fail(call, text, a, b, c));
}

SHMEMDEV_ANYWHERE const state &current(const char *call)
{
	return SHMEMDEV_EITHER(kernel_state(call), host_state(call));
}

SHMEMDEV_ANYWHERE bool is_neighbour(const state &s, int pe)
{
	return pe >= 0 && pe < s.npes && (s.neighbours >> pe & 1);
}

/* Returns a member that is on another host, or -1. */
SHMEMDEV_ANYWHERE int stranger_in(const state &s, const shape &team)
{
	if (s.neighbours == ~0ULL >> (64 - s.npes))
		return -1;
	for (int rank = 0; rank < team.size; rank++)
		if (!is_neighbour(s, team.start + rank * team.stride))
			return team.start + rank * team.stride;
	return -1;
}

SHMEMDEV_ANYWHERE void refuse_stranger(const char *call, int pe)
{
	refuse(call,
	       "PE %d is on another host, which kernels and streams cannot reach; make the call from the host",
	       pe);
}

SHMEMDEV_ANYWHERE void require_neighbours(const char *call, const shape &team)
{
	int pe = stranger_in(current(call), team);

	if (pe >= 0)
		refuse_stranger(call, pe);
}

/* NULL if the range is not in the heap, or @pe not on this host */
SHMEMDEV_ANYWHERE char *find(const state &s, const void *address, size_t bytes, int pe)
{
	size_t offset = address_of(address) - address_of(s.own);

	if (!is_neighbour(s, pe) || offset >= s.stride || bytes > s.stride - offset)
		return nullptr;
	return s.window + pe * s.stride + offset;
}

/* Where @pe has the range. An empty one need not be in the heap. */
SHMEMDEV_ANYWHERE char *locate(const char *call, const void *address, size_t bytes, int pe)
{
	const state &s = current(call);
	char *there = find(s, address, bytes, pe);

	if (there)
		return there;
	if (pe < 0 || pe >= s.npes)
		refuse(call, "PE %d is out of range (the job has %d PEs)", pe, s.npes);
	else if (!is_neighbour(s, pe))
		refuse_stranger(call, pe);
	else if (bytes)
		refuse(call, "the %u bytes at %p are not in the symmetric heap", bytes,
		       address_of(address));
	return nullptr;
}

/* @size is 16 at most, so the result can still be multiplied by the size of a team. */
SHMEMDEV_ANYWHERE size_t bytes_of(const char *call, const void *address, size_t count, size_t size)
{
	if (count >> 53)
		refuse(call, "the length at address %p overflows", address_of(address));
	return count * size;
}

SHMEMDEV_ANYWHERE char *locate_words(const char *call, const void *first, size_t count, size_t size,
				     int pe)
{
	if (count && address_of(first) % size)
		refuse(call, "the word at %p is not aligned to %u bytes", address_of(first), size);
	return locate(call, first, bytes_of(call, first, count, size), pe);
}

SHMEMDEV_ANYWHERE bool is_contiguous(const transfer &t)
{
	return t.count < 2 || (t.dest_stride == 1 && t.source_stride == 1);
}

/* Checks @t, and returns it with the peer's address in place of the symmetric one. */
SHMEMDEV_ANYWHERE transfer resolve(const char *call, transfer t)
{
	const void *remote = t.is_get ? t.source : t.dest;
	ptrdiff_t stride = t.is_get ? t.source_stride : t.dest_stride;
	size_t span = t.count;
	char *there;

	if (t.dest_stride < 1 || t.source_stride < 1)
		refuse(call, "the strides are %d and %d, and must be 1 or more", t.dest_stride,
		       t.source_stride);
	if (t.count > 1 && stride > 1)
		span = t.count - 1 > (SIZE_MAX - 1) / stride ? SIZE_MAX :
							       (t.count - 1) * stride + 1;
	there = locate(call, remote, bytes_of(call, remote, span, t.size), t.pe);
	if (t.count && !(t.is_get ? t.dest : t.source))
		refuse(call, "the local buffer is NULL");
	if (t.is_get)
		t.source = there;
	else
		t.dest = there;
	return t;
}

SHMEMDEV_ANYWHERE char *locate_atomic(const char *call, atomic_op op, const void *word, size_t size,
				      int pe)
{
	char *there = locate_words(call, word, 1, size, pe);

	if (op > AMO_SET && !current(call).has_atomics)
		refuse(call, "these GPUs cannot update the word at %p atomically",
		       address_of(word));
	return there;
}

SHMEMDEV_ANYWHERE uint64_t *locate_signal(const char *call, const signal_update &signal, int pe)
{
	if (signal.op != SHMEM_SIGNAL_SET && signal.op != SHMEM_SIGNAL_ADD)
		refuse(call, "sig_op is %d, not NVSHMEM_SIGNAL_SET or NVSHMEM_SIGNAL_ADD",
		       signal.op);
	return reinterpret_cast<uint64_t *>(
		locate_atomic(call, signal.op == SHMEM_SIGNAL_ADD ? AMO_ADD : AMO_SET, signal.word,
			      sizeof(uint64_t), pe));
}

SHMEMDEV_ANYWHERE void check_condition(const char *call, const condition &c)
{
	if (c.cmp < SHMEM_CMP_LT || c.cmp > SHMEM_CMP_GE)
		refuse(call, "%d is not one of the NVSHMEM_CMP_ constants", c.cmp);
	locate_words(call, c.ivars, c.count, c.size, current(call).me);
}

SHMEMDEV_ANYWHERE shape shape_of(const char *call, int team)
{
	(void)call;
	if (team < 0 || team >= MAX_TEAMS)
		return shape{ 0, 1, 0, -1 };
	return SHMEMDEV_EITHER(kernel_state(call).control->teams[team].members, host_shape(team));
}

SHMEMDEV_ANYWHERE int team_rank(const char *call, int team)
{
	shape members = shape_of(call, team);

	return members.size ? members.rank : -1;
}

SHMEMDEV_ANYWHERE int team_size(const char *call, int team)
{
	int size = shape_of(call, team).size;

	return size ? size : -1;
}

SHMEMDEV_ANYWHERE int translate(const char *call, int from_team, int rank, int to_team)
{
	shape from = shape_of(call, from_team), to = shape_of(call, to_team);
	int distance;

	if (rank < 0 || rank >= from.size || !to.size)
		return -1;
	distance = from.start + rank * from.stride - to.start;
	rank = distance / to.stride;
	return distance % to.stride == 0 && rank >= 0 && rank < to.size ? rank : -1;
}

SHMEMDEV_ANYWHERE shape require_team(const char *call, int team)
{
	shape members = shape_of(call, team);

	if (!members.size)
		refuse(call, "team %d was destroyed, or never created", team);
	return members;
}

/* The buffers may be one only in the way that lets no member overwrite what another has yet to read. */
SHMEMDEV_ANYWHERE shape check_collective(const char *call, const collective &c)
{
	shape team = require_team(call, c.team);
	bool gathers = c.what == COLL_FCOLLECT || c.what == COLL_ALLTOALL;
	bool scatters = c.what == COLL_REDUCESCATTER || c.what == COLL_ALLTOALL;
	size_t block = bytes_of(call, c.dest, c.count, c.size), ours = team.rank * block;
	size_t dest_bytes = gathers ? block * team.size : block;
	size_t source_bytes = scatters ? block * team.size : block;
	uintptr_t dest = address_of(c.dest), source = address_of(c.source);
	bool in_place = c.what != COLL_ALLTOALL &&
			dest + (gathers ? ours : 0) == source + (scatters ? ours : 0);

	if (c.root < 0 || c.root >= team.size)
		refuse(call, "root PE %d is out of range (the team has %d PEs)", c.root, team.size);
	locate(call, c.dest, dest_bytes, current(call).me);
	locate(call, c.source, source_bytes, current(call).me);
	if (!in_place && dest < source + source_bytes && source < dest + dest_bytes)
		refuse(call, "dest %p and source %p overlap", dest, source);
	return team;
}

} // namespace gpu
} // namespace shmemdev

#endif
