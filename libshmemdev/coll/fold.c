// SPDX-License-Identifier: MIT
#include "coll/fold.h"

#include "base/copy.h"

static void add_widened(struct fold *fold, const void *term, bool first, bool last)
{
	const struct combiner *combiner = fold->combiner;
	size_t count = fold->bytes / sizeof(uint16_t), bytes = count * sizeof(float);

	combiner->widen(first ? fold->partial : fold->widened, term, count);
	if (!first)
		combiner->apply(fold->partial, fold->partial, fold->widened, bytes);
	if (last && combiner->divide)
		combiner->divide(fold->partial, fold->terms, bytes);
	if (last)
		combiner->narrow(fold->out, fold->partial, count);
}

static void add_plain(struct fold *fold, const void *term, bool first, bool last)
{
	const struct combiner *combiner = fold->combiner;
	void *out = last ? fold->out : fold->partial;

	if (!first)
		combiner->apply(out, fold->sum, term, fold->bytes);
	else if (last)
		copy_bytes(out, term, fold->bytes);
	fold->sum = first ? term : out;
	if (last && combiner->divide)
		combiner->divide(out, fold->terms, fold->bytes);
}

void fold_add(struct fold *fold, const void *term)
{
	bool first = !fold->added++, last = fold->added == fold->terms;

	if (fold->combiner->widen)
		add_widened(fold, term, first, last);
	else
		add_plain(fold, term, first, last);
}
