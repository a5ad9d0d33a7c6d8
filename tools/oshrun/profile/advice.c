// SPDX-License-Identifier: MIT
/*
 * What follows from a profile's numbers. Each finding claims the time that mending it would save,
 * and the findings are told in that order. The time in the library that none claims is a finding too.
 */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "write.h"

#define LARGE_PERCENT 10
#define MANY_COLLECTIVES 1000
#define SHORT_COLLECTIVE (50 * USEC)
#define MANY_CALLS 10000
#define NOTABLE_PERCENT 2
#define NOTABLE_BYTES (64 * MIB)
/* A batch holds transfers up to this size. It pays for runs so long, in heaps beyond the cache. */
#define BATCH_BYTES 32
#define BATCH_RUN 16
#define BATCH_HEAP (2 * MIB)

struct analysis {
	const struct digest *digest;
	struct advice *advice;
	uint64_t stalls_explained;
	bool claims_small, claims_batchable; /* a finding has the time of those routines */
};

#define say_more(finding, ...) append((finding)->text, sizeof((finding)->text), __VA_ARGS__)

/* Of findings with equal losses, the earlier stays first. */
static struct finding *add_finding(struct advice *advice, uint64_t loss)
{
	int at = advice->count++;

	for (; at && advice->lines[at - 1].loss < loss; at--)
		advice->lines[at] = advice->lines[at - 1];
	advice->lines[at] = (struct finding){ .loss = loss };
	return &advice->lines[at];
}

/* Threads, and the sampling of small operations, can add up to more than the PEs' time. */
static double share_of(const struct digest *digest, uint64_t time)
{
	return percent(min_u64(time, digest->total.elapsed), digest->total.elapsed);
}

static uint64_t scaled(uint64_t time, uint64_t part, uint64_t whole)
{
	return part >= whole ? time : (uint64_t)((__uint128_t)time * part / whole);
}

static void say_place(struct finding *finding, const struct digest *digest, const char *routine)
{
	for (int i = 0; i < digest->nr_sites; i++) {
		if (strcmp(digest->sites[i].routine, routine) != 0)
			continue;
		say_more(finding, " The hottest call is in %s.", digest->sites[i].place.text);
		return;
	}
}

static int most_queued(const struct digest *digest)
{
	int worst = 0;

	for (int pe = 1; pe < digest->npes; pe++)
		if (digest->pes[pe].queued > digest->pes[worst].queued)
			worst = pe;
	return worst;
}

static void on_too_few_cpus(struct analysis *analysis)
{
	const struct digest *digest = analysis->digest;
	const struct pe_digest *total = &digest->total;
	uint64_t loss = min_u64(
		less(total->stalled, digest->imbalance),
		scaled(total->elapsed, digest->neighbours - digest->cpus, digest->neighbours));
	struct finding *finding;

	/*
	 * A PE that has had its turn sleeps until the others have had theirs, so the kernel sees only
	 * about half of the loss. Stalls far beyond that have another cause.
	 */
	if (digest->knows_queued)
		loss = max_u64(total->queued, min_u64(loss, 3 * total->queued));
	if (share_of(digest, digest->knows_queued ? total->queued : loss) < LARGE_PERCENT)
		return;
	analysis->stalls_explained += loss;
	finding = add_finding(analysis->advice, loss);
	say_more(
		finding,
		"Too few CPUs: %u PEs shared %u CPU%s, and taking turns cost %.0f%% of their time. Start fewer PEs, or give the job more CPUs: see taskset, the cgroup's quota and oshrun --report-bindings.",
		digest->neighbours, digest->cpus, digest->cpus == 1 ? "" : "s",
		share_of(digest, loss));
}

static void on_busy_cpus(struct analysis *analysis)
{
	const struct digest *digest = analysis->digest;
	int pe = most_queued(digest);
	const struct pe_digest *worst = &digest->pes[pe];
	uint64_t passed_on =
		min_u64(digest_excess(digest, pe), worst->queued * (uint64_t)(digest->npes - 1));
	uint64_t loss = max_u64(digest->total.queued, worst->queued + passed_on);

	if (percent(worst->queued, worst->elapsed) < LARGE_PERCENT ||
	    share_of(digest, loss) < LARGE_PERCENT)
		return;
	analysis->stalls_explained += loss;
	say_more(
		add_finding(analysis->advice, loss),
		"Busy CPUs: waiting for a CPU, or for a PE that had none, cost %.0f%% of the PEs' time. PE %d had none for %.0f%% of its own. Look for other programs, for more threads than CPUs, and for PEs that are bound to the same CPU (oshrun --report-bindings).",
		share_of(digest, loss), pe, percent(worst->queued, worst->elapsed));
}

/* The PEs' time at work, less the straggler's excess, which would hide every other cost. */
static uint64_t balanced_work(const struct digest *digest)
{
	uint64_t working = digest->total.elapsed - digest->total.stalled, excess;

	if (digest->straggler < 0 || digest->npes < 2)
		return working;
	excess = digest_excess(digest, digest->straggler) / (uint64_t)(digest->npes - 1);
	return excess < working ? working - excess : working;
}

/*
 * The part of the wait for the straggler that came from its making more small transfers than the
 * others. The way to and from each one's timed part takes about as long again, though it counts as
 * computing.
 */
static uint64_t held_up_by_small(const struct digest *digest)
{
	uint64_t excess = 0;

	for (int pe = 0; digest->straggler >= 0 && pe < digest->npes; pe++)
		excess += less(digest->pes[digest->straggler].small, digest->pes[pe].small);
	return min_u64(digest->imbalance, 2 * excess);
}

static void on_small_transfers(struct analysis *analysis)
{
	const struct digest *digest = analysis->digest;
	const struct entry_digest *dearest = NULL;
	uint64_t calls = 0, time = 0;
	struct finding *finding;
	bool puts;

	for (int i = 0; i < digest->nr_entries; i++) {
		if (!is_small_transfer(&digest->entries[i].sum))
			continue;
		calls += digest->entries[i].sum.small_calls;
		time += digest->entries[i].sum.time;
		dearest = dearest ?: &digest->entries[i];
	}
	if (!dearest || calls < MANY_CALLS ||
	    percent(time, balanced_work(digest)) < NOTABLE_PERCENT)
		return;
	analysis->claims_small = true;
	puts = dearest->sum.kind == PROFILE_PUT;
	finding = add_finding(analysis->advice, time + held_up_by_small(digest));
	say_more(finding,
		 "Many small %s: %" PRIu64
		 " calls of %s moved %d bytes or less, and took %.0f%% of the PEs' time.",
		 puts ? "puts" : "gets", dearest->sum.small_calls, dearest->name,
		 PROFILE_SMALL_BYTES, share_of(digest, dearest->sum.time));
	if (share_of(digest, held_up_by_small(digest)) >= LARGE_PERCENT)
		say_more(finding, " Waiting for PE %d to make them took %.0f%% more.",
			 digest->straggler, share_of(digest, held_up_by_small(digest)));
	say_more(finding, " Move neighbouring elements in one call%s.",
		 puts ? ", and scattered ones in a session with SHMEM_CTX_SESSION_BATCH" : "");
	say_place(finding, digest, dearest->name);
}

static const struct entry_digest *most_stalled(const struct digest *digest)
{
	const struct entry_digest *found = digest->entries;

	for (int i = 0; i < digest->nr_entries; i++)
		if (digest->entries[i].sum.kind != PROFILE_REGION &&
		    (found->sum.kind == PROFILE_REGION ||
		     digest->entries[i].sum.stalled > found->sum.stalled))
			found = &digest->entries[i];
	return found;
}

static void on_straggler(struct analysis *analysis)
{
	const struct digest *digest = analysis->digest;
	const struct pe_digest *late = &digest->pes[digest->straggler];
	const char *routine = most_stalled(digest)->name;
	uint64_t loss =
		less(digest->imbalance, analysis->claims_small ? held_up_by_small(digest) : 0);
	struct finding *finding;
	int alike = -1;

	analysis->stalls_explained += digest->imbalance;
	if (share_of(digest, loss) < NOTABLE_PERCENT)
		return;
	finding = add_finding(analysis->advice, loss);
	for (int pe = 0; pe < digest->npes; pe++)
		alike += digest->pes[pe].elapsed &&
			 digest->pes[pe].stalled <= late->stalled + digest->longest / 20;
	say_more(finding, "PE %d is the straggler: waiting for it took %.0f%% of the PEs' time.",
		 digest->straggler, share_of(digest, loss));
	if (alike > 0)
		say_more(finding, " %d more %s about as slow.", alike, alike == 1 ? "is" : "are");
	if (late->library > late->elapsed / 2)
		say_more(finding, " It was in the library for %.0f%% of its own.",
			 percent(late->library, late->elapsed));
	say_more(
		finding,
		" Give it less work, unless its CPU is the slower one. The others waited most in %s.",
		routine);
	say_place(finding, digest, routine);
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
static void on_batching(struct analysis *analysis)
{
	const struct digest *digest = analysis->digest;
	const struct entry_digest *dearest = NULL;
	uint64_t calls = 0, time = 0, others = 0;
	struct finding *finding;

	for (int i = 0; i < digest->nr_entries; i++) {
		const struct entry_digest *entry = &digest->entries[i];

		if (is_batchable(entry)) {
			calls += entry->sum.calls;
			time += entry->sum.time;
			dearest = dearest ?: entry;
		} else if (entry->sum.kind != PROFILE_REGION) {
			others += entry->sum.calls;
		}
	}
	if (!dearest || calls < MANY_CALLS || calls / BATCH_RUN < others ||
	    digest->heap_peak < BATCH_HEAP ||
	    percent(time, balanced_work(digest)) < NOTABLE_PERCENT)
		return;
	analysis->claims_batchable = true;
	finding = add_finding(analysis->advice, time);
	say_more(
		finding,
		"%" PRIu64
		" small operations, such as %s, ran with few other calls between them. If their addresses are scattered, try oshrun --batch, which needs no rebuild.",
		calls, dearest->name);
	if (!analysis->claims_small || !is_small_transfer(&dearest->sum))
		say_place(finding, digest, dearest->name);
}

/* The time of a routine that no finding has claimed */
static uint64_t unclaimed(const struct analysis *analysis, const struct entry_digest *entry)
{
	const struct pe_digest *total = &analysis->digest->total;

	if (entry->sum.kind == PROFILE_REGION ||
	    (analysis->claims_small && is_small_transfer(&entry->sum)) ||
	    (analysis->claims_batchable && is_batchable(entry)))
		return 0;
	return scaled(entry->sum.stalled, less(total->stalled, analysis->stalls_explained),
		      total->stalled ?: 1) +
	       scaled(less(entry->sum.time, entry->sum.stalled), total->elapsed - total->queued,
		      total->elapsed);
}

static bool take_turns(const struct digest *digest, const struct profile_entry *sum)
{
	uint64_t blamed = 0;

	for (int pe = 0; pe < digest->npes; pe++)
		blamed += digest->pes[pe].waited_for;
	return digest->straggler < 0 && blamed > sum->stalled / 2;
}

enum habit {
	UNEXPLAINED,
	LOCKS,
	SHORT_COLLECTIVES,
	UNEVEN_STEPS,
	ATOMICS,
	MOVING_DATA,
	HABITS
};

/* Each habit can be a finding, beside the four others that have a loss and the three that have none. */
_Static_assert(HABITS + 4 + 3 <= ADVICE_KINDS, "the advice has room for every finding");

static const struct {
	const char *heading, *remedy;
} habits[HABITS] = {
	[LOCKS] = { "Contended locks",
		    "Hold each lock for less time, use more locks, or use atomics." },
	[SHORT_COLLECTIVES] = { "Many short collectives",
				"Do more work between them, join them, or let neighbours signal each other." },
	[UNEVEN_STEPS] = { "Uneven steps",
			   "Different PEs came last at different times. Even out the work of each step, or synchronise less often." },
	[ATOMICS] = { "Many atomics",
		      "If they poll a word, use shmem_wait_until. If they count, add up locally first." },
	[MOVING_DATA] = { "Moving data",
			  "Move less, or overlap it with work by the non-blocking routines." },
};

/* What a routine's kind and figures say of its cost */
static enum habit habit_of(const struct digest *digest, const struct entry_digest *entry)
{
	const struct profile_entry *sum = &entry->sum;
	bool collective = sum->kind == PROFILE_COLLECTIVE, waits = sum->stalled > sum->time / 2;

	if (name_has(entry, "_lock") && waits)
		return LOCKS;
	if ((sum->kind <= PROFILE_GET || (collective && !waits)) &&
	    sum->bytes / (sum->calls ?: 1) > PROFILE_SMALL_BYTES)
		return MOVING_DATA;
	if (collective && sum->calls >= MANY_COLLECTIVES &&
	    sum->time / sum->calls < SHORT_COLLECTIVE)
		return SHORT_COLLECTIVES;
	if (collective && waits && take_turns(digest, sum))
		return UNEVEN_STEPS;
	return sum->kind == PROFILE_ATOMIC && sum->calls >= MANY_CALLS ? ATOMICS : UNEXPLAINED;
}

static void on_habit(struct analysis *analysis, enum habit habit)
{
	const struct digest *digest = analysis->digest;
	const struct entry_digest *dearest = NULL;
	struct finding *finding;
	uint64_t loss = 0;

	for (int i = 0; i < digest->nr_entries; i++) {
		const struct entry_digest *entry = &digest->entries[i];

		if (!unclaimed(analysis, entry) || habit_of(digest, entry) != habit)
			continue;
		loss += unclaimed(analysis, entry);
		if (!dearest || unclaimed(analysis, entry) > unclaimed(analysis, dearest))
			dearest = entry;
	}
	if (!dearest || share_of(digest, loss) < LARGE_PERCENT)
		return;
	finding = add_finding(analysis->advice, loss);
	if (habit == UNEXPLAINED)
		say_more(
			finding,
			"The profile cannot explain %.0f%% of the PEs' time, which they spent in the library, above all %s %s. oshrun --trace shows what each PE did meanwhile.",
			share_of(digest, loss),
			dearest->sum.stalled > dearest->sum.time / 2 ? "waiting in" : "in",
			dearest->name);
	else
		say_more(finding,
			 "%s took %.0f%% of the PEs' time, above all in %" PRIu64
			 " calls of %s. %s",
			 habits[habit].heading, share_of(digest, loss), dearest->sum.calls,
			 dearest->name, habits[habit].remedy);
	say_place(finding, digest, dearest->name);
}

/* Minor advice must not pass for the explanation of a loss. */
static void on_no_large_loss(struct advice *advice, const struct digest *digest)
{
	if (advice->count && share_of(digest, advice->lines[0].loss) >= LARGE_PERCENT)
		return;
	if (digest->longest < DIGEST_SHORTEST_RUN)
		say_more(
			add_finding(advice, UINT64_MAX),
			"The run was too short for the profile to explain where its time went. Profile one of %s or more.",
			time_words(DIGEST_SHORTEST_RUN).text);
	else
		say_more(
			add_finding(advice, UINT64_MAX),
			"No large loss: no one cause took a tenth of the PEs' time. They spent %.0f%% of it outside the library, where this profile does not look.",
			share_of(digest, digest->total.elapsed - digest->total.library));
}

static void on_numa(struct advice *advice, const struct digest *digest)
{
	double share = percent(digest->remote_bytes, digest->total.bytes);

	if (digest->remote_bytes < NOTABLE_BYTES || share < 25)
		return;
	say_more(
		add_finding(advice, 0),
		"%.0f%% of the traffic (%s) crossed NUMA nodes. Put the PEs that exchange the most on one node: see oshrun --map-by.",
		share, size_words(digest->remote_bytes).text);
}

static void on_heap(struct advice *advice, const struct digest *digest)
{
	uint64_t roomy = round_up(digest->heap_peak + digest->heap_peak / 4, 2 * MIB);

	if (digest->heap_peak)
		say_more(
			add_finding(advice, 0),
			"Each heap held %s at most. Where a size must be set, SHMEM_SYMMETRIC_SIZE=%" PRIu64
			"M leaves a quarter to spare.",
			size_words(digest->heap_peak).text, roomy / MIB);
}

void advice_make(struct advice *advice, const struct digest *digest)
{
	struct analysis analysis = { .digest = digest, .advice = advice };
	bool long_enough = digest->longest >= DIGEST_SHORTEST_RUN;

	advice->count = 0;
	if (!digest->total.elapsed)
		return;
	on_small_transfers(&analysis);
	on_batching(&analysis);
	if (digest->straggler >= 0)
		on_straggler(&analysis);
	if (long_enough && digest->neighbours > digest->cpus)
		on_too_few_cpus(&analysis);
	else if (long_enough)
		on_busy_cpus(&analysis);
	for (enum habit habit = 0; long_enough && habit < HABITS; habit++)
		on_habit(&analysis, habit);
	on_no_large_loss(advice, digest);
	on_numa(advice, digest);
	on_heap(advice, digest);
	/* A line that was too long may have been cut inside a character. */
	for (int i = 0; i < advice->count; i++) {
		struct finding cut = advice->lines[i];

		printable(advice->lines[i].text, ADVICE_BYTES, cut.text, ADVICE_BYTES);
	}
}
