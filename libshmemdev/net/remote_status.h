/* SPDX-License-Identifier: MIT */
/*
 * What a job file tells the PEs of one host, for those of several: the hooks of struct network.
 * They run when something is wrong, so none waits for long or relies on an answer.
 */
#ifndef SHMEMDEV_NEWS_H
#define SHMEMDEV_NEWS_H

#include "status/jobfile.h"

const struct jobfile *remote_status_gather(void);
void remote_status_announce_end(enum shmemdev_end_kind kind, int status);

/* Once no answer can come any more */
void remote_status_close(void);

#endif
