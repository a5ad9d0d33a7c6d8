/* SPDX-License-Identifier: MIT */
/*
 * The profiling interface: every routine of shmem.h again, with a "p" before its name. The plain
 * names are weak aliases of these, and no routine of the library calls another.
 */
#ifndef PSHMEM_H
#define PSHMEM_H

#include "shmem.h"

#define SHMEMDEV_NAME(name) p##name
#include "shmemdev/routines.h"
#undef SHMEMDEV_NAME

#endif
