/* SPDX-License-Identifier: MIT */
/*
 * The Fortran interface of OpenSHMEM 1.4, for compilers that name a routine in lower case with one
 * underscore after it. Every argument comes by reference, and a default INTEGER, REAL or LOGICAL has
 * 4 bytes. The lengths of CHARACTER arguments follow the other arguments, and may be ignored.
 */
#ifndef SHMEMDEV_FORTRAN_FORTRAN_H
#define SHMEMDEV_FORTRAN_FORTRAN_H

/**
 * DOC: shmem_fortran(3) - the Fortran routines of OpenSHMEM 1.4
 *
 * Names: shmem_{character,complex,integer,logical,real}_{put,get,put_nbi,get_nbi,iput,iget},
 *   shmem_{put,get}4[_nbi], shmem_{iput,iget}4, shmem_{broadcast,collect,fcollect}{4,8},
 *   shmem_{int4,int8}_{add,inc,fadd,finc,cswap,wait,wait_until},
 *   shmem_{int4,int8,real4,real8}_{fetch,set,swap}, shmem_{int2,int4,int8}_{and,or,xor}_to_all,
 *   shmem_{int2,int4,int8,real4,real8,real16}_{max,min,sum,prod}_to_all,
 *   shmem_{comp4,comp8}_{sum,prod}_to_all, shpalloc, shpclmove, shpdeallc
 *
 * Include 'shmem.fh', and build with oshfort(1). The header declares only shmem_pe_accessible,
 * shmem_addr_accessible and shmem_ptr: declare the other functions that you call, such as
 * shmem_my_pe. Common blocks, module variables and variables with SAVE are symmetric.
 *
 * A routine that C also has, such as shmem_barrier_all(), is described on the page of that name.
 * The others take the arguments of a C routine, in the same order, and complete and fail as it
 * does. Counts, strides and PE numbers are default INTEGERs. So are the elements of a pSync, and
 * the operands of shmem_swap, shmem_wait and shmem_wait_until. A lock is an INTEGER of 4 or 8
 * bytes, and must not also be taken from C.
 *
 * - shmem_KIND_put, _put_nbi, _get, _get_nbi, _iput and _iget are shmem_put(), shmem_get() and
 *   shmem_iput(). KIND is character, complex, double, integer, logical or real.
 * - In the name of a sized transfer or collective, 4 and 8 count bytes, while 32, 64 and 128 count
 *   bits. So shmem_put8 moves elements of 8 bytes, and is not the shmem_put8 of C. The collectives
 *   are those on an active set in shmem_broadcast(), shmem_collect() and shmem_alltoall().
 * - shmem_int4_ and shmem_int8_, followed by add, inc, fadd or finc, are in shmem_atomic_add().
 *   With cswap, fetch, set or swap they are in shmem_atomic_swap(), and the last three also take
 *   real4 and real8. With wait or wait_until they are in shmem_wait_until().
 * - shmem_KIND_OP_to_all is in shmem_reduce(). The operations `and`, `or` and `xor` take int2, int4
 *   and int8; `max` and `min` also real4, real8 and real16; `sum` and `prod` also comp4 and comp8.
 *
 * All PEs call the routines of the heap together. The address is a Cray pointer, and the length
 * counts words of 32 bits:
 *
 *   call shpalloc(addr, length, errcode, abort)    ! allocate
 *   call shpclmove(addr, length, errcode, abort)   ! resize
 *   call shpdeallc(addr, errcode, abort)           ! free
 *
 * Errors: If abort is not 0, an error in those three ends the job. Otherwise an error leaves addr
 * as it was. errcode is 0 for success, 1 if shpclmove has moved the block, -1 for a length below 1,
 * -2 if there is no memory, -3 for an address outside the heap, -4 for a block that is free
 * already, and -5 for an address inside a block.
 *
 * See: docs/fortran.md
 */

#include "api/direct.h"

typedef int32_t fint;

/* clang-format off */
/*
 * Defines a routine, whose body sees its name as @call. It is weak, so that a C program with a
 * my_pe_ of its own still links with the static library.
 */
#define FORTRAN(R, name, params, ...) \
	__attribute__((weak, visibility("default"))) R name##_ params; \
	R name##_ params { __attribute__((unused)) const char *call = #name; __VA_ARGS__; }

/* The type tables call X(A, _name, type, _name in C). */
#define FORTRAN_INTEGERS(X, A) X(A, _int4, int32_t, _int) X(A, _int8, int64_t, _long)
#define FORTRAN_REALS(X, A) X(A, _real4, float, _float) X(A, _real8, double, _double)
#define FORTRAN_COMPLEXES(X, A) \
	X(A, _comp4, shmemdev_complexf_t, _complexf) X(A, _comp8, shmemdev_complexd_t, _complexd)

/* X(A, suffix, bits). A suffix of 4 or 8 counts bytes, so put8 is not the put8 of C. */
#define FORTRAN_WORD_SIZES(X, A) X(A, 4, 32) X(A, 8, 64) X(A, 32, 32) X(A, 64, 64)
/* clang-format on */

#define DEFAULT_CTX ctx_of(SHMEM_CTX_DEFAULT)

ALWAYS_INLINE size_t count_of(const char *call, const char *name, fint count)
{
	if (unlikely(count < 0))
		api_fail(call, "%s is %d, and cannot be negative", name, count);
	return (size_t)count;
}

#define COUNT(argument) count_of(call, #argument, *(argument))

#endif
