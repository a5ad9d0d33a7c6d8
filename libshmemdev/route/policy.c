// SPDX-License-Identifier: MIT
#include "route/policy.h"

#include <stdlib.h>

#include "job/hosts.h"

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
	if (!local_rank_of(self.rank)) {
		self.job.head->status.offload_bytes = policy.offload_bytes;
		self.job.head->status.reach = reach;
	}
}

void policy_close(void)
{
	free(policy.places);
	policy.places = NULL;
}

static enum distance distance_to(int pe)
{
	if (pe == self.rank)
		return DISTANCE_LOC;
	return place_distance(&policy.places[self.rank], &policy.places[pe]);
}

bool policy_is_far(int pe)
{
	return policy.reach != DISTANCE_SYS && !pe_is_remote(pe) && distance_to(pe) > policy.reach;
}
