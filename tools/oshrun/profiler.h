/* SPDX-License-Identifier: MIT */
/* --profile and --trace: makes room for the PEs' records, and writes them up afterwards. */
#ifndef OSHRUN_PROFILER_H
#define OSHRUN_PROFILER_H

#include "options.h"
#include "status/jobfile.h"

/* Exits if a file could not be written later, so that no run is wasted. */
void profiler_prepare(const struct options *options);

void profiler_start(struct jobfile *job);

/* For a job on other hosts: a new folder beside the report, for the PEs' records; or NULL. */
char *profiler_make_folder(void);
/* Writes up those records, and removes the folder. Returns as profiler_finish() does. */
bool profiler_finish_folder(const char *folder);

/* Once no PE is left. Returns false if it has said that something could not be written. */
bool profiler_finish(const struct jobfile *job);

#endif
