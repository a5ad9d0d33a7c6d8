// SPDX-License-Identifier: MIT
/*
 * Only the first entry of a group can run, and only by the thread that has claimed it. The lock
 * guards the list and the claims, and is not held while steps run.
 */
#include "coll/backlog.h"

#include <pthread.h>
#include <stdlib.h>

#include "coll/outcome.h"
#include "progress/wait.h"

struct entry {
	struct entry *next;
	uint64_t name;
	bool behind; /* another entry of its group */
	bool claimed;
	struct coll coll;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries; /* the oldest first */
static struct bell released;

static THREAD_LOCAL struct entry *starting, *entered;
static THREAD_LOCAL bool driving;

/* Returns @entry if it is now ours to run. */
static struct entry *claim(struct entry *entry)
{
	if (entry->behind || entry->claimed)
		return NULL;
	entry->claimed = true;
	return entry;
}

/* The oldest entry of @group, or of any for NULL */
static struct entry *first_of(const struct group *group)
{
	struct entry *entry = entries;

	while (entry && group && entry->coll.group != group)
		entry = entry->next;
	return entry;
}

static struct entry **link_to(uint64_t name)
{
	struct entry **link = &entries;

	while (*link && (*link)->name != name)
		link = &(*link)->next;
	return link;
}

static void retire(struct entry *entry)
{
	struct group *group = entry->coll.group;
	struct entry *successor;

	outcome_record(entry->coll.call, entry->name, group->error ?: entry->coll.result);
	*link_to(entry->name) = entry->next;
	free(entry);
	successor = first_of(group);
	if (successor)
		successor->behind = false;
	/* Hands the group's state to the next driver, which acquires it in has_backlog(). */
	fetch_add(&group->backlog, -1);
}

static void release(struct entry *entry, bool done)
{
	pthread_mutex_lock(&lock);
	if (done)
		retire(entry);
	else
		entry->claimed = false;
	pthread_mutex_unlock(&lock);
	/* A bell needs a sequentially consistent operation before it, and an unlock is none. */
	full_fence();
	bell_ring(&released);
}

/* Runs steps until one has to wait, or @last has run. */
static void advance(struct entry *entry, coll_step *last)
{
	struct coll *coll = &entry->coll;

	while (*coll->step && !coll->group->error && (*coll->step)(coll))
		if (*coll->step++ == last)
			break;
	release(entry, !*coll->step || coll->group->error);
}

static void finish(struct entry *entry)
{
	PROFILE_SPAN(entry->coll.call, PROFILE_COLLECTIVE, 0);

	profile_uncount();
	driving = true;
	coll_run(&entry->coll, entry->coll.step);
	driving = false;
	release(entry, true);
}

void backlog_begin(const char *call, struct group *group)
{
	starting = self_alloc(call, 1, sizeof(*starting));
	starting->name = name_make(NAME_COLLECTIVE);
	fetch_add(&group->backlog, 1);
}

uint64_t backlog_end(void)
{
	struct entry *entry = starting, **link = &entries;
	uint64_t name = entry->name;

	starting = NULL;
	pthread_mutex_lock(&lock);
	for (; *link; link = &(*link)->next)
		entry->behind |= (*link)->coll.group == entry->coll.group;
	*link = entry;
	entry = claim(entry);
	pthread_mutex_unlock(&lock);
	/* It only arrives. Bulk data moves later, perhaps on another CPU. */
	if (entry)
		advance(entry, step_sync);
	return name;
}

bool backlog_intercept(const struct coll *coll, coll_step *const *steps)
{
	if (starting) {
		PROFILE_SPAN(coll->call, PROFILE_COLLECTIVE, coll->bytes);

		starting->coll = *coll;
		starting->coll.step = steps;
		starting->coll.result = 0;
		return true;
	}
	if (!driving)
		backlog_drain(coll->call, coll->group);
	return false;
}

/* Claims the oldest entry that can run and is later than @name. */
static struct entry *claim_after(uint64_t name)
{
	struct entry *entry;

	pthread_mutex_lock(&lock);
	for (entry = entries; entry && !(entry->name > name && claim(entry));)
		entry = entry->next;
	pthread_mutex_unlock(&lock);
	return entry;
}

/* The name of the latest entry of @group, or of any for NULL; 0 if there is none. */
static uint64_t last_of(const struct group *group)
{
	uint64_t name = 0;

	pthread_mutex_lock(&lock);
	for (const struct entry *entry = entries; entry; entry = entry->next)
		if (!group || entry->coll.group == group)
			name = entry->name;
	pthread_mutex_unlock(&lock);
	return name;
}

bool backlog_poll(void)
{
	struct entry *entry;
	uint64_t name = 0;

	while ((entry = claim_after(name))) {
		name = entry->name;
		advance(entry, NULL);
	}
	return last_of(NULL);
}

/* Whether @name is not done. If so, tries to claim the entry that holds it up, or else itself. */
static bool is_open(uint64_t name, struct entry **claimed)
{
	const struct entry *entry;

	pthread_mutex_lock(&lock);
	entry = *link_to(name);
	if (entry && claimed)
		*claimed = claim(first_of(entry->coll.group));
	pthread_mutex_unlock(&lock);
	return entry;
}

bool backlog_test(uint64_t name)
{
	backlog_poll();
	return !is_open(name, NULL);
}

/* The wait here is for another of our threads. That for the other members is in coll_run(). */
static struct entry *claim_for(const char *call, uint64_t name)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_ENGINE, WAIT_YIELD };
	struct entry *entry = NULL;
	struct waiter waiter;

	wait_begin(&waiter, &kind, call, &released, NULL);
	while (is_open(name, &entry) && !entry)
		wait_pause(&waiter);
	wait_end(&waiter);
	return entry;
}

void backlog_wait(const char *call, uint64_t name)
{
	struct entry *entry;

	while ((entry = claim_for(call, name)))
		finish(entry);
}

void backlog_drain(const char *call, const struct group *group)
{
	uint64_t name;

	while ((name = last_of(group)))
		backlog_wait(call, name);
}

void backlog_abandon(const char *call)
{
	struct entry *entry;
	uint64_t name;

	while ((name = last_of(NULL))) {
		while ((entry = claim_for(call, name))) {
			/* Also for those behind it, which a stream may yet come to. */
			entry->coll.group->error = SHMEMX_ERR_PE_FAILED;
			release(entry, true);
		}
	}
}

/* The entry has no steps, and is born claimed so that nobody looks for them. */
uint64_t backlog_reserve(const char *call, struct group *group)
{
	backlog_begin(call, group);
	starting->coll.call = call;
	starting->coll.group = group;
	starting->claimed = true;
	return backlog_end();
}

void backlog_enter(const char *call, const struct group *group, uint64_t name)
{
	for (;;) {
		uint64_t first;

		pthread_mutex_lock(&lock);
		entered = first_of(group);
		first = entered->name;
		pthread_mutex_unlock(&lock);
		if (first == name)
			break;
		backlog_wait(call, first);
	}
	driving = true;
}

int backlog_leave(void)
{
	uint64_t name = entered->name;

	driving = false;
	release(entered, true);
	return outcome_take(name);
}
