// SPDX-License-Identifier: MIT
#include "coll/combine.h"

#include "base/float16.h"
#include "base/text.h"
#include "base/two_terms.h"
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
/* Of two NaNs, an average passes on the first, in whichever order the compiler adds. */
#define AVERAGE(T) \
	KERNEL(avg, T, T, (a + (__builtin_isnan(a) ? a : b)) / 2) \
	static VECTORISED void divide_##T(void *sums, int terms, size_t bytes) \
	{ \
		/* A power of two has an exact reciprocal, and multiplying is several times as fast. */ \
		if (terms & (terms - 1)) \
			for (size_t i = 0; i < bytes / sizeof(T); i++) ((T *)sums)[i] /= (T)terms; \
		else \
			for (size_t i = 0; i < bytes / sizeof(T); i++) ((T *)sums)[i] *= 1 / (T)terms; \
	}
#define NARROW(op, N) \
	static void twice_##op##_##N(void *out, void *copy, OPERANDS) \
	{ best_two_terms()->op##_##N(out, copy, left, right, bytes); } \
	static void fold_##op##_##N(void *out, OPERANDS) \
	{ best_two_terms()->op##_##N(out, out, left, right, bytes); }
#define ORDERED(N, T) KERNEL(max, N, T, b > a ? b : a) KERNEL(min, N, T, b < a ? b : a)
#define LATER(op, N, T, test) \
	static VECTORISED void later_##op##_##N(void *out, OPERANDS) \
	{ EACH(T, ((T *)out)[i] = (test) || __builtin_isnan(a) ? b : a) }
#define REAL(N, T) ORDERED(N, T) ARITHMETIC(N, T) LATER(max, N, T, b > a) LATER(min, N, T, b < a)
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
REAL(float, float) AVERAGE(float)
REAL(double, double) AVERAGE(double)
REAL(longdouble, long double)
NARROW(sum, half) NARROW(avg, half) NARROW(sum, bfloat16) NARROW(avg, bfloat16)
ARITHMETIC(complexf, float _Complex)
ARITHMETIC(complexd, double _Complex)

#define FOLD(op, N) fold_##op##_##N, twice_##op##_##N
#define BITWISE_ROW \
	[COMBINE_and] = { FOLD(and, bytes) }, [COMBINE_or] = { FOLD(or, bytes) }, \
	[COMBINE_xor] = { FOLD(xor, bytes) }
#define ORDERED_ROW(N) [COMBINE_max] = { FOLD(max, N) }, [COMBINE_min] = { FOLD(min, N) }
#define ARITHMETIC_ROW(N) [COMBINE_sum] = { FOLD(sum, N) }, [COMBINE_prod] = { FOLD(prod, N) }
#define REAL_ROW(N, ...) \
	[COMBINE_max] = { FOLD(max, N), later_max_##N, NULL, __VA_ARGS__ }, \
	[COMBINE_min] = { FOLD(min, N), later_min_##N, NULL, __VA_ARGS__ }, \
	[COMBINE_prod] = { FOLD(prod, N), NULL, NULL, __VA_ARGS__ }
#define OF_TWO(op, N) &combiners[ELEMENT_##N][COMBINE_##op##_of_two]
/* Elements of type @N are summed as @T. */
#define FLOAT_ROW(N, T, sum_of_two, ...) \
	REAL_ROW(T, __VA_ARGS__), \
	[COMBINE_sum] = { FOLD(sum, T), NULL, NULL, __VA_ARGS__, sum_of_two }, \
	[COMBINE_avg] = { FOLD(sum, T), NULL, divide_##T, __VA_ARGS__, OF_TWO(avg, N) }, \
	[COMBINE_sum_of_two] = { FOLD(sum, N) }, [COMBINE_avg_of_two] = { FOLD(avg, N) }
#define NARROW_ROW(N, ...) FLOAT_ROW(N, float, OF_TWO(sum, N), __VA_ARGS__)
#define INTEGER_ROWS(bits) \
	[ELEMENT_u##bits] = { BITWISE_ROW, ORDERED_ROW(u##bits), ARITHMETIC_ROW(u##bits) }, \
	[ELEMENT_i##bits] = { BITWISE_ROW, ORDERED_ROW(i##bits), ARITHMETIC_ROW(u##bits) }

const struct combiner combiners[ELEMENTS][COMBINE_OPS] = {
	INTEGER_ROWS(8), INTEGER_ROWS(16), INTEGER_ROWS(32), INTEGER_ROWS(64),
	[ELEMENT_half] = { NARROW_ROW(half, widen_half, narrow_half) },
	[ELEMENT_bfloat16] = { NARROW_ROW(bfloat16, unzip_bfloat16, zip_bfloat16) },
	[ELEMENT_float] = { FLOAT_ROW(float, float, NULL, NULL, NULL) },
	[ELEMENT_double] = { FLOAT_ROW(double, double, NULL, NULL, NULL) },
	[ELEMENT_longdouble] = { REAL_ROW(longdouble, NULL), [COMBINE_sum] = { FOLD(sum, longdouble) } },
	[ELEMENT_complexf] = { ARITHMETIC_ROW(complexf) },
	[ELEMENT_complexd] = { ARITHMETIC_ROW(complexd) },
};
/* clang-format on */

void combiner_words(const struct combiner *combiner, char *text, size_t size)
{
	static const char ops[COMBINE_OPS][5] = { "and", "or",	 "xor", "max", "min",
						  "sum", "prod", "avg", "sum", "avg" };
	static const char elements[ELEMENTS][12] = { "uint8",	 "int8",   "uint16",	 "int16",
						     "uint32",	 "int32",  "uint64",	 "int64",
						     "float",	 "double", "longdouble", "complexf",
						     "complexd", "half",   "bfloat16" };
	size_t number = ((uintptr_t)combiner - (uintptr_t)combiners) / sizeof(*combiner);

	append(text, size, "%s of %s", ops[number % COMBINE_OPS], elements[number / COMBINE_OPS]);
}
