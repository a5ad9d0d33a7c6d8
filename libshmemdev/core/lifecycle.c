// SPDX-License-Identifier: MIT
/* Opens a job's layers from the bottom up, and closes them from the top down. */
#include <stdlib.h>

#include "boot/boot.h"
#include "core/core.h"
#include "core/heap.h"
#include "core/team.h"
#include "lock/lock.h"
#include "net/net.h"
#include "p2p/message.h"
#include "route/batch.h"
#include "stream/stream.h"

static void choose_routes(struct job *job)
{
	tuning_apply_to_copies(job);
	if (job_leads_host(job))
		job->file.head->status.reach = job->reach;
}

static int open_layers(struct job *job, const char *call, const struct statics_offer *offers,
		       enum barrier_choice barrier)
{
	static const struct lock_ops *const kinds[2][2] = { { &queue_locks, &ticket_locks },
							    { &polled_locks, &robust_locks } };
	bool one_host = job->hosts.count == 1;

	tuning_apply_to_waits(job);
	job->locks = kinds[job->survives][one_host];
	if (window_open(job, call) || (offers && statics_attach(job, call, offers)))
		return JOB_FAILED;
	choose_routes(job);
	return heap_open(job, call)							    ?:
		       sweeper_open(job, call)						    ?:
		       rings_open(job, call, job->window->backend->engine, job->window->fd) ?:
		       net_open(job, call)						    ?:
		       teams_open(job, call, barrier)					    ?:
		       messages_open(job, call)						    ?:
		       progress_open(job, call);
}

int job_start_profile(struct job *job, const char *call)
{
	if (profile_open(job, call) || !job->profiler)
		return job_error(job);
	sweeper_close(job);
	batch_end(job->ctx);
	tuning_apply_to_waits(job);
	job->detours = true;
	job->world->slow++;
	job->teams->slots[SLOT_SHARED]->group.slow++;
	pthread_mutex_lock(&contexts.lock);
	ctx_update(job->ctx);
	pthread_mutex_unlock(&contexts.lock);
	return 0;
}

int job_open(struct job *job, const char *call, bool threaded)
{
	struct statics_offer *offers = NULL;
	enum barrier_choice barrier;
	int err = job_exchange(job, call, threaded, &offers, &barrier) ?:
			  open_layers(job, call, job->comm ? NULL : offers, barrier);

	free(offers);
	return err ?: job->by_quorum ? survival_begin(job, call) : 0;
}

void job_run(struct job *job, const char *call)
{
	info_at_start(job);
	job_debug(job, call, "one of %d PEs, on %s, with a heap of %s at %p", job->npes,
		  job->window->backend->name, size_words(heap_size(job)).text,
		  (void *)heap_start(job));
	job->phase = PHASE_RUNNING;
	store_release(&job->shared->status.state, SHMEMDEV_PE_RUNNING);
}

int job_start_again(struct job *job, const char *call, bool threaded)
{
	struct coll coll;
	int first;

	coll_begin(&coll, call, job->living, COLL_INIT, 0, 0);
	if (!team_vote(&coll, threaded, &first))
		job->threaded |= first >= 0;
	return job_error(job);
}

int job_finish(struct job *job, const char *call)
{
	if (route_complete(call, job->ctx) || streams_drain(job, call) ||
	    backlogs_drain(job, call, false) || messages_drain(job, call, NULL, true))
		return JOB_FAILED;
	streams_close(job, call);
	progress_close(job);
	if (rings_drain(job, call) || recovery_meet(job, call, true))
		return JOB_FAILED;
	profile_close(job);
	heap_report_leaks(job, call);
	/* PE 0 reads every PE's figures, which must stand until it has. */
	info_at_end(job);
	coll_barrier(call, job->living, COLL_FINALIZE, 0);
	job_debug(job, call, "done");
	return job_error(job);
}

/* Each part can have been opened in full, in part or not at all. */
void job_close(struct job *job, const char *call)
{
	monitor_refuse_requests(job);
	if (job->space)
		job->space->stop(job);
	streams_close(job, call);
	progress_close(job);
	profile_close(job);
	messages_close(job);
	teams_close(job, call);
	sweeper_close(job);
	net_close(job, call);
	if (job->space)
		job->space->close(job);
	rings_close(job, call);
	/* A worker that could not be stopped still uses the job and its memory. */
	if (job->rings) {
		monitor_stop(job);
		return;
	}
	tickets_close(job);
	holds_close(job);
	heap_close(job);
	statics_detach(job);
	window_close(job, call);
	boot_leave(job);
	job->deaths = 0;
	job->detours = false;
	job->stores_expected = false;
	job->phase = PHASE_FINALIZED;
}
