// SPDX-License-Identifier: MIT
/*
 * Chooses each PE's CPUs from the machine's topology. The allowed CPUs are cut into domains at
 * the --map-by level and each domain into slots at the --bind-to level. PEs are dealt to the
 * domains in turn, or with "ppr" fill one after another. They take their domain's slots in order,
 * starting again when all are taken.
 */
#include "binding.h"

#include <hwloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "status/jobfile.h"
#include "util.h"

#define PLUGINS_VARIABLE "HWLOC_PLUGINS_PATH"

struct level {
	const char *name;
	hwloc_obj_type_t type;
};

struct partition {
	hwloc_const_cpuset_t *parts;
	int count;
};

static const struct level levels[] = {
	{ "hwthread", HWLOC_OBJ_PU },	  { "core", HWLOC_OBJ_CORE },
	{ "l1cache", HWLOC_OBJ_L1CACHE }, { "l2cache", HWLOC_OBJ_L2CACHE },
	{ "l3cache", HWLOC_OBJ_L3CACHE }, { "numa", HWLOC_OBJ_NUMANODE },
	{ "package", HWLOC_OBJ_PACKAGE }, { "socket", HWLOC_OBJ_PACKAGE },
	{ "none", HWLOC_OBJ_MACHINE },	  { "board", HWLOC_OBJ_MACHINE },
	{ "node", HWLOC_OBJ_MACHINE },	  { "slot", HWLOC_OBJ_MACHINE },
};

static hwloc_topology_t topology;
static hwloc_cpuset_t allowed;
static hwloc_cpuset_t *plan; /* by rank; NULL if PEs are left unbound */

const struct level *binding_level(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		if (!strcasecmp(name, levels[i].name))
			return &levels[i];
	return NULL;
}

bool binding_is_host(const struct level *level)
{
	return level->type == HWLOC_OBJ_MACHINE;
}

static hwloc_cpuset_t new_cpuset(void)
{
	hwloc_cpuset_t set = hwloc_bitmap_alloc();

	if (!set)
		die(STATUS_FAILED, "out of memory");
	return set;
}

/* The plugins only find I/O devices, and loading them takes longer than a whole small job. */
static int init_without_plugins(void)
{
	bool ours = !getenv(PLUGINS_VARIABLE);
	int error;

	if (ours)
		setenv(PLUGINS_VARIABLE, "", 1);
	error = hwloc_topology_init(&topology);
	if (ours)
		unsetenv(PLUGINS_VARIABLE);
	return error;
}

static void keep(hwloc_obj_type_t type)
{
	hwloc_topology_set_type_filter(topology, type, HWLOC_TYPE_FILTER_KEEP_ALL);
}

/* Reads no more of sysfs than the policy needs. */
static bool load_topology(const struct binding_policy *policy)
{
	if (init_without_plugins())
		return false;
	hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
	/* A NUMA node takes its CPUs from its parent, which within a package is often a group. */
	hwloc_topology_set_type_filter(topology, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
	keep(HWLOC_OBJ_PACKAGE);
	keep(HWLOC_OBJ_L3CACHE);
	keep(HWLOC_OBJ_CORE);
	keep(policy->bind_to->type);
	if (policy->map_by)
		keep(policy->map_by->type);
#if HWLOC_API_VERSION >= 0x20100
	/* It would migrate to every CPU in turn, to learn what Linux has already told. */
	hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#endif
#if HWLOC_API_VERSION >= 0x20800
	hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
						   HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
						   HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
#endif
	return !hwloc_topology_load(topology);
}

/* hwloc's own parser accepts trailing text and allocates up to any number that it is given. */
static bool parse_cpu_list(const char *text, hwloc_cpuset_t set)
{
	unsigned long highest = hwloc_bitmap_last(allowed);

	for (;;) {
		unsigned long first, last;
		char *end;

		first = strtoul(text, &end, 10);
		last = first;
		if (end != text && *end == '-') {
			text = end + 1;
			last = strtoul(text, &end, 10);
		}
		if (end == text || first > last || last > highest)
			return false;
		hwloc_bitmap_set_range(set, first, (int)last);
		if (*end != ',')
			return !*end;
		text = end + 1;
	}
}

static void find_allowed(const char *cpu_list)
{
	hwloc_cpuset_t set = new_cpuset();
	char text[256];

	allowed = new_cpuset();
	hwloc_bitmap_copy(allowed, hwloc_topology_get_allowed_cpuset(topology));
	if (!hwloc_get_cpubind(topology, set, HWLOC_CPUBIND_THREAD) &&
	    hwloc_bitmap_intersects(set, allowed))
		hwloc_bitmap_and(allowed, allowed, set);
	if (cpu_list) {
		hwloc_bitmap_zero(set);
		hwloc_bitmap_list_snprintf(text, sizeof(text), allowed);
		if (!parse_cpu_list(cpu_list, set) || !hwloc_bitmap_isincluded(set, allowed))
			die(STATUS_USAGE, "--cpu-list: '%s' is not a list of CPUs among %s",
			    cpu_list, text);
		hwloc_bitmap_copy(allowed, set);
	}
	hwloc_bitmap_free(set);
}

bool binding_is_confined(void)
{
	struct binding_policy policy = { .bind_to = binding_level("core") };

	if (!allowed && load_topology(&policy))
		find_allowed(NULL);
	return allowed &&
	       !hwloc_bitmap_isequal(allowed, hwloc_topology_get_allowed_cpuset(topology));
}

/* Some virtual machines and containers describe no cores. */
static hwloc_obj_type_t core_type(void)
{
	return hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) > 0 ? HWLOC_OBJ_CORE :
									HWLOC_OBJ_PU;
}

/* The objects of a level that have allowed CPUs in @within. There is at least one. */
static struct partition cut(hwloc_const_cpuset_t within, const struct level *level)
{
	hwloc_obj_type_t type = level->type == HWLOC_OBJ_CORE ? core_type() : level->type;
	struct partition partition = { 0 };
	hwloc_cpuset_t left = new_cpuset();
	hwloc_obj_t object = NULL;

	hwloc_bitmap_and(left, within, allowed);
	partition.parts = allocate(hwloc_bitmap_weight(left), sizeof(hwloc_const_cpuset_t));
	while ((object = hwloc_get_next_obj_by_type(topology, type, object))) {
		/* A CXL or HBM node repeats the CPUs of its neighbour. */
		if (!hwloc_bitmap_intersects(object->cpuset, left))
			continue;
		hwloc_bitmap_andnot(left, left, object->cpuset);
		partition.parts[partition.count++] = object->cpuset;
	}
	hwloc_bitmap_free(left);
	if (!partition.count)
		die(STATUS_USAGE, "this machine reports no %s; choose another level", level->name);
	return partition;
}

static hwloc_cpuset_t take_slots(const struct partition *slots, int turn, int width)
{
	hwloc_cpuset_t set = new_cpuset();

	for (int i = 0; i < width; i++)
		hwloc_bitmap_or(set, set, slots->parts[(turn * width + i) % slots->count]);
	hwloc_bitmap_and(set, set, allowed);
	return set;
}

static void deal(const struct binding_policy *policy, int npes)
{
	const struct level *map_by = policy->map_by ? policy->map_by : binding_level("none");
	struct partition domains, *slots;
	int rank = 0, most = 1;

	/* "--map-by core:PE=4" means four cores each, which one core's domain cannot hold. */
	if (map_by->type == policy->bind_to->type)
		map_by = binding_level("none");
	domains = cut(allowed, map_by);
	slots = allocate(domains.count, sizeof(*slots));
	for (int i = 0; i < domains.count; i++) {
		slots[i] = cut(domains.parts[i], policy->bind_to);
		if (slots[i].count > most)
			most = slots[i].count;
	}
	plan = allocate(npes, sizeof(hwloc_cpuset_t));
	for (int turn = 0; rank < npes; turn++) {
		int depth = turn % ((most + policy->width - 1) / policy->width);

		/* A small domain that is full sits out until the large ones are full too. */
		for (int i = 0; i < domains.count && rank < npes; i++)
			if (depth * policy->width < slots[i].count)
				plan[rank++] =
					take_slots(&slots[i], slots[i].count == most ? turn : depth,
						   policy->width);
	}
	for (int i = 0; i < domains.count; i++)
		free(slots[i].parts);
	free(slots);
	free(domains.parts);
}

static void fill(const struct binding_policy *policy, int npes)
{
	struct partition domains = cut(allowed, policy->map_by);

	plan = allocate(npes, sizeof(hwloc_cpuset_t));
	for (int i = 0, rank = 0; rank < npes; i++) {
		struct partition slots = cut(domains.parts[i], policy->bind_to);

		for (int turn = 0; turn < policy->per_domain && rank < npes; turn++)
			plan[rank++] = take_slots(&slots, turn, policy->width);
		free(slots.parts);
	}
	free(domains.parts);
}

/* With @npes 0, as many as "ppr" has room for. */
static int npes_that_fill(const struct binding_policy *policy, int npes)
{
	struct partition domains = cut(allowed, policy->map_by);
	int room = domains.count * policy->per_domain;

	free(domains.parts);
	if (npes > room)
		die(STATUS_USAGE, "%d PEs at %d for each %s do not fit: this host has room for %d",
		    npes, policy->per_domain, policy->map_by->name, room);
	if (!npes && room > JOBFILE_MAX_PES)
		die(STATUS_USAGE, "a host can have at most %d PEs", JOBFILE_MAX_PES);
	return npes ?: room;
}

static int default_npes(const struct binding_policy *policy)
{
	bool threads = policy->bind_to->type == HWLOC_OBJ_PU;
	struct partition cpus = cut(allowed, binding_level(threads ? "hwthread" : "core"));
	int npes = cpus.count / policy->width;

	free(cpus.parts);
	if (npes > JOBFILE_MAX_PES)
		return JOBFILE_MAX_PES;
	return npes ? npes : 1;
}

int binding_plan(const struct binding_policy *policy, int npes)
{
	bool unbound = policy->bind_to->type == HWLOC_OBJ_MACHINE && !policy->cpu_list;

	if (unbound && npes && !policy->per_domain && !getenv("HWLOC_SYNTHETIC"))
		return npes;
	if (!load_topology(policy))
		die(STATUS_FAILED, "cannot read the topology; give -n and --bind-to none");
	find_allowed(policy->cpu_list);
	if (policy->per_domain)
		npes = npes_that_fill(policy, npes);
	else if (!npes)
		npes = default_npes(policy);
	if (!unbound)
		(policy->per_domain ? fill : deal)(policy, npes);
	return npes;
}

/* 1 + the number of the first object of @type that holds PE @rank, or else a number of its own */
static uint32_t part_of(int rank, hwloc_obj_type_t type)
{
	hwloc_obj_t object = NULL;

	while ((object = hwloc_get_next_obj_by_type(topology, type, object)))
		if (hwloc_bitmap_isincluded(plan ? plan[rank] : allowed, object->cpuset))
			return object->logical_index + 1;
	return UINT16_MAX - (uint32_t)rank;
}

/* On a real machine each PE finds out for itself. */
void binding_describe(struct jobfile *job)
{
	if (!allowed || hwloc_topology_is_thissystem(topology))
		return;
	for (int rank = 0; rank < job->npes; rank++)
		job->head->records[rank].locality =
			(struct locality){ { part_of(rank, HWLOC_OBJ_L3CACHE),
					     part_of(rank, HWLOC_OBJ_NUMANODE),
					     part_of(rank, HWLOC_OBJ_PACKAGE) } };
}

void binding_report(int npes)
{
	for (int rank = 0; rank < npes; rank++) {
		char text[MESSAGE_MAX];

		if (!plan) {
			fprintf(stderr, "oshrun: PE %d is not bound\n", rank);
			continue;
		}
		hwloc_bitmap_list_snprintf(text, sizeof(text), plan[rank]);
		fprintf(stderr, "oshrun: PE %d is bound to CPU %s\n", rank, text);
	}
}

/* Binding only buys speed, so a sandbox that forbids it does not stop the job. */
void binding_apply(int rank)
{
	if (plan)
		hwloc_set_cpubind(topology, plan[rank], HWLOC_CPUBIND_THREAD);
}
