/* SPDX-License-Identifier: MIT */
/* Deadlines, split barriers, the error handler and recovery. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_RESILIENCE_H
#define SHMEMDEV_RESILIENCE_H

#include "defs.h"
#include "tables.h"

/* What the routines here return, besides 0. A team's collectives can return the second too. */
#define SHMEMX_ERR_TIMEOUT 1
#define SHMEMX_ERR_PE_FAILED 2

/* What an error handler returns */
#define SHMEMX_END_JOB 0
#define SHMEMX_CONTINUE 1

/**
 * typedef shmemx_deadline_t - Nanoseconds of CLOCK_MONOTONIC. It replaces SHMEMDEV_TIMEOUT for one
 * call, unless it is SHMEMX_NO_DEADLINE.
 */
typedef uint64_t shmemx_deadline_t;

#define SHMEMX_NO_DEADLINE UINT64_MAX

/**
 * struct shmemx_error - What an error handler is told. It is valid during the call.
 * @size: Of this structure, which may grow.
 * @code: SHMEMX_ERR_TIMEOUT or SHMEMX_ERR_PE_FAILED.
 * @pe: The dead PE, or the first that the call is known to wait for, or -1.
 * @call: The routine that waits.
 * @message: The line that the library prints if the job ends.
 * @seconds: How long the routine has waited.
 */
struct shmemx_error {
	size_t size;
	int code;
	int pe;
	const char *call;
	const char *message;
	double seconds;
};

typedef int (*shmemx_error_handler_t)(const struct shmemx_error *error, void *arg);

SHMEMDEV_BEGIN_DECLS

/**
 * DOC: shmemx_deadline(3) - deadlines, and what a timeout or a death leads to
 *
 * See: shmemx_barrier_timed(), shmemx_set_lock_timed(), shmemx_request_wait_timed(),
 * shmemx_shrink(), docs/recovery.md
 */

/**
 * shmemx_deadline() - Make a deadline.
 * @seconds: From now. With 0 or less, a routine only looks once.
 *
 * Return: The deadline.
 */
shmemx_deadline_t shmemx_deadline(double seconds);

/**
 * shmemx_set_error_handler() - Decide what this PE does about a timeout or a death.
 * @handler: Called by the waiting thread when SHMEMDEV_TIMEOUT passes and, in a job that survives,
 *           when a death meets a routine that can return no error. SHMEMX_END_JOB does what the
 *           library would have done. After SHMEMX_CONTINUE a wait goes on, for another period, and
 *           a collective that cannot complete returns. It must not call a collective. NULL
 *           removes it.
 * @arg: Passed to it.
 *
 * It may be called before shmem_init(). A handler returns SHMEMX_END_JOB or SHMEMX_CONTINUE:
 *
 *   int handler(const struct shmemx_error *error, void *arg);
 */
void shmemx_set_error_handler(shmemx_error_handler_t handler, void *arg);

/**
 * DOC: shmemx_barrier_arrive(3) - a barrier in two halves, or with a deadline
 *
 * A PE can say that it has arrived, do work that needs no other PE, and wait later.
 *
 * Errors: The job ends if a PE arrives twice, waits without having arrived, or starts another
 * collective on the team before the barrier is over.
 *
 * See: shmem_barrier_all(), docs/recovery.md
 */

/**
 * shmemx_barrier_arrive() - Complete the default context's operations, and enter a barrier.
 * @team: Its other members may enter in the same way, or by shmem_team_sync() or the like.
 *
 * It does not wait for them. The team can have no other collective until the barrier is over.
 */
void shmemx_barrier_arrive(shmem_team_t team);

/**
 * shmemx_barrier_test() - shmemx_barrier_wait() that only looks.
 * @team: The team.
 *
 * Return: 1 if all have arrived, and the barrier is over; 0 if not yet; -1 if a PE has died.
 */
int shmemx_barrier_test(shmem_team_t team);

/**
 * shmemx_barrier_wait() - Wait for the others, after shmemx_barrier_arrive().
 * @team: The team.
 * @deadline: When to give up. This PE has then still arrived, and must wait or test again.
 *
 * Return: 0, SHMEMX_ERR_TIMEOUT or SHMEMX_ERR_PE_FAILED.
 */
int shmemx_barrier_wait(shmem_team_t team, shmemx_deadline_t deadline);

/**
 * shmemx_barrier_timed() - Arrive, unless an earlier call has timed out, and wait.
 * @team: The team.
 * @deadline: As for shmemx_barrier_wait().
 *
 * Return: 0, SHMEMX_ERR_TIMEOUT or SHMEMX_ERR_PE_FAILED.
 */
int shmemx_barrier_timed(shmem_team_t team, shmemx_deadline_t deadline);

/**
 * DOC: shmemx_set_lock_timed(3) - wait for a lock or a variable until a deadline
 *
 * See: shmemx_deadline(), docs/recovery.md
 */

/**
 * shmemx_set_lock_timed() - shmem_set_lock() that can give up. It queues in the same line.
 * @lock: The lock.
 * @deadline: When to give up.
 *
 * Return: 0 with the lock; SHMEMX_ERR_TIMEOUT or SHMEMX_ERR_PE_FAILED without.
 */
int shmemx_set_lock_timed(long *lock, shmemx_deadline_t deadline);

/**
 * shmemx_TYPE_wait_until_timed() - shmem_wait_until() that can give up.
 * @ivar: The caller's own copy of a symmetric variable. The uint64 form serves for signals.
 * @cmp: One of the SHMEM_CMP_ constants.
 * @cmp_value: The right side of the comparison.
 * @deadline: When to give up.
 *
 * Return: 0 once the comparison holds; SHMEMX_ERR_TIMEOUT; or SHMEMX_ERR_PE_FAILED.
 */
#define SHMEMDEV_WAIT_TIMED(unused, N, T) \
	int shmemx##N##_wait_until_timed(T *ivar, int cmp, T cmp_value, shmemx_deadline_t deadline);
SHMEMDEV_WAIT_TYPES(SHMEMDEV_WAIT_TIMED, )

/**
 * DOC: shmemx_shrink(3) - go on after a PE has died
 *
 * In a job that was started with oshrun --survive or SHMEMDEV_SURVIVE=1, a death makes collectives
 * return SHMEMX_ERR_PE_FAILED. The living PEs then call shmemx_shrink().
 *
 * See: shmemx_set_error_handler(), shmemx_comm_shrink(), docs/recovery.md
 */

/**
 * shmemx_shrink() - Agree on who has died, and go on without them.
 * @survivors: Receives a new team of the others, in the order of their PE numbers.
 *
 * Every living PE calls it, with none of its other threads in the library. Collectives that still
 * wait for a caller fail, which brings the rest here. Afterwards shmem_barrier_all(),
 * shmem_sync_all(), allocation and shmem_finalize() run over the survivors.
 *
 * Return: 0, or non-zero if a PE has no room for another team. The rest has then still been done.
 */
int shmemx_shrink(shmem_team_t *survivors);

/**
 * shmemx_dead_pes() - List the PEs that the last shmemx_shrink() left out, alike on all PEs.
 * @pes: Receives their numbers, in the order of their deaths.
 * @room: The most that @pes can hold.
 *
 * Return: How many there are, which may be more than @room.
 */
int shmemx_dead_pes(int *pes, int room);

/**
 * DOC: shmemx_breakpoint(3) - hold all PEs for a debugger
 *
 * See: docs/troubleshooting.md
 */

/**
 * shmemx_breakpoint() - Hold all PEs here, with time limits suspended.
 *
 * Every PE calls it. Those that run under a debugger stop in it, and all go on when they do. If
 * none does, the job says how to attach one and how to go on.
 */
void shmemx_breakpoint(void);

SHMEMDEV_END_DECLS

#endif
