// SPDX-License-Identifier: MIT
/* Puts and gets: scalar, contiguous, strided, block-strided, non-blocking and with a signal. */
#include "routine.h"

#include <stdlib.h>

enum {
	GETS = 1,
	NONBLOCKING = 2,
	SIGNALS = 4,
	STRIDES = 8,
	BLOCKS = 16,
	SCALAR = 32,
};

struct call {
	shmem_ctx_t ctx;
	void *dest;
	const void *source;
	size_t n, block;
	ptrdiff_t dst, sst;
	uint64_t *signal;
	int signal_op;
	int pe;
};

#define SIGNAL_BEFORE 0x1000000ffULL
#define SIGNAL_VALUE 0x8000000000000001ULL

#define ENDS(T) (T *)c->dest, (const T *)c->source
#define P(CALL, f, T) CALL(f, (T *)c->dest, *(const T *)c->source, c->pe)
#define G(CALL, f, T) (*(T *)c->dest = CALL(f, (const T *)c->source, c->pe))
#define CONTIGUOUS(CALL, f, T) CALL(f, ENDS(T), c->n, c->pe)
#define SIGNALLED(CALL, f, T) CALL(f, ENDS(T), c->n, c->signal, SIGNAL_VALUE, c->signal_op, c->pe)
#define STRIDED(CALL, f, T) CALL(f, ENDS(T), c->dst, c->sst, c->n, c->pe)
#define BLOCKED(CALL, f, T) CALL(f, ENDS(T), c->dst, c->sst, c->block, c->n, c->pe)

RMA_TYPES(ALL_FORMS, p, P, SCALAR)
RMA_TYPES(ALL_FORMS, g, G, SCALAR | GETS)
RMA_TYPES(ALL_FORMS, put, CONTIGUOUS, 0)
RMA_TYPES(ALL_FORMS, get, CONTIGUOUS, GETS)
RMA_TYPES(ALL_FORMS, put_nbi, CONTIGUOUS, NONBLOCKING)
RMA_TYPES(ALL_FORMS, get_nbi, CONTIGUOUS, NONBLOCKING | GETS)
RMA_TYPES(ALL_FORMS, put_signal, SIGNALLED, SIGNALS)
RMA_TYPES(ALL_FORMS, put_signal_nbi, SIGNALLED, SIGNALS | NONBLOCKING)
RMA_TYPES(ALL_FORMS, iput, STRIDED, STRIDES)
RMA_TYPES(ALL_FORMS, iget, STRIDED, STRIDES | GETS)
RMA_TYPES(ALL_FORMS, ibput, BLOCKED, STRIDES | BLOCKS)
RMA_TYPES(ALL_FORMS, ibget, BLOCKED, STRIDES | BLOCKS | GETS)

#define CONTIGUOUS_FAMILY(bits, T)                                        \
	NAMED_AND_CTX(put##bits, T, CONTIGUOUS, 0)                        \
	NAMED_AND_CTX(get##bits, T, CONTIGUOUS, GETS)                     \
	NAMED_AND_CTX(put##bits##_nbi, T, CONTIGUOUS, NONBLOCKING)        \
	NAMED_AND_CTX(get##bits##_nbi, T, CONTIGUOUS, NONBLOCKING | GETS) \
	NAMED_AND_CTX(put##bits##_signal, T, SIGNALLED, SIGNALS)          \
	NAMED_AND_CTX(put##bits##_signal_nbi, T, SIGNALLED, SIGNALS | NONBLOCKING)

#define SIZED_FAMILY(bits, T)                                    \
	CONTIGUOUS_FAMILY(bits, T)                               \
	NAMED_AND_CTX(iput##bits, T, STRIDED, STRIDES)           \
	NAMED_AND_CTX(iget##bits, T, STRIDED, STRIDES | GETS)    \
	NAMED_AND_CTX(ibput##bits, T, BLOCKED, STRIDES | BLOCKS) \
	NAMED_AND_CTX(ibget##bits, T, BLOCKED, STRIDES | BLOCKS | GETS)

CONTIGUOUS_FAMILY(mem, char)
SIZED_FAMILY(8, uint8_t)
SIZED_FAMILY(16, uint16_t)
SIZED_FAMILY(32, uint32_t)
SIZED_FAMILY(64, uint64_t)
SIZED_FAMILY(128, __uint128_t)

/* Room before the data of a slot: a signal, then bytes that must stay as they are. */
#define MARGIN 32

/* One call and the slot, at the same offset in both areas of a space, that it works in. */
struct transfer {
	const struct routine *routine;
	const struct space *space;
	struct call call;
	size_t slot, slot_bytes;
	size_t dest_at, source_at;
	uint64_t key;
};

static struct transfer plan(const struct routine *routine, size_t n, uint64_t *random)
{
	struct transfer t = { .routine = routine, .key = pick(random, SIZE_MAX) };
	struct call *c = &t.call;
	size_t size = routine->type.size;
	bool strides = routine->op & STRIDES;

	c->ctx = reversed_ctx;
	c->pe = number_for(routine, next);
	c->n = routine->op & SCALAR ? 1 : n;
	c->block = routine->op & BLOCKS ? 1 + pick(random, 3) : 1;
	c->dst = (ptrdiff_t)(c->block + (strides ? pick(random, 3) : 0));
	c->sst = (ptrdiff_t)(c->block + (strides ? pick(random, 3) : 0));
	c->signal_op = pick(random, 2) ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET;
	t.dest_at = MARGIN + pick(random, 16 / size) * size;
	t.source_at = MARGIN + pick(random, 16 / size) * size;
	t.slot_bytes = (c->n * size * (c->dst > c->sst ? c->dst : c->sst) + 3 * MARGIN) & ~15UL;
	return t;
}

static void describe(const struct transfer *t)
{
	doing("%s, %s, n %zu, block %zu, strides %td and %td", t->routine->name, t->space->name,
	      t->call.n, t->call.block, t->call.dst, t->call.sst);
}

static void prepare(const struct transfer *t)
{
	char *dest = t->space->dest + t->slot, *source = t->space->source + t->slot;

	memset(dest, UNTOUCHED, t->slot_bytes);
	*(uint64_t *)dest = SIGNAL_BEFORE;
	memcpy(source, noise(t->key, me), t->slot_bytes);
	if (t->routine->op & SCALAR)
		store_sample(t->routine->type, source + t->source_at, hash(t->key, me));
}

static void check_scalar(const struct transfer *t, const char *data, int sender)
{
	struct type type = t->routine->type;
	number expected;

	store_sample(type, &expected, hash(t->key, sender));
	CHECK(load(type, data) == load(type, &expected));
}

static void check_slot(const struct transfer *t, int sender)
{
	const struct call *c = &t->call;
	const char *slot = t->space->dest + t->slot, *checked = slot + sizeof(uint64_t);
	const char *sent = noise(t->key, sender) + t->source_at;
	size_t size = t->routine->type.size;
	size_t blocks = t->routine->op & STRIDES ? c->n : 1;
	size_t block_bytes = size * (t->routine->op & STRIDES ? c->block : c->n);
	uint64_t signal = SIGNAL_BEFORE;

	describe(t);
	for (size_t i = 0; i < blocks; i++) {
		const char *data = slot + t->dest_at + i * c->dst * size;

		CHECK(untouched(checked, data - checked));
		if (t->routine->op & SCALAR)
			check_scalar(t, data, sender);
		else
			CHECK(!memcmp(data, sent + i * c->sst * size, block_bytes));
		checked = data + block_bytes;
	}
	CHECK(untouched(checked, slot + t->slot_bytes - checked));
	if (t->routine->op & SIGNALS)
		signal = SIGNAL_VALUE + (c->signal_op == SHMEM_SIGNAL_ADD ? SIGNAL_BEFORE : 0);
	CHECK(*(const uint64_t *)slot == signal);
}

/* A blocking get is checked, and a blocking put's source is spoilt, as soon as it returns. */
static void issue(struct transfer *t)
{
	char *dest = t->space->dest + t->slot, *source = t->space->source + t->slot;
	int op = t->routine->op;

	t->call.signal = (uint64_t *)dest;
	t->call.dest = t->call.n ? dest + t->dest_at : NULL;
	t->call.source = t->call.n ? source + t->source_at : NULL;
	t->routine->invoke(&t->call);
	if (op & NONBLOCKING)
		return;
	if (op & GETS)
		check_slot(t, next);
	else
		memset(source, 0, t->slot_bytes);
}

static void run(struct transfer *transfers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		prepare(&transfers[i]);
	shmem_barrier_all();
	for (size_t i = 0; i < count; i++)
		issue(&transfers[i]);
	shmem_ctx_quiet(reversed_ctx);
	shmem_barrier_all();
	for (size_t i = 0; i < count; i++)
		check_slot(&transfers[i], transfers[i].routine->op & GETS ? next : prev);
}

/* Calls share their barriers, which would otherwise take most of the time on a busy machine. */
static void transfer_with_each(const struct space *space, const char *name_part, size_t n)
{
	struct transfer *transfers = calloc(ROUTINES, sizeof(*transfers));
	uint64_t random = n + (space - spaces);
	size_t count = 0, used = 0;

	CHECK(transfers);
	for (size_t i = 0; i < ROUTINES; i++) {
		struct transfer t;

		if (!strstr(routines[i]->name, name_part))
			continue;
		t = plan(routines[i], n, &random);
		CHECK(t.slot_bytes <= SPACE_BYTES);
		if (used + t.slot_bytes > SPACE_BYTES) {
			run(transfers, count);
			count = 0;
			used = 0;
		}
		t.space = space;
		t.slot = used;
		used += t.slot_bytes;
		transfers[count++] = t;
	}
	CHECK(count > 0);
	run(transfers, count);
	free(transfers);
}

static void every_routine(void)
{
	for (int s = 0; s < SPACES; s++)
		transfer_with_each(&spaces[s], "", s < UNMIXED_SPACES ? 7 : 1);
}

/* A put of nothing still delivers its signal. */
static void zero_length_with_null(void)
{
	transfer_with_each(&spaces[0], "", 0);
}

static void every_small_size(void)
{
	for (size_t bytes = 1; bytes <= 72; bytes++)
		transfer_with_each(&spaces[bytes % SPACES], "mem", bytes);
}

static void large_sizes(void)
{
	for (int s = 0; s < UNMIXED_SPACES; s++) {
		for (size_t bytes = 255; bytes < 300000; bytes = 4 * bytes + 5)
			transfer_with_each(&spaces[s], "mem", bytes);
		transfer_with_each(&spaces[s], s ? "ctx_getmem" : "ctx_putmem", (2 << 20) + 3);
		transfer_with_each(&spaces[s], s ? "ctx_putmem" : "ctx_getmem", (1 << 20) - 1);
		transfer_with_each(&spaces[s], s ? "put64" : "get64", 5001);
	}
}

static void private_local_buffers(void)
{
	char out[100], in[100];

	memcpy(out, noise(0, me), sizeof(out));
	for (int s = 0; s < UNMIXED_SPACES; s++) {
		memset(in, UNTOUCHED, sizeof(in));
		shmem_putmem_nbi(spaces[s].dest, out, sizeof(out), next);
		shmem_barrier_all();
		shmem_getmem_nbi(in, spaces[s].dest, sizeof(in), me);
		shmem_quiet();
		CHECK(!memcmp(in, noise(0, prev), sizeof(in)));
	}
}

/* Initialised data lie in another part of the executable than the zeroed spaces do. */
static void initialised_statics(void)
{
	static long numbers[3] = { 11, 22, 33 };

	CHECK(shmem_long_g(&numbers[2], next) == 33);
	shmem_long_p(&numbers[1], me, next);
	shmem_barrier_all();
	CHECK(numbers[0] == 11 && numbers[1] == prev && numbers[2] == 33);
}

/* Generic selection must see through qualifiers and arrays, and evaluate each argument once. */
static void generic_arguments(void)
{
	static int cells[2];
	const int *source = cells;
	int *dest = cells;
	shmem_ctx_t contexts[] = { SHMEM_CTX_DEFAULT, SHMEM_CTX_INVALID }, *ctx = contexts;

	shmem_p(dest++, 5, me);
	shmem_p(*ctx++, dest++, 6, me);
	shmem_quiet();
	CHECK(dest == cells + 2 && ctx == contexts + 1);
	CHECK(shmem_g(cells, me) == 5);
	CHECK(shmem_g(SHMEM_CTX_DEFAULT, ++source, me) == 6);
	CHECK(shmem_g(&cells[shmem_g(cells, me) - 4], me) == 6);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(every_routine),	     TEST(zero_length_with_null),
		TEST(every_small_size),	     TEST(large_sizes),
		TEST(private_local_buffers), TEST(initialised_statics),
		TEST(generic_arguments),     {},
	};

	return run_tests(tests, SHMEM_THREAD_SINGLE, argc > 1 ? argv[1] : NULL);
}
