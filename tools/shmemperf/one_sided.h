/* SPDX-License-Identifier: MIT */
/* shmemperf's figures for puts, gets, atomics and locks. */
#ifndef SHMEMPERF_ONE_SIDED_H
#define SHMEMPERF_ONE_SIDED_H

#include "harness.h"

static uint64_t rng, issued;

/* The timed loops. Operations are numbered across batches. */

static void op_p(long first, long end)
{
	for (long i = first; i < end; i++) {
		shmem_long_p(slot, i + 1, 1);
		shmem_quiet();
	}
}

static void op_g(long first, long end)
{
	for (long i = first; i < end; i++)
		CHECK(shmem_long_g(slot, 1) == 42);
}

static void op_put(long first, long end)
{
	for (long i = first; i < end; i++) {
		shmem_putmem(arena, local, size, 1);
		shmem_quiet();
	}
}

static void op_get(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_getmem(local, arena, size, 1);
}

static void op_pingpong(long first, long end)
{
	for (long i = first; i < end; i++) {
		if (me == 0)
			shmem_long_p(slot, i + 1, 1);
		shmem_long_wait_until(slot, SHMEM_CMP_EQ, i + 1);
		if (me == 1)
			shmem_long_p(slot, i + 1, 0);
	}
}

static void op_fetch_add(long first, long end)
{
	for (long i = first; i < end; i++)
		CHECK(shmem_long_atomic_fetch_add(slot, 1, 1) == i);
}

static void op_compare_swap(long first, long end)
{
	for (long i = first; i < end; i++)
		CHECK(shmem_long_atomic_compare_swap(slot, i, i + 1, 1) == i);
}

static void op_lock(long first, long end)
{
	for (long i = first; i < end; i++) {
		shmem_set_lock(&sym->lock);
		shmem_long_p(slot, shmem_long_g(slot, 0) + 1, 0);
		shmem_clear_lock(&sym->lock);
	}
	shmem_barrier_all();
}

static void op_gups(long first, long end)
{
	for (long i = first; i < end; i++) {
		rng = rng * 6364136223846793005U + 1442695040888963407U;
		issued ^= rng;
		shmem_uint64_atomic_xor((uint64_t *)arena + (rng >> 32) % WORDS, rng,
					(int)(rng >> 63));
	}
	shmem_quiet();
}

/* Without sessions, this is the plain loop again. */
static void op_gups_session(long first, long end)
{
#if HAS_VERSION(6)
	shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
#endif
	op_gups(first, end);
#if HAS_VERSION(6)
	shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
#endif
}

static void copies(const char *put, const char *get, size_t bytes)
{
	static uint64_t round;

	round++;
	if (begin(put, bytes)) {
		fill(local, size, 10 + round);
		print_copy(measure(op_put, PE0));
		CHECK(me == 0 || holds(arena, size, 10 + round));
	}
	if (begin(get, bytes)) {
		fill(arena, size, (me ? 30 : 20) + round);
		print_copy(measure(op_get, PE0));
		CHECK(me == 1 || holds(local, size, 30 + round));
	}
}

static void point_to_point(void)
{
	if (begin("p_quiet", 8)) {
		print_time(measure(op_p, PE0));
		CHECK(me == 0 || *slot == done);
	}
	if (begin("p_static", 8)) {
		slot = static_page;
		print_time(measure(op_p, PE0));
		CHECK(me == 0 || *slot == done);
	}
	if (begin("g_8", 8)) {
		*slot = 42L * me;
		print_time(measure(op_g, PE0));
	}
	copies("put_8", "get_8", 8);
	copies("put_4K", "get_4K", 4 * KI);
	copies("put_64K", "get_64K", 64 * KI);
	copies("put_odd", "get_odd", 100008);
	/* Where malloc() puts a long block, which some CPUs copy to very slowly */
	local += 16;
	copies("put_skewed", "get_skewed", 64 * KI);
	local -= 16;
	copies("put_1M", "get_1M", MI);
	copies("put_64M", "get_64M", 64 * MI);
	if (begin("pingpong", 8))
		print_time(measure(op_pingpong, ALL) / 2); /* one way */
}

/* The time for one update on one PE, while both update. */
static void random_updates(void (*op)(long first, long end))
{
	uint64_t table = 0;

	memset(arena, 0, ARENA);
	shmem_barrier_all();
	for (long i = 0; i < WORDS; i += 512) /* take the page faults first */
		shmem_uint64_p((uint64_t *)arena + i, 0, 1 - me);
	rng = (uint64_t)me + 1;
	issued = 0;
	print_time(measure(op, ALL));

	/* All tables together must xor to all updates together. */
	for (long i = 0; i < WORDS; i++)
		table ^= ((uint64_t *)arena)[i];
	sym->digest = table ^ issued;
	shmem_barrier_all();
	CHECK(table != 0 && sym->digest == shmem_uint64_g(&sym->digest, 1 - me));
}

static void atomics(void)
{
	if (begin("fetch_add", 8)) {
		print_time(measure(op_fetch_add, PE0));
		CHECK(me == 0 || *slot == done);
	}
	if (begin("compare_swap", 8)) {
		print_time(measure(op_compare_swap, PE0));
		CHECK(me == 0 || *slot == done);
	}
	if (begin("lock", 8)) {
		print_time(measure(op_lock, ALL) / 2); /* one hand-over */
		CHECK(me == 1 || *slot == 2 * done);
	}
	if (begin("gups", 8))
		random_updates(op_gups);
	if (begin("gups_session", 8))
		random_updates(op_gups_session);
}

#endif
