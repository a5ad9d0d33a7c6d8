// SPDX-License-Identifier: MIT
/* The symmetric heap, and pointers into other PEs. */
#include "api/api.h"
#include "core/heap.h"

ALWAYS_INLINE void *allocated(void *block)
{
	if (unlikely(!block))
		api_result(job_error(&main_job));
	return block;
}

ALWAYS_INLINE void *allocate(const char *call, size_t size, size_t align, bool zeroed)
{
	return allocated(heap_allocate(running_job(call), call, size, align, zeroed));
}

static void *reallocate(const char *call, void *block, size_t size)
{
	return allocated(heap_reallocate(running_job(call), call, block, size));
}

static void *aligned(const char *call, size_t alignment, size_t size)
{
	running_job(call);
	if (size && (!alignment || (alignment & (alignment - 1)))) {
		size_t power = 1;

		api_result(job_tolerate(&main_job, LAPSE_ODD_ALIGNMENT, "the next one is used",
					call, "the alignment %zu is not a power of two",
					alignment));
		while (power < alignment && power << 1)
			power <<= 1;
		alignment = power;
	}
	return allocate(call, size, alignment, false);
}

/* clang-format off */
ROUTINE(void *, shmem_malloc, (size_t size), return allocate(CALL, size, 1, false))
ROUTINE(void *, shmem_align, (size_t alignment, size_t size), return aligned(CALL, alignment, size))
ROUTINE(void *, shmem_realloc, (void *ptr, size_t size), return reallocate(CALL, ptr, size))
ROUTINE(void, shmem_free, (void *ptr), api_result(heap_free(running_job(CALL), CALL, ptr)))

ROUTINE(void *, shmalloc, (size_t size), return allocate(CALL, size, 1, false))
ROUTINE(void *, shmemalign, (size_t alignment, size_t size), return aligned(CALL, alignment, size))
ROUTINE(void *, shrealloc, (void *ptr, size_t size), return reallocate(CALL, ptr, size))
ROUTINE(void, shfree, (void *ptr), api_result(heap_free(running_job(CALL), CALL, ptr)))
/* clang-format on */

/* All of the heap is equally good for atomics and signals. */
API(void *, shmem_malloc_with_hints, (size_t size, long hints))
{
	(void)hints;
	return allocate(CALL, size, 1, false);
}

API(void *, shmem_calloc, (size_t count, size_t size))
{
	return allocate(CALL, size_mul(count, size), 1, true);
}

static void *pointer(const char *call, shmem_team_t handle, const void *address, int pe)
{
	const struct team *team = team_of(call, handle);
	struct job *job;
	void *there;

	if (!team || pe < 0 || pe >= team->group.size)
		return NULL;
	job = team->group.job;
	pe = group_peer(&team->group, pe)->pe;
	there = pe_is_remote(job, pe) ? NULL : peer_find(job, pe, address, 1, READING);
	return there && !api_result(pending_expect_stores(job, call)) ? there : NULL;
}

API(void *, shmem_ptr, (const void *dest, int pe))
{
	return pointer(CALL, SHMEM_TEAM_WORLD, dest, pe);
}

API(void *, shmem_team_ptr, (shmem_team_t team, const void *dest, int pe))
{
	return pointer(CALL, team, dest, pe);
}

API(int, shmem_addr_accessible, (const void *addr, int pe))
{
	running_job(CALL);
	return pe >= 0 && pe < main_job.npes && peer_find(&main_job, pe, addr, 1, READING);
}

API(int, shmem_pe_accessible, (int pe))
{
	running_job(CALL);
	return pe >= 0 && pe < main_job.npes && statics_same_program(&main_job, pe);
}

int shmemx_dmabuf_export(void *address, size_t bytes)
{
	int fd;

	return api_result(pages_export(running_job(__func__), __func__, address, bytes, &fd)) ?: fd;
}
