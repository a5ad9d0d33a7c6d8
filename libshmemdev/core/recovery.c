// SPDX-License-Identifier: MIT
#include "core/recovery.h"

#include "boot/boot.h"
#include "coll/backlog.h"
#include "core/team.h"
#include "engine/submit.h"
#include "job/death.h"
#include "p2p/message.h"

/*
 * PEs may see different numbers of deaths, so the first to propose one decides. Whoever it leaves
 * in has passed the same round, and is treated as alive until the next recovery.
 */
static uint32_t agree_on_deaths(void)
{
	uint64_t *agreement = &self.job.head->agreement;
	uint64_t decided = load_acquire(agreement), deaths = 0;
	uint32_t round = (uint32_t)self.shared->rounds;

	for (int pe = 0; pe < self.npes; pe++)
		deaths = max_u64(deaths, death_of(pe));
	if (decided >> 32 != round &&
	    compare_exchange(agreement, &decided, (uint64_t)round << 32 | deaths))
		return (uint32_t)deaths;
	return (uint32_t)decided;
}

void recovery_settle(const char *call)
{
	backlog_abandon(call);
	queue_drain(call);
	/* Entering a round makes us lost to every collective, whose members then come here too. */
	boot->allgather(call, NULL, NULL, 0);
	messages_abandon();
	teams_rewind();
	boot->allgather(call, NULL, NULL, 0);
	self.deaths = agree_on_deaths();
	teams_drop_dead(call);
}

int recovery_shrink(const char *call, shmem_team_t *survivors)
{
	struct team_shape all = { .stride = 1, .handle = survivors };
	struct coll coll;
	bool made;

	*survivors = SHMEM_TEAM_INVALID;
	do {
		if (self.survives)
			recovery_settle(call);
		all.size = living_group->size;
		coll_begin(&coll, call, living_group, COLL_SPLIT, (uint64_t)all.size, 1);
		made = team_split(&coll, &all, 1);
	} while (living_group->error);
	store_release(&self.job.head->status.recovered, self.deaths);
	return made ? 0 : -1;
}
