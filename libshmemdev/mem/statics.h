/* SPDX-License-Identifier: MIT */
/* Makes the executable's globals and statics symmetric, by moving them into the job file. */
#ifndef SHMEMDEV_STATICS_H
#define SHMEMDEV_STATICS_H

#include "base/port.h"
#include "job/job.h"

enum statics_state {
	STATICS_ALONE, /* there was no other PE to share them with */
	STATICS_SHARED,
	STATICS_DLOPENED,
	STATICS_STATIC_LIBC,
	STATICS_FORKED,
	STATICS_NO_ROOM,
};

/* What a PE tells the others about its statics. */
struct statics_offer {
	enum statics_state state;
	uint64_t fingerprint;
	uint64_t inode, offset, span; /* of their file, and in it */
	int fd;
	int inbox_error; /* why @port has no inbox though it wanted one, or 0 */
	struct port_name port; /* where it takes the files of others, if not the job file */
};

/*
 * With no @file they get one of their own, where the job file is yet to be made. No other thread may
 * be writing statics: its writes would be lost. Returns false, with errno, if the process is left
 * without them and cannot go on.
 */
bool statics_share(const struct jobfile *file);

struct statics_offer statics_offer(void);

/* Opens the port of an @offer that is for statics_attach(). */
int statics_listen(struct job *job, const char *call, struct statics_offer *offer);
/* If not, statics_attach() takes zeros for it, so that a table of all PEs is hardly touched. */
bool statics_offer_matters(const struct job *job, int pe, const struct statics_offer *offer);
/* Maps the statics of all PEs that run our executable, and adds them to the job's segments. */
int statics_attach(struct job *job, const char *call, const struct statics_offer *offers);
void statics_detach(struct job *job);

/* Why PE @pe's statics are out of reach, or NULL */
const char *statics_obstacle(const struct job *job, int pe);
bool statics_same_program(const struct job *job, int pe);

/* Around fork(): a child gets a private copy, as it would without us. @job_file may hold them. */
void statics_before_fork(const struct jobfile *job_file);
void statics_in_parent(void);
/* Returns false if the child has no copy, so that it would change the parent's variables. */
bool statics_in_child(void);

#endif
