// SPDX-License-Identifier: GPL-2.0
/* Jobs: their table, their tokens, and how many a user may have. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "private.h"

unsigned int shmemdev_max_user_jobs = 1024;
module_param_named(max_user_jobs, shmemdev_max_user_jobs, uint, 0644);
MODULE_PARM_DESC(max_user_jobs, "Jobs that one user can have at a time (default 1024)");

unsigned int shmemdev_max_user_pes = 65536;
module_param_named(max_user_pes, shmemdev_max_user_pes, uint, 0644);
MODULE_PARM_DESC(max_user_pes, "PEs in all the jobs of one user (default 65536)");

/* Keyed by owner: a lookup never touches another user's token, and the quota bounds its length. */
static DEFINE_HASHTABLE(jobs, 8);
static DEFINE_MUTEX(jobs_lock);
static atomic64_t last_job_id;

static bool shmemdev_job_fits_quota(const struct shmemdev_job *new)
{
	u64 nr_jobs = 1, nr_pes = new->nr_pes;
	struct shmemdev_job *job;

	lockdep_assert_held(&jobs_lock);

	hash_for_each_possible(jobs, job, node, __kuid_val(new->owner)) {
		if (uid_eq(job->owner, new->owner)) {
			nr_jobs++;
			nr_pes += job->nr_pes;
		}
	}
	return nr_jobs <= READ_ONCE(shmemdev_max_user_jobs) &&
	       nr_pes <= READ_ONCE(shmemdev_max_user_pes);
}

static int shmemdev_job_publish(struct shmemdev_job *job)
{
	int ret = 0;

	mutex_lock(&jobs_lock);
	if (shmemdev_job_fits_quota(job))
		hash_add(jobs, &job->node, __kuid_val(job->owner));
	else
		ret = -EDQUOT;
	mutex_unlock(&jobs_lock);
	return ret;
}

static bool shmemdev_job_shape_valid(u32 nr_pes, u64 heap_stride)
{
	return nr_pes && nr_pes <= SHMEMDEV_MAX_PES && heap_stride &&
	       IS_ALIGNED(heap_stride, SHMEMDEV_CHUNK_SIZE) &&
	       heap_stride <= SHMEMDEV_MAX_WINDOW_SIZE / nr_pes;
}

/* Returns a reference to a new job of the current user, with no rank taken. */
struct shmemdev_job *shmemdev_job_create(struct shmemdev_device *device, u32 nr_pes,
					 u64 heap_stride)
{
	struct shmemdev_job *job;
	int ret;

	if (!shmemdev_job_shape_valid(nr_pes, heap_stride))
		return ERR_PTR(-EINVAL);

	job = kzalloc(sizeof(*job), GFP_KERNEL_ACCOUNT);
	if (!job)
		return ERR_PTR(-ENOMEM);

	kref_init(&job->ref);
	job->device = device;
	job->owner = current_euid();
	job->id = atomic64_inc_return(&last_job_id);
	job->nr_pes = nr_pes;
	job->heap_stride = heap_stride;
	ret = get_random_bytes_wait(job->token, sizeof(job->token));
	if (ret)
		goto err_free;

	job->window = shmemdev_heap_create_window(job->id, nr_pes * heap_stride);
	if (IS_ERR(job->window)) {
		ret = PTR_ERR(job->window);
		goto err_free;
	}

	ret = shmemdev_job_publish(job);
	if (ret)
		goto err_fput;
	return job;

err_fput:
	fput(job->window);
err_free:
	kfree(job);
	return ERR_PTR(ret);
}

/* Returns a reference to the current user's job with this token on @device, or NULL. */
struct shmemdev_job *shmemdev_job_find(struct shmemdev_device *device, const u8 *token)
{
	struct shmemdev_job *job, *found = NULL;
	kuid_t uid = current_euid();

	mutex_lock(&jobs_lock);
	hash_for_each_possible(jobs, job, node, __kuid_val(uid)) {
		if (uid_eq(job->owner, uid) && job->device == device &&
		    !crypto_memneq(job->token, token, sizeof(job->token))) {
			kref_get(&job->ref);
			found = job;
			break;
		}
	}
	mutex_unlock(&jobs_lock);
	return found;
}

static void shmemdev_job_free(struct kref *ref)
{
	struct shmemdev_job *job = container_of(ref, struct shmemdev_job, ref);

	lockdep_assert_held(&jobs_lock);

	hash_del(&job->node);
	mutex_unlock(&jobs_lock);
	fput(job->window);
	kfree(job);
}

void shmemdev_job_put(struct shmemdev_job *job)
{
	kref_put_mutex(&job->ref, shmemdev_job_free, &jobs_lock);
}
