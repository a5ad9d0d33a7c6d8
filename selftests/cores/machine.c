// SPDX-License-Identifier: MIT
#include "machine.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "coll/steps.h"

#undef MIB
#undef GIB
#include "../lib/cases.h"

#define STACK_BYTES (256 * KIB)

struct pe_set {
	uint64_t words[MOST_PES / 64];
};

/* All zeros stand for a line that only the owner of its memory has. */
struct line {
	struct pe_set copies, writers;
	long busy_until;
	int last_writer; /* plus one */
};

static struct pe {
	struct job job;
	struct group group;
	struct peer peers[MOST_PES];
	jmp_buf context;
	long due; /* the tick at which it goes on */
	struct line *polled, *awaited; /* of its last atomic load; and the same, while it waits */
	bool done;
} pes[MOST_PES], *running;

static struct {
	int size;
	char *memory; /* the heaps, and then the sync blocks */
	size_t heap_bytes, all_heaps, bytes;
	struct line *lines;
	char *heaps[MOST_PES];
	uint64_t blocks[MOST_PES];
	struct host_member on_host[MOST_PES];
	struct jobfile file;
	struct window window;
} host;

static struct {
	describer *describe;
	const void *arg;
	int repeats;
	uint64_t *dice;
	long start;
	struct counts counts;
} run;

static jmp_buf scheduler;
static long now;

static bool has(const struct pe_set *set, int pe)
{
	return set->words[pe / 64] >> pe % 64 & 1;
}

static void add(struct pe_set *set, int pe)
{
	set->words[pe / 64] |= (uint64_t)1 << pe % 64;
}

static int members(const struct pe_set *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += set->words[i] ? __builtin_popcountll(set->words[i]) : 0;
	return count;
}

static void pause_until(long tick)
{
	running->due = tick + (run.dice && test_random(run.dice) % 16 == 0 ?
				       (long)(test_random(run.dice) % 100) :
				       0);
	if (!_setjmp(running->context))
		_longjmp(scheduler, 1);
}

static bool is_node(size_t offset)
{
	return offset >= host.all_heaps &&
	       (offset - host.all_heaps) % SYNC_BLOCK_BYTES < offsetof(struct sync_block, arrivals);
}

static void touch_line(size_t offset, bool writes)
{
	struct line *line = &host.lines[offset / LINE];
	int pe = running->job.rank;

	if (!line->last_writer) {
		line->last_writer = 1 + (int)(offset < host.all_heaps ?
						      offset / host.heap_bytes :
						      (offset - host.all_heaps) / SYNC_BLOCK_BYTES);
		add(&line->copies, line->last_writer - 1);
	}
	if (!has(&line->copies, pe) || (writes && members(&line->copies) > 1)) {
		line->busy_until = 1 + (line->busy_until > now ? line->busy_until : now);
		pause_until(line->busy_until);
	}
	if (!has(&line->copies, pe) && !is_node(offset)) {
		const struct locality *from =
			&jobfile_record(&host.file, line->last_writer - 1)->locality;

		for (int level = 0; level < LOCALITY_LEVELS; level++)
			run.counts.crossings[level] +=
				from->part[level] != running->job.shared->locality.part[level];
	}
	if (writes) {
		line->copies = (struct pe_set){ 0 };
		line->last_writer = 1 + pe;
		if (!has(&line->writers, pe)) {
			add(&line->writers, pe);
			if (members(&line->writers) > run.counts.writers)
				run.counts.writers++;
		}
	}
	add(&line->copies, pe);
}

static void touch(const volatile void *address, size_t bytes, bool writes)
{
	size_t offset = (uintptr_t)address - (uintptr_t)host.memory;

	if (!running || offset >= host.bytes || !bytes)
		return;
	for (size_t at = round_down(offset, LINE); at < offset + bytes; at += LINE)
		touch_line(at, writes);
}

static void poll_line(const volatile void *address)
{
	size_t offset = (uintptr_t)address - (uintptr_t)host.memory;

	touch(address, 1, false);
	if (running && offset < host.bytes)
		running->polled = &host.lines[offset / LINE];
}

/* What the compiler's instrumentation and the linker's --wrap call */
/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses) */
/* clang-format off */
#define HOOK(type, name, parameters, ...) type name parameters; type name parameters { __VA_ARGS__; }
#define PLAIN(name, bytes) \
	HOOK(void, __tsan_##name##read##bytes, (void *p), touch(p, bytes, false)) \
	HOOK(void, __tsan_##name##write##bytes, (void *p), touch(p, bytes, true))
#define UPDATE(T, name, parameters, value, result) \
	HOOK(T, name, parameters, T old; touch(p, 1, true); old = *p; *p = value; return result)
#define ATOMICS(T, name) \
	HOOK(T, name##_load, (const T *p), poll_line(p); return *p) \
	HOOK(void, name##_store, (T *p, T v), touch(p, 1, true); *p = v) \
	UPDATE(T, name##_exchange, (T *p, T v), v, old) \
	UPDATE(T, name##_fetch_add, (T *p, T v), old + v, old) \
	UPDATE(T, name##_fetch_or, (T *p, T v), old | v, old) \
	UPDATE(T, name##_compare_exchange_val, (T *p, T c, T v), old == c ? v : old, old) \
	UPDATE(T, name##_compare_exchange_strong, (T *p, T *c, T v), old == *c ? v : old, \
	       old == *c || (*c = old, false))
#define COPY(name) \
	HOOK(void *, name, (void *to, const void *from, size_t bytes), touch(from, bytes, false); \
	     touch(to, bytes, true); return __real_memmove(to, from, bytes))
#define FILL(name) \
	HOOK(void *, name, (void *to, int byte, size_t bytes), touch(to, bytes, true); \
	     return __real_memset(to, byte, bytes))

void *__real_memmove(void *to, const void *from, size_t bytes);
void *__real_memset(void *to, int byte, size_t bytes);

HOOK(void, __tsan_init, (void), )
HOOK(void, __tsan_func_entry, (void), )
HOOK(void, __tsan_func_exit, (void), )
HOOK(void, __tsan_atomic_thread_fence, (void), )
HOOK(void, __tsan_atomic_signal_fence, (void), )
HOOK(void, __tsan_read_range, (void *p, size_t bytes), touch(p, bytes, false))
HOOK(void, __tsan_write_range, (void *p, size_t bytes), touch(p, bytes, true))
PLAIN(, 1) PLAIN(, 2) PLAIN(, 4) PLAIN(, 8) PLAIN(, 16)
PLAIN(unaligned_, 2) PLAIN(unaligned_, 4) PLAIN(unaligned_, 8) PLAIN(unaligned_, 16)
ATOMICS(uint8_t, __tsan_atomic8) ATOMICS(uint32_t, __tsan_atomic32) ATOMICS(uint64_t, __tsan_atomic64)
COPY(__wrap_memcpy) COPY(__wrap_memmove) COPY(__tsan_memcpy) COPY(__tsan_memmove)
FILL(__wrap_memset) FILL(__tsan_memset)
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

static void run_one(void)
/* clang-format on */
{
	bool spins = !run.dice || test_random(run.dice) % 4;
	struct coll coll;

	run.describe(&coll, running->job.rank, run.arg);
	CHECK(!coll_init(&coll, &running->group));
	for (coll.spinning = spins; !coll_advance(&coll, NULL, false); running->awaited = NULL) {
		/* A step that spanned barriers would be one wait, which soon sleeps and times out. */
		CHECK(*coll.step == step_sync);
		running->awaited = spins ? running->polled : NULL;
		pause_until(now + 1);
	}
	if (job_error(&running->job))
		check_failed(coll.call, running->job.rank, running->job.error.message);
}

static void live(void)
{
	for (;;) {
		running->done = true;
		pause_until(0);
		for (int i = 0; i < run.repeats; i++)
			run_one();
	}
}

static void *map(size_t bytes)
{
	void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	CHECK(start != MAP_FAILED);
	return start;
}

static NOINLINE void start(struct pe *pe)
{
	static ucontext_t context;

	CHECK(!getcontext(&context));
	context.uc_stack = (stack_t){ .ss_sp = map(STACK_BYTES), .ss_size = STACK_BYTES };
	makecontext(&context, live, 0);
	running = pe;
	if (!_setjmp(scheduler))
		setcontext(&context);
	running = NULL;
}

static NOINLINE void resume(struct pe *pe)
{
	running = pe;
	if (!_setjmp(scheduler))
		_longjmp(running->context, 1);
	running = NULL;
}

static void join(struct pe *pe, int rank)
{
	struct job *job = &pe->job;

	*job = (struct job){ .rank = rank,
			     .npes = host.size,
			     .shared = jobfile_record(&host.file, rank),
			     .file = host.file,
			     .user_segments = 1,
			     .hosts = { .count = 1, .of = host.on_host },
			     .reach = REACH_ALL,
			     .threads = 1,
			     .most_threads = 1,
			     .tuning = default_tuning,
			     .window = &host.window };
	job->segments[SEGMENT_HEAP] = (struct segment){ host.heaps[rank], host.heap_bytes,
							MEMORY_HEAP, host.heaps, true };
	job->segments[SEGMENT_SYNC].start = host.memory + host.all_heaps;
	for (int other = 0; other < host.size; other++)
		peer_init(&pe->peers[other], job, other);
	pe->group = (struct group){ .size = host.size,
				    .rank = rank,
				    .job = job,
				    .peers = pe->peers,
				    .step = 1,
				    .blocks = host.blocks };
	CHECK(!group_plan_team("test", &pe->group, BARRIER_AUTO));
}

void machine_open(int size, const struct locality *places, size_t heap_bytes)
{
	if (!host.size) {
		CHECK(!jobfile_create(&host.file, MOST_PES));
		for (int pe = 0; pe < MOST_PES; pe++)
			start(&pes[pe]);
	}
	host.size = size;
	host.heap_bytes = round_up(heap_bytes + 1, 4 * KIB);
	host.all_heaps = host.heap_bytes * (size_t)size;
	host.bytes = host.all_heaps + SYNC_BLOCK_BYTES * (size_t)size;
	host.memory = map(host.bytes);
	host.lines = map(host.bytes / LINE * sizeof(struct line));
	for (int pe = 0; pe < size; pe++) {
		host.heaps[pe] = host.memory + host.heap_bytes * (size_t)pe;
		host.blocks[pe] = OFFSET_SYNC + SYNC_BLOCK_BYTES * (size_t)pe;
		jobfile_record(&host.file, pe)->locality = places[pe];
	}
	for (int pe = 0; pe < size; pe++)
		join(&pes[pe], pe);
}

void machine_close(void)
{
	for (int pe = 0; pe < host.size; pe++)
		group_close(&pes[pe].group);
	munmap(host.memory, host.bytes);
	munmap(host.lines, host.bytes / LINE * sizeof(struct line));
}

struct job *machine_job(int pe)
{
	return &pes[pe].job;
}

char *machine_heap(int pe)
{
	return host.heaps[pe];
}

struct counts machine_run(describer *describe, const void *arg, int repeats, uint64_t *dice)
{
	int left = host.size;

	CHECK(!madvise(host.lines, host.all_heaps / LINE * sizeof(struct line), MADV_DONTNEED));
	for (size_t line = host.all_heaps / LINE; line < host.bytes / LINE; line++)
		host.lines[line].writers = (struct pe_set){ 0 };
	run = (typeof(run)){ describe, arg, repeats, dice, now, { 0 } };
	for (int pe = 0; pe < host.size; pe++)
		pes[pe].done = false;
	for (; left; now++) {
		int stuck = 0, waiting = left;

		for (struct pe *pe = pes; pe < pes + host.size; pe++) {
			if (pe->done || pe->due > now)
				continue;
			if (pe->awaited && has(&pe->awaited->copies, (int)(pe - pes))) {
				stuck++;
				continue;
			}
			resume(pe);
			left -= pe->done;
		}
		CHECK(stuck < waiting && now - run.start < 10000000);
		run.counts.path = now - run.start;
	}
	return run.counts;
}
