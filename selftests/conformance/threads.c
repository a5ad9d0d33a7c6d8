// SPDX-License-Identifier: MIT
/* SHMEM_THREAD_MULTIPLE: several threads of each PE inside the library at once. */
#include "collective.h"

#include <pthread.h>

#define THREADS 3
#define CALLS 1000

struct worker {
	pthread_t thread;
	int id;
	void (*run)(int id);
};

static struct group groups[THREADS];

static void *work(void *argument)
{
	struct worker *worker = argument;

	worker->run(worker->id);
	return NULL;
}

/* PEs start their threads in different orders, so none may rely on the order of another's. */
static void in_threads(void (*run)(int id))
{
	struct worker workers[THREADS];

	for (int i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){ .id = (i + me) % THREADS, .run = run };
		CHECK(!pthread_create(&workers[i].thread, NULL, work, &workers[i]));
	}
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_join(workers[i].thread, NULL));
}

static long total, mailboxes[THREADS];

static void communicate(int id)
{
	for (long i = 0; i < CALLS; i++) {
		shmem_ctx_t own;

		CHECK(!shmem_ctx_create(SHMEM_CTX_PRIVATE, &own));
		shmem_ctx_long_p(own, &mailboxes[id], i, next);
		shmem_ctx_quiet(own);
		CHECK(shmem_ctx_long_g(own, &mailboxes[id], next) == i);
		shmem_ctx_long_atomic_inc(own, &total, 0);
		shmem_ctx_long_atomic_inc(reversed_ctx, &total, reversed(0));
		shmem_long_atomic_inc(&total, 0);
		shmem_ctx_destroy(own);
	}
}

static void shared_and_private_contexts(void)
{
	in_threads(communicate);
	shmem_ctx_quiet(reversed_ctx);
	shmem_barrier_all();
	CHECK(shmem_long_g(&total, 0) == 3L * CALLS * THREADS * npes);
}

/* A token visits every thread of every PE, while all the other threads are blocked. */
static void pass_token(int id)
{
	static int tokens[THREADS];
	int to = (id + 1) % THREADS, threads = THREADS * npes;

	for (int turn = me * THREADS + id; turn < 10 * threads; turn += threads) {
		shmem_int_wait_until(&tokens[id], SHMEM_CMP_GE, turn);
		CHECK(shmem_int_test(&tokens[id], SHMEM_CMP_EQ, turn));
		shmem_int_atomic_set(&tokens[to], turn + 1, to ? me : next);
	}
}

static void a_wait_blocks_only_its_thread(void)
{
	in_threads(pass_token);
}

static void run_collectives(int id, int kind)
{
	struct batch batch;

	if (groups[id].rank < 0)
		return;
	batch_begin(&batch, &groups[id], &spaces[2], id);
	batch_share_space(&batch, id, THREADS);
	for (int calls = 0; calls < 40;) {
		const struct routine *routine = routines[pick(&batch.random, ROUTINES)];

		if ((routine->op & ACTIVE_SET) == kind)
			batch_add_at_random(&batch, routine, ++calls % 8 ? 11 : 16);
	}
	batch_run(&batch);
}

static void run_team_collectives(int id)
{
	run_collectives(id, 0);
}

static void run_active_set_collectives(int id)
{
	run_collectives(id, ACTIVE_SET);
}

/* Two groups have the same members, so only the team or the pSync tells their calls apart. */
static void on_overlapping_groups(void (*run)(int id))
{
	groups[0] = world_group();
	groups[1] = split_strided(&groups[0], 0, 1, npes);
	groups[2] = split_strided(&groups[0], npes > 2, 1, npes - (npes > 2));
	in_threads(run);
	shmem_team_destroy(groups[1].team);
	shmem_team_destroy(groups[2].team);
}

static void collectives_on_different_teams(void)
{
	on_overlapping_groups(run_team_collectives);
}

static void collectives_on_different_psyncs(void)
{
	on_overlapping_groups(run_active_set_collectives);
}

static void split_and_reduce(int id)
{
	static int sums[THREADS];
	uint64_t random = id;

	for (int round = 0; round < 12 && groups[id].rank >= 0; round++) {
		struct group child = split_at_random(&groups[id], &random);

		if (child.rank < 0)
			continue;
		sums[id] = id + 1;
		CHECK(!shmem_team_sync(child.team));
		CHECK(!shmem_int_sum_reduce(child.team, &sums[id], &sums[id], 1));
		CHECK(sums[id] == (id + 1) * child.size);
		shmem_team_destroy(child.team);
	}
}

static void splits_of_different_parents(void)
{
	on_overlapping_groups(split_and_reduce);
}

static void allocate_or_lock(int id)
{
	static long locks[THREADS], counts[THREADS];

	for (int round = 0; round < 20; round++) {
		long *block = id ? NULL : shmem_calloc(1 + round * 1000, sizeof(long));

		CHECK(id || (block && shmem_long_atomic_fetch_inc(block, next) == 0));
		shmem_free(block);
		shmem_set_lock(&locks[id]);
		CHECK(shmem_long_atomic_fetch_inc(&counts[id], 0) == 0);
		CHECK(shmem_long_atomic_fetch_add(&counts[id], -1, 0) == 1);
		shmem_clear_lock(&locks[id]);
	}
}

static void allocation_beside_locks(void)
{
	in_threads(allocate_or_lock);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(shared_and_private_contexts),
		TEST(a_wait_blocks_only_its_thread),
		TEST(collectives_on_different_teams),
		TEST(collectives_on_different_psyncs),
		TEST(splits_of_different_parents),
		TEST(allocation_beside_locks),
		{},
	};

	return run_tests(tests, SHMEM_THREAD_MULTIPLE, argc > 1 ? argv[1] : NULL);
}
