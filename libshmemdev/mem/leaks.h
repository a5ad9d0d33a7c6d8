/* SPDX-License-Identifier: MIT */
/* Checked mode's report of the allocations that were never freed, with each finding said once. */
#ifndef SHMEMDEV_MEM_LEAKS_H
#define SHMEMDEV_MEM_LEAKS_H

#include "base/site.h"
#include "job/job.h"

struct leak {
	struct site_stack stack;
	const char *place; /* the stack in words, once it has been named */
	size_t blocks, bytes;
};

/* It starts as zeros. */
struct leaks {
	struct leak *each; /* one for each stack */
	int count;
	struct leak others; /* what found no room there */
};

void leaks_add(struct leaks *leaks, const struct site_stack *stack, size_t bytes);

/* Prints the largest first, and frees what @leaks holds. */
void leaks_report(struct leaks *leaks, const struct job *job, const char *call);

#endif
