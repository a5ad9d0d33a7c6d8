/* SPDX-License-Identifier: MIT */
/* For the profile: charges the time that a collective has waited to the member that came last. */
#ifndef SHMEMDEV_STRAGGLER_H
#define SHMEMDEV_STRAGGLER_H

#include "coll/group.h"

struct arrival {
	uint64_t key, time, stalled;
};

struct arrival straggler_arrive(const struct group *group);
void straggler_blame(const struct group *group, struct arrival ours);

#endif
