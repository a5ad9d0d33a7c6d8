// SPDX-License-Identifier: MIT
#include "base/copy.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "base/machine.h"

void copy_tiny(void *dest, const void *source, size_t bytes)
{
	if (bytes == 4)
		memcpy(dest, source, 4);
	else if (bytes == 2)
		memcpy(dest, source, 2);
	else
		for (size_t i = 0; i < bytes; i++)
			((volatile char *)dest)[i] = ((const char *)source)[i];
}

#ifdef __x86_64__
static void stream(char *dest, const char *source, size_t bytes)
{
	size_t at = -(uintptr_t)dest % 64;

	memcpy(dest, source, at);
	for (; at + 64 <= bytes; at += 64)
		for (size_t part = at; part < at + 64; part += 16)
			_mm_stream_si128((__m128i *)(dest + part),
					 _mm_loadu_si128((const __m128i *)(source + part)));
	/* No other fence of ours orders such stores. */
	_mm_sfence();
	memcpy(dest + at, source + at, bytes - at);
}

/* What does not fit the last cache is stored past it, which saves reading the lines first. */
void copy_large(void *dest, const void *source, size_t bytes)
{
	static uint64_t cache_bytes;
	bool apart = (uintptr_t)dest - (uintptr_t)source >= bytes &&
		     (uintptr_t)source - (uintptr_t)dest >= bytes;

	if (!load_relaxed(&cache_bytes))
		store_relaxed(&cache_bytes, machine_cache_bytes());
	if (apart && bytes >= load_relaxed(&cache_bytes))
		stream(dest, source, bytes);
	else
		memmove(dest, source, bytes);
}
#else
void copy_large(void *dest, const void *source, size_t bytes)
{
	memmove(dest, source, bytes);
}
#endif
