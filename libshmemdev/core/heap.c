// SPDX-License-Identifier: MIT
/*
 * Every PE runs the same allocator on the same calls, so they agree without a word. A barrier
 * carries the arguments, to prove that the calls are the same. Only taking new memory can fail on
 * one PE alone, and only then do they vote.
 *
 * If the calls differ, each PE undoes its own, and all settle on one that suits every PE. The
 * allocators thus stay the same, or the job fails.
 */
#include "core/heap.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/team.h"
#include "lock/lock.h"
#include "mem/alloc_check.h"
#include "net/net.h"

static COLD int fail_records(struct job *job, const char *call)
{
	return job_fail(job, call, "out of private memory for the heap's records");
}

int heap_open(struct job *job, const char *call)
{
	job->allocator = allocator_create(heap_size(job));
	if (!job->allocator)
		return fail_records(job, call);
	return job->checked ? alloc_check_open(job, call) : 0;
}

void heap_report_leaks(struct job *job, const char *call)
{
	if (job->checked && job->living->rank == 0)
		alloc_check_report_leaks(job, call);
}

void heap_close(struct job *job)
{
	if (!job->allocator)
		return;
	alloc_check_close(job);
	allocator_destroy(job->allocator);
	job->allocator = NULL;
	job->empty_allocations = 0;
	job->shared->status.heap_used = 0;
	job->shared->status.heap_span = 0;
}

ALWAYS_INLINE int begin(struct job *job, struct coll *coll, const char *call, enum coll_op op,
			size_t size, size_t detail)
{
	coll_begin(coll, call, job->living, op, size, detail);
	if (unlikely(job_error(job)) || route_complete(call, job->ctx))
		return JOB_FAILED;
	return likely(allocator_prepare(job->allocator)) ? 0 : fail_records(job, call);
}

ALWAYS_INLINE void note_use(struct job *job)
{
	size_t used = allocator_used(job->allocator);

	job->shared->status.heap_used = used;
	job->shared->status.heap_span = allocator_span(job->allocator);
	if (unlikely(job->profiler))
		job->profiler->record->heap_peak = max_u64(job->profiler->record->heap_peak, used);
}

static COLD void *explain_loss(const struct job *job, const char *call)
{
	job_debug(job, call, "nothing was done, as a PE has died or is in shmemx_shrink");
	return NULL;
}

/* How many grow in this machine's memory */
static int heaps_here(const struct job *job)
{
	return (int)min_u64((uint64_t)job->living->size, (uint64_t)job->hosts.neighbours);
}

static void explain_no_memory(const struct job *job, const struct coll *coll, size_t wanted,
			      struct headroom room)
{
	char limit[128] = "the machine has";

	if (room.cgroup_file) {
		*limit = '\0';
		append(limit, sizeof(limit), "the cgroup's %s leaves", room.cgroup_file);
	}
	job_warn(job, coll->call,
		 "cannot allocate %zu bytes (%s) on each of %d PEs: that takes %s, and %s %s; %s",
		 coll->bytes, size_words(coll->bytes).text, heaps_here(job),
		 size_words(wanted).text, limit, size_words(room.bytes).text,
		 room.cgroup_file ? "raise that limit (SHMEM_SYMMETRIC_SIZE is not what binds)" :
				    "free some memory (SHMEM_SYMMETRIC_SIZE is not what binds)");
}

static COLD void explain_no_room(const struct job *job, const struct coll *coll, size_t align)
{
	if (coll->group->rank != 0 || job_error(job) || coll->result == COLL_DISPUTED)
		return;
	if (align > job->window->heap_align) {
		job_warn(job, coll->call,
			 "cannot align an allocation to %s: the heap itself is aligned to only %s",
			 size_words(align).text, size_words(job->window->heap_align).text);
		return;
	}
	job_warn(job, coll->call,
		 "cannot allocate %zu bytes (%s): the heap holds %s%s, of which %s is in use; %s%s",
		 coll->bytes, size_words(coll->bytes).text, size_words(heap_size(job)).text,
		 job->window->plan.size_was_set ?
			 "" :
			 " (this PE's share of the machine's memory and of the ulimits)",
		 size_words(allocator_used(job->allocator)).text,
		 job->comm ? "make a larger space" : "raise SHMEM_SYMMETRIC_SIZE",
		 job->checked ? ", as checked mode needs more" : "");
}

static COLD bool take_memory(struct job *job, struct coll *coll, size_t offset, size_t size)
{
	size_t wanted = pages_needed(job, offset, size) * (size_t)heaps_here(job);
	struct headroom room = machine_headroom();
	int failed, err = team_vote(coll, !pages_fit(wanted, room), &failed);

	if (failed == job->rank)
		explain_no_memory(job, coll, wanted, room);
	if (err || failed >= 0)
		return false;
	err = team_vote(coll, pages_commit(job, offset, size), &failed);
	pages_settle(job, offset, size, !err && failed < 0);
	if (failed == job->rank)
		job_warn(
			job, coll->call,
			"cannot allocate %zu bytes (%s): the kernel refused the pages; check vm.overcommit_memory and the memory of this PE's cpuset",
			size, size_words(size).text);
	if (err || failed >= 0)
		return false;
	job_debug(job, coll->call, "the heap now has %s of memory",
		  size_words(job->shared->status.heap_committed).text);
	return true;
}

static void release_pages(struct job *job, size_t offset, size_t size)
{
	net_forget(job, offset, size);
	pages_release(job, offset, size);
}

/* @size is 0 for a block that the program never had. */
ALWAYS_INLINE void give_back(struct job *job, size_t offset, size_t size)
{
	struct extent hole;

	if (unlikely(job->checked) && alloc_check_retire(job, offset, size))
		return;
	hole = allocator_give(job->allocator, offset);
	if (size >= RELEASE_BYTES)
		release_pages(job, hole.offset, hole.size);
	note_use(job);
}

ALWAYS_INLINE bool take(struct job *job, const struct coll *coll, size_t align, size_t *offset)
{
	if (align > job->window->heap_align)
		return false;
	if (unlikely(job->checked))
		return alloc_check_take(job, coll->call, coll->bytes, align, offset);
	return allocator_take(job->allocator, coll->bytes, align, offset);
}

/* Ends with a barrier, whether or not it succeeds. */
ALWAYS_INLINE bool allocate(struct job *job, struct coll *coll, size_t align, bool zeroed,
			    size_t *offset)
{
	size_t size = coll->bytes, missing;

	if (!zeroed)
		fast_arrive(coll);
	if (!take(job, coll, align, offset)) {
		coll_sync_leniently(coll);
		explain_no_room(job, coll, align);
		return false;
	}
	note_use(job);
	if (zeroed)
		pages_zero(job, *offset, size);
	/* Locks live in PE 0's copy, which its program can no longer clear. */
	if (unlikely(job->deaths) && death_is_settled(job, 0) && coll->group->rank == 0 &&
	    !pe_is_remote(job, 0))
		pages_zero_of(job, 0, *offset, size);
	missing = pages_missing(job, *offset, size);
	if (!fast_sync_leniently(coll) &&
	    (likely(!missing) || take_memory(job, coll, *offset, size)))
		return true;
	give_back(job, *offset, 0);
	return false;
}

/* The @bytes of a COLL_FREE whose address is within a block, and which therefore frees nothing */
#define INSIDE 1

/* What each member has called */
struct dispute {
	struct coll talk; /* for the rounds of settling */
	uint64_t *op, *bytes, *detail, *empty;
};

/*
 * Freeing the block around such an address could lose data: the address may be stale, or one of
 * several arrays that share the block.
 */
static int tolerate_inner_free(struct job *job, const char *call, size_t offset)
{
	return job_tolerate(job, LAPSE_INNER_FREE,
			    "the allocation is kept, and its memory is not reused", call,
			    "address %p is not the start of an allocation, but points inside one",
			    heap_start(job) + offset);
}

static int refuse_dispute(const struct coll *coll)
{
	coll_fail_mismatch(coll);
	return JOB_FAILED;
}

static int settle_sizes(struct coll *coll, const struct dispute *all)
{
	const struct group *group = coll->group;
	uint64_t least = coll->bytes;

	for (int rank = 0; rank < group->size; rank++)
		if (all->op[rank] != coll->op ||
		    (coll->op == COLL_REALLOC && all->detail[rank] != coll->detail))
			return refuse_dispute(coll);
	/* An allocation of 0 bytes meets no other PE, so these may be two different arrays. */
	for (int rank = 1; rank < group->size; rank++)
		if (all->empty[rank] != all->empty[0])
			return job_fail(
				group->job, coll->call,
				"the PEs ask for different sizes, after PE %d has asked for 0 bytes %" PRIu64
				" times and PE %d %" PRIu64
				" times; such a call does not synchronise, so ask for at least 1 byte",
				group_peer(group, 0)->pe, all->empty[0],
				group_peer(group, rank)->pe, all->empty[rank]);
	for (int rank = 0; rank < group->size; rank++) {
		least = min_u64(least, all->bytes[rank]);
		coll->bytes = max_u64(coll->bytes, all->bytes[rank]);
		coll->detail = max_u64(coll->detail, all->detail[rank]);
	}
	if (least == coll->bytes)
		return job_tolerate(group->job, LAPSE_UNEVEN_SIZES, "each gets the largest",
				    coll->call, "the PEs ask for different alignments");
	return job_tolerate(group->job, LAPSE_UNEVEN_SIZES, "each gets the largest", coll->call,
			    "the PEs ask for different sizes, from %" PRIu64 " to %zu bytes", least,
			    coll->bytes);
}

static bool frees_block(const struct dispute *all, int rank, size_t offset)
{
	return all->op[rank] == COLL_FREE && all->bytes[rank] != INSIDE &&
	       all->detail[rank] == offset;
}

/*
 * A block stays in every heap until the last PE has freed it; those that have done so withhold it.
 * Adds 1 to @fresh if no PE had freed this one before.
 */
static int settle_free(struct job *job, struct dispute *all, size_t offset, int *fresh)
{
	const struct group *group = all->talk.group;
	uint64_t *withheld =
		team_allgather(&all->talk, allocator_withholds(job->allocator, offset));
	int before = 0, now = 0;
	size_t size;

	if (!withheld)
		return job_error(job) ?: group_error(group);
	for (int rank = 0; rank < group->size; rank++) {
		before += (int)withheld[rank];
		now += frees_block(all, rank, offset);
	}
	free(withheld);
	*fresh += !before;
	if (frees_block(all, group->rank, offset))
		allocator_withhold(job->allocator, offset);
	if (before + now < group->size)
		return 0;
	allocator_restore(job->allocator, offset);
	size = allocator_size_of(job->allocator, offset);
	give_back(job, offset, size);
	tickets_forget(job, offset, size);
	return 0;
}

static int settle_frees(struct coll *coll, struct dispute *all)
{
	const struct group *group = coll->group;
	struct job *job = group->job;
	int fresh = 0, freer = -1, err = 0;

	for (int rank = 0; rank < group->size; rank++)
		if (all->op[rank] != COLL_FREE && all->op[rank] != COLL_BARRIER)
			return refuse_dispute(coll);
	for (int rank = 0; rank < group->size && !err; rank++) {
		size_t offset = all->detail[rank];
		int first = 0;

		if (all->op[rank] != COLL_FREE)
			continue;
		if (all->bytes[rank] == INSIDE) {
			err = tolerate_inner_free(job, coll->call, offset);
			continue;
		}
		while (!frees_block(all, first, offset))
			first++;
		if (first == rank) {
			freer = rank;
			err = settle_free(job, all, offset, &fresh);
		}
	}
	if (err || freer < 0)
		return err;
	/* PEs that lag behind free the same blocks later. These disagree about what a block is for. */
	if (fresh > 1)
		return refuse_dispute(coll);
	return job_tolerate(job, LAPSE_LONE_FREE, "it is kept until all PEs have freed it",
			    coll->call, "PE %d frees %p while another PE is in a barrier",
			    group_peer(group, freer)->pe, heap_start(job) + all->detail[freer]);
}

int heap_settle(struct coll *coll)
{
	struct job *job = coll->group->job;
	struct dispute all;
	int err;

	allocator_normalise(job->allocator);
	/* A report of these rounds still shows the program's call. */
	coll_begin(&all.talk, coll->call, coll->group, coll->op, coll->bytes, coll->detail);
	all.talk.signal = SIGNAL_OF_SETTLING;
	all.op = team_allgather(&all.talk, coll->op);
	all.bytes = all.op ? team_allgather(&all.talk, coll->bytes) : NULL;
	all.detail = all.bytes ? team_allgather(&all.talk, coll->detail) : NULL;
	all.empty = all.detail ? team_allgather(&all.talk, job->empty_allocations) : NULL;
	if (!all.empty)
		err = job_error(job) ?: group_error(coll->group);
	else if (coll->op == COLL_ALLOCATE || coll->op == COLL_REALLOC)
		err = settle_sizes(coll, &all);
	else
		err = settle_frees(coll, &all);
	free(all.op);
	free(all.bytes);
	free(all.detail);
	free(all.empty);
	return err;
}

/* Returns whether @coll has failed only for sizes that differ, and now has the one agreed on. */
static COLD bool may_retry(struct coll *coll)
{
	return coll->result == COLL_DISPUTED && !heap_settle(coll);
}

static COLD void *allocate_again(struct coll *coll, bool zeroed)
{
	struct job *job = coll->group->job;

	if (may_retry(coll))
		return heap_allocate(job, coll->call, coll->bytes, coll->detail ?: 1, zeroed);
	return group_error(coll->group) ? explain_loss(job, coll->call) : NULL;
}

void *heap_allocate(struct job *job, const char *call, size_t size, size_t align, bool zeroed)
{
	PROFILE_SPAN(job, call, PROFILE_COLLECTIVE, 0);
	struct coll coll;
	size_t offset;

	if (unlikely(!size)) {
		fetch_add(&job->empty_allocations, 1);
		return NULL;
	}
	if (begin(job, &coll, call, COLL_ALLOCATE, size, align > ALLOCATOR_GRAIN ? align : 0))
		return NULL;
	/* A PE that has gone to a recovery would miss even a change that we then undo. */
	if ((unlikely(job->survives) && coll_sync_leniently(&coll)) ||
	    !allocate(job, &coll, align, zeroed, &offset))
		return allocate_again(&coll, zeroed);
	job_debug(job, call, "%zu bytes at %p", size, heap_start(job) + offset);
	return heap_start(job) + offset;
}

/* The size of the block that starts at @block, or 0 */
ALWAYS_INLINE size_t find_block(struct job *job, const char *call, const void *block,
				size_t *offset)
{
	size_t size;

	*offset = (uintptr_t)block - (uintptr_t)heap_start(job);
	size = allocator_size_of(job->allocator, *offset);
	return size && job->checked ? alloc_check_size_of(job, call, *offset) : size;
}

static COLD int refuse_block(struct job *job, const char *call, const void *block, size_t offset)
{
	if (offset >= heap_size(job))
		return job_fail(
			job, call,
			"address %p is not in the symmetric heap: shmem_malloc did not return it",
			block);
	return job_fail(
		job, call,
		"address %p is not the start of an allocation: it was freed already (a double free), or points inside one",
		block);
}

static COLD int free_stray(struct job *job, const char *call, const void *block, size_t offset)
{
	struct coll coll;
	int err;

	if (!allocator_covers(job->allocator, offset))
		return refuse_block(job, call, block, offset);
	if (tolerate_inner_free(job, call, offset) ||
	    begin(job, &coll, call, COLL_FREE, INSIDE, offset))
		return JOB_FAILED;
	err = coll_sync_leniently(&coll);
	if (err == COLL_DISPUTED)
		heap_settle(&coll);
	return job_error(job);
}

static COLD int free_failed(struct coll *coll, size_t size)
{
	struct job *job = coll->group->job;

	if (coll->result == COLL_DISPUTED && !allocator_size_of(job->allocator, coll->detail)) {
		if (!allocator_prepare(job->allocator))
			return fail_records(job, coll->call);
		allocator_retake(job->allocator, coll->detail, size);
		note_use(job);
	}
	if (coll->result != COLL_DISPUTED || heap_settle(coll))
		explain_loss(job, coll->call);
	return job_error(job);
}

int heap_free(struct job *job, const char *call, void *block)
{
	PROFILE_SPAN(job, call, PROFILE_COLLECTIVE, 0);
	size_t offset, size;
	struct coll coll;
	int err;

	if (!block)
		return 0;
	size = find_block(job, call, block, &offset);
	if (unlikely(!size))
		return free_stray(job, call, block, offset);
	if (begin(job, &coll, call, COLL_FREE, 0, offset))
		return JOB_FAILED;
	/* Only the memory, and checked mode's record, must last until all have come. */
	if (size < RELEASE_BYTES && !job->checked && fast_arrive(&coll)) {
		give_back(job, offset, size);
		err = fast_sync_leniently(&coll);
	} else {
		err = fast_sync_leniently(&coll);
		if (!err)
			give_back(job, offset, size);
	}
	if (unlikely(err))
		return free_failed(&coll, size);
	if (tickets_are_abandoned(job))
		tickets_forget(job, offset, size);
	job_debug(job, call, "%p", block);
	return 0;
}

static bool resize_in_place(struct job *job, struct coll *coll, size_t offset, size_t old_size)
{
	size_t size = coll->bytes, kept = allocator_size_of(job->allocator, offset);
	bool done = !pages_missing(job, offset, size) || take_memory(job, coll, offset, size);

	if (!done && !allocator_prepare(job->allocator))
		fail_records(job, coll->call);
	else if (!done)
		allocator_resize(job->allocator, offset, old_size);
	else if (old_size >= kept + RELEASE_BYTES)
		release_pages(job, offset + kept, old_size - kept);
	note_use(job);
	return done;
}

void *heap_reallocate(struct job *job, const char *call, void *block, size_t size)
{
	PROFILE_SPAN(job, call, PROFILE_COLLECTIVE, 0);
	size_t offset, moved, old_size;
	struct coll coll;

	if (!block)
		return heap_allocate(job, call, size, 1, false);
	if (!size) {
		heap_free(job, call, block);
		return NULL;
	}
	old_size = find_block(job, call, block, &offset);
	if (old_size ? begin(job, &coll, call, COLL_REALLOC, size, offset) :
		       refuse_block(job, call, block, offset))
		return NULL;
	if (fast_sync_leniently(&coll))
		return may_retry(&coll) ? heap_reallocate(job, call, block, coll.bytes) :
					  explain_loss(job, call);
	/* Checked, a block always moves, which shows a stale pointer. See allocate() for PE 0. */
	if (!job->checked && !death_is_settled(job, 0) &&
	    allocator_resize(job->allocator, offset, size))
		return resize_in_place(job, &coll, offset, old_size) ? block : NULL;
	if (!allocate(job, &coll, 1, false, &moved))
		return NULL;
	memcpy(heap_start(job) + moved, block, min_u64(old_size, size));
	give_back(job, offset, old_size);
	tickets_forget(job, offset, old_size);
	return coll_sync(&coll) == JOB_FAILED ? NULL : heap_start(job) + moved;
}
