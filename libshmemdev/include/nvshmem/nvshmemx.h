/* SPDX-License-Identifier: MIT */
/* NVSHMEM's extensions: other starts, warps and blocks, streams and launches. See <nvshmem.h>. */
#include "nvshmem.h"

#ifndef SHMEMDEV_NVSHMEMX_H
#define SHMEMDEV_NVSHMEMX_H

enum {
	NVSHMEMX_TEAM_NODE = shmemdev::gpu::TEAM_NODE,
	NVSHMEMX_TEAM_SAME_MYPE_NODE = shmemdev::gpu::TEAM_SAME_RANK
};

enum {
	NVSHMEMX_INIT_WITH_MPI_COMM = 1 << 1,
	NVSHMEMX_INIT_WITH_SHMEM = 1 << 2,
	NVSHMEMX_INIT_WITH_UNIQUEID = 1 << 3
};

enum {
	NVSHMEM_STATUS_NOT_INITIALIZED,
	NVSHMEM_STATUS_IS_BOOTSTRAPPED,
	NVSHMEM_STATUS_IS_INITIALIZED
};

enum {
	NVSHMEMX_SUCCESS,
	NVSHMEMX_ERROR_INVALID_VALUE,
	NVSHMEMX_ERROR_INTERNAL
};

/* It is not documented, but NVSHMEM's performance tests count on it. */
#define NVSHMEMI_ERROR_PRINT(...) ((void)fprintf(stderr, __VA_ARGS__))

typedef shmemx_uniqueid_t nvshmemx_uniqueid_t;

/**
 * typedef nvshmemx_init_attr_t - How to start. Initialise it with NVSHMEMX_INIT_ATTR_INITIALIZER.
 * @mpi_comm: The address of an MPI_Comm.
 * @from_id: nvshmemx_set_attr_uniqueid_args() fills it in.
 */
typedef struct {
	void *mpi_comm;
	shmemx_init_attr_t from_id;
} nvshmemx_init_attr_t;

/**
 * DOC: nvshmemx_init_attr(3) - start an NVSHMEM job from OpenSHMEM, MPI or a unique id
 *
 * See: nvshmem(3), nvshmem_init(), docs/gpu.md
 */

/**
 * nvshmemx_init_attr() - Start as nvshmem_init() does, with a choice of how the PEs find each
 * other.
 * @flags: 0, or one of those constants.
 * @attr: What that way needs. With 0 or NVSHMEMX_INIT_WITH_SHMEM, it may be NULL.
 *
 * - With 0 or NVSHMEMX_INIT_WITH_SHMEM, the job is that of shmem_init().
 * - With NVSHMEMX_INIT_WITH_MPI_COMM, the PEs are the ranks of a communicator of Open MPI, or of an
 *   MPI with MPICH's ABI.
 * - With NVSHMEMX_INIT_WITH_UNIQUEID, they are the processes of one machine that have the same id.
 *
 * Return: 0.
 *
 * Errors: The job ends if @flags is anything else, or @attr lacks what it needs.
 */

/**
 * nvshmemx_get_uniqueid(), nvshmemx_set_attr_uniqueid_args() - Prepare a start from an id. One PE
 * makes the id, and sends its bytes to the others by any means. Each then fills in its @attr.
 * @id: The id, which must last until nvshmemx_init_attr().
 * @rank: The caller's number in the job, from 0.
 * @nranks: The number of PEs.
 *
 * Return: 0.
 */

/**
 * nvshmemx_init_status() - Tell how far the start has come.
 *
 * Return: NVSHMEM_STATUS_NOT_INITIALIZED outside a job, NVSHMEM_STATUS_IS_BOOTSTRAPPED in a job
 * that has no heap yet, and NVSHMEM_STATUS_IS_INITIALIZED once it has one.
 */

/* clang-format off */
#define NVSHMEMX_UNIQUEID_INITIALIZER {}
#define NVSHMEMX_INIT_ATTR_INITIALIZER {}

inline int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t *id) { return SHMEMDEV_NV::make_id(__func__, id); }
inline int nvshmemx_set_attr_uniqueid_args(int rank, int nranks, const nvshmemx_uniqueid_t *id,
	nvshmemx_init_attr_t *attr)
{ return shmemx_set_attr_uniqueid_args(rank, nranks, id, &attr->from_id); }
/* clang-format on */

inline int nvshmemx_init_attr(unsigned int flags, nvshmemx_init_attr_t *attr)
{
	if (!flags || flags == NVSHMEMX_INIT_WITH_SHMEM)
		return SHMEMDEV_NV::start(__func__, 0, nullptr);
	if (attr && flags == NVSHMEMX_INIT_WITH_MPI_COMM)
		return SHMEMDEV_NV::start_from_mpi(__func__, attr->mpi_comm);
	if (attr && flags == NVSHMEMX_INIT_WITH_UNIQUEID)
		return SHMEMDEV_NV::start_from_id(__func__, attr->from_id.id, attr->from_id.rank,
						  attr->from_id.nranks);
	SHMEMDEV_NV::refuse(__func__,
			    attr ? "the flags %p are not one way to start" : "attr is NULL", flags);
	return NVSHMEMX_ERROR_INVALID_VALUE;
}

inline int nvshmemx_init_status(void)
{
	return !SHMEMDEV_NV::host().starts	 ? NVSHMEM_STATUS_NOT_INITIALIZED :
	       !SHMEMDEV_NV::host().kernels.npes ? NVSHMEM_STATUS_IS_BOOTSTRAPPED :
						   NVSHMEM_STATUS_IS_INITIALIZED;
}

namespace shmemdev
{
namespace gpu
{
namespace on_stream
{

inline void move(const char *call, cudaStream_t stream, const transfer &t)
{
	move_on_stream(call, t, stream);
}

inline void move_and_signal(const char *call, cudaStream_t stream, const transfer &t,
			    const signal_update &update)
{
	move_on_stream(call, t, stream);
	signal_on_stream(call, update, t.pe, stream);
}

inline int run_collective(const char *call, cudaStream_t stream, const collective &c)
{
	return submit_collective(call, c, &stream);
}

template <typename Type>
inline void store(const char *call, cudaStream_t stream, Type *dest, Type value, int pe)
{
	store_on_stream(call, dest, sizeof(Type), bits_of(value), pe, stream);
}

template <typename Type>
inline Type load(const char *call, cudaStream_t stream, const Type *source, int pe)
{
	return from_bits<Type>(load_on_stream(call, source, sizeof(Type), pe, stream));
}

} // namespace on_stream
} // namespace gpu
} // namespace shmemdev

/**
 * DOC: nvshmemx_collective_launch(3) - launch a kernel whose blocks all run at the same time
 *
 * Routines: nvshmemx_collective_launch[_query_gridsize]
 *
 * @kernel: The kernel's function.
 * @grid: The blocks. If all three dimensions are 0, there are as many as the query gives.
 * @block: The threads of each block.
 * @args: The address of each of the kernel's arguments. The query ignores it.
 * @shared: The bytes of dynamic shared memory for each block.
 * @gridsize: Receives the number of blocks that the GPU can hold at once, divided among the PEs
 *            that share it.
 *
 * This is CUDA's cooperative launch, so one block can wait for another without keeping it from
 * running. The call waits neither for the kernel nor for other PEs. But if there is no heap yet,
 * either routine makes it, and then all PEs must be calling.
 *
 * Return: 0.
 *
 * Errors: The job ends if the GPU cannot hold the whole grid at once, or the launch fails.
 *
 * See: nvshmem(3), nvshmem_wait_until(3), docs/gpu.md
 */

/* clang-format off */
inline int nvshmemx_collective_launch(const void *kernel, dim3 grid, dim3 block, void **args,
	size_t shared, cudaStream_t stream)
{ return SHMEMDEV_NV::launch_together(__func__, kernel, grid, block, args, shared, stream); }
inline int nvshmemx_collective_launch_query_gridsize(const void *kernel, dim3 block, void ** /* args */,
	size_t shared, int *gridsize)
{
	*gridsize = SHMEMDEV_NV::share_of(SHMEMDEV_NV::resident_blocks(__func__, kernel, block, shared));
	return NVSHMEMX_SUCCESS;
}

/**
 * DOC: nvshmemx_buffer_register(3) - use the program's own memory in NVSHMEM's transfers
 *
 * See: nvshmem(3), nvshmem_malloc(), shmemx_gpu_attach(), docs/gpu.md
 */

/**
 * nvshmemx_buffer_[un]register() - Start or end the use of a local buffer. No other PE takes part.
 * @address, @bytes: The buffer.
 *
 * Pageable memory is registered with CUDA, so that kernels can address it. Other memory needs
 * nothing, and is only noted.
 *
 * Return: 0; or non-zero if CUDA refuses, or there is no registration at @address to end.
 */

/**
 * nvshmemx_buffer_[un]register_symmetric() - Add a buffer of each PE to the heap, or take it out.
 * All PEs call.
 * @buffer, @bytes: All of one allocation from CUDA's `cuMemCreate`, which can be exported as a file
 *         descriptor. Its length is the same on all PEs. `unregister` ignores @bytes.
 * @flags: It is ignored.
 * @address: What `register` has returned.
 *
 * Return: `register` returns a second, symmetric address of the buffer; or NULL on all PEs, as when
 * the heap has fallen back to host memory. `unregister` returns 0.
 */

inline int nvshmemx_buffer_register(void *address, size_t bytes)
{ return SHMEMDEV_NV::register_buffer(address, bytes); }
inline int nvshmemx_buffer_unregister(void *address) { return SHMEMDEV_NV::unregister_buffer(address); }
inline void *nvshmemx_buffer_register_symmetric(void *buffer, size_t bytes, int /* flags */)
{ return shmemx_gpu_attach(SHMEMDEV_NV::with_heap(__func__).space, buffer, bytes); }
inline int nvshmemx_buffer_unregister_symmetric(void *address, size_t /* bytes */)
{ return shmemx_gpu_detach(SHMEMDEV_NV::with_heap(__func__).space, address); }

/**
 * DOC: nvshmemx_cumodule_init(3) - let the kernels of a loaded cubin use the heap
 *
 * Routines: nvshmemx_cumodule_{init,finalize}
 *
 * @module: A cubin that nvcc has made, without -rdc, of one file that includes <nvshmem.h>.
 *
 * `init` tells the module's kernels where the heap is. Call it once the heap exists, and before
 * they run. `finalize` does nothing.
 *
 * Return: NVSHMEMX_SUCCESS; or NVSHMEMX_ERROR_INTERNAL if `init` cannot set the library's variable
 * in the module.
 *
 * See: nvshmem(3), docs/gpu.md
 */

inline int nvshmemx_cumodule_init(CUmodule module)
{
	return shmemx_gpu_set_variable(__func__, module, "shmemdev_gpu_state",
				       &SHMEMDEV_NV::host_state(__func__), sizeof(SHMEMDEV_NV::state)) ?
		NVSHMEMX_ERROR_INTERNAL : NVSHMEMX_SUCCESS;
}
inline int nvshmemx_cumodule_finalize(CUmodule /* module */) { return NVSHMEMX_SUCCESS; }

/**
 * DOC: nvshmemx_mc_ptr(3) - ask for a multicast address, of which there are none
 *
 * Routines: nvshmemx_mc_ptr
 *
 * @team, @address: They are ignored.
 *
 * Multicast is not used, so a program must take its path for GPUs that lack it.
 *
 * Return: NULL.
 *
 * See: nvshmem(3), nvshmem_ptr(), docs/gpu.md
 */

SHMEMDEV_ANYWHERE void *nvshmemx_mc_ptr(nvshmem_team_t /* team */, const void * /* address */)
{ return nullptr; }

/* The pages of the routines from here on are in nvshmem.h, with those of their plain forms. */

SHMEMDEV_ANYWHERE void nvshmemx_signal_op(uint64_t *sig_addr, uint64_t signal, int sig_op, int pe)
{ SHMEMDEV_NV::either::signal(__func__, SHMEMDEV_NV_SIGNAL, pe); }

/* On streams */

#define SHMEMDEV_NV_ON_STREAM(R, name, params, verb, ...) \
	inline R nvshmemx_##name##_on_stream(SHMEMDEV_LIST params, cudaStream_t stream) \
	{ return SHMEMDEV_NV::on_stream::verb(__func__, stream, __VA_ARGS__); }
#define SHMEMDEV_NV_STREAM_WAITS(unused, N, T) \
	inline void nvshmemx_##N##wait_until_on_stream(T *ivars, int cmp, T value, cudaStream_t stream) \
	{ SHMEMDEV_NV::wait_on_stream(__func__, SHMEMDEV_NV_UNTIL(T, 1, nullptr, value, nullptr), stream); } \
	inline void nvshmemx_##N##wait_until_all_on_stream(T *ivars, size_t nelems, const int *status, \
		int cmp, T value, cudaStream_t stream) \
	{ SHMEMDEV_NV::wait_on_stream(__func__, SHMEMDEV_NV_UNTIL(T, nelems, status, value, nullptr), stream); } \
	inline void nvshmemx_##N##wait_until_all_vector_on_stream(T *ivars, size_t nelems, \
		const int *status, int cmp, const T *values, cudaStream_t stream) \
	{ SHMEMDEV_NV::wait_on_stream(__func__, SHMEMDEV_NV_UNTIL(T, nelems, status, 0, values), stream); }

SHMEMDEV_NV_FORM(SHMEMDEV_NV_ON_STREAM)
SHMEMDEV_NV_TYPES(SHMEMDEV_NV_SCALARS, SHMEMDEV_NV_ON_STREAM)
SHMEMDEV_NV_WAIT_TYPES(SHMEMDEV_NV_STREAM_WAITS, )

inline void nvshmemx_signal_op_on_stream(uint64_t *sig_addr, uint64_t signal, int sig_op, int pe,
	cudaStream_t stream)
{ SHMEMDEV_NV::signal_on_stream(__func__, SHMEMDEV_NV_SIGNAL, pe, stream); }
inline void nvshmemx_signal_wait_until_on_stream(uint64_t *ivars, int cmp, uint64_t value,
	cudaStream_t stream)
{ SHMEMDEV_NV::wait_on_stream(__func__, SHMEMDEV_NV_UNTIL(uint64_t, 1, nullptr, value, nullptr), stream); }
inline void nvshmemx_barrier_all_on_stream(cudaStream_t stream)
{ SHMEMDEV_NV::submit_collective(__func__, SHMEMDEV_NV::sync_of(NVSHMEM_TEAM_WORLD), &stream); }
inline void nvshmemx_sync_all_on_stream(cudaStream_t stream)
{ SHMEMDEV_NV::submit_collective(__func__, SHMEMDEV_NV::sync_of(NVSHMEM_TEAM_WORLD), &stream); }
/* A stream completes each copy and kernel before it starts the next. */
inline void nvshmemx_quiet_on_stream(cudaStream_t /* stream */) { SHMEMDEV_NV::started(__func__); }

/* By all threads of a warp or a block, with the same arguments */
#ifdef __CUDACC__

#define SHMEMDEV_NV_BY_WARP(R, name, params, verb, ...) \
	__device__ inline R nvshmemx_##name##_warp params \
	{ return SHMEMDEV_NV::verb(shmemdev::warp_lanes(), __func__, __VA_ARGS__); }
#define SHMEMDEV_NV_BY_BLOCK(R, name, params, verb, ...) \
	__device__ inline R nvshmemx_##name##_block params \
	{ return SHMEMDEV_NV::verb(shmemdev::block_lanes(), __func__, __VA_ARGS__); }
#define SHMEMDEV_NV_WORLD_SYNC(name, lanes) \
	__device__ inline void nvshmemx_##name(void) \
	{ SHMEMDEV_NV::run_collective(shmemdev::lanes(), __func__, SHMEMDEV_NV::sync_of(NVSHMEM_TEAM_WORLD)); }

SHMEMDEV_NV_FORM(SHMEMDEV_NV_BY_WARP)
SHMEMDEV_NV_FORM(SHMEMDEV_NV_BY_BLOCK)
SHMEMDEV_NV_WORLD_SYNC(barrier_all_warp, warp_lanes)
SHMEMDEV_NV_WORLD_SYNC(barrier_all_block, block_lanes)
SHMEMDEV_NV_WORLD_SYNC(sync_all_warp, warp_lanes)
SHMEMDEV_NV_WORLD_SYNC(sync_all_block, block_lanes)

#endif
/* clang-format on */

#endif
