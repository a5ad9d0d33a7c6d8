/* SPDX-License-Identifier: MIT */
/* shmemdev's extensions to OpenSHMEM. */
#ifndef SHMEMX_H
#define SHMEMX_H

#include "shmem.h"

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_backend_name() - Tell what holds this job's symmetric heaps.
 *
 * Return: "device" for /dev/shmemN, or "memfd" when the job runs without the module.
 */
const char *shmemx_backend_name(void);

SHMEMDEV_END_DECLS

#endif
