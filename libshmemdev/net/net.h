/* SPDX-License-Identifier: MIT */
/*
 * Operations on PEs of other hosts. A "offset" is a number that names memory alike on every PE.
 * What one PE asks of another is done in order, except that large transfers may pass each other
 * between two fences. Any thread may call these. A failure ends the job.
 */
#ifndef SHMEMDEV_NET_H
#define SHMEMDEV_NET_H

#include "base/copy.h"

/* Memory of ours that other PEs may name */
struct net_area {
	uint64_t offset;
	char *start;
	size_t size;
	bool bulk; /* large transfers may go straight to it; it starts on a page */
};

#define NET_AREAS 12

/* Both are collective. @areas ends with one of no size. */
void net_open(const char *call, const struct net_area *areas);
void net_close(const char *call);

enum net_flag {
	NET_BLOCK = 1 << 0, /* return only when the local buffer is free, or filled */
	NET_HOLD = 1 << 1, /* may wait a moment for others to share its message */
	NET_SIGNAL = 1 << 2, /* wakes the target whatever it waits for, and no quiet waits for it */
	NET_MERGE = 1 << 3, /* a put of whole words that sets bits and clears none */
	NET_MORE = 1 << 4, /* the caller goes on at once to another on the same PE */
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

/* Names an operation, and with it all before it on the same PE. It has NET_TICKET set. */
#define NET_TICKET ((uint64_t)1 << 61)

uint64_t net_issue(const char *call, const struct net_op *op);
bool net_knows(uint64_t ticket);
bool net_test(uint64_t ticket);
void net_wait(const char *call, uint64_t ticket);

void net_fence(void);
/* Sends what is held back. */
void net_push(void);
/* Waits until all that was issued, by any thread, is done at its target. */
void net_quiet(const char *call);
bool net_is_quiet(void);

/* Every PE calls it before it gives back the pages that lie wholly in this range. */
void net_forget(uint64_t offset, size_t bytes);

#endif
