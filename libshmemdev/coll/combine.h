/* SPDX-License-Identifier: MIT */
/* The element-wise operations of reductions, once for each representation of a number. */
#ifndef SHMEMDEV_COMBINE_H
#define SHMEMDEV_COMBINE_H

#include "base/compiler.h"

struct combiner {
	/* out = a (op) b. @out may be @a or @b, but must not overlap them otherwise. */
	void (*apply)(void *out, const void *a, const void *b, size_t bytes);
	/* The same, also stored at @copy. That is faster than copying @out afterwards. */
	void (*apply_twice)(void *out, void *copy, const void *a, const void *b, size_t bytes);
	/*
	 * If not NULL, it replaces @apply where @a is not from rank 0. A maximum keeps rank 0's NaN and
	 * skips the others', also one that begins a host.
	 */
	void (*apply_later)(void *out, const void *a, const void *b, size_t bytes);
	void (*divide)(void *sums, int terms, size_t bytes); /* ends an average */
	/* For the 16-bit types, whose @apply and @divide work on floats, in any order */
	void (*widen)(float *out, const void *in, size_t count);
	void (*narrow)(void *out, const float *in, size_t count);
	/* If not NULL: for exactly two terms, this one's @apply does all of that in one pass. */
	const struct combiner *of_two;
};

enum combine_op {
	COMBINE_and,
	COMBINE_or,
	COMBINE_xor,
	COMBINE_max,
	COMBINE_min,
	COMBINE_sum,
	COMBINE_prod,
	COMBINE_avg,
	COMBINE_sum_of_two,
	COMBINE_avg_of_two,
	COMBINE_OPS
};

/* The integers stand by size, each unsigned before signed: ELEMENT_OF() counts on it. */
enum element {
	ELEMENT_u8,
	ELEMENT_i8,
	ELEMENT_u16,
	ELEMENT_i16,
	ELEMENT_u32,
	ELEMENT_i32,
	ELEMENT_u64,
	ELEMENT_i64,
	ELEMENT_float,
	ELEMENT_double,
	ELEMENT_longdouble,
	ELEMENT_complexf,
	ELEMENT_complexd,
	ELEMENT_half,
	ELEMENT_bfloat16,
	ELEMENTS
};

/* clang-format off */
#define ELEMENT_OF(T) _Generic((T)0, \
	float: ELEMENT_float, double: ELEMENT_double, long double: ELEMENT_longdouble, \
	float _Complex: ELEMENT_complexf, double _Complex: ELEMENT_complexd, \
	default: 2 * __builtin_ctz(sizeof(T)) + ((long double)(T)-1 < 1))
/* clang-format on */

extern const struct combiner combiners[ELEMENTS][COMBINE_OPS];

/* Whether the order of folding makes no difference to a result */
static inline bool combiner_is_exact(const struct combiner *combiner)
{
	return (uintptr_t)combiner < (uintptr_t)combiners[ELEMENT_float];
}

/* Appends words such as "sum of float". */
void combiner_words(const struct combiner *combiner, char *text, size_t size);

#endif
