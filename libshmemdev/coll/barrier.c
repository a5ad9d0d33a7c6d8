// SPDX-License-Identifier: MIT
/* The barriers of one host. */
#include "coll/barrier.h"

/*
 * Not every member sees that the calls differ. But each one's release depends on a member that does,
 * and that member marks every host before it goes on. So all find the mark once they have passed.
 */
bool coll_dissent(struct coll *coll)
{
	struct group *group = coll->group;

	if (!coll->lenient || group != group->job->living || !job_is_tolerant(group->job))
		return !coll_fail_mismatch(coll);
	store_relaxed(&group->home->words.disputed, group->epoch + 1);
	if (group->hierarchy)
		mark_other_hosts(coll);
	return !group_error(group);
}

/* Everyone adds to one counter. It is the fastest for few PEs, and when they share CPUs. */
static bool pass_flat(struct coll *coll)
{
	struct group *group = coll->group;
	uint64_t parity = group->epoch & 1;
	uint64_t seen = coll->phase ? load_acquire(&group->home->arrivals[parity]) :
				      flat_arrive(group, coll->signal);

	coll->phase = 1;
	if ((seen ^ group->expected[parity]) & ARRIVAL_MASK)
		return false;
	if (unlikely(seen != group->expected[parity])) {
		group->expected[parity] = seen;
		/* fast_meet() rings only for the sum that it expects. */
		group_ring(group, group->home);
		coll_dissent(coll);
	}
	return true;
}

const struct barrier_ops flat_barrier = { .pass = pass_flat };

/* The last to reach a node goes on to its parent. Returns how many nodes we were last at. */
static int climb(struct coll *coll, const struct tree_path *path)
{
	int level = 0;

	for (; level < path->depth; level++) {
		const struct tree_step *step = &path->steps[level];
		uint64_t seen = fetch_add(&step->node->arrivals, coll->signal) + coll->signal;

		if ((seen & ARRIVAL_MASK) != step->children ||
		    (unlikely(seen != coll->signal * step->children) && !coll_dissent(coll)))
			break;
		/* Nobody comes again before the release, which our next update precedes. */
		store_relaxed(&step->node->arrivals, 0);
		if (path->merge)
			path->merge(coll, step, level == path->depth - 1);
	}
	return level;
}

static bool is_released(const struct tree_step *step, uint64_t epoch)
{
	/* Pairs with the store in descend(). */
	return load_acquire(&step->node->released) == epoch;
}

/* Releases the nodes that we have @won. Each first gets the cargo, from the node of step @from. */
static void descend(const struct group *group, int won, int from)
{
	struct tree_path *path = group->tree;

	if (path->cargo)
		path->landed = cargo_at(group, &path->steps[from]);
	for (int level = won - 1; level >= 0; level--) {
		if (path->cargo && level != from)
			copy_bytes(cargo_at(group, &path->steps[level]), path->landed, path->cargo);
		store_release(&path->steps[level].node->released, group->epoch + 1);
	}
	path->cargo = 0;
	path->merge = NULL;
}

/*
 * The release runs back down the paths that the arrivals took. Whoever should pass it on may be
 * asleep, or computing inside a split barrier, so a member that has waited long looks at the root.
 */
static bool pass_tree(struct coll *coll)
{
	const struct tree_path *path = coll->group->tree;
	uint64_t epoch = coll->group->epoch + 1;
	bool arriving = !coll->phase;
	int won, from = path->depth - 1;

	if (arriving)
		coll->phase = 1 + climb(coll, path);
	won = coll->phase - 1;
	if (won < path->depth && is_released(&path->steps[won], epoch))
		from = won;
	else if (won < path->depth &&
		 (arriving || coll->spinning || !is_released(&path->steps[from], epoch)))
		return group_error(coll->group);
	descend(coll->group, won, from);
	if (won == path->depth) {
		full_fence(); /* pairs with the one in bell_arm() */
		group_ring(coll->group, coll->group->home);
	}
	return true;
}

const struct barrier_ops tree_barrier = { .pass = pass_tree };

void give_signal(struct coll *coll, int rank, int round)
{
	const struct group *group = coll->group;

	/* Pairs with the load in take_signals(). */
	fetch_add(&group_words(group, rank)->round[round], coll->signal + group->salt);
	bell_ring_for(group_peer(group, rank)->bell, OFFSET_SYNC);
}

bool take_signals(struct coll *coll, int round, uint64_t count)
{
	struct group *group = coll->group;
	uint64_t *word = &group_words(group, group->rank)->round[round];
	uint64_t signals = (coll->signal + group->salt) * count;
	uint64_t pending = load_acquire(word) - (group->psync ? 0 : group->consumed[round]);

	if ((pending & ARRIVAL_MASK) < count)
		return false;
	if ((pending & ARRIVAL_MASK) > count) {
		/* The sender has passed this barrier: all calls matched, or it has begun to settle. */
		if (group_is_disputed(group))
			signals = pending - SIGNAL_OF_SETTLING;
	} else if (unlikely(pending != signals)) {
		if (!coll_dissent(coll))
			return false;
		signals = pending;
	}
	if (group->psync)
		fetch_add(word, -signals);
	else
		group->consumed[round] += signals;
	return true;
}

/* In round r, each member signals the one 2^r ahead, and waits for the one 2^r behind. */
static bool disseminate(struct coll *coll)
{
	const struct group *group = coll->group;

	for (; 1 << coll->phase / 2 < group->size; coll->phase++) {
		int round = coll->phase / 2;

		if (coll->phase % 2 == 0)
			give_signal(coll, rank_after(group, 1 << round), round);
		else if (!take_signals(coll, round, 1))
			return false;
	}
	return true;
}

/* Ask before looking for the member's signal: one that has signalled may be lost afterwards. */
static bool is_lost(const struct group *group, int rank)
{
	return pe_is_lost(group->job, group_peer(group, rank)->pe);
}

/* Only this round's sender matters: another may have passed the barrier, and gone on. */
static int sender_of(const struct coll *coll)
{
	int size = coll->group->size;

	return (coll->group->rank + size - (1 << coll->phase / 2) % size) % size;
}

static int misses_dissemination(const struct coll *coll)
{
	return group_missing(coll->group, sender_of(coll));
}

static bool pass_dissemination(struct coll *coll)
{
	struct group *group = coll->group;
	int phase = coll->phase;
	bool lost = group->job->survives && is_lost(group, sender_of(coll));

	return disseminate(coll) || group_error(group) ||
	       (lost && coll->phase == phase && group_break(group, SHMEMX_ERR_PE_FAILED));
}

const struct barrier_ops dissemination_barrier = { .pass = pass_dissemination,
						   .misses = misses_dissemination,
						   .on_own_bell = true };

static uint64_t *arrival_of(const struct group *group, int rank)
{
	return &group_words(group, rank)->round[group->epoch & 1];
}

/*
 * For jobs that outlive a PE. Each member marks its arrival in a word of its own, and reads all the
 * others'. A lost member's word is final, so all agree on whether it had arrived, as they could not
 * from a counter. The barrier thus fails on every member or on none.
 */
static bool pass_fault_tolerant(struct coll *coll)
{
	struct group *group = coll->group;
	uint64_t ours = (coll->signal & ~ARRIVAL_MASK) | ((group->epoch + 1) & ARRIVAL_MASK);
	bool arriving = !coll->phase, complete = true, alike = true;

	if (arriving)
		exchange(arrival_of(group, group->rank), ours);
	coll->phase = 1;
	for (int rank = 0; rank < group->size; rank++) {
		bool lost = is_lost(group, rank);
		uint64_t theirs = load_ordered(arrival_of(group, rank));
		bool missing = (theirs ^ ours) & ARRIVAL_MASK;

		if (missing && lost)
			return group_break(group, SHMEMX_ERR_PE_FAILED);
		complete &= !missing;
		alike &= theirs == ours;
	}
	if (complete && arriving)
		group_ring(group, group->home);
	if (complete && !alike)
		coll_dissent(coll);
	return complete;
}

const struct barrier_ops fault_tolerant_barrier = { .pass = pass_fault_tolerant };
