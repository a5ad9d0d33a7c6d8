// SPDX-License-Identifier: MIT
/*
 * The memory behind our own heap, in chunks of 2 MiB. Offsets are in that heap.
 *
 * The first chunk alone is taken in steps, so that a job with little data has little memory. The
 * part of it that the PEs have agreed on is the opening. It is the same on all of them, though a
 * PE may hold more: its backend may have no small steps, or another PE may have refused a step.
 */
#include <errno.h>
#include <linux/mempolicy.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mem/window.h"

/* Newer than some C libraries' headers */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define CHUNK ((size_t)SHMEMDEV_CHUNK_SIZE)
/* Left to the programs when our memory grows. */
#define SPARE_BYTES (8 * MIB)
/* Small pages past this many, in each of many heaps, would overflow a CPU's TLB. */
#define WIDEST_OPENING (128 * KIB)

/* Values of pin_errno that are our own choice, and no answer of the module's */
#define PINS_UNWANTED ECANCELED
#define PINS_OVER_SHARE ENOBUFS

enum {
	CHUNK_ABSENT = 0,
	CHUNK_SMALL = 1,
	CHUNK_HUGE = 2,
	CHUNK_UNSETTLED = 4,
	CHUNK_LOCAL = 8,
	CHUNK_ON_TOUCH = 16, /* it is in use, and we do not know which of its pages exist */
	CHUNK_PART = 32, /* the first, while it has only the window's @part_bytes */
};

static char *address_of(const struct job *job, size_t chunk)
{
	return heap_start(job) + chunk * CHUNK;
}

bool pages_fit(size_t bytes, struct headroom room)
{
	return bytes + bytes / 128 + SPARE_BYTES <= room.bytes;
}

/* The opening that a range needs, if it ends at @end and starts in the first chunk */
static size_t opening_for(size_t end)
{
	size_t opening = LEAST_OPENING;

	if (end > WIDEST_OPENING)
		return CHUNK;
	while (opening < end)
		opening *= 2;
	return opening;
}

size_t pages_missing(const struct job *job, size_t offset, size_t bytes)
{
	const struct window *window = job->window;
	size_t end = offset + bytes, missing = 0;

	if (end <= window->opening)
		return 0;
	if (offset < CHUNK)
		missing = opening_for(end) - window->opening;
	for (size_t chunk = max_u64(offset / CHUNK, 1); chunk * CHUNK < end; chunk++)
		missing += window->chunks[chunk] == CHUNK_ABSENT ? CHUNK : 0;
	return missing;
}

size_t pages_needed(const struct job *job, size_t offset, size_t bytes)
{
	const struct window *window = job->window;
	size_t least = offset < CHUNK && !window->opening ? window->backend->least_commit : 0;

	return window->plan.on_touch ? 0 : max_u64(pages_missing(job, offset, bytes), least);
}

static int populate(char *start, size_t bytes)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);

	while (madvise(start, bytes, MADV_POPULATE_WRITE)) {
		if (errno == EINVAL) { /* before Linux 5.14 */
			for (size_t at = 0; at < bytes; at += page)
				fetch_add(start + at, 0);
			break;
		}
		if (errno != EINTR)
			return ENOMEM;
	}
	return 0;
}

/* By the chunk's first page. Where the kernel will not tell, it had no policy to follow either. */
static bool is_local(char *start)
{
	int here = machine_node(), node;

	return here < 0 ||
	       syscall(SYS_get_mempolicy, &node, NULL, 0, start, MPOL_F_NODE | MPOL_F_ADDR) ||
	       node == here;
}

/* Whether the touch of a new chunk's first byte has brought all of it, as only a huge page does */
static bool came_whole(char *start)
{
	size_t pages = CHUNK / (size_t)sysconf(_SC_PAGESIZE), present = 0;
	unsigned char vector[CHUNK / (4 * KIB)];

	if (mincore(start, CHUNK, vector))
		return false;
	while (present < pages && (vector[present] & 1))
		present++;
	return present == pages;
}

/*
 * On the device the first fault brings a huge page, and the collapse only confirms it. On memfd
 * it needs one page to start from, and is five times faster than populating small ones.
 */
int pages_populate(char *start, int *huge_error, bool *huge)
{
	int err = populate(start, 1), tries = 3;

	*huge = false;
	/* EINVAL is the kernel's last word; EAGAIN means that the page was busy. */
	while (!err && !*huge && *huge_error != EINVAL && *huge_error != EOPNOTSUPP && tries--) {
		*huge = !madvise(start, CHUNK, MADV_COLLAPSE);
		if (!*huge && errno != EAGAIN)
			tries = 0;
		if (!*huge && !tries)
			*huge_error = errno;
	}
	if (err || *huge)
		return err;
	/* Before Linux 6.1 there is no collapse to confirm one. */
	*huge = came_whole(start);
	return populate(start, CHUNK);
}

static size_t bytes_held(const struct window *window, size_t chunk)
{
	if (window->chunks[chunk] & CHUNK_PART)
		return window->part_bytes;
	return window->chunks[chunk] == CHUNK_ABSENT ? 0 : CHUNK;
}

/* Adds a chunk's memory to the status, or with a @sign of -1 takes it away. */
static void count_chunk(struct job *job, size_t chunk, int sign)
{
	struct shmemdev_status_pe *status = &job->shared->status;
	unsigned char state = job->window->chunks[chunk];
	uint64_t bytes = (uint64_t)sign * bytes_held(job->window, chunk);

	status->heap_committed += state & (CHUNK_SMALL | CHUNK_HUGE) ? bytes : 0;
	status->heap_huge += state & CHUNK_HUGE ? bytes : 0;
	status->heap_local += state & CHUNK_LOCAL ? bytes : 0;
}

/* Gives memory to the first @bytes of a chunk, and keeps what is in them. */
static int commit_chunk(struct job *job, size_t chunk, size_t bytes)
{
	struct window *window = job->window;
	char *start = address_of(job, chunk);
	bool huge = false, part = bytes < CHUNK;
	int err = part ? populate(start, bytes) : pages_populate(start, &window->huge_error, &huge);

	/* The chunk stays as it was, as the program's data is in it. */
	if (err && window->chunks[chunk] != CHUNK_ABSENT)
		return err;
	/* Recorded even after a failure, so that the release finds what was populated. */
	count_chunk(job, chunk, -1);
	window->chunks[chunk] = CHUNK_UNSETTLED | (huge ? CHUNK_HUGE : CHUNK_SMALL) |
				(part ? CHUNK_PART : 0) |
				(!err && is_local(start) ? CHUNK_LOCAL : 0);
	if (part)
		window->part_bytes = bytes;
	count_chunk(job, chunk, 1);
	return err;
}

uint64_t pages_pin_share(const struct job *job)
{
	uint64_t share = job->vars.pin.value == PIN_ON ? UINT64_MAX : machine_pin_share();

	return share == UINT64_MAX ? share : share / (uint64_t)job->hosts.neighbours;
}

struct pin_words pin_words(const struct job *job, int err)
{
	struct pin_words words = { "" };
	char *text = words.text;
	size_t size = sizeof(words.text);
	const __auto_type limit = size_words(machine_rlimit(RLIMIT_MEMLOCK));

	if (job->window->plan.on_touch)
		append(text, size, "SHMEMDEV_POPULATE=0 leaves no pages to pin");
	else if (err == PINS_UNWANTED)
		append(text, size, "SHMEMDEV_PIN is off");
	else if (err == EOPNOTSUPP)
		append(text, size, "%s", job->window->no_pins);
	else if (err == PINS_OVER_SHARE)
		append(text, size,
		       "a job leaves %s of RLIMIT_MEMLOCK (%s) to other uses; raise ulimit -l, or set SHMEMDEV_PIN=on",
		       machine_pin_share() ? "three quarters" : "all", limit.text);
	else if (err == EDQUOT)
		append(text, size,
		       "the user's pins would exceed RLIMIT_MEMLOCK (%s); raise ulimit -l",
		       limit.text);
	else
		append(text, size, "%s", strerror(err));
	return words;
}

static void stop_pinning(struct job *job, int err)
{
	if (job->shared->status.heap_pinned)
		job->window->backend->set_pinned(job, heap_start(job), heap_size(job), false);
	job->shared->status.pin_errno = (uint32_t)err;
	job->shared->status.heap_pinned = 0;
	/* What holds for the whole host is said once. */
	if (job->vars.pin.value == PIN_ON && (err != EOPNOTSUPP || job_leads_host(job)))
		job_warn(job, "SHMEMDEV_PIN=on", "the heap is not pinned: %s",
			 pin_words(job, err).text);
}

void pages_open(struct job *job)
{
	job->shared->status.pin_errno = 0;
	if (job->vars.pin.value == PIN_OFF)
		stop_pinning(job, PINS_UNWANTED);
	else if (job->window->plan.on_touch || !job->window->can_pin)
		stop_pinning(job, EOPNOTSUPP);
}

/* The share is the whole process's, so what its other jobs and RDMA have pinned counts too. */
static bool fits_share(const struct job *job)
{
	const struct shmemdev_status_pe *status = &job->shared->status;
	uint64_t share = pages_pin_share(job);

	return share == UINT64_MAX ||
	       (status->heap_committed <= share &&
		machine_pinned() + status->heap_committed - status->heap_pinned <= share);
}

/* A heap that is pinned in part would use up the limit and promise nothing, so keep all or none. */
static void pin(struct job *job, size_t first, size_t end)
{
	int err = PINS_OVER_SHARE;

	if (job->shared->status.pin_errno)
		return;
	if (fits_share(job))
		err = -job->window->backend->set_pinned(job, address_of(job, first),
							(end - first) * CHUNK, true);
	if (err)
		stop_pinning(job, err);
	else
		job->shared->status.heap_pinned = job->shared->status.heap_committed;
}

static void set_in_use(const struct job *job, size_t first, size_t end, bool in_use)
{
	if (!job->window->plan.on_touch)
		window_set_in_use(address_of(job, first), (end - first) * CHUNK, in_use,
				  job->window->hides);
}

static void release_run(struct job *job, size_t first, size_t end)
{
	size_t bytes = (end - first) * CHUNK;

	if (job->shared->status.heap_pinned)
		job->window->backend->set_pinned(job, address_of(job, first), bytes, false);
	/* Under mlockall() the hole is refused, and absent chunks must read as zeros. */
	if (madvise(address_of(job, first), bytes, MADV_REMOVE))
		memset(address_of(job, first), 0, bytes);
	set_in_use(job, first, end, false);
	if (!first)
		job->window->opening = 0;
	for (size_t chunk = first; chunk < end; chunk++) {
		count_chunk(job, chunk, -1);
		job->window->chunks[chunk] = CHUNK_ABSENT;
	}
	job->shared->status.heap_pinned =
		min_u64(job->shared->status.heap_pinned, job->shared->status.heap_committed);
}

int pages_commit(struct job *job, size_t offset, size_t bytes)
{
	struct window *window = job->window;
	size_t first = offset / CHUNK, end = round_up(offset + bytes, CHUNK) / CHUNK;
	size_t wanted = max_u64(opening_for(offset + bytes), window->backend->least_commit);

	set_in_use(job, first, end, true);
	for (size_t chunk = first; chunk < end; chunk++) {
		int err = 0;

		if (wanted <= bytes_held(window, chunk))
			continue;
		if (window->plan.on_touch)
			window->chunks[chunk] = CHUNK_UNSETTLED | CHUNK_ON_TOUCH;
		else
			err = commit_chunk(job, chunk, wanted);
		if (err)
			return err;
	}
	pin(job, first, end);
	return 0;
}

void pages_settle(struct job *job, size_t offset, size_t bytes, bool keep)
{
	struct window *window = job->window;

	if (keep && offset < CHUNK)
		window->opening = max_u64(window->opening, opening_for(offset + bytes));
	for (size_t chunk = offset / CHUNK; chunk * CHUNK < offset + bytes; chunk++) {
		bool in_use = keep || (!chunk && window->opening);

		if (!in_use && (window->chunks[chunk] & CHUNK_UNSETTLED))
			release_run(job, chunk, chunk + 1);
		window->chunks[chunk] &= ~CHUNK_UNSETTLED;
	}
}

void pages_release(struct job *job, size_t offset, size_t bytes)
{
	size_t end = (offset + bytes) / CHUNK;

	for (size_t first = round_up(offset, CHUNK) / CHUNK; first < end; first++) {
		size_t last = first;

		while (last < end && job->window->chunks[last] != CHUNK_ABSENT)
			last++;
		if (last > first)
			release_run(job, first, last);
		first = last;
	}
}

/* What has no memory yet reads as zeros, and a touch would take pages that nobody has granted. */
void pages_zero(struct job *job, size_t offset, size_t bytes)
{
	for (size_t end = offset + bytes; offset < end;) {
		size_t chunk = offset / CHUNK;
		size_t last = min_u64(chunk * CHUNK + bytes_held(job->window, chunk), end);

		if (offset < last)
			memset(heap_start(job) + offset, 0, last - offset);
		offset = (chunk + 1) * CHUNK;
	}
}

void pages_zero_of(struct job *job, int pe, size_t offset, size_t bytes)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), end = offset + bytes;
	size_t first = min_u64(round_up(offset, page), end),
	       last = max_u64(round_down(end, page), first);
	char *heap = job->segments[SEGMENT_HEAP].bases[pe];

	memset(heap + offset, 0, first - offset);
	memset(heap + last, 0, end - last);
	if (last > first && madvise(heap + first, last - first, MADV_REMOVE))
		memset(heap + first, 0, last - first);
}

static const char *export_obstacle(int err)
{
	switch (err) {
	case ENODEV:
		return "this job runs on memfd; load the module and set SHMEMDEV_BACKEND=device";
	case EOPNOTSUPP:
		return "pinning is turned off on this device, or the kernel has no dma-buf support";
	case ENOTTY:
		return "the loaded module is too old";
	case EDQUOT:
		return "this user's pins would exceed RLIMIT_MEMLOCK; raise ulimit -l";
	default:
		return strerror(err);
	}
}

int pages_export(struct job *job, const char *call, void *address, size_t bytes, int *fd)
{
	size_t offset = (uintptr_t)address - (uintptr_t)heap_start(job);
	size_t page = (size_t)sysconf(_SC_PAGESIZE);

	if (!range_admits(offset, bytes, heap_size(job)) || pages_missing(job, offset, bytes))
		return job_fail(job, call,
				"the %zu bytes at %p are not allocated in the symmetric heap",
				bytes, address);
	if (!bytes || (offset | bytes) % page)
		return job_fail(
			job, call,
			"the %zu bytes at %p are not whole pages; use shmem_align(%zu, ...)", bytes,
			address, page);
	*fd = job->window->backend->export(job, address, bytes);
	if (*fd < 0)
		job_warn(job, call, "cannot export the %zu bytes at %p: %s", bytes, address,
			 export_obstacle(-*fd));
	return 0;
}
