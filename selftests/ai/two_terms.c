// SPDX-License-Identifier: MIT
/* The kernels that sum or average two arrays of a 16-bit type, bit for bit against a model. */
#include <fenv.h>

#include "base/two_terms.h"
#include "formats.h"

#define VALUES 0x10000
#define LONGEST 200 /* elements: several of the widest vectors, and every kind of rest */
#define MARGIN 64

/* The code for AVX-512's width, which the compiler builds from the vectors that this CPU has */
#define STEP step_of_64
#define WIDTH 64
#define TARGET
#define ADD(sum, a, b) ((sum) = (a) + (b))
#include "base/bfloat16_vector.h"

struct task {
	const struct format *format;
	bool averages;
};

static const struct task tasks[] = { { &format_half, false },
				     { &format_half, true },
				     { &format_bfloat16, false },
				     { &format_bfloat16, true } };

static two_terms_kernel *kernel_for(const struct task *task, const struct two_terms *unit)
{
	if (task->format == &format_half)
		return task->averages ? unit->avg_half : unit->sum_half;
	return task->averages ? unit->avg_bfloat16 : unit->sum_bfloat16;
}

static bool is_nan(const struct format *format, uint16_t bits)
{
	return (bits & 0x7fffU) > infinity_of(format);
}

static uint16_t model(const struct task *task, uint16_t a, uint16_t b)
{
	const struct format *format = task->format;
	uint16_t quiet = (uint16_t)(1 << (format->fraction_bits - 1));
	volatile float sum = (float)decode(format, a);

#ifdef __aarch64__
	/* There a signalling NaN goes first, and only widening a half makes it quiet. */
	if (format == &format_bfloat16 && is_nan(format, b) && (a & quiet) && !(b & quiet))
		return b | quiet;
#endif
	if (is_nan(format, a) || is_nan(format, b))
		return (is_nan(format, a) ? a : b) | quiet;
	sum += (float)decode(format, b);
	if (isnan(sum))
		return (uint16_t)(infinity_of(format) | quiet | (signbit(sum) ? 0x8000 : 0));
	return encode(format, task->averages ? sum / 2 : sum);
}

/* A term that makes ties with @a, cancels it, is special, or is anything */
static uint16_t partner(const struct format *format, uint16_t a)
{
	size_t one = (size_t)1 << format->fraction_bits, sign = roll(2) << 15;
	size_t top = infinity_of(format);
	size_t special[] = { 0, 1, one - 1, one, top - 1, top, top + 1, top + one / 2, 0x7fff };

	switch (roll(5)) {
	case 0:
		return (uint16_t)(((a & top) - one * roll((size_t)format->fraction_bits + 4)) ^
				  sign);
	case 1:
		return (uint16_t)((a - roll(one * ((size_t)format->fraction_bits + 4))) ^ sign);
	case 2:
		return (uint16_t)((a + roll(5) - 2) ^ sign);
	case 3:
		return (uint16_t)(special[roll(COUNT_OF(special))] | sign);
	default:
		return (uint16_t)roll(VALUES);
	}
}

static void expect(const char *what, const struct task *task, uint16_t a, uint16_t b, uint16_t got,
		   uint16_t expected)
{
	if (got != expected)
		fprintf(stderr, "%s, task %td: %04x and %04x give %04x, not %04x\n", what,
			task - tasks, a, b, got, expected);
	CHECK(got == expected);
}

static void every_value(const struct task *task)
{
	static uint16_t a[VALUES], b[VALUES], out[VALUES], expected[VALUES];

	for (size_t i = 0; i < VALUES; i++) {
		bool first = roll(2);

		(first ? a : b)[i] = (uint16_t)i;
		(first ? b : a)[i] = partner(task->format, (uint16_t)i);
		expected[i] = model(task, a[i], b[i]);
	}
	for (const struct two_terms *unit = two_terms_by_unit; unit <= best_two_terms(); unit++) {
		/* Shorter calls reach the narrower kernels that do the rests. */
		static const size_t counts[] = { VALUES, 16, 8, 1 };

		for (const size_t *count = counts; count < counts + COUNT_OF(counts); count++) {
			memset(out, POISON, sizeof(out));
			for (size_t i = 0; i < VALUES; i += *count)
				kernel_for(task, unit)(out + i, out + i, a + i, b + i, 2 * *count);
			for (size_t i = 0; i < VALUES; i++)
				expect("a kernel", task, a[i], b[i], out[i], expected[i]);
		}
	}
	if (task->format == &format_half)
		return;
	for (size_t i = 0; i < VALUES; i += 32)
		step_of_64((char *)(out + i), (char *)(out + i), (char *)(a + i), (char *)(b + i),
			   task->averages);
	/* Here the compiler chooses between two NaNs. */
	for (size_t i = 0; i < VALUES; i++)
		if (!is_nan(task->format, a[i]) || !is_nan(task->format, b[i]))
			expect("64 bytes wide", task, a[i], b[i], out[i], expected[i]);
}

/* The addition follows the program's rounding mode, and the narrowing does not. */
static void values(const char *rounds)
{
	static const int modes[] = { FE_TONEAREST, FE_DOWNWARD, FE_TONEAREST, FE_UPWARD };

	for (int i = 0; i < atoi(rounds); i++) {
		fesetround(modes[i % COUNT_OF(modes)]);
		for (size_t task = 0; task < COUNT_OF(tasks); task++)
			every_value(&tasks[task]);
	}
	fesetround(FE_TONEAREST);
}

/* Each result goes to an array of its own, or over an operand. Nothing else may change. */
static void one_shape(const struct task *task, const struct two_terms *unit)
{
	uint16_t arrays[4][LONGEST + 2 * MARGIN], expected[4][LONGEST + 2 * MARGIN], *at[4];
	size_t count = roll(LONGEST), out = roll(4), copy = roll(4), lead[4];

	memset(arrays, POISON, sizeof(arrays));
	for (size_t i = 0; i < 4; i++) {
		lead[i] = roll(MARGIN);
		at[i] = arrays[i] + lead[i];
	}
	for (size_t i = 0; i < count; i++) {
		at[0][i] = (uint16_t)roll(VALUES);
		at[1][i] = partner(task->format, at[0][i]);
	}
	memcpy(expected, arrays, sizeof(arrays));
	for (size_t i = 0; i < count; i++)
		expected[out][lead[out] + i] = expected[copy][lead[copy] + i] =
			model(task, at[0][i], at[1][i]);
	kernel_for(task, unit)(at[out], at[copy], at[0], at[1], 2 * count);
	CHECK(!memcmp(arrays, expected, sizeof(arrays)));
}

static void shapes(const char *rounds)
{
	size_t units = (size_t)(best_two_terms() - two_terms_by_unit) + 1;

	for (int i = 0; i < atoi(rounds); i++)
		one_shape(&tasks[roll(COUNT_OF(tasks))], &two_terms_by_unit[roll(units)]);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "values", values },
						  { "shapes", shapes },
						  { 0 } };

	dice = test_seed();
	return run_case(cases, argc, argv);
}
