// SPDX-License-Identifier: MIT
/*
 * The relay for collectives that move blocks. The first half of a member's slot has the lanes that it
 * fills, which its host's members read in place. The second half has the lanes from other hosts: each
 * member's own where the staging is personal, and otherwise the leader's for the whole host.
 */
#include "coll/stage.h"

/* The head of a lane, which the piece follows. It travels only with a first piece that is varying. */
struct lane {
	uint64_t filled; /* the length of the piece */
	uint64_t bytes, longest; /* of this block, and of all the sender's */
	uint64_t capacity; /* of the sender's dest, in an all-to-all */
};

/* Going straight to their places, blocks take this many trips across the network. */
#define DIRECT_TRIPS 4
/* Dealing a broadcast takes another round, and must spare the root's host this much to repay it. */
#define DEALING_BYTES (256 * KIB)

static size_t half_slot(const struct group *group)
{
	return relay_slot_bytes(group->job) / 2;
}

static size_t room_in_lane(const struct coll *coll)
{
	size_t lanes = coll->op == COLL_BROADCAST ? 2 : max_u64((size_t)coll->group->size - 1, 1);

	return half_slot(coll->group) / lanes - sizeof(struct lane);
}

bool relay_suits_move(const struct coll *coll, size_t bytes)
{
	return bytes <=
	       max_u64(SHORT_BYTES, DIRECT_TRIPS * piece_within(room_in_lane(coll), bytes));
}

static struct lane *lane_at(const struct group *group, uint64_t offset)
{
	return (struct lane *)symmetric_address(group->job, offset);
}

/* The lane that member @from of our host fills for @to */
static struct lane *outbound(const struct coll *coll, int from, int to)
{
	const struct group *group = coll->group;
	size_t place = coll->staging->personal ? place_among_others(to, from, group->size) : 0;

	return lane_at(group, relay_slot(group, from, group->stage->relay.epoch) +
				      place * group->stage->lane);
}

/* The symmetric offset at which that lane arrives, in the slot of @to */
static uint64_t inbound(const struct coll *coll, int from, int to)
{
	const struct group *group = coll->group;
	size_t place = coll->op == COLL_BROADCAST ? 0 : place_among_others(from, to, group->size);

	return relay_slot(group, to, group->stage->relay.epoch) + half_slot(group) +
	       place * group->stage->lane;
}

/* Where the slices of a dealt broadcast come together, in the slot of @leader */
static uint64_t assembly(const struct coll *coll, int leader)
{
	const struct group *group = coll->group;

	return relay_slot(group, leader, group->stage->relay.epoch + 1) + half_slot(group) +
	       group->stage->lane + sizeof(struct lane);
}

static const struct lane *lane_from(const struct coll *coll, int from)
{
	const struct group *group = coll->group;
	int to = coll->staging->personal ? group->rank : leader_after(group->hierarchy, 0);

	return group_peer(group, from)->remote ? lane_at(group, inbound(coll, from, to)) :
						 outbound(coll, from, group->rank);
}

/* The stage takes any memory, but a range that begins in symmetric memory has to end there. */
static void require_within(struct coll *coll, const void *start, size_t bytes)
{
	struct group *group = coll->group;

	if (!group_error(group) && symmetric_offset(group->job, start, 1) != OFFSET_NONE &&
	    require_symmetric(group->job, coll->call, start, bytes, &(uint64_t){ 0 }))
		group_break(group, JOB_FAILED);
}

static void begin(struct coll *coll)
{
	const struct group *group = coll->group;
	const struct hierarchy *hierarchy = group->hierarchy;
	struct stage *stage = group->stage;
	bool varying = coll->staging->varying;

	for (int to = 0; coll->op == COLL_ALLTOALLV && to < group->size; to++)
		require_within(coll, stage->parties[to].out.start, stage->parties[to].out.bytes);
	stage_measure(coll);
	stage->piece = piece_within(room_in_lane(coll), varying ? LONGEST_PIECE : stage->longest);
	stage->lane = sizeof(struct lane) + stage->piece;
	stage->relay.lag = coll->op == COLL_BROADCAST &&
			   size_mul(coll->bytes, (size_t)hierarchy->hosts - 2) >= DEALING_BYTES;
	stage->relay.takes_early = hierarchy->host == stage->relay.root_host;
}

static struct block block_for(const struct coll *coll, int to)
{
	const struct stage *stage = coll->group->stage;

	return coll->staging->personal ? stage->parties[to].out : stage->common;
}

/* Whether our lane for member @to has only its head, as we ship its piece from where that lies */
static bool stays_in_place(const struct coll *coll, int to)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	if (!relay_sends_in_place(hierarchy) || coll->staging->pack)
		return false;
	return coll->staging->personal ? group_peer(coll->group, to)->remote :
					 host_size(hierarchy, hierarchy->host) == 1;
}

static void post(struct coll *coll)
{
	const struct group *group = coll->group;
	const struct staging *staging = coll->staging;
	const struct stage *stage = group->stage;

	for (int i = 1; i < (staging->personal ? group->size : 2); i++) {
		int to = rank_after(group, i);
		struct block block = block_for(coll, to);
		struct slice part = { stage->at, part_bytes(block.bytes, stage->at,
							    (struct slice){ 0, stage->piece }) };
		struct lane *lane = outbound(coll, group->rank, to);

		*lane = (struct lane){ part.bytes, block.bytes, stage->longest,
				       coll->op == COLL_ALLTOALLV ? coll->varying.capacity : 0 };
		if (part.bytes && staging->pack)
			staging->pack(coll, (char *)(lane + 1), block, part);
		else if (part.bytes && !stays_in_place(coll, to))
			copy_bytes(lane + 1, block.start + part.offset, part.bytes);
	}
}

/* The part of the current piece of a dealt broadcast that @host passes on */
static struct slice dealt_to(const struct coll *coll, int host)
{
	const struct stage *stage = coll->group->stage;
	int hosts = coll->group->hierarchy->hosts;

	return slice_of(min_u64(stage->piece, coll->bytes - stage->at),
			(int)place_among_others(host, stage->relay.root_host, hosts), hosts - 1);
}

static void ship_lane(struct coll *coll, int host, int from, int to)
{
	const struct stage *stage = coll->group->stage;
	const struct lane *lane = outbound(coll, from, to);
	const char *piece = (const char *)(lane + 1);
	struct slice part = { 0, lane->filled };

	if (coll->staging->varying && !stage->at)
		relay_send(coll, host, inbound(coll, from, to), lane, sizeof(*lane));
	if (!part.bytes)
		return;
	if (stage->relay.lag)
		part = dealt_to(coll, host);
	if (from == coll->group->rank && stays_in_place(coll, to))
		piece = block_for(coll, to).start + stage->at;
	relay_send(coll, host, inbound(coll, from, to) + sizeof(*lane) + part.offset,
		   piece + part.offset, part.bytes);
}

static bool host_needs(const struct coll *coll, int host, int from)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	if (coll->op == COLL_GATHER)
		return host == coll->group->stage->relay.root_host;
	return coll->op < COLL_INSCAN ||
	       host_member(hierarchy, host, host_size(hierarchy, host) - 1) > from;
}

static void ship(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	for (int distance = 1; distance < hierarchy->hosts; distance++) {
		int host = host_after(hierarchy, distance);
		int receivers = coll->staging->personal ? host_size(hierarchy, host) : 1;

		for (int i = 0; i < host_size(hierarchy, hierarchy->host); i++) {
			int from = host_member(hierarchy, hierarchy->host, i);

			for (int j = 0; j < receivers && host_needs(coll, host, from); j++)
				ship_lane(coll, host, from, host_member(hierarchy, host, j));
		}
	}
}

/*
 * Every member comes to the same @longest. It also finds, as all do, whether each dest has room for
 * the longest block of every sender. If so, nobody will have an overflow to tell of.
 */
static void read_labels(struct coll *coll)
{
	struct group *group = coll->group;
	struct stage *stage = group->stage;
	size_t total = stage->longest, capacity;

	if (!coll->staging->varying)
		return;
	capacity = coll->op == COLL_ALLTOALLV ? coll->varying.capacity : 0;
	stage->parties[group->rank].label.bytes = stage->parties[group->rank].out.bytes;
	for (int i = 1; i < group->size; i++) {
		const struct lane *lane = lane_from(coll, rank_after(group, i));

		stage->parties[rank_after(group, i)].label.bytes = lane->bytes;
		stage->longest = max_u64(stage->longest, lane->longest);
		total = size_add(total, lane->longest);
		capacity = min_u64(capacity, lane->capacity);
	}
	if (coll->op == COLL_ALLTOALLV)
		stage->relay.may_overflow = total / coll->bytes > capacity;
	else
		require_within(coll, coll->dest, total);
}

static void turn(struct coll *coll)
{
	const struct group *group = coll->group;
	struct slice slice;

	if (group->hierarchy->local_rank || group->stage->relay.takes_early)
		return;
	slice = dealt_to(coll, group->hierarchy->host);
	copy_bytes(symmetric_address(group->job, assembly(coll, group->rank) + slice.offset),
		   (const char *)(lane_from(coll, coll->root) + 1) + slice.offset, slice.bytes);
}

static void ship_turned(struct coll *coll)
{
	const struct group *group = coll->group;
	const struct hierarchy *hierarchy = group->hierarchy;
	int root_host = group->stage->relay.root_host;
	struct slice slice;

	if (hierarchy->host == root_host)
		return;
	slice = dealt_to(coll, hierarchy->host);
	for (int distance = 1; distance < hierarchy->hosts; distance++)
		if (host_after(hierarchy, distance) != root_host)
			relay_send(coll, host_after(hierarchy, distance),
				   assembly(coll, leader_after(hierarchy, distance)) + slice.offset,
				   symmetric_address(group->job,
						     assembly(coll, group->rank) + slice.offset),
				   slice.bytes);
}

static void take(struct coll *coll)
{
	const struct group *group = coll->group;
	struct stage *stage = group->stage;

	for (int i = 1; i < group->size; i++)
		stage->pieces[rank_after(group, i)] =
			(const char *)(lane_from(coll, rank_after(group, i)) + 1);
	stage->pieces[group->rank] =
		(const char *)((uintptr_t)stage->parties[group->rank].out.start + stage->at);
	if (stage->relay.lag && !stage->relay.takes_early)
		stage->pieces[coll->root] = symmetric_address(
			group->job, assembly(coll, leader_after(group->hierarchy, 0)));
	stage_take(coll);
}

const struct relaying relayed_moves = { .begin = begin,
					.post = post,
					.ship = ship,
					.read_labels = read_labels,
					.turn = turn,
					.ship_turned = ship_turned,
					.take = take };
