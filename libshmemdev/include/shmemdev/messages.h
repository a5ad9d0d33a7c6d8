/* SPDX-License-Identifier: MIT */
/* Paired send and receive. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_MESSAGES_H
#define SHMEMDEV_MESSAGES_H

#include "defs.h"

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_send() - Send bytes to a member of a team, and wait until it has asked for them.
 * @team: The team. Its nth send from one member to another meets the nth receive between them.
 * @source: A local address.
 * @bytes: The length, which must equal the receive's.
 * @pe: The receiver, in the team. It may be the caller.
 *
 * Return: 0; -1 if the team is invalid; or SHMEMX_ERR_PE_FAILED.
 */
int shmemx_send(shmem_team_t team, const void *source, size_t bytes, int pe);

/**
 * shmemx_recv() - Receive bytes from a member of a team.
 * @team: The team.
 * @dest: A symmetric address. The sender need not know it.
 * @bytes: The length, which must equal the send's.
 * @pe: The sender, in the team.
 *
 * Return: As for shmemx_send().
 */
int shmemx_recv(shmem_team_t team, void *dest, size_t bytes, int pe);

/**
 * DOC: Non-blocking messages
 *
 * These start a send or a receive, and return 0 unless the team is invalid. The buffer is in use
 * until @request is complete. They advance whatever the caller does next.
 */
int shmemx_send_nbi(shmem_team_t team, const void *source, size_t bytes, int pe,
		    shmemx_request_t *request);
int shmemx_recv_nbi(shmem_team_t team, void *dest, size_t bytes, int pe, shmemx_request_t *request);

/**
 * shmemx_group_start() - Make this thread's shmemx_send() and shmemx_recv() return at once.
 *
 * Groups nest. The sends and receives of one advance together, so their order cannot deadlock.
 */
void shmemx_group_start(void);

/**
 * shmemx_group_end() - End a group; the outermost waits for its sends and receives.
 *
 * Return: 0, or SHMEMX_ERR_PE_FAILED.
 */
int shmemx_group_end(void);

SHMEMDEV_END_DECLS

#endif
