/* SPDX-License-Identifier: MIT */
/* Starts the PEs and keeps track of their processes. */
#ifndef OSHRUN_SPAWN_H
#define OSHRUN_SPAWN_H

#include <sys/types.h>

#include "options.h"
#include "status/jobfile.h"

/* Finds the programs and makes room for the job's descriptors, or exits. */
void spawn_prepare(const struct options *options);

/* Returns 0, or, having printed why not all PEs were started, a status for oshrun. */
int spawn_all(const struct jobfile *job);

/* Forgets a reaped process. Returns its rank, or -1 if it was not started as a PE. */
int spawn_reaped(pid_t pid);

/* For a reaped PE that could not run its program: prints why, and returns a status. Else 0. */
int spawn_failure(int rank);

/* Signals every process of the job. */
void spawn_signal(int signo);

#endif
