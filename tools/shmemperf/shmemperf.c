// SPDX-License-Identifier: MIT
/*
 * Figures for OpenSHMEM. It needs only the 1.4 API, so it builds against any implementation; with
 * -DLIMIT, limit.h takes the library's place.
 *
 * A figure is the median over batches of about 0.2 ms. Each checks what it moved, and a failed
 * check ends the job with status 1. Buffers are reused, so sizes that fit are hot in the cache.
 */
#include "one_sided.h"
#include "together.h"
#include "tune.h"
#ifndef LIMIT
#include "applications.h"
#include "threads.h"
#endif

#define JSON_VERSION 1

static const char usage[] =
	"Usage: oshrun -n 2 shmemperf [--json] [--apps | --sweep | --threads N] [START OF A NAME]...\n"
	"Prints \"name value unit\" for each figure; on more than 2 PEs, only the barrier's.\n"
	"It needs 140 MiB of heap.\n"
	"  --json       the same as JSON\n"
	"  --apps       five small applications, on any number of PEs\n"
	"  --sweep      puts, gets, sums and broadcasts from 8 bytes to 8 MiB\n"
	"  --threads N  the rate of puts from N threads; give PE 0 the cores for them\n"
	"\n"
	"Usage: oshrun -n CORES shmemperf --tune [OPTION]... [START OF A SETTING'S NAME]...\n"
	"Measures shmemdev's thresholds on this machine, and writes the file that later jobs read.\n"
	"  --output FILE  in place of $SHMEMDEV_TUNING or ~/.config/shmemdev/tuning\n"
	"  --seconds N    how long it may take (60)\n"
	"  --force        also in a job whose times mislead, as with more PEs than cores\n";

static bool with_applications, sweeping;
static int nthreads;
static struct tune_options tuning;

static void sweep(void)
{
	static char put[32], get[32], other[32];

	for (size_t bytes = 8; bytes <= 8 * MI; bytes *= 4) {
		snprintf(put, sizeof(put), "put@%zu", bytes);
		snprintf(get, sizeof(get), "get@%zu", bytes);
		copies(put, get, bytes);
		snprintf(other, sizeof(other), "sum@%zu", bytes);
		sum_floats(&on_set, other, bytes / sizeof(float));
		snprintf(other, sizeof(other), "broadcast@%zu", bytes);
		broadcasts(&on_set, other, bytes);
	}
}

static void allocate(void)
{
	sym = shmem_align(128, sizeof(*sym));
	CHECK(sym);
	memset(sym, 0, sizeof(*sym));
	for (int i = 0; i < SHMEM_SYNC_SIZE; i++) {
		sym->psync[0][i] = SHMEM_SYNC_VALUE;
		sym->psync[1][i] = SHMEM_SYNC_VALUE;
	}
	if (tuning.wanted || (npes > 2 && !with_applications))
		return;
	arena = shmem_align(4096, ARENA);
	local = aligned_alloc(4096, 64 * MI);
	CHECK(arena && local);
}

static void run_figures(void)
{
	allocate();
	probe_open(npes);
	if (json && me == 0)
		printf("{ \"version\": %d, \"pes\": %d, \"figures\": [", JSON_VERSION, npes);
	if (npes > 2 && !with_applications) {
		barrier();
	} else if (sweeping) {
		sweep();
#ifndef LIMIT
	} else if (with_applications) {
		applications();
	} else if (nthreads) {
		threaded(nthreads);
#endif
	} else {
		point_to_point();
		atomics();
		collectives();
		barrier();
	}
	if (json && me == 0)
		printf("\n] }\n");
}

/* Returns what is wrong, "" for --help, or NULL. */
static const char *parse_options(char **argv)
{
	for (argv++; *argv && **argv == '-'; argv++) {
		char *end = NULL;

		if (!strcmp(*argv, "--json")) {
			json = true;
		} else if (!strcmp(*argv, "--apps")) {
			with_applications = true;
		} else if (!strcmp(*argv, "--sweep")) {
			sweeping = true;
		} else if (!strcmp(*argv, "--threads")) {
			long count = argv[1] ? strtol(*++argv, &end, 10) : 0;

			if (count < 1 || count > MOST_THREADS || *end)
				return "--threads needs a number from 1 to 256";
			nthreads = (int)count;
		} else if (!strcmp(*argv, "--tune")) {
			tuning.wanted = true;
		} else if (!strcmp(*argv, "--force")) {
			tuning.forced = true;
		} else if (!strcmp(*argv, "--output")) {
			if (!argv[1] || !*argv[1] || *argv[1] == '-')
				return "--output needs a file's name";
			tuning.output = *++argv;
		} else if (!strcmp(*argv, "--seconds")) {
			tuning.seconds = argv[1] ? strtod(*++argv, &end) : 0;
			if (!(tuning.seconds > 0 && tuning.seconds <= 3600) || *end)
				return "--seconds needs a number above 0, up to 3600";
		} else {
			return strcmp(*argv, "--help") != 0 ? "unknown option" : "";
		}
	}
	if (with_applications && (sweeping || nthreads))
		return "--apps goes with neither --sweep nor --threads";
	if (tuning.wanted && (json || with_applications || sweeping || nthreads))
		return "--tune goes only with --output, --seconds and --force";
	if (!tuning.wanted && (tuning.output || tuning.seconds || tuning.forced))
		return "--output, --seconds and --force need --tune";
	filters = argv;
	for (; tuning.wanted && *argv; argv++)
		if (**argv == '-')
			return "options come before the names";
	return NULL;
}

int main(int argc, char **argv)
{
	const char *wrong = parse_options(argv);
	int level = SHMEM_THREAD_MULTIPLE;

	(void)argc;
	if (nthreads)
		shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level);
	else
		shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	CHECK(level == SHMEM_THREAD_MULTIPLE);
	if (!wrong && npes < 2)
		wrong = "needs at least 2 PEs";
	if (!wrong && tuning.wanted) {
		int status;

		allocate();
		status = tune(&tuning);
		shmem_finalize();
		return status;
	}
	if (!wrong)
		run_figures();
	if (!wrong && !measured)
		wrong = "no figure has such a name";
	if (wrong && *wrong && me == 0)
		fprintf(stderr, "shmemperf: %s (see shmemperf --help)\n", wrong);
	else if (wrong && me == 0)
		fputs(usage, stdout);
	shmem_finalize();
	return wrong && *wrong ? 2 : 0;
}
