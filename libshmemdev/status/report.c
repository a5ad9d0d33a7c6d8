// SPDX-License-Identifier: MIT
#include "status/report.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

/* A file that claims thousands of waits for each of thousands of PEs is not believed. */
#define MOST_COPIED (8 * SHMEMDEV_STATUS_MORE_WAITS)

static size_t more_bytes(int count)
{
	return offsetof(struct shmemdev_status_more_waits, waits) +
	       (size_t)count * sizeof(struct shmemdev_status_wait);
}

/* Reads from a PE's table of further waits, which only that PE has mapped. */
static bool read_more(const struct jobfile *job, int record, size_t offset, void *to, size_t bytes)
{
	/* Pairs with map_more_waits(). */
	uint64_t table = load_acquire(&job->head->records[record].status.more_waits);

	if (job->more)
		return job->more[record] && memcpy(to, (char *)job->more[record] + offset, bytes);
	return table &&
	       pread(job->fd, to, bytes, (off_t)((table << SHMEMDEV_STATUS_MORE_SHIFT) + offset)) ==
		       (ssize_t)bytes;
}

static int wait_slots(const struct jobfile *job, int record)
{
	uint32_t count;

	if (!read_more(job, record, 0, &count, sizeof(count)))
		count = 0;
	return SHMEMDEV_STATUS_WAITS + (int)min_u64(count, SHMEMDEV_STATUS_MORE_WAITS);
}

bool report_make_copy(struct jobfile *copy, int npes, int records)
{
	size_t head = sizeof(*copy->head) + (size_t)records * sizeof(copy->head->records[0]);
	size_t bytes = round_up(head + (size_t)records * sizeof(*copy->ranks),
				_Alignof(struct jobfile_head));

	*copy = (struct jobfile){ .fd = -1, .npes = npes, .records = records };
	copy->head = aligned_alloc(_Alignof(struct jobfile_head), bytes);
	if (!copy->head)
		return false;
	memset(copy->head, 0, bytes);
	copy->head->elsewhere.status.state = SHMEMDEV_PE_ELSEWHERE;
	copy->ranks = records < npes ? (uint32_t *)((char *)copy->head + head) : NULL;
	return true;
}

void report_copy_more_waits(struct jobfile *job)
{
	struct shmemdev_status_more_waits **more = calloc((size_t)job->records, sizeof(void *));

	for (int record = 0, left = MOST_COPIED; more && record < job->records; record++) {
		int count = wait_slots(job, record) - SHMEMDEV_STATUS_WAITS;

		count = count < left ? count : left;
		left -= count;
		more[record] = count ? calloc(1, more_bytes(count)) : NULL;
		if (more[record])
			more[record]->count =
				read_more(job, record, 0, more[record], more_bytes(count)) ? count :
											     0;
	}
	job->more = more;
	job->fd = -1;
}

void report_free_copy(struct jobfile *job)
{
	for (int record = 0; job->more && record < job->records; record++)
		free(job->more[record]);
	free(job->more);
	free(job->head);
}

/* Sets @since to what the record has once it is copied. If that differs, the copy is torn. */
static bool copy_wait(const struct jobfile *job, int record, int slot,
		      struct shmemdev_status_wait *wait, __u64 *since)
{
	struct shmemdev_status_wait *shared = job->head->records[record].status.waits;
	size_t offset;

	if (slot >= SHMEMDEV_STATUS_WAITS) {
		offset = more_bytes(slot - SHMEMDEV_STATUS_WAITS);
		return read_more(job, record, offset, wait, sizeof(*wait)) &&
		       read_more(job, record, offset, since, sizeof(*since));
	}
	*since = load_acquire(&shared[slot].since); /* pairs with wait_publish() */
	if (!*since)
		return false;
	*wait = shared[slot];
	wait->since = *since;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	*since = load_relaxed(&shared[slot].since);
	return true;
}

static bool read_wait(const struct jobfile *job, int record, int slot,
		      struct shmemdev_status_wait *wait)
{
	struct shmemdev_status_wait raw;
	__u64 since;

	if (!copy_wait(job, record, slot, &raw, &since) || !since || since != raw.since)
		return false;
	*wait = raw;
	printable(wait->call, sizeof(wait->call), raw.call, sizeof(raw.call));
	printable(wait->detail, sizeof(wait->detail), raw.detail, sizeof(raw.detail));
	return true;
}

bool report_next_wait(const struct jobfile *job, int rank, int *slot,
		      struct shmemdev_status_wait *wait)
{
	int record = jobfile_find(job, rank);

	while (record >= 0 && (*slot < SHMEMDEV_STATUS_WAITS || *slot < wait_slots(job, record)))
		if (read_wait(job, record, (*slot)++, wait))
			return true;
	return false;
}

bool report_longest_wait(const struct jobfile *job, int rank, struct shmemdev_status_wait *wait)
{
	struct shmemdev_status_wait next;
	bool found = false;

	for_each_wait(job, rank, &next) {
		if (found && next.since > wait->since)
			continue;
		*wait = next;
		found = true;
	}
	return found;
}

/* NULL for a signal with no name. sigabbrev_np() needs glibc 2.32. */
static const char *signal_name(int signo)
{
#define NAMED(name) [name] = #name
	static const char *const names[] = {
		NAMED(SIGHUP),	NAMED(SIGINT),	 NAMED(SIGQUIT), NAMED(SIGILL),	 NAMED(SIGTRAP),
		NAMED(SIGABRT), NAMED(SIGBUS),	 NAMED(SIGFPE),	 NAMED(SIGKILL), NAMED(SIGUSR1),
		NAMED(SIGSEGV), NAMED(SIGUSR2),	 NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
		NAMED(SIGCHLD), NAMED(SIGCONT),	 NAMED(SIGSTOP), NAMED(SIGTSTP), NAMED(SIGTTIN),
		NAMED(SIGTTOU), NAMED(SIGURG),	 NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGVTALRM),
		NAMED(SIGPROF), NAMED(SIGWINCH), NAMED(SIGPOLL), NAMED(SIGPWR),	 NAMED(SIGSYS),
	};
#undef NAMED

	return (size_t)signo < ARRAY_SIZE(names) ? names[signo] : NULL;
}

void report_ending(char *text, size_t size, int wstatus)
{
	const char *name;

	if (!WIFSIGNALED(wstatus)) {
		append(text, size, "exited with status %d", WEXITSTATUS(wstatus));
		return;
	}
	append(text, size, "was killed by signal %d", WTERMSIG(wstatus));
	name = signal_name(WTERMSIG(wstatus));
	if (name)
		append(text, size, " (%s)", name);
	if (WCOREDUMP(wstatus))
		append(text, size, " and dumped core");
}
