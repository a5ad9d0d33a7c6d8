// SPDX-License-Identifier: MIT
#include "status/report.h"

#include <string.h>
#include <sys/wait.h>

#include "base/text.h"

bool report_read_wait(const struct jobfile *job, int rank, int slot,
		      struct shmemdev_status_wait *wait)
{
	struct shmemdev_status_wait *shared = &job->head->pe[rank].status.waits[slot];
	uint64_t since = load_acquire(&shared->since); /* pairs with wait_publish() */

	if (!since)
		return false;
	*wait = *shared;
	printable(wait->call, sizeof(wait->call), shared->call, sizeof(shared->call));
	printable(wait->detail, sizeof(wait->detail), shared->detail, sizeof(shared->detail));
	/* If the record was reused meanwhile, the copy is torn. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return load_relaxed(&shared->since) == since;
}

bool report_longest_wait(const struct jobfile *job, int rank, struct shmemdev_status_wait *wait)
{
	struct shmemdev_status_wait next;
	bool found = false;

	for (int slot = 0; slot < SHMEMDEV_STATUS_WAITS; slot++) {
		if (!report_read_wait(job, rank, slot, &next) ||
		    (found && next.since > wait->since))
			continue;
		*wait = next;
		found = true;
	}
	return found;
}

void report_ending(char *text, size_t size, int wstatus)
{
	const char *name;

	if (!WIFSIGNALED(wstatus)) {
		append(text, size, "exited with status %d", WEXITSTATUS(wstatus));
		return;
	}
	append(text, size, "was killed by signal %d", WTERMSIG(wstatus));
	name = sigabbrev_np(WTERMSIG(wstatus));
	if (name)
		append(text, size, " (SIG%s)", name);
	if (WCOREDUMP(wstatus))
		append(text, size, " and dumped core");
}
