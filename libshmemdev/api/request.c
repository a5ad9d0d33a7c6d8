// SPDX-License-Identifier: MIT
/* Transfers, collectives and messages that can be tested and waited for one by one. */
#include "api/api.h"
#include "coll/backlog.h"
#include "coll/outcome.h"
#include "net/net.h"
#include "p2p/message.h"
#include "progress/wait.h"
#include "route/route.h"

static void start(const char *call, shmem_ctx_t ctx, enum op_kind kind, void *dest,
		  const void *source, size_t bytes, int pe, shmemx_request_t *request)
{
	struct op op = { kind, call, dest, source, bytes, .nonblocking = true };

	if (!request)
		self_fail(call, "the request is NULL");
	request->opaque = route_slow(ctx_of(ctx), pe, &op);
}

void shmemx_putmem_request(shmem_ctx_t ctx, void *dest, const void *source, size_t bytes, int pe,
			   shmemx_request_t *request)
{
	start(__func__, ctx, OP_PUT, dest, source, bytes, pe, request);
}

void shmemx_getmem_request(shmem_ctx_t ctx, void *dest, const void *source, size_t bytes, int pe,
			   shmemx_request_t *request)
{
	start(__func__, ctx, OP_GET, dest, source, bytes, pe, request);
}

static uint64_t name_of(const char *call, const shmemx_request_t *request)
{
	bool (*knows)(uint64_t name) = queue_knows;

	self_require_running(call);
	if (request && request->opaque & (NAME_COLLECTIVE | NAME_MESSAGE))
		knows = name_was_made;
	else if (request && request->opaque & NET_TICKET)
		knows = net_knows;
	if (!request || !knows(request->opaque))
		self_fail(call, "the request at %p was never started", (const void *)request);
	return request->opaque;
}

static bool is_complete(uint64_t name)
{
	if (name & NAME_COLLECTIVE)
		return backlog_test(name);
	if (name & NAME_MESSAGE)
		return message_test(name);
	return name & NET_TICKET ? net_test(name) : queue_test(name);
}

int shmemx_request_test(const shmemx_request_t *request)
{
	if (!is_complete(name_of(__func__, request))) {
		wait_note_poll();
		return 0;
	}
	full_fence();
	return 1;
}

int shmemx_request_wait(const shmemx_request_t *request)
{
	uint64_t name = name_of(__func__, request);

	if (name & NAME_COLLECTIVE) {
		backlog_wait(__func__, name);
	} else if (name & NAME_MESSAGE) {
		PROFILE_SPAN(__func__, PROFILE_OTHER, 0);

		message_wait(__func__, name);
	} else {
		(name & NET_TICKET ? net_wait : queue_wait)(__func__, name);
		full_fence();
		return 0;
	}
	return outcome_take(name);
}
