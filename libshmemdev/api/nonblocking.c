// SPDX-License-Identifier: MIT
/* The non-blocking collectives: the blocking ones, called so that their steps are left for later. */
#include "api/on_team.h"
#include "coll/backlog.h"
#include "coll/shards.h"
#include "core/progress.h"

struct reduction {
	size_t bytes;
	const struct combiner *combiner;
};

static struct reduction reduction_of(const char *call, size_t nelems, shmemx_type_t type,
				     shmemx_op_t op)
{
	/* Both are in the order of the constants. */
	static const struct {
		enum element element;
		size_t size;
	} types[] = {
		{ ELEMENT_i8, 1 },	 { ELEMENT_u8, 1 },    { ELEMENT_i16, 2 },
		{ ELEMENT_u16, 2 },	 { ELEMENT_i32, 4 },   { ELEMENT_u32, 4 },
		{ ELEMENT_i64, 8 },	 { ELEMENT_u64, 8 },   { ELEMENT_half, 2 },
		{ ELEMENT_bfloat16, 2 }, { ELEMENT_float, 4 }, { ELEMENT_double, 8 },
	};
	static const enum combine_op ops[] = {
		COMBINE_sum, COMBINE_prod, COMBINE_max, COMBINE_min,
		COMBINE_avg, COMBINE_and,  COMBINE_or,	COMBINE_xor
	};
	size_t row = (size_t)type - SHMEMX_TYPE_INT8, column = (size_t)op - SHMEMX_OP_SUM;
	const struct combiner *combiner;

	if (row >= ARRAY_SIZE(types))
		self_fail(call, "type %d is not one of the SHMEMX_TYPE_ constants", (int)type);
	if (column >= ARRAY_SIZE(ops))
		self_fail(call, "op %d is not one of the SHMEMX_OP_ constants", (int)op);
	combiner = &combiners[types[row].element][ops[column]];
	if (!combiner->apply)
		self_fail(call, "op %d needs %s type, and type %d is none", (int)op,
			  op == SHMEMX_OP_AVG ? "a floating" : "an integer", (int)type);
	return (struct reduction){ size_mul(nelems, types[row].size), combiner };
}

/* Returns NULL for an invalid team, with the request complete. */
static struct group *begin(const char *call, shmem_team_t team, shmemx_request_t *request)
{
	struct team *found = team_of(call, team);

	if (!request)
		self_fail(call, "the request is NULL");
	request->opaque = 0;
	if (found)
		backlog_begin(call, &found->group);
	return found ? &found->group : NULL;
}

static int end(const char *call, const struct group *group, shmemx_request_t *request)
{
	if (!group)
		return refuse_invalid(call);
	request->opaque = backlog_end();
	progress_kick(call);
	return 0;
}

/* A standard reduction takes the standard routine's way, since other members may call that. */
static void reduce(const char *call, struct group *group, void *dest, const void *source,
		   struct reduction what)
{
	if (combiner_is_plain(what.combiner))
		coll_reduce(call, group, dest, source, what.bytes, COLL_REDUCE, what.combiner);
	else
		coll_reduce_to(call, group, dest, source, what.bytes, what.combiner, ROOT_ALL);
}

static void reduce_scatter(const char *call, struct group *group, void *dest, const void *source,
			   struct reduction what)
{
	coll_reduce_scatter(call, group, dest, source, what.bytes, what.combiner);
}

static void reduce_root(const char *call, struct group *group, void *dest, const void *source,
			struct reduction what, int root)
{
	coll_reduce_to(call, group, dest, source, what.bytes, what.combiner,
		       require_rank(call, "root PE", group, root));
}

/* clang-format off */
#define STARTS(name, params, run, ...) \
	int shmemx_##name##_nbi(SHMEMDEV_LIST params, shmemx_request_t *request) \
	{ \
		struct group *group = begin(CALL, team, request); \
		\
		if (group) \
			run(CALL, group, __VA_ARGS__); \
		return end(CALL, group, request); \
	}
#define MOVING(...) (shmem_team_t team, void *dest, const void *source, size_t nelems, ##__VA_ARGS__)
#define FOLDING(...) MOVING(shmemx_type_t type, shmemx_op_t op, ##__VA_ARGS__)
#define REDUCTION reduction_of(CALL, nelems, type, op)

STARTS(team_sync, (shmem_team_t team), coll_barrier, COLL_BARRIER, 0, 0)
STARTS(reduce, FOLDING(), reduce, dest, source, REDUCTION)
STARTS(reducescatter, FOLDING(), reduce_scatter, dest, source, REDUCTION)
STARTS(reduce_root, FOLDING(int PE_root), reduce_root, dest, source, REDUCTION, PE_root)
STARTS(broadcastmem, MOVING(int PE_root), coll_broadcast, dest, source, nelems, PE_root, true)
STARTS(gathermem, MOVING(int PE_root), coll_gather, dest, source, nelems, PE_root)
STARTS(scattermem, MOVING(int PE_root), coll_scatter, dest, source, nelems, PE_root)
STARTS(fcollectmem, MOVING(), coll_fcollect, dest, source, nelems)
STARTS(alltoallmem, MOVING(), coll_alltoall, dest, source, nelems)
STARTS(alltoallvmem, (shmem_team_t team, void *dest, size_t capacity, size_t *received,
		      const void *source, const size_t *offsets, const size_t *counts),
       coll_alltoallv, dest, source, 1, &(struct varying){ capacity, received, offsets, counts })
/* clang-format on */
