// SPDX-License-Identifier: MIT
/* Where two features meet: recovery, locks, sessions, streams and non-blocking collectives. */
#include <pthread.h>
#include <shmemx.h>
#include <signal.h>
#include <unistd.h>

#include "job_cases.h"

#define WORLD SHMEM_TEAM_WORLD
#define LONGS 1024

static long source[LONGS], dest[LONGS], flag;
static shmemx_stream_t streams[2];
static shmemx_request_t request;
static shmem_team_t team;

static void start_sum(void)
{
	CHECK(!shmemx_reduce_nbi(WORLD, dest, source, LONGS, SHMEMX_TYPE_INT64, SHMEMX_OP_SUM,
				 &request));
}

static void new_lock_without_pe_0(const char *unused)
{
	long *block = shmem_malloc(MIB);

	(void)unused;
	memset(block, 0x55, MIB);
	shmem_free(block);
	if (me == 0)
		raise(SIGKILL);
	CHECK(shmem_team_sync(WORLD) && !shmemx_shrink(&team));
	block = shmem_calloc(1, MIB - 8);
	for (size_t i = 0; i < MIB / sizeof(long) - 1; i += MIB / sizeof(long) / 2 - 1) {
		CHECK(!shmemx_set_lock_timed(&block[i], shmemx_deadline(20)));
		shmem_clear_lock(&block[i]);
	}
}

/* A ticket that was given up on must not outlive its lock, however that goes. */
static void stale_ticket(const char *how)
{
	for (int round = 0; round < 2; round++) {
		long *lock = shmem_calloc(1, sizeof(*lock));

		if (me == 0)
			shmem_set_lock(lock);
		shmem_barrier_all();
		if (me == 1 && round == 0)
			CHECK(shmemx_set_lock_timed(lock, 0) == SHMEMX_ERR_TIMEOUT);
		if (me == 0 && round == 1)
			shmem_clear_lock(lock);
		if (!strcmp(how, "free")) {
			shmem_free(lock);
		} else {
			shmem_finalize();
			shmem_init();
		}
	}
}

/* More rounds than there are slots for teams */
static void shrink_after_others(const char *unused)
{
	static long psync[SHMEM_SYNC_SIZE];

	(void)unused;
	for (int i = 0; i < 1100; i++) {
		if (me < 4)
			shmem_barrier(0, 0, 4, psync);
		CHECK(!shmemx_shrink(&team));
		shmem_team_destroy(team);
	}
}

static void nap(void *unused)
{
	(void)unused;
	usleep(100000);
}

static void shrink_with_stream(const char *unused)
{
	(void)unused;
	CHECK(!shmemx_stream_create(0, &streams[0]));
	if (me == 0)
		shmemx_callback_on_stream(nap, NULL, streams[0]);
	else
		usleep(200000);
	start_sum();
	shmemx_barrier_on_stream(WORLD, streams[0]);
	CHECK(!shmemx_shrink(&team));
	CHECK(shmemx_request_wait(&request) == SHMEMX_ERR_PE_FAILED);
	CHECK(shmemx_stream_synchronize(streams[0]) == SHMEMX_ERR_PE_FAILED);
	CHECK(!shmem_team_sync(WORLD));
}

static void shrink_during_message(const char *unused)
{
	size_t bytes = 128 * MIB;
	volatile char *buffer = shmem_calloc(bytes, 1);

	(void)unused;
	if (me == 0) {
		memset((void *)buffer, 1, bytes);
		shmem_barrier_all();
		shmemx_send_nbi(WORLD, (void *)buffer, bytes, 1, &request);
	} else {
		shmemx_recv_nbi(WORLD, (void *)buffer, bytes, 0, &request);
		shmem_barrier_all();
		while (!buffer[MIB])
			usleep(50);
	}
	shmem_barrier_all();
	CHECK(!shmemx_shrink(&team));
	shmemx_request_wait(&request);
	buffer[bytes - MIB] = 7;
	usleep(200000);
	CHECK(buffer[bytes - MIB] == 7);
}

static void private_source_in_turn(const char *unused)
{
	long own[LONGS];

	(void)unused;
	for (int i = 0; i < LONGS; i++)
		own[i] = 100;
	if (me == 1)
		usleep(50000);
	start_sum();
	CHECK(!shmem_long_sum_reduce(WORLD, dest, own, LONGS));
	CHECK(dest[0] == 200 && dest[LONGS - 1] == 200);
}

static void hop(void *unused)
{
	usleep(30000);
	if (++flag < 8)
		shmemx_callback_on_stream(hop, unused, streams[flag % 2]);
}

static void finalize_with_callbacks(const char *unused)
{
	(void)unused;
	CHECK(!shmemx_stream_create(0, &streams[0]) && !shmemx_stream_create(0, &streams[1]));
	shmemx_callback_on_stream(hop, NULL, streams[0]);
	shmem_finalize();
	CHECK(flag == 8);
	shmem_init();
}

static void *swap_flags(void *unused)
{
	shmem_long_p(&flag, 1, 1 - me);
	shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
	return unused;
}

static void session_and_waits(const char *unused)
{
	static uint64_t signal;
	pthread_t thread;

	(void)unused;
	shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
	shmem_signal_add(&signal, 1, 1 - me);
	while (!shmem_signal_fetch(&signal))
		usleep(100);
	CHECK(!pthread_create(&thread, NULL, swap_flags, NULL) && !pthread_join(thread, NULL));
}

static void counted_once(const char *unused)
{
	struct shmemx_counters counters = { .size = sizeof(counters) };

	(void)unused;
	for (int i = 0; i < 10; i++) {
		start_sum();
		while (i % 2 && !shmemx_request_test(&request))
			usleep(100);
		shmemx_request_wait(&request);
	}
	CHECK(!shmemx_counters_get(&counters) && counters.collectives == 10);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "new-lock-without-pe-0", new_lock_without_pe_0 },
		{ "stale-ticket", stale_ticket },
		{ "shrink-after-others", shrink_after_others },
		{ "shrink-with-stream", shrink_with_stream },
		{ "shrink-during-message", shrink_during_message },
		{ "private-source-in-turn", private_source_in_turn },
		{ "finalize-with-callbacks", finalize_with_callbacks },
		{ "session-and-waits", session_and_waits },
		{ "counted-once", counted_once },
		{ 0 }
	};

	return run_job_case(cases, argc, argv);
}
