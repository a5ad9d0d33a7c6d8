// SPDX-License-Identifier: MIT
/* Kernels and CUDA streams on the symmetric heap. Each PE sends to the next. */
#include <shmemx_cuda.cuh>

#include "../lib/cases.h"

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
};

static const size_t BYTES = sizeof(arena::inbox);
static const size_t FIRST = 100 * sizeof(int);

/* Leaves in @inbox what the previous PE sent, and in @fetched what we read from it. */
/* clang-format off */
#define EXCHANGE(name, S) \
	static __global__ void name(ring r) \
	{ \
		shmemx_cuda_getmem##S(r.heap, r.scratch, r.shared->outbox, BYTES, r.previous); \
		shmemx_cuda_putmem##S(r.heap, r.shared->inbox, r.shared->outbox, FIRST, r.next); \
		shmemx_cuda_fence##S(); \
		shmemx_cuda_putmem_signal##S(r.heap, r.shared->inbox + 100, r.shared->outbox + 100, \
			BYTES - FIRST, &r.shared->arrived, 1, SHMEM_SIGNAL_SET, r.next); \
		shmemx_cuda_signal_wait_until##S(r.heap, &r.shared->arrived, SHMEM_CMP_EQ, 1); \
		shmemx_cuda_putmem##S(r.heap, r.shared->fetched, r.scratch, BYTES, r.heap.me); \
		shmemx_cuda_quiet##S(); \
	}
EXCHANGE(by_thread, )
EXCHANGE(by_warp, _warp)
EXCHANGE(by_block, _block)
/* clang-format on */

static void on_stream(const ring &r, cudaStream_t stream)
{
	arena *shared = r.shared;

	CHECK(!shmemx_cuda_getmem_on_stream(r.heap, r.scratch, shared->outbox, BYTES, r.previous,
					    stream));
	CHECK(!shmemx_cuda_putmem_on_stream(r.heap, shared->fetched, r.scratch, BYTES, r.heap.me,
					    stream));
	CHECK(!shmemx_cuda_putmem_signal_on_stream(r.heap, shared->inbox, shared->outbox, BYTES,
						   &shared->arrived, 1, SHMEM_SIGNAL_SET, r.next,
						   stream));
	CHECK(!shmemx_cuda_signal_wait_until_on_stream(r.heap, &shared->arrived, SHMEM_CMP_EQ, 1,
						       stream));
}

static void start(const ring &r, const char *scope, cudaStream_t stream)
{
	if (!strcmp(scope, "thread"))
		by_thread<<<1, 1, 0, stream>>>(r);
	else if (!strcmp(scope, "warp"))
		by_warp<<<1, 32, 0, stream>>>(r);
	else if (!strcmp(scope, "short-warp"))
		by_warp<<<1, 20, 0, stream>>>(r);
	else if (!strcmp(scope, "block"))
		by_block<<<1, dim3(10, 5, 2), 0, stream>>>(r);
	else
		on_stream(r, stream);
	CHECK(!cudaGetLastError());
}

static void exchange(const char *scope)
{
	int me = shmem_my_pe(), npes = shmem_n_pes();
	cudaStream_t stream;
	ring r;

	r.shared = static_cast<arena *>(shmem_calloc(1, sizeof(arena)));
	r.next = (me + 1) % npes;
	r.previous = (me + npes - 1) % npes;
	for (int i = 0; i < WORDS; i++)
		r.shared->outbox[i] = i * npes + me + 1;
	CHECK(!cudaMalloc(&r.scratch, BYTES) && !cudaStreamCreate(&stream));
	CHECK(!shmemx_cuda_register(&r.heap, r.shared, sizeof(arena)));
	shmem_barrier_all();

	start(r, scope, stream);
	CHECK(!cudaStreamSynchronize(stream));
	for (int i = 0; i < WORDS; i++)
		CHECK(r.shared->inbox[i] == i * npes + r.previous + 1 &&
		      r.shared->fetched[i] == r.shared->inbox[i]);
	shmemx_cuda_unregister(&r.heap);
}

/* These two need no GPU. */
static void not_symmetric(const char *)
{
	shmemx_cuda_heap_t heap;
	long on_stack;

	CHECK(shmemx_cuda_register(&heap, &on_stack, sizeof(on_stack)) == cudaErrorInvalidValue);
}

static void find_gpu(const char *)
{
	int count;
	cudaError_t err = cudaGetDeviceCount(&count);

	if (err)
		printf("no GPU: %s\n", cudaGetErrorString(err));
}

int main(int argc, char **argv)
{
	static const test_case cases[] = {
		{ "exchange", exchange },
		{ "not-symmetric", not_symmetric },
		{ "find-gpu", find_gpu },
		{ nullptr, nullptr },
	};
	int status;

	shmem_init();
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
