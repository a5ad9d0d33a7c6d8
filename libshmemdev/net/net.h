/* SPDX-License-Identifier: MIT */
/*
 * Operations on PEs of other hosts, whose memory is named by symmetric offsets. What one PE asks of
 * another is done in order, except that one-sided transfers may pass each other between two fences.
 * Any thread may call these. In a job on one host, all but net_issue() may be called, and do nothing.
 *
 * What is asked of a lost PE fails the job, unless the job survives its PEs. Then the request, or the
 * call that waits for it, gives SHMEMX_ERR_PE_FAILED. Traffic with other PEs is not touched.
 */
#ifndef SHMEMDEV_NET_H
#define SHMEMDEV_NET_H

#include "base/copy.h"
#include "job/job.h"

/* Both are collective. */
int net_open(struct job *job, const char *call);
void net_close(struct job *job, const char *call);

enum net_flag {
	NET_BLOCK = 1 << 0, /* return only when the local buffer is free, or filled */
	NET_HOLD = 1 << 1, /* may wait a moment for others to share its message */
	NET_SIGNAL = 1 << 2, /* wakes the target whatever it waits for, and no quiet waits for it */
	NET_MERGE = 1 << 3, /* a put of whole words that sets bits and clears none */
	NET_MORE = 1 << 4, /* the caller goes on at once to another on the same PE */
	NET_ANNOUNCED = 1 << 5, /* a signal follows to tell the target, so no quiet waits for it */
};

struct net_op {
	enum op_kind kind;
	unsigned int flags;
	int pe;
	uint64_t offset;
	size_t bytes;
	void *local; /* a put's data; a get's buffer; NULL, or 8 bytes for an atomic's old value */
	uint64_t operand, cond;
	const struct ctx *ctx; /* whose quiet waits for it; NULL for the library's own traffic */
	/*
	 * If not 0, an atomic gives SHMEMX_ERR_TIMEOUT rather than wait longer for its old value, and
	 * may or may not be done. One that fetches nothing is then queued without any wait. So is a
	 * put, in messages and whatever the backlog: its caller must bound their number.
	 */
	uint64_t deadline;
};

/* An answer gets a moment even past the caller's deadline, or a test could never succeed. */
static inline uint64_t net_patient_deadline(uint64_t deadline)
{
	return max_u64(deadline, clock_now() + 50 * MSEC);
}

/* Sets @id, unless that is NULL, to a request for the operation and all before it on its PE. */
int net_issue(struct job *job, const char *call, const struct net_op *op, uint64_t *id);

void net_fence(struct job *job);
/* Sends what is held back. */
void net_push(struct job *job);
/*
 * Waits until what any thread has issued on @ctx is done at its target, or gives SHMEMX_ERR_TIMEOUT.
 * NULL stands for the library's own traffic and the default context's: programs written on one host
 * take any synchronisation to complete their puts.
 */
int net_complete(struct job *job, const char *call, const struct ctx *ctx, uint64_t deadline);
bool net_is_complete(struct job *job, const struct ctx *ctx);

static inline int net_quiet(struct job *job, const char *call)
{
	return net_complete(job, call, NULL, SHMEMX_NO_DEADLINE);
}

static inline bool net_is_quiet(struct job *job)
{
	return net_is_complete(job, NULL);
}

/* Waits for all contexts, and for signals too. */
int net_flush(struct job *job, const char *call);

/* Every PE calls it before it gives back the pages that lie wholly in this range. */
void net_forget(struct job *job, uint64_t offset, size_t bytes);

#endif
