/* SPDX-License-Identifier: MIT */
/*
 * A group whose members are on several hosts. On each, the member of lowest rank leads: the others
 * meet it through memory, and it meets the other leaders through the network.
 */
#ifndef SHMEMDEV_SPREAD_H
#define SHMEMDEV_SPREAD_H

#include "coll/coll.h"

/* Ranks in rising order, and which of them is ours or our host's */
struct rank_list {
	int count, ours;
	int *ranks;
};

struct hierarchy {
	struct rank_list leaders, neighbours;
	/* An active set's is kept for its next call. */
	struct hierarchy *next;
	int start, size;
	size_t step;
};

/* NULL if all members are on one host. The caller frees it. */
struct hierarchy *hierarchy_plan(const char *call, const struct group *group);
/* The same for an active set, to be freed by spreads_close(). */
struct hierarchy *hierarchy_of_set(const char *call, const struct group *group);
void spreads_close(void);

static inline int hierarchy_leader(const struct hierarchy *hierarchy)
{
	return hierarchy->neighbours.ranks[0];
}

static inline bool hierarchy_leads(const struct hierarchy *hierarchy)
{
	return !hierarchy->neighbours.ours;
}

/* These reach the @note of any member. One that is set arrives by the next synchronisation. */
void hierarchy_get_notes(struct coll *coll, uint64_t *notes);
void hierarchy_set_note(struct coll *coll, int rank, uint64_t value);

#endif
