// SPDX-License-Identifier: MIT
/*
 * Every PE runs the same allocator on the same calls, so they agree without a word. A barrier
 * carries the arguments, to prove that the calls are the same. Only taking new memory can fail on
 * one PE alone, and only then do they vote.
 */
#include "core/heap.h"

#include <stdlib.h>

#include "base/machine.h"
#include "coll/fast.h"
#include "core/team.h"
#include "job/death.h"
#include "lock/abandoned.h"
#include "mem/alloc_check.h"
#include "mem/pages.h"
#include "net/net.h"
#include "route/route.h"

/* Freeing less keeps its memory, which the next allocation is likely to want. */
#define RELEASE_BYTES (64 * MIB)
/* Left to the programs when the heaps grow. */
#define SPARE_BYTES (8 * MIB)

static struct allocator *allocator;

static NORETURN void fail_records(const char *call)
{
	self_fail(call, "out of private memory for the heap's records");
}

void heap_open(const char *call)
{
	allocator = allocator_create(window.heap_size);
	if (!allocator)
		fail_records(call);
	pages_open(call);
}

void heap_report_leaks(const char *call)
{
	if (self.checked && living_group->rank == 0)
		alloc_check_report_leaks(call);
}

void heap_close(void)
{
	abandoned_forget(0, window.heap_size);
	alloc_check_close();
	pages_close();
	allocator_destroy(allocator);
	self.shared->status.heap_used = 0;
	self.shared->status.heap_span = 0;
}

ALWAYS_INLINE void begin(struct coll *coll, const char *call, enum coll_op op, size_t size,
			 size_t detail)
{
	route_complete(call, ctx_of(SHMEM_CTX_DEFAULT));
	if (!allocator_prepare(allocator))
		fail_records(call);
	coll_begin(coll, call, living_group, op, size, detail);
}

ALWAYS_INLINE void note_use(void)
{
	self.shared->status.heap_used = allocator_used(allocator);
	self.shared->status.heap_span = allocator_span(allocator);
	if (unlikely(profile))
		profile->heap_peak = max_u64(profile->heap_peak, allocator_used(allocator));
}

/* Returns false, on every PE, if one is lost. */
ALWAYS_INLINE bool synchronise(struct coll *coll)
{
	fast_sync(coll);
	return !coll->group->error;
}

static COLD void *explain_loss(const struct coll *coll)
{
	self_debug(coll->call, "nothing was done, as a PE has died or is in shmemx_shrink");
	return NULL;
}

/* The lowest PE that says it has failed, or -1. A lost PE counts as one past the last. */
static int first_to_fail(struct coll *coll, bool failed)
{
	uint64_t *votes = self_alloc(coll->call, (size_t)self.npes, sizeof(*votes));
	int first = -1;

	coll_gather_words(coll, failed, votes);
	for (int rank = coll->group->size - 1; rank >= 0; rank--)
		if (votes[rank])
			first = group_peer(coll->group, rank)->pe;
	free(votes);
	return coll->group->error ? self.npes : first;
}

/* How many grow in this machine's memory */
static int heaps_here(const struct coll *coll)
{
	return (int)min_u64((uint64_t)coll->group->size, (uint64_t)hosts.neighbours);
}

static void explain_no_memory(const struct coll *coll, size_t wanted, struct headroom room)
{
	char limit[128] = "the machine has";

	if (room.cgroup_file) {
		*limit = '\0';
		append(limit, sizeof(limit), "the cgroup's %s leaves", room.cgroup_file);
	}
	self_warn(coll->call,
		  "cannot allocate %zu bytes (%s) on each of %d PEs: that takes %s, and %s %s; %s",
		  (size_t)coll->bytes, size_words(coll->bytes).text, heaps_here(coll),
		  size_words(wanted).text, limit, size_words(room.bytes).text,
		  room.cgroup_file ? "raise that limit (SHMEM_SYMMETRIC_SIZE is not what binds)" :
				     "free some memory (SHMEM_SYMMETRIC_SIZE is not what binds)");
}

static COLD void explain_no_room(const struct coll *coll)
{
	if (coll->group->rank != 0)
		return;
	self_warn(
		coll->call,
		"cannot allocate %zu bytes (%s): the heap holds %s%s, of which %s is in use; raise SHMEM_SYMMETRIC_SIZE%s",
		(size_t)coll->bytes, size_words(coll->bytes).text,
		size_words(window.heap_size).text,
		window.size_was_set ?
			"" :
			" (this PE's share of the machine's memory and of the ulimits)",
		size_words(allocator_used(allocator)).text,
		self.checked ? ", as checked mode needs more" : "");
}

/* Populating does not fail politely, it wakes the OOM killer: so first see if there is room. */
static COLD bool take_memory(struct coll *coll, size_t offset, size_t size)
{
	size_t wanted = pages_missing(offset, size) * (size_t)heaps_here(coll);
	struct headroom room = machine_headroom();
	int failed = first_to_fail(coll, wanted + wanted / 128 + SPARE_BYTES > room.bytes);

	if (failed == self.rank)
		explain_no_memory(coll, wanted, room);
	if (failed >= 0)
		return false;
	failed = first_to_fail(coll, pages_commit(offset, size));
	pages_settle(offset, size, failed < 0);
	if (failed == self.rank)
		self_warn(
			coll->call,
			"cannot allocate %zu bytes (%s): the kernel refused the pages; check vm.overcommit_memory and the memory of this PE's cpuset",
			size, size_words(size).text);
	if (failed < 0)
		self_debug(coll->call, "the heap now has %s of memory",
			   size_words(self.shared->status.heap_committed).text);
	return failed < 0;
}

static void release_pages(size_t offset, size_t size)
{
	net_forget(offset, size);
	pages_release(offset, size);
}

/* @size is 0 for a block that the program never had. */
ALWAYS_INLINE void give_back(size_t offset, size_t size)
{
	struct extent hole;

	if (unlikely(self.checked) && alloc_check_retire(allocator, offset, size))
		return;
	hole = allocator_give(allocator, offset);
	if (size >= RELEASE_BYTES)
		release_pages(hole.offset, hole.size);
	note_use();
}

ALWAYS_INLINE bool take(const struct coll *coll, size_t align, size_t *offset)
{
	if (align > window.heap_align)
		return false;
	if (unlikely(self.checked))
		return alloc_check_take(coll->call, allocator, coll->bytes, align, offset);
	return allocator_take(allocator, coll->bytes, align, offset);
}

/* Ends with a barrier, whether or not it succeeds. */
ALWAYS_INLINE bool allocate(struct coll *coll, size_t align, bool zeroed, size_t *offset)
{
	size_t size = coll->bytes, missing;

	if (!zeroed)
		fast_arrive(coll);
	if (!take(coll, align, offset)) {
		synchronise(coll);
		explain_no_room(coll);
		return false;
	}
	note_use();
	if (zeroed)
		pages_zero(*offset, size);
	/* Locks live in PE 0's copy, which its program can no longer clear. */
	if (unlikely(self.deaths) && death_is_settled(0) && coll->group->rank == 0)
		pages_zero_of(0, *offset, size);
	missing = pages_missing(*offset, size);
	if (synchronise(coll) && (likely(!missing) || take_memory(coll, *offset, size)))
		return true;
	give_back(*offset, 0);
	return false;
}

void *heap_allocate(const char *call, size_t size, size_t align, bool zeroed)
{
	PROFILE_SPAN(call, PROFILE_COLLECTIVE, 0);
	struct coll coll;
	size_t offset;

	self_require_running(call);
	if (!size)
		return NULL;
	begin(&coll, call, COLL_ALLOCATE, size, align > ALLOCATOR_GRAIN ? align : 0);
	/* A PE that has gone to a recovery would miss even a change that we then undo. */
	if (unlikely(self.survives) && !synchronise(&coll))
		return explain_loss(&coll);
	if (!allocate(&coll, align, zeroed, &offset))
		return NULL;
	self_debug(call, "%zu bytes at %p", size, window.heap + offset);
	return window.heap + offset;
}

ALWAYS_INLINE size_t require_block(const char *call, const void *block, size_t *offset)
{
	size_t size;

	self_require_running(call);
	*offset = (uintptr_t)block - (uintptr_t)window.heap;
	if (*offset >= window.heap_size)
		self_fail(call,
			  "address %p is not in the symmetric heap: shmem_malloc did not return it",
			  block);
	size = allocator_size_of(allocator, *offset);
	if (!size)
		self_fail(
			call,
			"address %p is not the start of an allocation: it was freed already (a double free), or points inside one",
			block);
	return self.checked ? alloc_check_size_of(call, *offset) : size;
}

void heap_free(const char *call, void *block)
{
	PROFILE_SPAN(call, PROFILE_COLLECTIVE, 0);
	size_t offset, size;
	struct coll coll;

	if (!block) {
		self_require_running(call);
		return;
	}
	size = require_block(call, block, &offset);
	begin(&coll, call, COLL_FREE, 0, offset);
	/* Only the memory, and checked mode's record, must last until all have come. */
	if (size < RELEASE_BYTES && !self.checked && fast_arrive(&coll)) {
		give_back(offset, size);
		synchronise(&coll);
	} else if (synchronise(&coll)) {
		give_back(offset, size);
	} else {
		explain_loss(&coll);
		return;
	}
	if (abandoned_exist())
		abandoned_forget(offset, size);
	self_debug(call, "%p", block);
}

static bool resize_in_place(struct coll *coll, size_t offset, size_t old_size)
{
	size_t size = coll->bytes, kept = allocator_size_of(allocator, offset);
	bool done = !pages_missing(offset, size) || take_memory(coll, offset, size);

	if (!done) {
		if (!allocator_prepare(allocator))
			fail_records(coll->call);
		allocator_resize(allocator, offset, old_size);
	} else if (old_size >= kept + RELEASE_BYTES) {
		release_pages(offset + kept, old_size - kept);
	}
	note_use();
	return done;
}

void *heap_reallocate(const char *call, void *block, size_t size)
{
	PROFILE_SPAN(call, PROFILE_COLLECTIVE, 0);
	size_t offset, moved, old_size;
	struct coll coll;

	if (!block)
		return heap_allocate(call, size, 1, false);
	if (!size) {
		heap_free(call, block);
		return NULL;
	}
	old_size = require_block(call, block, &offset);
	begin(&coll, call, COLL_REALLOC, size, offset);
	if (!synchronise(&coll))
		return explain_loss(&coll);
	/* Checked, a block always moves, which shows a stale pointer. See allocate() for PE 0. */
	if (!self.checked && !death_is_settled(0) && allocator_resize(allocator, offset, size))
		return resize_in_place(&coll, offset, old_size) ? block : NULL;
	if (!allocate(&coll, 1, false, &moved))
		return NULL;
	memcpy(window.heap + moved, block, min_u64(old_size, size));
	give_back(offset, old_size);
	abandoned_forget(offset, old_size);
	coll_sync(&coll);
	return window.heap + moved;
}
