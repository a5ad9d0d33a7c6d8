// SPDX-License-Identifier: MIT
/* The translation and protocols of the CUDA header, with CPU threads for a block. */
#include <pthread.h>
#include <shmemdev/cuda_range.hpp>
#include <string>
#include <thread>
#include <vector>

#include "../lib/cases.h"

static const size_t ROOM = 3000;
static const int ROUNDS = 150;

struct arena {
	uint64_t arrived, checked;
	unsigned char inbox[ROOM], outbox[ROOM];
};

struct cpu_lanes {
	size_t index, count;
	pthread_barrier_t *barrier;

	size_t rank() const
	{
		return index;
	}
	size_t size() const
	{
		return count;
	}
	void sync() const
	{
		pthread_barrier_wait(barrier);
	}
};

static shmemdev::view heap;
static shmemdev::gpu::note_claims claims;
static arena *shared;
static unsigned char local[ROOM];

template <typename Body> static void in_lanes(size_t count, Body body)
{
	std::vector<std::thread> threads;
	pthread_barrier_t barrier;

	CHECK(!pthread_barrier_init(&barrier, nullptr, count));
	threads.reserve(count);
	for (size_t i = 0; i < count; i++)
		threads.emplace_back(body, cpu_lanes{ i, count, &barrier });
	for (std::thread &thread : threads)
		thread.join();
	pthread_barrier_destroy(&barrier);
}

static unsigned char pattern(size_t i, int round, int pe)
{
	return (i + round * 7UL + pe * 31UL) % 255 + 1;
}

/* Exactly @bytes from @start on hold the pattern. Leaves zeros. */
static void consume(const cpu_lanes &lanes, unsigned char *buffer, size_t start, size_t bytes,
		    int round, int pe)
{
	for (size_t i = lanes.size() - 1 - lanes.rank(); i < ROOM; i += lanes.size()) {
		CHECK(buffer[i] == (i - start < bytes ? pattern(i - start, round, pe) : 0));
		buffer[i] = 0;
	}
}

/* Each PE sends to the next, and reads back from it, with nothing but signals to keep them apart. */
static void exchange(const cpu_lanes &lanes)
{
	int next = (heap.me + 1) % heap.npes, previous = (heap.me + heap.npes - 1) % heap.npes;
	uint64_t state = test_seed();

	for (int round = 1; round <= ROUNDS; round++) {
		size_t to = test_random(&state) % 32;
		size_t from = round % 3 ? test_random(&state) % 32 : to;
		size_t bytes = test_random(&state) % (round % 2 ? 40 : ROOM - 32);
		uint64_t seen;

		for (size_t i = lanes.rank(); i < bytes; i += lanes.size())
			shared->outbox[from + i] = pattern(i, round, heap.me);
		shmemdev::put(lanes, heap, "put", shared->inbox + to, shared->outbox + from,
			      bytes / 2, next);
		shmemdev::quiet(lanes);
		shmemdev::put_signal(lanes, heap, "put_signal", shared->inbox + to + bytes / 2,
				     shared->outbox + from + bytes / 2, bytes - bytes / 2,
				     &shared->arrived, round, SHMEM_SIGNAL_SET, next);
		seen = shmemdev::wait(lanes, heap, "wait", &shared->arrived, SHMEM_CMP_GE, round);
		CHECK(seen == (lanes.rank() ? 0 : static_cast<uint64_t>(round)));
		consume(lanes, shared->inbox, to, bytes, round, previous);
		shmemdev::get(lanes, heap, "get", local + to, shared->outbox + from, bytes,
			      previous);
		consume(lanes, local, to, bytes, round, previous);

		shmemdev::put_signal(lanes, heap, "put_signal", nullptr, nullptr, 0,
				     &shared->checked, 2, SHMEM_SIGNAL_ADD, previous);
		shmemdev::wait(lanes, heap, "wait", &shared->checked, SHMEM_CMP_EQ, 2UL * round);
	}
}

static void protocols(const char *lanes)
{
	heap.can_add = true;
	in_lanes(strtoul(lanes, nullptr, 0), exchange);
}

static void ranges(const char *)
{
	shmemdev::view other;
	long on_stack = 0;

	CHECK(!shmemdev::open_view(other, &on_stack, sizeof(on_stack)));
	CHECK(!shmemdev::open_view(other, shared, 0));
	CHECK(!shmemdev::open_view(other, shared, SIZE_MAX));
	CHECK(shmemdev::here(heap, local) == local);
	for (int pe = 0; pe < heap.npes; pe++)
		CHECK(shmemdev::on_pe(heap, &shared->checked, pe) ==
		      shmem_ptr(&shared->checked, pe));
}

static void misbehave(const cpu_lanes &lanes, const std::string &what)
{
	uint64_t *skewed = reinterpret_cast<uint64_t *>(shared->inbox + 1);

	if (what == "pe" || what == "far")
		shmemdev::put(lanes, heap, "put", shared, local, 8, what == "pe" ? 2 : 1);
	else if (what == "remote")
		shmemdev::get(lanes, heap, "get", local, shared->outbox + 1, ROOM, 0);
	else if (what == "local")
		shmemdev::put(lanes, heap, "put", shared, shared->outbox + 1, ROOM, 0);
	else if (what == "unregistered")
		shmemdev::put(lanes, heap, "put", shared, shared + 2, 8, 0);
	else if (what == "cmp")
		shmemdev::wait(lanes, heap, "wait", &shared->arrived, 9, 0);
	else
		shmemdev::put_signal(lanes, heap, "put_signal", shared->inbox, local, 8,
				     what == "aligned" ? skewed : &shared->arrived, 1,
				     what == "sig-op" ? 9 : SHMEM_SIGNAL_ADD, 0);
}

static void misuse(const char *what)
{
	/* As shmem_ptr() would have left it for a PE on another host */
	heap.host_bases[1] = nullptr;
	if (heap.me == 0)
		in_lanes(3, [what](const cpu_lanes &lanes) { misbehave(lanes, what); });
}

int main(int argc, char **argv)
{
	static const test_case cases[] = {
		{ "protocols", protocols },
		{ "ranges", ranges },
		{ "misuse", misuse },
		{ nullptr, nullptr },
	};
	int status;

	shmem_init();
	shared = static_cast<arena *>(shmem_calloc(1, sizeof(*shared)));
	CHECK(shmemdev::open_view(heap, shared, sizeof(*shared)));
	heap.watcher = shmemx_gpu_watch("main", &heap.reports.notes);
	heap.reports.claims = &claims;
	status = run_case(cases, argc, argv);
	shmem_finalize();
	shmemx_gpu_unwatch(heap.watcher);
	delete[] heap.host_bases;
	return status;
}
