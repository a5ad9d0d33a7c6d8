// SPDX-License-Identifier: MIT
/*
 * The hierarchical barrier, for a group on several hosts. Members meet their host's leader through
 * memory, and only leaders use the network. With hosts A, B and C:
 *
 *	a1 a2     b1       c1 c2      1. Each member completes its puts, and signals its leader.
 *	 \ /      |         \ /
 *	  a0 ---> b0 ------> c0       2. In round r, each leader signals the one 2^r hosts ahead and
 *	  ^-------------------'          waits for the one behind. After log2(hosts) rounds each has
 *	 / \      |         / \          heard, at first or second hand, from all.
 *	a1 a2     b1       c1 c2      3. Each leader releases its members.
 *
 * Each host has its own copy of the team's scratch. A leader sends its copy ahead of every signal,
 * and the receiver merges it into its own. So each small collective works as it does on one host.
 */
#include "coll/barrier.h"
#include "net/net.h"

/* Semaphores that no dissemination reaches */
enum {
	ROUND_GATHER = SYNC_ROUNDS - 2,
	ROUND_RELEASE
};

enum {
	PHASE_ARRIVING,
	PHASE_GATHERING,
	PHASE_CROSSING
};

static const size_t scratch_sizes[] = { SCRATCH_NEAR_BYTES, SCRATCH_FAR_BYTES };

/* Issues @op on a member's sync block or pSync, @within bytes from its start. */
static void issue(const struct coll *coll, int rank, size_t within, struct net_op op)
{
	struct group *group = coll->group;

	op.pe = group_peer(group, rank)->pe;
	op.offset = within + (group->psync ? symmetric_offset(group->job, group->psync, 1) :
					     group->blocks[rank]);
	op.bytes = op.bytes ?: sizeof(uint64_t);
	if (net_issue(group->job, coll->call, &op, NULL))
		group_break(group, JOB_FAILED);
}

static void complete_remote(const struct coll *coll)
{
	if (net_quiet(coll->group->job, coll->call))
		group_break(coll->group, JOB_FAILED);
}

void mark_other_hosts(const struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	/* The other members hear only from their leader, once that has passed the barrier. */
	if (hierarchy->local_rank)
		return;
	for (int distance = 1; distance < hierarchy->hosts; distance++)
		issue(coll, leader_after(hierarchy, distance),
		      offsetof(struct sync_words, disputed),
		      (struct net_op){ OP_SWAP, .operand = coll->group->epoch + 1 });
	complete_remote(coll);
}

/* How much of @scratch is left when its trailing zeros are cut. More may arrive meanwhile. */
static size_t written_bytes(const char *scratch, size_t bytes)
{
	while (bytes && !load_relaxed((const uint64_t *)(scratch + bytes) - 1))
		bytes -= sizeof(uint64_t);
	return bytes;
}

/*
 * A scratch starts as zeros, and members write different bytes of it. Setting bits thus merges two
 * hosts' copies, whatever the collective, and it does no harm that some arrive twice.
 */
static void send_scratch(const struct coll *coll, int rank)
{
	const struct group *group = coll->group;

	for (size_t i = 0; group->has_scratch && i < ARRAY_SIZE(scratch_sizes); i++) {
		char *scratch = group_scratch(group, scratch_sizes[i], group->epoch);
		struct net_op merge = { OP_PUT, NET_MERGE | NET_SIGNAL | NET_MORE,
					.bytes = written_bytes(scratch, scratch_sizes[i]),
					scratch };

		if (merge.bytes)
			issue(coll, rank, (size_t)(scratch - (char *)group->home), merge);
	}
}

/*
 * Clears the last barrier's scratch for the next. Our host's members have read it, since they have
 * arrived here; and nobody can write it before we have signalled.
 */
static void wipe_scratch(const struct group *group)
{
	for (size_t i = 0; group->has_scratch && i < ARRAY_SIZE(scratch_sizes); i++) {
		char *scratch = group_scratch(group, scratch_sizes[i], group->epoch - 1);

		memset(scratch, 0, written_bytes(scratch, scratch_sizes[i]));
	}
}

static void signal_host(struct coll *coll, int host, int round)
{
	int rank = host_member(coll->group->hierarchy, host, 0);

	send_scratch(coll, rank);
	issue(coll, rank, offsetof(struct sync_words, round) + (size_t)round * sizeof(uint64_t),
	      (struct net_op){ OP_ADD, NET_SIGNAL, .operand = coll->signal + coll->group->salt });
}

static bool lead_host(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	int members = host_size(hierarchy, hierarchy->host);

	if (coll->phase == PHASE_GATHERING) {
		if (!take_signals(coll, ROUND_GATHER, (uint64_t)members - 1))
			return false;
		wipe_scratch(coll->group);
		coll->phase = PHASE_CROSSING;
	}
	if (!disseminate(coll, hierarchy->hosts, hierarchy->host, signal_host, PHASE_CROSSING))
		return false;
	for (int i = 1; i < members; i++)
		give_signal(coll, host_member(hierarchy, hierarchy->host, i), ROUND_RELEASE);
	return true;
}

static bool pass_hierarchical(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	if (coll->phase == PHASE_ARRIVING) {
		complete_remote(coll);
		if (group_error(coll->group))
			return true;
		if (hierarchy->local_rank)
			give_signal(coll, leader_after(hierarchy, 0), ROUND_GATHER);
		coll->phase = PHASE_GATHERING;
	}
	return (hierarchy->local_rank ? take_signals(coll, ROUND_RELEASE, 1) : lead_host(coll)) ||
	       group_error(coll->group);
}

static int misses_hierarchical(const struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	int host = hierarchy->host;

	if (!hierarchy->local_rank && coll->phase == PHASE_GATHERING)
		return group_first_gone(coll->group, &hierarchy->ranks[hierarchy->first[host]],
					host_size(hierarchy, host));
	if (!hierarchy->local_rank)
		host = sender_in_round(hierarchy->hosts, host, coll->phase - PHASE_CROSSING);
	return group_missing(coll->group, host_member(hierarchy, host, 0));
}

const struct barrier_ops hierarchical_barrier = { pass_hierarchical, misses_hierarchical,
						  .on_own_bell = true };

void aux_get_all(struct coll *coll, uint64_t *words)
{
	for (int rank = 0; rank < coll->group->size; rank++) {
		if (group_peer(coll->group, rank)->remote)
			issue(coll, rank, offsetof(struct sync_words, aux),
			      (struct net_op){ OP_FETCH, .local = &words[rank] });
		else
			words[rank] = group_words(coll->group, rank)->aux;
	}
	complete_remote(coll);
}

void aux_set(struct coll *coll, int rank, uint64_t value)
{
	if (group_peer(coll->group, rank)->remote)
		issue(coll, rank, offsetof(struct sync_words, aux),
		      (struct net_op){ OP_SWAP, .operand = value });
	else
		store_relaxed(&group_words(coll->group, rank)->aux, value);
}
