// SPDX-License-Identifier: MIT
/* Atomics. On coherent memory the non-blocking forms are done when they return. */
#include "api/direct.h"

/* clang-format off */
/* A value of any atomic type as the bits of a word, and back. */
#define WORD_OF(T) __typeof__(__builtin_choose_expr(sizeof(T) == 4, (uint32_t)0, (uint64_t)0))
#define BITS(T, x) (((union { T value; WORD_OF(T) bits; }){ .value = (x) }).bits)
#define VALUE(T, x) (((union { T value; WORD_OF(T) bits; }){ .bits = (WORD_OF(T))(x) }).value)

#define ATOMIC(T, fetching, kind, word, operand, cond) \
	api_atomic(CALL, ctx, (struct atomic_form){ pe, kind, sizeof(T), fetching }, \
		     (void *)(word), BITS(T, operand), BITS(T, cond))
#define APPLY(T, ...) ATOMIC(T, false, __VA_ARGS__)
#define OLD(T, ...) VALUE(T, ATOMIC(T, true, __VA_ARGS__))

#define FETCHING(N, T, op, params, ...) \
	ON_CTX(T, N, op, params, return OLD(T, __VA_ARGS__)) \
	ON_CTX(void, N, op##_nbi, (T *fetch, SHMEMDEV_LIST params), *fetch = OLD(T, __VA_ARGS__))
#define UPDATE(N, T, op, params, ...) \
	ON_CTX(void, N, _atomic##op, params, APPLY(T, __VA_ARGS__)) \
	FETCHING(N, T, _atomic_fetch##op, params, __VA_ARGS__)

#define STANDARD(unused, N, T) \
	UPDATE(N, T, _add, (T *dest, T value, int pe), OP_ADD, dest, value, 0) \
	UPDATE(N, T, _inc, (T *dest, int pe), OP_ADD, dest, 1, 0) \
	FETCHING(N, T, _atomic_compare_swap, (T *dest, T cond, T value, int pe), \
		 OP_COMPARE_SWAP, dest, value, cond)
#define EXTENDED(unused, N, T) \
	FETCHING(N, T, _atomic_fetch, (const T *source, int pe), OP_FETCH, source, 0, 0) \
	FETCHING(N, T, _atomic_swap, (T *dest, T value, int pe), OP_SWAP, dest, value, 0) \
	ON_CTX(void, N, _atomic_set, (T *dest, T value, int pe), APPLY(T, OP_SWAP, dest, value, 0))
#define BITWISE(unused, N, T) \
	UPDATE(N, T, _and, (T *dest, T value, int pe), OP_AND, dest, value, 0) \
	UPDATE(N, T, _or, (T *dest, T value, int pe), OP_OR, dest, value, 0) \
	UPDATE(N, T, _xor, (T *dest, T value, int pe), OP_XOR, dest, value, 0)

SHMEMDEV_AMO_TYPES(STANDARD, )
SHMEMDEV_EXTENDED_AMO_TYPES(EXTENDED, )
SHMEMDEV_BITWISE_AMO_TYPES(BITWISE, )

#define OLD_STANDARD(unused, N, T) \
	ON_DEFAULT(void, shmem##N##_add, (T *dest, T value, int pe), \
		   APPLY(T, OP_ADD, dest, value, 0)) \
	ON_DEFAULT(T, shmem##N##_fadd, (T *dest, T value, int pe), \
		   return OLD(T, OP_ADD, dest, value, 0)) \
	ON_DEFAULT(void, shmem##N##_inc, (T *dest, int pe), APPLY(T, OP_ADD, dest, 1, 0)) \
	ON_DEFAULT(T, shmem##N##_finc, (T *dest, int pe), return OLD(T, OP_ADD, dest, 1, 0)) \
	ON_DEFAULT(T, shmem##N##_cswap, (T *dest, T cond, T value, int pe), \
		   return OLD(T, OP_COMPARE_SWAP, dest, value, cond))
#define OLD_SWAP(N, T) \
	ON_DEFAULT(T, shmem##N##_swap, (T *dest, T value, int pe), \
		   return OLD(T, OP_SWAP, dest, value, 0))
#define OLD_EXTENDED(unused, N, T) \
	ON_DEFAULT(T, shmem##N##_fetch, (const T *source, int pe), \
		   return OLD(T, OP_FETCH, source, 0, 0)) \
	ON_DEFAULT(void, shmem##N##_set, (T *dest, T value, int pe), \
		   APPLY(T, OP_SWAP, dest, value, 0)) \
	OLD_SWAP(N, T)

SHMEMDEV_AMO_TYPES(OLD_STANDARD, )
SHMEMDEV_EXTENDED_AMO_TYPES(OLD_EXTENDED, )
OLD_SWAP(, long)
/* clang-format on */
