/* SPDX-License-Identifier: MIT */
/*
 * The test importer's interface. Once an open file has attached to a dma-buf, pwrite() stores to
 * it as a device would, by its DMA addresses, and pread() loads from it by a kernel mapping.
 */
#ifndef SELFTESTS_IMPORTER_H
#define SELFTESTS_IMPORTER_H

#include <linux/ioctl.h>

#define IMPORTER_DEVICE "/dev/shmemdev_test_importer"

/* The argument is the dma-buf's descriptor. */
#define IMPORTER_ATTACH _IO(0xBD, 0xf0)

#endif
