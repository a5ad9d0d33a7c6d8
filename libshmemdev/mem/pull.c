// SPDX-License-Identifier: MIT
#include "mem/pull.h"

#include <errno.h>
#include <sys/uio.h>

void pull_private(struct job *job, int pe, char *dest, uint64_t address, size_t bytes)
{
	const struct shmemdev_status_pe *owner = &record_of(job, pe)->status;
	int saved = errno;

	/* From another namespace, its process id would name a stranger. */
	if (owner->pid_namespace != job->shared->status.pid_namespace || !owner->pid_namespace)
		stop_pulling(job);
	for (size_t done = 0; done < bytes && may_pull(job);) {
		struct iovec to = { dest + done, bytes - done };
		struct iovec from = { (void *)(uintptr_t)(address + done), bytes - done };
		ssize_t copied = process_vm_readv((pid_t)owner->pid, &to, 1, &from, 1, 0);

		if (copied > 0)
			done += (size_t)copied;
		else
			stop_pulling(job);
	}
	errno = saved;
}
