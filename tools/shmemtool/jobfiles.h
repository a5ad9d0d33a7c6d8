/* SPDX-License-Identifier: MIT */
/*
 * Finds the job files that processes hold open, and copies their status records. Root reads other
 * users' files here, so nothing is mapped and nothing is believed.
 */
#ifndef SHMEMTOOL_JOBFILES_H
#define SHMEMTOOL_JOBFILES_H

#include <sys/types.h>

#include "status/jobfile.h"

/*
 * @job is a private copy in this version's layout, with no descriptor, and only its status records
 * filled. Its process ids are those of our namespace, or 0. Another user's has no wait details.
 */
struct job_copy {
	struct jobfile job;
	uid_t owner;
};

/* Calls @visit with each file that the caller may read, or those of @pid and its children. */
void jobfiles_visit(pid_t pid, void (*visit)(const struct job_copy *copy, void *data), void *data);

#endif
