/* SPDX-License-Identifier: MIT */
/*
 * CUDA kernels and streams on the symmetric heap. EXPERIMENTAL: this has not been run on a GPU.
 * It is all in headers, for nvcc; the library needs no CUDA. <nvshmem.h> offers much more.
 */
#ifndef SHMEMX_CUDA_CUH
#define SHMEMX_CUDA_CUH

#include <vector>

#include "shmemdev/cuda_lanes.hpp"
#include "shmemdev/cuda_range.hpp"

/**
 * typedef shmemx_cuda_heap_t - A symmetric range, of every PE on this host, that is registered with
 * the driver. Pass it to kernels by value. Its members are the library's.
 */
typedef shmemdev::view shmemx_cuda_heap_t;

namespace shmemdev
{

static __global__ void put_kernel(view heap, void *dest, const void *source, size_t bytes, int pe)
{
	copy(grid_lanes(), on_pe(heap, dest, pe), here(heap, source), bytes);
	system_fence();
}

static __global__ void get_kernel(view heap, void *dest, const void *source, size_t bytes, int pe)
{
	copy(grid_lanes(), here(heap, dest), on_pe(heap, source, pe), bytes);
}

static __global__ void signal_kernel(view heap, uint64_t *sig_addr, uint64_t value, int sig_op,
				     int pe)
{
	raise_signal(on_pe(heap, sig_addr, pe), value, sig_op);
}

static __global__ void wait_kernel(view heap, const uint64_t *sig_addr, int cmp, uint64_t value)
{
	await_signal(heap, "shmemx_cuda_signal_wait_until_on_stream", sig_addr, cmp, value);
}

/*
 * CUDA loads a kernel at its first launch, and may wait there for a kernel that waits for the new
 * one. Asking for its attributes loads it.
 */
static inline cudaError_t load_kernels()
{
	const void *const kernels[] = { reinterpret_cast<const void *>(put_kernel),
					reinterpret_cast<const void *>(get_kernel),
					reinterpret_cast<const void *>(signal_kernel),
					reinterpret_cast<const void *>(wait_kernel) };
	cudaFuncAttributes unused;
	cudaError_t err = cudaSuccess;

	for (const void *kernel : kernels)
		err = err ? err : cudaFuncGetAttributes(&unused, kernel);
	return err;
}

/* Lists load_kernels() of every file of the program, for shmemx_cuda_register(). */
struct kernel_file {
	cudaError_t (*load)();
	kernel_file *next;

	static kernel_file *&first()
	{
		static kernel_file *file;

		return file;
	}
	explicit kernel_file(cudaError_t (*function)()) : load(function), next(first())
	{
		first() = this;
	}
	~kernel_file()
	{
		kernel_file **link = &first();

		while (*link != this)
			link = &(*link)->next;
		*link = next;
	}
};

static kernel_file this_kernel_file(load_kernels);

/* The bus bounds a copy, so it leaves most of the GPU to the program. */
template <typename... Arguments>
static cudaError_t launch(void (*kernel)(Arguments...), size_t bytes, cudaStream_t stream,
			  Arguments... arguments)
{
	const size_t threads = 256, most_blocks = 16, blocks = bytes / (threads * 16) + 1;
	void *pointers[] = { &arguments... };

	return cudaLaunchKernel(kernel, dim3(blocks < most_blocks ? blocks : most_blocks),
				dim3(bytes ? threads : 1), pointers, 0, stream);
}

/* Undoes the registration of the first @count PEs. */
inline void close_view(view &heap, int count)
{
	for (int pe = 0; pe < count; pe++)
		if (heap.host_bases[pe])
			cudaHostUnregister(heap.host_bases[pe]);
	if (heap.reports.notes)
		cudaHostUnregister(heap.host_notes);
	shmemx_gpu_unwatch(heap.watcher);
	cudaFree(heap.device_bases);
	delete[] heap.host_bases;
	heap = view();
}

/* Counts in @count the PEs that it is done with. */
inline cudaError_t register_peers(const view &heap, int &count)
{
	for (; count < heap.npes; count++) {
		char *base = heap.host_bases[count];
		cudaError_t err =
			base ? cudaHostRegister(base, heap.bytes, cudaHostRegisterMapped) :
			       cudaSuccess;

		if (err)
			return err;
	}
	return cudaSuccess;
}

/* One more entry, of zeros, serves as the claims of the notes. */
inline cudaError_t upload_bases(view &heap)
{
	std::vector<void *> bases(heap.npes + 1);
	size_t bytes = bases.size() * sizeof(void *);
	cudaError_t err = cudaMalloc(&heap.device_bases, bytes);

	for (int pe = 0; !err && pe < heap.npes; pe++)
		if (heap.host_bases[pe])
			err = cudaHostGetDevicePointer(&bases[pe], heap.host_bases[pe], 0);
	if (!err)
		err = cudaMemcpy(heap.device_bases, bases.data(), bytes, cudaMemcpyHostToDevice);
	/* A copy from pageable memory may return early, and a non-blocking stream would not wait. */
	return err ? err : cudaStreamSynchronize(0);
}

/* Lets kernels report their mistakes and long waits. */
inline cudaError_t open_reports(const char *call, view &heap)
{
	static_assert(sizeof(gpu::note_claims) <= sizeof(void *), "see upload_bases()");
	void *notes = nullptr;
	cudaError_t err;

	heap.watcher = shmemx_gpu_watch(call, &heap.host_notes);
	err = cudaHostRegister(heap.host_notes, sizeof(*heap.host_notes), cudaHostRegisterMapped);
	if (err)
		return err;
	err = cudaHostGetDevicePointer(&notes, heap.host_notes, 0);
	heap.reports.notes = err ? heap.host_notes : static_cast<shmemx_gpu_notes *>(notes);
	heap.reports.claims = reinterpret_cast<gpu::note_claims *>(heap.device_bases + heap.npes);
	return err;
}

inline bool has_host_atomics()
{
	int device, value;

	return !cudaGetDevice(&device) &&
	       !cudaDeviceGetAttribute(&value, cudaDevAttrHostNativeAtomicSupported, device) &&
	       value;
}

} // namespace shmemdev

/**
 * DOC: Common arguments
 *
 * This interface is experimental. It is for an OpenSHMEM program whose heap is in host memory, and
 * needs nvcc. Kernels call the routines that are marked `__device__`, and the host calls the
 * others.
 *
 * @heap: The registration, from shmemx_cuda_register().
 * @dest: Where to write. For a put it is in the registered range, and on PE @pe.
 * @source: Where to read. For a get it is in the registered range, and on PE @pe.
 * @bytes: The length.
 * @pe: The other PE, which must be on this machine.
 * @sig_addr: A signal in the registered range: on PE @pe, or for a wait the caller's own.
 * @sig_value, @sig_op: SHMEM_SIGNAL_SET stores the value in the signal. SHMEM_SIGNAL_ADD adds it,
 *         and is refused unless the GPU has native atomics to host memory.
 * @cmp, @cmp_value: One of the SHMEM_CMP_ constants, and what to compare the signal with.
 */

/**
 * DOC: shmemx_cuda_register(3) - let CUDA kernels reach a range of the host's symmetric heap
 *
 * A registration covers the copies of all PEs of this machine. Registering also loads the kernels
 * behind the calls on streams, and starts a thread that reports the mistakes and long waits of
 * kernels.
 *
 * See: shmemx_cuda_putmem(), shmemx_cuda_putmem_on_stream(), nvshmem(3), docs/gpu.md
 */

/**
 * shmemx_cuda_register() - Let the current device reach a symmetric range. It is not collective.
 * @heap: Receives the registration.
 * @address: The start, in allocated memory that must not be freed while it is registered.
 * @bytes: The length. The range holds every remote buffer and signal that kernels will use.
 *
 * Return: cudaSuccess; or, after a line on stderr, the driver's error or cudaErrorInvalidValue.
 */
inline cudaError_t shmemx_cuda_register(shmemx_cuda_heap_t *heap, void *address, size_t bytes)
{
	bool symmetric = shmemdev::open_view(*heap, address, bytes);
	int count = 0;
	cudaError_t err =
		symmetric ? shmemdev::register_peers(*heap, count) : cudaErrorInvalidValue;

	if (!err)
		err = shmemdev::upload_bases(*heap);
	if (!err)
		err = shmemdev::open_reports(__func__, *heap);
	for (auto *file = shmemdev::kernel_file::first(); !err && file; file = file->next)
		err = file->load();
	if (!err) {
		heap->can_add = shmemdev::has_host_atomics();
		return cudaSuccess;
	}
	fprintf(stderr, "shmemdev: PE %d: %s: cannot register the %zu bytes at %p: %s\n", heap->me,
		__func__, bytes, address,
		symmetric ? cudaGetErrorString(err) : "they are not symmetric");
	shmemdev::close_view(*heap, count);
	return err;
}

/**
 * shmemx_cuda_unregister() - End a registration, once no kernel or stream uses it.
 * @heap: The registration.
 */
inline void shmemx_cuda_unregister(shmemx_cuda_heap_t *heap)
{
	shmemdev::close_view(*heap, heap->npes);
}

/**
 * DOC: shmemx_cuda_putmem(3) - put, get and signal on the host's heap, from a CUDA kernel
 *
 * Routines: shmemx_cuda_{putmem,getmem,putmem_signal,signal_wait_until,fence,quiet}[_warp,_block]
 *
 * One thread calls a plain name. With `_warp` or `_block`, all threads of one call with the same
 * arguments, and share the work.
 *
 * `putmem` and `getmem` copy by loads and stores. `putmem_signal` then updates the signal, and a PE
 * that sees the signal also sees the data. `signal_wait_until` spins until the comparison holds.
 * `fence` and `quiet` are the same: a memory fence of system scope.
 *
 * Symmetric addresses are the host's: a kernel passes them to these calls, and must not dereference
 * them. A local buffer is in device memory or in the registered range.
 *
 * Return: `signal_wait_until` returns the value that has ended the wait. In a warp or a block only
 * the first thread gets it, and the others get 0.
 *
 * Completion: A get is complete on return. After a put, @source may be changed, and the data has
 * arrived once `quiet` has returned.
 *
 * Errors: A bad argument, or a PE on another machine, ends the job. A wait obeys SHMEMDEV_TIMEOUT.
 *
 * See: shmemx_cuda_register(), shmemx_cuda_putmem_on_stream(), docs/gpu.md
 */

/* clang-format off */
#define SHMEMDEV_CUDA_SCOPE(S, lanes) \
	__device__ inline void shmemx_cuda_putmem##S(const shmemx_cuda_heap_t &heap, void *dest, \
		const void *source, size_t bytes, int pe) \
	{ shmemdev::put(lanes, heap, __func__, dest, source, bytes, pe); } \
	__device__ inline void shmemx_cuda_getmem##S(const shmemx_cuda_heap_t &heap, void *dest, \
		const void *source, size_t bytes, int pe) \
	{ shmemdev::get(lanes, heap, __func__, dest, source, bytes, pe); } \
	__device__ inline void shmemx_cuda_putmem_signal##S(const shmemx_cuda_heap_t &heap, \
		void *dest, const void *source, size_t bytes, uint64_t *sig_addr, \
		uint64_t sig_value, int sig_op, int pe) \
	{ shmemdev::put_signal(lanes, heap, __func__, dest, source, bytes, sig_addr, sig_value, \
			       sig_op, pe); } \
	__device__ inline uint64_t shmemx_cuda_signal_wait_until##S(const shmemx_cuda_heap_t &heap, \
		uint64_t *sig_addr, int cmp, uint64_t cmp_value) \
	{ return shmemdev::wait(lanes, heap, __func__, sig_addr, cmp, cmp_value); } \
	__device__ inline void shmemx_cuda_fence##S() { shmemdev::quiet(lanes); } \
	__device__ inline void shmemx_cuda_quiet##S() { shmemdev::quiet(lanes); }

SHMEMDEV_CUDA_SCOPE(, shmemdev::thread_lanes())
SHMEMDEV_CUDA_SCOPE(_warp, shmemdev::warp_lanes())
SHMEMDEV_CUDA_SCOPE(_block, shmemdev::block_lanes())
/* clang-format on */

/**
 * DOC: shmemx_cuda_on_stream(3) - put, get and signal on the host's heap, on a CUDA stream
 *
 * Routines: shmemx_cuda_{putmem,getmem,putmem_signal,signal_op,signal_wait_until}_on_stream
 *
 * @stream: The CUDA stream that does the work when it gets there.
 *
 * Each launches kernels on @stream, and returns without waiting for them. They do what
 * shmemx_cuda_putmem() and its kin do, with the same buffers. `signal_op` only updates the signal.
 * The routines are static, as each translation unit has its own kernels.
 *
 * Return: cudaSuccess, or the error of a launch.
 *
 * Completion: The work is complete before the stream's next work starts.
 *
 * Errors: A bad argument, or a PE on another machine, ends the job at once. A wait obeys
 * SHMEMDEV_TIMEOUT.
 *
 * See: shmemx_cuda_register(), docs/gpu.md
 */

static inline cudaError_t shmemx_cuda_putmem_on_stream(const shmemx_cuda_heap_t &heap, void *dest,
						       const void *source, size_t bytes, int pe,
						       cudaStream_t stream)
{
	shmemdev::check_transfer(heap, __func__, dest, source, bytes, pe);
	return shmemdev::launch(shmemdev::put_kernel, bytes, stream, heap, dest, source, bytes, pe);
}

static inline cudaError_t shmemx_cuda_getmem_on_stream(const shmemx_cuda_heap_t &heap, void *dest,
						       const void *source, size_t bytes, int pe,
						       cudaStream_t stream)
{
	shmemdev::check_transfer(heap, __func__, source, dest, bytes, pe);
	return shmemdev::launch(shmemdev::get_kernel, bytes, stream, heap, dest, source, bytes, pe);
}

static inline cudaError_t shmemx_cuda_signal_op_on_stream(const shmemx_cuda_heap_t &heap,
							  uint64_t *sig_addr, uint64_t sig_value,
							  int sig_op, int pe, cudaStream_t stream)
{
	shmemdev::check_signal(heap, __func__, sig_addr, sig_op, pe);
	return shmemdev::launch(shmemdev::signal_kernel, 0, stream, heap, sig_addr, sig_value,
				sig_op, pe);
}

static inline cudaError_t shmemx_cuda_putmem_signal_on_stream(const shmemx_cuda_heap_t &heap,
							      void *dest, const void *source,
							      size_t bytes, uint64_t *sig_addr,
							      uint64_t sig_value, int sig_op,
							      int pe, cudaStream_t stream)
{
	cudaError_t err;

	shmemdev::check_transfer(heap, __func__, dest, source, bytes, pe);
	shmemdev::check_signal(heap, __func__, sig_addr, sig_op, pe);
	err = shmemx_cuda_putmem_on_stream(heap, dest, source, bytes, pe, stream);
	return err ? err :
		     shmemx_cuda_signal_op_on_stream(heap, sig_addr, sig_value, sig_op, pe, stream);
}

static inline cudaError_t shmemx_cuda_signal_wait_until_on_stream(const shmemx_cuda_heap_t &heap,
								  const uint64_t *sig_addr, int cmp,
								  uint64_t cmp_value,
								  cudaStream_t stream)
{
	shmemdev::check_wait(heap, __func__, sig_addr, cmp);
	return shmemdev::launch(shmemdev::wait_kernel, 0, stream, heap, sig_addr, cmp, cmp_value);
}

#endif
