// SPDX-License-Identifier: MIT
/* Transfers, collectives and messages that can be tested and waited for one by one. */
#include "api/direct.h"

static void start(const char *call, shmem_ctx_t ctx, enum op_kind kind, void *dest,
		  const void *source, size_t bytes, int pe, shmemx_request_t *request)
{
	struct op op = { kind, call, dest, source, bytes, .nonblocking = true };

	if (request)
		request->opaque = api_route(ctx_of(ctx), pe, &op);
	else
		api_result(job_fail(ctx_live(call, ctx_of(ctx))->job, call, "the request is NULL"));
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

static bool is_request(const char *call, const shmemx_request_t *request)
{
	/* A request can be of any job, so it is enough that some job runs. */
	if (!load_relaxed(&team_handles.count) && !process_is_embedding())
		api_fail_phase(call);
	if (request && request_exists(request->opaque))
		return true;
	api_refuse(call, "the request at %p was never started", (const void *)request);
	return false;
}

int api_test(const char *call, uint64_t id)
{
	struct job *job;

	/* The wait that follows tells of the error. */
	if (api_result(request_advance(call, id)))
		return 1;
	job = request_job(id);
	if (job)
		wait_note_poll(job);
	else
		full_fence();
	return !job;
}

int shmemx_request_test(const shmemx_request_t *request)
{
	return !is_request(__func__, request) || api_test(__func__, request->opaque);
}

static int wait_until(const char *call, uint64_t id, uint64_t deadline)
{
	struct job *job = request_job(id);
	int err = 0;

	if (job) {
		PROFILE_SPAN(job, call, PROFILE_OTHER, 0);

		err = api_result(request_wait_until(call, id, deadline));
		if (err == SHMEMX_ERR_TIMEOUT)
			wait_note_poll(job);
	}
	full_fence();
	return err ?: request_take_status(id);
}

int shmemx_request_wait(const shmemx_request_t *request)
{
	return is_request(__func__, request) ?
		       wait_until(__func__, request->opaque, SHMEMX_NO_DEADLINE) :
		       -1;
}

int shmemx_request_wait_timed(const shmemx_request_t *request, shmemx_deadline_t deadline)
{
	return is_request(__func__, request) ? wait_until(__func__, request->opaque, deadline) : -1;
}
