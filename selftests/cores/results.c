// SPDX-License-Identifier: MIT
/* Real jobs whose teams follow their trees: every result against a serial model, and failures. */
#define MOST_PES 256
#include <signal.h>
#include <unistd.h>

#include "../ai/formats.h"

/* From here on a reduction takes the chain. */
#define LONG_BYTES ((size_t)256 << 10)
/* Data repeats after a prime number of elements, so that the model of a long vector is quick. */
#define PERIOD 61

static shmemx_stream_t stream;
static shmemx_thread_group_t alone;

enum form {
	BLOCKING,
	NON_BLOCKING,
	ON_STREAM
};

/* Each member takes a form of its own. */
#define IN_ANY_FORM(salt, blocking, name, ...)                                \
	do {                                                                  \
		enum form form = datum(salt, me, SIZE_MAX) % 3;               \
		shmemx_request_t request;                                     \
                                                                              \
		if (form == BLOCKING)                                         \
			CHECK(!blocking(team, __VA_ARGS__));                  \
		else if (form == NON_BLOCKING)                                \
			CHECK(!name##_nbi(team, __VA_ARGS__, &request) &&     \
			      !shmemx_request_wait(&request));                \
		else                                                          \
			CHECK(!name##_on_stream(team, __VA_ARGS__, stream) && \
			      !shmemx_stream_synchronize(stream));            \
	} while (0)

/* Each band has another algorithm. */
static size_t roll_bytes(size_t band)
{
	static const size_t from[] = { 1, 25, 65, 257, 3713, LONG_BYTES, LONG_BYTES + 70000 };

	band %= COUNT_OF(from) - 1;
	return roll(4) ? from[band] + roll(from[band + 1] - from[band]) : from[band + 1] - 1;
}

struct buffers {
	unsigned char *from, *to;
};

/* Symmetric, in place, from private memory, or all private */
static struct buffers roll_buffers(size_t bytes, bool may_overlap)
{
	struct buffers kinds[] = { { source, dest },
				   { source + 8, dest + 24 },
				   { private, dest },
				   { private, private + ROOM / 2 },
				   { source, source } };
	struct buffers buffers = kinds[roll(COUNT_OF(kinds) - !may_overlap)];

	memset(buffers.to, POISON, bytes + 64);
	return buffers;
}

/* Of many scales, so that a sum in another order has other bits; and now and then a NaN */
static double term_of(const struct format *format, uint64_t salt, int pe, size_t i)
{
	uint64_t bits = datum(salt, pe, i);
	double value = ldexp((double)(int32_t)bits, (int)(bits >> 32 & 15) - 40), rounded;

	set_number(format, &rounded, 0, i == 7 && bits >> 62 == 0 ? NAN : value);
	return get_number(format, &rounded, 0);
}

static double model(const struct format *format, shmemx_op_t op, uint64_t salt, size_t i)
{
	double result = term_of(format, salt, 0, i), rounded;

	for (int pe = 1; pe < npes; pe++) {
		double term = term_of(format, salt, pe, i);

		result = op != SHMEMX_OP_MAX ? result + term : term > result ? term : result;
		result = format->size == 8 ? result : (float)result;
	}
	set_number(format, &rounded, 0,
		   op != SHMEMX_OP_AVG ? result :
		   format->size == 8   ? result / npes :
					 (float)(result / npes));
	return get_number(format, &rounded, 0);
}

/* With no @format, a sum of 32-bit integers */
static void reduce(size_t band, const struct format *format)
{
	static const shmemx_op_t ops[] = { SHMEMX_OP_SUM, SHMEMX_OP_AVG, SHMEMX_OP_MAX };
	size_t size = format ? format->size : 4, count = (roll_bytes(band) + size - 1) / size;
	shmemx_type_t type = format ? format->type : SHMEMX_TYPE_UINT32;
	shmemx_op_t op = ops[format ? roll(COUNT_OF(ops)) : 0];
	struct buffers buffers = roll_buffers(count * size, true);
	int root = roll(3) ? -1 : (int)roll(npes);
	uint64_t salt = test_random(&dice);

	for (size_t i = 0; i < count; i++)
		if (i >= PERIOD)
			memcpy(buffers.from + i * size, buffers.from + (i - PERIOD) * size, size);
		else if (format)
			set_number(format, buffers.from, i, term_of(format, salt, me, i));
		else
			((uint32_t *)buffers.from)[i] = (uint32_t)datum(salt, me, i);
	/* In some calls a few members have a thread group, and in others none has. */
	if (root < 0 && salt % 2 && datum(salt, me, SIZE_MAX - 1) % 4 == 0)
		CHECK(!shmemx_reduce_by_group(team, buffers.to, buffers.from, count, type, op,
					      alone, 0));
	else if (root < 0)
		IN_ANY_FORM(salt, shmemx_reduce, shmemx_reduce, buffers.to, buffers.from, count,
			    type, op);
	else
		IN_ANY_FORM(salt, shmemx_reduce_root, shmemx_reduce_root, buffers.to, buffers.from,
			    count, type, op, root);
	CHECK(untouched(buffers.to + count * size, 64));
	if (root >= 0 && root != me) {
		CHECK(buffers.to == buffers.from || untouched(buffers.to, count * size));
		return;
	}
	for (size_t i = 0; i < count && i < PERIOD; i++) {
		uint32_t sum = 0;

		for (int pe = 0; pe < npes; pe++)
			sum += (uint32_t)datum(salt, pe, i);
		CHECK(format ? same_number(get_number(format, buffers.to, i),
					   model(format, op, salt, i)) :
			       ((uint32_t *)buffers.to)[i] == sum);
	}
	CHECK(count <= PERIOD ||
	      !memcmp(buffers.to, buffers.to + PERIOD * size, (count - PERIOD) * size));
}

static void broadcast(size_t band)
{
	size_t bytes = roll_bytes(band);
	struct buffers buffers = roll_buffers(bytes, true);
	uint64_t salt = test_random(&dice);
	int root = (int)roll(npes);

	if (me == root)
		fill(buffers.from, salt, me, bytes);
	IN_ANY_FORM(salt, shmem_broadcastmem, shmemx_broadcastmem, buffers.to, buffers.from, bytes,
		    root);
	CHECK(holds(buffers.to, salt, root, 0, bytes) && untouched(buffers.to + bytes, 64));
}

/* The root's dest begins inside its source, or its source inside its dest. */
static void shifting_broadcast(size_t band)
{
	size_t bytes = roll_bytes(band), shift = 1 + roll(bytes);
	unsigned char *from = source + (roll(2) ? 0 : 2 * shift), *to = source + shift;
	uint64_t salt = test_random(&dice);
	int root = (int)roll(npes);

	if (me == root)
		fill(from, salt, me, bytes);
	IN_ANY_FORM(salt, shmem_broadcastmem, shmemx_broadcastmem, to, from, bytes, root);
	CHECK(holds(to, salt, root, 0, bytes));
}

static void alltoall(void)
{
	size_t bytes = 1 + roll(20), all = bytes * (size_t)npes;
	struct buffers buffers = roll_buffers(all, false);
	uint64_t salt = test_random(&dice);

	fill(buffers.from, salt, me, all);
	IN_ANY_FORM(salt, shmem_alltoallmem, shmemx_alltoallmem, buffers.to, buffers.from, bytes);
	for (int pe = 0; pe < npes; pe++)
		CHECK(holds(buffers.to + bytes * (size_t)pe, salt, pe, bytes * (size_t)me, bytes));
	CHECK(untouched(buffers.to + all, 64));
}

static void round_of_all(size_t number)
{
	static const struct format *const formats[] = { &format_half, &format_bfloat16,
							&format_float, &format_double };

	reduce(number, NULL);
	reduce(number, formats[roll(2)]);
	reduce(number, formats[2 + roll(2)]);
	broadcast(number);
	shifting_broadcast(number);
	alltoall();
}

/* On the world, on two reversed teams at once, and on a strided one */
static void mixed(const char *rounds)
{
	shmem_team_t strided;

	CHECK(!shmemx_stream_create(0, &stream));
	alone = shmemx_thread_group_create(1);
	on_teams(round_of_all, (size_t)atoi(rounds));
	CHECK(!shmem_team_split_strided(WORLD, 1, 2, npes / 2, NULL, 0, &strided));
	if (strided == SHMEM_TEAM_INVALID)
		return;
	use_team(strided);
	for (int i = 0; i < atoi(rounds); i++)
		round_of_all((size_t)i);
}

static void mismatch(const char *how)
{
	size_t count = strstr(how, "long") ? LONG_BYTES / 4 : 1;
	bool odd = me == npes - 2;

	if (strstr(how, "root"))
		shmem_broadcastmem(WORLD, dest, source, 4 * count, odd);
	else if (odd && strstr(how, "barrier"))
		shmem_barrier_all();
	else if (odd && strstr(how, "malloc"))
		shmem_malloc(64);
	else if (odd && strstr(how, "type"))
		shmem_float_sum_reduce(WORLD, (float *)dest, (float *)source, count);
	else if (odd && strstr(how, "absent"))
		pause();
	else if (odd && strstr(how, "dead"))
		raise(SIGKILL);
	else
		shmem_int_sum_reduce(WORLD, (int *)dest, (int *)source, count);
	puts("a PE went on");
	fflush(stdout);
}

/* A wait that gives up at its deadline, again and again, leaves the collective to go on. */
static void deadlines(const char *unused)
{
	(void)unused;
	for (size_t count = 1; count <= LONG_BYTES / 4; count *= 256) {
		shmemx_request_t request;
		int result;

		for (size_t i = 0; i < count; i++)
			((int *)source)[i] = me + (int)i;
		/* The last PE comes only once the first has timed out. */
		if (me == npes - 1)
			shmemx_recv(WORLD, private, 1, 0);
		CHECK(!shmemx_int_sum_reduce_nbi(WORLD, (int *)dest, (int *)source, count,
						 &request));
		if (!me) {
			CHECK(shmemx_request_wait_timed(&request, shmemx_deadline(0.01)) ==
			      SHMEMX_ERR_TIMEOUT);
			shmemx_send(WORLD, private, 1, npes - 1);
		}
		do
			result = shmemx_request_wait_timed(&request, shmemx_deadline(0.0002));
		while (result == SHMEMX_ERR_TIMEOUT);
		CHECK(!result);
		for (size_t i = 0; i < count; i++)
			CHECK(((int *)dest)[i] == npes * (npes - 1) / 2 + npes * (int)i);
	}
}

/* An active set of all PEs is the world team, but the root's dest must stay as it is. */
static void active_set(void)
{
	static long psync[SHMEM_BCAST_SYNC_SIZE];

	for (size_t i = 0; i < 12; i++) {
		size_t words = (roll_bytes(i / 2) + 3) / 4;
		unsigned char *from = i % 2 ? private : source;
		int root = (int)roll(npes);

		memset(dest, POISON, 4 * words);
		fill(from, i, me, 4 * words);
		shmem_broadcast32(dest, from, words, root, 0, 0, npes, psync);
		CHECK(me == root ? untouched(dest, 4 * words) : holds(dest, i, root, 0, 4 * words));
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "mixed", mixed }, { "mismatch", mismatch }, { "deadlines", deadlines }, { 0 }
	};

	if (argc < 2 || strcmp(argv[1], "active-set") != 0)
		return run_in_job(cases, argc, argv);
	/* With threads, an active set would keep to its pSync. */
	shmem_init();
	use_team(WORLD);
	dice = test_seed();
	source = shmem_malloc(ROOM);
	dest = shmem_malloc(ROOM);
	private = malloc(ROOM);
	CHECK(source && dest && private);
	active_set();
	shmem_finalize();
	free(private);
	return 0;
}
