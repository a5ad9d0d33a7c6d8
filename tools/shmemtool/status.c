// SPDX-License-Identifier: MIT
#include "status.h"

#include <string.h>

#include "base/clock.h"
#include "base/futex.h"
#include "base/text.h"
#include "status/hang.h"
#include "status/report.h"

const char *const distance_names[] = {
	[SHMEMX_LEVEL_SELF] = "LOC",
	[SHMEMX_LEVEL_CACHE] = "CACHE",
	[SHMEMX_LEVEL_NUMA] = "NUMA",
	[REACH_ALL] = "SYS",
};

/* Finding whom a wait is for takes a look at every PE, and neighbours mostly share theirs. */
struct blame {
	bool known;
	struct shmemdev_status_wait wait;
	char text[256];
};

static const char *blame_for(const struct jobfile *file, const struct shmemdev_status_wait *wait,
			     struct blame *last)
{
	if (!last->known || wait->kind != last->wait.kind || wait->object != last->wait.object ||
	    wait->turn != last->wait.turn ||
	    memcmp(wait->members, last->wait.members, sizeof(wait->members)) != 0) {
		*last = (struct blame){ true, *wait };
		hang_blame(file, wait, last->text, sizeof(last->text));
	}
	return last->text + strspn(last->text, "; ");
}

static void add_waits(json_object *pe, const struct jobfile *file, int rank, struct blame *last)
{
	json_object *waits = put(pe, "waits", new_list());
	struct shmemdev_status_wait record;
	uint64_t now = clock_now();

	for_each_wait(file, rank, &record) {
		const char *blame;
		json_object *wait;

		wait = push(waits, new_object());
		put_text(wait, "call", "%s", record.call);
		if (*record.detail)
			put_text(wait, "detail", "%s", record.detail + strspn(record.detail, " "));
		put_number(wait, "waited_ns", now - min_u64(record.since, now));
		blame = blame_for(file, &record, last);
		if (*blame)
			put_text(wait, "cause", "%s", blame);
	}
}

static const char *state_of(const struct shmemdev_status_pe *status)
{
	static const char *const names[] = {
		[SHMEMDEV_PE_ABSENT] = "absent",
		[SHMEMDEV_PE_STARTING] = "starting",
		[SHMEMDEV_PE_RUNNING] = "running",
		[SHMEMDEV_PE_FINALIZED] = "finalized",
	};

	if (status->death || life_has_died(status->life))
		return "dead";
	return status->state < ARRAY_SIZE(names) ? names[status->state] : "unknown";
}

static void put_share(json_object *pe, const char *key, uint64_t part, uint64_t whole)
{
	if (whole)
		put_number(pe, key,
			   (uint64_t)(100.0 * (double)min_u64(part, whole) / (double)whole + 0.5));
}

static void add_heap(json_object *pe, const struct shmemdev_status_pe *status)
{
	uint64_t holes = status->heap_span - min_u64(status->heap_used, status->heap_span);

	if (!get(pe, "heap_pinned"))
		put_number(pe, "heap_pinned", status->heap_pinned);
	put_number(pe, "heap_used", status->heap_used);
	put_number(pe, "heap_span", status->heap_span);
	put_number(pe, "heap_committed", status->heap_committed);
	put_number(pe, "heap_huge", status->heap_huge);
	put_number(pe, "heap_local", status->heap_local);
	put_share(pe, "fragmented_percent", holes, status->heap_span);
	put_share(pe, "pinned_percent", get_number(pe, "heap_pinned"), status->heap_committed);
	put_share(pe, "huge_percent", status->heap_huge, status->heap_committed);
	put_share(pe, "local_percent", status->heap_local, status->heap_committed);
	put_number(pe, "engine_bytes", status->engine_bytes);
}

static void add_routing(json_object *job, const struct shmemdev_status *status)
{
	put_text(job, "reach", "%s", distance_names[min_u64(status->reach, REACH_ALL)]);
	if (status->offload_bytes <= INT64_MAX)
		put_number(job, "offload_bytes", status->offload_bytes);
}

static const struct shmemdev_status_pe *first_here(const struct jobfile *file)
{
	int record = 0;

	while (record + 1 < file->records &&
	       file->head->records[record].status.state == SHMEMDEV_PE_ELSEWHERE)
		record++;
	return &file->head->records[record].status;
}

void status_add(json_object *job, const struct jobfile *file)
{
	const struct shmemdev_status_pe *first = first_here(file);
	struct blame last = { 0 };
	size_t local_rank = 0;

	if (!get(job, "heap_size") && first->heap_size)
		put_number(job, "heap_size", first->heap_size);
	/* It publishes the routes on its way to this state. */
	if (first->state == SHMEMDEV_PE_RUNNING)
		add_routing(job, &file->head->status);
	for (int record = 0; record < file->records; record++) {
		const struct shmemdev_status_pe *status = &file->head->records[record].status;
		json_object *pe = item_at(get(job, "pes"), local_rank);
		int rank = jobfile_rank(file, record);

		/* The module numbers the PEs of this host from 0. */
		if (status->state == SHMEMDEV_PE_ELSEWHERE || !pe)
			continue;
		local_rank++;
		put_number(pe, "rank", (uint64_t)rank);
		if (!has_text(pe, "state", "dead"))
			put_text(pe, "state", "%s", state_of(status));
		if (status->state != SHMEMDEV_PE_ABSENT)
			add_heap(pe, status);
		if (!has_text(pe, "state", "starting") && !has_text(pe, "state", "running"))
			continue;
		if (!get(pe, "pid") && status->pid)
			put_number(pe, "pid", status->pid);
		add_waits(pe, file, rank, &last);
	}
}

static void add_line(void *report, const char *line)
{
	push(report, new_text(line));
}

void status_add_report(json_object *job, const struct jobfile *file)
{
	hang_report(file, add_line, put(job, "report", new_list()));
}
