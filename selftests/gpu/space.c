// SPDX-License-Identifier: MIT
/* The host's routines on a space in GPU memory. With the test driver, a load from it would fault. */
#include "space.h"

/* The local buffer is in the space, in other GPU memory, or private. Nothing else may change. */
static void transfers(const char *unused __attribute__((unused)))
{
	static char private[ROOM], expected[ROOM], source[ROOM];
	char *remote, *locals[3] = { private };

	start();
	remote = allocate(ROOM);
	locals[1] = allocate(ROOM);
	CHECK(!cuMemAlloc_v2((CUdeviceptr *)&locals[2], ROOM));
	for (int round = 0; round < 60; round++) {
		bool get = round % 2, strided = round / 2 % 2;
		size_t bytes = roll(strided ? 50 : ROOM - 100), blocks = strided ? roll(100) : 1;
		size_t dst = bytes + 1 + roll(99), sst = bytes + 1 + roll(99);
		size_t to = roll(100), from = roll(100), seed = roll(1 << 30);
		char *local = locals[round % 3];

		fill(remote, seed);
		fill(local, seed + 1);
		shmem_barrier_all();
		if (strided && get)
			shmem_ctx_ibget8(ctx, local + to, remote + from, dst, sst, bytes, blocks,
					 next);
		else if (strided)
			shmem_ctx_ibput8(ctx, remote + to, local + from, dst, sst, bytes, blocks,
					 next);
		else if (get)
			shmem_ctx_getmem_nbi(ctx, local + to, remote + from, bytes, next);
		else
			shmem_ctx_putmem(ctx, remote + to, local + from, bytes, next);
		shmem_ctx_quiet(ctx);
		shmem_barrier_all();
		randomise(expected, seed + get, me);
		randomise(source, seed + !get, get ? next : previous);
		for (size_t i = 0; i < blocks; i++)
			memcpy(expected + to + i * dst, source + from + i * sst, bytes);
		CHECK(holds(get ? local : remote, expected, ROOM));
	}
}

/* Across hosts these take several parts: a long row, many short ones, and several long ones. */
static void long_transfers(const char *unused __attribute__((unused)))
{
	static const size_t shapes[][2] = { { 2 * MIB + 12345, 1 },
					    { 1500, 1600 },
					    { MIB + 7, 2 } };
	const size_t room = 3 * MIB;
	char *ours = malloc(room), *expected = malloc(room), *found = malloc(room), *remote;

	start();
	CHECK(ours && expected && found);
	for (size_t i = 0; i < 3; i++) {
		size_t bytes = shapes[i][0], rows = shapes[i][1], pitch = bytes + 1 + roll(50);
		size_t seed = roll(1 << 30);

		remote = allocate(room);
		randomise_bytes(ours, room, seed, me);
		shmem_ctx_ibput8(ctx, remote, ours, pitch, bytes, bytes, rows, next);
		shmem_barrier_all();
		randomise_bytes(found, room, seed, previous);
		memset(expected, 0, room);
		for (size_t row = 0; row < rows; row++)
			memcpy(expected + row * pitch, found + row * bytes, bytes);
		copy(found, remote, room);
		CHECK(!memcmp(found, expected, room));
		shmem_ctx_ibget8(ctx, found, remote, bytes, pitch, bytes, rows, next);
		CHECK(!memcmp(found, ours, bytes * rows));
	}
	free(ours);
	free(expected);
	free(found);
}

/* Every PE draws tickets from every PE, and no ticket is drawn twice. */
static void tickets(const char *unused __attribute__((unused)))
{
	long sum = 0, all, drawn = 20L * npes;
	int *counter;

	start();
	counter = allocate(sizeof(*counter));
	for (int i = 0; i < 20 * npes; i++)
		sum += shmem_ctx_int_atomic_fetch_inc(ctx, counter, i % npes);
	CHECK(!shmem_long_sum_reduce(space, &all, &sum, 1));
	CHECK(all == npes * drawn * (drawn - 1) / 2);
	CHECK(shmem_ctx_int_atomic_compare_swap(ctx, counter, (int)drawn + 1, 0, next) == drawn);
	CHECK(shmem_ctx_int_atomic_compare_swap(ctx, counter, (int)drawn, -me, next) == drawn);
	shmem_barrier_all();
	CHECK(shmem_ctx_int_g(ctx, counter, me) == -previous);
}

/* It needs no atomics between the GPUs. */
static void set_signal(const char *unused __attribute__((unused)))
{
	uint64_t *words, value = me;

	start();
	words = allocate(2 * sizeof(*words));
	shmem_ctx_uint64_put_signal(ctx, words, &value, 1, words + 1, 5, SHMEM_SIGNAL_SET, next);
	CHECK(!shmemx_space_wait_until(space, words + 1, SHMEM_CMP_EQ, 5, previous,
				       SHMEMX_NO_DEADLINE));
	CHECK(shmem_ctx_uint64_g(ctx, words, me) == (uint64_t)previous);
}

static void pointers(const char *unused __attribute__((unused)))
{
	int *word, found;

	start();
	word = allocate(sizeof(*word));
	copy(word, &me, sizeof(me));
	shmem_barrier_all();
	CHECK(!shmemx_gpu_ptr(space, &found, me) && !shmemx_gpu_ptr(space, word, npes));
	for (int pe = 0; pe < npes; pe++) {
		const int *there = shmemx_gpu_ptr(space, word, pe);

		CHECK(!there == (shmemx_pe_distance(pe) == SHMEMX_LEVEL_NETWORK));
		CHECK(!there || holds(there, &pe, sizeof(pe)));
	}
}

/* A team's context counts its PEs in that team, here backwards. */
static void signals(const char *unused __attribute__((unused)))
{
	shmem_team_t backwards;
	uint64_t *signal;
	shmem_ctx_t other;
	long *data;

	start();
	signal = allocate(sizeof(*signal));
	data = allocate(2 * sizeof(*data));
	CHECK(!shmem_team_split_strided(space, npes - 1, -1, npes, NULL, 0, &backwards));
	CHECK(!shmem_team_create_ctx(backwards, 0, &other));
	CHECK(shmemx_space_wait_until(space, signal, SHMEM_CMP_NE, 0, previous,
				      shmemx_deadline(0.01)) == SHMEMX_ERR_TIMEOUT);
	for (long round = 1; round <= 10; round++) {
		long value = round * 100 + me;

		shmem_barrier_all();
		usleep(me ? 0 : 2000);
		shmem_ctx_long_put_signal(other, data, &value, 1, signal, round % 2 ? round : 1,
					  round % 2 ? SHMEM_SIGNAL_SET : SHMEM_SIGNAL_ADD,
					  npes - 1 - next);
		CHECK(!shmemx_space_wait_until(space, signal, SHMEM_CMP_EQ, round, previous,
					       SHMEMX_NO_DEADLINE));
		CHECK(shmem_ctx_long_g(ctx, data, me) == round * 100 + previous);
		shmem_ctx_long_atomic_add(ctx, data + 1, round, 0);
	}
	shmem_barrier_all();
	CHECK(shmem_ctx_long_atomic_fetch(ctx, data + 1, 0) == 55L * npes);
}

/* Blocks keep their contents while the space grows, and a copy may span its pieces. */
static void allocation(const char *unused __attribute__((unused)))
{
	static const char zeros[ROOM];
	char *first, *large, expected[ROOM];

	start();
	first = shmemx_space_malloc(space, ROOM);
	fill(first, 1);
	large = shmemx_space_align(space, MIB, 70 * MIB);
	CHECK(large && (uintptr_t)large % MIB == 0);
	randomise(expected, 1, previous);
	shmem_ctx_putmem(ctx, large + 63 * MIB - 100, first, ROOM, next);
	shmem_barrier_all();
	CHECK(holds(large + 63 * MIB - 100, expected, ROOM));
	CHECK(!shmemx_space_free(space, large) && !shmemx_space_free(space, first));
	CHECK(allocate(ROOM) == first && holds(first, zeros, ROOM));
	CHECK(!shmemx_space_malloc(space, 0) && !shmemx_space_free(space, NULL));
}

static int open_files(void)
{
	int count = 0;

	for (int fd = 0; fd < 200; fd++)
		count += lseek(fd, 0, SEEK_CUR) >= 0;
	return count;
}

static void life(const char *unused __attribute__((unused)))
{
	int files = 0;

	for (int round = 0; round < 3; round++) {
		start();
		shmem_ctx_int_p(ctx, allocate(4), 1, next);
		shmem_barrier_all();
		CHECK(!shmemx_comm_destroy(space) && (!test_driver_live || !test_driver_live()));
		CHECK(!round || open_files() == files);
		files = open_files();
	}
}

static void kind(const char *expected)
{
	shmemx_gpu_view_t view;

	start();
	CHECK(!shmemx_gpu_view(space, &view) && view.is_on_host == !strcmp(expected, "host"));
}

/* Each test GPU has 1 GiB, of which the last PE has used most. */
static void full(const char *unused __attribute__((unused)))
{
	CUdeviceptr ballast;
	int live;

	start();
	CHECK(me != npes - 1 || !cuMemAlloc_v2(&ballast, 1000 * MIB));
	live = test_driver_live();
	CHECK(!shmemx_space_malloc(space, 100 * MIB) && test_driver_live() == live);
	shmem_ctx_char_p(ctx, (char *)allocate(20 * MIB) + 20 * MIB - 1, 1, next);
	shmem_barrier_all();
}

static void create(const char *gibibytes)
{
	CHECK(!shmemx_space_create_gpu(SHMEM_TEAM_WORLD, strtoul(gibibytes, NULL, 0) * GIB,
				       &space));
}

/* A space of a communicator returns its errors, and the process goes on. */
static void returns(const char *unused __attribute__((unused)))
{
	shmem_team_t comm;

	choose_gpu();
	CHECK(!shmemx_comm_split(SHMEM_TEAM_WORLD, 0, 0, &comm));
	CHECK(shmemx_space_create_gpu(comm, 4000 * GIB, &space) == SHMEMX_ERR_COMM);
	CHECK(space == SHMEM_TEAM_INVALID);
	CHECK(strstr(shmemx_comm_error(SHMEM_TEAM_INVALID), "cannot allocate"));
	CHECK(!shmemx_space_create_gpu(comm, MIB, &space) && allocate(8));
	CHECK(!shmemx_comm_destroy(space) && !shmemx_comm_destroy(comm));
}

static void misuse(const char *what)
{
	static long on_host;
	char *block;

	start();
	block = allocate(64);
	if (!strcmp(what, "mismatch"))
		shmemx_space_malloc(space, 8 + me);
	if (me)
		return;
	if (!strcmp(what, "free"))
		shmemx_space_free(space, block + 8);
	else if (!strcmp(what, "unallocated"))
		shmem_ctx_long_p(ctx, (long *)(block + 200 * MIB), 1, 1);
	else if (!strcmp(what, "overrun"))
		shmem_ctx_putmem(ctx, block, &on_host, (size_t)1 << 50, 1);
	else if (!strcmp(what, "static"))
		shmem_ctx_long_p(ctx, &on_host, 1, 1);
	else if (!strcmp(what, "aligned") || !strcmp(what, "atomic"))
		shmem_ctx_long_atomic_inc(ctx, (long *)(block + !strcmp(what, "aligned")), 1);
	else if (!strcmp(what, "send"))
		shmemx_send(space, block, 8, 1);
	else if (!strcmp(what, "recv"))
		shmemx_recv(SHMEM_TEAM_WORLD, block, 8, 1);
	else if (!strcmp(what, "indices"))
		shmemx_ctx_long_ixput(ctx, (long *)block, &on_host, (long *)block, 1, 1);
	else if (!strcmp(what, "other-team"))
		shmemx_space_wait_until(SHMEM_TEAM_WORLD, (uint64_t *)block, SHMEM_CMP_EQ, 3, 1,
					SHMEMX_NO_DEADLINE);
	else if (!strcmp(what, "wait"))
		shmemx_space_wait_until(space, (uint64_t *)block, SHMEM_CMP_EQ, 3, 1,
					SHMEMX_NO_DEADLINE);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "transfers", transfers },
		{ "long_transfers", long_transfers },
		{ "tickets", tickets },
		{ "set_signal", set_signal },
		{ "pointers", pointers },
		{ "signals", signals },
		{ "allocation", allocation },
		{ "life", life },
		{ "kind", kind },
		{ "full", full },
		{ "create", create },
		{ "returns", returns },
		{ "misuse", misuse },
		{ NULL, NULL },
	};

	return run_in_job(cases, argc, argv);
}
