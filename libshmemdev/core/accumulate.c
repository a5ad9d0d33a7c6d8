// SPDX-License-Identifier: MIT
/*
 * No CPU adds floats atomically, so a sum is swapped in for the bits that it was made from. That
 * needs no lock, which a PE could die with, and agrees with every other atomic on the same word.
 */
#include "core/accumulate.h"

#include "coll/fold.h"
#include "mem/alloc_check.h"
#include "route/route.h"

/* Of a row, read and summed at once. A longer run would go stale more often. */
#define RUN_WORDS 64

ALWAYS_INLINE uint64_t on_word(const struct accumulator *to, enum op_kind kind, void *word,
			       size_t bytes, uint64_t operand, uint64_t cond)
{
	struct atomic_form form = { to->pe, kind, (uint8_t)bytes, true };

	return route_atomic(to->call, to->ctx, form, word, operand, cond);
}

/* Where the bytes of a word of @bytes begin, when it is held in 64 bits. */
static size_t low_end(size_t bytes)
{
	return (8 - bytes) * (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

/* The word holds one number or several. */
static void add_in_word(const struct accumulator *to, char *dest, const void *value, size_t bytes,
			void *before)
{
	size_t at = low_end(bytes);
	uint64_t seen = on_word(to, OP_FETCH, dest, bytes, 0, 0), old, sum;

	do {
		old = seen;
		sum = seen;
		fold_pair(to->sum, (char *)&sum + at, (char *)&old + at, value, bytes);
		seen = on_word(to, OP_COMPARE_SWAP, dest, bytes, sum, old);
	} while (seen != old);
	if (before)
		memcpy(before, (char *)&old + at, bytes);
}

static void require_aligned(const struct accumulator *to, const void *dest)
{
	if ((uintptr_t)dest & (to->element - 1))
		self_fail(to->call, "address %p is not aligned to %zu bytes", dest, to->element);
}

void accumulate_one(const struct accumulator *to, void *dest, void *value)
{
	require_aligned(to, dest);
	add_in_word(to, dest, value, to->element, value);
}

/* The get need not be atomic: it is only a guess, which each swap checks. */
static void add_run(const struct accumulator *to, char *dest, const char *values, size_t words)
{
	uint64_t old[RUN_WORDS], sum[RUN_WORDS];

	route_get(to->call, to->ctx, old, dest, 8 * words, to->pe, false);
	fold_pair(to->sum, sum, old, values, 8 * words);
	for (size_t i = 0; i < words; i++)
		if (on_word(to, OP_COMPARE_SWAP, dest + 8 * i, 8, sum[i], old[i]) != old[i])
			add_in_word(to, dest + 8 * i, values + 8 * i, 8, NULL);
}

static void add_row(const struct accumulator *to, char *dest, const char *values, size_t bytes)
{
	for (size_t done = 0, part; done < bytes; done += part) {
		size_t words = min_u64((bytes - done) / 8, RUN_WORDS);

		if (words && !((uintptr_t)(dest + done) & 7)) {
			part = 8 * words;
			add_run(to, dest + done, values + done, words);
		} else {
			part = to->element;
			add_in_word(to, dest + done, values + done, part, NULL);
		}
	}
}

void accumulate_rows(const struct accumulator *to, void *table, size_t table_rows, const void *rows,
		     const size_t *indices, size_t nrows, size_t width)
{
	const struct peer *peer = ctx_require_peer(to->call, to->ctx, to->pe);
	size_t bytes = size_mul(width, to->element);

	if (!nrows || !width)
		return;
	if (!rows || !indices)
		self_fail(to->call, "%s is NULL", rows ? "indices" : "rows");
	require_aligned(to, table);
	peer_check(to->call, peer->pe, table, size_mul(table_rows, bytes), WRITING);
	alloc_require(to->call, rows, size_mul(nrows, bytes));
	for (size_t i = 0; i < nrows; i++) {
		if (indices[i] >= table_rows)
			self_fail(to->call, "indices[%zu] is %zu, but the table has %zu rows", i,
				  indices[i], table_rows);
		add_row(to, (char *)table + indices[i] * bytes, (const char *)rows + i * bytes,
			bytes);
	}
}
