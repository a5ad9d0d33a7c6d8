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
 * typedef shmemx_deadline_t - Nanoseconds of CLOCK_MONOTONIC. A deadline replaces SHMEMDEV_TIMEOUT
 * for one call. With SHMEMX_NO_DEADLINE, that variable still applies.
 */
typedef uint64_t shmemx_deadline_t;

#define SHMEMX_NO_DEADLINE UINT64_MAX

/**
 * struct shmemx_error - What an error handler is told. It is valid during the call.
 * @size: The size of this structure, which may grow.
 * @code: SHMEMX_ERR_TIMEOUT or SHMEMX_ERR_PE_FAILED.
 * @pe: The dead PE, or the first that the call is known to wait for, or -1.
 * @call: The routine that waits.
 * @message: The reason that the library prints if the job ends.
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
 * A deadline is a point in time. A routine that takes one returns SHMEMX_ERR_TIMEOUT when it has
 * passed, and the job goes on. Any other wait that outlasts SHMEMDEV_TIMEOUT ends the job, unless
 * an error handler decides otherwise.
 *
 * See: shmemx_barrier_timed(), shmemx_set_lock_timed(), shmemx_request_wait_timed(),
 * shmemx_shrink(), docs/recovery.md
 */

/**
 * shmemx_deadline() - Make a deadline.
 * @seconds: The time from now. With 0 or less, a routine looks once and does not wait.
 *
 * Return: The deadline.
 */
shmemx_deadline_t shmemx_deadline(double seconds);

/**
 * shmemx_set_error_handler() - Decide what this PE does about a timeout or a death.
 * @handler: The function, which must not call a collective; or NULL to remove it.
 * @arg: Passed to it.
 *
 * A waiting thread calls the handler when SHMEMDEV_TIMEOUT passes. In a job that survives, so does
 * a routine that finds a PE dead and has no way to return an error. It is not called for a mistake
 * such as a bad address, nor by a communicator or a space.
 *
 * The handler returns SHMEMX_END_JOB, which ends the job as if there were none, or SHMEMX_CONTINUE.
 * A wait then goes on for another period, and a collective that cannot complete returns. A handler
 * may be set before shmem_init(), and looks like this:
 *
 *   int handler(const struct shmemx_error *error, void *arg);
 */
void shmemx_set_error_handler(shmemx_error_handler_t handler, void *arg);

/**
 * DOC: shmemx_barrier_arrive(3) - a barrier in two halves, or with a deadline
 *
 * A PE can say that it has arrived, do work that needs no other PE, and wait later. Across hosts,
 * or with SHMEMDEV_BARRIER=dissemination, the other PEs might not get past the barrier until this
 * PE tests or waits.
 *
 * Errors: The job ends if a PE arrives twice, waits without having arrived, or starts another
 * collective on the team before the barrier is over. It also ends for SHMEM_TEAM_INVALID, except
 * that a process that has only communicators gets a warning and -1.
 *
 * See: shmem_barrier_all(), docs/recovery.md
 */

/**
 * shmemx_barrier_arrive() - Complete the default context's operations, and enter a barrier.
 * @team: Its other members may enter in the same way, or by shmem_team_sync() or the like.
 *
 * It does not wait for the others to arrive. But it first waits for the caller's earlier _nbi and
 * _on_stream collectives on the team, which do need them. The caller may start no other collective
 * on the team until the barrier is over.
 */
void shmemx_barrier_arrive(shmem_team_t team);

/**
 * shmemx_barrier_test() - shmemx_barrier_wait() that only looks.
 * @team: The team.
 *
 * Return: 1 if all have arrived, and the barrier is over; 0 if not yet; -1 if a PE has died or the
 * team's communicator has failed.
 */
int shmemx_barrier_test(shmem_team_t team);

/**
 * shmemx_barrier_wait() - Wait for the others, after shmemx_barrier_arrive().
 * @team: The team.
 * @deadline: When to give up. This PE has then still arrived, and must wait or test again.
 *
 * Return: 0, SHMEMX_ERR_TIMEOUT, SHMEMX_ERR_PE_FAILED or SHMEMX_ERR_COMM.
 */
int shmemx_barrier_wait(shmem_team_t team, shmemx_deadline_t deadline);

/**
 * shmemx_barrier_timed() - Arrive at a barrier, and wait for the others until a deadline.
 * @team: The team.
 * @deadline: When to give up. The caller must then finish this barrier by calling again, which does
 *            not arrive a second time.
 *
 * Return: As for shmemx_barrier_wait().
 */
int shmemx_barrier_timed(shmem_team_t team, shmemx_deadline_t deadline);

/**
 * DOC: shmemx_set_lock_timed(3) - wait for a lock or a variable until a deadline
 *
 * See: shmemx_deadline(), docs/recovery.md
 */

/**
 * shmemx_set_lock_timed() - shmem_set_lock() that can give up.
 * @lock: The lock. The caller waits in the same queue as those of shmem_set_lock().
 * @deadline: When to give up.
 *
 * Return: 0 if the caller has the lock. Otherwise SHMEMX_ERR_TIMEOUT; or SHMEMX_ERR_PE_FAILED if it
 * would have to wait, and some PE has died since the last shmemx_shrink().
 */
int shmemx_set_lock_timed(long *lock, shmemx_deadline_t deadline);

/**
 * shmemx_TYPE_wait_until_timed() - shmem_wait_until() that can give up.
 * @ivar: The caller's own copy of a symmetric variable. The uint64 form serves for signals.
 * @cmp: One of the SHMEM_CMP_ constants.
 * @cmp_value: The right side of the comparison.
 * @deadline: When to give up.
 *
 * Return: 0 once the comparison holds; SHMEMX_ERR_TIMEOUT; or SHMEMX_ERR_PE_FAILED as for the lock.
 */
#define SHMEMDEV_WAIT_TIMED(unused, N, T) \
	int shmemx##N##_wait_until_timed(T *ivar, int cmp, T cmp_value, shmemx_deadline_t deadline);
SHMEMDEV_WAIT_TYPES(SHMEMDEV_WAIT_TIMED, )

/**
 * DOC: shmemx_shrink(3) - go on after a PE has died
 *
 * A job survives the death of a PE if it was started with oshrun --survive, or by other means with
 * SHMEMDEV_SURVIVE=1. A death then makes collectives return SHMEMX_ERR_PE_FAILED. The living PEs
 * then call shmemx_shrink().
 *
 * See: shmemx_set_error_handler(), shmemx_comm_shrink(), docs/recovery.md
 */

/**
 * shmemx_shrink() - Agree on who has died, and go on without them.
 * @survivors: Receives a new team of the living PEs, in the order of their PE numbers.
 *
 * Every living PE calls it, with none of its other threads in the library. Any collective that
 * still waits for a caller fails, so that the other PEs learn that they must call too. Afterwards
 * shmem_barrier_all(), shmem_sync_all(), allocation and shmem_finalize() run over the survivors.
 *
 * Return: 0, or non-zero if a PE has no room for another team. @survivors is then
 * SHMEM_TEAM_INVALID, but the recovery has still taken place.
 */
int shmemx_shrink(shmem_team_t *survivors);

/**
 * shmemx_dead_pes() - List all PEs that had died by the last shmemx_shrink().
 * @pes: Receives their numbers, in the order of their deaths. Every PE gets the same list.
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
 * Every PE calls it. A PE that runs under a debugger stops in it, and all PEs go on once those have
 * been continued. If no PE has a debugger, the job prints the process ids to attach one to, and the
 * command that lets it go on.
 */
void shmemx_breakpoint(void);

SHMEMDEV_END_DECLS

#endif
