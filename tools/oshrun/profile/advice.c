// SPDX-License-Identifier: MIT
/* What follows from a profile's numbers. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "write.h"

#define MANY_CALLS 10000
#define NOTABLE_PERCENT 2
#define NOTABLE_BYTES (64 * MIB)
/* A batch holds transfers up to this size. It pays for runs so long, in heaps beyond the cache. */
#define BATCH_BYTES 32
#define BATCH_RUN 16
#define BATCH_HEAP (2 * MIB)

#define tell(advice, ...) \
	append((advice)->lines[(advice)->count++], sizeof((advice)->lines[0]), __VA_ARGS__)

static void on_imbalance(struct advice *advice, const struct digest *digest)
{
	if (digest->straggler < 0)
		return;
	tell(advice,
	     "PE %d is the straggler: the others waited %s for it in all. Give it less work, or see what else uses its CPU.",
	     digest->straggler, time_words(digest->pes[digest->straggler].waited_for).text);
}

static const char *hottest_place(const struct digest *digest, const char *routine)
{
	for (int i = 0; i < digest->nr_sites; i++)
		if (!strcmp(digest->sites[i].routine, routine))
			return digest->sites[i].place.text;
	return NULL;
}

/* The PEs' time at work, less the straggler's excess, which would hide every other cost. */
static uint64_t balanced_work(const struct digest *digest)
{
	uint64_t working = digest->total.elapsed - digest->total.stalled, excess;

	if (digest->straggler < 0 || digest->npes < 2)
		return working;
	excess = digest->pes[digest->straggler].waited_for / (uint64_t)(digest->npes - 1);
	return excess < working ? working - excess : working;
}

static void on_small_transfers(struct advice *advice, const struct digest *digest)
{
	uint64_t working = balanced_work(digest);

	for (int i = 0; i < digest->nr_entries; i++) {
		const struct entry_digest *entry = &digest->entries[i];
		const char *place = hottest_place(digest, entry->name);
		bool puts = entry->sum.kind == PROFILE_PUT;

		if (entry->sum.kind > PROFILE_GET || entry->sum.small_calls < MANY_CALLS ||
		    entry->sum.small_calls < entry->sum.calls / 2 ||
		    percent(entry->sum.time, working) < NOTABLE_PERCENT)
			continue;
		tell(advice,
		     "Many small %s: %" PRIu64
		     " calls of %s moved %d bytes or less%s%s. Move neighbouring elements in one call%s.",
		     puts ? "puts" : "gets", entry->sum.small_calls, entry->name,
		     PROFILE_SMALL_BYTES, place ? ", most of the time in " : "", place ?: "",
		     puts ? ", and scattered ones in a session with SHMEM_CTX_SESSION_BATCH" : "");
		return;
	}
}

static bool name_has(const struct entry_digest *entry, const char *part)
{
	return strstr(entry->name, part);
}

static bool is_batchable(const struct entry_digest *entry)
{
	/* Among the extensions, additions of floats fetch, and indexed calls prefetch by themselves. */
	if (strncmp(entry->name, "shmem_", 6) != 0)
		return false;
	if (entry->sum.kind == PROFILE_ATOMIC)
		return !name_has(entry, "fetch") && !name_has(entry, "swap") &&
		       !name_has(entry, "_fadd") && !name_has(entry, "_finc");
	if (entry->sum.kind > PROFILE_GET || entry->sum.bytes > BATCH_BYTES * entry->sum.calls)
		return false;
	if (entry->sum.kind == PROFILE_GET)
		return name_has(entry, "_nbi");
	return !name_has(entry, "_signal") && !name_has(entry, "_iput") &&
	       !name_has(entry, "_ibput");
}

/* The profile has no addresses, so it cannot tell how scattered they are. */
static void on_batching(struct advice *advice, const struct digest *digest)
{
	uint64_t calls = 0, time = 0, others = 0;
	const char *dearest = NULL;

	for (int i = 0; i < digest->nr_entries; i++) {
		const struct entry_digest *entry = &digest->entries[i];

		if (is_batchable(entry)) {
			calls += entry->sum.calls;
			time += entry->sum.time;
			dearest = dearest ?: entry->name;
		} else if (entry->sum.kind != PROFILE_REGION) {
			others += entry->sum.calls;
		}
	}
	if (calls < MANY_CALLS || calls / BATCH_RUN < others || digest->heap_peak < BATCH_HEAP ||
	    percent(time, balanced_work(digest)) < NOTABLE_PERCENT)
		return;
	tell(advice,
	     "%" PRIu64
	     " small operations, such as %s, ran with few other calls between them. If their addresses are scattered, try oshrun --batch, which needs no rebuild.",
	     calls, dearest);
}

static void on_numa(struct advice *advice, const struct digest *digest)
{
	double share = percent(digest->remote_bytes, digest->total.bytes);

	if (digest->remote_bytes < NOTABLE_BYTES || share < 25)
		return;
	tell(advice,
	     "%.0f%% of the traffic (%s) crossed NUMA nodes. Put the PEs that exchange the most on one node: see oshrun --map-by.",
	     share, size_words(digest->remote_bytes).text);
}

static void on_heap(struct advice *advice, const struct digest *digest)
{
	uint64_t roomy = round_up(digest->heap_peak + digest->heap_peak / 4, 2 * MIB);

	if (digest->heap_peak)
		tell(advice,
		     "Each heap held %s at most. Where a size must be set, SHMEM_SYMMETRIC_SIZE=%" PRIu64
		     "M leaves a quarter to spare.",
		     size_words(digest->heap_peak).text, roomy / MIB);
}

void advice_make(struct advice *advice, const struct digest *digest)
{
	*advice = (struct advice){ 0 };
	on_imbalance(advice, digest);
	on_small_transfers(advice, digest);
	on_batching(advice, digest);
	on_numa(advice, digest);
	on_heap(advice, digest);
}
