/* SPDX-License-Identifier: MIT */
/* Agrees on a backend and a heap size, and maps the heaps and the teams' sync blocks. */
#ifndef SHMEMDEV_WINDOW_H
#define SHMEMDEV_WINDOW_H

#include "job/hosts.h"
#include "mem/backend.h"

#define SYNC_BLOCK_BYTES (8 * KIB)
#define MAILBOX_BYTES 512 /* for each pair of PEs, in each direction */
#define SYNC_BLOCKS 1030 /* for each PE */

struct window {
	char *heap; /* our own */
	size_t heap_size;
	size_t heap_align; /* an alignment that the heap has on every PE */
	bool one_address; /* @heap is the same on every PE */
	bool size_was_set; /* by SHMEM_SYMMETRIC_SIZE */
	int node; /* where our heap's pages are asked to be, or -1 */
	int device_error; /* why the backend is not the device, as a negative errno, or 0 */
	const struct backend *backend;
	char *all; /* the heaps of this host's PEs, by their local_size */
	char *sync;
};

extern HIDDEN struct window window;

/* Both are collective. */
void window_open(const char *call);
void window_close(const char *call);

static inline char *window_heap_of(int pe)
{
	return window.all + (size_t)local_rank_of(pe) * window.heap_size;
}

/* Where in its own host's @sync a PE has a block */
size_t window_sync_offset(int pe, int slot);
void *window_sync_block(int pe, int slot);
/* Every host has one for each pair of the whole job, at the same distance from the first. */
void *window_mailbox(int from, int to);

#endif
