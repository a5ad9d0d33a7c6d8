/* SPDX-License-Identifier: MIT */
/*
 * The folding of reductions and scans, for every type and operation.
 *
 * The order of folding depends only on where the members are, so every algorithm gives the same
 * bits. On one host it is rank order. Across hosts, each host's members are folded in rank order,
 * then runs of 8 hosts, then runs of 8 of those, and so on. A "subtree" is one of those parts; its
 * span is how many hosts it covers. A scan is always in rank order.
 */
#ifndef SHMEMDEV_COLL_FOLD_H
#define SHMEMDEV_COLL_FOLD_H

#include "coll/stage.h"

/* On one host, a piece of each operand and of the result fit the first-level cache together. */
#define PIECE (4 * KIB)

/* The folding of one piece of the vector */
struct fold {
	struct coll *coll;
	const char *operands; /* a symmetric address, or the first in the scratch */
	bool in_scratch;
	int leaves; /* 0 if the operands are the members'; else the span of the subtrees that they sum */
	size_t bytes; /* of an operand */
	size_t room; /* from one buffer to the next; the 16-bit types take twice their bytes */
	const char *const
		*pieces; /* if not NULL: each member's operand is @at bytes into its own */
	size_t at;
};

/*
 * What follows is written once, and inlined twice: with @plain for the usual case, which is one host
 * and a combiner that neither widens nor divides.
 */
ALWAYS_INLINE bool is_plain(const struct coll *coll)
{
	return !((uintptr_t)coll->group->hierarchy | (uintptr_t)coll->combiner->divide |
		 (uintptr_t)coll->combiner->widen);
}

/* Member @rank's operand, which it may have to copy to @spare */
ALWAYS_INLINE const void *raw_operand(const struct fold *fold, int rank, char *spare)
{
	if (fold->pieces)
		return fold->pieces[rank] + fold->at;
	if (!fold->in_scratch)
		return move_view(fold->coll, rank, fold->operands, fold->bytes, spare);
	if (fold->operands)
		return fold->operands + fold->bytes * (size_t)rank;
	return scratch_block_from(fold->coll, rank);
}

/* The same, ready for the combiner. It may use @buffer, and the next to widen. */
ALWAYS_INLINE const void *operand(const struct fold *fold, int rank, char *buffer, bool plain)
{
	const struct combiner *combiner = fold->coll->combiner;
	bool widens = !plain && combiner->widen;
	const void *raw = raw_operand(fold, rank, widens ? buffer + fold->room : buffer);

	if (!widens)
		return raw;
	combiner->widen((float *)buffer, raw, fold->bytes / sizeof(uint16_t));
	return buffer;
}

ALWAYS_INLINE size_t wide_bytes(const struct fold *fold, bool plain)
{
	return !plain && fold->coll->combiner->widen ? 2 * fold->bytes : fold->bytes;
}

/*
 * Folds the members below @count. Only the last step writes @out, which in place is an operand until
 * then, and with it @copy unless that is NULL. Returns where the result is.
 */
ALWAYS_INLINE const void *fold_ranks(const struct fold *fold, int count, char *work, void *out,
				     void *copy, bool plain)
{
	const struct combiner *combiner = fold->coll->combiner;
	const void *sum = operand(fold, 0, work, plain);

	for (int rank = 1; rank < count; rank++) {
		const void *term = operand(fold, rank, work + fold->room, plain);
		void *to = rank == count - 1 ? out : work;

		if (copy && to == out)
			combiner->apply_twice(to, copy, sum, term, fold->bytes);
		else
			combiner->apply(to, sum, term, wide_bytes(fold, plain));
		sum = to;
	}
	return sum;
}

/* Makes the result of @terms members from their @sum: divides an average, and rounds once. */
void fold_conclude(const struct fold *fold, const void *sum, int terms, void *out);

/* fold_into() where it is not plain */
void fold_generally(const struct fold *fold, int count, char *work, void *out, void *copy);

/* Writes the result of the members below @count to @out, and to @copy if that is given. */
ALWAYS_INLINE void fold_into(const struct fold *fold, int count, char *work, void *out, void *copy,
			     bool plain)
{
	const void *sum;

	if (!plain) {
		struct fold escaping = *fold;

		fold_generally(&escaping, count, work, out, copy);
		return;
	}
	sum = fold_ranks(fold, count, work, out, copy, true);
	if (sum != out)
		copy_bytes(out, sum, fold->bytes);
}

/* The steps of the algorithms in reduce.c: first those for any group, then those across hosts */
coll_step step_fold_scratch, step_fold_whole, step_fold_own, step_fold_slice;
coll_step step_fold_host, step_fold_hosts, step_take_result, step_start_tree, step_climb_tree,
	step_read_result;

#endif
