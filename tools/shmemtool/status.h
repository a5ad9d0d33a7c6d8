/* SPDX-License-Identifier: MIT */
/* Adds what a job file says to the tree of its job. */
#ifndef SHMEMTOOL_STATUS_H
#define SHMEMTOOL_STATUS_H

#include "base/vars.h"
#include "status/jobfile.h"
#include "tree.h"

/* As SHMEMDEV_P2P_LEVEL spells them */
extern const char *const distance_names[REACH_ALL + 1];

/* @job has a PE for each of @file's. Where the module has said the same thing, its word stands. */
void status_add(json_object *job, const struct jobfile *file);

/* Adds the lines of the hang report. */
void status_add_report(json_object *job, const struct jobfile *file);

#endif
