/* SPDX-License-Identifier: MIT */
/* A job's life, and what it does as a whole. Those that return int give 0 or JOB_FAILED. */
#ifndef SHMEMDEV_CORE_CORE_H
#define SHMEMDEV_CORE_CORE_H

#include "mem/statics.h"
#include "shmemdev/defs.h"

/* These follow a join, in this order. The first has the last of the boot's allgathers. */
int job_open(struct job *job, const char *call, bool threaded);
void job_run(struct job *job, const char *call);
/* After a barrier, so that loading does not count as imbalance */
int job_start_profile(struct job *job, const char *call);
/* Waits for all that is open, and for the other PEs. */
int job_finish(struct job *job, const char *call);
void job_close(struct job *job, const char *call);

/* A nested start can raise the thread level, which decides how active sets synchronise. */
int job_start_again(struct job *job, const char *call, bool threaded);

/*
 * In exchange.c: settles what all PEs must have alike. Sets @offers to each PE's statics, for
 * free(), and @barrier to PE 0's choice.
 */
int job_exchange(struct job *job, const char *call, bool threaded, struct statics_offer **offers,
		 enum barrier_choice *barrier);

/* In tuning.c: what PE 0 has found, which the exchange tells the others between these two */
struct tuning_news {
	bool taken, for_any, complained;
} tuning_read(struct job *job);
/* Only a job that has a file pays for an allgather here. */
int tuning_agree(struct job *job, const char *call, struct tuning_news news);
/* These hand the values to the layers that keep their own. The second needs the window. */
void tuning_apply_to_waits(struct job *job);
void tuning_apply_to_copies(struct job *job);
/* NULL, or why setting @index has no effect on this PE */
const char *tuning_idleness(const struct job *job, int index);
/* Collective. Returns -1 for an @index or a @value that is out of range. */
int tuning_change(struct job *job, const char *call, int index, uint64_t value);

/* In info.c: what SHMEM_VERSION and SHMEM_INFO print */
void info_at_start(struct job *job);
void info_at_end(const struct job *job);

/*
 * In progress.c: the thread that advances non-blocking collectives and messages while the program
 * is elsewhere. The kick follows the start of one, and the first kick starts the thread.
 */
int progress_open(struct job *job, const char *call);
int progress_kick(struct job *job, const char *call);
void progress_close(struct job *job);

/* In recovery.c. The first is a barrier of the living, whoever dies. The second may return -1. */
int recovery_meet(struct job *job, const char *call, bool finalizing);
int recovery_shrink(struct job *job, const char *call, shmem_team_t *survivors);

/* In survival.c: from here on, the job outlives its PEs by their own agreement. */
int survival_begin(struct job *job, const char *call);

/* In breakpoint.c */
int breakpoint_hold(struct job *job, const char *call);

#endif
