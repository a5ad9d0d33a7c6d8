// SPDX-License-Identifier: MIT
/* Transfers of equal blocks at fixed distances. */
#include "route/route.h"

int strides_scale(struct job *job, const char *call, struct strides *strides, size_t element)
{
	ptrdiff_t dst = strides->dest, sst = strides->source;

	if (__builtin_mul_overflow(dst, element, &strides->dest) ||
	    __builtin_mul_overflow(sst, element, &strides->source))
		return job_fail(job, call, "the strides %td and %td overflow", dst, sst);
	return 0;
}

ALWAYS_INLINE void copy_blocks(char *dest, const char *source, size_t bytes, struct strides strides)
{
	for (ptrdiff_t i = 0; i < (ptrdiff_t)strides.blocks; i++)
		copy_bytes(dest + i * strides.dest, source + i * strides.source, bytes);
}

void copy_strided(char *dest, const char *source, size_t bytes, const struct strides *strides)
{
	/* A loop for each element size, so that an element is one load and one store. */
	switch (bytes) {
	case 1:
		copy_blocks(dest, source, 1, *strides);
		break;
	case 2:
		copy_blocks(dest, source, 2, *strides);
		break;
	case 4:
		copy_blocks(dest, source, 4, *strides);
		break;
	case 8:
		copy_blocks(dest, source, 8, *strides);
		break;
	case 16:
		copy_blocks(dest, source, 16, *strides);
		break;
	default:
		copy_blocks(dest, source, bytes, *strides);
	}
}

size_t strided_span(size_t bytes, size_t blocks, ptrdiff_t stride, size_t *lead)
{
	size_t reach = size_mul(blocks - 1, stride < 0 ? -(size_t)stride : (size_t)stride);

	*lead = stride < 0 && reach != SIZE_MAX ? reach : 0;
	return size_add(reach, bytes);
}
