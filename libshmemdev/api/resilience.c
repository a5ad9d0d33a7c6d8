// SPDX-License-Identifier: MIT
/* Deadlines, split barriers, the error handler and recovery. */
#include "api/api.h"
#include "core/breakpoint.h"
#include "core/recovery.h"
#include "core/team.h"
#include "job/death.h"
#include "job/error.h"
#include "lock/lock.h"
#include "p2p/watch.h"
#include "route/route.h"

/* A century */
#define MOST_SECONDS 3.2e9

shmemx_deadline_t shmemx_deadline(double seconds)
{
	if (__builtin_isnan(seconds))
		self_fail(__func__, "the number of seconds is NaN");
	if (seconds > MOST_SECONDS)
		seconds = MOST_SECONDS;
	return clock_now() + (seconds > 0 ? (uint64_t)(seconds * SEC) : 0);
}

void shmemx_set_error_handler(shmemx_error_handler_t handler, void *arg)
{
	error_set_handler(handler, arg);
}

static struct team *require_team(const char *call, shmem_team_t handle)
{
	struct team *team = team_of(call, handle);

	if (!team)
		self_fail(call, "the team is SHMEM_TEAM_INVALID");
	return team;
}

static void arrive(const char *call, struct team *team)
{
	route_complete(call, ctx_of(SHMEM_CTX_DEFAULT));
	coll_arrive(&team->split_barrier, call, &team->group);
}

static int await(const char *call, struct team *team, uint64_t deadline)
{
	int err = coll_await(call, &team->group, deadline);

	if (err == SHMEMX_ERR_TIMEOUT)
		wait_note_poll();
	return err;
}

void shmemx_barrier_arrive(shmem_team_t team)
{
	arrive(__func__, require_team(__func__, team));
}

int shmemx_barrier_test(shmem_team_t team)
{
	int err = await(__func__, require_team(__func__, team), 0);

	return err == SHMEMX_ERR_PE_FAILED ? -1 : !err;
}

int shmemx_barrier_wait(shmem_team_t team, shmemx_deadline_t deadline)
{
	return await(__func__, require_team(__func__, team), deadline);
}

int shmemx_barrier_timed(shmem_team_t team, shmemx_deadline_t deadline)
{
	struct team *found = require_team(__func__, team);

	if (!found->group.open)
		arrive(__func__, found);
	return await(__func__, found, deadline);
}

int shmemx_set_lock_timed(long *lock, shmemx_deadline_t deadline)
{
	return lock_acquire_until(__func__, lock, deadline);
}

/* clang-format off */
#define WAIT_TIMED(unused, N, T) \
	int shmemx##N##_wait_until_timed(T *ivar, int cmp, T cmp_value, shmemx_deadline_t deadline) \
	{ return watch_wait_until(__func__, ivar, WIDTH_OF(T), cmp, (uint64_t)cmp_value, deadline); }

SHMEMDEV_WAIT_TYPES(WAIT_TIMED, )
/* clang-format on */

int shmemx_shrink(shmem_team_t *survivors)
{
	self_require_running(__func__);
	if (!survivors)
		self_fail(__func__, "the place for the team is NULL");
	return recovery_shrink(__func__, survivors);
}

int shmemx_dead_pes(int *pes, int room)
{
	self_require_running(__func__);
	if (!pes && room > 0)
		self_fail(__func__, "the room is %d, but the array is NULL", room);
	for (int i = 0; i < room && i < (int)self.deaths; i++)
		pes[i] = death_victim((uint32_t)i + 1);
	return (int)self.deaths;
}

void shmemx_breakpoint(void)
{
	self_require_running(__func__);
	breakpoint_hold(__func__);
}
