// SPDX-License-Identifier: MIT
/* SHMEMDEV_BATCH, which the suite sets: what it holds back, and what sends that on its way. */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <shmemx.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define THREADS 3
#define ROUNDS 20
#define IS(name) (!strcmp(how, name))

static long word, counts[THREADS], last[THREADS], lock, block[16];
static shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
static shmem_team_t team, teams[ROUNDS];
static pthread_barrier_t turn;
static int me;

static long peek(const long *at)
{
	return __atomic_load_n(at, __ATOMIC_ACQUIRE);
}

/* Makes no call of the library. */
static void await(const long *at, long value)
{
	for (int naps = 0; peek(at) != value; naps++) {
		CHECK(naps < 100000);
		usleep(200);
	}
}

/* The three kinds of operation, each of which takes *@at from @value - 1 to @value */
static void raise_word(int kind, long *at, long value)
{
	static long source;

	if (kind == 0) {
		shmem_ctx_long_p(ctx, at, value, me);
	} else if (kind == 1) {
		shmem_ctx_long_atomic_inc(ctx, at, me);
	} else {
		source = value;
		shmem_ctx_long_get_nbi(ctx, at, &source, 1, me);
	}
}

static bool has_sweeper(void)
{
	bool found = false;
	glob_t names;

	CHECK(!glob("/proc/self/task/*/comm", 0, NULL, &names));
	for (size_t i = 0; i < names.gl_pathc; i++) {
		FILE *file = fopen(names.gl_pathv[i], "r");
		char name[32];

		found |= file && fgets(name, sizeof(name), file) &&
			 !strcmp(name, "shmemdev-batch\n");
		if (file)
			fclose(file);
	}
	globfree(&names);
	return found;
}

/* The sweeper may come between an operation and the look at it, but not every time. */
static void held(const char *expected)
{
	static const long options[] = { 0, SHMEM_CTX_SERIALIZED, SHMEM_CTX_PRIVATE };

	for (int i = 0; i <= 3; i++) {
		for (int kind = 0; kind < 3; kind++) {
			int late = 0;

			for (int round = 0; round < ROUNDS; round++) {
				long value = word + 1;

				raise_word(kind, &word, value);
				late += peek(&word) != value;
				shmem_ctx_quiet(ctx);
				CHECK(word == value);
			}
			CHECK(!late == !strcmp(expected, "never"));
		}
		CHECK(i == 3 || !shmem_ctx_create(options[i], &ctx));
		/* The end of a session is not the end of batching. */
		shmem_ctx_session_stop(ctx);
	}
	/* A thread has no name until it has run. */
	usleep(50000);
	CHECK(strcmp(expected, "never") != 0 || !has_sweeper());
}

/* The pauses let the sweeper fall asleep, at all stages. */
static void no_call(const char *unused)
{
	uint64_t dice = test_seed();

	(void)unused;
	for (long value = 1; value <= 60; value++) {
		if (value == 30)
			CHECK(!shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx));
		usleep(test_random(&dice) % 2000);
		raise_word((int)(value % 3), &word, value);
		await(&word, value);
		shmem_ctx_quiet(ctx);
	}
}

static long sleeps(void)
{
	struct rusage usage;

	CHECK(!getrusage(RUSAGE_SELF, &usage));
	return usage.ru_nvcsw;
}

static void idle(const char *unused)
{
	long before;

	(void)unused;
	for (int i = 0; i < 10; i++)
		shmem_long_atomic_inc(&word, me);
	await(&word, 10);
	before = sleeps();
	usleep(300000);
	CHECK(sleeps() - before < 20);
}

static void no_finalize(const char *unused)
{
	(void)unused;
	for (int i = 0; me == 1 && i < 10; i++)
		shmem_long_atomic_inc(&word, 0);
	if (me == 0)
		await(&word, 10);
	exit(0);
}

/* It stays alive and makes no further call, so only the other thread can complete its operation. */
static void *raise_in_turn(void *unused)
{
	for (long value = 1; value <= ROUNDS; value++) {
		raise_word((int)(value % 3), &word, value);
		pthread_barrier_wait(&turn);
		pthread_barrier_wait(&turn);
	}
	return unused;
}

static void observe(const char *how, long value)
{
	if (IS("quiet") || IS("private"))
		shmem_ctx_quiet(ctx);
	else if (IS("fence"))
		shmem_fence();
	else if (IS("barrier"))
		shmem_barrier_all();
	else if (IS("sync"))
		shmem_team_sync(SHMEM_TEAM_WORLD);
	else if (IS("g"))
		CHECK(shmem_long_g(&word, me) == value);
	else if (IS("fetch"))
		CHECK(shmem_long_atomic_fetch_add(&word, 0, me) == value);
	else if (IS("test"))
		CHECK(shmem_long_test(&word, SHMEM_CMP_EQ, value));
	else if (IS("wait"))
		shmem_long_wait_until_all(&lock, 1, NULL, SHMEM_CMP_EQ, 0);
	else if (IS("indexed"))
		shmemx_long_ixget(&value, &word, (long[]){ 0 }, 1, me);
	else if (IS("get"))
		shmem_getmem(&value, &lock, sizeof(value), me);
	else if (IS("long-put"))
		shmem_putmem(block, (char[sizeof(block)]){ 0 }, sizeof(block), me);
	else if (IS("long-get"))
		shmem_getmem_nbi(block + 8, block, 8 * sizeof(*block), me);
	else if (IS("malloc"))
		CHECK(shmem_malloc(8));
	else if (IS("reduce"))
		shmem_long_sum_reduce(SHMEM_TEAM_WORLD, block, block, 1);
	else if (IS("split"))
		CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 1, NULL, 0, &team));
	else if (IS("destroy"))
		shmem_team_destroy(teams[value - 1]);
	else if (IS("shrink"))
		CHECK(!shmemx_shrink(&team));
	else if (IS("timed"))
		CHECK(!shmemx_barrier_timed(SHMEM_TEAM_WORLD, SHMEMX_NO_DEADLINE));
	else if (IS("lock") && !shmem_test_lock(&lock))
		shmem_clear_lock(&lock);
}

static void *make_and_raise(void *unused)
{
	CHECK(!shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx));
	return raise_in_turn(unused);
}

static void other_thread(const char *how)
{
	pthread_t thread;

	for (int i = 0; IS("destroy") && i < ROUNDS; i++)
		CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 1, NULL, 0, &teams[i]));
	pthread_barrier_init(&turn, NULL, 2);
	CHECK(!pthread_create(&thread, NULL, IS("private") ? make_and_raise : raise_in_turn, NULL));
	for (long value = 1; value <= ROUNDS; value++) {
		pthread_barrier_wait(&turn);
		observe(how, value);
		CHECK(peek(&word) == value);
		pthread_barrier_wait(&turn);
	}
	CHECK(!pthread_join(thread, NULL));
}

/* With one queue in the process, a read looks at it without leaving its routine. */
static void own_thread(const char *how)
{
	for (long value = 1; value <= ROUNDS; value++) {
		raise_word((int)(value % 3), &word, value);
		observe(how, value);
		CHECK(peek(&word) == value);
	}
}

/* A session has no sweeper, so only the call can send what it holds. Destroying the old one would. */
static void comm_shrink(const char *unused)
{
	shmem_team_t comm, survivors;

	(void)unused;
	CHECK(!shmemx_comm_split(SHMEM_TEAM_WORLD, 0, me, &comm));
	CHECK(!shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx));
	shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, NULL, 0);
	raise_word(0, &word, 1);
	CHECK(!peek(&word));
	CHECK(!shmemx_comm_shrink(comm, &survivors, NULL));
	CHECK(peek(&word) == 1);
	shmemx_comm_destroy(comm);
	CHECK(!shmemx_comm_destroy(survivors));
}

/* Runs of every length, of gets of one size, leave the queue's ends at every place. */
static void gather(const char *unused)
{
	static const size_t sizes[] = { 4, 8, 1, 16, 32 };
	static _Alignas(32) unsigned char table[256][32];
	unsigned char got[200][33];
	int pe = (me + 1) % shmem_n_pes();

	(void)unused;
	for (int i = 0; i < 256; i++)
		memset(table[i], i ^ me, sizeof(*table));
	shmem_barrier_all();
	for (int run = 0; run < 1000; run++) {
		size_t bytes = sizes[run / 200];

		memset(got, 0, sizeof(got));
		for (int i = 0; i < run % 200; i++)
			if (bytes == 4)
				shmem_get32_nbi(got[i], table[(run + i) % 256], 1, pe);
			else
				shmem_getmem_nbi(got[i], table[(run + i) % 256], bytes, pe);
		shmem_quiet();
		for (int i = 0; i < run % 200; i++)
			CHECK(!memcmp(got[i], table[(run + i) % 256 ^ me ^ pe], bytes) &&
			      !got[i][bytes]);
	}
}

/* The child shares the heap, so it would add again what its parent holds. */
static void forks(const char *how)
{
	pid_t (*split)(void) = dlsym(RTLD_DEFAULT, how) ?: (void *)fork;
	long *sum = shmem_calloc(1, sizeof(*sum));

	for (long round = 1; round <= ROUNDS; round++) {
		pid_t child;

		shmem_long_atomic_inc(sum, me);
		child = split();
		if (!child && IS("fork"))
			exit(0);
		if (!child) {
			shmem_quiet();
			_exit(0);
		}
		CHECK(waitpid(child, NULL, 0) == child);
		shmem_quiet();
		CHECK(*sum == round);
	}
}

#define STORM 30000

/* Each thread's quiets take from the others' queues while those add to them and empty them. */
static void *storm_thread(void *number)
{
	long self = (long)number;
	uint64_t dice = test_seed() + (uint64_t)self;
	int pe = (me + 1) % shmem_n_pes();

	for (long i = 1; i <= STORM; i++) {
		uint64_t what = test_random(&dice) % 20000;
		long seen = -1;

		shmem_long_atomic_add(&counts[i % THREADS], self + 1, pe);
		shmem_long_p(&last[self], i, pe);
		if (what < 4) {
			shmem_long_get_nbi(&seen, &last[self], 1, pe);
			shmem_quiet();
			CHECK(seen == i);
		} else if (what < 8) {
			usleep(what * 100);
		}
	}
	return NULL;
}

/* The second set of threads takes over the queues of the first. */
static void storm(const char *unused)
{
	pthread_t threads[THREADS];

	(void)unused;
	for (long set = 1; set <= 2; set++) {
		for (long i = 0; i < THREADS; i++)
			CHECK(!pthread_create(&threads[i], NULL, storm_thread, (void *)i));
		for (int i = 0; i < THREADS; i++)
			CHECK(!pthread_join(threads[i], NULL));
		shmem_barrier_all();
		for (int i = 0; i < THREADS; i++)
			CHECK(counts[i] == set * STORM * (THREADS + 1) / 2 && last[i] == STORM);
		shmem_barrier_all();
	}
}

static void second_start(const char *unused)
{
	shmem_finalize();
	shmem_init();
	no_call(unused);
}

static void forbid_membarrier(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	      !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "held", held },
						  { "no-call", no_call },
						  { "idle", idle },
						  { "no-finalize", no_finalize },
						  { "other-thread", other_thread },
						  { "own-thread", own_thread },
						  { "comm-shrink", comm_shrink },
						  { "gather", gather },
						  { "forks", forks },
						  { "storm", storm },
						  { "second-start", second_start },
						  { 0 } };
	int status;

	if (getenv("NO_MEMBARRIER"))
		forbid_membarrier();
	CHECK(!shmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL));
	me = shmem_my_pe();
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
