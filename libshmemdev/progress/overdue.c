// SPDX-License-Identifier: MIT
/* What happens when a wait goes on for too long: one report, or with a time limit an error. */
#include "progress/wait.h"
#include "status/hang.h"

/* No sleep is this long, so the rest of a longer gap was spent stopped, as after Ctrl-Z. */
#define LONGEST_GAP (200 * MSEC)
/* Shorter waits are not worth two calls to the module. */
#define WATCH_AFTER (50 * MSEC)
/* Who ends a wait on memory is unknown, so after a death the living get this long to do it. */
#define DEATH_GRACE SEC
/* Asking a communicator's caller may cost it much, such as an interpreter's lock. */
#define ASK_EVERY (50 * MSEC)

struct account {
	const struct waiter *waiter;
	char text[500];
	int pe; /* the first that it names, or -1 */
};

static uint64_t timeout_of(const struct waiter *waiter)
{
	return waiter->deadline == SHMEMX_NO_DEADLINE ? job_timeout(waiter->job) : 0;
}

static void tell_watchdog(struct waiter *waiter, bool again)
{
	struct job *job = waiter->job;
	struct waiter *current = NULL;

	if (job->watchdog &&
	    (compare_exchange(&job->watched, &current, waiter) || (again && current == waiter)))
		job->watchdog->watch(job, waiter->call, waiter->counted,
				     timeout_of(waiter) ?: job_report_after(job));
}

void overdue_forget(struct waiter *waiter)
{
	struct job *job = waiter->job;

	if (load_relaxed(&job->watched) != waiter)
		return;
	if (job->watchdog)
		job->watchdog->unwatch(job);
	store_release(&job->watched, NULL);
}

static void blame(const struct jobfile *file, void *arg)
{
	struct account *account = arg;

	account->pe =
		hang_blame(file, account->waiter->record, account->text, sizeof(account->text));
}

static void word_wait(struct account *account)
{
	const struct waiter *waiter = account->waiter;

	append(account->text, sizeof(account->text), "has waited %s",
	       time_words(waiter->counted).text);
	if (!waiter->record)
		return;
	if (waiter->kind->kind == SHMEMDEV_WAIT_MEMORY ||
	    waiter->kind->kind == SHMEMDEV_WAIT_STREAM)
		append(account->text, sizeof(account->text), "%s", waiter->record->detail);
	job_read_status(waiter->job, blame, account);
}

static int check_timeout(struct waiter *waiter)
{
	struct account account = { waiter, .pe = -1 };
	uint64_t timeout = timeout_of(waiter);

	if (!timeout || waiter->counted - waiter->excused <= timeout)
		return 0;
	tell_watchdog(waiter, true);
	append(account.text, sizeof(account.text), "timed out (%s): it ",
	       timeout_words(waiter->job).text);
	word_wait(&account);
	waiter->excused = waiter->counted;
	return job_timed_out(waiter->job, waiter->call, account.pe, waiter->counted, account.text);
}

static int check_deaths(struct waiter *waiter)
{
	struct job *job = waiter->job;
	bool doomed = !waiter->returns_errors && wait_is_blind(waiter) && deaths_are_pending(job);

	if (doomed && waiter->counted - waiter->all_alive <= DEATH_GRACE)
		return 0;
	waiter->all_alive = waiter->counted;
	if (!doomed)
		return 0;
	return job_lost_pe(job, waiter->call, death_victim(job, job->deaths + 1), waiter->counted);
}

static void check_report(struct waiter *waiter)
{
	struct job *job = waiter->job;
	__u32 *reported = &job->file.head->status.reported;
	struct account account = { waiter };

	if (!job_report_after(job) || waiter->counted <= job_report_after(job) ||
	    load_relaxed(reported) || exchange(reported, 1))
		return;
	tell_watchdog(waiter, true);
	word_wait(&account);
	job_warn(job, waiter->call,
		 "%s; the job goes on, and this is said once (SHMEMDEV_TIMEOUT sets a limit)",
		 account.text);
	job_print_report(job);
}

int overdue_check(struct waiter *waiter, uint64_t now)
{
	uint64_t gap = now - waiter->counted_to, asked = waiter->counted / ASK_EVERY;

	waiter->counted_to = now;
	if (load_relaxed(&waiter->job->file.head->status.holds)) {
		overdue_forget(waiter);
		return 0;
	}
	waiter->counted += min_u64(gap, LONGEST_GAP);
	if (waiter->counted > WATCH_AFTER)
		tell_watchdog(waiter, gap > LONGEST_GAP);
	if (waiter->counted / ASK_EVERY != asked &&
	    job_check_interruption(waiter->job, waiter->call))
		return JOB_FAILED;
	if (check_deaths(waiter) || check_timeout(waiter))
		return JOB_FAILED;
	check_report(waiter);
	return 0;
}
