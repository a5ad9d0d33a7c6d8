// SPDX-License-Identifier: MIT
/* The plans of reductions: to all, to a root or scattered, and scans. fold.h has the folding. */
#include "coll/fold.h"
#include "coll/planner.h"
#include "coll/tree.h"

/* From here on, a job's crew gains more than it takes to wake. */
#define CREW_BYTES (256 * KIB)

/* The algorithms. In the first two, the operands travel in the scratch. */
static coll_step *const by_shares[] = { step_post, step_sync, step_fold_scratch, NULL };
static coll_step *const by_blocks[] = { step_post_blocks, step_sync, step_fold_scratch, NULL };
static coll_step *const up_the_tree[] = {
	step_expose, step_sync, step_start_tree, step_climb_tree, step_sync, step_read_result, NULL
};
static coll_step *const hosts_first[] = { step_expose,	    step_sync,	     step_fold_host,
					  step_sync,	    step_fold_hosts, step_sync,
					  step_take_result, step_sync,	     NULL };
static coll_step *const each_for_itself[] = { step_sync, step_fold_own, step_sync, NULL };
static coll_step *const whole_for_itself[] = { step_sync, step_fold_whole, step_sync, NULL };
static coll_step *const by_slices[] = { step_expose, step_sync, step_fold_slice, step_sync, NULL };

/* From here on, @op is the collective's, as an argument so that the usual one can be a constant. */

/* The steps where the members load each other's sources, which are @in_place or not */
ALWAYS_INLINE coll_step *const *steps_for_sources(const struct coll *coll, enum coll_op op,
						  bool in_place)
{
	const struct group *group = coll->group;

	if (op != COLL_REDUCE)
		return op == COLL_REDUCE_SCATTER ? each_for_itself : by_slices;
	/* A host's sum is kept in its leader's dest, which must be wide enough for it. */
	if (group->hierarchy && !coll->combiner->widen)
		return group_scratch(group, coll->bytes, 0) ? up_the_tree : hosts_first;
	/* Folding the whole vector is cheaper than slicing it while the others' data is short. */
	if (!in_place &&
	    coll->bytes * (size_t)(group->size - 1) <= group->job->tuning.whole_reduce_size)
		return is_plain(coll) && coll->bytes <= PIECE ? whole_for_itself : each_for_itself;
	return by_slices;
}

/* Gives the symmetric offset of dest, or 0 where that is local; or OFFSET_PRIVATE for the stage. */
ALWAYS_INLINE int require_buffers(const struct coll *coll, enum coll_op op, uint64_t *dest)
{
	const struct group *group = coll->group;
	const char *call = coll->call;
	struct job *job = group->job;
	size_t bytes = coll->bytes;
	uint64_t source;

	if (op == COLL_REDUCE_SCATTER) {
		if (require_either(group, call, "source", coll->source,
				   size_mul(bytes, (size_t)group->size), READ, &source))
			return JOB_FAILED;
		*dest = source == OFFSET_PRIVATE ? source : 0;
		return require_local(job, call, "dest", coll->dest, bytes) ?:
			       require_own_block(coll, coll->source, coll->dest);
	}
	if (op != COLL_REDUCE_ROOT) {
		if (require_dest(coll, bytes, dest) ||
		    require_local(job, call, "source", coll->source, bytes))
			return JOB_FAILED;
	} else if (require_rank(call, "root PE", group, coll->root) ||
		   require_either(group, call, "dest", coll->dest, bytes,
				  group->rank == coll->root ? WRITTEN : UNUSED, dest) ||
		   require_either(group, call, "source", coll->source, bytes, READ, &source)) {
		return JOB_FAILED;
	} else if (source == OFFSET_PRIVATE) {
		/* Only the root's dest may be written, so a private source cannot move there. */
		*dest = source;
	}
	if (unlikely(ranges_overlap(coll->dest, bytes, coll->source, bytes)) &&
	    coll->dest != coll->source && coll->dest)
		return job_fail(job, call, "dest %p and source %p overlap, but are not the same",
				(void *)coll->dest, (const void *)coll->source);
	return 0;
}

/* Members must also agree on dest, the root and the combiner. */
ALWAYS_INLINE int choose(struct coll *coll, enum coll_op op, coll_step *const *steps, uint64_t dest,
			 uint64_t detail)
{
	uint64_t combiner = (uintptr_t)coll->combiner - (uintptr_t)combiners;
	uint64_t root = op == COLL_REDUCE_ROOT ? (uint64_t)coll->root : 0;

	coll->op = op;
	/* An offset and a root do not fit one word, as a root can take 18 bits. */
	return coll_choose(coll, steps, coll->bytes, detail,
			   hash_mix(dest, hash_mix(root, 0)) + combiner);
}

ALWAYS_INLINE void choose_crew(struct coll *coll, size_t bytes)
{
	coll->crew = bytes >= CREW_BYTES ? coll->group->job->crew : NULL;
}

int settle_reducescatterv(struct coll *coll)
{
	struct tally tally;

	if (require_counts(coll, coll->counts, &tally) ||
	    require_either(coll->group, coll->call, "source", coll->source, tally.total, READ,
			   &(uint64_t){ 0 }) ||
	    require_dest(coll, tally.ours.bytes, &(uint64_t){ 0 }) ||
	    require_in_place(coll, coll->source, tally.total, coll->dest, tally.ours))
		return JOB_FAILED;
	if (!coll->crew)
		choose_crew(coll, tally.longest);
	coll->aux = tally.longest;
	return choose(coll, COLL_REDUCE_SCATTERV, coll->step, tally.hash, tally.total);
}

/* All must have their sources at one place. A private one will be in dest. */
ALWAYS_INLINE uint64_t offset_of_source(const struct coll *coll, uint64_t dest)
{
	uint64_t source = symmetric_offset(coll->group->job, coll->source, coll->bytes);

	return source == OFFSET_NONE ? dest : source;
}

/* The end of a plan for symmetric buffers. A team may have a relay, and so be @relayed. */
ALWAYS_INLINE int plan_symmetric(struct coll *coll, enum coll_op op, uint64_t dest, bool relayed)
{
	uint64_t source = offset_of_source(coll, dest);

	if (op == COLL_REDUCE_SCATTER && scratch_takes_blocks(coll->group, coll->bytes))
		return choose(coll, op, by_blocks, dest, source + 1);
	return choose(coll, op,
		      relayed && relay_suits_fold(coll) ?
			      stage_reduction(coll, coll->bytes) :
			      steps_for_sources(coll, op, source == dest),
		      dest, source + 1);
}

static NOINLINE int plan_across_hosts(struct coll *coll, uint64_t dest)
{
	return plan_symmetric(coll, coll->op, dest, true);
}

/* Of a reduction that has bytes, and whose buffers are checked */
ALWAYS_INLINE int plan_steps(struct coll *coll, enum coll_op op, uint64_t dest)
{
	const struct group *group = coll->group;

	if (op != COLL_REDUCE_SCATTER && scratch_of_shares(group, coll->bytes, 0))
		return choose(coll, op, by_shares, dest, 0);
	if (dest >= group->staged_from && dest != OFFSET_PRIVATE)
		return plan_across_hosts(coll, dest);
	if (dest >= group->staged_from)
		return choose(coll, op,
			      op == COLL_REDUCE_SCATTER &&
					      scratch_takes_blocks(group, coll->bytes) ?
				      by_blocks :
				      stage_reduction(coll, coll->bytes),
			      dest, 0);
	return plan_symmetric(coll, op, dest, false);
}

/* Also for no bytes, in any group */
static NOINLINE int plan_on_tree(struct coll *coll, uint64_t dest)
{
	if (!coll->bytes)
		return choose(coll, coll->op, steps_of_barrier, dest, 0);
	if (steps_as_cargo(coll))
		return choose(coll, coll->op, steps_as_cargo(coll), dest, 0);
	if (dest != OFFSET_PRIVATE && steps_along_chain(coll))
		return choose(coll, coll->op, steps_along_chain(coll), dest,
			      offset_of_source(coll, dest) + 1);
	return plan_steps(coll, coll->op, dest);
}

ALWAYS_INLINE int plan(struct coll *coll, enum coll_op op)
{
	uint64_t dest;

	choose_crew(coll, coll->bytes);
	if (require_buffers(coll, op, &dest))
		return JOB_FAILED;
	if (unlikely(coll->bytes <= coll->group->tree_bytes))
		return plan_on_tree(coll, dest);
	return plan_steps(coll, op, dest);
}

int plan_reduce(struct coll *coll)
{
	if (coll->combiner->of_two && coll->group->size == 2 && coll->op < COLL_INSCAN)
		coll->combiner = coll->combiner->of_two;
	if (likely(coll->op == COLL_REDUCE))
		return plan(coll, COLL_REDUCE);
	if (coll->op != COLL_REDUCE_SCATTERV)
		return plan(coll, coll->op);
	coll->crew = NULL;
	return choose(coll, coll->op, stage_reduction(coll, 0), 0, 0);
}

/*
 * The steps of by_shares, inlined for a plain reduction to all. If the shares are @near, the next
 * arrival takes their cache line away, so they are copied out at once.
 */
ALWAYS_INLINE int reduce_shares(struct coll *coll, bool near, char *work)
{
	const struct group *group = coll->group;
	char *scratch =
		near ? group->home->near[group->epoch & 1] : group->home->far[group->epoch & 1];
	_Alignas(16) char shares[SCRATCH_NEAR_BYTES];
	struct fold fold = { coll, near ? shares : scratch, true, .bytes = coll->bytes };
	uint64_t dest;

	if (require_buffers(coll, COLL_REDUCE, &dest))
		return JOB_FAILED;
	choose(coll, COLL_REDUCE, NULL, dest, 0);
	copy_bytes(scratch + (size_t)group->rank * fold.bytes, coll->source, fold.bytes);
	if (!fast_pass(coll) && coll_sync(coll))
		return job_error(group->job) ?: group_error(group);
	if (near)
		memcpy(shares, scratch, sizeof(shares));
	fold_into(&fold, group->size, work, coll->dest, NULL, true);
	return 0;
}

static NOINLINE int reduce_far(struct coll *coll)
{
	_Alignas(64) char work[SCRATCH_FAR_BYTES];

	return reduce_shares(coll, false, work);
}

static NOINLINE int reduce_by_steps(struct coll *coll)
{
	return coll_plan_bound(coll) ?: coll_run(coll);
}

int coll_reduce_now(struct coll *coll, struct group *group)
{
	_Alignas(16) char work[SCRATCH_NEAR_BYTES];
	size_t all = coll->bytes * (size_t)group->size;

	coll_bind(coll, group);
	/* The flat barrier implies one host. */
	if (coll->op != COLL_REDUCE || coll->bytes - 1 >= load_relaxed(&planner)->unplanned_bytes ||
	    !fast_applies(group) || !group->has_scratch || coll->combiner->divide ||
	    coll->combiner->widen || unlikely(job_error(group->job)))
		return reduce_by_steps(coll);
	if (all <= SCRATCH_NEAR_BYTES)
		return reduce_shares(coll, true, work);
	return all <= SCRATCH_FAR_BYTES ? reduce_far(coll) : reduce_by_steps(coll);
}
