// SPDX-License-Identifier: MIT
/*
 * Times the collectives of model parallelism on floats, and checks their results. Built with
 * -DWITH_MPI, it times MPI's. It prints "figure value unit". Usage: collectives [START-OF-NAME]...
 *
 * A size is the length of one PE's whole vector: the input, or for allgather the output. Each has
 * two figures. "same" repeats the call on unchanged buffers, as the OSU benchmarks do. "fresh"
 * writes each cache line of the input before a call and reads each of the output after it, as a
 * program would, and subtracts what that takes with no call between.
 *
 * The figures "TYPE_over_float" are ratios of our own times, for sums of as many bytes.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "collectives.h"
#include "probe.h"

#define LARGEST ((size_t)64 << 20)
#define LINE (64 / sizeof(float))
#define BATCHES 5
#define BATCH_NS 2e6
#define SPARSE_WIDTH 64
#define SPARSE_ROWS 65536

/* The floats that this PE reads and writes in one call */
struct traffic {
	size_t in, out;
};

typedef void timed_call(struct traffic floats);

struct operation {
	const char *name;
	struct traffic (*plan)(size_t count);
	timed_call *run;
	float (*expected)(size_t count, size_t i);
};

static float *source, *dest;
static size_t bounds[MOST_PES + 1]; /* of the tokens for each PE */
static char **filters;

static float input(int pe, size_t i)
{
	return (float)((i + 7 * (size_t)pe) % 1021);
}

static float sum_at(size_t count, size_t i)
{
	float sum = 0;

	(void)count;
	for (int pe = 0; pe < npes; pe++)
		sum += input(pe, i);
	return sum;
}

static size_t block_of(size_t count)
{
	return (count + (size_t)npes - 1) / (size_t)npes;
}

static struct traffic plan_allreduce(size_t count)
{
	return (struct traffic){ count, count };
}

static void run_allreduce(struct traffic floats)
{
	allreduce(dest, source, floats.in);
}

static struct traffic plan_scatter(size_t count)
{
	return (struct traffic){ block_of(count) * (size_t)npes, block_of(count) };
}

static void run_scatter(struct traffic floats)
{
	reduce_scatter(dest, source, floats.out);
}

static float scattered_at(size_t count, size_t i)
{
	return sum_at(count, block_of(count) * (size_t)me + i);
}

static struct traffic plan_gather(size_t count)
{
	return (struct traffic){ block_of(count), block_of(count) * (size_t)npes };
}

static void run_gather(struct traffic floats)
{
	allgather(dest, source, floats.in);
}

static float gathered_at(size_t count, size_t i)
{
	return input((int)(i / block_of(count)), i % block_of(count));
}

/* Where the tokens for @pe begin. PE 0 has the popular experts, and gets a double share. */
static size_t tokens_before(size_t count, int pe)
{
	return pe ? count * (size_t)(pe + 1) / (size_t)(npes + 1) : 0;
}

static size_t tokens_for(size_t count, int pe)
{
	return tokens_before(count, pe + 1) - tokens_before(count, pe);
}

static struct traffic plan_moe(size_t count)
{
	for (int pe = 0; pe <= npes; pe++)
		bounds[pe] = tokens_before(count, pe);
	return (struct traffic){ count, tokens_for(count, me) * (size_t)npes };
}

/* A router writes its tables anew for each exchange. */
static void run_moe(struct traffic floats)
{
	for (int pe = 0; pe < npes; pe++)
		route(pe, bounds[pe], bounds[pe + 1] - bounds[pe]);
	exchange(dest, 2 * floats.in, source);
}

static float routed_at(size_t count, size_t i)
{
	size_t each = tokens_for(count, me) ?: 1;

	return input((int)(i / each), tokens_before(count, me) + i % each);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* The slowest PE's time for one of @calls */
static double batch(timed_call *run, struct traffic floats, bool fresh, long calls)
{
	volatile float *in = source, *out = dest;
	double began;

	slowest(0);
	began = now();
	for (long call = 0; call < calls; call++) {
		for (size_t i = 0; fresh && i < floats.in; i += LINE)
			in[i] = in[i];
		if (run)
			run(floats);
		for (size_t i = 0; fresh && i < floats.out; i += LINE)
			(void)out[i];
	}
	return slowest(now() - began) / (double)calls;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double probed[2];

static void print(const char *name, double time)
{
	if (me != 0)
		return;
	printf("%s %.1f ns", name, time);
	probe_end_line(probed[0], probed[1]);
}

static double measure(timed_call *run, struct traffic floats, bool fresh)
{
	double times[BATCHES], bare[BATCHES];
	long calls = 1;

	probed[0] = probe(me);
	while (batch(run, floats, fresh, calls) * (double)calls < BATCH_NS / 2)
		calls *= 2;
	for (int i = 0; i < BATCHES; i++) {
		times[i] = batch(run, floats, fresh, calls);
		bare[i] = fresh ? batch(NULL, floats, true, calls) : 0;
	}
	probed[1] = probe(me);
	qsort(times, BATCHES, sizeof(*times), by_value);
	qsort(bare, BATCHES, sizeof(*bare), by_value);
	/* A disturbance only adds time, and must not be subtracted. */
	return times[BATCHES / 2] - bare[0];
}

static bool wanted(const char *name)
{
	for (char **filter = filters; *filter; filter++)
		if (!strncmp(name, *filter, strlen(*filter)))
			return true;
	return !*filters;
}

static void require(bool right, const char *name, size_t i)
{
	if (right)
		return;
	fprintf(stderr, "collectives: PE %d: %s: element %zu is wrong\n", me, name, i);
	give_up();
}

static void report(const struct operation *operation, size_t bytes, bool fresh)
{
	int unit = bytes >> 20 ? 2 : bytes >> 10 ? 1 : 0;
	size_t count = bytes / sizeof(float);
	struct traffic floats = operation->plan(count);
	char name[64];
	double time;

	snprintf(name, sizeof(name), "%s_%zu%c_%s", operation->name, bytes >> 10 * unit,
		 "BKM"[unit], fresh ? "fresh" : "same");
	if (!wanted(name))
		return;
	memset(dest, 0xff, floats.out * sizeof(float));
	time = measure(operation->run, floats, fresh);
	for (size_t i = 0; i < floats.out; i += i < 4096 ? 1 : 61)
		require(dest[i] == operation->expected(count, i), name, i);
	print(name, time);
}

static void run_barrier(struct traffic floats)
{
	(void)floats;
	barrier();
}

static void report_barrier(const char *name)
{
	double time = measure(run_barrier, (struct traffic){ 0 }, false);

	print(name, time);
}

#ifndef WITH_MPI
static size_t sparse_indices[SPARSE_ROWS / 100];

/* Every PE's copy of the table gets every PE's rows, which is what an allreduce achieves. */
static void run_sparse(struct traffic floats)
{
	for (int i = 0; i < npes; i++)
		shmemx_float_accumulate_rows(dest, SPARSE_ROWS, source, sparse_indices,
					     floats.in / SPARSE_WIDTH, SPARSE_WIDTH,
					     (me + i) % npes);
	shmem_barrier_all();
}

static void report_sparse(const char *name)
{
	size_t rows = SPARSE_ROWS / 100;
	struct traffic floats = { rows * SPARSE_WIDTH, 0 };
	double time;

	for (size_t i = 0; i < rows; i++)
		sparse_indices[i] = i * 40503 % SPARSE_ROWS;
	memset(dest, 0, sizeof(float) * SPARSE_ROWS * SPARSE_WIDTH);
	shmem_barrier_all();
	run_sparse(floats);
	for (size_t i = 0; i < floats.in; i++)
		require(dest[sparse_indices[i / SPARSE_WIDTH] * SPARSE_WIDTH + i % SPARSE_WIDTH] ==
				sum_at(0, i),
			name, i);
	time = measure(run_sparse, floats, false);
	print(name, time);
}

static shmemx_type_t summed_type;

static void run_typed(struct traffic floats)
{
	shmemx_reduce(SHMEM_TEAM_WORLD, dest, source,
		      floats.in * (summed_type == SHMEMX_TYPE_FLOAT ? 1 : 2), summed_type,
		      SHMEMX_OP_SUM);
}

/* Small whole numbers, which both 16-bit types hold exactly */
static float narrow_input(int pe, size_t i)
{
	return (float)((i + (size_t)pe) % 7 + 1);
}

static uint16_t narrowed(shmemx_type_t type, float value)
{
	return type == SHMEMX_TYPE_HALF ? shmemx_half_from_float(value).bits :
					  shmemx_bfloat16_from_float(value).bits;
}

/* The time of a 16-bit sum over that of a float sum of the same @bytes. The two take turns. */
static void report_narrow(const char *type_name, shmemx_type_t type, size_t bytes)
{
	struct traffic floats = plan_allreduce(bytes / sizeof(float));
	long calls = 1 + (long)(8 << 20) / (long)bytes;
	uint16_t *in = (uint16_t *)source, sums[7];
	double ratios[2 * BATCHES + 1];
	char name[64];

	snprintf(name, sizeof(name), "%s_over_float_%zu%c", type_name,
		 bytes >> (bytes >> 20 ? 20 : 10), bytes >> 20 ? 'M' : 'K');
	if (!wanted(name))
		return;
	for (size_t i = 0; i < bytes / 2; i++)
		in[i] = i < 7 ? narrowed(type, narrow_input(me, i)) : in[i - 7];
	probed[0] = probe(me);
	for (int i = 0; i < 2 * BATCHES + 1; i++) {
		summed_type = SHMEMX_TYPE_FLOAT;
		ratios[i] = 1 / batch(run_typed, floats, false, calls);
		summed_type = type;
		ratios[i] *= batch(run_typed, floats, false, calls);
	}
	probed[1] = probe(me);
	for (size_t i = 0; i < 7; i++) {
		float sum = 0;

		for (int pe = 0; pe < npes; pe++)
			sum += narrow_input(pe, i);
		sums[i] = narrowed(type, sum);
	}
	for (size_t i = 0; i < bytes / 2; i += i < 4096 ? 1 : 61)
		require(((uint16_t *)dest)[i] == sums[i % 7], name, i);
	qsort(ratios, 2 * BATCHES + 1, sizeof(*ratios), by_value);
	if (me != 0)
		return;
	printf("%s %.2f times", name, ratios[BATCHES]);
	probe_end_line(probed[0], probed[1]);
}
#endif

int main(int argc, char **argv)
{
	static const struct operation operations[] = {
		{ "allreduce", plan_allreduce, run_allreduce, sum_at },
		{ "reducescatter", plan_scatter, run_scatter, scattered_at },
		{ "allgather", plan_gather, run_gather, gathered_at },
		{ "moe", plan_moe, run_moe, routed_at },
	};
	size_t count = LARGEST / sizeof(float);

	start(&argc, &argv);
	probe_open(npes);
	filters = argv + 1;
	source = allocate(count + (size_t)npes);
	dest = allocate(2 * count);
	for (size_t i = 0; i < count + (size_t)npes; i++)
		source[i] = input(me, i);
	if (wanted("barrier"))
		report_barrier("barrier");
	for (int fresh = 0; fresh < 2; fresh++) {
		for (size_t i = 0; i < sizeof(operations) / sizeof(*operations); i++) {
			for (size_t bytes = 8; bytes < LARGEST; bytes *= 8)
				report(&operations[i], bytes, fresh);
			report(&operations[i], LARGEST, fresh);
		}
	}
#ifndef WITH_MPI
	if (wanted("sparse_16M") && !getenv("BENCH_PRIVATE"))
		report_sparse("sparse_16M");
	/* These come last, as they overwrite the source. */
	for (int i = 0; i < 3; i++) {
		static const size_t sizes[] = { 64 << 10, 1 << 20, LARGEST };

		report_narrow("bfloat16", SHMEMX_TYPE_BFLOAT16, sizes[i]);
		report_narrow("half", SHMEMX_TYPE_HALF, sizes[i]);
	}
#endif
	stop();
	return 0;
}
