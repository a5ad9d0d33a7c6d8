// SPDX-License-Identifier: MIT
#include "coll/hierarchy.h"

#include <pthread.h>
#include <stdlib.h>

#include "coll/barrier.h"
#include "coll/disseminate.h"
#include "job/hosts.h"
#include "route/remote.h"

static pthread_mutex_t sets_lock = PTHREAD_MUTEX_INITIALIZER;
static struct hierarchy *sets;

static void enrol(struct rank_list *rank_list, int rank, bool ours)
{
	if (ours)
		rank_list->ours = rank_list->count;
	rank_list->ranks[rank_list->count++] = rank;
}

static struct hierarchy *survey(const char *call, const struct group *group)
{
	size_t room = (size_t)hosts.count + (size_t)host_around(self.rank).local_size;
	struct hierarchy *hierarchy = self_alloc(call, 1, sizeof(*hierarchy) + room * sizeof(int));
	bool *led = self_alloc(call, (size_t)hosts.count, sizeof(*led));

	hierarchy->leaders.ranks = (int *)(hierarchy + 1);
	hierarchy->neighbours.ranks = hierarchy->leaders.ranks + hosts.count;
	for (int rank = 0; rank < group->size; rank++) {
		const struct peer *peer = group_peer(group, rank);

		if (!led[host_of(peer->pe)])
			enrol(&hierarchy->leaders, rank, !peer->remote);
		led[host_of(peer->pe)] = true;
		if (!peer->remote)
			enrol(&hierarchy->neighbours, rank, rank == group->rank);
	}
	free(led);
	return hierarchy;
}

struct hierarchy *hierarchy_plan(const char *call, const struct group *group)
{
	struct hierarchy *hierarchy = hosts_are_many() ? survey(call, group) : NULL;

	if (!hierarchy || hierarchy->leaders.count > 1)
		return hierarchy;
	free(hierarchy);
	return NULL;
}

struct hierarchy *hierarchy_of_set(const char *call, const struct group *group)
{
	int start = group->peers->pe;
	struct hierarchy *hierarchy;

	pthread_mutex_lock(&sets_lock);
	for (hierarchy = sets; hierarchy; hierarchy = hierarchy->next)
		if (hierarchy->start == start && hierarchy->size == group->size &&
		    hierarchy->step == group->step)
			break;
	if (!hierarchy) {
		hierarchy = survey(call, group);
		hierarchy->start = start;
		hierarchy->size = group->size;
		hierarchy->step = group->step;
		hierarchy->next = sets;
		sets = hierarchy;
	}
	pthread_mutex_unlock(&sets_lock);
	return hierarchy->leaders.count > 1 ? hierarchy : NULL;
}

void spreads_close(void)
{
	for (struct hierarchy *next; sets; sets = next) {
		next = sets->next;
		free(sets);
	}
}

/* Of @offset in a member's sync block, or in its pSync */
static uint64_t place_of(const struct group *group, int rank, size_t offset)
{
	const struct peer *peer = group_peer(group, rank);

	if (group->psync)
		return symmetric_offset(group->psync, 1) + offset;
	return PLACE_SYNC + window_sync_offset(peer->pe, peer->slot) + offset;
}

static void on_word(const struct coll *coll, int rank, size_t offset, struct net_op op)
{
	op.pe = group_peer(coll->group, rank)->pe;
	op.offset = place_of(coll->group, rank, offset);
	op.bytes = sizeof(uint64_t);
	net_issue(coll->call, &op);
}

/* How much of @scratch is left when its trailing zeros are cut. More may arrive meanwhile. */
static size_t written_bytes(const char *scratch, size_t bytes)
{
	while (bytes && !load_relaxed((const uint64_t *)(scratch + bytes) - 1))
		bytes -= sizeof(uint64_t);
	return bytes;
}

static const size_t scratch_sizes[] = { SCRATCH_NEAR_BYTES, SCRATCH_FAR_BYTES };

/*
 * A scratch starts as zeros, and members write different bytes of it. Setting bits thus merges two
 * hosts' scratchs, whatever the collective, and it does no harm that some arrive twice.
 */
static void send_scratch(const struct coll *coll, int rank)
{
	const struct group *group = coll->group;

	for (size_t i = 0; group->has_scratch && i < ARRAY_SIZE(scratch_sizes); i++) {
		char *scratch = group_scratch(group, scratch_sizes[i], group->epoch);
		struct net_op merge = {
			.kind = OP_PUT,
			.flags = NET_MERGE | NET_SIGNAL | NET_MORE,
			.pe = group_peer(group, rank)->pe,
			.offset = place_of(group, rank, (size_t)(scratch - (char *)group->home)),
			.bytes = written_bytes(scratch, scratch_sizes[i]),
			.local = scratch,
		};

		if (merge.bytes)
			net_issue(coll->call, &merge);
	}
}

/* Our neighbours have read it, as they have arrived; and nobody writes it until we signal. */
static void wipe_scratch(const struct group *group)
{
	for (size_t i = 0; group->has_scratch && i < ARRAY_SIZE(scratch_sizes); i++) {
		char *scratch = group_scratch(group, scratch_sizes[i], group->epoch - 1);

		memset(scratch, 0, written_bytes(scratch, scratch_sizes[i]));
	}
}

static void signal_host(struct coll *coll, int host, int round)
{
	int rank = coll->group->hierarchy->leaders.ranks[host];

	send_scratch(coll, rank);
	on_word(coll, rank, offsetof(struct sync_words, round) + (size_t)round * sizeof(uint64_t),
		(struct net_op){ OP_ADD, NET_SIGNAL, .operand = coll->signal + coll->group->salt });
}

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

/* Members report to their leader, which meets the other leaders and then releases them. */
bool barrier_hosts(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	const struct rank_list *neighbours = &hierarchy->neighbours;

	if (coll->phase == PHASE_ARRIVING) {
		net_quiet(coll->call);
		if (!hierarchy_leads(hierarchy))
			give_signal(coll, hierarchy_leader(hierarchy), ROUND_GATHER);
		coll->phase = PHASE_GATHERING;
	}
	if (!hierarchy_leads(hierarchy))
		return take_signals(coll, ROUND_RELEASE, 1);
	if (coll->phase == PHASE_GATHERING) {
		if (!take_signals(coll, ROUND_GATHER, (uint64_t)neighbours->count - 1))
			return false;
		wipe_scratch(coll->group);
		coll->phase = PHASE_CROSSING;
	}
	if (!disseminate(coll, hierarchy->leaders.count, hierarchy->leaders.ours, signal_host,
			 PHASE_CROSSING))
		return false;
	for (int i = 1; i < neighbours->count; i++)
		give_signal(coll, neighbours->ranks[i], ROUND_RELEASE);
	return true;
}

void hierarchy_get_notes(struct coll *coll, uint64_t *notes)
{
	for (int rank = 0; rank < coll->group->size; rank++) {
		if (group_peer(coll->group, rank)->remote)
			on_word(coll, rank, offsetof(struct sync_words, note),
				(struct net_op){ OP_FETCH, .local = &notes[rank] });
		else
			notes[rank] = group_words(coll->call, coll->group, rank)->note;
	}
	net_quiet(coll->call);
}

void hierarchy_set_note(struct coll *coll, int rank, uint64_t value)
{
	if (group_peer(coll->group, rank)->remote)
		on_word(coll, rank, offsetof(struct sync_words, note),
			(struct net_op){ OP_SWAP, .operand = value });
	else
		store_relaxed(&group_words(coll->call, coll->group, rank)->note, value);
}
