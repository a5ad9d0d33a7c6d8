/* SPDX-License-Identifier: MIT */
/* The table of plans by which a process runs its collectives. mirror.c can put its own in its place. */
#ifndef SHMEMDEV_COLL_PLANNER_H
#define SHMEMDEV_COLL_PLANNER_H

#include "coll/steps.h"

struct planner {
	coll_plan *plans[COLL_OPS];
	size_t unplanned_bytes; /* of the longest reduction that may run without a plan */
};

extern HIDDEN const struct planner ordinary_planner;
extern HIDDEN const struct planner *planner;

coll_plan plan_barrier;

ALWAYS_INLINE int coll_plan_bound(struct coll *coll)
{
	return job_error(coll->group->job) ?: load_relaxed(&planner)->plans[coll->op](coll);
}

#endif
