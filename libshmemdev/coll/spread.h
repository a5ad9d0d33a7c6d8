/* SPDX-License-Identifier: MIT */
/*
 * A group whose members are on several hosts. On each, the member of lowest rank leads: the others
 * meet it through memory, and it meets the other leaders through the network.
 */
#ifndef SHMEMDEV_SPREAD_H
#define SHMEMDEV_SPREAD_H

#include "coll/coll.h"

/* Ranks in rising order, and which of them is ours or our host's */
struct circle {
	int count, ours;
	int *ranks;
};

struct spread {
	struct circle leaders, neighbours;
	/* An active set's is kept for its next call. */
	struct spread *next;
	int start, size;
	size_t step;
};

/* NULL if all members are on one host. The caller frees it. */
struct spread *spread_plan(const char *call, const struct group *group);
/* The same for an active set, to be freed by spreads_close(). */
struct spread *spread_of_set(const char *call, const struct group *group);
void spreads_close(void);

static inline int spread_leader(const struct spread *spread)
{
	return spread->neighbours.ranks[0];
}

static inline bool spread_leads(const struct spread *spread)
{
	return !spread->neighbours.ours;
}

/* These reach the @note of any member. One that is set arrives by the next synchronisation. */
void spread_get_notes(struct coll *coll, uint64_t *notes);
void spread_set_note(struct coll *coll, int rank, uint64_t value);

#endif
