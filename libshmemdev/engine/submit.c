// SPDX-License-Identifier: MIT
#include "engine/submit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/copy.h"

/* A worker with a CPU of its own polls this long. Waking it can cost the submitter 40 us. */
#define WORKER_SPIN (5 * MSEC)
#define STAGE_BYTES ((size_t)SHMEMDEV_ENGINE_CHUNK)

/*
 * The worker returns after each descriptor whose count is a multiple of this. A thread can thus
 * sleep through a long backlog without asking for a return, and a wake, at every completion.
 */
#define MILESTONE 128

/* A full ring of the shortest length must have reached the milestone that makes room in it. */
_Static_assert(256 / 4 + MILESTONE + CHAIN_DESCS <= 256, "chain_submit() can wait");

/* What we remember of a descriptor, for when it completes. */
struct origin {
	const char *call;
	struct bell *bell;
	uint64_t offset;
};

/* An entry is reused only once its completion has been read, so the engine never lacks a slot. */
struct submitter {
	struct queue *queue; /* its lock guards the rest */
	struct ring ring;
	struct origin *origins; /* one for each entry */
};

struct rings {
	struct job *job;
	const struct engine *engine;
	void *state; /* the engine's */
	int fd;
	bool started, stopping, broken;
	pthread_t worker;
	struct submitter submitters[SHMEMDEV_PRIORITIES];
	pthread_mutex_t start_lock, stage_lock;
	char *stage;
};

static uint32_t slot_of(const struct submitter *submitter, uint64_t count)
{
	return count & (submitter->ring.entries - 1);
}

static COLD int fail_descriptor(struct job *job, const char *call, const struct shmemdev_desc *desc,
				int err)
{
	const char *hint = "";

	store_relaxed(&job->rings->broken, true);
	if (err == EFAULT)
		hint = "; a buffer must stay mapped, and a destination writable, until shmem_quiet";
	if (err == ETIMEDOUT || err == EIO)
		hint = "; see the kernel's log about the DMA channel";
	if (desc->opcode == SHMEMDEV_OP_COPY)
		return job_fail(job, call,
				"the engine failed to copy %llu bytes from %#llx to %#llx: %s%s",
				desc->length, desc->source, desc->dest, strerror(err), hint);
	return job_fail(job, call, "the engine failed to signal %#llx: %s%s", desc->dest,
			strerror(err), hint);
}

/* A descriptor that has failed never counts as complete. */
static int reap_locked(struct job *job, struct submitter *submitter)
{
	const struct ring *ring = &submitter->ring;
	uint32_t tail = load_acquire(&ring->index->cq_tail);
	uint64_t done = queue_done(submitter->queue), reaped = done, moved = 0;

	for (; (uint32_t)reaped != tail; reaped++) {
		uint32_t slot = slot_of(submitter, reaped);
		const struct origin *origin = &submitter->origins[slot];

		if (ring->completions[slot].result)
			return fail_descriptor(job, origin->call, &ring->descs[slot],
					       -ring->completions[slot].result);
		moved +=
			ring->descs[slot].opcode == SHMEMDEV_OP_COPY ? ring->descs[slot].length : 0;
		if (origin->bell)
			bell_ring_for(origin->bell, origin->offset);
	}
	fetch_add(&job->shared->status.engine_bytes, moved);
	store_release(&ring->index->cq_head, tail);
	queue_complete(submitter->queue, reaped - done);
	return 0;
}

static int reap(struct job *job, struct submitter *submitter)
{
	int err;

	/* Pairs with the engine's release of cq_tail, and so acquires the data that it moved. */
	if (load_acquire(&submitter->ring.index->cq_tail) == (uint32_t)queue_done(submitter->queue))
		return 0;
	pthread_mutex_lock(&submitter->queue->lock);
	err = reap_locked(job, submitter);
	pthread_mutex_unlock(&submitter->queue->lock);
	return err;
}

static int advance(struct awaited *awaited)
{
	static const struct wait_kind backlog = { SHMEMDEV_WAIT_ENGINE };
	struct submitter *submitter = awaited->owner;
	struct waiter *waiter = &awaited->waiter;
	uint64_t count = awaited->id - awaited->queue->base;

	if (!awaited->blocking)
		return reap(waiter->job, submitter);
	/* With a long backlog the engine has work for as long as our waking takes. */
	if (!waiter->began && queue_posted(awaited->queue) >= count + MILESTONE)
		waiter->kind = &backlog;
	if (!waiter->began && !CPU_COUNT(&waiter->job->spare))
		waiter->spins = 0;
	if (!awaited->noted && wait_will_sleep(waiter) &&
	    queue_done(awaited->queue) >= round_down(count, MILESTONE)) {
		awaited->noted = true;
		fetch_add(&submitter->ring.index->sleepers, 1);
		/* The next look at cq_tail only acquires. Pairs with the engine's barrier. */
		full_fence();
	}
	return reap(waiter->job, submitter);
}

/* The engine needs no other PE, and the caller's buffer may be on its stack: let it finish. */
static void leave(struct awaited *awaited, int err)
{
	struct submitter *submitter = awaited->owner;
	struct job *job = awaited->waiter.job;

	if (awaited->noted)
		fetch_add(&submitter->ring.index->sleepers, -1);
	if (err == JOB_FAILED)
		clock_wait_for(load_relaxed(&job->rings->broken) || reap(job, submitter) ||
				       request_is_done(awaited->id),
			       SEC);
}

static void *work(void *arg)
{
	struct rings *rings = arg;
	struct job *job = rings->job;
	bool has_cpu = CPU_COUNT(&job->spare);

	if (has_cpu)
		sched_setaffinity(0, sizeof(job->spare), &job->spare);
	while (!load_acquire(&rings->stopping)) {
		int err = -rings->engine->run(rings->state, has_cpu ? WORKER_SPIN : 0);

		if (err) {
			store_relaxed(&rings->broken, true);
			job_fail(job, "the engine's worker", "%s", strerror(err));
			break;
		}
		for (int i = 0; i < SHMEMDEV_PRIORITIES; i++)
			reap(job, &rings->submitters[i]);
	}
	return NULL;
}

static int start_locked(struct rings *rings, const char *call)
{
	static const struct queue_ops ops = { { SHMEMDEV_WAIT_ENGINE, WAIT_YIELD },
					      .advance = advance,
					      .leave = leave };
	struct ring made[SHMEMDEV_PRIORITIES];
	struct job *job = rings->job;
	int err = -rings->engine->open(&rings->state, rings->fd, made);

	for (int i = 0; !err && i < SHMEMDEV_PRIORITIES; i++) {
		struct submitter *submitter = &rings->submitters[i];

		submitter->ring = made[i];
		submitter->origins = job_alloc(job, call, made[i].entries, sizeof(struct origin));
		submitter->queue = queue_open(job, call, &ops, submitter);
		if (!submitter->origins || !submitter->queue)
			return JOB_FAILED;
	}
	err = err ?: thread_start(job, &rings->worker, "shmemdev-engine", work, rings);
	if (err)
		return job_fail(
			job, call,
			"cannot start the descriptor engine: %s; SHMEMDEV_OFFLOAD_SIZE=off does without it",
			strerror(err));
	store_release(&rings->started, true);
	return 0;
}

static COLD int start(struct rings *rings, const char *call)
{
	int err;

	pthread_mutex_lock(&rings->start_lock);
	err = rings->started ? 0 : job_error(rings->job) ?: start_locked(rings, call);
	pthread_mutex_unlock(&rings->start_lock);
	return err;
}

int rings_open(struct job *job, const char *call, const struct engine *engine, int fd)
{
	job->rings = job_alloc(job, call, 1, sizeof(*job->rings));
	if (!job->rings)
		return JOB_FAILED;
	*job->rings = (struct rings){ job, engine, .fd = fd };
	job->shared->status.engine_bytes = 0;
	return 0;
}

int rings_drain(struct job *job, const char *call)
{
	int err = 0;

	for (int i = 0; !err && load_acquire(&job->rings->started) && i < SHMEMDEV_PRIORITIES; i++)
		err = request_wait(call, queue_end(job->rings->submitters[i].queue));
	return err;
}

static int kick(struct rings *rings, const char *call, bool to_return)
{
	int err = -rings->engine->kick(rings->state, to_return);

	return err ? job_fail(rings->job, call, "cannot wake the descriptor engine: %s",
			      strerror(err)) :
		     0;
}

void rings_close(struct job *job, const char *call)
{
	struct rings *rings = job->rings;

	if (!rings)
		return;
	store_release(&rings->stopping, true);
	/* A worker that cannot be woken still has the rings. */
	if (rings->started && kick(rings, call, true))
		return;
	if (rings->started)
		pthread_join(rings->worker, NULL);
	if (rings->state)
		rings->engine->close(rings->state);
	for (int i = 0; i < SHMEMDEV_PRIORITIES; i++) {
		queue_close(rings->submitters[i].queue);
		free(rings->submitters[i].origins);
	}
	if (rings->stage)
		munmap(rings->stage, STAGE_BYTES);
	free(rings);
	job->rings = NULL;
}

static uint64_t publish(struct submitter *submitter, const struct chain *chain)
{
	uint64_t next = queue_posted(submitter->queue), id;

	for (int i = 0; i < chain->count; i++, next++) {
		struct shmemdev_desc *desc = &submitter->ring.descs[slot_of(submitter, next)];
		bool last = i == chain->count - 1;

		*desc = chain->descs[i];
		desc->flags = last ? 0 : SHMEMDEV_DESC_LINK;
		if ((last && chain->bell) || (next + 1) % MILESTONE == 0)
			desc->flags |= SHMEMDEV_DESC_RETURN;
		submitter->origins[slot_of(submitter, next)] =
			(struct origin){ chain->call, last ? chain->bell : NULL, chain->offset };
	}
	id = queue_post(submitter->queue, (uint64_t)chain->count);
	/* A release and a full barrier: see "DOC: Rings". */
	exchange(&submitter->ring.index->sq_tail, (uint32_t)next);
	return id;
}

int chain_submit(struct chain *chain, uint64_t *id)
{
	struct rings *rings = chain->job->rings;
	struct submitter *submitter = &rings->submitters[chain->priority];
	struct queue *queue;
	uint32_t entries;

	if (unlikely(!load_acquire(&rings->started)) && start(rings, chain->call))
		return JOB_FAILED;
	queue = submitter->queue;
	entries = submitter->ring.entries;
	pthread_mutex_lock(&queue->lock);
	while (queue_posted(queue) + (uint64_t)chain->count > queue_done(queue) + entries) {
		uint64_t roomy = queue->base + round_up(queue_done(queue) + entries / 4, MILESTONE);

		pthread_mutex_unlock(&queue->lock);
		if (request_wait(chain->call, roomy))
			return JOB_FAILED;
		pthread_mutex_lock(&queue->lock);
	}
	*id = publish(submitter, chain);
	pthread_mutex_unlock(&queue->lock);
	chain->count = 0;
	chain->bell = NULL;
	if (load_ordered(&submitter->ring.index->engine_flags) & SHMEMDEV_RING_NEED_KICK)
		return kick(rings, chain->call, false);
	return 0;
}

static int stage_piece(struct chain *chain, char *dest, const char *source, size_t bytes, bool put)
{
	char *stage = chain->job->rings->stage;
	uint64_t id;

	if (put)
		memcpy(stage, source, bytes);
	chain_add(chain, SHMEMDEV_OP_COPY, put ? dest : stage, (uintptr_t)(put ? stage : source),
		  bytes);
	if (chain_submit(chain, &id) || request_wait(chain->call, id))
		return JOB_FAILED;
	if (!put)
		copy_bytes(dest, stage, bytes);
	return 0;
}

int chain_copy_staged(struct chain *chain, char *dest, const char *source, size_t bytes, bool put)
{
	struct rings *rings = chain->job->rings;
	int err = 0;

	pthread_mutex_lock(&rings->stage_lock);
	if (!rings->stage)
		rings->stage = mmap(NULL, STAGE_BYTES, PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (rings->stage == MAP_FAILED) {
		rings->stage = NULL;
		err = job_fail(chain->job, chain->call, "no memory for a staging buffer");
	}
	for (size_t at = 0; !err && at < bytes; at += STAGE_BYTES)
		err = stage_piece(chain, dest + at, source + at, min_u64(bytes - at, STAGE_BYTES),
				  put);
	pthread_mutex_unlock(&rings->stage_lock);
	return err;
}
