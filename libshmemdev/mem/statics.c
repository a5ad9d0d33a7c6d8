// SPDX-License-Identifier: MIT
/*
 * Statics are read here with raw system calls and plain loops: a sanitizer's pwrite() or memcpy()
 * would object to the red zones between variables.
 */
#include "mem/statics.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mem/image.h"

#define UNCHECKED __attribute__((no_sanitize("address", "thread")))
#define PAGEMAP_BATCH 512
#define PAGEMAP_PRESENT_OR_SWAPPED (3ULL << 62)

static struct {
	enum statics_state state;
	struct jobfile file;
	uint64_t offset;
} ours;

static THREAD_LOCAL char *snapshot;

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static uint64_t file_offset(const char *address)
{
	return ours.offset + (uint64_t)(address - image.start);
}

static UNCHECKED bool is_zero(const char *page, size_t size)
{
	for (size_t i = 0; i < size / sizeof(long); i++)
		if (((const long *)page)[i])
			return false;
	return true;
}

static bool write_out(const char *from, const char *to)
{
	while (from < to) {
		long done = syscall(SYS_pwrite64, ours.file.fd, from, to - from, file_offset(from));

		if (done <= 0 && errno != EINTR)
			return false;
		from += done > 0 ? done : 0;
	}
	return true;
}

/* Writes the pages that hold anything, without touching those of .bss that nobody has. */
static bool copy_out(const struct image_range *range, int pagemap)
{
	size_t page = page_size();
	uint64_t entry[PAGEMAP_BATCH];
	const char *run = range->start;

	for (size_t i = 0; i < range->size / page; i++) {
		const char *at = range->start + i * page;
		bool touched;

		if (i % PAGEMAP_BATCH == 0 &&
		    pread(pagemap, entry, sizeof(entry),
			  (off_t)((uintptr_t)at / page * sizeof(entry[0]))) != sizeof(entry))
			memset(entry, 0xff, sizeof(entry));
		touched = i * page < range->loaded ||
			  (entry[i % PAGEMAP_BATCH] & PAGEMAP_PRESENT_OR_SWAPPED);
		if (touched && !is_zero(at, page))
			continue;
		if (!write_out(run, at))
			return false;
		run = at + page;
	}
	return write_out(run, range->start + range->size);
}

static bool move_to_file(void)
{
	bool copied = true;
	int pagemap;

	ours.state = STATICS_NO_ROOM;
	if (jobfile_reserve(&ours.file, image.span, page_size(), &ours.offset))
		return true;
	pagemap = open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
	/* In a static link our own variables are among these: write none until they are mapped. */
	for (int i = 0; copied && i < image.count; i++)
		copied = copy_out(&image.range[i], pagemap);
	for (int i = 0; copied && i < image.count; i++)
		if (syscall(SYS_mmap, image.range[i].start, image.range[i].size,
			    PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, ours.file.fd,
			    file_offset(image.range[i].start)) == -1)
			return false;
	if (pagemap >= 0)
		close(pagemap);
	if (copied)
		ours.state = STATICS_SHARED;
	return true;
}

bool statics_share(const struct jobfile *file)
{
	if (!file && jobfile_create(&ours.file, 1)) {
		ours.state = STATICS_NO_ROOM;
		return true;
	}
	if (file)
		ours.file = *file;
	else
		ours.file.head->status.magic = 0; /* or shmemtool would list it as a job */
	if (!image.dlopened && !image.static_libc)
		return move_to_file();
	/* With a static C library, fork() would change malloc's state before our handler ran. */
	ours.state = image.dlopened ? STATICS_DLOPENED : STATICS_STATIC_LIBC;
	return true;
}

struct statics_offer statics_offer(void)
{
	return (struct statics_offer){ ours.state,  image.fingerprint, ours.file.inode,
				       ours.offset, image.span,	       ours.file.fd };
}

static UNCHECKED void copy_to_snapshot(uint64_t from, uint64_t to)
{
	const volatile long *source = (const long *)(image.start + (from - ours.offset));
	long *dest = (long *)(snapshot + (from - ours.offset));

	for (size_t i = 0; i < (to - from) / sizeof(long); i++)
		dest[i] = source[i];
}

/* Reading a hole would fill it, so ask the file where its data is, if we still have the file. */
static void snapshot_range(const struct image_range *range, const struct jobfile *file)
{
	uint64_t at = file_offset(range->start), end = at + range->size;

	if (!jobfile_has_descriptor(file)) {
		copy_to_snapshot(at, end);
		return;
	}
	while (at < end) {
		uint64_t data = min_u64((uint64_t)lseek(file->fd, (off_t)at, SEEK_DATA), end);

		at = min_u64((uint64_t)lseek(file->fd, (off_t)data, SEEK_HOLE), end);
		if (data < at)
			copy_to_snapshot(data, at);
	}
}

/* Copying in the child would race with the parent, which runs on. */
void statics_before_fork(const struct jobfile *job_file)
{
	/* The job file may have been opened anew since. */
	const struct jobfile *file = job_file->inode == ours.file.inode ? job_file : &ours.file;
	int saved = errno;

	if (ours.state != STATICS_SHARED)
		return;
	snapshot = mmap(NULL, image.span, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	for (int i = 0; snapshot != MAP_FAILED && i < image.count; i++)
		snapshot_range(&image.range[i], file);
	errno = saved;
}

void statics_in_parent(void)
{
	if (snapshot && snapshot != MAP_FAILED)
		munmap(snapshot, image.span);
	snapshot = NULL;
}

bool statics_in_child(void)
{
	if (!snapshot)
		return true;
	for (const struct image_range *at = image.range; at < image.range + image.count; at++)
		if (snapshot == MAP_FAILED ||
		    syscall(SYS_mremap, snapshot + (at->start - image.start), at->size, at->size,
			    MREMAP_MAYMOVE | MREMAP_FIXED, at->start) == -1)
			return false;
	snapshot = NULL;
	ours.state = STATICS_FORKED;
	return true;
}
