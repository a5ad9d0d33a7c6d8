// SPDX-License-Identifier: MIT
/* --jobs: each PE's heap, and what it waits for. */
#include "render.h"
#include "survey.h"

static int run_jobs(const struct request *request)
{
	return emit(request, survey_result(request, false));
}

static void print_job(json_object *job)
{
	static const struct field columns[] = {
		{ "rank", "PE", AS_NUMBER },
		{ "pid", "PID", AS_NUMBER },
		{ "command", "COMMAND" },
		{ "state", "STATE" },
		{ "heap_used", "USED", AS_SIZE },
		{ "heap_committed", "MEMORY", AS_SIZE },
		{ "fragmented_percent", "FRAG", AS_PERCENT },
		{ "pinned_percent", "PINNED", AS_PERCENT },
		{ "huge_percent", "HUGE", AS_PERCENT },
		{ "local_percent", "LOCAL", AS_PERCENT },
		{ "waiting", "WAITING" },
		{ 0 },
	};

	print_table(get(job, "pes"), columns, SIZE_MAX);
}

static void print_jobs(json_object *result)
{
	print_each_job(result, print_job);
}

const struct command jobs_command = { run_jobs, print_jobs, filter_parameters };
