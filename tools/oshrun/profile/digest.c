// SPDX-License-Identifier: MIT
#include "digest.h"

#include <stdlib.h>
#include <string.h>

#include "../util.h"
#include "base/clock.h"
#include "base/text.h"

#define MOST_SITES 1024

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

static void add_site(struct digest *digest, const struct profile *record,
		     const struct profile_site *site)
{
	struct site_digest *to = digest->sites, *end = to + digest->nr_sites;
	const char *path = record->files[site->file % PROFILE_FILES];

	while (to < end &&
	       (to->offset != site->offset || strncmp(to->path, path, sizeof(to->path) - 1) != 0))
		to++;
	if (to == digest->sites + MOST_SITES)
		return;
	digest->nr_sites += to == end;
	memcpy(to->path, path, sizeof(to->path) - 1);
	printable(to->routine, sizeof(to->routine),
		  record->entries[site->entry % PROFILE_ROUTINES].name, PROFILE_NAME_BYTES);
	to->offset = site->offset;
	to->time += site->time;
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

static void add_pe(struct digest *digest, int pe, uint64_t now)
{
	const struct profile *record = digest_record(digest, pe);
	struct pe_digest *ours = &digest->pes[pe];

	ours->elapsed = record->elapsed + (record->began ? now - record->began : 0);
	for (int i = 0; i < PROFILE_ROUTINES && *record->entries[i].name; i++) {
		add_entry(digest, &record->entries[i]);
		ours->library += record->entries[i].time;
		ours->stalled += record->entries[i].stalled;
	}
	for (int i = 0; i < PROFILE_REGIONS && *record->entries[PROFILE_ROUTINES + i].name; i++)
		add_entry(digest, &record->entries[PROFILE_ROUTINES + i]);
	for (int i = 0; i < PROFILE_SITES && record->sites[i].time; i++)
		add_site(digest, record, &record->sites[i]);
	add_links(digest, pe, record);

	/* Threads, and the sampling of small operations, can add up to more than the PE's time. */
	ours->library = min_u64(ours->library, ours->elapsed);
	ours->stalled = min_u64(ours->stalled, ours->library);
	digest->total.elapsed += ours->elapsed;
	digest->total.library += ours->library;
	digest->total.stalled += ours->stalled;
	digest->total.bytes += ours->bytes;
	digest->longest = max_u64(digest->longest, ours->elapsed);
	digest->heap_peak = max_u64(digest->heap_peak, record->heap_peak);
	digest->dropped += record->events - min_u64(record->events, digest->plan->most_events);
}

/* A PE that is late because it waited itself only passes the delay on, so its stalls count against. */
static int find_straggler(const struct digest *digest)
{
	uint64_t worst = digest->longest / 10;
	int straggler = -1;

	for (int pe = 0; pe < digest->npes; pe++) {
		const struct pe_digest *ours = &digest->pes[pe];
		uint64_t own_fault = ours->waited_for - min_u64(ours->waited_for, ours->stalled);

		if (own_fault > worst) {
			worst = own_fault;
			straggler = pe;
		}
	}
	return straggler;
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

/* Names @first and all later sites in its file. */
static void name_sites(struct site_digest *first, const struct site_digest *end)
{
	struct site_words words[DIGEST_SITES];
	struct site_digest *sites[DIGEST_SITES];
	uint64_t offsets[DIGEST_SITES];
	int count = 0;

	for (struct site_digest *site = first; site < end; site++) {
		if (strcmp(site->path, first->path) != 0)
			continue;
		sites[count] = site;
		offsets[count++] = site->offset;
	}
	site_words_in(first->path, offsets, count, words);
	for (int i = 0; i < count; i++)
		printable(sites[i]->place.text, sizeof(words[i].text), words[i].text,
			  sizeof(words[i].text));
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
	digest->straggler = find_straggler(digest);
	qsort(digest->entries, digest->nr_entries, sizeof(*digest->entries), entries_by_time);
	qsort(digest->sites, digest->nr_sites, sizeof(*digest->sites), sites_by_time);
	digest->nr_sites = (int)min_u64(digest->nr_sites, DIGEST_SITES);
	for (int i = 0; i < digest->nr_sites; i++)
		if (!*digest->sites[i].place.text)
			name_sites(&digest->sites[i], digest->sites + digest->nr_sites);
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
