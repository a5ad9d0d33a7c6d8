// SPDX-License-Identifier: MIT
/* The symmetric heap for other drivers. */
#include "api/api.h"
#include "mem/export.h"

int shmemx_dmabuf_export(void *address, size_t bytes)
{
	return export_dmabuf(__func__, address, bytes);
}
