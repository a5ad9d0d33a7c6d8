// SPDX-License-Identifier: MIT
/*
 * The control area: the library's own part of a host's job file. It is sparse.
 *
 *	| sync blocks | mailboxes | tables of abandoned tickets | the host's words |
 *
 * Few jobs have many teams, so a PE maps only the first sync blocks, and a longer view of them when
 * a team needs that. The shorter views stay until the end. They show the same memory, so a pointer
 * into one remains good, and a thread may use whichever start of the segment it reads.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "mem/window.h"

/* How many slots each view has, if the job has as many. */
static const size_t view_slots[SYNC_VIEWS] = { 16, 128, SYNC_BLOCKS };
#define LARGEST_PAGE (64 * KIB)

static size_t blocks_bytes_for(size_t pes, size_t blocks)
{
	return round_up(pes * blocks * SYNC_BLOCK_BYTES, LARGEST_PAGE);
}

/* For a host of @pes: the boxes to its PEs, and across hosts its copies of those from them */
static size_t mail_bytes_for(const struct job *job, size_t pes)
{
	return (job->hosts.count > 1 ? 2 : 1) * pes * (size_t)job->npes * MAILBOX_BYTES;
}

/* Of all that follows the sync blocks */
static size_t rest_bytes_for(const struct job *job, size_t pes)
{
	size_t words = pes * ABANDONED_TICKETS + ANNEXES + 1;

	return round_up(mail_bytes_for(job, pes) + words * sizeof(uint64_t), LARGEST_PAGE);
}

size_t control_bytes_for(const struct job *job, size_t pes, size_t blocks)
{
	return round_up(blocks_bytes_for(pes, blocks) + rest_bytes_for(job, pes),
			SHMEMDEV_CHUNK_SIZE);
}

size_t control_bytes(const struct job *job)
{
	return control_bytes_for(job, local_size(job), job->window->plan.blocks);
}

size_t control_span_for(const struct job *job, size_t pes, size_t blocks)
{
	size_t span = control_bytes_for(job, pes, blocks);

	for (int view = 0; view < SYNC_VIEWS && view_slots[view] < blocks; view++)
		span += blocks_bytes_for(pes, view_slots[view]);
	return span;
}

static size_t view_bytes(const struct job *job, int view)
{
	return blocks_bytes_for(local_size(job),
				min_u64(view_slots[view], job->window->plan.blocks));
}

/* Valgrind refuses the mremap() by which control_reach() makes a view. */
static int first_view(void)
{
	return machine_is_valgrind() ? SYNC_VIEWS - 1 : 0;
}

size_t control_first_span(const struct job *job)
{
	return view_bytes(job, first_view()) + rest_bytes_for(job, local_size(job));
}

/* The levels' blocks come first. A team's are together, so that they share page tables. */
uint64_t window_sync_block(const struct job *job, int pe, int slot)
{
	size_t row = (size_t)(slot + LEVEL_BLOCKS) % SYNC_BLOCKS;
	size_t number = row * (size_t)host_around(job, pe).size + (size_t)local_rank_of(job, pe);

	return OFFSET_SYNC + number * SYNC_BLOCK_BYTES;
}

uint64_t window_mailbox(const struct job *job, int from, int to, int pe)
{
	bool inbound = host_of(job, to) == host_of(job, pe);
	int row = inbound ? local_rank_of(job, to) :
			    host_around(job, pe).size + local_rank_of(job, from);

	return OFFSET_OF_SEGMENT(SEGMENT_MAIL) +
	       ((size_t)row * (size_t)job->npes + (size_t)(inbound ? from : to)) * MAILBOX_BYTES;
}

static void adopt_view(struct job *job, int view, char *start)
{
	struct segment *segment = &job->segments[SEGMENT_SYNC];

	job->window->views[view] = (struct iovec){ start, view_bytes(job, view) };
	store_relaxed(&segment->start, start);
	/* Pairs with control_reach(), and with locate() in net/serve.c. */
	store_release(&segment->size, view_bytes(job, view));
}

bool control_map(struct job *job)
{
	struct window *window = job->window;
	size_t pes = local_size(job), mail_bytes = mail_bytes_for(job, pes);
	uint64_t offset = window->plan.control_offset + blocks_bytes_for(pes, window->plan.blocks);
	char *mail = window_map(job, offset, rest_bytes_for(job, pes)), *blocks;

	if (!mail)
		return false;
	job->segments[SEGMENT_MAIL] = (struct segment){ mail, mail_bytes, MEMORY_CONTROL };
	job->segments[SEGMENT_SYNC].kind = MEMORY_CONTROL;
	window->abandoned = (uint64_t *)(mail + mail_bytes);
	window->annexes = window->abandoned + pes * ABANDONED_TICKETS;
	blocks = window_map(job, window->plan.control_offset, view_bytes(job, first_view()));
	if (blocks)
		adopt_view(job, first_view(), blocks);
	return blocks;
}

int control_reach(struct job *job, const char *call, uint64_t sync_block)
{
	const struct segment *segment = &job->segments[SEGMENT_SYNC];
	size_t within = offset_within(sync_block);
	int view = 0, err = 0;

	if (likely(within < load_acquire(&segment->size)))
		return 0;
	while (view < SYNC_VIEWS - 1 && within >= view_bytes(job, view))
		view++;
	pthread_mutex_lock(&job->lock);
	if (within >= segment->size) {
		/* An old size of 0 asks for a second mapping. The program may have closed the file. */
		char *start = mremap(segment->start, 0, view_bytes(job, view), MREMAP_MAYMOVE);

		if (start == MAP_FAILED)
			err = errno;
		else
			adopt_view(job, view, start);
	}
	pthread_mutex_unlock(&job->lock);
	if (!err)
		return 0;
	return job_fail(job, call,
			"cannot map %s of address space for more teams: %s; raise ulimit -v",
			size_words(view_bytes(job, view)).text, strerror(err));
}

void control_unmap(struct job *job)
{
	struct window *window = job->window;

	for (int view = 0; view < SYNC_VIEWS; view++)
		if (window->views[view].iov_base)
			munmap(window->views[view].iov_base, window->views[view].iov_len);
	if (job->segments[SEGMENT_MAIL].start)
		munmap(job->segments[SEGMENT_MAIL].start, rest_bytes_for(job, local_size(job)));
}
