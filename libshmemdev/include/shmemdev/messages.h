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
 * Unlike a put, a message needs a call on both sides, and its buffers can be any host memory,
 * symmetric or not. The nth send from one member to another meets the nth receive between them that
 * has the same team and tag.
 *
 * Completion: When a blocking send returns, its buffer may be changed. When a blocking receive
 * returns, the data is there. A send waits for its receive, so two PEs that both send first must
 * use shmemx_group_start() or the _nbi routines. So must a thread that sends to itself.
 *
 * Errors: The job ends, or the communicator fails, if @pe is out of range, or the length of a
 * message does not suit its receive.
 *
 * See: docs/ai.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_send() - Send bytes to a member of a team, and wait until it has asked for them.
 * @team: The team. Only the sender and the receiver call.
 * @source: Any memory.
 * @bytes: The length. It must equal that of a shmemx_recv(), or fit a shmemx_recv_tagged().
 * @pe: The receiver, in the team. It may be the caller.
 *
 * Return: 0; -1 if the team is invalid; SHMEMX_ERR_PE_FAILED after a death in a job that survives;
 * or SHMEMX_ERR_COMM if the team's communicator has failed.
 */
int shmemx_send(shmem_team_t team, const void *source, size_t bytes, int pe);

/**
 * shmemx_recv() - Receive bytes from a member of a team.
 * @team: The team.
 * @dest: Any memory. The sender writes straight to it if it is symmetric.
 * @bytes: The length, which must equal the send's.
 * @pe: The sender, in the team. Only shmemx_recv_tagged() takes SHMEMX_ANY_PE.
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
 * shmemx_recv_tagged() - Receive the next message that has a given tag.
 * @team: The team.
 * @dest: Any memory.
 * @bytes: The room at @dest. A message may be shorter, but a longer one is an error.
 * @pe: The sender, in the team; or SHMEMX_ANY_PE.
 * @tag: The tag.
 * @receipt: NULL, or receives the message's length and sender when the receive is complete.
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
 * Return: 0; -1 if the team is invalid; or SHMEMX_ERR_COMM if its communicator has failed by then.
 * A later error comes from shmemx_request_wait().
 *
 * Completion: The buffer, and any @receipt, are in use until @request is complete.
 */
int shmemx_send_nbi(shmem_team_t team, const void *source, size_t bytes, int pe,
		    shmemx_request_t *request);
int shmemx_recv_nbi(shmem_team_t team, void *dest, size_t bytes, int pe, shmemx_request_t *request);
int shmemx_send_tagged_nbi(shmem_team_t team, const void *source, size_t bytes, int pe,
			   uint64_t tag, shmemx_request_t *request);
int shmemx_recv_tagged_nbi(shmem_team_t team, void *dest, size_t bytes, int pe, uint64_t tag,
			   shmemx_receipt_t *receipt, shmemx_request_t *request);

/**
 * shmemx_group_start() - Make this thread's blocking sends and receives return at once.
 *
 * The sends and receives of a group advance together, so their order cannot deadlock. Their buffers
 * and receipts are in use until the outermost shmemx_group_end(), as groups can nest. A blocking
 * collective inside a group still runs at once.
 */
void shmemx_group_start(void);

/**
 * shmemx_group_end() - End a group. Ending the outermost waits for all sends and receives.
 *
 * Return: 0, or the error of one of them.
 *
 * Errors: The job ends if this thread is in no group. A process that has only communicators gets a
 * warning and -1.
 */
int shmemx_group_end(void);

SHMEMDEV_END_DECLS

#endif
