// SPDX-License-Identifier: MIT
/* Every reduction, to all, scattered and to a root, blocking or not, in place or not. */
#include "formats.h"

enum form {
	TO_ALL,
	SCATTERED,
	TO_ROOT,
	FORMS
};

struct call {
	enum form form;
	void *dest;
	size_t nelems;
	int root;
};

struct routine {
	size_t size;
	shmemx_op_t op;
	int (*run)(const struct call *call);
	const struct format *format; /* of a floating type that has a model */
	void (*set)(size_t i, int value); /* for the others */
	bool (*equal)(const void *a, const void *b);
};

/* clang-format off */
#define RUN(prefix, op, N, T) \
	static int run##N##op(const struct call *call) \
	{ \
		const T *from = (const T *)source; \
		\
		return call->form == TO_ALL ? prefix##N##op##_reduce(team, call->dest, from, call->nelems) : \
		       call->form == SCATTERED ? \
				shmemx##N##op##_reducescatter(team, call->dest, from, call->nelems) : \
				shmemx##N##op##_reduce_root(team, call->dest, from, call->nelems, call->root); \
	}
#define RUN_STANDARD(op, N, T) RUN(shmem, op, N, T)
#define RUN_EXTRA(op, N, T) RUN(shmemx, op, N, T)
#define ACCESS(unused, N, T) \
	static void set##N(size_t i, int value) { ((T *)source)[i] = (T)value; } \
	static bool equal##N(const void *a, const void *b) { return *(const T *)a == *(const T *)b; }
SHMEMDEV_STANDARD_FOLDS(RUN_STANDARD)
SHMEMDEV_EXTRA_FOLDS(RUN_EXTRA)
SHMEMDEV_ARITHMETIC_TYPES(ACCESS, )

#define OP_sum SHMEMX_OP_SUM
#define OP_prod SHMEMX_OP_PROD
#define OP_max SHMEMX_OP_MAX
#define OP_min SHMEMX_OP_MIN
#define OP_avg SHMEMX_OP_AVG
#define STANDARD(op, N, T) { sizeof(T), 0, run##N##op, NULL, set##N, equal##N },
#define FLOATING(op, N, T) { sizeof(T), OP##op, run##N##op, &format##N, NULL, NULL },

static const struct routine standard[] = { SHMEMDEV_STANDARD_FOLDS(STANDARD) };
static const struct routine floating[] = {
	SHMEMDEV_FLOATS(FLOATING, _sum) SHMEMDEV_FLOATS(FLOATING, _prod) SHMEMDEV_FLOATS(FLOATING, _max)
	SHMEMDEV_FLOATS(FLOATING, _min) SHMEMDEV_FLOATS(FLOATING, _avg)
};
/* clang-format on */

static size_t inputs_of(const struct call *call)
{
	return call->nelems * (call->form == SCATTERED ? (size_t)npes : 1);
}

/* The element of the whole result at which our part begins */
static size_t first_of(const struct call *call)
{
	return call->form == SCATTERED ? call->nelems * (size_t)me : 0;
}

static size_t outputs_of(const struct call *call)
{
	return call->form == TO_ROOT && me != call->root ? 0 : call->nelems;
}

static struct call roll_call(enum form form, size_t size)
{
	struct call call = { .form = form, .dest = form == SCATTERED ? private : dest };

	call.nelems = roll_count();
	call.root = (int)roll(npes);
	memset(call.dest, POISON, (call.nelems + 1) * size);
	if (!roll(3))
		call.dest = source + first_of(&call) * size;
	return call;
}

static void check_bounds(const struct call *call, size_t size)
{
	size_t written = outputs_of(call) * size;

	if (call->dest == dest || call->dest == private)
		CHECK(untouched((unsigned char *)call->dest + written,
				(call->nelems + 1) * size - written));
}

/* The model is the standard's reduction, which the conformance suite has tested. */
static void standard_round(size_t number)
{
	const struct routine *routine = &standard[number / 2 % COUNT_OF(standard)];
	struct call call = roll_call(number % 2 ? SCATTERED : TO_ROOT, routine->size);
	unsigned char *whole = dest + ROOM / 8;
	uint64_t salt = test_random(&dice);

	for (size_t i = 0; i < inputs_of(&call); i++)
		routine->set(i, (int)(datum(salt, me, i) % 11) - 4);
	CHECK(!routine->run(&(struct call){ TO_ALL, whole, inputs_of(&call), 0 }));
	CHECK(!routine->run(&call));
	for (size_t i = 0; i < outputs_of(&call); i++)
		CHECK(routine->equal((char *)call.dest + i * routine->size,
				     whole + (first_of(&call) + i) * routine->size));
	check_bounds(&call, routine->size);
}

/* Mostly numbers of one scale, whose sums round; among them any bits, infinities and NaNs. */
static void make_term(const struct format *format, void *term, uint64_t bits)
{
	uint64_t sign = 1ULL << (8 * format->size - 1),
		 fraction = (1ULL << format->fraction_bits) - 1;
	uint64_t kind = bits % 61, exponent = sign - 1 - fraction;

	if (kind == 0)
		bits |= exponent;
	else if (kind == 1)
		bits = (bits & sign) | exponent;
	else if (kind == 2)
		bits &= ~exponent;
	else if (kind > 8)
		bits = (bits & (sign | (4 * fraction + 3))) | sign >> 1;
	if (format->size == 2)
		*(uint16_t *)term = (uint16_t)bits;
	else
		memcpy(term, format->size == 4 ? (void *)&(uint32_t){ (uint32_t)bits } : &bits,
		       format->size);
}

static double apply(shmemx_op_t op, double a, double b)
{
	if (op == SHMEMX_OP_MAX || op == SHMEMX_OP_MIN)
		return (op == SHMEMX_OP_MAX ? b > a : b < a) ? b : a;
	return op == SHMEMX_OP_PROD ? a * b : a + b;
}

/* Each member's host, named by its lowest PE */
static int hosts[MOST_PES];

static void learn_hosts(void)
{
	static int ours;

	ours = shmem_team_translate_pe(SHMEM_TEAM_SHARED, 0, WORLD);
	CHECK(!shmem_team_sync(team) && !shmem_int_fcollect(team, hosts, &ours, 1));
}

static double step(const struct routine *routine, bool first, double so_far, double value)
{
	double result = first ? value : apply(routine->op, so_far, value);

	return routine->format->size == 8 ? result : (float)result;
}

/*
 * Each host's members in rank order, and then the hosts; in float unless the type is double, and
 * rounded to the type once. A maximum or minimum is what plain rank order gives.
 */
static double model(const struct routine *routine, uint64_t salt, size_t i)
{
	bool by_host = routine->op != SHMEMX_OP_MAX && routine->op != SHMEMX_OP_MIN,
	     done[MOST_PES] = { 0 };
	const struct format *format = routine->format;
	unsigned char *term = private + ROOM / 2;
	double result = 0, part = 0;

	for (int first = 0; first < npes; first++) {
		if (done[first])
			continue;
		for (int pe = first; pe < npes; pe++) {
			if (by_host && hosts[pe] != hosts[first])
				continue;
			make_term(format, term, datum(salt, pe, i));
			part = step(routine, pe == first, part, get_number(format, term, 0));
			done[pe] = true;
		}
		result = step(routine, !first, result, part);
	}
	if (routine->op == SHMEMX_OP_AVG)
		result = format->size == 8 ? result / npes : (float)(result / npes);
	set_number(format, term, 0, result);
	return get_number(format, term, 0);
}

static int run_nonblocking(const struct call *call, shmemx_type_t type, shmemx_op_t op)
{
	shmemx_request_t request;

	if (call->form == TO_ALL)
		CHECK(!shmemx_reduce_nbi(team, call->dest, source, call->nelems, type, op,
					 &request));
	else if (call->form == SCATTERED)
		CHECK(!shmemx_reducescatter_nbi(team, call->dest, source, call->nelems, type, op,
						&request));
	else
		CHECK(!shmemx_reduce_root_nbi(team, call->dest, source, call->nelems, type, op,
					      call->root, &request));
	return shmemx_request_wait(&request);
}

static void floating_round(size_t number)
{
	const struct routine *routine = &floating[number / FORMS % COUNT_OF(floating)];
	struct call call = roll_call(number % FORMS, routine->size);
	uint64_t salt = test_random(&dice);

	if (!number)
		learn_hosts();
	for (size_t i = 0; i < inputs_of(&call); i++)
		make_term(routine->format, source + i * routine->size, datum(salt, me, i));
	if (datum(salt, me, SIZE_MAX) % 2)
		CHECK(!routine->run(&call));
	else
		CHECK(!run_nonblocking(&call, routine->format->type, routine->op));
	for (size_t i = 0; i < outputs_of(&call); i++)
		CHECK(same_number(get_number(routine->format, call.dest, i),
				  model(routine, salt, first_of(&call) + i)));
	check_bounds(&call, routine->size);
}

/* Members that name a type and an operation differently fail with a mismatch. */
static void constants(const char *unused)
{
	/* clang-format off */
#define INTEGER(N, type) \
	{ SHMEMX_TYPE_##type, { run##N##_sum, run##N##_prod, run##N##_max, run##N##_min, NULL, \
				run##N##_and, run##N##_or, run##N##_xor } }
	/* clang-format on */
	static const struct {
		shmemx_type_t type;
		int (*run[8])(const struct call *call);
	} types[] = {
		INTEGER(_int8, INT8),	  INTEGER(_uint8, UINT8),   INTEGER(_int16, INT16),
		INTEGER(_uint16, UINT16), INTEGER(_int32, INT32),   INTEGER(_uint32, UINT32),
		INTEGER(_int64, INT64),	  INTEGER(_uint64, UINT64),
	};
	struct call call = { SCATTERED, private, 3, 0 };

	(void)unused;
	fill(source, 1, me, 1000);
	for (size_t i = 0; i < 8 * COUNT_OF(types); i++) {
		if (!types[i / 8].run[i % 8])
			continue;
		CHECK(me ? !types[i / 8].run[i % 8](&call) :
			   !run_nonblocking(&call, types[i / 8].type, SHMEMX_OP_SUM + i % 8));
	}
}

static void all_standard(const char *unused)
{
	(void)unused;
	on_teams(standard_round, 2 * COUNT_OF(standard));
}

static void all_floating(const char *passes)
{
	on_teams(floating_round, FORMS * COUNT_OF(floating) * (size_t)atoi(passes));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "standard", all_standard },
		{ "floating", all_floating },
		{ "constants", constants },
		{ 0 },
	};

	return run_in_job(cases, argc, argv);
}
