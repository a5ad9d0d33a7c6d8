/* SPDX-License-Identifier: MIT */
/* A signal's update as an operation for route_slow(), alone or behind a put. */
#ifndef SHMEMDEV_ROUTE_SIGNAL_H
#define SHMEMDEV_ROUTE_SIGNAL_H

#include "job/self.h"
#include "route/route.h"

static inline struct op signal_op(const char *call, uint64_t *sig_addr, uint64_t value, int sig_op)
{
	if (sig_op != SHMEM_SIGNAL_SET && sig_op != SHMEM_SIGNAL_ADD)
		self_fail(call, "sig_op is %d, not SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD", sig_op);
	return (struct op){
		.kind = sig_op == SHMEM_SIGNAL_ADD ? OP_ADD : OP_SWAP,
		.call = call,
		.dest = sig_addr,
		.bytes = sizeof(value),
		.operand = value,
	};
}

#endif
