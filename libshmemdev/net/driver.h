/* SPDX-License-Identifier: MIT */
/*
 * Who drives the network. A thread of the program's does while it waits, which saves waking
 * another. At all other times the network's own thread does, asleep on the wire's descriptor.
 */
#ifndef SHMEMDEV_DRIVER_H
#define SHMEMDEV_DRIVER_H

#include "net/link.h"

void driver_open(const char *call);
void driver_close(void);

/* With the lock: starts a link's sends now, or within a moment. */
void driver_start(struct link *link);
void driver_hold(struct link *link);
/* With the lock: has the thread look at the links again. */
void driver_rouse(void);

/* The hooks of struct network */
bool driver_poll(void);
void driver_doze(bool asleep);

#endif
