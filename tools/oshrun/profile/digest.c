// SPDX-License-Identifier: MIT
#include "digest.h"

#include <stdlib.h>
#include <string.h>

#include "../util.h"
#include "base/clock.h"
#include "base/text.h"

#define MOST_SITES 1024
#define NAMED_SITES (4 * DIGEST_SITES)
#define STRAGGLER_PERCENT 5

static void add_entry(struct digest *digest, const struct profile_entry *entry)
{
	struct entry_digest *to = digest->entries, *end = to + digest->nr_entries;
	bool region = entry->kind == PROFILE_REGION;
	char name[DIGEST_NAME_BYTES];

	printable(name, sizeof(name), entry->name, sizeof(entry->name));
	while (to < end &&
	       (strcmp(to->name, name) != 0 || (to->sum.kind == PROFILE_REGION) != region))
		to++;
	if (to == digest->entries + DIGEST_ENTRIES)
		return;
	digest->nr_entries += to == end;
	memcpy(to->name, name, sizeof(name));
	to->sum.kind = entry->kind;
	to->sum.calls += entry->calls;
	to->sum.small_calls += entry->small_calls;
	to->sum.bytes += entry->bytes;
	to->sum.time += entry->time;
	to->sum.stalled += entry->stalled;
	for (int i = 0; i < PROFILE_BUCKETS; i++)
		to->sum.histogram[i] += entry->histogram[i];
}

static const char *file_of(const struct profile *record, const struct profile_site *site, int frame)
{
	return record->files[site->files[frame] % PROFILE_FILES];
}

static bool is_same_stack(const struct site *known, const struct profile *record,
			  const struct profile_site *site)
{
	if (known->depth != min_u64(site->depth, SITE_DEPTH))
		return false;
	for (int i = (int)known->depth - 1; i >= 0; i--)
		if (known->frames[i].offset != site->offsets[i] ||
		    strncmp(known->frames[i].path, file_of(record, site, i), SITE_PATH_BYTES - 1) !=
			    0)
			return false;
	return true;
}

static void add_site(struct digest *digest, const struct profile *record,
		     const struct profile_site *site)
{
	struct site_digest *to = digest->sites, *end = to + digest->nr_sites;
	char routine[DIGEST_NAME_BYTES];

	printable(routine, sizeof(routine), record->entries[site->entry % PROFILE_ROUTINES].name,
		  PROFILE_NAME_BYTES);
	while (to < end &&
	       (!is_same_stack(&to->site, record, site) || strcmp(to->routine, routine) != 0))
		to++;
	if (to == digest->sites + MOST_SITES)
		return;
	to->time += site->time;
	if (to < end)
		return;
	digest->nr_sites++;
	memcpy(to->routine, routine, sizeof(routine));
	to->site.depth = (uint32_t)min_u64(site->depth, SITE_DEPTH);
	to->site.gap = site->gap;
	for (int i = 0; i < (int)to->site.depth; i++) {
		to->site.frames[i].offset = site->offsets[i];
		to->site.frames[i].in_executable = !site->files[i];
		memcpy(to->site.frames[i].path, file_of(record, site, i), SITE_PATH_BYTES - 1);
	}
}

static void add_links(struct digest *digest, int pe, const struct profile *record)
{
	uint32_t node = PART_AT(&digest->job->head->records[pe].locality, SHMEMX_LEVEL_NUMA);

	for (int other = 0; other < digest->npes; other++) {
		uint32_t other_node =
			PART_AT(&digest->job->head->records[other].locality, SHMEMX_LEVEL_NUMA);
		const struct profile_link *link = &record->links[other];

		digest->pes[other].waited_for += link->waited;
		digest->pes[pe].bytes += link->bytes;
		if (node && other_node && node != other_node)
			digest->remote_bytes += link->bytes;
	}
}

static void add_machine(struct digest *digest, const struct profile *record)
{
	digest->knows_queued |= record->knows_queued;
	digest->many_hosts |= record->hosts > 1;
	if (!record->cpus || (digest->cpus && (uint64_t)record->neighbours * digest->cpus <=
						      (uint64_t)digest->neighbours * record->cpus))
		return;
	digest->cpus = record->cpus;
	digest->neighbours = record->neighbours;
}

static void add_pe(struct digest *digest, int pe, uint64_t now)
{
	const struct profile *record = digest_record(digest, pe);
	struct pe_digest *ours = &digest->pes[pe];

	ours->elapsed = record->elapsed + (record->began ? now - record->began : 0);
	for (int i = 0; i < PROFILE_ROUTINES && *record->entries[i].name; i++) {
		add_entry(digest, &record->entries[i]);
		ours->library += record->entries[i].time;
		ours->stalled += record->entries[i].stalled;
		if (is_small_transfer(&record->entries[i]))
			ours->small += record->entries[i].time;
	}
	for (int i = 0; i < PROFILE_REGIONS && *record->entries[PROFILE_ROUTINES + i].name; i++)
		add_entry(digest, &record->entries[PROFILE_ROUTINES + i]);
	for (int i = 0; i < PROFILE_SITES && record->sites[i].time; i++)
		add_site(digest, record, &record->sites[i]);
	add_links(digest, pe, record);
	add_machine(digest, record);

	/* Threads, and the sampling of small operations, can add up to more than the PE's time. */
	ours->library = min_u64(ours->library, ours->elapsed);
	ours->stalled = min_u64(ours->stalled, ours->library);
	ours->queued = min_u64(record->queued, ours->elapsed);
	digest->total.queued += ours->queued;
	digest->total.elapsed += ours->elapsed;
	digest->total.library += ours->library;
	digest->total.stalled += ours->stalled;
	digest->total.bytes += ours->bytes;
	digest->longest = max_u64(digest->longest, ours->elapsed);
	digest->heap_peak = max_u64(digest->heap_peak, record->heap_peak);
	digest->traced += min_u64(record->events, digest->plan->most_events);
	digest->dropped += less(record->events, digest->plan->most_events);
	digest->unchosen += record->unchosen;
}

uint64_t digest_excess(const struct digest *digest, int pe)
{
	uint64_t excess = 0;

	for (int other = 0; other < digest->npes; other++)
		excess += less(digest->pes[other].stalled, digest->pes[pe].stalled);
	return excess;
}

/* A PE that is late because it waited itself only passes the delay on, so its stalls count against. */
static int most_awaited(const struct digest *digest)
{
	double worst = (double)digest->longest / 10;
	int found = -1;

	for (int pe = 0; pe < digest->npes; pe++) {
		const struct pe_digest *ours = &digest->pes[pe];
		double own_fault = (double)less(ours->waited_for, ours->stalled) *
				   (1 - percent(ours->stalled, ours->elapsed) / 100);

		if (own_fault > worst) {
			worst = own_fault;
			found = pe;
		}
	}
	return found;
}

static int least_stalled(const struct digest *digest)
{
	int found = -1;

	for (int pe = 0; pe < digest->npes; pe++)
		if (digest->pes[pe].elapsed &&
		    (found < 0 || digest->pes[pe].stalled < digest->pes[found].stalled))
			found = pe;
	return found;
}

/* No PE sees who came last on another host, but the PE that is always last never waits. */
static void find_straggler(struct digest *digest)
{
	int pe = digest->many_hosts ? least_stalled(digest) : most_awaited(digest);
	uint64_t imbalance;

	digest->straggler = -1;
	if (pe < 0 || digest->longest < DIGEST_SHORTEST_RUN)
		return;
	/* While it had no CPU, each of the others may have waited through no fault of its work. */
	imbalance = less(digest_excess(digest, pe),
			 digest->pes[pe].queued * (uint64_t)(digest->npes - 1));
	if (percent(imbalance, digest->total.elapsed) < STRAGGLER_PERCENT)
		return;
	digest->straggler = pe;
	digest->imbalance = imbalance;
}

static int longer_first(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

static int entries_by_time(const void *a, const void *b)
{
	return longer_first(((const struct entry_digest *)a)->sum.time,
			    ((const struct entry_digest *)b)->sum.time);
}

static int sites_by_time(const void *a, const void *b)
{
	return longer_first(((const struct site_digest *)a)->time,
			    ((const struct site_digest *)b)->time);
}

/* A compiler can make many calls of one line, so sites that read the same become one. */
static void name_sites(struct digest *digest)
{
	int count = (int)min_u64(digest->nr_sites, NAMED_SITES), kept = 0;
	struct site *sites = allocate(count, sizeof(*sites));
	struct site_words words[NAMED_SITES];

	qsort(digest->sites, digest->nr_sites, sizeof(*digest->sites), sites_by_time);
	for (int i = 0; i < count; i++)
		sites[i] = digest->sites[i].site;
	site_words_of(sites, count, words);
	free(sites);
	for (int i = 0; i < count; i++) {
		struct site_digest *site = &digest->sites[i], *same = digest->sites;

		printable(site->place.text, sizeof(words[i].text), words[i].text,
			  sizeof(words[i].text));
		while (same < digest->sites + kept &&
		       (strcmp(same->place.text, site->place.text) != 0 ||
			strcmp(same->routine, site->routine) != 0))
			same++;
		if (same < digest->sites + kept)
			same->time += site->time;
		else
			memmove(&digest->sites[kept++], site, sizeof(*site));
	}
	qsort(digest->sites, kept, sizeof(*digest->sites), sites_by_time);
	digest->nr_sites = (int)min_u64(kept, DIGEST_SITES);
}

void digest_make(struct digest *digest, const struct jobfile *job, const struct profile_plan *plan,
		 char *records, char **command)
{
	char text[sizeof(digest->command)] = "";
	uint64_t now = clock_now();

	*digest = (struct digest){
		.job = job,
		.plan = plan,
		.records = records,
		.npes = job->npes,
		.pes = allocate(job->npes, sizeof(*digest->pes)),
		.entries = allocate(DIGEST_ENTRIES, sizeof(*digest->entries)),
		.sites = allocate(MOST_SITES, sizeof(*digest->sites)),
	};
	for (; *command; command++)
		append(text, sizeof(text), "%s%s", *text ? " " : "", *command);
	printable(digest->command, sizeof(digest->command), text, sizeof(text));
	for (int pe = 0; pe < job->npes; pe++)
		add_pe(digest, pe, now);
	find_straggler(digest);
	qsort(digest->entries, digest->nr_entries, sizeof(*digest->entries), entries_by_time);
	name_sites(digest);
}

void digest_free(struct digest *digest)
{
	free(digest->pes);
	free(digest->entries);
	free(digest->sites);
}

uint64_t digest_quantile(const struct profile_entry *entry, double share)
{
	uint64_t all = 0, seen = 0;

	for (int i = 0; i < PROFILE_BUCKETS; i++)
		all += entry->histogram[i];
	for (int i = 0; all && i < PROFILE_BUCKETS; i++) {
		seen += entry->histogram[i];
		if ((double)seen >= share * (double)all)
			return UINT64_C(2) << i;
	}
	return 0;
}
