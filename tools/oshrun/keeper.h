/* SPDX-License-Identifier: MIT */
/* The process that runs the job. */
#ifndef OSHRUN_KEEPER_H
#define OSHRUN_KEEPER_H

#include "options.h"

/* Returns the job's status, once none of its processes is left. @link leads to the front. */
int keeper_run(const struct options *options, int link);

#endif
