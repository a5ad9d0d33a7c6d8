// SPDX-License-Identifier: GPL-2.0
/*
 * A transfer: the pinned pages of one move, cut into segments, one dmaengine descriptor each.
 *
 * A segment can be ended by its callback, by a refusal or by the termination of its channel, and
 * the first of these counts. idxd answers a refused submission with a callback at once, later or
 * never, so a callback may outlive its transfer. It therefore gets a number, not a pointer.
 */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "engine.h"

static_assert(SHMEMDEV_MAX_SEGMENTS <= BITS_PER_LONG);

/* By &shmemdev_transfer.id. Callbacks read it under RCU. */
static DEFINE_XARRAY_ALLOC(transfers);
static u32 next_id;

/* The caller has a reference to the module. */
struct shmemdev_transfer *shmemdev_transfer_alloc(enum shmemdev_priority priority)
{
	struct shmemdev_transfer *transfer;

	transfer = kzalloc(sizeof(*transfer), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!transfer)
		return NULL;
	if (xa_alloc_cyclic(&transfers, &transfer->id, transfer, xa_limit_32b, &next_id,
			    GFP_KERNEL | __GFP_NOWARN) < 0) {
		kfree(transfer);
		return NULL;
	}
	__module_get(THIS_MODULE);
	transfer->priority = priority;
	return transfer;
}

/*
 * Two copies to one place are the submitter's own affair, so the destination is synchronised by
 * hand: that is how the DMA API is told that mappings may overlap.
 */
static bool shmemdev_segment_map(struct shmemdev_transfer *transfer,
				 struct shmemdev_segment *segment, size_t limit)
{
	struct device *dev = transfer->channel->dma_dev;
	unsigned int dest_offset, source_offset;
	size_t at = transfer->length, length;
	struct page *dest, *source;

	length = min(limit, transfer->channel->max_segment);
	length = shmemdev_span_run(&transfer->source, at, length, &source, &source_offset);
	length = shmemdev_span_run(&transfer->dest, at, length, &dest, &dest_offset);
	segment->length = length;

	segment->source = dma_map_page_attrs(dev, source, source_offset, length, DMA_TO_DEVICE,
					     DMA_ATTR_NO_WARN);
	if (dma_mapping_error(dev, segment->source))
		return false;
	segment->dest = dma_map_page_attrs(dev, dest, dest_offset, length, DMA_FROM_DEVICE,
					   DMA_ATTR_NO_WARN | DMA_ATTR_SKIP_CPU_SYNC);
	if (dma_mapping_error(dev, segment->dest)) {
		dma_unmap_page(dev, segment->source, length, DMA_TO_DEVICE);
		return false;
	}
	dma_sync_single_for_device(dev, segment->dest, length, DMA_FROM_DEVICE);
	return true;
}

static void shmemdev_segment_unmap(struct device *dev, const struct shmemdev_segment *segment)
{
	dma_sync_single_for_cpu(dev, segment->dest, segment->length, DMA_FROM_DEVICE);
	dma_unmap_page_attrs(dev, segment->dest, segment->length, DMA_FROM_DEVICE,
			     DMA_ATTR_SKIP_CPU_SYNC);
	dma_unmap_page(dev, segment->source, segment->length, DMA_TO_DEVICE);
}

/* Ends those of @segments that are still open. From any context; the transfer may then be gone. */
void shmemdev_transfer_end_segments(struct shmemdev_transfer *transfer, unsigned long segments,
				    int error)
{
	segments &= atomic_long_fetch_andnot(segments, &transfer->open);
	if (!segments)
		return;
	if (error)
		WRITE_ONCE(transfer->error, error);
	shmemdev_channel_put_pending(transfer, hweight_long(segments));
}

static void shmemdev_segment_done(void *param, const struct dmaengine_result *result)
{
	int error = result && result->result != DMA_TRANS_NOERROR ? -EIO : 0;
	unsigned int index = (unsigned long)param % SHMEMDEV_MAX_SEGMENTS;
	struct shmemdev_transfer *transfer;

	rcu_read_lock();
	transfer = xa_load(&transfers, (unsigned long)param / SHMEMDEV_MAX_SEGMENTS);
	if (transfer)
		shmemdev_transfer_end_segments(transfer, BIT(index), error);
	rcu_read_unlock();
}

/*
 * Submits the segment after those that are counted, and returns false if the driver has no room.
 * Without an interrupt most drivers need not call back, and so could hide an error. ioat needs one
 * only for the @last. If the transfer is cut short before that, the channel's watchdog asks.
 */
static bool shmemdev_segment_submit(struct shmemdev_transfer *transfer, bool last)
{
	unsigned long index = transfer->nr_segments, flags = DMA_CTRL_ACK;
	const struct shmemdev_segment *segment = &transfer->segments[index];
	struct dma_async_tx_descriptor *tx;

	if (last || !transfer->channel->reports_earlier)
		flags |= DMA_PREP_INTERRUPT;
	tx = dmaengine_prep_dma_memcpy(transfer->channel->chan, segment->dest, segment->source,
				       segment->length, flags);
	if (!tx)
		return false;

	/* ioat holds a spinlock from here to the submission. */
	tx->callback_result = shmemdev_segment_done;
	tx->callback_param = (void *)((unsigned long)transfer->id * SHMEMDEV_MAX_SEGMENTS + index);
	atomic_inc(&transfer->pending);
	/* Fully ordered; pairs with the fetch in shmemdev_transfer_end_segments(). */
	atomic_long_fetch_or(BIT(index), &transfer->open);
	if (dma_submit_error(dmaengine_submit(tx))) {
		WRITE_ONCE(transfer->error, -EIO);
		shmemdev_transfer_end_segments(transfer, BIT(index), -EIO);
	}
	return true;
}

static void shmemdev_transfer_feed(struct shmemdev_transfer *transfer, size_t length)
{
	while (transfer->length < length && !READ_ONCE(transfer->error) &&
	       transfer->nr_segments < SHMEMDEV_MAX_SEGMENTS) {
		struct shmemdev_segment *segment = &transfer->segments[transfer->nr_segments];
		bool last;

		if (!shmemdev_segment_map(transfer, segment, length - transfer->length))
			break;
		last = transfer->length + segment->length == length ||
		       transfer->nr_segments == SHMEMDEV_MAX_SEGMENTS - 1;
		if (!shmemdev_segment_submit(transfer, last)) {
			shmemdev_segment_unmap(transfer->channel->dma_dev, segment);
			break;
		}
		transfer->length += segment->length;
		transfer->nr_segments++;
	}
	/* Also after a refusal: ioat frees descriptors only as issued ones end. */
	dma_async_issue_pending(transfer->channel->chan);
}

/*
 * Gives the transfer to the channel on which it has a place, with as much of @length as that takes.
 * Returns how much. Even a transfer of nothing reports, and is released.
 */
size_t shmemdev_transfer_submit(struct shmemdev_transfer *transfer, size_t length)
{
	if (!shmemdev_channel_begin_submit(transfer)) {
		shmemdev_transfer_release(transfer);
		return 0;
	}
	shmemdev_transfer_feed(transfer, length);
	length = transfer->length;
	shmemdev_channel_end_submit(transfer);
	return length;
}

/* Tells whoever waits how the transfer ended, or that it never will. */
static void shmemdev_transfer_report(struct shmemdev_transfer *transfer, int error)
{
	if (transfer->trial) {
		transfer->trial->error = error;
		complete(&transfer->trial->reported);
	}
	if (!transfer->queue)
		return;
	if (!error)
		shmemdev_count_copy(transfer->queue->engine->device, SHMEMDEV_STAT_DMA_BYTES,
				    transfer->region, transfer->length);
	if (!error && shmemdev_deadline_passed(transfer->deadline))
		error = -ETIMEDOUT;
	shmemdev_queue_report(transfer->queue, transfer->slot, error);
}

/* Fails a transfer that the hardware may still be working on. */
void shmemdev_transfer_quarantine(struct shmemdev_transfer *transfer)
{
	lockdep_assert_held(&transfer->channel->lock);

	transfer->quarantined = true;
	/* Stops a submitter that is still at work. */
	WRITE_ONCE(transfer->error, -ETIMEDOUT);
	if (transfer->region) {
		atomic_inc(&transfer->region->nr_hung);
		shmemdev_region_end_copy(transfer->region);
	}
	shmemdev_transfer_report(transfer, -ETIMEDOUT);
}

/* For a transfer that the hardware has let go of, or never had. */
void shmemdev_transfer_release(struct shmemdev_transfer *transfer)
{
	unsigned int i;

	xa_erase(&transfers, transfer->id);
	for (i = 0; i < transfer->nr_segments; i++)
		shmemdev_segment_unmap(transfer->channel->dma_dev, &transfer->segments[i]);
	/* The first pairs with atomic_read_acquire() in shmemdev_region_revoke(). */
	if (transfer->region && transfer->quarantined)
		atomic_dec_return_release(&transfer->region->nr_hung);
	else if (transfer->region)
		shmemdev_region_end_copy(transfer->region);
	shmemdev_span_unpin(&transfer->dest, transfer->nr_segments);
	shmemdev_span_unpin(&transfer->source, false);
	if (transfer->scratch)
		put_page(transfer->scratch);
	if (transfer->channel)
		shmemdev_channel_unreserve(transfer->channel, transfer->priority);
	if (!transfer->quarantined)
		shmemdev_transfer_report(transfer, transfer->error);
	if (transfer->region)
		shmemdev_region_put(transfer->region);
	kfree_rcu(transfer, rcu);
	/* If this was the last, the module's exit waits for the work item that we are in. */
	module_put(THIS_MODULE);
}

/* An insertion that failed can have left empty nodes. */
void shmemdev_transfer_exit(void)
{
	xa_destroy(&transfers);
}
