/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints. None records a token, a key or an address. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM shmemdev

#if !defined(SHMEMDEV_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SHMEMDEV_TRACE_H

#include <linux/tracepoint.h>

#include "engine.h"

/* clang-format off */
TRACE_DEFINE_ENUM(SHMEMDEV_RANK_FREE);
TRACE_DEFINE_ENUM(SHMEMDEV_RANK_MEMBER);
TRACE_DEFINE_ENUM(SHMEMDEV_RANK_LEFT);
TRACE_DEFINE_ENUM(SHMEMDEV_RANK_DEAD);
TRACE_DEFINE_ENUM(SHMEMDEV_OP_COPY);
TRACE_DEFINE_ENUM(SHMEMDEV_OP_SIGNAL_SET);
TRACE_DEFINE_ENUM(SHMEMDEV_OP_SIGNAL_ADD);
TRACE_DEFINE_ENUM(SHMEMDEV_OP_FENCE);
TRACE_DEFINE_ENUM(SHMEMDEV_OP_REGION_READ);
TRACE_DEFINE_ENUM(SHMEMDEV_OP_REGION_WRITE);
TRACE_DEFINE_ENUM(SHMEMDEV_EVENT_PE_DIED);
TRACE_DEFINE_ENUM(SHMEMDEV_EVENT_JOIN_TIMEOUT);
TRACE_DEFINE_ENUM(SHMEMDEV_EVENT_DESC_TIMEOUT);
TRACE_DEFINE_ENUM(SHMEMDEV_EVENT_WAIT_TIMEOUT);

DECLARE_EVENT_CLASS(shmemdev_job_class,
	TP_PROTO(const struct shmemdev_job *job),
	TP_ARGS(job),
	TP_STRUCT__entry(
		__field(u64, job)
		__field(u64, heap_stride)
		__field(u32, device)
		__field(u32, nr_pes)
	),
	TP_fast_assign(
		__entry->job = job->id;
		__entry->heap_stride = job->heap_stride;
		__entry->device = job->device->id;
		__entry->nr_pes = job->nr_pes;
	),
	TP_printk("job=%llu device=%u nr_pes=%u heap_stride=%llu", __entry->job, __entry->device,
		  __entry->nr_pes, __entry->heap_stride)
);

DEFINE_EVENT(shmemdev_job_class, shmemdev_job_create,
	TP_PROTO(const struct shmemdev_job *job),
	TP_ARGS(job)
);

DEFINE_EVENT(shmemdev_job_class, shmemdev_job_end,
	TP_PROTO(const struct shmemdev_job *job),
	TP_ARGS(job)
);

TRACE_EVENT(shmemdev_rank,
	TP_PROTO(const struct shmemdev_job *job, u32 rank, enum shmemdev_rank_state state),
	TP_ARGS(job, rank, state),
	TP_STRUCT__entry(
		__field(u64, job)
		__field(u32, rank)
		__field(u32, state)
	),
	TP_fast_assign(
		__entry->job = job->id;
		__entry->rank = rank;
		__entry->state = state;
	),
	TP_printk("job=%llu rank=%u state=%s", __entry->job, __entry->rank,
		  __print_symbolic(__entry->state,
				   { SHMEMDEV_RANK_FREE, "free" },
				   { SHMEMDEV_RANK_MEMBER, "member" },
				   { SHMEMDEV_RANK_LEFT, "left" },
				   { SHMEMDEV_RANK_DEAD, "dead" }))
);

DECLARE_EVENT_CLASS(shmemdev_region_class,
	TP_PROTO(const struct shmemdev_region *region),
	TP_ARGS(region),
	TP_STRUCT__entry(
		__field(u64, job)
		__field(u64, length)
		__field(u32, rank)
		__field(u32, region)
		__field(u32, rights)
	),
	TP_fast_assign(
		__entry->job = region->owner->job->id;
		__entry->length = region->length;
		__entry->rank = region->owner->rank;
		__entry->region = shmemdev_region_id(region);
		__entry->rights = region->rights;
	),
	TP_printk("job=%llu rank=%u region=%u length=%llu rights=%u", __entry->job, __entry->rank,
		  __entry->region, __entry->length, __entry->rights)
);

DEFINE_EVENT(shmemdev_region_class, shmemdev_region_create,
	TP_PROTO(const struct shmemdev_region *region),
	TP_ARGS(region)
);

DEFINE_EVENT(shmemdev_region_class, shmemdev_region_end,
	TP_PROTO(const struct shmemdev_region *region),
	TP_ARGS(region)
);

TRACE_EVENT(shmemdev_desc_start,
	TP_PROTO(const struct shmemdev_queue *queue),
	TP_ARGS(queue),
	TP_STRUCT__entry(
		__field(u64, job)
		__field(u64, length)
		__field(u32, rank)
		__field(u32, priority)
		__field(u32, index)
		__field(u32, opcode)
	),
	TP_fast_assign(
		__entry->job = shmemdev_engine_pe(queue->engine)->job->id;
		__entry->length = queue->desc.length;
		__entry->rank = shmemdev_engine_pe(queue->engine)->rank;
		__entry->priority = queue->priority;
		__entry->index = queue->sq_head;
		__entry->opcode = queue->desc.opcode;
	),
	TP_printk("job=%llu rank=%u priority=%u index=%u op=%s length=%llu", __entry->job,
		  __entry->rank, __entry->priority, __entry->index,
		  __print_symbolic(__entry->opcode,
				   { SHMEMDEV_OP_COPY, "copy" },
				   { SHMEMDEV_OP_SIGNAL_SET, "signal_set" },
				   { SHMEMDEV_OP_SIGNAL_ADD, "signal_add" },
				   { SHMEMDEV_OP_FENCE, "fence" },
				   { SHMEMDEV_OP_REGION_READ, "region_read" },
				   { SHMEMDEV_OP_REGION_WRITE, "region_write" }),
		  __entry->length)
);

TRACE_EVENT(shmemdev_desc_done,
	TP_PROTO(const struct shmemdev_queue *queue, u32 index, int result),
	TP_ARGS(queue, index, result),
	TP_STRUCT__entry(
		__field(u64, job)
		__field(u32, rank)
		__field(u32, priority)
		__field(u32, index)
		__field(int, result)
	),
	TP_fast_assign(
		__entry->job = shmemdev_engine_pe(queue->engine)->job->id;
		__entry->rank = shmemdev_engine_pe(queue->engine)->rank;
		__entry->priority = queue->priority;
		__entry->index = index;
		__entry->result = result;
	),
	TP_printk("job=%llu rank=%u priority=%u index=%u result=%d", __entry->job, __entry->rank,
		  __entry->priority, __entry->index, __entry->result)
);

TRACE_EVENT(shmemdev_watchdog,
	TP_PROTO(const struct shmemdev_job *job, const struct shmemdev_event *event),
	TP_ARGS(job, event),
	TP_STRUCT__entry(
		__field(u64, job)
		__field(u32, rank)
		__field(u32, type)
	),
	TP_fast_assign(
		__entry->job = job->id;
		__entry->rank = event->rank;
		__entry->type = event->type;
	),
	TP_printk("job=%llu rank=%u event=%s", __entry->job, __entry->rank,
		  __print_symbolic(__entry->type,
				   { SHMEMDEV_EVENT_PE_DIED, "pe_died" },
				   { SHMEMDEV_EVENT_JOIN_TIMEOUT, "join_timeout" },
				   { SHMEMDEV_EVENT_DESC_TIMEOUT, "desc_timeout" },
				   { SHMEMDEV_EVENT_WAIT_TIMEOUT, "wait_timeout" }))
);
/* clang-format on */

#endif /* SHMEMDEV_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
