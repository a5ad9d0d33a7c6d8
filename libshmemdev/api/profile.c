// SPDX-License-Identifier: MIT
/* The profiler's counters and regions. */
#include "profile/profile.h"
#include "api/api.h"

static void sum_up(struct shmemx_counters *sum)
{
	uint64_t calls[PROFILE_KINDS] = { 0 }, bytes[PROFILE_KINDS] = { 0 };

	for (int i = 0; i < PROFILE_ROUTINES; i++) {
		struct profile_entry *entry = &profile->entries[i];
		uint64_t kind = load_relaxed(&entry->kind) % PROFILE_KINDS;

		calls[kind] += load_relaxed(&entry->calls);
		bytes[kind] += load_relaxed(&entry->bytes);
		sum->library_ns += load_relaxed(&entry->time);
		sum->stalled_ns += load_relaxed(&entry->stalled);
	}
	sum->puts = calls[PROFILE_PUT];
	sum->put_bytes = bytes[PROFILE_PUT];
	sum->gets = calls[PROFILE_GET];
	sum->get_bytes = bytes[PROFILE_GET];
	sum->atomics = calls[PROFILE_ATOMIC];
	sum->collectives = calls[PROFILE_COLLECTIVE];
}

int shmemx_counters_get(struct shmemx_counters *counters)
{
	struct shmemx_counters sum = { 0 };

	self_require_running(__func__);
	if (!counters || counters->size < sizeof(sum))
		self_fail(__func__,
			  "set the size in the structure to sizeof(struct shmemx_counters)");
	sum.size = counters->size;
	if (profile)
		sum_up(&sum);
	*counters = sum;
	return profile ? 0 : -1;
}

void shmemx_region_begin(const char *label)
{
	self_require_running(__func__);
	if (!label)
		self_fail(__func__, "the label is NULL");
	if (profile)
		profile_region_begin(__func__, label);
}

void shmemx_region_end(void)
{
	self_require_running(__func__);
	if (profile)
		profile_region_end(__func__);
}
