/* SPDX-License-Identifier: MIT */
/* The model of every collective that moves data, on a team or on an active set. */
#ifndef CONFORMANCE_COLLECTIVE_H
#define CONFORMANCE_COLLECTIVE_H

#include "group.h"
#include "routine.h"

enum {
	BROADCAST,
	COLLECT,
	FCOLLECT,
	ALLTOALL,
	ALLTOALLS,
	/* From here on, elements are combined. */
	AND,
	OR,
	XOR,
	MAX,
	MIN,
	SUM,
	PROD,
	INSCAN,
	EXSCAN,
	OPERATION = 15,
	ACTIVE_SET = 16,
};

struct call {
	shmem_team_t team;
	int start, log_stride, size;
	long *psync;
	void *work;
	void *dest;
	const void *source;
	size_t n;
	int root;
	ptrdiff_t dst, sst;
	int result;
};

struct step {
	const struct routine *routine;
	struct call call;
	uint64_t key;
	size_t n;
	bool in_place;
	char *dest, *source;
	size_t dest_bytes, source_bytes;
};

/*
 * Collectives that are issued back to back, each on its own buffers and pSync. Each result is
 * checked, and its source spoilt, the moment the call returns.
 */
struct batch {
	const struct group *group;
	struct space space;
	size_t space_bytes, used;
	uint64_t random;
	size_t count;
	struct step steps[64];
};

/* Every member gives the same arguments to these, in the same order. */
void batch_begin(struct batch *batch, const struct group *group, const struct space *space,
		 uint64_t key);
/* Confines the batch to one of @parts of its space, so that others can run beside it. */
void batch_share_space(struct batch *batch, int part, int parts);
/* @n shrinks to what fits. @in_place applies to reductions, scans and team broadcasts. */
void batch_add(struct batch *batch, const struct routine *routine, size_t n, bool in_place);
void batch_add_at_random(struct batch *batch, const struct routine *routine, int max_log_bytes);
void batch_run(struct batch *batch);

const struct routine *routine_named(const char *name);

#endif
