/* SPDX-License-Identifier: MIT */
/* shmemperf's figures for collectives, on active sets and on teams. */
#ifndef SHMEMPERF_TOGETHER_H
#define SHMEMPERF_TOGETHER_H

#include "harness.h"

typedef void timed_loop(long first, long end);

struct forms {
	timed_loop *sum_double, *sum_float, *broadcast, *fcollect, *alltoall;
};

/* Collectives that follow each other alternate their buffers. */
static inline char *dest(long i)
{
	return arena + (16 + 16 * (i & 1)) * MI;
}

static inline char *work(long i)
{
	return arena + (48 + 16 * (i & 1)) * MI;
}

static inline long *psync(long i)
{
	return sym->psync[i & 1];
}

static void op_sum_double(long first, long end)
{
	for (long i = first; i < end; i++) {
		sym->in[i & 1] = (double)(i + me);
		shmem_double_sum_to_all(&sym->out[i & 1], &sym->in[i & 1], 1, 0, 0, 2,
					(double *)work(i), psync(i));
		CHECK(sym->out[i & 1] == (double)(2 * i + 1));
	}
}

static void op_sum_float(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_float_sum_to_all((float *)dest(i), (float *)arena, (int)size, 0, 0, 2,
				       (float *)work(i), psync(i));
}

static void op_broadcast(long first, long end)
{
	for (long i = first; i < end; i++) {
		shmem_broadcast64(dest(0), arena, size / 8, 0, 0, 0, 2, psync(i));
		shmem_barrier_all(); /* or the root would run ahead */
	}
}

static void op_fcollect(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_fcollect64(dest(i), arena, size / 8, 0, 0, 2, psync(i));
}

static void op_alltoall(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_alltoall64(dest(i), arena, size / 8, 0, 0, 2, psync(i));
}

static void op_malloc(long first, long end)
{
	for (long i = first; i < end; i++) {
		void *block = shmem_malloc(size);

		CHECK(block);
		shmem_free(block);
	}
}

static void op_barrier(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_barrier_all();
}

static const struct forms on_set = { op_sum_double, op_sum_float, op_broadcast, op_fcollect,
				     op_alltoall };

#if HAS_VERSION(5)
static void op_team_sum_double(long first, long end)
{
	for (long i = first; i < end; i++) {
		sym->in[i & 1] = (double)(i + me);
		shmem_double_sum_reduce(SHMEM_TEAM_WORLD, &sym->out[i & 1], &sym->in[i & 1], 1);
		CHECK(sym->out[i & 1] == (double)(2 * i + 1));
	}
}

static void op_team_sum_float(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_float_sum_reduce(SHMEM_TEAM_WORLD, (float *)dest(i), (float *)arena, size);
}

static void op_team_broadcast(long first, long end)
{
	for (long i = first; i < end; i++) {
		shmem_broadcastmem(SHMEM_TEAM_WORLD, dest(0), arena, size, 0);
		shmem_barrier_all();
	}
}

static void op_team_fcollect(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_fcollectmem(SHMEM_TEAM_WORLD, dest(i), arena, size);
}

static void op_team_alltoall(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_alltoallmem(SHMEM_TEAM_WORLD, dest(i), arena, size);
}

static const struct forms on_team = { op_team_sum_double, op_team_sum_float, op_team_broadcast,
				      op_team_fcollect, op_team_alltoall };
#endif

static void sum_floats(const struct forms *forms, const char *name, size_t count)
{
	if (!begin(name, count))
		return;
	for (size_t i = 0; i < count; i++)
		((float *)arena)[i] = (float)(i + (size_t)me);
	memset(dest(0), 0, count * sizeof(float));
	print_time(measure(forms->sum_float, ALL));
	for (size_t i = 0; i < count; i++)
		CHECK(((float *)dest(0))[i] == (float)(2 * i + 1));
}

/* A seed that no earlier figure has left in a buffer */
static uint64_t fresh_seed(void)
{
	static uint64_t seed = 1000;

	return seed += 4;
}

static void broadcasts(const struct forms *forms, const char *name, size_t bytes)
{
	uint64_t seed = fresh_seed();

	if (!begin(name, bytes))
		return;
	fill(arena, size, seed + (uint64_t)me);
	print_time(measure(forms->broadcast, ALL));
	CHECK(me == 0 || holds(dest(0), size, seed));
}

/* That many bytes go to each PE. */
static void exchanges(const struct forms *forms, const char *fcollect, const char *alltoall,
		      size_t bytes)
{
	uint64_t seed = fresh_seed(), pe = (uint64_t)me;

	if (begin(fcollect, bytes)) {
		fill(arena, size, seed + pe);
		print_time(measure(forms->fcollect, ALL));
		CHECK(holds(dest(0), size, seed) && holds(dest(0) + size, size, seed + 1));
	}
	seed = fresh_seed();
	if (begin(alltoall, bytes)) {
		fill(arena, size, seed + 2 * pe);
		fill(arena + size, size, seed + 2 * pe + 1);
		print_time(measure(forms->alltoall, ALL));
		CHECK(holds(dest(0), size, seed + pe) &&
		      holds(dest(0) + size, size, seed + 2 + pe));
	}
}

static void collectives(void)
{
	if (begin("sum_1_double", 1))
		print_time(measure(on_set.sum_double, ALL));
	sum_floats(&on_set, "sum_1K_float", KI);
	sum_floats(&on_set, "sum_1M_float", MI);
	broadcasts(&on_set, "broadcast_1M", MI);
	exchanges(&on_set, "fcollect_64K", "alltoall_64K", 64 * KI);
#if HAS_VERSION(5)
	if (begin("team_sum_1", 1))
		print_time(measure(on_team.sum_double, ALL));
	sum_floats(&on_team, "team_sum_1001", 1001);
	sum_floats(&on_team, "team_sum_1000003", 1000003);
	broadcasts(&on_team, "team_broadcast_odd", 1000008);
	exchanges(&on_team, "team_fcollect_odd", "team_alltoall_odd", 65000);
#endif
	if (begin("malloc_free", 4 * KI))
		print_time(measure(op_malloc, ALL));
}

static void barrier(void)
{
	static char name[32];

	snprintf(name, sizeof(name), "barrier_%dpe", npes);
	if (!begin(name, 0))
		return;
	print_time(measure(op_barrier, ALL));
	shmem_long_atomic_inc(slot, 0);
	shmem_barrier_all();
	CHECK(me != 0 || *slot == npes);
}

#endif
