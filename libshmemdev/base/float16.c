// SPDX-License-Identifier: MIT
#include "base/float16.h"

#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/vector.h"

#define FLOAT_SIGN 0x80000000U
#define FLOAT_INFINITY 0x7f800000U
#define FLOAT_QUIET 0x00400000U
#define FLOAT_FRACTION 0x007fffffU
#define HALF_INFINITY 0x7c00U
#define HALF_LEAST_NORMAL 0x0400U
/* A half's fraction is this much shorter, and its exponent has a bias this much smaller. */
#define HALF_SHIFT 13
#define HALF_REBIAS (112U << 23)

ALWAYS_INLINE uint32_t bits_of(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

ALWAYS_INLINE float float_of(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

/* In integers, so that neither the rounding mode nor flushing to zero has a say. */
ALWAYS_INLINE uint32_t shift_to_even(uint32_t value, uint32_t shift)
{
	return (value + (~0U >> (33 - shift)) + (value >> shift & 1)) >> shift;
}

ALWAYS_INLINE float from_half(uint32_t half)
{
	uint32_t size = half & 0x7fff, bits = (size << HALF_SHIFT) + HALF_REBIAS;

	if (size < HALF_LEAST_NORMAL)
		bits = bits_of((float)(int32_t)size * 0x1p-24F);
	if (size >= HALF_INFINITY)
		bits |= FLOAT_INFINITY;
	if (size > HALF_INFINITY)
		bits |= FLOAT_QUIET;
	return float_of(bits | (half << 16 & FLOAT_SIGN));
}

ALWAYS_INLINE uint16_t to_half(float value)
{
	uint32_t bits = bits_of(value), size = bits & ~FLOAT_SIGN, half;

	if (size > FLOAT_INFINITY)
		half = HALF_INFINITY | ((size | FLOAT_QUIET) & FLOAT_FRACTION) >> HALF_SHIFT;
	else if (size >= bits_of(0x1p16F))
		half = HALF_INFINITY;
	else if (size >= bits_of(0x1p-14F))
		half = shift_to_even(size - HALF_REBIAS, HALF_SHIFT);
	else if (size >= bits_of(0x1p-25F))
		half = shift_to_even((size & FLOAT_FRACTION) | 1U << 23, 126 - (size >> 23));
	else
		half = 0;
	return (uint16_t)(half | (bits & FLOAT_SIGN) >> 16);
}

ALWAYS_INLINE uint32_t to_bfloat16(float value)
{
	uint32_t bits = bits_of(value);
	/* Rounding could turn a NaN into an infinity, or carry into its sign. */
	bool is_nan = (int32_t)(bits & ~FLOAT_SIGN) > (int32_t)FLOAT_INFINITY;

	return is_nan ? (bits | FLOAT_QUIET) >> 16 : shift_to_even(bits, 16);
}

#ifdef __x86_64__
/* Every CPU with AVX2 has F16C, for which not every compiler has a test. */
#define HAS_F16C __builtin_cpu_supports("avx2")

/* These convert whole vectors, and return how many elements those hold. */
static __attribute__((target("f16c"))) size_t widen_f16c(float *out, const void *in, size_t count)
{
	for (size_t i = 0; i < count / 8; i++)
		_mm256_storeu_ps(out + 8 * i,
				 _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)in + i)));
	return round_down(count, 8);
}

static __attribute__((target("f16c"))) size_t narrow_f16c(void *out, const float *in, size_t count)
{
	for (size_t i = 0; i < count / 8; i++)
		_mm_storeu_si128((__m128i *)out + i, _mm256_cvtps_ph(_mm256_loadu_ps(in + 8 * i),
								     _MM_FROUND_TO_NEAREST_INT));
	return round_down(count, 8);
}

static __attribute__((target("f16c"))) size_t
add_f16c(__m128i *out, __m128i *copy, const __m128i *a, const __m128i *b, size_t count)
{
	for (size_t i = 0; i < count / 8; i++) {
		__m256 sum = _mm256_add_ps(_mm256_cvtph_ps(_mm_loadu_si128(a + i)),
					   _mm256_cvtph_ps(_mm_loadu_si128(b + i)));
		__m128i halves = _mm256_cvtps_ph(sum, _MM_FROUND_TO_NEAREST_INT);

		_mm_storeu_si128(out + i, halves);
		_mm_storeu_si128(copy + i, halves);
	}
	return round_down(count, 8);
}
#else
#define HAS_F16C false
#define add_f16c(out, copy, a, b, count) 0
#define widen_f16c(out, in, count) 0
#define narrow_f16c(out, in, count) 0
#endif

void widen_half(float *out, const void *in, size_t count)
{
	for (size_t i = HAS_F16C ? widen_f16c(out, in, count) : 0; i < count; i++)
		out[i] = from_half(((const uint16_t *)in)[i]);
}

void narrow_half(void *out, const float *in, size_t count)
{
	for (size_t i = HAS_F16C ? narrow_f16c(out, in, count) : 0; i < count; i++)
		((uint16_t *)out)[i] = to_half(in[i]);
}

void add_half(void *out, void *copy, const void *a, const void *b, size_t bytes)
{
	size_t count = bytes / sizeof(uint16_t);

	for (size_t i = HAS_F16C ? add_f16c(out, copy, a, b, count) : 0; i < count; i++)
		((uint16_t *)out)[i] = ((uint16_t *)copy)[i] = to_half(
			from_half(((const uint16_t *)a)[i]) + from_half(((const uint16_t *)b)[i]));
}

static VECTORISED void widen_bfloat16_loop(float *out, const uint16_t *in, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out[i] = float_of((uint32_t)in[i] << 16);
}

static VECTORISED void narrow_bfloat16_loop(uint16_t *out, const float *in, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out[i] = (uint16_t)to_bfloat16(in[i]);
}

typedef uint32_t pair_t __attribute__((aligned(2), may_alias));

static VECTORISED void unzip_pairs(float *restrict out, const pair_t *restrict in, size_t pairs)
{
	INDEPENDENT for (size_t i = 0; i < pairs; i++)
	{
		out[i] = float_of(in[i] << 16);
		out[pairs + i] = float_of(in[i] >> 16 << 16);
	}
}

static VECTORISED void zip_pairs(pair_t *restrict out, const float *restrict in, size_t pairs)
{
	for (size_t i = 0; i < pairs; i++)
		out[i] = to_bfloat16(in[i]) | to_bfloat16(in[pairs + i]) << 16;
}

/*
 * Leaves the rounded sum of two bfloat16 numbers in the high half. A NaN needs no care: it is quiet,
 * and its low half is that of an operand or of the default NaN, which is zero.
 */
ALWAYS_INLINE uint32_t round_sum(float sum)
{
	return bits_of(sum) + 0x7fff + (bits_of(sum) >> 16 & 1);
}

static VECTORISED void add_pairs(pair_t *out, pair_t *copy, const pair_t *a, const pair_t *b,
				 size_t pairs)
{
	INDEPENDENT for (size_t i = 0; i < pairs; i++)
	{
		float low = float_of(a[i] << 16) + float_of(b[i] << 16);
		float high = float_of(a[i] & 0xffff0000) + float_of(b[i] & 0xffff0000);

		out[i] = copy[i] = round_sum(low) >> 16 | (round_sum(high) & 0xffff0000);
	}
}

void add_bfloat16(void *out, void *copy, const void *a, const void *b, size_t bytes)
{
	size_t last = bytes / sizeof(uint16_t) - 1;
	pair_t odd[2];

	add_pairs(out, copy, a, b, bytes / sizeof(pair_t));
	if (bytes % sizeof(pair_t) == 0)
		return;
	odd[0] = ((const uint16_t *)a)[last];
	odd[1] = ((const uint16_t *)b)[last];
	add_pairs(odd, odd, &odd[0], &odd[1], 1);
	((uint16_t *)out)[last] = ((uint16_t *)copy)[last] = (uint16_t)odd[0];
}

void unzip_bfloat16(float *out, const void *in, size_t count)
{
	unzip_pairs(out, in, count / 2);
	if (count % 2)
		widen_bfloat16_loop(out + count - 1, (const uint16_t *)in + count - 1, 1);
}

void zip_bfloat16(void *out, const float *in, size_t count)
{
	zip_pairs(out, in, count / 2);
	if (count % 2)
		narrow_bfloat16_loop((uint16_t *)out + count - 1, in + count - 1, 1);
}

/* Compilers disagree on the name and the visibility of a global function that has clones. */
void widen_bfloat16(float *out, const void *in, size_t count)
{
	widen_bfloat16_loop(out, in, count);
}

void narrow_bfloat16(void *out, const float *in, size_t count)
{
	narrow_bfloat16_loop(out, in, count);
}
