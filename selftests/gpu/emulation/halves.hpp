/* SPDX-License-Identifier: MIT */
/* CUDA's 16-bit floating types, for the tests' runtime. */
#ifndef SELFTESTS_HALVES_HPP
#define SELFTESTS_HALVES_HPP

#include "../../../libshmemdev/include/shmemdev/half.h"

struct __half {
	shmemx_half_t value;
};

struct __nv_bfloat16 {
	shmemx_bfloat16_t value;
};

inline float __half2float(__half number)
{
	return shmemx_half_to_float(number.value);
}

inline __half __float2half(float number)
{
	return { shmemx_half_from_float(number) };
}

inline float __bfloat162float(__nv_bfloat16 number)
{
	return shmemx_bfloat16_to_float(number.value);
}

inline __nv_bfloat16 __float2bfloat16(float number)
{
	return { shmemx_bfloat16_from_float(number) };
}

#endif
