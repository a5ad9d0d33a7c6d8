// SPDX-License-Identifier: MIT
/*
 * Times kernels' puts and reductions on two PEs, and prints "figure value unit". It uses only NVSHMEM's
 * documented interface, so that it builds against either library. gpu.sh starts both, and they meet by
 * a unique id in a file. Usage: GPU_RANK=0|1 gpu FILE [SECONDS for each figure]
 */
#include <algorithm>
#include <chrono>
#include <functional>
#include <nvshmem.h>
#include <nvshmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string>
#include <unistd.h>
#include <vector>

#ifdef EMULATED
static const unsigned int BLOCKS = 2, THREADS = 3;
#else
static const unsigned int BLOCKS = 32, THREADS = 512;
#endif
static const size_t WORDS = 1 << 22;

struct buffers {
	float *dest, *source;
	uint64_t *signal;
	int me;
};

static buffers heap;
static cudaStream_t stream;
static double duration = 0.2;

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "gpu: %s\n", what);
	exit(1);
}

template <typename... P> static void launch(void (*kernel)(P...), dim3 grid, dim3 block, P... given)
{
	void *arguments[] = { &given... };

	require(!cudaLaunchKernel(kernel, grid, block, arguments, 0, stream), "a launch failed");
}

static __global__ void put_and_quiet(buffers b, long rounds)
{
	for (long i = 0; !b.me && i < rounds; i++) {
		nvshmem_float_put(b.dest, b.source, 2, 1);
		nvshmem_quiet();
	}
}

static __global__ void ping_pong(buffers b, uint64_t first, long rounds)
{
	for (uint64_t i = first; i < first + rounds; i++) {
		if (b.me)
			nvshmem_signal_wait_until(b.signal, NVSHMEM_CMP_EQ, i);
		nvshmem_float_put_signal(b.dest, b.source, 2, b.signal, i, NVSHMEM_SIGNAL_SET,
					 !b.me);
		if (!b.me)
			nvshmem_signal_wait_until(b.signal, NVSHMEM_CMP_EQ, i);
	}
}

static __global__ void put_by_blocks(buffers b, size_t words, long rounds)
{
	size_t each = words / gridDim.x, at = each * blockIdx.x;

	for (long i = 0; !b.me && i < rounds; i++)
		nvshmemx_float_put_nbi_block(b.dest + at, b.source + at, each, 1);
	__syncthreads();
	if (!threadIdx.x)
		nvshmem_quiet();
}

static void copy(void *dest, const void *source, size_t bytes)
{
	require(!cudaMemcpy(dest, source, bytes, cudaMemcpyDefault) && !cudaDeviceSynchronize(),
		"a copy failed");
}

/* Returns the time of PE 0 on both, so that they take the same number of rounds. */
static double time_once(const std::function<void(long)> &enqueue, long rounds)
{
	static double *shared = static_cast<double *>(nvshmem_malloc(sizeof(double)));
	double seconds;

	nvshmem_barrier_all();
	auto began = std::chrono::steady_clock::now();

	enqueue(rounds);
	require(!cudaStreamSynchronize(stream), "a kernel failed");
	seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
	copy(shared, &seconds, sizeof(seconds));
	nvshmem_barrier_all();
	nvshmem_getmem(shared, shared, heap.me ? sizeof(seconds) : 0, 0);
	copy(&seconds, shared, sizeof(seconds));
	return seconds;
}

/* Gives the seconds of one round. No figure counts unless @words of PE 1's dest are then @expected. */
static double measure(size_t words, float expected, const std::function<void(long)> &enqueue)
{
	std::vector<float> found(words);
	double seconds;
	long rounds = 1;

	copy(heap.dest, found.data(), words * sizeof(float));
	time_once(enqueue, 1);
	while ((seconds = time_once(enqueue, rounds)) < duration)
		rounds *= 4;
	copy(found.data(), heap.dest, words * sizeof(float));
	require(!heap.me || static_cast<size_t>(std::count(found.begin(), found.end(), expected)) ==
				    words,
		"the result is wrong");
	nvshmem_barrier_all();
	return seconds / static_cast<double>(rounds);
}

static void print(const char *name, size_t words, double value, const char *unit)
{
	size_t bytes = words * sizeof(float);

	if (!heap.me)
		printf("%s_%zu%s %.4f %s\n", name,
		       bytes >> (bytes >> 20 ? 20 :
				 bytes >> 10 ? 10 :
					       0),
		       bytes >> 20 ? "M" :
		       bytes >> 10 ? "K" :
				     "",
		       value, unit);
	fflush(stdout);
}

static void time_all()
{
	uint64_t pings = 1;

	print("put", 2, 1e6 * measure(2, 1, [](long n) { launch(put_and_quiet, 1, 1, heap, n); }),
	      "us");
	print("put_signal", 2,
	      0.5e6 * measure(2, 1,
			      [&](long n) {
				      launch(ping_pong, 1, 1, heap, pings, n);
				      pings += n;
			      }),
	      "us");
	for (size_t words : { size_t(1) << 14, WORDS }) {
		double seconds = measure(words, 1, [=](long n) {
			launch(put_by_blocks, BLOCKS, THREADS, heap, words, n);
		});

		print("put_block", words,
		      static_cast<double>(words * sizeof(float)) / seconds / 1e9, "GB/s");
	}
	for (size_t words : { size_t(2), size_t(1) << 14, WORDS }) {
		double seconds = measure(words, 3, [=](long n) {
			while (n--)
				nvshmemx_float_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, heap.dest,
								    heap.source, words, stream);
		});

		print("allreduce", words, 1e6 * seconds, "us");
	}
}

static void join(const char *path, int rank)
{
	nvshmemx_init_attr_t attr = NVSHMEMX_INIT_ATTR_INITIALIZER;
	nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
	std::string part = std::string(path) + ".part";
	FILE *file = nullptr;

	if (!rank) {
		file = fopen(part.c_str(), "w");
		require(file && !nvshmemx_get_uniqueid(&id) && fwrite(&id, sizeof(id), 1, file) &&
				!fclose(file) && !rename(part.c_str(), path),
			"cannot write the id");
	}
	for (int tries = 0; !(file = fopen(path, "r")) && tries < 3000; tries++)
		usleep(10000);
	require(file && fread(&id, sizeof(id), 1, file) && !fclose(file), "cannot read the id");
	require(!nvshmemx_set_attr_uniqueid_args(rank, 2, &id, &attr) &&
			!nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attr),
		"cannot start");
}

int main(int argc, char **argv)
{
	const char *rank = getenv("GPU_RANK");
	int gpus = 0;

	require(rank && (argc == 2 || argc == 3), "usage: GPU_RANK=0|1 gpu FILE [SECONDS]");
	heap.me = *rank == '1';
	duration = argc == 3 ? strtod(argv[2], nullptr) : duration;
	require(!cudaGetDeviceCount(&gpus) && gpus && !cudaSetDevice(heap.me % gpus),
		"there is no GPU");
	join(argv[1], heap.me);
	heap.dest = static_cast<float *>(nvshmem_malloc(WORDS * sizeof(float)));
	heap.source = static_cast<float *>(nvshmem_malloc(WORDS * sizeof(float)));
	heap.signal = static_cast<uint64_t *>(nvshmem_calloc(1, sizeof(uint64_t)));
	require(heap.dest && heap.source && heap.signal &&
			!cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking),
		"out of memory");
	copy(heap.source, std::vector<float>(WORDS, heap.me ? 2 : 1).data(), WORDS * sizeof(float));
	time_all();
	nvshmem_finalize();
	return 0;
}
