// SPDX-License-Identifier: MIT
/* Indexed puts, gets and additions. */
#include <limits.h>
#include <shmemx.h>
#include <unistd.h>

#include "job_cases.h"

#define MOST_PES 8
#define SLOTS 240 /* of a table. PE p writes only those whose number is p modulo the PEs. */
#define MOST 80 /* elements in a call: over twice as many as are prefetched */
#define WIDEST 16
#define IS(name) (!strcmp(how, name))

enum kind {
	PUT,
	GET,
	ADD
};

struct call {
	shmem_ctx_t ctx; /* SHMEM_CTX_INVALID for the form with none */
	void *dest, *source;
	long indices[MOST];
	int pes[MOST];
	size_t count;
	int one_pe;
};

/* clang-format off */
#define CALLER(N, op) \
	static void call##N##op(struct call *c) \
	{ \
		if (c->ctx == SHMEM_CTX_INVALID && c->one_pe) \
			shmemx##N##op(c->dest, c->source, c->indices, c->count, *c->pes); \
		else if (c->ctx == SHMEM_CTX_INVALID) \
			shmemx##N##op##_pes(c->dest, c->source, c->indices, c->count, c->pes); \
		else if (c->one_pe) \
			shmemx_ctx##N##op(c->ctx, c->dest, c->source, c->indices, c->count, *c->pes); \
		else \
			shmemx_ctx##N##op##_pes(c->ctx, c->dest, c->source, c->indices, c->count, c->pes); \
	}
#define TYPED(X, N, T) X(N, _ixput, PUT, sizeof(T)) X(N, _ixget, GET, sizeof(T))
#define SIZED(X, S) X(, _ixput##S, PUT, (S) / 8) X(, _ixget##S, GET, (S) / 8)
#define ADDS(X, N, T) X(N, _ixadd, ADD, sizeof(T))
#define ALL(X) SHMEMDEV_RMA_TYPES(TYPED, X) SHMEMDEV_RMA_SIZES(SIZED, X) SHMEMDEV_AMO_TYPES(ADDS, X)
#define DEFINE(N, op, kind, size) CALLER(N, op)
#define ROW(N, op, kind, size) { call##N##op, kind, size },

ALL(DEFINE)

static const struct routine {
	void (*call)(struct call *c);
	enum kind kind;
	size_t size;
} routines[] = { ALL(ROW) };
/* clang-format on */

static _Alignas(WIDEST) unsigned char statics[SLOTS * WIDEST];
static unsigned char model[MOST_PES][SLOTS * WIDEST];
static shmem_ctx_t reversed; /* its PEs count from the last */
static uint64_t dice;
static int npes;

static void apply(const struct routine *routine, unsigned char *slot, unsigned char *local)
{
	if (routine->kind == GET)
		CHECK(!memcmp(local, slot, routine->size));
	else if (routine->kind == PUT)
		memcpy(slot, local, routine->size);
	else if (routine->size == 4)
		*(uint32_t *)slot += *(uint32_t *)local;
	else
		*(uint64_t *)slot += *(uint64_t *)local;
}

static void one_call(const struct routine *routine, unsigned char *table, int form)
{
	_Alignas(WIDEST) unsigned char local[(MOST + 1) * WIDEST], after;
	struct call call = { form & 1 ? reversed : SHMEM_CTX_INVALID, .one_pe = form & 2 };
	unsigned char *middle = table + SLOTS / 2 * routine->size;

	call.count = test_random(&dice) % (MOST + 1);
	call.dest = routine->kind == GET ? local : middle;
	call.source = routine->kind == GET ? middle : local;
	for (size_t i = 0; i < sizeof(local); i++)
		local[i] = (unsigned char)test_random(&dice);
	for (size_t i = 0; i < MOST; i++) {
		long slot = (long)(test_random(&dice) % (SLOTS / npes)) * npes + me;

		call.indices[i] = slot - SLOTS / 2;
		call.pes[i] = call.one_pe && i ? *call.pes : (int)(test_random(&dice) % npes);
		/* Where a put repeats an index, any of the values may stay. */
		for (size_t j = 0; routine->kind == PUT && j < i; j++)
			if (call.indices[j] == call.indices[i])
				memcpy(local + i * routine->size, local + j * routine->size,
				       routine->size);
	}
	after = local[call.count * routine->size];
	routine->call(&call);
	CHECK(local[call.count * routine->size] == after);
	for (size_t i = 0; i < call.count; i++)
		apply(routine,
		      model[form & 1 ? npes - 1 - call.pes[i] : call.pes[i]] +
			      (call.indices[i] + SLOTS / 2) * (long)routine->size,
		      local + i * routine->size);
	memset(local, 0, sizeof(local));
	shmem_ctx_quiet(form & 1 ? reversed : SHMEM_CTX_DEFAULT);
}

static void compare(const unsigned char *table, size_t size)
{
	unsigned char copy[SLOTS * WIDEST];

	for (int pe = 0; pe < npes; pe++) {
		shmem_getmem(copy, table, sizeof(copy), pe);
		for (size_t at = me * size; at < sizeof(copy); at += npes * size)
			CHECK(!memcmp(copy + at, model[pe] + at, size));
	}
}

/* Each table starts as a pattern, in which a store or a load of the wrong width shows. */
static void every_routine(const char *unused)
{
	unsigned char *heap = shmem_calloc(SLOTS, WIDEST);
	shmem_team_t team;

	(void)unused;
	npes = shmem_n_pes();
	dice = test_seed() + (uint64_t)me;
	CHECK(npes <= MOST_PES);
	CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -1, npes, NULL, 0, &team) &&
	      !shmem_team_create_ctx(team, 0, &reversed));
	for (size_t i = 0; i < sizeof(routines) / sizeof(*routines); i++) {
		unsigned char *table = (i / 2 + test_seed()) % 2 ? statics : heap;

		for (int pe = 0; pe < npes; pe++)
			for (size_t at = 0; at < sizeof(statics); at++)
				model[pe][at] = (unsigned char)(at * 7 + at / 256 + 31 * pe + i);
		memcpy(table, model[me], sizeof(statics));
		shmem_barrier_all();
		for (int form = 0; form < 4; form++)
			one_call(&routines[i], table, form);
		shmem_barrier_all();
		compare(table, routines[i].size);
		shmem_barrier_all();
	}
	shmem_free(heap);
}

/* All PEs add to the same two words, on which PE 0 has gone to sleep. */
static void contended(const char *unused)
{
	static long words[2];
	long indices[MOST], ones[MOST], total = 200L * MOST / 2 * (shmem_n_pes() - 1);

	(void)unused;
	for (int i = 0; i < MOST; i++) {
		indices[i] = i % 2;
		ones[i] = 1;
	}
	if (me == 0)
		shmem_long_wait_until(&words[1], SHMEM_CMP_GE, total);
	else
		usleep(20000);
	for (int i = 0; me && i < 200; i++)
		shmemx_long_ixadd(words, ones, indices, MOST, 0);
	shmem_barrier_all();
	CHECK(me || (words[0] == total && words[1] == total));
}

static void counted(const char *unused)
{
	struct shmemx_counters counters = { .size = sizeof(counters) };
	long indices[3] = { 2, 0, 1 }, local[3] = { 0 };
	static long table[3];

	(void)unused;
	shmemx_long_ixput(table, local, indices, 3, 0);
	shmemx_ixget32_pes(local, table, indices, 2, (int[]){ 0, 0 });
	shmemx_long_ixadd(table, local, indices, 3, 0);
	CHECK(!shmemx_counters_get(&counters));
	CHECK(counters.puts == 1 && counters.put_bytes == 24);
	CHECK(counters.gets == 1 && counters.get_bytes == 8 && counters.atomics == 1);
}

static void misuse(const char *how)
{
	long *table = shmem_calloc(4, sizeof(long)), *next = shmem_calloc(4, sizeof(long));
	long indices[2] = { 0 }, local[2] = { 0 };
	int pes[2] = { 0, IS("pe") ? 7 : 0 };

	if (IS("wraps"))
		indices[1] = LONG_MAX / 4 + 1;
	if (IS("outside"))
		indices[1] = 1L << 50;
	if (IS("overrun"))
		indices[1] = 4;
	if (IS("jump"))
		indices[1] = next - table;
	shmemx_long_ixput_pes(table, IS("no-buffer") ? NULL : local,
			      IS("no-indices") ? NULL : indices, IS("negative") ? (size_t)-2 : 2,
			      IS("no-pes") ? NULL : pes);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "every-routine", every_routine },
						  { "contended", contended },
						  { "counted", counted },
						  { "misuse", misuse },
						  { 0 } };

	return run_job_case(cases, argc, argv);
}
