// SPDX-License-Identifier: MIT
/* The PEs of the last host of a large job. absent.c answers for the others. */
#include <dirent.h>
#include <sys/stat.h>

#include "../net/start.h"

#define MESSAGE_BYTES 300000

static int here;

static size_t status_bytes(const char *field)
{
	FILE *file = fopen("/proc/self/status", "r");
	char line[256];
	size_t kib = 0;

	CHECK(file);
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, field, strlen(field)))
			kib = strtoul(line + strlen(field), NULL, 10);
	CHECK(!fclose(file) && kib);
	return kib * 1024;
}

/* The job file is the longest of those that we have open. */
static void print_job_file(void)
{
	DIR *folder = opendir("/proc/self/fd");
	struct stat file, longest = { 0 };

	CHECK(folder);
	for (struct dirent *entry; (entry = readdir(folder));)
		if (!fstatat(dirfd(folder), entry->d_name, &file, 0) &&
		    file.st_size > longest.st_size)
			longest = file;
	closedir(folder);
	printf("shared %zu\nlength %zu\n", (size_t)longest.st_blocks * 512,
	       (size_t)longest.st_size);
}

static void measure(const char *unused)
{
	(void)unused;
	printf("private %zu\npeak %zu\n", status_bytes("RssAnon:"), status_bytes("VmHWM:"));
	if (me == last)
		print_job_file();
}

static void pass_message(void)
{
	char *out = malloc(MESSAGE_BYTES), *in = calloc(1, MESSAGE_BYTES);

	CHECK(out && in);
	for (int i = 0; i < MESSAGE_BYTES; i++)
		out[i] = (char)(i % 251);
	if (me == last)
		CHECK(!shmemx_send(SHMEM_TEAM_WORLD, out, MESSAGE_BYTES, last - 1));
	if (me == last - 1)
		CHECK(!shmemx_recv(SHMEM_TEAM_WORLD, in, MESSAGE_BYTES, last) &&
		      !memcmp(in, out, MESSAGE_BYTES));
	free(out);
	free(in);
}

/* What goes to another host comes back to the sender. */
static void work(const char *unused)
{
	static long word, sum, one = 1;
	long *cell = shmem_calloc(1, sizeof(*cell));
	int first = npes - here, next = first + (me + 1) % here;

	(void)unused;
	CHECK(cell && npes == number_in("NPES") && me == first + number_in("RANK"));
	CHECK(shmem_team_n_pes(SHMEM_TEAM_SHARED) == here);
	CHECK(shmem_team_translate_pe(SHMEM_TEAM_SHARED, 0, SHMEM_TEAM_WORLD) == first);
	CHECK(shmem_ptr(cell, next) && !shmem_ptr(cell, first - 1) && !shmem_ptr(cell, 0));
	shmem_long_p(cell, me, next);
	shmem_long_p(&word, me, me % here + 65536);
	shmem_barrier_all();
	CHECK(*cell == first + (me + here - 1) % here && word == me);
	CHECK(shmem_long_atomic_fetch_add(&word, 1, me - here) == me);
	CHECK(shmem_long_g(&word, me % here) == me + 1);
	CHECK(!shmem_long_sum_reduce(SHMEM_TEAM_SHARED, &sum, &one, 1) && sum == here);
	pass_message();
	shmem_free(cell);
}

/* With two PEs on each host, that is more links than 16 bits count. */
static void call_everyone(const char *unused)
{
	static long calls;

	(void)unused;
	for (int pe = me % here; me == last && pe < me; pe += here)
		CHECK(shmem_long_atomic_fetch_inc(&calls, pe) == pe / here);
}

static void private_alltoall(const char *unused)
{
	long *blocks = calloc(2 * (size_t)npes, sizeof(*blocks));

	(void)unused;
	shmem_long_alltoall(SHMEM_TEAM_WORLD, blocks, blocks + npes, 1);
	free(blocks);
}

static void straggler(const char *unused)
{
	(void)unused;
	printf("PE %d is ready as process %d\n", me, getpid());
	fflush(stdout);
	while (me == last)
		pause();
	shmem_barrier_all();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "measure", measure },
		{ "work", work },
		{ "call-everyone", call_everyone },
		{ "private-alltoall", private_alltoall },
		{ "straggler", straggler },
		{},
	};

	here = number_in("HERE");
	return run_job(cases, argc, argv);
}
