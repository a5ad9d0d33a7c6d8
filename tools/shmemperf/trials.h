/* SPDX-License-Identifier: MIT */
/*
 * The work on which --tune times each of shmemdev's settings. With fresh data it writes its source
 * before each call and reads the result after it, as most programs do. Otherwise a method would win
 * that only puts off the moving of cache lines. The reading is also the check.
 */
#ifndef SHMEMPERF_TRIALS_H
#define SHMEMPERF_TRIALS_H

#include <shmemx.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"
#include "search.h"

#define WORLD SHMEM_TEAM_WORLD
#define MOST_MEMORY (192 * MI)
#define LINE_WORDS 16

enum memory {
	HEAP,
	PRIVATE,
	SHARED
};

/* What a setting counts */
enum extent {
	FIXED, /* nothing: the buffers have 1 MiB */
	MEMBERS, /* of a team */
	BUFFER, /* the bytes of a buffer */
	BLOCKS, /* the same, where each PE has a block of whole cache lines in it */
	BLOCK, /* those of a block, of which a buffer has one for each PE */
	OTHERS, /* those of all other PEs' buffers together */
};

struct workload {
	const char *setting, *description;
	void (*once)(void);
	enum memory memory;
	enum extent extent;
};

/* A source and a dest. Private memory has another two in huge pages, for the unchanged data. */
static char *buffers;
static size_t apart; /* bytes, from each to the next */
static uint32_t *source, *received, stamp;
static size_t words; /* in each of the two */
static enum data freshness;
static int members;
static shmem_team_t team;
static shmem_ctx_t context;

static void produce(void)
{
	stamp++;
	for (size_t i = 0; freshness == FRESH && i < words; i += LINE_WORDS)
		source[i] = stamp;
}

static void consume(uint32_t expected)
{
	uint32_t wrong = 0;

	for (size_t i = 0; freshness == FRESH && i < words; i += LINE_WORDS)
		wrong |= received[i] ^ expected;
	CHECK(!wrong);
}

/* About a nanosecond for each step, with no use of memory */
static void compute(size_t steps)
{
	for (uint64_t x = 1; steps; steps--) {
		x = x * 6364136223846793005U + 1;
		__asm__ volatile("" : "+r"(x));
	}
}

static void late_barrier(void)
{
	stamp++;
	if ((int)(stamp % (uint32_t)npes) == me)
		compute((size_t)250 << stamp % 7);
	shmem_sync_all();
}

static void team_barrier(void)
{
	shmem_team_sync(team);
}

static void sum_words(void)
{
	produce();
	CHECK(!shmem_uint32_sum_reduce(WORLD, received, source, words));
	consume(stamp * (uint32_t)npes);
}

static void broadcast_words(void)
{
	if ((int)((stamp + 1) / 4 % (uint32_t)npes) == me)
		produce();
	else
		stamp++;
	CHECK(!shmem_uint32_broadcast(WORLD, received, source, words,
				      (int)(stamp / 4 % (uint32_t)npes)));
	consume(stamp);
}

static void exchange_words(void)
{
	produce();
	CHECK(!shmem_uint32_alltoall(WORLD, received, source, words / (size_t)npes));
	consume(stamp);
}

static void collect_words(void)
{
	produce();
	CHECK(!shmem_uint32_fcollect(WORLD, received, source, words / (size_t)npes));
	consume(stamp);
}

static void sum_and_broadcast(void)
{
	sum_words();
	broadcast_words();
}

static void sum_and_exchange(void)
{
	sum_words();
	exchange_words();
}

static void exchange_and_collect(void)
{
	exchange_words();
	collect_words();
}

static void put_words(size_t steps)
{
	produce();
	shmem_sync_all();
	shmem_ctx_uint32_put_nbi(context, received, source, words, (me + 1) % npes);
	compute(steps);
	shmem_ctx_quiet(context);
	shmem_sync_all();
	consume(stamp);
}

/* A program that has nothing to overlap pays for the hand-over too. */
static void overlap_or_not(void)
{
	put_words(words / 4);
	put_words(0);
}

static void put_and_collect(void)
{
	produce();
	shmem_sync_all();
	shmem_uint32_put(received, source, words, (me + 1) % npes);
	shmem_barrier_all();
	consume(stamp);
	collect_words();
}

static const struct workload workloads[] = {
	{ "spins", "barriers with a late PE", late_barrier, HEAP, FIXED },
	{ "flat_barrier_pes", "team barriers", team_barrier, HEAP, MEMBERS },
	{ "whole_reduce_size", "symmetric sums", sum_words, HEAP, OTHERS },
	{ "whole_private_size", "private sums", sum_words, PRIVATE, OTHERS },
	{ "broadcast_get_size", "symmetric broadcasts", broadcast_words, HEAP, BUFFER },
	{ "tree_broadcast_size", "symmetric broadcasts", broadcast_words, HEAP, BUFFER },
	{ "tree_reduce_size", "symmetric sums", sum_words, HEAP, BUFFER },
	{ "stage_piece_size", "private sums and broadcasts", sum_and_broadcast, PRIVATE, FIXED },
	{ "lend_size", "shared sums and all-to-alls", sum_and_exchange, SHARED, BLOCK },
	{ "pull_size", "private all-to-alls and collects", exchange_and_collect, PRIVATE, BLOCK },
	{ "offload_size", "non-blocking puts", overlap_or_not, HEAP, BUFFER },
	{ "streaming_size", "puts and collects", put_and_collect, HEAP, BLOCKS },
};

static const struct workload *workload;

/* The setting whose method would replace both that this workload compares; or NULL */
static const char *rival_setting(void)
{
	if (!strcmp(workload->setting, "whole_reduce_size"))
		return "tree_reduce_size";
	return strcmp(workload->setting, "broadcast_get_size") ? NULL : "tree_broadcast_size";
}

/* The methods that follow a tree may lose at every size. */
static bool may_end_off(void)
{
	return !strncmp(workload->setting, "tree_", strlen("tree_"));
}

/* PE 0's value. It takes no collective that a setting could change. */
static double agreed(double value)
{
	sym->in[0] = value;
	shmem_barrier_all();
	value = shmem_double_g(&sym->in[0], 0);
	shmem_barrier_all();
	return value;
}

static bool on_any_pe(bool condition)
{
	sym->word = condition;
	CHECK(!shmem_long_max_reduce(WORLD, &sym->next, &sym->word, 1));
	return sym->next;
}

static double agreed_clock(void)
{
	return agreed(now());
}

static void release_buffers(void)
{
	if (workload->memory == HEAP)
		shmem_free(buffers);
	else if (workload->memory == SHARED)
		shmemx_shared_free(buffers);
	else
		free(buffers);
	buffers = NULL;
}

static size_t buffer_bytes(uint64_t size_wanted)
{
	size_t lines = 64 * (size_t)npes;

	switch (workload->extent) {
	case BUFFER:
		return size_wanted;
	case BLOCKS:
		return size_wanted / lines * lines;
	case BLOCK:
		return size_wanted * (size_t)npes;
	case OTHERS:
		return size_wanted / (size_t)(npes - 1) + 3;
	default:
		return MI;
	}
}

static const char *prepare_work(uint64_t low, uint64_t high)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	uint64_t middle = (low + high + 1) / 2;
	size_t page = workload->memory == PRIVATE ? 2 * MI : 4 * KI, bytes, all;

	release_buffers();
	if (workload->extent == MEMBERS && low >= (uint64_t)npes)
		return "too few PEs";
	members = middle < (uint64_t)npes ? (int)middle : npes;
	bytes = buffer_bytes(middle);
	apart = (bytes + page - 1) / page * page;
	all = (workload->memory == PRIVATE ? 4 : 2) * apart;
	if (on_any_pe(all > MOST_MEMORY || all > memory / 8 / (uint64_t)npes))
		return "larger sizes take too much memory";
	buffers = workload->memory == HEAP   ? shmem_align(page, all) :
		  workload->memory == SHARED ? shmemx_shared_malloc(WORLD, all) :
					       aligned_alloc(page, all);
	/* The kernel pulls from huge pages far faster, and programs have both kinds. */
	if (buffers && workload->memory == PRIVATE) {
		madvise(buffers, all / 2, MADV_NOHUGEPAGE);
		madvise(buffers + all / 2, all / 2, MADV_HUGEPAGE);
	}
	if (buffers)
		memset(buffers, 0, all);
	if (on_any_pe(!buffers))
		return "too little memory";
	words = bytes / sizeof(*source);
	return NULL;
}

/* A team takes its barrier, and a context its threshold, when it is made. */
static double run_work(uint64_t value, long repeats, enum data data)
{
	shmem_team_t across = SHMEM_TEAM_INVALID;
	double seconds;

	source = (uint32_t *)(buffers +
			      (workload->memory == PRIVATE && data == UNCHANGED ? 2 * apart : 0));
	received = source + apart / sizeof(*source);
	freshness = data;
	team = SHMEM_TEAM_INVALID;
	CHECK(!shmemx_tuning_set(workload->setting, value));
	CHECK(!shmem_ctx_create(SHMEM_CTX_PRIVATE, &context));
	if (workload->extent == MEMBERS)
		CHECK(!shmem_team_split_2d(WORLD, members, NULL, 0, &team, NULL, 0, &across));
	/* The caches are still as the other value has left them. */
	workload->once();
	shmem_sync_all();
	seconds = now();
	for (long i = 0; i < repeats; i++)
		workload->once();
	shmem_sync_all();
	seconds = now() - seconds;
	if (workload->extent == MEMBERS) {
		shmem_team_destroy(across);
		shmem_team_destroy(team);
	}
	shmem_ctx_destroy(context);
	return agreed(seconds);
}

#endif
