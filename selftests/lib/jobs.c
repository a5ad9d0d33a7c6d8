// SPDX-License-Identifier: MIT
/* Several jobs in one process: that of shmem_init(), and communicators of its PEs. */
#include <pthread.h>
#include <shmemx.h>
#include <unistd.h>

#include "cases.h"

#define COUNT 3000
#define IS(text) (!strcmp(what, text))

struct extra {
	shmem_team_t world;
	shmem_ctx_t ctx;
	long *from, *to;
};

static int me, npes;

static struct extra open_extra(void)
{
	struct extra extra;

	CHECK(!shmemx_comm_split(SHMEM_TEAM_WORLD, 0, 0, &extra.world));
	extra.from = shmemx_space_calloc(extra.world, COUNT, sizeof(long));
	extra.to = shmemx_space_calloc(extra.world, COUNT, sizeof(long));
	CHECK(extra.from && extra.to && extra.world != SHMEM_TEAM_WORLD);
	CHECK(!shmem_team_create_ctx(extra.world, 0, &extra.ctx));
	return extra;
}

/* A put, a collective and a message, all with results that depend on @round */
static void work(const struct extra *extra, long round)
{
	int next = (me + 1) % npes, previous = (me + npes - 1) % npes;
	shmemx_request_t request;

	for (int i = 0; i < COUNT; i++)
		extra->from[i] = round + i;
	shmem_ctx_long_put(extra->ctx, extra->to, extra->from, COUNT, next);
	shmem_ctx_quiet(extra->ctx);
	CHECK(!shmem_team_sync(extra->world) && extra->to[COUNT - 1] == round + COUNT - 1);
	CHECK(!shmemx_long_sum_reduce_nbi(extra->world, extra->to, extra->from, COUNT, &request));
	CHECK(!shmemx_request_wait(&request) && extra->to[COUNT - 1] == npes * (round + COUNT - 1));
	CHECK(!shmemx_recv_nbi(extra->world, extra->to, sizeof(long), previous, &request));
	CHECK(!shmemx_send(extra->world, extra->from, sizeof(long), next));
	CHECK(!shmemx_request_wait(&request) && *extra->to == round &&
	      !shmem_team_sync(extra->world));
}

static void *keep_working(void *extra)
{
	for (long round = 0; round < 100; round++)
		work(extra, round);
	return NULL;
}

/* The last PE makes the mistake, and the others wait for it. */
static int go_wrong(const struct extra *extra, const char *what)
{
	shmemx_request_t request;

	if (me < npes - 1 && IS("request"))
		return shmemx_team_sync_nbi(extra->world, &request) ?:
								      shmemx_request_wait(&request);
	if (me < npes - 1 && IS("message"))
		return shmemx_recv(extra->world, extra->to, 1, npes - 1);
	if (me < npes - 1)
		return shmem_team_sync(extra->world);
	if (IS("mismatch"))
		return shmem_long_sum_reduce(extra->world, extra->to, extra->from, 1);
	usleep(20000);
	shmem_ctx_long_p(extra->ctx, extra->to, 1, npes);
	return shmemx_comm_error(extra->world) ? SHMEMX_ERR_COMM : 0;
}

static void one_fails(const char *what)
{
	struct extra doomed = open_extra(), sound = open_extra();
	shmemx_request_t open;
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, keep_working, &sound));
	work(&doomed, 1000);
	CHECK(!shmemx_send_nbi(doomed.world, doomed.from, 1, me, &open));
	shmem_barrier_all();
	CHECK(go_wrong(&doomed, what) == SHMEMX_ERR_COMM);
	puts(shmemx_comm_error(doomed.world));
	CHECK(shmem_team_sync(doomed.world) == SHMEMX_ERR_COMM &&
	      !shmemx_space_malloc(doomed.world, 8));
	CHECK(shmemx_comm_destroy(doomed.world) == SHMEMX_ERR_COMM);
	CHECK(shmemx_request_wait(&open) == SHMEMX_ERR_COMM);
	CHECK(!pthread_join(thread, NULL));
	work(&sound, 2000);
	doomed = open_extra();
	work(&doomed, 3000);
	CHECK(!shmemx_comm_destroy(sound.world) && !shmemx_comm_destroy(doomed.world));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "one-fails", one_fails },
		{ 0 },
	};
	int status;

	shmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL);
	me = shmem_my_pe();
	npes = shmem_n_pes();
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
