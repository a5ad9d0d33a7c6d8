/* SPDX-License-Identifier: MIT */
/*
 * A communicator's space in GPU memory. Each member reserves one window of addresses, which has the
 * memory of all members at a stride. So a kernel finds a peer's copy by arithmetic alone.
 *
 *	window + rank * stride:   | heap: piece, piece, ... (unmapped) | attached buffers |
 *
 * A piece is one allocation of each member, whose descriptor it passes to the others on its host.
 * Where the GPUs cannot map each other, the one piece is a memfd that is registered with the driver.
 * The places of members on other hosts stay empty: see remote.c.
 * No CPU ever loads from the window. What returns int gives 0 or JOB_FAILED.
 */
#ifndef SHMEMDEV_GPU_SPACE_H
#define SHMEMDEV_GPU_SPACE_H

#include "base/port.h"
#include "gpu/watcher.h"
#include "mem/gpu_ranges.h"

struct gpu_member {
	struct gpu_facts facts;
	struct port_name port;
	size_t bytes; /* that it has asked for */
};

struct gpu_piece {
	struct gpu_piece *next;
	size_t offset, bytes;
	uint64_t mapped; /* a bit for each member */
};

struct gpu_space {
	struct job *job;
	/* The job whose error and hang report the program sees: @job, or the one that owns it */
	struct job *voice;
	const struct gpu_ops *ops;
	struct gpu *gpu;
	struct gpu_member *members;
	struct port port;
	shmemx_gpu_view_t view;
	size_t granule;
	size_t size, committed; /* of the heap */
	struct allocator *heap, *attachments;
	struct gpu_piece *pieces;
	struct gpu_range range;
	struct gpu_watcher watcher;
};

#define gpu_fail(space, ...) job_fail((space)->voice, __VA_ARGS__)

static inline char *gpu_base(const struct gpu_space *space, int rank)
{
	return space->view.window + (size_t)rank * space->view.stride;
}

/* In space.c. These are collective. @exit ends the process for a kernel that asks, or is NULL. */
int gpu_open(struct job *job, const char *call, size_t bytes, void (*exit)(int status));
/* The next two return NULL on all members if one has no room, and after an error. */
void *gpu_allocate(struct gpu_space *space, const char *call, size_t size, size_t align,
		   bool zeroed);
void *gpu_attach(struct gpu_space *space, const char *call, void *buffer, size_t bytes);
int gpu_free(struct gpu_space *space, const char *call, void *block);
int gpu_detach(struct gpu_space *space, const char *call, void *address);

/* In pieces.c. All but the last two are collective. */
int gpu_allgather(struct gpu_space *space, const char *call, const void *mine, void *all,
		  size_t bytes);
/*
 * Maps new memory of each member at @offset, or with @attaches its @buffer. Returns 0, JOB_FAILED,
 * or on all members 1; one of them then has the reason in @why, and the others an empty string.
 */
#define GPU_WHY_BYTES 300
int gpu_add_piece(struct gpu_space *space, const char *call, size_t offset, size_t bytes,
		  bool attaches, void *buffer, char why[GPU_WHY_BYTES]);
int gpu_open_window(struct gpu_space *space, const char *call);
void gpu_drop_piece(struct gpu_space *space, size_t offset);
void gpu_close_window(struct gpu_space *space);

/* In access.c */
int gpu_apply(struct job *job, int pe, struct op *op);
/* By the driver. An error names @address. */
int gpu_copy(struct gpu_space *space, const char *call, const void *address,
	     const struct gpu_copy *copy);
/* shmemx_space_wait_until(), for a signal that @pe sets, or with -1 any member */
int gpu_wait_until(struct gpu_space *space, const char *call, const uint64_t *signal, int cmp,
		   uint64_t value, int pe, uint64_t deadline);

/* An operation that has been checked, with the peer's addresses in the window */
struct gpu_work {
	const char *call;
	bool is_put;
	struct gpu_copy copy; /* of no bytes if there is none */
	struct op *atomic; /* NULL, or what follows the copy */
	char *word;
};

/* In remote.c */
int gpu_apply_remotely(struct gpu_space *space, int pe, const struct gpu_work *work);
int gpu_serve(struct job *job, int from, const struct space_request *request);

#endif
