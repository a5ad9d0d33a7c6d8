/* SPDX-License-Identifier: MIT */
/* The hang report: who waits for what, and what those who do not are doing. */
#ifndef SHMEMDEV_HANG_H
#define SHMEMDEV_HANG_H

#include "status/jobfile.h"

/*
 * Where oshrun has handed the job to another launcher, it sets this variable, and asks PE 0 for the
 * report by this signal. The launcher sends it to every process, which ignores it by default.
 */
#define REPORT_VARIABLE "SHMEMDEV_REPORT_ON_SIGNAL"
#define REPORT_SIGNAL SIGURG

typedef void hang_print(void *arg, const char *line);

/* Gives @print each line, with no prefix or newline. PEs in the same state share a line. */
void hang_report(const struct jobfile *job, hang_print *print, void *arg);

/*
 * Appends whom @wait is for, as in "; PE 2 has not arrived", where that can be told.
 * Returns the first PE that it names, or -1.
 */
int hang_blame(const struct jobfile *job, const struct shmemdev_status_wait *wait, char *text,
	       size_t size);

/* Whether a PE of this host has its process id in another PID namespace than the caller's */
bool hang_pid_is_foreign(const struct jobfile *job, int record);

#endif
