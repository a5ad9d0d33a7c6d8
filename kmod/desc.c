// SPDX-License-Identifier: GPL-2.0
/* Checks a queue's descriptors and carries them out, one bounded step at a time. */
#include <linux/uaccess.h>

#include "engine.h"

/* In order of preference. The last never declines. */
static shmemdev_mover_t *const movers[] = { shmemdev_dma_move, shmemdev_cpu_move };

static bool shmemdev_range_is_user(u64 addr, u64 length)
{
	return addr + length >= addr && access_ok(u64_to_user_ptr(addr), length);
}

static bool shmemdev_desc_has_region(const struct shmemdev_desc *desc)
{
	return desc->opcode == SHMEMDEV_OP_REGION_READ || desc->opcode == SHMEMDEV_OP_REGION_WRITE;
}

static bool shmemdev_desc_copies(const struct shmemdev_desc *desc)
{
	return desc->opcode == SHMEMDEV_OP_COPY || shmemdev_desc_has_region(desc);
}

static int shmemdev_desc_check_copy(const struct shmemdev_desc *desc)
{
	if (!desc->length)
		return 0;
	if (!shmemdev_range_is_user(desc->dest, desc->length) ||
	    !shmemdev_range_is_user(desc->source, desc->length))
		return -EFAULT;
	if (desc->dest - desc->source < desc->length || desc->source - desc->dest < desc->length)
		return -EINVAL;
	return 0;
}

static int shmemdev_desc_check_signal(const struct shmemdev_desc *desc)
{
	if (desc->length != sizeof(u32) && desc->length != sizeof(u64))
		return -EINVAL;
	if (!IS_ALIGNED(desc->dest, desc->length))
		return -EINVAL;
	return shmemdev_range_is_user(desc->dest, desc->length) ? 0 : -EFAULT;
}

static int shmemdev_desc_check(const struct shmemdev_desc *desc)
{
	if (desc->flags & ~(SHMEMDEV_DESC_LINK | SHMEMDEV_DESC_RETURN))
		return -EOPNOTSUPP;
	if ((desc->region && !shmemdev_desc_has_region(desc)) || desc->reserved[1])
		return -EINVAL;

	switch (desc->opcode) {
	case SHMEMDEV_OP_COPY:
		return shmemdev_desc_check_copy(desc);
	case SHMEMDEV_OP_SIGNAL_SET:
	case SHMEMDEV_OP_SIGNAL_ADD:
		return shmemdev_desc_check_signal(desc);
	case SHMEMDEV_OP_FENCE:
		return desc->dest || desc->source || desc->length ? -EINVAL : 0;
	case SHMEMDEV_OP_REGION_READ:
		return shmemdev_range_is_user(desc->dest, desc->length) ? 0 : -EFAULT;
	case SHMEMDEV_OP_REGION_WRITE:
		return shmemdev_range_is_user(desc->source, desc->length) ? 0 : -EFAULT;
	default:
		return -EOPNOTSUPP;
	}
}

static bool shmemdev_desc_must_wait(const struct shmemdev_queue *queue)
{
	if (!shmemdev_desc_copies(&queue->desc))
		return queue->sq_head - queue->cq_tail > 1;
	return queue->busy_at && atomic_read(&queue->in_flight) >= queue->busy_at;
}

/* Why the active descriptor must go no further, or 0 */
static int shmemdev_desc_obstacle(const struct shmemdev_queue *queue)
{
	if (queue->request_failed && !queue->offset)
		return -ECANCELED;
	if (shmemdev_deadline_passed(queue->desc.deadline))
		return -ETIMEDOUT;
	return atomic_read(&queue->active->result);
}

static long shmemdev_desc_offer(struct shmemdev_move *move)
{
	unsigned int i;
	long ret = 0;

	for (i = 0; i < ARRAY_SIZE(movers) && move->length && !ret; i++)
		ret = movers[i](move);
	return ret;
}

/* The region is looked up for each chunk, so a ring that stands still holds none. */
static long shmemdev_desc_offer_in_region(struct shmemdev_move *move)
{
	const struct shmemdev_desc *desc = &move->queue->desc;
	bool write = desc->opcode == SHMEMDEV_OP_REGION_WRITE;
	u64 start = write ? desc->dest : desc->source;
	struct shmemdev_region *region;
	long ret;

	region = shmemdev_region_find(shmemdev_engine_pe(move->queue->engine)->job, desc->region);
	if (!region)
		return -ENOKEY;

	if (!(region->rights & (write ? SHMEMDEV_REGION_WRITE : SHMEMDEV_REGION_READ))) {
		ret = -EACCES;
	} else if (start > region->length || desc->length > region->length - start) {
		ret = -ENXIO;
	} else {
		move->region = region;
		move->to_region = write;
		*(write ? &move->dest : &move->source) += region->addr;
		ret = shmemdev_desc_offer(move);
	}
	shmemdev_region_put(region);
	return ret;
}

static long shmemdev_desc_copy_chunk(struct shmemdev_queue *queue)
{
	const struct shmemdev_desc *desc = &queue->desc;
	int in_flight = atomic_read(&queue->in_flight);
	struct shmemdev_move move = {
		.queue = queue,
		.dest = desc->dest + queue->offset,
		.source = desc->source + queue->offset,
		.length = min_t(u64, desc->length - queue->offset, SHMEMDEV_ENGINE_CHUNK),
	};
	long ret;

	if (shmemdev_desc_has_region(desc))
		ret = shmemdev_desc_offer_in_region(&move);
	else
		ret = shmemdev_desc_offer(&move);

	queue->busy_at = ret == -EBUSY ? in_flight : 0;
	if (ret == -EBUSY)
		return -EAGAIN;
	if (ret < 0) {
		shmemdev_queue_finish(queue, ret);
		return move.length;
	}

	queue->offset += ret;
	if (queue->offset == desc->length)
		shmemdev_queue_finish(queue, 0);
	return ret;
}

/* Returns the bytes that the step dealt with, which may be 0, or -EAGAIN if none is possible. */
long shmemdev_desc_step(struct shmemdev_queue *queue)
{
	int ret;

	if (!queue->active) {
		ret = shmemdev_queue_take(queue) ?: shmemdev_desc_check(&queue->desc);
		if (ret == -EAGAIN)
			return ret;
		if (ret)
			goto finish;
	}

	/* A fence that is late or cancelled still holds back what follows it. */
	if (shmemdev_desc_must_wait(queue))
		return -EAGAIN;
	ret = shmemdev_desc_obstacle(queue);
	if (ret)
		goto finish;

	if (shmemdev_desc_copies(&queue->desc))
		return shmemdev_desc_copy_chunk(queue);
	if (queue->desc.opcode != SHMEMDEV_OP_FENCE)
		ret = shmemdev_cpu_signal(&queue->desc);
finish:
	shmemdev_queue_finish(queue, ret);
	return 0;
}
