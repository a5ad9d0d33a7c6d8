/* SPDX-License-Identifier: MIT */
/* Puts, gets and additions of elements at listed places. */
#ifndef SHMEMDEV_ROUTE_INDEXED_H
#define SHMEMDEV_ROUTE_INDEXED_H

#include "base/copy.h"
#include "route/ctx.h"

/* Element i of @local goes to, or comes from, element @indices[i] of @table. */
struct indexed {
	enum op_kind kind; /* OP_PUT, OP_GET or OP_ADD */
	const char *call;
	char *table; /* symmetric */
	char *local;
	const long *indices;
	size_t count, element;
	const int *pes; /* in the context's team */
	bool one_pe; /* or else there is one for each element */
};

/* A get is complete when this returns. Returns what route_slow() does. */
int indexed_do(struct ctx *ctx, const struct indexed *op);

#endif
