// SPDX-License-Identifier: MIT
#include "coll/barrier.h"

#include "coll/disseminate.h"
#include "coll/tree.h"
#include "job/death.h"
#include "shmemdev/resilience.h"

/* The last to reach a node goes on to its parent. Returns how many nodes we were last at. */
static int climb(struct coll *coll, const struct tree_path *path)
{
	int level = 0;

	for (; level < path->depth; level++) {
		const struct tree_step *step = &path->steps[level];
		uint64_t seen = fetch_add(&step->node->arrivals, coll->signal) + coll->signal;

		if ((seen & ARRIVAL_MASK) != step->children)
			break;
		if (unlikely(seen != coll->signal * step->children))
			coll_fail_mismatch(coll);
		/* Nobody comes again before the release, which our next update precedes. */
		store_relaxed(&step->node->arrivals, 0);
	}
	return level;
}

static bool is_released(const struct tree_step *step, uint64_t turn)
{
	/* Pairs with the store in barrier_tree(). */
	return load_acquire(&step->node->released) == turn;
}

/*
 * The release runs back down the paths that the arrivals took. Whoever should pass it on may be
 * asleep, or computing inside a split barrier, so a member that has waited long looks at the root.
 */
bool barrier_tree(struct coll *coll)
{
	const struct tree_path *path = coll->group->tree;
	uint64_t turn = coll->group->epoch + 1;
	bool arriving = !coll->phase;
	int won;

	if (arriving)
		coll->phase = 1 + climb(coll, path);
	won = coll->phase - 1;
	if (won < path->depth && !is_released(&path->steps[won], turn) &&
	    (arriving || coll->spinning || !is_released(&path->steps[path->depth - 1], turn)))
		return false;
	for (int level = won - 1; level >= 0; level--)
		store_release(&path->steps[level].node->released, turn);
	if (won == path->depth) {
		full_fence();
		bell_ring(&coll->group->home->bell);
	}
	return true;
}

bool barrier_gives_up(struct group *group, bool lost)
{
	if (lost)
		group->error = SHMEMX_ERR_PE_FAILED;
	return lost;
}

bool barrier_has_lost(const struct group *group, int rank)
{
	return self.survives && pe_is_lost(group_peer(group, rank)->pe);
}

bool barrier_dissemination(struct coll *coll)
{
	struct group *group = coll->group;
	int phase = coll->phase, size = group->size;
	bool lost = barrier_has_lost(group, (group->rank + size - (1 << phase / 2) % size) % size);

	/* Only this round's sender matters: another may have passed the barrier, and gone on. */
	return disseminate(coll, size, group->rank, give_signal, 0) ||
	       barrier_gives_up(group, lost && coll->phase == phase);
}

static uint64_t *answer_of(const struct group *group, int rank)
{
	return &((struct sync_words *)group_peer(group, rank)->sync)->round[group->epoch & 1];
}

/*
 * For jobs that outlive a PE. Each member marks its arrival in a word of its own, and reads all the
 * others'. A lost member's word is final, so all agree on whether it had arrived, as they could not
 * from a counter.
 */
bool barrier_fault_tolerant(struct coll *coll)
{
	struct group *group = coll->group;
	uint64_t ours = (coll->signal & ~ARRIVAL_MASK) | ((group->epoch + 1) & ARRIVAL_MASK);
	bool arriving = !coll->phase, complete = true, alike = true;

	if (arriving)
		exchange(answer_of(group, group->rank), ours);
	coll->phase = 1;
	for (int rank = 0; rank < group->size; rank++) {
		bool lost = barrier_has_lost(group, rank);
		uint64_t theirs = load_ordered(answer_of(group, rank));
		bool missing = (theirs ^ ours) & ARRIVAL_MASK;

		if (barrier_gives_up(group, missing && lost))
			return true;
		complete &= !missing;
		alike &= theirs == ours;
	}
	if (complete && arriving)
		bell_ring(&group->home->bell);
	if (complete && !alike)
		coll_fail_mismatch(coll);
	return complete;
}
