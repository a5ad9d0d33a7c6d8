/* SPDX-License-Identifier: MIT */
/* An engine serves the rings of shmemdev_ring.h: the module's does, or else our own code. */
#ifndef SHMEMDEV_ENGINE_H
#define SHMEMDEV_ENGINE_H

#include "base/compiler.h"
#include "shmemdev_ring.h"

struct ring {
	struct shmemdev_ring *index;
	struct shmemdev_desc *descs;
	struct shmemdev_completion *completions;
	uint32_t entries; /* a power of two, from 256 */
};

/* The calls that return int give a negative errno when they fail. */
struct engine {
	/* Sets @state, which the others are given. @fd is the backend's. */
	int (*open)(void **state, int fd, struct ring rings[SHMEMDEV_PRIORITIES]);
	/*
	 * The worker's body. It polls for @spin_ns before it sleeps, and returns when somebody may
	 * need waking: the conditions are those of SHMEMDEV_ENGINE_RUN.
	 */
	int (*run)(void *state, uint64_t spin_ns);
	/* Wakes run(), and with @to_return also makes it return. */
	int (*kick)(void *state, bool to_return);
	void (*close)(void *state);
};

extern const struct engine device_engine, thread_engine;

#endif
