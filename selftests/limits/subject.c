// SPDX-License-Identifier: MIT
/* How much memory, and how many teams, a job gets and takes. */
#include <shmem.h>
#include <shmemx.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/cases.h"

static int me, npes, job_file;

/* The memory in oshrun's job file, which holds all heaps */
static size_t job_memory(void)
{
	struct stat file;

	CHECK(!fstat(job_file, &file));
	return (size_t)file.st_blocks * 512;
}

static void start(void)
{
	const char *locator = getenv("SHMEMDEV_JOB");

	CHECK(locator && strchr(locator, ':'));
	job_file = (int)strtol(strchr(locator, ':') + 1, NULL, 10);
	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
}

/* Sizes the heap by doubling, touches the last byte of each block, and prints the largest size. */
static void doubles(const char *unused)
{
	size_t size = MIB, peak = 0;
	char *block;

	(void)unused;
	start();
	for (; (block = shmem_malloc(size)); size *= 2) {
		shmem_char_p(block + size - 1, 'x', (me + 1) % npes);
		shmem_barrier_all();
		CHECK(block[size - 1] == 'x');
		peak = job_memory() > peak ? job_memory() : peak;
		shmem_free(block);
	}
	if (!me)
		printf("%zu MiB, %s\n", size / 2 / MIB, peak < 16 * MIB ? "sparse" : "populated");
	shmem_finalize();
}

static void zeroes_and_releases(const char *unused)
{
	char *block;

	(void)unused;
	start();
	block = shmem_calloc(64, MIB);
	CHECK(block && job_memory() < 16 * MIB);
	shmem_barrier_all();
	memset(block, 1, 32 * MIB);
	CHECK(job_memory() >= 32 * MIB);
	shmem_free(block);
	shmem_barrier_all();
	CHECK(job_memory() < 16 * MIB);

	/* A small block keeps its pages, and what a peer has written there. */
	block = shmem_malloc(MIB);
	CHECK(block && !block[MIB - 1]);
	shmem_barrier_all();
	shmem_char_p(block + MIB - 1, 1, (me + 1) % npes);
	shmem_free(block);
	CHECK(shmem_calloc(1, MIB) == block && !block[MIB - 1]);
	shmem_finalize();
}

static void check_filled(const char *block, size_t size, char value)
{
	for (size_t i = 0; i < size; i++)
		CHECK(block[i] == value);
}

/* Blocks of random sizes fill the heap's first 4 MiB, and keep what a peer has put in them. */
static void grows(const char *unused)
{
	static char *blocks[4096];
	static size_t sizes[4096];
	uint64_t state = test_seed();
	char *source = malloc(2 * MIB);
	size_t before, used = 0;
	int count = 0;

	(void)unused;
	start();
	shmem_barrier_all();
	before = job_memory();
	for (; used < 4 * MIB; used += sizes[count++]) {
		size_t size = 1 + test_random(&state) % (1024 + used / 4);

		sizes[count] = size;
		blocks[count] = count % 2 ? shmem_malloc(size) : shmem_calloc(size, 1);
		CHECK(blocks[count]);
		check_filled(blocks[count], count % 2 ? 0 : size, 0);
		if (used + size < MIB / 10)
			CHECK(job_memory() <=
			      before + (size_t)npes * (2 * (used + size) + MIB / 8));
		shmem_barrier_all();
		shmem_putmem(blocks[count], memset(source, count + 1, size), size, (me + 1) % npes);
	}
	shmem_barrier_all();
	/* Populated, and not merely touched */
	CHECK(job_memory() >= (size_t)npes * 6 * MIB || used == 4 * MIB);
	while (count--)
		check_filled(blocks[count], sizes[count], (char)(count + 1));
	free(source);
	shmem_finalize();
}

static void sum_on(shmem_team_t team)
{
	static int one = 1, sum;

	shmem_barrier_all();
	CHECK(!shmem_int_sum_reduce(team, &sum, &one, 1) && sum == shmem_team_n_pes(team));
}

/* Makes teams until that fails, and prints how many the PE is then in. */
static void teams(const char *unused)
{
	shmem_team_t team, last = SHMEM_TEAM_INVALID;
	int count = 2;

	(void)unused;
	start();
	for (; !shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team); count++)
		last = team;
	sum_on(last);
	for (int level = 0; level <= SHMEMX_LEVEL_NETWORK; level++)
		CHECK(!shmemx_level_barrier((shmemx_level_t)level));
	sum_on(last);
	if (!me)
		printf("%d teams\n", count);
	shmem_finalize();
}

static size_t job_addresses(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	size_t bytes = 0;
	char line[512], *end;

	CHECK(maps);
	while (fgets(line, sizeof(line), maps)) {
		size_t first = strtoul(line, &end, 16);

		bytes += strstr(line, "shmemdev-job") ? strtoul(end + 1, NULL, 16) - first : 0;
	}
	fclose(maps);
	return bytes;
}

/*
 * With heaps of 2 MiB. The last PE alone makes many teams, so the others must reach its later sync
 * blocks while their own are early ones. The job's file is closed by then.
 */
static void addresses(const char *unused)
{
	size_t heaps, most;
	shmem_team_t first, team;

	(void)unused;
	start();
	heaps = 2 * MIB * (size_t)(npes + 1);
	CHECK(job_addresses() - heaps < (size_t)npes * MIB / 2);
	CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &first));
	close(job_file);
	for (int count = 1; count <= 200; count++) {
		CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, 1, 1, NULL, 0, &team));
		CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team));
		sum_on(team);
		sum_on(first);
		shmem_team_destroy(team);
		most = count < 100 ? 2 * MIB : 10 * MIB;
		CHECK(job_addresses() - heaps < (size_t)npes * most);
	}
	shmem_finalize();
}

/* On private buffers, which take many rounds through the stage */
static void sums(const char *unused)
{
	enum {
		COUNT = 100003
	};
	long *mine = calloc(COUNT, 2 * sizeof(long));

	(void)unused;
	start();
	CHECK(mine);
	for (long i = 0; i < COUNT; i++)
		mine[i] = i + me;
	CHECK(!shmem_long_sum_reduce(SHMEM_TEAM_WORLD, mine + COUNT, mine, COUNT));
	for (long i = 0; i < COUNT; i++)
		CHECK(mine[COUNT + i] == i * npes + npes * (npes - 1) / 2);
	free(mine);
	shmem_finalize();
}

/* The next two run under Valgrind. Here shared memory has the only pointers to two blocks. */
static void forks(const char *unused)
{
	void **holders[2];
	int status;

	(void)unused;
	start();
	holders[0] = shmem_malloc(sizeof(void *));
	holders[1] = shmemx_shared_malloc(SHMEM_TEAM_WORLD, sizeof(void *));
	CHECK(holders[0] && holders[1]);
	*holders[0] = malloc(100);
	*holders[1] = malloc(100);
	if (!fork())
		_exit(0);
	CHECK(wait(&status) > 0 && !status);
	free(*holders[0]);
	free(*holders[1]);
	shmem_finalize();
}

/* Private buffers make it map the stage. */
static void returns(const char *unused)
{
	char *mine = calloc(2, MIB);

	(void)unused;
	start();
	CHECK(mine);
	mine[MIB - 1] = (char)(me + 1);
	CHECK(!shmem_broadcastmem(SHMEM_TEAM_WORLD, mine + MIB, mine, MIB, 0));
	CHECK(mine[2 * MIB - 1] == 1);
	/* It has no root, which Valgrind would see it read. */
	CHECK(!shmem_collectmem(SHMEM_TEAM_WORLD, mine + MIB, mine + MIB - 1, 1));
	CHECK(mine[MIB + 1] == 2);
	free(mine);
	shmem_barrier_all();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "doubles", doubles }, { "zeroes-and-releases", zeroes_and_releases },
		{ "teams", teams },	{ "forks", forks },
		{ "returns", returns }, { "sums", sums },
		{ "grows", grows },	{ "addresses", addresses },
		{ NULL, NULL }
	};

	return run_case(cases, argc, argv);
}
