/* SPDX-License-Identifier: MIT */
/* Memory of one team, and memory that a member allocates alone. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_SPACES_H
#define SHMEMDEV_SPACES_H

#include "resilience.h"

/**
 * DOC: shmemx_space_create(3) - symmetric memory of one team
 *
 * A space is a symmetric heap that only the members of a communicator have, and in which only they
 * allocate. Every communicator has one. Puts, gets and atomics reach it through a context that
 * shmem_team_create_ctx() has made on the communicator.
 *
 * Errors: A mistake fails the communicator, as shmemx_comm_create() describes. But if the space was
 * made from a team of the job of shmem_init(), a mistake ends that job.
 *
 * See: shmemx_shared_malloc(), docs/communicators.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_space_create() - Make a communicator of a team's members, for its symmetric memory.
 * @team: All its members call this, and no other PE.
 * @bytes: The most that each can allocate there, or 0 for SHMEM_SYMMETRIC_SIZE.
 * @space: Receives the communicator, or SHMEM_TEAM_INVALID. shmem_team_ptr() on it gives pointers
 *         into the members' memory, and shmemx_comm_destroy() ends it.
 *
 * Return: 0; -1 if @team is invalid; or SHMEMX_ERR_COMM.
 */
int shmemx_space_create(shmem_team_t team, size_t bytes, shmem_team_t *space);

/**
 * shmemx_space_{malloc,calloc,align,free}() - shmem_malloc() and its kin, in a space.
 * @space: Any communicator, but not a team split from one. All its members call, with the same
 *         arguments.
 * @size: The length in bytes; for shmemx_space_calloc(), that of one element.
 * @count: The number of elements, which are filled with zeros.
 * @alignment: A power of two.
 * @ptr: The block to free.
 *
 * Return: The first three return the block; or NULL if the length is 0, if a member has no room, or
 * after an error. shmemx_space_free() returns 0, or non-zero after an error.
 */
void *shmemx_space_malloc(shmem_team_t space, size_t size);
void *shmemx_space_calloc(shmem_team_t space, size_t count, size_t size);
void *shmemx_space_align(shmem_team_t space, size_t alignment, size_t size);
int shmemx_space_free(shmem_team_t space, void *ptr);

/**
 * shmemx_space_wait_until() - Wait for a signal from a member of a team.
 * @team: The team.
 * @sig_addr: The caller's signal, in the team's space or in memory from shmemx_shared_malloc().
 * @cmp: One of the SHMEM_CMP_ constants.
 * @cmp_value: What to compare the signal with.
 * @pe: The member that sets the signal. The wait fails if that member dies or leaves first. With
 *      SHMEMX_ANY_PE it fails if any member dies, or once all others have left.
 * @deadline: From shmemx_deadline(), or SHMEMX_NO_DEADLINE.
 *
 * Return: 0; -1 if @team is invalid; or a SHMEMX_ERR_ code.
 */
int shmemx_space_wait_until(shmem_team_t team, const uint64_t *sig_addr, int cmp,
			    uint64_t cmp_value, int pe, shmemx_deadline_t deadline);

/**
 * DOC: shmemx_shared_malloc(3) - memory that a PE allocates alone, and its host's PEs can reach
 *
 * Such memory is not symmetric. Other members reach it by the pointers of shmemx_shared_exchange().
 * If all members pass such memory to a collective on one host, that usually saves a copy.
 *
 * Errors: The job ends, or the communicator fails, if shmemx_shared_exchange() is given other
 * memory. If shmemx_shared_free() is, the job ends; a process that has only communicators gets a
 * warning.
 *
 * See: docs/communicators.md
 */

/**
 * shmemx_shared_malloc() - Allocate memory that the other members on this host can reach.
 * @team: Any team of a job or communicator. The other members take no part.
 * @size: In bytes.
 *
 * Return: A block that starts on a cache line and outlasts @team; or NULL if @size is 0, there is
 * no room, @team is invalid, or its communicator has failed.
 */
void *shmemx_shared_malloc(shmem_team_t team, size_t size);

/**
 * shmemx_shared_free() - Free such a block, in any thread.
 * @ptr: What shmemx_shared_malloc() returned, or NULL.
 */
void shmemx_shared_free(void *ptr);

/**
 * shmemx_is_shared() - Tell whether an address is in the memory that such blocks come from.
 * @ptr: Any address.
 *
 * Return: 1 if it is, and otherwise 0.
 */
int shmemx_is_shared(const void *ptr);

/**
 * shmemx_shared_exchange() - Get a pointer into a block of each member. All of them call it.
 * @team: The team.
 * @ptr: An address in one of the caller's blocks.
 * @ptrs: Has room for one pointer for each member. Each receives that member's @ptr as an address
 *        that the caller can use, until either of the two frees its block. It is NULL for a member
 *        that is on another host, or took its block through another job or communicator.
 *
 * Return: 0; -1 if @team is invalid; or a SHMEMX_ERR_ code.
 */
int shmemx_shared_exchange(shmem_team_t team, void *ptr, void **ptrs);

SHMEMDEV_END_DECLS

#endif
