// SPDX-License-Identifier: MIT
#include "progress/overdue.h"

#include "job/death.h"
#include "job/error.h"
#include "status/hang.h"

#define REPORT_AFTER (60 * SEC)
/* No sleep is this long, so the rest of a longer gap was spent stopped, as after Ctrl-Z. */
#define LONGEST_GAP (200 * MSEC)
/* Shorter waits are not worth two calls to the module. */
#define WATCH_AFTER (50 * MSEC)
/* Who ends a wait on memory is unknown, so after a death the living get this long to do it. */
#define DEATH_GRACE SEC

/* The module times one wait of each PE. */
static struct waiter *watched;

static uint64_t report_after(void)
{
	return vars.report_after.set ? vars.report_after.value : REPORT_AFTER;
}

static uint64_t timeout_of(const struct waiter *waiter)
{
	return waiter->deadline == SHMEMX_NO_DEADLINE ? vars.timeout.value : 0;
}

static void tell_watchdog(struct waiter *waiter, bool again)
{
	struct waiter *current = NULL;

	if (self.watchdog &&
	    (compare_exchange(&watched, &current, waiter) || (again && current == waiter)))
		self.watchdog->watch(waiter->call, waiter->counted,
				     timeout_of(waiter) ?: report_after());
}

void overdue_forget(struct waiter *waiter)
{
	if (load_relaxed(&watched) != waiter)
		return;
	if (self.watchdog)
		self.watchdog->unwatch();
	store_release(&watched, NULL);
}

/* Returns the first PE that it names, or -1. */
static int word_wait(const struct waiter *waiter, char *text, size_t size)
{
	append(text, size, "has waited %s", time_words(waiter->counted).text);
	if (!waiter->record)
		return -1;
	append(text, size, "%s",
	       waiter->kind->kind == SHMEMDEV_WAIT_MEMORY ? waiter->record->detail : "");
	return hang_blame(self_whole_job(), waiter->record, text, size);
}

static void check_timeout(struct waiter *waiter)
{
	uint64_t timeout = timeout_of(waiter);
	char text[500] = "";
	int pe;

	if (!timeout || waiter->counted - waiter->excused <= timeout)
		return;
	tell_watchdog(waiter, true);
	append(text, sizeof(text), "timed out (SHMEMDEV_TIMEOUT=%s): it ", vars.timeout.text);
	pe = word_wait(waiter, text, sizeof(text));
	error_timeout(waiter->call, pe, waiter->counted, text);
	waiter->excused = waiter->counted;
}

static void check_deaths(struct waiter *waiter)
{
	if (waiter->returns_errors || !wait_is_blind(waiter) || !deaths_are_pending()) {
		waiter->all_alive = waiter->counted;
	} else if (waiter->counted - waiter->all_alive > DEATH_GRACE) {
		error_death(waiter->call, death_victim(self.deaths + 1), waiter->counted);
		waiter->all_alive = waiter->counted;
	}
}

static void check_report(struct waiter *waiter)
{
	__u32 *reported = &self.job.head->status.reported;
	char text[400] = "";

	if (!report_after() || waiter->counted <= report_after() || load_relaxed(reported) ||
	    exchange(reported, 1))
		return;
	tell_watchdog(waiter, true);
	word_wait(waiter, text, sizeof(text));
	self_warn(waiter->call,
		  "%s; the job goes on, and this is said once (SHMEMDEV_TIMEOUT sets a limit)",
		  text);
	error_report();
}

void overdue_check(struct waiter *waiter, uint64_t now)
{
	uint64_t gap = now - waiter->counted_to;

	waiter->counted_to = now;
	if (load_relaxed(&self.job.head->status.holds)) {
		overdue_forget(waiter);
		return;
	}
	waiter->counted += min_u64(gap, LONGEST_GAP);
	if (waiter->counted > WATCH_AFTER)
		tell_watchdog(waiter, gap > LONGEST_GAP);
	check_deaths(waiter);
	check_timeout(waiter);
	check_report(waiter);
}
