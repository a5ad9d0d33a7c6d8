/* SPDX-License-Identifier: MIT */
/*
 * In optimised code, shmem_my_pe() and shmem_n_pes() read a variable and make no call. Whenever the
 * library has more to do than answer, the variable is negative, and the routine is called after all.
 * -DSHMEMX_NO_INLINE leaves this out. Include <shmem.h>, not this file.
 */
#ifndef SHMEMDEV_IDENTITY_H
#define SHMEMDEV_IDENTITY_H

#include "defs.h"

SHMEMDEV_BEGIN_DECLS

/**
 * DOC: shmemx_internal(3) - names that the headers use, and programs must not
 *
 * Names: shmemx_identity_v1, shmemx_direct_v1[_use], shmemx_direct_v1_wake,
 *   shmemx_gpu_{is_chosen,preload,set_variable,fail,anchor,host_heap,watch,unwatch}
 *
 * The library exports these for the inline code of its own headers. shmemx_identity_v1 holds the
 * answers of shmem_my_pe() and shmem_n_pes(). The shmemx_direct_ names serve code that is built
 * with -DSHMEMX_INLINE, and the shmemx_gpu_ names here serve <nvshmem.h> and <shmemx_cuda.cuh>.
 *
 * See: docs/tuning.md
 */

/* The answers of the four routines below, in their order. Not for programs to use themselves. */
extern int shmemx_identity_v1[4];

/* C89 has no inline, and in C++ clang would refuse a tool's own definition. */
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__CUDACC__) && \
	!defined(SHMEMX_NO_INLINE) &&                                     \
	(defined(__cplusplus) ? !defined(__clang__) : defined(__STDC_VERSION__))
/*
 * A program or a tool may define the routine again, and its address is never that of this code. The
 * empty asm hides whose address it is, or the compiler would take the call for a recursion.
 */
/* clang-format off */
#define SHMEMDEV_IDENTITY(name, slot) \
	extern inline __attribute__((__gnu_inline__)) int name(void) \
	{ \
		int (*shmemdev_routine)(void) = name; \
		if (__builtin_expect(shmemx_identity_v1[slot] >= 0, 1)) \
			return shmemx_identity_v1[slot]; \
		__asm__ __volatile__("" : "+r"(shmemdev_routine)); \
		return shmemdev_routine(); \
	}
/* Old programs make one of these names a macro for another. */
#ifndef shmem_my_pe
SHMEMDEV_IDENTITY(shmem_my_pe, 0)
#endif
#ifndef shmem_n_pes
SHMEMDEV_IDENTITY(shmem_n_pes, 1)
#endif
#ifndef _my_pe
SHMEMDEV_IDENTITY(_my_pe, 2)
#endif
#ifndef _num_pes
SHMEMDEV_IDENTITY(_num_pes, 3)
#endif
/* clang-format on */
#endif

SHMEMDEV_END_DECLS

#endif
