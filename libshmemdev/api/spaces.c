// SPDX-License-Identifier: MIT
/* A communicator's symmetric memory, and the memory that a member allocates or registers alone. */
#include <stdlib.h>

#include "api/api.h"
#include "coll/steps.h"
#include "core/heap.h"
#include "gpu/space.h"
#include "mem/arena.h"
#include "p2p/watch.h"

/* NULL if @handle is invalid, and after an error */
static struct job *job_of_space(const char *call, shmem_team_t handle)
{
	const struct team *team = team_of(call, handle);

	if (!team)
		refuse_invalid(call);
	else if (team->slot != SLOT_WORLD)
		api_result(job_fail(team->group.job, call,
				    "the team has no space of its own; use shmemx_space_create"));
	else
		return team->group.job;
	return NULL;
}

static void *allocate(const char *call, shmem_team_t space, size_t size, size_t align, bool zeroed)
{
	struct job *job = job_of_space(call, space);
	void *block = NULL;

	if (!job)
		return NULL;
	if (!align || (align & (align - 1)))
		job_fail(job, call, "the alignment %zu is no power of two", align);
	else if (job->gpu)
		block = gpu_allocate(job->gpu, call, size, align, zeroed);
	else
		block = heap_allocate(job, call, size, align, zeroed);
	if (!block)
		api_result(job_error(job->gpu ? job->gpu->voice : job));
	return block;
}

void *shmemx_space_malloc(shmem_team_t space, size_t size)
{
	return allocate(__func__, space, size, 1, false);
}

void *shmemx_space_align(shmem_team_t space, size_t alignment, size_t size)
{
	return allocate(__func__, space, size, alignment, false);
}

void *shmemx_space_calloc(shmem_team_t space, size_t count, size_t size)
{
	return allocate(__func__, space, size_mul(count, size), 1, true);
}

int shmemx_space_free(shmem_team_t space, void *ptr)
{
	struct job *job = job_of_space(__func__, space);

	if (!job)
		return refusal_of(space);
	return api_result(job->gpu ? gpu_free(job->gpu, __func__, ptr) :
				     heap_free(job, __func__, ptr));
}

int shmemx_space_wait_until(shmem_team_t team, const uint64_t *sig_addr, int cmp,
			    uint64_t cmp_value, int pe, shmemx_deadline_t deadline)
{
	const struct team *found = team_of(__func__, team);
	struct watch watch = { found ? found->group.job : NULL, __func__,   sig_addr,	       1,
			       .width = WIDTH_OF(uint64_t),	.cmp = cmp, .value = cmp_value };

	if (!found)
		return refuse_invalid(__func__);
	if (job_error(watch.job) ||
	    require_local(watch.job, __func__, "sig_addr", sig_addr, sizeof(*sig_addr)) ||
	    (pe != SHMEMX_ANY_PE && require_rank(__func__, "PE", &found->group, pe)))
		return api_result(JOB_FAILED);
	if (watch.job->gpu)
		return api_result(gpu_wait_until(
			watch.job->gpu, __func__, sig_addr, cmp, cmp_value,
			pe == SHMEMX_ANY_PE ? -1 : group_peer(&found->group, pe)->pe, deadline));
	return api_result(require_host_memory(watch.job, __func__, "sig_addr", sig_addr) ?:
				  watch_member(&watch, &found->group, pe, deadline));
}

void *shmemx_shared_malloc(shmem_team_t team, size_t size)
{
	const struct team *found = team_of(__func__, team);

	if (!found)
		refuse_invalid(__func__);
	if (!found || api_result(job_error(found->group.job)))
		return NULL;
	return arena_allocate(found->group.job, size);
}

void shmemx_shared_free(void *ptr)
{
	if (ptr && !arena_free(ptr))
		api_refuse(
			__func__,
			"address %p is not one that shmemx_shared_malloc returned, or was freed already",
			ptr);
}

int shmemx_is_shared(const void *ptr)
{
	return !!arena_of(ptr, 1);
}

static int exchange_blocks(const char *call, struct group *group, char *ptr, void **ptrs)
{
	const struct arena *arena = arena_of(ptr, 1);
	uint64_t *ids, *offsets = NULL;
	struct coll coll;

	if (!arena)
		return job_fail(group->job, call,
				"address %p is not in a block from shmemx_shared_malloc",
				(void *)ptr);
	if (require_local(group->job, call, "ptrs", ptrs, sizeof(*ptrs) * (size_t)group->size))
		return JOB_FAILED;
	coll_begin(&coll, call, group, COLL_EXCHANGE, 0, 0);
	ids = team_allgather(&coll, arena->id);
	offsets = ids ? team_allgather(&coll, (uint64_t)(ptr - arena->all)) : NULL;
	for (int rank = 0; offsets && rank < group->size; rank++)
		ptrs[rank] = ids[rank] == arena->id ? arena->all + offsets[rank] : NULL;
	free(ids);
	free(offsets);
	return offsets ? 0 : job_error(group->job) ?: group_error(group);
}

int shmemx_shared_exchange(shmem_team_t team, void *ptr, void **ptrs)
{
	struct team *found = team_of(__func__, team);

	if (!found)
		return refuse_invalid(__func__);
	wait_prepare();
	return api_result(exchange_blocks(__func__, &found->group, ptr, ptrs));
}

int shmemx_buffer_register(shmem_team_t team, const void *buffer, size_t bytes)
{
	const struct team *found = team_of(__func__, team);

	if (!found)
		return refuse_invalid(__func__);
	return api_result(job_error(found->group.job) ?:
				  region_register(found->group.job, __func__, buffer, bytes));
}

int shmemx_buffer_unregister(shmem_team_t team, const void *buffer)
{
	const struct team *found = team_of(__func__, team);

	if (!found)
		return refuse_invalid(__func__);
	return api_result(region_unregister(found->group.job, __func__, buffer) ?:
				  job_error(found->group.job));
}
