/* SPDX-License-Identifier: MIT */
/*
 * A communicator's life: a job with no statics, which never ends the process. After comm_allocate(),
 * the last two are due whatever has failed. Those that return int give 0 or JOB_FAILED.
 */
#ifndef SHMEMDEV_CORE_COMM_H
#define SHMEMDEV_CORE_COMM_H

#include "coll/group.h"

/* NULL if there is no memory even for its error */
struct job *comm_allocate(const struct comm *comm);
int comm_start(struct job *job, const char *call);
/* The same with the members of @group, in place of those that the configuration gives */
int comm_start_on(struct job *job, const char *call, struct group *group);
/*
 * In shrink.c: fails @old, and starts a communicator of its surviving members, whose old @ranks it
 * sets. Returns what comm_allocate() has, which may have an error.
 */
struct job *comm_shrink(struct job *old, const char *call, const struct comm *heritage, int *ranks);
int comm_require_timeout(struct job *job, const char *call, double seconds);

/* It waits only for what we have sent to arrive. The job's error can be read until it is freed. */
int comm_close(struct job *job, const char *call);
void comm_free(struct job *job);

#endif
