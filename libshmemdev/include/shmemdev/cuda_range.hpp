/* SPDX-License-Identifier: MIT */
/*
 * The addresses of <shmemx_cuda.cuh>, whose kernels work on a registered range of the heap in host
 * memory. Include that, not this file, which needs no CUDA so that CPU threads can test it.
 */
#ifndef SHMEMDEV_CUDA_RANGE_HPP
#define SHMEMDEV_CUDA_RANGE_HPP

#include "gpu_reports.hpp"

namespace shmemdev
{

/* One symmetric range on every PE. A table has NULL for a PE on another host. */
struct view {
	const char *start; /* as the program names it */
	size_t bytes;
	char **host_bases;
	char **device_bases;
	int me, npes;
	bool can_add; /* the lanes' atomics are atomic against the CPUs' */
	const char *host_heap; /* all of the PE's heap, of which lanes can reach only the range */
	size_t host_heap_bytes;
	gpu::reporter reports; /* with the lanes' addresses */
	shmemx_gpu_notes *host_notes;
	void *watcher;
};

SHMEMDEV_ANYWHERE char *base_of(const view &heap, int pe)
{
	return SHMEMDEV_EITHER(heap.device_bases[pe], heap.host_bases[pe]);
}

/* Ends the job. @text is as in struct shmemx_gpu_note. */
SHMEMDEV_ANYWHERE void refuse_on(const view &heap, const char *call, const char *text, uint64_t a,
				 uint64_t b = 0)
{
	(void)heap;
	SHMEMDEV_EITHER(gpu::end_job(heap.reports, SHMEMX_GPU_FAULT, call, text, a, b, 0),
			shmemx_gpu_fail(call, text, a, b, 0));
}

/* Returns false if the range is not symmetric. The caller deletes @host_bases. */
inline bool open_view(view &heap, const void *address, size_t bytes)
{
	const char *start = static_cast<const char *>(address);
	int me = shmem_my_pe(), npes = shmem_n_pes();
	uintptr_t first = reinterpret_cast<uintptr_t>(shmem_ptr(start, me));
	uintptr_t last = reinterpret_cast<uintptr_t>(shmem_ptr(start + (bytes - 1), me));

	heap = view();
	heap.start = start;
	heap.me = me;
	if (!bytes || !first || last < first || last - first != bytes - 1)
		return false;
	heap.bytes = bytes;
	heap.npes = npes;
	heap.host_heap = static_cast<char *>(shmemx_gpu_host_heap(&heap.host_heap_bytes));
	heap.host_bases = new char *[npes];
	for (int pe = 0; pe < npes; pe++)
		heap.host_bases[pe] = static_cast<char *>(shmem_ptr(start, pe));
	return true;
}

SHMEMDEV_ANYWHERE size_t offset_of(const view &heap, const void *address)
{
	return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(heap.start);
}

SHMEMDEV_ANYWHERE void check_remote(const view &heap, const char *call, const void *address,
				    size_t bytes, int pe)
{
	size_t offset = offset_of(heap, address);

	if (pe < 0 || pe >= heap.npes)
		refuse_on(heap, call, "PE %d is out of range (the heap is registered for %d)", pe,
			  heap.npes);
	else if (!base_of(heap, pe))
		refuse_on(
			heap, call,
			"PE %d is on another host, which a kernel cannot reach; use shmemx_putmem_on_stream",
			pe);
	else if (bytes && (offset >= heap.bytes || bytes > heap.bytes - offset))
		refuse_on(heap, call, "the %u bytes at %p are not in the registered range", bytes,
			  address_of(address));
}

SHMEMDEV_ANYWHERE void check_transfer(const view &heap, const char *call, const void *remote,
				      const void *local, size_t bytes, int pe)
{
	size_t in_heap =
		reinterpret_cast<uintptr_t>(local) - reinterpret_cast<uintptr_t>(heap.host_heap);

	check_remote(heap, call, remote, bytes, pe);
	if (offset_of(heap, local) < heap.bytes || in_heap < heap.host_heap_bytes)
		check_remote(heap, call, local, bytes, heap.me);
}

SHMEMDEV_ANYWHERE void check_word(const view &heap, const char *call, const uint64_t *word, int pe)
{
	check_remote(heap, call, word, sizeof(*word), pe);
	if (reinterpret_cast<uintptr_t>(word) % sizeof(*word))
		refuse_on(heap, call, "the signal at %p is not aligned to 8 bytes",
			  address_of(word));
}

SHMEMDEV_ANYWHERE void check_signal(const view &heap, const char *call, const uint64_t *sig_addr,
				    int sig_op, int pe)
{
	check_word(heap, call, sig_addr, pe);
	if (sig_op != SHMEM_SIGNAL_SET && sig_op != SHMEM_SIGNAL_ADD)
		refuse_on(heap, call, "sig_op is %d, not SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD",
			  sig_op);
	else if (sig_op == SHMEM_SIGNAL_ADD && !heap.can_add)
		refuse_on(
			heap, call,
			"this GPU cannot add atomically to the signal at %p in host memory; use SHMEM_SIGNAL_SET",
			address_of(sig_addr));
}

SHMEMDEV_ANYWHERE void check_wait(const view &heap, const char *call, const uint64_t *sig_addr,
				  int cmp)
{
	check_word(heap, call, sig_addr, heap.me);
	if (cmp < SHMEM_CMP_LT || cmp > SHMEM_CMP_GE)
		refuse_on(heap, call, "%d is not one of the SHMEM_CMP_ constants", cmp);
}

/* These two take addresses that have been checked. */
template <typename T> SHMEMDEV_ANYWHERE T *on_pe(const view &heap, T *address, int pe)
{
	return static_cast<T *>(static_cast<void *>(base_of(heap, pe) + offset_of(heap, address)));
}

/* A local buffer is either in the range, or in memory that the lanes can address as it is. */
template <typename T> SHMEMDEV_ANYWHERE T *here(const view &heap, T *address)
{
	return offset_of(heap, address) < heap.bytes ? on_pe(heap, address, heap.me) : address;
}

SHMEMDEV_IN_KERNEL uint64_t await_signal(const view &heap, const char *call,
					 const uint64_t *sig_addr, int cmp, uint64_t value)
{
	return gpu::await_word(heap.reports, call, on_pe(heap, sig_addr, heap.me), sig_addr,
			       sizeof(*sig_addr), false, cmp, value);
}

/*
 * The operations. Lane 0 checks for all, so that an error is printed once. The first sync lets any
 * lane have written the source, and the last lets any reuse it, or read the destination.
 */

template <typename Lanes>
SHMEMDEV_IN_KERNEL void put(const Lanes &lanes, const view &heap, const char *call, void *dest,
			    const void *source, size_t bytes, int pe)
{
	if (lanes.rank() == 0)
		check_transfer(heap, call, dest, source, bytes, pe);
	lanes.sync();
	copy(lanes, on_pe(heap, dest, pe), here(heap, source), bytes);
	lanes.sync();
}

template <typename Lanes>
SHMEMDEV_IN_KERNEL void get(const Lanes &lanes, const view &heap, const char *call, void *dest,
			    const void *source, size_t bytes, int pe)
{
	if (lanes.rank() == 0)
		check_transfer(heap, call, source, dest, bytes, pe);
	lanes.sync();
	copy(lanes, here(heap, dest), on_pe(heap, source, pe), bytes);
	lanes.sync();
}

template <typename Lanes>
SHMEMDEV_IN_KERNEL void put_signal(const Lanes &lanes, const view &heap, const char *call,
				   void *dest, const void *source, size_t bytes, uint64_t *sig_addr,
				   uint64_t value, int sig_op, int pe)
{
	if (lanes.rank() == 0)
		check_signal(heap, call, sig_addr, sig_op, pe);
	put(lanes, heap, call, dest, source, bytes, pe);
	if (lanes.rank() == 0)
		raise_signal(on_pe(heap, sig_addr, pe), value, sig_op);
}

/* Only lane 0 polls, as each look crosses the bus; the others get 0. */
template <typename Lanes>
SHMEMDEV_IN_KERNEL uint64_t wait(const Lanes &lanes, const view &heap, const char *call,
				 const uint64_t *sig_addr, int cmp, uint64_t value)
{
	uint64_t seen = 0;

	if (lanes.rank() == 0) {
		check_wait(heap, call, sig_addr, cmp);
		seen = await_signal(heap, call, sig_addr, cmp, value);
	}
	lanes.sync();
	return seen;
}

} // namespace shmemdev

#endif
