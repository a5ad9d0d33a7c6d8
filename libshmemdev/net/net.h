/* SPDX-License-Identifier: MIT */
/*
 * Operations on PEs of other hosts, whose memory is named by symmetric offsets. What one PE asks of
 * another is done in order, except that large transfers may pass each other between two fences. Any
 * thread may call these. In a job on one host, all but net_issue() may be called, and do nothing.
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
};

/* Sets @id, unless that is NULL, to a request for the operation and all before it on its PE. */
int net_issue(struct job *job, const char *call, const struct net_op *op, uint64_t *id);

void net_fence(struct job *job);
/* Sends what is held back. */
void net_push(struct job *job);
/* Waits until all that was issued, by any thread, is done at its target. */
int net_quiet(struct job *job, const char *call);
bool net_is_quiet(struct job *job);
/* The same, and for signals too. */
int net_flush(struct job *job, const char *call);

/* Every PE calls it before it gives back the pages that lie wholly in this range. */
void net_forget(struct job *job, uint64_t offset, size_t bytes);

#endif
