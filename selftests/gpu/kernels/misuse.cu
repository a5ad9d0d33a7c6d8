// SPDX-License-Identifier: MIT
/* Mistakes and hangs. In each case PE 0 must end the job. */
#include <unistd.h>

#include "tests.hpp"

enum mistake {
	PE,
	PRIVATE,
	OVERRUN,
	TOO_MANY,
	ALIGNED,
	SIG_OP,
	CMP,
	TEAM,
	ROOT,
	OVERLAP,
	ATOMIC,
	MISMATCH,
	WAIT,
	BARRIER,
	EXIT,
	FAR,
};

static const char *const names[] = { "pe",	"private", "overrun", "overflow",
				     "aligned", "sig-op",  "cmp",     "team",
				     "root",	"overlap", "atomic",  "mismatch",
				     "wait",	"barrier", "exit",    "far" };

static __global__ void err(int mistake, uint64_t *words, uint64_t *private_words)
{
	char *bytes = reinterpret_cast<char *>(words);

	/* clang-format off */
	switch (mistake) {
	case PE: nvshmem_uint64_p(words, 1, 2); break;
	case PRIVATE: nvshmemx_getmem_block(words, private_words, 24, 1); break;
	case OVERRUN: nvshmemx_putmem_warp(words, private_words, 1UL << 50, 1); break;
	case TOO_MANY: nvshmem_uint64_put(words, words, (1UL << 61) + 1, 1); break;
	case ALIGNED: nvshmem_int_atomic_inc(reinterpret_cast<int *>(bytes + 1), 1); break;
	case SIG_OP: nvshmemx_signal_op(words, 1, 99, 1); break;
	case CMP: nvshmem_uint64_test(words, 99, 0); break;
	case TEAM: nvshmemx_barrier_block(77); break;
	case ROOT: nvshmemx_broadcastmem_block(NVSHMEM_TEAM_WORLD, words, words, 8, 2); break;
	case OVERLAP: nvshmemx_uint64_sum_reduce_block(NVSHMEM_TEAM_WORLD, words + 1, words, 2); break;
	case ATOMIC: nvshmem_uint64_atomic_add(words, 1, 1); break;
	case MISMATCH: nvshmemx_uint64_sum_reduce_block(NVSHMEM_TEAM_WORLD, words, words, 1 + nvshmem_my_pe()); break;
	case WAIT: nvshmem_signal_wait_until(words, NVSHMEM_CMP_EQ, 42); break;
	case BARRIER: nvshmemx_barrier_all_block(); break;
	case FAR: nvshmem_uint64_p(words, 1, 1); break;
	case EXIT: nvshmem_global_exit(7); break;
	}
	/* clang-format on */
}

/* The other PE stays out of the library, so that only a kernel's wait can time out. */
static void stand_by(bool wanted)
{
	while (me && wanted)
		pause();
}

CASE(misuse)
{
	const size_t count = sizeof(names) / sizeof(*names);
	size_t mistake = 0;

	while (mistake < count && strcmp(names[mistake], argument) != 0)
		mistake++;
	CHECK(mistake < count);
	start();
	uint64_t *words = symmetric<uint64_t>(8);

	stand_by(mistake == WAIT || mistake == BARRIER);
	if (!me || mistake == MISMATCH)
		launch(err, 1, 6, mistake, words, static_cast<uint64_t *>(device_memory(64)));
	settle();
}

CASE(stream_misuse)
{
	start();
	int *word = symmetric<int>();

	stand_by(!strcmp(argument, "wait"));
	if (!me && !strcmp(argument, "pe"))
		nvshmemx_int_put_on_stream(word, word, 1, 2, stream);
	else if (!me && !strcmp(argument, "far"))
		nvshmemx_int_put_on_stream(word, word, 1, 1, stream);
	else if (!me && !strcmp(argument, "barrier"))
		nvshmemx_barrier_all_on_stream(stream);
	else if (!me)
		nvshmemx_int_wait_until_on_stream(word, NVSHMEM_CMP_LT, -5, stream);
	settle();
}

CASE(too_early)
{
	if (*argument)
		nvshmem_malloc(8);
	start();
	launch(err, 1, 1, PE, nullptr, nullptr);
	CHECK(!cudaStreamSynchronize(stream));
}

/* A kernel's wait that ends within the limit is no error, however many there are. */
CASE(slow)
{
	start();
	uint64_t *signal = symmetric<uint64_t>();

	for (uint64_t round = 1; round <= 3; round++) {
		if (!me) {
			nvshmemx_signal_wait_until_on_stream(signal, NVSHMEM_CMP_EQ, round, stream);
		} else {
			usleep(1000 * atoi(argument));
			nvshmemx_signal_op(signal, round, NVSHMEM_SIGNAL_SET, 0);
		}
		settle();
	}
}
