/* SPDX-License-Identifier: MIT */
/*
 * The address translation and the protocols behind <shmemx_cuda.cuh>, and the copies and signals of
 * <nvshmem.h>. Include those, not this file, which needs no CUDA so that CPU threads can test it.
 *
 * Lanes are threads that make one call together. Their type has rank(), size() and sync().
 */
#ifndef SHMEMDEV_LANES_HPP
#define SHMEMDEV_LANES_HPP

#include <sched.h>
#include <stdio.h>

#include "../shmemx.h"

#ifdef __CUDACC__
#define SHMEMDEV_ANYWHERE __host__ __device__ inline
#else
#define SHMEMDEV_ANYWHERE inline
#endif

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
};

#ifdef __CUDA_ARCH__

#define SHMEMDEV_DIE(...) (printf(__VA_ARGS__), __trap())

__device__ inline char *base_of(const view &heap, int pe)
{
	return heap.device_bases[pe];
}

__device__ inline void system_fence()
{
	__threadfence_system();
}

__device__ inline uint64_t poll_word(const uint64_t *word)
{
	return *static_cast<const volatile uint64_t *>(word);
}

__device__ inline void set_word(uint64_t *word, uint64_t value)
{
	*static_cast<volatile uint64_t *>(word) = value;
}

__device__ inline void add_to_word(uint64_t *word, uint64_t value)
{
	atomicAdd_system(reinterpret_cast<unsigned long long *>(word), value);
}

#else

#define SHMEMDEV_DIE(...) (fprintf(stderr, __VA_ARGS__), shmem_global_exit(1))

inline char *base_of(const view &heap, int pe)
{
	return heap.host_bases[pe];
}

inline void system_fence()
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

inline uint64_t poll_word(const uint64_t *word)
{
	sched_yield();
	return __atomic_load_n(word, __ATOMIC_RELAXED);
}

inline void set_word(uint64_t *word, uint64_t value)
{
	__atomic_store_n(word, value, __ATOMIC_RELAXED);
}

inline void add_to_word(uint64_t *word, uint64_t value)
{
	__atomic_fetch_add(word, value, __ATOMIC_RELAXED);
}

#endif

#define SHMEMDEV_REFUSE(heap, call, format, ...) \
	SHMEMDEV_DIE("shmemdev: PE %d: %s: " format "\n", (heap).me, call, __VA_ARGS__)

/* Returns false if the range is not symmetric. The caller deletes @host_bases. */
inline bool open_view(view &heap, const void *address, size_t bytes)
{
	const char *start = static_cast<const char *>(address);
	int me = shmem_my_pe(), npes = shmem_n_pes();
	uintptr_t first = reinterpret_cast<uintptr_t>(shmem_ptr(start, me));
	uintptr_t last = reinterpret_cast<uintptr_t>(shmem_ptr(start + (bytes - 1), me));

	heap = view{ start, 0, nullptr, nullptr, me, 0, false, nullptr, 0 };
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
		SHMEMDEV_REFUSE(heap, call, "PE %d is out of range (the heap is registered for %d)",
				pe, heap.npes);
	else if (!base_of(heap, pe))
		SHMEMDEV_REFUSE(
			heap, call,
			"PE %d is on another host, which a kernel cannot reach; use shmemx_putmem_on_stream",
			pe);
	else if (bytes && (offset >= heap.bytes || bytes > heap.bytes - offset))
		SHMEMDEV_REFUSE(heap, call, "the %llu bytes at %p are not in the registered range",
				static_cast<unsigned long long>(bytes), address);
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
		SHMEMDEV_REFUSE(heap, call, "the signal at %p is not aligned to 8 bytes",
				static_cast<const void *>(word));
}

SHMEMDEV_ANYWHERE void check_signal(const view &heap, const char *call, const uint64_t *sig_addr,
				    int sig_op, int pe)
{
	check_word(heap, call, sig_addr, pe);
	if (sig_op != SHMEM_SIGNAL_SET && sig_op != SHMEM_SIGNAL_ADD)
		SHMEMDEV_REFUSE(heap, call,
				"sig_op is %d, not SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD", sig_op);
	else if (sig_op == SHMEM_SIGNAL_ADD && !heap.can_add)
		SHMEMDEV_REFUSE(
			heap, call,
			"this GPU cannot add atomically to the signal at %p in host memory; use SHMEM_SIGNAL_SET",
			static_cast<const void *>(sig_addr));
}

SHMEMDEV_ANYWHERE void check_wait(const view &heap, const char *call, const uint64_t *sig_addr,
				  int cmp)
{
	check_word(heap, call, sig_addr, heap.me);
	if (cmp < SHMEM_CMP_LT || cmp > SHMEM_CMP_GE)
		SHMEMDEV_REFUSE(heap, call, "%d is not one of the SHMEM_CMP_ constants", cmp);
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

template <typename T, int N> struct __attribute__((may_alias, aligned(sizeof(T) * N))) unit {
	T parts[N];
};

/* Neighbouring lanes take neighbouring units, which a GPU merges into one transaction. */
template <typename Unit, typename Lanes>
SHMEMDEV_ANYWHERE void copy_units(const Lanes &lanes, char *dest, const char *source, size_t count)
{
	for (size_t i = lanes.rank(); i < count; i += lanes.size())
		reinterpret_cast<Unit *>(dest)[i] = reinterpret_cast<const Unit *>(source)[i];
}

template <typename Unit, typename Lanes>
SHMEMDEV_ANYWHERE void copy_as(const Lanes &lanes, char *dest, const char *source, size_t bytes)
{
	size_t gap = (0 - reinterpret_cast<uintptr_t>(dest)) % sizeof(Unit);
	size_t head = gap < bytes ? gap : bytes, units = (bytes - head) / sizeof(Unit);
	size_t tail = head + units * sizeof(Unit);

	copy_units<char>(lanes, dest, source, head);
	copy_units<Unit>(lanes, dest + head, source + head, units);
	copy_units<char>(lanes, dest + tail, source + tail, bytes - tail);
}

template <typename Lanes>
SHMEMDEV_ANYWHERE void copy(const Lanes &lanes, void *to, const void *from, size_t bytes)
{
	uintptr_t skew = reinterpret_cast<uintptr_t>(to) ^ reinterpret_cast<uintptr_t>(from);
	const char *source = static_cast<const char *>(from);
	char *dest = static_cast<char *>(to);

	if (skew % 16 == 0)
		copy_as<unit<uint64_t, 2>>(lanes, dest, source, bytes);
	else if (skew % 4 == 0)
		copy_as<unit<uint32_t, 1>>(lanes, dest, source, bytes);
	else
		copy_units<char>(lanes, dest, source, bytes);
}

SHMEMDEV_ANYWHERE void raise_signal(const view &heap, uint64_t *sig_addr, uint64_t value,
				    int sig_op, int pe)
{
	/* Covers the other lanes' stores too, as they have synced. Pairs with await_signal(). */
	system_fence();
	if (sig_op == SHMEM_SIGNAL_ADD)
		add_to_word(on_pe(heap, sig_addr, pe), value);
	else
		set_word(on_pe(heap, sig_addr, pe), value);
}

SHMEMDEV_ANYWHERE uint64_t await_signal(const view &heap, const uint64_t *sig_addr, int cmp,
					uint64_t value)
{
	const uint64_t *word = on_pe(heap, sig_addr, heap.me);
	uint64_t seen;

	do
		seen = poll_word(word);
	while (!(cmp & (seen == value ? SHMEM_CMP_EQ :
			seen < value  ? SHMEM_CMP_LT :
					SHMEM_CMP_GT)));
	system_fence(); /* pairs with raise_signal(), or with a CPU's signal */
	return seen;
}

/*
 * The operations. Lane 0 checks for all, so that an error is printed once. The first sync lets any
 * lane have written the source, and the last lets any reuse it, or read the destination.
 */

template <typename Lanes>
SHMEMDEV_ANYWHERE void put(const Lanes &lanes, const view &heap, const char *call, void *dest,
			   const void *source, size_t bytes, int pe)
{
	if (lanes.rank() == 0)
		check_transfer(heap, call, dest, source, bytes, pe);
	lanes.sync();
	copy(lanes, on_pe(heap, dest, pe), here(heap, source), bytes);
	lanes.sync();
}

template <typename Lanes>
SHMEMDEV_ANYWHERE void get(const Lanes &lanes, const view &heap, const char *call, void *dest,
			   const void *source, size_t bytes, int pe)
{
	if (lanes.rank() == 0)
		check_transfer(heap, call, source, dest, bytes, pe);
	lanes.sync();
	copy(lanes, here(heap, dest), on_pe(heap, source, pe), bytes);
	lanes.sync();
}

template <typename Lanes>
SHMEMDEV_ANYWHERE void put_signal(const Lanes &lanes, const view &heap, const char *call,
				  void *dest, const void *source, size_t bytes, uint64_t *sig_addr,
				  uint64_t value, int sig_op, int pe)
{
	if (lanes.rank() == 0)
		check_signal(heap, call, sig_addr, sig_op, pe);
	put(lanes, heap, call, dest, source, bytes, pe);
	if (lanes.rank() == 0)
		raise_signal(heap, sig_addr, value, sig_op, pe);
}

/* Only lane 0 polls, as each look crosses the bus; the others get 0. */
template <typename Lanes>
SHMEMDEV_ANYWHERE uint64_t wait(const Lanes &lanes, const view &heap, const char *call,
				const uint64_t *sig_addr, int cmp, uint64_t value)
{
	uint64_t seen = 0;

	if (lanes.rank() == 0) {
		check_wait(heap, call, sig_addr, cmp);
		seen = await_signal(heap, sig_addr, cmp, value);
	}
	lanes.sync();
	return seen;
}

/* Puts are stores, so one fence both orders and completes them. */
template <typename Lanes> SHMEMDEV_ANYWHERE void quiet(const Lanes &lanes)
{
	lanes.sync();
	if (lanes.rank() == 0)
		system_fence();
	lanes.sync();
}

} // namespace shmemdev

#endif
