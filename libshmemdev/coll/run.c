// SPDX-License-Identifier: MIT
/* The driver, which runs a collective's steps and waits between them. */
#include "coll/fast.h"
#include "coll/straggler.h"
#include "job/death.h"
#include "job/error.h"
#include "progress/wait.h"

/* The phase of a split barrier that was over as soon as we arrived */
#define PHASE_PASSED (-1)

static bool sync_slowly(struct coll *coll)
{
	const struct group *group = coll->group;

	if (group->error)
		return true;
	if (group->open && group->open != coll)
		self_fail(
			coll->call,
			"the team is still in the barrier of %s; finish that with shmemx_barrier_wait",
			group->open->call);
	switch (group->algorithm) {
	case SYNC_FLAT:
		return barrier_flat(coll);
	case SYNC_TREE:
		return barrier_tree(coll);
	case SYNC_FAULT_TOLERANT:
		return barrier_fault_tolerant(coll);
	case SYNC_HOSTS:
		return barrier_hosts(coll);
	default:
		return barrier_dissemination(coll);
	}
}

ALWAYS_INLINE bool try_sync(struct coll *coll)
{
	if (!(likely(coll->group->flat) ? barrier_flat(coll) : sync_slowly(coll)))
		return false;
	coll->phase = 0;
	coll->group->epoch++;
	return true;
}

bool step_sync(struct coll *coll)
{
	return try_sync(coll);
}

ALWAYS_INLINE struct bell *bell_of(struct group *group)
{
	return group->algorithm <= SYNC_HOSTS ? NULL : &group->home->bell;
}

ALWAYS_INLINE void finish_step(struct coll *coll, coll_step *step, struct bell *bell)
{
	struct waiter waiter;

	if (step(coll))
		return;
	wait_begin(&waiter, &coll_wait_kind, coll->call, bell, coll);
	do {
		wait_pause(&waiter);
		coll->spinning = waiter.spins;
	} while (!step(coll));
	wait_end(&waiter);
}

ALWAYS_INLINE void run_steps(struct coll *coll, coll_step *const *steps)
{
	for (coll->step = steps; *coll->step && !coll->group->error; coll->step++)
		if (*coll->step != step_sync || !fast_try(coll))
			finish_step(coll, *coll->step, bell_of(coll->group));
}

static COLD void run_profiled(struct coll *coll, coll_step *const *steps)
{
	PROFILE_SPAN(coll->call, PROFILE_COLLECTIVE, coll->bytes);
	struct arrival arrival = straggler_arrive(coll->group);

	run_steps(coll, steps);
	straggler_blame(coll->group, arrival);
}

void coll_sync(struct coll *coll)
{
	static coll_step *const steps[] = { step_sync, NULL };

	if (has_backlog(coll->group) && backlog_intercept(coll, steps))
		return;
	if (unlikely(profile))
		run_profiled(coll, steps);
	else
		finish_step(coll, try_sync, bell_of(coll->group));
}

void coll_run(struct coll *coll, coll_step *const *steps)
{
	if (has_backlog(coll->group) && backlog_intercept(coll, steps))
		return;
	if (unlikely(profile))
		run_profiled(coll, steps);
	else
		run_steps(coll, steps);
}

static void set_open(struct group *group, struct coll *coll)
{
	group->open = coll;
	group->flat = !coll && group->algorithm == SYNC_FLAT;
}

void coll_arrive(struct coll *coll, const char *call, struct group *group)
{
	PROFILE_SPAN(call, PROFILE_COLLECTIVE, 0);

	if (profile)
		straggler_arrive(group);
	if (group->open)
		self_fail(call, "this PE has arrived already, in %s", group->open->call);
	if (has_backlog(group))
		backlog_drain(call, group);
	coll_begin(coll, call, group, COLL_BARRIER, 0, 0);
	set_open(group, coll);
	if (try_sync(coll))
		coll->phase = PHASE_PASSED;
}

int coll_await(const char *call, struct group *group, uint64_t deadline)
{
	PROFILE_SPAN(call, PROFILE_OTHER, 0);
	struct coll *coll = group->open;
	struct waiter waiter;
	int err = 0;

	if (!coll)
		self_fail(call, "this PE has not called shmemx_barrier_arrive on the team");
	wait_begin(&waiter, &coll_wait_kind, call, bell_of(group), coll);
	while (!err && coll->phase != PHASE_PASSED && !try_sync(coll))
		err = wait_pause_until(&waiter, deadline);
	wait_end(&waiter);
	if (!err)
		set_open(group, NULL);
	return err ?: group->error;
}

void coll_fail_broken(const char *call, const struct group *group)
{
	int dead = -1;

	for (int rank = group->size - 1; rank >= 0; rank--)
		if (death_of(group_peer(group, rank)->pe))
			dead = group_peer(group, rank)->pe;
	error_death(call, dead, 0);
}

static void tell(struct coll *coll, int rank)
{
	/* Pairs with the load in step_depart(). */
	fetch_add(&group_words(coll->call, coll->group, rank)->departed, 1);
	bell_ring_for(group_peer(coll->group, rank)->bell, OFFSET_SYNC);
}

/* Any member's block may be in use by any other. So all tell rank 0, which then tells all. */
static bool step_depart(struct coll *coll)
{
	struct group *group = coll->group;
	uint64_t awaited = group->rank ? 1 : (uint64_t)group->size - 1;
	bool lost = barrier_has_lost(group, 0);

	for (int rank = 1; !group->rank && rank < group->size; rank++)
		lost |= barrier_has_lost(group, rank);
	if (group->rank && !coll->phase)
		tell(coll, 0);
	coll->phase = 1;
	if (load_acquire(&group_words(coll->call, group, group->rank)->departed) != awaited)
		return barrier_gives_up(group, lost);
	for (int rank = 1; !group->rank && rank < group->size; rank++)
		tell(coll, rank);
	return true;
}

void coll_disband(const char *call, struct group *group)
{
	PROFILE_SPAN(call, PROFILE_COLLECTIVE, 0);
	struct coll coll;

	coll_begin(&coll, call, group, COLL_DESTROY, 0, 0);
	coll_sync(&coll);
	/* Across hosts, a member that has passed has had all that is written to its block. */
	if (!group->error && !group->hierarchy)
		finish_step(&coll, step_depart, NULL);
}
