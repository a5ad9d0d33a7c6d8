// SPDX-License-Identifier: MIT
/* The module's engine. */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/engine.h"
#include "shmemdev.h"

struct mapped_engine {
	int fd;
	char *map;
	size_t bytes;
};

static int open_rings(void **state, int device, struct ring rings[SHMEMDEV_PRIORITIES])
{
	/* Asking for no length gets the administrator's. */
	struct shmemdev_engine_create create = { .size = sizeof(create) };
	struct mapped_engine *engine;
	char *map;

	if (ioctl(device, SHMEMDEV_ENGINE_CREATE, &create))
		return -errno;
	engine = malloc(sizeof(*engine));
	map = engine ? mmap(NULL, create.mmap_size, PROT_READ | PROT_WRITE, MAP_SHARED, create.fd,
			    0) :
		       MAP_FAILED;
	if (map == MAP_FAILED) {
		int err = -errno;

		free(engine);
		close(create.fd);
		return err;
	}
	*engine = (struct mapped_engine){ create.fd, map, create.mmap_size };
	for (int i = 0; i < SHMEMDEV_PRIORITIES; i++)
		rings[i] = (struct ring){ (void *)(map + create.offsets[i].ring),
					  (void *)(map + create.offsets[i].descs),
					  (void *)(map + create.offsets[i].completions),
					  create.entries };
	*state = engine;
	return 0;
}

static int run(void *state, uint64_t spin_ns)
{
	struct shmemdev_engine_run request = { .size = sizeof(request), .spin_ns = spin_ns };
	const struct mapped_engine *engine = state;

	return ioctl(engine->fd, SHMEMDEV_ENGINE_RUN, &request) && errno != EINTR ? -errno : 0;
}

static int kick(void *state, bool to_return)
{
	struct shmemdev_engine_kick request = { sizeof(request),
						to_return ? SHMEMDEV_KICK_RETURN : 0 };
	const struct mapped_engine *engine = state;

	return ioctl(engine->fd, SHMEMDEV_ENGINE_KICK, &request) ? -errno : 0;
}

static void close_rings(void *state)
{
	struct mapped_engine *engine = state;

	munmap(engine->map, engine->bytes);
	close(engine->fd);
	free(engine);
}

const struct engine device_engine = { open_rings, run, kick, close_rings };
