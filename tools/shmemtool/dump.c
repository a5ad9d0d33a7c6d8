// SPDX-License-Identifier: MIT
/* -d: the state of the rings, and who waits for whom. */
#include <stdio.h>

#include "module.h"
#include "render.h"
#include "survey.h"

static void add_rings(json_object *jobs)
{
	json_object *engines = module_dump(SHMEMDEV_MSG_ENGINE_GET), *engine, *ring;

	for_each_item(engine, engines) {
		json_object *job = find_job(jobs, get_number(engine, "id"));

		if (!job)
			continue;
		for_each_item(ring, get(engine, "rings")) {
			share(ring, engine, "rank");
			share(ring, engine, "engine");
			push(get(job, "rings"), json_object_get(ring));
		}
	}
	json_object_put(engines);
}

static int run_dump(const struct request *request)
{
	json_object *result = survey_result(request, true), *job;

	for_each_item(job, get(result, "jobs"))
		put(job, "rings", new_list());
	if (module_is_loaded())
		add_rings(get(result, "jobs"));
	return emit(request, result);
}

static void print_job(json_object *job)
{
	static const struct field ring_columns[] = {
		{ "rank", "PE", AS_NUMBER },
		{ "engine", "ENGINE", AS_NUMBER },
		{ "priority", "RING" },
		{ "entries", "ENTRIES", AS_NUMBER },
		{ "submitted", "SUBMITTED", AS_NUMBER },
		{ "taken", "TAKEN", AS_NUMBER },
		{ "completed", "COMPLETED", AS_NUMBER },
		{ "in_flight", "IN-FLIGHT", AS_NUMBER },
		{ 0 },
	};
	static const struct field pe_columns[] = {
		{ "rank", "PE", AS_NUMBER },
		{ "pid", "PID", AS_NUMBER },
		{ "state", "STATE" },
		{ "waiting", "WAITING" },
		{ 0 },
	};
	json_object *line;

	print_table(get(job, "rings"), ring_columns, SIZE_MAX);
	for_each_item(line, get(job, "report"))
		printf("  %s\n", json_object_get_string(line));
	/* A program that drives the device itself has no job file to report from. */
	if (!get(job, "report"))
		print_table(get(job, "pes"), pe_columns, SIZE_MAX);
}

static void print_dump(json_object *result)
{
	print_each_job(result, print_job);
}

const struct command dump_command = { run_dump, print_dump, filter_parameters };
