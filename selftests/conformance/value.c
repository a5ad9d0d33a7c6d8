// SPDX-License-Identifier: MIT
#include "value.h"

#include <float.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a number must hold any 64-bit integer");

uint64_t load_bits(size_t size, const void *from)
{
	switch (size) {
	case 1:
		return *(const uint8_t *)from;
	case 2:
		return *(const uint16_t *)from;
	case 4:
		return *(const uint32_t *)from;
	default:
		return *(const uint64_t *)from;
	}
}

void store_bits(size_t size, void *to, uint64_t bits)
{
	if (size == 1)
		*(uint8_t *)to = bits;
	else if (size == 2)
		*(uint16_t *)to = bits;
	else if (size == 4)
		*(uint32_t *)to = bits;
	else
		*(uint64_t *)to = bits;
}

number load(struct type type, const void *from)
{
	size_t spare = 64 - 8 * type.size;

	if (type.kind == UNSIGNED)
		return load_bits(type.size, from);
	if (type.kind == SIGNED)
		return (int64_t)(load_bits(type.size, from) << spare) >> spare;
	if (type.kind == COMPLEX && type.size == sizeof(float _Complex))
		return *(const float _Complex *)from;
	if (type.kind == COMPLEX)
		return *(const double _Complex *)from;
	if (type.size == sizeof(float))
		return *(const float *)from;
	if (type.size == sizeof(double))
		return *(const double *)from;
	return *(const long double *)from;
}

void store(struct type type, void *to, number value)
{
	long double real = creall(value);

	if (type.kind == UNSIGNED || type.kind == SIGNED)
		store_bits(type.size, to, real < 0 ? (uint64_t)(int64_t)real : (uint64_t)real);
	else if (type.kind == COMPLEX && type.size == sizeof(float _Complex))
		*(float _Complex *)to = (float _Complex)value;
	else if (type.kind == COMPLEX)
		*(double _Complex *)to = (double _Complex)value;
	else if (type.size == sizeof(float))
		*(float *)to = (float)real;
	else if (type.size == sizeof(double))
		*(double *)to = (double)real;
	else
		*(long double *)to = real;
}

void store_sample(struct type type, void *to, uint64_t random)
{
	if (type.kind == UNSIGNED || type.kind == SIGNED)
		store_bits(type.size, to, random);
	else
		store(type, to, (long double)(int64_t)random / 0x1p60L);
}
