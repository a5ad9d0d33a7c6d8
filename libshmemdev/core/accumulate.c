// SPDX-License-Identifier: MIT
/*
 * No CPU adds floats atomically, so a sum is swapped in for the bits that it was made from. That
 * needs no lock, which a PE could die with, and agrees with every other atomic on the same word.
 */
#include "core/accumulate.h"

#include "mem/alloc_check.h"
#include "mem/gpu_ranges.h"
#include "route/route.h"

/* Of a row, read and summed at once. A longer run would go stale more often. */
#define RUN_WORDS 64

static NOINLINE uint64_t on_word_slowly(const struct accumulator *to, struct op op)
{
	return route_slow(to->ctx, to->pe, &op) ? op.cond : op.result;
}

/* After an error, a compare-and-swap seems to succeed, which ends the caller's loop. */
ALWAYS_INLINE uint64_t on_word(const struct accumulator *to, enum op_kind kind, void *word,
			       size_t bytes, uint64_t operand, uint64_t cond)
{
	uint64_t old;
	char *there;

	if (!route_is_direct(to->ctx, READING, to->pe, word, bytes, &there))
		return on_word_slowly(to, (struct op){ kind, to->call, word, .bytes = bytes,
						       .operand = operand, .cond = cond,
						       .fetching = true });
	old = atomic_apply(kind, there, bytes, operand, cond);
	if (kind != OP_FETCH && bell_is_armed(to->ctx->peers[to->pe].bell))
		peer_wake(to->ctx->job, to->ctx->peers[to->pe].bell, word);
	return old;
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
		to->sum->apply((char *)&sum + at, (char *)&old + at, value, bytes);
		seen = on_word(to, OP_COMPARE_SWAP, dest, bytes, sum, old);
	} while (seen != old);
	if (before)
		memcpy(before, (char *)&old + at, bytes);
}

static int require_aligned(const struct accumulator *to, const void *dest)
{
	if (!((uintptr_t)dest & (to->element - 1)))
		return 0;
	return job_fail(to->ctx->job, to->call, "address %p is not aligned to %zu bytes", dest,
			to->element);
}

int accumulate_one(const struct accumulator *to, void *dest, void *value)
{
	if (!require_aligned(to, dest))
		add_in_word(to, dest, value, to->element, value);
	return job_error(to->ctx->job);
}

/* The get need not be atomic: it is only a guess, which each swap checks. */
static void add_run(const struct accumulator *to, char *dest, const char *values, size_t words)
{
	uint64_t old[RUN_WORDS], sum[RUN_WORDS];
	char *there;

	if (route_is_direct(to->ctx, READING, to->pe, dest, 8 * words, &there))
		copy_bytes(old, there, 8 * words);
	else if (route_slow(to->ctx, to->pe,
			    &(struct op){ OP_GET, to->call, old, dest, 8 * words }))
		return;
	to->sum->apply(sum, old, values, 8 * words);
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

int accumulate_rows(const struct accumulator *to, void *table, size_t table_rows, const void *rows,
		    const size_t *indices, size_t nrows, size_t width)
{
	const struct peer *peer = ctx_peer(to->call, to->ctx, to->pe);
	size_t bytes = size_mul(width, to->element);
	struct job *job = to->ctx->job;

	if (!peer || !nrows || !width)
		return job_error(job);
	if (!rows || !indices)
		return job_fail(job, to->call, "%s is NULL", rows ? "indices" : "rows");
	if (require_aligned(to, table) || require_host_memory(job, to->call, "table", table) ||
	    require_host_memory(job, to->call, "rows", rows) ||
	    require_host_memory(job, to->call, "indices", indices) ||
	    !peer_check(job, to->call, peer->pe, table, size_mul(table_rows, bytes), WRITING) ||
	    alloc_require(job, to->call, rows, size_mul(nrows, bytes)))
		return JOB_FAILED;
	for (size_t i = 0; i < nrows && !job_error(job); i++) {
		if (indices[i] >= table_rows)
			return job_fail(job, to->call,
					"indices[%zu] is %zu, but the table has %zu rows", i,
					indices[i], table_rows);
		add_row(to, (char *)table + indices[i] * bytes, (const char *)rows + i * bytes,
			bytes);
	}
	return job_error(job);
}
