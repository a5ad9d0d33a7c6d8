/* SPDX-License-Identifier: MIT */
/* Holds all PEs at one point, for a debugger. */
#ifndef SHMEMDEV_BREAKPOINT_H
#define SHMEMDEV_BREAKPOINT_H

void breakpoint_hold(const char *call);

#endif
