/* SPDX-License-Identifier: MIT */
/* The symmetric heap for other drivers. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_DMABUF_H
#define SHMEMDEV_DMABUF_H

#include "defs.h"

/**
 * DOC: shmemx_dmabuf_export(3) - hand pages of the symmetric heap to another driver
 *
 * A dma-buf is a file descriptor for memory, which a device's driver can import and a process can
 * map. Making one needs the kernel module. This has not been run with a real device's driver.
 *
 * Errors: The job ends if the range is not whole pages of allocated heap.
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
 * Return: A close-on-exec file descriptor. A failure prints a line on stderr, and returns a
 * negative errno, such as -ENODEV on the memfd backend, -EOPNOTSUPP if the device has pinning
 * turned off or the kernel has no dma-bufs, or -EDQUOT past RLIMIT_MEMLOCK.
 */
int shmemx_dmabuf_export(void *address, size_t bytes);

SHMEMDEV_END_DECLS

#endif
