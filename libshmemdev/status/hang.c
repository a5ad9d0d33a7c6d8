// SPDX-License-Identifier: MIT
#include "status/hang.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/machine.h"
#include "base/text.h"
#include "status/members.h"
#include "status/report.h"

#define MOST_LINES 20
#define MOST_RANGES 8
#define LINE_BYTES 512

enum condition {
	RUNNING,
	ASLEEP,
	STOPPED,
	TRACED,
	DEAD,
	ABSENT,
	FINALIZED,
	SILENT,
	WAITING
};

/* One for each waiting thread, and one for each PE that has none. */
struct entry {
	int record;
	enum condition condition;
	bool told;
	struct shmemdev_status_wait wait;
};

/* By the numbers of their records */
struct pe_set {
	__u64 bits[SHMEMDEV_STATUS_MAX_PES / 64];
};

static void set_add(struct pe_set *set, int record)
{
	set->bits[record / 64] |= 1ULL << (record % 64);
}

static bool set_has(const struct pe_set *set, int record)
{
	return record < SHMEMDEV_STATUS_MAX_PES && (set->bits[record / 64] >> (record % 64) & 1);
}

static int set_count(const struct pe_set *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->bits); i++)
		count += __builtin_popcountll(set->bits[i]);
	return count;
}

/* Appends "PE 3 is" or "PEs 0-2,7 are". */
static void set_words(const struct jobfile *job, char *text, size_t size, const struct pe_set *set,
		      const char *singular, const char *plural)
{
	int count = set_count(set), left = count, ranges = 0;

	append(text, size, count == 1 ? "PE" : "PEs");
	for (int last = 0, first; left && ranges < MOST_RANGES; last++) {
		if (!set_has(set, last))
			continue;
		for (first = last; set_has(set, last + 1) &&
				   jobfile_rank(job, last + 1) == jobfile_rank(job, last) + 1;)
			last++;
		append(text, size, "%c%d", ranges++ ? ',' : ' ', jobfile_rank(job, first));
		if (last > first)
			append(text, size, "-%d", jobfile_rank(job, last));
		left -= last - first + 1;
	}
	if (left)
		append(text, size, " and %d more", left);
	append(text, size, " %s", count == 1 ? singular : plural);
}

static enum condition condition_of(const struct jobfile *job, int record)
{
	const struct shmemdev_status_pe *status = &job->head->records[record].status;
	uint32_t state = load_acquire(&status->state);

	if (state == SHMEMDEV_PE_ELSEWHERE)
		return SILENT;
	if (state == SHMEMDEV_PE_ABSENT || state == SHMEMDEV_PE_FINALIZED)
		return state == SHMEMDEV_PE_ABSENT ? ABSENT : FINALIZED;
	if (load_relaxed(&status->death) || life_has_died(load_acquire(&status->life)))
		return DEAD;
	/* From another namespace, its process id would name a stranger. */
	if (status->pid_namespace != machine_pid_namespace())
		return RUNNING;
	switch (machine_living_state((int)status->pid)) {
	case 'T':
		return STOPPED;
	case 't':
		return TRACED;
	case 'S':
	case 'D':
		return ASLEEP;
	default:
		return RUNNING;
	}
}

/* It may be the caller's live record, which its other threads try to claim through this member. */
static uint32_t kind_of(const struct shmemdev_status_wait *wait)
{
	return load_relaxed(&wait->kind);
}

static bool has_arrived(const struct jobfile *job, int record,
			const struct shmemdev_status_wait *at)
{
	struct shmemdev_status_wait wait;

	for_each_wait(job, jobfile_rank(job, record), &wait)
		if (wait.kind == kind_of(at) && wait.object == at->object && wait.turn == at->turn)
			return true;
	return false;
}

static bool is_expected(const struct jobfile *job, int record,
			const struct shmemdev_status_wait *at)
{
	if (kind_of(at) == SHMEMDEV_WAIT_START)
		return !load_relaxed(&job->head->records[record].status.death);
	return members_have(at, job->npes, jobfile_rank(job, record));
}

/* Its record, or -1 */
static int holder_of(const struct jobfile *job, uint64_t lock)
{
	for (int record = 0; record < job->records; record++) {
		const __u64 *locks = job->head->records[record].status.locks;

		for (int slot = 0; slot < SHMEMDEV_STATUS_LOCKS; slot++)
			if (load_relaxed(&locks[slot]) == lock + 1)
				return record;
	}
	return -1;
}

int hang_blame(const struct jobfile *job, const struct shmemdev_status_wait *wait, char *text,
	       size_t size)
{
	int holder = kind_of(wait) == SHMEMDEV_WAIT_LOCK ? holder_of(job, wait->object) : -1;
	struct pe_set missing = { 0 };
	int first = -1;

	if (holder >= 0)
		append(text, size, "; PE %d holds the lock", jobfile_rank(job, holder));
	for (int record = job->records - 1; record >= 0; record--) {
		if (!is_expected(job, record, wait) || has_arrived(job, record, wait))
			continue;
		set_add(&missing, record);
		first = record;
	}
	if (first < 0)
		return holder < 0 ? -1 : jobfile_rank(job, holder);
	append(text, size, "; ");
	set_words(job, text, size, &missing, "has not arrived", "have not arrived");
	return jobfile_rank(job, first);
}

/* The list grows, and is cut short if memory runs out. */
static void add_entry(struct entry **entries, size_t *count, const struct entry *entry)
{
	struct entry *grown = *entries;

	if (!(*count & (*count - 1)))
		grown = reallocarray(*entries, 2 * *count ?: 1, sizeof(*entry));
	if (!grown)
		return;
	grown[(*count)++] = *entry;
	*entries = grown;
}

static size_t list_entries(const struct jobfile *job, struct entry **entries)
{
	size_t count = 0;

	for (int record = 0; record < job->records; record++) {
		enum condition condition = condition_of(job, record);
		struct entry waiting = { record, WAITING };
		size_t before = count;

		if (condition <= ASLEEP)
			for_each_wait(job, jobfile_rank(job, record), &waiting.wait)
				add_entry(entries, &count, &waiting);
		if (count == before)
			add_entry(entries, &count, &(struct entry){ record, condition });
	}
	return count;
}

/* Details are not compared: the address of one static differs from PE to PE. */
static bool is_alike(const struct entry *a, const struct entry *b)
{
	return a->condition == b->condition && a->wait.kind == b->wait.kind &&
	       a->wait.object == b->wait.object && a->wait.tag == b->wait.tag &&
	       (a->wait.kind == SHMEMDEV_WAIT_LOCK || a->wait.turn == b->wait.turn) &&
	       !strcmp(a->wait.call, b->wait.call);
}

/* Names the host of @first, if all of @pes are there and the job is one of a cluster. */
static void word_host(const struct jobfile *job, const struct pe_set *pes, int first, char *line)
{
	const char *host = job->head->records[first].host;
	char name[JOBFILE_HOST_BYTES];

	for (int record = first; record < job->records; record++)
		if (set_has(pes, record) &&
		    strncmp(job->head->records[record].host, host, sizeof(name)) != 0)
			return;
	printable(name, sizeof(name), host, sizeof(name));
	if (*name)
		append(line, LINE_BYTES, " [%s]", name);
}

bool hang_pid_is_foreign(const struct jobfile *job, int record)
{
	uint64_t its = job->head->records[record].status.pid_namespace;

	return its && its != machine_pid_namespace();
}

static void word_group(const struct jobfile *job, struct entry *first, struct entry *end,
		       char *line)
{
	static const char *const phrases[][2] = {
		[RUNNING] = { "is running, and not waiting", "are running, and not waiting" },
		[ASLEEP] = { "is asleep outside the library", "are asleep outside the library" },
		[STOPPED] = { "is stopped by a signal", "are stopped by a signal" },
		[TRACED] = { "is stopped in a debugger", "are stopped in a debugger" },
		[DEAD] = { "is dead", "are dead" },
		[ABSENT] = { "has not called shmem_init", "have not called shmem_init" },
		[FINALIZED] = { "has finalized", "have finalized" },
		[SILENT] = { "is on another host, and gave no account",
			     "are on other hosts, and gave no account" },
		[WAITING] = { "has waited", "have waited" },
	};
	uint64_t since = first->wait.since;
	struct pe_set pes = { 0 };

	for (struct entry *entry = first; entry < end; entry++) {
		if (!is_alike(first, entry))
			continue;
		entry->told = true;
		set_add(&pes, entry->record);
		since = min_u64(since, entry->wait.since);
	}
	set_words(job, line, LINE_BYTES, &pes, phrases[first->condition][0],
		  phrases[first->condition][1]);
	if (first->condition == WAITING) {
		append(line, LINE_BYTES, " %s in %s%s", time_words(clock_now() - since).text,
		       first->wait.call, first->wait.detail);
		hang_blame(job, &first->wait, line, LINE_BYTES);
	} else if (first->condition <= TRACED && set_count(&pes) == 1) {
		append(line, LINE_BYTES, " (process %u%s)",
		       job->head->records[first->record].status.pid,
		       hang_pid_is_foreign(job, first->record) ? " of another PID namespace" : "");
	}
	if (first->condition != WAITING)
		word_host(job, &pes, first->record, line);
}

/* The record of the PE that holds the lock for which that of @record waits, or -1. */
static int blocker_of(const struct jobfile *job, int record)
{
	struct shmemdev_status_wait wait;

	for_each_wait(job, jobfile_rank(job, record), &wait)
		if (wait.kind == SHMEMDEV_WAIT_LOCK)
			return holder_of(job, wait.object);
	return -1;
}

/* Words the first cycle of PEs that wait for each other's locks. */
static bool word_lock_cycle(const struct jobfile *job, char *line)
{
	struct pe_set seen = { 0 };

	for (int start = 0; start < job->records; start++) {
		struct pe_set path = { 0 };
		int at = start, first;

		for (; at >= 0 && !set_has(&seen, at); at = blocker_of(job, at)) {
			set_add(&seen, at);
			set_add(&path, at);
		}
		if (at < 0 || !set_has(&path, at))
			continue;
		first = at;
		append(line, LINE_BYTES, "deadlock on locks: PE %d", jobfile_rank(job, first));
		for (int links = set_count(&path); links && (at = blocker_of(job, at)) >= 0;
		     links--) {
			append(line, LINE_BYTES, " waits for PE %d%s", jobfile_rank(job, at),
			       at == first ? "" : ", which");
			if (at == first)
				break;
		}
		return true;
	}
	return false;
}

void hang_report(const struct jobfile *job, hang_print *print, void *arg)
{
	struct entry *entries = NULL;
	size_t count = list_entries(job, &entries);
	struct entry *end = count ? entries + count : entries;
	struct pe_set rest = { 0 };
	char line[LINE_BYTES];
	int lines = 0;

	/* Those who do not wait are the likely cause, so they are never among the lines cut. */
	for (int waiters = 0; waiters < 2; waiters++) {
		for (struct entry *entry = entries; entry != end; entry++) {
			if (entry->told || (entry->condition == WAITING) != waiters)
				continue;
			if (lines++ >= MOST_LINES) {
				set_add(&rest, entry->record);
				continue;
			}
			*line = '\0';
			word_group(job, entry, end, line);
			print(arg, line);
		}
	}
	free(entries);
	*line = '\0';
	set_words(job, line, sizeof(line), &rest, "waits for something else",
		  "wait for other things");
	if (set_count(&rest))
		print(arg, line);
	*line = '\0';
	if (word_lock_cycle(job, line))
		print(arg, line);
	*line = '\0';
	append(line, sizeof(line), "this leaves out %d of the %d PEs, on other hosts",
	       job->npes - job->records, job->npes);
	if (job->records < job->npes)
		print(arg, line);
}
