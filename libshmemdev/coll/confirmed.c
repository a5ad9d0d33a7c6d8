// SPDX-License-Identifier: MIT
/*
 * The barrier of a team on several hosts, in a job that outlives its PEs. It must succeed on all
 * surviving members or on none, but a host that dies may have signalled some hosts and not others. So
 * it is the hierarchical barrier twice, and each member shows its stance in a word of its sync block:
 *
 *	first pass ---> PREPARED ---> second pass ---> PASSED
 *	    |              |
 *	    | a member is lost: it has died, or is in shmemx_shrink
 *	    v              v
 *	 REFUSED         ask the others ---> PASSED or FAILED
 *
 * A prepared member has all the collective's data. Nobody ends the second pass unless all are prepared,
 * so a member that is not can fail at once. One that is has to find out. It takes the outcome of the
 * nearest prepared member of lower rank that is not lost, and waits until that has one. If there is no
 * such member it decides: the barrier fails if any living member has refused. Every survivor thus has
 * the outcome of the lowest prepared survivor, whoever dies meanwhile. This relies on the job's
 * agreement (net/ballot.c), by which a PE that counts as dead on one survivor does on all.
 */
#include "coll/barrier.h"
#include "net/net.h"

/* Added to the phase of the second pass */
#define CONFIRMING 1000

enum stance {
	PREPARED,
	PASSED,
	FAILED,
	REFUSED,
	/* These are in no word. */
	UNPREPARED,
	SILENT /* it has died, or has gone to a recovery while it was prepared */
};

#define STANCE_MASK UINT64_C(3)

static uint64_t tag_of(const struct group *group, uint64_t epoch)
{
	return hash_mix(hash_mix(1, group->id), epoch) << 3 | 4;
}

/* Returns true, which ends the barrier. */
static bool take_stance(struct group *group, enum stance stance)
{
	/* Pairs with the load in stance_of(). */
	store_release(&group_words(group, group->rank)->round[ROUND_STANCE],
		      tag_of(group, group->epoch) | stance);
	return stance < FAILED || group_break(group, group_error(group) ?: SHMEMX_ERR_PE_FAILED);
}

static bool has_lost_member(const struct group *group)
{
	const struct job *job = group->job;

	/* A team with a settled death has its error already. An active set has no such memory. */
	if (!deaths_are_pending(job) && !(job->deaths && group->psync) &&
	    load_acquire(&job->file.head->summoned) <= load_relaxed(&job->shared->rounds))
		return false;
	for (int rank = 0; rank < group->size; rank++)
		if (pe_is_lost(job, group_peer(group, rank)->pe))
			return true;
	return false;
}

static enum stance stance_of(const struct coll *coll, int rank)
{
	const struct group *group = coll->group;
	const struct peer *peer = group_peer(group, rank);
	/* Before the word, which is then final */
	bool lost = pe_is_lost(group->job, peer->pe);
	uint64_t word = 0, tag;
	int err = 0;
	struct net_op fetch = { OP_FETCH,     NET_BLOCK,
				peer->pe,     group->blocks[rank] + ROUND_STANCE * sizeof(word),
				sizeof(word), &word };

	if (death_of(group->job, peer->pe))
		return SILENT;
	fetch.deadline = coll->deadline ? net_patient_deadline(coll->deadline) : 0;
	if (!peer->remote)
		word = load_acquire(&group_words(group, rank)->round[ROUND_STANCE]);
	else
		err = net_issue(group->job, coll->call, &fetch, NULL);
	if (err)
		return err == SHMEMX_ERR_TIMEOUT || job_error(group->job) ? UNPREPARED : SILENT;
	tag = word & ~STANCE_MASK;
	if (tag == tag_of(group, group->epoch))
		return lost && (word & STANCE_MASK) == PREPARED ? SILENT :
								  (enum stance)(word & STANCE_MASK);
	if (tag == (group->epoch ? tag_of(group, group->epoch - 1) : 0))
		return lost ? REFUSED : UNPREPARED;
	/* It is in a later barrier, or has even destroyed the team. */
	return PASSED;
}

/* PASSED, FAILED, or PREPARED if it is too early to say */
static enum stance find_outcome(const struct coll *coll)
{
	const struct group *group = coll->group;

	for (int rank = group->rank - 1; rank >= 0; rank--) {
		enum stance stance = stance_of(coll, rank);

		if (stance != SILENT && stance != REFUSED)
			return stance == UNPREPARED ? PREPARED : stance;
	}
	for (int rank = 0; rank < group->size; rank++) {
		enum stance stance = stance_of(coll, rank);

		if (stance == UNPREPARED)
			return PREPARED;
		if (stance == REFUSED)
			return FAILED;
	}
	return PASSED;
}

/* Its signal is the one that take_signals() expects after a dispute. As a broadcast of nothing, it sends no scratch. */
static bool pass_again(struct coll *coll)
{
	struct hierarchy *hierarchy = coll->group->hierarchy;
	struct coll again = { .group = coll->group,
			      .call = coll->call,
			      .op = COLL_BROADCAST,
			      .signal = SIGNAL_OF_SETTLING,
			      .phase = coll->phase - CONFIRMING,
			      .deadline = coll->deadline };
	size_t scratch_used = hierarchy->scratch_used;
	bool over;

	hierarchy->scratch_used = 0;
	over = hierarchical_barrier.pass(&again);
	hierarchy->scratch_used = scratch_used;
	coll->phase = again.phase + CONFIRMING;
	return over;
}

static bool refuses(struct coll *coll)
{
	return (group_error(coll->group) || has_lost_member(coll->group)) &&
	       take_stance(coll->group, REFUSED);
}

static bool pass_confirmed(struct coll *coll)
{
	struct group *group = coll->group;
	enum stance outcome;

	if (coll->phase < CONFIRMING) {
		bool over = hierarchical_barrier.pass(coll);

		/* Also once it is over: what we have fetched from a dead member may not have come. */
		if (refuses(coll))
			return true;
		if (!over)
			return false;
		take_stance(group, PREPARED);
		coll->phase = CONFIRMING;
	}
	if (pass_again(coll))
		return group_error(group) || take_stance(group, PASSED);
	outcome = has_lost_member(group) ? find_outcome(coll) : PREPARED;
	return outcome != PREPARED && take_stance(group, outcome);
}

const struct barrier_ops confirmed_barrier = { .pass = pass_confirmed,
					       .gives_up = refuses,
					       .on_own_bell = true };

/* An active set's routines can return no error, so their outcomes need not be alike. */
static bool pass_unconfirmed(struct coll *coll)
{
	bool lost = has_lost_member(coll->group);

	return hierarchical_barrier.pass(coll) ||
	       (lost && group_break(coll->group, SHMEMX_ERR_PE_FAILED));
}

const struct barrier_ops unconfirmed_barrier = { .pass = pass_unconfirmed, .on_own_bell = true };
