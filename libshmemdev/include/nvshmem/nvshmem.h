/* SPDX-License-Identifier: MIT */
/*
 * NVSHMEM's documented interface, on shmemdev, for C++. Link with -lshmemdev.
 * EXPERIMENTAL: this has not been run on a GPU. docs/gpu.md lists what is offered.
 */
#ifndef SHMEMDEV_NVSHMEM_H
#define SHMEMDEV_NVSHMEM_H

#ifndef __cplusplus
#error "shmemdev's <nvshmem.h> is for C++; C has shmemx_space_create_gpu() in <shmemx.h>"
#endif

/* Programs count on getting these from here. */
#include <assert.h>
#include <cuda.h>
#include <errno.h>
#include <limits.h>

#include "../shmemdev/gpu_streams.hpp"
#include "../shmemdev/nvshmem_tables.h"

#define NVSHMEM_MAJOR_VERSION 1
#define NVSHMEM_MINOR_VERSION 3
#define NVSHMEM_MAX_NAME_LEN SHMEM_MAX_NAME_LEN
#define NVSHMEM_VENDOR_STRING SHMEM_VENDOR_STRING
#define NVSHMEM_TEAM_NUM_CONTEXTS 1L

enum {
	NVSHMEM_CMP_EQ = SHMEM_CMP_EQ,
	NVSHMEM_CMP_NE = SHMEM_CMP_NE,
	NVSHMEM_CMP_GT = SHMEM_CMP_GT,
	NVSHMEM_CMP_GE = SHMEM_CMP_GE,
	NVSHMEM_CMP_LT = SHMEM_CMP_LT,
	NVSHMEM_CMP_LE = SHMEM_CMP_LE,
	NVSHMEM_SIGNAL_SET = SHMEM_SIGNAL_SET,
	NVSHMEM_SIGNAL_ADD = SHMEM_SIGNAL_ADD,
	NVSHMEM_THREAD_SINGLE = SHMEM_THREAD_SINGLE,
	NVSHMEM_THREAD_FUNNELED = SHMEM_THREAD_FUNNELED,
	NVSHMEM_THREAD_SERIALIZED = SHMEM_THREAD_SERIALIZED,
	NVSHMEM_THREAD_MULTIPLE = SHMEM_THREAD_MULTIPLE,
	NVSHMEM_TEAM_INVALID = -1,
	NVSHMEM_TEAM_WORLD = shmemdev::gpu::TEAM_WORLD,
	NVSHMEM_TEAM_SHARED = shmemdev::gpu::TEAM_SHARED
};

typedef int32_t nvshmem_team_t;

typedef struct {
	int num_contexts;
} nvshmem_team_config_t;

namespace shmemdev
{
namespace gpu
{

/* The routines that are called alike by one thread of a kernel and by the host */
namespace either
{

SHMEMDEV_ANYWHERE void move(const char *call, const transfer &t)
{
	SHMEMDEV_EITHER(gpu::move(thread_lanes(), call, t), move_on_host(call, t));
}

SHMEMDEV_ANYWHERE void signal(const char *call, const signal_update &update, int pe)
{
	SHMEMDEV_EITHER(send_signal(call, update, pe), signal_on_host(call, update, pe));
}

SHMEMDEV_ANYWHERE void move_and_signal(const char *call, const transfer &t,
				       const signal_update &update)
{
	move(call, t);
	signal(call, update, t.pe);
}

SHMEMDEV_ANYWHERE int run_collective(const char *call, const collective &c)
{
	return SHMEMDEV_EITHER(gpu::run_collective(thread_lanes(), call, c),
			       c.what == COLL_SYNC ? barrier_on_host(call, c.team) :
						     submit_collective(call, c, nullptr));
}

template <typename Type>
SHMEMDEV_ANYWHERE void store(const char *call, Type *dest, Type value, int pe)
{
	SHMEMDEV_EITHER(
		store_scalar(locate_words(call, dest, 1, sizeof(Type), pe), sizeof(Type),
			     bits_of(value)),
		move_on_host(call, transfer{ dest, &value, 1, sizeof(Type), 1, 1, pe, false }));
}

template <typename Type> SHMEMDEV_ANYWHERE Type load(const char *call, const Type *source, int pe)
{
	uint64_t bits = 0;

	SHMEMDEV_EITHER(
		(void)(bits = load_scalar(locate_words(call, source, 1, sizeof(Type), pe),
					  sizeof(Type))),
		move_on_host(call, transfer{ &bits, source, 1, sizeof(Type), 1, 1, pe, true }));
	return from_bits<Type>(bits);
}

template <typename Type>
SHMEMDEV_ANYWHERE Type atomic(const char *call, atomic_op op, const Type *word, Type operand,
			      Type cond, int pe)
{
	return from_bits<Type>(SHMEMDEV_EITHER(
		atomic_in_kernel(call, op, word, sizeof(Type), bits_of(operand), bits_of(cond), pe),
		atomic_on_host(call, op, word, sizeof(Type), bits_of(operand), bits_of(cond), pe)));
}

} // namespace either

inline int contexts_in(const nvshmem_team_config_t *config, long mask)
{
	return config && (mask & NVSHMEM_TEAM_NUM_CONTEXTS) ? config->num_contexts : 0;
}

} // namespace gpu
} // namespace shmemdev

/* clang-format off */
#define SHMEMDEV_NV shmemdev::gpu

/* On the host */

inline void nvshmem_init(void) { SHMEMDEV_NV::start(__func__, 0, nullptr); }
inline void nvshmem_query_thread(int *provided) { *provided = NVSHMEM_THREAD_MULTIPLE; }
inline int nvshmem_init_thread(int, int *provided)
{ nvshmem_query_thread(provided); return SHMEMDEV_NV::start(__func__, 0, nullptr); }
inline void nvshmem_finalize(void) { SHMEMDEV_NV::finish(__func__); }

inline void *nvshmem_malloc(size_t size)
{ return shmemx_space_malloc(SHMEMDEV_NV::with_heap(__func__).space, size); }
inline void *nvshmem_calloc(size_t count, size_t size)
{ return shmemx_space_calloc(SHMEMDEV_NV::with_heap(__func__).space, count, size); }
inline void *nvshmem_align(size_t alignment, size_t size)
{ return shmemx_space_align(SHMEMDEV_NV::with_heap(__func__).space, alignment, size); }
inline void nvshmem_free(void *ptr)
{ if (ptr) shmemx_space_free(SHMEMDEV_NV::with_heap(__func__).space, ptr); }

inline int nvshmem_team_split_strided(nvshmem_team_t parent, int start, int stride, int size,
	const nvshmem_team_config_t *config, long mask, nvshmem_team_t *team)
{
	return SHMEMDEV_NV::split_strided(__func__, parent, start, stride, size,
					  SHMEMDEV_NV::contexts_in(config, mask), team);
}
inline int nvshmem_team_split_2d(nvshmem_team_t parent, int xrange,
	const nvshmem_team_config_t *xconfig, long xmask, nvshmem_team_t *xteam,
	const nvshmem_team_config_t *yconfig, long ymask, nvshmem_team_t *yteam)
{
	return SHMEMDEV_NV::split_2d(__func__, parent, xrange, SHMEMDEV_NV::contexts_in(xconfig, xmask),
				     xteam, SHMEMDEV_NV::contexts_in(yconfig, ymask), yteam);
}
inline void nvshmem_team_get_config(nvshmem_team_t team, nvshmem_team_config_t *config)
{
	SHMEMDEV_NV::require_team(__func__, team);
	config->num_contexts = SHMEMDEV_NV::host().teams[team].contexts;
}
inline void nvshmem_team_destroy(nvshmem_team_t team) { SHMEMDEV_NV::destroy_team(__func__, team); }

/* On the host, and by one thread of a kernel */

SHMEMDEV_ANYWHERE int nvshmem_my_pe(void)
{ return SHMEMDEV_EITHER(SHMEMDEV_NV::kernel_state(__func__).me, (SHMEMDEV_NV::started(__func__), shmem_my_pe())); }
SHMEMDEV_ANYWHERE int nvshmem_n_pes(void)
{ return SHMEMDEV_EITHER(SHMEMDEV_NV::kernel_state(__func__).npes, (SHMEMDEV_NV::started(__func__), shmem_n_pes())); }
SHMEMDEV_ANYWHERE int nvshmem_team_my_pe(nvshmem_team_t team) { return SHMEMDEV_NV::team_rank(__func__, team); }
SHMEMDEV_ANYWHERE int nvshmem_team_n_pes(nvshmem_team_t team) { return SHMEMDEV_NV::team_size(__func__, team); }
SHMEMDEV_ANYWHERE int nvshmem_team_translate_pe(nvshmem_team_t from, int pe, nvshmem_team_t to)
{ return SHMEMDEV_NV::translate(__func__, from, pe, to); }
SHMEMDEV_ANYWHERE void *nvshmem_ptr(const void *address, int pe)
{ return SHMEMDEV_NV::find(SHMEMDEV_NV::current(__func__), address, 1, pe); }
SHMEMDEV_ANYWHERE void nvshmem_info_get_version(int *major, int *minor)
{ *major = NVSHMEM_MAJOR_VERSION; *minor = NVSHMEM_MINOR_VERSION; }
SHMEMDEV_ANYWHERE void nvshmem_info_get_name(char *name)
{ memcpy(name, NVSHMEM_VENDOR_STRING, sizeof(NVSHMEM_VENDOR_STRING)); }
SHMEMDEV_ANYWHERE void nvshmem_global_exit(int status)
{ SHMEMDEV_EITHER(SHMEMDEV_NV::end_job(shmemdev_gpu_state.reports, SHMEMX_GPU_EXIT, __func__, "", status, 0, 0), shmem_global_exit(status)); }

/* A kernel's puts are stores, and the host's are complete on return. */
SHMEMDEV_ANYWHERE void nvshmem_fence(void) { shmemdev::system_fence(); }
SHMEMDEV_ANYWHERE void nvshmem_quiet(void) { shmemdev::system_fence(); }
SHMEMDEV_ANYWHERE void nvshmem_barrier_all(void)
{ SHMEMDEV_NV::either::run_collective(__func__, SHMEMDEV_NV::sync_of(NVSHMEM_TEAM_WORLD)); }
SHMEMDEV_ANYWHERE void nvshmem_sync_all(void)
{ SHMEMDEV_NV::either::run_collective(__func__, SHMEMDEV_NV::sync_of(NVSHMEM_TEAM_WORLD)); }

#define SHMEMDEV_NV_PLAIN(R, name, params, verb, ...) \
	SHMEMDEV_ANYWHERE R nvshmem_##name params { return SHMEMDEV_NV::either::verb(__func__, __VA_ARGS__); }
#define SHMEMDEV_NV_SCALARS(F, N, T) \
	F(void, N##p, (T *dest, T value, int pe), store, dest, value, pe) \
	F(T, N##g, (const T *source, int pe), load, source, pe)

SHMEMDEV_NV_FORM(SHMEMDEV_NV_PLAIN)
SHMEMDEV_NV_TYPES(SHMEMDEV_NV_SCALARS, SHMEMDEV_NV_PLAIN)

#define SHMEMDEV_NV_AMO(R, name, T, params, op, operand, cond) \
	SHMEMDEV_ANYWHERE R nvshmem_##name params \
	{ return (R)SHMEMDEV_NV::either::atomic<T>(__func__, SHMEMDEV_NV::op, dest, operand, cond, pe); }
#define SHMEMDEV_NV_AMO_PAIR(N, T, name, op) \
	SHMEMDEV_NV_AMO(void, N##atomic##name, T, (T *dest, T value, int pe), op, value, 0) \
	SHMEMDEV_NV_AMO(T, N##atomic_fetch##name, T, (T *dest, T value, int pe), op, value, 0)
#define SHMEMDEV_NV_SWAPS(unused, N, T) \
	SHMEMDEV_NV_AMO(T, N##atomic_fetch, T, (const T *dest, int pe), AMO_FETCH, 0, 0) \
	SHMEMDEV_NV_AMO(void, N##atomic_set, T, (T *dest, T value, int pe), AMO_SET, value, 0) \
	SHMEMDEV_NV_AMO(T, N##atomic_swap, T, (T *dest, T value, int pe), AMO_SWAP, value, 0)
#define SHMEMDEV_NV_ARITHMETIC(unused, N, T) \
	SHMEMDEV_NV_AMO_PAIR(N, T, _add, AMO_ADD) \
	SHMEMDEV_NV_AMO(void, N##atomic_inc, T, (T *dest, int pe), AMO_ADD, 1, 0) \
	SHMEMDEV_NV_AMO(T, N##atomic_fetch_inc, T, (T *dest, int pe), AMO_ADD, 1, 0) \
	SHMEMDEV_NV_AMO(T, N##atomic_compare_swap, T, (T *dest, T cond, T value, int pe), \
			AMO_COMPARE_SWAP, value, cond)
#define SHMEMDEV_NV_BITS(unused, N, T) \
	SHMEMDEV_NV_AMO_PAIR(N, T, _and, AMO_AND) SHMEMDEV_NV_AMO_PAIR(N, T, _or, AMO_OR) \
	SHMEMDEV_NV_AMO_PAIR(N, T, _xor, AMO_XOR)

SHMEMDEV_NV_SWAP_TYPES(SHMEMDEV_NV_SWAPS, )
SHMEMDEV_NV_AMO_TYPES(SHMEMDEV_NV_ARITHMETIC, )
SHMEMDEV_NV_BITWISE_AMO_TYPES(SHMEMDEV_NV_BITS, )

SHMEMDEV_ANYWHERE uint64_t nvshmem_signal_fetch(const uint64_t *sig_addr)
{
	return SHMEMDEV_NV::either::atomic<uint64_t>(__func__, SHMEMDEV_NV::AMO_FETCH, sig_addr, 0, 0,
						     SHMEMDEV_NV::current(__func__).me);
}

/* By one thread of a kernel */
#ifdef __CUDACC__

#define SHMEMDEV_NV_SEARCHES(N, T, verb, waits, form, last, value, values) \
	__device__ inline size_t nvshmem_##N##verb##_any##form(T *ivars, size_t nelems, \
		const int *status, int cmp, last) \
	{ return SHMEMDEV_NV::find_any(__func__, SHMEMDEV_NV_UNTIL(T, nelems, status, value, values), waits); } \
	__device__ inline size_t nvshmem_##N##verb##_some##form(T *ivars, size_t nelems, size_t *indices, \
		const int *status, int cmp, last) \
	{ return SHMEMDEV_NV::search(__func__, SHMEMDEV_NV_UNTIL(T, nelems, status, value, values), waits, \
				     0, nelems, indices); }
#define SHMEMDEV_NV_SETS(N, T, form, last, value, values) \
	__device__ inline void nvshmem_##N##wait_until_all##form(T *ivars, size_t nelems, \
		const int *status, int cmp, last) \
	{ SHMEMDEV_NV::wait_all(__func__, SHMEMDEV_NV_UNTIL(T, nelems, status, value, values)); } \
	__device__ inline int nvshmem_##N##test_all##form(T *ivars, size_t nelems, const int *status, \
		int cmp, last) \
	{ return SHMEMDEV_NV::test_all(__func__, SHMEMDEV_NV_UNTIL(T, nelems, status, value, values)); } \
	SHMEMDEV_NV_SEARCHES(N, T, wait_until, true, form, last, value, values) \
	SHMEMDEV_NV_SEARCHES(N, T, test, false, form, last, value, values)
#define SHMEMDEV_NV_WAITS(unused, N, T) \
	__device__ inline void nvshmem_##N##wait_until(T *ivars, int cmp, T value) \
	{ SHMEMDEV_NV::wait_all(__func__, SHMEMDEV_NV_UNTIL(T, 1, nullptr, value, nullptr)); } \
	__device__ inline int nvshmem_##N##test(T *ivars, int cmp, T value) \
	{ return SHMEMDEV_NV::test_all(__func__, SHMEMDEV_NV_UNTIL(T, 1, nullptr, value, nullptr)); } \
	SHMEMDEV_NV_SETS(N, T, , T value, value, nullptr) \
	SHMEMDEV_NV_SETS(N, T, _vector, const T *values, 0, values)

SHMEMDEV_NV_WAIT_TYPES(SHMEMDEV_NV_WAITS, )

__device__ inline uint64_t nvshmem_signal_wait_until(uint64_t *ivars, int cmp, uint64_t value)
{ return SHMEMDEV_NV::wait_all(__func__, SHMEMDEV_NV_UNTIL(uint64_t, 1, nullptr, value, nullptr)); }

#endif
/* clang-format on */

#include "nvshmemx.h"

#endif
