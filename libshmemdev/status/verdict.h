/* SPDX-License-Identifier: MIT */
/* Decides, for a launcher, when a job is over, with which status, and who is to blame. */
#ifndef SHMEMDEV_VERDICT_H
#define SHMEMDEV_VERDICT_H

#include <stdbool.h>

#include "status/jobfile.h"

struct verdict {
	bool over; /* end every PE that still runs */
	bool outlived; /* @text tells of a death that the job goes on after */
	int status; /* what the launcher returns, as far as is known */
	int recheck_ms; /* ask again after this long, if no PE ends first */
	char text[512]; /* if not empty, print it as one line; it is given once */
};

struct judge;

struct judge *judge_create(const struct jobfile *job);
void judge_destroy(struct judge *judge);

/* Records that the process started for @rank ended, with @wstatus as waitpid() gave it. */
void judge_reaped(struct judge *judge, int rank, int wstatus);

/* Call after each judge_reaped() and at each recheck. Once over, the status no longer changes. */
void judge_decide(struct judge *judge, struct verdict *verdict);

#endif
