// SPDX-License-Identifier: GPL-2.0
/* The watchdog's events: where each goes, and how a member reads its job's. */
#include <linux/device.h>
#include <linux/poll.h>
#include <linux/uaccess.h>

#include "private.h"
#include "trace.h"

/* Each kind has a rate limit of its own, so that a flood of one hides no other. */
static void shmemdev_event_count_and_log(const struct shmemdev_job *job,
					 const struct shmemdev_event *event, const char *call)
{
	struct device *dev = job->device->misc.this_device;

	switch (event->type) {
	case SHMEMDEV_EVENT_PE_DIED:
		shmemdev_count(job->device, SHMEMDEV_STAT_DEATHS, 1);
		dev_info_ratelimited(dev, "job %llu: PE %u died\n", job->id, event->rank);
		break;
	case SHMEMDEV_EVENT_JOIN_TIMEOUT:
		shmemdev_count(job->device, SHMEMDEV_STAT_JOIN_TIMEOUTS, 1);
		dev_info_ratelimited(dev, "job %llu: PE %u has not joined (%llu of %u missing)\n",
				     job->id, event->rank, event->value, job->nr_pes);
		break;
	case SHMEMDEV_EVENT_DESC_TIMEOUT:
		shmemdev_count(job->device, SHMEMDEV_STAT_TIMEOUTS, 1);
		dev_info_ratelimited(dev, "job %llu: a descriptor of PE %u timed out\n", job->id,
				     event->rank);
		break;
	case SHMEMDEV_EVENT_WAIT_TIMEOUT:
		shmemdev_count(job->device, SHMEMDEV_STAT_WAIT_TIMEOUTS, 1);
		dev_info_ratelimited(dev, "job %llu: PE %u has waited %llu ms in %s\n", job->id,
				     event->rank, event->value / NSEC_PER_MSEC, call);
		break;
	default:
		WARN_ON_ONCE(1);
	}
}

/* @call is for a wait, and otherwise NULL. Does not sleep. */
void shmemdev_event_report(struct shmemdev_job *job, enum shmemdev_event_type type, u32 rank,
			   u64 value, const char *call)
{
	struct shmemdev_event event = {
		.time = ktime_get_ns(),
		.type = type,
		.rank = rank,
		.value = value,
	};

	/* The job comes last: a member that has read an event finds it everywhere else too. */
	shmemdev_event_count_and_log(job, &event, call);
	trace_shmemdev_watchdog(job, &event);
	shmemdev_netlink_event(job, &event, call);

	spin_lock(&job->lock);
	event.sequence = job->nr_events++;
	job->events[event.sequence & (job->max_events - 1)] = event;
	spin_unlock(&job->lock);
	wake_up_interruptible(&job->readers);
}

static bool shmemdev_event_is_unread(struct shmemdev_pe *pe)
{
	bool unread;

	spin_lock(&pe->job->lock);
	unread = pe->next_event < pe->job->nr_events;
	spin_unlock(&pe->job->lock);
	return unread;
}

static bool shmemdev_event_take(struct shmemdev_pe *pe, struct shmemdev_event *event)
{
	struct shmemdev_job *job = pe->job;
	bool found;

	spin_lock(&job->lock);
	if (job->nr_events - pe->next_event > job->max_events)
		pe->next_event = job->nr_events - job->max_events;
	found = pe->next_event < job->nr_events;
	if (found)
		*event = job->events[pe->next_event++ & (job->max_events - 1)];
	spin_unlock(&job->lock);
	return found;
}

/* Unless another thread has read past it meanwhile. */
static void shmemdev_event_put_back(struct shmemdev_pe *pe, const struct shmemdev_event *event)
{
	spin_lock(&pe->job->lock);
	if (pe->next_event == event->sequence + 1)
		pe->next_event--;
	spin_unlock(&pe->job->lock);
}

/* Returns the bytes copied, which may be 0. */
static ssize_t shmemdev_event_copy(struct shmemdev_pe *pe, char __user *buf, size_t count)
{
	struct shmemdev_event event;
	size_t done = 0;

	while (count - done >= sizeof(event) && shmemdev_event_take(pe, &event)) {
		if (copy_to_user(buf + done, &event, sizeof(event))) {
			shmemdev_event_put_back(pe, &event);
			return done ?: -EFAULT;
		}
		done += sizeof(event);
	}
	return done;
}

ssize_t shmemdev_event_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct shmemdev_pe *pe = file->private_data;
	ssize_t ret;

	if (count < sizeof(struct shmemdev_event))
		return -EINVAL;

	do {
		ret = shmemdev_pe_check_member(pe) ?: shmemdev_event_copy(pe, buf, count);
		if (ret)
			return ret;
		if (file->f_flags & O_NONBLOCK)
			return -EAGAIN;
		ret = wait_event_interruptible(pe->job->readers,
					       shmemdev_event_is_unread(pe) ||
						       shmemdev_pe_check_member(pe));
	} while (!ret);
	return ret;
}

__poll_t shmemdev_event_poll(struct file *file, struct poll_table_struct *wait)
{
	struct shmemdev_pe *pe = file->private_data;

	/* Pairs with smp_store_release() in shmemdev_pe_bind(). */
	if (smp_load_acquire(&pe->state) == SHMEMDEV_PE_NEW)
		return EPOLLERR;

	poll_wait(file, &pe->job->readers, wait);
	if (READ_ONCE(pe->state) != SHMEMDEV_PE_MEMBER)
		return EPOLLERR;
	return shmemdev_event_is_unread(pe) ? EPOLLIN | EPOLLRDNORM : 0;
}
