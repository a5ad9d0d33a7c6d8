/* SPDX-License-Identifier: MIT */
/*
 * What a job file tells the PEs of one host, for those of several: the hooks of struct network.
 * They run when something is wrong, so none waits for long or relies on an answer.
 */
#ifndef SHMEMDEV_NEWS_H
#define SHMEMDEV_NEWS_H

#include "job/jobfile.h"

const struct jobfile *news_gather(void);
void news_of_end(enum shmemdev_end_kind kind, int status);

/* Once no answer can come any more */
void news_close(void);

#endif
