// SPDX-License-Identifier: MIT
#include "base/bulk.h"

#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/machine.h"
#include "base/vector.h"

/*
 * With its source, the transfer overflows the last-level cache, so fetching the lines that are to
 * be overwritten is wasted. glibc's own threshold is far higher on some machines.
 */
static bool overflows_cache(size_t total)
{
	static uint64_t cache_bytes;

	if (total < BULK_BYTES)
		return false;
	if (!load_relaxed(&cache_bytes))
		store_relaxed(&cache_bytes, machine_cache_bytes() ?: BULK_BYTES);
	return total >= load_relaxed(&cache_bytes) / 2;
}

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
static __attribute__((target("avx"))) void copy_lines(char *dest, const char *source, size_t bytes)
{
	for (size_t i = 0; i < bytes; i += sizeof(__m256i))
		_mm256_stream_si256((void *)(dest + i),
				    _mm256_loadu_si256((const void *)(source + i)));
	/* These stores are not ordered by the release that later announces them. */
	_mm_sfence();
}

static bool copy_past_cache(char *dest, const char *source, size_t bytes)
{
	size_t head = -(uintptr_t)dest % 64, lines = round_down(bytes - head, 64);

	if (bytes < 4 * KIB || !__builtin_cpu_supports("avx"))
		return false;
	memcpy(dest, source, head);
	copy_lines(dest + head, source + head, lines);
	memcpy(dest + head + lines, source + head + lines, bytes - head - lines);
	return true;
}
#else
#define copy_past_cache(dest, source, bytes) false
#endif

void copy_bulk(char *dest, const char *source, size_t bytes, size_t total)
{
	if (dest == source || (overflows_cache(total) && copy_past_cache(dest, source, bytes)))
		return;
	for (size_t done = 0; done < bytes; done += BULK_PIECE)
		memmove(dest + done, source + done, min_u64(BULK_PIECE, bytes - done));
}

void copy_large(void *dest, const void *source, size_t bytes)
{
	bool apart = (uintptr_t)dest - (uintptr_t)source >= bytes &&
		     (uintptr_t)source - (uintptr_t)dest >= bytes;

	if (!apart || !overflows_cache(bytes) || !copy_past_cache(dest, source, bytes))
		memmove(dest, source, bytes);
}
