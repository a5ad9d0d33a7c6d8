// SPDX-License-Identifier: MIT
/* <shmemx_cuda.cuh>, whose kernels work on a registered range of the heap in host memory. */
#include <fstream>
#include <glob.h>
#include <shmemx_cuda.cuh>
#include <unistd.h>

#include "tests.hpp"

static const int WORDS = 10001;

struct arena {
	uint64_t arrived;
	int inbox[WORDS], outbox[WORDS], fetched[WORDS];
};

struct ring {
	shmemx_cuda_heap_t heap;
	arena *shared;
	int *scratch; /* in device memory */
	int next, previous;
	uint64_t round;
};

static const size_t BYTES = sizeof(arena::inbox);
static const size_t FIRST = 100 * sizeof(int);

static ring open_ring()
{
	ring r = {};

	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	r.next = (me + 1) % npes;
	r.previous = (me + npes - 1) % npes;
	r.shared = static_cast<arena *>(shmem_calloc(2, sizeof(arena)));
	r.scratch = static_cast<int *>(device_memory(BYTES));
	CHECK(!cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	CHECK(!shmemx_cuda_register(&r.heap, r.shared, sizeof(arena)));
	return r;
}

static void close_ring(ring &r)
{
	shmemx_cuda_unregister(&r.heap);
	shmem_finalize();
}

/* Leaves in @inbox what the previous PE sent, and in @fetched what we read from it. */
/* clang-format off */
#define EXCHANGE(name, S, form) \
	static __global__ void name(ring r) \
	{ \
		if (!takes_part(form)) \
			return; \
		shmemx_cuda_getmem##S(r.heap, r.scratch, r.shared->outbox, BYTES, r.previous); \
		shmemx_cuda_putmem##S(r.heap, r.shared->inbox, r.shared->outbox, FIRST, r.next); \
		shmemx_cuda_fence##S(); \
		shmemx_cuda_putmem_signal##S(r.heap, r.shared->inbox + 100, r.shared->outbox + 100, \
			BYTES - FIRST, &r.shared->arrived, r.round, SHMEM_SIGNAL_SET, r.next); \
		shmemx_cuda_signal_wait_until##S(r.heap, &r.shared->arrived, SHMEM_CMP_EQ, r.round); \
		shmemx_cuda_putmem##S(r.heap, r.shared->fetched, r.scratch, BYTES, r.heap.me); \
		shmemx_cuda_quiet##S(); \
	}
EXCHANGE(by_thread, , THREAD)
EXCHANGE(by_warp, _warp, WARP)
EXCHANGE(by_block, _block, BLOCK)
/* clang-format on */

static void on_stream(const ring &r)
{
	arena *shared = r.shared;

	CHECK(!shmemx_cuda_getmem_on_stream(r.heap, r.scratch, shared->outbox, BYTES, r.previous,
					    stream));
	CHECK(!shmemx_cuda_putmem_on_stream(r.heap, shared->fetched, r.scratch, BYTES, r.heap.me,
					    stream));
	CHECK(!shmemx_cuda_putmem_signal_on_stream(r.heap, shared->inbox, shared->outbox, BYTES,
						   &shared->arrived, r.round, SHMEM_SIGNAL_SET,
						   r.next, stream));
	CHECK(!shmemx_cuda_signal_wait_until_on_stream(r.heap, &shared->arrived, SHMEM_CMP_EQ,
						       r.round, stream));
}

CASE(range_exchange)
{
	void (*const kernels[])(ring) = { by_thread, by_warp, by_block };
	ring r = open_ring();

	for (int round = 1; round <= 12; round++) {
		int form = round % HOST;

		for (int i = 0; i < WORDS; i++)
			r.shared->outbox[i] = i * npes + me + round;
		r.round = round;
		shmem_barrier_all();
		if (form == STREAM)
			on_stream(r);
		else
			launch(kernels[form], 1, block_for(form), r);
		CHECK(!cudaStreamSynchronize(stream));
		for (int i = 0; i < WORDS; i++)
			CHECK(r.shared->inbox[i] == i * npes + r.previous + round &&
			      r.shared->fetched[i] == r.shared->inbox[i]);
		shmem_barrier_all();
	}
	close_ring(r);
}

/* If CUDA loaded the signal's kernel only now, it would wait for the one that waits for it. */
CASE(range_preloaded)
{
	ring r = open_ring();
	cudaStream_t waiting;

	CHECK(!cudaStreamCreateWithFlags(&waiting, cudaStreamNonBlocking));
	CHECK(!shmemx_cuda_signal_wait_until_on_stream(r.heap, &r.shared->arrived, SHMEM_CMP_EQ, 1,
						       waiting));
	CHECK(!shmemx_cuda_putmem_signal_on_stream(r.heap, r.shared->inbox, r.scratch, 8,
						   &r.shared->arrived, 1, SHMEM_SIGNAL_SET, me,
						   stream));
	CHECK(!cudaStreamSynchronize(waiting) && !cudaStreamSynchronize(stream));
	close_ring(r);
}

static bool has_watcher()
{
	glob_t threads;
	bool found = false;

	CHECK(!glob("/proc/self/task/*/comm", 0, nullptr, &threads));
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		std::string name;

		std::ifstream(threads.gl_pathv[i]) >> name;
		found |= name == "shmem-gpu";
	}
	globfree(&threads);
	return found;
}

/* The thread that reads the notes uses the job, and so must end with it. */
CASE(range_outlives)
{
	ring r = open_ring();

	usleep(50000);
	CHECK(has_watcher());
	shmem_finalize();
	usleep(50000);
	CHECK(!has_watcher());
	shmemx_cuda_unregister(&r.heap);
}

static __global__ void wait_in_vain(ring r)
{
	shmemx_cuda_signal_wait_until_block(r.heap, &r.shared->arrived, SHMEM_CMP_GE, 42);
}

static __global__ void put_from_elsewhere(ring r)
{
	shmemx_cuda_putmem(r.heap, r.shared->inbox, r.shared[1].outbox, 8, r.next);
}

CASE(range_misuse)
{
	ring r = open_ring();

	while (me)
		pause();
	if (!strcmp(argument, "wait"))
		launch(wait_in_vain, 1, 5, r);
	else if (!strcmp(argument, "local"))
		launch(put_from_elsewhere, 1, 1, r);
	else
		CHECK(!shmemx_cuda_signal_wait_until_on_stream(r.heap, &r.shared->arrived,
							       SHMEM_CMP_EQ, 7, stream));
	CHECK(!cudaStreamSynchronize(stream));
}

CASE(range_not_symmetric)
{
	shmemx_cuda_heap_t heap;
	long on_stack;

	shmem_init();
	CHECK(shmemx_cuda_register(&heap, &on_stack, sizeof(on_stack)) == cudaErrorInvalidValue);
	shmem_finalize();
}
