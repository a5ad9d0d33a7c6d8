// SPDX-License-Identifier: MIT
/*
 * Recovery, in a job that outlives its PEs. A death leaves each survivor somewhere else: one has
 * passed a barrier that another has given up on. So they do not mend their collectives, but meet
 * by other means, forget them all, and agree on who is dead.
 *
 *	each survivor                                 meanwhile
 *	1. fails its queued collectives, and
 *	   waits for its transfers
 *	2. enters a bootstrap round  ---------------> any collective or message with it now fails,
 *	   ... all the living have entered ...        which brings the other survivors here too
 *	3. fails its messages, and zeroes its
 *	   words in every team's sync block           nobody reads them: all are between 2 and 4
 *	4. enters a second round
 *	5. proposes the number of deaths that it
 *	   has seen; the first proposal counts
 *	6. makes the team of the living, and marks
 *	   the teams that have a dead member
 *
 * A round waits only for PEs that have not been declared dead, so a death during a recovery cannot
 * stop it. If step 5 misses that death, the next collective fails, and all start again. Where the PEs
 * declare the deaths themselves (survival.c), the round has made the proposal of step 5 already.
 */
#include "core/core.h"
#include "core/team.h"
#include "lock/lock.h"
#include "p2p/message.h"

static uint32_t agree_on_deaths(const struct job *job)
{
	uint64_t *agreement = &job->file.head->agreement;
	uint64_t decided = load_acquire(agreement), deaths = 0;
	uint32_t round = (uint32_t)job->shared->rounds;

	for (int pe = 0; pe < job->npes; pe++)
		deaths = max_u64(deaths, death_of(job, pe));
	if (decided >> 32 != round &&
	    compare_exchange(agreement, &decided, (uint64_t)round << 32 | deaths))
		return (uint32_t)deaths;
	return (uint32_t)decided;
}

static int recover(struct job *job, const char *call)
{
	wait_prepare();
	if (backlogs_drain(job, call, true) || rings_drain(job, call) ||
	    job_boot_barrier(job, call))
		return JOB_FAILED;
	messages_abandon(job);
	teams_rewind(job);
	if (job_boot_barrier(job, call))
		return JOB_FAILED;
	store_relaxed(&job->deaths, agree_on_deaths(job));
	if (teams_drop_dead(job, call))
		return JOB_FAILED;
	return job->locks->restore ? job->locks->restore(job, call) : 0;
}

/* A death does not keep the others from finalizing; the launcher says what became of the job. */
int recovery_meet(struct job *job, const char *call, bool finalizing)
{
	int err;

	do
		err = coll_barrier(call, job->living, finalizing ? COLL_FINALIZE : COLL_BARRIER, 0);
	while (err == SHMEMX_ERR_PE_FAILED && !recover(job, call));
	return job_error(job);
}

int recovery_shrink(struct job *job, const char *call, shmem_team_t *survivors)
{
	struct team_shape all = { .stride = 1, .handle = survivors };
	struct coll coll;
	int err;

	*survivors = SHMEM_TEAM_INVALID;
	do {
		if (job->survives && recover(job, call))
			return JOB_FAILED;
		all.size = job->living->size;
		coll_begin(&coll, call, job->living, COLL_SPLIT, (uint64_t)all.size, 1);
		err = team_split(&coll, &all, 1);
	} while (group_error(job->living) == SHMEMX_ERR_PE_FAILED);
	store_release(&job->file.head->status.recovered, job->deaths);
	return err;
}
