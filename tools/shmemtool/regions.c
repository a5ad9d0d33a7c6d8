// SPDX-License-Identifier: MIT
/* --regions: the private memory that PEs have exposed to their jobs. */
#include <stdio.h>

#include "module.h"
#include "render.h"
#include "survey.h"

static int run_regions(const struct request *request)
{
	json_object *regions = module_dump(SHMEMDEV_MSG_REGION_GET), *region, *job;
	json_object *result = survey_result(request, false);

	for_each_item(job, get(result, "jobs"))
		put(job, "regions", new_list());
	for_each_item(region, regions) {
		job = find_job(get(result, "jobs"), get_number(region, "id"));
		if (job)
			push(get(job, "regions"), json_object_get(region));
	}
	json_object_put(regions);
	return emit(request, result);
}

static void print_job(json_object *job)
{
	static const struct field columns[] = {
		{ "rank", "PE", AS_NUMBER },
		{ "region", "REGION", AS_NUMBER },
		{ "length", "LENGTH", AS_SIZE },
		{ "rights", "RIGHTS" },
		{ "copied", "COPIED", AS_SIZE },
		{ "unmapped", "UNMAPPED" },
		{ 0 },
	};

	if (!length_of(get(job, "regions")))
		puts("  No regions.");
	print_table(get(job, "regions"), columns, SIZE_MAX);
}

static void print_regions(json_object *result)
{
	print_each_job(result, print_job);
}

const struct command regions_command = { run_regions, print_regions, filter_parameters };
