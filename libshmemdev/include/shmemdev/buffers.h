/* SPDX-License-Identifier: MIT */
/* Private buffers that collectives read again and again. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_BUFFERS_H
#define SHMEMDEV_BUFFERS_H

#include "defs.h"

/**
 * DOC: shmemx_buffer_register(3) - prepare a private buffer for many collectives
 *
 * See: docs/communicators.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_buffer_register() - Say that a private buffer will be the source of many collectives.
 * @team: Any team of a job or communicator. It counts for all of them, and no other member takes part.
 * @buffer: With any alignment. It must stay mapped until it is unregistered.
 * @bytes: Its length, which is not 0. It must not overlap another registered buffer.
 *
 * Where members read each other's memory through the module's regions, a collective exposes its
 * source and revokes it again. A source within a registered buffer is spared both system calls: the
 * whole buffer is exposed once, and the other members' processes can read it from then on. Anywhere
 * else the call only checks its arguments. It pins nothing, and changes no result.
 *
 * Return: 0; -1 if @team is invalid; or SHMEMX_ERR_COMM.
 */
int shmemx_buffer_register(shmem_team_t team, const void *buffer, size_t bytes);

/**
 * shmemx_buffer_unregister() - End a registration, as the end of the job or communicator also does.
 * @team: Any team of the same job or communicator, which may have failed.
 * @buffer: What shmemx_buffer_register() was given.
 *
 * Once it has returned, and the collectives that use the buffer are complete, no member can read it.
 *
 * Return: 0; -1 if @team is invalid; or SHMEMX_ERR_COMM.
 */
int shmemx_buffer_unregister(shmem_team_t team, const void *buffer);

SHMEMDEV_END_DECLS

#endif
