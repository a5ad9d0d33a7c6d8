/* SPDX-License-Identifier: MIT */
/* The calls that collectives.c times, on MPI and on shmemdev. */
#ifndef SHMEMPERF_COLLECTIVES_H
#define SHMEMPERF_COLLECTIVES_H

#include <stdlib.h>
#include <sys/mman.h>

#define MOST_PES 4096
#define HUGE_PAGE ((size_t)2 << 20)

static int me, npes;

static void give_up(void);

/* In huge pages, as our heap is */
static float *allocate_private(size_t count)
{
	size_t bytes = (count * sizeof(float) / HUGE_PAGE + 1) * HUGE_PAGE;
	float *memory = aligned_alloc(HUGE_PAGE, bytes);

	if (!memory)
		give_up();
	madvise(memory, bytes, MADV_HUGEPAGE);
	return memory;
}

#ifdef WITH_MPI

#include <mpi.h>

static int offsets[MOST_PES], counts[MOST_PES];

static void start(int *argc, char ***argv)
{
	MPI_Init(argc, argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &me);
	MPI_Comm_size(MPI_COMM_WORLD, &npes);
}

static void stop(void)
{
	MPI_Finalize();
}

static void give_up(void)
{
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static float *allocate(size_t count)
{
	return allocate_private(count);
}

static double slowest(double time)
{
	MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return time;
}

static void barrier(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
}

static void allreduce(float *dest, const float *source, size_t count)
{
	MPI_Allreduce(source, dest, (int)count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static void reduce_scatter(float *dest, const float *source, size_t block)
{
	MPI_Reduce_scatter_block(source, dest, (int)block, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static void allgather(float *dest, const float *source, size_t block)
{
	MPI_Allgather(source, (int)block, MPI_FLOAT, dest, (int)block, MPI_FLOAT, MPI_COMM_WORLD);
}

static void route(int pe, size_t offset, size_t count)
{
	offsets[pe] = (int)offset;
	counts[pe] = (int)count;
}

static void exchange(float *dest, size_t capacity, const float *source)
{
	static int places[MOST_PES + 1], received[MOST_PES];

	MPI_Alltoall(counts, 1, MPI_INT, received, 1, MPI_INT, MPI_COMM_WORLD);
	for (int pe = 0; pe < npes; pe++)
		places[pe + 1] = places[pe] + received[pe];
	if ((size_t)places[npes] > capacity)
		give_up();
	MPI_Alltoallv(source, counts, offsets, MPI_FLOAT, dest, received, places, MPI_FLOAT,
		      MPI_COMM_WORLD);
}

#else

#include <shmem.h>
#include <shmemx.h>

static size_t offsets[MOST_PES], counts[MOST_PES];

static void start(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
}

static void stop(void)
{
	shmem_finalize();
}

static void give_up(void)
{
	shmem_global_exit(1);
}

static float *allocate(size_t count)
{
	float *memory = getenv("BENCH_PRIVATE") ? allocate_private(count) :
						  shmem_align(4096, count * sizeof(float));

	if (!memory)
		give_up();
	return memory;
}

static double slowest(double time)
{
	static double shared;

	shared = time;
	shmem_double_max_reduce(SHMEM_TEAM_WORLD, &shared, &shared, 1);
	return shared;
}

static void barrier(void)
{
	shmem_barrier_all();
}

static void allreduce(float *dest, const float *source, size_t count)
{
	shmem_float_sum_reduce(SHMEM_TEAM_WORLD, dest, source, count);
}

static void reduce_scatter(float *dest, const float *source, size_t block)
{
	shmemx_float_sum_reducescatter(SHMEM_TEAM_WORLD, dest, source, block);
}

static void allgather(float *dest, const float *source, size_t block)
{
	shmem_float_fcollect(SHMEM_TEAM_WORLD, dest, source, block);
}

static void route(int pe, size_t offset, size_t count)
{
	offsets[pe] = offset;
	counts[pe] = count;
}

static void exchange(float *dest, size_t capacity, const float *source)
{
	static size_t received[MOST_PES];

	if (shmemx_float_alltoallv(SHMEM_TEAM_WORLD, dest, capacity, received, source, offsets,
				   counts))
		give_up();
}

#endif
#endif
