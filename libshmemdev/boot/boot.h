/* SPDX-License-Identifier: MIT */
/*
 * How PEs learn who they are and reach each other before there is a heap. Joining sets a job's
 * rank, size, hosts, job file and boot operations. Each of these returns 0 or JOB_FAILED.
 */
#ifndef SHMEMDEV_BOOT_BOOT_H
#define SHMEMDEV_BOOT_BOOT_H

#include "job/job.h"
#include "plugin/launcher.h"
#include "plugin/wire.h"

/* Opens oshrun's job file for the process's own job, if there is one. Returns whether it did. */
bool boot_probe(struct job *job);

/* Joins by @attr's unique id if that is not NULL, and else under oshrun or another launcher, or alone. */
int boot_join(struct job *job, const char *call, const shmemx_init_attr_t *attr);

/* Checks the place that a caller gives this PE, and takes it. */
int boot_set_rank(struct job *job, const char *call, int rank, int npes);
/* Then joins any job whose PEs have an allgather, in job->boot. */
int boot_join_by_allgather(struct job *job, const char *call);

/*
 * In rounds.c: a communicator has that allgather between these two. The second is a barrier, also
 * follows any failure, and returns the same on all members.
 */
int rounds_open(struct job *job, const char *call);
int rounds_close(struct job *job, const char *call);

/*
 * In table.c: job_allgather() for a table that is only read, once the PEs have their job file. Across
 * hosts there is one copy in each file. NULL after an error; the second call takes that too.
 */
const void *table_gather(struct job *job, const char *call, const void *mine, size_t each);
void table_release(struct job *job, const void *entries);

/* Also after a join that has failed */
void boot_leave(struct job *job);

/* Whether another launcher than oshrun has started this process, even one that cannot be served */
bool launcher_is_seen(void);
int launcher_join(struct job *job, const char *call);
/* Keeps the programs that this PE starts from taking its place. */
void launcher_disinherit(void);
/* Keeps the connection past shmem_finalize, for a program that could yet load an MPI. */
void launcher_stay(void);
/* As the process exits, if it is still connected */
void launcher_disconnect(void);

extern const struct launcher_ops pmi_launcher, torchrun_launcher;

enum mpi_state {
	MPI_ABSENT,
	MPI_LOADED,
	MPI_RUNNING,
	MPI_FINALIZED,
} mpi_state(void);
void mpi_end(void);

struct meeting;

extern const struct wire_ops local_wire, any_wire;

bool any_wire_has_network(const struct wire *wire);
/* Opens a wire of UCX: on the worker of @sibling, which has one, or with NULL on a new worker. */
struct wire *any_wire_network_beside(struct job *job, const char *call, const struct wire *sibling,
				     struct wire_events *events, const struct wire_ops **ops);
/* Adds such a wire, if it is needed to reach the address @hub or, with NULL, to be reached by anyone. */
int any_wire_prepare(struct job *job, const char *call, struct wire *wire,
		     const struct wire *sibling, const void *hub);
/* For a forked child, which must leave UCX alone */
void any_wire_drop_device(struct wire *wire);

int uid_make(struct job *job, const char *call, shmemx_uniqueid_t *id, bool any_host);
/* Frees what uid_make() has taken for an id from which this process will not start. */
void uid_withdraw(const shmemx_uniqueid_t *id);
/* For a job that has its rank. NULL after an error. */
struct meeting *uid_open(struct job *job, const char *call, const shmemx_uniqueid_t *id);
int uid_allgather(struct job *job, const char *call, struct meeting *meeting, const void *mine,
		  void *all, size_t bytes);
/* A wire for the job's traffic: at the address that its id uses, if there is one. NULL after an error. */
struct wire *uid_open_wire(struct job *job, const char *call, struct wire_events *events,
			   const struct wire_ops **ops);
void uid_close(struct meeting *meeting);
/* In a forked child, which can then start from an id that its parent has made */
void uid_forget_parent(void);

#endif
