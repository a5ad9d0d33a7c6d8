// SPDX-License-Identifier: MIT
#include "coll/straggler.h"

#include "base/clock.h"
#include "profile/profile.h"

/* A shorter wait, for each member, is not worth reading that member's clues. */
#define WORTH_A_LOOK 500

#define ARRIVALS ARRAY_SIZE(self.shared->clues.arrivals)

struct arrival straggler_arrive(const struct group *group)
{
	struct arrival ours = { hash_mix(hash_mix(1, group->id), group->epoch), clock_now(),
				profile_stall(0) };
	static unsigned int count;
	size_t slot = fetch_add(&count, 1) % ARRIVALS;

	/* The barrier publishes these. */
	store_relaxed(&self.shared->clues.arrivals[slot].time, ours.time);
	store_relaxed(&self.shared->clues.arrivals[slot].key, ours.key);
	return ours;
}

void straggler_blame(const struct group *group, struct arrival ours)
{
	uint64_t stalled = profile_stall(0) - ours.stalled, latest = ours.time;
	int last = -1;

	if (stalled < WORTH_A_LOOK * (uint64_t)group->size)
		return;
	for (int rank = 0; rank < group->size; rank++) {
		int pe = group_peer(group, rank)->pe;
		struct profile_clues *clues = &self.job.head->pe[pe].clues;

		for (size_t slot = 0; slot < ARRIVALS; slot++) {
			uint64_t time = load_relaxed(&clues->arrivals[slot].time);

			if (load_relaxed(&clues->arrivals[slot].key) == ours.key && time > latest) {
				latest = time;
				last = pe;
			}
		}
	}
	profile_blame(last, min_u64(stalled, latest - ours.time));
}
