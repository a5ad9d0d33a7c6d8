// SPDX-License-Identifier: MIT
/* Every wait and test, for every type. */
#include <algorithm>
#include <unistd.h>

#include "tests.hpp"

static const size_t COUNT = 5;

/* After the first, in threes: all, any and some */
enum {
	ONE,
	ALL,
	ANY,
	SOME,
	ALL_VECTOR,
	ANY_VECTOR,
	SOME_VECTOR,
	ROUTINES
};

struct arena {
	uint64_t ivars[COUNT], values[COUNT];
	size_t indices[COUNT], result;
	int status[COUNT];
};

struct question {
	int routine, cmp;
	bool waits, masked;
	size_t count;
	int64_t value;
	arena *in;
};

struct row {
	size_t size;
	bool is_signed;
	void (*kernel)(question);
	void (*on_stream)(question);
};

/* clang-format off */
#define ARGUMENTS(T) \
	T *ivars = reinterpret_cast<T *>(q.in->ivars), *values = reinterpret_cast<T *>(q.in->values); \
	T value = static_cast<T>(q.value); \
	const int *status = q.masked ? q.in->status : nullptr
#define SETS(N, of_all) \
	case ALL: of_all N##_all(ivars, q.count, status, q.cmp, value); break; \
	case ANY: result = N##_any(ivars, q.count, status, q.cmp, value); break; \
	case SOME: result = N##_some(ivars, q.count, q.in->indices, status, q.cmp, value); break; \
	case ALL_VECTOR: of_all N##_all_vector(ivars, q.count, status, q.cmp, values); break; \
	case ANY_VECTOR: result = N##_any_vector(ivars, q.count, status, q.cmp, values); break; \
	case SOME_VECTOR: result = N##_some_vector(ivars, q.count, q.in->indices, status, q.cmp, values); break; \
	default: of_all N(ivars, q.cmp, value);
#define FUNCTIONS(N, T) \
	static __global__ void kernel_##N(question q) \
	{ \
		ARGUMENTS(T); \
		size_t result = 1; \
		\
		if (q.waits) switch (q.routine) { SETS(nvshmem_##N##_wait_until, ) } \
		else switch (q.routine) { SETS(nvshmem_##N##_test, result =) } \
		q.in->result = result; \
	} \
	static void stream_##N(question q) \
	{ \
		ARGUMENTS(T); \
		\
		if (q.routine == ONE) nvshmemx_##N##_wait_until_on_stream(ivars, q.cmp, value, stream); \
		else if (q.routine == ALL) nvshmemx_##N##_wait_until_all_on_stream(ivars, q.count, status, q.cmp, value, stream); \
		else nvshmemx_##N##_wait_until_all_vector_on_stream(ivars, q.count, status, q.cmp, values, stream); \
	}
WAIT_TYPES(FUNCTIONS)

#define ROW(N, T) { sizeof(T), static_cast<T>(-1) < 1, kernel_##N, stream_##N },
static const row rows[] = { WAIT_TYPES(ROW) };
/* clang-format on */

static const int comparisons[] = { NVSHMEM_CMP_EQ, NVSHMEM_CMP_NE, NVSHMEM_CMP_GT,
				   NVSHMEM_CMP_GE, NVSHMEM_CMP_LT, NVSHMEM_CMP_LE };

/* The numbers are -1, 0 and 1. For an unsigned type, -1 is the largest. */
static bool holds(const row &of, int64_t a, int cmp, int64_t b)
{
	a = a < 0 && !of.is_signed ? 2 : a;
	b = b < 0 && !of.is_signed ? 2 : b;
	return cmp == NVSHMEM_CMP_EQ ? a == b :
	       cmp == NVSHMEM_CMP_NE ? a != b :
	       cmp == NVSHMEM_CMP_GT ? a > b :
	       cmp == NVSHMEM_CMP_GE ? a >= b :
	       cmp == NVSHMEM_CMP_LT ? a < b :
				       a <= b;
}

static int64_t random_number()
{
	return static_cast<int64_t>(roll(3)) - 1;
}

static void set(uint64_t *array, size_t size, size_t i, int64_t value)
{
	memcpy(reinterpret_cast<char *>(array) + i * size, &value, size);
}

static void send(arena *to, const arena &from)
{
	const unsigned char *first = reinterpret_cast<const unsigned char *>(&from);

	upload(to, bytes_t(first, first + sizeof(from)));
}

/* Returns false, having done nothing, if the wait would never end. */
static bool check(const row &of, int routine, bool waits, arena *in)
{
	question q = { routine,
		       comparisons[roll(6)],
		       waits,
		       routine != ONE && roll(2),
		       routine == ONE ? 1 : roll(COUNT + 1),
		       random_number(),
		       in };
	int kind = routine == ONE ? ALL : (routine - ALL) % 3 + ALL;
	std::vector<size_t> met;
	size_t included = 0;
	arena state = {};

	for (size_t i = 0; i < q.count; i++) {
		int64_t ivar = random_number(), value = random_number();

		set(state.ivars, of.size, i, ivar);
		set(state.values, of.size, i, value);
		state.status[i] = roll(3) ? 0 : 7;
		if (q.masked && state.status[i])
			continue;
		included++;
		if (holds(of, ivar, q.cmp, routine >= ALL_VECTOR ? value : q.value))
			met.push_back(i);
	}
	if (waits && (kind == ALL ? met.size() < included : included && met.empty()))
		return false;
	send(in, state);
	launch(of.kernel, 1, 1, q);
	CHECK(!cudaStreamSynchronize(stream));
	state = value_at(in);
	if (kind == ALL)
		CHECK(state.result == (met.size() == included));
	else if (kind == SOME)
		CHECK(state.result <= COUNT &&
		      std::vector<size_t>(state.indices, state.indices + state.result) == met);
	else
		CHECK(met.empty() ? state.result == SIZE_MAX :
				    std::count(met.begin(), met.end(), state.result));
	return true;
}

CASE(answers)
{
	arena *in;

	start();
	in = symmetric<arena>();
	for (const row &of : rows)
		for (int routine = 0; routine < ROUTINES; routine++)
			for (int done = 0; done < 8;)
				done += check(of, routine, done % 2, in);
}

/* Each wait must hold its stream, but not the host, until the previous PE puts the last element. */
CASE(late)
{
	arena *in;

	start();
	in = symmetric<arena>();
	for (const row &of : rows) {
		for (int turn = 0; turn < ROUTINES + 3; turn++) {
			int routine =
				turn < ROUTINES ? turn : (turn - ROUTINES) * (turn - ROUTINES);
			size_t count = routine == ONE ? 1 : COUNT;
			question q = { routine, NVSHMEM_CMP_EQ, true, false, count, -1, in };
			int64_t all_ones = -1;
			arena state = {};

			for (size_t i = 0; i < count; i++) {
				set(state.ivars, of.size, i,
				    -(i + 1 < count && routine % 3 == ALL));
				set(state.values, of.size, i, -1);
			}
			send(in, state);
			if (turn < ROUTINES)
				launch(of.kernel, 1, 1, q);
			else
				of.on_stream(q);
			usleep(2000);
			CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
			nvshmem_barrier_all();
			nvshmem_putmem(reinterpret_cast<char *>(in->ivars) + (count - 1) * of.size,
				       &all_ones, of.size, next);
			settle();
		}
	}
}
