/* SPDX-License-Identifier: MIT */
/*
 * What the library needs of a GPU's driver. Those that return int give 0, or a code for words().
 * Any thread may call them, and its current context stays as it is. Work is complete on return,
 * and waits for none of the program's streams.
 */
#ifndef SHMEMDEV_PLUGIN_GPU_H
#define SHMEMDEV_PLUGIN_GPU_H

#include "base/copy.h"

struct gpu;

struct gpu_facts {
	char uuid[16];
	char name[92]; /* as in "GPU 0 (NVIDIA H100)" */
	size_t granule, bytes;
	bool exports; /* its memory can be passed as a descriptor */
	bool uses_host_pointers; /* registered memory has the same address in kernels */
	bool has_host_atomics;
};

enum gpu_reach {
	GPU_REACHES_NOT,
	GPU_MAPS,
	GPU_MAPS_WITH_ATOMICS,
};

struct gpu_copy {
	char *dest;
	const char *source;
	size_t bytes, rows;
	ptrdiff_t dest_pitch, source_pitch;
};

struct gpu_ops {
	const char *version;
	/* Loads the driver, once. Returns NULL, or why there is no GPU. It precedes all the others. */
	const char *(*start)(void);
	const char *(*words)(int err);
	bool (*has_context)(void);
	/* These two work in the caller's context. */
	int (*preload)(void *kernel);
	int (*set_variable)(void *module, const char *name, const void *value, size_t bytes);

	/* Takes the GPU of the caller's context, or the first. Even after an error, close() is due. */
	int (*open)(struct gpu **gpu, struct gpu_facts *facts);
	void (*close)(struct gpu *gpu);
	enum gpu_reach (*reach)(struct gpu *gpu, const char uuid[16]);
	size_t (*free_bytes)(struct gpu *gpu);

	int (*reserve)(struct gpu *gpu, size_t bytes, char **address);
	void (*unreserve)(struct gpu *gpu, char *address, size_t bytes);
	/* These two give a descriptor: of new memory, and of one whole allocation of the program's. */
	int (*create)(struct gpu *gpu, size_t bytes, int *fd);
	int (*export)(struct gpu *gpu, void *buffer, size_t bytes, int *fd);
	int (*map)(struct gpu *gpu, char *address, size_t bytes, int fd);
	void (*unmap)(struct gpu *gpu, char *address, size_t bytes);
	int (*register_host)(struct gpu *gpu, void *address, size_t bytes);
	void (*unregister_host)(struct gpu *gpu, void *address);

	int (*copy)(struct gpu *gpu, const struct gpu_copy *copy);
	int (*zero)(struct gpu *gpu, char *address, size_t bytes);
	/* atomic_apply(), on a word of 4 or 8 bytes. OP_PUT is a plain store of @operand. */
	int (*atomic)(struct gpu *gpu, enum op_kind kind, char *word, size_t bytes,
		      uint64_t operand, uint64_t cond, uint64_t *old);
};

#endif
