// SPDX-License-Identifier: MIT
#include "coll/hierarchical.h"

#include <stdlib.h>

#include "coll/hierarchy.h"
#include "coll/move.h"
#include "job/hosts.h"

/* Of a reduction, fetched and folded at once: long enough to hide a round trip */
#define PIECE (256 * KIB)
/* Hosts that meet at one node of a short reduction's tree */
#define TREE_HOSTS 8

struct slice {
	size_t offset, bytes;
};

static struct slice slice_of(size_t bytes, int index, int count)
{
	size_t each = round_up((bytes + (size_t)count - 1) / (size_t)count, 64);
	size_t offset = min_u64(each * (size_t)index, bytes);

	return (struct slice){ offset, min_u64(each, bytes - offset) };
}

/* It may still read @source until the next synchronisation, which completes it. */
static void send(struct coll *coll, int rank, void *dest, const void *source, size_t bytes)
{
	const struct peer *peer = group_peer(coll->group, rank);
	struct op op = { OP_PUT, coll->call, dest, source, bytes, .nonblocking = peer->remote };

	move_count(coll, rank, bytes);
	route_to(peer, &op);
}

/* The leader @distance after ours. Starting there spreads the traffic, and ends with ours. */
static int leader_after(const struct hierarchy *hierarchy, int distance)
{
	return hierarchy->leaders
		.ranks[(hierarchy->leaders.ours + distance) % hierarchy->leaders.count];
}

static void copy_from_leader(struct coll *coll, size_t bytes)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	if (!hierarchy_leads(hierarchy) && bytes)
		move_get(coll, hierarchy_leader(hierarchy), coll->dest, coll->dest, bytes);
}

static bool shares_host(const struct group *group, int a, int b)
{
	return host_of(group_peer(group, a)->pe) == host_of(group_peer(group, b)->pe);
}

/* Each other host gets a slice, so the root sends one copy however many there are. */
static bool step_deal_slices(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	int others = hierarchy->leaders.count - 1;

	if (coll->group->rank != coll->root)
		return true;
	for (int i = 0; i < others; i++) {
		struct slice slice = slice_of(coll->bytes, i, others);

		send(coll, leader_after(hierarchy, i + 1), coll->dest + slice.offset,
		     coll->source + slice.offset, slice.bytes);
	}
	for (int i = 0; i < hierarchy->neighbours.count; i++)
		if (hierarchy->neighbours.ranks[i] != coll->root || coll->to_root)
			move_put(coll, hierarchy->neighbours.ranks[i], coll->dest, coll->source,
				 coll->bytes);
	return true;
}

static bool step_swap_slices(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	int count = hierarchy->leaders.count, to_root = 0;
	struct slice slice;

	while (!shares_host(coll->group, leader_after(hierarchy, to_root), coll->root))
		to_root++;
	if (!to_root || !hierarchy_leads(hierarchy))
		return true;
	slice = slice_of(coll->bytes, count - to_root - 1, count - 1);
	for (int i = 1; i < count; i++)
		if (i != to_root)
			send(coll, leader_after(hierarchy, i), coll->dest + slice.offset,
			     coll->dest + slice.offset, slice.bytes);
	return true;
}

static bool step_take_broadcast(struct coll *coll)
{
	if (group_peer(coll->group, coll->root)->remote)
		copy_from_leader(coll, coll->bytes);
	return true;
}

coll_step *const hierarchical_broadcast[] = {
	step_sync, step_deal_slices,	step_sync, step_swap_slices,
	step_sync, step_take_broadcast, step_sync, NULL,
};

static void send_to_leaders(struct coll *coll, size_t offset, size_t bytes)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	for (int i = 1; i <= hierarchy->leaders.count; i++)
		send(coll, leader_after(hierarchy, i), coll->dest + offset, coll->source, bytes);
}

static bool step_send_equal(struct coll *coll)
{
	send_to_leaders(coll, (size_t)coll->group->rank * coll->bytes, coll->bytes);
	return true;
}

static bool step_take_equal(struct coll *coll)
{
	copy_from_leader(coll, coll->bytes * (size_t)coll->group->size);
	return true;
}

coll_step *const hierarchical_fcollect[] = {
	step_sync, step_send_equal, step_sync, step_take_equal, step_sync, NULL,
};

static bool step_show_share(struct coll *coll)
{
	hierarchy_set_note(coll, coll->group->rank, coll->share);
	return true;
}

/* From here on, @share is that of all members. */
static bool step_send_unequal(struct coll *coll)
{
	const struct group *group = coll->group;
	uint64_t *shares = self_alloc(coll->call, (size_t)group->size, sizeof(*shares));
	size_t offset = 0, total = 0;

	hierarchy_get_notes(coll, shares);
	for (int rank = 0; rank < group->size; rank++) {
		offset = rank == group->rank ? total : offset;
		total = size_add(total, shares[rank]);
	}
	free(shares);
	require_symmetric(coll->call, coll->dest, total);
	send_to_leaders(coll, offset, coll->share);
	coll->share = total;
	return true;
}

static bool step_take_unequal(struct coll *coll)
{
	hierarchy_set_note(coll, coll->group->rank, 0);
	copy_from_leader(coll, coll->share);
	return true;
}

coll_step *const hierarchical_collect[] = {
	step_show_share, step_sync, step_send_unequal, step_sync, step_take_unequal,
	step_sync,	 NULL,
};

/* Folds a slice of @source over @count members, into the dest of our leader. */
static void fold_over(struct coll *coll, const int *ranks, int count, const char *source,
		      struct slice slice)
{
	size_t room = min_u64(slice.bytes, PIECE), end = slice.offset + slice.bytes;
	char *sum = room ? malloc(2 * room) : NULL;

	if (room && !sum)
		self_fail(coll->call, "out of private memory for a reduction");
	for (size_t at = slice.offset; at < end; at += room) {
		size_t bytes = min_u64(room, end - at);
		const void *so_far = move_view(coll, ranks[0], source + at, bytes, sum);

		for (int i = 1; i < count; i++, so_far = sum)
			coll->combiner->apply(
				sum, so_far,
				move_view(coll, ranks[i], source + at, bytes, sum + room), bytes);
		move_put(coll, hierarchy_leader(coll->group->hierarchy), coll->dest + at, so_far,
			 bytes);
	}
	free(sum);
}

static struct slice fold_slice(struct coll *coll, const struct rank_list *rank_list,
			       const char *source)
{
	struct slice slice = slice_of(coll->bytes, rank_list->ours, rank_list->count);

	fold_over(coll, rank_list->ranks, rank_list->count, source, slice);
	return slice;
}

static bool step_fold_host(struct coll *coll)
{
	const struct rank_list *neighbours = &coll->group->hierarchy->neighbours;

	if (neighbours->count > 1)
		fold_slice(coll, neighbours, coll->source);
	else if (coll->dest != coll->source)
		copy_bytes(coll->dest, coll->source, coll->bytes);
	return true;
}

/* Nobody else touches our slice of any leader's dest, so the result can replace the operands. */
static bool step_fold_hosts(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	struct slice slice;

	if (!hierarchy_leads(hierarchy))
		return true;
	slice = fold_slice(coll, &hierarchy->leaders, coll->dest);
	for (int i = 1; i < hierarchy->leaders.count; i++)
		send(coll, leader_after(hierarchy, i), coll->dest + slice.offset,
		     coll->dest + slice.offset, slice.bytes);
	return true;
}

static bool step_take_result(struct coll *coll)
{
	copy_from_leader(coll, coll->bytes);
	return true;
}

coll_step *const hierarchical_reduce[] = {
	step_expose, step_sync,	       step_fold_host, step_sync, step_fold_hosts,
	step_sync,   step_take_result, step_sync,      NULL,
};

static bool step_start_tree(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	coll->span = 1;
	if (hierarchy_leads(hierarchy))
		fold_over(coll, hierarchy->neighbours.ranks, hierarchy->neighbours.count,
			  coll->source, (struct slice){ 0, coll->bytes });
	return true;
}

static void fold_children(struct coll *coll)
{
	const struct rank_list *leaders = &coll->group->hierarchy->leaders;
	int ranks[TREE_HOSTS] = { 0 }, count = 0;

	for (int host = leaders->ours; count < TREE_HOSTS && host < leaders->count;
	     host += coll->span)
		ranks[count++] = leaders->ranks[host];
	fold_over(coll, ranks, count, coll->dest, (struct slice){ 0, coll->bytes });
}

/* In slices, a short vector would all fall to one leader, which would fetch from every host. */
static bool step_climb_tree(struct coll *coll)
{
	const struct group *group = coll->group;
	const struct hierarchy *hierarchy = group->hierarchy;

	for (; coll->span < hierarchy->leaders.count; coll->span *= TREE_HOSTS) {
		if (!step_sync(coll))
			return false;
		if (hierarchy_leads(hierarchy) &&
		    hierarchy->leaders.ours % (coll->span * TREE_HOSTS) == 0)
			fold_children(coll);
	}
	if (!group->rank)
		copy_bytes(group_scratch(group, coll->bytes, group->epoch), coll->dest,
			   coll->bytes);
	return true;
}

static bool step_read_result(struct coll *coll)
{
	copy_bytes(coll->dest, group_scratch(coll->group, coll->bytes, coll->group->epoch - 1),
		   coll->bytes);
	return true;
}

coll_step *const hierarchical_reduce_short[] = {
	step_expose, step_sync, step_start_tree, step_climb_tree, step_sync, step_read_result, NULL,
};

/* A scratchful at a time. Reading the members' notes would connect every PE to every other. */
void hierarchical_gather_words(struct coll *coll, uint64_t value, uint64_t *all)
{
	const int each = SCRATCH_FAR_BYTES / sizeof(value);
	struct group *group = coll->group;

	for (int first = 0; first < group->size; first += each) {
		uint64_t *scratch =
			(uint64_t *)group_scratch(group, SCRATCH_FAR_BYTES, group->epoch);

		if (group->rank >= first && group->rank < first + each)
			scratch[group->rank - first] = value;
		coll_sync(coll);
		memcpy(all + first, scratch,
		       min_u64((uint64_t)each, (uint64_t)(group->size - first)) * sizeof(value));
	}
}
