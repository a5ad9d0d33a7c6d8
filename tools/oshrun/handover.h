/* SPDX-License-Identifier: MIT */
/* A job on other hosts, or one that uses MPI, is started by an installed launcher that speaks PMIx. */
#ifndef OSHRUN_HANDOVER_H
#define OSHRUN_HANDOVER_H

#include "options.h"

/* These note a word for that launcher, and a variable for the PEs, in case there is one. */
void handover_add(const char *word);
void handover_export(const char *variable);

/* Exits if neither that launcher nor oshrun can start the job. */
bool handover_is_needed(const struct options *options);

/* Makes that launcher's command, or exits if an option cannot be passed on. */
void handover_prepare(const struct options *options);
/* The supervisor's whole life: runs it, with the signals that come on @link. Returns the status. */
int handover_run(int link);

#endif
