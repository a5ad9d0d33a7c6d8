/* SPDX-License-Identifier: MIT */
/* The symmetric heap. All but the first three calls are collective over the living PEs. */
#ifndef SHMEMDEV_HEAP_H
#define SHMEMDEV_HEAP_H

#include "base/compiler.h"

void heap_open(const char *call);
void heap_report_leaks(const char *call);
void heap_close(void);

/* These return NULL on every PE, when any lacks the room (and one says so) or has died. */
void *heap_allocate(const char *call, size_t size, size_t align, bool zeroed);
void *heap_reallocate(const char *call, void *block, size_t size);
void heap_free(const char *call, void *block);

#endif
