// SPDX-License-Identifier: MIT
#include "core/comm.h"

#include <stdlib.h>

#include "boot/boot.h"
#include "core/core.h"
#include "core/topology.h"
#include "net/net.h"

struct whole {
	struct job job;
	struct comm comm;
};

struct job *comm_allocate(const struct comm *comm)
{
	struct whole *whole = malloc(sizeof(*whole));

	if (!whole)
		return NULL;
	whole->comm = *comm;
	whole->comm.launched_pes = NULL;
	whole->job = (struct job){ .phase = PHASE_STARTING,
				   .rank = -1,
				   .comm = &whole->comm,
				   .lock = PTHREAD_MUTEX_INITIALIZER };
	return &whole->job;
}

void comm_free(struct job *job)
{
	/* See job_close(). */
	if (job->rings)
		return;
	free(job->comm->launched_pes);
	free(job);
}

struct shift {
	struct coll *coll;
	crew_part *part;
};

static void do_part(void *work, int index)
{
	const struct shift *shift = work;

	shift->part(shift->coll, index, shift->coll->group->job->threads);
}

static void share(struct coll *coll, crew_part *part)
{
	const struct job *job = coll->group->job;

	job->comm->config.parallel(do_part, &(struct shift){ coll, part }, job->threads,
				   job->comm->config.arg);
}

int comm_require_timeout(struct job *job, const char *call, double seconds)
{
	return seconds >= 0 ?
		       0 :
		       job_fail(job, call, "the timeout is %g, and must be 0 or more", seconds);
}

int comm_start(struct job *job, const char *call)
{
	static const struct crew crew = { share };
	const shmemx_comm_config_t *config = &job->comm->config;

	if (!config->id == !config->allgather)
		return job_fail(job, call, "the configuration needs either an id or an allgather");
	if (!rounds_open(job, call) && !comm_require_timeout(job, call, config->timeout) &&
	    !job_load_settings(job, call) && !boot_join_by_allgather(job, call) &&
	    !job_open(job, call, true))
		monitor_expect_departures(job);
	job->crew = job->threads > 1 ? &crew : NULL;
	if (rounds_close(job, call))
		return JOB_FAILED;
	/* Another member may be using it already. What fails from here on is for a later call to tell. */
	job_run(job, call);
	job_start_profile(job, call);
	return 0;
}

struct parent {
	const char *call;
	struct group *group;
};

static int gather_on_team(const void *mine, void *all, size_t bytes, void *arg)
{
	const struct parent *parent = arg;
	struct coll coll;

	coll_describe(&coll, parent->call, COLL_FCOLLECT, all, mine, bytes);
	return coll_init(&coll, parent->group) ?: coll_run(&coll);
}

int comm_start_on(struct job *job, const char *call, struct group *group)
{
	shmemx_comm_config_t *config = &job->comm->config;
	struct parent parent = { call, group };
	int err;

	config->rank = group->rank;
	config->nranks = group->size;
	config->id = NULL;
	config->allgather = gather_on_team;
	config->allgather_arg = &parent;
	err = comm_start(job, call);
	config->allgather_arg = NULL;
	return err;
}

/* All that we have sent arrives before anyone hears that we have left. */
static void depart(struct job *job, const char *call)
{
	progress_close(job);
	if (teams_prepare_to_leave(job, call) || rings_drain(job, call) || net_flush(job, call))
		return;
	if (job->network)
		job->network->announce_departure(job, job->rank, PE_LEFT);
	departure_note(job, job->rank, PE_LEFT);
}

int comm_close(struct job *job, const char *call)
{
	int err;

	if (job->phase == PHASE_RUNNING && !job_check_end(job, call))
		depart(job, call);
	err = job_error(job);
	job_retire(job);
	job_close(job, call);
	return err;
}
