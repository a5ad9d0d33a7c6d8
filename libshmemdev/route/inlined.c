// SPDX-License-Identifier: MIT
#include "route/inlined.h"

#include "route/ctx.h"
#include "shmemdev/direct.h"

struct shmemx_direct shmemx_direct_v1[SHMEMX_DIRECT_PES];

static bool used;
static unsigned int opened;

void inlined_follow(const struct peer *peers, unsigned int direct)
{
	if (!load_relaxed(&used))
		return;
	direct = (unsigned int)min_u64(direct, SHMEMX_DIRECT_PES);
	for (unsigned int pe = direct; pe < opened; pe++)
		store_relaxed(&shmemx_direct_v1[pe].limit, 0);
	for (unsigned int pe = 0; pe < direct; pe++) {
		struct shmemx_direct *entry = &shmemx_direct_v1[pe];

		entry->start = (uintptr_t)window.heap;
		entry->base = peers[pe].heap;
		entry->sleeps = &peers[pe].bell->word;
		/* Pairs with the load in shmemdev_reach(). */
		store_release(&entry->limit, peers[pe].heap_limit);
	}
	opened = direct;
}

/* Code that is loaded after shmem_init calls the library, until the path is next opened. */
void shmemx_direct_v1_use(void)
{
	store_relaxed(&used, true);
}

void shmemx_direct_v1_wake(const void *address, int pe)
{
	peer_wake(ctx_of(SHMEM_CTX_DEFAULT)->peers[pe].bell, address, 0);
}
