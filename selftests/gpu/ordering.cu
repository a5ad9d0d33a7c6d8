// SPDX-License-Identifier: MIT
/* One kernel for each routine that orders memory. It is only compiled, for its PTX. */
#include <nvshmem.h>
#include <nvshmemx.h>
#include <shmemx_cuda.cuh>

/* clang-format off */
#define KERNEL(name, statement) \
	extern "C" __global__ void name(uint64_t *w, char *d, size_t n, shmemx_cuda_heap_t h) { statement; }
#define SIGNALS(name, call, ...) \
	KERNEL(signals_##name##_set, call(__VA_ARGS__, w, 1, NVSHMEM_SIGNAL_SET, 1)) \
	KERNEL(signals_##name##_add, call(__VA_ARGS__, w, 1, NVSHMEM_SIGNAL_ADD, 1))

KERNEL(signals_alone_set, nvshmemx_signal_op(w, 1, NVSHMEM_SIGNAL_SET, 1))
KERNEL(signals_alone_add, nvshmemx_signal_op(w, 1, NVSHMEM_SIGNAL_ADD, 1))
SIGNALS(thread, nvshmem_putmem_signal, d, d + n, n)
SIGNALS(warp, nvshmemx_putmem_signal_nbi_warp, d, d + n, n)
SIGNALS(block, nvshmemx_putmem_signal_block, d, d + n, n)
SIGNALS(registered, shmemx_cuda_putmem_signal_block, h, d, d + n, n)

KERNEL(waits_signal, nvshmem_signal_wait_until(w, NVSHMEM_CMP_EQ, 1))
KERNEL(waits_fetch, *d = nvshmem_signal_fetch(w))
KERNEL(waits_short, nvshmem_short_wait_until(reinterpret_cast<short *>(w), NVSHMEM_CMP_EQ, 1))
KERNEL(waits_int, *d = nvshmem_int_test(reinterpret_cast<int *>(w), NVSHMEM_CMP_EQ, 1))
KERNEL(waits_all, nvshmem_uint64_wait_until_all(w, n, nullptr, NVSHMEM_CMP_EQ, 1))
KERNEL(waits_any, *d = nvshmem_uint64_wait_until_any(w, n, nullptr, NVSHMEM_CMP_EQ, 1))
KERNEL(waits_some, *d = nvshmem_uint64_test_some(w, n, w + n, nullptr, NVSHMEM_CMP_EQ, 1))
KERNEL(waits_registered, shmemx_cuda_signal_wait_until_warp(h, w, SHMEM_CMP_EQ, 1))

KERNEL(fences_fence, nvshmem_fence())
KERNEL(fences_quiet, nvshmem_quiet())
KERNEL(fences_registered, shmemx_cuda_quiet_block())

KERNEL(meets_thread, nvshmem_barrier_all())
KERNEL(meets_warp, nvshmemx_sync_all_warp())
KERNEL(meets_block, nvshmemx_barrier_block(NVSHMEM_TEAM_WORLD))

KERNEL(atomics_add, nvshmem_uint64_atomic_add(w, 1, 1))
KERNEL(atomics_swap, *d = nvshmem_float_atomic_swap(reinterpret_cast<float *>(w), 1, 1))
KERNEL(atomics_compare, *d = nvshmem_uint64_atomic_compare_swap(w, 1, 2, 1))
KERNEL(atomics_xor, *d = nvshmem_uint64_atomic_fetch_xor(w, 1, 1))
/* clang-format on */
