/* SPDX-License-Identifier: MIT */
/* Names from the <shmemx.h> of Sandia OpenSHMEM and Open MPI. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_COMPAT_H
#define SHMEMDEV_COMPAT_H

#include "resilience.h"

#define SHMEMX_TEAM_NODE SHMEM_TEAM_SHARED

/* Hints, which change nothing here: all of the heap is alike, and allocation always synchronises. */
#define SHMEMX_MALLOC_NO_BARRIER 4L
#define SHMEMX_CTX_BOUNCE_BUFFER 0L
#define SHMEM_HINT_NONE 0L
#define SHMEM_HINT_LOW_LAT_MEM (1L << 0)
#define SHMEM_HINT_HIGH_BW_MEM (1L << 1)
#define SHMEM_HINT_NEAR_NIC_MEM (1L << 2)
#define SHMEM_HINT_DEVICE_NIC_MEM (1L << 4)
#define SHMEM_HINT_PSYNC (1L << 16)
#define SHMEM_HINT_PWORK (1L << 17)
#define SHMEM_HINT_ATOMICS (1L << 18)

#ifndef HAVE_SHMEMX_WTIME
#define HAVE_SHMEMX_WTIME 1
#endif

/* clang-format off */
#define SHMEMDEV_BLOCKS(D, N, T, S) \
	SHMEMDEV_IN_BLOCKS(D, N, T, _ibput##S) SHMEMDEV_IN_BLOCKS(D, N, T, _ibget##S)
#define SHMEMDEV_TYPED_BLOCKS(D, N, T) SHMEMDEV_BLOCKS(D, N, T, )
#define SHMEMDEV_SIZED_BLOCKS(D, S) SHMEMDEV_BLOCKS(D, , void, S)
#define SHMEMDEV_SIGNAL(D, op) \
	D(void, , op, (uint64_t *sig_addr, uint64_t sig_value, int pe), (sig_addr, sig_value, pe))

/* Each shmemx_ routine that is the shmem_ routine of the same name. @BOTH also takes a context. */
#define SHMEMDEV_RESPELT(PLAIN, BOTH) \
	SHMEMDEV_RMA_TYPES(SHMEMDEV_TYPED_BLOCKS, BOTH) SHMEMDEV_RMA_SIZES(SHMEMDEV_SIZED_BLOCKS, BOTH) \
	SHMEMDEV_SIGNAL(BOTH, _signal_add) SHMEMDEV_SIGNAL(BOTH, _signal_set) \
	SHMEMDEV_ARITHMETIC_TYPES(SHMEMDEV_SCANS, PLAIN) \
	SHMEMDEV_ELEMENT(PLAIN, _int16, int16_t) SHMEMDEV_INTN_WIDE(SHMEMDEV_ELEMENT, PLAIN) \
	SHMEMDEV_INTN_WIDE(SHMEMDEV_OLD_AMO, PLAIN) SHMEMDEV_INTN_WIDE(SHMEMDEV_OLD_EXTENDED_AMO, PLAIN) \
	SHMEMDEV_INTN_WIDE(SHMEMDEV_BITWISE_AMO, PLAIN) SHMEMDEV_UINTN_WIDE(SHMEMDEV_BITWISE_AMO, PLAIN) \
	SHMEMDEV_INTN_WIDE(SHMEMDEV_WAIT_UNTIL, PLAIN)

#define SHMEMDEV_X_PLAIN(R, N, op, params, args) R shmemx##N##op params;
#define SHMEMDEV_X_BOTH(R, N, op, params, args) \
	R shmemx##N##op params; R shmemx_ctx##N##op(shmem_ctx_t ctx, SHMEMDEV_LIST params);
#define SHMEMDEV_INTEGER_TO_ALL(D, N, T) \
	SHMEMDEV_BITWISE_TO_ALL(D, N, T) SHMEMDEV_ORDERED_TO_ALL(D, N, T) \
	SHMEMDEV_ARITHMETIC_TO_ALL(D, N, T)

SHMEMDEV_BEGIN_DECLS

/**
 * DOC: shmemx_compat(3) - the names of Sandia OpenSHMEM and Open MPI for standard routines
 *
 * Routines: shmemx_[ctx_]TYPE_{ibput,ibget}, shmemx_[ctx_]{ibput,ibget}SIZE,
 *   shmemx_[ctx_]signal_{add,set},
 *   shmemx_TYPE_{p,g,add,fadd,inc,finc,cswap,swap,fetch,set,wait,wait_until},
 *   shmemx_TYPE_atomic_{and,or,xor}, shmemx_TYPE_atomic_fetch_{and,or,xor}[_nbi],
 *   shmemx_TYPE_OP_to_all, shmemx_TYPE_sum_{inscan,exscan}
 *
 * These let programs for those libraries build unchanged. Each is the routine whose name starts
 * with shmem_ in place of shmemx_. The standard has no `wait` or `to_all` for int16, int32 and
 * int64, so those are its routines for short, int and long.
 *
 * Arguments: See shmem_iput(), shmem_signal_add(), shmem_put(), shmem_get(), shmem_atomic_add(),
 * shmem_atomic_swap(), shmem_atomic_and(), shmem_wait_until() and shmem_reduce().
 *
 * Return: As for the standard's routine, which also completes and fails in the same way.
 *
 * See: docs/migrating.md
 */
SHMEMDEV_RESPELT(SHMEMDEV_X_PLAIN, SHMEMDEV_X_BOTH)
/* The standard has these for short, int and long. */
SHMEMDEV_INTN_WIDE(SHMEMDEV_OLD_WAIT, SHMEMDEV_X_PLAIN)
SHMEMDEV_INTEGER_TO_ALL(SHMEMDEV_X_PLAIN, _int16, int16_t)
SHMEMDEV_INTN_WIDE(SHMEMDEV_INTEGER_TO_ALL, SHMEMDEV_X_PLAIN)
/* clang-format on */

/**
 * DOC: shmemx_wtime(3) - the clock, the host's name and allocation hints of other libraries
 *
 * These let programs for Sandia OpenSHMEM and Open MPI build unchanged.
 *
 * See: shmemx_deadline(), docs/migrating.md
 */

/**
 * shmemx_malloc_with_hint() - shmem_malloc_with_hints(), as Open MPI spells it.
 * @size: The length in bytes.
 * @hint: Any of the SHMEM_HINT_ constants. It changes nothing.
 *
 * Return: The block, or NULL.
 */
void *shmemx_malloc_with_hint(size_t size, long hint);

/**
 * shmemx_nodename() - Tell the name of the caller's host.
 *
 * Return: A string that the library owns.
 */
char *shmemx_nodename(void);

SHMEMDEV_END_DECLS

/**
 * shmemx_wtime() - Read a clock that never goes back.
 *
 * Many programs define this themselves. From C99 and C++11 on, such a definition replaces the
 * library's, with no conflict.
 *
 * Return: Seconds since some moment, which is the same for the PEs of a host.
 */
/* clang-format off */
#if defined(__cplusplus) && __cplusplus >= 201103L
extern "C++" {
template <class = void> inline double shmemx_wtime(void)
{
	return static_cast<double>(shmemx_deadline(0)) / 1e9;
}
}
#elif !defined(__cplusplus) && !defined(__STDC_VERSION__)
double shmemx_wtime(void);
#else
SHMEMDEV_BEGIN_DECLS
extern inline __attribute__((__gnu_inline__)) double shmemx_wtime(void)
{
	return (double)shmemx_deadline(0) / 1e9;
}
SHMEMDEV_END_DECLS
#endif

#if defined(SHMEMDEV_NO_GENERICS)
#elif defined(__cplusplus)
#define SHMEMDEV_X_OVERLOAD(R, N, op, params, args) \
	static inline R shmemx##op params { return shmem##N##op args; }
#define SHMEMDEV_X_CTX_OVERLOAD(R, N, op, params, args) \
	static inline R shmemx##op(shmem_ctx_t ctx, SHMEMDEV_LIST params) \
	{ return shmem_ctx##N##op(ctx, SHMEMDEV_LIST args); }

extern "C++" {
SHMEMDEV_RMA_BASE(SHMEMDEV_TYPED_BLOCKS, SHMEMDEV_X_OVERLOAD)
SHMEMDEV_RMA_BASE(SHMEMDEV_TYPED_BLOCKS, SHMEMDEV_X_CTX_OVERLOAD)
SHMEMDEV_ARITHMETIC_BASE(SHMEMDEV_SCANS, SHMEMDEV_X_OVERLOAD)
SHMEMDEV_SIGNAL(SHMEMDEV_X_CTX_OVERLOAD, _signal_add)
SHMEMDEV_SIGNAL(SHMEMDEV_X_CTX_OVERLOAD, _signal_set)
}
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#define shmemx_ibput(...) shmem_ibput(__VA_ARGS__)
#define shmemx_ibget(...) shmem_ibget(__VA_ARGS__)
#define shmemx_signal_add(...) shmem_signal_add(__VA_ARGS__)
#define shmemx_signal_set(...) shmem_signal_set(__VA_ARGS__)
#define shmemx_sum_inscan(...) shmem_sum_inscan(__VA_ARGS__)
#define shmemx_sum_exscan(...) shmem_sum_exscan(__VA_ARGS__)
#endif
/* clang-format on */

#endif
