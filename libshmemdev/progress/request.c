// SPDX-License-Identifier: MIT
#include "progress/request.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/*
 * Half of all ids are for the first queues. The other half is cut finer, for a PE with links to most
 * of a large job, and the table of those queues is made only then.
 */
#define LATE_IDS (UINT64_C(1) << 63)
#define LATE_COUNT_BITS 44
#define QUEUES (int)(LATE_IDS >> REQUEST_COUNT_BITS)
#define LATE_QUEUES (int)(LATE_IDS >> LATE_COUNT_BITS)

/* Of one request; or with JOB_FAILED, of all that a queue had open when it was closed */
struct failure {
	uint64_t first, last;
	int status;
};

/* Request ids are handles, and so mean the same in all jobs of the process. */
static struct {
	pthread_mutex_t lock; /* the innermost: a queue's may be held */
	int made;
	struct queue *unused;
	void *failures;
	size_t failure_count;
	struct queue *queues[QUEUES]; /* from 1 */
	struct queue **late_queues;
} table;

THREAD_LOCAL struct queue *queue_served;

void requests_forget_parent(void)
{
	memset(table.queues, 0, min_u64((size_t)table.made + 1, QUEUES) * sizeof(struct queue *));
	table.late_queues = NULL;
	table.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	table.unused = NULL;
	table.failures = NULL;
	table.failure_count = 0;
}

static struct queue *make_queue(void)
{
	int number = table.made + 1, late = number - QUEUES;
	uint64_t id = late < 0 ? (uint64_t)number << REQUEST_COUNT_BITS :
				 LATE_IDS + ((uint64_t)late << LATE_COUNT_BITS);
	struct queue *queue;

	if (late >= 0 && !table.late_queues)
		store_release(&table.late_queues, calloc(LATE_QUEUES, sizeof(struct queue *)));
	if (late == LATE_QUEUES || (late >= 0 && !table.late_queues))
		return NULL;
	queue = aligned_alloc(_Alignof(struct queue), sizeof(*queue));
	if (!queue)
		return NULL;
	table.made++;
	*queue = (struct queue){ .posted = id, .done = id, .lock = PTHREAD_MUTEX_INITIALIZER };
	/* Both stores pair with queue_of(). */
	store_release(late < 0 ? &table.queues[number] : &table.late_queues[late], queue);
	return queue;
}

struct queue *queue_open(struct job *job, const char *call, const struct queue_ops *ops,
			 void *owner)
{
	struct queue *queue;

	pthread_mutex_lock(&table.lock);
	queue = table.unused ?: make_queue();
	if (queue)
		table.unused = queue->next;
	pthread_mutex_unlock(&table.lock);
	if (!queue) {
		job_fail(
			job, call,
			"out of private memory, or requests are open in more than %d queues at once",
			QUEUES + LATE_QUEUES - 1);
		return NULL;
	}
	queue->base = queue->posted;
	queue->next = NULL;
	/* These pair with look_up(). */
	store_release(&queue->ops, ops);
	store_release(&queue->job, job);
	store_release(&queue->owner, owner);
	return queue;
}

static struct queue *queue_of(uint64_t id)
{
	struct queue **late;

	if (likely(id < LATE_IDS))
		return load_acquire(&table.queues[id >> REQUEST_COUNT_BITS]);
	late = load_acquire(&table.late_queues);
	return late ? load_acquire(&late[(id - LATE_IDS) >> LATE_COUNT_BITS]) : NULL;
}

bool request_exists(uint64_t id)
{
	return !id || (queue_of(id) && id <= queue_end(queue_of(id)));
}

bool request_is_done(uint64_t id)
{
	return !id || load_acquire(&queue_of(id)->done) >= id; /* pairs with queue_complete() */
}

uint64_t request_post(struct queue *queue, struct request *request)
{
	request->next = NULL;
	request->id = queue_post(queue, 1);
	*(queue->first ? &queue->last->next : &queue->first) = request;
	queue->last = request;
	return request->id;
}

static int by_id(const void *left, const void *right)
{
	const struct failure *a = left, *b = right;

	return (a->first > b->last) - (a->last < b->first);
}

/* A failure that cannot be recorded must not pass for a success. */
static void keep_failure(struct job *job, const char *call, struct failure record)
{
	struct failure *failure = malloc(sizeof(*failure));
	bool kept = false;

	if (failure) {
		*failure = record;
		pthread_mutex_lock(&table.lock);
		kept = tsearch(failure, &table.failures, by_id);
		store_relaxed(&table.failure_count, table.failure_count + kept);
		pthread_mutex_unlock(&table.lock);
	}
	if (kept)
		return;
	free(failure);
	job_fail(job, call, "out of private memory for the status of a request");
}

void request_complete(struct queue *queue, int status)
{
	struct request *request = queue->first;

	if (status)
		keep_failure(queue->job, request->call,
			     (struct failure){ request->id, request->id, status });
	queue->first = request->next;
	free(request);
	queue_complete(queue, 1);
}

void queue_close(struct queue *queue)
{
	if (!queue)
		return;
	pthread_mutex_lock(&queue->lock);
	if (queue->failed_from || (queue->done != queue->posted && job_error(queue->job)))
		keep_failure(queue->job, "closing the job",
			     (struct failure){ queue->failed_from ?: queue->done + 1, queue->posted,
					       JOB_FAILED });
	store_release(&queue->failed_from, 0);
	for (struct request *request; (request = queue->first); free(request))
		queue->first = request->next;
	queue_complete(queue, queue->posted - queue->done);
	pthread_mutex_unlock(&queue->lock);

	pthread_mutex_lock(&table.lock);
	queue->next = table.unused;
	table.unused = queue;
	pthread_mutex_unlock(&table.lock);
}

int request_take_status(uint64_t id)
{
	struct failure key = { id, id }, **node, *failure = NULL;
	uint64_t failed_from = id ? load_acquire(&queue_of(id)->failed_from) : 0;

	if (failed_from && id >= failed_from)
		return load_relaxed(&queue_of(id)->failure);
	if (!load_relaxed(&table.failure_count))
		return 0;
	pthread_mutex_lock(&table.lock);
	node = tfind(&key, &table.failures, by_id);
	key.status = node ? (*node)->status : 0;
	if (node && key.status != JOB_FAILED) {
		failure = *node;
		tdelete(&key, &table.failures, by_id);
		store_relaxed(&table.failure_count, table.failure_count - 1);
	}
	pthread_mutex_unlock(&table.lock);
	free(failure);
	return key.status;
}

/*
 * NULL if the request is complete. A queue changes hands only when it is empty, so what was read
 * before a look that finds the request open is of the right owner.
 */
static const struct queue_ops *look_up(struct awaited *awaited, const char *call, uint64_t id)
{
	const struct queue_ops *ops;
	struct queue *queue;
	struct job *job;

	if (request_is_done(id))
		return NULL;
	queue = queue_of(id);
	ops = load_acquire(&queue->ops);
	job = load_acquire(&queue->job);
	awaited->owner = load_acquire(&queue->owner);
	if (request_is_done(id))
		return NULL;
	awaited->queue = queue;
	awaited->id = id;
	awaited->blocking = false;
	awaited->noted = false;
	wait_begin(&awaited->waiter, job, &ops->wait, call, ops->on_own_bell ? NULL : &queue->bell,
		   awaited);
	return ops;
}

struct job *request_job(uint64_t id)
{
	struct awaited awaited;

	return look_up(&awaited, NULL, id) ? awaited.waiter.job : NULL;
}

int request_advance(const char *call, uint64_t id)
{
	struct awaited awaited;
	const struct queue_ops *ops = look_up(&awaited, call, id);

	if (!ops)
		return 0;
	return ops->advance(&awaited) ?: request_is_done(id) ? 0 : job_error(awaited.waiter.job);
}

static uint64_t progress_of(const struct queue *queue)
{
	return load_relaxed(&queue->done) + load_relaxed(&queue->moves);
}

static void note_progress(struct waiter *waiter, const struct queue_ops *ops)
{
	if (ops->spins_anew) {
		wait_end(waiter);
		waiter->spins = load_relaxed(&waiter->job->spins);
	} else {
		wait_note_progress(waiter);
	}
	/* Whoever waits for this thread's stream is then not stuck either. */
	if (queue_served)
		fetch_add(&queue_served->moves, 1);
}

int request_wait_until(const char *call, uint64_t id, uint64_t deadline)
{
	struct awaited awaited;
	const struct queue_ops *ops = look_up(&awaited, call, id);
	uint64_t seen, now;
	int err;

	if (!ops)
		return 0;
	awaited.blocking = true;
	awaited.deadline = deadline;
	seen = progress_of(awaited.queue);
	do {
		err = ops->advance(&awaited);
		if (err || request_is_done(id))
			break;
		now = progress_of(awaited.queue);
		if (now != seen)
			note_progress(&awaited.waiter, ops);
		seen = now;
		err = wait_pause_until(&awaited.waiter, deadline);
	} while (!err);
	wait_end(&awaited.waiter);
	if (ops->leave)
		ops->leave(&awaited, err);
	return err;
}
