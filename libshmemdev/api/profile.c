// SPDX-License-Identifier: MIT
/* The profiler's counters and regions. */
#include "api/api.h"

static void sum_up(struct shmemx_counters *sum)
{
	uint64_t calls[PROFILE_KINDS] = { 0 }, bytes[PROFILE_KINDS] = { 0 };

	for (int i = 0; i < PROFILE_ROUTINES; i++) {
		struct profile_entry *entry = &main_job.profiler->record->entries[i];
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

	running_job(__func__);
	if (!counters || counters->size < sizeof(sum))
		api_fail(__func__,
			 "set the size in the structure to sizeof(struct shmemx_counters)");
	sum.size = counters->size;
	if (main_job.profiler)
		sum_up(&sum);
	*counters = sum;
	return main_job.profiler ? 0 : -1;
}

void shmemx_region_begin(const char *label)
{
	running_job(__func__);
	if (!label)
		api_fail(__func__, "the label is NULL");
	if (main_job.profiler)
		api_result(profile_region_begin(&main_job, __func__, label));
}

void shmemx_region_end(void)
{
	running_job(__func__);
	if (main_job.profiler)
		api_result(profile_region_end(&main_job, __func__));
}
