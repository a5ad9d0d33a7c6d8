/* SPDX-License-Identifier: MIT */
/* What the library asks of a cluster's launcher. The PMIx plug-in provides it. */
#ifndef SHMEMDEV_LAUNCHER_H
#define SHMEMDEV_LAUNCHER_H

#include <stddef.h>

/* Those that return text give NULL, or why they failed. */
struct launcher_ops {
	const char *version;
	const char *(*open)(int *rank, int *npes);
	const char *(*allgather)(const void *mine, void *all, size_t bytes);
	void (*abort)(int status);
	void (*close)(void);
};

#endif
