// SPDX-License-Identifier: MIT
#include "reduction.h"

#include "collective.h"

#include <float.h>

/*
 * Operands repeat, so that megabytes cost a memcpy and a memcmp. The period is prime, so that a
 * chunk that lands in the wrong place still shows.
 */
#define PERIOD 37

/* How many binary digits of a whole number the type holds. */
static int digits(struct type type)
{
	size_t part = type.kind == COMPLEX ? type.size / 2 : type.size;

	if (type.kind == UNSIGNED || type.kind == SIGNED)
		return 8 * (int)type.size - (type.kind == SIGNED);
	if (part == sizeof(float))
		return FLT_MANT_DIG;
	return part == sizeof(double) ? DBL_MANT_DIG : 64;
}

static long double whole_number(struct type type, int width, uint64_t random)
{
	long double magnitude = (long double)(random >> (64 - width));

	return type.kind != UNSIGNED && random & 1 ? -magnitude : magnitude;
}

/* One member gives a wide factor, one gives 3 and the others a unit. */
static number factor(const struct reduction *r, size_t i, int rank, uint64_t random)
{
	int role = (int)((i + rank) % r->members);

	if (role == 0)
		return whole_number(r->type, digits(r->type) - 2, random);
	if (r->type.kind == COMPLEX && random & 2)
		return role == 1 ? 1 + 2 * I : I;
	return (role == 1 ? 3 : 1) * (r->type.kind != UNSIGNED && random & 1 ? -1 : 1);
}

static number operand(const struct reduction *r, size_t i, int rank)
{
	uint64_t random = hash(r->key + i, rank), sparse = random;
	int width = digits(r->type) - (32 - __builtin_clz(r->members));
	number cell;

	if (r->op == PROD)
		return factor(r, i, rank, random);
	if (r->op >= SUM && r->type.kind == COMPLEX)
		return whole_number(r->type, width, random) +
		       whole_number(r->type, width, hash(random, 0)) * I;
	if (r->op >= SUM)
		return whole_number(r->type, width > 0 ? width : 1, random);
	/* With evenly random bits, many members would make AND all zeros and OR all ones. */
	for (int left = r->members; left > 1 && r->op <= OR; left /= 2)
		sparse &= hash(random, left);
	store_sample(r->type, &cell, r->op == AND ? ~sparse : sparse);
	return load(r->type, &cell);
}

static number combine_bits(const struct reduction *r, number a, number b)
{
	uint64_t x = 0, y = 0;

	store(r->type, &x, a);
	store(r->type, &y, b);
	x = r->op == AND ? x & y : r->op == OR ? x | y : x ^ y;
	return load(r->type, &x);
}

static number combine(const struct reduction *r, number a, number b)
{
	switch (r->op) {
	case AND:
	case OR:
	case XOR:
		return combine_bits(r, a, b);
	case MAX:
		return creall(a) > creall(b) ? a : b;
	case MIN:
		return creall(a) < creall(b) ? a : b;
	case PROD:
		return a * b;
	default:
		return a + b;
	}
}

static number expected(const struct reduction *r, size_t i, int rank)
{
	int count = r->op == EXSCAN ? rank : r->op == INSCAN ? rank + 1 : r->members;
	number result = count ? operand(r, i, 0) : 0;

	for (int member = 1; member < count; member++)
		result = combine(r, result, operand(r, i, member));
	return result;
}

void fill_operands(const struct reduction *r, char *source, size_t n, int rank)
{
	size_t size = r->type.size;

	for (size_t i = 0; i < n && i < PERIOD; i++)
		store(r->type, source + i * size, operand(r, i, rank));
	for (size_t done = PERIOD; done < n; done *= 2)
		memcpy(source + done * size, source, (done < n - done ? done : n - done) * size);
}

static void check_repeats(struct type type, const char *array, size_t n)
{
	const char *later = array + PERIOD * type.size;

	if (n <= PERIOD || !memcmp(array, later, (n - PERIOD) * type.size))
		return;
	/* Equal values can differ in their bytes: a long double has padding. */
	for (size_t i = 0; i < n - PERIOD; i++)
		CHECK(load(type, array + i * type.size) == load(type, later + i * type.size));
}

void check_operands(const struct reduction *r, const char *source, size_t n, int rank)
{
	for (size_t i = 0; i < n && i < PERIOD; i++)
		CHECK(load(r->type, source + i * r->type.size) == operand(r, i, rank));
	check_repeats(r->type, source, n);
}

void check_reduction(const struct reduction *r, const char *dest, size_t n, int rank)
{
	for (size_t i = 0; i < n && i < PERIOD; i++)
		CHECK(load(r->type, dest + i * r->type.size) == expected(r, i, rank));
	check_repeats(r->type, dest, n);
}
