/* SPDX-License-Identifier: MIT */
/* Conversions between float and the two 16-bit formats. They round to nearest, ties to even. */
#ifndef SHMEMDEV_FLOAT16_H
#define SHMEMDEV_FLOAT16_H

#include "base/compiler.h"

void widen_half(float *out, const void *in, size_t count);
void narrow_half(void *out, const float *in, size_t count);
void widen_bfloat16(float *out, const void *in, size_t count);
void narrow_bfloat16(void *out, const float *in, size_t count);

/*
 * For elementwise work between the two: the floats come in another order, even elements first,
 * which spares the vector unit all moves between its lanes.
 */
void unzip_bfloat16(float *out, const void *in, size_t count);
void zip_bfloat16(void *out, const float *in, size_t count);

#endif
