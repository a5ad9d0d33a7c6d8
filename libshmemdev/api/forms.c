// SPDX-License-Identifier: MIT
#include "api/forms.h"

#include "stream/stream.h"
#include "stream/thread_group.h"

int refuse_invalid(const char *call)
{
	job_warn(&main_job, call, "the team is SHMEM_TEAM_INVALID, so nothing was done");
	return -1;
}

int form_blocking(struct coll *coll, shmem_team_t team)
{
	struct team *found = team_of(coll->call, team);

	if (unlikely(!found))
		return refuse_invalid(coll->call);
	wait_prepare();
	return api_result(coll_init(coll, &found->group) ?: coll_run(coll));
}

int begin_request(const char *call, const struct team *team, shmemx_request_t *request)
{
	if (!request && team)
		return api_result(job_fail(team->group.job, call, "the request is NULL"));
	if (request)
		request->opaque = 0;
	else
		api_refuse(call, "the request is NULL");
	return team ? 0 : refuse_invalid(call);
}

int form_nbi(struct coll *coll, shmem_team_t team, shmemx_request_t *request)
{
	struct team *found = team_of(coll->call, team);
	int err = begin_request(coll->call, found, request);

	if (err)
		return err;
	wait_prepare();
	return api_result(coll_init(coll, &found->group)	       ?:
				  coll_post(coll, 0, &request->opaque) ?:
				  backlog_start(&found->group)	       ?:
				  progress_kick(found->group.job, coll->call));
}

int form_on_stream(struct coll *coll, shmem_team_t team, shmemx_stream_t stream)
{
	struct team *found = team_of(coll->call, team);

	if (!found)
		return refuse_invalid(coll->call);
	return api_result(coll_init(coll, &found->group) ?:
				  stream_collective(stream_of(coll->call, stream), coll));
}

int form_by_group(struct coll *coll, shmem_team_t team, shmemx_thread_group_t group, int rank)
{
	struct team *found = team_of(coll->call, team);
	struct caller caller = { coll->call, group, rank };
	int err;

	if (!group)
		api_fail(coll->call, "the thread group is NULL");
	wait_prepare();
	err = api_result(thread_group_reduce(caller, found ? &found->group : NULL, coll));
	if (found)
		return err;
	return rank ? -1 : refuse_invalid(coll->call);
}

int shmemx_team_sync_nbi(shmem_team_t team, shmemx_request_t *request)
{
	return form_nbi(&(struct coll){ __func__, COLL_BARRIER }, team, request);
}

int shmemx_team_sync_on_stream(shmem_team_t team, shmemx_stream_t stream)
{
	return form_on_stream(&(struct coll){ __func__, COLL_BARRIER }, team, stream);
}

int shmemx_barrier_on_stream(shmem_team_t team, shmemx_stream_t stream)
{
	return form_on_stream(&(struct coll){ __func__, COLL_BARRIER }, team, stream);
}

void shmemx_barrier_all_on_stream(shmemx_stream_t stream)
{
	struct stream *found = stream_of(__func__, stream);
	struct coll coll = { __func__, COLL_BARRIER };

	api_result(coll_init(&coll, main_job.living) ?: stream_collective(found, &coll));
}
