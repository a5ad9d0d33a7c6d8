/* SPDX-License-Identifier: MIT */
/* The jobs that the caller may see, from the module and from the job files, in one list. */
#ifndef SHMEMTOOL_SURVEY_H
#define SHMEMTOOL_SURVEY_H

#include "shmemtool.h"

/* The first parameters of every command that calls survey_jobs() */
enum {
	FILTER_JOB,
	FILTER_PID,
	FILTERS
};

/* clang-format off */
#define FILTER_PARAMETERS { "job", PARAMETER_JOB }, { "pid", PARAMETER_COUNT }
/* clang-format on */

extern const struct parameter filter_parameters[];

/* Those that match @request, which may be none. @with_report adds each one's hang report. */
json_object *survey_jobs(const struct request *request, bool with_report);

/* A result that has them as "jobs". Ends the program if @request names one that is not there. */
json_object *survey_result(const struct request *request, bool with_report);

/* Prints each job's heading, and then calls @print on it. */
void print_each_job(json_object *result, void (*print)(json_object *job));

/* The job with the module's number @id, or NULL */
json_object *find_job(json_object *jobs, uint64_t id);

#endif
