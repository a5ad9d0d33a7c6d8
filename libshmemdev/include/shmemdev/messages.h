/* SPDX-License-Identifier: MIT */
/* Paired send and receive. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_MESSAGES_H
#define SHMEMDEV_MESSAGES_H

#include "defs.h"
#include "requests.h"

/* In place of a sender */
#define SHMEMX_ANY_PE (-1)

/**
 * typedef shmemx_receipt_t - What a receive has got.
 * @bytes: The length of the message.
 * @pe: Its sender, in the team.
 */
typedef struct {
	size_t bytes;
	int pe;
} shmemx_receipt_t;

/**
 * DOC: shmemx_send(3) - pass messages between two members of a team
 *
 * Unlike a put, a message needs a call on both sides, and its buffers can be any memory.
 *
 * Completion: When a blocking send returns, its buffer may be changed. When a blocking receive
 * returns, the data is there. A send waits for its receive, so two PEs that both send first must
 * use a group or the _nbi routines.
 *
 * Errors: The job ends, or the communicator fails, if @pe is out of range or the lengths do not
 * match.
 *
 * See: docs/ai.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_send() - Send bytes to a member of a team, and wait until it has asked for them.
 * @team: The team. Its nth send from one member to another meets the nth receive between them.
 * @source: Any memory.
 * @bytes: The length, which must equal the receive's.
 * @pe: The receiver, in the team. It may be the caller.
 *
 * Return: 0; -1 if the team is invalid; SHMEMX_ERR_PE_FAILED; or SHMEMX_ERR_COMM.
 */
int shmemx_send(shmem_team_t team, const void *source, size_t bytes, int pe);

/**
 * shmemx_recv() - Receive bytes from a member of a team.
 * @team: The team.
 * @dest: Any memory. The sender writes straight to it if it is symmetric.
 * @bytes: The length, which must equal the send's.
 * @pe: The sender, in the team.
 *
 * Return: As for shmemx_send().
 */
int shmemx_recv(shmem_team_t team, void *dest, size_t bytes, int pe);

/**
 * shmemx_send_tagged() - shmemx_send() that only a receive with the same tag meets.
 * @team: The team.
 * @source: Any memory.
 * @bytes: The length.
 * @pe: The receiver, in the team.
 * @tag: Any number. The routines that take none have 0.
 *
 * Return: As for shmemx_send().
 */
int shmemx_send_tagged(shmem_team_t team, const void *source, size_t bytes, int pe, uint64_t tag);

/**
 * shmemx_recv_tagged() - Receive the next message that has a tag.
 * @team: The team.
 * @dest: Any memory.
 * @bytes: The room there. A longer message is an error.
 * @pe: The sender, in the team; or SHMEMX_ANY_PE.
 * @tag: The tag.
 * @receipt: NULL, or filled in when the receive is complete.
 *
 * Return: As for shmemx_send().
 */
int shmemx_recv_tagged(shmem_team_t team, void *dest, size_t bytes, int pe, uint64_t tag,
		       shmemx_receipt_t *receipt);

/**
 * shmemx_{send,recv}[_tagged]_nbi() - Start a send or a receive.
 *
 * They take the arguments above. They advance whatever the caller does next.
 *
 * Return: 0, unless the team is invalid.
 *
 * Completion: The buffer is in use until @request is complete.
 */
int shmemx_send_nbi(shmem_team_t team, const void *source, size_t bytes, int pe,
		    shmemx_request_t *request);
int shmemx_recv_nbi(shmem_team_t team, void *dest, size_t bytes, int pe, shmemx_request_t *request);
int shmemx_send_tagged_nbi(shmem_team_t team, const void *source, size_t bytes, int pe,
			   uint64_t tag, shmemx_request_t *request);
int shmemx_recv_tagged_nbi(shmem_team_t team, void *dest, size_t bytes, int pe, uint64_t tag,
			   shmemx_receipt_t *receipt, shmemx_request_t *request);

/**
 * shmemx_group_start() - Make this thread's shmemx_send() and shmemx_recv() return at once.
 *
 * Groups nest. The sends and receives of one advance together, so their order cannot deadlock.
 */
void shmemx_group_start(void);

/**
 * shmemx_group_end() - End a group; the outermost waits for its sends and receives.
 *
 * Return: 0, or the error of one of them.
 */
int shmemx_group_end(void);

SHMEMDEV_END_DECLS

#endif
