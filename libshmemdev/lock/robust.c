// SPDX-License-Identifier: MIT
#include "lock/robust.h"

#include "job/death.h"
#include "route/peer.h"
#include "status/report.h"

/* Whether a living PE has waited for the lock since before @since. */
static bool has_older_claim(uint64_t object, uint64_t since)
{
	struct shmemdev_status_wait wait;

	for (int pe = 0; pe < self.npes; pe++)
		for (int slot = 0; slot < SHMEMDEV_STATUS_WAITS && !death_of(pe); slot++)
			if (report_read_wait(&self.job, pe, slot, &wait) &&
			    wait.kind == SHMEMDEV_WAIT_LOCK && wait.object == object &&
			    wait.since < since)
				return true;
	return false;
}

/* What a dead holder guarded may be half changed. A caller that can be told is not given the lock. */
static bool try(const char *call, uint64_t *word, uint64_t object, uint64_t since, bool can_be_told)
{
	uint64_t seen = load_ordered(word);
	int holder = seen <= (uint64_t)self.npes ? (int)seen - 1 : self.rank;
	bool surprise = seen && !death_is_settled(holder);

	if ((seen && !death_of(holder)) || (surprise && can_be_told) ||
	    has_older_claim(object, since) ||
	    !compare_exchange(word, &seen, (uint64_t)self.rank + 1))
		return false;
	if (surprise)
		self_warn(call, "PE %d died with the lock at %p, which this PE now takes", holder,
			  symmetric_address(object));
	return true;
}

bool robust_try(const char *call, uint64_t *word, uint64_t object)
{
	return try(call, word, object, UINT64_MAX, false);
}

int robust_acquire(struct waiter *waiter, uint64_t *word, uint64_t object, const uint64_t *deadline)
{
	int err = 0;

	while (!err && !try(waiter->call, word, object,
			    waiter->record ? waiter->record->since : UINT64_MAX, deadline)) {
		wait_publish(waiter);
		if (deadline)
			err = wait_pause_until(waiter, *deadline);
		else
			wait_pause(waiter);
	}
	return err;
}

bool robust_release(uint64_t *word)
{
	return exchange(word, 0);
}
