// SPDX-License-Identifier: GPL-2.0
/*
 * One ring's indices. The barrier contract with the submitter is in shmemdev_ring.h.
 *
 *	cq_head <= cq_tail <= sq_head <= cq_head + entries
 *
 * holds for the queue's own copies, whatever userspace writes. Descriptors from cq_tail to sq_head
 * have a slot each; they may end in any order, and complete in the order in which they came.
 */
#include <linux/poll.h>
#include <linux/time_namespace.h>

#include "engine.h"
#include "trace.h"

static_assert(sizeof(struct shmemdev_desc) == 64);
static_assert(sizeof(struct shmemdev_completion) == 16);
static_assert(sizeof(struct shmemdev_ring) == 256);

static u32 shmemdev_queue_entry(const struct shmemdev_queue *queue, u32 index)
{
	return index & (queue->entries - 1);
}

/* Returns whether the submitter's cq_head is valid. */
static bool shmemdev_queue_read_cq_head(struct shmemdev_queue *queue)
{
	/* Pairs with the submitter's release, after it has read the completions. */
	u32 head = smp_load_acquire(&queue->ring->cq_head);

	if (head - queue->cq_head > queue->cq_tail - queue->cq_head)
		return false;
	queue->cq_head = head;
	return true;
}

/* The worker is in the submitter's time namespace, and the watchdogs are not. */
static u64 shmemdev_deadline_to_host(u64 deadline)
{
	struct timespec64 offset = {};
	s64 host;

	if (!deadline || deadline > KTIME_MAX)
		return 0;
	timens_add_monotonic(&offset);
	if (check_sub_overflow((s64)deadline, timespec64_to_ktime(offset), &host))
		return 0;
	/* It may lie before the host's boot, and 0 is none. */
	return max_t(s64, host, 1);
}

static void shmemdev_queue_activate(struct shmemdev_queue *queue, const struct shmemdev_desc *desc)
{
	struct shmemdev_slot *slot = &queue->slots[shmemdev_queue_entry(queue, queue->sq_head)];

	if (!(queue->desc.flags & SHMEMDEV_DESC_LINK)) {
		queue->request++;
		queue->request_failed = false;
	}
	queue->desc = *desc;
	/* The compiler must not go back to the shared entry for what it has copied. */
	barrier();
	queue->desc.deadline = shmemdev_deadline_to_host(queue->desc.deadline);

	slot->cookie = queue->desc.cookie;
	slot->flags = queue->desc.flags;
	slot->request = queue->request;
	atomic_set(&slot->result, 0);
	atomic_set(&slot->holds, 1);
	queue->active = slot;
	queue->offset = 0;
	queue->busy_at = 0;
	trace_shmemdev_desc_start(queue);
	/* A netlink dump reads it too. */
	WRITE_ONCE(queue->sq_head, queue->sq_head + 1);
}

/*
 * Makes the next descriptor the active one. Returns -EAGAIN if there is none, or no room for its
 * completion; -ERANGE if it is active but must fail, because an index has jumped.
 */
int shmemdev_queue_take(struct shmemdev_queue *queue)
{
	static const struct shmemdev_desc blank;
	/* Pairs with the submitter's release, after it has written the descriptors. */
	u32 tail = smp_load_acquire(&queue->ring->sq_tail);
	bool head_is_valid;

	if (queue->tail_is_bad && tail == queue->bad_tail)
		return -EAGAIN;
	queue->tail_is_bad = false;
	if (tail == queue->sq_head)
		return -EAGAIN;

	head_is_valid = shmemdev_queue_read_cq_head(queue);
	if (queue->sq_head - queue->cq_head == queue->entries)
		return -EAGAIN;

	/* Catching up with such a tail would run old descriptors again. */
	if (tail - queue->sq_head > queue->entries) {
		queue->tail_is_bad = true;
		queue->bad_tail = tail;
		shmemdev_queue_activate(queue, &blank);
		return -ERANGE;
	}
	shmemdev_queue_activate(queue, &queue->descs[shmemdev_queue_entry(queue, queue->sq_head)]);
	return head_is_valid ? 0 : -ERANGE;
}

static void shmemdev_slot_put(struct shmemdev_slot *slot, int error)
{
	if (error)
		atomic_cmpxchg(&slot->result, 0, error);
	/* Pairs with atomic_read_acquire() in shmemdev_queue_complete(). */
	atomic_dec_return_release(&slot->holds);
}

/* The worker has no more to do for the active descriptor. Its transfers may still be under way. */
void shmemdev_queue_finish(struct shmemdev_queue *queue, int error)
{
	if (error)
		queue->request_failed = true;
	shmemdev_slot_put(queue->active, error);
	queue->active = NULL;
}

/* Keeps the active descriptor from completing, and the engine alive, until the report. */
struct shmemdev_slot *shmemdev_queue_hold(struct shmemdev_queue *queue)
{
	kref_get(&queue->engine->ref);
	atomic_inc(&queue->in_flight);
	atomic_inc(&queue->active->holds);
	return queue->active;
}

/* From any task, also after the engine's file has gone. */
void shmemdev_queue_report(struct shmemdev_queue *queue, struct shmemdev_slot *slot, int error)
{
	atomic_dec(&queue->in_flight);
	shmemdev_slot_put(slot, error);
	shmemdev_worker_wake(queue->engine);
	shmemdev_engine_put(queue->engine);
}

/* Returns whether the worker must return for it. */
static bool shmemdev_queue_post(struct shmemdev_queue *queue, u32 index)
{
	struct shmemdev_pe *pe = shmemdev_engine_pe(queue->engine);
	struct shmemdev_device *device = queue->engine->device;
	u32 entry = shmemdev_queue_entry(queue, index);
	struct shmemdev_slot *slot = &queue->slots[entry];
	int result = atomic_read(&slot->result);

	queue->completions[entry] = (struct shmemdev_completion){
		.cookie = slot->cookie,
		.result = result,
	};
	trace_shmemdev_desc_done(queue, index, result);
	shmemdev_count(device, SHMEMDEV_STAT_DESCRIPTORS, 1);
	if (!result)
		return slot->flags & SHMEMDEV_DESC_RETURN;

	shmemdev_count(device, SHMEMDEV_STAT_ERRORS, 1);
	if (result == -ETIMEDOUT)
		shmemdev_event_report(pe->job, SHMEMDEV_EVENT_DESC_TIMEOUT, pe->rank, slot->cookie,
				      NULL);
	if (slot->request == queue->request)
		queue->request_failed = true;
	return true;
}

/* Publishes the completions that are due, and returns whether there were any. */
bool shmemdev_queue_complete(struct shmemdev_queue *queue, bool *must_return)
{
	u32 tail;

	for (tail = queue->cq_tail; tail != queue->sq_head; tail++) {
		u32 entry = shmemdev_queue_entry(queue, tail);

		/* Pairs with the release in shmemdev_slot_put(). */
		if (atomic_read_acquire(&queue->slots[entry].holds))
			break;
		*must_return |= shmemdev_queue_post(queue, tail);
	}
	if (tail == queue->cq_tail)
		return false;

	/* Pairs with the submitter's acquire, before it reads completions or copied bytes. */
	smp_store_release(&queue->ring->cq_tail, tail);
	/* Pairs with shmemdev_queue_is_readable(): poll() never runs ahead of the ring. */
	smp_store_release(&queue->cq_tail, tail);

	/*
	 * Pairs with the submitter's barrier after it raises sleepers, and with the one in
	 * shmemdev_engine_poll(). It also puts these descriptors' stores before those of a
	 * descriptor that waited for them.
	 */
	smp_mb();
	if (READ_ONCE(queue->ring->sleepers))
		*must_return = true;
	if (waitqueue_active(&queue->engine->poll_wait)) /* after the barrier above */
		wake_up_interruptible_poll(&queue->engine->poll_wait, EPOLLIN | EPOLLRDNORM);
	return true;
}

bool shmemdev_queue_is_readable(const struct shmemdev_queue *queue)
{
	/* Pairs with the second release in shmemdev_queue_complete(). */
	u32 tail = smp_load_acquire(&queue->cq_tail);

	return tail - READ_ONCE(queue->ring->cq_head) - 1 < queue->entries;
}
