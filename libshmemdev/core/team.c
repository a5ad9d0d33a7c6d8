// SPDX-License-Identifier: MIT
#include "core/team.h"

#include <stdlib.h>

#include "coll/steps.h"
#include "p2p/message.h"

#define NO_SLOT UINT16_MAX

_Static_assert(sizeof(struct sync_words) <= SHMEM_SYNC_SIZE * sizeof(long), "pSync is ABI");

struct team_handles team_handles;

/* What each member of the parent tells the others in a split */
union offer {
	struct {
		uint16_t slots[2]; /* for each new team: 0 if it is no member, or NO_SLOT */
		uint32_t serial;
	};
	uint64_t word;
};

static struct team *new_team(struct job *job, const char *call)
{
	struct team *team = job_alloc_aligned(job, call, sizeof(*team));

	if (team)
		team->group = (struct group){ .job = job, .step = 1, .consumed = team->consumed };
	return team;
}

/*
 * With the lock. Gives @team the first free handle from @first on, if there is one. Communicators
 * take theirs in turn, so that a handle that is used after its end is unlikely to name another's.
 */
static bool take_handle(struct team *team, uintptr_t first)
{
	uintptr_t count = TEAM_HANDLES - first,
		  skip = team->group.job->comm ? team_handles.turn : 0;
	uintptr_t tried = 0, handle;

	while (handle = first + (skip + tried) % count, team_handles.table[handle])
		if (++tried == count)
			return false;
	team_handles.turn = team->group.job->comm ? skip + tried + 1 : team_handles.turn;
	team_handles.table[handle] = team;
	team_handles.touched = max_u64(team_handles.touched, handle + 1);
	store_relaxed(&team_handles.count, team_handles.count + 1);
	team->handle = (shmem_team_t)handle;
	return true;
}

/* NULL if there is no free slot, or after an error */
static struct team *reserve_team(struct job *job, const char *call)
{
	struct team *team = new_team(job, call);
	int slot = SLOT_SHARED + 1;
	bool found;

	pthread_mutex_lock(&team_handles.lock);
	while (slot < window_team_slots(job) && job->teams->slots[slot])
		slot++;
	found = team && slot < window_team_slots(job) && take_handle(team, SLOT_SHARED + 1);
	if (found) {
		job->teams->slots[slot] = team;
		team->slot = slot;
	}
	pthread_mutex_unlock(&team_handles.lock);
	if (found)
		return team;
	free(team);
	return NULL;
}

static void free_team(const char *call, struct team *team)
{
	if (!team)
		return;
	if (team->handle)
		ctx_destroy_on_team(call, team->handle);
	group_close(&team->group);
	pthread_mutex_lock(&team_handles.lock);
	team_handles.table[(uintptr_t)team->handle] = NULL;
	store_relaxed(&team_handles.count, team_handles.count - !!team->handle);
	team->group.job->teams->slots[team->slot] = NULL;
	pthread_mutex_unlock(&team_handles.lock);
	free((void *)team->group.peers);
	free((void *)team->group.blocks);
	free(team);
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

/* With no @parent, the shape counts in the world, and all members have the team in the same slot. */
static int build(const char *call, struct team *team, const struct team_shape *shape,
		 const struct group *parent, const union offer *offers, int which)
{
	struct group *group = &team->group;
	struct job *job = group->job;
	struct peer *peers = job_alloc_aligned(job, call, (size_t)shape->size * sizeof(*peers));
	uint64_t *blocks = job_alloc(job, call, (size_t)shape->size, sizeof(*blocks));

	group->peers = peers;
	group->blocks = blocks;
	if (!peers || !blocks)
		return JOB_FAILED;
	for (int rank = shape->size - 1; rank >= 0; rank--) {
		int index = shape->ranks ? shape->ranks[rank] : shape->start + rank * shape->stride;
		int pe = parent ? group_peer(parent, index)->pe : index;
		uint64_t serial =
			parent ? offers[index].serial + (uint64_t)which : (uint64_t)team->slot;

		peer_init(&peers[rank], job, pe);
		blocks[rank] = window_sync_block(job, pe,
						 parent ? offers[index].slots[which] : team->slot);
		if (!pe_is_remote(job, pe) && control_reach(job, call, blocks[rank]))
			return JOB_FAILED;
		group->id = serial * (uint64_t)job->npes + (uint64_t)pe;
	}
	group->size = shape->size;
	group->rank = rank_in(shape, parent ? parent->rank : job->rank);
	team->config = shape->config;
	return group_plan_team(call, group, job->teams->barrier);
}

struct group *team_make_fixed(struct job *job, const char *call, int slot,
			      const struct team_shape *shape)
{
	struct team *team = new_team(job, call);

	if (!team)
		return NULL;
	team->slot = slot;
	job->teams->slots[slot] = team;
	return build(call, team, shape, NULL, NULL, 0) ? NULL : &team->group;
}

static struct group *make_of_those(struct job *job, const char *call, int slot,
				   bool (*is_left_out)(const struct job *job, int pe))
{
	struct team_shape shape = { .ranks = job_alloc(job, call, (size_t)job->npes, sizeof(int)) };
	struct group *group;

	if (!shape.ranks)
		return NULL;
	for (int pe = 0; pe < job->npes; pe++)
		if (!is_left_out(job, pe))
			shape.ranks[shape.size++] = pe;
	group = team_make_fixed(job, call, slot, &shape);
	free(shape.ranks);
	return group;
}

int teams_open(struct job *job, const char *call, enum barrier_choice barrier)
{
	struct team **slots;
	bool named = true;

	job->teams = job_alloc(job, call, 1, sizeof(struct teams));
	if (!job->teams)
		return JOB_FAILED;
	job->teams->barrier = barrier;
	job->teams->serial = SYNC_BLOCKS;
	slots = job->teams->slots;
	job->world =
		team_make_fixed(job, call, SLOT_WORLD, &(struct team_shape){ 0, 1, job->npes });
	job->living = job->world;
	if (!job->world || !make_of_those(job, call, SLOT_SHARED, pe_is_remote))
		return JOB_FAILED;
	pthread_mutex_lock(&team_handles.lock);
	for (uintptr_t slot = SLOT_WORLD; slot <= SLOT_SHARED; slot++)
		named &= take_handle(slots[slot], job->statics ? slot : SLOT_SHARED + 1);
	pthread_mutex_unlock(&team_handles.lock);
	job->ctx = named ? ctx_create(job, slots[SLOT_WORLD]->handle, job->world->peers, job->npes,
				      0) :
			   NULL;
	if (!job->ctx)
		return job_fail(
			job, call,
			"a process can have %d teams and %d contexts at most, in all its jobs",
			TEAM_HANDLES - 1, CTX_SLOTS - 1);
	return 0;
}

int teams_prepare_to_leave(struct job *job, const char *call)
{
	bool unfinished = backlogs_poll(job, false);

	for (int slot = 0; slot < SYNC_BLOCKS; slot++) {
		const struct team *team = job->teams->slots[slot];

		unfinished |= team && team->group.open;
		if (team && team->handle)
			ctx_destroy_on_team(call, team->handle);
	}
	/* We may have arrived at its barrier, and the others would then use our buffers. */
	if (unfinished)
		return job_fail(job, call, "a collective is unfinished; wait for it first");
	return job_error(job);
}

void teams_close(struct job *job, const char *call)
{
	for (int slot = SYNC_BLOCKS - 1; job->teams && slot >= 0; slot--)
		free_team(call, job->teams->slots[slot]);
	groups_close(job);
	free(job->teams);
	job->teams = NULL;
	job->world = NULL;
	job->living = NULL;
	job->ctx = NULL;
}

void teams_rewind(struct job *job)
{
	for (int slot = 0; slot < SYNC_BLOCKS; slot++) {
		struct team *team = job->teams->slots[slot];

		if (!team)
			continue;
		memset(group_words(&team->group, team->group.rank), 0, sizeof(struct sync_words));
		if (team->group.hierarchy)
			hierarchy_rewind(&team->group);
		team->group.epoch = 0;
		team->group.unmatched = 0;
		team->group.unreceived = 0;
		if (team->group.open)
			fetch_add(&team->group.slow, -1);
		team->group.open = NULL;
	}
}

static bool has_dead_member(const struct group *group)
{
	for (int rank = 0; group->job->deaths && rank < group->size; rank++)
		if (death_is_settled(group->job, group_peer(group, rank)->pe))
			return true;
	return false;
}

int teams_drop_dead(struct job *job, const char *call)
{
	job->living = job->world;
	for (int slot = 0; slot < SYNC_BLOCKS; slot++) {
		struct team *team = job->teams->slots[slot];

		if (team && !team->handle)
			free_team(call, team);
		else if (team)
			team->group.error =
				has_dead_member(&team->group) ? SHMEMX_ERR_PE_FAILED : 0;
	}
	if (job->deaths)
		job->living = make_of_those(job, call, SLOT_LIVING, death_is_settled) ?: job->world;
	return job_error(job);
}

uint64_t *team_allgather(struct coll *coll, uint64_t word)
{
	uint64_t *all =
		job_alloc(coll->group->job, coll->call, (size_t)coll->group->size, sizeof(*all));

	if (all && !coll_allgather_words(coll, word, all))
		return all;
	free(all);
	return NULL;
}

int team_vote(struct coll *coll, bool yes, int *first)
{
	uint64_t *votes = team_allgather(coll, yes);

	*first = -1;
	if (!votes)
		return job_error(coll->group->job) ?: group_error(coll->group);
	for (int rank = coll->group->size - 1; rank >= 0; rank--)
		if (votes[rank])
			*first = group_peer(coll->group, rank)->pe;
	free(votes);
	return 0;
}

/* Whether every member has found a slot. The first that has not says so. */
static bool all_have_slots(const struct coll *coll, const union offer *offers)
{
	int slots = window_team_slots(coll->group->job);

	for (int rank = 0; rank < coll->group->size; rank++) {
		if (offers[rank].slots[0] != NO_SLOT && offers[rank].slots[1] != NO_SLOT)
			continue;
		if (rank == coll->group->rank)
			job_warn(coll->group->job, coll->call,
				 "a PE can be in %d teams at most; destroy some%s", slots - 1,
				 slots < SLOT_LEVELS ? ", or raise ulimit -v and -f" : "");
		return false;
	}
	return true;
}

static void clear_block(struct job *job, const char *call, int slot)
{
	uint64_t block = window_sync_block(job, job->rank, slot);
	/* Only across hosts does a scratch have to start as zeros. */
	size_t bytes =
		job->hosts.count > 1 ? sizeof(struct sync_block) : offsetof(struct sync_block, far);

	if (!control_reach(job, call, block))
		memset(symmetric_address(job, block), 0, bytes);
}

/* Each member picks its own slot and tells the rest, so splits need no agreement on free ones. */
int team_split(struct coll *coll, const struct team_shape *shapes, int count)
{
	const struct group *parent = coll->group;
	struct job *job = parent->job;
	union offer ours = { .serial = fetch_add(&job->teams->serial, 2) }, *offers;
	struct team *teams[2] = { NULL };
	bool made;

	wait_prepare();
	for (int i = 0; i < count; i++) {
		if (rank_in(&shapes[i], parent->rank) < 0)
			continue;
		teams[i] = reserve_team(job, coll->call);
		ours.slots[i] = teams[i] ? (uint16_t)teams[i]->slot : NO_SLOT;
		if (teams[i])
			clear_block(job, coll->call, teams[i]->slot);
	}
	offers = job_error(job) ? NULL : (union offer *)team_allgather(coll, ours.word);
	made = offers && all_have_slots(coll, offers);
	for (int i = 0; i < count; i++) {
		if (made && teams[i] &&
		    !build(coll->call, teams[i], &shapes[i], parent, offers, i)) {
			*shapes[i].handle = teams[i]->handle;
			job_debug(job, coll->call, "team %zu has %d PEs", (size_t)teams[i]->handle,
				  shapes[i].size);
		} else {
			free_team(coll->call, teams[i]);
		}
	}
	free(offers);
	return job_error(job) ?: made ? 0 : -1;
}

/* Whether the members' sum of @count is 0. It is false after an error, too. */
static bool is_balanced(struct coll *coll, const uint64_t *count)
{
	uint64_t *counts = team_allgather(coll, load_relaxed(count)), sum = !counts;

	for (int rank = 0; counts && rank < coll->group->size; rank++)
		sum += counts[rank];
	free(counts);
	return !sum;
}

int team_destroy(const char *call, struct team *team)
{
	struct group *group = &team->group;
	struct coll coll;
	bool matched;

	wait_prepare();
	if (ctx_destroy_on_team(call, team->handle))
		return JOB_FAILED;
	coll_begin(&coll, call, group, COLL_DESTROY, 0, 0);
	matched =
		is_balanced(&coll, &group->unmatched) ||
		(is_balanced(&coll, &group->unreceived) &&
		 !messages_match(group->job, call, group) && is_balanced(&coll, &group->unmatched));
	if (!job_error(group->job) && !group_error(group) &&
	    !messages_drain(group->job, call, group, matched))
		coll_depart(&coll);
	/* Until the survivors have agreed that the team is broken, one may still read our block. */
	if (!job_error(group->job) && (!group_error(group) || has_dead_member(group))) {
		free_team(call, team);
		return 0;
	}
	return job_error(group->job);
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

static int check_set(struct job *job, const char *call, struct active_set set, int shift)
{
	int distance = job->rank - set.start;

	if (set.start < 0 || set.size < 1 || shift < 0 || shift > 30 ||
	    set.start + ((int64_t)(set.size - 1) << shift) >= job->npes)
		return job_fail(
			job, call,
			"PE_start %d, logPE_stride %d and PE_size %d are out of range (the job has %d PEs)",
			set.start, set.log_stride, set.size, job->npes);
	if (distance < 0 || distance % (1 << shift) || distance >> shift >= set.size)
		return job_fail(
			job, call,
			"this PE is not in the active set of PE_start %d, logPE_stride %d and PE_size %d",
			set.start, set.log_stride, set.size);
	return 0;
}

struct group *active_subset(struct job *job, const char *call, struct group *storage,
			    struct active_set set)
{
	int shift = set.size == 1 ? 0 : set.log_stride;
	uint64_t offset;

	if (check_set(job, call, set, shift) ||
	    require_symmetric(job, call, set.psync, sizeof(struct sync_words), &offset))
		return NULL;
	for (int rank = 0; !job->segments[segment_of(offset)].everywhere && rank < set.size; rank++)
		if (!peer_check(job, call, set.start + (rank << shift), set.psync,
				sizeof(struct sync_words), WRITING))
			return NULL;
	*storage = (struct group){
		.size = set.size,
		.rank = (job->rank - set.start) >> shift,
		.job = job,
		.peers = &job->world->peers[set.start],
		.step = (size_t)1 << shift,
		.psync = (struct sync_words *)set.psync,
		.id = hash_mix(hash_mix(1, offset), (uint64_t)set.start),
		.salt = hash_mix(hash_mix(1, (uint64_t)set.size), (uint64_t)shift) & ~ARRIVAL_MASK,
	};
	return group_plan_set(call, storage) ? NULL : storage;
}
