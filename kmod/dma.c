// SPDX-License-Identifier: GPL-2.0
/* The dmaengine mover: turns a move into a transfer, and takes the transfer apart again. */
#include <linux/dma-mapping.h>
#include <linux/dmaengine.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "engine.h"

/* A ring's cap on transfers in flight, and so on its pins, for each channel of the device */
#define TRANSFERS_PER_CHANNEL 4

static unsigned int dma_min_bytes = SZ_16K;
module_param(dma_min_bytes, uint, 0644);
MODULE_PARM_DESC(dma_min_bytes, "Shorter copies go by CPU (default 16384)");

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

static void shmemdev_segment_done(void *param, const struct dmaengine_result *result)
{
	struct shmemdev_transfer *transfer = param;

	if (result && result->result != DMA_TRANS_NOERROR)
		WRITE_ONCE(transfer->error, -EIO);
	shmemdev_channel_put_pending(transfer);
}

/* Every segment has a callback, since idxd finishes them in any order and cannot be polled. */
static bool shmemdev_segment_submit(struct shmemdev_transfer *transfer,
				    const struct shmemdev_segment *segment)
{
	struct dma_async_tx_descriptor *tx;

	tx = dmaengine_prep_dma_memcpy(transfer->channel->chan, segment->dest, segment->source,
				       segment->length, DMA_PREP_INTERRUPT | DMA_CTRL_ACK);
	if (!tx)
		return false;

	/* ioat holds a spinlock from here to the submission. */
	tx->callback_result = shmemdev_segment_done;
	tx->callback_param = transfer;
	atomic_inc(&transfer->pending);
	/*
	 * idxd calls back for a descriptor that it refuses, perhaps later. So the segment counts as
	 * under way; with a driver that never calls back, the watchdog ends it.
	 */
	if (dma_submit_error(dmaengine_submit(tx)))
		WRITE_ONCE(transfer->error, -EIO);
	return true;
}

/* Gives the transfer to its channel, with as much of @length as that takes. Returns how much. */
static size_t shmemdev_transfer_submit(struct shmemdev_transfer *transfer,
				       struct shmemdev_queue *queue, size_t length)
{
	struct shmemdev_channel *channel = transfer->channel;

	transfer->queue = queue;
	transfer->slot = shmemdev_queue_hold(queue);
	transfer->deadline = queue->desc.deadline;
	shmemdev_channel_adopt(transfer);

	while (transfer->length < length && !READ_ONCE(transfer->error) &&
	       transfer->nr_segments < ARRAY_SIZE(transfer->segments)) {
		struct shmemdev_segment *segment = &transfer->segments[transfer->nr_segments];

		if (!shmemdev_segment_map(transfer, segment, length - transfer->length))
			break;
		if (!shmemdev_segment_submit(transfer, segment)) {
			shmemdev_segment_unmap(channel->dma_dev, segment);
			break;
		}
		transfer->length += segment->length;
		transfer->nr_segments++;
	}
	/* Also after a refusal: ioat frees descriptors only as issued ones end. */
	dma_async_issue_pending(channel->chan);

	length = transfer->length;
	WRITE_ONCE(transfer->submitted, ktime_get_ns());
	shmemdev_channel_put_pending(transfer);
	return length;
}

/* Tells the transfer's queue, once, how it ended or that it never will. */
void shmemdev_transfer_report(struct shmemdev_transfer *transfer, int error)
{
	if (!transfer->queue)
		return;
	if (!error)
		shmemdev_count(transfer->channel->device, SHMEMDEV_STAT_DMA_BYTES,
			       transfer->length);
	if (!error && shmemdev_deadline_passed(transfer->deadline))
		error = -ETIMEDOUT;
	shmemdev_queue_report(transfer->queue, transfer->slot, error);
	transfer->queue = NULL;
}

/* For a transfer that the hardware has let go of, or never had. */
void shmemdev_transfer_release(struct shmemdev_transfer *transfer)
{
	unsigned int i;

	for (i = 0; i < transfer->nr_segments; i++)
		shmemdev_segment_unmap(transfer->channel->dma_dev, &transfer->segments[i]);
	shmemdev_span_unpin(&transfer->dest, transfer->nr_segments);
	shmemdev_span_unpin(&transfer->source, false);
	if (transfer->channel)
		shmemdev_channel_unreserve(transfer->channel, transfer->priority);
	shmemdev_transfer_report(transfer, transfer->error);
	kfree(transfer);
	/* If this was the last, the module's exit waits for the work item that we are in. */
	module_put(THIS_MODULE);
}

/* Returns the bytes that are now under way. */
static size_t shmemdev_transfer_start(const struct shmemdev_move *move)
{
	struct shmemdev_queue *queue = move->queue;
	struct shmemdev_transfer *transfer;
	struct shmemdev_channel *channel;
	size_t length;

	transfer = kzalloc(sizeof(*transfer), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!transfer)
		return 0;
	__module_get(THIS_MODULE);
	transfer->priority = queue->priority;

	/* A fault can take for ever, so it must not hold a place on a channel. */
	if (shmemdev_span_pin(&transfer->source, move->source, move->length, false) ||
	    shmemdev_span_pin(&transfer->dest, move->dest, move->length, true))
		goto err_release;
	channel = shmemdev_channel_reserve(queue->engine->device, queue->priority);
	transfer->channel = channel;
	if (!channel || !down_read_trylock(&channel->feed))
		goto err_release;
	length = shmemdev_transfer_submit(transfer, queue, move->length);
	up_read(&channel->feed);
	return length;

err_release:
	shmemdev_transfer_release(transfer);
	return 0;
}

/*
 * Leaves to the CPU what the channels cannot take: short copies, unaligned ends, and addresses that
 * cannot be pinned. With no room on a channel it waits for one of the ring's own transfers, and
 * declines if there is none, so that no ring ever waits for another's.
 */
long shmemdev_dma_move(struct shmemdev_move *move)
{
	struct shmemdev_queue *queue = move->queue;
	struct shmemdev_device *device = queue->engine->device;
	unsigned int nr_channels = shmemdev_active_channels(device);
	int in_flight = atomic_read(&queue->in_flight);
	size_t align = device->dma_align, length;

	if (!nr_channels || queue->desc.length < READ_ONCE(dma_min_bytes) ||
	    queue->desc.length <= sizeof(u64) || !IS_ALIGNED(move->dest ^ move->source, align))
		return 0;
	if (!IS_ALIGNED(move->dest, align)) {
		move->length = min(move->length, ALIGN(move->dest, align) - move->dest);
		return 0;
	}
	if (move->length < align)
		return 0;
	if (in_flight >= TRANSFERS_PER_CHANNEL * nr_channels)
		return -EBUSY;

	move->length = ALIGN_DOWN(move->length, align);
	length = shmemdev_transfer_start(move);
	if (!length && in_flight)
		return -EBUSY;
	return length;
}
