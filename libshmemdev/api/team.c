// SPDX-License-Identifier: MIT
/* Teams, contexts and sessions. */
#include "api/api.h"
#include "route/batch.h"

#define CTX_OPTIONS \
	(SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE | SHMEMX_CTX_HIGH_PRIORITY)

struct team *team_missing(const char *call, shmem_team_t handle)
{
	if (!process_is_embedding())
		running_job(call);
	if (handle != SHMEM_TEAM_INVALID)
		api_refuse(call, "the team was destroyed, or never created");
	return NULL;
}

struct team *team_to_split(const char *call, shmem_team_t handle, const char *name,
			   shmem_team_t *made)
{
	struct team *team = team_of(call, handle);

	if (made)
		*made = SHMEM_TEAM_INVALID;
	else if (team)
		api_result(job_fail(team->group.job, call, "%s is NULL", name));
	else
		api_refuse(call, "%s is NULL", name);
	return made ? team : NULL;
}

API(int, shmem_team_my_pe, (shmem_team_t team))
{
	const struct team *found = team_of(CALL, team);

	return found ? found->group.rank : -1;
}

API(int, shmem_team_n_pes, (shmem_team_t team))
{
	const struct team *found = team_of(CALL, team);

	return found ? found->group.size : -1;
}

API(int, shmem_team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team))
{
	const struct team *from = team_of(CALL, src_team), *to = team_of(CALL, dest_team);

	if (!from || !to || from->group.job != to->group.job || src_pe < 0 ||
	    src_pe >= from->group.size)
		return -1;
	return team_rank_of(to, group_peer(&from->group, src_pe)->pe);
}

static bool wants_contexts(const char *call, shmem_team_t handle, const void *config, long mask)
{
	const struct team *team = team_of(call, handle);

	if ((mask & SHMEM_TEAM_NUM_CONTEXTS) && !config && (team || !process_is_embedding()))
		api_result(job_fail(job_of(team), call,
				    "the mask is %ld, but the configuration is NULL", mask));
	return (mask & SHMEM_TEAM_NUM_CONTEXTS) && config;
}

API(int, shmem_team_get_config, (shmem_team_t team, long config_mask, shmem_team_config_t *config))
{
	const struct team *found = team_of(CALL, team);

	if (!found)
		return -1;
	if (wants_contexts(CALL, team, config, config_mask))
		config->num_contexts = found->config.num_contexts;
	return config || !(config_mask & SHMEM_TEAM_NUM_CONTEXTS) ? 0 : JOB_FAILED;
}

static shmem_team_config_t masked(const char *call, shmem_team_t team,
				  const shmem_team_config_t *config, long mask)
{
	return wants_contexts(call, team, config, mask) ? *config : (shmem_team_config_t){ 0 };
}

API(int, shmem_team_split_strided,
    (shmem_team_t parent_team, int start, int stride, int size, const shmem_team_config_t *config,
     long config_mask, shmem_team_t *new_team))
{
	struct team_shape shape = { start, stride, size,
				    masked(CALL, parent_team, config, config_mask), new_team };
	struct team *parent = team_of(CALL, parent_team);
	int64_t last = start + (int64_t)stride * ((int64_t)size - 1);
	struct coll coll;

	*new_team = SHMEM_TEAM_INVALID;
	if (!parent)
		return -1;
	if (size < 1 || (!stride && size > 1) || start < 0 || start >= parent->group.size ||
	    last < 0 || last >= parent->group.size) {
		if (parent->group.rank == 0)
			job_warn(
				parent->group.job, CALL,
				"start %d, stride %d and size %d are no subset of a team of %d PEs",
				start, stride, size, parent->group.size);
		return -1;
	}
	coll_begin(&coll, CALL, &parent->group, COLL_SPLIT, (uint64_t)size,
		   (uint64_t)start << 32 | (uint32_t)stride);
	return api_result(team_split(&coll, &shape, 1));
}

API(int, shmem_team_split_2d,
    (shmem_team_t parent_team, int xrange, const shmem_team_config_t *xaxis_config, long xaxis_mask,
     shmem_team_t *xaxis_team, const shmem_team_config_t *yaxis_config, long yaxis_mask,
     shmem_team_t *yaxis_team))
{
	struct team *parent = team_of(CALL, parent_team);
	struct team_shape axes[2];
	int size, column, row_start;
	struct coll coll;

	*xaxis_team = SHMEM_TEAM_INVALID;
	*yaxis_team = SHMEM_TEAM_INVALID;
	if (parent && xrange < 1 && parent->group.rank == 0)
		job_warn(parent->group.job, CALL, "xrange is %d, and must be 1 or more", xrange);
	if (!parent || xrange < 1)
		return -1;
	size = parent->group.size;
	xrange = xrange < size ? xrange : size;
	column = parent->group.rank % xrange;
	row_start = parent->group.rank - column;
	axes[0] = (struct team_shape){ row_start, 1,
				       size - row_start < xrange ? size - row_start : xrange,
				       masked(CALL, parent_team, xaxis_config, xaxis_mask),
				       xaxis_team };
	axes[1] = (struct team_shape){ column, xrange, (size - column + xrange - 1) / xrange,
				       masked(CALL, parent_team, yaxis_config, yaxis_mask),
				       yaxis_team };
	coll_begin(&coll, CALL, &parent->group, COLL_SPLIT_2D, (uint64_t)xrange, 0);
	return api_result(team_split(&coll, axes, 2));
}

API(void, shmem_team_destroy, (shmem_team_t team))
{
	struct team *found = team_of(CALL, team);

	if (found && found->group.job->comm && found->slot == SLOT_WORLD)
		api_destroy_comm(CALL, found);
	else if (found && found->slot <= SLOT_SHARED)
		api_result(
			job_fail(found->group.job, CALL, "a predefined team cannot be destroyed"));
	else if (found)
		api_result(team_destroy(CALL, found));
}

static int create_ctx(const char *call, shmem_team_t team, long options, shmem_ctx_t *ctx)
{
	const struct team *found = team_of(call, team);

	*ctx = SHMEM_CTX_INVALID;
	if (options & ~CTX_OPTIONS) {
		job_warn(&main_job, call, "the options %#lx are unknown", options & ~CTX_OPTIONS);
	} else if (found) {
		const struct group *group = &found->group;
		const struct ctx *made =
			ctx_create(group->job, team, group->peers, group->size, options);

		if (made)
			*ctx = (shmem_ctx_t)(made - contexts.table);
		else
			job_debug(group->job, call, "a PE can have %d contexts at most",
				  CTX_SLOTS - 1);
	}
	return *ctx == SHMEM_CTX_INVALID ? -1 : 0;
}

API(int, shmem_ctx_create, (long options, shmem_ctx_t *ctx))
{
	return create_ctx(CALL, SHMEM_TEAM_WORLD, options, ctx);
}

API(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t *ctx))
{
	return create_ctx(CALL, team, options, ctx);
}

/* NULL for SHMEM_CTX_INVALID, which these routines accept. */
static struct ctx *optional_ctx(const char *call, shmem_ctx_t handle)
{
	if (handle != SHMEM_CTX_INVALID)
		return ctx_live(call, ctx_of(handle));
	if (!process_is_embedding())
		running_job(call);
	return NULL;
}

API(void, shmem_ctx_destroy, (shmem_ctx_t ctx))
{
	struct ctx *found = optional_ctx(CALL, ctx);

	if (found && found == found->job->ctx)
		api_result(job_fail(found->job, CALL, "the default context cannot be destroyed"));
	else if (found)
		api_result(ctx_destroy(CALL, found));
}

API(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t *team))
{
	const struct ctx *found = optional_ctx(CALL, ctx);

	*team = found ? found->team : SHMEM_TEAM_INVALID;
	return found ? 0 : -1;
}

/* One thread's stop could strand what another is adding, so those that may share a context get none. */
API(void, shmem_ctx_session_start,
    (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t *config, long config_mask))
{
	struct ctx *found = optional_ctx(CALL, ctx);

	(void)config;
	(void)config_mask;
	if (found && (options & SHMEM_CTX_SESSION_BATCH) &&
	    (found->maker ||
	     (found->job == &main_job && process_thread_level() < SHMEM_THREAD_MULTIPLE)))
		batch_start(found);
}

API(void, shmem_ctx_session_stop, (shmem_ctx_t ctx))
{
	struct ctx *found = optional_ctx(CALL, ctx);

	if (found)
		batch_stop(found);
}
