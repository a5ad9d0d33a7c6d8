/* SPDX-License-Identifier: MIT */
/*
 * The job file: one anonymous, sparse file that the launcher and all PEs of a host share. It
 * starts with the status layout; PEs reserve the rest for statics, sync blocks and memfd heaps.
 * Linked into both the library and oshrun, so nothing here may touch the library's state.
 */
#ifndef SHMEMDEV_JOBFILE_H
#define SHMEMDEV_JOBFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shmemdev_status.h"

/* The launcher sets this variable, for each PE, to the text from jobfile_ticket(). */
#define JOBFILE_VARIABLE "SHMEMDEV_JOB"
#define JOBFILE_TICKET_MAX 96
#define JOBFILE_MAX_PES 4096

struct jobfile {
	int fd; /* close-on-exec: a launcher clears that flag in each PE */
	int npes;
	struct shmemdev_status *status;
};

/* These return 0 or a negative errno. */
int jobfile_create(struct jobfile *job, int npes);
int jobfile_open(struct jobfile *job, const char *ticket, int *rank);
int jobfile_reserve(struct jobfile *job, uint64_t bytes, uint64_t align, uint64_t *offset);

void jobfile_ticket(const struct jobfile *job, int rank, char ticket[JOBFILE_TICKET_MAX]);
void jobfile_close(struct jobfile *job);

/*
 * Ties the job's life to the calling thread: when it dies, however it dies, every PE that is
 * inside shmem_init..shmem_finalize flushes its output and exits. Call it before starting PEs.
 */
void jobfile_hold(struct jobfile *job);

/* Tells those same PEs to flush their output and exit now. */
void jobfile_release(struct jobfile *job);

#endif
