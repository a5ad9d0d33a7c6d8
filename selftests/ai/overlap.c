// SPDX-License-Identifier: MIT
/* What goes on while a PE does something else: requests, messages and semaphores. */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "common.h"

#define MESSAGES 60
#define SLOT_BYTES 5000

static shmemx_sem_t sem;

/* Each takes the last one's result. The requests are dropped, and a barrier must wait for them. */
static void chain_round(size_t number)
{
	size_t block = 1 + roll_count(), count = block * npes;
	int *in = (int *)source, *shard = (int *)dest, *out = shard + block;
	shmemx_request_t first, last;

	for (size_t i = 0; i < count; i++)
		in[i] = (int)(i + number) + me;
	CHECK(!shmemx_reducescatter_nbi(team, shard, in, block, SHMEMX_TYPE_INT32, SHMEMX_OP_MAX,
					&first));
	CHECK(!shmemx_fcollectmem_nbi(team, out, shard, block * sizeof(int), &last));
	CHECK(!shmemx_reduce_nbi(team, out, out, count, SHMEMX_TYPE_INT32, SHMEMX_OP_SUM, &last));
	if (number % 3 == 2)
		shmemx_barrier_arrive(team);
	CHECK(!(number % 3 == 2 ? shmemx_barrier_wait(team, SHMEMX_NO_DEADLINE) :
		number % 3	? shmem_team_sync(team) :
				  shmemx_request_wait(&last)));
	for (size_t i = 0; i < count; i++)
		CHECK(out[i] == ((int)(i + number) + npes - 1) * npes);
	CHECK(shmemx_request_test(&first) && shmemx_request_test(&last));
}

static void chain(const char *rounds)
{
	on_teams(chain_round, (size_t)atoi(rounds));
}

/* PE 0 lets the others start only once it has seen its request unfinished. */
static void hold_others_until_tested(const shmemx_request_t *request)
{
	CHECK(!shmemx_request_test(request));
	for (int pe = 1; pe < npes; pe++)
		shmemx_sem_post(&sem, 1, pe);
}

/* PE 0 makes no call until the others are done, which needs its share of the work. */
static void advances_unattended(void)
{
	static volatile int finished;
	shmemx_request_t requests[2] = { 0 };

	finished = 0;
	memset(source, 1, ROOM);
	if (me)
		shmemx_sem_wait(&sem, 1);
	shmemx_reduce_nbi(WORLD, dest, source, ROOM / 2, SHMEMX_TYPE_UINT8, SHMEMX_OP_SUM,
			  requests);
	if (me == 0) {
		shmemx_send_nbi(WORLD, source, ROOM / 2, 1, &requests[1]);
		hold_others_until_tested(requests);
	}
	if (me == 1)
		CHECK(!shmemx_recv(WORLD, dest + ROOM / 2, ROOM / 2, 0));
	if (me && !shmemx_request_wait(requests))
		shmem_int_atomic_inc((int *)&finished, 0);
	while (me == 0 && finished < npes - 1)
		sched_yield();
	CHECK(!shmemx_request_wait(&requests[0]) && !shmemx_request_wait(&requests[1]));
	CHECK(dest[0] == npes && dest[ROOM / 2 - 1] == npes && (me != 1 || dest[ROOM - 1] == 1));
	memset(dest, 0, ROOM);
}

static void unattended(const char *unused)
{
	(void)unused;
	advances_unattended();
	/* Long enough for the library's thread to park. */
	usleep(100000);
	advances_unattended();
}

/* A second team of all PEs, which SHMEM_TEAM_SHARED is only on one host */
static shmem_team_t twin;

static void make_twin(void)
{
	CHECK(!shmem_team_split_strided(WORLD, 0, 1, shmem_n_pes(), NULL, 0, &twin));
}

/* Neighbours start and await the collectives of two teams in opposite orders. */
static void crossed(const char *unused)
{
	shmem_team_t teams[2] = { WORLD };
	shmemx_request_t requests[2], barrier;

	(void)unused;
	make_twin();
	teams[1] = twin;
	fill(source, 1, me, 40000);
	for (int i = 0, which = me % 2; i < 2; i++, which ^= 1)
		shmemx_broadcastmem_nbi(teams[which], dest + 40000 * which, source, 40000, which,
					&requests[which]);
	CHECK(!shmemx_team_sync_nbi(WORLD, &barrier));
	for (int i = 0, which = me % 2; i < 2; i++, which ^= 1) {
		CHECK(!shmemx_request_wait(&requests[which]));
		CHECK(holds(dest + 40000 * which, 1, which, 0, 40000));
	}
	CHECK(!shmemx_request_wait(&barrier));
}

struct message {
	int from, to, channel;
	size_t bytes;
	shmemx_request_t sent, received;
};

static void post(struct message *message, size_t i, bool sending, bool grouped)
{
	shmem_team_t on = message->channel ? twin : team;
	int pe = shmem_team_translate_pe(team, sending ? message->to : message->from, on);
	unsigned char *buffer = (sending ? private : dest) + i * SLOT_BYTES;

	if (me != (sending ? message->from : message->to))
		return;
	if (sending)
		CHECK(!(grouped ? shmemx_send(on, buffer, message->bytes, pe) :
				  shmemx_send_nbi(on, buffer, message->bytes, pe, &message->sent)));
	else
		CHECK(!(grouped ? shmemx_recv(on, buffer, message->bytes, pe) :
				  shmemx_recv_nbi(on, buffer, message->bytes, pe,
						  &message->received)));
}

/* Random traffic on two teams. Each PE posts by team and by direction, in an order of its own. */
static void traffic_round(size_t number)
{
	struct message messages[MESSAGES] = { 0 };
	uint64_t salt = test_random(&dice), order = datum(salt, me, 0);
	bool grouped = (number + me) % 2;

	memset(dest, POISON, (size_t)MESSAGES * SLOT_BYTES);
	for (size_t i = 0; i < MESSAGES; i++) {
		messages[i].from = (int)roll(npes);
		messages[i].to = (int)roll(npes);
		messages[i].channel = (int)roll(2);
		messages[i].bytes = roll_count();
		fill(private + i * SLOT_BYTES, salt + i, me, messages[i].bytes);
	}
	shmemx_group_start();
	for (uint64_t pass = 0; pass < 4; pass++) {
		shmemx_group_start();
		for (size_t i = 0; i < MESSAGES; i++)
			if (messages[i].channel == (int)((pass ^ order) & 1))
				post(&messages[i], i, (pass ^ order) & 2, grouped);
		CHECK(!shmemx_group_end());
	}
	CHECK(!shmemx_group_end());
	for (size_t i = 0; i < MESSAGES; i++) {
		size_t bytes = messages[i].to == me ? messages[i].bytes : 0;

		CHECK(!shmemx_request_wait(&messages[i].received));
		CHECK(!shmemx_request_wait(&messages[i].sent));
		CHECK(holds(dest + i * SLOT_BYTES, salt + i, messages[i].from, 0, bytes));
		CHECK(untouched(dest + i * SLOT_BYTES + bytes, 1));
	}
}

static void traffic(const char *rounds)
{
	make_twin();
	on_teams(traffic_round, (size_t)atoi(rounds));
}

/* A short send must not take the receive of a long one before it, which is left for later. */
static void long_then_short(const char *unused)
{
	shmemx_request_t requests[2];

	(void)unused;
	fill(private, 1, me, MIB);
	shmemx_recv_nbi(WORLD, dest, MIB, (me + npes - 1) % npes, &requests[0]);
	shmemx_recv_nbi(WORLD, source, 8, (me + npes - 1) % npes, &requests[1]);
	shmem_barrier_all();
	shmemx_group_start();
	shmemx_send(WORLD, private, MIB, (me + 1) % npes);
	shmemx_send(WORLD, private + 8, 8, (me + 1) % npes);
	CHECK(!shmemx_group_end() && !shmemx_request_wait(&requests[0]));
	while (!shmemx_request_test(&requests[1]))
		sched_yield();
	CHECK(holds(dest, 1, (me + npes - 1) % npes, 0, MIB));
	CHECK(holds(source, 1, (me + npes - 1) % npes, 8, 8));
}

struct worker {
	pthread_t thread;
	shmem_team_t team;
	int in, out, got;
};

static void *work(void *argument)
{
	struct worker *worker = argument;
	shmemx_request_t request;

	for (int i = 0; i < 200; i++) {
		worker->in = i;
		shmemx_reduce_nbi(worker->team, &worker->out, &worker->in, 1, SHMEMX_TYPE_INT32,
				  SHMEMX_OP_SUM, &request);
		shmemx_group_start();
		shmemx_send(worker->team, &i, sizeof(i), (me + 1) % npes);
		shmemx_recv(worker->team, &worker->got, sizeof(i), (me + npes - 1) % npes);
		CHECK(!shmemx_group_end() && worker->got == i);
		shmemx_request_test(&request);
		CHECK(!shmemx_request_wait(&request) && worker->out == i * npes);
		shmemx_sem_post(&sem, 2, (me + 1) % npes);
		shmemx_sem_wait(&sem, 2);
	}
	return NULL;
}

static void threads(const char *unused)
{
	static struct worker workers[3];

	(void)unused;
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		CHECK(!shmemx_team_split_color(WORLD, 0, 0, &workers[i].team));
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		CHECK(!pthread_create(&workers[i].thread, NULL, work, &workers[i]));
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		CHECK(!pthread_join(workers[i].thread, NULL));
	shmem_barrier_all();
	CHECK(sem.count == 0);
}

/* A post follows its data, and a wait takes just what it asks for, or nothing. */
static void semaphores(const char *unused)
{
	static shmemx_sem_t room = { 1 };
	int left = (me + npes - 1) % npes;

	(void)unused;
	for (uint64_t i = 0; i < 50; i++) {
		shmemx_sem_wait(&room, 1);
		fill(private, i, me, 20000);
		shmem_putmem_nbi(dest, private, 20000, (me + 1) % npes);
		shmemx_sem_post(&sem, 5, (me + 1) % npes);
		shmemx_sem_wait(&sem, 2);
		CHECK(holds(dest, i, left, 0, 20000));
		CHECK(!shmemx_sem_trywait(&sem, 4) && shmemx_sem_trywait(&sem, 3));
		CHECK(!shmemx_sem_trywait(&sem, 1) && shmemx_sem_trywait(&sem, 0));
		shmem_quiet();
		shmemx_sem_post(&room, 1, left);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "chain", chain },
		{ "unattended", unattended },
		{ "crossed", crossed },
		{ "traffic", traffic },
		{ "long-then-short", long_then_short },
		{ "threads", threads },
		{ "semaphores", semaphores },
		{ 0 },
	};

	return run_in_job(cases, argc, argv);
}
