/* SPDX-License-Identifier: MIT */
/*
 * The forms of a collective. A routine describes its collective, and hands that to a form: at once,
 * as a request, on a stream, or shared by a thread group. Each returns what the routine does.
 */
#ifndef SHMEMDEV_API_FORMS_H
#define SHMEMDEV_API_FORMS_H

#include "api/api.h"

int form_blocking(struct coll *coll, shmem_team_t team);
int form_nbi(struct coll *coll, shmem_team_t team, shmemx_request_t *request);
int form_on_stream(struct coll *coll, shmem_team_t team, shmemx_stream_t stream);
int form_by_group(struct coll *coll, shmem_team_t team, shmemx_thread_group_t group, int rank);

/* form_blocking() for reductions, which is quicker for the smallest */
ALWAYS_INLINE int form_reduce(struct coll *coll, shmem_team_t team)
{
	struct team *found = team_of(coll->call, team);

	if (unlikely(!found))
		return refuse_invalid(coll->call);
	wait_prepare();
	return api_result(coll_reduce_now(coll, &found->group));
}

/*
 * A collective's parameters, and a statement that describes it from them in @coll. @size is that of
 * an element. Only a team's broadcast writes the root's dest.
 */
/* clang-format off */
#define BUFFERS(T) T *dest, const T *source
#define DESCRIBE(op, bytes) coll_describe(&coll, CALL, op, dest, source, bytes)
#define ELEMENTS_OF(op, size) DESCRIBE(op, size_mul(nelems, size))
#define ROOTED(op, size) ELEMENTS_OF(op, size); coll.root = PE_root

/* The standard's collectives that move data. Each is X(A, name, description, parameters...). */
#define STANDARD_MOVES(X, A, P, T, S, size, on_team) \
	X(A, P##_collect##S, ELEMENTS_OF(COLL_COLLECT, size), BUFFERS(T), size_t nelems) \
	X(A, P##_fcollect##S, ELEMENTS_OF(COLL_FCOLLECT, size), BUFFERS(T), size_t nelems) \
	X(A, P##_alltoall##S, ELEMENTS_OF(COLL_ALLTOALL, size), BUFFERS(T), size_t nelems) \
	X(A, P##_alltoalls##S, \
	  DESCRIBE(COLL_ALLTOALLS, size); (coll.strides = (struct strides){ nelems, dst, sst }), \
	  BUFFERS(T), ptrdiff_t dst, ptrdiff_t sst, size_t nelems) \
	X(A, P##_broadcast##S, ROOTED(COLL_BROADCAST, size); coll.to_root = on_team, \
	  BUFFERS(T), size_t nelems, int PE_root)

#define COMBINER(element, op) coll.combiner = &combiners[element][COMBINE##op]

/* These define the routines of one collective. @now is form_blocking or form_reduce. */
#define STANDARD_FORM(now, name, description, ...) \
	ROUTINE(int, name, (shmem_team_t team, __VA_ARGS__), \
		struct coll coll; description; return now(&coll, team))
#define BLOCKING_FORM(now, name, description, ...) \
	int name(shmem_team_t team, __VA_ARGS__) \
	{ struct coll coll; description; return now(&coll, team); }
#define LATER_FORMS(now, name, description, ...) \
	int name##_nbi(shmem_team_t team, __VA_ARGS__, shmemx_request_t *request) \
	{ struct coll coll; description; return form_nbi(&coll, team, request); } \
	int name##_on_stream(shmem_team_t team, __VA_ARGS__, shmemx_stream_t stream) \
	{ struct coll coll; description; return form_on_stream(&coll, team, stream); }
#define GROUP_FORM(now, name, description, ...) \
	int name##_by_group(shmem_team_t team, __VA_ARGS__, shmemx_thread_group_t group, int rank) \
	{ struct coll coll; description; return form_by_group(&coll, team, group, rank); }
/* clang-format on */

#endif
