// SPDX-License-Identifier: GPL-2.0
/*
 * DMA channels. A channel owns the transfers that are on it and releases them from a workqueue,
 * so their pins never depend on a process that may be stopped or dead.
 *
 * When a transfer hangs, the channel is terminated, which fails all that are on it. ioat and idxd
 * cannot do that. There the transfer goes into quarantine: its descriptor fails, but it keeps its
 * pins, mappings and module reference until its callbacks come, and the channel takes no more work
 * until then. The copy is never redone, as the late DMA would overwrite newer data.
 */
#include <linux/dma-mapping.h>
#include <linux/dmaengine.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "engine.h"

/* Transfers on one channel, which bounds what all users together can have pinned */
#define CHANNEL_DEPTH 16
/* A channel on another node counts as having this many more. */
#define REMOTE_LOAD 2
/* No deadline makes a younger transfer a hung one, or any user could abort all others' at will. */
#define DEADLINE_GRACE_NS (250 * NSEC_PER_MSEC)
/* The same for one whose submitter is still in the driver, and may only have lost its CPU. */
#define SUBMIT_GRACE_NS (10 * NSEC_PER_SEC)
#define WATCHDOG_PERIOD (HZ / 20)

static struct workqueue_struct *channel_wq;
static bool had_channels;

static int shmemdev_chan_node(struct dma_chan *chan)
{
	return dev_to_node(chan->device->dev);
}

static bool shmemdev_channel_suits(struct shmemdev_channel *channel,
				   enum shmemdev_priority priority)
{
	if (READ_ONCE(channel->nr_quarantined))
		return false;
	/* Channels are first come, first served: the CPU is quicker than the back of the queue. */
	return priority == SHMEMDEV_PRIORITY_NORMAL ||
	       !atomic_read(&channel->load[SHMEMDEV_PRIORITY_NORMAL]);
}

/* Lower is better; INT_MAX if the channel must not be used. */
static int shmemdev_channel_score(struct shmemdev_channel *channel, enum shmemdev_priority priority)
{
	int load = atomic_read(&channel->load[SHMEMDEV_PRIORITY_NORMAL]) +
		   atomic_read(&channel->load[SHMEMDEV_PRIORITY_HIGH]);
	int node = shmemdev_chan_node(channel->chan);

	if (load >= CHANNEL_DEPTH || !shmemdev_channel_suits(channel, priority))
		return INT_MAX;
	return node == NUMA_NO_NODE || node == numa_node_id() ? load : load + REMOTE_LOAD;
}

/* Takes a place for one transfer on the best channel, or returns NULL. */
struct shmemdev_channel *shmemdev_channel_reserve(struct shmemdev_device *device,
						  enum shmemdev_priority priority)
{
	unsigned int i, count = shmemdev_active_channels(device);
	struct shmemdev_channel *best = NULL;
	int best_score = INT_MAX;

	for (i = 0; i < count; i++) {
		int score = shmemdev_channel_score(device->channels[i], priority);

		if (score < best_score) {
			best_score = score;
			best = device->channels[i];
		}
	}
	return best && atomic_add_unless(&best->load[priority], 1, CHANNEL_DEPTH) ? best : NULL;
}

void shmemdev_channel_unreserve(struct shmemdev_channel *channel, enum shmemdev_priority priority)
{
	atomic_dec(&channel->load[priority]);
}

/* From any context. The transfer may be gone when this returns. */
void shmemdev_channel_put_pending(struct shmemdev_transfer *transfer)
{
	/* See shmemdev_channel_exit(). */
	rcu_read_lock();
	if (atomic_dec_and_test(&transfer->pending))
		queue_work(channel_wq, &transfer->reaper);
	rcu_read_unlock();
}

static void shmemdev_channel_count_quarantined(struct shmemdev_channel *channel, int change)
{
	lockdep_assert_held(&channel->lock);

	WRITE_ONCE(channel->nr_quarantined, channel->nr_quarantined + change);
	shmemdev_count(channel->device, SHMEMDEV_STAT_QUARANTINED, change);
}

static void shmemdev_channel_reap(struct work_struct *work)
{
	struct shmemdev_transfer *transfer = container_of(work, struct shmemdev_transfer, reaper);
	struct shmemdev_channel *channel = transfer->channel;

	mutex_lock(&channel->lock);
	list_del(&transfer->node);
	if (!transfer->queue)
		shmemdev_channel_count_quarantined(channel, -1);
	mutex_unlock(&channel->lock);
	shmemdev_transfer_release(transfer);
}

/*
 * Takes over a transfer before it is submitted, since idxd sleeps on a full queue and that hang
 * must be seen too. The caller has a share of the pending count, to put.
 */
void shmemdev_channel_adopt(struct shmemdev_transfer *transfer)
{
	struct shmemdev_channel *channel = transfer->channel;

	lockdep_assert_held_read(&channel->feed);

	INIT_WORK(&transfer->reaper, shmemdev_channel_reap);
	atomic_set(&transfer->pending, 1);
	transfer->started = ktime_get_ns();
	mutex_lock(&channel->lock);
	list_add_tail(&transfer->node, &channel->transfers);
	mutex_unlock(&channel->lock);
	queue_delayed_work(channel_wq, &channel->watchdog, WATCHDOG_PERIOD);
}

static bool shmemdev_transfer_is_hung(const struct shmemdev_transfer *transfer)
{
	const struct shmemdev_device *device = transfer->channel->device;
	u64 limit = (u64)shmemdev_setting(device, SHMEMDEV_SETTING_DMA_TIMEOUT) * NSEC_PER_MSEC;
	u64 submitted = READ_ONCE(transfer->submitted), now = ktime_get_ns();

	if (!transfer->queue || !atomic_read(&transfer->pending))
		return false;
	if (limit && now > (submitted ?: transfer->started) + limit)
		return true;
	if (!shmemdev_deadline_passed(transfer->deadline))
		return false;
	if (submitted)
		return now > submitted + DEADLINE_GRACE_NS;
	return now > transfer->started + SUBMIT_GRACE_NS;
}

static bool shmemdev_channel_is_hung(struct shmemdev_channel *channel)
{
	struct shmemdev_transfer *transfer;
	bool hung = false;

	mutex_lock(&channel->lock);
	list_for_each_entry(transfer, &channel->transfers, node)
		hung |= shmemdev_transfer_is_hung(transfer);
	mutex_unlock(&channel->lock);
	return hung;
}

static void shmemdev_channel_warn(struct shmemdev_channel *channel, const char *outcome)
{
	pr_warn_ratelimited("%s: a transfer hung on %s; %s\n", channel->device->name,
			    dma_chan_name(channel->chan), outcome);
}

static void shmemdev_channel_abort_all(struct shmemdev_channel *channel)
{
	struct shmemdev_transfer *transfer;

	lockdep_assert_held_write(&channel->feed);

	mutex_lock(&channel->lock);
	list_for_each_entry(transfer, &channel->transfers, node) {
		if (!atomic_read(&transfer->pending))
			continue;
		transfer->error = shmemdev_transfer_is_hung(transfer) ? -ETIMEDOUT : -EIO;
		atomic_set(&transfer->pending, 0);
		queue_work(channel_wq, &transfer->reaper);
	}
	mutex_unlock(&channel->lock);
}

/* Returns false if the hang remains. */
static bool shmemdev_channel_terminate(struct shmemdev_channel *channel)
{
	struct dma_device *dma = channel->chan->device;
	bool hung;

	/* Without the second, a callback could still be running on a transfer that we free. */
	if (!dma->device_terminate_all || !dma->device_synchronize)
		return false;

	down_write(&channel->feed);
	/* What looked hung may have been a slow submitter, which is done now. */
	hung = shmemdev_channel_is_hung(channel);
	if (hung && !dmaengine_terminate_sync(channel->chan)) {
		shmemdev_channel_abort_all(channel);
		shmemdev_channel_warn(channel, "terminated the channel");
		hung = false;
	}
	up_write(&channel->feed);
	return !hung;
}

static void shmemdev_channel_quarantine(struct shmemdev_channel *channel)
{
	struct shmemdev_transfer *transfer;

	mutex_lock(&channel->lock);
	list_for_each_entry(transfer, &channel->transfers, node) {
		if (shmemdev_transfer_is_hung(transfer)) {
			/* Stops a submitter that is still at work. */
			WRITE_ONCE(transfer->error, -ETIMEDOUT);
			shmemdev_channel_count_quarantined(channel, 1);
			shmemdev_transfer_report(transfer, -ETIMEDOUT);
		}
	}
	mutex_unlock(&channel->lock);
	shmemdev_channel_warn(channel, "the channel is out of use until it ends");
}

static void shmemdev_channel_watch(struct work_struct *work)
{
	struct shmemdev_channel *channel =
		container_of(to_delayed_work(work), struct shmemdev_channel, watchdog);
	struct shmemdev_transfer *transfer;

	mutex_lock(&channel->lock);
	list_for_each_entry(transfer, &channel->transfers, node) {
		if (transfer->queue)
			queue_delayed_work(channel_wq, &channel->watchdog, WATCHDOG_PERIOD);
	}
	mutex_unlock(&channel->lock);
	if (shmemdev_channel_is_hung(channel) && !shmemdev_channel_terminate(channel))
		shmemdev_channel_quarantine(channel);
}

/* Where DMA is not coherent, it must not share a cache line with bytes that a CPU writes. */
static size_t shmemdev_chan_align(struct dma_chan *chan)
{
	return max_t(size_t, BIT(chan->device->copy_align), dma_get_cache_alignment());
}

static bool shmemdev_chan_filter(struct dma_chan *chan, void *param)
{
	int node = *(int *)param;

	return shmemdev_chan_align(chan) <= PAGE_SIZE &&
	       (node == NUMA_NO_NODE || node == shmemdev_chan_node(chan));
}

/* A device's channels come from each node in turn, so that every worker has one near. */
static struct dma_chan *shmemdev_chan_request(unsigned int turn)
{
	int node = first_online_node, any = NUMA_NO_NODE;
	dma_cap_mask_t mask;

	while (turn--)
		node = next_node_in(node, node_online_map);
	dma_cap_zero(mask);
	dma_cap_set(DMA_MEMCPY, mask);
	return dma_request_channel(mask, shmemdev_chan_filter, &node) ?:
		       dma_request_channel(mask, shmemdev_chan_filter, &any);
}

/* Gives @device, which is not registered yet, one more channel if any is free. */
int shmemdev_channel_acquire(struct shmemdev_device *device)
{
	struct dma_chan *chan = shmemdev_chan_request(device->id + device->nr_channels);
	struct shmemdev_channel *channel;
	size_t max_segment;

	if (!chan)
		return 0;
	channel = kzalloc(sizeof(*channel), GFP_KERNEL);
	if (!channel) {
		dma_release_channel(chan);
		return -ENOMEM;
	}

	channel->device = device;
	channel->chan = chan;
	channel->dma_dev = dmaengine_get_dma_device(chan);
	max_segment = min_t(size_t, dma_get_max_seg_size(chan->device->dev),
			    dma_max_mapping_size(channel->dma_dev));
	/* A power of two is a multiple of any alignment that it can hold. */
	channel->max_segment = rounddown_pow_of_two(max_segment);
	init_rwsem(&channel->feed);
	mutex_init(&channel->lock);
	INIT_LIST_HEAD(&channel->transfers);
	INIT_DELAYED_WORK(&channel->watchdog, shmemdev_channel_watch);

	had_channels = true;
	device->dma_align = max(device->dma_align, shmemdev_chan_align(chan));
	device->channels[device->nr_channels++] = channel;
	device->settings[SHMEMDEV_SETTING_DMA_CHANNELS] = device->nr_channels;
	return 0;
}

/* No transfer is left, as each holds the module. */
void shmemdev_channel_release(struct shmemdev_channel *channel)
{
	cancel_delayed_work_sync(&channel->watchdog);
	dma_release_channel(channel->chan);
	mutex_destroy(&channel->lock);
	kfree(channel);
}

int __init shmemdev_channel_init(void)
{
	channel_wq = alloc_workqueue("shmemdev", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return channel_wq ? 0 : -ENOMEM;
}

void shmemdev_channel_exit(void)
{
	/* The last callback may still be in our text, and preempted there. */
	if (had_channels)
		synchronize_rcu_tasks();
	destroy_workqueue(channel_wq);
}
