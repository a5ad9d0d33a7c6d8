// SPDX-License-Identifier: MIT
/*
 * The host's collectives on GPU memory. Each runs on private host memory first, which other suites hold
 * against a model. It must then leave the same bytes on the GPU, in its gaps too.
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "space.h"

#define MOST_PES 8
#define WORDS 40000

enum kind {
	BROADCAST,
	COLLECT,
	FCOLLECT,
	GATHER,
	SCATTER,
	ALLTOALL,
	ALLTOALLS,
	ALLTOALLV,
	ALLGATHERV,
	REDUCE,
	REDUCE_ROOT,
	REDUCE_SCATTER,
	REDUCE_SCATTERV,
	INSCAN,
	EXSCAN,
	KINDS
};

enum form {
	BLOCKING,
	NBI,
	ON_STREAM,
	FORMS
};

struct call {
	enum kind kind;
	shmem_team_t team;
	int root;
	size_t count, capacity;
	ptrdiff_t dst, sst;
	size_t counts[MOST_PES], offsets[MOST_PES], received[MOST_PES];
	bool packed;
};

static shmemx_stream_t stream;

/* clang-format off */
#define IN_FORM(prefix, name, ...) \
	(how == BLOCKING ? prefix##_long_##name(c->team, dest, __VA_ARGS__) : \
	 how == NBI ? shmemx_long_##name##_nbi(c->team, dest, __VA_ARGS__, request) : \
		       shmemx_long_##name##_on_stream(c->team, dest, __VA_ARGS__, stream))

static int begin(struct call *c, enum form how, long *dest, const long *source,
		 shmemx_request_t *request)
{
	switch (c->kind) {
	case BROADCAST: return IN_FORM(shmem, broadcast, source, c->count, c->root);
	case COLLECT: return IN_FORM(shmem, collect, source, c->counts[shmem_team_my_pe(c->team)]);
	case FCOLLECT: return IN_FORM(shmem, fcollect, source, c->count);
	case GATHER: return IN_FORM(shmemx, gather, source, c->count, c->root);
	case SCATTER: return IN_FORM(shmemx, scatter, source, c->count, c->root);
	case ALLTOALL: return IN_FORM(shmem, alltoall, source, c->count);
	case ALLTOALLS: return IN_FORM(shmem, alltoalls, source, c->dst, c->sst, c->count / 3);
	case ALLTOALLV: return IN_FORM(shmemx, alltoallv, c->capacity, c->received, source, c->offsets, c->counts);
	case ALLGATHERV: return IN_FORM(shmemx, allgatherv, source, c->packed ? NULL : c->offsets, c->counts);
	case REDUCE: return IN_FORM(shmem, sum_reduce, source, c->count);
	case REDUCE_ROOT: return IN_FORM(shmemx, max_reduce_root, source, c->count, c->root);
	case REDUCE_SCATTER: return IN_FORM(shmemx, min_reducescatter, source, c->count);
	case REDUCE_SCATTERV: return IN_FORM(shmemx, sum_reducescatterv, source, c->counts);
	case INSCAN: return IN_FORM(shmem, sum_inscan, source, c->count);
	default: return IN_FORM(shmem, sum_exscan, source, c->count);
	}
}
/* clang-format on */

static int run(struct call *c, enum form how, long *dest, const long *source)
{
	shmemx_request_t request;
	int err = begin(c, how, dest, source, &request);

	if (err || how == BLOCKING)
		return err;
	return how == NBI ? shmemx_request_wait(&request) : shmemx_stream_synchronize(stream);
}

/* Blocks with offsets lie backwards, with gaps. Some all-to-alls overflow. */
static struct call random_call(enum kind kind, shmem_team_t team)
{
	int size = shmem_team_n_pes(team);
	size_t most = roll(2) ? 5 : WORDS / MOST_PES - 10, end = 0;
	struct call c = { .kind = kind, .team = team };

	c.root = (int)roll(size);
	c.count = roll(most);
	c.capacity = roll(3) ? WORDS : most;
	c.dst = 1 + (ptrdiff_t)roll(3);
	c.sst = 1 + (ptrdiff_t)roll(3);
	c.packed = roll(2);
	for (int rank = size - 1; rank >= 0; rank--) {
		c.counts[rank] = roll(most);
		c.offsets[rank] = end + roll(5);
		end = c.offsets[rank] + c.counts[rank];
	}
	return c;
}

static void compare(struct call c, enum form how, long *gpu_dest, long *gpu_source)
{
	long *source = malloc(3 * WORDS * sizeof(long)), *expected = source + WORDS;
	long *found = expected + WORDS;
	const size_t bytes = WORDS * sizeof(long);
	/* Both buffers are on the GPU, or only one is, or they are one. */
	size_t places = roll(5), seed = roll(1 << 30);
	bool in_place =
		places == 2 && (c.kind == REDUCE || c.kind == BROADCAST || c.kind == INSCAN);
	long *dest = places == 0 ? found : in_place ? gpu_source : gpu_dest;
	struct call model = c;
	int result;

	CHECK(source);
	randomise_bytes((char *)source, bytes, seed, me);
	randomise_bytes((char *)expected, bytes, seed + !in_place, me);
	copy(gpu_source, source, bytes);
	copy(dest, expected, bytes);
	result = run(&model, BLOCKING, expected, source);
	CHECK(!result || (c.kind == ALLTOALLV && result == SHMEMX_ERR_OVERFLOW));
	CHECK(run(&c, how, dest, places == 1 ? source : gpu_source) == result);
	if (dest != found)
		copy(found, dest, bytes);
	if (memcmp(found, expected, bytes) != 0)
		fprintf(stderr, "kind %d, form %d, places %zu\n", c.kind, how, places);
	CHECK(!memcmp(found, expected, bytes));
	CHECK(!memcmp(c.received, model.received, sizeof(c.received)));
	free(source);
}

static shmemx_thread_group_t group;

static void *reduce_as_second(void *words)
{
	CHECK(!shmemx_long_sum_reduce_by_group(SHMEM_TEAM_WORLD, words, words, WORDS, group, 1));
	return NULL;
}

static void by_group(long *words)
{
	long one = me + 1, sum = npes * (npes + 1) / 2;
	pthread_t second;

	copy(words + WORDS - 1, &one, sizeof(one));
	group = shmemx_thread_group_create(2);
	CHECK(!pthread_create(&second, NULL, reduce_as_second, words));
	CHECK(!shmemx_long_sum_reduce_by_group(SHMEM_TEAM_WORLD, words, words, WORDS, group, 0));
	CHECK(!pthread_join(second, NULL) && holds(words + WORDS - 1, &sum, sizeof(sum)));
	shmemx_thread_group_destroy(group);
}

/* On the space's team, on another of its job, and on the world, which alone has streams */
static void every(const char *unused __attribute__((unused)))
{
	shmem_team_t teams[3] = { SHMEM_TEAM_WORLD };
	long *dest, *source;

	start();
	teams[1] = space;
	CHECK(npes <= MOST_PES && !shmemx_stream_create(0, &stream));
	CHECK(!shmem_team_split_strided(space, npes - 1, -1, npes, NULL, 0, &teams[2]));
	dest = allocate(WORDS * sizeof(long));
	source = allocate(WORDS * sizeof(long));
	for (int round = 0; round < 3; round++)
		for (int kind = 0; kind < KINDS; kind++)
			for (int form = 0; form < FORMS; form++)
				compare(random_call(kind, teams[form == ON_STREAM ? 0 : round]),
					form, dest, source);
	by_group(dest);
}

static void produce(void *word)
{
	long value = 10 + me;

	usleep(20000);
	choose_gpu();
	copy(word, &value, sizeof(value));
}

static void late_source(const char *unused __attribute__((unused)))
{
	long *word, most = 10 + npes - 1;

	start();
	word = allocate(sizeof(*word));
	CHECK(!shmemx_stream_create(0, &stream));
	shmemx_callback_on_stream(produce, word, stream);
	CHECK(!shmemx_long_max_reduce_on_stream(SHMEM_TEAM_WORLD, word, word, 1, stream));
	CHECK(!shmemx_stream_synchronize(stream) && holds(word, &most, sizeof(most)));
}

/* Of 16 bits, from the GPU to the GPU and to the symmetric heap, up to a length that takes a chain */
static void halves(const char *unused __attribute__((unused)))
{
	const size_t most = 150000, bytes = most * sizeof(shmemx_bfloat16_t);
	shmemx_bfloat16_t *source = malloc(3 * bytes), *expected = source + most;
	shmemx_bfloat16_t *found = expected + most, *symmetric = shmem_malloc(bytes), *on_gpu;

	start();
	on_gpu = allocate(bytes);
	CHECK(source && symmetric);
	for (size_t i = 0; i < most; i++)
		source[i] = (shmemx_bfloat16_t){ (uint16_t)(0x3c00 + roll(1000) + 77 * me) };
	for (size_t count = most; count; count /= 20) {
		copy(on_gpu, source, bytes);
		CHECK(!shmemx_bfloat16_sum_reduce(SHMEM_TEAM_WORLD, expected, source, count));
		CHECK(!shmemx_bfloat16_sum_reduce(SHMEM_TEAM_WORLD, symmetric, on_gpu, count));
		CHECK(!memcmp(symmetric, expected, count * sizeof(*found)));
		CHECK(!shmemx_bfloat16_sum_reduce(space, on_gpu, on_gpu, count));
		copy(found, on_gpu, bytes);
		CHECK(!memcmp(found, expected, count * sizeof(*found)));
	}
	free(source);
}

/* PE 1 keeps PE 0 waiting at two barriers of one collective, each time for 0.6 of the time limit. */
static void two_waits(const char *limit)
{
	long millis = 600 * strtol(limit, NULL, 10);
	struct itimerspec later = { .it_value = { millis / 1000, millis % 1000 * 1000000 } };
	struct sigevent wake = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT };
	shmemx_request_t request;
	timer_t timer;
	char *block;

	start();
	block = allocate(8 * MIB);
	if (!me) {
		CHECK(!shmem_char_max_reduce(SHMEM_TEAM_WORLD, block, block, 8 * MIB));
		return;
	}
	/* In host memory, as then the call only arrives at the first barrier. */
	block = calloc(8, MIB);
	CHECK(block && !timer_create(CLOCK_MONOTONIC, &wake, &timer));
	nanosleep(&later.it_value, NULL);
	CHECK(!shmemx_char_max_reduce_nbi(SHMEM_TEAM_WORLD, block, block, 8 * MIB, &request));
	CHECK(!timer_settime(timer, 0, &later, NULL) && !raise(SIGSTOP));
	CHECK(!shmemx_request_wait(&request));
	free(block);
}

static void await_post(void *semaphore)
{
	CHECK(!sem_wait(semaphore));
}

static void destroyed(const char *unused __attribute__((unused)))
{
	static sem_t gone;
	long *word;

	start();
	word = allocate(sizeof(*word));
	CHECK(!sem_init(&gone, 0, 0) && !shmemx_stream_create(0, &stream));
	shmemx_callback_on_stream(await_post, &gone, stream);
	CHECK(!shmemx_long_max_reduce_on_stream(SHMEM_TEAM_WORLD, word, word, 1, stream));
	CHECK(!shmemx_comm_destroy(space) && !sem_post(&gone));
	shmemx_stream_synchronize(stream);
}

/* A child need not inherit the driver's mappings, so its own memory may come to lie there. */
static void in_child(const char *unused __attribute__((unused)))
{
	shmemx_uniqueid_t id;
	shmemx_comm_config_t config = { sizeof(config), .nranks = 1, .id = &id };
	shmem_team_t comm;
	size_t *page;
	int status;

	start();
	page = allocate(MIB);
	if (fork()) {
		CHECK(wait(&status) > 0 && !status);
		return;
	}
	CHECK(mmap(page, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		   0) == page);
	page[0] = sizeof(*page);
	CHECK(!shmemx_comm_get_uniqueid(&id, 0) && !shmemx_comm_create(&config, &comm));
	CHECK(!shmemx_allgathervmem(comm, page + 1, page, NULL, page) && page[1] == page[0]);
	_exit(shmemx_comm_destroy(comm));
}

static void misuse(const char *what)
{
	static long psync[SHMEM_BCAST_SYNC_SIZE], on_host;
	long *block;

	start();
	block = allocate(64);
	if (!strcmp(what, "mismatch"))
		shmem_long_sum_reduce(space, block, block, 1 + me);
	while (me)
		pause();
	if (!strcmp(what, "table"))
		shmemx_allgathervmem(space, &on_host, &on_host, NULL, (size_t *)block);
	else if (!strcmp(what, "set"))
		shmem_broadcast64(&on_host, block, 1, 0, 0, 0, 2, psync);
	else if (!strcmp(what, "overrun"))
		shmem_fcollectmem(space, block, block, (size_t)1 << 50);
	else if (!strcmp(what, "unallocated"))
		shmem_long_sum_reduce(space, block, block + 25 * MIB, 1);
	else if (!strcmp(what, "root"))
		shmem_broadcastmem(space, block, block, 8, 2);
	else
		shmem_long_sum_reduce(SHMEM_TEAM_WORLD, block, block, 1);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "every", every },	    { "late_source", late_source },
		{ "halves", halves },	    { "two_waits", two_waits },
		{ "destroyed", destroyed }, { "in_child", in_child },
		{ "misuse", misuse },	    { NULL, NULL },
	};

	return run_in_job(cases, argc, argv);
}
