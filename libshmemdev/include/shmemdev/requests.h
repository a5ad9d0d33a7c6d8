/* SPDX-License-Identifier: MIT */
/* The name of something that completes later. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_REQUESTS_H
#define SHMEMDEV_REQUESTS_H

#include "defs.h"

/**
 * typedef shmemx_request_t - Names one transfer, non-blocking collective or message. It need not be
 * freed, and can be copied. One that is all zeros is complete. It is valid until the last
 * shmem_finalize(); a communicator's request stays valid even after shmemx_comm_destroy().
 * @opaque: For the library.
 */
typedef struct {
	uint64_t opaque;
} shmemx_request_t;

#endif
