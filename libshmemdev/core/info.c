// SPDX-License-Identifier: MIT
#include "core/info.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "base/machine.h"
#include "job/self.h"
#include "mem/pages.h"
#include "mem/statics.h"
#include "mem/window.h"
#include "route/policy.h"
#include "shmemdev/defs.h"

static void print_backend(void)
{
	if (window.backend == &device_backend)
		say("backend: device (%s)", device_path());
	else if (window.device_error)
		say("backend: memfd, since %s cannot be used: %s", device_path(),
		    strerror(-window.device_error));
	else
		say("backend: memfd, as SHMEMDEV_BACKEND asks");
}

static void print_pages(const struct shmemdev_status_pe *status)
{
	int err = pages_huge_error();

	if (!err)
		say("huge pages: granted (2 MiB)");
	else if (err == EOPNOTSUPP)
		say("huge pages: not granted: they are off on %s; see shmemtool -k", device_path());
	else if (err == EINVAL)
		say("huge pages: not granted: the kernel is older than 6.1, or transparent huge pages are off for this process or denied to shared memory");
	else
		say("huge pages: %s: %s; memory may be short or fragmented",
		    status->heap_huge ? "granted in part" : "not granted", strerror(err));
}

static void print_pinning(int err)
{
	if (!err)
		say("pinning: granted");
	else if (err == EOPNOTSUPP && window.backend == &device_backend)
		say("pinning: not granted: it is off on %s; see shmemtool -k", device_path());
	else if (err == EOPNOTSUPP)
		say("pinning: not granted: it needs the device backend");
	else if (err == EDQUOT)
		say("pinning: not granted: the user's pins would exceed RLIMIT_MEMLOCK (%s); raise ulimit -l",
		    size_words(machine_rlimit(RLIMIT_MEMLOCK)).text);
	else
		say("pinning: not granted: %s", strerror(err));
}

static void print_routes(void)
{
	unsigned int channels = window.backend == &device_backend ? device_dma_channels() : 0;
	int far = 0;

	for (int pe = 0; pe < self.npes; pe++)
		far += policy_is_far(pe);
	if (policy.offload_bytes == SIZE_MAX)
		say("offload: off%s",
		    vars.offload_size.set ? "" : ", with no DMA channel and too few spare CPUs");
	else
		say("offload: non-blocking transfers from %s, with %u DMA channels",
		    size_words(policy.offload_bytes).text, channels);
	if (policy.reach != DISTANCE_SYS)
		say("routes: PE 0 reaches %d PEs through the engine only", far);
}

void info_at_start(void)
{
	const char *why = NULL;

	if (self.rank == 0)
		vars_warn_of_slips();
	if (self.rank != 0 || !(vars.version.value || vars.info.value))
		return;
	say("version " SHMEMDEV_VERSION ", OpenSHMEM %d.%d", SHMEM_MAJOR_VERSION,
	    SHMEM_MINOR_VERSION);
	if (!vars.info.value)
		return;
	vars_print();
	say("job: %d PE%s%s", self.npes, self.npes == 1 ? "" : "s",
	    self.oversubscribed ? ", which outnumber their CPUs and so do not spin" : "");
	if (hosts_are_many())
		say("hosts: %d, joined by UCX; what follows is of PE 0's", hosts.count);
	print_backend();
	say("heap: up to %s on each PE, at %p%s", size_words(window.heap_size).text,
	    (void *)window.heap, window.one_address ? " on all" : " on PE 0");
	if (window.node >= 0)
		say("node: PE 0's heap prefers NUMA node %d", window.node);
	for (int pe = 0; !why && pe < self.npes; pe++)
		if (!statics_of(pe, &why))
			say("statics: those of PE %d are not symmetric: %s", pe, why);
	if (!why)
		say("statics: symmetric");
	print_routes();

	/* Only trying tells. All PEs must have the same chunks, so this one goes back. */
	pages_commit(0, 1);
	print_pages(&self.shared->status);
	print_pinning((int)self.shared->status.pin_errno);
	pages_settle(0, 1, false);
}

void info_at_end(void)
{
	struct shmemdev_status_pe sum = { 0 };

	if (self.rank != 0 || !vars.info.value)
		return;
	for (int pe = 0; pe < self.npes; pe++) {
		const struct shmemdev_status_pe *status = &self.job.head->pe[pe].status;

		sum.heap_committed += status->heap_committed;
		sum.heap_huge += status->heap_huge;
		sum.engine_bytes += status->engine_bytes;
		sum.heap_pinned += status->heap_pinned;
		sum.pin_errno = sum.pin_errno ?: status->pin_errno;
	}
	say("at the end the heaps hold %s of memory: %s in huge pages, %s pinned",
	    size_words(sum.heap_committed).text, size_words(sum.heap_huge).text,
	    size_words(sum.heap_pinned).text);
	say("the engine has copied %llu bytes", sum.engine_bytes);
	if (sum.heap_huge < sum.heap_committed && pages_huge_error())
		print_pages(&sum);
	if (sum.heap_pinned < sum.heap_committed)
		print_pinning((int)sum.pin_errno);
}
