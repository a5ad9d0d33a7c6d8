/* SPDX-License-Identifier: MIT */
/* The process that runs the job. */
#ifndef OSHRUN_SUPERVISOR_H
#define OSHRUN_SUPERVISOR_H

#include "options.h"

/* Returns the job's status, once none of its processes is left. @link leads to the front. */
int supervisor_run(const struct options *options, int link);

#endif
