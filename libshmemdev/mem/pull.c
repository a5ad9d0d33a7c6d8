// SPDX-License-Identifier: MIT
#include "mem/pull.h"

#include <errno.h>
#include <sys/uio.h>

static enum lending lend_by_pid(struct job *job, const void *start, size_t bytes, bool sure,
				struct lease *lease, struct region **held)
{
	(void)job, (void)bytes, (void)sure, (void)held;
	*lease = (struct lease){ .address = (uintptr_t)start };
	return LEND_DONE;
}

static bool pull_by_pid(struct job *job, const char *call, int pe, char *dest, struct lease lease,
			size_t bytes)
{
	const struct shmemdev_status_pe *owner = &record_of(job, pe)->status;

	(void)call;
	/* From another namespace, its process id would name a stranger. */
	if (owner->pid_namespace != job->shared->status.pid_namespace || !owner->pid_namespace)
		return false;
	for (size_t done = 0; done < bytes;) {
		struct iovec to = { dest + done, bytes - done };
		struct iovec from = { (void *)(uintptr_t)(lease.address + done), bytes - done };
		ssize_t copied = process_vm_readv((pid_t)owner->pid, &to, 1, &from, 1, 0);

		if (copied <= 0)
			return false;
		done += (size_t)copied;
	}
	return true;
}

static enum lending lend_by_region(struct job *job, const void *start, size_t bytes, bool sure,
				   struct lease *lease, struct region **held)
{
	if (!sure)
		return LEND_PUT_OFF;
	return region_hold(job, start, bytes, held, &lease->key, &lease->address) ? LEND_DONE :
										    LEND_REFUSED;
}

static bool pull_by_region(struct job *job, const char *call, int pe, char *dest,
			   struct lease lease, size_t bytes)
{
	(void)pe;
	return region_read(job, call, dest, lease.key, lease.address, bytes);
}

/* In the order of their bits in enum pull_ways */
static const struct way {
	const char *name;
	__typeof__(pull_lend) *lend;
	__typeof__(pull_by_pid) *pull;
} ways[] = {
	{ "process_vm_readv", lend_by_pid, pull_by_pid },
	{ "regions", lend_by_region, pull_by_region },
};

void pull_give_up(struct job *job, const char *call, unsigned int refused)
{
	unsigned int left = __atomic_and_fetch(&job->window->pull_ways, ~refused, __ATOMIC_RELAXED);

	job_debug(job, call, "a copy by %s was refused, so long private blocks now go by %s",
		  ways[__builtin_ctz(refused)].name,
		  left ? ways[__builtin_ctz(left)].name : "the stage");
}

enum lending pull_lend(struct job *job, const void *start, size_t bytes, bool sure,
		       struct lease *lease, struct region **held)
{
	unsigned int left = pull_ways(job);
	int saved = errno;
	enum lending result =
		left ? ways[__builtin_ctz(left)].lend(job, start, bytes, sure, lease, held) :
		       LEND_REFUSED;

	errno = saved;
	return result;
}

unsigned int pull_private(struct job *job, const char *call, int pe, char *dest, struct lease lease,
			  size_t bytes)
{
	unsigned int way = lease.key ? PULL_BY_REGION : PULL_BY_PID;
	int saved = errno;
	bool copied = ways[__builtin_ctz(way)].pull(job, call, pe, dest, lease, bytes);

	errno = saved;
	return copied ? 0 : way;
}
