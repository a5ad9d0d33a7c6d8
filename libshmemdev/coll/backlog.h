/* SPDX-License-Identifier: MIT */
/*
 * Collectives that were started and are not done. Any collective can be one, with no code of its
 * own: between backlog_begin() and backlog_end(), coll_run() leaves its steps here. So all that
 * the steps need must be in the struct coll itself.
 */
#ifndef SHMEMDEV_BACKLOG_H
#define SHMEMDEV_BACKLOG_H

#include "coll/coll.h"

ALWAYS_INLINE bool has_backlog(const struct group *group)
{
	/* Pairs with the update in retire(). */
	return unlikely(load_acquire(&group->backlog));
}

void backlog_begin(const char *call, struct group *group);
/* Returns the name of the collective that was called since. */
uint64_t backlog_end(void);

/*
 * For the drivers, when a group has a backlog. Returns true if it has taken the collective over;
 * otherwise all earlier ones are done, and the caller runs it.
 */
COLD bool backlog_intercept(const struct coll *coll, coll_step *const *steps);

/* Waits for the collectives of @group, or with NULL for all. */
void backlog_drain(const char *call, const struct group *group);

/* In a recovery: fails all, since the other members are about to forget them. */
void backlog_abandon(const char *call);

/*
 * Keeps a place in the group's order for a collective that a stream will come to. Its thread runs
 * it between backlog_enter() and backlog_leave(), which returns its error.
 */
uint64_t backlog_reserve(const char *call, struct group *group);
void backlog_enter(const char *call, const struct group *group, uint64_t name);
int backlog_leave(void);

/* Advances all without waiting. Returns whether any are left. */
bool backlog_poll(void);
bool backlog_test(uint64_t name);
void backlog_wait(const char *call, uint64_t name);

#endif
