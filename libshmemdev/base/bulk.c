// SPDX-License-Identifier: MIT
#include "base/bulk.h"

#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/machine.h"
#include "base/vector.h"

/* By default, a shorter transfer is not worth a look at the cache's size. */
#define USUAL_LEAST (16 * MIB)

/* Whole lines, and no more than VECTOR_MOST */
#define VECTOR_PIECE (2 * KIB)

static uint64_t threshold;

/*
 * With its source, the transfer overflows the last-level cache, so fetching the lines that are to
 * be overwritten is wasted. glibc's own threshold is far higher on some machines.
 */
uint64_t bulk_usual_threshold(void)
{
	static uint64_t usual;

	if (!load_relaxed(&usual))
		store_relaxed(&usual, max_u64(machine_cache_bytes() / 2, USUAL_LEAST));
	return load_relaxed(&usual);
}

void bulk_set_threshold(uint64_t bytes)
{
	store_relaxed(&threshold, bytes);
}

static bool overflows_cache(size_t total)
{
	uint64_t set;

	if (total < BULK_BYTES)
		return false;
	set = load_relaxed(&threshold);
	return set ? total >= set : total >= USUAL_LEAST && total >= bulk_usual_threshold();
}

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define WITH_AVX __attribute__((target("avx")))
/* Intel's prefetcher follows each page by itself, so several at once keep more loads in flight. */
#define PAGE (4 * KIB)
#define STRIPE (4 * PAGE)

static inline WITH_AVX void copy_line(char *dest, const char *source)
{
	__m256i low = _mm256_loadu_si256((const void *)source);
	__m256i high = _mm256_loadu_si256((const void *)(source + 32));

	_mm256_stream_si256((void *)dest, low);
	_mm256_stream_si256((void *)(dest + 32), high);
}

static WITH_AVX void copy_lines(char *dest, const char *source, size_t bytes)
{
	size_t striped = __builtin_cpu_is("intel") ? round_down(bytes, STRIPE) : 0;

	for (size_t stripe = 0; stripe < striped; stripe += STRIPE)
		for (size_t line = stripe; line < stripe + PAGE; line += 64)
			for (size_t at = line; at < line + STRIPE; at += PAGE)
				copy_line(dest + at, source + at);
	for (size_t at = striped; at < bytes; at += 64)
		copy_line(dest + at, source + at);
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

/* Given a whole transfer there, glibc stores past the cache too, and its loop is faster. */
#define libc_is_faster() __builtin_cpu_is("intel")
#define minds_skew() __builtin_cpu_is("amd")
#else
#define minds_skew() false
#define libc_is_faster() true
#define copy_past_cache(dest, source, bytes) false
#endif

static bool are_apart(const void *dest, const void *source, size_t bytes)
{
	return (uintptr_t)dest - (uintptr_t)source >= bytes &&
	       (uintptr_t)source - (uintptr_t)dest >= bytes;
}

static void copy_in_cache(char *dest, const char *source, size_t bytes)
{
	if (copy_is_skewed(dest, source, bytes) && minds_skew() && are_apart(dest, source, bytes))
		for (; bytes > VECTOR_MOST; bytes -= VECTOR_PIECE) {
			size_t piece = VECTOR_PIECE;

			/* The compiler would put a "rep movs" of its own here. */
			__asm__("" : "+r"(piece));
			memmove(dest, source, piece);
			dest += piece;
			source += piece;
		}
	memmove(dest, source, bytes);
}

void copy_bulk(char *dest, const char *source, size_t bytes, size_t total)
{
	if (dest == source || (overflows_cache(total) && copy_past_cache(dest, source, bytes)))
		return;
	for (size_t done = 0; done < bytes; done += BULK_PIECE)
		copy_in_cache(dest + done, source + done, min_u64(BULK_PIECE, bytes - done));
}

void copy_large(void *dest, const void *source, size_t bytes)
{
	if (!are_apart(dest, source, bytes) || libc_is_faster() || !overflows_cache(bytes) ||
	    !copy_past_cache(dest, source, bytes))
		copy_in_cache(dest, source, bytes);
}
