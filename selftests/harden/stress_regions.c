// SPDX-License-Identifier: MIT
/* A stress worker's operations on regions. */
#include "../kmod/rings.h"
#include "stress_worker.h"

#define PRIVATE_SIZE (16 * PAGE)

/* What the slot's regions expose */
static char *private_memory(void)
{
	return address_of(PE) + 2 * WINDOW;
}

static _Atomic uint64_t *key_of(uint32_t rank)
{
	return &board->keys[slot->job_id % NR_KEYED_JOBS][rank % NR_PES];
}

int op_remap(void)
{
	return checked((long)mmap(private_memory(), PRIVATE_SIZE, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
}

int op_expose(void)
{
	struct shmemdev_region_create cmd = {
		.flags = below(4) ? READ_WRITE : below(4),
		.addr = mostly((uintptr_t)private_memory()),
		.length = mostly(PRIVATE_SIZE),
	};
	int ret = SEND(fd_of(PE), REGION_CREATE, cmd);

	if (!ret)
		*key_of(slot->rank) = cmd.key;
	return ret;
}

int op_revoke(void)
{
	struct shmemdev_region_revoke cmd = { .key = mostly(*key_of(slot->rank)) };

	return SEND(fd_of(PE), REGION_REVOKE, cmd);
}

struct shmemdev_desc some_region_copy(void)
{
	uint64_t key = *key_of(below(2) ? slot->rank : below(NR_PES)), at = below(PRIVATE_SIZE / 2);
	size_t length = below(PRIVATE_SIZE / 2 + PAGE);

	return below(2) ? region_read(somewhere(), key, at, length) :
			  region_write(key, at, somewhere(), length);
}
