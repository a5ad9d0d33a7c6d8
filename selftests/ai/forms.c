// SPDX-License-Identifier: MIT
/* Each member takes any form of a collective, and all get the bits of the blocking one. */
#include <pthread.h>

#include "formats.h"

enum form {
	BLOCKING,
	NBI,
	ON_STREAM,
	BY_GROUP,
};

/* One call of a collective. Its source is @from. */
static struct {
	int (*run)(enum form form, int thread);
	void *to;
	const void *from;
	size_t nelems;
	int root;
	shmemx_type_t type;
	shmemx_op_t op;
	shmemx_request_t request;
	shmemx_thread_group_t group;
} call;

static shmemx_stream_t stream;
static size_t offsets[MOST_PES], counts[MOST_PES], received[MOST_PES];

struct routine {
	const char *name;
	int (*run)(enum form form, int thread);
	size_t size;
	int forms;
	void (*set)(void *element, uint64_t dice); /* NULL if any bytes will do */
	size_t significant; /* of each 16 bytes; a long double has padding */
};

/* clang-format off */
#define LATER(blocking, name, ...) \
	form == BLOCKING ? blocking(team, __VA_ARGS__) : \
	form == NBI ? name##_nbi(team, __VA_ARGS__, &call.request) : \
		      name##_on_stream(team, __VA_ARGS__, stream)
#define MOVE(P, name, ...) \
	static int run##name(enum form form, int thread) \
	{ (void)thread; return LATER(P##name, shmemx##name, __VA_ARGS__); }
#define FOLD(P, name, ...) \
	static int run##name(enum form form, int thread) \
	{ \
		return form == BY_GROUP ? shmemx##name##_by_group(team, __VA_ARGS__, call.group, thread) : \
					  LATER(P##name, shmemx##name, __VA_ARGS__); \
	}
#define BUFFERS call.to, call.from, call.nelems

/* These call X(prefix of the blocking form, name, type name, type, arguments...). */
#define MOVES(X, P, N, T, S) \
	X(P, N##_collect##S, N, T, call.to, call.from, call.nelems * (size_t)me / (size_t)npes) \
	X(P, N##_fcollect##S, N, T, BUFFERS) X(P, N##_alltoall##S, N, T, BUFFERS) \
	X(P, N##_alltoalls##S, N, T, call.to, call.from, 2, 3, call.nelems / 3) \
	X(P, N##_broadcast##S, N, T, BUFFERS, call.root) \
	X(shmemx, N##_gather##S, N, T, BUFFERS, call.root) \
	X(shmemx, N##_scatter##S, N, T, BUFFERS, call.root) \
	X(shmemx, N##_alltoallv##S, N, T, call.to, call.nelems * (size_t)npes, received, call.from, \
	  offsets, counts)
#define FOLDS(X, P, op, N, T) \
	X(P, N##op##_reduce, N, T, BUFFERS) X(shmemx, N##op##_reducescatter, N, T, BUFFERS) \
	X(shmemx, N##op##_reduce_root, N, T, BUFFERS, call.root)
#define SCANS(X, P, N, T) X(P, N##_sum_inscan, N, T, BUFFERS) X(P, N##_sum_exscan, N, T, BUFFERS)

/* A type of each size, and each way to combine. The tables make the rest alike. */
#define ALL_MOVES(X) \
	MOVES(X, shmem, , char, mem) MOVES(X, shmem, _long, long, ) \
	MOVES(X, shmemx, _bfloat16, shmemx_bfloat16_t, )
#define ALL_FOLDS(X) \
	FOLDS(X, shmem, _xor, _uint8, uint8_t) FOLDS(X, shmem, _min, _int, int) \
	FOLDS(X, shmem, _sum, _float, float) FOLDS(X, shmem, _prod, _double, double) \
	FOLDS(X, shmem, _sum, _longdouble, long double) \
	FOLDS(X, shmem, _prod, _complexf, float _Complex) FOLDS(X, shmemx, _avg, _double, double) \
	FOLDS(X, shmemx, _sum, _bfloat16, shmemx_bfloat16_t) \
	FOLDS(X, shmemx, _avg, _half, shmemx_half_t) FOLDS(X, shmemx, _max, _half, shmemx_half_t) \
	SCANS(X, shmem, _float, float) SCANS(X, shmemx, _half, shmemx_half_t)

#define DEFINE_MOVE(P, name, N, T, ...) MOVE(P, name, __VA_ARGS__)
#define DEFINE_FOLD(P, name, N, T, ...) FOLD(P, name, __VA_ARGS__)
ALL_MOVES(DEFINE_MOVE)
ALL_FOLDS(DEFINE_FOLD)
FOLD(shmemx, _reduce, BUFFERS, call.type, call.op)
FOLD(shmemx, _reducescatter, BUFFERS, call.type, call.op)
FOLD(shmemx, _reduce_root, BUFFERS, call.type, call.op, call.root)
FOLD(shmemx, _inscan, BUFFERS, call.type, call.op)
FOLD(shmemx, _exscan, BUFFERS, call.type, call.op)

/* Numbers whose sums and products round, so that their order shows */
#define NUMBER(dice) ((double)((dice) % 1999) / 37 - 27)
#define SETTER(N, T, value) static void set##N(void *element, uint64_t x) { *(T *)element = value; }
SETTER(_uint8, uint8_t, (uint8_t)x)
SETTER(_int, int, (int)x)
SETTER(_float, float, (float)NUMBER(x))
SETTER(_double, double, NUMBER(x))
SETTER(_longdouble, long double, NUMBER(x) / 3.0L)
SETTER(_complexf, float _Complex, __builtin_complex((float)NUMBER(x), (float)NUMBER(x >> 20)))
SETTER(_half, shmemx_half_t, shmemx_half_from_float((float)NUMBER(x)))
SETTER(_bfloat16, shmemx_bfloat16_t, shmemx_bfloat16_from_float((float)NUMBER(x)))

#define SIGNIFICANT(T) (sizeof(T) == 16 && __LDBL_MANT_DIG__ == 64 ? 10 : 16)
#define LIST_MOVE(P, name, N, T, ...) { #name, run##name, sizeof(T), 3, NULL, 16 },
#define LIST_FOLD(P, name, N, T, ...) { #name, run##name, sizeof(T), 4, set##N, SIGNIFICANT(T) },
static const struct routine routines[] = { ALL_MOVES(LIST_MOVE) ALL_FOLDS(LIST_FOLD) };
/* clang-format on */

static void *run_in_group(void *thread)
{
	CHECK(!call.run(BY_GROUP, (int)(intptr_t)thread));
	return NULL;
}

static void run_as(enum form form, int threads)
{
	pthread_t ids[3];

	if (form != BY_GROUP) {
		CHECK(!call.run(form, 0));
		CHECK(form != NBI || !shmemx_request_wait(&call.request));
		CHECK(form != ON_STREAM || !shmemx_stream_synchronize(stream));
		return;
	}
	call.group = shmemx_thread_group_create(threads);
	for (intptr_t i = 0; i < threads; i++)
		CHECK(!pthread_create(&ids[i], NULL, run_in_group, (void *)i));
	for (int i = 0; i < threads; i++)
		CHECK(!pthread_join(ids[i], NULL));
	shmemx_thread_group_destroy(call.group);
}

/* Fills @source, and returns how many bytes a result can have. */
static size_t prepare(const struct routine *routine, uint64_t salt)
{
	size_t elements;

	call.nelems = roll_count();
	call.root = (int)roll((size_t)npes);
	call.from = source;
	elements = call.nelems * (size_t)npes;
	fill(source, salt, me, elements * routine->size);
	for (size_t i = 0; routine->set && i < elements; i++)
		routine->set(source + i * routine->size, datum(salt, me, i));
	for (int pe = 0; pe < npes; pe++) {
		offsets[pe] = call.nelems * (size_t)pe;
		counts[pe] = datum(salt, me, (size_t)pe) % (call.nelems + 1);
	}
	return elements * routine->size;
}

static void run_into(unsigned char *to, size_t bytes, enum form form, int threads)
{
	call.to = memset(to, POISON, bytes);
	shmem_team_sync(team);
	run_as(form, threads);
}

static void check_same(const struct routine *routine, size_t bytes, enum form form)
{
	for (size_t i = 0; i < bytes; i++) {
		if (i % 16 < routine->significant && dest[i] != dest[ROOM / 2 + i]) {
			fprintf(stderr, "%s of %zu, form %d: byte %zu\n", routine->name,
				call.nelems, form, i);
			CHECK(!"the forms give the same bits");
		}
	}
}

/* The second time, each member takes its own form of @other. */
static void compare(const struct routine *routine, int (*other)(enum form form, int thread),
		    bool private_source)
{
	uint64_t salt = test_random(&dice), ours = datum(salt, me, SIZE_MAX);
	size_t bytes = prepare(routine, salt);
	enum form form = ours % (uint64_t)routine->forms;

	call.run = routine->run;
	run_into(dest, bytes, BLOCKING, 0);
	call.run = other;
	if (private_source)
		call.from = memcpy(private, source, bytes);
	run_into(dest + ROOM / 2, bytes, form, 1 + (int)(ours / 4 % 3));
	check_same(routine, bytes, form);
}

static void mixed_round(size_t number)
{
	const struct routine *routine = &routines[number % COUNT_OF(routines)];

	compare(routine, routine->run, false);
}

/* Whether a reduction to all takes a private source does not depend on its type. */
static void private_round(size_t number)
{
	const struct routine *routine = &routines[number % COUNT_OF(routines)];
	const char *kind = strstr(routine->name, "_reduce");

	if (kind && !strcmp(kind, "_reduce"))
		compare(routine, routine->run, true);
}

static void untyped_round(size_t number)
{
	static const struct {
		const char *name;
		shmemx_type_t type;
		shmemx_op_t op;
	} pairs[] = {
		{ "_uint8_xor", SHMEMX_TYPE_UINT8, SHMEMX_OP_XOR },
		{ "_float_sum", SHMEMX_TYPE_FLOAT, SHMEMX_OP_SUM },
		{ "_longdouble_sum", SHMEMX_TYPE_LONGDOUBLE, SHMEMX_OP_SUM },
		{ "_complexf_prod", SHMEMX_TYPE_COMPLEXF, SHMEMX_OP_PROD },
		{ "_half_avg", SHMEMX_TYPE_HALF, SHMEMX_OP_AVG },
		{ "_half_sum", SHMEMX_TYPE_HALF, SHMEMX_OP_SUM },
	};
	static const struct {
		const char *name;
		int (*run)(enum form form, int thread);
	} kinds[] = { { "_reduce", run_reduce },
		      { "_reducescatter", run_reducescatter },
		      { "_reduce_root", run_reduce_root },
		      { "_inscan", run_inscan },
		      { "_exscan", run_exscan } };
	const struct routine *routine = &routines[number % COUNT_OF(routines)];

	for (size_t i = 0; i < COUNT_OF(pairs) * COUNT_OF(kinds); i++) {
		size_t pair = i / COUNT_OF(kinds), kind = i % COUNT_OF(kinds);
		char name[64];

		snprintf(name, sizeof(name), "%s%s", pairs[pair].name, kinds[kind].name);
		call.type = pairs[pair].type;
		call.op = pairs[pair].op;
		if (!strcmp(name, routine->name))
			compare(routine, kinds[kind].run, false);
	}
}

static void rounds_of(void (*round)(size_t number), const char *passes)
{
	CHECK(!shmemx_stream_create(0, &stream));
	on_teams(round, COUNT_OF(routines) * (size_t)atoi(passes));
}

static void mixed(const char *passes)
{
	rounds_of(mixed_round, passes);
}

static void private_sources(const char *passes)
{
	rounds_of(private_round, passes);
}

static void untyped(const char *passes)
{
	rounds_of(untyped_round, passes);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "mixed", mixed },
		{ "private", private_sources },
		{ "untyped", untyped },
		{ 0 },
	};

	return run_in_job(cases, argc, argv);
}
