// SPDX-License-Identifier: MIT
/* Puts and gets. */
#include "fortran/fortran.h"

/* clang-format off */
#define FORTRAN_RMA_TYPES(X, A) \
	X(A, _character, 8) X(A, _complex, 64) X(A, _double, 64) X(A, _integer, 32) \
	X(A, _logical, 32) X(A, _real, 32)
#define FORTRAN_RMA_SIZES(X, A) FORTRAN_WORD_SIZES(X, A) X(A, 128, 128)

#define MOVE(name, move, bits, nonblocking) \
	FORTRAN(void, name, (void *dest, const void *source, const fint *nelems, const fint *pe), \
		move(call, DEFAULT_CTX, dest, source, COUNT(nelems) * ((bits) / 8), *pe, nonblocking))
#define CONTIGUOUS(N, S, bits) \
	MOVE(shmem##N##_put##S, api_put, bits, false) MOVE(shmem##N##_put##S##_nbi, api_put, bits, true) \
	MOVE(shmem##N##_get##S, api_get, bits, false) MOVE(shmem##N##_get##S##_nbi, api_get, bits, true)

#define STRIDED(name, in_c) \
	FORTRAN(void, name, (void *dest, const void *source, const fint *dst, const fint *sst, \
			     const fint *nelems, const fint *pe), \
		in_c(dest, source, *dst, *sst, COUNT(nelems), *pe))

#define ALL(N, S, bits) \
	CONTIGUOUS(N, S, bits) \
	STRIDED(shmem##N##_iput##S, pshmem_iput##bits) STRIDED(shmem##N##_iget##S, pshmem_iget##bits)
#define TYPED(unused, N, bits) ALL(N, , bits)
#define SIZED(unused, S, bits) ALL(, S, bits)

FORTRAN_RMA_TYPES(TYPED, )
FORTRAN_RMA_SIZES(SIZED, )
CONTIGUOUS(, mem, 8)
/* clang-format on */
