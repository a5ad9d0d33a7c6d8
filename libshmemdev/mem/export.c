// SPDX-License-Identifier: MIT
#include "mem/export.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "job/self.h"
#include "mem/pages.h"
#include "mem/window.h"

static void require_range(const char *call, const void *address, size_t bytes)
{
	size_t offset = (uintptr_t)address - (uintptr_t)window.heap;
	size_t page = (size_t)sysconf(_SC_PAGESIZE);

	if (offset >= window.heap_size || bytes > window.heap_size - offset ||
	    pages_missing(offset, bytes))
		self_fail(call, "the %zu bytes at %p are not allocated in the symmetric heap",
			  bytes, address);
	if (!bytes || (offset | bytes) % page)
		self_fail(call,
			  "the %zu bytes at %p are not whole pages; use shmem_align(%zu, ...)",
			  bytes, address, page);
}

static const char *reason(int err)
{
	switch (err) {
	case ENODEV:
		return "this job runs on memfd; load the module and set SHMEMDEV_BACKEND=device";
	case EOPNOTSUPP:
		return "pinning is turned off on this device, or the kernel has no dma-buf support";
	case ENOTTY:
		return "the loaded module is too old";
	case EDQUOT:
		return "this user's pins would exceed RLIMIT_MEMLOCK; raise ulimit -l";
	default:
		return strerror(err);
	}
}

int export_dmabuf(const char *call, void *address, size_t bytes)
{
	struct shmemdev_heap_export cmd = {
		.size = sizeof(cmd),
		.addr = (uintptr_t)address,
		.length = bytes,
	};
	int err = ENODEV;

	self_require_running(call);
	require_range(call, address, bytes);
	if (window.backend == &device_backend) {
		if (!ioctl(device_fd(), SHMEMDEV_HEAP_EXPORT, &cmd))
			return cmd.fd;
		err = errno;
	}
	self_warn(call, "cannot export the %zu bytes at %p: %s", bytes, address, reason(err));
	return -err;
}
