// SPDX-License-Identifier: MIT
#include "stream/stream.h"

#include <stdlib.h>

#include "p2p/watch.h"

struct streams {
	struct stream *table[STREAM_SLOTS];
};

struct work {
	struct request request;
	/* Completes it. Returns 0, JOB_FAILED, or an error for stream_synchronize(). */
	int (*run)(struct work *work, struct ctx *ctx);
	union {
		struct {
			int pe;
			struct op op, signal;
			char scalar[sizeof(long double)];
		};
		struct watch watch;
		uint64_t id;
		struct {
			void (*callback)(void *arg);
			void *arg;
		};
	};
};

/* NULL once the stream is to end. */
static struct work *next_work(struct stream *stream)
{
	static const struct wait_kind idle = { SHMEMDEV_WAIT_NONE };
	struct queue *queue = stream->queue;
	struct waiter waiter;
	struct work *work;
	int err = 0;

	wait_begin(&waiter, queue->job, &idle, "a stream", &stream->has_work, NULL);
	waiter.spins = 0;
	while (!err && request_is_done(queue_end(queue)) && !load_ordered(&stream->stopping))
		err = wait_pause(&waiter);
	wait_end(&waiter);
	pthread_mutex_lock(&queue->lock);
	work = job_error(queue->job) ? NULL : (struct work *)queue->first;
	pthread_mutex_unlock(&queue->lock);
	return work;
}

/* After an error of the job the work stays open, so that nobody takes it for a success. */
static void *serve(void *arg)
{
	struct stream *stream = arg;
	struct queue *queue = stream->queue;
	struct work *work;

	queue_served = queue;
	if (CPU_COUNT(&queue->job->spare))
		sched_setaffinity(0, sizeof(queue->job->spare), &queue->job->spare);
	while ((work = next_work(stream))) {
		int err = work->run(work, stream->ctx), none = 0;

		/* Otherwise it is a communicator's, which the stream outlives. */
		if (err == JOB_FAILED && job_error(queue->job))
			break;
		if (err)
			compare_exchange(&stream->error, &none, err);
		pthread_mutex_lock(&queue->lock);
		request_complete(queue, 0);
		pthread_mutex_unlock(&queue->lock);
	}
	return NULL;
}

static int advance(struct awaited *awaited)
{
	if (!awaited->blocking || awaited->queue != queue_served)
		return 0;
	return job_fail(awaited->waiter.job, awaited->waiter.call,
			"a callback cannot wait for its own stream, number %d",
			((struct stream *)awaited->owner)->number);
}

/* The stream lasts while its queue has the request. */
static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct awaited *awaited = subject;
	const struct stream *stream = awaited->owner;
	struct queue *queue = awaited->queue;

	pthread_mutex_lock(&queue->lock);
	if (!request_is_done(awaited->id)) {
		record->object = (uint64_t)stream->number;
		for (const char *letter = queue->first->call; *letter; letter++)
			record->tag = hash_mix(record->tag, (unsigned char)*letter);
		describe_wait(record, " for stream %d, which is in %s", stream->number,
			      queue->first->call);
	}
	pthread_mutex_unlock(&queue->lock);
}

struct stream *stream_find(const struct job *job, size_t number)
{
	struct streams *streams = load_acquire(&job->streams);

	return streams && number < STREAM_SLOTS ? load_acquire(&streams->table[number]) : NULL;
}

static bool take_slot(struct job *job, struct stream *stream)
{
	pthread_mutex_lock(&job->lock);
	if (!job->streams)
		store_release(&job->streams, calloc(1, sizeof(struct streams)));
	for (int slot = 1; job->streams && !stream->number && slot < STREAM_SLOTS; slot++) {
		if (!job->streams->table[slot]) {
			stream->number = slot;
			store_release(&job->streams->table[slot], stream);
		}
	}
	pthread_mutex_unlock(&job->lock);
	return stream->number;
}

static int free_stream(struct job *job, const char *call, struct stream *stream)
{
	int err = stream->ctx ? ctx_destroy(call, stream->ctx) : 0;

	pthread_mutex_lock(&job->lock);
	if (stream->number)
		store_relaxed(&job->streams->table[stream->number], NULL);
	pthread_mutex_unlock(&job->lock);
	queue_close(stream->queue);
	free(stream);
	return err;
}

struct stream *stream_create(struct job *job, const char *call, long options)
{
	static const struct queue_ops ops = { { SHMEMDEV_WAIT_STREAM, WAIT_YIELD, describe },
					      .spins_anew = true,
					      .advance = advance };
	struct stream *stream = job_alloc_aligned(job, call, sizeof(*stream));

	if (!stream)
		return NULL;
	stream->queue = queue_open(job, call, &ops, stream);
	stream->ctx = ctx_create(job, job->ctx->team, job->ctx->peers, job->npes, options);
	if (stream->queue && stream->ctx && take_slot(job, stream)) {
		int err = thread_start(job, &stream->thread, "shmemdev-stream", serve, stream);

		if (!err)
			return stream;
		job_warn(job, call, THREAD_REFUSED, strerror(err));
	} else {
		job_warn(job, call,
			 "a PE can have %d streams and %d contexts at most; destroy some",
			 STREAM_SLOTS - 1, CTX_SLOTS - 1);
	}
	free_stream(job, call, stream);
	return NULL;
}

int stream_synchronize(const char *call, struct stream *stream)
{
	return request_wait(call, queue_end(stream->queue)) ?: exchange(&stream->error, 0);
}

/* A callback may add to the stream while we wait. */
static int drain(const char *call, const struct stream *stream)
{
	int err = 0;

	while (!err && !request_is_done(queue_end(stream->queue)))
		err = request_wait(call, queue_end(stream->queue));
	return err;
}

static int stop(const char *call, struct stream *stream)
{
	(void)exchange(&stream->stopping, true);
	bell_ring(&stream->has_work);
	pthread_join(stream->thread, NULL);
	return free_stream(stream->queue->job, call, stream);
}

int stream_destroy(const char *call, struct stream *stream)
{
	return drain(call, stream) ?: stop(call, stream);
}

/* A callback on one stream may add to another. */
int streams_drain(struct job *job, const char *call)
{
	uint64_t before, after = 0;

	do {
		before = after;
		after = 0;
		for (size_t slot = 1; job->streams && slot < STREAM_SLOTS; slot++) {
			const struct stream *stream = stream_find(job, slot);

			if (stream && drain(call, stream))
				return JOB_FAILED;
			after += stream ? queue_posted(stream->queue) : 0;
		}
	} while (after != before);
	return 0;
}

void streams_close(struct job *job, const char *call)
{
	for (size_t slot = 1; job->streams && slot < STREAM_SLOTS; slot++)
		if (stream_find(job, slot))
			stop(call, stream_find(job, slot));
	free(job->streams);
	job->streams = NULL;
}

/* If @coll is not NULL, it joins its team's backlog behind the stream's earlier work. */
static int submit(const char *call, struct stream *stream, const struct work *model,
		  const struct coll *coll)
{
	struct queue *queue = stream->queue;
	struct work *work = job_alloc(queue->job, call, 1, sizeof(*work));
	int err;

	if (!work)
		return JOB_FAILED;
	*work = *model;
	work->request.call = call;
	pthread_mutex_lock(&queue->lock);
	err = job_error(queue->job) ?: coll ? coll_post(coll, queue_end(queue), &work->id) : 0;
	if (err)
		free(work);
	else
		request_post(queue, &work->request);
	pthread_mutex_unlock(&queue->lock);
	full_fence(); /* pairs with the one in bell_arm() */
	bell_ring(&stream->has_work);
	return err;
}

static int run_op(struct work *work, struct ctx *ctx)
{
	if (work->op.signal)
		work->op.signal = &work->signal;
	if (work->op.kind == OP_PUT && !work->op.source)
		work->op.source = work->scalar;
	return route_slow(ctx, work->pe, &work->op) ?: pending_drain(work->op.call, ctx);
}

int stream_op(struct stream *stream, int pe, const struct op *op, bool scalar)
{
	struct work work = { .run = run_op, .pe = pe, .op = *op };

	if (route_check(stream->ctx, pe, op))
		return JOB_FAILED;
	/* The stream waits for it, so the engine may as well take a large transfer. */
	work.op.nonblocking = true;
	if (op->signal)
		work.signal = *op->signal;
	if (scalar) {
		memcpy(work.scalar, op->source, op->bytes);
		work.op.source = NULL;
	}
	return submit(op->call, stream, &work, NULL);
}

static int run_watch(struct work *work, struct ctx *ctx)
{
	(void)ctx;
	return watch_until(&work->watch, NULL, NULL);
}

int stream_signal_wait(const char *call, struct stream *stream, const uint64_t *sig_addr, int cmp,
		       uint64_t value)
{
	struct job *job = stream->ctx->job;
	struct work work = { .run = run_watch,
			     .watch = { job, call, sig_addr, 1, .width = WIDTH_OF(uint64_t),
					.cmp = cmp, .value = value } };

	if (watch_require(job, call, cmp, sig_addr, 1, WIDTH_OF(uint64_t)) ||
	    !peer_check(job, call, job->rank, sig_addr, sizeof(*sig_addr), READING))
		return JOB_FAILED;
	return submit(call, stream, &work, NULL);
}

static int run_request(struct work *work, struct ctx *ctx)
{
	(void)ctx;
	return request_wait(work->request.call, work->id) ?: request_take_status(work->id);
}

int stream_request_wait(const char *call, struct stream *stream, uint64_t id)
{
	return submit(call, stream, &(struct work){ .run = run_request, .id = id }, NULL);
}

int stream_collective(struct stream *stream, const struct coll *coll)
{
	return submit(coll->call, stream, &(struct work){ .run = run_request }, coll);
}

static int run_callback(struct work *work, struct ctx *ctx)
{
	thread_call_program(work->callback, work->arg);
	return job_error(ctx->job);
}

int stream_callback(const char *call, struct stream *stream, void (*callback)(void *), void *arg)
{
	if (!callback)
		return job_fail(stream->ctx->job, call, "the callback is NULL");
	return submit(call, stream,
		      &(struct work){ .run = run_callback, .callback = callback, .arg = arg },
		      NULL);
}
