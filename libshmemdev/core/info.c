// SPDX-License-Identifier: MIT
/* What SHMEM_VERSION and SHMEM_INFO print. */
#include <errno.h>
#include <string.h>

#include "coll/group.h"
#include "core/core.h"

static void print_pages(const struct job *job, const struct shmemdev_status_pe *status)
{
	int err = job->window->huge_error;

	if (!err || status->heap_huge == status->heap_committed)
		say("huge pages: granted (2 MiB)");
	else if (err == EOPNOTSUPP)
		say("huge pages: not granted: they are off on %s; see shmemtool -k",
		    job->window->device.path);
	else if (err == EINVAL && status->heap_huge)
		say("huge pages: granted in part; memory may be short or fragmented");
	else if (err == EINVAL)
		say("huge pages: not granted: the kernel is older than 6.1, or transparent huge pages are off for this process or denied to shared memory");
	else
		say("huge pages: %s: %s; memory may be short or fragmented",
		    status->heap_huge ? "granted in part" : "not granted", strerror(err));
}

static void print_pinning(const struct job *job, int err)
{
	uint64_t share = pages_pin_share(job);

	if (err)
		say("pinning: not granted: %s", pin_words(job, err).text);
	else if (share == UINT64_MAX)
		say("pinning: granted");
	else
		say("pinning: granted, up to %s on each PE, which leaves three quarters of RLIMIT_MEMLOCK",
		    size_words(share).text);
}

static void print_routes(const struct job *job)
{
	int far = 0;

	for (int pe = 0; pe < job->npes; pe++)
		far += group_peer(job->world, pe)->far;
	if (job->offload_bytes == SIZE_MAX)
		say("offload: off%s",
		    job->vars.offload_size.set || job->tuning.offload_size == SIZE_MAX ?
			    "" :
			    ", with no DMA channel and too few spare CPUs");
	else
		say("offload: non-blocking transfers from %s, with %u DMA channels",
		    size_words(job->offload_bytes).text, job->window->dma_channels);
	say("long private blocks: by process_vm_readv, or where that is refused %s",
	    job->window->pull_ways & PULL_BY_REGION ? "by the module's regions" : "by the stage");
	if (job->reach != REACH_ALL)
		say("routes: PE 0 reaches %d PEs through the engine only", far);
}

static void print_tuning(const struct job *job)
{
	say("tuning: %s", job->tuning_source);
	for (int i = 0; i < TUNABLE_COUNT; i++) {
		uint64_t value = job->tuning.values[i];
		const char *idle = tuning_idleness(job, i);

		say("  %s = %s%s%s%s", tunables[i].name,
		    tunable_words(i, tunable_resolve(i, value)).text,
		    value == tunables[i].fallback ? " (default)" : "", idle ? "; no effect: " : "",
		    idle ?: "");
	}
}

void info_at_start(struct job *job)
{
	const char *why = NULL;

	if (job->rank == 0)
		vars_warn_of_slips();
	if (job->rank != 0 || !(job->vars.version.value || job->vars.info.value))
		return;
	say("version " SHMEMDEV_VERSION ", OpenSHMEM %d.%d", SHMEM_MAJOR_VERSION,
	    SHMEM_MINOR_VERSION);
	if (!job->vars.info.value)
		return;
	vars_print(&job->vars);
	say("job: %d PE%s%s", job->npes, job->npes == 1 ? "" : "s",
	    job->oversubscribed ? ", which outnumber their CPUs and so do not spin" : "");
	if (job->hosts.count > 1)
		say("hosts: %d, joined by UCX; what follows is of PE 0's", job->hosts.count);
	say("backend: %s", job->window->origin);
	say("heap: up to %s on each PE, at %p%s", size_words(heap_size(job)).text,
	    (void *)heap_start(job), job->window->one_address ? " on all" : " on PE 0");
	if (job->window->node >= 0)
		say("node: PE 0's heap prefers NUMA node %d", job->window->node);
	for (int pe = 0; !why && pe < job->npes; pe++) {
		why = statics_obstacle(job, pe);
		if (why)
			say("statics: those of PE %d are not symmetric: %s", pe, why);
	}
	if (!why)
		say("statics: symmetric");
	print_routes(job);
	print_tuning(job);
	if (window_team_slots(job) < SYNC_BLOCKS - LEVEL_BLOCKS)
		say("teams: up to %d on each PE, to fit ulimit -v and -f",
		    window_team_slots(job) - 1);
	if (job->window->plan.on_touch) {
		say("pages: taken at first touch and not pinned, as SHMEMDEV_POPULATE=0 asks");
		return;
	}

	/* Only trying tells. All PEs must have the same chunks, so this one goes back. */
	pages_commit(job, 0, SHMEMDEV_CHUNK_SIZE);
	print_pages(job, &job->shared->status);
	print_pinning(job, (int)job->shared->status.pin_errno);
	pages_settle(job, 0, SHMEMDEV_CHUNK_SIZE, false);
}

void info_at_end(const struct job *job)
{
	struct shmemdev_status_pe sum = { 0 };

	if (job->rank != 0 || !job->vars.info.value)
		return;
	for (int record = 0; record < job->file.records; record++) {
		const struct shmemdev_status_pe *status = &job->file.head->records[record].status;

		sum.heap_committed += status->heap_committed;
		sum.heap_huge += status->heap_huge;
		sum.engine_bytes += status->engine_bytes;
		sum.heap_pinned += status->heap_pinned;
		sum.pin_errno = sum.pin_errno ?: status->pin_errno;
	}
	if (!job->window->plan.on_touch)
		say("at the end the heaps hold %s of memory: %s in huge pages, %s pinned",
		    size_words(sum.heap_committed).text, size_words(sum.heap_huge).text,
		    size_words(sum.heap_pinned).text);
	say("the engine has copied %llu bytes", sum.engine_bytes);
	if (sum.heap_huge < sum.heap_committed && job->window->huge_error)
		print_pages(job, &sum);
	if (sum.heap_pinned < sum.heap_committed)
		print_pinning(job, (int)sum.pin_errno);
}
