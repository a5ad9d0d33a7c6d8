// SPDX-License-Identifier: MIT
/* shmemx_breakpoint(): holds all PEs for a debugger, with their time limits stopped. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/site.h"
#include "core/core.h"
#include "core/team.h"
#include "status/hang.h"

#define MOST_LISTED 32
#define LIST_BYTES (MOST_LISTED * 16)

static void list_processes(const struct jobfile *file, void *list)
{
	for (int record = 0; record < file->records && record < MOST_LISTED; record++) {
		int pe = jobfile_rank(file, record);

		if (hang_pid_is_foreign(file, record))
			append(list, LIST_BYTES, " %d:(container)", pe);
		else
			append(list, LIST_BYTES, " %d:%u", pe,
			       file->head->records[record].status.pid);
	}
}

static void wait_for_user(struct job *job, const char *call)
{
	struct site_stack stack = site_caller();
	char list[LIST_BYTES] = "";

	job_read_status(job, list_processes, list);
	job_warn(job, call,
		 "all PEs are held in %s; attach with gdb -p, and go on with kill -CONT %d",
		 site_words(&stack).text, getpid());
	say("  PE:process%s%s", list, job->npes > MOST_LISTED ? " ..." : "");
	raise(SIGSTOP);
}

int breakpoint_hold(struct job *job, const char *call)
{
	__u32 *holds = &job->file.head->status.holds;
	bool traced = machine_is_traced(), leads = job->living->rank == 0;
	bool holding = job->hosts.count > 1 ? job_leads_host(job) : leads;
	struct coll coll;
	int debugged, err;

	if (route_complete(call, job->ctx))
		return JOB_FAILED;
	fflush(stdout);
	coll_begin(&coll, call, job->living, COLL_BREAKPOINT, 0, 0);
	err = team_vote(&coll, traced, &debugged);
	if (holding)
		fetch_add(holds, 1);
	if (traced)
		raise(SIGTRAP);
	else if (leads && debugged < 0 && !err)
		wait_for_user(job, call);
	err = coll_barrier(call, job->living, COLL_BREAKPOINT, 1);
	if (holding)
		fetch_add(holds, -1);
	return coll_raise(call, job->living, err);
}
