// SPDX-License-Identifier: MIT
#include "mem/pages.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "job/self.h"
#include "mem/window.h"

/* Newer than some C libraries' headers */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define CHUNK ((size_t)SHMEMDEV_CHUNK_SIZE)

enum {
	CHUNK_ABSENT = 0,
	CHUNK_SMALL = 1,
	CHUNK_HUGE = 2,
	CHUNK_UNSETTLED = 4,
	CHUNK_LOCAL = 8
};

static unsigned char *chunks;
static int huge_error;

static struct shmemdev_status_pe *status(void)
{
	return &self.shared->status;
}

static char *address_of(size_t chunk)
{
	return window.heap + chunk * CHUNK;
}

void pages_open(const char *call)
{
	chunks = self_alloc(call, window.heap_size / CHUNK, 1);
	huge_error = 0;
	/* MADV_COLLAPSE would override the administrator. */
	if (window.backend == &device_backend && !device_allows_huge_pages())
		huge_error = EOPNOTSUPP;
	status()->heap_size = window.heap_size;
	status()->pin_errno = 0;
}

void pages_close(void)
{
	pages_release(0, window.heap_size);
	free(chunks);
}

int pages_huge_error(void)
{
	return huge_error;
}

size_t pages_missing(size_t offset, size_t bytes)
{
	size_t missing = 0;

	for (size_t chunk = offset / CHUNK; chunk * CHUNK < offset + bytes; chunk++)
		missing += chunks[chunk] == CHUNK_ABSENT;
	return missing * CHUNK;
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
	unsigned int here;
	int node;

	return getcpu(NULL, &here) ||
	       syscall(SYS_get_mempolicy, &node, NULL, 0, start, MPOL_F_NODE | MPOL_F_ADDR) ||
	       node == (int)here;
}

/*
 * On the device the first fault brings a huge page, and the collapse only confirms it. On memfd
 * it needs one page to start from, and is five times faster than populating small ones.
 */
static int commit_chunk(size_t chunk)
{
	char *start = address_of(chunk);
	int err = populate(start, 1), tries = 3;
	bool huge = false;

	/* EINVAL is the kernel's last word; EAGAIN means that the page was busy. */
	while (!err && !huge && huge_error != EINVAL && huge_error != EOPNOTSUPP && tries--) {
		huge = !madvise(start, CHUNK, MADV_COLLAPSE);
		if (!huge && errno != EAGAIN)
			tries = 0;
		if (!huge && !tries)
			huge_error = errno;
	}
	if (!err && !huge)
		err = populate(start, CHUNK);
	/* Recorded even after a failure, so that the release finds what was populated. */
	chunks[chunk] = CHUNK_UNSETTLED | (huge ? CHUNK_HUGE : CHUNK_SMALL);
	status()->heap_committed += CHUNK;
	status()->heap_huge += huge ? CHUNK : 0;
	if (!err && is_local(start)) {
		chunks[chunk] |= CHUNK_LOCAL;
		status()->heap_local += CHUNK;
	}
	return err;
}

/* The limit is shared with the user's other jobs and with io_uring, so keep all or nothing. */
static void pin(size_t first, size_t end)
{
	int err;

	if (status()->pin_errno)
		return;
	err = -window.backend->set_pinned(address_of(first), (end - first) * CHUNK, true);
	if (err && status()->heap_pinned)
		window.backend->set_pinned(window.heap, window.heap_size, false);
	status()->pin_errno = (uint32_t)err;
	status()->heap_pinned = err ? 0 : status()->heap_committed;
}

static void release_run(size_t first, size_t end)
{
	size_t bytes = (end - first) * CHUNK;

	if (status()->heap_pinned)
		window.backend->set_pinned(address_of(first), bytes, false);
	/* Under mlockall() the hole is refused, and absent chunks must read as zeros. */
	if (madvise(address_of(first), bytes, MADV_REMOVE))
		memset(address_of(first), 0, bytes);
	madvise(address_of(first), bytes, MADV_DONTDUMP);
	for (size_t chunk = first; chunk < end; chunk++) {
		status()->heap_huge -= chunks[chunk] & CHUNK_HUGE ? CHUNK : 0;
		status()->heap_local -= chunks[chunk] & CHUNK_LOCAL ? CHUNK : 0;
		chunks[chunk] = CHUNK_ABSENT;
	}
	status()->heap_committed -= bytes;
	status()->heap_pinned = min_u64(status()->heap_pinned, status()->heap_committed);
}

int pages_commit(size_t offset, size_t bytes)
{
	size_t first = offset / CHUNK, end = round_up(offset + bytes, CHUNK) / CHUNK;

	madvise(address_of(first), (end - first) * CHUNK, MADV_DODUMP);
	for (size_t chunk = first; chunk < end; chunk++) {
		int err = chunks[chunk] == CHUNK_ABSENT ? commit_chunk(chunk) : 0;

		if (err)
			return err;
	}
	pin(first, end);
	return 0;
}

void pages_settle(size_t offset, size_t bytes, bool keep)
{
	for (size_t chunk = offset / CHUNK; chunk * CHUNK < offset + bytes; chunk++) {
		if (!keep && (chunks[chunk] & CHUNK_UNSETTLED))
			release_run(chunk, chunk + 1);
		chunks[chunk] &= ~CHUNK_UNSETTLED;
	}
}

void pages_release(size_t offset, size_t bytes)
{
	size_t end = (offset + bytes) / CHUNK;

	for (size_t first = round_up(offset, CHUNK) / CHUNK; first < end; first++) {
		size_t last = first;

		while (last < end && chunks[last] != CHUNK_ABSENT)
			last++;
		if (last > first)
			release_run(first, last);
		first = last;
	}
}

void pages_zero(size_t offset, size_t bytes)
{
	for (size_t end = offset + bytes, next; offset < end; offset = next) {
		next = min_u64(round_down(offset, CHUNK) + CHUNK, end);
		if (chunks[offset / CHUNK] != CHUNK_ABSENT)
			memset(window.heap + offset, 0, next - offset);
	}
}

void pages_zero_of(int pe, size_t offset, size_t bytes)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), end = offset + bytes;
	size_t first = min_u64(round_up(offset, page), end),
	       last = max_u64(round_down(end, page), first);
	char *heap = window_heap_of(pe);

	memset(heap + offset, 0, first - offset);
	memset(heap + last, 0, end - last);
	if (last > first && madvise(heap + first, last - first, MADV_REMOVE))
		memset(heap + first, 0, last - first);
}
