/* SPDX-License-Identifier: MIT */
/* Private buffers that collectives read again and again. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_BUFFERS_H
#define SHMEMDEV_BUFFERS_H

#include "defs.h"

/**
 * DOC: shmemx_buffer_register(3) - prepare a private buffer for many collectives
 *
 * Errors: The job ends, or the communicator fails, if a buffer to register is NULL, empty, not all
 * mapped, or overlaps a registered one; or if one to unregister is not registered.
 *
 * See: docs/communicators.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_buffer_register() - Say that a private buffer will be the source of many collectives.
 * @team: Any team of a job or communicator. The registration holds for all teams of that job or
 *        communicator. The other members take no part.
 * @buffer: The buffer, which needs no alignment. It must stay mapped until it is unregistered.
 * @bytes: Its length, which is not 0. It must not overlap another registered buffer.
 *
 * Members that may not use process_vm_readv(2) can read each other's private memory through the
 * kernel module. A collective then takes one system call to expose its source, and one to revoke
 * it. A registered buffer is exposed only once, and the other members' processes can read all of it
 * from then on. If the module is not used in that way, registering has no effect. It pins no
 * memory, and changes no result.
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
