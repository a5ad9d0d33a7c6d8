/* SPDX-License-Identifier: MIT */
/* Spaces in GPU memory. EXPERIMENTAL: not run on a GPU. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_GPU_H
#define SHMEMDEV_GPU_H

#include "defs.h"

#define SHMEMX_GPU_MAX_PES 64

/* What a kernel tells the host. In @text, %d, %u and %p stand for @values, in turn. */
struct shmemx_gpu_note {
	uint64_t state; /* written last */
	uint64_t values[3];
	char call[56], text[168];
};

/* The @state of a note that ends the job. With the second, the first value is the exit status. */
#define SHMEMX_GPU_FAULT 1
#define SHMEMX_GPU_EXIT 2

/* Host memory that a PE's kernels write. The @state of @wait counts up, and is odd during a wait. */
struct shmemx_gpu_notes {
	struct shmemx_gpu_note end, wait;
};

/**
 * typedef shmemx_gpu_view_t - What a kernel needs to know of a space.
 * @window: The memory of member 0, as this member's kernels address it.
 * @stride: The distance from one member's memory to the next. Only that of this host is mapped.
 * @notes: For the library: where the kernels of <nvshmem.h> report mistakes and long waits.
 * @me: The caller's rank.
 * @npes: The number of members.
 * @sharers: How many of them use the caller's GPU.
 * @has_atomics: The atomics of all members' kernels exclude each other.
 * @is_on_host: The space has fallen back to registered host memory.
 * @gpu: The GPU's number and name, for messages.
 */
typedef struct {
	char *window;
	size_t stride;
	struct shmemx_gpu_notes *notes;
	int me, npes, sharers;
	int has_atomics, is_on_host;
	char gpu[92];
} shmemx_gpu_view_t;

SHMEMDEV_BEGIN_DECLS

/**
 * DOC: shmemx_space_create_gpu(3) - symmetric memory on GPUs (experimental)
 *
 * A GPU space is a communicator whose shmemx_space_malloc() gives GPU memory. Puts, gets, atomics
 * and signals on its contexts reach that memory, and so can kernels. If the members' GPUs cannot
 * reach each other's memory, the space falls back to host memory that is registered with CUDA.
 *
 * See: docs/gpu.md, which says what has been tested
 */

/**
 * shmemx_space_create_gpu() - shmemx_space_create() for a space in GPU memory.
 * @team: All its members call this. Each uses the GPU of its current CUDA context, or with none the
 *        first.
 * @bytes: The size, all of which is taken now; or 0 for a space that grows as it is allocated.
 *         After a fallback to host memory, 0 gives a fixed default size.
 * @space: Receives the communicator.
 *
 * Return: 0; -1 if @team is invalid; or SHMEMX_ERR_COMM.
 */
int shmemx_space_create_gpu(shmem_team_t team, size_t bytes, shmem_team_t *space);

/**
 * shmemx_gpu_view() - Describe such a space.
 * @space: The space.
 * @view: Receives the description, which holds until the space is destroyed.
 *
 * Return: 0; -1 if @space is invalid; or SHMEMX_ERR_COMM.
 */
int shmemx_gpu_view(shmem_team_t space, shmemx_gpu_view_t *view);

/**
 * shmemx_gpu_ptr() - shmem_ptr() for kernels.
 * @space: The space.
 * @address: An address in the caller's part of it.
 * @pe: A member.
 *
 * Return: Where the caller's kernels find that member's copy; or NULL if the member is on another
 * host or does not exist, or the address is not in the space.
 */
void *shmemx_gpu_ptr(shmem_team_t space, const void *address, int pe);

/**
 * shmemx_gpu_attach() - Make a buffer of each member a part of the space. All of them call it.
 * @space: The space.
 * @buffer: All of one allocation from cuMemCreate(), which can be exported as a file descriptor.
 * @bytes: Its length, which is a multiple of the GPUs' granularity and the same on all members.
 *
 * Return: A second, symmetric address of the buffer; or NULL on all members, after a line on
 * stderr. A space that has fallen back to host memory always gives NULL.
 */
void *shmemx_gpu_attach(shmem_team_t space, void *buffer, size_t bytes);

/**
 * shmemx_gpu_detach() - Undo shmemx_gpu_attach(). All members call it.
 * @space: The space.
 * @address: What that returned.
 *
 * Return: 0; -1 if @space is invalid; or SHMEMX_ERR_COMM.
 */
int shmemx_gpu_detach(shmem_team_t space, void *address);

/* The rest serve <nvshmem.h> and <shmemx_cuda.cuh>. Their errors end the job, and name @call. */

/* Whether the thread has a CUDA context. It is an error if there is no GPU. */
int shmemx_gpu_is_chosen(const char *call);
/* Loads every kernel of the module that has the CUfunction @kernel. */
void shmemx_gpu_preload(const char *call, void *kernel);
/* Sets a variable of the CUmodule @module. Returns non-zero if that has none of this name. */
int shmemx_gpu_set_variable(const char *call, void *module, const char *name, const void *value,
			    size_t bytes);
/* @text is as in a note. */
__attribute__((noreturn)) void shmemx_gpu_fail(const char *call, const char *text, uint64_t a,
					       uint64_t b, uint64_t c);
/* Starts a thread that reads @notes, which begin a page of their own. The result is for the second. */
void *shmemx_gpu_watch(const char *call, struct shmemx_gpu_notes **notes);
void shmemx_gpu_unwatch(void *watcher);
/* One pointer for the whole process, however many shared objects include the headers */
void **shmemx_gpu_anchor(void);
/* Where this PE's ordinary heap starts */
void *shmemx_gpu_host_heap(size_t *bytes);

SHMEMDEV_END_DECLS

#endif
