// SPDX-License-Identifier: MIT
/* Runs one case of the tests of kernels, and has their helpers. */
#include "tests.hpp"

int me, npes, next, previous;
cudaStream_t stream;
uint64_t dice;

static test_case cases[64];

listed::listed(const char *name, void (*run)(const char *))
{
	static size_t count;

	CHECK(count + 1 < sizeof(cases) / sizeof(*cases));
	cases[count++] = { name, run };
}

void choose_gpu()
{
	int count;

	CHECK(!cudaGetDeviceCount(&count));
	CHECK(!cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE) % count));
}

void note_start()
{
	me = nvshmem_my_pe();
	npes = nvshmem_n_pes();
	next = (me + 1) % npes;
	previous = (me + npes - 1) % npes;
	CHECK(!cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

void start()
{
	nvshmem_init();
	choose_gpu();
	note_start();
}

bytes_t random_bytes(size_t count, uint64_t seed, int pe)
{
	bytes_t bytes(count);

	seed = seed * 4099 + pe;
	for (unsigned char &byte : bytes)
		byte = test_random(&seed) >> 8;
	return bytes;
}

void upload(void *dest, const bytes_t &bytes)
{
	CHECK(!cudaMemcpy(dest, bytes.data(), bytes.size(), cudaMemcpyDefault));
	CHECK(!cudaStreamSynchronize(nullptr));
}

bytes_t download(const void *source, size_t count)
{
	bytes_t bytes(count);

	CHECK(!cudaMemcpy(bytes.data(), source, count, cudaMemcpyDefault));
	return bytes;
}

void expect_bytes(const void *source, const bytes_t &expected, const std::string &what)
{
	bytes_t found = download(source, expected.size());

	for (size_t i = 0; found != expected; i++) {
		if (found[i] == expected[i])
			continue;
		fprintf(stderr, "PE %d: %s: byte %zu is %d, not %d\n", me, what.c_str(), i,
			found[i], expected[i]);
		exit(2);
	}
}

void *device_memory(size_t bytes)
{
	void *memory;

	CHECK(!cudaMalloc(&memory, bytes));
	return memory;
}

void settle()
{
	CHECK(!cudaStreamSynchronize(stream));
	nvshmem_barrier_all();
}

dim3 block_for(int form)
{
#ifdef EMULATED
	static const dim3 shapes[] = { 2, 3, { 2, 2 }, { 1, 2, 3 }, 7, 2, 5, { 5, 7 } };
#else
	static const dim3 shapes[] = { 1, 20, 32, { 10, 5, 2 }, { 5, 7 }, 256, 1000, 1024 };
#endif
	dim3 shape = shapes[roll(sizeof(shapes) / sizeof(*shapes))];

	return form == THREAD ? 1 : shape;
}

int main(int argc, char **argv)
{
	int status;

	dice = test_seed();
	status = run_case(cases, argc, argv);
	if (nvshmemx_init_status() != NVSHMEM_STATUS_NOT_INITIALIZED)
		nvshmem_finalize();
	return status;
}
