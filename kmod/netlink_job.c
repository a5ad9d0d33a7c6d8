// SPDX-License-Identifier: GPL-2.0
/* Netlink for jobs, their PEs, and those PEs' engines and regions. */
#include <linux/cred.h>
#include <linux/pid.h>

#include "engine.h"
#include "netlink.h"

/* What a dump sends next. Ids are never reused, so it does not matter what comes or goes. */
struct shmemdev_nl_cursor {
	unsigned long job;
	u32 rank;
	unsigned long engine;
	unsigned long region;
};

typedef int shmemdev_nl_job_fn(struct sk_buff *skb, struct netlink_callback *cb,
			       struct shmemdev_job *job);

static struct shmemdev_nl_cursor *shmemdev_nl_cursor(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct shmemdev_nl_cursor) > sizeof(cb->ctx));
	return (struct shmemdev_nl_cursor *)cb->ctx;
}

static int shmemdev_nl_dump_jobs(struct sk_buff *skb, struct netlink_callback *cb,
				 shmemdev_nl_job_fn *dump)
{
	struct shmemdev_nl_cursor *cursor = shmemdev_nl_cursor(cb);
	struct shmemdev_job *job;
	unsigned long id;
	int ret = 0;

	mutex_lock(&shmemdev_jobs_lock);
	xa_for_each_start(&shmemdev_jobs, id, job, cursor->job) {
		if (id != cursor->job)
			*cursor = (struct shmemdev_nl_cursor){ .job = id };
		if (shmemdev_nl_may_see(cb, job->owner))
			ret = dump(skb, cb, job);
		if (ret)
			break;
		cond_resched();
	}
	mutex_unlock(&shmemdev_jobs_lock);
	return shmemdev_nl_dump_result(skb, ret);
}

/* Calls @dump with the job's lock held, and the cursor at each rank in turn. */
static int shmemdev_nl_dump_ranks(struct sk_buff *skb, struct netlink_callback *cb,
				  struct shmemdev_job *job, shmemdev_nl_job_fn *dump)
{
	struct shmemdev_nl_cursor *cursor = shmemdev_nl_cursor(cb);
	int ret;

	for (; cursor->rank < job->nr_pes; cursor->rank++, cursor->engine = 0) {
		spin_lock(&job->lock);
		ret = dump(skb, cb, job);
		spin_unlock(&job->lock);
		if (ret)
			return ret;
	}
	return 0;
}

static int shmemdev_nl_put_ids(struct sk_buff *skb, const struct shmemdev_job *job)
{
	return nla_put_u32(skb, SHMEMDEV_A_DEVICE, job->device->id) ||
	       shmemdev_nl_put_u64(skb, SHMEMDEV_A_JOB, job->id);
}

static int shmemdev_nl_send_job(struct sk_buff *skb, struct netlink_callback *cb,
				struct shmemdev_job *job)
{
	uid_t uid = from_kuid_munged(current_user_ns(), job->owner);
	void *header = shmemdev_nl_dump_begin(skb, cb);
	int error;

	if (!header)
		return -EMSGSIZE;
	error = shmemdev_nl_put_ids(skb, job) || nla_put_u32(skb, SHMEMDEV_A_UID, uid) ||
		nla_put_u32(skb, SHMEMDEV_A_NR_PES, job->nr_pes) ||
		shmemdev_nl_put_u64(skb, SHMEMDEV_A_HEAP_STRIDE, job->heap_stride);
	return shmemdev_nl_finish(skb, header, error);
}

int shmemdev_nl_job_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shmemdev_nl_dump_jobs(skb, cb, shmemdev_nl_send_job);
}

static int shmemdev_nl_put_member(struct sk_buff *skb, const struct shmemdev_pe *pe)
{
	u64 pinned = READ_ONCE(pe->nr_pins) * SHMEMDEV_CHUNK_SIZE;
	const struct shmemdev_watch *watch = &pe->watch;
	pid_t pid = pid_vnr(pe->pid);

	lockdep_assert_held(&pe->job->lock);

	if (shmemdev_nl_put_u64(skb, SHMEMDEV_A_PINNED, pinned) ||
	    (pid && nla_put_u32(skb, SHMEMDEV_A_PID, pid)))
		return -EMSGSIZE;
	return watch->thread &&
	       (nla_put_string(skb, SHMEMDEV_A_CALL, watch->call) ||
		shmemdev_nl_put_u64(skb, SHMEMDEV_A_WAITED, ktime_get_ns() - watch->began));
}

static int shmemdev_nl_send_pe(struct sk_buff *skb, struct netlink_callback *cb,
			       struct shmemdev_job *job)
{
	u32 rank = shmemdev_nl_cursor(cb)->rank;
	const struct shmemdev_rank *place = &job->ranks[rank];
	void *header = shmemdev_nl_dump_begin(skb, cb);
	int error;

	if (!header)
		return -EMSGSIZE;
	error = shmemdev_nl_put_ids(skb, job) || nla_put_u32(skb, SHMEMDEV_A_RANK, rank) ||
		nla_put_u32(skb, SHMEMDEV_A_STATE, place->state) ||
		(place->pe && shmemdev_nl_put_member(skb, place->pe));
	return shmemdev_nl_finish(skb, header, error);
}

static int shmemdev_nl_send_pes(struct sk_buff *skb, struct netlink_callback *cb,
				struct shmemdev_job *job)
{
	return shmemdev_nl_dump_ranks(skb, cb, job, shmemdev_nl_send_pe);
}

int shmemdev_nl_pe_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shmemdev_nl_dump_jobs(skb, cb, shmemdev_nl_send_pes);
}

static int shmemdev_nl_put_ring(struct sk_buff *skb, const struct shmemdev_queue *queue)
{
	struct nlattr *nest = nla_nest_start(skb, SHMEMDEV_A_RING);

	if (!nest || nla_put_u32(skb, SHMEMDEV_A_PRIORITY, queue->priority) ||
	    nla_put_u32(skb, SHMEMDEV_A_ENTRIES, queue->entries) ||
	    nla_put_u32(skb, SHMEMDEV_A_COMPLETED, READ_ONCE(queue->cq_tail)) ||
	    nla_put_u32(skb, SHMEMDEV_A_TAKEN, READ_ONCE(queue->sq_head)) ||
	    nla_put_u32(skb, SHMEMDEV_A_SUBMITTED, READ_ONCE(queue->ring->sq_tail)) ||
	    nla_put_u32(skb, SHMEMDEV_A_IN_FLIGHT, atomic_read(&queue->in_flight)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int shmemdev_nl_send_engine(struct sk_buff *skb, struct netlink_callback *cb,
				   const struct shmemdev_pe *pe,
				   const struct shmemdev_engine *engine)
{
	void *header = shmemdev_nl_dump_begin(skb, cb);
	int error;

	if (!header)
		return -EMSGSIZE;
	error = shmemdev_nl_put_ids(skb, pe->job) || nla_put_u32(skb, SHMEMDEV_A_RANK, pe->rank) ||
		nla_put_u32(skb, SHMEMDEV_A_ENGINE, engine->id) ||
		shmemdev_nl_put_ring(skb, &engine->queues[SHMEMDEV_PRIORITY_NORMAL]) ||
		shmemdev_nl_put_ring(skb, &engine->queues[SHMEMDEV_PRIORITY_HIGH]);
	return shmemdev_nl_finish(skb, header, error);
}

static int shmemdev_nl_send_pe_engines(struct sk_buff *skb, struct netlink_callback *cb,
				       struct shmemdev_job *job)
{
	struct shmemdev_nl_cursor *cursor = shmemdev_nl_cursor(cb);
	struct shmemdev_pe *pe = job->ranks[cursor->rank].pe;
	struct shmemdev_engine *engine;
	int ret = 0;

	if (!pe)
		return 0;

	/* An engine leaves the array before its memory goes. */
	xa_lock(&pe->engines);
	xa_for_each_start(&pe->engines, cursor->engine, engine, cursor->engine) {
		ret = shmemdev_nl_send_engine(skb, cb, pe, engine);
		if (ret)
			break;
	}
	xa_unlock(&pe->engines);
	return ret;
}

static int shmemdev_nl_send_engines(struct sk_buff *skb, struct netlink_callback *cb,
				    struct shmemdev_job *job)
{
	return shmemdev_nl_dump_ranks(skb, cb, job, shmemdev_nl_send_pe_engines);
}

int shmemdev_nl_engine_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shmemdev_nl_dump_jobs(skb, cb, shmemdev_nl_send_engines);
}

static int shmemdev_nl_send_region(struct sk_buff *skb, struct netlink_callback *cb,
				   const struct shmemdev_region *region)
{
	void *header = shmemdev_nl_dump_begin(skb, cb);
	int error;

	if (!header)
		return -EMSGSIZE;
	error = shmemdev_nl_put_ids(skb, region->owner->job) ||
		nla_put_u32(skb, SHMEMDEV_A_RANK, region->owner->rank) ||
		nla_put_u32(skb, SHMEMDEV_A_REGION, shmemdev_region_id(region)) ||
		shmemdev_nl_put_u64(skb, SHMEMDEV_A_LENGTH, region->length) ||
		nla_put_u32(skb, SHMEMDEV_A_RIGHTS, region->rights) ||
		nla_put_u32(skb, SHMEMDEV_A_UNMAPPED, READ_ONCE(region->unmapped)) ||
		shmemdev_nl_put_u64(skb, SHMEMDEV_A_COPIED, atomic64_read(&region->copied));
	return shmemdev_nl_finish(skb, header, error);
}

static int shmemdev_nl_send_regions(struct sk_buff *skb, struct netlink_callback *cb,
				    struct shmemdev_job *job)
{
	struct shmemdev_nl_cursor *cursor = shmemdev_nl_cursor(cb);
	struct shmemdev_region *region;
	unsigned long id;
	int ret = 0;

	xa_lock(&job->regions);
	xa_for_each_start(&job->regions, id, region, cursor->region) {
		ret = shmemdev_nl_send_region(skb, cb, region);
		if (ret)
			break;
		cursor->region = id + 1;
	}
	xa_unlock(&job->regions);
	return ret;
}

int shmemdev_nl_region_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shmemdev_nl_dump_jobs(skb, cb, shmemdev_nl_send_regions);
}
