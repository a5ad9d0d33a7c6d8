// SPDX-License-Identifier: MIT
/*
 * PE 0 puts a std::vector into PE 1's heap and then raises a flag, which PE 1 waits for.
 *
 *	oshc++ vector_put.cpp -o vector_put && oshrun -n 2 ./vector_put
 */
#include <algorithm>
#include <iostream>
#include <numeric>
#include <shmem.h>
#include <vector>

static std::vector<float> make_samples()
{
	std::vector<float> samples(1024);

	std::iota(samples.begin(), samples.end(), 0.5F);
	return samples;
}

static void send(const std::vector<float> &samples, float *buffer, long *ready)
{
	const long yes = 1;

	shmem_float_put(buffer, samples.data(), samples.size(), 1);
	// Without this, the flag could arrive before the data.
	shmem_quiet();
	shmem_long_put(ready, &yes, 1, 1);
}

static bool receive(const std::vector<float> &expected, const float *buffer, long *ready)
{
	shmem_long_wait_until(ready, SHMEM_CMP_EQ, 1);
	if (!std::equal(expected.begin(), expected.end(), buffer)) {
		std::cerr << "vector_put: PE 1 received the wrong values\n";
		return false;
	}
	std::cout << "PE 1 received " << expected.size() << " floats, all correct\n";
	return true;
}

int main()
{
	const std::vector<float> samples = make_samples();
	bool correct = true;

	shmem_init();
	auto *buffer = static_cast<float *>(shmem_malloc(samples.size() * sizeof(float)));
	auto *ready = static_cast<long *>(shmem_calloc(1, sizeof(long)));

	if (shmem_n_pes() < 2 || !buffer || !ready) {
		std::cerr << "vector_put: needs 2 PEs and 8 KiB of heap (oshrun -n 2)\n";
		correct = false;
	} else if (shmem_my_pe() == 0) {
		send(samples, buffer, ready);
	} else if (shmem_my_pe() == 1) {
		correct = receive(samples, buffer, ready);
	}

	shmem_free(ready);
	shmem_free(buffer);
	shmem_finalize();
	return correct ? 0 : 1;
}
