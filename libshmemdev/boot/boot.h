/* SPDX-License-Identifier: MIT */
/*
 * How PEs learn who they are and reach each other before there is a heap. Joining sets a job's
 * rank, size, hosts, job file and boot operations. Each of these returns 0 or JOB_FAILED.
 */
#ifndef SHMEMDEV_BOOT_BOOT_H
#define SHMEMDEV_BOOT_BOOT_H

#include "job/job.h"
#include "shmemdev/cluster.h"

/* Opens oshrun's job file for the process's own job, if there is one. Returns whether it did. */
bool boot_probe(struct job *job);

/* Joins by @attr's unique id if that is not NULL, and else under oshrun, by PMIx or alone. */
int boot_join(struct job *job, const char *call, const shmemx_init_attr_t *attr);

/* Joins any job whose PEs have an allgather, which @ops finds @state for in job->boot_state. */
int boot_join_with(struct job *job, const char *call, int rank, int npes,
		   const struct boot_ops *ops, void *state);

/* Also after a join that has failed */
void boot_leave(struct job *job);

bool pmix_is_offered(void);
int pmix_join(struct job *job, const char *call);
/* Keeps the programs that this PE starts from taking its place. */
void pmix_disinherit(void);
/* As the process exits. Not before: the launcher would not let it connect for another start. */
void pmix_disconnect(void);

int uid_make(struct job *job, const char *call, shmemx_uniqueid_t *id);
int uid_join(struct job *job, const char *call, const shmemx_init_attr_t *attr);

#endif
