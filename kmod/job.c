// SPDX-License-Identifier: GPL-2.0
/* Jobs: their table, their tokens, and how much a user may have. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "private.h"
#include "trace.h"

/* Room for the events that are no deaths */
#define SPARE_EVENTS 64

unsigned int shmemdev_max_user_jobs = 1024;
module_param_named(max_user_jobs, shmemdev_max_user_jobs, uint, 0644);
MODULE_PARM_DESC(max_user_jobs, "Jobs that one user can have at a time (default 1024)");

unsigned int shmemdev_max_user_pes = 65536;
module_param_named(max_user_pes, shmemdev_max_user_pes, uint, 0644);
MODULE_PARM_DESC(max_user_pes, "PEs in all the jobs of one user (default 65536)");

static unsigned int max_user_ring_mib = 2048;
module_param(max_user_ring_mib, uint, 0644);
MODULE_PARM_DESC(max_user_ring_mib, "MiB in all the engines of one user's jobs (default 2048)");

unsigned int shmemdev_max_user_regions = 65536;
module_param_named(max_user_regions, shmemdev_max_user_regions, uint, 0644);
MODULE_PARM_DESC(max_user_regions, "Regions in all the jobs of one user (default 65536)");

/* Keyed by owner: a lookup never touches another user's token, and the quota bounds its length. */
static DEFINE_HASHTABLE(jobs, 8);
/*
 * The same jobs by id, so that a dump can resume. It is charged to no cgroup: reclaim in one would
 * keep every user waiting for the lock.
 */
DEFINE_XARRAY(shmemdev_jobs);
DEFINE_MUTEX(shmemdev_jobs_lock);
static atomic64_t last_job_id;

static u64 shmemdev_quota_limit(enum shmemdev_quota quota)
{
	switch (quota) {
	case SHMEMDEV_QUOTA_JOBS:
		return READ_ONCE(shmemdev_max_user_jobs);
	case SHMEMDEV_QUOTA_PES:
		return READ_ONCE(shmemdev_max_user_pes);
	case SHMEMDEV_QUOTA_REGIONS:
		return READ_ONCE(shmemdev_max_user_regions);
	default:
		return (u64)READ_ONCE(max_user_ring_mib) * SZ_1M;
	}
}

/* A job's charges count for as long as it is in the table. */
static int __shmemdev_job_charge(struct shmemdev_job *job, enum shmemdev_quota quota, size_t amount)
{
	struct shmemdev_job *other;
	u64 total = amount;

	lockdep_assert_held(&shmemdev_jobs_lock);

	hash_for_each_possible(jobs, other, node, __kuid_val(job->owner)) {
		if (uid_eq(other->owner, job->owner))
			total += atomic_long_read(&other->charged[quota]);
	}
	if (total > shmemdev_quota_limit(quota))
		return -EDQUOT;
	atomic_long_add(amount, &job->charged[quota]);
	return 0;
}

/* Rings and regions cannot be swapped out, and the OOM killer does not see them as their owner's. */
int shmemdev_job_charge(struct shmemdev_job *job, enum shmemdev_quota quota, size_t amount)
{
	int ret;

	mutex_lock(&shmemdev_jobs_lock);
	ret = __shmemdev_job_charge(job, quota, amount);
	mutex_unlock(&shmemdev_jobs_lock);
	return ret;
}

/* A dying process comes here, and must not wait for a lock whose holder may wait for memory. */
void shmemdev_job_uncharge(struct shmemdev_job *job, enum shmemdev_quota quota, size_t amount)
{
	atomic_long_sub(amount, &job->charged[quota]);
}

static int shmemdev_job_publish(struct shmemdev_job *job)
{
	int ret;

	mutex_lock(&shmemdev_jobs_lock);
	ret = __shmemdev_job_charge(job, SHMEMDEV_QUOTA_JOBS, 1);
	if (!ret)
		ret = __shmemdev_job_charge(job, SHMEMDEV_QUOTA_PES, job->nr_pes);
	if (!ret)
		ret = xa_insert(&shmemdev_jobs, job->id, job, GFP_KERNEL);
	if (!ret)
		hash_add(jobs, &job->node, __kuid_val(job->owner));
	mutex_unlock(&shmemdev_jobs_lock);
	return ret;
}

static bool shmemdev_job_shape_valid(u32 nr_pes, u64 heap_stride)
{
	return nr_pes && nr_pes <= SHMEMDEV_MAX_PES && heap_stride &&
	       IS_ALIGNED(heap_stride, SHMEMDEV_CHUNK_SIZE) &&
	       heap_stride <= SHMEMDEV_MAX_WINDOW_SIZE / nr_pes;
}

static void shmemdev_job_free(struct shmemdev_job *job)
{
	xa_destroy(&job->regions);
	kvfree(job->events);
	kvfree(job);
}

static struct shmemdev_job *shmemdev_job_alloc(u32 nr_pes)
{
	struct shmemdev_job *job = kvzalloc(struct_size(job, ranks, nr_pes), GFP_KERNEL_ACCOUNT);

	if (!job)
		return NULL;

	job->max_events = roundup_pow_of_two(nr_pes + SPARE_EVENTS);
	job->events = kvcalloc(job->max_events, sizeof(*job->events), GFP_KERNEL_ACCOUNT);
	if (!job->events) {
		kvfree(job);
		return NULL;
	}
	kref_init(&job->ref);
	xa_init_flags(&job->regions, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	spin_lock_init(&job->lock);
	init_waitqueue_head(&job->readers);
	shmemdev_watch_init_job(job);
	job->nr_pes = nr_pes;
	return job;
}

/* Returns a reference to a new job of the current user, with no rank taken. */
struct shmemdev_job *shmemdev_job_create(struct shmemdev_device *device,
					 const struct shmemdev_job_create *cmd)
{
	bool huge = shmemdev_setting(device, SHMEMDEV_SETTING_HUGE_PAGES);
	struct shmemdev_job *job;
	int ret;

	if (!shmemdev_job_shape_valid(cmd->nr_pes, cmd->heap_stride))
		return ERR_PTR(-EINVAL);

	job = shmemdev_job_alloc(cmd->nr_pes);
	if (!job)
		return ERR_PTR(-ENOMEM);

	job->device = device;
	job->owner = current_euid();
	job->id = atomic64_inc_return(&last_job_id);
	job->heap_stride = cmd->heap_stride;
	ret = get_random_bytes_wait(job->token, sizeof(job->token));
	if (ret)
		goto err_free;

	job->window = shmemdev_heap_create_window(job->id, job->nr_pes * job->heap_stride, huge);
	if (IS_ERR(job->window)) {
		ret = PTR_ERR(job->window);
		goto err_free;
	}

	ret = shmemdev_job_publish(job);
	if (ret)
		goto err_fput;
	shmemdev_count(device, SHMEMDEV_STAT_JOBS, 1);
	trace_shmemdev_job_create(job);
	return job;

err_fput:
	fput(job->window);
err_free:
	shmemdev_job_free(job);
	return ERR_PTR(ret);
}

/* Returns a reference to the current user's job with this token on @device, or NULL. */
struct shmemdev_job *shmemdev_job_find(struct shmemdev_device *device, const u8 *token)
{
	struct shmemdev_job *job, *found = NULL;
	kuid_t uid = current_euid();

	mutex_lock(&shmemdev_jobs_lock);
	hash_for_each_possible(jobs, job, node, __kuid_val(uid)) {
		if (uid_eq(job->owner, uid) && job->device == device &&
		    !crypto_memneq(job->token, token, sizeof(job->token))) {
			kref_get(&job->ref);
			found = job;
			break;
		}
	}
	mutex_unlock(&shmemdev_jobs_lock);
	return found;
}

static void shmemdev_job_release(struct kref *ref)
{
	struct shmemdev_job *job = container_of(ref, struct shmemdev_job, ref);

	lockdep_assert_held(&shmemdev_jobs_lock);

	hash_del(&job->node);
	xa_erase(&shmemdev_jobs, job->id);
	mutex_unlock(&shmemdev_jobs_lock);
	cancel_delayed_work_sync(&job->join_timer);
	trace_shmemdev_job_end(job);
	fput(job->window);
	shmemdev_job_free(job);
}

void shmemdev_job_put(struct shmemdev_job *job)
{
	kref_put_mutex(&job->ref, shmemdev_job_release, &shmemdev_jobs_lock);
}

/* Reserves @rank, which is in range, until shmemdev_job_set_rank(). */
int shmemdev_job_take_rank(struct shmemdev_job *job, u32 rank)
{
	int ret;

	spin_lock(&job->lock);
	ret = job->ranks[rank].taken ? -EBUSY : 0;
	job->ranks[rank].taken = true;
	spin_unlock(&job->lock);
	return ret;
}

void shmemdev_job_set_rank(struct shmemdev_job *job, u32 rank, enum shmemdev_rank_state state,
			   struct shmemdev_pe *pe)
{
	spin_lock(&job->lock);
	job->ranks[rank] = (struct shmemdev_rank){
		.taken = state != SHMEMDEV_RANK_FREE,
		.state = state,
		.pe = pe,
	};
	spin_unlock(&job->lock);
	trace_shmemdev_rank(job, rank, state);
}
