// SPDX-License-Identifier: MIT
/* The module's engine. */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/engine.h"
#include "mem/backend.h"

static struct shmemdev_engine_create engine;
static char *map;

static int open_rings(struct ring rings[SHMEMDEV_PRIORITIES])
{
	int err;

	/* Asking for no length gets the administrator's. */
	engine = (struct shmemdev_engine_create){ .size = sizeof(engine) };
	if (ioctl(device_fd(), SHMEMDEV_ENGINE_CREATE, &engine))
		return -errno;
	map = mmap(NULL, engine.mmap_size, PROT_READ | PROT_WRITE, MAP_SHARED, engine.fd, 0);
	if (map == MAP_FAILED) {
		err = -errno;
		close(engine.fd);
		return err;
	}
	for (int i = 0; i < SHMEMDEV_PRIORITIES; i++)
		rings[i] = (struct ring){ (void *)(map + engine.offsets[i].ring),
					  (void *)(map + engine.offsets[i].descs),
					  (void *)(map + engine.offsets[i].completions),
					  engine.entries };
	return 0;
}

static int run(uint64_t spin_ns)
{
	struct shmemdev_engine_run request = { .size = sizeof(request), .spin_ns = spin_ns };

	return ioctl(engine.fd, SHMEMDEV_ENGINE_RUN, &request) && errno != EINTR ? -errno : 0;
}

static int kick(bool to_return)
{
	struct shmemdev_engine_kick request = { sizeof(request),
						to_return ? SHMEMDEV_KICK_RETURN : 0 };

	return ioctl(engine.fd, SHMEMDEV_ENGINE_KICK, &request) ? -errno : 0;
}

static void close_rings(void)
{
	munmap(map, engine.mmap_size);
	close(engine.fd);
}

const struct engine device_engine = { open_rings, run, kick, close_rings };
