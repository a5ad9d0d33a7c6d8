/* SPDX-License-Identifier: MIT */
/* A timeout or a death that a routine cannot return: the program's handler decides, or the job ends. */
#ifndef SHMEMDEV_TROUBLE_H
#define SHMEMDEV_TROUBLE_H

#include "base/compiler.h"
#include "shmemdev/resilience.h"

void error_set_handler(shmemx_error_handler_t handler, void *arg);

/* These return only if the handler says to go on. @pe may be -1. */
COLD void error_timeout(const char *call, int pe, uint64_t waited, const char *message);
COLD void error_death(const char *call, int pe, uint64_t waited);

/* Prints the hang report. */
void error_report(void);

#endif
