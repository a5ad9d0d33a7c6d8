// SPDX-License-Identifier: MIT
/* Makes a GPU space, and allocates there. Every member runs the same allocator on the same calls. */
#include "gpu/space.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/team.h"
#include "mem/allocator.h"
#include "plugin/load.h"

#define SMALLEST_GRANULE (2 * MIB)
/* A piece costs a round of barriers for each member. */
#define GROWTH (64 * MIB)
/* Registered memory cannot grow, as the driver copies no range that spans two registrations. */
#define SIZE_ON_HOST GIB

/* What one member's GPU can do with the others' memory */
struct verdict {
	int unmapped; /* the first member that it cannot map, or -1 */
	bool is_forbidden, has_atomics;
	bool is_one_gpu; /* all members of its host have the same */
};

static size_t whole_granules(const struct gpu_space *space, size_t bytes)
{
	return (bytes + space->granule - 1) / space->granule * space->granule;
}

static void stop_space(struct job *job)
{
	gpu_watcher_stop(&job->gpu->watcher);
}

static void close_space(struct job *job)
{
	struct gpu_space *space = job->gpu;

	if (space->view.notes)
		space->ops->unregister_host(space->gpu, space->view.notes);
	gpu_watcher_close(&space->watcher);
	gpu_close_window(space);
	port_close(&space->port);
	if (space->heap)
		allocator_destroy(space->heap);
	if (space->attachments)
		allocator_destroy(space->attachments);
	if (space->ops)
		space->ops->close(space->gpu);
	free(space->members);
	free(space);
	job->gpu = NULL;
	job->space = NULL;
}

static int meet_members(struct gpu_space *space, const char *call, size_t bytes)
{
	struct gpu_member ours = { .port = space->port.name, .bytes = bytes };
	int err = space->ops->open(&space->gpu, &ours.facts);

	memcpy(space->view.gpu, ours.facts.name, sizeof(space->view.gpu));
	if (err)
		return gpu_fail(space, call, "cannot use %s: %s", space->view.gpu,
				space->ops->words(err));
	if (!ours.facts.uses_host_pointers)
		return gpu_fail(space, call,
				"%s cannot address registered host memory as the CPU does",
				space->view.gpu);
	space->members = job_alloc(space->job, call, (size_t)space->view.npes, sizeof(ours));
	if (!space->members || gpu_allgather(space, call, &ours, space->members, sizeof(ours)))
		return JOB_FAILED;
	for (int rank = 0; rank < space->view.npes; rank++) {
		const struct gpu_member *member = &space->members[rank];

		if (member->bytes != bytes)
			return gpu_fail(space, call, "PE %d asks for %zu bytes, and PE %d for %zu",
					space->view.me, bytes, rank, member->bytes);
		space->granule = max_u64(space->granule, member->facts.granule);
		space->size = max_u64(space->size, member->facts.bytes);
		space->view.sharers +=
			!pe_is_remote(space->job, rank) &&
			!memcmp(member->facts.uuid, ours.facts.uuid, sizeof(ours.facts.uuid));
	}
	return 0;
}

static struct verdict judge(const struct gpu_space *space)
{
	const struct gpu_facts *ours = &space->members[space->view.me].facts;
	struct verdict verdict = {
		-1, false, true, space->view.sharers == host_around(space->job, space->view.me).size
	};

	for (int rank = space->view.npes - 1; rank >= 0; rank--) {
		enum gpu_reach reach;

		if (pe_is_remote(space->job, rank))
			continue;
		reach = space->ops->reach(space->gpu, space->members[rank].facts.uuid);
		if (!ours->exports || reach == GPU_REACHES_NOT)
			verdict.unmapped = rank;
		verdict.has_atomics &= reach == GPU_MAPS_WITH_ATOMICS;
		verdict.is_forbidden |= group_peer(space->job->world, rank)->far;
	}
	return verdict;
}

static int choose_memory(struct gpu_space *space, const char *call)
{
	struct verdict ours = judge(space), all[SHMEMX_GPU_MAX_PES];
	bool between_gpus = true, with_host = true;
	shmemx_gpu_view_t *view = &space->view;
	char why[200] = "";

	if (gpu_allgather(space, call, &ours, all, sizeof(ours)))
		return JOB_FAILED;
	for (int rank = view->npes - 1; rank >= 0; rank--) {
		if (all[rank].is_forbidden)
			snprintf(why, sizeof(why),
				 "SHMEMDEV_P2P_DISABLE or SHMEMDEV_P2P_LEVEL keeps PEs apart");
		else if (all[rank].unmapped >= 0)
			snprintf(why, sizeof(why), "%s of PE %d cannot map that of PE %d",
				 space->members[rank].facts.name, rank, all[rank].unmapped);
		between_gpus &= all[rank].has_atomics;
		/* The host's atomics are kernels too, so those of one GPU always exclude each other. */
		with_host &= all[rank].is_one_gpu || space->members[rank].facts.has_host_atomics;
	}
	view->is_on_host = !!*why;
	view->has_atomics = *why ? with_host : between_gpus;
	if (space->job->vars.info.set && !view->me && *why)
		say("GPU space: in registered host memory, as %s", why);
	else if (space->job->vars.info.set && !view->me)
		say("GPU space: in the memory of %s", view->gpu);
	return 0;
}

/* As gpu_add_piece() */
static int grow(struct gpu_space *space, const char *call, size_t end, char *why)
{
	int err = gpu_add_piece(space, call, space->committed, end - space->committed, false, NULL,
				why);

	if (!err)
		space->committed = end;
	return err;
}

static int lay_out(struct gpu_space *space, const char *call, size_t bytes)
{
	size_t largest_gpu = whole_granules(space, space->size);
	char why[GPU_WHY_BYTES];
	int err;

	if (space->view.is_on_host)
		bytes = bytes ?: SIZE_ON_HOST;
	if (bytes > (space->view.is_on_host ? OFFSET_OF_SEGMENT(1) : largest_gpu))
		return gpu_fail(space, call, "cannot allocate %s on %s, which has %s in all",
				size_words(bytes).text, space->view.gpu,
				size_words(space->members[space->view.me].facts.bytes).text);
	space->size = bytes ? whole_granules(space, bytes) : largest_gpu;
	space->view.stride = space->size + (space->view.is_on_host ? 0 : largest_gpu);
	space->heap = allocator_create(space->size);
	space->attachments = allocator_create(largest_gpu);
	if (!space->heap || !space->attachments)
		return gpu_fail(space, call, "out of private memory");
	if (gpu_open_window(space, call))
		return JOB_FAILED;
	err = bytes ? grow(space, call, space->size, why) : 0;
	if (err != 1)
		return err;
	/* The others wait in this barrier until the one that knows why has failed the job. */
	return *why ? gpu_fail(space, call, "%s", why) :
		      coll_barrier(call, space->job->world, COLL_BARRIER, 0);
}

static int watch_kernels(struct gpu_space *space, const char *call, void (*exit)(int status))
{
	int err;

	if (gpu_watcher_open(&space->watcher, space->job, space->voice, call, exit))
		return JOB_FAILED;
	err = space->ops->register_host(space->gpu, space->watcher.notes, (size_t)getpagesize());
	if (err)
		return gpu_fail(space, call, "%s cannot register host memory: %s", space->view.gpu,
				space->ops->words(err));
	space->view.notes = space->watcher.notes;
	return 0;
}

int gpu_open(struct job *job, const char *call, size_t bytes, void (*exit)(int status))
{
	static const struct space_ops ops = { gpu_apply, gpu_serve, stop_space, close_space };
	struct gpu_space *space = job_alloc(job, call, 1, sizeof(*space));
	int err;

	if (!space)
		return JOB_FAILED;
	*space = (struct gpu_space){ .job = job,
				     .voice = job->comm->owner ?: job,
				     .view = { .me = job->rank, .npes = job->npes },
				     .granule = SMALLEST_GRANULE };
	job->gpu = space;
	store_release(&job->space, &ops); /* pairs with serve_space() */
	job->detours = true;
	err = port_open(&space->port);
	if (err)
		return gpu_fail(space, call, "cannot open a socket: %s", port_reason(err));
	if (job->npes > SHMEMX_GPU_MAX_PES)
		return gpu_fail(space, call, "there are %d PEs, and a GPU space serves %d at most",
				job->npes, SHMEMX_GPU_MAX_PES);
	if (space->voice->survives)
		return gpu_fail(space, call, "a job with a GPU space cannot outlive its PEs");
	space->ops = plugin_gpu(space->voice, call);
	if (!space->ops)
		return JOB_FAILED;
	return meet_members(space, call, bytes)	   ?:
		       choose_memory(space, call)  ?:
		       lay_out(space, call, bytes) ?:
						     watch_kernels(space, call, exit);
}

/* A barrier that proves that all members make the same call, and readies @allocator for it */
static int agree(struct gpu_space *space, const char *call, struct allocator *allocator,
		 enum coll_op op, size_t bytes, size_t detail)
{
	struct coll coll;

	if (job_error(space->job))
		return JOB_FAILED;
	if (!allocator_prepare(allocator))
		return gpu_fail(space, call, "out of private memory");
	coll_begin(&coll, call, space->job->world, op, bytes, detail);
	return coll_sync(&coll);
}

/* Where a generous piece does not fit, one of just the size may. */
static int commit(struct gpu_space *space, const char *call, size_t end)
{
	size_t needed = whole_granules(space, end);
	size_t generous = min_u64(whole_granules(space, space->committed + GROWTH), space->size);
	char why[GPU_WHY_BYTES] = "";
	int err = 1;

	if (needed <= space->committed)
		return 0;
	if (generous > needed)
		err = grow(space, call, generous, why);
	if (err == 1)
		err = grow(space, call, needed, why);
	if (*why)
		job_warn(space->voice, call, "%s", why);
	return err;
}

void *gpu_allocate(struct gpu_space *space, const char *call, size_t size, size_t align,
		   bool zeroed)
{
	size_t offset;
	char *block;
	int err;

	if (!size || agree(space, call, space->heap, COLL_ALLOCATE, size,
			   align > ALLOCATOR_GRAIN ? align : 0))
		return NULL;
	/* CUDA's own allocations are aligned so, and kernels rely on it. */
	if (align > space->granule ||
	    !allocator_take(space->heap, size, max_u64(align, 256), &offset)) {
		if (!space->view.me)
			job_warn(
				space->voice, call,
				"cannot allocate %zu bytes (%s) on %s: the space holds %s, of which %s is in use, and aligns to %s at most",
				size, size_words(size).text, space->view.gpu,
				size_words(space->size).text,
				size_words(allocator_used(space->heap)).text,
				size_words(space->granule).text);
		return NULL;
	}
	if (commit(space, call, offset + size)) {
		allocator_give(space->heap, offset);
		return NULL;
	}
	block = gpu_base(space, space->view.me) + offset;
	if (!zeroed)
		return block;
	err = space->ops->zero(space->gpu, block, size);
	if (err)
		gpu_fail(space, call, "%s cannot clear the block: %s", space->view.gpu,
			 space->ops->words(err));
	return err || coll_barrier(call, space->job->world, COLL_BARRIER, 0) ? NULL : block;
}

static int release(struct gpu_space *space, const char *call, struct allocator *allocator,
		   size_t start, const void *block)
{
	size_t offset = (uintptr_t)block - (uintptr_t)gpu_base(space, space->view.me) - start;

	if (!allocator_size_of(allocator, offset))
		return gpu_fail(
			space, call,
			"address %p is not the start of an allocation in the GPU space, or was freed already",
			block);
	if (agree(space, call, allocator, COLL_FREE, 0, start + offset))
		return JOB_FAILED;
	allocator_give(allocator, offset);
	return 0;
}

int gpu_free(struct gpu_space *space, const char *call, void *block)
{
	return block ? release(space, call, space->heap, 0, block) : 0;
}

void *gpu_attach(struct gpu_space *space, const char *call, void *buffer, size_t bytes)
{
	char why[GPU_WHY_BYTES] = "";
	const char *refusal = NULL;
	size_t offset = 0;

	if (agree(space, call, space->attachments, COLL_ALLOCATE, bytes, 1))
		return NULL;
	if (space->view.is_on_host)
		refusal = "the space is in host memory";
	else if (!bytes || bytes % space->granule)
		refusal = "that is no multiple of the GPU's granularity";
	else if (!allocator_take(space->attachments, bytes, space->granule, &offset))
		refusal = "there is no room";
	if (refusal && !space->view.me)
		job_warn(space->voice, call, "cannot attach %zu bytes: %s", bytes, refusal);
	if (refusal)
		return NULL;
	if (!gpu_add_piece(space, call, space->size + offset, bytes, true, buffer, why))
		return gpu_base(space, space->view.me) + space->size + offset;
	if (*why)
		job_warn(space->voice, call, "%s", why);
	allocator_give(space->attachments, offset);
	return NULL;
}

int gpu_detach(struct gpu_space *space, const char *call, void *address)
{
	if (release(space, call, space->attachments, space->size, address))
		return JOB_FAILED;
	gpu_drop_piece(space, (size_t)((char *)address - gpu_base(space, space->view.me)));
	return 0;
}
