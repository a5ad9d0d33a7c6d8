/* SPDX-License-Identifier: MIT */
/*
 * The steps of large collectives on a group with a @hierarchy. Data crosses to each host once, into
 * its leader's buffer, and the other members copy it from there. Small ones need none of this:
 * their scratchs travel with the barrier.
 */
#ifndef SHMEMDEV_LEVELS_H
#define SHMEMDEV_LEVELS_H

#include "coll/coll.h"

extern coll_step *const hierarchical_broadcast[],
	*const hierarchical_fcollect[], *const hierarchical_collect[], *const hierarchical_reduce[];
/* For a result that fits the scratch, where the members' shares together do not */
extern coll_step *const hierarchical_reduce_short[];

/* coll_gather_words() for more members than a scratch has room for */
void hierarchical_gather_words(struct coll *coll, uint64_t value, uint64_t *all);

#endif
