/* SPDX-License-Identifier: MIT */
/*
 * The names of non-blocking collectives and messages, which share shmemx_request_t with the rings'
 * tickets. One that is done leaves nothing behind, unless it has an error to tell.
 */
#ifndef SHMEMDEV_OUTCOME_H
#define SHMEMDEV_OUTCOME_H

#include "base/compiler.h"

#define NAME_COLLECTIVE ((uint64_t)1 << 63)
#define NAME_MESSAGE ((uint64_t)1 << 62)
/* The bits between a name's serial number and its kind are for its maker. */
#define NAME_SERIAL_BITS 48

/* @high are the bits above the serial number. Of two names, the later has the greater number. */
uint64_t name_make(uint64_t high);
bool name_was_made(uint64_t name);

/* Keeps an @error other than 0 until it is taken. */
void outcome_record(const char *call, uint64_t name, int error);
int outcome_take(uint64_t name);
void outcomes_close(void);

#endif
