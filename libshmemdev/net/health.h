/* SPDX-License-Identifier: MIT */
/*
 * Finds lost hosts. A broken connection is an event, but a cut link is only silence. So whatever
 * is sent is asked for an answer in the end, and each host also probes the next.
 */
#ifndef SHMEMDEV_HEALTH_H
#define SHMEMDEV_HEALTH_H

#include "net/link.h"

void health_open(void);
/* The job is ending in good order, so peers may go. */
void health_close(void);

/* With the lock: stops using @pe, and has the job ended shortly. */
void health_blame(int pe, const char *why);
/* With the lock: whether health_check() has become due before @deadline. */
bool health_is_alarmed(uint64_t deadline);

/* For the network's thread. It may end the job. Returns when to call it again. */
uint64_t health_check(uint64_t now);

#endif
