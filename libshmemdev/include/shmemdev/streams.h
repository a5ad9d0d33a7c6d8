/* SPDX-License-Identifier: MIT */
/* Streams and events. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_STREAMS_H
#define SHMEMDEV_STREAMS_H

#include "defs.h"
#include "tables.h"

/**
 * typedef shmemx_stream_t - An ordered queue of work, which a library thread does on a context of
 * its own. Each piece is complete, as after a quiet, before the next begins. Any thread may use it.
 */
typedef struct shmemdev_stream_handle *shmemx_stream_t;

#define SHMEMX_STREAM_INVALID SHMEMDEV_HANDLE(shmemx_stream_t, 0)

/**
 * typedef shmemx_event_t - A place in a stream. It holds no resource, so it can be copied or
 * dropped. One that is all zeros, or whose stream has been destroyed, has been reached.
 * @opaque: For the library.
 */
typedef struct {
	uint64_t opaque;
} shmemx_event_t;

/**
 * DOC: shmemx_stream_create(3) - queues of work that run beside the program, and events in them
 *
 * A PE can have 255 streams. They need shmem_init(). shmemx_putmem_on_stream() describes the work
 * that can be put on one.
 *
 * Errors: The job ends if a routine is given an invalid or destroyed stream, or if a callback waits
 * for its own stream.
 *
 * See: docs/accelerators.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_stream_create() - Make a stream. It is not collective.
 * @options: 0, or SHMEMX_CTX_HIGH_PRIORITY for its context.
 * @stream: Receives it, or SHMEMX_STREAM_INVALID.
 *
 * Return: 0; or -1, after a line on stderr, if an option is unknown or the PE cannot have another
 * stream, context or thread.
 */
int shmemx_stream_create(long options, shmemx_stream_t *stream);

/**
 * shmemx_stream_destroy() - Wait for a stream's work, and end the stream.
 * @stream: The stream. SHMEMX_STREAM_INVALID is ignored. The last shmem_finalize() destroys all
 *          that are left.
 */
void shmemx_stream_destroy(shmemx_stream_t stream);

/**
 * shmemx_stream_synchronize() - Wait for the work that is on a stream now.
 * @stream: The stream.
 *
 * Return: 0, or the error of the first collective that has failed on it since the last call.
 */
int shmemx_stream_synchronize(shmemx_stream_t stream);

/**
 * shmemx_stream_test() - Tell whether a stream has done all its work.
 * @stream: The stream.
 *
 * Return: 1 if it has, and otherwise 0.
 */
int shmemx_stream_test(shmemx_stream_t stream);

/**
 * shmemx_event_record() - Mark the present end of a stream.
 * @event: Receives the mark.
 * @stream: The stream.
 */
void shmemx_event_record(shmemx_event_t *event, shmemx_stream_t stream);

/**
 * shmemx_event_test() - Tell whether all the work before an event is done.
 * @event: The event.
 *
 * Return: 1 if it is, and otherwise 0.
 */
int shmemx_event_test(const shmemx_event_t *event);

/**
 * shmemx_event_synchronize() - Wait for the work before an event.
 * @event: The event.
 */
void shmemx_event_synchronize(const shmemx_event_t *event);

/**
 * shmemx_stream_wait_event() - Hold back a stream's later work until an event is reached.
 * @stream: The stream.
 * @event: The event, which is copied.
 */
void shmemx_stream_wait_event(shmemx_stream_t stream, const shmemx_event_t *event);

/**
 * DOC: shmemx_put_on_stream(3) - queue transfers, signals, barriers and callbacks on a stream
 *
 * PE numbers are those of SHMEM_TEAM_WORLD. A stream has its own context, so shmem_fence() and
 * shmem_quiet() do not cover its work.
 *
 * Errors: Arguments are checked when the work is queued, and a bad address or PE ends the job then.
 *
 * Completion: These return at once. The stream completes each piece, as a quiet would, before it
 * begins the next. shmemx_stream_synchronize() waits for all of them.
 *
 * See: shmemx_team_sync_on_stream(), docs/accelerators.md
 */

/**
 * shmemx_callback_on_stream() - Have a stream's thread call a function.
 * @callback: The function. It runs with signals blocked. It may queue more work, and under
 *            SHMEM_THREAD_MULTIPLE call other routines, but must not wait for its own stream or for
 *            anything later in it.
 * @arg: Its argument.
 * @stream: The stream.
 */
void shmemx_callback_on_stream(void (*callback)(void *arg), void *arg, shmemx_stream_t stream);

/**
 * shmemx_signal_op_on_stream() - Have a stream update a signal.
 * @sig_addr: A symmetric address.
 * @sig_value: The operand.
 * @sig_op: SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD.
 * @pe: The target.
 * @stream: The stream.
 */
void shmemx_signal_op_on_stream(uint64_t *sig_addr, uint64_t sig_value, int sig_op, int pe,
				shmemx_stream_t stream);

/**
 * shmemx_signal_wait_until_on_stream() - Hold back a stream's later work until a signal comes.
 * @sig_addr: A symmetric address on this PE.
 * @cmp: One of the SHMEM_CMP_ constants.
 * @cmp_value: What to compare with.
 * @stream: The stream.
 */
void shmemx_signal_wait_until_on_stream(uint64_t *sig_addr, int cmp, uint64_t cmp_value,
					shmemx_stream_t stream);

/**
 * shmemx_barrier_on_stream() - Have a stream wait for all members of a team.
 * @team: The team.
 * @stream: The stream. Its earlier work is complete when it enters the barrier. Operations on other
 *          streams and contexts may not be.
 *
 * Return: 0; -1 for SHMEM_TEAM_INVALID; or SHMEMX_ERR_COMM if the team's communicator has failed.
 */
int shmemx_barrier_on_stream(shmem_team_t team, shmemx_stream_t stream);

/**
 * shmemx_barrier_all_on_stream() - shmemx_barrier_on_stream() on the PEs of shmem_barrier_all().
 * @stream: The stream.
 */
void shmemx_barrier_all_on_stream(shmemx_stream_t stream);

/**
 * shmemx_TYPE_{p,put,get,put_signal}_on_stream(), shmemx_{putmem,getmem,putmem_signal}_on_stream()
 * - Have a stream do a put or a get.
 *
 * Buffers are read and written when the stream gets there, but the value of a _p is copied at once.
 *
 * Arguments: The others are those of shmem_put(), shmem_get() and shmem_put_signal().
 */
/* clang-format off */
#define SHMEMDEV_QUEUED(R, name, ...) R name##_on_stream(__VA_ARGS__, shmemx_stream_t stream);
#define SHMEMDEV_QUEUED_MOVES(S, N, T) \
	SHMEMDEV_QUEUED(void, shmemx##N##_put##S, T *dest, const T *source, size_t nelems, int pe) \
	SHMEMDEV_QUEUED(void, shmemx##N##_get##S, T *dest, const T *source, size_t nelems, int pe) \
	SHMEMDEV_QUEUED(void, shmemx##N##_put##S##_signal, T *dest, const T *source, \
			size_t nelems, uint64_t *sig_addr, uint64_t sig_value, int sig_op, int pe)
#define SHMEMDEV_QUEUED_P(unused, N, T) SHMEMDEV_QUEUED(void, shmemx##N##_p, T *dest, T value, int pe)

SHMEMDEV_RMA_TYPES(SHMEMDEV_QUEUED_P, )
SHMEMDEV_RMA_TYPES(SHMEMDEV_QUEUED_MOVES, )
SHMEMDEV_QUEUED_MOVES(mem, , void)
/* clang-format on */

SHMEMDEV_END_DECLS

#endif
