// SPDX-License-Identifier: MIT
#include "stream/stream.h"

#include <stdlib.h>
#include <string.h>

#include "core/team.h"
#include "job/thread.h"
#include "progress/wait.h"

#define STREAM_SLOTS 256 /* slot 0 is SHMEMX_STREAM_INVALID */

struct stream {
	struct bell bell; /* rung as @done grows */
	uint64_t submitted, done;
	int error;
	struct ctx *ctx; /* NULL if the slot is free; changes under table_lock */
	pthread_t thread;

	pthread_mutex_t lock; /* for the rest, and for writing @submitted */
	/* Not a wait of pe/wait.h: an idle stream is no hang, and has no time limit. */
	pthread_cond_t has_work;
	struct work *first, *last; /* @first stays while it runs */
	bool stopping;
};

static struct stream streams[STREAM_SLOTS];
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static cpu_set_t spare_cpus;
static THREAD_LOCAL struct stream *serving;

static int number_of(const struct stream *stream)
{
	return (int)(stream - streams);
}

static shmemx_stream_t handle_of(const struct stream *stream)
{
	return (shmemx_stream_t)(uintptr_t)number_of(stream);
}

static struct stream *stream_of(const char *call, shmemx_stream_t handle)
{
	uintptr_t slot = (uintptr_t)handle;

	self_require_running(call);
	if (handle == SHMEMX_STREAM_INVALID)
		self_fail(call, "the stream is SHMEMX_STREAM_INVALID");
	if (slot >= STREAM_SLOTS || !load_acquire(&streams[slot].ctx))
		self_fail(call, "stream %zu was destroyed, or never created", (size_t)slot);
	return &streams[slot];
}

static mark_t end_of(const struct stream *stream)
{
	return load_relaxed(&stream->submitted) * STREAM_SLOTS + (uint64_t)number_of(stream);
}

bool mark_is_known(mark_t mark)
{
	return mark <= end_of(&streams[mark % STREAM_SLOTS]);
}

bool mark_is_reached(mark_t mark)
{
	/* Pairs with retire(). */
	return load_acquire(&streams[mark % STREAM_SLOTS].done) >= mark / STREAM_SLOTS;
}

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	struct stream *stream = (struct stream *)subject;
	const char *call;

	pthread_mutex_lock(&stream->lock);
	call = stream->first ? stream->first->call : "nothing";
	pthread_mutex_unlock(&stream->lock);
	record->object = (uint64_t)number_of(stream);
	for (const char *letter = call; *letter; letter++)
		record->tag = hash_mix(record->tag, (unsigned char)*letter);
	append(record->detail, sizeof(record->detail), " for stream %d, which is in %s",
	       number_of(stream), call);
}

/* Each piece of work is a wait of its own, so that a stream that moves is never overdue. */
void mark_wait(const char *call, mark_t mark)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_STREAM, WAIT_YIELD, describe };
	struct stream *stream = &streams[mark % STREAM_SLOTS];
	struct waiter waiter;
	uint64_t done;

	while ((done = load_acquire(&stream->done)) < mark / STREAM_SLOTS) {
		if (stream == serving)
			self_fail(call, "a callback cannot wait for its own stream, number %d",
				  number_of(stream));
		wait_begin(&waiter, &kind, call, &stream->bell, stream);
		while (load_relaxed(&stream->done) == done)
			wait_pause(&waiter);
		wait_end(&waiter);
	}
}

/* NULL once the stream is to end. */
static struct work *next_work(struct stream *stream)
{
	struct work *work;

	pthread_mutex_lock(&stream->lock);
	while (!stream->first && !stream->stopping)
		pthread_cond_wait(&stream->has_work, &stream->lock);
	work = stream->first;
	pthread_mutex_unlock(&stream->lock);
	return work;
}

static void retire(struct stream *stream, struct work *work, int error)
{
	int none = 0;

	if (error)
		compare_exchange(&stream->error, &none, error);
	pthread_mutex_lock(&stream->lock);
	stream->first = work->next;
	pthread_mutex_unlock(&stream->lock);
	free(work);
	/* Releases the work's results to mark_is_reached() and mark_wait(). */
	fetch_add(&stream->done, 1);
	bell_ring(&stream->bell);
}

static void *serve(void *arg)
{
	struct work *work;

	serving = arg;
	if (CPU_COUNT(&spare_cpus))
		sched_setaffinity(0, sizeof(spare_cpus), &spare_cpus);
	while ((work = next_work(serving)))
		retire(serving, work, work->run(work, serving->ctx));
	return NULL;
}

void stream_submit(shmemx_stream_t handle, struct work *work)
{
	struct stream *stream = stream_of(work->call, handle);

	pthread_mutex_lock(&stream->lock);
	*(stream->first ? &stream->last->next : &stream->first) = work;
	stream->last = work;
	store_relaxed(&stream->submitted, stream->submitted + 1);
	pthread_mutex_unlock(&stream->lock);
	pthread_cond_signal(&stream->has_work);
}

mark_t stream_end(const char *call, shmemx_stream_t handle)
{
	return end_of(stream_of(call, handle));
}

int stream_synchronize(const char *call, shmemx_stream_t handle)
{
	struct stream *stream = stream_of(call, handle);

	mark_wait(call, end_of(stream));
	return exchange(&stream->error, 0);
}

static struct stream *take_slot(struct ctx *ctx)
{
	struct stream *stream = &streams[1];

	pthread_mutex_lock(&table_lock);
	while (stream < streams + STREAM_SLOTS && stream->ctx)
		stream++;
	if (stream < streams + STREAM_SLOTS) {
		pthread_mutex_init(&stream->lock, NULL);
		pthread_cond_init(&stream->has_work, NULL);
		stream->stopping = false;
		stream->error = 0;
		store_release(&stream->ctx, ctx); /* pairs with stream_of() */
	} else {
		stream = NULL;
	}
	pthread_mutex_unlock(&table_lock);
	return stream;
}

static void free_slot(const char *call, struct stream *stream)
{
	ctx_destroy(call, stream->ctx);
	pthread_mutex_lock(&table_lock);
	store_relaxed(&stream->ctx, NULL);
	pthread_mutex_unlock(&table_lock);
}

shmemx_stream_t stream_create(const char *call, long options)
{
	shmem_ctx_t ctx = ctx_create(SHMEM_TEAM_WORLD, world_group()->peers, self.npes, options);
	struct stream *stream = ctx ? take_slot(ctx_of(ctx)) : NULL;
	int err;

	if (!stream) {
		self_warn(call, "a PE can have %d streams and %d contexts at most; destroy some",
			  STREAM_SLOTS - 1, CTX_SLOTS - 1);
		if (ctx)
			ctx_destroy(call, ctx_of(ctx));
		return SHMEMX_STREAM_INVALID;
	}
	err = thread_start(&stream->thread, "shmemdev-stream", serve, stream);
	if (!err)
		return handle_of(stream);
	self_warn(call, THREAD_REFUSED, strerror(err));
	free_slot(call, stream);
	return SHMEMX_STREAM_INVALID;
}

/* A callback may add to the stream while we wait. */
static void drain(const char *call, const struct stream *stream)
{
	do
		mark_wait(call, end_of(stream));
	while (!mark_is_reached(end_of(stream)));
}

void stream_destroy(const char *call, shmemx_stream_t handle)
{
	struct stream *stream = stream_of(call, handle);

	drain(call, stream);
	pthread_mutex_lock(&stream->lock);
	stream->stopping = true;
	pthread_mutex_unlock(&stream->lock);
	pthread_cond_signal(&stream->has_work);
	pthread_join(stream->thread, NULL);
	free_slot(call, stream);
}

void streams_open(const cpu_set_t *spare)
{
	spare_cpus = *spare;
}

/* All finish before any ends, since a callback on one may use another. */
void streams_close(const char *call)
{
	uint64_t before, after = 0;

	do {
		before = after;
		after = 0;
		for (int slot = 1; slot < STREAM_SLOTS; slot++) {
			drain(call, &streams[slot]);
			after += load_acquire(&streams[slot].submitted);
		}
	} while (after != before);
	for (int slot = 1; slot < STREAM_SLOTS; slot++)
		if (load_relaxed(&streams[slot].ctx))
			stream_destroy(call, handle_of(&streams[slot]));
}
