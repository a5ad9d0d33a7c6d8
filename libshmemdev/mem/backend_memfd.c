// SPDX-License-Identifier: MIT
/* The backend that needs no module: the window is a part of the job file. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "mem/window.h"

static uint64_t window_bytes(const struct job *job, const struct window_key *key)
{
	return key->stride * local_size(job);
}

static uint64_t memfd_room(const struct job *job)
{
	return jobfile_room(&job->file, SHMEMDEV_CHUNK_SIZE);
}

static int memfd_create_window(struct job *job, struct window_key *key)
{
	return jobfile_reserve(&job->file, window_bytes(job, key), SHMEMDEV_CHUNK_SIZE,
			       &key->offset);
}

static int memfd_attach(struct job *job)
{
	struct window *window = job->window;

	window->fd = job->file.fd;
	snprintf(window->no_pins, sizeof(window->no_pins), "it needs the device backend");
	if (window->plan.device_error)
		snprintf(window->origin, sizeof(window->origin),
			 "memfd, since %.150s cannot be used: %s", window->device.path,
			 strerror(-window->plan.device_error));
	else
		snprintf(window->origin, sizeof(window->origin), "memfd, as SHMEMDEV_BACKEND asks");
	return 0;
}

/* After a failure, other PEs may still be at work in it. */
static void memfd_detach(struct job *job)
{
	const struct window_key *key = &job->window->plan.key;

	if (job_leads_host(job) && !job_error(job))
		jobfile_unreserve(&job->file, key->offset, window_bytes(job, key));
}

/* mlock() stops swapping but not migration, so there is no pinning to offer. */
static int memfd_set_pinned(const struct job *job, void *address, size_t bytes, bool pinned)
{
	(void)job, (void)address, (void)bytes;
	return pinned ? -EOPNOTSUPP : 0;
}

static int memfd_export(const struct job *job, void *address, size_t bytes)
{
	(void)job, (void)address, (void)bytes;
	return -ENODEV;
}

const struct backend memfd_backend = {
	.name = "memfd",
	.engine = &thread_engine,
	.least_commit = LEAST_OPENING,
	.room = memfd_room,
	.create = memfd_create_window,
	.attach = memfd_attach,
	.detach = memfd_detach,
	.set_pinned = memfd_set_pinned,
	.export = memfd_export,
};
