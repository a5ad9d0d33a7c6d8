/* SPDX-License-Identifier: MIT */
/* shmemdev's extensions to OpenSHMEM. */
#ifndef SHMEMX_H
#define SHMEMX_H

#include "shmem.h"
#include "shmemdev/buffers.h"
#include "shmemdev/direct.h"
#include "shmemdev/dmabuf.h"
#include "shmemdev/profile.h"
#include "shmemdev/requests.h"
#include "shmemdev/resilience.h"
#include "shmemdev/streams.h"
#include "shmemdev/thread_groups.h"
#include "shmemdev/tuning.h"

/* A context option: its transfers use a ring that those of other contexts cannot hold up. */
#define SHMEMX_CTX_HIGH_PRIORITY (1L << 16)

SHMEMDEV_BEGIN_DECLS

/**
 * DOC: shmemx_backend_name(3) - tell what holds this job's symmetric heaps
 *
 * Routines: shmemx_backend_name
 *
 * By default a job uses the kernel module if every PE can open its device, which is /dev/shmem0
 * unless SHMEMDEV_DEVICE names another. SHMEMDEV_BACKEND overrides that choice, and SHMEM_INFO=1
 * prints the reason for it.
 *
 * Return: "device" for /dev/shmemN, or "memfd" when the job runs without the module.
 */
const char *shmemx_backend_name(void);

/**
 * DOC: shmemx_request_wait(3) - start a transfer, and wait for that one alone
 *
 * A request names one transfer, non-blocking collective or message. Waiting for it does not wait
 * for what was started later, as shmem_quiet() would. Waiting for a collective counts as a
 * collective on its team, so no other thread may call one on that team meanwhile.
 *
 * Errors: The job ends for a bad address or PE, as in shmem_put(), or if @request is NULL or is
 * found never to have been started.
 *
 * See: shmemx_team_sync_nbi(), shmemx_send_nbi(), docs/engine.md
 */

/**
 * shmemx_putmem_request() - shmem_ctx_putmem_nbi() that can be waited for by itself.
 * @ctx: The context; its fence and quiet cover this transfer like any other.
 * @dest: A symmetric address.
 * @source: A local address, whose data must stay unchanged until the transfer is complete.
 * @bytes: The length.
 * @pe: The target, in the context's team.
 * @request: Receives the transfer's name.
 */
void shmemx_putmem_request(shmem_ctx_t ctx, void *dest, const void *source, size_t bytes, int pe,
			   shmemx_request_t *request);

/**
 * shmemx_getmem_request() - shmem_ctx_getmem_nbi() that can be waited for by itself.
 * @ctx: The context.
 * @dest: A local address.
 * @source: A symmetric address.
 * @bytes: The length.
 * @pe: The PE to read from, in the context's team.
 * @request: Receives the transfer's name.
 */
void shmemx_getmem_request(shmem_ctx_t ctx, void *dest, const void *source, size_t bytes, int pe,
			   shmemx_request_t *request);

/**
 * shmemx_request_test() - Tell whether a request is over, without waiting.
 * @request: The request. A transfer is over when it is complete, as it would be after a quiet.
 *
 * Return: 1 if it is over, and otherwise 0. A request that has failed is over too, and
 * shmemx_request_wait() then returns its error.
 */
int shmemx_request_test(const shmemx_request_t *request);

/**
 * shmemx_request_wait() - Wait until a request is over.
 * @request: The request. The wait can include what must come first, such as the earlier collectives
 *           of the same team.
 *
 * Return: 0, or the error that the blocking routine would have returned. Every wait for the request
 * gets SHMEMX_ERR_COMM, but only the first is sure to get another error.
 */
int shmemx_request_wait(const shmemx_request_t *request);

/**
 * shmemx_request_wait_timed() - shmemx_request_wait() that gives up at a deadline.
 * @request: The request, which stays open after a timeout.
 * @deadline: From shmemx_deadline().
 *
 * Return: As for shmemx_request_wait(), or SHMEMX_ERR_TIMEOUT.
 */
int shmemx_request_wait_timed(const shmemx_request_t *request, shmemx_deadline_t deadline);

SHMEMDEV_END_DECLS

#include "shmemdev/ai.h"
#include "shmemdev/cluster.h"
#include "shmemdev/comm.h"
#include "shmemdev/compat.h"
#include "shmemdev/gpu.h"
#include "shmemdev/indexed.h"
#include "shmemdev/spaces.h"

#endif
