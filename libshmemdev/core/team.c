// SPDX-License-Identifier: MIT
#include "core/team.h"

#include <pthread.h>
#include <stdlib.h>

#include "coll/hierarchy.h"
#include "coll/move.h"
#include "coll/tree.h"
#include "job/death.h"
#include "route/ctx.h"

/* Above this many members, with a CPU each, a tree beats N updates of one cache line. */
#define FLAT_MEMBERS 8
#define NO_SLOT UINT32_MAX
/* SHMEM_TEAM_INVALID leaves this slot free for a team that the program never sees. */
#define LIVING_SLOT 0

_Static_assert(sizeof(struct sync_words) <= SHMEM_SYNC_SIZE * sizeof(long), "pSync is ABI");

struct team team_table[SYNC_BLOCKS];
bool teams_threaded;
struct group *living_group = &team_table[(uintptr_t)SHMEM_TEAM_WORLD].group;

/* Guards @taken, for threads that split different parents at once. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static enum barrier_choice barrier_choice;
static uint32_t slots_touched;

void team_fail_stale(const char *call)
{
	self_fail(call, "the team was destroyed, or never created");
}

static uint32_t take_slot(void)
{
	uint32_t slot = 1;

	pthread_mutex_lock(&table_lock);
	while (slot < TEAM_SLOTS && team_table[slot].taken)
		slot++;
	if (slot < TEAM_SLOTS) {
		team_table[slot].taken = true;
		slots_touched = (uint32_t)max_u64(slots_touched, slot + 1);
	}
	pthread_mutex_unlock(&table_lock);
	return slot < TEAM_SLOTS ? slot : NO_SLOT;
}

static void free_slot(const char *call, uint32_t slot)
{
	struct team *team = &team_table[slot];

	if (slot != LIVING_SLOT)
		ctx_destroy_on_team(call, (shmem_team_t)(uintptr_t)slot);
	free((void *)team->group.peers);
	free(team->group.tree);
	free(team->group.hierarchy);
	pthread_mutex_lock(&table_lock);
	*team = (struct team){ 0 };
	pthread_mutex_unlock(&table_lock);
}

static struct peer *alloc_peers(const char *call, int size)
{
	struct peer *peers = aligned_alloc(_Alignof(struct peer), (size_t)size * sizeof(*peers));

	if (!peers)
		self_fail(call, "out of private memory for a team of %d PEs", size);
	return peers;
}

static enum sync_algorithm choose_algorithm(int size)
{
	if (self.survives)
		return SYNC_FAULT_TOLERANT;
	switch (barrier_choice) {
	case BARRIER_FLAT:
		return SYNC_FLAT;
	case BARRIER_DISSEMINATION:
		return SYNC_DISSEMINATION;
	case BARRIER_TREE:
		return SYNC_TREE;
	default:
		return self.oversubscribed || size <= FLAT_MEMBERS ? SYNC_FLAT : SYNC_TREE;
	}
}

/* A team needs its scratch there, whatever the routes: see hierarchical_gather_words(). */
static void span_hosts(struct group *group, struct hierarchy *hierarchy)
{
	if (!hierarchy)
		return;
	group->hierarchy = hierarchy;
	group->algorithm = SYNC_HOSTS;
	group->flat = false;
	if (group->psync)
		return;
	group->home = group_peer(group, hierarchy_leader(hierarchy))->sync;
	group->has_scratch = true;
}

static void make_live(const char *call, uint32_t slot, const struct peer *peers, int size, int rank)
{
	enum sync_algorithm algorithm = choose_algorithm(size);
	struct team *team = &team_table[slot];

	team->group = (struct group){
		.size = size,
		.rank = rank,
		.peers = peers,
		.step = 1,
		.home = peers[0].sync,
		.flat = algorithm == SYNC_FLAT,
		.algorithm = algorithm,
		.has_scratch = policy.reach == DISTANCE_SYS,
		.id = (uint64_t)peers[0].slot * (uint64_t)self.npes + (uint64_t)peers[0].pe,
		.consumed = team->consumed,
	};
	span_hosts(&team->group, hierarchy_plan(call, &team->group));
	if (team->group.algorithm == SYNC_TREE)
		team->group.tree = tree_plan(call, &team->group);
}

/* The first two slots are the predefined teams, of all PEs and of this host's. */
void teams_open(const char *call, enum barrier_choice barrier)
{
	barrier_choice = barrier;
	for (int i = 0; i < 2; i++) {
		struct peer *peers = alloc_peers(call, self.npes);
		uint32_t slot = take_slot();
		int size = 0;

		for (int pe = 0; pe < self.npes; pe++)
			if (!i || !pe_is_remote(pe))
				peer_init(&peers[size++], pe, (int)slot);
		make_live(call, slot, peers, size, i ? local_rank_of(self.rank) : self.rank);
	}
	ctx_create(SHMEM_TEAM_WORLD, world_group()->peers, self.npes, 0);
}

void teams_close(const char *call)
{
	for (uint32_t slot = 1; slot < slots_touched; slot++)
		if (team_table[slot].taken)
			free_slot(call, slot);
	free_slot(call, LIVING_SLOT);
	spreads_close();
	living_group = world_group();
}

void teams_rewind(void)
{
	for (uint32_t slot = 0; slot < slots_touched; slot++) {
		struct group *group = &team_table[slot].group;

		if (!group->size)
			continue;
		memset(window_sync_block(self.rank, (int)slot), 0, sizeof(struct sync_words));
		group->epoch = 0;
		group->open = NULL;
	}
}

static bool has_dead_member(const struct group *group)
{
	for (int rank = 0; self.deaths && rank < group->size; rank++)
		if (death_is_settled(group_peer(group, rank)->pe))
			return true;
	return false;
}

void teams_drop_dead(const char *call)
{
	struct peer *peers = alloc_peers(call, self.npes);
	int size = 0, rank = 0;

	free_slot(call, LIVING_SLOT);
	for (uint32_t slot = TEAM_SLOTS; slot < slots_touched; slot++)
		free_slot(call, slot);
	for (int pe = 0; pe < self.npes; pe++) {
		if (pe == self.rank)
			rank = size;
		if (!death_is_settled(pe))
			peer_init(&peers[size++], pe, LIVING_SLOT);
	}
	make_live(call, LIVING_SLOT, peers, size, rank);
	living_group = self.deaths ? &team_table[LIVING_SLOT].group : world_group();
	for (uint32_t slot = 1; slot < slots_touched; slot++) {
		struct group *group = &team_table[slot].group;

		group->error = has_dead_member(group) ? SHMEMX_ERR_PE_FAILED : 0;
	}
}

/* Our rank in a team of this shape, or -1. */
static int rank_in(const struct team_shape *shape, int parent_rank)
{
	int distance = parent_rank - shape->start;
	int rank = shape->size - 1;

	if (shape->ranks) {
		while (rank >= 0 && shape->ranks[rank] != parent_rank)
			rank--;
		return rank;
	}
	rank = shape->size > 1 ? distance / shape->stride : 0;
	return rank >= 0 && rank < shape->size && rank * shape->stride == distance ? rank : -1;
}

static void build(struct coll *coll, const struct team_shape *shape, const uint64_t *slots,
		  int shift)
{
	const struct group *parent = coll->group;
	struct peer *peers = alloc_peers(coll->call, shape->size);
	uint32_t slot = (uint32_t)(slots[parent->rank] >> shift);

	for (int rank = 0; rank < shape->size; rank++) {
		int in_parent =
			shape->ranks ? shape->ranks[rank] : shape->start + rank * shape->stride;

		peer_init(&peers[rank], group_peer(parent, in_parent)->pe,
			  (int)(uint32_t)(slots[in_parent] >> shift));
	}
	make_live(coll->call, slot, peers, shape->size, rank_in(shape, parent->rank));
	team_table[slot].config = shape->config;
	*shape->handle = (shmem_team_t)(uintptr_t)slot;
	self_debug(coll->call, "team %u has %d PEs", slot, shape->size);
}

/* Each member picks its own slot and tells the rest, so splits need no agreement on free ones. */
bool team_split(struct coll *coll, const struct team_shape *shapes, int count)
{
	const struct group *parent = coll->group;
	uint64_t *slots = self_alloc(coll->call, (size_t)parent->size, sizeof(*slots));
	uint32_t ours[2] = { 0 };
	int full = -1;

	for (int i = 0; i < count; i++) {
		if (rank_in(&shapes[i], parent->rank) >= 0)
			ours[i] = take_slot();
		if (ours[i] && ours[i] != NO_SLOT)
			memset(window_sync_block(self.rank, (int)ours[i]), 0,
			       hosts_are_many() ? sizeof(struct sync_block) :
						  offsetof(struct sync_block, far));
	}
	coll_gather_words(coll, ours[0] | (uint64_t)ours[1] << 32, slots);
	for (int rank = parent->size - 1; rank >= 0; rank--)
		if ((uint32_t)slots[rank] == NO_SLOT || slots[rank] >> 32 == NO_SLOT)
			full = rank;
	if (parent->error)
		full = parent->size;
	if (full == parent->rank)
		self_warn(coll->call, "a PE can be in %d teams at most; destroy some",
			  TEAM_SLOTS - 1);
	for (int i = 0; i < count; i++) {
		if (ours[i] && full < 0)
			build(coll, &shapes[i], slots, 32 * i);
		else if (ours[i] && ours[i] != NO_SLOT)
			free_slot(coll->call, ours[i]);
	}
	free(slots);
	return full < 0;
}

void team_make_hidden(const char *call, int index, const struct team_shape *shape)
{
	struct peer *peers = alloc_peers(call, shape->size);
	uint32_t slot = TEAM_SLOTS + (uint32_t)index;

	for (int rank = 0; rank < shape->size; rank++)
		peer_init(&peers[rank], shape->ranks[rank], (int)slot);
	make_live(call, slot, peers, shape->size, rank_in(shape, self.rank));
	pthread_mutex_lock(&table_lock);
	team_table[slot].taken = true;
	slots_touched = SYNC_BLOCKS;
	pthread_mutex_unlock(&table_lock);
}

void team_destroy(const char *call, struct team *team)
{
	ctx_destroy_on_team(call, (shmem_team_t)(team - team_table));
	coll_disband(call, &team->group);
	/* Until the survivors have agreed that the team is broken, one may still read our block. */
	if (!team->group.error || has_dead_member(&team->group))
		free_slot(call, (uint32_t)(team - team_table));
}

int team_rank_of(const struct team *team, int pe)
{
	const struct group *group = &team->group;

	if (pe < group->size && group->peers[pe].pe == pe)
		return pe;
	for (int rank = 0; rank < group->size; rank++)
		if (group->peers[rank].pe == pe)
			return rank;
	return -1;
}

struct group *active_subset(const char *call, struct group *storage, struct active_set set)
{
	int shift = set.size == 1 ? 0 : set.log_stride, distance = self.rank - set.start;

	if (set.start < 0 || set.size < 1 || shift < 0 || shift > 30 ||
	    set.start + ((int64_t)(set.size - 1) << shift) >= self.npes)
		self_fail(
			call,
			"PE_start %d, logPE_stride %d and PE_size %d are out of range (the job has %d PEs)",
			set.start, set.log_stride, set.size, self.npes);
	if (distance < 0 || distance % (1 << shift) || distance >> shift >= set.size)
		self_fail(
			call,
			"this PE is not in the active set of PE_start %d, logPE_stride %d and PE_size %d",
			set.start, set.log_stride, set.size);
	require_symmetric(call, set.psync, sizeof(struct sync_words));
	*storage = (struct group){
		.size = set.size,
		.rank = distance >> shift,
		.peers = &world_group()->peers[set.start],
		.step = (size_t)1 << shift,
		.psync = (struct sync_words *)set.psync,
		.id = hash_mix(hash_mix(1, symmetric_offset(set.psync, 1)), (uint64_t)set.start),
		.salt = hash_mix(hash_mix(1, (uint64_t)set.size), (uint64_t)shift) & ~ARRIVAL_MASK,
	};
	if (hosts_are_many())
		span_hosts(storage, hierarchy_of_set(call, storage));
	return storage;
}
