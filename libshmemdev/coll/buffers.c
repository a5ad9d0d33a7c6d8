// SPDX-License-Identifier: MIT
/* The checks of buffers that are not symmetric, and of tables of counts. */
#include "coll/steps.h"
#include "mem/image.h"

int require_private(const struct group *group, const char *call, const struct buffer *buffer)
{
	struct job *job = group->job;

	/* A range that begins in symmetric memory has to end there. */
	if (group->psync || symmetric_offset(job, buffer->start, 1) != OFFSET_NONE ||
	    (buffer->use == WRITTEN && image_is_constant(buffer->start, 1)))
		return require_symmetric(job, call, buffer->start, buffer->bytes, &(uint64_t){ 0 });
	if (buffer->bytes > PTRDIFF_MAX)
		return job_fail(job, call,
				"the length at address %p overflows; is a count negative?",
				buffer->start);
	return buffer->use == UNUSED ?
		       0 :
		       require_local(job, call, buffer->name, buffer->start, buffer->bytes);
}

int require_counts(const struct coll *coll, const size_t *counts, struct tally *tally)
{
	const struct group *group = coll->group;

	*tally = (struct tally){ .hash = 1 };
	if (require_local(group->job, coll->call, "counts", counts,
			  sizeof(*counts) * (size_t)group->size))
		return JOB_FAILED;
	for (int rank = 0; rank < group->size; rank++) {
		size_t bytes = size_mul(counts[rank], coll->bytes);

		if (rank == group->rank)
			tally->ours = (struct slice){ tally->total, bytes };
		tally->total = size_add(tally->total, bytes);
		tally->longest = max_u64(tally->longest, bytes);
		tally->hash = hash_mix(tally->hash, bytes);
		if (tally->total > PTRDIFF_MAX)
			return job_fail(group->job, coll->call,
					"counts[%d] is %zu, which overflows", rank, counts[rank]);
	}
	return 0;
}
