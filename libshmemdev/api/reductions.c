// SPDX-License-Identifier: MIT
/* The reductions and scans on teams, in all their forms. */
#include "api/forms.h"

static NOINLINE int reduce_now(struct coll *coll, shmem_team_t team)
{
	return form_reduce(coll, team);
}

/* Completes the description of a reduction whose type and operation are arguments. */
static void choose(struct coll *coll, shmem_team_t team, shmemx_type_t type, shmemx_op_t op)
{
	/* Both are in the order of the constants. */
	static const struct {
		enum element element;
		size_t size;
	} types[] = {
		{ ELEMENT_i8, 1 },
		{ ELEMENT_u8, 1 },
		{ ELEMENT_i16, 2 },
		{ ELEMENT_u16, 2 },
		{ ELEMENT_i32, 4 },
		{ ELEMENT_u32, 4 },
		{ ELEMENT_i64, 8 },
		{ ELEMENT_u64, 8 },
		{ ELEMENT_half, 2 },
		{ ELEMENT_bfloat16, 2 },
		{ ELEMENT_float, 4 },
		{ ELEMENT_double, 8 },
		{ ELEMENT_longdouble, sizeof(long double) },
		{ ELEMENT_complexf, 8 },
		{ ELEMENT_complexd, 16 },
	};
	static const enum combine_op ops[] = {
		COMBINE_sum, COMBINE_prod, COMBINE_max, COMBINE_min,
		COMBINE_avg, COMBINE_and,  COMBINE_or,	COMBINE_xor
	};
	size_t row = (size_t)type - SHMEMX_TYPE_INT8, column = (size_t)op - SHMEMX_OP_SUM;
	const struct team *found = team_of(coll->call, team);
	struct job *job = job_of(found);

	coll->combiner = &combiners[ELEMENT_u8][COMBINE_sum];
	if (!found && process_is_embedding())
		return;
	if (row >= ARRAY_SIZE(types)) {
		job_fail(job, coll->call, "type %d is not one of the SHMEMX_TYPE_ constants",
			 (int)type);
	} else if (column >= ARRAY_SIZE(ops)) {
		job_fail(job, coll->call, "op %d is not one of the SHMEMX_OP_ constants", (int)op);
	} else if (!combiners[types[row].element][ops[column]].apply) {
		job_fail(job, coll->call, "op %d needs %s, and type %d is none", (int)op,
			 op == SHMEMX_OP_AVG ? "a floating type of up to 64 bits" :
			 op < SHMEMX_OP_AVG  ? "a real type" :
					       "an integer type",
			 (int)type);
	} else if (coll->op >= COLL_INSCAN && op != SHMEMX_OP_SUM) {
		job_fail(job, coll->call, "op %d is not SHMEMX_OP_SUM, which a scan needs",
			 (int)op);
	} else {
		coll->combiner = &combiners[types[row].element][ops[column]];
		coll->bytes = size_mul(coll->bytes, types[row].size);
		return;
	}
	api_failed();
}

/* clang-format off */
#define MORE_FORMS(...) LATER_FORMS(__VA_ARGS__) GROUP_FORM(__VA_ARGS__)
#define ALL_FORMS(...) BLOCKING_FORM(__VA_ARGS__) MORE_FORMS(__VA_ARGS__)

/* @how completes the description, and the further parameters follow @nelems. */
#define FOLD(X, now, name, kind, T, size, how, ...) \
	X(now, name, ELEMENTS_OF(kind, size); how, BUFFERS(T), size_t nelems __VA_OPT__(,) __VA_ARGS__)
#define EXTRA_KINDS(P, T, size, how, ...) \
	ALL_FORMS(reduce_now, P##_reducescatterv, \
		  DESCRIBE(COLL_REDUCE_SCATTERV, size); coll.counts = counts; how, \
		  BUFFERS(T), const size_t *counts __VA_OPT__(,) __VA_ARGS__) \
	FOLD(ALL_FORMS, reduce_now, P##_reducescatter, COLL_REDUCE_SCATTER, T, size, how, __VA_ARGS__) \
	FOLD(ALL_FORMS, reduce_now, P##_reduce_root, COLL_REDUCE_ROOT, T, size, \
	     how; coll.root = PE_root, __VA_ARGS__ __VA_OPT__(,) int PE_root)

/* A kind whose blocking form the standard has, and one that is all ours */
#define STANDARD(now, op, N, T, suffix, kind) \
	FOLD(STANDARD_FORM, now, shmem##N##op##suffix, kind, T, sizeof(T), COMBINER(ELEMENT_OF(T), op)) \
	FOLD(MORE_FORMS, now, shmemx##N##op##suffix, kind, T, sizeof(T), COMBINER(ELEMENT_OF(T), op))
#define EXTRA(op, N, T, suffix, kind) \
	FOLD(ALL_FORMS, reduce_now, shmemx##N##op##suffix, kind, T, sizeof(T), COMBINER(ELEMENT##N, op))

#define STANDARD_FOLDS(op, N, T) \
	STANDARD(form_reduce, op, N, T, _reduce, COLL_REDUCE) \
	EXTRA_KINDS(shmemx##N##op, T, sizeof(T), COMBINER(ELEMENT_OF(T), op))
#define EXTRA_FOLDS(op, N, T) \
	EXTRA(op, N, T, _reduce, COLL_REDUCE) \
	EXTRA_KINDS(shmemx##N##op, T, sizeof(T), COMBINER(ELEMENT##N, op))
#define STANDARD_SCANS(op, N, T) \
	STANDARD(reduce_now, op, N, T, _inscan, COLL_INSCAN) \
	STANDARD(reduce_now, op, N, T, _exscan, COLL_EXSCAN)
#define EXTRA_SCANS(op, N, T) \
	EXTRA(op, N, T, _inscan, COLL_INSCAN) EXTRA(op, N, T, _exscan, COLL_EXSCAN)

SHMEMDEV_STANDARD_FOLDS(STANDARD_FOLDS)
SHMEMDEV_EXTRA_FOLDS(EXTRA_FOLDS)
SHMEMDEV_ARITHMETIC_TYPES(STANDARD_SCANS, _sum)
SHMEMDEV_HALVES(EXTRA_SCANS, _sum)

#define UNTYPED(name, kind) \
	FOLD(ALL_FORMS, reduce_now, name, kind, void, 1, choose(&coll, team, type, op), \
	     shmemx_type_t type, shmemx_op_t op)

UNTYPED(shmemx_reduce, COLL_REDUCE)
UNTYPED(shmemx_inscan, COLL_INSCAN)
UNTYPED(shmemx_exscan, COLL_EXSCAN)
EXTRA_KINDS(shmemx, void, 1, choose(&coll, team, type, op), shmemx_type_t type, shmemx_op_t op)
/* clang-format on */
