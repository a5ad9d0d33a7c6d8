/* SPDX-License-Identifier: MIT */
/* What model-parallel programs need beyond the standard. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_AI_H
#define SHMEMDEV_AI_H

#include "accumulate.h"
#include "half.h"
#include "semaphores.h"

#endif
