/* SPDX-License-Identifier: MIT */
/*
 * With -DSHMEMX_INLINE, small operations on the heap and the default context are compiled into the
 * caller. Whatever they cannot do goes to the pshmem_ routine. Include <shmem.h>, not this file.
 */
#ifndef SHMEMDEV_INLINE_H
#define SHMEMDEV_INLINE_H

#include "direct.h"

/* Not <pshmem.h>, which may be what is including us. */
#define SHMEMDEV_NAME(name) p##name
#include "routines.h"
#undef SHMEMDEV_NAME

/* Only ever inlined: the address of such a routine is still that of the library's. */
#define SHMEMDEV_INLINE extern inline __attribute__((__gnu_inline__, __always_inline__))
#define SHMEMDEV_LIKELY(x) __builtin_expect(!!(x), 1)
/* As a call would, keeps the compiler from moving or merging the program's accesses. */
#define SHMEMDEV_OPAQUE() __asm__ __volatile__("" ::: "memory")

static __attribute__((__constructor__)) void shmemdev_inline_start(void)
{
	shmemx_direct_v1_use();
}

SHMEMDEV_BEGIN_DECLS

/* Limits are whole pages, so an aligned scalar that starts below one ends below it. */
SHMEMDEV_INLINE int shmemdev_reach(const void *address, int pe, void **there)
{
	const struct shmemx_direct *peer;
	size_t limit, offset;

	if (!SHMEMDEV_LIKELY((unsigned int)pe < SHMEMX_DIRECT_PES))
		return 0;
	peer = &shmemx_direct_v1[pe];
	limit = __atomic_load_n(&peer->limit, __ATOMIC_ACQUIRE);
	offset = (uintptr_t)address - peer->start;
	if (!SHMEMDEV_LIKELY(offset < limit))
		return 0;
	*there = peer->base + offset;
	return 1;
}

SHMEMDEV_INLINE void shmemdev_updated(const void *address, int pe)
{
	if (!SHMEMDEV_LIKELY(!(__atomic_load_n(shmemx_direct_v1[pe].sleeps, __ATOMIC_SEQ_CST) & 1)))
		shmemx_direct_v1_wake(address, pe);
}

SHMEMDEV_INLINE int shmemdev_put_word(void *dest, const void *source, size_t bytes, int pe)
{
	void *there;

	if (bytes != 8 || (uintptr_t)dest % 8 || !shmemdev_reach(dest, pe, &there))
		return 0;
	__builtin_memcpy(there, source, 8);
	SHMEMDEV_OPAQUE();
	return 1;
}

SHMEMDEV_INLINE int shmemdev_get_word(void *dest, const void *source, size_t bytes, int pe)
{
	void *there;

	if (bytes != 8 || (uintptr_t)source % 8 || !shmemdev_reach(source, pe, &there))
		return 0;
	__builtin_memcpy(dest, there, 8);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return 1;
}

SHMEMDEV_INLINE void shmem_putmem(void *dest, const void *source, size_t nelems, int pe)
{
	if (!shmemdev_put_word(dest, source, nelems, pe))
		pshmem_putmem(dest, source, nelems, pe);
}

SHMEMDEV_INLINE void shmem_getmem(void *dest, const void *source, size_t nelems, int pe)
{
	if (!shmemdev_get_word(dest, source, nelems, pe))
		pshmem_getmem(dest, source, nelems, pe);
}

/* An open path to any PE means that the library holds nothing back. */
SHMEMDEV_INLINE void shmem_fence(void)
{
	if (SHMEMDEV_LIKELY(__atomic_load_n(&shmemx_direct_v1[0].limit, __ATOMIC_ACQUIRE)))
		__atomic_thread_fence(__ATOMIC_RELEASE);
	else
		pshmem_fence();
}

SHMEMDEV_INLINE void shmem_quiet(void)
{
	if (SHMEMDEV_LIKELY(__atomic_load_n(&shmemx_direct_v1[0].limit, __ATOMIC_ACQUIRE)))
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
	else
		pshmem_quiet();
}

/* clang-format off */
#define SHMEMDEV_INLINE_RMA(unused, N, T) \
	SHMEMDEV_INLINE void shmem##N##_p(T *dest, T value, int pe) \
	{ \
		void *there; \
		if (shmemdev_reach(dest, pe, &there)) *(volatile T *)there = value; \
		else pshmem##N##_p(dest, value, pe); \
		SHMEMDEV_OPAQUE(); \
	} \
	SHMEMDEV_INLINE T shmem##N##_g(const T *source, int pe) \
	{ \
		void *there; T value; \
		if (!shmemdev_reach(source, pe, &there)) return pshmem##N##_g(source, pe); \
		value = *(const volatile T *)there; \
		__atomic_thread_fence(__ATOMIC_ACQUIRE); \
		return value; \
	}

/* @action updates *word, and leaves what it held in @old. */
#define SHMEMDEV_INLINE_FETCHING(N, T, op, params, args, action) \
	SHMEMDEV_INLINE T shmem##N##op params \
	{ \
		void *there; T *word, old; \
		if (!shmemdev_reach(dest, pe, &there)) return pshmem##N##op args; \
		word = (T *)there; action; shmemdev_updated(dest, pe); \
		return old; \
	}
#define SHMEMDEV_INLINE_UPDATE(N, T, op, builtin) \
	SHMEMDEV_INLINE_FETCHING(N, T, _atomic_fetch##op, (T *dest, T value, int pe), \
				 (dest, value, pe), old = builtin(word, value, __ATOMIC_SEQ_CST)) \
	SHMEMDEV_INLINE void shmem##N##_atomic##op(T *dest, T value, int pe) \
	{ \
		void *there; \
		if (!shmemdev_reach(dest, pe, &there)) { pshmem##N##_atomic##op(dest, value, pe); return; } \
		builtin((T *)there, value, __ATOMIC_SEQ_CST); shmemdev_updated(dest, pe); \
	}
#define SHMEMDEV_INLINE_AMO(unused, N, T) \
	SHMEMDEV_INLINE_UPDATE(N, T, _add, __atomic_fetch_add) \
	SHMEMDEV_INLINE_FETCHING(N, T, _atomic_fetch_inc, (T *dest, int pe), (dest, pe), \
				 old = __atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST)) \
	SHMEMDEV_INLINE_FETCHING(N, T, _atomic_swap, (T *dest, T value, int pe), (dest, value, pe), \
				 old = __atomic_exchange_n(word, value, __ATOMIC_SEQ_CST)) \
	SHMEMDEV_INLINE_FETCHING(N, T, _atomic_compare_swap, (T *dest, T cond, T value, int pe), \
				 (dest, cond, value, pe), \
				 old = __sync_val_compare_and_swap(word, cond, value))
#define SHMEMDEV_INLINE_BITWISE(unused, N, T) \
	SHMEMDEV_INLINE_UPDATE(N, T, _and, __atomic_fetch_and) \
	SHMEMDEV_INLINE_UPDATE(N, T, _or, __atomic_fetch_or) \
	SHMEMDEV_INLINE_UPDATE(N, T, _xor, __atomic_fetch_xor)

SHMEMDEV_RMA_TYPES(SHMEMDEV_INLINE_RMA, )
SHMEMDEV_AMO_TYPES(SHMEMDEV_INLINE_AMO, )
SHMEMDEV_BITWISE_AMO_TYPES(SHMEMDEV_INLINE_BITWISE, )
/* clang-format on */

SHMEMDEV_END_DECLS

#endif
