// SPDX-License-Identifier: MIT
/* The other PEs' statics, as this process maps them into the job's segments. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mem/image.h"
#include "mem/statics.h"

_Static_assert(SEGMENT_STATICS + IMAGE_RANGES <= SEGMENT_STAGE, "each range can be a segment");

struct statics {
	char *map; /* of all that are in the job file */
	uint64_t offset, size;
	struct {
		struct statics_offer offer;
		char *apart; /* mapped from a file of their own */
	} of[];
};

bool statics_same_program(const struct job *job, int pe)
{
	return job->statics && job->statics->of[pe].offer.fingerprint == image.fingerprint;
}

const char *statics_obstacle(const struct job *job, int pe)
{
	static const char *const reasons[] = {
		[STATICS_ALONE] = "it did not know its launcher when it was loaded",
		[STATICS_DLOPENED] = "it loaded the library with dlopen",
		[STATICS_STATIC_LIBC] = "it is linked with a static C library",
		[STATICS_FORKED] = "it was forked before shmem_init and has threads",
		[STATICS_NO_ROOM] = "there was no room to share them (see ulimit -f)",
	};

	if (!job->statics)
		return "only the job of shmem_init has them";
	if (!statics_same_program(job, pe))
		return "it runs a different executable, whose static data may differ in layout";
	return pe == job->rank || pe_is_remote(job, pe) ? NULL :
							  reasons[job->statics->of[pe].offer.state];
}

static char *map_statics(struct job *job, const char *call, int fd, uint64_t offset, size_t bytes)
{
	char *map = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	if (map == MAP_FAILED) {
		job_fail(job, call, "cannot map the other PEs' statics (%s): %m; check ulimit -v",
			 size_words(bytes).text);
		return NULL;
	}
	madvise(map, bytes, MADV_DONTDUMP);
	return map;
}

static void attach_apart(struct job *job, const char *call, int pe)
{
	const struct statics_offer *offer = &job->statics->of[pe].offer;
	struct stat file;
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", offer->pid, offer->fd);
	fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd < 0 || fstat(fd, &file) || file.st_ino != offer->inode)
		job_fail(job, call,
			 "cannot open PE %d's statics at %s; it must not close that descriptor", pe,
			 path);
	else
		job->statics->of[pe].apart = map_statics(job, call, fd, offer->offset, offer->span);
	if (fd >= 0)
		close(fd);
}

/* Where PE @pe's copy of image.start is, or NULL. */
static char *start_of(const struct job *job, int pe)
{
	const struct statics *statics = job->statics;

	if (statics_obstacle(job, pe))
		return NULL;
	if (pe == job->rank || pe_is_remote(job, pe))
		return image.start;
	return statics->of[pe].apart ?:
		       statics->map + (statics->of[pe].offer.offset - statics->offset);
}

static void add_segment(struct job *job, const char *call, const struct image_range *range)
{
	struct segment segment = { range->start, range->size, MEMORY_STATICS,
				   job_alloc(job, call, (size_t)job->npes, sizeof(char *)), true };

	for (int pe = 0; segment.bases && pe < job->npes; pe++) {
		char *start = start_of(job, pe);

		segment.bases[pe] = start ? start + (range->start - image.start) : NULL;
		segment.everywhere &= !!start;
	}
	job->segments[job->user_segments++] = segment;
}

int statics_attach(struct job *job, const char *call, const struct statics_offer *offers)
{
	struct statics *statics = job_alloc(
		job, call, 1, sizeof(*statics) + (size_t)job->npes * sizeof(statics->of[0]));
	uint64_t first = UINT64_MAX, end = 0;

	if (!statics)
		return JOB_FAILED;
	job->statics = statics;
	for (int pe = 0; pe < job->npes && !job_error(job); pe++) {
		statics->of[pe].offer = offers[pe];
		if (pe == job->rank || pe_is_remote(job, pe) || statics_obstacle(job, pe))
			continue;
		if (offers[pe].inode != job->file.inode) {
			attach_apart(job, call, pe);
			continue;
		}
		first = min_u64(first, offers[pe].offset);
		end = max_u64(end, offers[pe].offset + offers[pe].span);
	}
	if (end) {
		statics->offset = first;
		statics->size = end - first;
		statics->map = map_statics(job, call, job->file.fd, first, statics->size);
	}
	for (int i = 0; i < image.count && !job_error(job); i++)
		add_segment(job, call, &image.range[i]);
	return job_error(job);
}

void statics_detach(struct job *job)
{
	struct statics *statics = job->statics;

	if (!statics)
		return;
	while (job->user_segments > SEGMENT_STATICS) {
		free(job->segments[--job->user_segments].bases);
		job->segments[job->user_segments] = (struct segment){ 0 };
	}
	if (statics->map)
		munmap(statics->map, statics->size);
	for (int pe = 0; pe < job->npes; pe++)
		if (statics->of[pe].apart)
			munmap(statics->of[pe].apart, statics->of[pe].offer.span);
	free(statics);
	job->statics = NULL;
}
