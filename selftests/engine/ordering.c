// SPDX-License-Identifier: MIT
/*
 * A flag never overtakes its payload. Each PE sends messages to the next, cut into pieces that
 * take random routes and announced in a random way; the receiver looks the moment the flag is up.
 * Usage: ordering ROUNDS
 */
#include <pthread.h>
#include <shmemx.h>

#include "../lib/cases.h"

#define WORDS (96 * 1024)
#define THREADS 2

struct channel {
	uint64_t flag;
	int narrow_flag;
	long ack;
	uint64_t inbox[WORDS], outbox[WORDS];
};

enum way {
	FENCE_P,
	FENCE_NARROW,
	FENCE_ADD,
	FENCE_SWAP,
	FENCE_NBI,
	SIGNAL,
	QUIET_P,
	WAYS
};

static struct channel *channels;
static uint64_t stale[WORDS];
static long rounds;

static void send_pieces(shmem_ctx_t ctx, uint64_t *dest, const uint64_t *source, size_t words,
			int pe, uint64_t *state)
{
	for (size_t at = 0, count; at < words; at += count) {
		count = 1 + test_random(state) % (words - at);
		if (count == 1)
			shmem_ctx_uint64_p(ctx, dest + at, source[at], pe);
		else if (test_random(state) % 4)
			shmem_ctx_uint64_put_nbi(ctx, dest + at, source + at, count, pe);
		else
			shmem_ctx_uint64_put(ctx, dest + at, source + at, count, pe);
	}
}

static void send(shmem_ctx_t ctx, struct channel *channel, const uint64_t *source, size_t words,
		 enum way way, uint64_t *state)
{
	int pe = (shmem_my_pe() + 1) % shmem_n_pes();
	static const uint64_t one = 1;

	/* A fence also keeps earlier data from landing on top of later. */
	if (test_random(state) % 2) {
		shmem_ctx_uint64_put_nbi(ctx, channel->inbox, stale, words, pe);
		shmem_ctx_fence(ctx);
	}
	if (way == SIGNAL) {
		shmem_ctx_uint64_put_signal_nbi(ctx, channel->inbox, source, words, &channel->flag,
						1, words % 2 ? SHMEM_SIGNAL_SET : SHMEM_SIGNAL_ADD,
						pe);
		return;
	}
	send_pieces(ctx, channel->inbox, source, words, pe, state);
	if (way == QUIET_P)
		shmem_ctx_quiet(ctx);
	else
		shmem_ctx_fence(ctx);
	if (way == FENCE_NARROW)
		shmem_ctx_int_p(ctx, &channel->narrow_flag, 1, pe);
	else if (way == FENCE_ADD)
		shmem_ctx_uint64_atomic_inc(ctx, &channel->flag, pe);
	else if (way == FENCE_SWAP)
		CHECK(shmem_ctx_uint64_atomic_swap(ctx, &channel->flag, 1, pe) == 0);
	else if (way == FENCE_NBI)
		shmem_ctx_uint64_put_nbi(ctx, &channel->flag, &one, 1, pe);
	else
		shmem_ctx_uint64_p(ctx, &channel->flag, 1, pe);
}

static void receive(struct channel *channel, size_t words, enum way way, uint64_t stamp)
{
	if (way == FENCE_NARROW)
		shmem_int_wait_until(&channel->narrow_flag, SHMEM_CMP_EQ, 1);
	else
		shmem_uint64_wait_until(&channel->flag, SHMEM_CMP_EQ, 1);
	/* From the end, which arrives last. */
	for (size_t i = words; i-- > 0;)
		CHECK(channel->inbox[i] == stamp + i);
	channel->narrow_flag = 0;
	channel->flag = 0;
}

/* All PEs draw the same numbers, so each knows what it is sent. */
static void *converse(void *argument)
{
	struct channel *channel = argument;
	uint64_t state = test_seed() + (uint64_t)(channel - channels);
	uint64_t *private = malloc(sizeof(channel->outbox));
	int previous = (shmem_my_pe() + shmem_n_pes() - 1) % shmem_n_pes();
	shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;

	CHECK(private &&
	      (channel == channels || !shmem_ctx_create(SHMEMX_CTX_HIGH_PRIORITY, &ctx)));
	for (long round = 1; round <= rounds; round++) {
		size_t words = 1 + test_random(&state) % (WORDS >> test_random(&state) % 8);
		uint64_t *source = test_random(&state) % 2 ? private : channel->outbox;
		enum way way = (enum way)(test_random(&state) % WAYS);
		uint64_t stamp = (uint64_t)round << 32;

		for (size_t i = 0; i < words; i++)
			source[i] = stamp + i;
		send(ctx, channel, source, words, way, &state);
		receive(channel, words, way, stamp);
		shmem_ctx_quiet(ctx);
		shmem_ctx_long_atomic_inc(ctx, &channel->ack, previous);
		shmem_long_wait_until(&channel->ack, SHMEM_CMP_GE, round);
	}
	free(private);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	int provided;

	CHECK(argc == 2 && !shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided));
	rounds = strtol(argv[1], NULL, 10);
	channels = shmem_calloc(THREADS, sizeof(*channels));
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, converse, &channels[i]));
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_join(threads[i], NULL));
	shmem_finalize();
	return 0;
}
