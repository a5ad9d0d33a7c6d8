/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The descriptor engine's objects. Their lifetimes and the lock order are in private.h.
 *
 *	engine.c	the file
 *	worker.c	the loop that serves both rings
 *	ring.c		indices: descriptors in, completions out
 *	desc.c		what each descriptor does
 *	cpu.c, dma.c	the two movers, which copy one chunk at a time
 *	transfer.c	one chunk as dmaengine descriptors
 *	channel.c	DMA channels: places on them, and what happens when they hang
 *	claim.c		takes channels from dmaengine
 *	span.c		pins for one chunk
 */
#ifndef SHMEMDEV_ENGINE_H
#define SHMEMDEV_ENGINE_H

#include <linux/completion.h>
#include <linux/dmaengine.h>

#include "region.h"

#define SHMEMDEV_MAX_SEGMENTS 64

/**
 * struct shmemdev_slot - a descriptor that has been taken and has no completion yet
 * @cookie: the descriptor's
 * @request: numbers its request
 * @flags: the descriptor's
 * @result: the first error
 * @holds: one per DMA transfer, and one while the worker has more to do for it
 */
struct shmemdev_slot {
	u64 cookie;
	u64 request;
	u32 flags;
	atomic_t result;
	atomic_t holds;
};

/**
 * struct shmemdev_queue - the kernel's side of one ring. Only the worker writes it, except for
 *                         @in_flight and the atomics in @slots.
 * @engine: its owner
 * @priority: its place in &shmemdev_engine.queues
 * @ring: shared with userspace, and so never trusted
 * @descs: likewise
 * @completions: likewise, and never read
 * @slots: indexed like @descs
 * @entries: the length of those three arrays
 * @sq_head: the next descriptor to take
 * @cq_tail: the next completion to write
 * @cq_head: the last valid &shmemdev_ring.cq_head
 * @bad_tail: a &shmemdev_ring.sq_tail that has been refused, if @tail_is_bad
 * @tail_is_bad: see @bad_tail
 * @request: numbers the request of the last descriptor taken
 * @request_failed: a descriptor of that request has failed
 * @desc: the private copy of the last descriptor taken, with its deadline by the host's clock
 * @active: its slot, while the worker has more to do for it
 * @offset: how much of it has been given to a mover
 * @in_flight: DMA transfers that have not reported
 * @busy_at: if not 0, the movers have no room until @in_flight is below this
 */
struct shmemdev_queue {
	struct shmemdev_engine *engine;
	enum shmemdev_priority priority;
	struct shmemdev_ring *ring;
	struct shmemdev_desc *descs;
	struct shmemdev_completion *completions;
	struct shmemdev_slot *slots;
	u32 entries;
	u32 sq_head;
	u32 cq_tail;
	u32 cq_head;
	u32 bad_tail;
	bool tail_is_bad;
	u64 request;
	bool request_failed;
	struct shmemdev_desc desc;
	struct shmemdev_slot *active;
	u64 offset;
	atomic_t in_flight;
	int busy_at;
};

/* Bits of &shmemdev_engine.state */
enum {
	SHMEMDEV_ENGINE_RUNNING, /* a lock, whose holder is the worker */
	SHMEMDEV_ENGINE_WOKEN,
	SHMEMDEV_ENGINE_RETURN,
};

/**
 * struct shmemdev_engine - a ring of each priority
 * @ref: one for its file, and one per DMA transfer that has not reported
 * @state: atomic bit operations
 * @device: whose channels and counters it uses
 * @pe_file: its PE's file. This and @memory go with the engine's own file.
 * @id: its index in &shmemdev_pe.engines
 * @memory: what userspace maps
 * @size: of @memory
 * @charge: what it counts for against its user's limit, until its file goes
 * @high_lead: the worker's account of the two rings' shares
 * @worker_wait: where the worker sleeps
 * @poll_wait: woken by completions
 * @queues: indexed by priority
 * @slots: those of all @queues
 */
struct shmemdev_engine {
	struct kref ref;
	unsigned long state;
	struct shmemdev_device *device;
	struct file *pe_file;
	u32 id;
	void *memory;
	size_t size;
	size_t charge;
	long high_lead;
	wait_queue_head_t worker_wait;
	wait_queue_head_t poll_wait;
	struct shmemdev_queue queues[SHMEMDEV_PRIORITIES];
	struct shmemdev_slot *slots;
};

/**
 * struct shmemdev_move - part of a queue's active copy, on offer to a mover
 * @queue: whose copy it is
 * @region: NULL, or the one in which one side lies
 * @to_region: that side is @dest
 * @dest: an address of the current process, or of the region's owner
 * @source: another
 * @length: from 1 to SHMEMDEV_ENGINE_CHUNK. A mover that declines may shorten it for the next.
 */
struct shmemdev_move {
	struct shmemdev_queue *queue;
	struct shmemdev_region *region;
	bool to_region;
	unsigned long dest;
	unsigned long source;
	size_t length;
};

/*
 * A mover returns how many bytes it took from the start of the move, or 0 to decline, or -EBUSY to
 * be asked again when one of the queue's transfers has reported, or the copy's error. If the bytes
 * are still under way, it has called shmemdev_queue_hold().
 */
typedef long shmemdev_mover_t(struct shmemdev_move *move);

/**
 * struct shmemdev_span - the pinned pages under at most one chunk
 * @offset: of the first byte in the first page
 * @nr_pages: how many of @pages are pinned
 * @pages: one more than a chunk has, for one that is not aligned
 */
struct shmemdev_span {
	unsigned int offset;
	unsigned int nr_pages;
	struct page *pages[DIV_ROUND_UP(SHMEMDEV_ENGINE_CHUNK, PAGE_SIZE) + 1];
};

enum shmemdev_channel_state {
	SHMEMDEV_CHANNEL_WORKING,
	SHMEMDEV_CHANNEL_TERMINATING,
	SHMEMDEV_CHANNEL_RETIRED,
};

/**
 * struct shmemdev_channel - a dmaengine channel, shared by all the engines of a device
 * @device: its owner
 * @chan: held exclusively
 * @dma_dev: against which pages are mapped
 * @max_segment: the most bytes in one dmaengine descriptor
 * @ordered: its descriptors end in the order in which they came
 * @can_terminate: its driver can abort them; under @lock
 * @reports_earlier: at an interrupt its driver also calls back for the descriptors that had none
 * @load: transfers of each priority that hold a place, by shmemdev_channel_reserve()
 * @lock: protects @transfers, and the members of a transfer that change while it is there
 * @state: only a working one takes transfers; written under @lock
 * @transfers: submitted and not yet released
 * @nr_quarantined: how many of those are in quarantine; written under @lock
 * @watchdog: looks for hung ones
 */
struct shmemdev_channel {
	struct shmemdev_device *device;
	struct dma_chan *chan;
	struct device *dma_dev;
	size_t max_segment;
	bool ordered;
	bool can_terminate;
	bool reports_earlier;
	atomic_t load[SHMEMDEV_PRIORITIES];
	struct mutex lock; /* see above */
	enum shmemdev_channel_state state;
	struct list_head transfers;
	unsigned int nr_quarantined;
	struct delayed_work watchdog;
};

/* One dmaengine descriptor: bytes that are contiguous on both sides */
struct shmemdev_segment {
	dma_addr_t dest;
	dma_addr_t source;
	size_t length;
};

/* Where a transfer reports that only tries its channel out */
struct shmemdev_trial {
	struct completion reported;
	int error;
};

/**
 * struct shmemdev_transfer - one move by DMA
 * @rcu: frees it, as a late callback may be looking at it
 * @id: names it to its callbacks
 * @node: in &shmemdev_channel.transfers
 * @reaper: releases it. Dirtying a page can wait for long, so each transfer has its own.
 * @channel: that carries it
 * @queue: to report to
 * @slot: to report to
 * @region: if not NULL, it is one of the copiers of this, or in quarantine one of the hung
 * @trial: to report to, in place of those two
 * @scratch: a trial's pages, which are held and not pinned
 * @priority: of its place on @channel
 * @submitter: the task that is handing its segments to the driver, or NULL
 * @since: when that began or, once @submitter is NULL, ended; in nanoseconds
 * @deadline: its descriptor's
 * @quarantined: it has reported, though the hardware has not let go
 * @open: a bit for each segment that has not ended
 * @pending: one for each of those, and one for the submitter. At 0, the hardware has let go.
 * @error: with which a segment ended
 * @length: the bytes in @segments
 * @nr_segments: how many are mapped
 * @dest: pinned for writing
 * @source: pinned for reading
 * @segments: the move is cut short if it needs more
 */
struct shmemdev_transfer {
	struct rcu_head rcu;
	u32 id;
	struct list_head node;
	struct work_struct reaper;
	struct shmemdev_channel *channel;
	struct shmemdev_queue *queue;
	struct shmemdev_slot *slot;
	struct shmemdev_region *region;
	struct shmemdev_trial *trial;
	struct page *scratch;
	enum shmemdev_priority priority;
	struct task_struct *submitter;
	u64 since;
	u64 deadline;
	bool quarantined;
	atomic_long_t open;
	atomic_t pending;
	int error;
	size_t length;
	unsigned int nr_segments;
	struct shmemdev_span dest;
	struct shmemdev_span source;
	struct shmemdev_segment segments[SHMEMDEV_MAX_SEGMENTS];
};

/* Only while the engine's file is open */
static inline struct shmemdev_pe *shmemdev_engine_pe(const struct shmemdev_engine *engine)
{
	return engine->pe_file->private_data;
}

static inline bool shmemdev_deadline_passed(u64 deadline)
{
	return deadline && ktime_get_ns() > deadline;
}

/* @how is the counter of the mover; @region may be NULL. */
static inline void shmemdev_count_copy(struct shmemdev_device *device, enum shmemdev_stat how,
				       struct shmemdev_region *region, size_t bytes)
{
	shmemdev_count(device, how, bytes);
	if (!region)
		return;
	shmemdev_count(device, SHMEMDEV_STAT_REGION_BYTES, bytes);
	atomic64_add(bytes, &region->copied);
}

static inline int shmemdev_chan_node(struct dma_chan *chan)
{
	return dev_to_node(chan->device->dev);
}

/* channel.c */
struct shmemdev_channel *shmemdev_channel_create(struct shmemdev_device *device,
						 struct dma_chan *chan);
struct shmemdev_channel *shmemdev_channel_reserve(struct shmemdev_device *device,
						  unsigned int count,
						  enum shmemdev_priority priority);
void shmemdev_channel_unreserve(struct shmemdev_channel *channel, enum shmemdev_priority priority);
bool shmemdev_channel_begin_submit(struct shmemdev_transfer *transfer);
void shmemdev_channel_end_submit(struct shmemdev_transfer *transfer);
void shmemdev_channel_put_pending(struct shmemdev_transfer *transfer, int count);

/* cpu.c */
shmemdev_mover_t shmemdev_cpu_move;
int shmemdev_cpu_signal(const struct shmemdev_desc *desc);

/* desc.c */
long shmemdev_desc_step(struct shmemdev_queue *queue);

/* dma.c */
shmemdev_mover_t shmemdev_dma_move;

/* engine.c */
void shmemdev_engine_put(struct shmemdev_engine *engine);

/* ring.c */
int shmemdev_queue_take(struct shmemdev_queue *queue);
void shmemdev_queue_finish(struct shmemdev_queue *queue, int error);
bool shmemdev_queue_complete(struct shmemdev_queue *queue, bool *must_return);
bool shmemdev_queue_is_readable(const struct shmemdev_queue *queue);
struct shmemdev_slot *shmemdev_queue_hold(struct shmemdev_queue *queue);
void shmemdev_queue_report(struct shmemdev_queue *queue, struct shmemdev_slot *slot, int error);

/* span.c */
int shmemdev_span_pin(struct shmemdev_span *span, unsigned long addr, size_t length, bool write);
int shmemdev_move_pin(const struct shmemdev_move *move, struct shmemdev_span *dest,
		      struct shmemdev_span *source);
void shmemdev_span_unpin(struct shmemdev_span *span, bool dirty);
size_t shmemdev_span_run(const struct shmemdev_span *span, size_t at, size_t limit,
			 struct page **page, unsigned int *offset);

/* transfer.c */
struct shmemdev_transfer *shmemdev_transfer_alloc(enum shmemdev_priority priority);
size_t shmemdev_transfer_submit(struct shmemdev_transfer *transfer, size_t length);
void shmemdev_transfer_end_segments(struct shmemdev_transfer *transfer, unsigned long segments,
				    int error);
void shmemdev_transfer_quarantine(struct shmemdev_transfer *transfer);
void shmemdev_transfer_release(struct shmemdev_transfer *transfer);
void shmemdev_transfer_exit(void);

/* worker.c */
void shmemdev_worker_wake(struct shmemdev_engine *engine);

#endif /* SHMEMDEV_ENGINE_H */
