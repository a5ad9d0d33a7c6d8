/* SPDX-License-Identifier: MIT */
/*
 * Copying from the private memory of another PE of this host, by the kernel. That takes the right
 * to debug the PE, which Yama, a container or the program itself may deny at any time. So a caller
 * asks may_pull() afterwards too, and has another way ready.
 */
#ifndef SHMEMDEV_MEM_PULL_H
#define SHMEMDEV_MEM_PULL_H

#include "mem/window.h"

static inline bool may_pull(const struct job *job)
{
	return !load_relaxed(&job->window->pulls_refused);
}

static inline void stop_pulling(struct job *job)
{
	store_relaxed(&job->window->pulls_refused, true);
}

void pull_private(struct job *job, int pe, char *dest, uint64_t address, size_t bytes);

#endif
