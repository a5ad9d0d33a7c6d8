/* SPDX-License-Identifier: MIT */
/*
 * Turns typed routines into a table that ordinary functions can walk. Each entry is a one-line
 * wrapper that takes its arguments from a struct call, which the program defines. The program
 * also supplies a SHAPE, the argument list of a family, and an op, which tells its model what
 * the routine should do.
 */
#ifndef CONFORMANCE_ROUTINE_H
#define CONFORMANCE_ROUTINE_H

#include "harness.h"
#include "type_tables.h"
#include "value.h"

struct call;

struct routine {
	const char *name;
	struct type type;
	int op;
	bool takes_ctx;
	void (*invoke)(struct call *c);
};

/* The linker gathers the entries and marks both ends. */
extern const struct routine *const routines[] __asm__("__start_routine_table");
extern const struct routine *const routines_end[] __asm__("__stop_routine_table");
#define ROUTINES ((size_t)(routines_end - routines))

#define WITHOUT_CTX(function, ...) function(__VA_ARGS__)
#define WITH_CTX(function, ...) function(c->ctx, __VA_ARGS__)

/* clang-format off */
#define WRAPPER(id, function, T, SHAPE, op, CALL, takes_ctx) \
	static void invoke_##id(struct call *c); \
	static const struct routine *const entry_##id \
		__attribute__((used, section("routine_table"))) = \
		&(const struct routine){ #id, TYPE(T), op, takes_ctx, invoke_##id }; \
	static void invoke_##id(struct call *c) { SHAPE(CALL, function, T); }
/* clang-format on */

/* shmem_VERB */
#define NAMED(verb, T, SHAPE, op) WRAPPER(verb, shmem_##verb, T, SHAPE, op, WITHOUT_CTX, false)

/* shmem_VERB and shmem_ctx_VERB */
#define NAMED_AND_CTX(verb, T, SHAPE, op) \
	NAMED(verb, T, SHAPE, op)         \
	WRAPPER(ctx_##verb, shmem_ctx_##verb, T, SHAPE, op, WITH_CTX, true)

/* The rest are callbacks for the type tables. */
#define TYPED(name, T, verb, SHAPE, op) NAMED(name##_##verb, T, SHAPE, op)

#define TYPED_AND_GENERIC(name, T, verb, SHAPE, op) \
	TYPED(name, T, verb, SHAPE, op)             \
	WRAPPER(generic_##name##_##verb, shmem_##verb, T, SHAPE, op, WITHOUT_CTX, false)

#define ALL_FORMS(name, T, verb, SHAPE, op)                                              \
	NAMED_AND_CTX(name##_##verb, T, SHAPE, op)                                       \
	WRAPPER(generic_##name##_##verb, shmem_##verb, T, SHAPE, op, WITHOUT_CTX, false) \
	WRAPPER(generic_ctx_##name##_##verb, shmem_##verb, T, SHAPE, op, WITH_CTX, true)

/* The number by which @routine, given reversed_ctx, knows world PE @pe. */
static inline int number_for(const struct routine *routine, int pe)
{
	return routine->takes_ctx ? reversed(pe) : pe;
}

#endif
