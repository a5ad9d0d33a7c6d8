/* SPDX-License-Identifier: MIT */
/* A backend provides the window: one sparse file with the heaps of a host's PEs at a stride. */
#ifndef SHMEMDEV_BACKEND_H
#define SHMEMDEV_BACKEND_H

#include "base/compiler.h"
#include "shmemdev.h"

/* What a host's first PE makes, and the others attach to. */
struct window_key {
	uint64_t stride;
	uint64_t offset; /* of the first heap in the file */
	uint8_t token[SHMEMDEV_TOKEN_SIZE];
};

/* The calls that return int give a negative errno when they fail. */
struct backend {
	const char *name;
	/* The largest window that it can make. */
	uint64_t (*room)(void);
	/* On the first PE: fills in the rest of a key whose stride is set. */
	int (*create)(struct window_key *key);
	/* On every PE: returns the descriptor to map. */
	int (*attach)(const struct window_key *key);
	/* On every PE, once none uses the window. */
	void (*detach)(const struct window_key *key);
	int (*set_pinned)(void *address, size_t bytes, bool pinned);
};

extern const struct backend memfd_backend, device_backend;

/* The device backend works between these two. */
int device_open(void);
void device_close(void);
int device_fd(void);
unsigned int device_dma_channels(void);
bool device_allows_huge_pages(void);

/* The path that SHMEMDEV_DEVICE names, and what to do about @err from opening it. */
const char *device_path(void);
const char *device_remedy(int err);

#endif
