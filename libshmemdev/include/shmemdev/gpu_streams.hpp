/* SPDX-License-Identifier: MIT */
/*
 * Work on CUDA streams, and launches. The host checks a call and describes it in a request. CUDA
 * copies what is contiguous, and one kernel does the rest. Include <nvshmem.h>, not this file.
 */
#ifndef SHMEMDEV_GPU_STREAMS_HPP
#define SHMEMDEV_GPU_STREAMS_HPP

#include "gpu_host.hpp"

#ifdef __CUDACC__
#include "gpu_collectives.hpp"
#endif

namespace shmemdev
{
namespace gpu
{

enum task {
	TASK_MOVE,
	TASK_STORE,
	TASK_SIGNAL,
	TASK_WAIT,
	TASK_COLLECTIVE,
	/* The parts of a long collective, whose middle takes several blocks */
	TASK_MEET,
	TASK_EXCHANGE
};

struct request {
	task what;
	char call[56];
	transfer data; /* a store has its place here, and its bits in @signal */
	signal_update signal;
	condition until;
	collective all;
};

inline request request_for(const char *call, task what)
{
	request work = {};

	work.what = what;
	snprintf(work.call, sizeof(work.call), "%s", call);
	return work;
}

inline void require_success(const char *call, const char *what, cudaError_t err)
{
	char text[300];

	if (!err)
		return;
	snprintf(text, sizeof(text), "%s on %s: %s", what, host().view.gpu,
		 cudaGetErrorString(err));
	refuse(call, text);
}

inline void submit(const request &work, const cudaStream_t *stream)
{
	cuda_file *file = update_files(work.call);

	if (!file)
		refuse(work.call,
		       "this needs a kernel, so nvcc must compile a file that includes <nvshmem.h>");
	else
		file->submit(work, stream);
}

inline void move_on_stream(const char *call, const transfer &t, cudaStream_t stream)
{
	request work = request_for(call, TASK_MOVE);

	resolve(call, t);
	work.data = t;
	if (t.count)
		submit(work, &stream);
}

inline void store_on_stream(const char *call, void *dest, size_t size, uint64_t bits, int pe,
			    cudaStream_t stream)
{
	request work = request_for(call, TASK_STORE);

	work.data.dest = locate_words(call, dest, 1, size, pe);
	work.data.size = size;
	work.signal.value = bits;
	submit(work, &stream);
}

inline uint64_t load_on_stream(const char *call, const void *source, size_t size, int pe,
			       cudaStream_t stream)
{
	uint64_t bits = 0;

	move_on_stream(call, transfer{ &bits, source, 1, size, 1, 1, pe, true }, stream);
	require_success(call, "the stream has failed", cudaStreamSynchronize(stream));
	return bits;
}

inline void signal_on_stream(const char *call, const signal_update &signal, int pe,
			     cudaStream_t stream)
{
	request work = request_for(call, TASK_SIGNAL);

	locate_signal(call, signal, pe);
	work.signal = signal;
	work.data.pe = pe;
	submit(work, &stream);
}

inline void wait_on_stream(const char *call, const condition &until, cudaStream_t stream)
{
	request work = request_for(call, TASK_WAIT);

	check_condition(call, until);
	work.until = until;
	submit(work, &stream);
}

inline int submit_collective(const char *call, const collective &all, const cudaStream_t *stream)
{
	request work = request_for(call, TASK_COLLECTIVE);

	with_heap(call);

	shape team = check_collective(call, all);

	if (!stream && stranger_in(host().kernels, team) >= 0)
		return collective_by_library(all);
	require_neighbours(call, team);
	work.all = all;
	submit(work, stream);
	return 0;
}

/* How many blocks of @kernel the GPU can hold at once */
inline int resident_blocks(const char *call, const void *kernel, dim3 block, size_t shared)
{
	int device = 0, processors = 0, each = 0;

	with_heap(call);
	require_success(call, "cannot find the device", cudaGetDevice(&device));
	require_success(
		call, "cannot count the multiprocessors",
		cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device));
	require_success(
		call, "cannot find the kernel's occupancy",
		cudaOccupancyMaxActiveBlocksPerMultiprocessor(
			&each, kernel, static_cast<int>(block.x * block.y * block.z), shared));
	return processors * each;
}

/* Under MPS, the kernels of PEs that share a GPU must fit on it together. */
inline int share_of(int blocks)
{
	return blocks > host().view.sharers ? blocks / host().view.sharers : !!blocks;
}

inline int launch_together(const char *call, const void *kernel, dim3 grid, dim3 block,
			   void **arguments, size_t shared, cudaStream_t stream)
{
	int most = resident_blocks(call, kernel, block, shared);
	uint64_t blocks = static_cast<uint64_t>(grid.x) * grid.y * grid.z;
	char text[200];

	if (!most || blocks > static_cast<uint64_t>(most)) {
		snprintf(
			text, sizeof(text),
			"a grid of %%u blocks of %%u threads cannot be resident on %s, which holds %%d",
			host().view.gpu);
		refuse(call, text, blocks, block.x * block.y * block.z, most);
	}
	if (!grid.x && !grid.y && !grid.z)
		grid = dim3(share_of(most));
	require_success(
		call, "cannot launch the kernel",
		cudaLaunchCooperativeKernel(kernel, grid, block, arguments, shared, stream));
	return 0;
}

/* Kernels can reach all local memory but pageable, so only that needs registering. */
inline int register_buffer(void *address, size_t bytes)
{
	cudaPointerAttributes attributes;
	locked held;

	if (cudaPointerGetAttributes(&attributes, address))
		return 1;

	bool is_pageable = attributes.type == cudaMemoryTypeUnregistered;

	if (is_pageable &&
	    cudaHostRegister(address, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped))
		return 1;
	host().registrations = new registration{ address, is_pageable, host().registrations };
	return 0;
}

inline int unregister_buffer(void *address)
{
	locked held;
	registration **link = &host().registrations;

	while (*link && (*link)->address != address)
		link = &(*link)->next;
	if (!*link)
		return 1;

	registration found = **link;

	delete *link;
	*link = found.next;
	return found.is_ours && cudaHostUnregister(address);
}

#ifdef __CUDACC__

/* What follows is static, as each file has its own kernel and its own copy of the state. */

static __global__ void perform(request work)
{
	if (work.what == TASK_MOVE)
		move(grid_lanes(), work.call, work.data);
	else if (work.what == TASK_STORE)
		store_scalar(work.data.dest, work.data.size, work.signal.value);
	else if (work.what == TASK_SIGNAL)
		send_signal(work.call, work.signal, work.data.pe);
	else if (work.what == TASK_WAIT)
		wait_all(work.call, work.until);
	if (work.what < TASK_COLLECTIVE)
		return;

	shape team = shape_of(work.call, work.all.team);

	if (work.what != TASK_EXCHANGE)
		meet(block_lanes(), work.call, work.all, team);
	if (work.what == TASK_MEET)
		return;
	exchange(grid_lanes(), work.all, team);
	if (work.what == TASK_COLLECTIVE)
		meet(block_lanes(), work.call, work.all, team);
}

/* The tests' runtime has a CPU thread for each, and so asks for fewer. */
#ifndef SHMEMDEV_BLOCK_THREADS
#define SHMEMDEV_BLOCK_THREADS 256
#endif

/* One block for each 32 KiB. That leaves much of a large GPU to the program; it is not tuned. */
static inline unsigned int blocks_for(size_t bytes)
{
	return bytes >> 15 < 64 ? static_cast<unsigned int>(bytes >> 15) + 1 : 64;
}

static inline void launch_task(request work, task what, unsigned int blocks, unsigned int threads,
			       cudaStream_t stream)
{
	void *arguments[] = { &work };

	work.what = what;
	require_success(
		work.call, "cannot launch a kernel",
		cudaLaunchKernel(perform, dim3(blocks), dim3(threads), arguments, 0, stream));
}

static inline void enqueue(const request &work, cudaStream_t stream)
{
	const unsigned int threads = SHMEMDEV_BLOCK_THREADS;
	unsigned int blocks = blocks_for(work.all.count * work.all.size);
	size_t bytes = work.data.count * work.data.size;

	if (work.what == TASK_MOVE && is_contiguous(work.data)) {
		transfer t = resolve(work.call, work.data);

		if (t.dest != t.source)
			require_success(work.call, "cannot copy",
					cudaMemcpyAsync(t.dest, t.source, bytes, cudaMemcpyDefault,
							stream));
	} else if (work.what == TASK_MOVE) {
		launch_task(work, TASK_MOVE, blocks_for(bytes), threads, stream);
	} else if (work.what != TASK_COLLECTIVE) {
		launch_task(work, work.what, 1, 1, stream);
	} else if (work.all.what == COLL_SYNC) {
		launch_task(work, TASK_MEET, 1, threads, stream);
	} else if (blocks == 1) {
		launch_task(work, TASK_COLLECTIVE, 1, threads, stream);
	} else {
		launch_task(work, TASK_MEET, 1, threads, stream);
		launch_task(work, TASK_EXCHANGE, blocks, threads, stream);
		launch_task(work, TASK_MEET, 1, threads, stream);
	}
}

/* Each call has a stream to itself, so that threads in different teams do not hold each other up. */
static inline void submit_here(const request &work, const cudaStream_t *given)
{
	cudaStream_t stream;

	if (given)
		return enqueue(work, *given);
	require_success(work.call, "cannot make a stream",
			cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	enqueue(work, stream);
	require_success(work.call, "the kernel has failed", cudaStreamSynchronize(stream));
	cudaStreamDestroy(stream);
}

/* Clearing the state may fail: at exit, CUDA's runtime may be gone. */
static inline void update_here(const char *call, const state &fresh)
{
	cudaError_t err = cudaMemcpyToSymbol(shmemdev_gpu_state, &fresh, sizeof(fresh));

	if (!fresh.npes)
		return;
	/* A copy from pageable memory may return early, and a non-blocking stream would not wait. */
	require_success(call, "cannot tell the kernels of the heap",
			err ? err : cudaStreamSynchronize(nullptr));
	require_success(call, "cannot load the kernels",
			preload(call, reinterpret_cast<const void *>(perform)));
}

static inline void drain_here()
{
	cudaDeviceSynchronize();
}

struct listed_file : cuda_file {
	explicit listed_file(const cuda_file &file) : cuda_file(file)
	{
		locked held;

		next = host().files;
		host().files = this;
	}
	/* It takes no lock, as an error under that lock may have begun the exit. */
	~listed_file()
	{
		cuda_file **link = &host().files;

		while (*link != this)
			link = &(*link)->next;
		*link = next;
	}
};

static listed_file this_file(cuda_file{ update_here, submit_here, drain_here, false, nullptr });

#endif

} // namespace gpu
} // namespace shmemdev

#endif
