// SPDX-License-Identifier: MIT
/*
 * A team's backlog is the request queue of its non-blocking and on-stream collectives. Only the
 * first can run, by whichever thread claims it: one that tests or waits, a stream's, or the progress
 * thread. The queue's lock guards the list and the claim, and is not held while steps run.
 *
 * Across hosts, a thread with a deadline is hurried, and so is one that only starts or tests. It leaves
 * to the others a collective whose steps would keep it waiting for a member that is stopped.
 *
 * The job keeps its backlogs in a list that only grows. A destroyed team's goes to a later team.
 */
#include "coll/steps.h"
#include "mem/region.h"

struct posted {
	struct request request;
	uint64_t after; /* a request of a stream, which must be complete first */
	bool claimed, ignores_deadlines;
	struct coll coll;
};

/*
 * Claims the first collective if it can run, and is no later than the request @id. If it waits for a
 * stream, gives that request as @after. One that has failed anyway need not wait.
 */
static struct posted *claim(struct queue *queue, uint64_t id, bool hurried, uint64_t *after)
{
	struct posted *first;

	*after = 0;
	pthread_mutex_lock(&queue->lock);
	first = (struct posted *)queue->first;
	if (first && (first->claimed || first->request.id > id || job_error(queue->job) ||
		      (hurried && first->ignores_deadlines)))
		first = NULL;
	if (first && !request_is_done(first->after) && !group_error(first->coll.group)) {
		*after = first->after;
		first = NULL;
	}
	if (first)
		first->claimed = true;
	pthread_mutex_unlock(&queue->lock);
	return first;
}

/* With the lock, which backlog_release() takes before the group goes. */
static void complete(struct queue *queue, struct posted *posted)
{
	struct group *group = posted->coll.group;

	request_complete(queue, group_error(group) ?: posted->coll.result);
	/* Hands the group's state to the next caller, which acquires it in fast_applies(). */
	fetch_add(&group->slow, -1);
}

/* After an error of the job a collective stays open, so that nobody takes it for a success. */
static void release(struct queue *queue, struct posted *posted, bool over, bool by_progress_thread)
{
	struct job *job = posted->coll.group->job;
	bool left;

	pthread_mutex_lock(&queue->lock);
	if (over && group_error(posted->coll.group) != JOB_FAILED)
		complete(queue, posted);
	else
		posted->claimed = false;
	left = queue->first;
	pthread_mutex_unlock(&queue->lock);
	if (!left)
		return;
	/* A bell needs a sequentially consistent operation before it, and an unlock is none. */
	full_fence();
	bell_ring(&queue->bell);
	if (!by_progress_thread)
		bell_ring_for(&job->shared->bell, OFFSET_SYNC);
}

static int finish(struct queue *queue, struct posted *posted, uint64_t deadline)
{
	PROFILE_SPAN(queue->job, posted->coll.call, PROFILE_COLLECTIVE, 0);
	int err;

	profile_uncount();
	err = coll_finish(&posted->coll, deadline);
	release(queue, posted, err != SHMEMX_ERR_TIMEOUT, false);
	return err == SHMEMX_ERR_TIMEOUT || err == JOB_FAILED ? err : 0;
}

/* Returns whether the first collective is now another. */
static bool poll_once(struct queue *queue, uint64_t id, coll_step *last, bool by_progress_thread,
		      bool arm)
{
	uint64_t after;
	struct posted *posted = claim(queue, id, !by_progress_thread, &after);
	struct group *group = posted ? posted->coll.group : NULL;
	bool over;

	if (!posted)
		return false;
	if (arm && !group->barrier->on_own_bell)
		bell_arm(&group->home->bell);
	over = coll_advance(&posted->coll, last, !by_progress_thread);
	release(queue, posted, over, by_progress_thread);
	return over && !job_error(queue->job);
}

/* Once the job has failed, the first collective takes no further step that would revoke its source. */
static COLD void end_lease(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	if (queue->first)
		region_drop(queue->job, &((struct posted *)queue->first)->coll.group->region);
	pthread_mutex_unlock(&queue->lock);
}

static bool first_ignores_deadlines(struct queue *queue)
{
	bool ignores;

	pthread_mutex_lock(&queue->lock);
	ignores = queue->first && ((struct posted *)queue->first)->ignores_deadlines;
	pthread_mutex_unlock(&queue->lock);
	return ignores;
}

/* If it returns without the request complete, another thread has the claim, or will take it. */
static int advance(struct awaited *awaited)
{
	struct waiter *waiter = &awaited->waiter;
	bool hurried = !awaited->blocking || awaited->deadline != SHMEMX_NO_DEADLINE;
	int err = 0;

	/* The progress thread naps while the program attends. */
	if (!hurried || !waiter->job->net || !first_ignores_deadlines(awaited->queue))
		fetch_add(&waiter->job->attention, 1);
	while (!awaited->blocking && poll_once(awaited->queue, awaited->id, NULL, false, false))
		continue;
	while (awaited->blocking && !err) {
		uint64_t after;
		struct posted *posted = claim(awaited->queue, awaited->id, hurried, &after);

		if (!posted && !after)
			break;
		wait_end(waiter);
		err = posted ? finish(awaited->queue, posted, awaited->deadline) :
			       request_wait_until(waiter->call, after, awaited->deadline);
		if (queue_served)
			fetch_add(&queue_served->moves, 1);
	}
	if (job_error(waiter->job))
		end_lease(awaited->queue);
	return err;
}

static bool is_claimed(struct queue *queue)
{
	bool claimed;

	pthread_mutex_lock(&queue->lock);
	claimed = queue->first && ((struct posted *)queue->first)->claimed;
	pthread_mutex_unlock(&queue->lock);
	return claimed;
}

/* Another thread may be in a step. It claims no more once the job has failed. */
static void leave(struct awaited *awaited, int err)
{
	if (err != JOB_FAILED)
		return;
	clock_wait_for(!is_claimed(awaited->queue), 10 * SEC);
	end_lease(awaited->queue);
}

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	struct queue *queue = ((const struct awaited *)subject)->queue;

	pthread_mutex_lock(&queue->lock);
	if (queue->first)
		describe_wait(record, " for another thread, which is in %s", queue->first->call);
	pthread_mutex_unlock(&queue->lock);
}

static struct queue *take_backlog(const char *call, struct group *group)
{
	static const struct queue_ops ops = { { SHMEMDEV_WAIT_ENGINE, WAIT_YIELD, describe },
					      .advance = advance,
					      .leave = leave };
	struct job *job = group->job;
	struct queue *queue;

	for (queue = load_acquire(&job->backlogs); queue; queue = queue->next) {
		void *nobody = NULL;

		if (compare_exchange(&queue->owner, &nobody, group))
			return queue;
	}
	queue = queue_open(job, call, &ops, group);
	while (queue && !compare_exchange(&job->backlogs, &queue->next, queue))
		continue;
	return queue;
}

void backlog_release(struct group *group)
{
	if (!group->backlog)
		return;
	pthread_mutex_lock(&group->backlog->lock);
	store_release(&group->backlog->owner, NULL);
	pthread_mutex_unlock(&group->backlog->lock);
}

int coll_post(const struct coll *coll, uint64_t after, uint64_t *id)
{
	struct group *group = coll->group;
	PROFILE_SPAN(group->job, coll->call, PROFILE_COLLECTIVE, coll->bytes);
	struct posted *posted;

	group->backlog = group->backlog ?: take_backlog(coll->call, group);
	posted = group->backlog ? job_alloc(group->job, coll->call, 1, sizeof(*posted)) : NULL;
	if (!posted)
		return JOB_FAILED;
	posted->request.call = coll->call;
	posted->after = after;
	posted->ignores_deadlines = coll_ignores_deadlines(coll);
	posted->coll = *coll;
	fetch_add(&group->slow, 1);
	pthread_mutex_lock(&group->backlog->lock);
	*id = request_post(group->backlog, &posted->request);
	pthread_mutex_unlock(&group->backlog->lock);
	return 0;
}

int backlog_start(struct group *group)
{
	struct queue *queue = group->backlog;

	if (queue_posted(queue) - queue_done(queue) == 1)
		poll_once(queue, UINT64_MAX, step_sync, false, false);
	return job_error(group->job);
}

bool backlogs_poll(struct job *job, bool arm)
{
	bool left = false;

	for (struct queue *queue = load_acquire(&job->backlogs); queue; queue = queue->next) {
		while (!request_is_done(queue_end(queue)) &&
		       poll_once(queue, UINT64_MAX, NULL, true, arm))
			continue;
		left |= !request_is_done(queue_end(queue));
	}
	return left;
}

int backlogs_drain(struct job *job, const char *call, bool abandon)
{
	int err = 0;

	for (struct queue *queue = job->backlogs; abandon && queue; queue = queue->next)
		if (!request_is_done(queue_end(queue)))
			group_break(queue->owner, SHMEMX_ERR_PE_FAILED);
	for (struct queue *queue = job->backlogs; !err && queue; queue = queue->next)
		err = request_wait(call, queue_end(queue));
	return err;
}
