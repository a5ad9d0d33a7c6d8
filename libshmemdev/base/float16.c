// SPDX-License-Identifier: MIT
#include "base/float16.h"

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "base/float16_scalar.h"
#include "base/vector.h"

/* The functions for a vector unit convert whole vectors, and return how many elements those hold. */
#ifdef __x86_64__
/* Every CPU with AVX2 has F16C, for which not every compiler has a test. */
#define CONVERTS_HALVES __builtin_cpu_supports("avx2")

static __attribute__((target("f16c"))) size_t widen_vectors(float *out, const void *in,
							    size_t count)
{
	for (size_t i = 0; i < count / 8; i++)
		_mm256_storeu_ps(out + 8 * i,
				 _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)in + i)));
	return round_down(count, 8);
}

static __attribute__((target("f16c"))) size_t narrow_vectors(void *out, const float *in,
							     size_t count)
{
	for (size_t i = 0; i < count / 8; i++)
		_mm_storeu_si128((__m128i *)out + i, _mm256_cvtps_ph(_mm256_loadu_ps(in + 8 * i),
								     _MM_FROUND_TO_NEAREST_INT));
	return round_down(count, 8);
}
#elif defined(__aarch64__)
#define CONVERTS_HALVES neon_converts_alike()

static size_t widen_vectors(float *out, const uint16_t *in, size_t count)
{
	for (size_t i = 0; i < count / 8; i++) {
		float16x8_t halves = vreinterpretq_f16_u16(vld1q_u16(in + 8 * i));

		vst1q_f32(out + 8 * i, vcvt_f32_f16(vget_low_f16(halves)));
		vst1q_f32(out + 8 * i + 4, vcvt_high_f32_f16(halves));
	}
	return round_down(count, 8);
}

static size_t narrow_vectors(uint16_t *out, const float *in, size_t count)
{
	for (size_t i = 0; i < count / 8; i++) {
		float16x4_t low = vcvt_f16_f32(vld1q_f32(in + 8 * i));

		vst1q_u16(out + 8 * i,
			  vreinterpretq_u16_f16(vcvt_high_f16_f32(low, vld1q_f32(in + 8 * i + 4))));
	}
	return round_down(count, 8);
}
#else
#define CONVERTS_HALVES false
#define widen_vectors(out, in, count) 0
#define narrow_vectors(out, in, count) 0
#endif

void widen_half(float *out, const void *in, size_t count)
{
	for (size_t i = CONVERTS_HALVES ? widen_vectors(out, in, count) : 0; i < count; i++)
		out[i] = from_half(((const uint16_t *)in)[i]);
}

void narrow_half(void *out, const float *in, size_t count)
{
	for (size_t i = CONVERTS_HALVES ? narrow_vectors(out, in, count) : 0; i < count; i++)
		((uint16_t *)out)[i] = to_half(in[i]);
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
