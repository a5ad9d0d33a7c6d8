// SPDX-License-Identifier: MIT
/* Streams and events. Order is shown by holding streams back, never by timing them. */
#include <semaphore.h>
#include <shmemx.h>
#include <signal.h>
#include <unistd.h>

#include "../lib/cases.h"

#define WORDS 40000
#define CELLS 8
#define MOST_PES 8

static int me, npes, next, previous;
static shmemx_stream_t streams[3];
static uint64_t signals[2];
static sem_t gate;

static void pass_gate(void *unused)
{
	(void)unused;
	CHECK(!sem_wait(&gate));
}

static void count_up(void *counter)
{
	++*(long *)counter;
}

/* Gives a stream that is wrongly free the chance to show it, by running another meanwhile. */
static void give_time(void)
{
	long counter = 0;

	for (int i = 0; i < 20; i++) {
		shmemx_callback_on_stream(count_up, &counter, streams[2]);
		CHECK(!shmemx_stream_synchronize(streams[2]));
	}
	CHECK(counter == 20);
}

struct model {
	long local[CELLS], remote[CELLS];
};

static void random_step(uint64_t *state, struct model *model, long *local, long *remote)
{
	size_t from = test_random(state) % CELLS, to = test_random(state) % CELLS;
	size_t count = 1 + test_random(state) % (CELLS - (from > to ? from : to));
	long value = (long)test_random(state);

	switch (test_random(state) % 4) {
	case 0:
		shmemx_long_put_on_stream(remote + to, local + from, count, next, streams[0]);
		memcpy(model->remote + to, model->local + from, count * sizeof(long));
		break;
	case 1:
		shmemx_getmem_on_stream(local + to, remote + from, count * sizeof(long), next,
					streams[0]);
		memcpy(model->local + to, model->remote + from, count * sizeof(long));
		break;
	case 2:
		shmemx_long_p_on_stream(remote + to, value, next, streams[0]);
		model->remote[to] = value;
		break;
	default:
		shmemx_callback_on_stream(count_up, local + to, streams[0]);
		model->local[to]++;
	}
}

/* Random work gives what doing it one by one would. Odd rounds queue it all before any runs. */
static void order(const char *unused)
{
	long *remote = shmem_calloc(CELLS, sizeof(long)), local[CELLS] = { 0 }, seen[CELLS];
	uint64_t state = test_seed() + (uint64_t)me;
	struct model model = { 0 };

	(void)unused;
	for (int round = 0; round < 100; round++) {
		if (round % 2)
			shmemx_callback_on_stream(pass_gate, NULL, streams[0]);
		for (int step = 0; step < 20; step++)
			random_step(&state, &model, local, remote);
		if (round % 2)
			sem_post(&gate);
		CHECK(!shmemx_stream_synchronize(streams[0]));
		shmem_long_get(seen, remote, CELLS, next);
		CHECK(!memcmp(local, model.local, sizeof(local)));
		CHECK(!memcmp(seen, model.remote, sizeof(seen)));
	}
}

/* The caller goes on while its stream is held, and the stream goes on with no help from it. */
static void overlap(const char *unused)
{
	long *data = shmem_calloc(WORDS, sizeof(long)), *source = shmem_calloc(WORDS, sizeof(long));

	(void)unused;
	shmemx_signal_wait_until_on_stream(&signals[0], SHMEM_CMP_GE, 2, streams[0]);
	shmemx_long_put_signal_on_stream(data, source, WORDS, &signals[1], 7, SHMEM_SIGNAL_SET,
					 next, streams[0]);
	shmemx_signal_op_on_stream(&signals[0], 1, SHMEM_SIGNAL_ADD, next, streams[1]);
	give_time();
	for (int i = 0; i < WORDS; i++)
		source[i] = i * MOST_PES + me;
	CHECK(!shmemx_stream_test(streams[0]) && !signals[1] && !data[WORDS - 1]);
	shmem_barrier_all();

	shmem_signal_add(&signals[0], 1, next);
	while (__atomic_load_n(&signals[1], __ATOMIC_ACQUIRE) != 7)
		usleep(100);
	for (int i = 0; i < WORDS; i++)
		CHECK(data[i] == i * MOST_PES + previous);
	while (!shmemx_stream_test(streams[0]))
		usleep(100);
}

static void events(const char *unused)
{
	shmemx_event_t none = { 0 }, first, second;
	long before = 0, after = 0;

	(void)unused;
	CHECK(shmemx_event_test(&none));
	shmemx_callback_on_stream(pass_gate, NULL, streams[0]);
	shmemx_callback_on_stream(count_up, &before, streams[0]);
	shmemx_event_record(&first, streams[0]);
	shmemx_callback_on_stream(pass_gate, NULL, streams[0]);
	shmemx_stream_wait_event(streams[1], &first);
	shmemx_callback_on_stream(count_up, &after, streams[1]);
	shmemx_event_record(&second, streams[1]);
	give_time();
	CHECK(!shmemx_event_test(&first) && !shmemx_event_test(&second) && !after);

	sem_post(&gate);
	shmemx_event_synchronize(&second);
	CHECK(before == 1 && after == 1 && shmemx_event_test(&first));
	CHECK(!shmemx_stream_test(streams[0]));
	sem_post(&gate);

	/* The next stream takes the same slot, and must not bring the event back. */
	shmemx_stream_destroy(streams[0]);
	CHECK(!shmemx_stream_create(0, &streams[0]));
	shmemx_callback_on_stream(pass_gate, NULL, streams[0]);
	CHECK(shmemx_event_test(&first));
	sem_post(&gate);
}

/* Each feeds the next, and they alternate between streams with only the team to order them. */
static void collectives(const char *unused)
{
	static long sums[WORDS], copy[WORDS], all[MOST_PES], swapped[MOST_PES], mine;
	shmem_team_t world = SHMEM_TEAM_WORLD;

	(void)unused;
	shmemx_callback_on_stream(pass_gate, NULL, streams[0]);
	CHECK(!shmemx_long_sum_reduce_on_stream(world, sums, sums, WORDS, streams[0]));
	CHECK(!shmemx_long_broadcast_on_stream(world, copy, sums, WORDS, npes - 1, streams[1]));
	CHECK(!shmemx_long_fcollect_on_stream(world, all, &mine, 1, streams[0]));
	CHECK(!shmemx_alltoallmem_on_stream(world, swapped, all, sizeof(long), streams[1]));
	shmemx_barrier_all_on_stream(streams[0]);
	give_time();
	for (int i = 0; i < WORDS; i++)
		sums[i] = i + me;
	mine = 10 + me;
	sem_post(&gate);

	CHECK(!shmemx_stream_synchronize(streams[0]));
	for (int i = 0; i < WORDS; i++)
		CHECK(copy[i] == i * npes + npes * (npes - 1) / 2);
	for (int pe = 0; pe < npes; pe++)
		CHECK(all[pe] == 10 + pe && swapped[pe] == 10 + me);
	CHECK(shmemx_barrier_on_stream(SHMEM_TEAM_INVALID, streams[0]) == -1);
}

static void open_gate(void *unused)
{
	(void)unused;
	sem_post(&gate);
}

/* Non-blocking, queued and blocking collectives of one team each add to what the last one left. */
static void mixed(const char *unused)
{
	static long value;
	shmemx_request_t request;
	shmem_team_t team;

	(void)unused;
	for (int round = 0; round < 20; round++) {
		CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team));
		value = me;
		CHECK(!shmemx_team_sync_nbi(team, &request));
		shmemx_callback_on_stream(pass_gate, NULL, streams[0]);
		shmemx_callback_on_stream(count_up, &value, streams[0]);
		CHECK(!shmemx_long_sum_reduce_on_stream(team, &value, &value, 1, streams[0]));
		shmemx_callback_on_stream(open_gate, NULL, streams[1]);
		CHECK(!shmem_long_sum_reduce(team, &value, &value, 1));
		CHECK(value == npes * npes * (npes + 1) / 2);
		CHECK(!shmemx_barrier_on_stream(team, streams[1]));
		shmem_team_destroy(team);
	}
}

static void death(const char *unused)
{
	(void)unused;
	shmem_barrier_all();
	if (me == 1)
		raise(SIGKILL);
	shmemx_barrier_all_on_stream(streams[0]);
	CHECK(shmemx_stream_synchronize(streams[0]) == SHMEMX_ERR_PE_FAILED);
	CHECK(!shmemx_stream_synchronize(streams[0]));
	puts("told");
}

static void barrier(const char *unused)
{
	static long arrived;

	(void)unused;
	if (me == 0)
		shmemx_signal_wait_until_on_stream(&signals[0], SHMEM_CMP_EQ, npes - 1, streams[0]);
	shmemx_long_p_on_stream(&arrived, 1, next, streams[0]);
	CHECK(!shmemx_barrier_on_stream(SHMEM_TEAM_WORLD, streams[0]));
	give_time();
	if (me) {
		CHECK(!shmemx_stream_test(streams[0]));
		shmem_signal_add(&signals[0], 1, 0);
	}
	CHECK(!shmemx_stream_synchronize(streams[0]) && arrived);
}

static void add_more(void *counter)
{
	if (++*(long *)counter < 100)
		shmemx_callback_on_stream(add_more, counter, streams[0]);
}

static void finalize(const char *unused)
{
	long counter = 0;

	(void)unused;
	shmemx_callback_on_stream(add_more, &counter, streams[0]);
	shmem_finalize();
	CHECK(counter == 100);
	shmem_init();
	CHECK(!shmemx_stream_create(0, &streams[0]));
	shmemx_callback_on_stream(count_up, &counter, streams[0]);
	shmemx_stream_destroy(streams[0]);
	CHECK(counter == 101);
}

static void limit(const char *unused)
{
	shmemx_stream_t stream;
	int count = 3;

	(void)unused;
	CHECK(shmemx_stream_create(SHMEM_CTX_NOSTORE, &stream) == -1);
	while (!shmemx_stream_create(SHMEMX_CTX_HIGH_PRIORITY, &stream))
		count++;
	CHECK(count == 255 && stream == SHMEMX_STREAM_INVALID);
	shmemx_stream_destroy(streams[1]);
	CHECK(!shmemx_stream_create(0, &stream));
}

static void stall(const char *how)
{
	shmemx_event_t event;

	if (!strcmp(how, "callback"))
		shmemx_callback_on_stream(pass_gate, NULL, streams[0]);
	else if (!strcmp(how, "signal"))
		shmemx_signal_wait_until_on_stream(&signals[0], SHMEM_CMP_EQ, 42, streams[0]);
	else if (me == 0)
		shmemx_barrier_all_on_stream(streams[0]);
	shmemx_event_record(&event, streams[0]);
	shmemx_stream_wait_event(streams[1], &event);
	shmemx_stream_synchronize(streams[1]);
	pause();
}

/* Longer than the time limit that the suite sets */
static void idle(const char *unused)
{
	(void)unused;
	give_time();
	usleep(400000);
}

static void wait_for_own(void *unused)
{
	(void)unused;
	shmemx_stream_synchronize(streams[0]);
}

static void misuse(const char *what)
{
	shmemx_event_t forged = { 1 << 20 };
	long local = 0;

	/* All but the last must fail in the call itself, not when the stream gets there. */
	shmemx_callback_on_stream(pass_gate, NULL, streams[1]);
	shmemx_stream_destroy(streams[2]);
	if (!strcmp(what, "pe"))
		shmemx_long_p_on_stream((long *)signals, 1, 5, streams[1]);
	else if (!strcmp(what, "address"))
		shmemx_long_get_on_stream(&local, &local, 1, 0, streams[1]);
	else if (!strcmp(what, "sig-op"))
		shmemx_signal_op_on_stream(signals, 1, 9, 0, streams[1]);
	else if (!strcmp(what, "cmp"))
		shmemx_signal_wait_until_on_stream(signals, 9, 0, streams[1]);
	else if (!strcmp(what, "destroyed"))
		shmemx_stream_test(streams[2]);
	else if (!strcmp(what, "event"))
		shmemx_stream_wait_event(streams[1], &forged);
	else if (!strcmp(what, "callback"))
		shmemx_callback_on_stream(NULL, NULL, streams[1]);
	else
		shmemx_callback_on_stream(wait_for_own, NULL, streams[0]);
	shmemx_stream_synchronize(streams[0]);
	exit(0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "order", order },	{ "overlap", overlap },
		{ "events", events },	{ "collectives", collectives },
		{ "mixed", mixed },	{ "death", death },
		{ "barrier", barrier }, { "finalize", finalize },
		{ "limit", limit },	{ "stall", stall },
		{ "idle", idle },	{ "misuse", misuse },
		{ NULL, NULL },
	};
	int status;

	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	next = (me + 1) % npes;
	previous = (me + npes - 1) % npes;
	CHECK(npes <= MOST_PES && !sem_init(&gate, 0, 0));
	for (int i = 0; i < 3; i++)
		CHECK(!shmemx_stream_create(0, &streams[i]));
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
