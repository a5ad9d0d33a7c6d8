// SPDX-License-Identifier: MIT
/* Atomics, and waits on the PE's own memory. */
#include <string.h>

#include "fortran/fortran.h"
#include "p2p/watch.h"

union word {
	uint32_t narrow;
	uint64_t wide;
};

/* @value is NULL for an operand that the operation does not have. */
ALWAYS_INLINE uint64_t bits_of(const void *value, size_t bytes)
{
	union word word = { .wide = 0 };

	if (value)
		memcpy(&word, value, bytes);
	return bytes == sizeof(word.narrow) ? word.narrow : word.wide;
}

/* Stores the old value at @old, unless that is NULL. */
ALWAYS_INLINE void apply(const char *call, void *old, size_t bytes, enum op_kind kind, void *dest,
			 const void *value, const void *cond, int pe)
{
	struct atomic_form form = { pe, kind, bytes, !!old };
	union word word = { .wide = api_atomic(call, DEFAULT_CTX, form, dest, bits_of(value, bytes),
					       bits_of(cond, bytes)) };

	if (bytes == sizeof(word.narrow))
		word.narrow = (uint32_t)word.wide;
	if (old)
		memcpy(old, &word, bytes);
}

static void wait_until(const char *call, const void *ivar, int width, int cmp, int64_t value)
{
	struct watch watch = { running_job(call),	call, ivar, 1, .width = width, .cmp = cmp,
			       .value = (uint64_t)value };

	api_result(watch_until(&watch, NULL, NULL));
}

/* clang-format off */
/* The routine's parameters between dest and pe come last, each with a comma after it. */
#define UPDATE(N, T, op, kind, value, ...) \
	FORTRAN(void, shmem##N##op, (T *dest, __VA_ARGS__ const fint *pe), \
		apply(call, NULL, sizeof(T), kind, dest, value, NULL, *pe))
#define FETCHING(N, T, op, kind, value, cond, ...) \
	FORTRAN(T, shmem##N##op, (T *dest, __VA_ARGS__ const fint *pe), \
		T old; apply(call, &old, sizeof(T), kind, dest, value, cond, *pe); return old)

#define SWAP(N, T) FETCHING(N, T, _swap, OP_SWAP, value, NULL, const T *value,)
#define EXTENDED(unused, N, T, C) \
	SWAP(N, T) \
	FETCHING(N, T, _fetch, OP_FETCH, NULL, NULL, ) \
	UPDATE(N, T, _set, OP_SWAP, value, const T *value,)
#define STANDARD(unused, N, T, C) \
	UPDATE(N, T, _add, OP_ADD, value, const T *value,) \
	UPDATE(N, T, _inc, OP_ADD, &(T){ 1 }, ) \
	FETCHING(N, T, _fadd, OP_ADD, value, NULL, const T *value,) \
	FETCHING(N, T, _finc, OP_ADD, &(T){ 1 }, NULL, ) \
	FETCHING(N, T, _cswap, OP_COMPARE_SWAP, value, cond, const T *cond, const T *value,)
#define WAITS(unused, N, T, C) \
	FORTRAN(void, shmem##N##_wait, (T *ivar, const T *cmp_value), \
		wait_until(call, ivar, WIDTH_OF(T), SHMEM_CMP_NE, *cmp_value)) \
	FORTRAN(void, shmem##N##_wait_until, (T *ivar, const fint *cmp, const T *cmp_value), \
		wait_until(call, ivar, WIDTH_OF(T), *cmp, *cmp_value))

FORTRAN_INTEGERS(STANDARD, )
FORTRAN_INTEGERS(EXTENDED, )
FORTRAN_REALS(EXTENDED, )
FORTRAN_INTEGERS(WAITS, )

/* The names with no type take a default INTEGER, where those of C take a long. */
SWAP(, fint)
WAITS(, , fint, _int)
/* clang-format on */
