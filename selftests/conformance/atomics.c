// SPDX-License-Identifier: MIT
/* Atomic memory operations: the result of each routine, then exclusion under contention. */
#include "routine.h"

enum {
	FETCH,
	SET,
	COMPARE_SWAP,
	INC,
	ADD,
	AND,
	OR,
	XOR,
	OPERATION = 7,
	FETCHES = 8,
	NBI = 16
};

struct call {
	shmem_ctx_t ctx;
	void *dest;
	uint64_t fetched, value, condition;
	int pe;
};

#define AS(T, field) (*(T *)&c->field)
#define READ(CALL, f, T) (AS(T, fetched) = CALL(f, (const T *)c->dest, c->pe))
#define READ_NBI(CALL, f, T) CALL(f, &AS(T, fetched), (const T *)c->dest, c->pe)
#define STEP(CALL, f, T) CALL(f, (T *)c->dest, c->pe)
#define FETCH_STEP(CALL, f, T) (AS(T, fetched) = STEP(CALL, f, T))
#define STEP_NBI(CALL, f, T) CALL(f, &AS(T, fetched), (T *)c->dest, c->pe)
#define UPDATE(CALL, f, T) CALL(f, (T *)c->dest, AS(T, value), c->pe)
#define FETCH_UPDATE(CALL, f, T) (AS(T, fetched) = UPDATE(CALL, f, T))
#define SWAP_FUNCTION(CALL, f, T) FETCH_UPDATE(CALL, (f), T)
#define UPDATE_NBI(CALL, f, T) CALL(f, &AS(T, fetched), (T *)c->dest, AS(T, value), c->pe)
#define CAS_ARGUMENTS(T) (T *)c->dest, AS(T, condition), AS(T, value), c->pe
#define CAS(CALL, f, T) (AS(T, fetched) = CALL(f, CAS_ARGUMENTS(T)))
#define CAS_NBI(CALL, f, T) CALL(f, &AS(T, fetched), CAS_ARGUMENTS(T))

#define UPDATE_FAMILY(TYPES, verb, op)                                      \
	TYPES(ALL_FORMS, atomic_##verb, UPDATE, op)                         \
	TYPES(ALL_FORMS, atomic_fetch_##verb, FETCH_UPDATE, (op) | FETCHES) \
	TYPES(ALL_FORMS, atomic_fetch_##verb##_nbi, UPDATE_NBI, (op) | FETCHES | NBI)

EXTENDED_AMO_TYPES(ALL_FORMS, atomic_fetch, READ, FETCH | FETCHES)
EXTENDED_AMO_TYPES(ALL_FORMS, atomic_fetch_nbi, READ_NBI, FETCH | FETCHES | NBI)
EXTENDED_AMO_TYPES(ALL_FORMS, atomic_set, UPDATE, SET)
EXTENDED_AMO_TYPES(ALL_FORMS, atomic_swap, FETCH_UPDATE, SET | FETCHES)
EXTENDED_AMO_TYPES(ALL_FORMS, atomic_swap_nbi, UPDATE_NBI, SET | FETCHES | NBI)
STANDARD_AMO_TYPES(ALL_FORMS, atomic_compare_swap, CAS, COMPARE_SWAP | FETCHES)
STANDARD_AMO_TYPES(ALL_FORMS, atomic_compare_swap_nbi, CAS_NBI, COMPARE_SWAP | FETCHES | NBI)
STANDARD_AMO_TYPES(ALL_FORMS, atomic_inc, STEP, INC)
STANDARD_AMO_TYPES(ALL_FORMS, atomic_fetch_inc, FETCH_STEP, INC | FETCHES)
STANDARD_AMO_TYPES(ALL_FORMS, atomic_fetch_inc_nbi, STEP_NBI, INC | FETCHES | NBI)
UPDATE_FAMILY(STANDARD_AMO_TYPES, add, ADD)
UPDATE_FAMILY(ALL_BITWISE_AMO_TYPES, and, AND)
UPDATE_FAMILY(ALL_BITWISE_AMO_TYPES, or, OR)
UPDATE_FAMILY(ALL_BITWISE_AMO_TYPES, xor, XOR)

/* The standard asks for fewer types than these, but existing programs use them all. */
EXTENDED_AMO_TYPES(TYPED_AND_GENERIC, fetch, READ, FETCH | FETCHES)
EXTENDED_AMO_TYPES(TYPED_AND_GENERIC, set, UPDATE, SET)
EXTENDED_AMO_TYPES(TYPED_AND_GENERIC, swap, FETCH_UPDATE, SET | FETCHES)
STANDARD_AMO_TYPES(TYPED_AND_GENERIC, cswap, CAS, COMPARE_SWAP | FETCHES)
STANDARD_AMO_TYPES(TYPED_AND_GENERIC, inc, STEP, INC)
STANDARD_AMO_TYPES(TYPED_AND_GENERIC, finc, FETCH_STEP, INC | FETCHES)
STANDARD_AMO_TYPES(TYPED_AND_GENERIC, add, UPDATE, ADD)
STANDARD_AMO_TYPES(TYPED_AND_GENERIC, fadd, FETCH_UPDATE, ADD | FETCHES)
NAMED(swap, long, SWAP_FUNCTION, SET | FETCHES)

enum round {
	TYPICAL,
	TOP_BIT_DIFFERS,
	CARRIES,
	ROUNDS
};

#define SLOT_BYTES 24
#define CONTENDED_CALLS 4000

/* What routine @i finds at PE @owner, and the arguments that it is given. */
static struct call arguments(size_t i, enum round round, int owner, uint64_t *before)
{
	struct type type = routines[i]->type;
	struct call c = { .ctx = reversed_ctx, .pe = number_for(routines[i], owner) };

	store_sample(type, &c.value, hash(2 * i + 1, owner));
	store_sample(type, &c.condition, hash(2 * i, owner));
	if (round == CARRIES && type.kind != REAL)
		store_bits(type.size, &c.condition, UINT32_MAX);
	*before = load_bits(type.size, &c.condition);
	if (round == TOP_BIT_DIFFERS)
		store_bits(type.size, &c.condition, *before ^ 1ULL << (8 * type.size - 1));
	return c;
}

static uint64_t model(const struct routine *routine, const struct call *c, uint64_t before)
{
	size_t size = routine->type.size;
	uint64_t value = load_bits(size, &c->value);
	uint64_t after[] = {
		[FETCH] = before,
		[SET] = value,
		[COMPARE_SWAP] = before == load_bits(size, &c->condition) ? value : before,
		[INC] = before + 1,
		[ADD] = before + value,
		[AND] = before & value,
		[OR] = before | value,
		[XOR] = before ^ value,
	};

	return after[routine->op & OPERATION] & (UINT64_MAX >> (64 - 8 * size));
}

/* A 32-bit target is put where a 64-bit access would be misaligned. */
static char *target(const struct space *space, size_t i)
{
	return space->dest + i * SLOT_BYTES + routines[i]->type.size;
}

static void apply(const struct space *space, size_t i, enum round round)
{
	const struct routine *routine = routines[i];
	size_t size = routine->type.size;
	uint64_t before;
	struct call c = arguments(i, round, next, &before);

	doing("%s, %s, round %d", routine->name, space->name, round);
	c.dest = target(space, i);
	memset(&c.fetched, UNTOUCHED, sizeof(c.fetched));
	routine->invoke(&c);
	if (routine->op & NBI)
		shmem_ctx_quiet(routine->takes_ctx ? reversed_ctx : SHMEM_CTX_DEFAULT);
	if (routine->op & FETCHES)
		CHECK(load_bits(size, &c.fetched) == before);
	CHECK(untouched((char *)&c.fetched + size, sizeof(c.fetched) - size));
}

static void check_target(const struct space *space, size_t i, enum round round)
{
	size_t size = routines[i]->type.size;
	const char *cell = target(space, i);
	uint64_t before;
	struct call c = arguments(i, round, me, &before);

	doing("%s, %s, round %d", routines[i]->name, space->name, round);
	CHECK(load_bits(size, cell) == model(routines[i], &c, before));
	CHECK(untouched(cell - size, size) && untouched(cell + size, SLOT_BYTES - 2 * size));
}

static void run_round(const struct space *space, enum round round)
{
	memset(space->dest, UNTOUCHED, ROUTINES * SLOT_BYTES);
	for (size_t i = 0; i < ROUTINES; i++) {
		uint64_t before;

		arguments(i, round, me, &before);
		store_bits(routines[i]->type.size, target(space, i), before);
	}
	shmem_barrier_all();
	for (size_t i = 0; i < ROUTINES; i++)
		apply(space, i, round);
	shmem_ctx_quiet(reversed_ctx);
	shmem_barrier_all();
	for (size_t i = 0; i < ROUTINES; i++)
		check_target(space, i, round);
}

static void every_routine(void)
{
	for (int s = 0; s < UNMIXED_SPACES; s++)
		for (enum round round = TYPICAL; round < ROUNDS; round++)
			run_round(&spaces[s], round);
}

static void *zeroed_cell(const struct space *space)
{
	shmem_barrier_all();
	memset(space->dest, 0, sizeof(long));
	shmem_barrier_all();
	return space->dest;
}

static long sum_over_pes(long mine)
{
	static long total;

	total = mine;
	CHECK(!shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &total, &total, 1));
	return total;
}

static void add_by_compare_swap(long *counter)
{
	long guess, seen = 0;

	do {
		guess = seen;
		seen = shmem_long_atomic_compare_swap(counter, guess, guess + 1, 0);
	} while (seen != guess);
}

static void no_update_is_lost(void)
{
	for (int s = 0; s < UNMIXED_SPACES; s++) {
		long *counter = zeroed_cell(&spaces[s]);

		for (int i = 0; i < CONTENDED_CALLS; i++) {
			shmem_long_atomic_inc(counter, 0);
			shmem_ctx_long_atomic_add(reversed_ctx, counter, 2, reversed(0));
			add_by_compare_swap(counter);
		}
		shmem_ctx_quiet(reversed_ctx);
		shmem_barrier_all();
		CHECK(shmem_long_atomic_fetch(counter, 0) == 4L * CONTENDED_CALLS * npes);
	}
}

static void tickets_are_unique(void)
{
	int *counter = zeroed_cell(&spaces[0]), last = -1;
	long tickets = (long)CONTENDED_CALLS * npes, sum = 0;

	for (int i = 0; i < CONTENDED_CALLS; i++) {
		int ticket = shmem_int_atomic_fetch_inc(counter, npes - 1);

		CHECK(ticket > last);
		last = ticket;
		sum += ticket;
	}
	CHECK(sum_over_pes(sum) == tickets * (tickets - 1) / 2);
}

static void swaps_conserve_values(void)
{
	double *cell = zeroed_cell(&spaces[1]), balance = 0;

	for (int i = 1; i <= CONTENDED_CALLS; i++)
		balance += i + me - shmem_double_atomic_swap(cell, i + me, 0);
	balance = (double)sum_over_pes((long)balance);
	CHECK(balance == shmem_double_atomic_fetch(cell, 0));
}

static void bits_are_independent(void)
{
	uint64_t *word = zeroed_cell(&spaces[0]), mine = 1ULL << me;

	for (int i = 0; i < CONTENDED_CALLS; i++) {
		CHECK(!(shmem_uint64_atomic_fetch_or(word, mine, 0) & mine));
		CHECK(shmem_uint64_atomic_fetch_xor(word, mine, 0) & mine);
		CHECK(!(shmem_uint64_atomic_fetch_xor(word, mine, 0) & mine));
		CHECK(shmem_uint64_atomic_fetch_and(word, ~mine, 0) & mine);
	}
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(every_routine),	     TEST(no_update_is_lost),	 TEST(tickets_are_unique),
		TEST(swaps_conserve_values), TEST(bits_are_independent), {},
	};

	return run_tests(tests, SHMEM_THREAD_SINGLE, argc > 1 ? argv[1] : NULL);
}
