// SPDX-License-Identifier: MIT
/* Streams, events, and the transfers that go on a stream. Its collectives are in forms.c. */
#include "stream/stream.h"
#include "api/direct.h"

struct stream *stream_of(const char *call, shmemx_stream_t handle)
{
	struct stream *stream = stream_find(running_job(call), (uintptr_t)handle);

	if (handle == SHMEMX_STREAM_INVALID)
		api_fail(call, "the stream is SHMEMX_STREAM_INVALID");
	if (!stream)
		api_fail(call, "stream %zu was destroyed, or never created", (size_t)handle);
	return stream;
}

int shmemx_stream_create(long options, shmemx_stream_t *stream)
{
	struct job *job = running_job(__func__);
	struct stream *made = NULL;

	if (!stream)
		api_fail(__func__, "the place for the stream is NULL");
	if (options & ~SHMEMX_CTX_HIGH_PRIORITY)
		job_warn(job, __func__, "the options %#lx are unknown",
			 options & ~SHMEMX_CTX_HIGH_PRIORITY);
	else
		made = stream_create(job, __func__, options);
	*stream = (shmemx_stream_t)(uintptr_t)(made ? made->number : 0);
	return made ? 0 : api_result(job_error(job)) ?: -1;
}

void shmemx_stream_destroy(shmemx_stream_t stream)
{
	if (stream != SHMEMX_STREAM_INVALID)
		api_result(stream_destroy(__func__, stream_of(__func__, stream)));
}

int shmemx_stream_synchronize(shmemx_stream_t stream)
{
	return api_result(stream_synchronize(__func__, stream_of(__func__, stream)));
}

int shmemx_stream_test(shmemx_stream_t stream)
{
	return api_test(__func__, queue_end(stream_of(__func__, stream)->queue));
}

void shmemx_event_record(shmemx_event_t *event, shmemx_stream_t stream)
{
	if (!event)
		api_fail(__func__, "the event is NULL");
	event->opaque = queue_end(stream_of(__func__, stream)->queue);
}

static uint64_t id_of(const char *call, const shmemx_event_t *event)
{
	running_job(call);
	if (!event || !request_exists(event->opaque))
		api_fail(call, "the event at %p was never recorded", (const void *)event);
	return event->opaque;
}

int shmemx_event_test(const shmemx_event_t *event)
{
	return api_test(__func__, id_of(__func__, event));
}

void shmemx_event_synchronize(const shmemx_event_t *event)
{
	api_result(request_wait(__func__, id_of(__func__, event)));
}

void shmemx_stream_wait_event(shmemx_stream_t stream, const shmemx_event_t *event)
{
	uint64_t id = id_of(__func__, event);

	api_result(stream_request_wait(__func__, stream_of(__func__, stream), id));
}

void shmemx_callback_on_stream(void (*callback)(void *arg), void *arg, shmemx_stream_t stream)
{
	api_result(stream_callback(__func__, stream_of(__func__, stream), callback, arg));
}

static void submit(shmemx_stream_t stream, int pe, const struct op *op, bool scalar)
{
	api_result(stream_op(stream_of(op->call, stream), pe, op, scalar));
}

void shmemx_signal_op_on_stream(uint64_t *sig_addr, uint64_t sig_value, int sig_op, int pe,
				shmemx_stream_t stream)
{
	struct op signal = signal_op(&main_job, __func__, sig_addr, sig_value, sig_op);

	submit(stream, pe, &signal, false);
}

void shmemx_signal_wait_until_on_stream(uint64_t *sig_addr, int cmp, uint64_t cmp_value,
					shmemx_stream_t stream)
{
	api_result(stream_signal_wait(__func__, stream_of(__func__, stream), sig_addr, cmp,
				      cmp_value));
}

/* clang-format off */
#define QUEUED(name, params, ...) \
	void name##_on_stream(SHMEMDEV_LIST params, shmemx_stream_t stream) { __VA_ARGS__; }
#define TRANSFER(kind, size, ...) submit(stream, pe, &(struct op){ \
	kind, __func__, dest, source, size_mul(nelems, size), __VA_ARGS__ }, false)

#define MOVES(N, T, S, size) \
	QUEUED(shmemx##N##_put##S, (T *dest, const T *source, size_t nelems, int pe), \
	       TRANSFER(OP_PUT, size, )) \
	QUEUED(shmemx##N##_get##S, (T *dest, const T *source, size_t nelems, int pe), \
	       TRANSFER(OP_GET, size, )) \
	QUEUED(shmemx##N##_put##S##_signal, (T *dest, const T *source, size_t nelems, \
		uint64_t *sig_addr, uint64_t sig_value, int sig_op, int pe), \
	       struct op signal = signal_op(&main_job, __func__, sig_addr, sig_value, sig_op); \
	       TRANSFER(OP_PUT, size, .signal = &signal))
#define TYPED(unused, N, T) \
	MOVES(N, T, , sizeof(T)) \
	QUEUED(shmemx##N##_p, (T *dest, T value, int pe), \
	       submit(stream, pe, &(struct op){ OP_PUT, __func__, dest, &value, sizeof(T) }, true))

SHMEMDEV_RMA_TYPES(TYPED, )
MOVES(, void, mem, 1)
/* clang-format on */
