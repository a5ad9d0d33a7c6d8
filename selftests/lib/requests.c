// SPDX-License-Identifier: MIT
/* What all requests and waits have in common, whatever they are for. */
#include <pthread.h>
#include <shmemx.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#include "cases.h"

#define WORLD SHMEM_TEAM_WORLD
#define IS(text) (!strcmp(what, text))

static int me, other;
static long flag, lock, total;
static uint64_t go;

/* So many that a search through the open ones would take minutes */
static void many_open(const char *what)
{
	enum {
		COUNT = 400000
	};
	shmemx_request_t *requests = calloc(2 * COUNT, sizeof(*requests));
	long *from = shmem_malloc(COUNT * sizeof(long)), *to = shmem_malloc(COUNT * sizeof(long));

	for (long i = 0; i < COUNT; i++)
		from[i] = i + me;
	/* Nothing completes until PE 0 has started all. */
	if (me)
		shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
	for (long i = 0; i < COUNT; i++)
		CHECK(IS("messages") ?
			      !shmemx_recv_nbi(WORLD, to + i, sizeof(long), other, requests + i) :
			      !shmemx_reduce_nbi(WORLD, to + i, from + i, 1, SHMEMX_TYPE_INT64,
						 SHMEMX_OP_SUM, requests + i));
	for (long i = 0; IS("messages") && i < COUNT; i++)
		CHECK(!shmemx_send_nbi(WORLD, from + i, sizeof(long), other, requests + COUNT + i));
	shmem_long_atomic_set(&flag, 1, other);
	for (long i = 0; i < 2L * COUNT; i++)
		CHECK(!shmemx_request_wait(requests + i));
	for (long i = 0; i < COUNT; i++)
		CHECK(to[i] == (IS("messages") ? i + other : 2 * i + 1));
	free(requests);
}

static void *keep_testing(void *open)
{
	while (!shmemx_request_test(open))
		continue;
	return NULL;
}

static void done_stays_done(const char *unused)
{
	shmemx_request_t done, open;
	pthread_t thread;
	int lapses = 0;

	(void)unused;
	CHECK(!shmemx_send_nbi(WORLD, &flag, sizeof(flag), me, &done));
	CHECK(!shmemx_recv(WORLD, &total, sizeof(total), me) && !shmemx_request_wait(&done));
	CHECK(!shmemx_recv_nbi(WORLD, &total, sizeof(total), me, &open));
	CHECK(!pthread_create(&thread, NULL, keep_testing, &open));
	for (int i = 0; i < 200; i++) {
		lapses += !shmemx_request_test(&done);
		usleep(100);
	}
	CHECK(shmemx_request_wait_timed(&open, shmemx_deadline(0.01)) == SHMEMX_ERR_TIMEOUT);
	CHECK(!shmemx_send(WORLD, &flag, sizeof(flag), me) && !pthread_join(thread, NULL));
	CHECK(!lapses && !shmemx_request_wait_timed(&open, shmemx_deadline(0)));
}

static bool flag_is_set(const char *what)
{
	long seen = 0;

	if (IS("fetch"))
		return shmem_long_atomic_fetch(&flag, me);
	if (IS("compare-swap"))
		return shmem_long_atomic_compare_swap(&flag, -1, -1, me);
	if (IS("g"))
		return shmem_long_g(&flag, me);
	if (IS("reduce"))
		return !shmem_long_max_reduce(WORLD, &total, &flag, 1) && total;
	if (IS("get"))
		shmem_getmem(&seen, &flag, sizeof(seen), me);
	else if (IS("iget"))
		shmem_long_iget(&seen, &flag, 1, 1, 1, me);
	else if (IS("get-nbi"))
		shmem_long_get_nbi(&seen, &flag, 1, me);
	else if (IS("lock") && !shmem_test_lock(&lock))
		shmem_clear_lock(&lock);
	else if (IS("sync"))
		shmem_team_sync(WORLD);
	return IS("lock") || IS("sync") ? __atomic_load_n(&flag, __ATOMIC_ACQUIRE) : seen;
}

/* On one PE, nothing ever has to wait, and only the poll itself can send the batch. */
static void poll_in_session(const char *what)
{
	shmem_ctx_t ctx;
	int polls = 0;

	CHECK(!shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx));
	shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, NULL, 0);
	shmem_ctx_long_atomic_inc(ctx, &flag, me);
	CHECK(!flag);
	while (!flag_is_set(what))
		CHECK(++polls < 100);
	shmem_ctx_destroy(ctx);
}

static void nap(void *milliseconds)
{
	usleep(1000 * (useconds_t)(uintptr_t)milliseconds);
}

/* The stream takes 1.5 s in all, in steps of 0.1 s or in one. */
static void behind_stream(const char *what)
{
	shmemx_stream_t stream;

	CHECK(!shmemx_stream_create(0, &stream));
	for (int i = 0; i < (IS("stuck") ? 1 : 15); i++) {
		shmemx_callback_on_stream(nap, IS("stuck") ? (void *)1500 : (void *)100, stream);
		if (IS("barriers"))
			shmemx_barrier_all_on_stream(stream);
	}
	shmemx_barrier_all_on_stream(stream);
	shmem_barrier_all();
}

static void block_streams(int count)
{
	shmemx_stream_t stream;

	for (int i = 0; i < count; i++) {
		CHECK(!shmemx_stream_create(0, &stream));
		shmemx_signal_wait_until_on_stream(&go, SHMEM_CMP_EQ, 1, stream);
	}
	usleep(100000);
}

/* The others pass the lock between them, so PE 0 gets it only by its place in the queue. */
static void lock_among_waits(const char *unused)
{
	(void)unused;
	if (!me)
		block_streams(12);
	for (long stop = 0; !stop;) {
		shmem_set_lock(&lock);
		if (!me)
			shmem_long_p(&flag, 1, 0);
		usleep(2000);
		stop = shmem_long_g(&flag, 0);
		shmem_clear_lock(&lock);
	}
	shmem_signal_set(&go, 1, me);
}

static void hang_among_waits(const char *unused)
{
	(void)unused;
	if (!me)
		shmem_set_lock(&lock);
	shmem_barrier_all();
	if (me)
		block_streams(12);
	if (me)
		shmem_set_lock(&lock);
	sleep(20);
}

static void *time_out(void *unused)
{
	CHECK(shmemx_set_lock_timed(&lock, shmemx_deadline(0.3)) == SHMEMX_ERR_TIMEOUT);
	return unused;
}

static void many_give_up(const char *unused)
{
	pthread_t threads[100];

	(void)unused;
	if (!me)
		shmem_set_lock(&lock);
	shmem_barrier_all();
	for (int i = 0; me && i < 100; i++)
		CHECK(!pthread_create(&threads[i], NULL, time_out, NULL));
	for (int i = 0; me && i < 100; i++)
		CHECK(!pthread_join(threads[i], NULL));
	shmem_barrier_all();
	if (me)
		shmem_set_lock(&lock);
	shmem_clear_lock(&lock);
}

static void foreign_lock(const char *unused)
{
	(void)unused;
	if (!me)
		shmem_set_lock(&lock);
	shmem_barrier_all();
	if (me)
		shmem_clear_lock(&lock);
}

static void destroy_with_message(const char *what)
{
	shmemx_request_t request = { 0 };
	shmem_team_t team;
	long seven = 7;

	CHECK(!shmem_team_split_strided(WORLD, 0, 1, 2, NULL, 0, &team));
	if (!me && !IS("send"))
		CHECK(!shmemx_recv_nbi(team, &total, sizeof(total), 1, &request));
	if (me && !IS("receive"))
		CHECK(!shmemx_send_nbi(team, &seven, sizeof(seven), 0, &request));
	shmem_team_destroy(team);
	if (IS("both"))
		CHECK(shmemx_request_test(&request) && total == (me ? 0 : 7));
}

/* The second team's message replaces the first's channel. */
static void failure_is_kept(const char *unused)
{
	shmemx_request_t first, second;
	shmem_team_t team;

	(void)unused;
	CHECK(!shmem_team_split_strided(WORLD, 0, 1, 2, NULL, 0, &team));
	if (me)
		raise(SIGKILL);
	CHECK(shmem_team_sync(WORLD) == SHMEMX_ERR_PE_FAILED);
	CHECK(!shmemx_recv_nbi(WORLD, &flag, 1, 1, &first) &&
	      !shmemx_recv_nbi(team, &flag, 1, 1, &second));
	CHECK(shmemx_request_wait(&first) == SHMEMX_ERR_PE_FAILED);
	puts("told");
}

static shmem_ctx_t kept_ctx;
static shmemx_stream_t kept_stream;

static void clean_up(void)
{
	usleep(100000);
	shmem_ctx_destroy(kept_ctx);
	shmemx_stream_destroy(kept_stream);
	puts("cleaned up");
}

static void exit_handlers(const char *unused)
{
	(void)unused;
	CHECK(!shmem_ctx_create(0, &kept_ctx) && !shmemx_stream_create(0, &kept_stream) &&
	      !atexit(clean_up));
	shmem_barrier_all();
	if (me)
		shmem_barrier_all();
	usleep(50000);
	shmemx_callback_on_stream(nap, (void *)10, kept_stream);
	shmem_global_exit(0);
}

static void *add_and_wait(void *count)
{
	shmem_ctx_long_atomic_inc(kept_ctx, &flag, me);
	shmem_long_wait_until(&flag, SHMEM_CMP_EQ, (long)count);
	return NULL;
}

static void *add_and_quiet(void *unused)
{
	shmem_ctx_long_atomic_inc(kept_ctx, &flag, me);
	shmem_ctx_quiet(kept_ctx);
	return unused;
}

/* The second thread gets the first one's stack. */
static void session_changes_hands(const char *unused)
{
	pthread_t thread;

	(void)unused;
	CHECK(!shmem_ctx_create(SHMEM_CTX_PRIVATE, &kept_ctx));
	shmem_ctx_session_start(kept_ctx, SHMEM_CTX_SESSION_BATCH, NULL, 0);
	CHECK(!pthread_create(&thread, NULL, add_and_quiet, NULL) && !pthread_join(thread, NULL));
	CHECK(!pthread_create(&thread, NULL, add_and_wait, (void *)2) &&
	      !pthread_join(thread, NULL));
}

/* More tags in all than a process has request queues, but never many at once */
static void many_tags(const char *unused)
{
	shmemx_request_t requests[2200];
	size_t count = sizeof(requests) / sizeof(*requests);

	(void)unused;
	for (int pe = 1; pe < shmem_n_pes(); pe++) {
		for (size_t tag = 0; !me && tag < count; tag++)
			CHECK(!shmemx_recv_tagged_nbi(SHMEM_TEAM_WORLD, NULL, 0, pe, tag, NULL,
						      &requests[tag]));
		shmem_sync_all();
		for (size_t tag = 0; !me && tag < count; tag++)
			CHECK(!shmemx_request_wait(&requests[tag]));
		for (size_t tag = 0; me == pe && tag < count; tag++)
			CHECK(!shmemx_send_tagged(SHMEM_TEAM_WORLD, NULL, 0, 0, tag));
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "many-tags", many_tags },
		{ "many-open", many_open },
		{ "done-stays-done", done_stays_done },
		{ "poll-in-session", poll_in_session },
		{ "behind-stream", behind_stream },
		{ "lock-among-waits", lock_among_waits },
		{ "hang-among-waits", hang_among_waits },
		{ "many-give-up", many_give_up },
		{ "foreign-lock", foreign_lock },
		{ "destroy-with-message", destroy_with_message },
		{ "failure-is-kept", failure_is_kept },
		{ "exit-handlers", exit_handlers },
		{ "session-changes-hands", session_changes_hands },
		{ 0 },
	};
	int status;

	shmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL);
	me = shmem_my_pe();
	other = !me;
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
