// SPDX-License-Identifier: MIT
/* The driver, which runs a collective's steps and waits between them; and the steps that all share. */
#include "coll/barrier.h"
#include "coll/planner.h"
#include "coll/relay.h"
#include "mem/pull.h"

/* The phase of a split barrier that was over as soon as we arrived */
#define PHASE_PASSED (-1)
/* For the profile: a shorter wait, for each member, is not worth finding the member that came last. */
#define WORTH_A_LOOK 500

/* Returns whether the barrier is over, as what a member did before it went may yet end it. */
static COLD bool pass_despite_departures(struct coll *coll, const struct barrier_ops *barrier)
{
	struct group *group = coll->group;
	int phase, pe;

	coll->spinning = false;
	do {
		phase = coll->phase;
		pe = barrier->misses ? barrier->misses(coll) : group_first_gone(group, NULL, 0);
		if (pe < 0)
			return false;
		if (barrier->pass(coll))
			return true;
	} while (coll->phase != phase);
	return group_break(group, job_fail_without(group->job, coll->call, pe));
}

ALWAYS_INLINE bool pass(struct coll *coll, const struct barrier_ops *const *barrier)
{
	struct group *group = coll->group;

	if (unlikely(group->open) && group->open != coll && !group_error(group))
		group_break(
			group,
			job_fail(
				group->job, coll->call,
				"the team is still in the barrier of %s; finish that with shmemx_barrier_wait",
				group->open->call));
	return group_error(group) || (*barrier)->pass(coll) ||
	       (job_has_departures(group->job) && pass_despite_departures(coll, *barrier));
}

bool coll_pass(struct coll *coll, const struct barrier_ops *barrier)
{
	const struct barrier_ops *whole = coll->group->barrier;

	return pass(coll, &barrier) || (whole->gives_up && whole->gives_up(coll));
}

bool step_sync(struct coll *coll)
{
	struct group *group = coll->group;

	if (!pass(coll, &group->barrier))
		return false;
	if (group_is_disputed(group) && !group_error(group)) {
		if (coll->lenient)
			coll->result = COLL_DISPUTED;
		else
			coll_fail_mismatch(coll);
	}
	coll->phase = 0;
	group->epoch++;
	return true;
}

coll_step *const steps_of_barrier[] = { step_sync, NULL };

void group_wake(const struct group *group)
{
	bell_ring(&group->home->bell);
	/* A progress thread watches several teams, and so sleeps on its PE's bell. */
	for (int rank = 0; rank < group->size; rank++)
		bell_ring_for(group_peer(group, rank)->bell, OFFSET_SYNC);
}

/* The program gets its buffers back with the error, so no member may read them any longer. */
static COLD int give_up(struct group *group, int err)
{
	pull_end_lease(group->job, &group->region);
	return err;
}

static int wait_for_step(struct coll *coll, const char *call, coll_step *step, struct bell *bell,
			 uint64_t deadline)
{
	struct waiter waiter;
	int err;

	wait_begin(&waiter, coll->group->job, &coll_wait_kind, call, bell, coll);
	do {
		err = deadline == SHMEMX_NO_DEADLINE ? wait_pause(&waiter) :
						       wait_pause_until(&waiter, deadline);
		coll->spinning = waiter.spins && !err;
	} while (!err && !step(coll));
	wait_end(&waiter);
	coll->spinning = false;
	if (err == JOB_FAILED)
		group_break(coll->group, err);
	return err;
}

static struct bell *bell_of(const struct group *group)
{
	return group->barrier->on_own_bell ? NULL : &group->home->bell;
}

ALWAYS_INLINE int run_steps(struct coll *coll, uint64_t deadline, bool fast)
{
	struct group *group = coll->group;

	for (coll_step *step; (step = *coll->step) && !group_error(group); coll->step++) {
		int err;

		if ((fast && step == step_sync && fast_pass(coll)) || step(coll))
			continue;
		err = wait_for_step(coll, coll->call, step, bell_of(group), deadline);
		if (err)
			return err == SHMEMX_ERR_TIMEOUT ? err : give_up(group, err);
	}
	return group_error(group) ? give_up(group, group_error(group)) : coll->result;
}

static void set_deadline(struct coll *coll, uint64_t deadline)
{
	coll->deadline = deadline == SHMEMX_NO_DEADLINE ? 0 : max_u64(deadline, 1);
}

/* Steps that use other members' buffers do so between two barriers, with plain puts and gets. */
bool coll_ignores_deadlines(const struct coll *coll)
{
	coll_step *const *step = coll->step;

	if (!coll->group->hierarchy || step == relayed_steps)
		return false;
	while (*step && *step != step_sync)
		step++;
	return !*step || (step[1] && step[2]);
}

bool coll_advance(struct coll *coll, coll_step *last, bool hurried)
{
	set_deadline(coll, hurried ? 0 : SHMEMX_NO_DEADLINE);
	while (*coll->step && !group_error(coll->group) && (*coll->step)(coll))
		if (*coll->step++ == last)
			break;
	if (group_error(coll->group))
		return give_up(coll->group, group_error(coll->group));
	return !*coll->step;
}

/* Tells the other members when we came, under a key that names the collective. Returns the key. */
static uint64_t note_arrival(const struct group *group, uint64_t now)
{
	struct profile_clues *clues = &group->job->shared->clues;
	size_t slot = fetch_add(&group->job->profiler->arrivals, 1) % ARRAY_SIZE(clues->arrivals);
	uint64_t key = hash_mix(hash_mix(1, group->id), group->epoch);

	/* The barrier publishes these. */
	store_relaxed(&clues->arrivals[slot].time, now);
	store_relaxed(&clues->arrivals[slot].key, key);
	return key;
}

/* Charges the time that we have @stalled to the member that came last. */
static void blame_straggler(const struct group *group, uint64_t key, uint64_t came,
			    uint64_t stalled)
{
	uint64_t latest = came;
	int last = -1;

	if (stalled < WORTH_A_LOOK * (uint64_t)group->size)
		return;
	for (int rank = 0; rank < group->size; rank++) {
		int pe = group_peer(group, rank)->pe;
		struct profile_clues *clues = &record_of(group->job, pe)->clues;

		for (size_t slot = 0; slot < ARRAY_SIZE(clues->arrivals); slot++) {
			uint64_t time = load_relaxed(&clues->arrivals[slot].time);

			if (load_relaxed(&clues->arrivals[slot].key) == key && time > latest) {
				latest = time;
				last = pe;
			}
		}
	}
	profile_blame(group->job, last, min_u64(stalled, latest - came));
}

int coll_finish(struct coll *coll, uint64_t deadline)
{
	bool profiled = coll->group->job->profiler;
	uint64_t came = profiled ? clock_now() : 0, stalled = profiled ? profile_stall(0) : 0;
	uint64_t key = profiled ? note_arrival(coll->group, came) : 0;
	int err;

	set_deadline(coll, deadline);
	err = run_steps(coll, deadline, false);
	if (profiled)
		blame_straggler(coll->group, key, came, profile_stall(0) - stalled);
	return err;
}

static int wait_for_backlog(const char *call, const struct group *group)
{
	return group->backlog ? request_wait(call, queue_end(group->backlog)) : 0;
}

static NOINLINE int run_slowly(struct coll *coll)
{
	PROFILE_SPAN(coll->group->job, coll->call, PROFILE_COLLECTIVE, coll->bytes);

	return wait_for_backlog(coll->call, coll->group) ?: coll_finish(coll, SHMEMX_NO_DEADLINE);
}

int coll_run(struct coll *coll)
{
	return fast_applies(coll->group) ? run_steps(coll, SHMEMX_NO_DEADLINE, true) :
					   run_slowly(coll);
}

int coll_sync(struct coll *coll)
{
	coll->step = steps_of_barrier;
	return coll_run(coll);
}

int coll_barrier(const char *call, struct group *group, enum coll_op op, uint64_t detail)
{
	struct coll coll;

	coll_begin(&coll, call, group, op, 0, detail);
	return job_error(group->job) ?: coll_sync(&coll);
}

int plan_barrier(struct coll *coll)
{
	coll_begin(coll, coll->call, coll->group, COLL_BARRIER, 0, 0);
	coll->step = steps_of_barrier;
	return 0;
}

const struct planner ordinary_planner = {
	.plans = {
		[COLL_BARRIER] = plan_barrier,
		[COLL_BROADCAST] = plan_broadcast,
		[COLL_COLLECT] = plan_collect,
		[COLL_FCOLLECT] = plan_fcollect,
		[COLL_GATHER] = plan_gather,
		[COLL_SCATTER] = plan_scatter,
		[COLL_ALLTOALL] = plan_alltoall,
		[COLL_ALLTOALLS] = plan_alltoalls,
		[COLL_ALLTOALLV] = plan_alltoallv,
		[COLL_ALLGATHERV] = plan_allgatherv,
		[COLL_REDUCE... COLL_EXSCAN] = plan_reduce,
	},
	.unplanned_bytes = SCRATCH_FAR_BYTES,
};

const struct planner *planner = &ordinary_planner;

int coll_init(struct coll *coll, struct group *group)
{
	coll_bind(coll, group);
	return coll_plan_bound(coll);
}

int coll_arrive(struct coll *coll, const char *call, struct group *group)
{
	PROFILE_SPAN(group->job, call, PROFILE_COLLECTIVE, 0);

	if (group->open)
		return job_fail(group->job, call, "this PE has arrived already, in %s",
				group->open->call);
	if (job_error(group->job) || wait_for_backlog(call, group))
		return JOB_FAILED;
	if (group->job->profiler)
		note_arrival(group, clock_now());
	coll_begin(coll, call, group, COLL_BARRIER, 0, 0);
	group->open = coll;
	fetch_add(&group->slow, 1);
	if (step_sync(coll))
		coll->phase = PHASE_PASSED;
	return job_error(group->job);
}

int coll_await(const char *call, struct group *group, uint64_t deadline)
{
	PROFILE_SPAN(group->job, call, PROFILE_OTHER, 0);
	struct coll *coll = group->open;
	int err = 0;

	if (!coll)
		return job_fail(group->job, call,
				"this PE has not called shmemx_barrier_arrive on the team");
	set_deadline(coll, deadline);
	if (coll->phase != PHASE_PASSED && !step_sync(coll))
		err = wait_for_step(coll, call, step_sync, bell_of(group), deadline);
	if (err)
		return err;
	group->open = NULL;
	fetch_add(&group->slow, -1);
	return group_error(group);
}

int coll_raise(const char *call, const struct group *group, int err)
{
	int dead = -1;

	if (err != SHMEMX_ERR_PE_FAILED)
		return err;
	for (int rank = group->size - 1; rank >= 0; rank--)
		if (death_of(group->job, group_peer(group, rank)->pe))
			dead = group_peer(group, rank)->pe;
	return job_lost_pe(group->job, call, dead, 0);
}

static void tell_departure(const struct group *group, int rank)
{
	/* Pairs with the load in step_depart(). */
	fetch_add(&group_words(group, rank)->departed, 1);
	bell_ring_for(group_peer(group, rank)->bell, OFFSET_SYNC);
}

/* Any member's block may be in use by any other. So all tell rank 0, which then tells all. */
static bool step_depart(struct coll *coll)
{
	struct group *group = coll->group;
	int others = group->rank ? 0 : group->size - 1;
	bool lost = false;
	int gone = -1;

	for (int rank = 0; rank <= others; rank++) {
		lost |= pe_is_lost(group->job, group_peer(group, rank)->pe);
		gone = gone < 0 ? group_missing(group, rank) : gone;
	}
	if (group->rank && !coll->phase)
		tell_departure(group, 0);
	coll->phase = 1;
	if (load_acquire(&group_words(group, group->rank)->departed) !=
	    (group->rank ? 1 : (uint64_t)others))
		return gone >= 0 ?
			       group_break(group, job_fail_without(group->job, coll->call, gone)) :
			       lost && group_break(group, SHMEMX_ERR_PE_FAILED);
	for (int rank = 1; rank <= others; rank++)
		tell_departure(group, rank);
	return true;
}

int coll_depart(struct coll *coll)
{
	/* Across hosts, a plain barrier reads no other member's block, and ends all writes to ours. */
	if (coll->group->hierarchy)
		return coll_sync(coll);
	if (!step_depart(coll))
		wait_for_step(coll, coll->call, step_depart, NULL, SHMEMX_NO_DEADLINE);
	return group_error(coll->group);
}

void share_part(struct coll *coll, int index, int count)
{
	struct slice part = slice_of(coll->slice.bytes, index, count);

	part.offset += coll->slice.offset;
	coll->each_piece(coll, part);
}

void move_by(struct coll *coll, int rank, struct op *op)
{
	struct group *group = coll->group;
	int err;

	op->call = coll->call;
	move_count(coll, rank, op->bytes * (op->strides ? op->strides->blocks : 1));
	err = route_to(group->job, group_peer(group, rank), op);
	if (err)
		group_break(group, err);
}

void move_slowly(struct coll *coll, int rank, enum op_kind kind, void *dest, const void *source,
		 size_t bytes)
{
	move_by(coll, rank, &(struct op){ kind, .dest = dest, source, bytes });
}

static char *share_of(const struct group *group, int rank, size_t bytes, uint64_t epoch)
{
	return scratch_of_shares(group, bytes, epoch) + bytes * (size_t)rank;
}

bool step_post(struct coll *coll)
{
	const struct group *group = coll->group;

	copy_bytes(share_of(group, group->rank, coll->bytes, group->epoch), coll->source,
		   coll->bytes);
	return true;
}

bool step_post_blocks(struct coll *coll)
{
	const struct group *group = coll->group;
	size_t all = coll->bytes * (size_t)(group->size - 1);
	size_t before = coll->bytes * (size_t)group->rank;
	char *share = share_of(group, group->rank, all, group->epoch);

	copy_bytes(share, coll->source, before);
	copy_bytes(share + before, coll->source + before + coll->bytes, all - before);
	return true;
}

const char *scratch_block_from(const struct coll *coll, int rank)
{
	const struct group *group = coll->group;

	if (rank == group->rank)
		return coll->source + coll->bytes * (size_t)rank;
	return share_of(group, rank, coll->bytes * (size_t)(group->size - 1), group->epoch - 1) +
	       coll->bytes * (size_t)(group->rank - (rank < group->rank));
}
