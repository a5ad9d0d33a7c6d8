// SPDX-License-Identifier: MIT
/*
 * Statics are read here with raw system calls and plain loops: a sanitizer's pwrite() or memcpy()
 * would object to the red zones between variables.
 */
#include "mem/statics.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mem/image.h"
#include "pe/hosts.h"

#define UNCHECKED __attribute__((no_sanitize("address", "thread")))
#define PAGEMAP_BATCH 512
#define PAGEMAP_PRESENT_OR_SWAPPED (3ULL << 62)

static struct {
	enum statics_state state;
	struct jobfile file;
	uint64_t offset;
} ours;

static struct {
	struct statics_offer *offers;
	char *map;
	uint64_t offset, size;
	char **apart; /* for each PE: its statics, if they have a file of their own */
} theirs;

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

bool statics_same_program(int pe)
{
	return theirs.offers[pe].fingerprint == image.fingerprint;
}

static const char *obstacle(int pe)
{
	static const char *const reasons[] = {
		[STATICS_ALONE] = "it did not know its launcher when it was loaded",
		[STATICS_DLOPENED] = "it loaded the library with dlopen",
		[STATICS_STATIC_LIBC] = "it is linked with a static C library",
		[STATICS_FORKED] = "it was forked before shmem_init and has threads",
		[STATICS_NO_ROOM] = "there was no room to share them (see ulimit -f)",
	};

	if (!statics_same_program(pe))
		return "it runs a different executable, whose static data may differ in layout";
	return pe_is_remote(pe) ? NULL : reasons[theirs.offers[pe].state];
}

static void attach_apart(const char *call, int pe)
{
	const struct statics_offer *offer = &theirs.offers[pe];
	struct stat file;
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", offer->pid, offer->fd);
	fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd < 0 || fstat(fd, &file) || file.st_ino != offer->inode)
		self_fail(call,
			  "cannot open PE %d's statics at %s; it must not close that descriptor",
			  pe, path);
	theirs.apart = theirs.apart ?: self_alloc(call, (size_t)self.npes, sizeof(*theirs.apart));
	theirs.apart[pe] = mmap(NULL, offer->span, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				(off_t)offer->offset);
	if (theirs.apart[pe] == MAP_FAILED)
		self_fail(call, "cannot map PE %d's statics (%s): %m; check ulimit -v", pe,
			  size_words(offer->span).text);
	madvise(theirs.apart[pe], offer->span, MADV_DONTDUMP);
	close(fd);
}

void statics_attach(const char *call, struct statics_offer *offers)
{
	uint64_t first = UINT64_MAX, end = 0;

	theirs.offers = offers;
	for (int pe = 0; pe < self.npes; pe++) {
		if (pe == self.rank || pe_is_remote(pe) || obstacle(pe))
			continue;
		if (offers[pe].inode != self.job.inode) {
			attach_apart(call, pe);
			continue;
		}
		first = min_u64(first, offers[pe].offset);
		end = max_u64(end, offers[pe].offset + offers[pe].span);
	}
	if (!end)
		return;
	theirs.offset = first;
	theirs.size = end - first;
	theirs.map = mmap(NULL, theirs.size, PROT_READ | PROT_WRITE, MAP_SHARED, self.job.fd,
			  (off_t)first);
	if (theirs.map == MAP_FAILED)
		self_fail(call, "cannot map the other PEs' statics (%s): %m; check ulimit -v",
			  size_words(theirs.size).text);
	madvise(theirs.map, theirs.size, MADV_DONTDUMP);
}

void statics_detach(void)
{
	if (theirs.map)
		munmap(theirs.map, theirs.size);
	for (int pe = 0; theirs.apart && pe < self.npes; pe++)
		if (theirs.apart[pe])
			munmap(theirs.apart[pe], theirs.offers[pe].span);
	free(theirs.apart);
	free(theirs.offers);
	memset(&theirs, 0, sizeof(theirs));
}

char *statics_of(int pe, const char **why)
{
	*why = pe == self.rank ? NULL : obstacle(pe);
	if (*why)
		return NULL;
	if (pe == self.rank || pe_is_remote(pe))
		return image.start;
	if (theirs.apart && theirs.apart[pe])
		return theirs.apart[pe];
	return theirs.map + (theirs.offers[pe].offset - theirs.offset);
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
