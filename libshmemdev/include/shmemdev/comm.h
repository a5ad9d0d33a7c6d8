/* SPDX-License-Identifier: MIT */
/* Communicators: teams that only their members make. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_COMM_H
#define SHMEMDEV_COMM_H

#include "cluster.h"

/* The communicator has failed, for good. shmemx_comm_error() tells why. */
#define SHMEMX_ERR_COMM 3

/* A flag of shmemx_comm_get_uniqueid(): the members may be on several hosts. It needs UCX. */
#define SHMEMX_COMM_ANY_HOST 1U

/**
 * typedef shmemx_comm_config_t - How to make a communicator. Zero what is not wanted.
 * @size: The caller sets it to sizeof(shmemx_comm_config_t).
 * @rank: The caller's number in the communicator, from 0.
 * @nranks: The number of members.
 * @id: An id from shmemx_comm_get_uniqueid(), the same on all members. Set either this or
 *      @allgather, and leave the other NULL.
 * @allgather: A function that all members call together. It takes @bytes bytes from each member's
 *             @mine, stores them in every member's @all in the order of the ranks, and returns 0 on
 *             success. It is called only during shmemx_comm_create(), and by that thread.
 * @allgather_arg: Passed to @allgather.
 * @timeout: The seconds after which a wait fails the communicator. With 0, SHMEMDEV_TIMEOUT
 *           applies.
 * @space_bytes: The most that shmemx_space_malloc() can give each member. With 0,
 *               SHMEM_SYMMETRIC_SIZE applies. Memory is taken only as it is allocated.
 * @interrupted: A function that a waiting thread calls about ten times a second. If it returns
 *               non-zero, the communicator fails. The calling thread may be one of the library's,
 *               and may hold a lock that other threads need for their messages. So the function
 *               must not wait for anything that those threads hold.
 * @threads: The most threads that @parallel may be asked to use.
 * @parallel: Lends the program's threads to large reductions on one host. For each i below @count
 *            it must call @part(@work, i), at once or in any order, and return when all those calls
 *            have.
 * @arg: Passed to @interrupted and @parallel.
 */
typedef struct {
	size_t size;
	int rank, nranks;
	const shmemx_uniqueid_t *id;
	int (*allgather)(const void *mine, void *all, size_t bytes, void *allgather_arg);
	void *allgather_arg;
	double timeout;
	size_t space_bytes;
	int (*interrupted)(void *arg);
	int threads;
	void (*parallel)(void (*part)(void *work, int index), void *work, int count, void *arg);
	void *arg;
} shmemx_comm_config_t;

/**
 * DOC: shmemx_comm_create(3) - teams that need no launcher, and whose errors are returned
 *
 * A communicator is a team that its members make by themselves, from a unique id or an allgather of
 * the caller's. It needs no shmem_init(), and a process can have many. The routines that take a
 * team work on it, so a library can use one without touching its caller's job.
 *
 * Errors: A mistake, a timeout, or a call that needs a member that has died or left, fails the
 * communicator on all members, for good. Its routines then return SHMEMX_ERR_COMM, and
 * shmemx_comm_error() has the message. The process and its other communicators go on.
 *
 * See: shmemx_space_create(), docs/communicators.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_comm_get_uniqueid() - Make the id of a new communicator.
 * @id: Receives it. The caller must become a member. An id serves for one start.
 * @flags: 0 if all members are on this host, and otherwise SHMEMX_COMM_ANY_HOST, which needs UCX.
 *         At most 4096 members can start from an id.
 *
 * Return: 0 or SHMEMX_ERR_COMM.
 */
int shmemx_comm_get_uniqueid(shmemx_uniqueid_t *id, unsigned int flags);

/**
 * shmemx_comm_create() - Make a communicator, together with its other members.
 * @config: The settings, which are copied.
 * @comm: Receives the team of all members, or SHMEM_TEAM_INVALID.
 *
 * Return: 0; or SHMEMX_ERR_COMM, and shmemx_comm_error(SHMEM_TEAM_INVALID) then tells why.
 */
int shmemx_comm_create(const shmemx_comm_config_t *config, shmem_team_t *comm);

/**
 * shmemx_comm_split() - Make a communicator of the members of each colour.
 * @team: Any team, all of whose members call. If it belongs to a communicator, the new ones take
 *        over its configuration.
 * @color: 0 or more, or SHMEMX_COLOR_UNDEFINED to join none.
 * @key: Orders the new ranks. Equal keys keep their order in @team.
 * @comm: Receives the caller's new communicator, or SHMEM_TEAM_INVALID. It goes on if @team later
 *        fails or is destroyed.
 *
 * Return: 0; -1 if @team is invalid, a member has no room for another team, or one has died in a
 * job that survives; or SHMEMX_ERR_COMM.
 */
int shmemx_comm_split(shmem_team_t team, int color, int key, shmem_team_t *comm);

/**
 * shmemx_comm_shrink() - Agree on which members are lost, and make a communicator of the others.
 * @comm: The old communicator. If it has not failed yet, this call fails it, so that the other
 *        members learn that they must call too. All living members call, with none of their other
 *        threads using @comm. It must still be destroyed afterwards.
 * @survivors: Receives the new communicator, or SHMEM_TEAM_INVALID. It takes over the
 *             configuration, and its members keep their order. Its space is empty.
 * @ranks: NULL, or room for as many numbers as @comm has members. Receives the rank in @comm of
 *         each member of @survivors. All members get the same list.
 *
 * Across hosts only a majority goes on. shmemx_comm_error(SHMEM_TEAM_INVALID) tells a member why it
 * has got no communicator.
 *
 * Return: 0; -1 if @comm is invalid; or SHMEMX_ERR_COMM.
 */
int shmemx_comm_shrink(shmem_team_t comm, shmem_team_t *survivors, int *ranks);

/**
 * shmemx_comm_destroy() - Leave a communicator. The other members need not call it at the same time.
 * @comm: The communicator itself, and not a team split from it. No other thread may be using it.
 *        Its teams, contexts and space go with it, and its open requests fail. If the caller has an
 *        unfinished collective or split barrier, the communicator fails on all members.
 *
 * Return: 0; -1 if @comm is invalid; or SHMEMX_ERR_COMM if it had failed. The caller has left it
 * even then.
 */
int shmemx_comm_destroy(shmem_team_t comm);

/**
 * shmemx_comm_set_timeout() - Change the caller's time limit, also for waits that have begun.
 * @comm: The communicator, or one of its teams.
 * @seconds: The limit, or 0 for none.
 *
 * Return: 0; -1 if @comm is invalid; or SHMEMX_ERR_COMM.
 */
int shmemx_comm_set_timeout(shmem_team_t comm, double seconds);

/**
 * shmemx_comm_abort() - Fail a communicator on all members. Any thread may, at any time.
 * @comm: The communicator, or one of its teams. It must still be destroyed. With a team of the job
 *        of shmem_init(), the call ends that job.
 * @reason: A text for shmemx_comm_error() to report, or NULL.
 *
 * Return: 0, or -1 if @comm is invalid.
 */
int shmemx_comm_abort(shmem_team_t comm, const char *reason);

/**
 * shmemx_comm_error() - Tell why a communicator has failed.
 * @comm: The communicator, or one of its teams. SHMEM_TEAM_INVALID stands for the last one that this
 *        thread could not make, or destroyed after it had failed.
 *
 * Return: The message, or NULL if there is no error. The text lasts until this thread calls the
 * routine again, or makes or destroys a communicator or an id.
 */
const char *shmemx_comm_error(shmem_team_t comm);

SHMEMDEV_END_DECLS

#endif
