// SPDX-License-Identifier: MIT
/*
 * The hierarchical barrier, for a group on several hosts. Members meet their host's leader through
 * memory, and only leaders use the network. With hosts A, B and C:
 *
 *	a1 a2     b1       c1 c2      1. Each member completes its puts, and signals its leader.
 *	 \ /      |         \ /
 *	  a0 <--> b0 <-----> c0       2. In round r, each leader signals those 1, 2 and 3 times 4^r
 *	  ^------------------^           hosts ahead, and waits for those as far behind. After
 *	 / \      |         / \          log4(hosts) rounds each has heard from all, if at second hand.
 *	a1 a2     b1       c1 c2      3. Each leader releases its members.
 *
 * Each host has its own copy of the team's scratch. A leader sends its copy ahead of every signal,
 * and the receiver merges it into its own. So each small collective works as it does on one host.
 */
#include "coll/barrier.h"
#include "net/net.h"

/* From the last on, a round has a phase in which to signal, and one for each signal to take. */
enum {
	PHASE_ARRIVING,
	PHASE_COMPLETING,
	PHASE_GATHERING,
	PHASE_CROSSING
};

static const size_t scratch_sizes[] = { SCRATCH_NEAR_BYTES, SCRATCH_FAR_BYTES };

/* Issues @op on a member's sync block or pSync, @within bytes from its start. */
static void issue(const struct coll *coll, int rank, size_t within, struct net_op op)
{
	struct group *group = coll->group;
	int err;

	op.pe = group_peer(group, rank)->pe;
	op.offset = within + (group->psync ? symmetric_offset(group->job, group->psync, 1) :
					     group->blocks[rank]);
	op.bytes = op.bytes ?: sizeof(uint64_t);
	err = net_issue(group->job, coll->call, &op, NULL);
	if (err)
		group_break(group, err);
}

/* A dead PE may be no member. If it is one, the barrier fails for that. */
bool complete_remote(const struct coll *coll)
{
	int err = net_complete(coll->group->job, coll->call, NULL,
			       coll->deadline ?: SHMEMX_NO_DEADLINE);

	return err == JOB_FAILED ? group_break(coll->group, err) : err != SHMEMX_ERR_TIMEOUT;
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

/* How far into the scratch the members can have written. It spares a barrier a search of all of it. */
static size_t scratch_bound(const struct coll *coll)
{
	size_t size = (size_t)coll->group->size;

	/* By its signal, as the rounds that settle a dispute keep the operation of the program's call. */
	if (!coll->group->has_scratch || coll->signal == signal_of(coll_hash(COLL_BARRIER, 0, 0)))
		return 0;
	if (coll->op < COLL_BROADCAST || coll->op == COLL_ALLTOALLV)
		return SCRATCH_FAR_BYTES;
	return round_up(min_u64(size_mul(coll->bytes, size * size), SCRATCH_FAR_BYTES), 8);
}

/*
 * A scratch starts as zeros, and members write different bytes of it. Setting bits thus merges two
 * hosts' copies, whatever the collective, and it does no harm that some arrive twice.
 */
static void send_scratch(const struct coll *coll, int rank)
{
	const struct group *group = coll->group;
	size_t bound = scratch_bound(coll);

	for (size_t i = 0; bound && i < ARRAY_SIZE(scratch_sizes); i++) {
		char *scratch = group_scratch(group, scratch_sizes[i], group->epoch);
		struct net_op merge = {
			OP_PUT, NET_MERGE | NET_SIGNAL | NET_MORE,
			.bytes = written_bytes(scratch, min_u64(scratch_sizes[i], bound)), scratch
		};

		if (merge.bytes)
			issue(coll, rank, (size_t)(scratch - (char *)group->home), merge);
	}
}

/*
 * Clears the last barrier's scratch for the next. Our host's members have read it, since they have
 * arrived here; and nobody can write it before we have signalled.
 */
static void wipe_scratch(const struct coll *coll)
{
	const struct group *group = coll->group;
	size_t bound = group->hierarchy->scratch_used;

	if (!group->has_scratch)
		return;
	for (size_t i = 0; bound && i < ARRAY_SIZE(scratch_sizes); i++) {
		char *scratch = group_scratch(group, scratch_sizes[i], group->epoch - 1);

		memset(scratch, 0, written_bytes(scratch, min_u64(scratch_sizes[i], bound)));
	}
	group->hierarchy->scratch_used = scratch_bound(coll);
}

/* One of the signals that a leader gives, and takes, in a barrier */
struct hop {
	int distance; /* in hosts; 0 in the phase that gives a round's signals */
	int semaphore;
};

static struct hop hop_of(int phase)
{
	int round = (phase - PHASE_CROSSING) / BARRIER_RADIX;
	int times = (phase - PHASE_CROSSING) % BARRIER_RADIX;
	struct hop hop = { times, round * (BARRIER_RADIX - 1) + times - 1 };

	while (round--)
		hop.distance *= BARRIER_RADIX;
	return hop;
}

void signal_hosts(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	if (coll->phase == PHASE_CROSSING)
		wipe_scratch(coll);
	for (int times = 1; times < BARRIER_RADIX; times++) {
		struct hop hop = hop_of(coll->phase + times);

		if (hop.distance >= hierarchy->hosts)
			break;
		send_scratch(coll, leader_after(hierarchy, hop.distance));
		issue(coll, leader_after(hierarchy, hop.distance),
		      offsetof(struct sync_words, round) + (size_t)hop.semaphore * sizeof(uint64_t),
		      (struct net_op){ OP_ADD, NET_SIGNAL,
				       .operand = coll->signal + coll->group->salt });
	}
	coll->phase++;
}

static bool cross(struct coll *coll)
{
	int hosts = coll->group->hierarchy->hosts;

	for (;;) {
		struct hop hop = hop_of(coll->phase);

		if ((hop.distance ?: hop_of(coll->phase + 1).distance) >= hosts)
			return true;
		if (!hop.distance)
			signal_hosts(coll);
		else if (take_signals(coll, hop.semaphore, 1))
			coll->phase++;
		else
			return false;
	}
}

static bool gather(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	if (coll->phase < PHASE_GATHERING) {
		coll->phase = PHASE_COMPLETING;
		if (!complete_remote(coll))
			return false;
		if (group_error(coll->group))
			return true;
		if (hierarchy->local_rank)
			give_signal(coll, leader_after(hierarchy, 0), ROUND_GATHER);
		coll->phase = PHASE_GATHERING;
	}
	if (hierarchy->local_rank || coll->phase != PHASE_GATHERING)
		return true;
	if (!take_signals(coll, ROUND_GATHER, (uint64_t)host_size(hierarchy, hierarchy->host) - 1))
		return group_error(coll->group);
	coll->phase = PHASE_CROSSING;
	return true;
}

static bool release(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	if (hierarchy->local_rank)
		return take_signals(coll, ROUND_RELEASE, 1) || group_error(coll->group);
	for (int i = 1; i < host_size(hierarchy, hierarchy->host); i++)
		give_signal(coll, host_member(hierarchy, hierarchy->host, i), ROUND_RELEASE);
	return true;
}

static bool pass_hierarchical(struct coll *coll)
{
	const struct group *group = coll->group;

	return (gather(coll) && !group_error(group) &&
		(group->hierarchy->local_rank || cross(coll)) && release(coll)) ||
	       group_error(group);
}

static int misses_hierarchical(const struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	int host = hierarchy->host;

	if (!hierarchy->local_rank && coll->phase <= PHASE_GATHERING)
		return group_first_gone(coll->group, &hierarchy->ranks[hierarchy->first[host]],
					host_size(hierarchy, host));
	if (!hierarchy->local_rank)
		host = host_after(hierarchy, hierarchy->hosts - hop_of(coll->phase).distance);
	return group_missing(coll->group, host_member(hierarchy, host, 0));
}

const struct barrier_ops hierarchical_barrier = { pass_hierarchical, misses_hierarchical,
						  .on_own_bell = true };
const struct barrier_ops host_gathering = { gather, misses_hierarchical, .on_own_bell = true };
const struct barrier_ops host_release = { release, misses_hierarchical, .on_own_bell = true };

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
