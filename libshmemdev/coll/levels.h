/* SPDX-License-Identifier: MIT */
/*
 * The steps of large collectives on a group with a @spread. Data crosses to each host once, into
 * its leader's buffer, and the other members copy it from there. Small ones need none of this:
 * their boards travel with the barrier.
 */
#ifndef SHMEMDEV_LEVELS_H
#define SHMEMDEV_LEVELS_H

#include "coll/coll.h"

extern coll_step *const levels_broadcast[], *const levels_fcollect[],
						    *const levels_collect[], *const levels_reduce[];
/* For a result that fits the board, where the members' shares together do not */
extern coll_step *const levels_reduce_short[];

/* coll_gather_words() for more members than a board has room for */
void levels_gather_words(struct coll *coll, uint64_t value, uint64_t *all);

#endif
