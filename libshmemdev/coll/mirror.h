/* SPDX-License-Identifier: MIT */
/* Collectives on buffers in a GPU space: see mirror.c. */
#ifndef SHMEMDEV_COLL_MIRROR_H
#define SHMEMDEV_COLL_MIRROR_H

#include "coll/steps.h"
#include "mem/gpu_ranges.h"

/* Whether any buffer or table of @coll is in a GPU space. Ask gpu_ranges_exist() first. */
bool mirror_is_needed(const struct coll *coll);
coll_plan plan_mirrored;
/* Frees what a collective that has failed has left. */
void mirror_release(struct group *group);

#endif
