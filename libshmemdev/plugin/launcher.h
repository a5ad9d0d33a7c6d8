/* SPDX-License-Identifier: MIT */
/* What the library asks of a cluster's launcher. See boot/launcher.c. */
#ifndef SHMEMDEV_LAUNCHER_H
#define SHMEMDEV_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct launch {
	uint64_t timeout; /* given: of each wait in nanoseconds, or 0 */
	int rank, npes;
	bool one_host; /* false where the launcher does not say */
};

/* Those that return text give NULL, or why they failed. */
struct launcher_ops {
	const char *version;
	const char *(*open)(struct launch *launch);
	/* Gives all processes the unique id of rank 0. It is called once at most. */
	const char *(*broadcast)(void *data, size_t bytes);
	/* It may be NULL. So may @all, in a process that only gives its part. */
	const char *(*allgather)(const void *mine, void *all, size_t bytes);
	void (*abort)(int status); /* or NULL */
	void (*close)(void); /* or NULL */
};

#endif
