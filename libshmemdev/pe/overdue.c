// SPDX-License-Identifier: MIT
#include "pe/overdue.h"

#include "job/hang.h"

#define REPORT_AFTER (60 * SEC)
/* No sleep is this long, so the rest of a longer gap was spent stopped, as after Ctrl-Z. */
#define LONGEST_GAP (200 * MSEC)

static void print_line(const char *line)
{
	say("  %s", line);
}

static void print_report(void)
{
	hang_report(&self.job, print_line);
}

static void word_wait(const struct waiter *waiter, char *text, size_t size)
{
	append(text, size, "has waited %s", time_words(waiter->counted).text);
	if (!waiter->record)
		return;
	append(text, size, "%s",
	       waiter->record->kind == SHMEMDEV_WAIT_MEMORY ? waiter->record->detail : "");
	hang_blame(&self.job, waiter->record, text, size);
}

void overdue_check(struct waiter *waiter, uint64_t now)
{
	uint64_t report_after = vars.report_after.set ? vars.report_after.value : REPORT_AFTER;
	__u32 *reported = &self.job.head->status.reported;
	char text[400] = "";

	waiter->counted += min_u64(now - waiter->counted_to, LONGEST_GAP);
	waiter->counted_to = now;
	if (vars.timeout.value && waiter->counted > vars.timeout.value) {
		word_wait(waiter, text, sizeof(text));
		self_fail_with(print_report, waiter->call, "timed out (SHMEMDEV_TIMEOUT=%s): it %s",
			       vars.timeout.text, text);
	}
	if (!report_after || waiter->counted <= report_after || load_relaxed(reported) ||
	    exchange(reported, 1))
		return;
	word_wait(waiter, text, sizeof(text));
	self_warn(waiter->call,
		  "%s; the job goes on, and this is said once (SHMEMDEV_TIMEOUT sets a limit)",
		  text);
	print_report();
}
