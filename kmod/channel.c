// SPDX-License-Identifier: GPL-2.0
/*
 * DMA channels. A channel owns the transfers that are on it and releases them from a workqueue,
 * so their pins never depend on a process that may be stopped or dead.
 *
 * When a transfer hangs, the channel is terminated, which fails all that are on it. ioat cannot do
 * that, nor idxd before Linux 7.0. There the transfer goes into quarantine: its descriptor fails,
 * but it keeps its pins, mappings and module reference until its callbacks come, and the channel
 * takes no more work until then. The copy is never redone, as the late DMA would overwrite newer
 * data.
 *
 * Terminating a later idxd waits for the hardware without a limit, and takes the queue's interrupt
 * away. So a channel that is not ordered, as only idxd's are not, is terminated only when all its
 * transfers are in quarantine and past the device's own limit, and is then retired.
 */
#include <linux/module.h>
#include <linux/sched.h>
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

/* Without the channel's lock, this is a hint. */
static bool shmemdev_channel_is_open(const struct shmemdev_channel *channel)
{
	return READ_ONCE(channel->state) == SHMEMDEV_CHANNEL_WORKING &&
	       !READ_ONCE(channel->nr_quarantined);
}

static bool shmemdev_channel_suits(struct shmemdev_channel *channel,
				   enum shmemdev_priority priority)
{
	if (!shmemdev_channel_is_open(channel))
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

/* Takes a place for one transfer on the best of the first @count channels, or returns NULL. */
struct shmemdev_channel *shmemdev_channel_reserve(struct shmemdev_device *device,
						  unsigned int count,
						  enum shmemdev_priority priority)
{
	struct shmemdev_channel *best = NULL;
	int best_score = INT_MAX;
	unsigned int i;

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
void shmemdev_channel_put_pending(struct shmemdev_transfer *transfer, int count)
{
	/* See shmemdev_channel_exit(). */
	rcu_read_lock();
	if (atomic_sub_and_test(count, &transfer->pending))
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
	if (transfer->quarantined)
		shmemdev_channel_count_quarantined(channel, -1);
	mutex_unlock(&channel->lock);
	shmemdev_transfer_release(transfer);
}

/*
 * Takes over a transfer before it is submitted, since idxd sleeps on a full queue and that hang
 * must be seen too. Returns false if the channel has been closed since the place was taken.
 */
bool shmemdev_channel_begin_submit(struct shmemdev_transfer *transfer)
{
	struct shmemdev_channel *channel = transfer->channel;
	bool open;

	INIT_WORK(&transfer->reaper, shmemdev_channel_reap);
	atomic_set(&transfer->pending, 1);
	transfer->submitter = current;
	transfer->since = ktime_get_ns();

	mutex_lock(&channel->lock);
	open = shmemdev_channel_is_open(channel);
	if (open) {
		list_add_tail(&transfer->node, &channel->transfers);
		queue_delayed_work(channel_wq, &channel->watchdog, WATCHDOG_PERIOD);
	}
	mutex_unlock(&channel->lock);
	return open;
}

/* The transfer may be gone when this returns. */
void shmemdev_channel_end_submit(struct shmemdev_transfer *transfer)
{
	struct shmemdev_channel *channel = transfer->channel;

	mutex_lock(&channel->lock);
	transfer->submitter = NULL;
	transfer->since = ktime_get_ns();
	mutex_unlock(&channel->lock);
	shmemdev_channel_put_pending(transfer, 1);
}

/* By the administrator's limit, which no user can shorten */
static bool shmemdev_transfer_is_too_old(const struct shmemdev_transfer *transfer)
{
	u32 limit = shmemdev_setting(transfer->channel->device, SHMEMDEV_SETTING_DMA_TIMEOUT);

	return limit && ktime_get_ns() - transfer->since > (u64)limit * NSEC_PER_MSEC;
}

static bool shmemdev_transfer_is_hung(const struct shmemdev_transfer *transfer)
{
	u64 age = ktime_get_ns() - transfer->since;

	lockdep_assert_held(&transfer->channel->lock);

	if (!atomic_read(&transfer->pending))
		return false;
	if (transfer->quarantined || shmemdev_transfer_is_too_old(transfer))
		return true;
	return shmemdev_deadline_passed(transfer->deadline) &&
	       age > (transfer->submitter ? SUBMIT_GRACE_NS : DEADLINE_GRACE_NS);
}

/* Gets a transfer going that waits for something that may never come. */
static void shmemdev_transfer_prod(struct shmemdev_transfer *transfer)
{
	lockdep_assert_held(&transfer->channel->lock);

	if (transfer->submitter &&
	    ktime_get_ns() - transfer->since > jiffies_to_nsecs(WATCHDOG_PERIOD)) {
		/*
		 * idxd waits for room until a signal is pending, and a worker that is held there
		 * posts no completion. Its system call restarts unnoticed.
		 */
		set_tsk_thread_flag(transfer->submitter, TIF_NOTIFY_SIGNAL);
		wake_up_process(transfer->submitter);
	}
}

static void shmemdev_channel_warn(struct shmemdev_channel *channel, const char *outcome)
{
	pr_warn_ratelimited("%s: a transfer hung on %s; %s\n", channel->device->name,
			    dma_chan_name(channel->chan), outcome);
}

static bool shmemdev_channel_must_terminate(struct shmemdev_channel *channel)
{
	struct shmemdev_transfer *transfer;
	bool hung = false;

	list_for_each_entry(transfer, &channel->transfers, node) {
		bool given_up = transfer->quarantined && shmemdev_transfer_is_too_old(transfer);

		if (transfer->submitter || (!channel->ordered && !given_up))
			return false;
		hung |= shmemdev_transfer_is_hung(transfer);
	}
	return hung && channel->can_terminate;
}

/* Drops the lock while the driver works, which may take long. No submitter comes in meanwhile. */
static void shmemdev_channel_terminate(struct shmemdev_channel *channel)
{
	struct shmemdev_transfer *transfer;
	int ret;

	if (!channel->ordered)
		WRITE_ONCE(channel->state, SHMEMDEV_CHANNEL_RETIRED);
	else if (channel->state == SHMEMDEV_CHANNEL_WORKING)
		WRITE_ONCE(channel->state, SHMEMDEV_CHANNEL_TERMINATING);
	mutex_unlock(&channel->lock);
	ret = dmaengine_terminate_sync(channel->chan);
	mutex_lock(&channel->lock);
	/* Its trials may have retired it meanwhile. */
	if (channel->state == SHMEMDEV_CHANNEL_TERMINATING)
		WRITE_ONCE(channel->state, SHMEMDEV_CHANNEL_WORKING);
	if (ret) {
		channel->can_terminate = false;
		return;
	}

	list_for_each_entry(transfer, &channel->transfers, node) {
		int error = shmemdev_transfer_is_hung(transfer) ? -ETIMEDOUT : -EIO;

		shmemdev_transfer_end_segments(transfer, ULONG_MAX, error);
	}
	shmemdev_channel_warn(channel,
			      channel->ordered ? "terminated the channel" : "retired the channel");
}

static void shmemdev_channel_quarantine(struct shmemdev_channel *channel)
{
	struct shmemdev_transfer *transfer;

	list_for_each_entry(transfer, &channel->transfers, node) {
		/* On an ordered channel, a slow submitter would cost the others a termination. */
		if (transfer->submitter && channel->can_terminate && channel->ordered)
			continue;
		if (!transfer->quarantined && shmemdev_transfer_is_hung(transfer)) {
			shmemdev_channel_count_quarantined(channel, 1);
			shmemdev_transfer_quarantine(transfer);
			shmemdev_channel_warn(channel, "the channel is out of use until it ends");
		}
	}
}

/* Never waits for a submitter, which may itself be waiting for a hung transfer. */
static void shmemdev_channel_watch(struct work_struct *work)
{
	struct shmemdev_channel *channel =
		container_of(to_delayed_work(work), struct shmemdev_channel, watchdog);
	struct shmemdev_transfer *transfer;

	/* A transfer that was cut short has no interrupt, and ioat's own timer can take 2 s. */
	if (channel->reports_earlier)
		dmaengine_tx_status(channel->chan, READ_ONCE(channel->chan->cookie), NULL);

	mutex_lock(&channel->lock);
	list_for_each_entry(transfer, &channel->transfers, node)
		shmemdev_transfer_prod(transfer);
	if (shmemdev_channel_must_terminate(channel))
		shmemdev_channel_terminate(channel);
	else
		shmemdev_channel_quarantine(channel);
	if (!list_empty(&channel->transfers))
		queue_delayed_work(channel_wq, &channel->watchdog, WATCHDOG_PERIOD);
	mutex_unlock(&channel->lock);
}

/* On success the channel owns @chan. The caller sets its max_segment. */
struct shmemdev_channel *shmemdev_channel_create(struct shmemdev_device *device,
						 struct dma_chan *chan)
{
	struct shmemdev_channel *channel = kzalloc(sizeof(*channel), GFP_KERNEL);

	if (!channel)
		return NULL;

	channel->device = device;
	channel->chan = chan;
	channel->dma_dev = dmaengine_get_dma_device(chan);
	channel->ordered = !dma_has_cap(DMA_COMPLETION_NO_ORDER, chan->device->cap_mask);
	/* Without the second, the hardware could still be writing to pages that we unpin. */
	channel->can_terminate =
		chan->device->device_terminate_all && chan->device->device_synchronize;
	/* dmaengine neither promises that nor has a way to ask. */
	channel->reports_earlier = !strcmp(dev_driver_string(chan->device->dev), "ioatdma");
	mutex_init(&channel->lock);
	INIT_LIST_HEAD(&channel->transfers);
	INIT_DELAYED_WORK(&channel->watchdog, shmemdev_channel_watch);
	had_channels = true;
	return channel;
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
	shmemdev_transfer_exit();
}
