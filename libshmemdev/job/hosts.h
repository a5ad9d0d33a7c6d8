/* SPDX-License-Identifier: MIT */
/*
 * Which PEs share memory. A PE's number counts through the whole job and names its status record.
 * Its seat counts within its host, and places its heap and sync blocks in that host's window.
 * Under SHMEMDEV_SHM_DISABLE each PE is a host of its own.
 */
#ifndef SHMEMDEV_HOSTS_H
#define SHMEMDEV_HOSTS_H

#include "job/self.h"

struct host {
	int first; /* the PE in seat 0 */
	int local_size;
};

struct hosts {
	int count;
	int neighbours; /* PEs under our kernel, with which we share CPUs and memory */
	/* Both are NULL on one host. */
	struct host *host;
	struct host_seat {
		int host, number;
	} * seat;
};

extern HIDDEN struct hosts hosts;

/* PEs with equal @ids share a host. With NULL, all do. */
void hosts_assign(const char *call, const uint64_t *ids);

static inline bool hosts_are_many(void)
{
	return unlikely(hosts.seat);
}

/* Hosts are numbered in the order of their first PEs. */
static inline int host_of(int pe)
{
	return hosts.seat ? hosts.seat[pe].host : 0;
}

static inline int local_rank_of(int pe)
{
	return hosts.seat ? hosts.seat[pe].number : pe;
}

static inline struct host host_around(int pe)
{
	return hosts.seat ? hosts.host[host_of(pe)] : (struct host){ 0, self.npes };
}

static inline bool pe_is_remote(int pe)
{
	return host_of(pe) != host_of(self.rank);
}

/* Whether @pe has another job file, so that its record in ours stays empty. */
static inline bool pe_is_elsewhere(int pe)
{
	return load_relaxed(&self.job.head->pe[pe].status.state) == SHMEMDEV_PE_ELSEWHERE;
}

/* For messages */
static inline const char *host_name(int pe)
{
	return *self.job.head->pe[pe].host ? self.job.head->pe[pe].host : "this host";
}

#endif
