// SPDX-License-Identifier: MIT
/* Stands between the library and net_issue(), by the linker's --wrap. */
#include "meter.h"

#include "coll/group.h"
#include "net/net.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(net_issue) __real_net_issue, __wrap_net_issue;

static struct meter meter;
static bool answer_is_due;

/* Whether it is the first signal of a round of a team's barrier */
static bool begins_round(const struct net_op *op)
{
	size_t semaphore = op->offset % SYNC_BLOCK_BYTES / sizeof(uint64_t);

	return op->kind == OP_ADD && (op->flags & NET_SIGNAL) &&
	       semaphore % (BARRIER_RADIX - 1) == 0;
}

static void await_answer(void)
{
	meter.trips += answer_is_due ? 2 : 0;
	answer_is_due = false;
}

int __wrap_net_issue(struct job *job, const char *call, const struct net_op *op, uint64_t *id)
{
	meter.messages += !(op->flags & NET_MORE);
	meter.bytes += op->kind == OP_PUT || op->kind == OP_GET ? (long)op->bytes : 0;
	/* An announced put that blocks waits for its buffer, and not for its target. */
	answer_is_due |= !(op->flags & (NET_SIGNAL | NET_ANNOUNCED));
	if ((op->flags & NET_BLOCK) || begins_round(op))
		await_answer();
	meter.trips += begins_round(op);
	return __real_net_issue(job, call, op, id);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct meter meter_read(void)
{
	struct meter reading;

	await_answer();
	reading = meter;
	meter = (struct meter){ 0 };
	return reading;
}
