// SPDX-License-Identifier: MIT
/* Deadlines, split barriers, the error handler and recovery. */
#include "api/api.h"
#include "lock/lock.h"
#include "net/net.h"

shmemx_deadline_t shmemx_deadline(double seconds)
{
	if (__builtin_isnan(seconds))
		api_refuse(__func__, "the number of seconds is NaN");
	return clock_now() + clock_span(seconds);
}

void shmemx_set_error_handler(shmemx_error_handler_t handler, void *arg)
{
	pthread_mutex_lock(&main_job.lock);
	main_job.handler = handler;
	main_job.handler_arg = arg;
	pthread_mutex_unlock(&main_job.lock);
}

static struct team *require_team(const char *call, shmem_team_t handle)
{
	struct team *team = team_of(call, handle);

	if (!team)
		api_refuse(call, "the team is SHMEM_TEAM_INVALID");
	return team;
}

/* This and await() return -1 with no @team. */
static int arrive(const char *call, struct team *team)
{
	if (!team)
		return -1;
	team->arrival_due = false;
	wait_prepare();
	return api_result(route_complete(call, team->group.job->ctx) ?:
				  coll_arrive(&team->split_barrier, call, &team->group));
}

/* Arriving waits for this PE's earlier work, and so for other PEs, with no deadline. */
static int finish_earlier_work(const char *call, const struct group *group, uint64_t deadline)
{
	wait_prepare();
	return (group->backlog ? request_wait_until(call, queue_end(group->backlog), deadline) : 0) ?:
		       net_complete(group->job, call, NULL, deadline);
}

static int await(const char *call, struct team *team, uint64_t deadline)
{
	int err = team ? 0 : -1;

	if (team && team->arrival_due)
		err = api_result(finish_earlier_work(call, &team->group, deadline)) ?:
			      arrive(call, team);
	err = err ?: api_result(coll_await(call, &team->group, deadline));
	if (err == SHMEMX_ERR_TIMEOUT)
		wait_note_poll(team->group.job);
	return err;
}

void shmemx_barrier_arrive(shmem_team_t team)
{
	arrive(__func__, require_team(__func__, team));
}

int shmemx_barrier_test(shmem_team_t team)
{
	int err = await(__func__, require_team(__func__, team), 0);

	return err == SHMEMX_ERR_TIMEOUT ? 0 : err ? -1 : 1;
}

int shmemx_barrier_wait(shmem_team_t team, shmemx_deadline_t deadline)
{
	return await(__func__, require_team(__func__, team), deadline);
}

int shmemx_barrier_timed(shmem_team_t team, shmemx_deadline_t deadline)
{
	struct team *found = require_team(__func__, team);

	if (found)
		found->arrival_due = !found->group.open;
	return await(__func__, found, deadline);
}

int shmemx_set_lock_timed(long *lock, shmemx_deadline_t deadline)
{
	return api_result(lock_acquire_until(running_job(__func__), __func__, lock, deadline));
}

int shmemx_shrink(shmem_team_t *survivors)
{
	running_job(__func__);
	if (!survivors)
		api_fail(__func__, "the place for the team is NULL");
	return api_result(recovery_shrink(&main_job, __func__, survivors));
}

int shmemx_dead_pes(int *pes, int room)
{
	running_job(__func__);
	if (!pes && room > 0)
		api_fail(__func__, "the room is %d, but the array is NULL", room);
	for (int i = 0; i < room && i < (int)main_job.deaths; i++)
		pes[i] = death_victim(&main_job, (uint32_t)i + 1);
	return (int)main_job.deaths;
}

void shmemx_breakpoint(void)
{
	api_result(breakpoint_hold(running_job(__func__), __func__));
}
