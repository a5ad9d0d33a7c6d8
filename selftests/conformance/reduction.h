/* SPDX-License-Identifier: MIT */
/* Operands for reductions and scans whose result is exact in any order, and that result. */
#ifndef CONFORMANCE_REDUCTION_H
#define CONFORMANCE_REDUCTION_H

#include "value.h"

struct reduction {
	int op;
	struct type type;
	uint64_t key;
	int members;
};

void fill_operands(const struct reduction *r, char *source, size_t n, int rank);
void check_operands(const struct reduction *r, const char *source, size_t n, int rank);
void check_reduction(const struct reduction *r, const char *dest, size_t n, int rank);

#endif
