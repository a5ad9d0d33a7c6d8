// SPDX-License-Identifier: MIT
/* Transfers that can be tested and waited for one by one. */
#include "api/api.h"
#include "pe/wait.h"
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

static ticket_t ticket_of(const char *call, const shmemx_request_t *request)
{
	self_require_running(call);
	if (!request || !queue_knows(request->opaque))
		self_fail(call, "the request at %p was never started", (const void *)request);
	return request->opaque;
}

int shmemx_request_test(const shmemx_request_t *request)
{
	if (!queue_test(ticket_of(__func__, request))) {
		wait_note_poll();
		return 0;
	}
	full_fence();
	return 1;
}

void shmemx_request_wait(const shmemx_request_t *request)
{
	queue_wait(__func__, ticket_of(__func__, request));
	full_fence();
}
