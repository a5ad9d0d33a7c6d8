// SPDX-License-Identifier: MIT
/* Communicators that go wrong. Every member gets the error, and none is ended by it. */
#include <signal.h>
#include <sys/syscall.h>

#include "members.h"

#define IS(text) (!strcmp(what, text))

static int wait_for_last(shmem_team_t comm, const char *what)
{
	static char buffer[MIB];
	shmemx_request_t request;

	if (IS("polled")) {
		CHECK(!shmemx_team_sync_nbi(comm, &request) || shmemx_comm_error(comm));
		while (!shmemx_request_test(&request))
			continue;
		return shmemx_request_wait(&request) ?: shmem_team_sync(comm);
	}
	if (IS("signal"))
		return shmemx_space_wait_until(comm, &(uint64_t){ 0 }, SHMEM_CMP_EQ, 1, ranks - 1,
					       SHMEMX_NO_DEADLINE);
	return IS("send")      ? shmemx_send(comm, buffer, MIB, ranks - 1) :
	       IS("recv")      ? shmemx_recv(comm, buffer, MIB, ranks - 1) :
	       IS("broadcast") ? shmem_broadcastmem(comm, buffer, buffer, MIB, 0) :
				 shmem_team_sync(comm);
}

/* The last member goes. What does not need it works until a call that does has failed. */
static void go(const char *what, bool dies)
{
	shmem_team_t comm = create(config_on(boards)), others, apart;
	char pattern[64];

	CHECK(!shmemx_team_split_color(comm, rank == ranks - 1, 0, &others));
	CHECK(!shmemx_comm_split(comm, rank == ranks - 1, 0, &apart));
	if (rank == ranks - 1) {
		CHECK(dies ? raise(SIGKILL) : !shmemx_comm_destroy(comm));
		return;
	}
	usleep(300000);
	work(others, 1);
	CHECK(!shmem_team_sync(apart));
	snprintf(pattern, sizeof(pattern), "PE %d .*(has %s|is lost)", ranks - 1,
		 dies ? "died" : "left");
	CHECK(wait_for_last(comm, what) == SHMEMX_ERR_COMM && says(comm, pattern));
	CHECK(shmem_team_sync(others) == SHMEMX_ERR_COMM && !shmemx_space_malloc(comm, 8));
	CHECK(shmemx_comm_destroy(comm) == SHMEMX_ERR_COMM && says(SHMEM_TEAM_INVALID, pattern));
	work(apart, 2);
	CHECK(!shmemx_comm_destroy(apart));
}

static void death(const char *what)
{
	go(what, true);
}

static void leaving(const char *what)
{
	go(what, false);
}

/* A member that leaves right after a collective must not fail those that are still in it. */
static void hasty(const char *unused)
{
	(void)unused;
	for (int i = 0; i < 20; i++) {
		shmem_team_t comm = create(config_on(boards));
		size_t bytes = i % 2 ? MIB : 8;
		char *buffer = memset(malloc(bytes), rank, bytes);

		CHECK(!shmem_broadcastmem(comm, buffer, buffer, bytes, i % ranks));
		CHECK(!shmemx_comm_destroy(comm) && buffer[bytes - 1] == i % ranks);
		free(buffer);
	}
}

/* Nor does one that aborts at once fail the others' start. */
static void aborts_at_once(const char *unused)
{
	shmemx_comm_config_t config = config_on(boards);
	shmem_team_t comm;

	(void)unused;
	for (int i = 0; i < 20; i++) {
		CHECK(!shmemx_comm_create(&config, &comm));
		CHECK(rank != i % ranks || !shmemx_comm_abort(comm, "at once"));
		CHECK(shmem_team_sync(comm) && says(comm, "at once") && shmemx_comm_destroy(comm));
	}
}

/* A receive from any member fails only once none is left. */
static void any_source(const char *unused)
{
	shmem_team_t comm = create(config_on(boards));
	shmemx_receipt_t receipt;
	int word = rank;

	(void)unused;
	if (rank == 1) {
		usleep(400000);
		CHECK(!shmemx_send_tagged(comm, &word, sizeof(word), 0, 4));
	} else if (rank == 0) {
		CHECK(!shmemx_recv_tagged(comm, &word, sizeof(word), SHMEMX_ANY_PE, 4, &receipt));
		CHECK(word == 1 && receipt.pe == 1);
		CHECK(shmemx_recv_tagged(comm, &word, sizeof(word), SHMEMX_ANY_PE, 4, &receipt));
		CHECK(says(comm, "has left|is lost"));
	}
	shmemx_comm_destroy(comm);
}

/* The last member takes a message and dies. The sender's other calls do not need it. */
static void death_after_message(const char *unused)
{
	shmem_team_t comm = create(config_on(boards)), others;
	long word = 0;

	(void)unused;
	CHECK(!shmemx_team_split_color(comm, rank == ranks - 1, 0, &others));
	CHECK(rank != 1 || !shmemx_send(comm, &word, sizeof(word), ranks - 1));
	if (rank == ranks - 1)
		CHECK(!shmemx_recv(comm, &word, sizeof(word), 1) && raise(SIGKILL));
	usleep(500000);
	work(others, 1);
	CHECK(!shmemx_comm_destroy(comm));
}

static bool dies_in_munmap;

int munmap(void *start, size_t bytes)
{
	return dies_in_munmap ? raise(SIGKILL) : (int)syscall(SYS_munmap, start, bytes);
}

/* A member is killed as it leaves, and another leaves. The third's memory must stay. */
static void death_while_leaving(const char *unused)
{
	shmem_team_t comm = create(config_on(boards));
	int *number = shmemx_space_malloc(comm, sizeof(*number));

	(void)unused;
	*number = 42;
	dies_in_munmap = rank == 1;
	usleep(rank == 1 ? 0 : rank ? 200000 : 400000);
	CHECK(*number == 42 && !shmemx_comm_destroy(comm));
}

/* A member fails and exits at once. The others each wait for the one before. */
static void fails_and_exits(const char *unused)
{
	shmem_team_t comm = create(config_on(boards));
	shmemx_deadline_t soon;

	(void)unused;
	meet();
	soon = shmemx_deadline(4);
	if (!rank) {
		printf("rank 0 is done\n");
		fflush(stdout);
		_exit(shmemx_comm_abort(comm, "enough"));
	}
	CHECK(shmemx_recv(comm, &soon, 1, rank - 1) && says(comm, "enough|PE 0 .*(died|lost)"));
	CHECK(shmemx_deadline(0) < soon && shmemx_comm_destroy(comm));
}

static ssize_t write_slowly(void *cookie, const char *text, size_t bytes)
{
	(void)cookie;
	(void)text;
	usleep(100000 * (unsigned int)rank);
	return (ssize_t)bytes;
}

/* The last flush of exit() follows all destructors, and the library's threads run on meanwhile. */
static void no_destroy(const char *unused)
{
	shmem_team_t comm = create(config_on(boards));

	(void)unused;
	work(comm, 1);
	meet();
	fputc('x', fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_slowly }));
}

static void unfinished(const char *what)
{
	shmem_team_t comm = create(config_on(boards));
	shmemx_request_t request;

	meet();
	if (!rank && IS("barrier"))
		shmemx_barrier_arrive(comm);
	else if (!rank)
		CHECK(!shmemx_team_sync_nbi(comm, &request));
	CHECK(rank ? shmemx_recv(comm, &request, 1, 0) && shmemx_comm_destroy(comm) :
		     shmemx_comm_destroy(comm));
	CHECK(says(SHMEM_TEAM_INVALID, "a collective is unfinished"));
}

/* The maker of an id forks a member, and ends. */
static void maker_ends(const char *unused)
{
	shmemx_uniqueid_t id;
	shmem_team_t comm;
	int done[2];

	(void)unused;
	CHECK(!pipe(done));
	if (fork()) {
		close(done[1]);
		CHECK(read(done[0], &id, 1) == 1 && wait(NULL) > 0);
		return;
	}
	CHECK(!shmemx_comm_get_uniqueid(&id, 0));
	if (fork())
		_exit(0);
	CHECK(shmemx_comm_create(
		&(shmemx_comm_config_t){ sizeof(shmemx_comm_config_t), 1, 2, &id, .timeout = 20 },
		&comm));
	CHECK(says(comm, "lost the process that made the id"));
	_exit(write(done[1], "", 1) != 1);
}

/* The maker of the id gives up, and has another that it has not used. Rank 1 never comes. */
static void maker_gives_up(const char *cloned)
{
	shmemx_uniqueid_t ids[MOST_RANKS], spare[MOST_RANKS];
	shmemx_comm_config_t config = config_by_id(boards, ids);
	shmem_team_t comm;
	pid_t child = 0;

	config_by_id(boards, spare);
	/* No fork handler runs, so the child keeps all of the maker's descriptors. */
	if (cloned && *cloned && rank == 2) {
		child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
		if (!child)
			_exit((int)sleep(600));
	}
	CHECK(child >= 0);
	config.timeout = rank ? 0.5 : 20;
	if (rank != 1)
		CHECK(shmemx_comm_create(&config, &comm) &&
		      says(comm, rank ? "not all of 3 PEs" : "lost the process that made the id"));
	meet();
	CHECK(!child || !kill(child, SIGKILL));
}

/* A late member could still write to the dest of a collective that we have given up. */
static void abandoned_block(const char *unused)
{
	shmem_team_t comm = create(config_on(boards)), other = create(config_on(boards));
	int *block = shmemx_shared_malloc(other, MIB), *again;

	(void)unused;
	CHECK(!shmem_int_sum_reduce(other, block, block, MIB / 4));
	shmemx_shared_free(block);
	CHECK(shmemx_shared_malloc(other, MIB) == block && !shmemx_comm_set_timeout(comm, 0.1));
	if (!rank) {
		CHECK(shmem_int_sum_reduce(comm, block, block, MIB / 4) == SHMEMX_ERR_COMM);
		shmemx_shared_free(block);
		again = shmemx_shared_malloc(other, MIB);
		CHECK(again && again != block);
	}
	meet();
	shmemx_comm_destroy(comm);
	CHECK(!shmemx_comm_destroy(other));
}

static void timeout(const char *unused)
{
	shmem_team_t comm = create(config_on(boards));

	(void)unused;
	CHECK(!shmemx_comm_set_timeout(comm, 0.3));
	if (rank != 1)
		CHECK(shmem_team_sync(comm) == SHMEMX_ERR_COMM);
	meet();
	/* The others have arrived at the first, so it can pass before the news has come. */
	CHECK((shmem_team_sync(comm) ?: shmem_team_sync(comm)) == SHMEMX_ERR_COMM);
	CHECK(says(comm, "timed out \\(the timeout is 300.0 ms\\).*PE 1 has not arrived"));
	meet();
	CHECK(shmemx_comm_destroy(comm));
}

/* A child of a communicator with no limit has none, whatever the variable says. */
static void no_timeout(const char *unused)
{
	shmem_team_t comm = create(config_on(boards)), child;

	(void)unused;
	CHECK(!shmemx_comm_set_timeout(comm, 0) && !setenv("SHMEMDEV_TIMEOUT", "50ms", 1));
	CHECK(!shmemx_comm_split(comm, 0, 0, &child));
	usleep(rank ? 0 : 300000);
	CHECK(!shmem_team_sync(child));
	CHECK(!shmemx_comm_destroy(child) && !shmemx_comm_destroy(comm));
}

static void *abort_soon(void *comm)
{
	usleep(100000);
	CHECK(!shmemx_comm_abort(comm, "100% enough"));
	return NULL;
}

static int interrupt_soon(void *looks)
{
	return !rank && ++*(int *)looks > 2;
}

static void stop(const char *what)
{
	shmemx_comm_config_t config = config_on(boards);
	pthread_t thread = 0;
	shmem_team_t comm;
	int looks = -1000;

	config.interrupted = IS("interrupt") ? interrupt_soon : NULL;
	config.arg = &looks;
	comm = create(config);
	looks = 0;
	if (!rank && IS("abort"))
		CHECK(!pthread_create(&thread, NULL, abort_soon, comm));
	CHECK(shmemx_recv(comm, &looks, 1, (rank + 1) % ranks) == SHMEMX_ERR_COMM);
	CHECK(says(comm, IS("abort") ? "PE 0.*aborted: 100% enough" : "PE 0.*interrupted"));
	CHECK((!thread || !pthread_join(thread, NULL)) && shmemx_comm_destroy(comm));
}

static int rounds_left;

/* The others' call fails too, as it would when their store went. */
static int gather_or_fail(const void *mine, void *all, size_t bytes, void *board)
{
	return rounds_left-- ? gather_on_board(mine, all, bytes, board) : -1;
}

static void starts_fail(const char *unused)
{
	shmemx_comm_config_t config = config_on(boards);
	shmem_team_t comm;
	int failures = 0, files = count_entries("/proc/self/fd", "");

	(void)unused;
	config.allgather = gather_or_fail;
	for (rounds_left = 0; shmemx_comm_create(&config, &comm); rounds_left = ++failures)
		CHECK(comm == SHMEM_TEAM_INVALID && says(comm, "allgather has failed"));
	CHECK(failures >= 4 && !shmemx_comm_destroy(comm));
	CHECK(getenv("HOSTS") || count_entries("/proc/self/fd", "") == files);
}

/* One member cannot start, and the others learn why. */
static void one_cannot_start(const char *what)
{
	shmemx_uniqueid_t ids[MOST_RANKS];
	shmemx_comm_config_t config = IS("id") ? config_by_id(boards, ids) : config_on(boards);
	shmem_team_t comm;

	if (rank == 1)
		setenv("SHMEMDEV_BARRIER", "round", 1);
	CHECK(shmemx_comm_create(&config, &comm) && says(comm, "SHMEMDEV_BARRIER"));
	unsetenv("SHMEMDEV_BARRIER");
	CHECK(!shmemx_comm_destroy(create(config_on(boards))));
}

static void refuse(shmemx_comm_config_t config, const char *pattern)
{
	shmem_team_t comm = SHMEM_TEAM_WORLD;

	CHECK(shmemx_comm_create(&config, &comm) == SHMEMX_ERR_COMM && says(comm, pattern));
}

static void bad_arguments(const char *unused)
{
	const size_t size = sizeof(shmemx_comm_config_t);
	shmemx_comm_config_t config = config_on(boards);
	shmemx_uniqueid_t id = { 0 };
	shmem_team_t comm;

	(void)unused;
	CHECK(shmemx_comm_create(NULL, &comm) && says(comm, "NULL"));
	CHECK(shmemx_comm_get_uniqueid(&id, 8) && says(comm, "flags 0x8 are unknown"));
	refuse((shmemx_comm_config_t){ 0 }, "size is 0");
	refuse((shmemx_comm_config_t){ size, 0, 1 }, "either an id or an allgather");
	refuse((shmemx_comm_config_t){ size, 0, 1, &id }, "the id is not one from");
	refuse((shmemx_comm_config_t){ size, 2, 2, .allgather = gather_on_board },
	       "rank 2 of 2 is out of range");
	CHECK(!shmemx_comm_get_uniqueid(&id, 0));
	refuse((shmemx_comm_config_t){ size, 0, 2, &id, .timeout = 0.05 }, "not all of 2 PEs");
	config.timeout = -1;
	refuse(config, "timeout is -1");
	config.timeout = 0;
	comm = create(config);
	meet();
	CHECK(shmem_broadcastmem(comm, &id, &id, 1, ranks) &&
	      says(comm, "root PE . is out of range"));
	CHECK(shmemx_comm_destroy(comm));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "death", death },
		{ "leaving", leaving },
		{ "hasty", hasty },
		{ "death-while-leaving", death_while_leaving },
		{ "aborts-at-once", aborts_at_once },
		{ "any-source", any_source },
		{ "abandoned-block", abandoned_block },
		{ "timeout", timeout },
		{ "no-timeout", no_timeout },
		{ "death-after-message", death_after_message },
		{ "fails-and-exits", fails_and_exits },
		{ "no-destroy", no_destroy },
		{ "unfinished", unfinished },
		{ "maker-ends", maker_ends },
		{ "maker-gives-up", maker_gives_up },
		{ "stop", stop },
		{ "starts-fail", starts_fail },
		{ "one-cannot-start", one_cannot_start },
		{ "bad-arguments", bad_arguments },
		{ 0 },
	};

	return run_members(cases, argc, argv);
}
