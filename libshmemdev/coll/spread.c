// SPDX-License-Identifier: MIT
#include "coll/spread.h"

#include <pthread.h>
#include <stdlib.h>

#include "coll/barrier.h"
#include "coll/disseminate.h"
#include "pe/hosts.h"
#include "route/remote.h"

static pthread_mutex_t sets_lock = PTHREAD_MUTEX_INITIALIZER;
static struct spread *sets;

static void enrol(struct circle *circle, int rank, bool ours)
{
	if (ours)
		circle->ours = circle->count;
	circle->ranks[circle->count++] = rank;
}

static struct spread *survey(const char *call, const struct group *group)
{
	size_t room = (size_t)hosts.count + (size_t)host_around(self.rank).seats;
	struct spread *spread = self_alloc(call, 1, sizeof(*spread) + room * sizeof(int));
	bool *led = self_alloc(call, (size_t)hosts.count, sizeof(*led));

	spread->leaders.ranks = (int *)(spread + 1);
	spread->neighbours.ranks = spread->leaders.ranks + hosts.count;
	for (int rank = 0; rank < group->size; rank++) {
		const struct peer *peer = group_peer(group, rank);

		if (!led[host_of(peer->pe)])
			enrol(&spread->leaders, rank, !peer->remote);
		led[host_of(peer->pe)] = true;
		if (!peer->remote)
			enrol(&spread->neighbours, rank, rank == group->rank);
	}
	free(led);
	return spread;
}

struct spread *spread_plan(const char *call, const struct group *group)
{
	struct spread *spread = hosts_are_many() ? survey(call, group) : NULL;

	if (!spread || spread->leaders.count > 1)
		return spread;
	free(spread);
	return NULL;
}

struct spread *spread_of_set(const char *call, const struct group *group)
{
	int start = group->peers->pe;
	struct spread *spread;

	pthread_mutex_lock(&sets_lock);
	for (spread = sets; spread; spread = spread->next)
		if (spread->start == start && spread->size == group->size &&
		    spread->step == group->step)
			break;
	if (!spread) {
		spread = survey(call, group);
		spread->start = start;
		spread->size = group->size;
		spread->step = group->step;
		spread->next = sets;
		sets = spread;
	}
	pthread_mutex_unlock(&sets_lock);
	return spread->leaders.count > 1 ? spread : NULL;
}

void spreads_close(void)
{
	for (struct spread *next; sets; sets = next) {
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
	op.place = place_of(coll->group, rank, offset);
	op.bytes = sizeof(uint64_t);
	net_issue(coll->call, &op);
}

/* How much of @board is left when its trailing zeros are cut. More may arrive meanwhile. */
static size_t written_bytes(const char *board, size_t bytes)
{
	while (bytes && !load_relaxed((const uint64_t *)(board + bytes) - 1))
		bytes -= sizeof(uint64_t);
	return bytes;
}

static const size_t board_sizes[] = { BOARD_NEAR_BYTES, BOARD_FAR_BYTES };

/*
 * A board starts as zeros, and members write different bytes of it. Setting bits thus merges two
 * hosts' boards, whatever the collective, and it does no harm that some arrive twice.
 */
static void send_board(const struct coll *coll, int rank)
{
	const struct group *group = coll->group;

	for (size_t i = 0; group->has_board && i < ARRAY_SIZE(board_sizes); i++) {
		char *board = group_board(group, board_sizes[i], group->turn);
		struct net_op merge = {
			.kind = OP_PUT,
			.flags = NET_MERGE | NET_SIGNAL | NET_MORE,
			.pe = group_peer(group, rank)->pe,
			.place = place_of(group, rank, (size_t)(board - (char *)group->home)),
			.bytes = written_bytes(board, board_sizes[i]),
			.local = board,
		};

		if (merge.bytes)
			net_issue(coll->call, &merge);
	}
}

/* Our neighbours have read it, as they have arrived; and nobody writes it until we signal. */
static void wipe_board(const struct group *group)
{
	for (size_t i = 0; group->has_board && i < ARRAY_SIZE(board_sizes); i++) {
		char *board = group_board(group, board_sizes[i], group->turn - 1);

		memset(board, 0, written_bytes(board, board_sizes[i]));
	}
}

static void signal_host(struct coll *coll, int host, int round)
{
	int rank = coll->group->spread->leaders.ranks[host];

	send_board(coll, rank);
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
	const struct spread *spread = coll->group->spread;
	const struct circle *neighbours = &spread->neighbours;

	if (coll->phase == PHASE_ARRIVING) {
		net_quiet(coll->call);
		if (!spread_leads(spread))
			give_signal(coll, spread_leader(spread), ROUND_GATHER);
		coll->phase = PHASE_GATHERING;
	}
	if (!spread_leads(spread))
		return take_signals(coll, ROUND_RELEASE, 1);
	if (coll->phase == PHASE_GATHERING) {
		if (!take_signals(coll, ROUND_GATHER, (uint64_t)neighbours->count - 1))
			return false;
		wipe_board(coll->group);
		coll->phase = PHASE_CROSSING;
	}
	if (!disseminate(coll, spread->leaders.count, spread->leaders.ours, signal_host,
			 PHASE_CROSSING))
		return false;
	for (int i = 1; i < neighbours->count; i++)
		give_signal(coll, neighbours->ranks[i], ROUND_RELEASE);
	return true;
}

void spread_get_notes(struct coll *coll, uint64_t *notes)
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

void spread_set_note(struct coll *coll, int rank, uint64_t value)
{
	if (group_peer(coll->group, rank)->remote)
		on_word(coll, rank, offsetof(struct sync_words, note),
			(struct net_op){ OP_SWAP, .operand = value });
	else
		store_relaxed(&group_words(coll->call, coll->group, rank)->note, value);
}
