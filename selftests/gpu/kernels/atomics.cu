// SPDX-License-Identifier: MIT
/* Every atomic, for every type, in kernels and on the host. */
#include <algorithm>

#include "tests.hpp"

/* In the order in which the kinds of types gain them */
enum atomic {
	FETCH,
	SET,
	SWAP,
	INC,
	FETCH_INC,
	ADD,
	FETCH_ADD,
	COMPARE_SWAP,
	AND,
	FETCH_AND,
	OR,
	FETCH_OR,
	XOR,
	FETCH_XOR,
};

struct update {
	int atomic, pe;
	void *word;
	uint64_t operand, cond;
};

struct row {
	size_t size;
	int last;
	void (*kernel)(update, uint64_t *);
	uint64_t (*host)(update);
};

/* clang-format off */
#define FOR_REALS(N) \
	case FETCH: old = N##fetch(word, u.pe); break; \
	case SET: N##set(word, operand, u.pe); break; \
	case SWAP: old = N##swap(word, operand, u.pe); break;
#define FOR_INTEGERS(N) \
	FOR_REALS(N) \
	case INC: N##inc(word, u.pe); break; \
	case FETCH_INC: old = N##fetch_inc(word, u.pe); break; \
	case ADD: N##add(word, operand, u.pe); break; \
	case FETCH_ADD: old = N##fetch_add(word, operand, u.pe); break; \
	case COMPARE_SWAP: old = N##compare_swap(word, cond, operand, u.pe); break;
#define FOR_BITS(N) \
	FOR_INTEGERS(N) \
	case AND: N##and(word, operand, u.pe); break; \
	case FETCH_AND: old = N##fetch_and(word, operand, u.pe); break; \
	case OR: N##or(word, operand, u.pe); break; \
	case FETCH_OR: old = N##fetch_or(word, operand, u.pe); break; \
	case XOR: N##xor(word, operand, u.pe); break; \
	case FETCH_XOR: old = N##fetch_xor(word, operand, u.pe); break;
#define FUNCTIONS(N, T, CASES) \
	static __host__ __device__ uint64_t apply_##N(update u) \
	{ \
		T *word = static_cast<T *>(u.word), operand, cond, old = 0; \
		uint64_t bits = 0; \
		\
		memcpy(&operand, &u.operand, sizeof(T)); \
		memcpy(&cond, &u.cond, sizeof(T)); \
		switch (u.atomic) { CASES(nvshmem_##N##_atomic_) } \
		memcpy(&bits, &old, sizeof(T)); \
		return bits; \
	} \
	static __global__ void kernel_##N(update u, uint64_t *old) { *old = apply_##N(u); }
#define BITS(N, T) FUNCTIONS(N, T, FOR_BITS)
#define INTEGER(N, T) FUNCTIONS(N, T, FOR_INTEGERS)

BITWISE_ATOMIC_TYPES(BITS)
OTHER_ATOMIC_TYPES(INTEGER)
FUNCTIONS(float, float, FOR_REALS)
FUNCTIONS(double, double, FOR_REALS)

#define ROW(N, T, last) { sizeof(T), last, kernel_##N, apply_##N },
#define BITS_ROW(N, T) ROW(N, T, FETCH_XOR)
#define INTEGER_ROW(N, T) ROW(N, T, COMPARE_SWAP)
static const row rows[] = {
	BITWISE_ATOMIC_TYPES(BITS_ROW) OTHER_ATOMIC_TYPES(INTEGER_ROW)
	ROW(float, float, SWAP) ROW(double, double, SWAP)
};
/* clang-format on */

static uint64_t model(const update &u, uint64_t old, uint64_t mask)
{
	switch (u.atomic) {
	case FETCH:
		return old;
	case INC:
	case FETCH_INC:
		return old + 1;
	case ADD:
	case FETCH_ADD:
		return old + u.operand;
	case COMPARE_SWAP:
		return (u.cond & mask) == old ? u.operand : old;
	case AND:
	case FETCH_AND:
		return old & u.operand;
	case OR:
	case FETCH_OR:
		return old | u.operand;
	case XOR:
	case FETCH_XOR:
		return old ^ u.operand;
	default:
		return u.operand;
	}
}

static uint64_t random_word()
{
	return roll(1UL << 32) << 32 | roll(1UL << 32);
}

static void check(const row &of, int atomic, bool on_host, bool matches, uint64_t *words)
{
	uint64_t mask = ~0ULL >> (64 - 8 * of.size), seed = roll(1 << 30), ours = 0, theirs = 0,
		 old;
	size_t offset = 8 + of.size * roll(2);
	bytes_t expected = random_bytes(32, seed, me);
	update u = { atomic, next, reinterpret_cast<char *>(words) + offset, random_word(), 0 };
	bool fetches = atomic == FETCH || atomic == SWAP || atomic == FETCH_INC ||
		       atomic == FETCH_ADD || (atomic >= COMPARE_SWAP && atomic % 2);

	memcpy(&ours, &expected[offset], of.size);
	memcpy(&theirs, &random_bytes(32, seed, next)[offset], of.size);
	u.cond = theirs + !matches;
	upload(words, expected);
	nvshmem_barrier_all();
	if (!on_host)
		launch(of.kernel, 1, 1, u, words + 4);
	old = on_host ? of.host(u) : 0;
	settle();
	CHECK((on_host ? old : value_at(words + 4)) == (fetches ? theirs : 0));
	u.cond = ours + !matches;
	ours = model(u, ours, mask);
	memcpy(&expected[offset], &ours, of.size);
	expect_bytes(words, expected, "atomic " + std::to_string(atomic));
}

CASE(atomics)
{
	uint64_t *words;

	start();
	words = symmetric<uint64_t>(5);
	for (const row &of : rows) {
		for (int on_host = 0; on_host < 2; on_host++) {
			for (int atomic = 0; atomic <= of.last; atomic++)
				check(of, atomic, on_host, true, words);
			if (of.last >= COMPARE_SWAP)
				check(of, COMPARE_SWAP, on_host, false, words);
		}
	}
}

static const int THREADS = 40, EACH = 25;

static __global__ void take_tickets(int *counter, int *taken)
{
	for (int i = 0; i < EACH; i++)
		nvshmem_int_atomic_inc(taken + nvshmem_int_atomic_fetch_inc(counter, 0), 0);
}

/* The hosts draw from the same counter meanwhile. */
CASE(tickets)
{
	int *counter, *taken, all;

	start();
	all = npes * (2 * THREADS + 1) * EACH;
	counter = symmetric<int>();
	taken = symmetric<int>(all);
	launch(take_tickets, 2, THREADS, counter, taken);
	for (int i = 0; i < EACH; i++)
		nvshmem_int_atomic_inc(taken + nvshmem_int_atomic_fetch_inc(counter, 0), 0);
	settle();
	std::vector<int> counts(all);

	nvshmem_int_get(counts.data(), taken, all, 0);
	CHECK(std::count(counts.begin(), counts.end(), 1) == all);
	nvshmem_barrier_all();
}
