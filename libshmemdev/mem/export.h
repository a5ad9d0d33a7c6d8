/* SPDX-License-Identifier: MIT */
/* Exports pages of our own heap through the device. */
#ifndef SHMEMDEV_EXPORT_H
#define SHMEMDEV_EXPORT_H

#include <stddef.h>

/* A bad range fails the job. Returns a descriptor, or says why not and returns a negative errno. */
int export_dmabuf(const char *call, void *address, size_t bytes);

#endif
