// SPDX-License-Identifier: MIT
#include "engine/submit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "job/thread.h"
#include "progress/wait.h"

/* A worker with a CPU of its own polls this long. Waking it can cost the submitter 40 us. */
#define WORKER_SPIN (5 * MSEC)

/*
 * The worker returns after each descriptor whose count is a multiple of this. A thread can thus
 * sleep through a long backlog without asking for a return, and a wake, at every completion.
 */
#define MILESTONE 128

/* A full ring of the shortest length must have reached the milestone that makes room in it. */
_Static_assert(256 / 4 + MILESTONE + QUEUE_REQUEST_DESCS <= 256, "queue_submit() can wait");

/* What we remember of a descriptor, for when it completes. */
struct note {
	const char *call;
	struct bell *bell;
	uint64_t offset;
};

/* An entry is reused only once its completion has been read, so the engine never lacks a slot. */
struct queue {
	CACHE_ALIGNED pthread_mutex_t lock; /* for all but @bell; @reaped may be read without it */
	struct ring ring;
	uint64_t submitted, reaped;
	struct bell bell; /* for our threads that wait on this ring */
	struct note *notes; /* one for each entry */
};

static struct queue queues[SHMEMDEV_PRIORITIES];

static struct {
	const struct engine *engine;
	cpu_set_t spare;
	bool has_cpu;
	bool started, stopping;
	pthread_t thread;
} worker;

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;

static ticket_t ticket_for(const struct queue *queue, uint64_t count)
{
	return count * SHMEMDEV_PRIORITIES + (uint64_t)(queue - queues);
}

static struct queue *queue_of(ticket_t ticket)
{
	return &queues[ticket % SHMEMDEV_PRIORITIES];
}

static uint32_t slot_of(const struct queue *queue, uint64_t count)
{
	return count & (queue->ring.entries - 1);
}

static NORETURN COLD void fail_request(const char *call, const struct shmemdev_desc *desc, int err)
{
	const char *hint = "";

	if (err == EFAULT)
		hint = "; a buffer must stay mapped, and a destination writable, until shmem_quiet";
	if (err == ETIMEDOUT || err == EIO)
		hint = "; see the kernel's log about the DMA channel";
	if (desc->opcode == SHMEMDEV_OP_COPY)
		self_fail(call, "the engine failed to copy %llu bytes from %#llx to %#llx: %s%s",
			  desc->length, desc->source, desc->dest, strerror(err), hint);
	self_fail(call, "the engine failed to signal %#llx: %s%s", desc->dest, strerror(err), hint);
}

static bool has_completions(struct queue *queue)
{
	/* Pairs with the engine's release of cq_tail, and so acquires the data that it moved. */
	return load_acquire(&queue->ring.index->cq_tail) != (uint32_t)load_relaxed(&queue->reaped);
}

static void reap_locked(struct queue *queue)
{
	uint32_t tail = load_acquire(&queue->ring.index->cq_tail);
	uint64_t reaped = queue->reaped, moved = 0;

	if ((uint32_t)reaped == tail)
		return;
	for (; (uint32_t)reaped != tail; reaped++) {
		const struct shmemdev_desc *desc = &queue->ring.descs[slot_of(queue, reaped)];
		const struct note *note = &queue->notes[slot_of(queue, reaped)];
		int result = queue->ring.completions[slot_of(queue, reaped)].result;

		if (result)
			fail_request(note->call, desc, -result);
		moved += desc->opcode == SHMEMDEV_OP_COPY ? desc->length : 0;
		if (note->bell)
			bell_ring_for(note->bell, note->offset);
	}
	fetch_add(&self.shared->status.engine_bytes, moved);
	store_release(&queue->ring.index->cq_head, tail);
	store_release(&queue->reaped, reaped); /* pairs with queue_test() */
}

static void reap(struct queue *queue)
{
	if (!has_completions(queue))
		return;
	pthread_mutex_lock(&queue->lock);
	reap_locked(queue);
	pthread_mutex_unlock(&queue->lock);
}

static void *work(void *unused)
{
	(void)unused;
	if (worker.has_cpu)
		sched_setaffinity(0, sizeof(worker.spare), &worker.spare);
	while (!load_acquire(&worker.stopping)) {
		int err = worker.engine->run(worker.has_cpu ? WORKER_SPIN : 0);

		if (err)
			self_fail("the engine's worker", "%s", strerror(-err));
		for (int i = 0; i < SHMEMDEV_PRIORITIES; i++) {
			reap(&queues[i]);
			/* Pairs with bell_arm(): queue_wait() sees @reaped, or we see its bell. */
			full_fence();
			bell_ring(&queues[i].bell);
		}
	}
	return NULL;
}

static COLD void start(const char *call)
{
	struct ring rings[SHMEMDEV_PRIORITIES];
	int err;

	pthread_mutex_lock(&start_lock);
	if (!worker.started) {
		err = -worker.engine->open(rings);
		for (int i = 0; !err && i < SHMEMDEV_PRIORITIES; i++) {
			pthread_mutex_init(&queues[i].lock, NULL);
			queues[i].ring = rings[i];
			queues[i].notes = self_alloc(call, rings[i].entries, sizeof(struct note));
		}
		err = err ?: thread_start(&worker.thread, "shmemdev-engine", work, NULL);
		if (err)
			self_fail(
				call,
				"cannot start the descriptor engine: %s; SHMEMDEV_OFFLOAD_SIZE=off does without it",
				strerror(err));
		store_release(&worker.started, true);
	}
	pthread_mutex_unlock(&start_lock);
}

void queue_open(const struct engine *engine, const cpu_set_t *spare)
{
	worker.engine = engine;
	worker.spare = *spare;
	worker.has_cpu = CPU_COUNT(spare);
	self.shared->status.engine_bytes = 0;
}

void queue_drain(const char *call)
{
	for (int i = 0; i < SHMEMDEV_PRIORITIES; i++)
		queue_wait(call, ticket_for(&queues[i], load_relaxed(&queues[i].submitted)));
}

static void kick(const char *call, bool to_return)
{
	int err = -worker.engine->kick(to_return);

	if (err)
		self_fail(call, "cannot wake the descriptor engine: %s", strerror(err));
}

void queue_close(const char *call)
{
	if (worker.started) {
		store_release(&worker.stopping, true);
		kick(call, true);
		pthread_join(worker.thread, NULL);
		worker.engine->close();
	}
	memset(&worker, 0, sizeof(worker));
	for (int i = 0; i < SHMEMDEV_PRIORITIES; i++) {
		queues[i].submitted = 0;
		queues[i].reaped = 0;
		free(queues[i].notes);
		queues[i].notes = NULL;
	}
}

static void publish(struct queue *queue, const struct request *request)
{
	uint64_t next = queue->submitted;

	for (int i = 0; i < request->count; i++, next++) {
		struct shmemdev_desc *desc = &queue->ring.descs[slot_of(queue, next)];
		bool last = i == request->count - 1;

		*desc = request->descs[i];
		desc->flags = last ? 0 : SHMEMDEV_DESC_LINK;
		if ((last && request->bell) || (next + 1) % MILESTONE == 0)
			desc->flags |= SHMEMDEV_DESC_RETURN;
		queue->notes[slot_of(queue, next)] =
			(struct note){ request->call, last ? request->bell : NULL,
				       request->offset };
	}
	store_relaxed(&queue->submitted, next);
	/* A release and a full barrier: see "DOC: Rings". */
	exchange(&queue->ring.index->sq_tail, (uint32_t)next);
}

ticket_t queue_submit(struct request *request)
{
	struct queue *queue = &queues[request->priority];
	uint32_t entries;
	ticket_t ticket;

	if (unlikely(!load_acquire(&worker.started)))
		start(request->call);
	entries = queue->ring.entries;
	pthread_mutex_lock(&queue->lock);
	while (queue->submitted + (uint64_t)request->count > queue->reaped + entries) {
		ticket = ticket_for(queue, round_up(queue->reaped + entries / 4, MILESTONE));
		pthread_mutex_unlock(&queue->lock);
		queue_wait(request->call, ticket);
		pthread_mutex_lock(&queue->lock);
	}
	publish(queue, request);
	ticket = ticket_for(queue, queue->submitted);
	pthread_mutex_unlock(&queue->lock);
	if (load_ordered(&queue->ring.index->engine_flags) & SHMEMDEV_RING_NEED_KICK)
		kick(request->call, false);
	request->count = 0;
	request->bell = NULL;
	return ticket;
}

bool queue_knows(ticket_t ticket)
{
	return ticket / SHMEMDEV_PRIORITIES <= load_relaxed(&queue_of(ticket)->submitted);
}

bool queue_test(ticket_t ticket)
{
	struct queue *queue = queue_of(ticket);
	uint64_t count = ticket / SHMEMDEV_PRIORITIES;

	if (load_acquire(&queue->reaped) >= count)
		return true;
	reap(queue);
	return load_acquire(&queue->reaped) >= count;
}

void queue_wait(const char *call, ticket_t ticket)
{
	static const struct wait_kind soon = { SHMEMDEV_WAIT_ENGINE, WAIT_YIELD };
	static const struct wait_kind backlog = { SHMEMDEV_WAIT_ENGINE };
	struct queue *queue = queue_of(ticket);
	uint64_t count = ticket / SHMEMDEV_PRIORITIES;
	bool sleeper = false;
	struct waiter waiter;

	if (queue_test(ticket))
		return;
	/* With a long backlog the engine has work for as long as our waking takes. */
	wait_begin(&waiter, load_relaxed(&queue->submitted) >= count + MILESTONE ? &backlog : &soon,
		   call, &queue->bell, NULL);
	if (!worker.has_cpu)
		waiter.spins = 0;
	do {
		wait_pause(&waiter);
		if (!sleeper && wait_will_sleep(&waiter) &&
		    load_relaxed(&queue->reaped) >= round_down(count, MILESTONE)) {
			sleeper = true;
			fetch_add(&queue->ring.index->sleepers, 1);
			/* The next look at cq_tail only acquires. Pairs with the engine's barrier. */
			full_fence();
		}
	} while (!queue_test(ticket));
	if (sleeper)
		fetch_add(&queue->ring.index->sleepers, -1);
	wait_end(&waiter);
}
