/* SPDX-License-Identifier: MIT */
/* What model-parallel programs need beyond the standard. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_AI_H
#define SHMEMDEV_AI_H

#include "accumulate.h"
#include "collectives.h"
#include "half.h"
#include "messages.h"
#include "semaphores.h"
#include "topology.h"

#endif
