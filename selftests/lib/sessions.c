// SPDX-License-Identifier: MIT
/* Sessions that batch, and (built again with -DSHMEMX_INLINE) the inlined operations. */
#include <shmem.h>
#include <unistd.h>

#include "cases.h"

#define WORDS 64
#define CTX SHMEM_CTX_DEFAULT

static uint64_t *heap, model[WORDS];
static int me;

static void start(void)
{
	shmem_ctx_session_start(CTX, SHMEM_CTX_SESSION_BATCH, NULL, 0);
}

/* The operations on 4 bytes have loops and routines of their own. */
static void narrow_update(uint64_t *dice, uint32_t *word, void *modelled)
{
	uint32_t value = (uint32_t)test_random(dice), now;

	memcpy(&now, modelled, 4);
	switch (test_random(dice) % 8) {
	case 0:
		shmem_uint32_put(word, &value, 1, 1);
		now = value;
		break;
	case 1:
		shmem_put32_nbi(word, &value, 1, 1);
		shmem_quiet();
		now = value;
		break;
	case 2:
		shmem_uint32_atomic_set(word, now = value, 1);
		break;
	case 3:
		shmem_uint32_atomic_or(word, value, 1);
		now |= value;
		break;
	case 4:
		shmem_uint32_atomic_and(word, value, 1);
		now &= value;
		break;
	case 5:
		shmem_uint32_atomic_xor(word, value, 1);
		now ^= value;
		break;
	default:
		shmem_uint32_atomic_add(word, value, 1);
		now += value;
	}
	memcpy(modelled, &now, 4);
}

static void random_update(uint64_t *dice, size_t at)
{
	uint64_t values[5] = { test_random(dice), 1, 2, 3, test_random(dice) << 30 };
	size_t bytes = 1 + test_random(dice) % sizeof(values), half = test_random(dice) % 2;
	uint32_t narrow = (uint32_t)values[0];

	switch (test_random(dice) % 11) {
	case 7:
	case 8:
		narrow_update(dice, (uint32_t *)&heap[at] + half, (char *)&model[at] + 4 * half);
		break;
	case 9:
		shmem_uint64_atomic_or(&heap[at], values[0], 1);
		model[at] |= values[0];
		break;
	case 10:
		shmem_uint64_atomic_set(&heap[at], model[at] = values[0], 1);
		break;
	case 0:
		shmem_uint64_p(&heap[at], model[at] = values[0], 1);
		break;
	case 1:
		shmem_uint32_p((uint32_t *)&heap[at] + half, narrow, 1);
		memcpy((char *)&model[at] + 4 * half, &narrow, 4);
		break;
	case 2:
		shmem_putmem((char *)&heap[at] + half, values, bytes, 1);
		memcpy((char *)&model[at] + half, values, bytes);
		break;
	case 3:
		shmem_uint64_atomic_xor(&heap[at], values[0], 1);
		model[at] ^= values[0];
		break;
	case 4:
		shmem_uint64_atomic_and(&heap[at], ~values[0], 1);
		model[at] &= ~values[0];
		break;
	default:
		shmem_uint64_atomic_add(&heap[at], values[0], 1);
		model[at] += values[0];
	}
}

static void random_get_nbi(uint64_t *dice, size_t at)
{
	size_t bytes = 1 + test_random(dice) % 40, lead = test_random(dice) % 2 * 3;
	char got[41] = { 0 };

	bytes = bytes % 3 ? bytes : 8;
	shmem_getmem_nbi(got, (char *)&heap[at] + lead, bytes, 1);
	shmem_quiet();
	CHECK(!memcmp(got, (char *)&model[at] + lead, bytes) && !got[bytes]);
}

static void random_fetch(uint64_t *dice, size_t at)
{
	uint64_t value = test_random(dice), old = model[at];

	switch (test_random(dice) % 7) {
	case 6:
		random_get_nbi(dice, at);
		break;
	case 0:
		CHECK(shmem_uint64_g(&heap[at], 1) == old);
		break;
	case 1:
		shmem_getmem(&value, &heap[at], 8, 1);
		CHECK(value == old);
		break;
	case 2:
		CHECK(shmem_uint64_atomic_fetch_inc(&heap[at], 1) == model[at]++);
		break;
	case 3:
		CHECK(shmem_uint64_atomic_swap(&heap[at], model[at] = value, 1) == old);
		break;
	case 4:
		CHECK(shmem_uint64_atomic_fetch_or(&heap[at], value, 1) == old);
		model[at] |= value;
		break;
	default:
		CHECK(shmem_uint64_atomic_compare_swap(&heap[at], old ^ (value & 1), value, 1) ==
		      old);
		model[at] = value & 1 ? old : value;
	}
}

/* Runs of neighbouring and repeated addresses, in and out of sessions, against a model. */
static void random_mix(const char *unused)
{
	uint64_t dice = test_seed();
	size_t at = 0;

	(void)unused;
	for (int i = 0; me == 0 && i < 200000; i++) {
		uint64_t what = test_random(&dice) % 400;

		at = (what % 4 ? at + what % 2 : test_random(&dice)) % (WORDS - 6);
		if (what < 2)
			start();
		else if (what == 2)
			shmem_ctx_session_stop(CTX);
		else if (what < 8)
			random_fetch(&dice, at);
		else
			random_update(&dice, at);
	}
	shmem_barrier_all();
	CHECK(me != 0 || !memcmp(shmem_ptr(heap, 1), model, sizeof(model)));
}

static void held_back(const char *unused)
{
	const volatile uint64_t *there = shmem_ptr(heap, me);

	(void)unused;
	shmem_uint64_p(heap, 1, me);
	CHECK(*there == 1);
	start();
	shmem_uint64_p(heap, 2, me);
	shmem_uint64_atomic_add(heap, 1, me);
	CHECK(*there == 1);
	shmem_quiet();
	CHECK(*there == 3);
	shmem_uint64_atomic_add(heap, 1, me);
	shmem_ctx_session_stop(CTX);
	CHECK(*there == 4);
	shmem_uint64_p(heap, 5, me);
	CHECK(*there == 5);
}

/* Nobody calls quiet, and each waits for the answer to what it has queued. */
static void ping_pong(const char *session)
{
	if (*session)
		start();
	for (uint64_t round = 1; round <= 20; round++) {
		if (me == 0)
			shmem_uint64_atomic_add(heap, 1, 1);
		if (round % 2)
			shmem_uint64_wait_until(heap, SHMEM_CMP_EQ, round);
		while (!shmem_uint64_test(heap, SHMEM_CMP_EQ, round))
			usleep(100);
		if (me == 1)
			shmem_uint64_p(heap, round, 0);
	}
}

/* The flag must not pass a large transfer that is still on the ring. */
static void after_ring(const char *session)
{
	uint64_t *data = shmem_calloc(2, 8 * MIB);
	size_t last = MIB - 1;

	if (*session)
		start();
	for (uint64_t round = 1; round <= 10; round++) {
		if (me == 0) {
			data[MIB + last] = round;
			shmem_uint64_put_nbi(data, data + MIB, MIB, 1);
			shmem_fence();
			shmem_uint64_p(heap, round, 1);
		} else {
			shmem_uint64_wait_until(heap, SHMEM_CMP_EQ, round);
			CHECK(data[last] == round);
		}
		shmem_barrier_all();
	}
}

/* Large enough to be stored past the cache, with both ends of both buffers misaligned */
static void huge_copy(const char *unused)
{
	size_t words = 40 * MIB, bytes = 4 * words - 200;
	uint64_t *all = shmem_malloc(8 * words);
	char *source = (char *)all + 3, *dest = (char *)all + 4 * words + 21;
	char before, after;

	(void)unused;
	CHECK(all);
	for (size_t i = 0; i < words; i++)
		all[i] = i * 0x9e3779b97f4a7c15;
	before = dest[-1];
	after = dest[bytes];
	shmem_putmem(dest, source, bytes, me);
	CHECK(!memcmp(dest, source, bytes) && dest[-1] == before && dest[bytes] == after);

	/* A collective copies in pieces, with our own loop even where a put is left to glibc. */
	memset(dest, 0, bytes);
	CHECK(!shmem_fcollectmem(SHMEM_TEAM_WORLD, dest, source, bytes));
	CHECK(!memcmp(dest, source, bytes) && dest[-1] == before && dest[bytes] == after);
}

static void misuse(const char *how)
{
	if (!strcmp(how, "pe"))
		shmem_uint64_p(heap, 1, 2);
	if (!strcmp(how, "negative"))
		shmem_uint64_p(heap, 1, -1);
	if (!strcmp(how, "overrun"))
		shmem_uint64_p(heap + WORDS, 1, 0);
	if (!strcmp(how, "finalized")) {
		shmem_finalize();
		shmem_uint64_p(heap, 1, 0);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "random-mix", random_mix },
						  { "held-back", held_back },
						  { "ping-pong", ping_pong },
						  { "after-ring", after_ring },
						  { "huge-copy", huge_copy },
						  { "misuse", misuse },
						  { 0 } };
	int status;

	shmem_init();
	me = shmem_my_pe();
	heap = shmem_calloc(WORDS, sizeof(*heap));
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
