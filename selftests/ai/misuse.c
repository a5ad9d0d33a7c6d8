// SPDX-License-Identifier: MIT
/* Mistakes, each made by both of two PEs, and what becomes of open requests at the end of a job. */
#include <signal.h>
#include <unistd.h>

#include "common.h"

static size_t offsets[MOST_PES], counts[MOST_PES], received[MOST_PES];
static shmemx_request_t request;
static shmem_team_t made;
static long psync[SHMEM_SYNC_SIZE];

#define LONG_BLOCK 65536
#define MISTAKE(name, ...) (strcmp(which, name) ? (void)0 : (void)(__VA_ARGS__))

static void wrong_collective(const char *which)
{
	float *to = (float *)dest, *from = (float *)source;

	MISTAKE("gather-root", shmemx_float_gather(WORLD, to, from, 1, 2));
	MISTAKE("scatter-root", shmemx_scattermem_nbi(WORLD, to, from, 1, -1, &request));
	MISTAKE("reduce-root", shmemx_float_sum_reduce_root(WORLD, to, from, 1, -1));
	MISTAKE("roots-differ", shmemx_gathermem(WORLD, to, from, 1, me));
	MISTAKE("huge", shmemx_float_sum_reducescatter(WORLD, to, from, SIZE_MAX / 4));
	MISTAKE("sizes-differ", shmemx_float_max_reducescatter(WORLD, to, from, 1 + me));
	MISTAKE("nbi-differ", shmemx_fcollectmem_nbi(WORLD, to, from, 1 + me, &request));
	MISTAKE("private", shmemx_scattermem(WORLD, to, me ? private : source, 1, 0));
	MISTAKE("private-source",
		shmem_float_sum_reduce(WORLD, to, me ? (float *)private : from, LONG_BLOCK));
	MISTAKE("private-null", shmem_fcollectmem(WORLD, NULL, private, 1));
	MISTAKE("private-huge", shmem_float_alltoall(WORLD, (void *)private, from, SIZE_MAX / 4));
	MISTAKE("private-overlap", shmem_alltoallmem(WORLD, private, private + 1, 8));
	MISTAKE("alltoall-in-place", shmem_alltoallmem(WORLD, to, to, LONG_BLOCK));
	MISTAKE("alltoalls-in-place", shmem_float_alltoalls(WORLD, to, to, 2, 1, 1));
	MISTAKE("fcollect-in-place", shmem_fcollectmem(WORLD, to, to, LONG_BLOCK));
	MISTAKE("collect-in-place", shmem_collectmem(WORLD, dest, dest, 8),
		shmem_collectmem(WORLD, dest, dest, 8));
	MISTAKE("broadcast-shifts", to = shmem_malloc(33 * MIB),
		shmem_broadcastmem(WORLD, to, to + 1, 32 * MIB, 0));
	MISTAKE("collect-on-set", shmem_collect64(dest, dest + 8, 1, 0, 0, npes, psync));
	MISTAKE("counts-differ", counts[1] = (size_t)me,
		shmemx_allgathervmem(WORLD, private, from, NULL, counts));
	MISTAKE("past-block", counts[0] = 100, counts[1] = 0,
		shmemx_allgathervmem(WORLD, shmem_malloc(64), from, (size_t[2]){ 0 }, counts));
	MISTAKE("no-counts", shmemx_float_sum_reducescatterv(WORLD, to, from, NULL));
	MISTAKE("null", shmemx_scattermem(WORLD, NULL, from, 1, 0));
	MISTAKE("in-place", shmemx_float_sum_reducescatter(WORLD, from, from, 4));
	MISTAKE("overlap", shmemx_float_avg_reduce(WORLD, from + 1, from, 4));
	MISTAKE("swapped", shmemx_reduce_nbi(WORLD, to, from, 1, (shmemx_type_t)SHMEMX_OP_SUM,
					     (shmemx_op_t)SHMEMX_TYPE_FLOAT, &request));
	MISTAKE("op", shmemx_reduce_nbi(WORLD, to, from, 1, SHMEMX_TYPE_FLOAT, 0, &request));
	MISTAKE("pair",
		shmemx_reduce_nbi(WORLD, to, from, 1, SHMEMX_TYPE_INT8, SHMEMX_OP_AVG, &request));
	MISTAKE("no-request", shmemx_team_sync_nbi(WORLD, NULL));
	MISTAKE("garbage", shmemx_request_wait(&(shmemx_request_t){ UINT64_MAX }));
	MISTAKE("open-barrier", shmemx_barrier_arrive(WORLD),
		shmemx_team_sync_nbi(WORLD, &request));
	MISTAKE("counts", counts[1] = SIZE_MAX,
		shmemx_float_alltoallv(WORLD, to, 9, received, from, offsets, counts));
	MISTAKE("aliased", shmemx_float_alltoallv(WORLD, to, 9, counts, from, offsets, counts));
	MISTAKE("onto-itself", counts[1] = 1,
		shmemx_float_alltoallv(WORLD, from, 9, received, from, offsets, counts));
}

static void mistake(const char *which)
{
	float *to = (float *)dest, *from = (float *)source;

	wrong_collective(which);
	MISTAKE("index", shmemx_float_accumulate_rows(to, 5, from, (size_t[]){ 4, 5 }, 2, 3, 0));
	MISTAKE("table", shmemx_float_accumulate_rows(to, SIZE_MAX, from, counts, 1, 3, 0));
	MISTAKE("unaligned", shmemx_double_atomic_add((void *)(dest + 4), 1, 0));
	MISTAKE("half-pe", shmemx_half_p((void *)dest, shmemx_half_from_float(1), 2));
	MISTAKE("semaphore", shmemx_sem_wait((void *)private, 1));
	MISTAKE("send-pe", shmemx_send(WORLD, from, 1, 2));
	MISTAKE("recv-any", shmemx_recv(WORLD, private, 1, SHMEMX_ANY_PE));
	MISTAKE("no-room", me ? shmemx_recv_tagged(WORLD, private, 4, SHMEMX_ANY_PE, 9, NULL) :
				shmemx_send_tagged(WORLD, from, 8, 1, 9));
	MISTAKE("tags-differ", me ? shmemx_recv_tagged(WORLD, to, 8, SHMEMX_ANY_PE, 3, NULL) :
				    shmemx_send_tagged(WORLD, from, 8, 1, 9));
	MISTAKE("not-shared", shmemx_shared_free(private));
	MISTAKE("lengths", me ? shmemx_recv(WORLD, to, 4, 0) : shmemx_send(WORLD, from, 8, 1));
	MISTAKE("both-send", shmemx_send(WORLD, from, 8, !me));
	MISTAKE("absent", (void)(me || shmemx_team_sync_nbi(SHMEM_TEAM_SHARED, &request)),
		shmemx_request_wait(&request));
	MISTAKE("group", shmemx_group_end());
	MISTAKE("color", shmemx_team_split_color(WORLD, -2, 0, &made));
	MISTAKE("level", shmemx_level_barrier(9));
	MISTAKE("distance", shmemx_pe_distance(2));
	MISTAKE("past-end", shmemx_gathermem(WORLD, dest + ROOM - 8, from, 8, 0));
}

/* Programs make these mistakes unawares, as short blocks are all read before any is written. */
static void harmless(const char *unused)
{
	(void)unused;
	fill(dest, 1, me, 16);
	CHECK(!shmem_alltoallmem(WORLD, dest, dest, 8));
	CHECK(holds(dest, 1, 0, 8 * (size_t)me, 8) && holds(dest + 8, 1, 1, 8 * (size_t)me, 8));
	fill(dest, 2, me, 8);
	CHECK(!shmem_fcollectmem(WORLD, dest, dest, 8));
	CHECK(holds(dest, 2, 0, 0, 8) && holds(dest + 8, 2, 1, 0, 8));
}

static void invalid_team(const char *unused)
{
	(void)unused;
	CHECK(shmemx_gathermem(SHMEM_TEAM_INVALID, dest, source, 1, 0));
	CHECK(shmemx_send(SHMEM_TEAM_INVALID, source, 1, 0));
	request.opaque = UINT64_MAX;
	CHECK(shmemx_team_sync_nbi(SHMEM_TEAM_INVALID, &request) && shmemx_request_test(&request));
	made = WORLD;
	CHECK(shmemx_team_split_color(SHMEM_TEAM_INVALID, 0, 0, &made) && !made);
}

/* The last shmem_finalize() completes what is open, and the library can start again. */
static void restart(const char *unused)
{
	static int got, sum;

	(void)unused;
	for (int i = 1; i <= 2; i++) {
		CHECK(!shmemx_level_barrier(SHMEMX_LEVEL_HOST));
		/* So that PE 0 is likely to finalize with its requests open. */
		usleep(20000 * me);
		shmemx_recv_nbi(WORLD, &got, sizeof(got), !me, &request);
		shmemx_send_nbi(WORLD, &i, sizeof(i), !me, &request);
		shmemx_reduce_nbi(SHMEM_TEAM_SHARED, &sum, &i, 1, SHMEMX_TYPE_INT32, SHMEMX_OP_SUM,
				  &request);
		shmem_finalize();
		CHECK(got == i && sum == 2 * i);
		shmem_init();
	}
	source = NULL;
	dest = NULL;
}

/* PE 2 dies. The requests that need it fail, and the survivors go on. */
static void death(const char *unused)
{
	shmemx_request_t message;

	(void)unused;
	if (me == 2)
		raise(SIGKILL);
	shmemx_recv_nbi(WORLD, dest, 8, 2, &message);
	shmemx_gathermem_nbi(WORLD, dest, source, 1000, 0, &request);
	while (me && !shmemx_request_test(&request))
		continue;
	CHECK(shmemx_request_wait(&request) == SHMEMX_ERR_PE_FAILED);
	CHECK(shmemx_request_wait(&message) == SHMEMX_ERR_PE_FAILED);
	CHECK(shmemx_level_barrier(SHMEMX_LEVEL_HOST) == SHMEMX_ERR_PE_FAILED);
	CHECK(shmemx_alltoallvmem(WORLD, dest, 0, received, source, offsets, counts) ==
	      SHMEMX_ERR_PE_FAILED);
	/* No send meets it, and it must not take the one after the recovery. */
	shmemx_recv_nbi(WORLD, dest + 8, 8, !me, &message);
	CHECK(!shmemx_shrink(&made));
	CHECK(shmemx_request_wait(&message) == SHMEMX_ERR_PE_FAILED);
	fill(source, 1, me, 8);
	shmemx_send_nbi(WORLD, source, 8, !me, &message);
	CHECK(!shmemx_recv(WORLD, dest, 8, !me) && holds(dest, 1, !me, 0, 8));
	CHECK(!shmemx_team_sync_nbi(made, &request) && !shmemx_request_wait(&request));
	CHECK(!shmemx_level_barrier(SHMEMX_LEVEL_HOST));
	printf("PE %d went on\n", me);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "mistake", mistake }, { "harmless", harmless }, { "invalid-team", invalid_team },
		{ "restart", restart }, { "death", death },	  { 0 },
	};

	return run_in_job(cases, argc, argv);
}
