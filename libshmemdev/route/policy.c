// SPDX-License-Identifier: MIT
#include "route/policy.h"

#include <stdlib.h>

#include "pe/self.h"

/* Below this, handing a copy over costs more than it saves: see docs/performance.md. */
#define OFFLOAD_BYTES (512 * KIB)

struct policy policy;

void policy_open(enum distance reach, struct place *places, bool has_helper)
{
	policy = (struct policy){
		.offload_bytes = has_helper ? OFFLOAD_BYTES : SIZE_MAX,
		.reach = reach,
		.private_on_ring = !vars.direct_disable.value,
		.places = places,
	};
	if (vars.offload_size.set)
		policy.offload_bytes = vars.offload_size.value;
}

void policy_close(void)
{
	free(policy.places);
	policy.places = NULL;
}

static enum distance distance_to(int pe)
{
	const struct place *ours = &policy.places[self.rank], *theirs = &policy.places[pe];

	if (pe == self.rank)
		return DISTANCE_LOC;
	if (ours->node < 0 || ours->node != theirs->node)
		return DISTANCE_SYS;
	return ours->cache >= 0 && ours->cache == theirs->cache ? DISTANCE_CACHE : DISTANCE_NUMA;
}

bool policy_is_far(int pe)
{
	return policy.reach != DISTANCE_SYS && distance_to(pe) > policy.reach;
}
