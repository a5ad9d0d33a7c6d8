/* SPDX-License-Identifier: MIT */
/* Memory of one team, and memory that a member allocates alone. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_SPACES_H
#define SHMEMDEV_SPACES_H

#include "resilience.h"

/**
 * DOC: shmemx_space_create(3) - symmetric memory of one team
 *
 * A space is a heap that only the members of a communicator have, and in which only they allocate.
 *
 * Errors: A mistake fails the communicator, as shmemx_comm_create() describes.
 *
 * See: shmemx_shared_malloc(), docs/communicators.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_space_create() - Make a communicator of a team's members, for its symmetric memory.
 * @team: All its members call this, and no other PE.
 * @bytes: The most that each can allocate there, or 0 for the default.
 * @space: Receives the communicator, for shmemx_comm_destroy(). Its contexts reach that memory, and
 *         so does shmem_team_ptr().
 *
 * Return: 0; -1 if @team is invalid; or SHMEMX_ERR_COMM.
 */
int shmemx_space_create(shmem_team_t team, size_t bytes, shmem_team_t *space);

/**
 * shmemx_space_{malloc,calloc,align,free}() - shmem_malloc() and its kin, in a space.
 * @space: Any communicator. All its members call, with the same arguments.
 * @size: The length in bytes; for shmemx_space_calloc(), that of one element.
 * @count: The number of elements, which are filled with zeros.
 * @alignment: A power of two.
 * @ptr: The block to free.
 *
 * Return: The first three return the block; or NULL if a member has no room, and after an error.
 * shmemx_space_free() returns 0, or non-zero after an error.
 */
void *shmemx_space_malloc(shmem_team_t space, size_t size);
void *shmemx_space_calloc(shmem_team_t space, size_t count, size_t size);
void *shmemx_space_align(shmem_team_t space, size_t alignment, size_t size);
int shmemx_space_free(shmem_team_t space, void *ptr);

/**
 * shmemx_space_wait_until() - Wait for a signal from a member of a team.
 * @team: The team.
 * @sig_addr: In its space, or in memory from shmemx_shared_malloc().
 * @cmp: One of the SHMEM_CMP_ constants.
 * @cmp_value: What to compare the signal with.
 * @pe: The member that sets it, or SHMEMX_ANY_PE. The wait fails if that one dies or leaves first.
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
 *
 * See: docs/communicators.md
 */

/**
 * shmemx_shared_malloc() - Allocate memory that the other members on this host can reach.
 * @team: Any team of a job or communicator. The other members take no part.
 * @size: In bytes.
 *
 * Return: A block that starts on a cache line and outlasts @team; or NULL if there is no room.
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
 * @ptrs: Receives each member's @ptr, as the caller can use it while both blocks last. It is NULL for
 *        a member that is on another host, or took its block through another job or communicator.
 *
 * Return: 0; -1 if @team is invalid; or a SHMEMX_ERR_ code.
 */
int shmemx_shared_exchange(shmem_team_t team, void *ptr, void **ptrs);

SHMEMDEV_END_DECLS

#endif
