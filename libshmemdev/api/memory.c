// SPDX-License-Identifier: MIT
/* The symmetric heap, and pointers into other PEs. */
#include "api/api.h"
#include "core/heap.h"
#include "core/team.h"
#include "mem/statics.h"
#include "route/pending.h"

static void *aligned(const char *call, size_t alignment, size_t size)
{
	self_require_running(call);
	if (!size || (alignment && !(alignment & (alignment - 1))))
		return heap_allocate(call, size, alignment, false);
	if (self.rank == 0)
		self_warn(call, "the alignment %zu is not a power of two", alignment);
	return NULL;
}

/* clang-format off */
ROUTINE(void *, shmem_malloc, (size_t size), return heap_allocate(CALL, size, 1, false))
ROUTINE(void *, shmem_align, (size_t alignment, size_t size), return aligned(CALL, alignment, size))
ROUTINE(void *, shmem_realloc, (void *ptr, size_t size), return heap_reallocate(CALL, ptr, size))
ROUTINE(void, shmem_free, (void *ptr), heap_free(CALL, ptr))

ROUTINE(void *, shmalloc, (size_t size), return heap_allocate(CALL, size, 1, false))
ROUTINE(void *, shmemalign, (size_t alignment, size_t size), return aligned(CALL, alignment, size))
ROUTINE(void *, shrealloc, (void *ptr, size_t size), return heap_reallocate(CALL, ptr, size))
ROUTINE(void, shfree, (void *ptr), heap_free(CALL, ptr))
/* clang-format on */

/* All of the heap is equally good for atomics and signals. */
API(void *, shmem_malloc_with_hints, (size_t size, long hints))
{
	(void)hints;
	return heap_allocate(CALL, size, 1, false);
}

API(void *, shmem_calloc, (size_t count, size_t size))
{
	return heap_allocate(CALL, size_mul(count, size), 1, true);
}

static void *pointer(const char *call, shmem_team_t handle, const void *address, int pe)
{
	const struct team *team = team_of(call, handle);

	if (!team || pe < 0 || pe >= team->group.size)
		return NULL;
	return peer_find(group_peer(&team->group, pe)->pe, address, 1, READING);
}

static void *handed_out(const char *call, void *address)
{
	if (address)
		pending_expect_stores(call);
	return address;
}

API(void *, shmem_ptr, (const void *dest, int pe))
{
	return handed_out(CALL, pointer(CALL, SHMEM_TEAM_WORLD, dest, pe));
}

API(void *, shmem_team_ptr, (shmem_team_t team, const void *dest, int pe))
{
	return handed_out(CALL, pointer(CALL, team, dest, pe));
}

API(int, shmem_addr_accessible, (const void *addr, int pe))
{
	self_require_running(CALL);
	return pe >= 0 && pe < self.npes && peer_has(pe, addr, 1, READING);
}

API(int, shmem_pe_accessible, (int pe))
{
	self_require_running(CALL);
	return pe >= 0 && pe < self.npes && statics_same_program(pe);
}
