/* SPDX-License-Identifier: MIT */
/*
 * What a profiled PE records in the job file, where the launcher finds it however the PE ends. It
 * is a part of JOBFILE_LAYOUT. Times are nanoseconds of CLOCK_MONOTONIC.
 */
#ifndef SHMEMDEV_PROFILE_LAYOUT_H
#define SHMEMDEV_PROFILE_LAYOUT_H

#include "base/compiler.h"
#include "base/site.h"

/* Across hosts, the launcher names a folder here. Each PE leaves its record there, by its number. */
#define PROFILE_FOLDER_VARIABLE "SHMEMDEV_PROFILE_FOLDER"

/* If this is set too, each record has the trace's events. */
#define PROFILE_TRACE_VARIABLE "SHMEMDEV_PROFILE_TRACE"

/* A profile has a link for each pair of PEs. */
#define PROFILE_MAX_PES 4096
#define PROFILE_EVENTS (256 * KIB) /* of one PE */
#define PROFILE_EVENT_BYTES (512 * MIB) /* of all */
#define PROFILE_ROUTINES 128
#define PROFILE_REGIONS 128
#define PROFILE_SITES 512
#define PROFILE_FILES 16
#define PROFILE_NAME_BYTES 64
/* Bucket n counts times from 2^n to just under 2^(n + 1) ns, and the last all longer ones. */
#define PROFILE_BUCKETS 36
#define PROFILE_SMALL_BYTES 256

enum profile_kind {
	PROFILE_PUT,
	PROFILE_GET,
	PROFILE_ATOMIC,
	PROFILE_COLLECTIVE,
	PROFILE_OTHER,
	PROFILE_REGION,
	PROFILE_KINDS
};

/* A routine or a region. The last of each table stands for all that found no room. */
struct profile_entry {
	char name[PROFILE_NAME_BYTES];
	uint64_t kind;
	uint64_t calls, small_calls, bytes;
	uint64_t time, stalled;
	uint64_t histogram[PROFILE_BUCKETS];
};

struct profile_site {
	uint64_t time; /* 0 if it is unused */
	uint32_t entry;
	uint8_t depth, gap; /* as in struct site */
	uint8_t files[SITE_DEPTH];
	uint64_t offsets[SITE_DEPTH];
};

/* Towards one other PE */
struct profile_link {
	uint64_t operations, bytes;
	uint64_t waited;
};

struct profile_event {
	uint64_t began, time; /* @began is written last */
	uint64_t bytes;
	int32_t pe; /* or -1 */
	uint16_t entry, thread;
};

/* A link for each PE follows it, and then the trace's events. */
struct profile {
	uint64_t began; /* 0 unless it is between shmem_init and shmem_finalize */
	uint64_t elapsed; /* in earlier such stretches */
	uint64_t heap_peak;
	uint64_t queued; /* its threads that call the library were ready to run, and had no CPU */
	uint32_t knows_queued; /* the kernel accounts for that */
	uint32_t cpus, neighbours; /* the CPUs of its machine's PEs, and those PEs */
	uint32_t hosts;
	uint64_t events; /* also those that found no room */
	uint64_t unchosen; /* events that the trace was not to have */
	uint64_t full_after; /* when the first found no room, as SHMEMDEV_TRACE_FROM counts */
	uint64_t durations[PROFILE_BUCKETS]; /* of @events */
	struct profile_entry entries[PROFILE_ROUTINES + PROFILE_REGIONS];
	struct profile_site sites[PROFILE_SITES];
	char files[PROFILE_FILES][SITE_PATH_BYTES]; /* the first is the executable */
	struct profile_link links[];
};

/* Two clocks at one moment, to within @error. All are 0 if it was never taken. */
struct clock_reading {
	uint64_t ours, theirs, error;
};

/* No cover of an earlier layout begins with it. */
#define PROFILE_MARK (UINT64_C(0x70726f66) << 32 | JOBFILE_LAYOUT)

/* In a launcher's folder, it comes before the PE's record. */
struct profile_cover {
	uint64_t mark; /* PROFILE_MARK */
	uint32_t npes;
	uint32_t timekeeper; /* the first PE of its host */
	/* A timekeeper's clock against that of PE 0, as the profile begins and as it ends */
	struct clock_reading readings[2];
};

/* In the job file's head. With no @offset, the launcher wants no profile. */
struct profile_plan {
	uint64_t offset; /* of PE 0's, which the others follow at @stride */
	uint64_t stride;
	uint64_t most_events;
};

/* In each PE's record, for the others to tell whom they have waited for */
struct profile_clues {
	CACHE_ALIGNED uint32_t waits; /* its threads that wait on memory */
	uint32_t last_writer; /* 1 + the PE that wrote to it meanwhile */
	struct {
		uint64_t key, time;
	} arrivals[4]; /* at its latest collectives */
};

static inline uint64_t profile_most_events(int npes)
{
	return min_u64(PROFILE_EVENT_BYTES / sizeof(struct profile_event) / (uint64_t)npes,
		       PROFILE_EVENTS);
}

static inline size_t profile_bytes(int npes, uint64_t events)
{
	return sizeof(struct profile) + (size_t)npes * sizeof(struct profile_link) +
	       events * sizeof(struct profile_event);
}

static inline struct profile_event *profile_events(struct profile *profile, int npes)
{
	return (struct profile_event *)&profile->links[npes];
}

#endif
