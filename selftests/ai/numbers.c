// SPDX-License-Identifier: MIT
/* The 16-bit types' conversions and RMA, and atomic addition. */
#include <fenv.h>

#include "formats.h"

/* An array of one takes the portable code, and a long one the vector unit. */
static void widen(const struct format *format, float *out, const uint16_t *in, size_t count)
{
	if (format == &format_half && count == 1)
		*out = shmemx_half_to_float((shmemx_half_t){ *in });
	else if (format == &format_half)
		shmemx_half_to_floats(out, (const void *)in, count);
	else if (count == 1)
		*out = shmemx_bfloat16_to_float((shmemx_bfloat16_t){ *in });
	else
		shmemx_bfloat16_to_floats(out, (const void *)in, count);
}

static void narrow(const struct format *format, uint16_t *out, const float *in, size_t count)
{
	fesetround(roll(2) ? FE_TONEAREST : FE_UPWARD);
	if (format == &format_half && count == 1)
		*out = shmemx_half_from_float(*in).bits;
	else if (format == &format_half)
		shmemx_half_from_floats((void *)out, in, count);
	else if (count == 1)
		*out = shmemx_bfloat16_from_float(*in).bits;
	else
		shmemx_bfloat16_from_floats((void *)out, in, count);
	fesetround(FE_TONEAREST);
}

static void widens_every_value(const struct format *format)
{
	static uint16_t all[0x10000];
	static float together[0x10000];
	float alone;

	for (size_t i = 0; i < COUNT_OF(all); i++)
		all[i] = (uint16_t)i;
	widen(format, together, all, COUNT_OF(all));
	for (size_t i = 0; i < COUNT_OF(all); i++) {
		widen(format, &alone, &all[i], 1);
		CHECK(same_number(alone, decode(format, all[i])));
		CHECK(same_number(alone, together[i]));
	}
}

static float float_of(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

/* The value @bits, the tie above it and the floats beside that, NaNs that could round away, noise */
static void narrows_around(const struct format *format, unsigned int bits)
{
	float exact = (float)magnitude(format, bits);
	float tie = (float)((magnitude(format, bits) + magnitude(format, bits + 1)) / 2);
	float in[] = { exact,
		       -exact,
		       tie,
		       -tie,
		       nextafterf(tie, 0),
		       nextafterf(tie, INFINITY),
		       float_of(bits % 2 ? 0x7f800000 + bits / 2 : ~bits),
		       float_of((uint32_t)roll(1ULL << 32)) };
	uint16_t together[COUNT_OF(in)], alone;

	narrow(format, together, in, COUNT_OF(in));
	for (size_t i = 0; i < COUNT_OF(in); i++) {
		narrow(format, &alone, &in[i], 1);
		CHECK(alone == together[i]);
		CHECK(same_number(decode(format, alone), decode(format, encode(format, in[i]))));
	}
}

static void conversions(const char *name)
{
	const struct format *format = strcmp(name, "half") ? &format_bfloat16 : &format_half;

	widens_every_value(format);
	for (unsigned int bits = 0; bits < infinity_of(format); bits++)
		narrows_around(format, bits);
}

/* The routines are the standard's own, stamped again; what could go wrong is the element's size. */
static void rma(const char *unused)
{
	int right = (me + 1) % npes, left = (me + npes - 1) % npes;
	shmemx_half_t *halves = (void *)source;
	static uint64_t arrived;

	(void)unused;
	fill(source, 1, me, 200);
	memset(dest, POISON, 400);
	shmem_barrier_all();
	shmemx_half_put((void *)dest, halves, 7, right);
	shmemx_half_p((void *)(dest + 20), halves[3], right);
	shmemx_half_iput((void *)(dest + 30), halves, 2, 3, 2, right);
	shmem_fence();
	shmemx_ctx_bfloat16_put_signal_nbi(SHMEM_CTX_DEFAULT, (void *)(dest + 100), (void *)source,
					   99, &arrived, 1, SHMEM_SIGNAL_SET, right);
	shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, 1);
	CHECK(holds(dest, 1, left, 0, 14) && untouched(dest + 14, 6));
	CHECK(holds(dest + 20, 1, left, 6, 2) && untouched(dest + 22, 8));
	CHECK(holds(dest + 30, 1, left, 0, 2) && holds(dest + 34, 1, left, 6, 2));
	CHECK(holds(dest + 100, 1, left, 0, 198) && untouched(dest + 298, 2));
	memset(private, POISON, 20);
	shmemx_bfloat16_get((void *)private, (void *)source, 5, right);
	CHECK(holds(private, 1, right, 0, 10) && untouched(private + 10, 10));
	CHECK(shmemx_half_g(halves + 1, right).bits == ((uint16_t *)private)[1]);
	shmem_barrier_all();
}

/* All contend on neighbours. Each old value must be seen once, so their sum is known. */
static void atomic_add(const char *unused)
{
	static _Alignas(8) shmemx_half_t halves[2];
	static double total, seen;
	static float counter;
	int turns = 20000, all = turns * npes;
	double ours = 0;

	(void)unused;
	for (int i = 0; i < turns; i++) {
		ours += shmemx_float_atomic_fetch_add(&counter, 1, 0);
		shmemx_ctx_double_atomic_add(SHMEM_CTX_DEFAULT, &total, 0.5, 0);
		shmemx_half_atomic_add(&halves[me % 2], shmemx_half_from_float(i % 2 ? -2 : 3), 0);
		if (i % 2 && i > 100)
			shmemx_half_atomic_add(&halves[me % 2], shmemx_half_from_float(-1), 0);
	}
	shmemx_double_atomic_add(&seen, ours, 0);
	shmem_barrier_all();
	if (me)
		return;
	CHECK(counter == (float)all && total == all / 2.0 && seen == all * (all - 1.0) / 2);
	CHECK(shmemx_half_to_float(halves[0]) * 2 == 50 * (float)(npes + npes % 2));
	CHECK(shmemx_half_to_float(halves[1]) * 2 == 50 * (float)(npes - npes % 2));
	/* A NaN equals nothing, which must not make the swap retry for ever. */
	shmemx_float_atomic_add(&counter, NAN, 0);
	CHECK(isnan(shmemx_float_atomic_fetch_add(&counter, 1, 0)));
}

static void add_rows(const struct format *format, void *table, size_t table_rows,
		     const size_t *indices, size_t nrows, size_t width, int pe)
{
	void *rows = private;

	if (format == &format_half)
		shmemx_half_accumulate_rows(table, table_rows, rows, indices, nrows, width, pe);
	else if (format == &format_bfloat16)
		shmemx_bfloat16_accumulate_rows(table, table_rows, rows, indices, nrows, width, pe);
	else if (format == &format_float)
		shmemx_float_accumulate_rows(table, table_rows, rows, indices, nrows, width, pe);
	else
		shmemx_double_accumulate_rows(table, table_rows, rows, indices, nrows, width, pe);
}

#define MOST_ROWS 8
#define MOST_WIDTH 300

/* Terms of -1, 0 and 1, too few for bfloat16 to round, in a table at any alignment */
static void accumulate_round(const struct format *format)
{
	size_t table_rows = 1 + roll(MOST_ROWS), nrows = roll(MOST_ROWS), indices[MOST_ROWS];
	size_t width = roll(roll(2) ? 6 : MOST_WIDTH), lead = format->size * roll(4);
	size_t bytes = table_rows * width * format->size;
	int owner = (int)roll(npes), expected[MOST_ROWS * MOST_WIDTH] = { 0 };
	uint64_t salt = test_random(&dice);

	memset(dest, POISON, lead + bytes + 8);
	memset(dest + lead, 0, bytes);
	for (size_t i = 0; i < nrows; i++)
		indices[i] = datum(~salt, me, i) % table_rows;
	for (size_t i = 0; i < nrows * width; i++) {
		set_number(format, private, i, (double)(datum(salt, me, i) % 3) - 1);
		for (int pe = 0; pe < npes; pe++)
			expected[datum(~salt, pe, i / width) % table_rows * width + i % width] +=
				(int)(datum(salt, pe, i) % 3) - 1;
	}
	shmem_barrier_all();
	add_rows(format, dest + lead, table_rows, indices, nrows, width, owner);
	shmem_barrier_all();
	for (size_t i = 0; i < table_rows * width; i++)
		CHECK(get_number(format, dest + lead, i) == (me == owner ? expected[i] : 0));
	CHECK(untouched(dest, lead) && untouched(dest + lead + bytes, 8));
}

static void accumulate(const char *rounds)
{
	const struct format *formats[] = { &format_half, &format_bfloat16, &format_float,
					   &format_double };

	for (int i = 0; i < atoi(rounds); i++)
		accumulate_round(formats[i % 4]);
}

/* Rows against rows and against single additions, all on one row */
static void contend(const char *unused)
{
	static float row[9], ones[9] = { 1, 1, 1, 1, 1, 1, 1, 1, 1 };
	int turns = 100000;

	(void)unused;
	for (int i = 0; i < turns; i++) {
		shmemx_float_accumulate_rows(row, 1, ones, &(size_t){ 0 }, 1, 9, 0);
		shmemx_float_atomic_add(&row[3], 1, 0);
	}
	shmem_barrier_all();
	for (int i = 0; me == 0 && i < 9; i++)
		CHECK(row[i] == (float)(turns * npes * (i == 3 ? 2 : 1)));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "conversions", conversions }, { "rma", rma },
		{ "atomic-add", atomic_add },	{ "accumulate", accumulate },
		{ "contend", contend },		{ 0 },
	};

	return run_in_job(cases, argc, argv);
}
