// SPDX-License-Identifier: MIT
/* Mistakes that must end in a message. PE 1 makes them, unless they take two. */
#include <shmem.h>
#include <stdbool.h>

#include "cases.h"

#define IS(text) (strcmp(what, text) == 0)

static long word, words[4], psync[SHMEM_SYNC_SIZE];
static const long constant = 1;

static void call(const char *what, long *address, int pe)
{
	static uint64_t flag;

	if (IS("shmem_long_p"))
		shmem_long_p(address, 1, pe);
	if (IS("shmem_long_g"))
		word = shmem_long_g(address, pe);
	if (IS("shmem_putmem"))
		shmem_putmem(address, words, 24, pe);
	if (IS("shmem_long_get_nbi"))
		shmem_long_get_nbi(words, address, 1, pe);
	if (IS("shmem_long_iput"))
		shmem_long_iput(address, words, 1, 2, 2, pe);
	if (IS("shmem_long_atomic_add"))
		shmem_long_atomic_add(address, 1, pe);
	if (IS("shmem_long_put_signal"))
		shmem_long_put_signal(address, words, 1, &flag, 1, SHMEM_SIGNAL_SET, pe);
	if (IS("shmem_set_lock"))
		shmem_set_lock(address);
	if (IS("shmem_long_sum_reduce"))
		shmem_long_sum_reduce(SHMEM_TEAM_WORLD, address, words, 1);
	if (IS("shmem_long_wait_until"))
		shmem_long_wait_until(address, SHMEM_CMP_EQ, 0);
	if (IS("shmem_barrier"))
		shmem_barrier(0, 0, 2, psync);
	if (IS("shmem_barrier_all"))
		shmem_barrier_all();
	if (IS("shmem_quiet"))
		shmem_quiet();
	if (IS("shmem_malloc"))
		shmem_malloc(8);
	if (IS("shmem_my_pe"))
		shmem_my_pe();
}

static void before_init(const char *what)
{
	call(what, &word, 0);
}

static void after_finalize(const char *what)
{
	shmem_init();
	shmem_finalize();
	call(what, &word, 0);
}

static void as_pe_1(const char *what, long *address, int pe)
{
	shmem_init();
	if (shmem_my_pe() == 1)
		call(what, address, pe);
	shmem_finalize();
}

static void pe_too_high(const char *what)
{
	as_pe_1(what, &word, 2);
}

static void pe_negative(const char *what)
{
	as_pe_1(what, &word, -1);
}

static void on_stack(const char *what)
{
	long local[4] = { 0 };

	as_pe_1(what, local, 0);
}

static void in_private(const char *what)
{
	long *block = calloc(4, sizeof(long));

	as_pe_1(what, block, 0);
	free(block);
}

static void in_library(const char *what)
{
	as_pe_1(what, (long *)stdin, 0);
}

static void in_constant(const char *what)
{
	as_pe_1(what, (long *)&constant, 0);
}

static void alone(const char *what, long *block)
{
	shmem_ctx_t ctx;

	if (IS("past-heap"))
		shmem_putmem(block, block, (size_t)1 << 50, 0);
	if (IS("past-statics"))
		shmem_getmem(block, words, GIB, 0);
	if (IS("negative-count"))
		shmem_long_put(block, block, (size_t)-1, 0);
	if (IS("null"))
		shmem_long_p(NULL, 1, 0);
	if (IS("foreign-free"))
		shmem_free(&word);
	if (IS("inner-realloc"))
		shmem_realloc(block + 1, 8);
	if (IS("foreign-realloc"))
		shmem_realloc(&word, 8);
	if (IS("invalid-ctx"))
		shmem_ctx_long_p(SHMEM_CTX_INVALID, block, 1, 0);
	if (IS("destroyed-ctx") && !shmem_ctx_create(0, &ctx)) {
		shmem_ctx_destroy(ctx);
		shmem_ctx_long_p(ctx, block, 1, 0);
	}
	if (IS("comparison"))
		shmem_long_wait_until(block, 99, 0);
	if (IS("unset-lock"))
		shmem_clear_lock(&word);
	if (IS("root"))
		shmem_long_broadcast(SHMEM_TEAM_WORLD, block, block, 1, 9);
	if (IS("outside-set"))
		shmem_barrier(0, 0, 1, psync);
}

static void together(const char *what, long *block, bool odd)
{
	long *other = shmem_malloc(8);

	if (IS("double-free")) {
		shmem_free(block);
		shmem_free(block);
	}
	if (IS("sizes"))
		shmem_malloc(odd ? 200 : 100);
	if (IS("large-sizes"))
		shmem_malloc(odd ? 8 * MIB : 100);
	if (IS("realloc-sizes"))
		shmem_realloc(block, odd ? 200 : 100);
	if (IS("frees"))
		shmem_free(odd ? block : other);
	if (IS("operations"))
		(odd ? shmem_long_max_reduce : shmem_long_sum_reduce)(SHMEM_TEAM_WORLD, block,
								      block, 1);
	if (IS("destinations"))
		shmem_long_fcollect(SHMEM_TEAM_WORLD, odd ? block : other, &word, 1);
	if (IS("skipped-barrier") && !odd)
		shmem_barrier_all();
	if (IS("collectives") && odd)
		shmem_long_sum_reduce(SHMEM_TEAM_WORLD, block, block, 1);
	if (IS("collectives") && !odd)
		shmem_long_broadcast(SHMEM_TEAM_WORLD, block, block, 1, 0);
}

static void running(const char *what)
{
	long *block;

	shmem_init();
	block = shmem_malloc(64);
	if (shmem_my_pe() == 1)
		alone(what, block);
	together(what, block, shmem_my_pe() == 1);
	shmem_finalize();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "before-init", before_init }, { "after-finalize", after_finalize },
		{ "pe-too-high", pe_too_high }, { "pe-negative", pe_negative },
		{ "stack", on_stack },		{ "private", in_private },
		{ "library", in_library },	{ "constant", in_constant },
		{ "running", running },		{ 0 }
	};

	return run_case(cases, argc, argv);
}
