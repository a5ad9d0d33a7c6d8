// SPDX-License-Identifier: MIT
/* PEs that leave, stop or fork at a bad moment. The hosts share one process namespace. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "start.h"

static char from[MIB], to[MIB];
static long flag, count, lock, process;

/* @how is put, get or inc, a dash, and kill or exit. PE 1 leaves in the round that SEED picks. */
static void leave(const char *how)
{
	int round = number_in("SEED") % 30, next = (me + 1) % npes;

	for (int i = 0;; i++) {
		if (me == 1 && i == round && strstr(how, "kill"))
			raise(SIGKILL);
		if (me == 1 && i == round)
			shmem_global_exit(0);
		if (strstr(how, "put"))
			shmem_putmem_nbi(to, from, sizeof(to), next);
		else if (strstr(how, "get"))
			shmem_getmem_nbi(to, from, sizeof(to), next);
		for (int k = 0; strstr(how, "inc") && k < 10 * npes; k++)
			shmem_long_atomic_inc(&count, k % npes);
	}
}

static bool is_stopped(pid_t pid)
{
	char path[64], line[512];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "r");
	CHECK(file && fgets(line, sizeof(line), file) && !fclose(file));
	return strrchr(line, ')')[2] == 'T';
}

static void stop(pid_t pid)
{
	CHECK(pid > 1 && !kill(pid, SIGSTOP));
	while (!is_stopped(pid))
		usleep(1000);
	/* Its other threads follow. */
	usleep(20000);
}

static void learn_processes(pid_t pids[3])
{
	CHECK(npes == 3);
	process = getpid();
	shmem_barrier_all();
	for (int pe = 0; pe < npes; pe++)
		pids[pe] = (pid_t)shmem_long_g(&process, pe);
	shmem_barrier_all();
}

/* Only PE 1 lets PE 0 go on, so a call that waits for PE 0 past its deadline never returns. */
static void deadlines(const char *unused)
{
	shmemx_request_t request;
	pid_t pids[3] = { 0 };

	(void)unused;
	learn_processes(pids);
	if (me == 1) {
		stop(pids[0]);
		shmemx_getmem_request(SHMEM_CTX_DEFAULT, to, from, sizeof(to), 0, &request);
		shmem_long_p(&flag, 7, 0);
		CHECK(shmemx_request_wait_timed(&request, shmemx_deadline(0.02)) ==
		      SHMEMX_ERR_TIMEOUT);
		CHECK(shmemx_set_lock_timed(&lock, shmemx_deadline(0.02)) == SHMEMX_ERR_TIMEOUT);
		CHECK(shmemx_barrier_timed(SHMEM_TEAM_WORLD, shmemx_deadline(0.02)) ==
		      SHMEMX_ERR_TIMEOUT);
		CHECK(!shmemx_barrier_test(SHMEM_TEAM_WORLD));
		CHECK(!kill(pids[0], SIGCONT));
		CHECK(!shmemx_barrier_wait(SHMEM_TEAM_WORLD, SHMEMX_NO_DEADLINE));
	} else {
		shmem_barrier_all();
	}
	CHECK(me || flag == 7);
	CHECK(!lock);
	shmem_barrier_all();
	CHECK(me != 2 || !shmemx_set_lock_timed(&lock, shmemx_deadline(60)));
	if (me == 2)
		shmem_clear_lock(&lock);
}

#define LONG_BLOCK (6 * MIB)

/* Way 0 is in the scratch, 1 and 2 are relayed, and 3 and 4 go from PE to PE. */
static void start_collective(int way, char *dest, char *source, shmemx_request_t *request)
{
	static const size_t blocks[] = { 8, 4096, 4 * MIB, LONG_BLOCK, LONG_BLOCK };

	CHECK(!(way == 4 ? shmemx_scattermem_nbi(SHMEM_TEAM_WORLD, dest, source, blocks[way], 0,
						 request) :
			   shmemx_alltoallmem_nbi(SHMEM_TEAM_WORLD, dest, source, blocks[way],
						  request)));
}

/*
 * PE 0 arrives, and PE 1 stops it before it comes itself. With @busy, its link to PE 0 is also full of
 * puts: those of the default context, which its arrival waits for, or those of another.
 */
static void miss_deadlines(int way, shmem_ctx_t busy, pid_t victim, char *dest, char *source)
{
	shmemx_request_t request;
	int err;

	shmem_barrier_all();
	if (me == 1) {
		shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
		flag = 0;
		usleep(20000);
		stop(victim);
		for (int i = 0; busy != SHMEM_CTX_INVALID && i < 7; i++)
			shmem_ctx_putmem_nbi(busy, to, from, sizeof(to), 0);
	}
	start_collective(way, dest, source, &request);
	if (!me)
		shmem_long_atomic_set(&flag, 1, 1);
	if (me == 1) {
		for (int i = 0; i < 3; i++)
			shmemx_request_test(&request);
		err = shmemx_request_wait_timed(&request, shmemx_deadline(0.03));
		CHECK(err == SHMEMX_ERR_TIMEOUT || (!err && way < 3 && busy != SHMEM_CTX_DEFAULT));
		CHECK(!kill(victim, SIGCONT));
	}
	/* No plain wait follows, as that could run what the others have left. */
	while (me ? shmemx_request_wait_timed(&request, shmemx_deadline(0.01)) :
		    !shmemx_request_test(&request))
		continue;
	CHECK(dest[0] == source[0] - me);
	if (busy != SHMEM_CTX_INVALID)
		shmem_ctx_quiet(busy);
}

static void collective_deadlines(const char *unused)
{
	char *source = shmem_malloc(3 * LONG_BLOCK), *dest = shmem_malloc(3 * LONG_BLOCK);
	shmem_ctx_t busy[] = { SHMEM_CTX_INVALID, SHMEM_CTX_DEFAULT, SHMEM_CTX_INVALID };
	pid_t pids[3] = { 0 };

	(void)unused;
	learn_processes(pids);
	CHECK(source && dest && !shmem_ctx_create(0, &busy[2]));
	for (int i = 0; i < 5 * 3; i++) {
		memset(source, i + me + 1, 3 * LONG_BLOCK);
		miss_deadlines(i / 3, busy[(i + 1) % 3], pids[0], dest, source);
	}
}

static void count_under_lock(void)
{
	long seen = shmem_long_g(&count, 0);

	usleep(5000);
	shmem_long_p(&count, seen + 1, 0);
	shmem_clear_lock(&lock);
}

/* PE 1's attempt succeeds while PE 1 is stopped, PE 2 queues behind it, and its deadline passes. */
static void late_lock(const char *unused)
{
	const long rounds = 3;
	pid_t pids[3] = { 0 };

	(void)unused;
	learn_processes(pids);
	for (long round = 1; round <= rounds; round++) {
		if (me == 1) {
			/* PE 2 could not leave the last barrier without PE 0. */
			shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
			stop(pids[0]);
			shmem_long_p(&flag, round, 2);
			if (shmemx_set_lock_timed(&lock, shmemx_deadline(0.1)))
				shmem_set_lock(&lock);
		} else if (me == 2) {
			shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
			usleep(10000);
			stop(pids[1]);
			CHECK(!kill(pids[0], SIGCONT));
			usleep(10000);
			shmem_long_p(&flag, round, 0);
			shmem_set_lock(&lock);
		} else {
			shmem_long_p(&flag, round, 1);
			shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
			usleep(100000);
			CHECK(!kill(pids[1], SIGCONT));
		}
		if (me)
			count_under_lock();
		shmem_barrier_all();
		CHECK(!lock && (me || count == 2 * round));
		shmem_barrier_all();
	}
}

static void own_quiet(const char *unused)
{
	shmem_ctx_t stuck, other;
	pid_t pids[3] = { 0 };

	(void)unused;
	learn_processes(pids);
	CHECK(!shmem_ctx_create(0, &stuck) && !shmem_ctx_create(0, &other));
	if (me == 1) {
		stop(pids[0]);
		shmem_ctx_long_p(stuck, &flag, 1, 0);
		shmem_ctx_long_get_nbi(stuck, &count, &process, 1, 0);
		shmem_ctx_long_get_nbi(other, &flag, &process, 1, 2);
		shmem_ctx_quiet(other);
		CHECK(flag == pids[2]);
		shmem_long_get_nbi(&lock, &process, 1, 2);
		shmem_quiet();
		CHECK(lock == pids[2] && !count);
		CHECK(!kill(pids[0], SIGCONT));
		shmem_ctx_quiet(stuck);
		CHECK(count == pids[0]);
	}
	shmem_barrier_all();
	CHECK(me || flag == 1);
}

/*
 * PE 0 has left, so the quiet fails with no wait, which would send what is held. So would a sweeper,
 * but a session has none.
 */
static void fail_quiet(shmem_ctx_t ctx, const long *source, long got[2])
{
	usleep(100000);
	shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, NULL, 0);
	shmem_ctx_long_get_nbi(ctx, &got[0], source, 1, 0);
	shmem_ctx_long_get_nbi(ctx, &got[1], source, 1, me);
	CHECK(!got[1]);
	shmem_ctx_quiet(ctx);
}

/* A call that has failed is over, so the program may use the buffer of its gets for something else. */
static void failed_gets(const char *how)
{
	bool quiets = !strcmp(how, "quiet"), leaves = quiets && !me;
	long got[2] = { 0 }, *source;
	pid_t pids[3] = { 0 };
	shmem_team_t comm;
	shmem_ctx_t ctx;

	learn_processes(pids);
	CHECK(!shmemx_comm_split(SHMEM_TEAM_WORLD, 0, me, &comm));
	source = shmemx_space_malloc(comm, sizeof(*source));
	CHECK(source && !shmem_team_create_ctx(comm, SHMEM_CTX_PRIVATE, &ctx));
	*source = 7;
	CHECK(!shmem_team_sync(comm) && shmem_ctx_long_g(ctx, source, 0) == 7);
	shmem_barrier_all();
	CHECK(!leaves || !shmemx_comm_destroy(comm));
	shmem_barrier_all();
	if (me == 1) {
		if (quiets) {
			fail_quiet(ctx, source, got);
		} else {
			stop(pids[0]);
			shmemx_ctx_long_ixget_pes(ctx, got, source, (long[]){ 0, 0 }, 2,
						  (int[]){ 0, npes });
		}
		memset(got, 0, sizeof(got));
		CHECK(shmemx_comm_error(comm) && !kill(pids[0], SIGCONT));
		usleep(100000);
	}
	shmem_barrier_all();
	if (!leaves)
		shmemx_comm_destroy(comm);
	CHECK(!got[0] && !got[1]);
}

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state >> 33;
}

/* Puts and gets of all sizes and alignments, against a private copy of what the next PE must hold */
static void sizes(const char *unused)
{
	static const size_t edges[] = { 8, 7936, 16 << 10, 128 << 10, 136 << 10, 512 << 10 };
	uint64_t state = (uint64_t)number_in("SEED") + (uint64_t)me;
	char *model = calloc(1, sizeof(to));
	int next = (me + 1) % npes;

	(void)unused;
	CHECK(model);
	for (int i = 0; i < 200; i++) {
		size_t bytes = edges[next_random(&state) % 6] + next_random(&state) % 15 - 7;
		size_t at = next_random(&state) % (sizeof(to) - bytes);

		if (next_random(&state) % 3) {
			for (size_t k = 0; k < bytes; k++)
				model[at + k] = (char)(k % 251 + (size_t)i);
			shmem_putmem(to + at, memcpy(from, model + at, bytes), bytes, next);
			memset(from, 0, bytes);
			shmem_fence();
		} else {
			shmem_quiet();
			from[bytes] = 'x';
			shmem_getmem(from, to + at, bytes, next);
			CHECK(!memcmp(from, model + at, bytes) && from[bytes] == 'x');
		}
	}
	free(model);
}

/* PE 1 leads no host, so PE 2 has yet to connect to it. */
static void no_descriptors(const char *unused)
{
	(void)unused;
	CHECK(me != 1 || !setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 256, 256 }));
	while (me == 1 && dup(0) >= 0)
		continue;
	shmem_barrier_all();
	if (me == 2)
		shmem_long_g(&flag, 1);
	for (;;)
		pause();
}

static void one_listener(const char *unused)
{
	FILE *sockets = fopen("/proc/net/tcp", "r");
	int listeners = 0;
	char line[256];

	(void)unused;
	CHECK(sockets);
	while (fgets(line, sizeof(line), sockets))
		listeners += !!strstr(line, " 00000000:0000 0A ");
	fclose(sockets);
	CHECK(listeners == 1);
}

/* The child has the id, and none of the threads that making it has started. */
static int fork_and_start(void)
{
	shmemx_init_attr_t attr;
	shmemx_uniqueid_t id;
	int status = 0;
	long *block;

	CHECK(!shmemx_get_uniqueid(&id));
	me = !fork();
	shmemx_set_attr_uniqueid_args(me, 2, &id, &attr);
	CHECK(!shmemx_init_attr(SHMEMX_INIT_WITH_UNIQUEID, &attr));
	block = shmem_calloc(1, sizeof(from));
	memset(from, me + 1, sizeof(from));
	shmem_putmem(block, from, sizeof(from), !me);
	shmem_barrier_all();
	CHECK(((char *)block)[sizeof(from) - 1] == !me + 1);
	shmem_finalize();
	CHECK(me || (wait(&status) > 0 && !status));
	printf("PE %d of 2 passed\n", me);
	return 0;
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "leave", leave },
		{ "deadlines", deadlines },
		{ "collective-deadlines", collective_deadlines },
		{ "late-lock", late_lock },
		{ "own-quiet", own_quiet },
		{ "failed-gets", failed_gets },
		{ "sizes", sizes },
		{ "no-descriptors", no_descriptors },
		{ "one-listener", one_listener },
		{},
	};

	return argc > 1 && !strcmp(argv[1], "fork") ? fork_and_start() : run_job(cases, argc, argv);
}
