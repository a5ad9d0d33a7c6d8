// SPDX-License-Identifier: GPL-2.0
#include <linux/dmaengine.h>

static void *probe __used = dmaengine_get_dma_device;
