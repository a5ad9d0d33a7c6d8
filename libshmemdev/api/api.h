/* SPDX-License-Identifier: MIT */
/*
 * How a public routine is defined. The files of this folder adapt signatures, find the job, and
 * decide what becomes of its error. The logic is in the layers below, in ordinary functions.
 */
#ifndef SHMEMDEV_API_API_H
#define SHMEMDEV_API_API_H

#define SHMEMDEV_NO_GENERICS
#define SHMEMX_NO_INLINE
#include "pshmem.h"
#include "shmemx.h"

#include "core/core.h"
#include "core/team.h"

/* The job of shmem_init(). It owns the process, which its error ends. */
extern HIDDEN struct job main_job;
/* It is in PHASE_RUNNING, and has no SHMEMDEV_BATCH: two tests for the price of one */
extern HIDDEN bool main_job_runs_unbatched;

/* In exit.c. The first follows an error of the main job; the second is its monitor's. */
NORETURN COLD void exit_on_error(void);
NORETURN void exit_with_job(void);
/* Ends the job with @status, and this process through exit(). */
NORETURN void exit_globally(int status);
bool exit_has_begun(void);
/* If main() ends by pthread_exit(), the library's threads will not keep the process alive. */
void exit_after_last_thread(void);
/* Within an exit(0): writes out all buffered output now. */
void exit_flush(void);

/* In identity.c: between these two, inlined code needs no call for shmem_my_pe() and the like. */
void identity_publish(void);
void identity_withdraw(void);

/* In mpi.c: after shmem_finalize, and then as the process exits */
void process_watch_mpi(void);
void process_end_mpi(void);

#define api_fail(...) (job_fail(&main_job, __VA_ARGS__), exit_on_error())

/* Whether the process has communicators and no main job, and so must not be ended by us */
bool process_is_embedding(void);
void process_note_communicator(void);

/* For a mistake that names no job. It returns, after a warning, only in such a process. */
#define api_refuse(...) \
	(process_is_embedding() ? job_warn(&main_job, __VA_ARGS__) : api_fail(__VA_ARGS__))

COLD int api_failed(void);

/* Passes @err on. If it is the main job's, this does not return. */
ALWAYS_INLINE int api_result(int err)
{
	return unlikely(err == JOB_FAILED) ? api_failed() : err;
}

NORETURN COLD void api_fail_phase(const char *call);

ALWAYS_INLINE struct job *running_job(const char *call)
{
	if (unlikely(main_job.phase != PHASE_RUNNING))
		api_fail_phase(call);
	return &main_job;
}

/* In process.c. Starts nest, and each needs its own finalize. @attr may be NULL. */
void process_init(const char *call, int thread_level, const shmemx_init_attr_t *attr);
void process_finalize(const char *call);
/* For start_pes: initialises once, and finalizes when the program exits with status 0. */
void process_init_until_exit(const char *call);
/* Before a start that no launcher has announced, and before it makes threads */
void process_expect_cluster(void);
/* In a child, the second does what is safe in a signal handler. The third does that, and the rest. */
void process_before_fork(void);
void process_disown(void);
void process_in_child(void);
void fork_register(void);
int process_thread_level(void);

/* A handle that names nothing has no job, so its error is the main job's: see api_refuse(). */
COLD struct team *team_missing(const char *call, shmem_team_t handle);
NORETURN COLD void ctx_missing(const char *call, const struct ctx *ctx);
struct stream *stream_of(const char *call, shmemx_stream_t handle);

/* NULL for SHMEM_TEAM_INVALID */
ALWAYS_INLINE struct team *team_of(const char *call, shmem_team_t handle)
{
	struct team *team = team_find(handle);

	return likely(team) ? team : team_missing(call, handle);
}

/* The job of @team, or with none the main job */
static inline struct job *job_of(const struct team *team)
{
	return team ? team->group.job : &main_job;
}

/* Clears @made, the argument called @name. NULL if @handle is invalid, and after an error. */
struct team *team_to_split(const char *call, shmem_team_t handle, const char *name,
			   shmem_team_t *made);

/* What a routine returns when that has given NULL */
static inline int refusal_of(shmem_team_t handle)
{
	return team_find(handle) ? JOB_FAILED : -1;
}

int api_create_space(const char *call, shmem_team_t team, size_t bytes, shmem_team_t *space);
int api_destroy_comm(const char *call, struct team *team);

/* What a collective on SHMEM_TEAM_INVALID says and returns. */
COLD int refuse_invalid(const char *call);

ALWAYS_INLINE struct ctx *ctx_live(const char *call, struct ctx *ctx)
{
	if (unlikely(!ctx->job))
		ctx_missing(call, ctx);
	return ctx;
}

/* Clears @request. Returns 0 if one can be started on @team, and else what the routine returns. */
int begin_request(const char *call, const struct team *team, shmemx_request_t *request);

/* What a test of the request @id returns */
int api_test(const char *call, uint64_t id);

/* The main job, once the operations of its default context are complete, as before a barrier */
struct job *completed_job(const char *call);

/* Starts the definition of the profiling name, and makes the plain name a weak alias of it. */
#define API(R, name, params)                                                     \
	extern __typeof__(p##name) name __attribute__((weak, alias("p" #name))); \
	R p##name params

/* The plain name of the routine being defined, for messages. It is a constant. */
#define CALL (&__func__[__func__[0] == 'p'])

/* clang-format off */
#define ROUTINE(R, name, params, ...) API(R, name, params) { __VA_ARGS__; }

/* A routine on the default context. Its body sees it as @ctx. */
#define ON_DEFAULT(R, name, params, ...) \
	ROUTINE(R, name, params, struct ctx *ctx = ctx_of(SHMEM_CTX_DEFAULT); __VA_ARGS__)

/* The same, and its twin that takes a context. */
#define ON_CTX(R, N, op, params, ...) \
	ON_DEFAULT(R, shmem##N##op, params, __VA_ARGS__) \
	ROUTINE(R, shmem_ctx##N##op, (shmem_ctx_t handle, SHMEMDEV_LIST params), \
		struct ctx *ctx = ctx_of(handle); __VA_ARGS__)

/* An extension has no profiling name. */
#define X_ON_CTX(R, N, op, params, ...) \
	R shmemx##N##op params { struct ctx *ctx = ctx_of(SHMEM_CTX_DEFAULT); __VA_ARGS__; } \
	R shmemx_ctx##N##op(shmem_ctx_t handle, SHMEMDEV_LIST params) \
	{ struct ctx *ctx = ctx_of(handle); __VA_ARGS__; }
/* clang-format on */

#endif
