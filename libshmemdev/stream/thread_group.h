/* SPDX-License-Identifier: MIT */
/* Thread groups: the program's threads meet, and each does a part of one operation. */
#ifndef SHMEMDEV_THREAD_GROUP_H
#define SHMEMDEV_THREAD_GROUP_H

#include "coll/combine.h"
#include "route/route.h"
#include "shmemdev/thread_groups.h"

/* One thread's call */
struct caller {
	const char *call;
	shmemx_thread_group_t group;
	int rank;
};

shmemx_thread_group_t thread_group_create(const char *call, int size);
void thread_group_destroy(shmemx_thread_group_t group);
void thread_group_sync(struct caller caller);

/* A put, with its signal if it has one, or a get */
void thread_group_transfer(struct caller caller, int pe, const struct op *op);

/* Returns what a team's reduction does. */
int thread_group_reduce(struct caller caller, shmem_team_t team, void *dest, const void *source,
			size_t bytes, const struct combiner *combiner);

#endif
