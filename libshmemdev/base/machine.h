/* SPDX-License-Identifier: MIT */
/* The memory and CPUs that this process can have, by the machine and by its cgroups. */
#ifndef SHMEMDEV_MACHINE_H
#define SHMEMDEV_MACHINE_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* What all of a set of CPUs share; -1 where they do not. */
struct place {
	int cache; /* the first CPU of their last-level cache */
	int node;
};

struct place machine_place(const cpu_set_t *cpus);

enum distance {
	DISTANCE_LOC,
	DISTANCE_CACHE,
	DISTANCE_NUMA,
	DISTANCE_SYS
};

/* Between two different PEs */
static inline enum distance place_distance(const struct place *a, const struct place *b)
{
	if (a->node < 0 || a->node != b->node)
		return DISTANCE_SYS;
	return a->cache >= 0 && a->cache == b->cache ? DISTANCE_CACHE : DISTANCE_NUMA;
}

struct headroom {
	uint64_t bytes;
	const char *cgroup_file; /* the cgroup setting that binds, or NULL if the machine does */
};

/* The size of a CPU's third-level cache; 0 if that is unknown. */
uint64_t machine_cache_bytes(void);

uint64_t machine_memory(void);
struct headroom machine_headroom(void);

/* The CPUs' worth of time that the cgroups allow, rounded up; UINT64_MAX if they set no quota. */
uint64_t machine_cpu_quota(void);

/* Equal in processes under one running kernel */
uint64_t machine_id(void);
uint64_t machine_pid_namespace(void);

/* The letter that ps would show for a process, or 0. */
char machine_process_state(int pid);

/* Whether @pid is a child of this process, and has begun to exit. */
bool machine_child_is_exiting(int pid);

/* Whether a debugger, or another tracer, is attached to the calling thread. */
bool machine_is_traced(void);

/* The soft value of an RLIMIT_ resource; UINT64_MAX if it is unlimited. */
uint64_t machine_rlimit(int resource);

#endif
