// SPDX-License-Identifier: MIT
/* The other PEs' statics, as this process maps them. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "job/hosts.h"
#include "mem/image.h"
#include "mem/statics.h"

static struct {
	struct statics_offer *offers;
	char *map;
	uint64_t offset, size;
	char **apart; /* for each PE: its statics, if they have a file of their own */
} theirs;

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
