/* SPDX-License-Identifier: MIT */
/* The PEs' profiles, added up. All its text is printable UTF-8. */
#ifndef OSHRUN_DIGEST_H
#define OSHRUN_DIGEST_H

#include "base/clock.h"
#include "status/jobfile.h"

#define DIGEST_ENTRIES 512
#define DIGEST_SITES 12
#define DIGEST_NAME_BYTES (4 * PROFILE_NAME_BYTES)
/* In a shorter run, the PEs' start and end outweigh whatever else they wait for. */
#define DIGEST_SHORTEST_RUN (20 * MSEC)
/* Copying this much takes longer than making a small call. */
#define DIGEST_COPY_BYTES (4 * KIB)

struct pe_digest {
	uint64_t elapsed;
	uint64_t library, stalled; /* the second is a part of the first */
	uint64_t queued; /* ready to run but with no CPU, which can be a part of any other time */
	uint64_t small; /* in routines that mostly made small puts and gets */
	uint64_t waited_for; /* by the others */
	uint64_t bytes;
};

struct entry_digest {
	char name[DIGEST_NAME_BYTES];
	struct profile_entry sum;
};

struct site_digest {
	struct site site;
	char routine[DIGEST_NAME_BYTES];
	uint64_t time;
	struct site_words place;
};

struct digest {
	const struct jobfile *job;
	const struct profile_plan *plan;
	char *records;
	char command[512];
	int npes;
	struct pe_digest *pes, total;
	uint64_t longest; /* of the PEs' elapsed times */
	int straggler; /* or -1 */
	uint64_t imbalance; /* the others' stalls that are the straggler's own doing */
	bool knows_queued, many_hosts;
	uint32_t cpus, neighbours; /* of the machine with the fewest CPUs for each PE */
	/* Routines and regions, and call sites: those with the most time first */
	struct entry_digest *entries;
	int nr_entries;
	struct site_digest *sites;
	int nr_sites;
	uint64_t remote_bytes; /* between NUMA nodes */
	uint64_t heap_peak;
	uint64_t traced, dropped, unchosen; /* events of the trace */
	uint64_t clock_error; /* how far its times can be from those of PE 0's clock */
};

void digest_make(struct digest *digest, const struct jobfile *job, const struct profile_plan *plan,
		 char *records, char **command);
void digest_free(struct digest *digest);

static inline struct profile *digest_record(const struct digest *digest, int pe)
{
	return (struct profile *)(digest->records + (size_t)pe * digest->plan->stride);
}

static inline double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static inline uint64_t less(uint64_t time, uint64_t part)
{
	return time - min_u64(time, part);
}

/* Whether the routine's time can be put down to its small calls */
static inline bool is_small_transfer(const struct profile_entry *entry)
{
	return entry->kind <= PROFILE_GET && entry->small_calls &&
	       entry->small_calls >= entry->calls / 2 &&
	       entry->bytes <= DIGEST_COPY_BYTES * entry->calls;
}

/* By how much the other PEs stalled longer than @pe, in all */
uint64_t digest_excess(const struct digest *digest, int pe);

/* The time below which @share of an entry's calls ended, to within a factor of two. */
uint64_t digest_quantile(const struct profile_entry *entry, double share);

#endif
