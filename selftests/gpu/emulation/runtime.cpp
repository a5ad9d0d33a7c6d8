// SPDX-License-Identifier: MIT
#include "runtime.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <pthread.h>
#include <set>
#include <thread>
#include <vector>

#include "../../lib/cases.h"
#include "cuda.h"

static const unsigned int WARP = 32, MOST_THREADS = 1024;
static const int PROCESSORS = 3, BLOCKS_ON_EACH = 2;

thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;
thread_local bool emulation::is_kernel;

static unsigned int volume(dim3 shape)
{
	return shape.x * shape.y * shape.z;
}

static dim3 place(unsigned int index, dim3 shape)
{
	return { index % shape.x, index / shape.x % shape.y, index / shape.x / shape.y };
}

/* The barriers of one block */
struct block_state {
	unsigned int threads;
	pthread_barrier_t all, between_blocks, warps[MOST_THREADS / WARP];

	unsigned int warp_size(unsigned int warp) const
	{
		return std::min(WARP, threads - warp * WARP);
	}
	void open(unsigned int count)
	{
		threads = count;
		CHECK(!pthread_barrier_init(&all, nullptr, count));
		CHECK(!pthread_barrier_init(&between_blocks, nullptr, count));
		for (unsigned int warp = 0; warp * WARP < count; warp++)
			CHECK(!pthread_barrier_init(&warps[warp], nullptr, warp_size(warp)));
	}
};

static thread_local block_state *our_block;
static thread_local unsigned int our_warp;

void __syncthreads()
{
	pthread_barrier_wait(&our_block->all);
}

void __syncwarp(unsigned int mask)
{
	CHECK(mask == (1ULL << our_block->warp_size(our_warp)) - 1);
	pthread_barrier_wait(&our_block->warps[our_warp]);
}

/* Unless they must run @together, the blocks take turns on one set of threads, the last first. */
static void run_kernel(const emulation::call &body, dim3 grid, dim3 block, bool together)
{
	std::vector<block_state> states(together ? volume(grid) : 1);
	std::vector<std::thread> threads;
	auto run = [&](unsigned int set, unsigned int thread) {
		emulation::is_kernel = true;
		our_block = &states[set];
		our_warp = thread / WARP;
		gridDim = grid;
		blockDim = block;
		threadIdx = place(thread, block);
		for (unsigned int done = set; done < volume(grid); done += states.size()) {
			if (done != set)
				pthread_barrier_wait(&our_block->between_blocks);
			blockIdx = place(volume(grid) - 1 - done, grid);
			body();
		}
	};

	for (unsigned int set = 0; set < states.size(); set++) {
		states[set].open(volume(block));
		for (unsigned int thread = 0; thread < volume(block); thread++)
			threads.emplace_back(run, set, thread);
	}
	for (std::thread &thread : threads)
		thread.join();
}

/* Streams are only ever used again, as the process may end while their kernels spin. */
struct emulated_stream {
	std::mutex lock;
	std::condition_variable changed;
	std::deque<emulation::call> queue;

	emulated_stream()
	{
		int device;

		CHECK(!cudaGetDevice(&device));
		std::thread(&emulated_stream::serve, this, device).detach();
	}
	void serve(int device)
	{
		std::unique_lock<std::mutex> held(lock);

		CHECK(!cudaSetDevice(device));
		for (;;) {
			changed.wait(held, [this] { return !queue.empty(); });
			emulation::call work = queue.front();

			held.unlock();
			work();
			held.lock();
			queue.pop_front();
			changed.notify_all();
		}
	}
	void add(const emulation::call &work)
	{
		std::lock_guard<std::mutex> held(lock);

		queue.push_back(work);
		changed.notify_all();
	}
};

static std::vector<cudaStream_t> streams, spare_streams;
static std::map<const void *, std::function<emulation::call(void **)>> binders;

static cudaStream_t or_default(cudaStream_t stream)
{
	static cudaStream_t standard;

	if (!stream && !standard)
		cudaStreamCreateWithFlags(&standard, 0);
	return stream ?: standard;
}

/* As in CUDA's runtime, a thread that has chosen no GPU gets the first. */
static cudaError_t checked(const std::function<CUresult()> &driver_call)
{
	CUcontext context = nullptr;
	CUresult err = cuInit(0) ?: cuCtxGetCurrent(&context);

	if (!err && !context)
		err = cudaSetDevice(0);
	return static_cast<cudaError_t>(err ?: driver_call());
}

static CUdeviceptr device_pointer(const void *address)
{
	return reinterpret_cast<CUdeviceptr>(address);
}

const char *cudaGetErrorString(cudaError_t err)
{
	const char *text;

	cuGetErrorString(err, &text);
	return text;
}

cudaError_t cudaGetLastError()
{
	return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
	return static_cast<cudaError_t>(cuInit(0) ?: cuDeviceGetCount(count));
}

cudaError_t cudaSetDevice(int device)
{
	CUcontext context = nullptr;

	return static_cast<cudaError_t>(cuInit(0)					   ?:
						cuDevicePrimaryCtxRetain(&context, device) ?:
						cuCtxSetCurrent(context));
}

cudaError_t cudaGetDevice(int *device)
{
	return checked([=] { return cuCtxGetDevice(device); });
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr, int)
{
	*value = PROCESSORS;
	return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned int)
{
	if (spare_streams.empty()) {
		streams.push_back(new emulated_stream);
		spare_streams.push_back(streams.back());
	}
	*stream = spare_streams.back();
	spare_streams.pop_back();
	return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
	spare_streams.push_back(stream);
	return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
	std::lock_guard<std::mutex> held(or_default(stream)->lock);

	return or_default(stream)->queue.empty() ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamSynchronize(cudaStream_t given)
{
	cudaStream_t stream = or_default(given);
	std::unique_lock<std::mutex> held(stream->lock);

	stream->changed.wait(held, [stream] { return stream->queue.empty(); });
	return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize()
{
	for (cudaStream_t stream : streams)
		cudaStreamSynchronize(stream);
	return cudaSuccess;
}

cudaError_t cudaMalloc(void **address, size_t bytes)
{
	return checked(
		[=] { return cuMemAlloc_v2(reinterpret_cast<CUdeviceptr *>(address), bytes); });
}

cudaError_t cudaFree(void *address)
{
	return checked([=] { return address ? cuMemFree_v2(device_pointer(address)) : 0; });
}

cudaError_t cudaMemcpy(void *dest, const void *source, size_t bytes, cudaMemcpyKind)
{
	cudaStreamSynchronize(nullptr);
	return checked(
		[=] { return cuMemcpy(device_pointer(dest), device_pointer(source), bytes); });
}

cudaError_t cudaMemcpyAsync(void *dest, const void *source, size_t bytes, cudaMemcpyKind,
			    cudaStream_t stream)
{
	or_default(stream)->add(
		[=] { CHECK(!cuMemcpy(device_pointer(dest), device_pointer(source), bytes)); });
	return cudaSuccess;
}

cudaError_t cudaHostRegister(void *address, size_t bytes, unsigned int flags)
{
	return checked([=] { return cuMemHostRegister_v2(address, bytes, flags); });
}

cudaError_t cudaHostUnregister(void *address)
{
	return checked([=] { return cuMemHostUnregister(address); });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *address)
{
	unsigned int type = 0;

	cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, device_pointer(address));
	attributes->type = static_cast<cudaMemoryType>(type);
	return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **there, void *address, unsigned int flags)
{
	return checked([=] {
		return cuMemHostGetDevicePointer_v2(reinterpret_cast<CUdeviceptr *>(there), address,
						    flags);
	});
}

void emulation::load_lazily(const void *kernel)
{
	static std::set<const void *> loaded;

	if (loaded.insert(kernel).second)
		cudaDeviceSynchronize();
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, const void *kernel)
{
	emulation::load_lazily(kernel);
	return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *, int, size_t)
{
	*blocks = BLOCKS_ON_EACH;
	return cudaSuccess;
}

cudaError_t emulation::launch(const call &thread, dim3 grid, dim3 block, cudaStream_t stream,
			      bool together)
{
	if (!volume(grid) || !volume(block) || volume(block) > MOST_THREADS)
		return cudaErrorInvalidConfiguration;
	or_default(stream)->add([=] { run_kernel(thread, grid, block, together); });
	return cudaSuccess;
}

void emulation::introduce(const void *kernel, std::function<call(void **)> binder)
{
	binders[kernel] = std::move(binder);
}

cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
					size_t, cudaStream_t stream)
{
	if (volume(grid) > PROCESSORS * BLOCKS_ON_EACH)
		return cudaErrorCooperativeLaunchTooLarge;
	return emulation::launch(binders.at(kernel)(arguments), grid, block, stream, true);
}
