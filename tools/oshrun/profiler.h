/* SPDX-License-Identifier: MIT */
/* --profile and --trace: makes room for the PEs' records, and writes them up afterwards. */
#ifndef OSHRUN_PROFILER_H
#define OSHRUN_PROFILER_H

#include "job/jobfile.h"
#include "options.h"

/* Exits if a file could not be written later, so that no run is wasted. */
void profiler_prepare(const struct options *options);

void profiler_start(struct jobfile *job);

/* Once no PE is left. Returns false if it has said that something could not be written. */
bool profiler_finish(const struct jobfile *job);

#endif
