// SPDX-License-Identifier: MIT
/* The other PEs' statics, as this process maps them into the job's segments. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mem/image.h"
#include "mem/statics.h"
#include "progress/wait.h"

/* For room in the module, which another job may hold for good */
#define QUOTA_PATIENCE (30 * SEC)

_Static_assert(SEGMENT_STATICS + IMAGE_RANGES <= SEGMENT_STAGE, "each range can be a segment");

struct statics {
	struct port port; /* open during the start */
	char *map; /* of all that are in the job file */
	uint64_t offset, size;
	struct {
		struct statics_offer offer;
		char *apart; /* mapped from a file of their own */
	} of[];
};

bool statics_same_program(const struct job *job, int pe)
{
	uint64_t fingerprint = job->statics ? job->statics->of[pe].offer.fingerprint : 0;

	return job->statics && (!fingerprint || fingerprint == image.fingerprint);
}

bool statics_offer_matters(const struct job *job, int pe, const struct statics_offer *offer)
{
	return !pe_is_remote(job, pe) || offer->fingerprint != image.fingerprint;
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

static bool is_neighbour(const struct job *job, int pe)
{
	return pe != job->rank && !pe_is_remote(job, pe) && statics_same_program(job, pe);
}

static bool is_apart(const struct job *job, int pe)
{
	const struct statics_offer *offer = &job->statics->of[pe].offer;

	return offer->state == STATICS_SHARED && offer->inode != job->file.inode;
}

static void fail_to_give(struct job *job, const char *call, int pe, int err)
{
	const struct statics_offer *ours = &job->statics->of[job->rank].offer;
	const struct statics_offer *theirs = &job->statics->of[pe].offer;
	int lost = ours->inbox_error ?: theirs->inbox_error;

	if (lost && ours->port.container != theirs->port.container)
		job_fail(
			job, call,
			"cannot pass the statics to PE %d in another container, as PE %d has no inbox: %s",
			pe, ours->inbox_error ? job->rank : pe, port_reason(lost));
	else
		job_fail(job, call, "cannot pass the statics to PE %d: %s", pe, port_reason(err));
}

/* Gives our file to the PEs from *@next on. Returns 0 if that is over, or why there is no room. */
static int give_file(struct job *job, const char *call, int *next)
{
	const struct statics_offer *ours = &job->statics->of[job->rank].offer;

	for (; *next < job->npes && !job_error(job); ++*next) {
		struct stat file;
		int err;

		if (!is_neighbour(job, *next))
			continue;
		if (fstat(ours->fd, &file) || file.st_ino != ours->inode) {
			job_fail(job, call,
				 "descriptor %d held the statics; the program must not close it",
				 ours->fd);
			break;
		}
		err = port_give(&job->statics->port, &job->statics->of[*next].offer.port, ours->fd);
		/* A user can have only so many files in transit. */
		if (err == -ETOOMANYREFS || err == -EAGAIN || err == -EDQUOT)
			return err;
		if (err)
			fail_to_give(job, call, *next, err);
	}
	return 0;
}

/* Several PEs may have one file, and each sends it. Returns whether it has been one PE's. */
static bool map_file(struct job *job, const char *call, int fd)
{
	struct stat file;

	for (int pe = fstat(fd, &file) ? job->npes : 0; pe < job->npes; pe++) {
		const struct statics_offer *offer = &job->statics->of[pe].offer;
		char **apart = &job->statics->of[pe].apart;

		if (!*apart && offer->inode == file.st_ino && is_neighbour(job, pe) &&
		    is_apart(job, pe))
			return (*apart = map_statics(job, call, fd, offer->offset, offer->span));
	}
	return false;
}

/* Returns how many of @missing files are still to come. */
static int take_files(struct job *job, const char *call, int missing)
{
	while (missing && !job_error(job)) {
		int fd = port_take(&job->statics->port, 0);

		if (fd == -EAGAIN)
			break;
		if (fd >= 0) {
			missing -= map_file(job, call, fd);
			close(fd);
		} else if (fd != -ECONNRESET) {
			job_fail(job, call, "cannot take the other PEs' statics: %s",
				 strerror(-fd));
		}
	}
	return missing;
}

/* Not through /proc, which is closed to another user namespace. */
static void trade_files(struct job *job, const char *call, int missing)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_START, WAIT_YIELD, .polled = true };
	int next = is_apart(job, job->rank) ? 0 : job->npes;
	struct waiter waiter;
	/* The cause must be told before any PE runs into the time limit. */
	uint64_t patience = min_u64(job_timeout(job) / 2 ?: QUOTA_PATIENCE, QUOTA_PATIENCE);
	uint64_t moved_at = 0;
	int full;

	wait_begin(&waiter, job, &kind, call, &job->file.head->boot_bell, NULL);
	waiter.spins = 0;
	do {
		int done = next - missing;
		uint64_t waited = waiter.began ? waiter.counted : 0;

		full = give_file(job, call, &next);
		missing = take_files(job, call, missing);
		if (full != -EDQUOT || next - missing != done)
			moved_at = waited;
		else if (waited > moved_at + patience)
			fail_to_give(job, call, next, full);
	} while ((full || missing) && !job_error(job) && !wait_pause(&waiter));
	wait_end(&waiter);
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

		if (start && !pe_is_remote(job, pe))
			segment.bases[pe] = start + (range->start - image.start);
		segment.everywhere &= !!start;
	}
	job->segments[job->user_segments++] = segment;
}

int statics_listen(struct job *job, const char *call, struct statics_offer *offer)
{
	struct port *port;

	job->statics =
		job_alloc(job, call, 1,
			  sizeof(*job->statics) + (size_t)job->npes * sizeof(job->statics->of[0]));
	if (!job->statics)
		return JOB_FAILED;
	port = &job->statics->port;
	port->socket = port->inbox = -EBADF;
	/* Only oshrun has a job file ready before the statics move, and then all PEs' are in it. */
	if (offer->state == STATICS_SHARED && offer->inode == job->file.inode)
		return job_error(job);
	/* A failure is told only when a file has to pass. */
	port_open(port);
	offer->port = port->name;
	offer->inbox_error = port->inbox < 0 && port->inbox != -EBADF ? port->inbox : 0;
	return job_error(job);
}

int statics_attach(struct job *job, const char *call, const struct statics_offer *offers)
{
	struct statics *statics = job->statics;
	uint64_t first = UINT64_MAX, end = 0;
	int missing = 0;

	for (int pe = 0; pe < job->npes && !job_error(job); pe++) {
		if (offers[pe].fingerprint || !pe_is_remote(job, pe))
			statics->of[pe].offer = offers[pe];
		if (pe == job->rank || pe_is_remote(job, pe) || statics_obstacle(job, pe))
			continue;
		if (is_apart(job, pe)) {
			missing++;
			continue;
		}
		first = min_u64(first, offers[pe].offset);
		end = max_u64(end, offers[pe].offset + offers[pe].span);
	}
	trade_files(job, call, missing);
	port_close(&statics->port);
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
	port_close(&statics->port);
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
