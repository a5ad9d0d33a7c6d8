/* SPDX-License-Identifier: MIT */
/* The members of a published wait, in either form of &shmemdev_status_wait.members. */
#ifndef SHMEMDEV_MEMBERS_H
#define SHMEMDEV_MEMBERS_H

#include <stdbool.h>

#include "shmemdev_status.h"

/* Fills a wait's members, which start as zeros. @run starts as 0 too. */
struct member_writer {
	struct shmemdev_status_wait *wait;
	int npes; /* of the job */
	int run;
};

void members_add(struct member_writer *writer, int pe);
bool members_have(const struct shmemdev_status_wait *wait, int npes, int pe);

#endif
