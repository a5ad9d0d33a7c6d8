/* SPDX-License-Identifier: MIT */
/* The symmetric heap for other drivers. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_DMABUF_H
#define SHMEMDEV_DMABUF_H

#include "defs.h"

/**
 * DOC: shmemx_dmabuf_export(3) - hand pages of the symmetric heap to another driver
 *
 * See: docs/accelerators.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_dmabuf_export() - Hand out part of this PE's heap as a dma-buf. It is not collective.
 * @address: The start, in allocated memory and on a page boundary, as shmem_align() can give.
 * @bytes: The length, a non-zero multiple of the page size.
 *
 * The pages stay pinned, and charged to the user's RLIMIT_MEMLOCK, until the last descriptor,
 * mapping and importer are gone, even after the job. Stop the importers before freeing the memory.
 *
 * Return: A close-on-exec file descriptor. Or, after a line on stderr, a negative errno: -ENODEV
 * on the memfd backend, -EOPNOTSUPP if the device does not allow it, -EDQUOT past the limit.
 */
int shmemx_dmabuf_export(void *address, size_t bytes);

SHMEMDEV_END_DECLS

#endif
