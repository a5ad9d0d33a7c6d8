// SPDX-License-Identifier: MIT
/* What is chosen once for each group: its barrier, and the hierarchy or tree that this needs. */
#include <stdlib.h>

#include "coll/barrier.h"
#include "coll/mirror.h"
#include "mem/pull.h"

/* Also for a group on one host. NULL after an error. */
static struct hierarchy *make_hierarchy(const char *call, const struct group *group)
{
	struct job *job = group->job;
	size_t hosts = (size_t)job->hosts.count, words = (size_t)group->size + hosts + 1;
	struct hierarchy *hierarchy =
		job_alloc(job, call, 1, sizeof(*hierarchy) + words * sizeof(int));
	/* For each host of the job: 1 + its number in the group, and how many members have a place */
	struct {
		int number, placed;
	} *seen = hierarchy ? job_alloc(job, call, hosts, sizeof(*seen)) : NULL;

	if (!seen) {
		free(hierarchy);
		return NULL;
	}
	hierarchy->ranks = (int *)(hierarchy + 1);
	hierarchy->first = hierarchy->ranks + group->size;
	for (int rank = 0; rank < group->size; rank++) {
		int *number = &seen[host_of(job, group_peer(group, rank)->pe)].number;

		*number = *number ?: ++hierarchy->hosts;
		hierarchy->first[*number]++;
	}
	for (int host = 0; host < hierarchy->hosts; host++)
		hierarchy->first[host + 1] += hierarchy->first[host];
	for (int rank = 0; rank < group->size; rank++) {
		__auto_type host = &seen[host_of(job, group_peer(group, rank)->pe)];

		if (rank == group->rank) {
			hierarchy->host = host->number - 1;
			hierarchy->local_rank = host->placed;
		}
		hierarchy->ranks[hierarchy->first[host->number - 1] + host->placed++] = rank;
	}
	free(seen);
	hierarchy->consecutive = true;
	for (int rank = 0; rank < group->size; rank++)
		hierarchy->consecutive &= hierarchy->ranks[rank] == rank;
	return hierarchy;
}

int host_of_member(const struct group *group, int rank)
{
	int wanted = host_of(group->job, group_peer(group, rank)->pe), host = 0;

	while (host_of(group->job, group_peer(group, host_member(group->hierarchy, host, 0))->pe) !=
	       wanted)
		host++;
	return host;
}

static bool spans_hosts(const struct group *group)
{
	for (int rank = 0; group->job->hosts.count > 1 && rank < group->size; rank++)
		if (group_peer(group, rank)->remote)
			return true;
	return false;
}

static const struct barrier_ops *choose_barrier(const struct group *group,
						enum barrier_choice choice)
{
	static const struct barrier_ops *const asked[] = {
		[BARRIER_FLAT] = &flat_barrier,
		[BARRIER_DISSEMINATION] = &dissemination_barrier,
		[BARRIER_TREE] = &tree_barrier,
	};

	if (group->hierarchy && group->job->survives)
		return group->psync ? &unconfirmed_barrier : &confirmed_barrier;
	if (group->hierarchy)
		return &hierarchical_barrier;
	if (group->psync)
		return &dissemination_barrier;
	if (group->job->survives)
		return &fault_tolerant_barrier;
	if (choice != BARRIER_AUTO)
		return asked[choice];
	return group->job->oversubscribed ||
			       (uint64_t)group->size <= group->job->tuning.flat_barrier_pes ?
		       &flat_barrier :
		       &tree_barrier;
}

/* Where the stage may not fit a ulimit, or the team the stage, only what cannot do without it takes it. */
static bool prefers_relay(const struct group *group)
{
	return group->hierarchy && !group->job->window->plan.cramped &&
	       group->size <= relay_most_lanes(group->job);
}

int group_plan_team(const char *call, struct group *group, enum barrier_choice choice)
{
	struct job *job = group->job;

	group->hierarchy = spans_hosts(group) ? make_hierarchy(call, group) : NULL;
	if (job_error(job))
		return JOB_FAILED;
	group->barrier = choose_barrier(group, choice);
	group->slow = (group->barrier != &flat_barrier) + !!job->profiler;
	group->home = (struct sync_block *)group_words(
		group, group->hierarchy ? leader_after(group->hierarchy, 0) : 0);
	/* Across hosts a team cannot do without: see coll_allgather_words(). */
	group->has_scratch = group->hierarchy || job->reach == REACH_ALL;
	group->staged_from = prefers_relay(group) ? 0 : OFFSET_PRIVATE;
	group->tree = group->barrier == &tree_barrier ? tree_plan(call, group) : NULL;
	group->tree_bytes = group->tree && group->has_scratch && group->size > 1 ? SIZE_MAX : 0;
	return job_error(job);
}

/* Threads that race may both add the same set's, which does no harm. */
static struct hierarchy *hierarchy_of_set(const char *call, const struct group *group)
{
	struct hierarchy **kept = &group->job->set_hierarchies, *hierarchy = load_acquire(kept);

	for (; hierarchy; hierarchy = hierarchy->next)
		if (hierarchy->start == group->peers->pe && hierarchy->size == group->size &&
		    hierarchy->step == group->step)
			return hierarchy;
	hierarchy = make_hierarchy(call, group);
	if (!hierarchy)
		return NULL;
	hierarchy->start = group->peers->pe;
	hierarchy->size = group->size;
	hierarchy->step = group->step;
	while (!compare_exchange(kept, &hierarchy->next, hierarchy))
		continue;
	return hierarchy;
}

int group_plan_set(const char *call, struct group *group)
{
	group->hierarchy = spans_hosts(group) ? hierarchy_of_set(call, group) : NULL;
	group->barrier = choose_barrier(group, BARRIER_AUTO);
	group->slow = 1;
	group->staged_from = OFFSET_PRIVATE;
	return job_error(group->job);
}

int group_first_gone(const struct group *group, const int *ranks, int count)
{
	for (int i = 0; i < (ranks ? count : group->size); i++) {
		int pe = group_peer(group, ranks ? ranks[i] : i)->pe;

		if (departure_of(group->job, pe))
			return pe;
	}
	return -1;
}

int group_missing(const struct group *group, int rank)
{
	bool some_stay = false;
	int last = -1;

	if (!job_has_departures(group->job))
		return -1;
	if (rank != SHMEMX_ANY_PE)
		return group_first_gone(group, &rank, 1);
	for (int i = 1; i < group->size; i++) {
		enum departure how;

		last = group_peer(group, rank_after(group, i))->pe;
		how = departure_of(group->job, last);
		if (how > PE_LEFT)
			return last;
		some_stay |= !how;
	}
	return some_stay ? -1 : last;
}

void hierarchy_rewind(struct group *group)
{
	struct sync_block *ours = (struct sync_block *)group_words(group, group->rank);

	memset(group->consumed, 0, SYNC_ROUNDS * sizeof(*group->consumed));
	group->hierarchy->scratch_used = 0;
	memset(ours->near, 0, sizeof(ours->near));
	memset(ours->far, 0, sizeof(ours->far));
	/* Opening it takes a barrier, which only some members may have reached. */
	free(group->stage);
	group->stage = NULL;
}

void group_close(struct group *group)
{
	backlog_release(group);
	mirror_release(group);
	pull_end_lease(group->job, &group->region);
	free(group->stage);
	free(group->tree);
	free(group->hierarchy);
}

void groups_close(struct job *job)
{
	for (struct hierarchy *kept; (kept = job->set_hierarchies); free(kept))
		job->set_hierarchies = kept->next;
	for (struct queue *queue; (queue = job->backlogs); queue_close(queue))
		job->backlogs = queue->next;
}
