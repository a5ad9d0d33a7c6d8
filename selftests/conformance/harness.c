// SPDX-License-Identifier: MIT
#include "harness.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NOISE_STARTS 65521

struct space spaces[SPACES];
int me, npes, next, prev;
uint64_t seed = 1;
shmem_ctx_t reversed_ctx = SHMEM_CTX_INVALID;

static const char *current_test = "main";
static _Thread_local char current_case[200];
static uint64_t *noise_pool;

_Noreturn void failed(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: PE %d of %d, SEED=%" PRIu64 ", %s [%s]: false: %s\n", file, line,
		me, npes, seed, current_test, current_case, condition);
	_exit(1);
}

void doing(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(current_case, sizeof(current_case), format, args);
	va_end(args);
}

static uint64_t scramble(uint64_t x)
{
	x = (x ^ x >> 31) * 0x9e3779b97f4a7c15 + 1;
	x = (x ^ x >> 29) * 0xd6e8feb86659fd93;
	return x ^ x >> 32;
}

uint64_t hash(uint64_t a, uint64_t b)
{
	return scramble(scramble(scramble(seed) + a) + b);
}

size_t pick(uint64_t *state, size_t limit)
{
	*state = hash(*state, 0);
	return *state % limit;
}

static void make_noise(void)
{
	size_t words = (SPACE_BYTES + NOISE_STARTS) / sizeof(*noise_pool) + 1;
	uint64_t x = hash(0, 0) | 1;

	noise_pool = malloc(words * sizeof(*noise_pool));
	CHECK(noise_pool);
	for (size_t i = 0; i < words; i++) {
		x ^= x << 13;
		x ^= x >> 7;
		x ^= x << 17;
		noise_pool[i] = x;
	}
}

const char *noise(uint64_t key, int pe)
{
	return (const char *)noise_pool + hash(key, pe) % NOISE_STARTS;
}

bool untouched(const void *start, size_t bytes)
{
	const unsigned char *byte = start;

	return !bytes || (*byte == UNTOUCHED && !memcmp(byte, byte + 1, bytes - 1));
}

void lag(void)
{
	usleep(2000);
}

int reversed(int pe)
{
	return npes - 1 - pe;
}

void learn_job(void)
{
	const char *text = getenv("SEED");

	if (text)
		seed = strtoull(text, NULL, 0);
	me = shmem_my_pe();
	npes = shmem_n_pes();
	CHECK(me >= 0 && me < npes && npes <= MAX_PES);
	next = (me + 1) % npes;
	prev = (me + npes - 1) % npes;
}

int report_success(void)
{
	printf("PE %d of %d passed\n", me, npes);
	return 0;
}

static void make_spaces(void)
{
	static _Alignas(64) char statics[2 * SPACE_BYTES];
	char *heap = shmem_align(64, 2 * SPACE_BYTES);

	CHECK(heap);
	spaces[0] = (struct space){ "heap", heap, heap + SPACE_BYTES };
	spaces[1] = (struct space){ "static", statics, statics + SPACE_BYTES };
	spaces[2] = (struct space){ "static to heap", heap, statics };
	spaces[3] = (struct space){ "heap to static", statics, heap };
}

static void make_reversed_ctx(void)
{
	shmem_team_config_t config = { .num_contexts = 1 };
	shmem_team_t team;

	CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -1, npes, &config,
					SHMEM_TEAM_NUM_CONTEXTS, &team));
	CHECK(!shmem_team_create_ctx(team, 0, &reversed_ctx));
}

int run_tests(const struct test *tests, int thread_level, const char *only)
{
	int provided = -1, ran = 0;

	CHECK(!shmem_init_thread(thread_level, &provided));
	CHECK(provided >= thread_level);
	learn_job();
	make_noise();
	make_spaces();
	make_reversed_ctx();
	for (; tests->name; tests++) {
		if (only && strcmp(only, tests->name) != 0)
			continue;
		current_test = tests->name;
		current_case[0] = '\0';
		tests->run();
		shmem_barrier_all();
		ran++;
	}
	CHECK(ran > 0);
	shmem_finalize();
	free(noise_pool);
	return report_success();
}
