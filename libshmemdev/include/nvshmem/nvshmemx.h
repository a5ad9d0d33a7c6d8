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

typedef struct {
	void *mpi_comm; /* the address of an MPI_Comm */
	shmemx_init_attr_t from_id;
} nvshmemx_init_attr_t;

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

/* clang-format off */
inline int nvshmemx_collective_launch(const void *kernel, dim3 grid, dim3 block, void **args,
	size_t shared, cudaStream_t stream)
{ return SHMEMDEV_NV::launch_together(__func__, kernel, grid, block, args, shared, stream); }
inline int nvshmemx_collective_launch_query_gridsize(const void *kernel, dim3 block, void **,
	size_t shared, int *gridsize)
{
	*gridsize = SHMEMDEV_NV::share_of(SHMEMDEV_NV::resident_blocks(__func__, kernel, block, shared));
	return NVSHMEMX_SUCCESS;
}

inline int nvshmemx_buffer_register(void *address, size_t bytes)
{ return SHMEMDEV_NV::register_buffer(address, bytes); }
inline int nvshmemx_buffer_unregister(void *address) { return SHMEMDEV_NV::unregister_buffer(address); }
inline void *nvshmemx_buffer_register_symmetric(void *buffer, size_t bytes, int)
{ return shmemx_gpu_attach(SHMEMDEV_NV::with_heap(__func__).space, buffer, bytes); }
inline int nvshmemx_buffer_unregister_symmetric(void *address, size_t)
{ return shmemx_gpu_detach(SHMEMDEV_NV::with_heap(__func__).space, address); }

/* For a cubin that nvcc has made of one file, without -rdc. Call it once the heap exists. */
inline int nvshmemx_cumodule_init(CUmodule module)
{
	return shmemx_gpu_set_variable(__func__, module, "shmemdev_gpu_state",
				       &SHMEMDEV_NV::host_state(__func__), sizeof(SHMEMDEV_NV::state)) ?
		NVSHMEMX_ERROR_INTERNAL : NVSHMEMX_SUCCESS;
}
inline int nvshmemx_cumodule_finalize(CUmodule) { return NVSHMEMX_SUCCESS; }

/* Multicast is not used. */
SHMEMDEV_ANYWHERE void *nvshmemx_mc_ptr(nvshmem_team_t, const void *) { return nullptr; }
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
inline void nvshmemx_quiet_on_stream(cudaStream_t) { SHMEMDEV_NV::started(__func__); }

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
