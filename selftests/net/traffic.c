// SPDX-License-Identifier: MIT
/* What crosses between hosts, and what does not. PE 0 and the last are on different ones. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "start.h"

#define PAYLOAD (4 * MIB)
#define WORDS (PAYLOAD / sizeof(long))
#define SMALL_PUTS 20000

static long statics[WORDS];
static long flag;

static void fill(long *words, size_t count, long seed)
{
	for (size_t i = 0; i < count; i++)
		words[i] = seed * 1000003 + (long)i;
}

static bool holds(const long *words, size_t count, long seed)
{
	for (size_t i = 0; i < count; i++)
		if (words[i] != seed * 1000003 + (long)i)
			return false;
	return true;
}

static void *allocate(size_t bytes)
{
	void *block = shmem_calloc(1, bytes);

	CHECK(block);
	return block;
}

static void check_peer(int pe, bool near, long *cell)
{
	long *there = shmem_ptr(cell, pe), *static_there = shmem_ptr(&flag, pe);

	CHECK(near ? there && *there == pe : !there);
	CHECK(near ? static_there && *static_there == pe : !static_there);
	CHECK(shmem_pe_accessible(pe) && shmem_addr_accessible(cell, pe));
	CHECK(shmem_long_g(cell, pe) == pe && shmem_long_g(&flag, pe) == pe);
	CHECK((shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0) == near);
	CHECK((shmemx_pe_distance(pe) == SHMEMX_LEVEL_NETWORK) == !near);
}

/* @hosts has a letter for each PE, which names its host. */
static void layout(const char *hosts)
{
	long *cell = allocate(sizeof(*cell));
	shmem_team_t team;
	int neighbours = 0;

	CHECK((int)strlen(hosts) == npes);
	*cell = me;
	flag = me;
	shmem_barrier_all();
	for (int pe = 0; pe < npes; pe++) {
		check_peer(pe, hosts[pe] == hosts[me], cell);
		neighbours += hosts[pe] == hosts[me];
	}
	CHECK(shmem_team_n_pes(SHMEM_TEAM_SHARED) == neighbours);
	CHECK(!shmemx_team_split_level(SHMEM_TEAM_WORLD, SHMEMX_LEVEL_HOST, &team));
	CHECK(shmem_team_n_pes(team) == neighbours);
	CHECK(!shmemx_level_barrier(SHMEMX_LEVEL_HOST));
	CHECK(!shmemx_level_barrier(SHMEMX_LEVEL_NETWORK));
}

static void there_and_back(long *symmetric, size_t count, long seed)
{
	long *private = malloc(count * sizeof(*private));

	CHECK(private);
	fill(private, count, seed);
	if (!me)
		shmem_long_put(symmetric, private, count, last);
	memset(private, 0, count * sizeof(*private));
	shmem_barrier_all();
	if (!me)
		shmem_long_get(private, symmetric, count, last);
	CHECK(me || holds(private, count, seed));
	CHECK(me != last || holds(symmetric, count, seed));
	shmem_barrier_all();
	free(private);
}

/* Two payloads in each direction */
static void payload(const char *unused)
{
	(void)unused;
	there_and_back(allocate(PAYLOAD), WORDS, 1);
	there_and_back(statics, WORDS, 2);
}

/* The same addresses get new pages, which a key from before would miss. */
static void regrow(const char *unused)
{
	(void)unused;
	for (long round = 1; round <= 2; round++) {
		long *block = allocate(66 * MIB);

		there_and_back(block + WORDS + 1, WORDS / 2, round);
		shmem_free(block);
	}
}

/* Moves one payload, or one from each PE. */
static void collective(const char *name)
{
	long *dest = allocate((size_t)npes * PAYLOAD);

	fill(statics, WORDS, me);
	if (!strcmp(name, "broadcast")) {
		CHECK(!shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, statics, WORDS, 0));
		CHECK(holds(dest, WORDS, 0));
	} else if (!strcmp(name, "reduce")) {
		CHECK(!shmem_long_max_reduce(SHMEM_TEAM_WORLD, dest, statics, WORDS));
		CHECK(holds(dest, WORDS, last));
	} else {
		CHECK(!shmem_long_fcollect(SHMEM_TEAM_WORLD, dest, statics, WORDS));
		for (int pe = 0; pe < npes; pe++)
			CHECK(holds(dest + (size_t)pe * WORDS, WORDS, pe));
	}
}

/* Too long for all shares to fit the scratch, and short enough for the tree */
static void short_sums(const char *unused)
{
	const size_t count = 100;

	(void)unused;
	for (long round = 0; round < 3; round++) {
		fill(statics, count, me + round);
		CHECK(!shmem_long_sum_reduce(SHMEM_TEAM_WORLD, statics, statics, count));
		for (long i = 0; i < (long)count; i++)
			CHECK(statics[i] == (npes * last / 2 + npes * round) * 1000003 + npes * i);
	}
}

/* PE 0 updates its word with its own instructions for as long as the others do from afar. */
static void mixed_atomics(const char *unused)
{
	long *counter = allocate(sizeof(*counter)), ours = 0;

	(void)unused;
	for (; !me && __atomic_load_n(&flag, __ATOMIC_ACQUIRE) < last; ours++)
		__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
	for (int i = 0; me && i < SMALL_PUTS; i++)
		shmem_long_atomic_inc(counter, 0);
	shmem_fence();
	if (me)
		shmem_long_atomic_inc(&flag, 0);
	CHECK(me || *counter == ours + (long)last * SMALL_PUTS);
}

/* The target calls nothing of the library's until the origin is done. */
static void sleeper(const char *unused)
{
	long *block = allocate(PAYLOAD);

	(void)unused;
	while (me == last && !__atomic_load_n(&flag, __ATOMIC_ACQUIRE))
		usleep(10000);
	if (me)
		return;
	usleep(50000);
	fill(statics, WORDS, 3);
	shmem_long_put(block, statics, WORDS, last);
	shmem_quiet();
	CHECK(shmem_long_atomic_fetch_add(block, 5, last) == statics[0]);
	CHECK(shmem_long_g(block, last) == statics[0] + 5);
	shmem_long_p(&flag, 1, last);
}

static long cpu_us(const struct rusage *usage)
{
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000 +
	       usage->ru_utime.tv_usec + usage->ru_stime.tv_usec;
}

/* A thread that spun would use the whole half second, and one that napped would wake 2,000 times. */
static void idle(const char *unused)
{
	struct rusage before, after;

	(void)unused;
	shmem_barrier_all();
	getrusage(RUSAGE_SELF, &before);
	usleep(500000);
	getrusage(RUSAGE_SELF, &after);
	CHECK(cpu_us(&after) - cpu_us(&before) < 100000);
	CHECK(after.ru_nvcsw - before.ru_nvcsw < 100);
}

static void session(const char *unused)
{
	(void)unused;
	shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
	for (long i = 0; !me && i < SMALL_PUTS; i++)
		shmem_long_p(&statics[i], 7 * 1000003L + i, last);
	shmem_fence();
	/* Nothing follows this put but a loop outside the library, and it must still leave. */
	if (!me)
		shmem_long_p(&flag, 1, last);
	if (me == last) {
		shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
		CHECK(holds(statics, SMALL_PUTS, 7));
		shmem_long_p(&flag, 1, 0);
	}
	while (!me && !__atomic_load_n(&flag, __ATOMIC_ACQUIRE))
		usleep(1000);
	shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
}

/* Large and small puts take different ways, and a fence must order them all the same. */
static void fences(const char *unused)
{
	long *block = allocate(PAYLOAD);

	(void)unused;
	for (long round = 1; round <= 8; round++) {
		fill(statics, WORDS, round);
		if (!me) {
			shmem_long_p(block, -1, last);
			shmem_fence();
			shmem_long_put_nbi(block, statics, WORDS, last);
			shmem_fence();
			shmem_long_p(&block[WORDS - 1], -1, last);
			shmem_fence();
			shmem_long_p(&flag, round, last);
		} else if (me == last) {
			shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
			CHECK(block[WORDS - 1] == -1 && holds(block, WORDS - 1, round));
		}
		shmem_barrier_all();
	}
}

/* After a quiet, a third PE that has heard from us only since must find the data. */
static void quiet(const char *unused)
{
	long *block = allocate(PAYLOAD);

	(void)unused;
	for (long round = 1; round <= 8; round++) {
		fill(statics, WORDS, round);
		if (!me) {
			shmem_long_put_nbi(block, statics, WORDS, last);
			shmem_quiet();
			shmem_long_atomic_set(&flag, round, 1);
		} else if (me == 1) {
			shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
			CHECK(shmem_long_g(&block[WORDS - 1], last) == statics[WORDS - 1]);
		}
		shmem_barrier_all();
	}
}

static void requests(const char *unused)
{
	long *block = allocate(PAYLOAD);
	shmemx_request_t request;

	(void)unused;
	fill(block, WORDS, me);
	shmem_barrier_all();
	shmemx_getmem_request(SHMEM_CTX_DEFAULT, statics, block, PAYLOAD, last - me, &request);
	CHECK(!shmemx_request_wait(&request) && holds(statics, WORDS, last - me));
	shmemx_getmem_request(SHMEM_CTX_DEFAULT, &flag, block, sizeof(flag), last, &request);
	while (!shmemx_request_test(&request))
		continue;
	CHECK(holds(&flag, 1, last));
}

static void deadlines(const char *unused)
{
	static long lock;

	(void)unused;
	if (!me)
		shmem_set_lock(&lock);
	shmem_barrier_all();
	if (me == last) {
		CHECK(shmemx_set_lock_timed(&lock, shmemx_deadline(0.02)) == SHMEMX_ERR_TIMEOUT);
		CHECK(shmemx_barrier_timed(SHMEM_TEAM_WORLD, shmemx_deadline(0.02)) ==
		      SHMEMX_ERR_TIMEOUT);
		shmem_long_p(&flag, 1, 0);
	} else if (!me) {
		shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
		shmem_clear_lock(&lock);
	}
	CHECK(!shmemx_barrier_timed(SHMEM_TEAM_WORLD, SHMEMX_NO_DEADLINE));
	CHECK(!shmemx_set_lock_timed(&lock, shmemx_deadline(3600)));
	shmem_clear_lock(&lock);
}

/* The program keeps its signals and its environment, and its children are no PEs. */
static void manners(const char *program)
{
	struct sigaction action;
	int status;

	CHECK(!sigaction(SIGSEGV, NULL, &action) && action.sa_handler == SIG_DFL);
	CHECK(!sigaction(SIGHUP, NULL, &action) && action.sa_handler == SIG_DFL);
	CHECK(!getenv("UCX_TCP_TX_SEG_SIZE") && !getenv("UCX_ERROR_SIGNALS"));
	if (!fork()) {
		flag = 1;
		execl(program, program, "layout", "a", NULL);
		_exit(127);
	}
	CHECK(wait(&status) > 0 && !status && !flag);
}

static void plugins(const char *unused)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096];

	(void)unused;
	CHECK(maps);
	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "/libucp.") || strstr(line, "/libpmix."))
			fputs(strrchr(line, '/'), stdout);
	fclose(maps);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "layout", layout },	      { "payload", payload },
		{ "regrow", regrow },	      { "collective", collective },
		{ "short-sums", short_sums }, { "mixed-atomics", mixed_atomics },
		{ "sleeper", sleeper },	      { "idle", idle },
		{ "session", session },	      { "fences", fences },
		{ "quiet", quiet },	      { "requests", requests },
		{ "deadlines", deadlines },   { "manners", manners },
		{ "plugins", plugins },	      {},
	};

	return run_job(cases, argc, argv);
}
