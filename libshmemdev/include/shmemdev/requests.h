/* SPDX-License-Identifier: MIT */
/* The name of something that completes later. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_REQUESTS_H
#define SHMEMDEV_REQUESTS_H

#include "defs.h"

/**
 * typedef shmemx_request_t - Names one transfer. It holds no resource, so it can be copied or
 * dropped; one that is all zeros is complete. It is valid until the last shmem_finalize(), and
 * one of a communicator for ever.
 * @opaque: For the library.
 */
typedef struct {
	uint64_t opaque;
} shmemx_request_t;

#endif
