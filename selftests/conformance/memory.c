// SPDX-License-Identifier: MIT
/* The symmetric heap, and the queries about addresses. */
#include "harness.h"

#include <stdlib.h>

#define IMPOSSIBLE ((size_t)1 << 60)

/* Relies on the allocation's own barrier before the put. */
static void check_symmetric(char *block, size_t bytes, size_t alignment)
{
	CHECK(block && (uintptr_t)block % alignment == 0);
	shmem_putmem(block, noise(bytes, me), bytes, next);
	shmem_barrier_all();
	CHECK(!memcmp(block, noise(bytes, prev), bytes));
}

static void use_and_free(char *block, size_t bytes, size_t alignment)
{
	check_symmetric(block, bytes, alignment);
	shmem_free(block);
}

static void every_allocator(void)
{
	static const size_t sizes[] = { 1, 24, 4097, SPACE_BYTES };
	const long hints[] = { 0, SHMEM_MALLOC_ATOMICS_REMOTE, SHMEM_MALLOC_SIGNAL_REMOTE,
			       SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE };
	const size_t any = _Alignof(max_align_t);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		doing("%zu bytes", sizes[i]);
		use_and_free(shmem_malloc(sizes[i]), sizes[i], any);
		use_and_free(shmem_malloc_with_hints(sizes[i], hints[i]), sizes[i], any);
		use_and_free(shmem_calloc(sizes[i], 1), sizes[i], any);
		use_and_free(shmem_realloc(NULL, sizes[i]), sizes[i], any);
	}
	for (size_t alignment = sizeof(void *); alignment <= 4 << 20; alignment *= 2) {
		doing("alignment %zu", alignment);
		use_and_free(shmem_align(alignment, 100), 100, alignment);
	}
}

/* Only one PE calls, so a barrier inside would be left unmatched. */
static void nothing_needs_no_barrier(void)
{
	static int done;

	if (me == 0) {
		CHECK(!shmem_malloc(0));
		CHECK(!shmem_malloc_with_hints(0, SHMEM_MALLOC_ATOMICS_REMOTE));
		CHECK(!shmem_calloc(0, 8) && !shmem_calloc(8, 0));
		CHECK(!shmem_align(64, 0));
		CHECK(!shmem_realloc(NULL, 0));
		shmem_free(NULL);
		for (int pe = 0; pe < npes; pe++)
			shmem_int_atomic_set(&done, 1, pe);
	}
	shmem_int_wait_until(&done, SHMEM_CMP_EQ, 1);
}

static void put_late(int *dest)
{
	static const int one = 1;

	if (me == 0)
		lag();
	shmem_int_put_nbi(dest, &one, 1, next);
}

static void allocation_is_a_barrier(void)
{
	static int before_malloc, before_free;
	int *block;

	put_late(&before_malloc);
	block = shmem_calloc(2, sizeof(*block));
	CHECK(block && before_malloc == 1);
	/* A put that is still on its way has to move with the block. */
	put_late(&block[1]);
	block = shmem_realloc(block, SPACE_BYTES);
	CHECK(block && block[0] == 0 && block[1] == 1);
	put_late(&before_free);
	shmem_free(block);
	CHECK(before_free == 1);
}

/* A PE that zeroed its block after the barrier would wipe out an early peer's put. */
static void calloc_clears_reused_memory(void)
{
	for (size_t bytes = 100; bytes < SPACE_BYTES; bytes *= 150) {
		char *block = shmem_malloc(bytes);

		CHECK(block);
		memset(block, 0xff, bytes);
		shmem_free(block);
		if (me == 0)
			lag();
		block = shmem_calloc(bytes / 4, 4);
		CHECK(block && !block[0] && !memcmp(block, block + 1, bytes - 2));
		shmem_char_p(&block[bytes - 1], 7, next);
		shmem_barrier_all();
		CHECK(block[bytes - 1] == 7);
		shmem_free(block);
	}
}

static void failure_changes_nothing(void)
{
	char *block = shmem_malloc(64);

	check_symmetric(block, 64, 1);
	CHECK(!shmem_malloc(IMPOSSIBLE) && !shmem_malloc(SIZE_MAX));
	CHECK(!shmem_align(4096, SIZE_MAX - 100));
	CHECK(!shmem_calloc(SIZE_MAX / 2 + 2, 2));
	CHECK(!shmem_realloc(block, IMPOSSIBLE) && !shmem_realloc(block, SIZE_MAX));
	CHECK(!memcmp(block, noise(64, prev), 64));
	CHECK(!shmem_realloc(block, 0));
	use_and_free(shmem_malloc(64), 64, 1);
}

struct block {
	char *start;
	size_t bytes;
	uint64_t key;
};

static void change_block(struct block *block, uint64_t *random)
{
	size_t bytes = 1 + pick(random, (size_t)1 << pick(random, 19));
	size_t kept = bytes < block->bytes ? bytes : block->bytes;
	size_t alignment = (size_t)8 << pick(random, 12);

	if (block->start && pick(random, 2)) {
		shmem_free(block->start);
		*block = (struct block){};
		return;
	}
	if (block->start) {
		block->start = shmem_realloc(block->start, bytes);
		CHECK(block->start && !memcmp(block->start, noise(block->key, prev), kept));
		shmem_barrier_all();
	} else {
		block->start = shmem_align(alignment, bytes);
		CHECK(block->start && (uintptr_t)block->start % alignment == 0);
	}
	block->bytes = bytes;
	block->key = *random;
	shmem_putmem(block->start, noise(block->key, me), bytes, next);
	shmem_barrier_all();
}

/* Each block is filled by a peer, so an overlap or an unequal offset spoils one of them. */
static void random_calls_keep_blocks_intact(void)
{
	struct block blocks[12] = {};
	uint64_t random = 0;

	for (int step = 0; step < 80; step++) {
		doing("step %d", step);
		change_block(&blocks[pick(&random, ARRAY_SIZE(blocks))], &random);
		for (struct block *b = blocks; b < blocks + ARRAY_SIZE(blocks); b++)
			CHECK(!b->start || !memcmp(b->start, noise(b->key, prev), b->bytes));
	}
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		shmem_free(blocks[i].start);
}

static void accessibility(void)
{
	char *private_block = calloc(1, 1), on_stack = 0;

	for (int pe = -1; pe <= npes; pe++) {
		int exists = pe >= 0 && pe < npes;

		doing("PE %d", pe);
		CHECK(shmem_pe_accessible(pe) == exists);
		CHECK(shmem_addr_accessible(spaces[0].dest + 1, pe) == exists);
		CHECK(shmem_addr_accessible(spaces[1].dest + 1, pe) == exists);
		CHECK(!shmem_addr_accessible(private_block, pe));
		CHECK(!shmem_addr_accessible(&on_stack, pe) && !shmem_addr_accessible(NULL, pe));
	}
	free(private_block);
}

static void check_pointers(int *cells, bool on_heap)
{
	shmem_team_t reversed_team;

	CHECK(!shmem_ctx_get_team(reversed_ctx, &reversed_team));
	*cells = 1000 + me;
	shmem_barrier_all();
	CHECK(shmem_ptr(cells, me) == cells);
	CHECK(!shmem_team_ptr(SHMEM_TEAM_INVALID, cells, 0));
	for (int pe = 0; pe < npes; pe++) {
		int shared_pe = shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED);
		int *there = shmem_ptr(cells, pe);

		CHECK(shmem_team_ptr(SHMEM_TEAM_WORLD, cells, pe) == there);
		CHECK(shmem_team_ptr(reversed_team, cells, reversed(pe)) == there);
		if (shared_pe >= 0 && on_heap)
			CHECK(there &&
			      shmem_team_ptr(SHMEM_TEAM_SHARED, cells, shared_pe) == there);
		if (!there)
			continue;
		CHECK(*there == 1000 + pe);
		there[1 + me] = 2000 + me;
		shmem_quiet();
		CHECK(shmem_int_g(&cells[1 + me], pe) == 2000 + me);
	}
}

static void direct_pointers(void)
{
	check_pointers((int *)spaces[0].dest + 3, true);
	check_pointers((int *)spaces[1].dest + 3, false);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(every_allocator),
		TEST(nothing_needs_no_barrier),
		TEST(allocation_is_a_barrier),
		TEST(calloc_clears_reused_memory),
		TEST(failure_changes_nothing),
		TEST(random_calls_keep_blocks_intact),
		TEST(accessibility),
		TEST(direct_pointers),
		{},
	};

	return run_tests(tests, SHMEM_THREAD_SINGLE, argc > 1 ? argv[1] : NULL);
}
