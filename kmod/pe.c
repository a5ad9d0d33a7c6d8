// SPDX-License-Identifier: GPL-2.0
/* A PE's life: open, join, and leaving by ioctl, by close or with its address space. */
#include <linux/cred.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "private.h"

int shmemdev_pe_check_new(struct shmemdev_pe *pe)
{
	lockdep_assert_held(&pe->lock);

	return pe->state == SHMEMDEV_PE_NEW && !pe->inbox ? 0 : -EISCONN;
}

/* Needs no lock: what it vouches for stays in place until the file is released. */
int shmemdev_pe_check_member(struct shmemdev_pe *pe)
{
	/* Pairs with smp_store_release() in shmemdev_pe_bind(). */
	if (smp_load_acquire(&pe->state) != SHMEMDEV_PE_MEMBER)
		return -ENOTCONN;
	return pe->notifier.mm == current->mm ? 0 : -EPERM;
}

static void shmemdev_pe_leave(struct shmemdev_pe *pe)
{
	lockdep_assert_held(&pe->lock);

	if (pe->state == SHMEMDEV_PE_GONE)
		return;
	WRITE_ONCE(pe->state, SHMEMDEV_PE_GONE);
	shmemdev_watch_end(pe);
	shmemdev_region_end_all(pe);
	shmemdev_job_set_rank(pe->job, pe->rank,
			      pe->leaving ? SHMEMDEV_RANK_LEFT : SHMEMDEV_RANK_DEAD, NULL);
	if (pe->leaving)
		wake_up_interruptible(&pe->job->readers);
	else
		shmemdev_event_report(pe->job, SHMEMDEV_EVENT_PE_DIED, pe->rank, 0, NULL);
	shmemdev_wake_engines(pe);
	shmemdev_unpin_all(pe);
}

/*
 * Runs when the address space dies, which a file inherited by a child would not tell us, and
 * from mmu_notifier_unregister(). If the two race, it runs twice.
 */
static void shmemdev_pe_mm_release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	struct shmemdev_pe *pe = container_of(notifier, struct shmemdev_pe, notifier);

	mutex_lock(&pe->lock);
	shmemdev_pe_leave(pe);
	mutex_unlock(&pe->lock);
}

static const struct mmu_notifier_ops shmemdev_pe_notifier_ops = {
	.release = shmemdev_pe_mm_release,
};

/* Consumes the caller's reference to @job. */
static int shmemdev_pe_bind(struct shmemdev_ucmd *ucmd, struct shmemdev_job *job, u32 rank)
{
	struct shmemdev_pe *pe = ucmd->pe;
	int ret;

	lockdep_assert_held(&pe->lock);

	if (rank >= job->nr_pes) {
		ret = -EINVAL;
		goto err_put;
	}
	rank = array_index_nospec(rank, job->nr_pes);
	ret = shmemdev_job_take_rank(job, rank);
	if (ret)
		goto err_put;

	/* Respond first, since the notifier cannot be unregistered under pe->lock. */
	ret = shmemdev_ucmd_respond(ucmd);
	if (ret)
		goto err_rank;

	ret = mmu_notifier_register(&pe->notifier, current->mm);
	if (ret) {
		/* It gives way to any signal, such as a profiler's timer. */
		if (ret == -EINTR)
			ret = -ERESTARTNOINTR;
		goto err_rank;
	}

	pe->job = job;
	pe->rank = rank;
	pe->cred = get_current_cred();
	pe->pid = get_pid(task_tgid(current));
	shmemdev_job_set_rank(job, rank, SHMEMDEV_RANK_MEMBER, pe);
	/* Pairs with smp_load_acquire() in shmemdev_pe_check_member(). */
	smp_store_release(&pe->state, SHMEMDEV_PE_MEMBER);
	return 0;

err_rank:
	shmemdev_job_set_rank(job, rank, SHMEMDEV_RANK_FREE, NULL);
err_put:
	shmemdev_job_put(job);
	return ret;
}

int shmemdev_ioctl_job_create(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_job_create *cmd = ucmd->cmd;
	struct shmemdev_job *job;
	int ret;

	job = shmemdev_job_create(ucmd->pe->device, cmd);
	if (IS_ERR(job))
		return PTR_ERR(job);

	cmd->job_id = job->id;
	memcpy(cmd->token, job->token, sizeof(cmd->token));
	ret = shmemdev_pe_bind(ucmd, job, cmd->rank);
	if (ret)
		return ret;

	/* Only now, or a short timeout could find the creator missing. */
	shmemdev_watch_join(job, cmd->join_timeout_ns);
	return 0;
}

int shmemdev_ioctl_job_join(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_job_join *cmd = ucmd->cmd;
	struct shmemdev_job *job;

	job = shmemdev_job_find(ucmd->pe->device, cmd->token);
	if (!job)
		return -ENOENT;

	cmd->nr_pes = job->nr_pes;
	cmd->heap_stride = job->heap_stride;
	cmd->job_id = job->id;
	return shmemdev_pe_bind(ucmd, job, cmd->rank);
}

int shmemdev_ioctl_job_leave(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_job_leave *cmd = ucmd->cmd;
	int ret;

	if (ucmd->pe->inbox && !cmd->flags)
		return shmemdev_inbox_leave(ucmd->pe);
	ret = shmemdev_pe_check_member(ucmd->pe);
	if (ret)
		return ret;

	ucmd->pe->leaving = true;
	if (!(cmd->flags & SHMEMDEV_LEAVE_AT_EXIT))
		shmemdev_pe_leave(ucmd->pe);
	return 0;
}

int shmemdev_pe_open(struct inode *inode, struct file *file)
{
	struct shmemdev_device *device = shmemdev_device_of(file->private_data);
	struct shmemdev_pe *pe;

	if (!READ_ONCE(device->ready))
		return -ENODEV;
	/* A mapping moves to the window's file, out of reach of this one's mode. */
	if (!(file->f_mode & FMODE_READ) || !(file->f_mode & FMODE_WRITE))
		return -EACCES;

	pe = kzalloc(sizeof(*pe), GFP_KERNEL_ACCOUNT);
	if (!pe)
		return -ENOMEM;

	mutex_init(&pe->lock);
	pe->device = device;
	xa_init_flags(&pe->pins, XA_FLAGS_ACCOUNT);
	xa_init_flags(&pe->engines, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&pe->regions);
	shmemdev_watch_init(pe);
	pe->notifier.ops = &shmemdev_pe_notifier_ops;
	file->private_data = pe;
	return nonseekable_open(inode, file);
}

__poll_t shmemdev_pe_poll(struct file *file, struct poll_table_struct *wait)
{
	struct shmemdev_pe *pe = file->private_data;
	/* Pairs with smp_store_release() in shmemdev_ioctl_inbox_create(). */
	struct shmemdev_inbox *inbox = smp_load_acquire(&pe->inbox);

	return inbox ? shmemdev_inbox_poll(inbox, file, wait) : shmemdev_event_poll(file, wait);
}

int shmemdev_pe_release(struct inode *inode, struct file *file)
{
	struct shmemdev_pe *pe = file->private_data;

	if (pe->job) {
		/* shmemdev_pe_mm_release() has run and finished when this returns. */
		mmu_notifier_unregister(&pe->notifier, pe->notifier.mm);
		put_pid(pe->pid);
		put_cred(pe->cred);
		shmemdev_job_put(pe->job);
	}
	if (pe->inbox)
		shmemdev_inbox_destroy(pe->inbox);
	/* An insertion that failed can have left empty nodes. */
	xa_destroy(&pe->pins);
	xa_destroy(&pe->engines);
	mutex_destroy(&pe->lock);
	kfree(pe);
	return 0;
}
