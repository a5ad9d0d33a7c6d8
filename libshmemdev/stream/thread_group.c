// SPDX-License-Identifier: MIT
#include "stream/thread_group.h"

#include <stdlib.h>

#include "core/team.h"
#include "profile/profile.h"
#include "progress/wait.h"

#define MOST_THREADS 4096
#define LINE 64

struct seat {
	CACHE_ALIGNED const char *call; /* NULL unless the thread is in a meeting */
	uint64_t arguments; /* a hash */
};

struct shmemdev_thread_group {
	struct bell bell;
	int size;
	int arrived;
	uint64_t meetings; /* that are over */
	struct coll coll; /* of a reduction; rank 0 writes it, and the others read it in between */
	int result;
	struct seat local_size[];
};

shmemx_thread_group_t thread_group_create(const char *call, int size)
{
	shmemx_thread_group_t group;
	size_t bytes;

	self_require_running(call);
	if (size < 1 || size > MOST_THREADS)
		self_fail(call, "nthreads is %d, and must be from 1 to %d", size, MOST_THREADS);
	bytes = sizeof(*group) + (size_t)size * sizeof(*group->local_size);
	group = aligned_alloc(_Alignof(struct shmemdev_thread_group), bytes);
	if (!group)
		self_fail(call, "out of private memory for a group of %d threads", size);
	memset(group, 0, bytes);
	group->size = size;
	return group;
}

void thread_group_destroy(shmemx_thread_group_t group)
{
	free(group);
}

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct shmemdev_thread_group *group = subject;
	int rank = 0;

	while (rank < group->size - 1 && load_relaxed(&group->local_size[rank].call))
		rank++;
	record->tag = (uint64_t)rank;
	append(record->detail, sizeof(record->detail), " for thread %d of a group of %d", rank,
	       group->size);
}

static void take_seat(struct caller caller, uint64_t arguments)
{
	self_require_running(caller.call);
	if (!caller.group)
		self_fail(caller.call, "the thread group is NULL");
	if (caller.rank < 0 || caller.rank >= caller.group->size)
		self_fail(caller.call, "rank %d is out of range (the group has %d threads)",
			  caller.rank, caller.group->size);
	if (exchange(&caller.group->local_size[caller.rank].call, caller.call))
		self_fail(caller.call, "two threads of the group give rank %d", caller.rank);
	caller.group->local_size[caller.rank].arguments = arguments;
}

/* For the last to arrive. */
static void end_meeting(shmemx_thread_group_t group)
{
	const struct seat first = group->local_size[0];

	for (int rank = 0; rank < group->size; rank++) {
		struct seat *seat = &group->local_size[rank];

		if (seat->call != first.call || seat->arguments != first.arguments)
			self_fail(first.call, "thread %d of the group has called %s%s", rank,
				  seat->call,
				  seat->call == first.call ? " with other arguments than thread 0" :
							     " instead");
		store_relaxed(&seat->call, NULL);
	}
	store_relaxed(&group->arrived, 0);
	fetch_add(&group->meetings, 1); /* pairs with the acquire in meet() */
	bell_ring(&group->bell);
}

/* Returns once all have come with the same call and @arguments. */
static void meet(struct caller caller, uint64_t arguments)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_THREAD, WAIT_YIELD, describe };
	shmemx_thread_group_t group = caller.group;
	struct waiter waiter;
	uint64_t meetings;

	take_seat(caller, arguments);
	meetings = load_relaxed(&group->meetings);
	if (fetch_add(&group->arrived, 1) == group->size - 1) {
		end_meeting(group);
		return;
	}
	wait_begin(&waiter, &kind, caller.call, &group->bell, group);
	while (load_acquire(&group->meetings) == meetings)
		wait_pause(&waiter);
	wait_end(&waiter);
}

void thread_group_sync(struct caller caller)
{
	meet(caller, 0);
}

static uint64_t hash_buffers(uint64_t hash, const void *dest, const void *source, size_t bytes)
{
	return hash_mix(hash_mix(hash_mix(hash_mix(1, hash), (uintptr_t)dest), (uintptr_t)source),
			bytes);
}

static uint64_t hash_transfer(int pe, const struct op *op)
{
	uint64_t hash = hash_buffers((uint64_t)pe, op->dest, op->source, op->bytes);

	if (!op->signal)
		return hash;
	return hash_buffers(hash + op->signal->kind, op->signal->dest, NULL, op->signal->operand);
}

/* Where the part of @rank begins: on a cache line of the destination, so that no two share one. */
static size_t part_start(const struct op *op, int rank, int size)
{
	uintptr_t dest = (uintptr_t)op->dest;
	size_t share = (op->bytes + (size_t)size - 1) / (size_t)size;

	return rank ? min_u64(round_up(dest + share * (size_t)rank, LINE) - dest, op->bytes) : 0;
}

/* All of it, so that an error names the caller's range and not a part. */
static void require_transfer(struct ctx *ctx, int pe, const struct op *op)
{
	bool put = op->kind == OP_PUT;

	ctx_require_peer(op->call, ctx, pe);
	if (!op->bytes)
		return;
	peer_check(op->call, pe, put ? op->dest : op->source, op->bytes, put ? WRITING : READING);
	if (!op->dest || !op->source)
		self_fail(op->call, "the local buffer is NULL");
}

void thread_group_transfer(struct caller caller, int pe, const struct op *op)
{
	struct ctx *ctx = ctx_of(SHMEM_CTX_DEFAULT);
	size_t start, end;

	require_transfer(ctx, pe, op);
	meet(caller, hash_transfer(pe, op));
	start = part_start(op, caller.rank, caller.group->size);
	end = part_start(op, caller.rank + 1, caller.group->size);
	if (start < end)
		route_slow(ctx, pe,
			   &(struct op){ op->kind, op->call, (char *)op->dest + start,
					 (const char *)op->source + start, end - start });
	meet(caller, 0);
	if (!op->signal)
		return;
	if (caller.rank == 0)
		route_slow(ctx, pe, op->signal);
	meet(caller, 0);
}

int thread_group_reduce(struct caller caller, shmem_team_t team, void *dest, const void *source,
			size_t bytes, const struct combiner *combiner)
{
	PROFILE_SPAN(caller.call, PROFILE_COLLECTIVE, caller.rank ? 0 : bytes);
	struct team *found = team_of(caller.call, team);
	shmemx_thread_group_t group = caller.group;

	meet(caller, hash_buffers((uintptr_t)team, dest, source, bytes));
	if (!found)
		return caller.rank ? -1 : refuse_invalid(caller.call);
	if (caller.rank == 0)
		coll_reduce_begin(&group->coll, caller.call, &found->group, dest, source, bytes,
				  combiner);
	meet(caller, 0);
	if (!found->group.error)
		coll_reduce_part(&group->coll, caller.rank, group->size);
	meet(caller, 0);
	if (caller.rank == 0) {
		coll_sync(&group->coll);
		group->result = found->group.error;
	}
	meet(caller, 0);
	return group->result;
}
