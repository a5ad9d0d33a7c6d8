// SPDX-License-Identifier: MIT
#include "mem/window.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/machine.h"
#include "boot/boot.h"
#include "job/self.h"

#define CHUNK SHMEMDEV_CHUNK_SIZE
#define MAX_WINDOW ((uint64_t)16 << 40)
#define MAX_NODES 1024
/* Valgrind pays for address space whether or not it is used. */
#define VALGRIND_WINDOW (8 * GIB)

/*
 * Where a PE's own heap may go. The first is free under AddressSanitizer, the second under
 * ThreadSanitizer, and the last fits a 39-bit address space.
 */
static const uintptr_t places[] = { 0x200000000000, 0x550000000000, 0x1000000000 };

struct heap_request {
	uint64_t heap_size; /* 0 for the default */
	enum backend_choice backend;
	int device_error;
	uint64_t share; /* on several hosts: the default that suits this one */
};

struct plan {
	struct window_key key;
	uint64_t sync_offset;
	bool device, size_was_set;
	int device_error;
};

struct window window;
static struct plan plan;

static size_t local_size(void)
{
	return (size_t)host_around(self.rank).local_size;
}

static size_t blocks_bytes(void)
{
	return local_size() * SYNC_BLOCKS * SYNC_BLOCK_BYTES;
}

static size_t sync_bytes(void)
{
	size_t npes = (size_t)self.npes;

	return round_up(blocks_bytes() + npes * npes * MAILBOX_BYTES, CHUNK);
}

/* By slot first: a team's blocks then share page tables, and fault in together. */
size_t window_sync_offset(int pe, int slot)
{
	return ((size_t)slot * (size_t)host_around(pe).local_size + (size_t)local_rank_of(pe)) *
	       SYNC_BLOCK_BYTES;
}

void *window_sync_block(int pe, int slot)
{
	return window.sync + window_sync_offset(pe, slot);
}

void *window_mailbox(int from, int to)
{
	return window.sync + blocks_bytes() +
	       ((size_t)to * (size_t)self.npes + (size_t)from) * MAILBOX_BYTES;
}

static struct heap_request make_wish(const char *call)
{
	struct heap_request heap_request = { .backend = (enum backend_choice)vars.backend.value };
	uint64_t most = round_down(MAX_WINDOW / local_size(), CHUNK);

	if (vars.heap_size.value > most)
		self_fail(call, "%s=%s is too large: each of %zu PEs can have %s at most",
			  vars.heap_size.source, vars.heap_size.text, local_size(),
			  size_words(most).text);
	if (vars.heap_size.set)
		heap_request.heap_size = round_up(max_u64(vars.heap_size.value, 1), CHUNK);
	if (heap_request.backend != BACKEND_MEMFD)
		heap_request.device_error = device_open();
	if (heap_request.device_error && heap_request.backend == BACKEND_DEVICE)
		self_fail(call, "cannot open %s: %s; %s", device_path(),
			  strerror(-heap_request.device_error),
			  device_remedy(heap_request.device_error));
	return heap_request;
}

/* Heaps are equal and populated, so a larger one could never be filled. */
static uint64_t default_heap_size(const struct backend *backend)
{
	const char *preload = getenv("LD_PRELOAD");
	uint64_t total = min_u64(machine_memory(), min_u64(backend->room(), MAX_WINDOW));

	/* Our own heap is mapped twice, and the program needs address space too. */
	total = min_u64(total, machine_rlimit(RLIMIT_AS) / 4);
	if (preload && strstr(preload, "vgpreload"))
		total = min_u64(total, VALGRIND_WINDOW);
	return max_u64(round_down(total / (uint64_t)hosts.neighbours, CHUNK), CHUNK);
}

static int create_window(const struct backend *backend, uint64_t heap_size)
{
	plan.key = (struct window_key){ .stride = heap_size ?: default_heap_size(backend) };
	return backend->create(&plan.key);
}

/* All heaps are equal, so the poorest host decides. */
static uint64_t smallest_share(const struct heap_request *heap_requests)
{
	uint64_t share = UINT64_MAX;

	for (int pe = 0; pe < self.npes; pe++)
		share = min_u64(share, heap_requests[pe].share);
	return share;
}

/* The first PE of a host decides for it. */
static void make_plan(const char *call, const struct heap_request *heap_requests)
{
	bool required = false, refused = false;
	uint64_t heap_size = 0;
	int err;

	plan = (struct plan){ 0 };
	for (int pe = 0; pe < self.npes; pe++) {
		heap_size = max_u64(heap_size, heap_requests[pe].heap_size);
		if (pe_is_remote(pe))
			continue;
		required |= heap_requests[pe].backend == BACKEND_DEVICE;
		refused |= heap_requests[pe].backend == BACKEND_MEMFD;
		plan.device_error = plan.device_error ?: heap_requests[pe].device_error;
	}
	plan.size_was_set = heap_size;
	heap_size = heap_size ?: smallest_share(heap_requests);
	if (required && (refused || plan.device_error))
		self_fail(call, "SHMEMDEV_BACKEND is device on some PEs, but not on all");

	err = jobfile_reserve(&self.job, sync_bytes(), CHUNK, &plan.sync_offset);
	if (!err && !refused && !plan.device_error) {
		plan.device_error = create_window(&device_backend, heap_size);
		plan.device = !plan.device_error;
		if (required && !plan.device)
			self_fail(call, "%s refuses a job of %zu PEs: %s", device_path(),
				  local_size(), strerror(-plan.device_error));
	}
	if (!err && !plan.device)
		err = create_window(&memfd_backend, heap_size);
	if (err)
		self_fail(call, "cannot size the job's shared file: %s%s", strerror(-err),
			  err == -EFBIG ? "; raise ulimit -f, or lower SHMEM_SYMMETRIC_SIZE" : "");
	if (plan.device_error && vars.device.set)
		self_warn(call, "cannot use %s (%s), so the job runs on memfd", device_path(),
			  strerror(-plan.device_error));
}

static void agree_on_plan(const char *call)
{
	struct heap_request *heap_requests =
		self_alloc(call, (size_t)self.npes, sizeof(*heap_requests));
	struct plan *plans = self_alloc(call, (size_t)self.npes, sizeof(*plans));
	struct heap_request heap_request = make_wish(call);

	if (hosts_are_many())
		heap_request.share = default_heap_size(&memfd_backend);
	boot->allgather(call, &heap_request, heap_requests, sizeof(heap_request));
	if (!local_rank_of(self.rank))
		make_plan(call, heap_requests);
	boot->allgather(call, &plan, plans, sizeof(plan));
	plan = plans[host_around(self.rank).first];
	free(heap_requests);
	free(plans);
}

/* The address is only a hint: sanitizers mishandle MAP_FIXED_NOREPLACE outside their ranges. */
static char *reserve(uintptr_t address, size_t bytes)
{
	char *got = mmap((void *)address, bytes, PROT_NONE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (got == MAP_FAILED)
		return NULL;
	if (!address || (uintptr_t)got == address)
		return got;
	munmap(got, bytes);
	return NULL;
}

/* Huge pages need the address aligned like the file offset. */
static char *reserve_aligned(size_t bytes)
{
	char *raw = reserve(0, bytes + CHUNK);
	size_t lead = round_up((uintptr_t)raw, CHUNK) - (uintptr_t)raw;

	if (!raw)
		return NULL;
	if (lead)
		munmap(raw, lead);
	munmap(raw + lead + bytes, CHUNK - lead);
	return raw + lead;
}

/*
 * After mlockall(MCL_FUTURE), an accessible mapping would be populated whole. The detour is taken
 * only then, as Valgrind follows an mprotect() byte by byte.
 */
static bool map_unlocked(char *reserved, size_t bytes, int fd, off_t offset)
{
	const int usable = PROT_READ | PROT_WRITE;
	bool locks = madvise(reserved, 1, MADV_DONTNEED);

	if (mmap(reserved, bytes, locks ? PROT_NONE : usable, MAP_SHARED | MAP_FIXED, fd, offset) ==
	    MAP_FAILED)
		return false;
	return !locks || (!munlock(reserved, bytes) && !mprotect(reserved, bytes, usable));
}

static char *map_over(const char *call, char *reserved, size_t bytes, int fd, uint64_t offset)
{
	if (!reserved || !map_unlocked(reserved, bytes, fd, (off_t)offset))
		self_fail(call, "cannot map %s: %m; lower SHMEM_SYMMETRIC_SIZE, or raise ulimit -v",
			  size_words(bytes).text);
	/* A core dump would fill every hole. */
	madvise(reserved, bytes, MADV_DONTDUMP);
	return reserved;
}

/* Reserves the first place that is free on every PE, or else any. */
static char *place_heap(const char *call)
{
	bool *free_on = self_alloc(call, (size_t)self.npes, sizeof(*free_on));
	char *heap = NULL;

	for (size_t i = 0; !heap && i < ARRAY_SIZE(places); i++) {
		bool free_here;

		heap = reserve(places[i], window.heap_size);
		free_here = heap;
		boot->allgather(call, &free_here, free_on, sizeof(free_here));
		if (heap && memchr(free_on, false, (size_t)self.npes)) {
			munmap(heap, window.heap_size);
			heap = NULL;
		}
	}
	free(free_on);
	window.one_address = heap;
	window.heap_align = heap ? (uintptr_t)heap & -(uintptr_t)heap : CHUNK;
	return heap ?: reserve_aligned(window.heap_size);
}

/* A preference, as a binding would call the OOM killer when the node is full. */
static bool prefer_node(uint64_t node)
{
	unsigned long mask[MAX_NODES / 64] = { 0 };

	errno = EINVAL;
	if (node >= MAX_NODES)
		return false;
	mask[node / 64] = 1UL << (node % 64);
	return !syscall(SYS_mbind, window.heap, window.heap_size, MPOL_PREFERRED, mask,
			MAX_NODES + 1, 0);
}

/* Any policy also keeps NUMA balancing from moving the heap towards its readers. */
static void choose_node(const char *call)
{
	unsigned int here = 0;
	uint64_t node;

	getcpu(NULL, &here);
	node = vars.heap_node.set ? vars.heap_node.value : here;
	window.node = prefer_node(node) ? (int)node : -1;
	/* A kernel without NUMA has node 0 and no mbind(). */
	if (window.node < 0 && vars.heap_node.set && (node || errno != ENOSYS))
		self_fail(
			call, "SHMEMDEV_HEAP_NODE=%s: %s; see /sys/devices/system/node/has_memory",
			vars.heap_node.text,
			errno == EINVAL ? "this process has no such memory node" : strerror(errno));
}

void window_open(const char *call)
{
	size_t all_bytes;
	int fd;

	agree_on_plan(call);
	window = (struct window){
		.heap_size = plan.key.stride,
		.size_was_set = plan.size_was_set,
		.device_error = plan.device_error,
		.backend = plan.device ? &device_backend : &memfd_backend,
	};
	if (!plan.device)
		device_close();
	fd = window.backend->attach(&plan.key);
	if (fd < 0)
		self_fail(call,
			  "cannot join the job on %s: %s; all PEs need one user and one device",
			  device_path(), strerror(-fd));
	window.heap =
		map_over(call, place_heap(call), window.heap_size, fd,
			 plan.key.offset + (uint64_t)local_rank_of(self.rank) * window.heap_size);
	all_bytes = window.heap_size * local_size();
	window.all = map_over(call, reserve_aligned(all_bytes), all_bytes, fd, plan.key.offset);
	window.sync = map_over(call, reserve(0, sync_bytes()), sync_bytes(), self.job.fd,
			       plan.sync_offset);
	choose_node(call);
}

void window_close(const char *call)
{
	munmap(window.heap, window.heap_size);
	munmap(window.all, window.heap_size * local_size());
	munmap(window.sync, sync_bytes());
	/* A slower PE may still be reading the last barrier's counter. */
	boot->allgather(call, NULL, NULL, 0);
	window.backend->detach(&plan.key);
	if (!local_rank_of(self.rank))
		jobfile_unreserve(&self.job, plan.sync_offset, sync_bytes());
	window = (struct window){ 0 };
}
