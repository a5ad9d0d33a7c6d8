// SPDX-License-Identifier: MIT
/* Jobs whose traffic and delays are known, for the profiler. */
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <shmemx.h>
#include <signal.h>
#include <unistd.h>

#include "../lib/job_cases.h"
#include "status/jobfile.h"

#define BYTES 100000

static char buffer[BYTES];
static long word;
static int job_fd = -1;

/* PE 0 alone makes a random mix of operations, and keeps its own count. */
static void count(const char *unused)
{
	struct shmemx_counters model = { .size = sizeof(model) }, kept = model;
	uint64_t dice = test_seed();

	(void)unused;
	for (int i = 0; me == 0 && i < 3000; i++) {
		size_t bytes = test_random(&dice) % (i % 2 ? 64 : BYTES);

		switch (test_random(&dice) % 3) {
		case 0:
			shmem_putmem_nbi(buffer, buffer, bytes, 1);
			model.puts++;
			model.put_bytes += bytes;
			break;
		case 1:
			shmem_char_iget(buffer, buffer, 2, 1, bytes / 2, 1);
			model.gets++;
			model.get_bytes += bytes / 2;
			break;
		default:
			shmem_long_atomic_inc(&word, 1);
			model.atomics++;
		}
	}
	shmem_barrier_all();
	shmem_free(shmem_malloc(1));
	model.collectives = 3;
	CHECK(!shmemx_counters_get(&kept));
	CHECK(!memcmp(&kept, &model, offsetof(struct shmemx_counters, library_ns)));
	CHECK(kept.library_ns > 0);
	if (me == 0)
		printf("%" PRIu64 " bytes in 3000 operations\n",
		       model.put_bytes + model.get_bytes + 8 * model.atomics);
}

static void off(const char *unused)
{
	struct shmemx_counters counters = { .size = sizeof(counters), .puts = 1 };

	(void)unused;
	shmem_long_p(&word, 1, 0);
	CHECK(shmemx_counters_get(&counters) == -1 && !counters.puts);
}

/* PE 1 is late, and the delay runs down a chain of flags. */
static void chain(const char *unused)
{
	(void)unused;
	if (me == 1)
		usleep(500000);
	else if (me > 1)
		shmem_long_wait_until(&word, SHMEM_CMP_EQ, 1);
	if (me > 0 && me + 1 < shmem_n_pes())
		shmem_long_p(&word, 1, me + 1);
}

static void label(const char *text)
{
	shmemx_region_begin(text);
	shmem_long_p(&word, 1, 0);
	shmemx_region_end();
}

static void flood(const char *calls)
{
	for (long i = strtol(calls, NULL, 10); i > 0; i--)
		shmem_long_p(&word, i, 0);
}

static void scatter(const char *how)
{
	size_t words = strcmp(how, "cached") ? MIB : 1024;
	long *table = shmem_calloc(words, sizeof(*table));
	uint64_t dice = test_seed();

	for (int i = 0; i < 50000; i++) {
		long *at = &table[test_random(&dice) % words];

		if (!strcmp(how, "fetching"))
			shmem_long_atomic_fetch_inc(at, 0);
		else
			shmem_long_atomic_inc(at, 0);
		if (!strcmp(how, "quiet"))
			shmem_quiet();
	}
}

static void bulk(const char *unused)
{
	(void)unused;
	for (int i = 0; me == 0 && i < 1000; i++)
		shmem_putmem(buffer, buffer, BYTES, 1);
}

static void *put_soon(void *unused)
{
	usleep(50000);
	for (int i = 0; i < 1000; i++)
		shmem_putmem(buffer, buffer + BYTES / 2, BYTES / 2, me);
	return unused;
}

/* The thread comes to a new call site while the constructor of @library has the loader's lock. */
static void loads(const char *library)
{
	pthread_t thread;

	alarm(10);
	CHECK(!pthread_create(&thread, NULL, put_soon, NULL));
	CHECK(dlopen(library, RTLD_NOW) && !pthread_join(thread, NULL));
}

static void crash(const char *unused)
{
	(void)unused;
	flood("77");
	raise(SIGKILL);
}

static void scribble(const char *unused)
{
	struct profile_plan wild = { 1, 1, 0 };

	(void)unused;
	flood("77");
	CHECK(pwrite(job_fd, &wild, sizeof(wild), offsetof(struct jobfile_head, profile)) > 0);
}

static void unbalanced(const char *unused)
{
	(void)unused;
	shmemx_region_end();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "count", count },	      { "off", off },	      { "chain", chain },
		{ "label", label },	      { "flood", flood },     { "bulk", bulk },
		{ "loads", loads },	      { "crash", crash },     { "scribble", scribble },
		{ "unbalanced", unbalanced }, { "scatter", scatter }, { 0 }
	};
	const char *locator = getenv(JOBFILE_VARIABLE);

	if (locator)
		job_fd = (int)strtol(strchr(locator, ':') + 1, NULL, 10);
	return run_job_case(cases, argc, argv);
}
