/* SPDX-License-Identifier: MIT */
/* The memory and CPUs that this process can have, by the machine and by its cgroups. */
#ifndef SHMEMDEV_MACHINE_H
#define SHMEMDEV_MACHINE_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include "shmemdev/topology.h"

/* The levels from SHMEMX_LEVEL_CACHE to SHMEMX_LEVEL_PACKAGE */
#define LOCALITY_LEVELS 3
#define PART_AT(locality, level) ((locality)->part[(level)-SHMEMX_LEVEL_CACHE])

/* Where a set of CPUs lies: at each level, 1 + the number of the part that holds all, or 0. */
struct locality {
	uint32_t part[LOCALITY_LEVELS];
};

struct locality machine_locality(const cpu_set_t *cpus);

static inline bool locality_shares(const struct locality *a, const struct locality *b,
				   shmemx_level_t level)
{
	return PART_AT(a, level) && PART_AT(a, level) == PART_AT(b, level);
}

/* SHMEMDEV_P2P_LEVEL=SYS. Routes do not tell the levels beyond a NUMA node apart. */
#define REACH_ALL SHMEMX_LEVEL_PACKAGE

/* The lowest SHMEMDEV_P2P_LEVEL at which two different PEs copy directly */
static inline shmemx_level_t locality_reach(const struct locality *a, const struct locality *b)
{
	if (!locality_shares(a, b, SHMEMX_LEVEL_NUMA))
		return REACH_ALL;
	return locality_shares(a, b, SHMEMX_LEVEL_CACHE) ? SHMEMX_LEVEL_CACHE : SHMEMX_LEVEL_NUMA;
}

struct headroom {
	uint64_t bytes;
	const char *cgroup_file; /* the cgroup setting that binds, or NULL if the machine does */
};

/* The size of a CPU's third-level cache; 0 if that is unknown. */
uint64_t machine_cache_bytes(void);

/* Alike on machines that one tuning file suits, as in "AMD EPYC 7763 25 1, 128 CPUs" */
struct machine_kind {
	char text[128];
} machine_kind(void);

uint64_t machine_memory(void);
struct headroom machine_headroom(void);

struct cpu_quota {
	uint64_t
		thousandths; /* of a CPU's time, rounded up; UINT64_MAX if no cgroup sets a quota */
	uint64_t
		cgroup; /* the inode of the one that sets it, which is the same in all namespaces */
};

struct cpu_quota machine_cpu_quota(void);

/* Equal in processes under one running kernel */
uint64_t machine_id(void);
/* The calling thread's namespace of a @kind in /proc/self/ns, such as "net"; or 0 if unknown */
uint64_t machine_namespace(const char *kind);
uint64_t machine_pid_namespace(void);

/* The letter that ps would show for a process, or 0. */
char machine_process_state(int pid);
/* The same, but that of another thread if the first has ended and the process lives on */
char machine_living_state(int pid);

/* How long the calling thread has been ready to run with no CPU; UINT64_MAX if the kernel won't say. */
uint64_t machine_run_delay(void);

/* A bit for each of the first 31 signals, from the lowest */
uint64_t machine_blocked_signals(int thread);
/* The word on which a thread of this process sleeps, or 0 */
uintptr_t machine_futex_of(int thread);
/* The caller's, as /proc numbers it; that may be of another process namespace. */
int machine_thread_id(void);
/* In this process, with a first thread that has ended */
int machine_thread_count(void);

/* Whether @pid is a child of this process, and has begun to exit. */
bool machine_child_is_exiting(int pid);

/* Whether a debugger, or another tracer, is attached to the calling thread. */
bool machine_is_traced(void);

bool machine_is_valgrind(void);

/* The NUMA node that the calling thread runs on, or -1. */
int machine_node(void);

/* How much more this process can map under RLIMIT_AS; UINT64_MAX if that is unlimited. */
uint64_t machine_address_room(void);

/* The least RLIMIT_NOFILE under which this process could open @count more descriptors. */
uint64_t machine_descriptor_limit(int count);
/* Raises that limit if it is below @wanted, as far as is allowed, and returns it. */
uint64_t machine_raise_descriptor_limit(uint64_t wanted);

/* The soft value of an RLIMIT_ resource; UINT64_MAX if it is unlimited. */
uint64_t machine_rlimit(int resource);

/* The bytes that this process has pinned for the long term, by the module or for RDMA */
uint64_t machine_pinned(void);
/*
 * What a job may pin on this machine without being asked to: a quarter of RLIMIT_MEMLOCK, and none
 * of a small one. UINT64_MAX if no limit binds this process.
 */
uint64_t machine_pin_share(void);

#endif
