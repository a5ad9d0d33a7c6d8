// SPDX-License-Identifier: MIT
/* Programs that break the standard. Each harmless one does so more than once, and checks its data. */
#include <shmem.h>
#include <stdbool.h>

#include "../lib/cases.h"

static int me, npes;
static bool is_last;

/* Fills the next PE's block, and finds what the previous PE has put in ours. */
static void check_symmetric(char *block, size_t size)
{
	static char turn;
	char *data = malloc(size);

	CHECK(block && data);
	memset(data, ++turn, size);
	shmem_putmem(block, data, size, (me + 1) % npes);
	shmem_barrier_all();
	CHECK(!memcmp(block, data, size));
	shmem_barrier_all();
	free(data);
}

static void inner_free(const char *unused)
{
	(void)unused;
	for (int i = 0; i < 3; i++) {
		char *block = shmem_calloc(4096, 1);

		shmem_free(block + 64 + (ptrdiff_t)i * me);
		check_symmetric(shmem_malloc(4096), 4096);
		CHECK(!block[0] && !block[4095]);
	}
}

/* Undoing the last PE's free moves the first hole to the head of its list, on that PE alone. */
static void free_beside_hole(void)
{
	char *blocks[5];

	for (int i = 0; i < 5; i++)
		blocks[i] = shmem_malloc(128);
	shmem_free(blocks[0]);
	shmem_free(blocks[3]);
	if (is_last)
		shmem_free(blocks[1]);
	else
		shmem_barrier_all();
	check_symmetric(shmem_malloc(128), 128);
}

static void lone_free(const char *unused)
{
	(void)unused;
	for (size_t size = 64; size <= 64 * MIB; size *= 1024) {
		char *block = shmem_malloc(size), *other;

		if (!is_last)
			shmem_free(block);
		else
			shmem_barrier_all();
		other = shmem_malloc(64);
		CHECK(other != block);
		check_symmetric(other, 64);
		if (is_last)
			shmem_free(block);
		else
			shmem_sync_all();
		shmem_free(other);
		CHECK(shmem_malloc(size) == block);
	}
	free_beside_hole();
}

/* The last PE is one call behind, so that its frees meet those of other blocks. */
static void lagging_frees(const char *unused)
{
	char *blocks[8];

	(void)unused;
	for (int i = 0; i < 8; i++)
		blocks[i] = shmem_malloc(64);
	if (is_last)
		shmem_barrier_all();
	for (int i = 0; i < 8; i += 2)
		shmem_free(blocks[i]);
	if (!is_last)
		shmem_barrier_all();
	for (int i = 0; i < 4; i++) {
		char *block = shmem_malloc(64);

		CHECK(block < blocks[7]);
		check_symmetric(block, 64);
	}
}

static void uneven_sizes(const char *unused)
{
	char *block = shmem_malloc(is_last ? 8 * MIB : 100), *zeros;

	(void)unused;
	check_symmetric(block, 8 * MIB);
	shmem_free(block);
	zeros = shmem_calloc(1000 * (size_t)(me + 1), 1);
	CHECK(!zeros[1000 * npes - 1]);
	block = shmem_align(is_last ? 8192 : 128, 64);
	CHECK((uintptr_t)block % 8192 == 0);
	block[0] = 7;
	shmem_malloc(20000);
	block = shmem_realloc(block, is_last ? 30000 : 64);
	CHECK(block[0] == 7);
	CHECK(!shmem_malloc(is_last ? SIZE_MAX / 2 : 64));
	check_symmetric(block, 30000);
}

/* The first PE has no left halo and the last no right one, so the grid would meet a halo. */
static void halos(const char *unused)
{
	(void)unused;
	shmem_malloc(me ? 64 : 0);
	shmem_calloc(100, 8);
	shmem_malloc(is_last ? 0 : 64);
}

/* Random calls, some with sizes that differ and some with a PE that lags. No two blocks may overlap. */
static void churn(const char *unused)
{
	uint64_t state = test_seed();
	struct {
		char *start;
		size_t size;
	} blocks[16] = {};

	(void)unused;
	for (int turn = 0; turn < 150; turn++) {
		int slot = (int)(test_random(&state) % 16);
		bool odd = (int)(test_random(&state) % (uint64_t)(npes + 1)) == me;
		size_t size = 2 + test_random(&state) % 3000;
		char *block = blocks[slot].start;

		if (block) {
			CHECK(block[0] == slot && block[blocks[slot].size - 1] == slot);
			if (odd)
				shmem_barrier_all();
			shmem_free(block);
			if (!odd)
				shmem_barrier_all();
			blocks[slot].start = NULL;
			continue;
		}
		block = shmem_malloc(odd ? size / 2 : size);
		check_symmetric(block, size);
		blocks[slot].start = memset(block, slot, size);
		blocks[slot].size = size;
	}
}

static void odd_alignment(const char *unused)
{
	(void)unused;
	shmem_malloc(64);
	CHECK((uintptr_t)shmem_align(3000, 8) % 4096 == 0);
	check_symmetric(shmem_align(24, 100), 100);
	check_symmetric(shmem_align(0, 100), 100);
}

static void late_query(const char *unused)
{
	(void)unused;
	shmem_finalize();
	CHECK(shmem_my_pe() == me && shmem_n_pes() == npes && _my_pe() == me);
	exit(0);
}

/* The last PE makes the call that @what names. The others allocate, or free. */
static void diverge(const char *what)
{
	long *block = shmem_calloc(8, 8), *other = shmem_malloc(64);

	if (!is_last && !strcmp(what, "frees"))
		shmem_free(other);
	else if (!is_last && !strcmp(what, "reallocs"))
		shmem_realloc(other, 128);
	else if (!is_last)
		shmem_malloc(64);
	else if (!strcmp(what, "barrier"))
		shmem_barrier_all();
	else if (!strcmp(what, "reduce"))
		shmem_long_sum_reduce(SHMEM_TEAM_WORLD, block, block, 1);
	else if (!strcmp(what, "reallocs"))
		shmem_realloc(block, 128);
	else
		shmem_free(block);
	CHECK(!"the call has returned");
}

static void second_lone_free(const char *unused)
{
	char *block = shmem_malloc(64);

	(void)unused;
	if (is_last)
		shmem_free(block);
	else
		shmem_barrier_all();
	shmem_free(block);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "inner-free", inner_free },
		{ "lone-free", lone_free },
		{ "lagging-frees", lagging_frees },
		{ "uneven-sizes", uneven_sizes },
		{ "churn", churn },
		{ "halos", halos },
		{ "odd-alignment", odd_alignment },
		{ "late-query", late_query },
		{ "diverge", diverge },
		{ "second-lone-free", second_lone_free },
		{},
	};
	int status;

	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	is_last = me == npes - 1;
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
