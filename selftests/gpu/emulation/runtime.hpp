/* SPDX-License-Identifier: MIT */
/*
 * CUDA's runtime for tests, on the test driver: each thread of a kernel is a thread of the CPU, and
 * each stream has one more. Such runs show that addresses, the sharing of work and the protocols are
 * right. They show nothing of a GPU's memory ordering, residency or speed.
 */
#ifndef SELFTESTS_RUNTIME_HPP
#define SELFTESTS_RUNTIME_HPP

#include <functional>
#include <stdint.h>
#include <string.h>
#include <tuple>
#include <utility>

#define EMULATED 1
#define __host__
#define __device__
#define __global__
#define __constant__
#define SHMEMDEV_BLOCK_THREADS 3
#ifdef __CUDACC__
/* nvcc settles this by compiling twice. */
#define SHMEMDEV_EITHER(in_kernel, on_host) (emulation::is_kernel ? (in_kernel) : (on_host))
#endif

enum cudaError_t {
	cudaSuccess = 0,
	cudaErrorInvalidValue = 1,
	cudaErrorInvalidConfiguration = 9,
	cudaErrorNotReady = 600,
	cudaErrorHostMemoryAlreadyRegistered = 712,
	cudaErrorCooperativeLaunchTooLarge = 720,
};

enum cudaMemcpyKind {
	cudaMemcpyDefault,
	cudaMemcpyHostToDevice,
};

enum cudaMemoryType {
	cudaMemoryTypeUnregistered,
	cudaMemoryTypeHost,
	cudaMemoryTypeDevice,
};

enum cudaDeviceAttr {
	cudaDevAttrMultiProcessorCount,
	cudaDevAttrHostNativeAtomicSupported,
};

enum {
	cudaStreamNonBlocking = 1,
	cudaHostRegisterPortable = 1,
	cudaHostRegisterMapped = 2,
};

struct cudaPointerAttributes {
	cudaMemoryType type;
};

struct cudaFuncAttributes {
};

struct dim3 {
	unsigned int x, y, z;

	constexpr dim3(unsigned int width = 1, unsigned int height = 1, unsigned int depth = 1)
	    : x(width), y(height), z(depth)
	{
	}
};

typedef struct emulated_stream *cudaStream_t;
typedef struct CUfunc_st *cudaFunction_t;

extern thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
void __syncwarp(unsigned int mask);

const char *cudaGetErrorString(cudaError_t err);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned int flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaMalloc(void **address, size_t bytes);
cudaError_t cudaFree(void *address);
cudaError_t cudaMemcpy(void *dest, const void *source, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void *dest, const void *source, size_t bytes, cudaMemcpyKind kind,
			    cudaStream_t stream);
cudaError_t cudaHostRegister(void *address, size_t bytes, unsigned int flags);
cudaError_t cudaHostUnregister(void *address);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *address);
cudaError_t cudaHostGetDevicePointer(void **there, void *address, unsigned int flags);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel);
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel,
							  int threads, size_t shared);
cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
					size_t shared, cudaStream_t stream);

namespace emulation
{

extern thread_local bool is_kernel;

/* Whether the driver has loaded all kernels of this file */
[[maybe_unused]] static bool file_is_loaded;
/* As CUDA may when it loads a kernel at its first launch, this waits for all that runs. */
void load_lazily(const void *kernel);

using call = std::function<void()>;

cudaError_t launch(const call &thread, dim3 grid, dim3 block, cudaStream_t stream, bool together);

template <typename... P, size_t... I>
call bind(void (*kernel)(P...), void **arguments, std::index_sequence<I...>)
{
	std::tuple<P...> copies(*static_cast<P *>(arguments[I])...);

	(void)arguments;
	return [=] { std::apply(kernel, copies); };
}

/* A cooperative launch gets an untyped pointer, so the kernel's type must have been told. */
void introduce(const void *kernel, std::function<call(void **)> binder);

template <typename... P> void introduce(void (*kernel)(P...))
{
	introduce(reinterpret_cast<const void *>(kernel), [kernel](void **arguments) {
		return emulation::bind(kernel, arguments, std::index_sequence_for<P...>());
	});
}

} // namespace emulation

static inline cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *)
{
	*function = reinterpret_cast<cudaFunction_t>(&emulation::file_is_loaded);
	return cudaSuccess;
}

template <typename T> cudaError_t cudaMalloc(T **address, size_t bytes)
{
	return cudaMalloc(reinterpret_cast<void **>(address), bytes);
}

template <typename... P>
static cudaError_t cudaLaunchKernel(void (*kernel)(P...), dim3 grid, dim3 block, void **arguments,
				    size_t, cudaStream_t stream)
{
	if (!emulation::file_is_loaded)
		emulation::load_lazily(reinterpret_cast<const void *>(kernel));
	return emulation::launch(
		emulation::bind(kernel, arguments, std::index_sequence_for<P...>()), grid, block,
		stream, false);
}

template <typename T> cudaError_t cudaMemcpyToSymbol(T &symbol, const void *source, size_t bytes)
{
	memcpy(&symbol, source, bytes);
	return cudaSuccess;
}

#endif
