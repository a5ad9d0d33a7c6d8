// SPDX-License-Identifier: MIT
/*
 * Several jobs in one process. No public routine makes one yet, so this links the library's objects.
 * The further jobs start by an allgather on the main one.
 */
#include <fcntl.h>
#include <pthread.h>
#include <shmemx.h>
#include <unistd.h>

#include "core/core.h"
#include "core/heap.h"
#include "core/team.h"

#undef MIB
#undef GIB
#include "cases.h"

#define COUNT 3000
#define IS(text) (!strcmp(what, text))

struct extra {
	struct job *job;
	shmem_team_t world;
	shmem_ctx_t ctx;
	long *from, *to;
};

static int me, npes, gathers_left = INT32_MAX;

static int allgather(struct job *job, const char *call, const void *mine, void *all, size_t bytes)
{
	static char ours[4096], gathered[8 * sizeof(ours)];

	if (!gathers_left--)
		return job_fail(job, call, "the store is gone");
	CHECK(bytes <= sizeof(ours) && npes <= 8);
	if (bytes)
		memcpy(ours, mine, bytes);
	CHECK(!shmem_team_sync(SHMEM_TEAM_WORLD) &&
	      !shmem_fcollectmem(SHMEM_TEAM_WORLD, gathered, ours, bytes));
	if (bytes)
		memcpy(all, gathered, bytes * (size_t)npes);
	return 0;
}

static struct job *create(void)
{
	static const struct boot_ops ops = { .allgather = allgather };
	struct job *job = job_create("create", me, npes, &ops, NULL);

	CHECK(job);
	return job;
}

static struct extra open_extra(void)
{
	struct extra extra = { .job = create() };

	CHECK(!job_error(extra.job));
	extra.world = extra.job->ctx->team;
	extra.from = heap_allocate(extra.job, "test", COUNT * sizeof(long), 1, true);
	extra.to = heap_allocate(extra.job, "test", COUNT * sizeof(long), 1, true);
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
	return job_error(extra->job);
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
	CHECK(go_wrong(&doomed, what) == JOB_FAILED);
	printf("%s\n", doomed.job->error.message);
	CHECK(shmem_team_sync(doomed.world) == JOB_FAILED &&
	      !heap_allocate(doomed.job, "test", 8, 1, false));
	CHECK(job_destroy(doomed.job, "destroy") == JOB_FAILED);
	CHECK(shmemx_request_wait(&open) == JOB_FAILED);
	CHECK(!pthread_join(thread, NULL));
	work(&sound, 2000);
	doomed = open_extra();
	work(&doomed, 3000);
	CHECK(!job_destroy(sound.job, "destroy") && !job_destroy(doomed.job, "destroy"));
}

static int count_descriptors(void)
{
	int count = 0;

	for (int fd = 0; fd < 256; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

/* The allgather fails at each of its calls in turn. */
static void starts_fail(const char *unused)
{
	int descriptors = count_descriptors(), failures = 0;

	(void)unused;
	for (bool failed = true; failed; failures += failed) {
		struct job *job;

		gathers_left = failures;
		job = create();
		failed = job_error(job);
		if (!failed)
			gathers_left = INT32_MAX;
		CHECK(job_destroy(job, "destroy") == (failed ? JOB_FAILED : 0));
		CHECK(count_descriptors() == descriptors);
	}
	CHECK(failures >= 4);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "one-fails", one_fails },
		{ "starts-fail", starts_fail },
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
