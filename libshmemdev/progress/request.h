/* SPDX-License-Identifier: MIT */
/*
 * Requests: all that is started now and complete later. Each is in a queue that completes in order:
 * a descriptor ring, a network link, a team's collectives, one direction of the messages between
 * two members of a team, or a stream.
 *
 *	     done                     posted
 *	       v                         v
 *	... [ 40 ][ 41 ][ 42 ][ 43 ][ 44 ]        request id = the queue's number << 48 | count
 *	 complete   ^-- first, which runs next
 *
 * A request is complete once its queue's @done has reached its id. So a test is one comparison,
 * done stays done, and an id holds no resource. Only a request that has failed leaves a record,
 * until its status is taken. 0 is the id of a request that is always complete.
 *
 * Past 32,767 queues, the number takes 20 bits of the id, and the count 44.
 *
 * A queue's memory is never freed, and its counts go on from one owner to the next. An id thus
 * stays safe to look at after its team, stream or job is gone.
 */
#ifndef SHMEMDEV_PROGRESS_REQUEST_H
#define SHMEMDEV_PROGRESS_REQUEST_H

#include "progress/wait.h"

#define REQUEST_COUNT_BITS 48

/* The first member of work that a queue keeps in its list. Rings and links have lists of their own. */
struct request {
	struct request *next;
	const char *call;
	uint64_t id;
};

struct queue {
	struct bell bell; /* rung as @done grows */
	uint64_t posted, done; /* ids */
	uint64_t base; /* @posted when the owner opened it */
	uint64_t failed_from; /* 0, or the id from which on all requests end with @failure */
	int failure;
	uint64_t moves; /* grows when the first request gets on, and is not complete yet */
	const struct queue_ops *ops;
	struct job *job;
	void *owner;
	struct queue *next; /* for the owner's use */
	pthread_mutex_t lock; /* for the list, and for writing @posted and @done */
	struct request *first, *last;
};

/* A test of one request, or a wait for it. It is also the subject of that wait. */
struct awaited {
	struct waiter waiter;
	struct queue *queue;
	void *owner; /* which may be gone as soon as the request is complete */
	uint64_t id, deadline;
	bool blocking;
	bool noted; /* false at first, and for the queue's use */
};

struct queue_ops {
	struct wait_kind wait;
	bool on_own_bell; /* the PE's bell announces progress, and not the queue's */
	bool spins_anew; /* after each completion, as the next is likely to come soon */
	/* Does what the calling thread can for the request. Only if @blocking may it wait itself. */
	int (*advance)(struct awaited *awaited);
	/* If not NULL: ends a wait. After JOB_FAILED, it stops the use of the caller's buffers. */
	void (*leave)(struct awaited *awaited, int err);
};

/* The queue whose requests this thread runs, if it is a stream's */
extern HIDDEN THREAD_LOCAL struct queue *queue_served;

/* NULL after an error */
struct queue *queue_open(struct job *job, const char *call, const struct queue_ops *ops,
			 void *owner);
/* Frees the requests that a failed job has left. @queue may be NULL. */
void queue_close(struct queue *queue);

/* The id of the last request, which stands for all in the queue */
static inline uint64_t queue_end(const struct queue *queue)
{
	return load_relaxed(&queue->posted);
}

/* How many requests the owner has posted, and how many of those are complete */
static inline uint64_t queue_posted(const struct queue *queue)
{
	return queue_end(queue) - queue->base;
}

static inline uint64_t queue_done(const struct queue *queue)
{
	return load_acquire(&queue->done) - queue->base; /* pairs with queue_complete() */
}

/* These need the queue's lock, or another that the owner has for the purpose. */
static inline uint64_t queue_post(struct queue *queue, uint64_t count)
{
	store_relaxed(&queue->posted, queue->posted + count);
	return queue->posted;
}

static inline void queue_complete(struct queue *queue, uint64_t count)
{
	fetch_add(&queue->done,
		  count); /* releases the results, and precedes the look at the bell */
	bell_ring(&queue->bell);
}

/* Every request that is not complete yet, or is posted later, will have this @status for good. */
static inline void queue_fail(struct queue *queue, int status)
{
	store_relaxed(&queue->failure, status);
	store_release(&queue->failed_from, queue->done + 1); /* pairs with request_take_status() */
}

/* These need the queue's lock. The second frees the first request, and keeps a @status but 0. */
uint64_t request_post(struct queue *queue, struct request *request);
void request_complete(struct queue *queue, int status);

/* Whether some request has had @id. The rest must be given only such ids. */
bool request_exists(uint64_t id);
bool request_is_done(uint64_t id);

/* Advances the request without waiting. Returns 0 or JOB_FAILED. */
int request_advance(const char *call, uint64_t id);
/* Returns 0, SHMEMX_ERR_TIMEOUT or JOB_FAILED. The time limit starts again as the queue moves. */
int request_wait_until(const char *call, uint64_t id, uint64_t deadline);

static inline int request_wait(const char *call, uint64_t id)
{
	return request_wait_until(call, id, SHMEMX_NO_DEADLINE);
}

/* Of a complete request. Only the first call gets an error, unless the job or the queue has failed. */
int request_take_status(uint64_t id);

/* In a forked child: no request of the parent's exists any more. */
void requests_forget_parent(void);

/* The job of a request that is not complete, or NULL */
struct job *request_job(uint64_t id);

#endif
