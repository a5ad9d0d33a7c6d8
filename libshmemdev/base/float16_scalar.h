/* SPDX-License-Identifier: MIT */
/* The 16-bit formats, one number at a time. Vector code must give the same bits. */
#ifndef SHMEMDEV_FLOAT16_SCALAR_H
#define SHMEMDEV_FLOAT16_SCALAR_H

#include <string.h>

#include "base/compiler.h"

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

#ifdef __aarch64__
/* NEON's conversions obey the FPCR: its rounding mode, default NaN and other half format. */
ALWAYS_INLINE bool neon_converts_alike(void)
{
	uint64_t fpcr;

	__asm__ volatile("mrs %0, fpcr" : "=r"(fpcr));
	return !(fpcr & (3 << 22 | 1 << 25 | 1 << 26));
}
#endif

#endif
