// SPDX-License-Identifier: MIT
/* The window of a GPU space, and the pieces of memory that its members map there together. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "coll/mirror.h"
#include "core/team.h"
#include "gpu/space.h"

#define NO_MEMORY (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* The two kinds of memory. Those that return a string give NULL, or what has gone wrong. */
struct medium {
	const char *(*reserve)(struct gpu_space *space, size_t bytes, char **address);
	void (*unreserve)(struct gpu_space *space, char *address, size_t bytes);
	const char *(*create)(struct gpu_space *space, size_t bytes, int *fd);
	const char *(*map)(struct gpu_space *space, char *address, size_t bytes, int fd);
	void (*unmap)(struct gpu_space *space, char *address, size_t bytes);
};

static const char *reason(const struct gpu_space *space, int err)
{
	return err ? space->ops->words(err) : NULL;
}

static const char *reserve_on_gpu(struct gpu_space *space, size_t bytes, char **address)
{
	return reason(space, space->ops->reserve(space->gpu, bytes, address));
}

static void unreserve_on_gpu(struct gpu_space *space, char *address, size_t bytes)
{
	space->ops->unreserve(space->gpu, address, bytes);
}

static const char *create_on_gpu(struct gpu_space *space, size_t bytes, int *fd)
{
	return reason(space, space->ops->create(space->gpu, bytes, fd));
}

static const char *map_on_gpu(struct gpu_space *space, char *address, size_t bytes, int fd)
{
	return reason(space, space->ops->map(space->gpu, address, bytes, fd));
}

static void unmap_on_gpu(struct gpu_space *space, char *address, size_t bytes)
{
	space->ops->unmap(space->gpu, address, bytes);
}

/* The window starts on a granule, as on a GPU, so that alignments up to that hold. */
static const char *reserve_on_host(struct gpu_space *space, size_t bytes, char **address)
{
	char *raw = mmap(NULL, bytes + space->granule, PROT_NONE, NO_MEMORY, -1, 0);
	size_t lead = -(uintptr_t)raw & (space->granule - 1);

	if (raw == MAP_FAILED)
		return strerror(errno);
	if (lead)
		munmap(raw, lead);
	munmap(raw + lead + bytes, space->granule - lead);
	*address = raw + lead;
	return NULL;
}

static void unreserve_on_host(struct gpu_space *space, char *address, size_t bytes)
{
	(void)space;
	munmap(address, bytes);
}

/* Registering takes every page at once, and would wake the OOM killer rather than fail. */
static const char *create_on_host(struct gpu_space *space, size_t bytes, int *fd)
{
	if (size_mul(bytes, (size_t)host_around(space->job, space->view.me).size) >
	    machine_headroom().bytes)
		return "the host has too little memory";
	*fd = memfd_create("shmemdev-gpu", MFD_CLOEXEC);
	return *fd < 0 || ftruncate(*fd, (off_t)bytes) ? strerror(errno) : NULL;
}

/* A mapping that stays behind goes with the window. */
static const char *map_on_host(struct gpu_space *space, char *address, size_t bytes, int fd)
{
	if (mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
	    MAP_FAILED)
		return strerror(errno);
	madvise(address, bytes, MADV_DONTDUMP);
	return reason(space, space->ops->register_host(space->gpu, address, bytes));
}

static void unmap_on_host(struct gpu_space *space, char *address, size_t bytes)
{
	(void)bytes;
	space->ops->unregister_host(space->gpu, address);
}

static const struct medium *medium_of(const struct gpu_space *space)
{
	static const struct medium gpu = { reserve_on_gpu, unreserve_on_gpu, create_on_gpu,
					   map_on_gpu, unmap_on_gpu };
	static const struct medium host = { reserve_on_host, unreserve_on_host, create_on_host,
					    map_on_host, unmap_on_host };

	return space->view.is_on_host ? &host : &gpu;
}

static size_t window_bytes(const struct gpu_space *space)
{
	return size_mul(space->view.stride, (size_t)space->view.npes);
}

int gpu_open_window(struct gpu_space *space, const char *call)
{
	const char *why =
		medium_of(space)->reserve(space, window_bytes(space), &space->view.window);

	if (why)
		return gpu_fail(space, call, "cannot reserve %s of addresses on %s: %s",
				size_words(window_bytes(space)).text, space->view.gpu, why);
	space->range = (struct gpu_range){ space->view.window, window_bytes(space), space->ops,
					   space->gpu };
	gpu_range_add(&space->range);
	mirror_follow_ranges();
	return 0;
}

void gpu_close_window(struct gpu_space *space)
{
	gpu_range_remove(&space->range);
	mirror_follow_ranges();
	while (space->pieces)
		gpu_drop_piece(space, space->pieces->offset);
	if (space->view.window)
		medium_of(space)->unreserve(space, space->view.window, window_bytes(space));
}

void gpu_drop_piece(struct gpu_space *space, size_t offset)
{
	struct gpu_piece **link = &space->pieces, *piece;

	while ((*link)->offset != offset)
		link = &(*link)->next;
	piece = *link;
	*link = piece->next;
	for (int rank = 0; rank < space->view.npes; rank++)
		if (piece->mapped >> rank & 1)
			medium_of(space)->unmap(space, gpu_base(space, rank) + offset,
						piece->bytes);
	free(piece);
}

int gpu_allgather(struct gpu_space *space, const char *call, const void *mine, void *all,
		  size_t bytes)
{
	struct coll coll;

	coll_describe(&coll, call, COLL_FCOLLECT, all, mine, bytes);
	return coll_init(&coll, space->job->world) ?: coll_run(&coll);
}

/* Returns 1 if any member has written a @why, and leaves only that of the first. */
static int vote(struct gpu_space *space, const char *call, char *why)
{
	struct coll coll;
	int first;

	coll_begin(&coll, call, space->job->world, COLL_ALLOCATE, 0, 0);
	if (team_vote(&coll, *why, &first))
		return JOB_FAILED;
	if (first != space->view.me)
		*why = '\0';
	return first >= 0;
}

/* Maps the memory of member @from. If that fails, it says so in @why. */
static int take(struct gpu_space *space, const char *call, struct gpu_piece *piece, int from,
		int ours, char *why)
{
	bool is_ours = from == space->view.me;
	int fd = is_ours ? ours : port_take(&space->port, space->members[from].port.socket.pid);
	const char *failure;

	if (fd < 0)
		return gpu_fail(space, call, "cannot take GPU memory from PE %d: %s", from,
				port_reason(fd));
	failure = medium_of(space)->map(space, gpu_base(space, from) + piece->offset, piece->bytes,
					fd);
	if (!is_ours)
		close(fd);
	if (failure)
		snprintf(why, GPU_WHY_BYTES, "%s cannot map %s of PE %d: %s", space->view.gpu,
			 size_words(piece->bytes).text, from, failure);
	else
		piece->mapped |= 1ULL << from;
	return 0;
}

/*
 * In round n each member gives its descriptor to the nth after it, if that is on its host. So one is
 * in transit to each port at a time, and its receiver knows whose it is.
 */
static int pass_around(struct gpu_space *space, const char *call, struct gpu_piece *piece, int ours,
		       char *why)
{
	int me = space->view.me, npes = space->view.npes, err = 0;

	for (int round = 0; !err && round < npes; round++) {
		int to = (me + round) % npes, from = (me + npes - round) % npes;
		int lost = round && !pe_is_remote(space->job, to) ?
				   port_give(&space->port, &space->members[to].port, ours) :
				   0;

		if (lost)
			return gpu_fail(space, call, "cannot pass GPU memory to PE %d: %s", to,
					port_reason(lost));
		if (coll_barrier(call, space->job->world, COLL_BARRIER, 0) ||
		    (!pe_is_remote(space->job, from) && take(space, call, piece, from, ours, why)))
			return JOB_FAILED;
		err = vote(space, call, why);
	}
	return err;
}

static void explain_refusal(const struct gpu_space *space, size_t bytes, bool attaches,
			    const char *failure, char *why)
{
	if (attaches)
		snprintf(
			why, GPU_WHY_BYTES,
			"%s cannot share the buffer, which must be all of one exportable allocation of cuMemCreate: %s",
			space->view.gpu, failure);
	else if (space->view.is_on_host)
		snprintf(why, GPU_WHY_BYTES, "cannot allocate %s of host memory for %s: %s",
			 size_words(bytes).text, space->view.gpu, failure);
	else
		snprintf(why, GPU_WHY_BYTES, "cannot allocate %s on %s, which has %s free: %s",
			 size_words(bytes).text, space->view.gpu,
			 size_words(space->ops->free_bytes(space->gpu)).text, failure);
}

int gpu_add_piece(struct gpu_space *space, const char *call, size_t offset, size_t bytes,
		  bool attaches, void *buffer, char why[GPU_WHY_BYTES])
{
	struct gpu_piece *piece = job_alloc(space->job, call, 1, sizeof(*piece));
	const char *failure;
	int fd = -1, err;

	*why = '\0';
	if (!piece)
		return JOB_FAILED;
	*piece = (struct gpu_piece){ space->pieces, offset, bytes };
	space->pieces = piece;
	failure = attaches ? reason(space, space->ops->export(space->gpu, buffer, bytes, &fd)) :
			     medium_of(space)->create(space, bytes, &fd);
	if (failure)
		explain_refusal(space, bytes, attaches, failure, why);
	err = vote(space, call, why) ?: pass_around(space, call, piece, fd, why);
	if (fd >= 0)
		close(fd);
	if (err)
		gpu_drop_piece(space, offset);
	return err;
}
