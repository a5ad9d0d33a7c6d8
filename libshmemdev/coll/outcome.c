// SPDX-License-Identifier: MIT
#include "coll/outcome.h"

#include <pthread.h>
#include <stdlib.h>

#include "job/self.h"

struct failure {
	struct failure *next;
	uint64_t name;
	int error;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct failure *failures;
static uint64_t names_made;

uint64_t name_make(uint64_t high)
{
	return high | fetch_add(&names_made, 1);
}

bool name_was_made(uint64_t name)
{
	return name % ((uint64_t)1 << NAME_SERIAL_BITS) < load_relaxed(&names_made);
}

void outcome_record(const char *call, uint64_t name, int error)
{
	struct failure *failure;

	if (!error)
		return;
	failure = self_alloc(call, 1, sizeof(*failure));
	pthread_mutex_lock(&lock);
	*failure = (struct failure){ failures, name, error };
	failures = failure;
	pthread_mutex_unlock(&lock);
}

int outcome_take(uint64_t name)
{
	struct failure **link = &failures, *found;
	int error = 0;

	pthread_mutex_lock(&lock);
	while (*link && (*link)->name != name)
		link = &(*link)->next;
	found = *link;
	if (found) {
		error = found->error;
		*link = found->next;
	}
	pthread_mutex_unlock(&lock);
	free(found);
	return error;
}

void outcomes_close(void)
{
	while (failures)
		outcome_take(failures->name);
}
