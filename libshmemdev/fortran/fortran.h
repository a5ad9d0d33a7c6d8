/* SPDX-License-Identifier: MIT */
/*
 * The Fortran interface of OpenSHMEM 1.4, for compilers that name a routine in lower case with one
 * underscore after it. Every argument comes by reference, and a default INTEGER, REAL or LOGICAL has
 * 4 bytes. The lengths of CHARACTER arguments follow the other arguments, and may be ignored.
 */
#ifndef SHMEMDEV_FORTRAN_FORTRAN_H
#define SHMEMDEV_FORTRAN_FORTRAN_H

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
