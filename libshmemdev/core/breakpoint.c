// SPDX-License-Identifier: MIT
#include "core/breakpoint.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/site.h"
#include "core/team.h"
#include "route/route.h"

#define MOST_LISTED 32

static bool any_pe_is(const char *call, bool traced)
{
	uint64_t *votes = self_alloc(call, (size_t)self.npes, sizeof(*votes));
	struct coll coll;
	bool any = false;

	coll_begin(&coll, call, living_group, COLL_BREAKPOINT, 0, 0);
	coll_gather_words(&coll, traced, votes);
	for (int rank = 0; rank < living_group->size; rank++)
		any |= votes[rank];
	free(votes);
	return any;
}

static void wait_for_user(const char *call)
{
	const struct jobfile *job = self_whole_job();
	char list[MOST_LISTED * 16] = "";

	for (int pe = 0; pe < self.npes && pe < MOST_LISTED; pe++)
		append(list, sizeof(list), " %d:%u", pe, job->head->pe[pe].status.pid);
	self_warn(call, "all PEs are held in %s; attach with gdb -p, and go on with kill -CONT %d",
		  site_words(site_caller()).text, getpid());
	say("  PE:process%s%s", list, self.npes > MOST_LISTED ? " ..." : "");
	raise(SIGSTOP);
}

void breakpoint_hold(const char *call)
{
	__u32 *holds = &self.job.head->status.holds;
	bool traced = machine_is_traced(), leads, holding, debugged;

	route_complete(call, ctx_of(SHMEM_CTX_DEFAULT));
	fflush(stdout);
	leads = living_group->rank == 0;
	holding = hosts_are_many() ? !local_rank_of(self.rank) : leads;
	debugged = any_pe_is(call, traced);
	if (holding)
		fetch_add(holds, 1);
	if (traced)
		raise(SIGTRAP);
	else if (leads && !debugged && !living_group->error)
		wait_for_user(call);
	coll_barrier(call, living_group, COLL_BREAKPOINT, 0, 1);
	if (holding)
		fetch_add(holds, -1);
	coll_require_whole(call, living_group);
}
