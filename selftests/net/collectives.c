// SPDX-License-Identifier: MIT
/* The collectives across hosts: their results against a serial model, and what they send. */

#include "../ai/common.h"
#include "meter.h"

#define SPACE (48 * MIB)
/* Elements after a result, which must stay as they were */
#define GUARD 16

enum op {
	BROADCAST,
	COLLECT,
	FCOLLECT,
	ALLGATHERV,
	GATHER,
	SCATTER,
	ALLTOALL,
	ALLTOALLS,
	ALLTOALLV,
	REDUCE,
	REDUCE_ROOT,
	REDUCESCATTER,
	REDUCESCATTERV,
	INSCAN,
	EXSCAN,
	OPS
};

static const char *const names[OPS] = { "broadcast",	  "collect", "fcollect",    "allgatherv",
					"gather",	  "scatter", "alltoall",    "alltoalls",
					"alltoallv",	  "reduce",  "reduce_root", "reducescatter",
					"reducescatterv", "inscan",  "exscan" };

struct call {
	enum op op;
	size_t count; /* of a block, or the most if they are @uneven */
	bool uneven, is_private, in_place;
	int root;
	shmemx_type_t type; /* moves are of int32_t */
	shmemx_op_t fold;
	enum {
		BLOCKING,
		NONBLOCKING,
		ON_STREAM
	} form;
	uint64_t salt;
};

static char *spaces[2][2]; /* a source and a dest, symmetric and private */
static shmemx_stream_t stream;
static struct meter sent; /* by the last call */

/* Each member's host, numbered in the order of their first members */
static int host[MOST_PES], hosts;

static void learn_hosts(void)
{
	static int ours, lowest[MOST_PES];

	ours = shmem_team_translate_pe(SHMEM_TEAM_SHARED, 0, WORLD);
	CHECK(!shmem_team_sync(team) && !shmem_int_fcollect(team, lowest, &ours, 1));
	hosts = 0;
	for (int pe = 0, first; pe < npes; pe++) {
		for (first = 0; lowest[first] != lowest[pe];)
			first++;
		host[pe] = first == pe ? hosts++ : host[first];
	}
}

static size_t size_of(const struct call *call)
{
	return call->type == SHMEMX_TYPE_HALF || call->type == SHMEMX_TYPE_BFLOAT16 ? 2 : 4;
}

static uint32_t encode(const struct call *call, float value)
{
	uint32_t bits = 0;

	if (call->type == SHMEMX_TYPE_HALF)
		shmemx_half_from_floats((shmemx_half_t *)&bits, &value, 1);
	else if (call->type == SHMEMX_TYPE_BFLOAT16)
		shmemx_bfloat16_from_floats((shmemx_bfloat16_t *)&bits, &value, 1);
	else
		memcpy(&bits, &value, sizeof(bits));
	return bits;
}

/* Data repeats after this many elements, a prime, so that the model need not work out them all. */
#define PERIOD 4099

/* Exact in its type, and of such different sizes that the order of a sum shows */
static float number(const struct call *call, int pe, size_t i)
{
	uint64_t x = datum(call->salt, pe, i % PERIOD);
	int digits = call->type == SHMEMX_TYPE_FLOAT ? 24 : 8;

	return (float)((int)(x % (1U << digits)) - (1 << (digits - 1))) /
	       (float)(1 << (x >> 32) % 20);
}

/* Element @i of a member's source */
static uint32_t term(const struct call *call, int pe, size_t i)
{
	if (call->op < REDUCE)
		return (uint32_t)datum(call->salt, pe, i);
	if (call->type == SHMEMX_TYPE_INT32)
		return (uint32_t)datum(call->salt, pe, i % PERIOD);
	return encode(call, number(call, pe, i));
}

/* Each host's members in rank order, then runs of eight hosts, then those runs */
static float sum_by_hosts(const struct call *call, size_t i)
{
	float sums[MOST_PES] = { 0 };

	for (int pe = 0; pe < npes; pe++)
		sums[host[pe]] += number(call, pe, i);
	for (int other = 0; other < hosts; other++)
		sums[other / 8 * 8] += other % 8 ? sums[other] : 0;
	return sums[0] + sums[8];
}

static uint32_t folded(const struct call *call, size_t i)
{
	int terms = call->op < INSCAN ? npes : me + (call->op == INSCAN);
	uint32_t exact = 0;
	float sum = 0;

	for (int pe = 0; pe < terms; pe++) {
		exact += (uint32_t)datum(call->salt, pe, i % PERIOD);
		sum += number(call, pe, i);
	}
	if (call->type == SHMEMX_TYPE_INT32)
		return exact;
	sum = call->op < INSCAN ? sum_by_hosts(call, i) : sum;
	return encode(call, call->fold == SHMEMX_OP_AVG ? sum / (float)npes : sum);
}

/* The length of the block that member @from has for member @to */
static size_t count_of(const struct call *call, int from, int to)
{
	uint64_t x = datum(~call->salt, call->op == REDUCESCATTERV ? 0 : from,
			   call->op >= ALLTOALLV ? (size_t)to : 0);

	if (!call->uneven || (call->op != COLLECT && call->op != ALLGATHERV &&
			      call->op != ALLTOALLV && call->op != REDUCESCATTERV))
		return call->count;
	return x % 4 ? (x >> 8) % (call->count + 1) : 0;
}

static bool is_personal(enum op op)
{
	return (op >= SCATTER && op <= ALLTOALLV) || op == REDUCESCATTER || op == REDUCESCATTERV;
}

/* Where that block begins in the source of @from */
static size_t start_of(const struct call *call, int from, int to)
{
	size_t start = 0;

	for (int pe = 0; is_personal(call->op) && pe < to; pe++)
		start += count_of(call, from, pe);
	return start;
}

static bool reaches_us(const struct call *call, int from)
{
	if (call->op == BROADCAST || call->op == SCATTER)
		return from == call->root;
	if ((call->op == GATHER || call->op == REDUCE_ROOT) && me != call->root)
		return false;
	return call->op < REDUCE || from == me;
}

/* Where the block from member @from goes in our dest */
static size_t place_of(const struct call *call, int from)
{
	size_t place = 0;

	for (int pe = 0; pe < from; pe++)
		place += reaches_us(call, pe) ? count_of(call, pe, me) : 0;
	return place;
}

/* clang-format off */
#define IN_FORM(blocking, name, ...) \
	(call->form == BLOCKING ? blocking##name(team, __VA_ARGS__) : \
	 call->form == ON_STREAM ? \
		shmemx##name##_on_stream(team, __VA_ARGS__, stream) ?: shmemx_stream_synchronize(stream) : \
		shmemx##name##_nbi(team, __VA_ARGS__, &request) ?: shmemx_request_wait(&request))
/* clang-format on */

static int start(const struct call *call, void *to, const void *from)
{
	static size_t counts[MOST_PES], offsets[MOST_PES];
	size_t received[MOST_PES];
	size_t count = count_of(call, me, me);
	shmemx_request_t request;

	for (int pe = 0; pe < npes; pe++) {
		counts[pe] =
			call->op == ALLGATHERV ? count_of(call, pe, me) : count_of(call, me, pe);
		offsets[pe] = start_of(call, me, pe);
	}
	switch (call->op) {
	case BROADCAST:
		return IN_FORM(shmem, _int32_broadcast, to, from, count, call->root);
	case COLLECT:
		return IN_FORM(shmem, _int32_collect, to, from, count);
	case FCOLLECT:
		return IN_FORM(shmem, _int32_fcollect, to, from, count);
	case ALLGATHERV:
		return IN_FORM(shmemx, _int32_allgatherv, to, from, NULL, counts);
	case GATHER:
		return IN_FORM(shmemx, _int32_gather, to, from, count, call->root);
	case SCATTER:
		return IN_FORM(shmemx, _int32_scatter, to, from, count, call->root);
	case ALLTOALL:
		return IN_FORM(shmem, _int32_alltoall, to, from, count);
	case ALLTOALLS:
		return IN_FORM(shmem, _int32_alltoalls, to, from, 2, 3, count);
	case ALLTOALLV:
		return IN_FORM(shmemx, _int32_alltoallv, to,
			       call->is_private ? place_of(call, npes) : call->count * (size_t)npes,
			       received, from, offsets, counts);
	case REDUCE:
		return IN_FORM(shmemx, _reduce, to, from, count, call->type, call->fold);
	case REDUCE_ROOT:
		return IN_FORM(shmemx, _reduce_root, to, from, count, call->type, call->fold,
			       call->root);
	case REDUCESCATTER:
		return IN_FORM(shmemx, _reducescatter, to, from, count, call->type, call->fold);
	case REDUCESCATTERV:
		return IN_FORM(shmemx, _reducescatterv, to, from, counts, call->type, call->fold);
	case INSCAN:
		return IN_FORM(shmemx, _inscan, to, from, count, call->type, call->fold);
	default:
		return IN_FORM(shmemx, _exscan, to, from, count, call->type, call->fold);
	}
}

static void fill_source(const struct call *call, char *from, size_t count)
{
	size_t size = size_of(call), stride = call->op == ALLTOALLS ? 3 : 1;

	for (size_t i = 0; i < count; i++) {
		uint32_t bits = 0;

		if (call->op >= REDUCE && i >= PERIOD)
			memcpy(&bits, from + (i - PERIOD) * size, size);
		else
			bits = term(call, me, i);
		memcpy(from + i * stride * size, &bits, size);
	}
}

static void check_block(const struct call *call, const char *to, int from)
{
	size_t size = size_of(call), stride = call->op == ALLTOALLS ? 2 : 1;
	size_t first = start_of(call, from, me), count = count_of(call, from, me);
	size_t worked_out = call->op >= REDUCE && count > PERIOD ? PERIOD : count;

	to += place_of(call, from) * stride * size;
	for (size_t i = 0; i < worked_out; i++) {
		uint32_t bits =
			call->op < REDUCE ? term(call, from, first + i) : folded(call, first + i);

		if (!memcmp(to + i * stride * size, &bits, size) &&
		    untouched((const unsigned char *)to + (i * stride + 1) * size,
			      (stride - 1) * size))
			continue;
		fprintf(stderr, "%s of %zu, type %d: element %zu from member %d is wrong on %d\n",
			names[call->op], call->count, call->type, i, from, me);
		CHECK(!"the result is the model's");
	}
	CHECK(!memcmp(to, to + worked_out * size, (count - worked_out) * size));
}

/* No barrier parts two calls, and each spoils its source at once. */
static void perform(const struct call *call)
{
	size_t size = size_of(call), ours = start_of(call, me, npes) ?: count_of(call, me, me);
	size_t result = place_of(call, npes) * (call->op == ALLTOALLS ? 2 : 1) * size;
	char *from = spaces[call->is_private][0], *to = spaces[call->is_private][1];
	bool in_place = call->in_place && call->op != COLLECT && call->op != GATHER &&
			(call->op < SCATTER || call->op > ALLTOALLV);

	memset(to, POISON, result + GUARD * size);
	if (in_place && is_personal(call->op))
		to = from + start_of(call, me, me) * size;
	else if (in_place)
		from = to + (call->op == BROADCAST ? 0 : place_of(call, me)) * size;
	fill_source(call, from, ours);
	meter_read();
	CHECK(!start(call, to, from));
	sent = meter_read();
	if (!in_place)
		memset(from, 0, ours * size);
	for (int pe = 0; pe < npes; pe++)
		if (reaches_us(call, pe))
			check_block(call, to, pe);
	CHECK(in_place || untouched((unsigned char *)to + result, GUARD * size));
}

static struct call roll_call(enum op op, size_t count)
{
	static const shmemx_type_t types[] = { SHMEMX_TYPE_INT32, SHMEMX_TYPE_FLOAT,
					       SHMEMX_TYPE_HALF, SHMEMX_TYPE_BFLOAT16 };
	struct call call = { op, count, .uneven = true, .fold = SHMEMX_OP_SUM };

	call.is_private = roll(2);
	call.in_place = roll(2);
	call.root = (int)roll((size_t)npes);
	call.type = types[op < REDUCE ? 0 : roll(COUNT_OF(types))];
	if (call.type != SHMEMX_TYPE_INT32 && op < INSCAN && roll(2))
		call.fold = SHMEMX_OP_AVG;
	call.salt = test_random(&dice);
	call.form = datum(call.salt, me, SIZE_MAX) % 3;
	return call;
}

/* The world; every other PE, of which some hosts may have one; and an uneven team in reverse */
static void on_each_team(void (*work)(size_t argument), size_t argument)
{
	shmem_team_t teams[3] = { WORLD };
	uint64_t seed = dice;

	CHECK(!shmem_team_split_strided(WORLD, 0, 2, (npes + 1) / 2, NULL, 0, &teams[1]));
	CHECK(!shmemx_team_split_color(WORLD, me == 1, -me, &teams[2]));
	for (size_t i = 0; i < COUNT_OF(teams); i++) {
		shmem_barrier_all();
		if (teams[i] == SHMEM_TEAM_INVALID)
			continue;
		dice = seed + i;
		use_team(teams[i]);
		learn_hosts();
		work(argument);
		if (i)
			shmem_team_destroy(teams[i]);
	}
	use_team(WORLD);
}

static void roll_calls(size_t calls)
{
	static const size_t most[] = { 3, 70, 1500, 12000, 90000 };

	for (size_t i = 0; i < calls; i++) {
		struct call call = roll_call(roll(OPS), roll(most[roll(COUNT_OF(most))]));

		perform(&call);
	}
}

static void model(const char *calls)
{
	on_each_team(roll_calls, strtoul(calls, NULL, 10));
}

/* Each collective in several pieces, of which the last is short */
static void long_blocks(const char *elements)
{
	learn_hosts();
	for (enum op op = 0; op < OPS; op++) {
		size_t count = strtoul(elements, NULL, 10) * (op == REDUCE ? 3 : 1);
		struct call call = roll_call(op, count + roll(count));

		CHECK(call.count * 4 * (op == REDUCE ? 1 : 3 * (size_t)npes) < SPACE);
		perform(&call);
	}
}

/* Pairs of members on different hosts: all, or those whose first is @only */
static long pairs_apart(int only)
{
	long pairs = 0;

	for (int from = 0; from < npes; from++)
		for (int to = 0; to < npes; to++)
			pairs += (only < 0 || from == only) && host[from] != host[to];
	return pairs;
}

/* Each member's operand goes to each other host that has a later member, unless hosts can sum. */
static long blocks_of_scan(const struct call *call)
{
	bool consecutive = true;
	long blocks = 0;

	for (int from = 0; from < npes; from++) {
		bool needs[MOST_PES] = { 0 };

		consecutive &= !from || host[from] >= host[from - 1];
		for (int to = from + 1; to < npes; to++) {
			blocks += host[to] != host[from] && !needs[host[to]];
			needs[host[to]] = true;
		}
	}
	return consecutive && (hosts == 2 || call->type == SHMEMX_TYPE_INT32) ?
		       hosts * (hosts - 1) / 2 :
		       blocks;
}

/* The most that all members together may send, and the trips that any may wait for */
static struct meter bounds_of(const struct call *call)
{
	long block = (long)(call->count * size_of(call)), others = hosts - 1;
	long wide = size_of(call) == 2 && npes > hosts ? 2 : 1, labels = 0, blocks, trips = 1;
	bool is_long = block > 100000;

	switch (call->op) {
	case BROADCAST:
		blocks = others;
		trips += is_long && hosts > 2;
		break;
	case COLLECT:
		labels = npes * others;
		/* fallthrough */
	case FCOLLECT:
	case ALLGATHERV:
		blocks = npes * others;
		break;
	case GATHER:
	case SCATTER:
		blocks = pairs_apart(call->root);
		break;
	case ALLTOALLV:
		labels = pairs_apart(-1);
		/* fallthrough */
	case ALLTOALL:
	case ALLTOALLS:
		blocks = pairs_apart(-1);
		break;
	case REDUCE:
		blocks = is_long ? (wide + 1) * others : wide * hosts * others;
		trips += is_long && (hosts > 2 || wide > 1);
		break;
	case REDUCE_ROOT:
		blocks = wide * others;
		break;
	case REDUCESCATTER:
	case REDUCESCATTERV:
		blocks = wide * npes * others;
		break;
	default:
		blocks = wide * blocks_of_scan(call);
	}
	/* Short blocks ride with the barrier's signals. The shortest fill a scratch, which goes to all. */
	return (struct meter){ trips * hosts * others + (is_long ? blocks * hosts : 0),
			       blocks * block + 32 * labels +
				       (block < 100 ? hosts * others * block * npes * npes : 0),
			       trips };
}

static bool stays_within(const char *name, size_t bytes, bool is_private, struct meter bounds)
{
	static long all[3];
	bool within;

	memcpy(all, (long[]){ sent.messages, sent.bytes, sent.trips }, sizeof(all));
	CHECK(!shmem_long_sum_reduce(team, all, all, 2));
	CHECK(!shmem_long_max_reduce(team, &all[2], &all[2], 1));
	within = all[0] && all[0] <= bounds.messages && all[1] <= bounds.bytes &&
		 all[2] <= bounds.trips;
	if (!me)
		fprintf(within ? stdout : stderr,
			"%-15s %7zu %-9s messages %3ld of %3ld, bytes %8ld of %8ld, trips %2ld of %ld\n",
			name, bytes, is_private ? "private" : "symmetric", all[0], bounds.messages,
			all[1], bounds.bytes, all[2], bounds.trips);
	return within;
}

static bool meets_bounds(const char *name, struct call call)
{
	call.root = npes - 1;
	call.fold = call.fold ?: SHMEMX_OP_SUM;
	call.salt = test_random(&dice);
	call.form = roll(3);
	perform(&call);
	return stays_within(name, call.count * size_of(&call), call.is_private, bounds_of(&call));
}

/* For up to four hosts */
static void counts(const char *unused)
{
	static const size_t sizes[] = { 8, 4000, 256 << 10 };
	bool good;

	(void)unused;
	learn_hosts();
	/* A team's first use of the stage takes one more barrier. */
	perform(&(struct call){ BROADCAST, 5000, .is_private = true, .type = SHMEMX_TYPE_INT32 });
	CHECK(!shmem_team_sync(team));
	sent = meter_read();
	good = stays_within("barrier", 0, false, (struct meter){ hosts * (hosts - 1L), 0, 1 });
	for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
		struct call call = { 0, sizes[i / 2] / 4, .is_private = i % 2,
				     .type = SHMEMX_TYPE_INT32 };

		for (; call.op < OPS; call.op++)
			good &= meets_bounds(names[call.op], call);
		call.op = REDUCE;
		call.type = SHMEMX_TYPE_FLOAT;
		call.fold = SHMEMX_OP_AVG;
		good &= meets_bounds("float average", call);
		call.count *= 2;
		call.type = SHMEMX_TYPE_HALF;
		good &= meets_bounds("half average", call);
		call.type = SHMEMX_TYPE_BFLOAT16;
		call.fold = SHMEMX_OP_SUM;
		good &= meets_bounds("bfloat16 sum", call);
	}
	shmem_barrier_all();
	CHECK(good);
}

/* The last PE's sum is longer. A host's members meet before they fold, and must find that too. */
static void mismatch(const char *unused)
{
	(void)unused;
	for (int differs = 0; differs < 2; differs++)
		shmem_int_sum_reduce(team, (int *)spaces[0][1], (int *)spaces[0][0],
				     100000 + (differs && me == npes - 1));
}

/* Only the last PE's dest is too short, which it learns from the labels, and all have to. */
static void overflow(const char *elements)
{
	size_t count = strtoul(elements, NULL, 10), room = count * (size_t)npes;
	size_t counts[MOST_PES], offsets[MOST_PES] = { 0 }, received[MOST_PES];

	for (int pe = 0; pe < npes; pe++)
		counts[pe] = count;
	for (int lacks = 1; lacks >= 0; lacks--) {
		bool is_short = lacks && me == npes - 1;

		memset(spaces[1][0], 1, count);
		memset(spaces[1][1], POISON, room);
		CHECK(shmemx_alltoallvmem(team, spaces[1][1], room - is_short, received,
					  spaces[1][0], offsets,
					  counts) == (lacks ? SHMEMX_ERR_OVERFLOW : 0));
		CHECK(received[0] == count && received[npes - 1] == count);
		CHECK(is_short ? untouched((unsigned char *)spaces[1][1], room) :
				 spaces[1][1][0] == 1 && spaces[1][1][room - 1] == 1);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "model", model },	  { "long-blocks", long_blocks }, { "counts", counts },
		{ "mismatch", mismatch }, { "overflow", overflow },	  {},
	};
	int status, provided;

	shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
	use_team(WORLD);
	dice = test_seed();
	for (int i = 0; i < 2; i++) {
		spaces[0][i] = shmem_malloc(SPACE);
		spaces[1][i] = malloc(SPACE);
		CHECK(spaces[0][i] && spaces[1][i]);
	}
	CHECK(npes <= MOST_PES && !shmemx_stream_create(0, &stream));
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
