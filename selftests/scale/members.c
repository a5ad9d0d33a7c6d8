// SPDX-License-Identifier: MIT
/* The members of a wait, in jobs on both sides of the size at which their form changes. */
#include "status/members.h"

#include "../lib/cases.h"

#define RUNS 64

static bool is_member[SHMEMDEV_STATUS_MAX_JOB_PES];
static uint64_t dice;

static int below(int limit)
{
	return (int)(test_random(&dice) % (uint64_t)limit);
}

/* A team of @pieces strided sets. Past RUNS of them some members may be left out, but none added. */
static void check_team(int npes, int pieces)
{
	struct shmemdev_status_wait wait = { 0 };
	struct member_writer writer = { &wait, npes };
	bool all_fit = npes <= SHMEMDEV_STATUS_MAX_PES || pieces <= RUNS / 2;

	memset(is_member, 0, sizeof(is_member));
	for (int piece = 0; piece < pieces; piece++) {
		int stride = (1 + below(below(2) ? 3 : npes / 2)) * (below(2) ? 1 : -1);

		for (int pe = below(2) ? below(npes) : (stride < 0) * (npes - 1),
			 left = pieces == 1 ? npes : 1 + below(50);
		     left-- && pe >= 0 && pe < npes && !is_member[pe]; pe += stride) {
			is_member[pe] = true;
			members_add(&writer, pe);
		}
	}
	for (int pe = 0; pe < npes; pe++) {
		bool found = members_have(&wait, npes, pe);

		CHECK(found == is_member[pe] || (!found && !all_fit));
	}
}

int main(void)
{
	static const int sizes[] = { SHMEMDEV_STATUS_MAX_PES, SHMEMDEV_STATUS_MAX_PES + 1,
				     SHMEMDEV_STATUS_MAX_JOB_PES };

	dice = test_seed();
	for (int size = 0; size < 3; size++) {
		for (int team = 0; team < 12; team++)
			check_team(sizes[size], team < 10 ? 1 : 2 + below(RUNS / 2 - 1));
		check_team(sizes[size], 4 * RUNS);
	}
	return 0;
}
