/* SPDX-License-Identifier: MIT */
/* A model of the floating types, in arithmetic and by search, that shares no trick with the library. */
#ifndef SELFTESTS_AI_FORMATS_H
#define SELFTESTS_AI_FORMATS_H

#include <math.h>

#include "common.h"

struct format {
	shmemx_type_t type;
	size_t size;
	int fraction_bits;
};

static const struct format format_half = { SHMEMX_TYPE_HALF, 2, 10 };
static const struct format format_bfloat16 = { SHMEMX_TYPE_BFLOAT16, 2, 7 };
static const struct format format_float = { SHMEMX_TYPE_FLOAT, 4, 23 };
static const struct format format_double = { SHMEMX_TYPE_DOUBLE, 8, 52 };

static inline unsigned int infinity_of(const struct format *format)
{
	return 0x7fffU >> format->fraction_bits << format->fraction_bits;
}

/* Of a 16-bit magnitude. Infinity counts as the next power of two, as it does in rounding. */
static inline double magnitude(const struct format *format, unsigned int bits)
{
	int shift = format->fraction_bits, exponent = (int)bits >> shift;
	int fraction = (int)bits % (1 << shift) + (exponent ? 1 << shift : 0);

	return ldexp(fraction, (exponent ?: 1) - (0x3fff >> shift) - shift);
}

static inline double decode(const struct format *format, unsigned int bits)
{
	unsigned int size = bits & 0x7fff, top = infinity_of(format);

	return copysign(size < top  ? magnitude(format, size) :
			size == top ? INFINITY :
				      NAN,
			bits >> 15 ? -1 : 1);
}

static inline uint16_t encode(const struct format *format, double value)
{
	unsigned int low = 0, high = infinity_of(format);
	double size = fabs(value), middle;

	if (isnan(value))
		return 0x7fff;
	while (high - low > 1)
		*(magnitude(format, (low + high) / 2) <= size ? &low : &high) = (low + high) / 2;
	middle = (magnitude(format, low) + magnitude(format, high)) / 2;
	if (size > middle || (size == middle && low % 2))
		low = high;
	return (uint16_t)(low | (signbit(value) ? 0x8000 : 0));
}

static inline double get_number(const struct format *format, const void *array, size_t i)
{
	if (format->size == 2)
		return decode(format, ((const uint16_t *)array)[i]);
	return format->size == 4 ? ((const float *)array)[i] : ((const double *)array)[i];
}

static inline void set_number(const struct format *format, void *array, size_t i, double value)
{
	if (format->size == 2)
		((uint16_t *)array)[i] = encode(format, value);
	else if (format->size == 4)
		((float *)array)[i] = (float)value;
	else
		((double *)array)[i] = value;
}

static inline bool same_number(double a, double b)
{
	return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

#endif
