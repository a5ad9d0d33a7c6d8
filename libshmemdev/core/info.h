/* SPDX-License-Identifier: MIT */
/* What SHMEM_VERSION and SHMEM_INFO print. PE 0 speaks for the job. */
#ifndef SHMEMDEV_INFO_H
#define SHMEMDEV_INFO_H

void info_at_start(void);
void info_at_end(void);

#endif
