// SPDX-License-Identifier: MIT
#include "status/hang.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/machine.h"
#include "base/text.h"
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
	int pe;
	enum condition condition;
	bool told;
	struct shmemdev_status_wait wait;
};

struct pe_set {
	__u64 bits[SHMEMDEV_STATUS_MAX_PES / 64];
};

static void set_add(struct pe_set *set, int pe)
{
	set->bits[pe / 64] |= 1ULL << (pe % 64);
}

static bool has_bit(const __u64 *bits, int pe)
{
	return pe < SHMEMDEV_STATUS_MAX_PES && (bits[pe / 64] >> (pe % 64) & 1);
}

static int set_count(const struct pe_set *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->bits); i++)
		count += __builtin_popcountll(set->bits[i]);
	return count;
}

/* Appends "PE 3 is" or "PEs 0-2,7 are". */
static void set_words(char *text, size_t size, const struct pe_set *set, const char *singular,
		      const char *plural)
{
	int count = set_count(set), left = count, ranges = 0;

	append(text, size, count == 1 ? "PE" : "PEs");
	for (int pe = 0, first; left && ranges < MOST_RANGES; pe++) {
		if (!has_bit(set->bits, pe))
			continue;
		for (first = pe; has_bit(set->bits, pe + 1);)
			pe++;
		append(text, size, "%c%d", ranges++ ? ',' : ' ', first);
		if (pe > first)
			append(text, size, "-%d", pe);
		left -= pe - first + 1;
	}
	if (left)
		append(text, size, " and %d more", left);
	append(text, size, " %s", count == 1 ? singular : plural);
}

static enum condition condition_of(const struct jobfile *job, int pe)
{
	const struct shmemdev_status_pe *status = &job->head->pe[pe].status;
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
	switch (machine_process_state((int)status->pid)) {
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

static bool has_arrived(const struct jobfile *job, int pe, const struct shmemdev_status_wait *at)
{
	struct shmemdev_status_wait wait;

	for_each_wait(job, pe, &wait)
		if (wait.kind == kind_of(at) && wait.object == at->object && wait.turn == at->turn)
			return true;
	return false;
}

static bool is_expected(const struct jobfile *job, int pe, const struct shmemdev_status_wait *at)
{
	if (kind_of(at) == SHMEMDEV_WAIT_START)
		return !load_relaxed(&job->head->pe[pe].status.death);
	return has_bit(at->members, pe);
}

static int holder_of(const struct jobfile *job, uint64_t lock)
{
	for (int pe = 0; pe < job->npes; pe++)
		for (int slot = 0; slot < SHMEMDEV_STATUS_LOCKS; slot++)
			if (load_relaxed(&job->head->pe[pe].status.locks[slot]) == lock + 1)
				return pe;
	return -1;
}

int hang_blame(const struct jobfile *job, const struct shmemdev_status_wait *wait, char *text,
	       size_t size)
{
	int holder = kind_of(wait) == SHMEMDEV_WAIT_LOCK ? holder_of(job, wait->object) : -1;
	struct pe_set missing = { 0 };
	int first = -1;

	if (holder >= 0)
		append(text, size, "; PE %d holds the lock", holder);
	for (int pe = job->npes - 1; pe >= 0; pe--) {
		if (!is_expected(job, pe, wait) || has_arrived(job, pe, wait))
			continue;
		set_add(&missing, pe);
		first = pe;
	}
	if (first < 0)
		return holder;
	append(text, size, "; ");
	set_words(text, size, &missing, "has not arrived", "have not arrived");
	return first;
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

	for (int pe = 0; pe < job->npes; pe++) {
		enum condition condition = condition_of(job, pe);
		struct entry waiting = { pe, WAITING };
		size_t before = count;

		if (condition <= ASLEEP)
			for_each_wait(job, pe, &waiting.wait)
				add_entry(entries, &count, &waiting);
		if (count == before)
			add_entry(entries, &count, &(struct entry){ pe, condition });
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
	const char *host = job->head->pe[first].host;
	char name[JOBFILE_HOST_BYTES];

	for (int pe = first; pe < job->npes; pe++)
		if (has_bit(pes->bits, pe) &&
		    strncmp(job->head->pe[pe].host, host, sizeof(name)) != 0)
			return;
	printable(name, sizeof(name), host, sizeof(name));
	if (*name)
		append(line, LINE_BYTES, " [%s]", name);
}

bool hang_pid_is_foreign(const struct jobfile *job, int pe)
{
	uint64_t its = job->head->pe[pe].status.pid_namespace;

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
		set_add(&pes, entry->pe);
		since = min_u64(since, entry->wait.since);
	}
	set_words(line, LINE_BYTES, &pes, phrases[first->condition][0],
		  phrases[first->condition][1]);
	if (first->condition == WAITING) {
		append(line, LINE_BYTES, " %s in %s%s", time_words(clock_now() - since).text,
		       first->wait.call, first->wait.detail);
		hang_blame(job, &first->wait, line, LINE_BYTES);
	} else if (first->condition <= TRACED && set_count(&pes) == 1) {
		append(line, LINE_BYTES, " (process %u%s)", job->head->pe[first->pe].status.pid,
		       hang_pid_is_foreign(job, first->pe) ? " of another PID namespace" : "");
	}
	if (first->condition != WAITING)
		word_host(job, &pes, first->pe, line);
}

/* The PE that holds the lock for which @pe waits, or -1. */
static int blocker_of(const struct jobfile *job, int pe)
{
	struct shmemdev_status_wait wait;

	for_each_wait(job, pe, &wait)
		if (wait.kind == SHMEMDEV_WAIT_LOCK)
			return holder_of(job, wait.object);
	return -1;
}

/* Words the first cycle of PEs that wait for each other's locks. */
static bool word_lock_cycle(const struct jobfile *job, char *line)
{
	struct pe_set seen = { 0 };

	for (int start = 0; start < job->npes; start++) {
		struct pe_set path = { 0 };
		int pe = start, first;

		for (; pe >= 0 && !has_bit(seen.bits, pe); pe = blocker_of(job, pe)) {
			set_add(&seen, pe);
			set_add(&path, pe);
		}
		if (pe < 0 || !has_bit(path.bits, pe))
			continue;
		first = pe;
		append(line, LINE_BYTES, "deadlock on locks: PE %d", first);
		for (int links = set_count(&path); links && (pe = blocker_of(job, pe)) >= 0;
		     links--) {
			append(line, LINE_BYTES, " waits for PE %d%s", pe,
			       pe == first ? "" : ", which");
			if (pe == first)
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
				set_add(&rest, entry->pe);
				continue;
			}
			*line = '\0';
			word_group(job, entry, end, line);
			print(arg, line);
		}
	}
	free(entries);
	*line = '\0';
	set_words(line, sizeof(line), &rest, "waits for something else", "wait for other things");
	if (set_count(&rest))
		print(arg, line);
	*line = '\0';
	if (word_lock_cycle(job, line))
		print(arg, line);
}
