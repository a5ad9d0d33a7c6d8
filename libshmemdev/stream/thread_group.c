// SPDX-License-Identifier: MIT
#include "stream/thread_group.h"

#include <stdlib.h>

#define MOST_THREADS 4096
#define LINE 64

struct seat {
	CACHE_ALIGNED const char *call; /* NULL unless the thread is in a meeting */
	uint64_t arguments; /* a hash */
};

struct shmemdev_thread_group {
	struct bell bell;
	struct job *job;
	int size;
	int arrived;
	uint64_t meetings; /* that are over */

	/* Of a reduction. Thread 0 writes these, and the others read them after the next meeting. */
	struct coll coll;
	crew_part *part; /* NULL when it is over */
	int result;

	struct seat seats[];
};

shmemx_thread_group_t thread_group_create(struct job *job, const char *call, int size)
{
	shmemx_thread_group_t group = NULL;

	if (size < 1 || size > MOST_THREADS)
		job_fail(job, call, "nthreads is %d, and must be from 1 to %d", size, MOST_THREADS);
	else
		group = job_alloc_aligned(job, call,
					  sizeof(*group) + (size_t)size * sizeof(*group->seats));
	if (group) {
		group->job = job;
		group->size = size;
	}
	return group;
}

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct shmemdev_thread_group *group = subject;
	int rank = 0;

	while (rank < group->size - 1 && load_relaxed(&group->seats[rank].call))
		rank++;
	record->tag = (uint64_t)rank;
	describe_wait(record, " for thread %d of a group of %d", rank, group->size);
}

static int take_seat(struct caller caller, uint64_t arguments)
{
	shmemx_thread_group_t group = caller.group;

	if (caller.rank < 0 || caller.rank >= group->size)
		return job_fail(group->job, caller.call,
				"rank %d is out of range (the group has %d threads)", caller.rank,
				group->size);
	if (exchange(&group->seats[caller.rank].call, caller.call))
		return job_fail(group->job, caller.call, "two threads of the group give rank %d",
				caller.rank);
	group->seats[caller.rank].arguments = arguments;
	return 0;
}

/* For the last to arrive. */
static int end_meeting(shmemx_thread_group_t group)
{
	const struct seat first = group->seats[0];

	for (int rank = 0; rank < group->size; rank++) {
		struct seat *seat = &group->seats[rank];

		if (seat->call != first.call || seat->arguments != first.arguments)
			return job_fail(group->job, first.call,
					"thread %d of the group has called %s%s", rank, seat->call,
					seat->call == first.call ?
						" with other arguments than thread 0" :
						" instead");
		store_relaxed(&seat->call, NULL);
	}
	store_relaxed(&group->arrived, 0);
	fetch_add(&group->meetings, 1); /* pairs with the acquire in meet() */
	bell_ring(&group->bell);
	return 0;
}

/* Returns once all have come with the same call and @arguments. */
static int meet(struct caller caller, uint64_t arguments)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_THREAD, WAIT_YIELD, describe };
	shmemx_thread_group_t group = caller.group;
	uint64_t meetings = load_relaxed(&group->meetings);
	struct waiter waiter;
	int err = 0;

	if (take_seat(caller, arguments))
		return JOB_FAILED;
	if (fetch_add(&group->arrived, 1) == group->size - 1)
		return end_meeting(group);
	wait_begin(&waiter, group->job, &kind, caller.call, &group->bell, group);
	while (!err && load_acquire(&group->meetings) == meetings)
		err = wait_pause(&waiter);
	wait_end(&waiter);
	return err;
}

int thread_group_sync(struct caller caller)
{
	return meet(caller, 0);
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

int thread_group_transfer(struct caller caller, int pe, const struct op *op)
{
	struct ctx *ctx = caller.group->job->ctx;
	struct op part = { op->kind, op->call };
	size_t start;

	/* All of it is checked, so that an error names the caller's range and not a part. */
	if (route_check(ctx, pe, op) || meet(caller, hash_transfer(pe, op)))
		return JOB_FAILED;
	start = part_start(op, caller.rank, caller.group->size);
	part.bytes = part_start(op, caller.rank + 1, caller.group->size) - start;
	if (part.bytes) {
		part.dest = (char *)op->dest + start;
		part.source = (const char *)op->source + start;
	}
	if ((part.bytes && route_slow(ctx, pe, &part)) || meet(caller, 0))
		return JOB_FAILED;
	if (!op->signal)
		return 0;
	return (caller.rank ? 0 : route_slow(ctx, pe, op->signal)) ?: meet(caller, 0);
}

/* On thread 0, which runs the reduction. The others do their parts in help(). */
static void share(struct coll *coll, crew_part *part)
{
	shmemx_thread_group_t group = container_of(coll, struct shmemdev_thread_group, coll);
	struct caller caller = { group->coll.call, group, 0 };

	group->part = part;
	if (!meet(caller, 0))
		part(&group->coll, 0, group->size);
	if (job_error(group->job) || meet(caller, 0))
		group_break(group->coll.group, JOB_FAILED);
}

static int help(struct caller caller)
{
	shmemx_thread_group_t group = caller.group;

	do {
		if (meet(caller, 0))
			break;
		if (!group->part)
			return group->result;
		group->part(&group->coll, caller.rank, group->size);
	} while (!meet(caller, 0));
	return JOB_FAILED;
}

int thread_group_reduce(struct caller caller, struct group *team, const struct coll *description)
{
	PROFILE_SPAN(caller.group->job, caller.call, PROFILE_COLLECTIVE,
		     caller.rank ? 0 : description->bytes);
	static const struct crew crew = { share };
	uint64_t hash = hash_mix((uintptr_t)team, (uintptr_t)description->combiner);
	shmemx_thread_group_t group = caller.group;
	int err;

	if (description->op == COLL_REDUCE_ROOT)
		hash = hash_mix(hash, (uint64_t)description->root);
	if (description->op == COLL_REDUCE_SCATTERV)
		hash = hash_mix(hash, (uintptr_t)description->counts);
	err = meet(caller,
		   hash_buffers(hash, description->dest, description->source, description->bytes));
	if (err || !team || caller.rank)
		return err ?: team ? help(caller) : 0;
	group->coll = *description;
	err = coll_init(&group->coll, team);
	group->coll.crew = &crew;
	err = err ?: coll_run(&group->coll);
	/* Another job's error does not end the other threads' wait. */
	if (job_error(group->job))
		return JOB_FAILED;
	group->part = NULL;
	group->result = err;
	return meet(caller, 0) ?: err;
}
