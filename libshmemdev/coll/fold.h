/* SPDX-License-Identifier: MIT */
/* Folds any number of terms in order. The 16-bit types are folded as floats, and rounded once. */
#ifndef SHMEMDEV_FOLD_H
#define SHMEMDEV_FOLD_H

#include "coll/combine.h"

/* The most in one fold: a term, the partial result and the output fit the first-level cache. */
#define FOLD_BYTES (4 * KIB)

struct fold {
	const struct combiner *combiner;
	void *out;
	size_t bytes;
	int terms, added;
	const void *sum;
	_Alignas(64) float partial[FOLD_BYTES / 2], widened[FOLD_BYTES / 2];
};

ALWAYS_INLINE void fold_begin(struct fold *fold, const struct combiner *combiner, void *out,
			      size_t bytes, int terms)
{
	fold->combiner = combiner;
	fold->out = out;
	fold->bytes = bytes;
	fold->terms = terms;
	fold->added = 0;
}

/*
 * Only the last term's call writes the output, which may therefore be one of the terms. The first
 * term must stay as it is until the second has been added.
 */
void fold_add(struct fold *fold, const void *term);

/* out = a (op) b, for any combiner, and up to FOLD_BYTES. */
ALWAYS_INLINE void fold_pair(const struct combiner *combiner, void *out, const void *a,
			     const void *b, size_t bytes)
{
	struct fold fold;

	if (combiner_is_plain(combiner)) {
		combiner->apply(out, a, b, bytes);
		return;
	}
	fold_begin(&fold, combiner, out, bytes, 2);
	fold_add(&fold, a);
	fold_add(&fold, b);
}

#endif
