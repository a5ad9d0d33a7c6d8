// SPDX-License-Identifier: MIT
/* --topo: how far apart the PEs run, and which route a payload takes between them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/machine.h"
#include "base/text.h"
#include "status.h"
#include "survey.h"

/* There are as many cells as pairs of PEs, so they share these few strings. */
struct cells {
	json_object *distance[REACH_ALL + 1];
	json_object *direct, *engine, *unknown;
};

static void put_cpus(json_object *pe, const cpu_set_t *cpus)
{
	char text[256] = "";

	for (int cpu = 0, first; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, cpus))
			continue;
		for (first = cpu; CPU_ISSET(cpu + 1, cpus);)
			cpu++;
		append(text, sizeof(text), "%s%d", *text ? "," : "", first);
		if (cpu > first)
			append(text, sizeof(text), "-%d", cpu);
	}
	put_text(pe, "cpus", "%s", text);
}

static struct locality locate(json_object *pe)
{
	struct locality locality = { 0 };
	pid_t pid = (pid_t)get_number(pe, "pid");
	cpu_set_t cpus;

	if (!pid || sched_getaffinity(pid, sizeof(cpus), &cpus))
		return locality;
	locality = machine_locality(&cpus);
	put_cpus(pe, &cpus);
	if (PART_AT(&locality, SHMEMX_LEVEL_NUMA))
		put_number(pe, "node", PART_AT(&locality, SHMEMX_LEVEL_NUMA) - 1);
	return locality;
}

/* -1 if the job has not said */
static int reach_of(json_object *job)
{
	int reach = REACH_ALL;

	while (reach >= 0 && !has_text(job, "reach", distance_names[reach]))
		reach--;
	return reach;
}

static void add_row(json_object *job, size_t rank, const struct locality *localities,
		    const struct cells *cells)
{
	json_object *pe = item_at(get(job, "pes"), rank);
	json_object *distances = put(pe, "distances", new_list());
	json_object *routes = put(pe, "routes", new_list());
	size_t nr_pes = length_of(get(job, "pes"));
	int reach = reach_of(job);

	for (size_t peer = 0; peer < nr_pes; peer++) {
		int distance = peer == rank ? SHMEMX_LEVEL_SELF :
					      locality_reach(&localities[rank], &localities[peer]);
		json_object *route = distance > reach ? cells->engine : cells->direct;

		push(distances, json_object_get(cells->distance[distance]));
		push(routes, json_object_get(reach < 0 ? cells->unknown : route));
	}
}

static void add_topology(json_object *job, const struct cells *cells)
{
	size_t nr_pes = length_of(get(job, "pes"));
	struct locality *localities = checked(calloc(nr_pes, sizeof(*localities)));

	for (size_t rank = 0; rank < nr_pes; rank++)
		localities[rank] = locate(item_at(get(job, "pes"), rank));
	for (size_t rank = 0; rank < nr_pes; rank++)
		add_row(job, rank, localities, cells);
	free(localities);
}

static int run_topo(const struct request *request)
{
	json_object *result = survey_result(request, false), *owner = new_list(), *job;
	struct cells cells = {
		.direct = push(owner, new_text("direct")),
		.engine = push(owner, new_text("engine")),
		.unknown = push(owner, new_text("unknown")),
	};

	for (int distance = 0; distance <= REACH_ALL; distance++)
		cells.distance[distance] = push(owner, new_text(distance_names[distance]));
	for_each_item(job, get(result, "jobs"))
		add_topology(job, &cells);
	json_object_put(owner);
	return emit(request, result);
}

static void print_row(json_object *pe)
{
	json_object *distance;

	printf("  %4s", get_text(pe, "rank"));
	for_each_item(distance, get(pe, "distances"))
		printf(" %5s/%c", json_object_get_string(distance),
		       *json_object_get_string(item_at(get(pe, "routes"), distance_at)));
	printf("  %4s  %s%s\n", get(pe, "node") ? get_text(pe, "node") : "-",
	       get(pe, "cpus") ? get_text(pe, "cpus") : "-",
	       has_text(pe, "state", "stopped") ? " (stopped)" : "");
}

static void print_job(json_object *job)
{
	json_object *pe;

	printf("  %4s", "PE");
	for_each_item(pe, get(job, "pes"))
		printf(" %7s", get_text(pe, "rank"));
	puts("  NODE  CPUS");
	for_each_item(pe, get(job, "pes"))
		print_row(pe);
	if (get(job, "offload_bytes"))
		printf("  Non-blocking transfers from %s take the engine to any PE.\n",
		       size_words(get_number(job, "offload_bytes")).text);
}

static void print_topo(json_object *result)
{
	print_each_job(result, print_job);
	if (length_of(get(result, "jobs")))
		puts("\nDistance: LOC the same PE, CACHE one last-level cache, NUMA one node, SYS anywhere\n"
		     "Route:    d direct loads and stores, e the descriptor engine, u unknown");
}

const struct command topo_command = { run_topo, print_topo, filter_parameters };
