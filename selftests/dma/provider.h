/* SPDX-License-Identifier: MIT */
/* The test provider's controls. provider.sh loads it, and lists the modes. */
#ifndef SELFTESTS_DMA_PROVIDER_H
#define SELFTESTS_DMA_PROVIDER_H

#include "../kmod/machine.h"

#define PROVIDER "/sys/module/shmemdev_test_dma/parameters/"

static inline void set_mode(const char *mode)
{
	int fd = open(PROVIDER "mode", O_WRONLY);

	require(fd >= 0 && write(fd, mode, strlen(mode)) > 0);
	close(fd);
}

#endif
