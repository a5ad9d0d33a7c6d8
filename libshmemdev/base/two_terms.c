// SPDX-License-Identifier: MIT
/* A step does one vector. A kernel repeats it, and leaves the rest to the next narrower kernel. */
#include "base/two_terms.h"

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "base/float16_scalar.h"

/*
 * Of two NaNs, the order of the operands decides which one an addition passes on. A compiler may swap
 * them, and a result would then depend on which kernel an element falls to.
 */
#ifdef __x86_64__
#define ADD_VEX(sum, a, b) __asm__("vaddps %2, %1, %0" : "=v"(sum) : "v"(a), "v"(b))
#ifdef __AVX__
#define ADD_ONE(sum, a, b) __asm__("vaddss %2, %1, %0" : "=x"(sum) : "x"(a), "x"(b))
#define ADD_FOUR ADD_VEX
#else
#define ADD_ONE(sum, a, b) __asm__("addss %2, %0" : "=x"(sum) : "0"(a), "x"(b))
#define ADD_FOUR(sum, a, b) __asm__("addps %2, %0" : "=x"(sum) : "0"(a), "x"(b))
#endif
#elif defined(__aarch64__)
#define ADD_ONE(sum, a, b) __asm__("fadd %s0, %s1, %s2" : "=w"(sum) : "w"(a), "w"(b))
#define ADD_FOUR(sum, a, b) __asm__("fadd %0.4s, %1.4s, %2.4s" : "=w"(sum) : "w"(a), "w"(b))
#else
#define ADD_ONE(sum, a, b) ((sum) = (a) + (b))
#define ADD_FOUR ADD_ONE
#endif

#define TARGET_BASE
#define LEAVE_BASE
#define STEP_PARAMETERS char *out, char *copy, const char *a, const char *b, bool averages
#define KERNEL_PARAMETERS void *out, void *copy, const void *a, const void *b, size_t bytes

/* Inlined into a kernel for AVX, a narrower one's SSE additions would stall. */
/* clang-format off */
#define KERNEL(op, N, unit, isa, width, usable, rest, averages) \
	static NOINLINE TARGET_##isa void op##_##N##_##unit(KERNEL_PARAMETERS) \
	{ \
		size_t whole = (usable) ? round_down(bytes, width) : 0; \
		\
		for (size_t at = 0; at < whole; at += (width)) \
			step_##N##_##unit((char *)out + at, (char *)copy + at, \
					  (const char *)a + at, (const char *)b + at, averages); \
		LEAVE_##isa; \
		if (whole < bytes) \
			rest((char *)out + whole, (char *)copy + whole, (const char *)a + whole, \
			     (const char *)b + whole, bytes - whole); \
	}
#define KERNELS(N, unit, isa, width, usable, narrower) \
	KERNEL(sum, N, unit, isa, width, usable, sum_##N##_##narrower, false) \
	KERNEL(avg, N, unit, isa, width, usable, avg_##N##_##narrower, true)
#define SCALAR_KERNEL(op, N, averages) \
	static NOINLINE void op##_##N##_scalar(KERNEL_PARAMETERS) \
	{ \
		for (size_t i = 0; i < bytes / sizeof(uint16_t); i++) \
			((uint16_t *)out)[i] = ((uint16_t *)copy)[i] = \
				one_##N(((const uint16_t *)a)[i], ((const uint16_t *)b)[i], averages); \
	}
#define UNIT(half, bfloat16) \
	{ sum_half_##half, avg_half_##half, sum_bfloat16_##bfloat16, avg_bfloat16_##bfloat16 }
/* clang-format on */

ALWAYS_INLINE float one_float(float a, float b, bool averages)
{
	float sum;

	ADD_ONE(sum, a, b);
	return averages ? sum * 0.5F : sum;
}

ALWAYS_INLINE uint16_t one_half(uint32_t a, uint32_t b, bool averages)
{
	return to_half(one_float(from_half(a), from_half(b), averages));
}

ALWAYS_INLINE uint16_t one_bfloat16(uint32_t a, uint32_t b, bool averages)
{
	return (uint16_t)to_bfloat16(one_float(float_of(a << 16), float_of(b << 16), averages));
}

SCALAR_KERNEL(sum, half, false)
SCALAR_KERNEL(avg, half, true)
SCALAR_KERNEL(sum, bfloat16, false)
SCALAR_KERNEL(avg, bfloat16, true)

#ifdef __AARCH64EL__
ALWAYS_INLINE uint16x8_t round_neon(float32x4_t low, float32x4_t high)
{
	uint16x8_t kept = vtrn2q_u16(vreinterpretq_u16_f32(low), vreinterpretq_u16_f32(high));
	uint16x8_t dropped = vtrn1q_u16(vreinterpretq_u16_f32(low), vreinterpretq_u16_f32(high));

	/* An even number takes 1 from its dropped bits, whose highest then says to round up. */
	return vsraq_n_u16(kept, vqsubq_u16(dropped, vbicq_u16(vdupq_n_u16(1), kept)), 15);
}

#define ROUND round_neon
#endif

/* Every 64-bit CPU that matters has vectors of 16 bytes. */
#define STEP step_bfloat16_base
#define WIDTH 16
#define TARGET
#define ADD ADD_FOUR
#include "base/bfloat16_vector.h"
KERNELS(bfloat16, base, BASE, 16, true, scalar)

#ifdef __x86_64__
#define TARGET_AVX2 __attribute__((target("avx2,f16c")))
#define TARGET_AVX512 __attribute__((target("avx512bw,avx2,f16c")))
/* GCC 12 forgets this before a call within the file, and later SSE code would then be slow. */
#define LEAVE_AVX2 _mm256_zeroupper()
#define LEAVE_AVX512 LEAVE_AVX2

/* AVX2 cannot compare unsigned numbers. */
ALWAYS_INLINE TARGET_AVX2 __m256i round_avx2(__m256 low_sums, __m256 high_sums)
{
	__m256i low = _mm256_castps_si256(low_sums), high = _mm256_castps_si256(high_sums);
	__m256i kept = _mm256_blend_epi16(_mm256_srli_epi32(low, 16), high, 0xaa);
	__m256i dropped = _mm256_blend_epi16(low, _mm256_slli_epi32(high, 16), 0xaa);

	/* An even number takes 1 from its dropped bits, whose highest then says to round up. */
	dropped = _mm256_subs_epu16(dropped, _mm256_andnot_si256(kept, _mm256_set1_epi16(1)));
	return _mm256_add_epi16(kept, _mm256_srli_epi16(dropped, 15));
}

#define STEP step_bfloat16_avx2
#define WIDTH 32
#define TARGET TARGET_AVX2
#define ADD ADD_VEX
#define ROUND round_avx2
#include "base/bfloat16_vector.h"

#define STEP step_bfloat16_avx512
#define WIDTH 64
#define TARGET TARGET_AVX512
#define ADD ADD_VEX
#include "base/bfloat16_vector.h"

ALWAYS_INLINE TARGET_AVX2 __m128i eight_halves(const char *a, const char *b, bool averages)
{
	__m256 sum;

	ADD_VEX(sum, _mm256_cvtph_ps(_mm_loadu_si128((const void *)a)),
		_mm256_cvtph_ps(_mm_loadu_si128((const void *)b)));
	if (averages)
		sum *= 0.5F;
	return _mm256_cvtps_ph(sum, _MM_FROUND_TO_NEAREST_INT);
}

ALWAYS_INLINE TARGET_AVX2 void step_half_f16c(STEP_PARAMETERS)
{
	__m128i halves = eight_halves(a, b, averages);

	_mm_storeu_si128((void *)out, halves);
	_mm_storeu_si128((void *)copy, halves);
}

/* Two results are joined, as a CPU may do only one vector store in a cycle. */
ALWAYS_INLINE TARGET_AVX2 void step_half_avx2(STEP_PARAMETERS)
{
	__m256i halves =
		_mm256_inserti128_si256(_mm256_castsi128_si256(eight_halves(a, b, averages)),
					eight_halves(a + 16, b + 16, averages), 1);

	_mm256_storeu_si256((void *)out, halves);
	_mm256_storeu_si256((void *)copy, halves);
}

ALWAYS_INLINE TARGET_AVX512 void step_half_avx512(STEP_PARAMETERS)
{
	__m256i halves;
	__m512 sum;

	ADD_VEX(sum, _mm512_cvtph_ps(_mm256_loadu_si256((const void *)a)),
		_mm512_cvtph_ps(_mm256_loadu_si256((const void *)b)));
	if (averages)
		sum *= 0.5F;
	halves = _mm512_cvtps_ph(sum, _MM_FROUND_TO_NEAREST_INT);
	_mm256_storeu_si256((void *)out, halves);
	_mm256_storeu_si256((void *)copy, halves);
}

KERNELS(bfloat16, avx2, AVX2, 32, true, base)
KERNELS(bfloat16, avx512, AVX512, 64, true, avx2)
KERNELS(half, f16c, AVX2, 16, true, scalar)
KERNELS(half, avx2, AVX2, 32, true, f16c)
KERNELS(half, avx512, AVX512, 32, true, f16c)

const struct two_terms two_terms_by_unit[] = { UNIT(scalar, base), UNIT(avx2, avx2),
					       UNIT(avx512, avx512) };
#elif defined(__aarch64__)
ALWAYS_INLINE void step_half_neon(STEP_PARAMETERS)
{
	float16x8_t x = vreinterpretq_f16_u16(vld1q_u16((const void *)a));
	float16x8_t y = vreinterpretq_f16_u16(vld1q_u16((const void *)b));
	float32x4_t low, high;
	uint16x8_t halves;

	ADD_FOUR(low, vcvt_f32_f16(vget_low_f16(x)), vcvt_f32_f16(vget_low_f16(y)));
	ADD_FOUR(high, vcvt_high_f32_f16(x), vcvt_high_f32_f16(y));
	if (averages) {
		low *= 0.5F;
		high *= 0.5F;
	}
	halves = vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(low), high));
	vst1q_u16((void *)out, halves);
	vst1q_u16((void *)copy, halves);
}

KERNELS(half, neon, BASE, 16, neon_converts_alike(), scalar)

const struct two_terms two_terms_by_unit[] = { UNIT(neon, base) };
#else
const struct two_terms two_terms_by_unit[] = { UNIT(scalar, base) };
#endif
