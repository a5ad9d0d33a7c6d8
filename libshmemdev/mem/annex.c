// SPDX-License-Identifier: MIT
/*
 * Annexes: parts of the job file that few jobs need, so that the first PE of a host to need one
 * reserves it. The stage is one. It is sparse, and a segment once this PE has mapped it:
 *
 *	| two rows for each sync block | a ring for each PE of this host, and each sender |
 *
 * In a job on several hosts, a sync block's part also has room for the slots of a relay.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "mem/window.h"

/* A row is shared out among the members of a team. Crews need more, to be worth waking. */
#define ROW_BYTES_PER_PE (32 * KIB)
#define SHORTEST_ROW (256 * KIB)
#define LONGEST_ROW MIB
#define WIDEST_CREW 8
/* A slot takes a few pieces of 1 MiB, unless a host's PEs would then need too much in all. */
#define LONGEST_SLOT (6 * MIB + 64 * KIB)
#define SLOT_BYTES_PER_HOST (256 * MIB)
/* All of a host's slots must leave room in the segment for its rings. */
#define ALL_SLOTS_BYTES (OFFSET_OF_SEGMENT(1) / 16 * 9)

/* In an annex's place while a PE reserves it. Offsets are multiples of a chunk. */
#define CLAIMED 1
/* How long to wait for that PE, which may be stopped or dead */
#define CLAIM_PATIENCE (2 * SEC)

/* One PE reserves at a time, as ulimit -f may leave no room for a second reservation. */
static int find_place(struct job *job, uint64_t *place, size_t bytes, uint64_t *offset)
{
	for (;;) {
		uint64_t claimed = CLAIMED, ours;
		int err;

		clock_wait_for((*offset = load_acquire(place)) != CLAIMED, CLAIM_PATIENCE);
		if (*offset > CLAIMED)
			return 0;
		if (!compare_exchange(place, offset, CLAIMED))
			continue;
		err = jobfile_reserve(&job->file, bytes, SHMEMDEV_CHUNK_SIZE, &ours);
		if (compare_exchange(place, &claimed, err ? 0 : ours) && err)
			return err;
		if (!err && claimed != CLAIMED)
			jobfile_unreserve(&job->file, ours, bytes);
	}
}

char *annex_map(struct job *job, enum annex which, size_t bytes, uint64_t *offset)
{
	int err = -EBADF;

	if (jobfile_has_descriptor(&job->file))
		err = find_place(job, &job->window->annexes[which], bytes, offset);
	errno = -err;
	return err ? NULL : window_map(job, *offset, bytes);
}

size_t stage_scale(const struct job *job)
{
	return min_u64((uint64_t)job->most_threads, WIDEST_CREW);
}

size_t stage_row_bytes(const struct job *job)
{
	size_t bytes = ROW_BYTES_PER_PE * (size_t)job->npes;

	return min_u64(max_u64(bytes, SHORTEST_ROW), LONGEST_ROW) * stage_scale(job);
}

size_t relay_slot_bytes(const struct job *job)
{
	const struct window_plan *plan = &job->window->plan;
	size_t bytes = plan->cramped ? 2 * stage_row_bytes(job) / RELAY_SLOTS :
				       min_u64(SLOT_BYTES_PER_HOST / (size_t)plan->fullest_host,
					       LONGEST_SLOT);

	bytes = min_u64(max_u64(bytes, RELAY_BYTES_PER_MEMBER * (size_t)job->npes),
			ALL_SLOTS_BYTES /
				(RELAY_SLOTS * plan->blocks * (size_t)plan->fullest_host));
	return round_up(bytes, 64 * KIB);
}

static size_t stage_part_bytes(const struct job *job)
{
	return max_u64(2 * stage_row_bytes(job),
		       job->hosts.count > 1 ? RELAY_SLOTS * relay_slot_bytes(job) : 0);
}

uint64_t stage_rows(const struct job *job, uint64_t sync_block)
{
	return OFFSET_OF_SEGMENT(SEGMENT_STAGE) +
	       offset_within(sync_block) / SYNC_BLOCK_BYTES * job->window->stage_part;
}

static size_t rings_start(const struct job *job, int pe)
{
	return (size_t)host_around(job, pe).size * job->window->plan.blocks * stage_part_bytes(job);
}

uint64_t stage_ring(const struct job *job, int from, int to)
{
	size_t number = (size_t)local_rank_of(job, to) * (size_t)job->npes + (size_t)from;

	return OFFSET_OF_SEGMENT(SEGMENT_STAGE) + rings_start(job, to) + number * STAGE_RING_BYTES;
}

size_t stage_bytes(const struct job *job)
{
	size_t rings = (size_t)host_around(job, job->rank).size * (size_t)job->npes;

	return round_up(rings_start(job, job->rank) + rings * STAGE_RING_BYTES,
			SHMEMDEV_CHUNK_SIZE);
}

int stage_map(struct job *job, const char *call)
{
	struct segment *segment = &job->segments[SEGMENT_STAGE];
	size_t bytes;
	uint64_t offset;
	char *start;

	if (likely(load_acquire(&segment->size)))
		return 0;
	bytes = stage_bytes(job);
	start = annex_map(job, ANNEX_STAGE, bytes, &offset);
	if (!start)
		return job_fail(
			job, call,
			"cannot map %s of address space for buffers that are not symmetric: %m; raise ulimit -f and -v, or lower SHMEM_SYMMETRIC_SIZE",
			size_words(bytes).text);
	pthread_mutex_lock(&job->lock);
	if (!segment->size) {
		job->window->stage_part = stage_part_bytes(job);
		segment->start = start;
		segment->kind = MEMORY_STAGE;
		store_release(&segment->size, bytes);
	}
	pthread_mutex_unlock(&job->lock);
	if (segment->start != start)
		munmap(start, bytes);
	return 0;
}
