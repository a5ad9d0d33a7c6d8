// SPDX-License-Identifier: MIT
/* The backend that needs no module: the window is a part of the job file. */
#include <errno.h>

#include "job/hosts.h"
#include "mem/backend.h"

static uint64_t window_bytes(const struct window_key *key)
{
	return key->stride * (uint64_t)host_around(self.rank).local_size;
}

static uint64_t memfd_room(void)
{
	return jobfile_room(&self.job, SHMEMDEV_CHUNK_SIZE);
}

static int memfd_create_window(struct window_key *key)
{
	return jobfile_reserve(&self.job, window_bytes(key), SHMEMDEV_CHUNK_SIZE, &key->offset);
}

static int memfd_attach(const struct window_key *key)
{
	(void)key;
	return self.job.fd;
}

static void memfd_detach(const struct window_key *key)
{
	if (!local_rank_of(self.rank))
		jobfile_unreserve(&self.job, key->offset, window_bytes(key));
}

/* mlock() stops swapping but not migration, so there is no pinning to offer. */
static int memfd_set_pinned(void *address, size_t bytes, bool pinned)
{
	(void)address;
	(void)bytes;
	return pinned ? -EOPNOTSUPP : 0;
}

const struct backend memfd_backend = {
	.name = "memfd",
	.room = memfd_room,
	.create = memfd_create_window,
	.attach = memfd_attach,
	.detach = memfd_detach,
	.set_pinned = memfd_set_pinned,
};
