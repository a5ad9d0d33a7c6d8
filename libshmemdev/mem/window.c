// SPDX-License-Identifier: MIT
/* Agrees on a backend and a heap size, and maps the heaps. */
#include "mem/window.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "boot/boot.h"
#include "mem/arena.h"
#include "mem/image.h"

#define CHUNK SHMEMDEV_CHUNK_SIZE
#define MAX_WINDOW OFFSET_OF_SEGMENT(1)
#define MAX_NODES 1024
/* Valgrind pays for address space whether or not it is used. */
#define VALGRIND_WINDOW (8 * GIB)
#define FEWEST_BLOCKS 32
/* Address space for the stacks of our threads, and for aligning */
#define SPARE_ADDRESSES (32 * MIB)

/*
 * Where a PE's own heap may go. The first is free under AddressSanitizer, the second under
 * ThreadSanitizer, and the last fits a 39-bit address space.
 */
static const uintptr_t addresses[] = { 0x200000000000, 0x550000000000, 0x1000000000 };

struct heap_request {
	uint64_t heap_size; /* 0 for the default */
	enum backend_choice backend;
	int device_error;
	bool on_touch;
	uint64_t share; /* the default that suits this PE */
	uint64_t address_room, file_room; /* what its ulimits leave */
	bool cramped;
};

/* A PE's part of what the machine's PEs have together, and no less than the least heap */
static uint64_t part_of(const struct job *job, uint64_t total)
{
	return max_u64(round_down(total / (uint64_t)job->hosts.neighbours, CHUNK), CHUNK);
}

/* Heaps are equal, so a larger one could never be filled. */
static uint64_t default_heap_size(const struct job *job)
{
	uint64_t total =
		min_u64(machine_memory(), machine_is_valgrind() ? VALGRIND_WINDOW : MAX_WINDOW);

	/* Our own heap is mapped twice, and the program needs address space too. */
	return part_of(job, min_u64(total, machine_rlimit(RLIMIT_AS) / 4));
}

static uint64_t left_of(uint64_t room, uint64_t taken)
{
	return room - min_u64(room, taken);
}

static uint64_t address_room(const struct job *job)
{
	uint64_t statics = job->comm ? 0 : local_size(job) * image.span;

	return left_of(machine_address_room(), statics + SPARE_ADDRESSES);
}

/* The limit binds only the PE that grows the file. SHMEMDEV_SHM_DISABLE puts many hosts in one. */
static uint64_t file_room(const struct job *job)
{
	if (!job_leads_host(job))
		return UINT64_MAX;
	return jobfile_room(&job->file, CHUNK) / (uint64_t)job->hosts.neighbours * local_size(job);
}

/* The stack lies near the top of the address space, which on some CPUs has only 39 bits. */
static bool is_cramped(void)
{
	return machine_rlimit(RLIMIT_AS) < MAX_WINDOW ||
	       machine_rlimit(RLIMIT_FSIZE) < MAX_WINDOW ||
	       (uintptr_t)__builtin_frame_address(0) < MAX_WINDOW || machine_is_valgrind();
}

static int make_request(struct job *job, const char *call, struct heap_request *request)
{
	const struct var *size = &job->vars.heap_size;
	uint64_t most = round_down(MAX_WINDOW / local_size(job), CHUNK);

	if (size->value > most)
		return job_fail(job, call,
				"%s=%s is too large: each of %zu PEs can have %s at most",
				size->source, size->text, local_size(job), size_words(most).text);
	*request = (struct heap_request){
		.heap_size = size->set ? round_up(max_u64(size->value, 1), CHUNK) : 0,
		.backend = (enum backend_choice)job->vars.backend.value,
		.device_error = device_open(job),
		.on_touch = job->vars.populate.set && !job->vars.populate.value,
		.share = default_heap_size(job),
		.address_room = address_room(job),
		.file_room = file_room(job),
		.cramped = is_cramped(),
	};
	if (request->device_error && request->backend == BACKEND_DEVICE)
		return job_fail(job, call, "cannot open %s: %s; %s", job->window->device.path,
				strerror(-request->device_error),
				device_remedy(request->device_error));
	return 0;
}

/* The largest heap that every PE has room for, beside sync blocks and any stage. It may be 0. */
static uint64_t largest_heap(const struct job *job, const struct heap_request *requests,
			     size_t blocks, size_t stage_row, bool in_file)
{
	uint64_t most = UINT64_MAX;

	for (int pe = 0; pe < job->npes; pe++) {
		size_t pes = (size_t)host_around(job, pe).size;
		uint64_t stage = stage_row ? stage_bytes_for(job, pes, blocks, stage_row) : 0;
		uint64_t control = control_bytes_for(job, pes, blocks) + stage;
		uint64_t span = control_span_for(job, pes, blocks) + stage;

		most = min_u64(most, left_of(requests[pe].address_room, span) / (pes + 1));
		if (in_file || requests[pe].file_room < control)
			most = min_u64(most, left_of(requests[pe].file_room, control) / pes);
	}
	return round_down(most, CHUNK);
}

/*
 * Sync blocks can come to take 8 MiB for each PE. A job that has no room for them all gets a quarter
 * or less of those that would fit, so that the program has room too.
 */
static size_t choose_blocks(const struct job *job, const struct heap_request *requests,
			    uint64_t heap, bool in_file)
{
	size_t blocks = SYNC_BLOCKS;

	if (largest_heap(job, requests, blocks, 0, in_file) >= heap)
		return blocks;
	while (blocks > FEWEST_BLOCKS && largest_heap(job, requests, 4 * blocks, 0, in_file) < heap)
		blocks /= 2;
	return blocks;
}

/* Shorter rows only cost speed, so they give way until they take a quarter of the room. */
static size_t choose_stage_row(const struct job *job, const struct heap_request *requests,
			       uint64_t heap, bool in_file)
{
	size_t row = stage_usual_row(job), least = KIB * max_u64((uint64_t)job->npes, 4);

	while (row / 2 >= least &&
	       largest_heap(job, requests, job->window->plan.blocks, 4 * row, in_file) < heap)
		row = round_down(row / 2, KIB);
	return row;
}

/* Many jobs never need the stage, so the heap gives up half of its room for it at most. */
static uint64_t room_for_heap(const struct job *job, const struct heap_request *requests,
			      bool in_file)
{
	const struct window_plan *plan = &job->window->plan;
	uint64_t alone = largest_heap(job, requests, plan->blocks, 0, in_file);
	uint64_t beside = largest_heap(job, requests, plan->blocks, plan->stage_row, in_file);

	return beside >= alone / 2 ? beside : alone;
}

/* Gives @stride to each PE, or less if that is only this host's default. */
static int create_window(struct job *job, const struct backend *backend, uint64_t stride)
{
	struct window_plan *plan = &job->window->plan;

	if (!plan->size_was_set && job->hosts.count == 1)
		stride = min_u64(stride, part_of(job, backend->room(job)));
	plan->key = (struct window_key){ .stride = stride };
	return backend->create(job, &plan->key);
}

/* For when @bytes of the job's memory, with heaps of @stride, are too much for a ulimit. */
static int fail_limit(struct job *job, const char *call, int resource, uint64_t bytes,
		      uint64_t stride)
{
	char option = resource == RLIMIT_AS ? 'v' : 'f';

	return job_fail(
		job, call,
		"with %zu PE%s on this host the job needs %s of %s, and ulimit -%c allows %s; raise that limit%s",
		local_size(job), local_size(job) == 1 ? "" : "s", size_words(bytes).text,
		resource == RLIMIT_AS ? "address space" : "shared file", option,
		size_words(machine_rlimit(resource)).text,
		job->window->plan.size_was_set && stride > CHUNK ?
			", or lower SHMEM_SYMMETRIC_SIZE" :
			"");
}

static int make_plan(struct job *job, const char *call, const struct heap_request *requests)
{
	struct window_plan *plan = &job->window->plan;
	const char *path = job->window->device.path;
	uint64_t size = 0, share = UINT64_MAX, local_share = UINT64_MAX;
	uint64_t file_start = round_up(load_relaxed(&job->file.head->reserved), CHUNK);
	bool required = false, refused = false, in_file;
	int err;

	for (int pe = 0; pe < job->npes; pe++) {
		size = max_u64(size, requests[pe].heap_size);
		/* All heaps are equal, so the poorest PE decides. */
		share = min_u64(share, requests[pe].share);
		plan->on_touch |= requests[pe].on_touch;
		plan->cramped |= requests[pe].cramped;
		plan->fullest_host = (int)max_u64((uint64_t)plan->fullest_host,
						  (uint64_t)host_around(job, pe).size);
		if (pe_is_remote(job, pe))
			continue;
		local_share = min_u64(local_share, requests[pe].share);
		required |= requests[pe].backend == BACKEND_DEVICE;
		refused |= requests[pe].backend == BACKEND_MEMFD;
		plan->device_error = plan->device_error ?: requests[pe].device_error;
	}
	/* Hosts must come to the same sizes, whatever their backends. */
	in_file = job->hosts.count > 1 || refused || plan->device_error;
	plan->size_was_set = size;
	plan->blocks = choose_blocks(job, requests, size ?: CHUNK, in_file);
	plan->stage_row = choose_stage_row(job, requests, size ?: CHUNK, in_file);
	share = min_u64(share, room_for_heap(job, requests, in_file));
	size = size ?: max_u64(share, CHUNK);
	if (required && (refused || plan->device_error))
		return job_fail(job, call,
				"SHMEMDEV_BACKEND is device on some PEs, but not on all");

	err = jobfile_reserve(&job->file, control_bytes(job), CHUNK, &plan->control_offset);
	if (!err && !refused && !plan->device_error) {
		plan->device_error = create_window(job, &device_backend, size);
		plan->device = !plan->device_error;
		if (required && !plan->device)
			return job_fail(job, call, "%s refuses a job of %zu PEs: %s", path,
					local_size(job), strerror(-plan->device_error));
	}
	if (!err && !plan->device)
		err = create_window(job, &memfd_backend, size);
	if (err == -EFBIG)
		return fail_limit(job, call, RLIMIT_FSIZE,
				  file_start + control_bytes(job) + size * local_size(job), size);
	if (err)
		return job_fail(job, call, "cannot size the job's shared file: %s", strerror(-err));
	plan->arena_part = min_u64(local_share, part_of(job, memfd_backend.room(job)));
	if (plan->device_error && job->vars.device.set)
		job_warn(job, call, "cannot use %s (%s), so the job runs on memfd", path,
			 strerror(-plan->device_error));
	return 0;
}

static int agree_on_plan(struct job *job, const char *call)
{
	const struct heap_request *requests;
	const struct window_plan *plans;
	struct heap_request ours;

	if (make_request(job, call, &ours))
		return JOB_FAILED;
	requests = table_gather(job, call, &ours, sizeof(ours));
	if (requests && job_leads_host(job))
		make_plan(job, call, requests);
	table_release(job, requests);
	plans = table_gather(job, call, &job->window->plan, sizeof(*plans));
	if (!plans)
		return JOB_FAILED;
	job->window->plan = plans[host_around(job, job->rank).first];
	table_release(job, plans);
	return 0;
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
static bool map_unlocked(char *reserved, size_t bytes, int usable, int fd, off_t offset)
{
	bool locks = madvise(reserved, 1, MADV_DONTNEED);

	if (mmap(reserved, bytes, locks ? PROT_NONE : usable, MAP_SHARED | MAP_FIXED, fd, offset) ==
	    MAP_FAILED)
		return false;
	return !locks || (!munlock(reserved, bytes) && !mprotect(reserved, bytes, usable));
}

void window_set_in_use(char *start, size_t bytes, bool in_use, bool hides)
{
	madvise(start, bytes, in_use ? MADV_DODUMP : MADV_DONTDUMP);
	if (hides)
		mprotect(start, bytes, in_use ? PROT_READ | PROT_WRITE : PROT_WRITE);
}

/* Takes over @reserved, which may be NULL. No part is in use yet. */
static char *map_at(const struct job *job, char *reserved, size_t bytes, int fd, uint64_t offset)
{
	int usable = job->window->hides ? PROT_WRITE : PROT_READ | PROT_WRITE;

	if (reserved && !map_unlocked(reserved, bytes, usable, fd, (off_t)offset)) {
		munmap(reserved, bytes);
		return NULL;
	}
	if (reserved)
		madvise(reserved, bytes, MADV_DONTDUMP);
	return reserved;
}

char *window_map(const struct job *job, uint64_t offset, size_t bytes)
{
	char *reserved =
		offset % CHUNK || bytes % CHUNK ? reserve(0, bytes) : reserve_aligned(bytes);

	return map_at(job, reserved, bytes, job->file.fd, offset);
}

/* After a mapping of @bytes has set errno. @later is how much more the job is going to map. */
static int fail_to_map(struct job *job, const char *call, size_t bytes, size_t later)
{
	int err = errno;
	uint64_t room = machine_address_room();

	if (room < bytes + CHUNK)
		return fail_limit(job, call, RLIMIT_AS,
				  machine_rlimit(RLIMIT_AS) - room + bytes + later +
					  SPARE_ADDRESSES,
				  heap_size(job));
	return job_fail(job, call, "cannot map %s: %s%s", size_words(bytes).text, strerror(err),
			heap_size(job) > CHUNK ? "; lower SHMEM_SYMMETRIC_SIZE" : "");
}

static char *map_over(struct job *job, const char *call, char *reserved, size_t bytes, size_t later,
		      uint64_t offset)
{
	char *start = map_at(job, reserved, bytes, job->window->fd, offset);

	if (!start)
		fail_to_map(job, call, bytes, later + control_first_span(job));
	return start;
}

/*
 * Reserves the first of the addresses that is free on every PE, or else any. They are few, and
 * so are left to the process's own job.
 */
static char *reserve_heap(struct job *job, const char *call, size_t bytes)
{
	char *heap = NULL;

	for (size_t i = 0; !heap && !job->comm && i < ARRAY_SIZE(addresses); i++) {
		bool free_here, *free_on;

		heap = reserve(addresses[i], bytes);
		free_here = heap;
		free_on = job_allgather(job, call, &free_here, sizeof(free_here));
		if (heap && (!free_on || memchr(free_on, false, (size_t)job->npes))) {
			munmap(heap, bytes);
			heap = NULL;
		}
		free(free_on);
	}
	job->window->one_address = heap;
	job->window->heap_align = heap ? (uintptr_t)heap & -(uintptr_t)heap : CHUNK;
	return heap ?: reserve_aligned(bytes);
}

static int map_heaps(struct job *job, const char *call)
{
	struct segment *heap = &job->segments[SEGMENT_HEAP];
	struct window *window = job->window;
	const struct window_key *key = &window->plan.key;
	size_t size = key->stride, all = size * local_size(job);

	*heap = (struct segment){ .size = size, MEMORY_HEAP, .everywhere = true };
	heap->start = map_over(job, call, reserve_heap(job, call, size), size, all,
			       key->offset + (uint64_t)local_rank_of(job, job->rank) * size);
	window->all = map_over(job, call, reserve_aligned(all), all, 0, key->offset);
	window->chunks = job_alloc(job, call, size / CHUNK, 1);
	heap->bases = job_alloc(job, call, (size_t)job->npes, sizeof(char *));
	if (job_error(job))
		return JOB_FAILED;
	for (int pe = 0; pe < job->npes; pe++)
		if (!pe_is_remote(job, pe))
			heap->bases[pe] = window->all + (size_t)local_rank_of(job, pe) * size;
	heap->bases[job->rank] = heap->start;
	job->shared->status.heap_size = size;
	pages_open(job);
	return 0;
}

static int map_control(struct job *job, const char *call)
{
	return control_map(job) ? 0 : fail_to_map(job, call, control_first_span(job), 0);
}

/* A preference, as a binding would call the OOM killer when the node is full. */
static bool prefer_node(const struct job *job, uint64_t node)
{
	unsigned long mask[MAX_NODES / 64] = { 0 };

	errno = EINVAL;
	if (node >= MAX_NODES)
		return false;
	mask[node / 64] = 1UL << (node % 64);
	return !syscall(SYS_mbind, heap_start(job), heap_size(job), MPOL_PREFERRED, mask,
			MAX_NODES + 1, 0);
}

/* Any policy also keeps NUMA balancing from moving the heap towards its readers. */
static int choose_node(struct job *job, const char *call)
{
	const struct var *asked = &job->vars.heap_node;
	int here = machine_node();
	uint64_t node = asked->set ? asked->value : here < 0 ? 0 : (uint64_t)here;

	job->window->node = prefer_node(job, node) ? (int)node : -1;
	/* A kernel without NUMA has node 0 and no mbind(). */
	if (job->window->node >= 0 || !asked->set || (!node && errno == ENOSYS))
		return 0;
	return job_fail(job, call,
			"SHMEMDEV_HEAP_NODE=%s: %s; see /sys/devices/system/node/has_memory",
			asked->text,
			errno == EINVAL ? "this process has no such memory node" : strerror(errno));
}

int window_open(struct job *job, const char *call)
{
	struct window *window = job_alloc(job, call, 1, sizeof(*window));
	int err;

	if (!window)
		return JOB_FAILED;
	job->window = window;
	job->user_segments = SEGMENT_HEAP + 1;
	window->device.fd = -1;
	window->pull_ways = PULL_BY_PID;
	if (agree_on_plan(job, call))
		return JOB_FAILED;
	if (!window->plan.device)
		device_close(&window->device);
	/* The module's engine pins what it reads, which takes the right to read. */
	window->hides = !window->plan.device && machine_is_valgrind();
	window->backend = window->plan.device ? &device_backend : &memfd_backend;
	err = -window->backend->attach(job);
	if (err)
		return job_fail(
			job, call,
			"cannot join the job on %s: %s; all PEs need one user and one device",
			window->device.path, strerror(err));
	return map_heaps(job, call) ?: map_control(job, call) ?: choose_node(job, call);
}

static void unmap(void *start, size_t bytes)
{
	if (start)
		munmap(start, bytes);
}

/* The members of a communicator go one by one, and the others may use a member's heap to the end. */
static bool is_last_of_host(const struct job *job)
{
	exchange(&job->shared->closed, 1);
	for (int pe = 0; pe < job->npes; pe++)
		if (!pe_is_remote(job, pe) && !load_ordered(&record_of(job, pe)->closed) &&
		    !life_has_died(load_acquire(&record_of(job, pe)->status.life)))
			return false;
	/* Two may get here. */
	return !exchange(&job->window->annexes[ANNEXES], 1);
}

void window_close(struct job *job, const char *call)
{
	struct window *window = job->window;
	uint64_t stage;
	bool last;

	if (!window)
		return;
	last = job->comm && window->annexes && is_last_of_host(job);
	stage = window->annexes ? load_acquire(&window->annexes[ANNEX_STAGE]) : 0;
	regions_close(job);
	arena_close(job);
	/* After a failure the other PEs may still be reading them. */
	if (!job_error(job))
		pages_release(job, 0, heap_size(job));
	/* A shared block, or a forked child, can keep the file for much longer. */
	if (last)
		madvise(window->all, heap_size(job) * local_size(job), MADV_REMOVE);
	unmap(heap_start(job), heap_size(job));
	unmap(window->all, heap_size(job) * local_size(job));
	unmap(job->segments[SEGMENT_STAGE].start, job->segments[SEGMENT_STAGE].size);
	control_unmap(job);
	free(job->segments[SEGMENT_HEAP].bases);
	memset(job->segments, 0, sizeof(job->segments));
	/* A slower PE may still be reading the last barrier's counter. */
	job_boot_barrier(job, call);
	last |= job_leads_host(job) && !job_error(job);
	if (stage >= CHUNK && last)
		jobfile_unreserve(&job->file, stage, stage_bytes(job));
	if (window->backend)
		window->backend->detach(job);
	device_close(&window->device);
	if (last)
		jobfile_unreserve(&job->file, window->plan.control_offset, control_bytes(job));
	free(window->chunks);
	free(window);
	job->window = NULL;
}
