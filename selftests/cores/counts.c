// SPDX-License-Identifier: MIT
/*
 * Counts what the library's collectives cost on the simulated machines of machine.h, prints that as a
 * table, and holds each count to its bound. Every result is also compared with a serial model.
 */
#include "machine.h"

#undef MIB
#undef GIB
#include "../lib/cases.h"

#define LARGE (256 * KIB)

struct call {
	const char *name;
	enum coll_op op;
	size_t bytes;
	enum element element; /* of a sum */
	int root;
	bool in_place;
};

/* How many PEs share a cache, a NUMA node and a package */
static const struct shape {
	int pes, each[LOCALITY_LEVELS];
} shapes[] = {
	{ 16, { 4, 8, 8 } },	{ 32, { 4, 8, 16 } },	 { 64, { 8, 16, 32 } },
	{ 128, { 8, 16, 64 } }, { 256, { 8, 32, 128 } },
};

static int npes;
static bool failed;

static size_t buffer_bytes(const struct call *call)
{
	return call->bytes * (call->op == COLL_ALLTOALL ? (size_t)npes : 1);
}

static char *source_of(int pe)
{
	return machine_heap(pe);
}

static char *dest_of(const struct call *call, int pe)
{
	return machine_heap(pe) + (call->in_place ? 0 : round_up(buffer_bytes(call), LINE));
}

static void describe(struct coll *coll, int pe, const void *arg)
{
	const struct call *call = arg;

	coll_describe(coll, call->name, call->op, dest_of(call, pe), source_of(pe), call->bytes);
	coll->root = call->root;
	if (call->op == COLL_BROADCAST)
		coll->to_root = true;
	else
		coll->combiner = &combiners[call->element][COMBINE_sum];
}

/* Any 16 bits of it begin a number of about 1 in each floating type, so sums round and stay finite. */
static void fill(char *bytes, size_t count, uint64_t *dice)
{
	for (size_t at = 0; at < count; at += sizeof(uint64_t)) {
		uint64_t word = test_random(dice) << 32 ^ test_random(dice);

		word = (word & 0x807f807f807f807f) | 0x3f803f803f803f80;
		memcpy(bytes + at, &word, min_u64(sizeof(word), count - at));
	}
}

/* In rank order, and rounded once */
static void sum_serially(const struct call *call, char *sum)
{
	const struct combiner *combiner = &combiners[call->element][COMBINE_sum];
	size_t count = call->bytes / sizeof(uint16_t);
	float *wide = calloc(2 * count + 1, sizeof(float));

	CHECK(wide);
	memcpy(sum, source_of(0), call->bytes);
	for (int pe = 1; !combiner->widen && pe < npes; pe++)
		combiner->apply(sum, sum, source_of(pe), call->bytes);
	for (int pe = 0; combiner->widen && pe < npes; pe++) {
		combiner->widen(pe ? wide + count : wide, source_of(pe), count);
		if (pe)
			combiner->apply(wide, wide, wide + count, count * sizeof(float));
	}
	if (combiner->widen)
		combiner->narrow(sum, wide, count);
	free(wide);
}

static void check_dest(const struct call *call, int pe, const char *expected)
{
	const char *dest = dest_of(call, pe);

	if (call->op == COLL_ALLTOALL) {
		for (size_t from = 0; from < (size_t)npes; from++)
			CHECK(!memcmp(dest + from * call->bytes,
				      source_of((int)from) + (size_t)pe * call->bytes,
				      call->bytes));
	} else if (call->op != COLL_REDUCE_ROOT || pe == call->root) {
		CHECK(!memcmp(dest, expected, call->bytes));
	}
}

static struct counts run_checked(const struct call *call, int repeats, uint64_t *dice)
{
	static uint64_t data;
	char *expected = malloc(call->bytes + 1);
	struct counts counts;

	CHECK(expected);
	for (int pe = 0; pe < npes; pe++)
		fill(source_of(pe), buffer_bytes(call), &data);
	if (call->op >= COLL_REDUCE)
		sum_serially(call, expected);
	else
		memcpy(expected, source_of(call->root), call->bytes);
	counts = machine_run(describe, call, repeats, dice);
	for (int pe = 0; pe < npes; pe++)
		check_dest(call, pe, expected);
	free(expected);
	return counts;
}

/* Ranks fill one cache after another, or are @dealt to the caches in turn. */
static void open_shape(const struct shape *shape, bool dealt, const struct call *call)
{
	int caches = shape->pes / shape->each[0];
	struct locality places[MOST_PES];

	npes = shape->pes;
	for (int pe = 0; pe < npes; pe++) {
		int core = dealt ? pe % caches * shape->each[0] + pe / caches : pe;

		for (int level = 0; level < LOCALITY_LEVELS; level++)
			places[pe].part[level] = (uint32_t)(1 + core / shape->each[level]);
	}
	machine_open(npes, places, 2 * (buffer_bytes(call) + LINE));
}

static struct counts count(const struct shape *shape, bool dealt, struct call call)
{
	struct counts counts;

	open_shape(shape, dealt, &call);
	call.root = npes / 3;
	/* Two calls leave the lines of both scratches where a loop of them does. */
	if (buffer_bytes(&call) <= 4 * KIB)
		run_checked(&call, 2, NULL);
	counts = run_checked(&call, 1, NULL);
	machine_close();
	return counts;
}

static void require(bool holds, const struct call *call, const char *what, double count,
		    double bound)
{
	if (!holds)
		fprintf(stderr, "%s on %d PEs: %s is %g, and its bound %g\n", call->name, npes,
			what, count, bound);
	failed |= !holds;
}

#define AT_MOST(call, what, count, bound) \
	require((double)(count) <= (double)(bound), call, what, (double)(count), (double)(bound))

/* The shapes that have up to @most PEs */
static const struct shape *print_head(const char *title, const char *most)
{
	const struct shape *end = shapes;

	printf("\n| %s |", title);
	for (; end < shapes + ARRAY_SIZE(shapes) && end->pes <= atoi(most); end++)
		printf(" %d PEs |", end->pes);
	printf("\n| --- |");
	for (const struct shape *shape = shapes; shape < end; shape++)
		printf(" --- |");
	printf("\n");
	CHECK(end > shapes);
	return end;
}

/*
 * A path may have so many transfers @per_doubling of the PEs. Beyond that, some collectives must bring
 * a block of each PE to one PE: a sum in rank order to the PE that folds it, and an all-to-all to every
 * PE. Those blocks fill N * bytes / 64 lines, and the path may take @passes over them.
 */
static void small(const char *most)
{
	static const struct {
		struct call call;
		int per_doubling, passes;
	} rows[] = {
		{ { "barrier", COLL_BARRIER }, 7, 0 },
		{ { "broadcast, 8 B", COLL_BROADCAST, 8 }, 8, 0 },
		{ { "broadcast, 256 B", COLL_BROADCAST, 256 }, 16, 0 },
		{ { "integer sum, 8 B", COLL_REDUCE, 8, ELEMENT_u64 }, 11, 0 },
		{ { "integer sum, 256 B", COLL_REDUCE, 256, ELEMENT_u64 }, 28, 0 },
		{ { "integer sum to a root, 8 B", COLL_REDUCE_ROOT, 8, ELEMENT_u64 }, 11, 0 },
		{ { "double sum, 8 B", COLL_REDUCE, 8, ELEMENT_double }, 9, 1 },
		{ { "bfloat16 sum, 2 B", COLL_REDUCE, 2, ELEMENT_bfloat16 }, 12, 1 },
		{ { "all-to-all, 8 B blocks", COLL_ALLTOALL, 8 }, 14, 3 },
	};
	const struct shape *end = print_head("critical path (most writers of a line)", most);

	for (typeof(*rows) *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		printf("| %s |", row->call.name);
		for (const struct shape *shape = shapes; shape < end; shape++) {
			int lines = shape->pes * (int)row->call.bytes / LINE;

			for (int dealt = 0; dealt < 2; dealt++) {
				struct counts counts = count(shape, dealt, row->call);

				if (!dealt)
					printf(" %ld (%d) |", counts.path, counts.writers);
				AT_MOST(&row->call, "the path", counts.path,
					row->per_doubling * __builtin_ctz(npes) +
						row->passes * lines);
				AT_MOST(&row->call, "the number of writers", counts.writers,
					row->call.bytes == 2 ? 32 : 16);
			}
		}
		printf("\n");
	}
}

/*
 * To reach P parts of the machine, a vector has to cross between them P - 1 times. A sum has to do so
 * twice, as partial sums and as the result; and those of a 16-bit type are twice as long. In an
 * all-to-all, each block has to cross if its sender and its receiver are in different parts.
 */
static double least_crossings(const struct call *call, const struct shape *shape, int level)
{
	double lines = (double)call->bytes / LINE;

	if (call->op == COLL_ALLTOALL)
		return lines * npes * (npes - shape->each[level]);
	return lines * (npes - shape->each[level]) / shape->each[level];
}

static void large(const char *most)
{
	static const struct {
		struct call call;
		bool dealt;
		int crossings; /* 0 if rank order leaves no way to make them few */
	} rows[] = {
		{ { "broadcast, 4 KiB", COLL_BROADCAST, 4 * KIB }, false, 1 },
		{ { "broadcast, 256 KiB", COLL_BROADCAST, LARGE }, false, 1 },
		{ { "broadcast, 256 KiB, ranks dealt", COLL_BROADCAST, LARGE }, true, 1 },
		{ { "double sum, 256 KiB", COLL_REDUCE, LARGE, ELEMENT_double }, false, 2 },
		{ { "bfloat16 sum, 256 KiB", COLL_REDUCE, LARGE, ELEMENT_bfloat16 }, false, 3 },
		{ { "integer sum, 256 KiB, ranks dealt", COLL_REDUCE, LARGE, ELEMENT_u64 },
		  true,
		  2 },
		{ { "double sum, 256 KiB, ranks dealt", COLL_REDUCE, LARGE, ELEMENT_double },
		  true,
		  0 },
		{ { "all-to-all, 1 KiB blocks", COLL_ALLTOALL, KIB }, false, 1 },
	};
	const struct shape *end =
		print_head("crossings of each cache / node / package boundary (path)", most);

	for (typeof(*rows) *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		printf("| %s |", row->call.name);
		for (const struct shape *shape = shapes; shape < end; shape++) {
			struct counts counts = count(shape, row->dealt, row->call);

			for (int level = 0; level < LOCALITY_LEVELS; level++) {
				double times = (double)counts.crossings[level] /
					       least_crossings(&row->call, shape, level);

				printf("%s %.3g", level ? " /" : "", times);
				/* Less than the least would mean that the machine has missed accesses. */
				require(times >= (row->crossings ?: 2), &row->call,
					"the number of crossings", times, row->crossings);
				if (row->crossings)
					AT_MOST(&row->call, "the number of crossings", times,
						row->crossings * 1.02);
			}
			printf(" (%ld) |", counts.path);
			/* No PE does much more than its share. */
			AT_MOST(&row->call, "the path", counts.path,
				6.0 * (double)buffer_bytes(&row->call) / LINE +
					60 * __builtin_ctz(npes));
		}
		printf("\n");
	}
}

/* Whether @call crosses between packages about as rarely as it can, with these settings */
static bool follows_tree(const struct call *call, uint64_t broadcast_size, uint64_t reduce_size)
{
	double least = least_crossings(call, shapes, 2) * (call->op == COLL_BROADCAST ? 1 : 2);

	for (int pe = 0; pe < npes; pe++) {
		machine_job(pe)->tuning.tree_broadcast_size = broadcast_size;
		machine_job(pe)->tuning.tree_reduce_size = reduce_size;
	}
	return (double)run_checked(call, 1, NULL).crossings[2] < 1.5 * least;
}

static void thresholds(const char *unused)
{
	struct call broadcast = { "a broadcast", COLL_BROADCAST, 32 * KIB };
	struct call sum = { "a sum", COLL_REDUCE, 32 * KIB, ELEMENT_double };

	(void)unused;
	open_shape(shapes, false, &sum);
	CHECK(follows_tree(&broadcast, 32 * KIB, SIZE_MAX));
	CHECK(!follows_tree(&broadcast, 32 * KIB + 1, 16 * KIB));
	CHECK(!follows_tree(&broadcast, SIZE_MAX, 16 * KIB));
	CHECK(follows_tree(&sum, SIZE_MAX, 32 * KIB));
	CHECK(!follows_tree(&sum, 4 * KIB, 32 * KIB + 1));
	CHECK(!follows_tree(&sum, 4 * KIB, SIZE_MAX));
	machine_close();
}

static size_t shared_bytes;

static void share_in_turn(struct coll *coll, crew_part *part)
{
	shared_bytes += coll->slice.bytes;
	for (int thread = 0; thread < 3; thread++)
		part(coll, thread, 3);
}

/* The other members cannot know beforehand that one has threads. */
static void crews(const char *unused)
{
	static const struct crew crew = { share_in_turn };
	struct call sum = { "a sum", COLL_REDUCE, LARGE, ELEMENT_double };
	uint64_t dice = test_seed();

	(void)unused;
	open_shape(shapes, false, &sum);
	for (int pe = 0; pe < npes; pe += 5) {
		sum.op = pe % 2 ? COLL_REDUCE_ROOT : COLL_REDUCE;
		shared_bytes = 0;
		machine_job(pe)->crew = &crew;
		run_checked(&sum, 1, &dice);
		CHECK(shared_bytes == LARGE / (size_t)npes);
		machine_job(pe)->crew = NULL;
	}
	sum.op = COLL_REDUCE;
	CHECK(follows_tree(&sum, LARGE, LARGE));
	machine_close();
}

/* Parts of any size, which ranks fill in turn or at random */
static void roll_machine(struct locality *places, uint64_t *dice)
{
	uint64_t sides = 2 + test_random(dice) % 9;
	struct locality place = { { 1, 1, 1 } };

	for (int pe = 0; pe < npes; pe++) {
		for (int level = 0; level < LOCALITY_LEVELS; level++) {
			if (test_random(dice) % (level ? 2 : sides))
				break;
			place.part[level]++;
		}
		places[pe] = place;
	}
	for (int pe = test_random(dice) % 3 ? npes : 1; pe < npes; pe++) {
		int other = (int)(test_random(dice) % (uint64_t)(pe + 1));

		place = places[pe];
		places[pe] = places[other];
		places[other] = place;
	}
}

static struct call roll_call(uint64_t *dice)
{
	static const enum coll_op ops[] = { COLL_BROADCAST, COLL_ALLTOALL, COLL_REDUCE, COLL_REDUCE,
					    COLL_REDUCE_ROOT };
	static const enum element elements[] = { ELEMENT_u16, ELEMENT_double, ELEMENT_bfloat16 };
	static const size_t most[] = { 2, 4, 12, 40, 600 };
	struct call call = { "a random call", ops[test_random(dice) % ARRAY_SIZE(ops)] };
	size_t unit = call.op < COLL_REDUCE ? 1 : 2;

	call.element = elements[test_random(dice) % ARRAY_SIZE(elements)];
	unit = unit > 1 && call.element == ELEMENT_double ? sizeof(double) : unit;
	call.bytes = most[test_random(dice) % ARRAY_SIZE(most)];
	call.bytes = unit * (1 + test_random(dice) % call.bytes);
	if (call.op != COLL_ALLTOALL && npes < 40 && test_random(dice) % 6 == 0)
		call.bytes += LARGE;
	call.root = (int)(test_random(dice) % (uint64_t)npes);
	call.in_place = call.op != COLL_ALLTOALL && test_random(dice) % 3 == 0;
	return call;
}

static void random_machines(const char *machines)
{
	uint64_t dice = test_seed();

	for (int machine = 0; machine < atoi(machines); machine++) {
		struct locality places[MOST_PES];

		npes = 9 + (int)(test_random(&dice) % (machine % 4 ? 31 : MOST_PES - 8));
		roll_machine(places, &dice);
		machine_open(npes, places, 3 * LARGE);
		for (int i = 0; i < 12; i++) {
			struct call call = roll_call(&dice);

			/* In repeats, some PEs are a call ahead of others. */
			run_checked(&call, call.in_place || call.bytes > LARGE ? 1 : 3, &dice);
		}
		machine_close();
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "small", small },
						  { "large", large },
						  { "thresholds", thresholds },
						  { "crews", crews },
						  { "random-machines", random_machines },
						  { 0 } };

	return run_case(cases, argc, argv) ?: 2 * failed;
}
