// SPDX-License-Identifier: GPL-2.0
/* The dmaengine mover: decides what goes by DMA, and makes a transfer of it. */
#include <linux/moduleparam.h>
#include <linux/sizes.h>

#include "engine.h"

/* A ring's cap on transfers in flight, and so on its pins, for each channel of the device */
#define TRANSFERS_PER_CHANNEL 4

static unsigned int dma_min_bytes = SZ_16K;
module_param(dma_min_bytes, uint, 0644);
MODULE_PARM_DESC(dma_min_bytes, "Shorter copies go by CPU (default 16384)");

/* Returns the bytes that are now under way. */
static size_t shmemdev_dma_start(const struct shmemdev_move *move, unsigned int nr_channels)
{
	struct shmemdev_queue *queue = move->queue;
	struct shmemdev_transfer *transfer = shmemdev_transfer_alloc(queue->priority);

	if (!transfer)
		return 0;

	/* A fault can take for ever, so it must not hold a place on a channel. */
	if (shmemdev_move_pin(move, &transfer->dest, &transfer->source))
		goto err_release;
	if (move->region)
		kref_get(&move->region->ref);
	transfer->region = move->region;
	transfer->channel =
		shmemdev_channel_reserve(queue->engine->device, nr_channels, queue->priority);
	if (!transfer->channel)
		goto err_release;

	transfer->queue = queue;
	transfer->slot = shmemdev_queue_hold(queue);
	transfer->deadline = queue->desc.deadline;
	return shmemdev_transfer_submit(transfer, move->length);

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
	size_t align = READ_ONCE(device->dma_align), length;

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
	length = shmemdev_dma_start(move, nr_channels);
	if (!length && in_flight)
		return -EBUSY;
	return length;
}
