/* SPDX-License-Identifier: MIT */
/* The one-sided operations, and how each is done on memory that we can reach. */
#ifndef SHMEMDEV_COPY_H
#define SHMEMDEV_COPY_H

#include <string.h>

#include "base/bulk.h"

enum op_kind {
	OP_PUT,
	OP_GET,
	/* Atomics */
	OP_FETCH,
	OP_SWAP,
	OP_COMPARE_SWAP,
	OP_ADD,
	OP_AND,
	OP_OR,
	OP_XOR,
};

void copy_tiny(void *dest, const void *source, size_t bytes);

/*
 * A word is written with one store. memcpy() writes short lengths twice, and the second store
 * would raise a flag again after its reader had lowered it.
 */
ALWAYS_INLINE void copy_bytes(void *dest, const void *source, size_t bytes)
{
	if (__builtin_constant_p(bytes))
		memcpy(dest, source, bytes);
	else if (likely(bytes == 8))
		memcpy(dest, source, 8);
	else if (bytes < 8)
		copy_tiny(dest, source, bytes);
	else if (likely(bytes < BULK_BYTES && !copy_is_skewed(dest, source, bytes)))
		memmove(dest, source, bytes);
	else
		copy_large(dest, source, bytes);
}

/* A get is complete when it returns, so no later access may pass its loads. */
ALWAYS_INLINE void get_done(void)
{
	/* x86 keeps that order, and even an empty fence would forbid a tail call of memmove(). */
#ifndef __x86_64__
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
}

#define DEFINE_ATOMIC_APPLY(name, T)                                                \
	ALWAYS_INLINE T name(enum op_kind kind, T *word, T operand, T cond)         \
	{                                                                           \
		switch (kind) {                                                     \
		case OP_SWAP:                                                       \
			return exchange(word, operand);                             \
		case OP_COMPARE_SWAP:                                               \
			compare_exchange(word, &cond, operand);                     \
			return cond;                                                \
		case OP_ADD:                                                        \
			return fetch_add(word, operand);                            \
		case OP_AND:                                                        \
			return __atomic_fetch_and(word, operand, __ATOMIC_SEQ_CST); \
		case OP_OR:                                                         \
			return __atomic_fetch_or(word, operand, __ATOMIC_SEQ_CST);  \
		case OP_XOR:                                                        \
			return __atomic_fetch_xor(word, operand, __ATOMIC_SEQ_CST); \
		default:                                                            \
			return load_ordered(word);                                  \
		}                                                                   \
	}
DEFINE_ATOMIC_APPLY(atomic_apply_16, uint16_t)
DEFINE_ATOMIC_APPLY(atomic_apply_32, uint32_t)
DEFINE_ATOMIC_APPLY(atomic_apply_64, uint64_t)

/* Returns the old value. Sequentially consistent, as the bell that is looked at next requires. */
ALWAYS_INLINE uint64_t atomic_apply(enum op_kind kind, void *word, size_t bytes, uint64_t operand,
				    uint64_t cond)
{
	if (bytes == 2)
		return atomic_apply_16(kind, word, (uint16_t)operand, (uint16_t)cond);
	if (bytes == 4)
		return atomic_apply_32(kind, word, (uint32_t)operand, (uint32_t)cond);
	return atomic_apply_64(kind, word, operand, cond);
}

#endif
