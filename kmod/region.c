// SPDX-License-Identifier: GPL-2.0
/*
 * Regions: their creation, their end, and a peer's way to their pages.
 *
 * A peer copies one chunk at a time. It pins both sides, and only then becomes one of the region's
 * copiers, for as long as the bytes move. Revoking waits for the copiers, and so never for a page
 * fault, which a peer could make last for ever.
 *
 * A peer holds the owner's address space only while it pins, since the end of that address space is
 * how the job learns of the owner's death. No pin starts once the owner is on its way out, or those
 * of several peers could overlap for ever.
 */
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "region.h"
#include "trace.h"

static void shmemdev_region_free(struct kref *ref)
{
	struct shmemdev_region *region = container_of(ref, struct shmemdev_region, ref);

	put_pid(region->process);
	mmdrop(region->mm);
	kfree(region);
}

void shmemdev_region_put(struct shmemdev_region *region)
{
	kref_put(&region->ref, shmemdev_region_free);
}

static struct shmemdev_region *shmemdev_region_lookup(struct shmemdev_job *job, u64 key)
{
	struct shmemdev_region *region = xa_load(&job->regions, lower_32_bits(key));

	lockdep_assert_held(&job->regions.xa_lock);

	return region && region->key == key ? region : NULL;
}

/* Returns a reference, or NULL. */
struct shmemdev_region *shmemdev_region_find(struct shmemdev_job *job, u64 key)
{
	struct shmemdev_region *region;

	xa_lock(&job->regions);
	region = shmemdev_region_lookup(job, key);
	if (region)
		kref_get(&region->ref);
	xa_unlock(&job->regions);
	return region;
}

static int shmemdev_region_check(const struct shmemdev_region *region)
{
	if (READ_ONCE(region->ended))
		return -ENOKEY;
	return READ_ONCE(region->unmapped) ? -EFAULT : 0;
}

static bool shmemdev_region_owner_is_leaving(const struct shmemdev_region *region)
{
	struct task_struct *leader;
	bool leaving = true;

	rcu_read_lock();
	leader = pid_task(region->process, PIDTYPE_PID);
	if (leader) {
		/* A leader that has exited alone has none. After exec, it has another. */
		struct mm_struct *mm = READ_ONCE(leader->mm);

		/* Before Linux 6.1, the exit of a process's only thread sets no flag. */
		leaving = (READ_ONCE(leader->signal->flags) & SIGNAL_GROUP_EXIT) ||
			  !atomic_read(&leader->signal->live) || (mm && mm != region->mm);
	}
	rcu_read_unlock();
	return leaving;
}

/* As pin_user_pages_fast(), in the owner's address space. */
int shmemdev_region_pin(struct shmemdev_region *region, unsigned long addr, unsigned int nr_pages,
			unsigned int gup_flags, struct page **pages)
{
	struct mm_struct *mm = region->mm;
	int ret, locked = 1;

	if (shmemdev_region_owner_is_leaving(region) || !mmget_not_zero(mm))
		return -ENOKEY;
	ret = mmap_read_lock_killable(mm);
	if (ret)
		goto out_put;
	ret = shmemdev_region_check(region) ?:
		      pin_user_pages_remote(mm, addr, nr_pages, gup_flags, pages, &locked);
	if (locked)
		mmap_read_unlock(mm);
out_put:
	/* If the owner has died meanwhile, its teardown must not stall our rings. */
	mmput_async(mm);
	return ret;
}

/*
 * Call with the pages pinned. A fault drops mmap_lock, so they may be those of a new mapping. That
 * was made under mmap_lock after the notifier had run, and so the check here sees it.
 */
int shmemdev_region_begin_copy(struct shmemdev_region *region)
{
	int ret = shmemdev_region_check(region);

	if (ret)
		return ret;
	return refcount_inc_not_zero(&region->copiers) ? 0 : -ENOKEY;
}

void shmemdev_region_end_copy(struct shmemdev_region *region)
{
	/* A release, and an acquire in the last, whose completion hands all that to the revoker. */
	if (refcount_dec_and_test(&region->copiers))
		complete(&region->idle);
}

/* Pages may come and go. Only the end of the mapping matters, as the address may then be reused. */
static bool shmemdev_region_invalidate(struct mmu_interval_notifier *notifier,
				       const struct mmu_notifier_range *range, unsigned long seq)
{
	struct shmemdev_region *region = container_of(notifier, struct shmemdev_region, notifier);

	mmu_interval_set_seq(notifier, seq);
	if (range->event == MMU_NOTIFY_UNMAP)
		WRITE_ONCE(region->unmapped, true);
	return true;
}

static const struct mmu_interval_notifier_ops shmemdev_region_notifier_ops = {
	.invalidate = shmemdev_region_invalidate,
};

/* A hole could later be filled with anything, and no notifier would run. */
static int shmemdev_region_check_mapped(const struct shmemdev_region *region)
{
	unsigned long addr, needed = 0;
	struct vm_area_struct *vma;

	mmap_assert_locked(region->mm);

	if (region->rights & SHMEMDEV_REGION_READ)
		needed |= VM_READ;
	if (region->rights & SHMEMDEV_REGION_WRITE)
		needed |= VM_WRITE;
	for (addr = region->addr; addr < region->addr + region->length; addr = vma->vm_end) {
		vma = vma_lookup(region->mm, addr);
		if (!vma || (vma->vm_flags & (needed | VM_IO | VM_PFNMAP)) != needed)
			return -EFAULT;
	}
	return 0;
}

static int shmemdev_region_watch(struct shmemdev_region *region)
{
	int ret;

	ret = mmu_interval_notifier_insert(&region->notifier, region->mm, region->addr,
					   region->length, &shmemdev_region_notifier_ops);
	/* An address space's first gives way to any signal, such as a profiler's timer. */
	if (ret)
		return ret == -EINTR ? -ERESTARTNOINTR : ret;
	/* An insertion is put off while an invalidation runs, and this waits for it. */
	mmu_interval_read_begin(&region->notifier);

	ret = mmap_read_lock_killable(region->mm);
	if (!ret) {
		ret = shmemdev_region_check_mapped(region);
		mmap_read_unlock(region->mm);
	}
	if (ret)
		mmu_interval_notifier_remove(&region->notifier);
	return ret;
}

static int shmemdev_region_publish(struct shmemdev_region *region, u64 *key)
{
	struct shmemdev_job *job = region->owner->job;
	u64 secret = (u64)get_random_u32() << 32;
	u32 id;
	int ret;

	xa_lock(&job->regions);
	ret = __xa_alloc_cyclic(&job->regions, &id, region, XA_LIMIT(1, U32_MAX), &job->next_region,
				GFP_KERNEL_ACCOUNT);
	if (ret >= 0) {
		*key = secret | id;
		region->key = *key;
		list_add(&region->node, &region->owner->regions);
		trace_shmemdev_region_create(region);
	}
	xa_unlock(&job->regions);
	return min(ret, 0);
}

static int shmemdev_region_create(struct shmemdev_pe *pe, struct shmemdev_region_create *cmd)
{
	struct shmemdev_region *region = kzalloc(sizeof(*region), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!region)
		return -ENOMEM;

	kref_init(&region->ref);
	refcount_set(&region->copiers, 1);
	init_completion(&region->idle);
	region->owner = pe;
	region->rights = cmd->flags;
	region->addr = untagged_addr(cmd->addr);
	region->length = cmd->length;
	region->process = get_pid(pe->pid);
	region->mm = current->mm;
	mmgrab(region->mm);

	ret = shmemdev_region_watch(region);
	if (ret)
		goto err_put;
	ret = shmemdev_region_publish(region, &cmd->key);
	if (ret)
		goto err_unwatch;
	return 0;

err_unwatch:
	mmu_interval_notifier_remove(&region->notifier);
err_put:
	shmemdev_region_put(region);
	return ret;
}

/* Ends a region of @pe, and returns it for the caller to put; NULL if there is none. */
static struct shmemdev_region *shmemdev_region_end(struct shmemdev_pe *pe, u64 key)
{
	struct shmemdev_job *job = pe->job;
	struct shmemdev_region *region;

	xa_lock(&job->regions);
	region = shmemdev_region_lookup(job, key);
	if (!region || region->owner != pe) {
		xa_unlock(&job->regions);
		return NULL;
	}
	__xa_erase(&job->regions, shmemdev_region_id(region));
	list_del(&region->node);
	WRITE_ONCE(region->ended, true);
	xa_unlock(&job->regions);

	trace_shmemdev_region_end(region);
	shmemdev_region_end_copy(region);
	mmu_interval_notifier_remove(&region->notifier);
	shmemdev_job_uncharge(job, SHMEMDEV_QUOTA_REGIONS, 1);
	return region;
}

/* 0 if @pe has no region */
static u64 shmemdev_region_any_key(struct shmemdev_pe *pe)
{
	struct shmemdev_region *region;
	u64 key;

	xa_lock(&pe->job->regions);
	region = list_first_entry_or_null(&pe->regions, struct shmemdev_region, node);
	key = region ? region->key : 0;
	xa_unlock(&pe->job->regions);
	return key;
}

/* Waits for no copier: the owner may be dying, and a DMA channel may hang. */
void shmemdev_region_end_all(struct shmemdev_pe *pe)
{
	u64 key;

	lockdep_assert_held(&pe->lock);

	while ((key = shmemdev_region_any_key(pe))) {
		struct shmemdev_region *region = shmemdev_region_end(pe, key);

		/* Another thread may have revoked it meanwhile. */
		if (region)
			shmemdev_region_put(region);
		cond_resched();
	}
}

static int shmemdev_region_revoke(struct shmemdev_pe *pe, u64 key)
{
	struct shmemdev_region *region = shmemdev_region_end(pe, key);
	int ret;

	if (!region)
		return -ENOKEY;
	ret = wait_for_completion_killable(&region->idle);
	if (!ret && atomic_read_acquire(&region->nr_hung))
		ret = -ETIMEDOUT;
	shmemdev_region_put(region);
	return ret;
}

int shmemdev_ioctl_region_create(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_region_create *cmd = ucmd->cmd;
	struct shmemdev_pe *pe = ucmd->pe;
	int ret;

	lockdep_assert_held(&pe->lock);

	if (!cmd->flags || !cmd->length || cmd->length > ULONG_MAX - untagged_addr(cmd->addr))
		return -EINVAL;

	ret = shmemdev_job_charge(pe->job, SHMEMDEV_QUOTA_REGIONS, 1);
	if (ret)
		return ret;
	ret = shmemdev_region_create(pe, cmd);
	if (ret) {
		shmemdev_job_uncharge(pe->job, SHMEMDEV_QUOTA_REGIONS, 1);
		return ret;
	}

	ret = shmemdev_ucmd_respond(ucmd);
	if (ret)
		shmemdev_region_revoke(pe, cmd->key);
	else
		shmemdev_count(pe->device, SHMEMDEV_STAT_REGIONS, 1);
	return ret;
}

int shmemdev_ioctl_region_revoke(struct shmemdev_ucmd *ucmd)
{
	const struct shmemdev_region_revoke *cmd = ucmd->cmd;

	return shmemdev_region_revoke(ucmd->pe, cmd->key);
}
