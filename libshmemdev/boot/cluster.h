/* SPDX-License-Identifier: MIT */
/* The ways to start that can span hosts. Neither has a launcher of ours to make the job file. */
#ifndef SHMEMDEV_CLUSTER_H
#define SHMEMDEV_CLUSTER_H

#include <stdbool.h>
#include <stddef.h>

#include "shmemdev/cluster.h"

/* With self.rank, self.npes and boot->allgather at hand: finds the hosts, and sets self.job. */
void cluster_settle(const char *call);

/* Each _open() returns false if its way does not apply, and else sets self.rank and self.npes. */
bool pmix_is_offered(void);
bool pmix_open(const char *call);
void pmix_allgather(const char *call, const void *mine, void *all, size_t bytes);
void pmix_close(void);
/* Keeps the programs that this PE starts from taking its place. */
void pmix_disinherit(void);

void uid_make(const char *call, shmemx_uniqueid_t *id);
/* Has the next start use @id. */
void uid_choose(const shmemx_uniqueid_t *id, int rank, int npes);
bool uid_open(const char *call);
void uid_allgather(const char *call, const void *mine, void *all, size_t bytes);
void uid_close(void);

#endif
