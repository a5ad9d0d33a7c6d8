// SPDX-License-Identifier: MIT
/* Streams, events, and the routines that go on a stream. */
#include "api/api.h"
#include "route/signal.h"
#include "stream/stream_work.h"

int shmemx_stream_create(long options, shmemx_stream_t *stream)
{
	self_require_running(__func__);
	if (!stream)
		self_fail(__func__, "the place for the stream is NULL");
	*stream = SHMEMX_STREAM_INVALID;
	if (options & ~SHMEMX_CTX_HIGH_PRIORITY)
		self_warn(__func__, "the options %#lx are unknown",
			  options & ~SHMEMX_CTX_HIGH_PRIORITY);
	else
		*stream = stream_create(__func__, options);
	return *stream == SHMEMX_STREAM_INVALID ? -1 : 0;
}

void shmemx_stream_destroy(shmemx_stream_t stream)
{
	if (stream != SHMEMX_STREAM_INVALID)
		stream_destroy(__func__, stream);
}

int shmemx_stream_synchronize(shmemx_stream_t stream)
{
	return stream_synchronize(__func__, stream);
}

static int poll_mark(mark_t mark)
{
	if (mark_is_reached(mark))
		return 1;
	wait_note_poll();
	return 0;
}

int shmemx_stream_test(shmemx_stream_t stream)
{
	return poll_mark(stream_end(__func__, stream));
}

void shmemx_event_record(shmemx_event_t *event, shmemx_stream_t stream)
{
	if (!event)
		self_fail(__func__, "the event is NULL");
	event->opaque = stream_end(__func__, stream);
}

static mark_t mark_of(const char *call, const shmemx_event_t *event)
{
	self_require_running(call);
	if (!event || !mark_is_known(event->opaque))
		self_fail(call, "the event at %p was never recorded", (const void *)event);
	return event->opaque;
}

int shmemx_event_test(const shmemx_event_t *event)
{
	return poll_mark(mark_of(__func__, event));
}

void shmemx_event_synchronize(const shmemx_event_t *event)
{
	mark_wait(__func__, mark_of(__func__, event));
}

void shmemx_stream_wait_event(shmemx_stream_t stream, const shmemx_event_t *event)
{
	submit_mark_wait(__func__, stream, mark_of(__func__, event));
}

void shmemx_callback_on_stream(void (*callback)(void *arg), void *arg, shmemx_stream_t stream)
{
	submit_callback(__func__, stream, callback, arg);
}

void shmemx_signal_op_on_stream(uint64_t *sig_addr, uint64_t sig_value, int sig_op, int pe,
				shmemx_stream_t stream)
{
	struct op signal = signal_op(__func__, sig_addr, sig_value, sig_op);

	submit_op(stream, pe, &signal);
}

void shmemx_signal_wait_until_on_stream(uint64_t *sig_addr, int cmp, uint64_t cmp_value,
					shmemx_stream_t stream)
{
	submit_signal_wait(__func__, stream, sig_addr, cmp, cmp_value);
}

int shmemx_barrier_on_stream(shmem_team_t team, shmemx_stream_t stream)
{
	return submit_collective(__func__, stream, team, &(struct collective){ COLL_BARRIER });
}

void shmemx_barrier_all_on_stream(shmemx_stream_t stream)
{
	submit_collective(__func__, stream, SHMEM_TEAM_WORLD, &(struct collective){ COLL_BARRIER });
}

/* clang-format off */
#define QUEUED(R, name, params, ...) \
	R name##_on_stream(SHMEMDEV_LIST params, shmemx_stream_t stream) { __VA_ARGS__; }
#define TRANSFER(kind, size, ...) submit_op(stream, pe, &(struct op){ \
	kind, __func__, dest, source, size_mul(nelems, size), __VA_ARGS__ })
#define COLLECTIVE(name, T, size, more, op, ...) \
	QUEUED(int, name, (shmem_team_t team, T *dest, const T *source, SHMEMDEV_LIST more), \
	       return submit_collective(__func__, stream, team, &(struct collective){ \
			op, dest, source, size_mul(nelems, size), __VA_ARGS__ }))

#define MOVES(N, T, S, size) \
	QUEUED(void, shmemx##N##_put##S, (T *dest, const T *source, size_t nelems, int pe), \
	       TRANSFER(OP_PUT, size, )) \
	QUEUED(void, shmemx##N##_get##S, (T *dest, const T *source, size_t nelems, int pe), \
	       TRANSFER(OP_GET, size, )) \
	QUEUED(void, shmemx##N##_put##S##_signal, (T *dest, const T *source, size_t nelems, \
		uint64_t *sig_addr, uint64_t sig_value, int sig_op, int pe), \
	       struct op signal = signal_op(__func__, sig_addr, sig_value, sig_op); \
	       TRANSFER(OP_PUT, size, .signal = &signal)) \
	COLLECTIVE(shmemx##N##_broadcast##S, T, size, (size_t nelems, int PE_root), \
		   COLL_BROADCAST, PE_root) \
	COLLECTIVE(shmemx##N##_fcollect##S, T, size, (size_t nelems), COLL_FCOLLECT, ) \
	COLLECTIVE(shmemx##N##_alltoall##S, T, size, (size_t nelems), COLL_ALLTOALL, )
#define TYPED(unused, N, T) \
	MOVES(N, T, , sizeof(T)) \
	QUEUED(void, shmemx##N##_p, (T *dest, T value, int pe), \
	       submit_scalar(stream, pe, &(struct op){ OP_PUT, __func__, dest, &value, sizeof(T) }))
#define REDUCE(op, N, T) \
	COLLECTIVE(shmemx##N##op##_reduce, T, sizeof(T), (size_t nelems), COLL_REDUCE, \
		   .combiner = &combiners[ELEMENT_OF(T)][COMBINE##op])

SHMEMDEV_RMA_TYPES(TYPED, )
MOVES(, void, mem, 1)
SHMEMDEV_REDUCTIONS(REDUCE)
/* clang-format on */
