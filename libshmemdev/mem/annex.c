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
#define USUAL_RING (384 * KIB)
#define ROOM_FOR_RINGS ((uint64_t)JOBFILE_MAX_PES * JOBFILE_MAX_PES * USUAL_RING)
/* A slot takes a few pieces of 1 MiB, unless a host's PEs would then need too much in all. */
#define LONGEST_SLOT (6 * MIB + 64 * KIB)
#define SLOT_BYTES_PER_HOST (256 * MIB)
/* The least with which a collective can move an element for each member, or host, in a round */
#define SLOT_BYTES_PER_PE 96
#define ROOM_FOR_SLOTS (OFFSET_OF_SEGMENT(1) - ROOM_FOR_RINGS)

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

size_t stage_usual_row(const struct job *job)
{
	size_t bytes = ROW_BYTES_PER_PE * (size_t)job->npes;

	return min_u64(max_u64(bytes, SHORTEST_ROW), LONGEST_ROW) * stage_scale(job);
}

size_t stage_row_bytes(const struct job *job)
{
	return job->window->plan.stage_row;
}

/* Only on full hosts of the largest jobs is a slot too short for some collectives of all PEs. */
static size_t slot_bytes_for(const struct job *job, size_t blocks, size_t row)
{
	const struct window_plan *plan = &job->window->plan;
	size_t pes = (size_t)plan->fullest_host;
	size_t usual = round_up(min_u64(SLOT_BYTES_PER_HOST / pes, LONGEST_SLOT), 64 * KIB);
	size_t bytes = max_u64(plan->cramped ? 2 * row / RELAY_SLOTS : usual,
			       SLOT_BYTES_PER_PE * (size_t)job->npes);

	return min_u64(round_up(bytes, KIB),
		       round_down(ROOM_FOR_SLOTS / (pes * blocks * RELAY_SLOTS), KIB));
}

size_t relay_slot_bytes(const struct job *job)
{
	return slot_bytes_for(job, job->window->plan.blocks, stage_row_bytes(job));
}

int relay_most_lanes(const struct job *job)
{
	return (int)(relay_slot_bytes(job) / SLOT_BYTES_PER_PE);
}

static size_t part_bytes_for(const struct job *job, size_t blocks, size_t row)
{
	return max_u64(2 * row,
		       job->hosts.count > 1 ? RELAY_SLOTS * slot_bytes_for(job, blocks, row) : 0);
}

static size_t stage_part_bytes(const struct job *job)
{
	return part_bytes_for(job, job->window->plan.blocks, stage_row_bytes(job));
}

uint64_t stage_rows(const struct job *job, uint64_t sync_block)
{
	return OFFSET_OF_SEGMENT(SEGMENT_STAGE) +
	       offset_within(sync_block) / SYNC_BLOCK_BYTES * job->window->stage_part;
}

/* A sender asks before it has mapped the stage, and so before the window has @stage_part. */
static size_t rings_start(const struct job *job, int pe)
{
	return (size_t)host_around(job, pe).size * job->window->plan.blocks * stage_part_bytes(job);
}

/*
 * Across hosts each piece costs two messages, so rings are twice as long. A host's rings must fit the
 * segment, so in the largest jobs they are shorter: 6 KiB at least.
 */
static size_t ring_bytes(const struct job *job, size_t rings)
{
	size_t bytes = job->hosts.count > 1 ? 2 * USUAL_RING : USUAL_RING;

	while (rings * bytes > ROOM_FOR_RINGS)
		bytes /= 2;
	return bytes;
}

size_t stage_ring_bytes(const struct job *job, int to)
{
	return ring_bytes(job, (size_t)host_around(job, to).size * (size_t)job->npes);
}

uint64_t stage_ring(const struct job *job, int from, int to)
{
	size_t number = (size_t)local_rank_of(job, to) * (size_t)job->npes + (size_t)from;

	return OFFSET_OF_SEGMENT(SEGMENT_STAGE) + rings_start(job, to) +
	       number * stage_ring_bytes(job, to);
}

size_t stage_bytes_for(const struct job *job, size_t pes, size_t blocks, size_t row)
{
	size_t rings = pes * (size_t)job->npes;

	return round_up(pes * blocks * part_bytes_for(job, blocks, row) +
				rings * ring_bytes(job, rings),
			SHMEMDEV_CHUNK_SIZE);
}

size_t stage_bytes(const struct job *job)
{
	return stage_bytes_for(job, local_size(job), job->window->plan.blocks,
			       stage_row_bytes(job));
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
	if (bytes > OFFSET_OF_SEGMENT(1))
		return job_fail(
			job, call,
			"this host has too many PEs of so large a job for buffers that are not symmetric; use shmem_malloc");
	start = annex_map(job, ANNEX_STAGE, bytes, &offset);
	if (!start)
		return job_fail(
			job, call,
			"cannot map %s of address space for buffers that are not symmetric: %m; raise ulimit -%c%s",
			size_words(bytes).text, errno == EFBIG ? 'f' : 'v',
			job->window->plan.size_was_set && heap_size(job) > SHMEMDEV_CHUNK_SIZE ?
				", or lower SHMEM_SYMMETRIC_SIZE" :
				"");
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
