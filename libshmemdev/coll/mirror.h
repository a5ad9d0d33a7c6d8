/* SPDX-License-Identifier: MIT */
/* Collectives on buffers in a GPU space: see mirror.c. */
#ifndef SHMEMDEV_COLL_MIRROR_H
#define SHMEMDEV_COLL_MIRROR_H

#include "coll/steps.h"
#include "mem/gpu_ranges.h"

/* After a GPU range is added or removed. The mirror plans all collectives while there is any. */
void mirror_follow_ranges(void);
/* In a forked child, with gpu_ranges_forget_parent() */
void mirror_forget_parent(void);
/* Frees what a collective that has failed has left. */
void mirror_release(struct group *group);

#endif
