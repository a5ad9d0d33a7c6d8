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

#include "job/self.h"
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
static bool copy_out(const struct segment *segment, int pagemap)
{
	size_t page = page_size();
	uint64_t entry[PAGEMAP_BATCH];
	const char *run = segment->start;

	for (size_t i = 0; i < segment->size / page; i++) {
		const char *at = segment->start + i * page;
		bool touched;

		if (i % PAGEMAP_BATCH == 0 &&
		    pread(pagemap, entry, sizeof(entry),
			  (off_t)((uintptr_t)at / page * sizeof(entry[0]))) != sizeof(entry))
			memset(entry, 0xff, sizeof(entry));
		touched = i * page < segment->loaded ||
			  (entry[i % PAGEMAP_BATCH] & PAGEMAP_PRESENT_OR_SWAPPED);
		if (touched && !is_zero(at, page))
			continue;
		if (!write_out(run, at))
			return false;
		run = at + page;
	}
	return write_out(run, segment->start + segment->size);
}

static enum statics_state move_to_file(void)
{
	bool copied = true;
	int pagemap;

	if (jobfile_reserve(&ours.file, image.span, page_size(), &ours.offset))
		return STATICS_NO_ROOM;
	pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	/* In a static link our own variables are among these: write none until they are mapped. */
	for (int i = 0; copied && i < image.count; i++)
		copied = copy_out(&image.segment[i], pagemap);
	for (int i = 0; copied && i < image.count; i++)
		if (syscall(SYS_mmap, image.segment[i].start, image.segment[i].size,
			    PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, ours.file.fd,
			    file_offset(image.segment[i].start)) == -1)
			self_fail("start-up", "cannot map the program's statics: %m");
	if (pagemap >= 0)
		close(pagemap);
	return copied ? STATICS_SHARED : STATICS_NO_ROOM;
}

void statics_share(struct jobfile *file)
{
	ours.file = *file;
	if (image.dlopened)
		ours.state = STATICS_DLOPENED;
	else if (image.static_libc) /* fork() would change malloc's state before our handler ran */
		ours.state = STATICS_STATIC_LIBC;
	else
		ours.state = move_to_file();
}

void statics_share_early(void)
{
	struct jobfile file;

	if (jobfile_create(&file, 1)) {
		ours.state = STATICS_NO_ROOM;
		return;
	}
	/* Or shmemtool would list it as a job. */
	file.head->status.magic = 0;
	statics_share(&file);
}

struct statics_offer statics_offer(void)
{
	return (struct statics_offer){ ours.state, image.fingerprint, ours.file.inode, ours.offset,
				       image.span, getpid(),	      ours.file.fd };
}

static UNCHECKED void copy_to_snapshot(uint64_t from, uint64_t to)
{
	const volatile long *source = (const long *)(image.start + (from - ours.offset));
	long *dest = (long *)(snapshot + (from - ours.offset));

	for (size_t i = 0; i < (to - from) / sizeof(long); i++)
		dest[i] = source[i];
}

/* Reading a hole would fill it, so ask the file where its data is, if we still have the file. */
static void snapshot_segment(const struct segment *segment)
{
	uint64_t at = file_offset(segment->start), end = at + segment->size;
	/* The job file may have been opened anew since. */
	const struct jobfile *file = self.job.inode == ours.file.inode ? &self.job : &ours.file;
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
void statics_before_fork(void)
{
	int saved = errno;

	if (ours.state != STATICS_SHARED)
		return;
	snapshot = mmap(NULL, image.span, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	for (int i = 0; snapshot != MAP_FAILED && i < image.count; i++)
		snapshot_segment(&image.segment[i]);
	errno = saved;
}

void statics_in_parent(void)
{
	if (snapshot && snapshot != MAP_FAILED)
		munmap(snapshot, image.span);
	snapshot = NULL;
}

void statics_in_child(void)
{
	if (!snapshot)
		return;
	for (const struct segment *at = image.segment; at < image.segment + image.count; at++) {
		if (snapshot != MAP_FAILED &&
		    syscall(SYS_mremap, snapshot + (at->start - image.start), at->size, at->size,
			    MREMAP_MAYMOVE | MREMAP_FIXED, at->start) != -1)
			continue;
		/* Going on would change the parent's variables. */
		self_warn("fork", "no memory for the child's copy of the statics");
		_exit(127);
	}
	snapshot = NULL;
	ours.state = STATICS_FORKED;
}
