/* SPDX-License-Identifier: MIT */
/* Going on after a PE has died. */
#ifndef SHMEMDEV_RECOVERY_H
#define SHMEMDEV_RECOVERY_H

#include "shmemdev/defs.h"

/* Collective over the living PEs, whatever they were doing. Settles the deaths so far. */
void recovery_settle(const char *call);

/* The same, on the program's behalf, and makes a team of the survivors. Returns 0 or -1. */
int recovery_shrink(const char *call, shmem_team_t *survivors);

#endif
