// SPDX-License-Identifier: MIT
/* Conversions of the 16-bit types. */
#include "api/api.h"
#include "base/float16.h"

/* clang-format off */
#define CONVERSIONS(unused, N, T) \
	T shmemx##N##_from_float(float value) { T out; narrow##N(&out, &value, 1); return out; } \
	float shmemx##N##_to_float(T value) { float out; widen##N(&out, &value, 1); return out; } \
	void shmemx##N##_from_floats(T *dest, const float *source, size_t nelems) \
	{ narrow##N(dest, source, nelems); } \
	void shmemx##N##_to_floats(float *dest, const T *source, size_t nelems) \
	{ widen##N(dest, source, nelems); }

SHMEMDEV_HALVES(CONVERSIONS, )
/* clang-format on */
