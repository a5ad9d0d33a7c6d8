/* SPDX-License-Identifier: MIT */
/* The environment variables: one table defines, parses and documents them. */
#ifndef SHMEMDEV_VARS_H
#define SHMEMDEV_VARS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/machine.h"

enum backend_choice {
	BACKEND_AUTO,
	BACKEND_DEVICE,
	BACKEND_MEMFD
};
enum pin_choice {
	PIN_AUTO,
	PIN_ON,
	PIN_OFF
};
enum barrier_choice {
	BARRIER_AUTO,
	BARRIER_FLAT,
	BARRIER_DISSEMINATION,
	BARRIER_TREE
};

/* X(member, name, older names or "", kind, choices, default in words, meaning) */
/* clang-format off */
#define VARIABLES(X) \
	X(version, "SHMEM_VERSION", "SMA_VERSION", VAR_ANY, "", "off", \
	  "print the library's version at start-up") \
	X(info, "SHMEM_INFO", "SMA_INFO", VAR_ANY, "", "off", \
	  "print these variables, and what backend, pages and pinning the job got") \
	X(debug, "SHMEM_DEBUG", "SMA_DEBUG", VAR_ANY, "", "off", \
	  "trace set-up, allocation and teams; dump core on an error") \
	X(heap_size, "SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE SHMEM_SYMMETRIC_HEAP_SIZE", \
	  VAR_SIZE, "", "the machine's memory over the number of PEs", \
	  "the most that each PE's heap can hold; memory is taken only as it is allocated") \
	X(populate, "SHMEMDEV_POPULATE", "", VAR_SWITCH, "", "1", \
	  "an allocation takes its memory at once; with 0, each page is taken at its first touch") \
	X(pin, "SHMEMDEV_PIN", "", VAR_CHOICE, "auto|on|off", "auto", \
	  "pin the heap on the device; auto takes a quarter of ulimit -l at most, and none of a small one") \
	X(backend, "SHMEMDEV_BACKEND", "", VAR_CHOICE, "auto|device|memfd", "auto", \
	  "what holds the heaps; auto takes the device if every PE can open it") \
	X(device, "SHMEMDEV_DEVICE", "", VAR_TEXT, "", "shmem0", \
	  "which device to use, as a name, a number or a path") \
	X(heap_node, "SHMEMDEV_HEAP_NODE", "", VAR_COUNT, "", "the node that the PE runs on", \
	  "the NUMA or CXL node for the heap") \
	X(timeout, "SHMEMDEV_TIMEOUT", "", VAR_DURATION, "", "no limit", \
	  "a wait longer than this ends the job, with a report") \
	X(report_after, "SHMEMDEV_REPORT_AFTER", "", VAR_DURATION, "", "60s", \
	  "the first wait longer than this is reported, and the job goes on") \
	X(check, "SHMEMDEV_CHECK", "", VAR_SWITCH, "", "0", \
	  "check bounds, freed memory and alignment, report leaks, and name the caller of an error") \
	X(profile, "SHMEMDEV_PROFILE", "", VAR_SWITCH, "", "0", \
	  "keep the counters of shmemx_counters_get, as oshrun --profile does") \
	X(trace_from, "SHMEMDEV_TRACE_FROM", "", VAR_DURATION, "", "the start", \
	  "a trace has no call that ended sooner than this after shmem_init") \
	X(trace_until, "SHMEMDEV_TRACE_UNTIL", "", VAR_DURATION, "", "the end", \
	  "a trace has no call that began later than this after shmem_init") \
	X(trace_region, "SHMEMDEV_TRACE_REGION", "", VAR_TEXT, "", "the whole program", \
	  "a trace has only the regions with this label, and the calls in them") \
	X(trace_min, "SHMEMDEV_TRACE_MIN", "", VAR_DURATION, "", "0", \
	  "a trace has no call or region that was shorter than this") \
	X(batch, "SHMEMDEV_BATCH", "", VAR_SWITCH, "", "0", \
	  "every context batches small operations as a session does, for a millisecond at most") \
	X(barrier, "SHMEMDEV_BARRIER", "", VAR_CHOICE, "auto|flat|dissemination|tree", "auto", \
	  "the algorithm with which teams synchronise") \
	X(offload_size, "SHMEMDEV_OFFLOAD_SIZE", "", VAR_THRESHOLD, "", \
	  "the tuning's offload_size with a DMA channel or a spare CPU, and otherwise off", \
	  "non-blocking transfers of this size and up go to the engine") \
	X(p2p_disable, "SHMEMDEV_P2P_DISABLE", "", VAR_SWITCH, "", "0", \
	  "send every payload for another PE through the engine") \
	X(p2p_level, "SHMEMDEV_P2P_LEVEL", "", VAR_DISTANCE, "LOC|CACHE|NUMA|SYS", "SYS", \
	  "the greatest distance at which copies are direct; NCCL's names and numbers work too") \
	X(direct_disable, "SHMEMDEV_P2P_DIRECT_DISABLE", "", VAR_SWITCH, "", "0", \
	  "keep private buffers away from the engine") \
	X(shm_disable, "SHMEMDEV_SHM_DISABLE", "", VAR_SWITCH, "", "0", \
	  "reach the PEs of this host through the network too") \
	X(containers, "SHMEMDEV_CONTAINERS", "", VAR_SWITCH, "", "1", \
	  "containers that share the device are one host; with 0, each is a host of its own") \
	X(rdma_size, "SHMEMDEV_RDMA_SIZE", "", VAR_THRESHOLD, "", "16K", \
	  "transfers to other hosts of this size and up are one-sided; smaller ones are messages") \
	X(host_timeout, "SHMEMDEV_HOST_TIMEOUT", "", VAR_DURATION, "", "60s", \
	  "a host that does not answer for this long is lost") \
	X(survive, "SHMEMDEV_SURVIVE", "", VAR_SWITCH, "", "0", \
	  "a job that oshrun does not start itself goes on when it loses a PE or a host") \
	X(tuning, "SHMEMDEV_TUNING", "", VAR_TEXT, "", \
	  "~/.config/shmemdev/tuning, or else /etc/shmemdev/tuning", \
	  "the file of thresholds that shmemperf --tune has written, or off")
/* clang-format on */

struct var {
	bool set;
	uint64_t value; /* 0 if it is not set */
	char source[32]; /* the name that it was set under */
	char text[256];
};

struct vars {
#define VAR_MEMBER(member, ...) struct var member;
	VARIABLES(VAR_MEMBER)
#undef VAR_MEMBER
};

/* Threads may start jobs at once, and starting UCX changes the environment for a moment. */
extern pthread_mutex_t environment_lock;

/* Reads the environment. Returns false, and the reason in @error, for a bad value. */
bool vars_load(struct vars *vars, char *error, size_t size);

#define VARS_DEVICE_PATH_BYTES (sizeof(((struct var *)0)->text) + sizeof("/dev/shmem"))

/* The file that SHMEMDEV_DEVICE stands for */
void vars_device_path(const struct vars *vars, char path[VARS_DEVICE_PATH_BYTES]);

void vars_print(const struct vars *vars);

/* Says which variables of the environment look like ours, misspelt. */
void vars_warn_of_slips(void);

#endif
