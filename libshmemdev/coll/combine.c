// SPDX-License-Identifier: MIT
#include "coll/combine.h"

#include "base/float16.h"
#include "base/vector.h"

/* clang-format off */
#define EACH(T, statement) \
	INDEPENDENT for (size_t i = 0; i < bytes / sizeof(T); i++) { \
		T a = ((const T *)left)[i], b = ((const T *)right)[i]; \
		\
		statement; \
	}
#define OPERANDS const void *left, const void *right, size_t bytes
#define KERNEL(op, N, T, expression) \
	static VECTORISED void fold_##op##_##N(void *out, OPERANDS) \
	{ EACH(T, ((T *)out)[i] = (T)(expression)) } \
	static VECTORISED void twice_##op##_##N(void *out, void *copy, OPERANDS) \
	{ EACH(T, ((T *)out)[i] = ((T *)copy)[i] = (T)(expression)) }
#define DIVIDE(T) \
	static VECTORISED void divide_##T(void *sums, int terms, size_t bytes) \
	{ for (size_t i = 0; i < bytes / sizeof(T); i++) ((T *)sums)[i] /= (T)terms; }
#define ORDERED(N, T) KERNEL(max, N, T, b > a ? b : a) KERNEL(min, N, T, b < a ? b : a)
#define ARITHMETIC(N, T) KERNEL(sum, N, T, a + b) KERNEL(prod, N, T, a * b)

/* Signed sums and products are done unsigned, and so wrap; 1U keeps narrow ones out of int. */
#define INTEGER(bits) \
	ORDERED(u##bits, uint##bits##_t) ORDERED(i##bits, int##bits##_t) \
	KERNEL(sum, u##bits, uint##bits##_t, a + b) \
	KERNEL(prod, u##bits, uint##bits##_t, 1U * a * b)

KERNEL(and, bytes, uint8_t, a & b)
KERNEL(or, bytes, uint8_t, a | b)
KERNEL(xor, bytes, uint8_t, a ^ b)
INTEGER(8) INTEGER(16) INTEGER(32) INTEGER(64)
ORDERED(float, float) ARITHMETIC(float, float) DIVIDE(float)
ORDERED(double, double) ARITHMETIC(double, double) DIVIDE(double)
ORDERED(longdouble, long double) ARITHMETIC(longdouble, long double)
ARITHMETIC(complexf, float _Complex)
ARITHMETIC(complexd, double _Complex)

#define FOLD(op, N) fold_##op##_##N, twice_##op##_##N
#define BITWISE_ROW \
	[COMBINE_and] = { FOLD(and, bytes) }, [COMBINE_or] = { FOLD(or, bytes) }, \
	[COMBINE_xor] = { FOLD(xor, bytes) }
#define ORDERED_ROW(N) [COMBINE_max] = { FOLD(max, N) }, [COMBINE_min] = { FOLD(min, N) }
#define ARITHMETIC_ROW(N) [COMBINE_sum] = { FOLD(sum, N) }, [COMBINE_prod] = { FOLD(prod, N) }
#define FLOAT_ROW(T, ...) \
	[COMBINE_max] = { FOLD(max, T), NULL, __VA_ARGS__ }, \
	[COMBINE_min] = { FOLD(min, T), NULL, __VA_ARGS__ }, \
	[COMBINE_sum] = { FOLD(sum, T), NULL, __VA_ARGS__ }, \
	[COMBINE_prod] = { FOLD(prod, T), NULL, __VA_ARGS__ }, \
	[COMBINE_avg] = { FOLD(sum, T), divide_##T, __VA_ARGS__ }
#define INTEGER_ROWS(bits) \
	[ELEMENT_u##bits] = { BITWISE_ROW, ORDERED_ROW(u##bits), ARITHMETIC_ROW(u##bits) }, \
	[ELEMENT_i##bits] = { BITWISE_ROW, ORDERED_ROW(i##bits), ARITHMETIC_ROW(u##bits) }

const struct combiner combiners[ELEMENTS][COMBINE_OPS] = {
	INTEGER_ROWS(8), INTEGER_ROWS(16), INTEGER_ROWS(32), INTEGER_ROWS(64),
	[ELEMENT_half] = { FLOAT_ROW(float, widen_half, narrow_half) },
	[ELEMENT_bfloat16] = { FLOAT_ROW(float, unzip_bfloat16, zip_bfloat16) },
	[ELEMENT_float] = { FLOAT_ROW(float, NULL, NULL) },
	[ELEMENT_double] = { FLOAT_ROW(double, NULL, NULL) },
	[ELEMENT_longdouble] = { ORDERED_ROW(longdouble), ARITHMETIC_ROW(longdouble) },
	[ELEMENT_complexf] = { ARITHMETIC_ROW(complexf) },
	[ELEMENT_complexd] = { ARITHMETIC_ROW(complexd) },
};
/* clang-format on */
