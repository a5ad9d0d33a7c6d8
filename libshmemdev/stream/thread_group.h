/* SPDX-License-Identifier: MIT */
/* Thread groups: the program's threads meet, and each does a part of one operation. */
#ifndef SHMEMDEV_STREAM_THREAD_GROUP_H
#define SHMEMDEV_STREAM_THREAD_GROUP_H

#include "coll/coll.h"
#include "shmemdev/thread_groups.h"

/* One thread's call */
struct caller {
	const char *call;
	shmemx_thread_group_t group;
	int rank;
};

/* For free(); NULL after an error. The rest return 0 or JOB_FAILED. */
shmemx_thread_group_t thread_group_create(struct job *job, const char *call, int size);
int thread_group_sync(struct caller caller);

/* A put, with its signal if it has one, or a get */
int thread_group_transfer(struct caller caller, int pe, const struct op *op);

/* Returns what coll_run() does. With no @team the threads just meet. */
int thread_group_reduce(struct caller caller, struct group *team, const struct coll *description);

#endif
