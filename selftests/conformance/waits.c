// SPDX-License-Identifier: MIT
/* Point-to-point synchronisation: every wait and test, against a model and against a peer. */
#include "routine.h"

enum {
	ONE,
	ALL,
	ANY,
	SOME,
	QUANTIFIER = 3,
	WAITS = 4,
	VECTOR = 8,
	ONLY_NE = 16
};

#define LENGTH 5

struct call {
	void *ivars;
	size_t n;
	const int *status;
	int cmp;
	const void *values;
	size_t *indices;
	size_t result;
};

#define VALUE(T) (*(const T *)c->values)
#define VALUES(T) ((const T *)c->values)
#define SET(T) (T *)c->ivars, c->n
#define OLD_WAIT(CALL, f, T) CALL(f, (T *)c->ivars, VALUE(T))
#define OLD_WAIT_FUNCTION(CALL, f, T) OLD_WAIT(CALL, (f), T)
#define WAIT(CALL, f, T) CALL(f, (T *)c->ivars, c->cmp, VALUE(T))
#define WAIT_FUNCTION(CALL, f, T) WAIT(CALL, (f), T)
#define WAIT_SET(CALL, f, T) CALL(f, SET(T), c->status, c->cmp, VALUE(T))
#define WAIT_VECTOR(CALL, f, T) CALL(f, SET(T), c->status, c->cmp, VALUES(T))
#define ASK(CALL, f, T) (c->result = WAIT(CALL, f, T))
#define ASK_SET(CALL, f, T) (c->result = WAIT_SET(CALL, f, T))
#define ASK_VECTOR(CALL, f, T) (c->result = WAIT_VECTOR(CALL, f, T))
#define LIST_SET(CALL, f, T) (c->result = CALL(f, SET(T), c->indices, c->status, c->cmp, VALUE(T)))
#define LIST_VECTOR(CALL, f, T) \
	(c->result = CALL(f, SET(T), c->indices, c->status, c->cmp, VALUES(T)))

#define SET_FAMILY(verb, SHAPE, op)                          \
	WAIT_TYPES(TYPED_AND_GENERIC, verb, SHAPE##_SET, op) \
	WAIT_TYPES(TYPED_AND_GENERIC, verb##_vector, SHAPE##_VECTOR, (op) | VECTOR)

WAIT_TYPES(TYPED_AND_GENERIC, wait_until, WAIT, ONE | WAITS)
WAIT_TYPES(TYPED_AND_GENERIC, test, ASK, ONE)
SET_FAMILY(wait_until_all, WAIT, ALL | WAITS)
SET_FAMILY(wait_until_any, ASK, ANY | WAITS)
SET_FAMILY(wait_until_some, LIST, SOME | WAITS)
SET_FAMILY(test_all, ASK, ALL)
SET_FAMILY(test_any, ASK, ANY)
SET_FAMILY(test_some, LIST, SOME)
OLD_INTEGER_TYPES(TYPED_AND_GENERIC, wait, OLD_WAIT, ONE | WAITS | ONLY_NE)
NAMED(wait, long, OLD_WAIT_FUNCTION, ONE | WAITS | ONLY_NE)
NAMED(wait_until, long, WAIT_FUNCTION, ONE | WAITS)

static const int comparisons[] = { SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT,
				   SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE };

static bool holds(long double a, int cmp, long double b)
{
	switch (cmp) {
	case SHMEM_CMP_EQ:
		return a == b;
	case SHMEM_CMP_NE:
		return a != b;
	case SHMEM_CMP_GT:
		return a > b;
	case SHMEM_CMP_GE:
		return a >= b;
	case SHMEM_CMP_LT:
		return a < b;
	default:
		return a <= b;
	}
}

/* Bit i is set when element i is in the set. */
static unsigned int members(const struct call *c)
{
	unsigned int mask = 0;

	for (size_t i = 0; i < c->n; i++)
		mask |= (unsigned int)(!c->status || !c->status[i]) << i;
	return mask;
}

static unsigned int satisfied(const struct routine *routine, const struct call *c)
{
	struct type type = routine->type;
	size_t step = routine->op & VECTOR ? type.size : 0;
	unsigned int mask = 0;

	for (size_t i = 0; i < c->n; i++) {
		number ivar = load(type, (const char *)c->ivars + i * type.size);
		number value = load(type, (const char *)c->values + i * step);

		mask |= (unsigned int)holds(creall(ivar), c->cmp, creall(value)) << i;
	}
	return mask & members(c);
}

static bool would_block(const struct routine *routine, const struct call *c)
{
	if (!(routine->op & WAITS) || !members(c))
		return false;
	if ((routine->op & QUANTIFIER) == ALL)
		return satisfied(routine, c) != members(c);
	return !satisfied(routine, c);
}

static unsigned int listed(const struct call *c)
{
	unsigned int mask = 0;

	CHECK(c->result <= c->n);
	for (size_t i = 0; i < c->result; i++) {
		CHECK(c->indices[i] < c->n && !(mask >> c->indices[i] & 1));
		mask |= 1U << c->indices[i];
	}
	return mask;
}

static void check_result(const struct routine *routine, const struct call *c)
{
	unsigned int expected = satisfied(routine, c);
	int quantifier = routine->op & QUANTIFIER;

	if (quantifier == SOME)
		CHECK(listed(c) == expected);
	else if (quantifier == ANY && expected)
		CHECK(c->result < c->n && expected >> c->result & 1);
	else if (quantifier == ANY)
		CHECK(c->result == SIZE_MAX);
	else if (!(routine->op & WAITS))
		CHECK(c->result == (expected == members(c)));
}

/* Values that a comparison of the wrong width or signedness gets wrong. */
static void store_edge_values(size_t size, void *array, uint64_t *random)
{
	uint64_t top = 1ULL << (8 * size - 1);
	uint64_t edges[] = { 0, 1, UINT64_MAX, top, top + 1 };

	for (size_t i = 0; i < LENGTH; i++)
		store_bits(size, (char *)array + i * size, edges[pick(random, ARRAY_SIZE(edges))]);
}

static void try_random_case(const struct routine *routine, int cmp, uint64_t *random)
{
	uint64_t values[LENGTH];
	size_t indices[LENGTH];
	int status[LENGTH];
	struct call c = { .n = 1, .cmp = cmp, .values = values, .indices = indices };

	c.ivars = spaces[pick(random, UNMIXED_SPACES)].dest + routine->type.size;
	store_edge_values(routine->type.size, c.ivars, random);
	store_edge_values(routine->type.size, values, random);
	for (size_t i = 0; i < LENGTH; i++)
		status[i] = pick(random, 3) ? 0 : -256;
	if ((routine->op & QUANTIFIER) != ONE) {
		c.n = 1 + pick(random, LENGTH);
		c.status = pick(random, 3) ? status : NULL;
	}
	if (would_block(routine, &c))
		return;
	routine->invoke(&c);
	check_result(routine, &c);
}

static void every_routine_and_comparison(void)
{
	uint64_t random = me;

	for (size_t i = 0; i < ROUTINES; i++) {
		for (size_t k = 0; k < ARRAY_SIZE(comparisons); k++) {
			if (routines[i]->op & ONLY_NE && comparisons[k] != SHMEM_CMP_NE)
				continue;
			doing("%s, comparison %d", routines[i]->name, comparisons[k]);
			for (int repeat = 0; repeat < 12; repeat++)
				try_random_case(routines[i], comparisons[k], &random);
		}
	}
}

static void empty_sets(void)
{
	static const int excluded[LENGTH] = { 1, 2, -1, 1, 256 };
	static uint64_t zeros[LENGTH];
	uint64_t values[LENGTH] = {};
	size_t indices[LENGTH];

	for (size_t i = 0; i < ROUTINES; i++) {
		struct call none = { .cmp = SHMEM_CMP_NE, .result = 99 };
		struct call masked = { zeros, LENGTH, excluded, SHMEM_CMP_NE, values, indices, 99 };

		if ((routines[i]->op & QUANTIFIER) == ONE)
			continue;
		doing("%s", routines[i]->name);
		none.values = routines[i]->op & VECTOR ? NULL : values;
		routines[i]->invoke(&none);
		check_result(routines[i], &none);
		routines[i]->invoke(&masked);
		check_result(routines[i], &masked);
	}
}

/* Polling several sets in turn defeats a single cursor that merely rotates. */
static void check_fairness(const struct routine *routine, size_t n, int sets)
{
	static uint64_t zeros[LENGTH][LENGTH];
	uint64_t values[LENGTH] = {};
	unsigned int seen = 0, all = (1U << n) - 1;

	doing("%s, %d sets of %zu", routine->name, sets, n);
	for (int round = 0; round < 2000 && seen != all; round++) {
		for (int set = 0; set < sets; set++) {
			struct call c = { zeros[set], n, NULL, SHMEM_CMP_EQ, values, NULL, 0 };

			routine->invoke(&c);
			CHECK(c.result < n);
			if (set == 0)
				seen |= 1U << c.result;
		}
	}
	CHECK(seen == all);
}

static void any_is_fair(void)
{
	for (size_t i = 0; i < ROUTINES; i++) {
		if ((routines[i]->op & QUANTIFIER) != ANY)
			continue;
		check_fairness(routines[i], LENGTH, 1);
		check_fairness(routines[i], 2, 2);
		check_fairness(routines[i], 4, 4);
	}
}

/* No atomic is as narrow as a short. */
static void set_to_one(void *ivar, size_t size, int pe)
{
	if (size == sizeof(short))
		shmem_short_p(ivar, 1, pe);
	else if (size == sizeof(uint32_t))
		shmem_uint32_atomic_set(ivar, 1, pe);
	else
		shmem_uint64_atomic_set(ivar, 1, pe);
}

static void release(const struct routine *routine, char *ivars, int pe)
{
	size_t size = routine->type.size;
	int quantifier = routine->op & QUANTIFIER;

	if (quantifier == ONE || quantifier == ALL)
		set_to_one(ivars, size, pe);
	if (quantifier != ONE)
		set_to_one(ivars + size, size, pe);
	shmem_quiet();
}

static void await(const struct routine *routine, void *ivars)
{
	uint64_t zeros[2] = {};
	size_t indices[2];
	struct call c = { ivars, 2, NULL, SHMEM_CMP_NE, zeros, indices, 0 };

	if ((routine->op & QUANTIFIER) == ONE)
		c.n = 1;
	routine->invoke(&c);
	CHECK(!would_block(routine, &c));
	check_result(routine, &c);
}

/* The first of a pair waits for an answer to its own message, so it arrives before the update. */
static void every_wait_blocks_until_released(void)
{
	const size_t slot_bytes = 2 * sizeof(uint64_t);
	int partner = (me ^ 1) < npes ? me ^ 1 : me;

	for (int s = 0; s < UNMIXED_SPACES; s++)
		memset(spaces[s].dest, 0, ROUTINES * slot_bytes);
	shmem_barrier_all();
	for (size_t i = 0; i < ROUTINES; i++) {
		char *ivars = spaces[hash(i, 0) % UNMIXED_SPACES].dest + i * slot_bytes;

		if (!(routines[i]->op & WAITS))
			continue;
		doing("%s", routines[i]->name);
		if (me <= partner)
			release(routines[i], ivars, partner);
		await(routines[i], ivars);
		if (me > partner)
			release(routines[i], ivars, partner);
	}
}

/* A plain put or a store tells the waiter nothing, yet a sleeping one must notice it. */
static void plain_updates_end_a_wait(void)
{
	static long flag;
	long *stored = (long *)spaces[0].dest, *peer = shmem_ptr(stored, next);

	*stored = 0;
	shmem_barrier_all();
	if (me % 2)
		lag();
	shmem_long_p(&flag, 1 + me, next);
	shmem_quiet();
	shmem_long_wait_until(&flag, SHMEM_CMP_GT, 0);
	CHECK(flag == 1 + prev);
	if (me % 2 == 0)
		lag();
	if (peer)
		__atomic_store_n(peer, 1 + me, __ATOMIC_RELEASE);
	else
		shmem_long_atomic_set(stored, 1 + me, next);
	shmem_long_wait_until(stored, SHMEM_CMP_GT, 0);
	CHECK(*stored == 1 + prev);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(every_routine_and_comparison),
		TEST(empty_sets),
		TEST(any_is_fair),
		TEST(every_wait_blocks_until_released),
		TEST(plain_updates_end_a_wait),
		{},
	};

	return run_tests(tests, SHMEM_THREAD_SINGLE, argc > 1 ? argv[1] : NULL);
}
