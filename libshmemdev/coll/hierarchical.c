// SPDX-License-Identifier: MIT
/*
 * Broadcasts and collects across hosts that do not take the relay: those of active sets, and the
 * longest. Data crosses to each host once, into its leader's buffer, and the other members copy it
 * from there.
 */
#include <stdlib.h>

#include "coll/steps.h"

void send_to_member(struct coll *coll, int rank, void *dest, const void *source, size_t bytes)
{
	move_by(coll, rank,
		&(struct op){ OP_PUT, .dest = dest, source, bytes,
			      .nonblocking = group_peer(coll->group, rank)->remote });
}

void copy_from_leader(struct coll *coll, size_t bytes)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	if (hierarchy->local_rank && bytes)
		move_get(coll, leader_after(hierarchy, 0), coll->dest, coll->dest, bytes);
}

/* Each other host gets a slice, so the root sends one copy however many there are. */
static bool step_deal_slices(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	int others = hierarchy->hosts - 1;

	if (coll->group->rank != coll->root)
		return true;
	for (int i = 0; i < others; i++) {
		struct slice slice = slice_of(coll->bytes, i, others);

		send_to_member(coll, leader_after(hierarchy, i + 1), coll->dest + slice.offset,
			       coll->source + slice.offset, slice.bytes);
	}
	for (int i = 0; i < host_size(hierarchy, hierarchy->host); i++)
		if (i != hierarchy->local_rank || coll->to_root)
			move_put(coll, host_member(hierarchy, hierarchy->host, i), coll->dest,
				 coll->source, coll->bytes);
	return true;
}

static bool step_swap_slices(struct coll *coll)
{
	const struct group *group = coll->group;
	const struct hierarchy *hierarchy = group->hierarchy;
	int hosts = hierarchy->hosts;
	int root_after = (host_of_member(group, coll->root) + hosts - hierarchy->host) % hosts;
	struct slice slice;

	if (!root_after || hierarchy->local_rank)
		return true;
	slice = slice_of(coll->bytes, hosts - root_after - 1, hosts - 1);
	for (int i = 1; i < hosts; i++)
		if (i != root_after)
			send_to_member(coll, leader_after(hierarchy, i), coll->dest + slice.offset,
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

/* Leaves the length of all shares in @aux, for the last step. */
static void send_to_leaders(struct coll *coll, size_t offset, size_t total)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	for (int i = 1; i <= hierarchy->hosts; i++)
		send_to_member(coll, leader_after(hierarchy, i), coll->dest + offset, coll->source,
			       coll->bytes);
	coll->aux = total;
}

static bool step_send_equal(struct coll *coll)
{
	send_to_leaders(coll, coll->bytes * (size_t)coll->group->rank,
			coll->bytes * (size_t)coll->group->size);
	return true;
}

static bool step_take_shares(struct coll *coll)
{
	aux_set(coll, coll->group->rank, 0);
	copy_from_leader(coll, coll->aux);
	return true;
}

coll_step *const hierarchical_fcollect[] = {
	step_sync, step_send_equal, step_sync, step_take_shares, step_sync, NULL,
};

static bool step_show_share(struct coll *coll)
{
	aux_set(coll, coll->group->rank, coll->bytes);
	return true;
}

static bool step_send_unequal(struct coll *coll)
{
	struct group *group = coll->group;
	uint64_t *shares = job_alloc(group->job, coll->call, (size_t)group->size, sizeof(*shares));
	size_t offset = 0, total = 0;

	if (!shares)
		return group_break(group, JOB_FAILED);
	aux_get_all(coll, shares);
	for (int rank = 0; rank < group->size; rank++) {
		offset = rank == group->rank ? total : offset;
		total = size_add(total, shares[rank]);
	}
	free(shares);
	if (group_error(group))
		return true;
	if (require_share(coll, offset, total))
		return group_break(group, JOB_FAILED);
	send_to_leaders(coll, offset, total);
	return true;
}

coll_step *const hierarchical_collect[] = {
	step_show_share, step_sync, step_send_unequal, step_sync, step_take_shares, step_sync, NULL,
};
