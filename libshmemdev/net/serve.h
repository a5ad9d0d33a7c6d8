/* SPDX-License-Identifier: MIT */
/* The target's side: carries out other PEs' orders with this CPU, and so atomically to its PEs. */
#ifndef SHMEMDEV_SERVE_H
#define SHMEMDEV_SERVE_H

#include "net/link.h"

/* The wire's event */
void serve_message(const void *data, size_t bytes);

#endif
