// SPDX-License-Identifier: MIT
/* Barriers, and the collectives on active sets. */
#include <stdlib.h>
#include <string.h>

#include "fortran/fortran.h"

_Static_assert(sizeof(fint) + sizeof(struct sync_words) <= SHMEM_SYNC_SIZE * sizeof(fint),
	       "the words of an active set fit a pSync of INTEGERs, after one that is skipped");

/* An array of INTEGERs may start in the middle of a long. If so, it does on every PE. */
static long *aligned(fint *psync)
{
	return (long *)(psync + !!((uintptr_t)psync % sizeof(long)));
}

/* REAL*16 is the IEEE type of 128 bits, which on x86 is not long double. */
#if __LDBL_MANT_DIG__ == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif

static quad combine_quads(enum combine_op op, quad a, quad b)
{
	switch (op) {
	case COMBINE_max:
		return b > a ? b : a;
	case COMBINE_min:
		return b < a ? b : a;
	case COMBINE_sum:
		return a + b;
	default:
		return a * b;
	}
}

/*
 * No routine of C reduces that type. Each member folds all the sources in rank order, between two
 * barriers, and writes @dest only after the second, as it may be the source.
 */
static void reduce_quads(const char *call, enum combine_op op, void *dest, const void *source,
			 size_t count, struct active_set set)
{
	quad *result = job_alloc(running_job(call), call, 2 * count + 1, sizeof(quad)), *theirs;
	size_t bytes = count * sizeof(quad);

	if (!result)
		exit_on_error();
	theirs = result + count;
	pshmem_barrier(set.start, set.log_stride, set.size, set.psync);
	api_get(call, DEFAULT_CTX, result, source, bytes, set.start, false);
	for (int rank = 1; rank < set.size; rank++) {
		api_get(call, DEFAULT_CTX, theirs, source, bytes,
			set.start + (rank << set.log_stride), false);
		for (size_t i = 0; i < count; i++)
			result[i] = combine_quads(op, result[i], theirs[i]);
	}
	pshmem_barrier(set.start, set.log_stride, set.size, set.psync);
	memcpy(dest, result, bytes);
	free(result);
}

/* clang-format off */
#define BUFFERS void *dest, const void *source
#define SET_PARAMS const fint *PE_start, const fint *logPE_stride, const fint *PE_size
#define SET *PE_start, *logPE_stride, *PE_size

FORTRAN(void, shmem_barrier_all, (void), pshmem_barrier_all())
FORTRAN(void, shmem_barrier, (SET_PARAMS, fint *pSync), pshmem_barrier(SET, aligned(pSync)))

#define MOVE(op, S, bits) \
	FORTRAN(void, shmem##op##S, (BUFFERS, const fint *nelems, SET_PARAMS, fint *pSync), \
		pshmem##op##bits(dest, source, COUNT(nelems), SET, aligned(pSync)))
#define MOVES(unused, S, bits) \
	MOVE(_collect, S, bits) MOVE(_fcollect, S, bits) \
	FORTRAN(void, shmem_broadcast##S, \
		(BUFFERS, const fint *nelems, const fint *PE_root, SET_PARAMS, fint *pSync), \
		pshmem_broadcast##bits(dest, source, COUNT(nelems), *PE_root, SET, aligned(pSync)))
#define ALLTOALLS(unused, bits) \
	MOVE(_alltoall, bits, bits) \
	FORTRAN(void, shmem_alltoalls##bits, \
		(BUFFERS, const fint *dst, const fint *sst, const fint *nelems, SET_PARAMS, fint *pSync), \
		pshmem_alltoalls##bits(dest, source, *dst, *sst, COUNT(nelems), SET, aligned(pSync)))

FORTRAN_WORD_SIZES(MOVES, )
SHMEMDEV_ACTIVE_SET_SIZES(ALLTOALLS, )

#define REDUCTION(name, ...) \
	FORTRAN(void, name, (BUFFERS, const fint *nreduce, SET_PARAMS, void *pWrk, fint *pSync), \
		__VA_ARGS__)
#define TO_ALL(op, N, T, C) \
	REDUCTION(shmem##N##op##_to_all, \
		  pshmem##C##op##_to_all(dest, source, (int)COUNT(nreduce), SET, pWrk, aligned(pSync)))
#define QUAD_TO_ALL(op) \
	REDUCTION(shmem_real16##op##_to_all, (void)pWrk; \
		  reduce_quads(call, COMBINE##op, dest, source, COUNT(nreduce), \
			       (struct active_set){ SET, aligned(pSync) }))

/* INTEGER*2 is not in the specification, but Open MPI has it. */
#define BITWISE(op) FORTRAN_INTEGERS(TO_ALL, op) TO_ALL(op, _int2, short, _short)
#define ORDERED(op) BITWISE(op) FORTRAN_REALS(TO_ALL, op) QUAD_TO_ALL(op)
#define ARITHMETIC(op) ORDERED(op) FORTRAN_COMPLEXES(TO_ALL, op)

BITWISE(_and) BITWISE(_or) BITWISE(_xor)
ORDERED(_max) ORDERED(_min)
ARITHMETIC(_sum) ARITHMETIC(_prod)
	/* clang-format on */
