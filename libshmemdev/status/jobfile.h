/* SPDX-License-Identifier: MIT */
/*
 * The job file: one anonymous, sparse file that the launcher and all PEs of a host share. It
 * starts with the status layout, which has a record for each of those PEs. PEs reserve the rest for
 * statics, sync blocks, memfd heaps and tables of the whole job.
 *
 *	| head | records | their PEs' numbers | a place for each PE of the job | the hosts' names | ...
 *
 * Linked into both the library and oshrun, so nothing here may touch the library's state.
 */
#ifndef SHMEMDEV_JOBFILE_H
#define SHMEMDEV_JOBFILE_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bell.h"
#include "base/machine.h"
#include "shmemdev_status.h"
#include "status/profile_layout.h"

/* The launcher sets this variable, for each PE, to the text from jobfile_locator(). */
#define JOBFILE_VARIABLE "SHMEMDEV_JOB"
#define JOBFILE_LOCATOR_MAX 96
#define JOBFILE_MAX_PES SHMEMDEV_STATUS_MAX_PES /* that share one file */
#define JOB_MAX_PES SHMEMDEV_STATUS_MAX_JOB_PES

#define JOBFILE_LOCK_BELLS 64
#define JOBFILE_MAIL_BYTES 320
#define JOBFILE_HOST_BYTES 64
#define JOBFILE_ERROR_BYTES 1000

/*
 * What the PEs need to find each other lies between the status records. It is no ABI: a library
 * refuses a file of another JOBFILE_LAYOUT, so raise that with any change that moves a member.
 */
#define JOBFILE_LAYOUT 10

struct jobfile_pe {
	struct shmemdev_status_pe status;
	struct locality locality; /* the PE finds it, unless the launcher simulates a machine */
	char host[JOBFILE_HOST_BYTES]; /* its name, unless oshrun made the file */
	struct bell bell;
	struct profile_clues clues;
	CACHE_ALIGNED uint64_t rounds; /* bootstrap rounds that this rank has entered */
	uint64_t summons; /* the last of them that all hosts are to know of */
	uint64_t abandoned; /* how much of its table of abandoned tickets has been used */
	uint32_t callers[SITE_DEPTH]; /* in checked mode, site_offsets() of its latest wait */
	uint32_t closed; /* it no longer uses its communicator's memory */
	char error[JOBFILE_ERROR_BYTES]; /* why it has ended the job */
	union { /* A job file that carries bootstrap rounds has oshrun to declare its deaths. */
		char mail[2][JOBFILE_MAIL_BYTES];
		uint64_t vote[JOBFILE_MAIL_BYTES / 4]; /* see net/ballot.c */
	};
};

/* All that a file keeps of each PE of the job, whatever its host */
struct jobfile_place {
	uint32_t host; /* which of the names */
	uint32_t departure; /* see job/departure.c */
	uint32_t death, rounds; /* of a PE that has no record here, as far as we have heard */
};

struct jobfile_head {
	struct shmemdev_status status;
	CACHE_ALIGNED uint32_t layout;
	uint32_t hosts;
	uint32_t departures; /* how many PEs have one */
	cpu_set_t cpus; /* those that the launcher may use */
	struct profile_plan profile;
	uint64_t reserved; /* the end of the last reservation */
	uint64_t arrivals; /* at bootstrap rounds, over the job's life */
	uint64_t tables, table_offset; /* see boot/table.c */
	/* A bootstrap round, and below it the deaths settled after that round */
	uint64_t agreement;
	uint32_t summoned; /* the highest @summons of any PE, on any host */
	CACHE_ALIGNED uint64_t abandoned; /* tickets: at least as many as all PEs have */
	struct bell boot_bell;
	struct bell lock_bells[JOBFILE_LOCK_BELLS];
	struct jobfile_pe elsewhere; /* stands in for every PE that has no record here */
	struct jobfile_pe records[];
};

struct jobfile {
	int fd; /* close-on-exec: a launcher clears that flag in each PE */
	uint64_t device, inode; /* of that file: a program may close the descriptor, and reuse it */
	int npes, records, hosts; /* PEs of the job, those of them that have a record, and names */
	int creator; /* in the process that made it: its id */
	struct jobfile_head *head;
	uint32_t *ranks; /* each record's PE, in rising order; NULL if every PE has a record */
	struct jobfile_place *places; /* these two are NULL in a private copy */
	char (*names)[JOBFILE_HOST_BYTES];
	/* NULL, or for each record a private copy: see report.h */
	struct shmemdev_status_more_waits **more;
};

static inline int jobfile_rank(const struct jobfile *job, int record)
{
	return job->ranks ? (int)(job->ranks[record] % (uint32_t)job->npes) : record;
}

/* The number of PE @pe's record, or -1 */
__attribute__((pure)) int jobfile_find(const struct jobfile *job, int pe);

static inline struct jobfile_pe *jobfile_record(const struct jobfile *job, int pe)
{
	int record = job->ranks ? jobfile_find(job, pe) : pe;

	return record < 0 ? &job->head->elsewhere : &job->head->records[record];
}

/* How many PEs the job of @status has, or 0 if @fd holds no status layout that we can read */
int jobfile_count_pes(int fd, const struct shmemdev_status *status);

/* These return 0 or a negative errno. */
int jobfile_create(struct jobfile *job, int npes);
/* For @records of the job's PEs. The caller fills in @ranks, @places and @names. */
int jobfile_create_part(struct jobfile *job, int npes, int records, int hosts);
int jobfile_open(struct jobfile *job, const char *locator, int *rank);
int jobfile_adopt(struct jobfile *job, int fd, uint64_t id); /* it takes @fd, even if it fails */
int jobfile_reserve(struct jobfile *job, uint64_t bytes, uint64_t align, uint64_t *offset);

/* Frees a reservation's memory and, if it was the last, its place in the file. */
void jobfile_unreserve(struct jobfile *job, uint64_t offset, uint64_t bytes);

/* The most that a reservation aligned to @align can have under RLIMIT_FSIZE. */
uint64_t jobfile_room(const struct jobfile *job, uint64_t align);

/* Makes @rank the PE that ends the job; false if another was first. */
bool jobfile_claim_end(struct jobfile *job, int rank, enum shmemdev_end_kind kind, int status);

void jobfile_locator(const struct jobfile *job, int rank, char locator[JOBFILE_LOCATOR_MAX]);
/*
 * For PEs that have lost their descriptor, a launcher listens on a socket (or gets a negative errno),
 * and serves one of them whenever that is readable.
 */
int jobfile_listen(const struct jobfile *job);
void jobfile_serve(const struct jobfile *job, int listener);

bool jobfile_has_descriptor(const struct jobfile *job);
void jobfile_close(struct jobfile *job);

/*
 * Ties the job's life to the calling thread: when it dies, however it dies, every PE that is
 * inside shmem_init..shmem_finalize flushes its output and exits. Call it before starting PEs.
 */
void jobfile_hold(struct jobfile *job);

/* Tells those same PEs to flush their output and exit now. */
void jobfile_release(struct jobfile *job);

#endif
