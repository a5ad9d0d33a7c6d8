/* SPDX-License-Identifier: MIT */
/* Attributes, atomics and arithmetic that every layer uses. */
#ifndef SHMEMDEV_COMPILER_H
#define SHMEMDEV_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define NORETURN __attribute__((noreturn))
#define PRINTF(text, args) __attribute__((format(printf, text, args)))
/* On the declaration of a hot variable: saves a trip through the global offset table. */
#define HIDDEN __attribute__((visibility("hidden")))
/* Keep these small: all libraries that dlopen() loads share less than 2 KiB for them. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Two cache lines, as x86 prefetches them in pairs. */
#define CACHE_ALIGNED _Alignas(128)

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define load_relaxed(p) __atomic_load_n(p, __ATOMIC_RELAXED)
#define load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define load_ordered(p) __atomic_load_n(p, __ATOMIC_SEQ_CST)
#define store_relaxed(p, v) __atomic_store_n(p, v, __ATOMIC_RELAXED)
#define store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define fetch_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST)
#define exchange(p, v) __atomic_exchange_n(p, v, __ATOMIC_SEQ_CST)
#define compare_exchange(p, old, v) \
	__atomic_compare_exchange_n(p, old, v, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

ALWAYS_INLINE void full_fence(void)
{
#if defined(__x86_64__)
	/* Below the stack pointer, so that the caller's return need not wait for this line. */
	__asm__ volatile("lock addl $0, -8(%%rsp)" ::: "memory", "cc");
#else
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

/* On x86 the builtin asks only to read, unless built for newer CPUs. Older ones ignore this. */
ALWAYS_INLINE void prefetch_for_write(const void *address)
{
#if defined(__x86_64__) && defined(__clang__)
	__asm__ volatile("prefetchw (%0)" : : "r"(address)); /* it cannot print a "p" operand */
#elif defined(__x86_64__)
	__asm__ volatile("prefetchw %a0" : : "p"(address));
#else
	__builtin_prefetch(address, 1);
#endif
}

ALWAYS_INLINE void cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* @unit is a power of two. */
static inline uint64_t round_down(uint64_t value, uint64_t unit)
{
	return value & ~(unit - 1);
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
	return round_down(value + unit - 1, unit);
}

/* These stop at SIZE_MAX, which no range check admits. */
ALWAYS_INLINE size_t size_mul(size_t a, size_t b)
{
	size_t product;

	return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

ALWAYS_INLINE size_t size_add(size_t a, size_t b)
{
	size_t sum;

	return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

/* Folds @value into @hash; the high bits of the result are the best mixed. */
ALWAYS_INLINE uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 29);
}

#endif
