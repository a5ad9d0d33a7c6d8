/* SPDX-License-Identifier: MIT */
/* Starting a job from a unique id. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_CLUSTER_API_H
#define SHMEMDEV_CLUSTER_API_H

#include "defs.h"

/* Flags of shmemx_init_attr() */
#define SHMEMX_INIT_WITH_UNIQUEID 1U
#define SHMEMX_INIT_THREAD_MULTIPLE 2U

/**
 * typedef shmemx_uniqueid_t - Names one job. Its bytes can be sent by any means.
 * @opaque: For the library.
 */
typedef struct {
	uint64_t opaque[256];
} shmemx_uniqueid_t;

/**
 * typedef shmemx_init_attr_t - How to start. shmemx_set_attr_uniqueid_args() fills it in.
 * @id: The job's id, which must last until shmemx_init_attr().
 * @rank: The caller's number in the job.
 * @nranks: The number of PEs.
 */
typedef struct {
	const shmemx_uniqueid_t *id;
	int rank, nranks;
} shmemx_init_attr_t;

/**
 * DOC: shmemx_init_attr(3) - start a job from a unique id, with no launcher
 *
 * One process makes an id and sends it to the others by any means. Each then passes the id, its own
 * rank and the count to shmemx_set_attr_uniqueid_args(), and calls shmemx_init_attr() in place of
 * shmem_init(). Such a job can have up to 4096 PEs. Keep the id as private as a password, as
 * whoever has it can join.
 *
 * Make these calls before the process starts any thread. Otherwise, unless a launcher has started
 * them, the PEs of one host cannot reach each other's globals and statics.
 *
 * Completion: shmemx_init_attr() returns when all PEs have joined.
 *
 * Errors: As for shmem_init(). A process also ends if it makes an id, or starts from one, while it
 * is in a job. SHMEMDEV_TIMEOUT limits the wait for the others.
 *
 * See: shmemx_comm_create(), docs/clusters.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_get_uniqueid() - Make the id of a new job, before the library is initialised.
 * @id: Receives it. The caller must become a PE of that job. An id serves for one start.
 *
 * Return: 0.
 */
int shmemx_get_uniqueid(shmemx_uniqueid_t *id);

/**
 * shmemx_set_attr_uniqueid_args() - Prepare a start from an id.
 * @rank: The caller's number in the job, from 0.
 * @nranks: The number of PEs.
 * @id: The job's id, which is the same on all PEs. It must last until shmemx_init_attr().
 * @attr: Receives the other arguments, for shmemx_init_attr().
 *
 * Return: 0.
 */
int shmemx_set_attr_uniqueid_args(int rank, int nranks, const shmemx_uniqueid_t *id,
				  shmemx_init_attr_t *attr);

/**
 * shmemx_init_attr() - shmem_init() with a choice of how the PEs find each other.
 * @flags: SHMEMX_INIT_WITH_UNIQUEID to use @attr in place of a launcher, and
 *         SHMEMX_INIT_THREAD_MULTIPLE to get SHMEM_THREAD_MULTIPLE. They can be combined with |.
 * @attr: May be NULL without SHMEMX_INIT_WITH_UNIQUEID.
 *
 * Return: 0; or -1, with nothing started, if a flag is unknown.
 */
int shmemx_init_attr(unsigned int flags, const shmemx_init_attr_t *attr);

SHMEMDEV_END_DECLS

#endif
