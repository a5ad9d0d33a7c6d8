// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-buf.h>

static void *__used probe(struct dma_buf *dmabuf)
{
	return dma_buf_vmap(dmabuf);
}
