// SPDX-License-Identifier: MIT
/* Ordering and completion: fence, quiet, signals, and sessions, which must change none of them. */
#include "harness.h"

#define ROUNDS 12

static uint64_t arrived, consumed;

/* Large and small messages alternate, since they may take different routes. */
static size_t message_bytes(int round)
{
	return round % 3 ? 1 + hash(round, 0) % 200 : 300000;
}

/* Sends a message to the next PE, then brings its @arrived to round + 1. */
typedef void send_fn(char *dest, const char *message, size_t bytes, int round);

static void check_stream(send_fn *send)
{
	arrived = 0;
	consumed = 0;
	shmem_barrier_all();
	for (int round = 0; round < ROUNDS; round++) {
		char *dest = spaces[round / 2 % UNMIXED_SPACES].dest;
		size_t bytes = message_bytes(round);
		const char *sent = noise(round, prev);

		shmem_uint64_wait_until(&consumed, SHMEM_CMP_EQ, round);
		send(dest, noise(round, me), bytes, round);
		CHECK(shmem_signal_wait_until(&arrived, SHMEM_CMP_GT, round) == round + 1U);
		CHECK(dest[bytes - 1] == sent[bytes - 1] && !memcmp(dest, sent, bytes));
		CHECK(shmem_signal_fetch(&arrived) == round + 1U);
		shmem_uint64_atomic_inc(&consumed, prev);
	}
	shmem_ctx_quiet(reversed_ctx);
	shmem_barrier_all();
}

static void send_fenced(char *dest, const char *message, size_t bytes, int round)
{
	shmem_putmem_nbi(dest, message, bytes, next);
	shmem_fence();
	shmem_signal_set(&arrived, round + 1, next);
}

/* The small put overwrites part of the large one, which must not overtake it. */
static void send_fenced_on_ctx(char *dest, const char *message, size_t bytes, int round)
{
	int pe = reversed(next);

	shmem_ctx_putmem_nbi(reversed_ctx, dest, message, bytes - 1, pe);
	shmem_ctx_putmem_nbi(reversed_ctx, dest + bytes - 1, noise(~round, me), bytes, pe);
	shmem_ctx_fence(reversed_ctx);
	shmem_ctx_char_p(reversed_ctx, dest + bytes - 1, message[bytes - 1], pe);
	shmem_ctx_fence(reversed_ctx);
	shmem_ctx_signal_set(reversed_ctx, &arrived, round + 1, pe);
}

/* After a quiet, even another context's signal follows the data. */
static void send_quieted(char *dest, const char *message, size_t bytes, int round)
{
	shmem_putmem_nbi(dest, message, bytes, next);
	if (round % 2) {
		shmem_quiet();
		shmem_ctx_signal_add(reversed_ctx, &arrived, 1, reversed(next));
	} else {
		shmem_pe_quiet(NULL, 0);
		shmem_pe_quiet(&next, 1);
		shmem_signal_add(reversed_ctx, &arrived, 1, reversed(next));
	}
}

static void send_quieted_on_ctx(char *dest, const char *message, size_t bytes, int round)
{
	int targets[] = { reversed(me), reversed(next) };

	shmem_ctx_putmem_nbi(reversed_ctx, dest, message, bytes, reversed(next));
	if (round % 2)
		shmem_ctx_quiet(reversed_ctx);
	else
		shmem_ctx_pe_quiet(reversed_ctx, targets, ARRAY_SIZE(targets));
	shmem_signal_add(&arrived, 1, next);
}

static void send_then_destroy_ctx(char *dest, const char *message, size_t bytes, int round)
{
	shmem_ctx_t ctx;

	CHECK(!shmem_ctx_create(0, &ctx));
	shmem_ctx_putmem_nbi(ctx, dest, message, bytes, next);
	shmem_ctx_destroy(ctx);
	shmem_signal_set(&arrived, round + 1, next);
}

static void send_with_signal(char *dest, const char *message, size_t bytes, int round)
{
	if (round % 2)
		shmem_putmem_signal(dest, message, bytes, &arrived, 1, SHMEM_SIGNAL_ADD, next);
	else
		shmem_putmem_signal_nbi(dest, message, bytes, &arrived, round + 1, SHMEM_SIGNAL_SET,
					next);
}

static void fence_orders(void)
{
	check_stream(send_fenced);
	check_stream(send_fenced_on_ctx);
}

static void quiet_completes(void)
{
	check_stream(send_quieted);
	check_stream(send_quieted_on_ctx);
	check_stream(send_then_destroy_ctx);
}

static void signal_follows_its_data(void)
{
	check_stream(send_with_signal);
}

static void signals_add_atomically(void)
{
	static uint64_t total;
	static char bytes[MAX_PES];
	const uint64_t step = 0x100000001, all = step * 2 * 2000 * npes;

	for (int i = 0; i < 2000; i++) {
		shmem_signal_add(&total, step, 0);
		shmem_putmem_signal(&bytes[me], "x", 1, &total, step, SHMEM_SIGNAL_ADD, 0);
	}
	shmem_quiet();
	if (me == 0)
		CHECK(shmem_signal_wait_until(&total, SHMEM_CMP_GE, all) == all);
}

/* A signal is unsigned, and the wait returns what it saw, not what it was compared with. */
static void signal_comparisons(void)
{
	static uint64_t signal;
	const uint64_t high = 1ULL << 63;

	shmem_signal_set(reversed_ctx, &signal, high, reversed(me));
	shmem_ctx_quiet(reversed_ctx);
	CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, high) == high);
	CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_NE, 0) == high);
	CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_GT, 1) == high);
	CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_GE, 1) == high);
	CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_LT, high + 1) == high);
	CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_LE, UINT64_MAX) == high);
}

static void sessions_change_no_result(void)
{
	shmem_ctx_session_config_t too_few = { .total_ops = 2 };

	shmem_ctx_session_start(SHMEM_CTX_INVALID, SHMEM_CTX_SESSION_BATCH, NULL, 0);
	shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
	shmem_ctx_session_start(reversed_ctx, 0, &too_few, 0);
	shmem_ctx_session_start(reversed_ctx, SHMEM_CTX_SESSION_BATCH, &too_few,
				SHMEM_CTX_SESSION_TOTAL_OPS);
	check_stream(send_fenced_on_ctx);
	check_stream(send_quieted);
	shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
	shmem_ctx_session_stop(reversed_ctx);
	shmem_ctx_session_stop(reversed_ctx);
	check_stream(send_quieted_on_ctx);
}

/* Store buffering: with a full barrier on each side, at least one PE sees the other's put. */
static void quiet_orders_later_loads(void)
{
	enum {
		TRIALS = 3000
	};
	static int flags[TRIALS], saw[TRIALS], progress;
	int partner = me ^ 1;

	for (int i = 0; i < TRIALS && partner < npes; i++) {
		if (i % 100 == 0) {
			shmem_int_atomic_set(&progress, i + 1, partner);
			shmem_int_wait_until(&progress, SHMEM_CMP_GT, i);
		}
		shmem_int_p(&flags[i], 1, partner);
		shmem_quiet();
		saw[i] = shmem_int_test(&flags[i], SHMEM_CMP_EQ, 1);
	}
	shmem_barrier_all();
	if (partner >= npes)
		return;
	shmem_int_get(flags, saw, TRIALS, partner);
	for (int i = 0; i < TRIALS; i++)
		CHECK(saw[i] || flags[i]);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(fence_orders),
		TEST(quiet_completes),
		TEST(signal_follows_its_data),
		TEST(signals_add_atomically),
		TEST(signal_comparisons),
		TEST(sessions_change_no_result),
		TEST(quiet_orders_later_loads),
		{},
	};

	return run_tests(tests, SHMEM_THREAD_SINGLE, argc > 1 ? argv[1] : NULL);
}
