// SPDX-License-Identifier: MIT
#include "pe/self.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

struct self self = { .rank = -1 };

static PRINTF(2, 0) void vwarn(const char *call, const char *format, va_list args)
{
	char text[900] = "";

	vappend(text, sizeof(text), format, args);
	if (self.rank < 0)
		say("%s: %s", call, text);
	else
		say("PE %d: %s: %s", self.rank, call, text);
}

void self_warn(const char *call, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vwarn(call, format, args);
	va_end(args);
}

static bool in_job(void)
{
	return self.shared && (self.phase == PHASE_STARTING || self.phase == PHASE_RUNNING);
}

/* fflush(NULL) stops at a stream that another thread has locked, so the main ones go first. */
static void flush_output(void)
{
	fflush(stdout);
	fflush(stderr);
	fflush(NULL);
}

/* The PE that ends the job releases it afterwards. Alone, it just exits. */
static bool has_spoken(void)
{
	return self.npes > 1 && !life_is_held(load_acquire(&self.job.head->status.life));
}

void self_follow_end(void)
{
	struct shmemdev_status *status = &self.job.head->status;

	flush_output();
	_exit(load_acquire(&status->end_kind) ? status->end_status : 1);
}

void self_fail_with(void (*explain)(void), const char *call, const char *format, ...)
{
	va_list args;

	/* From here the guardian leaves this process alone. */
	store_release(&self.exiting, true);
	fflush(stdout);
	if (in_job() && !jobfile_claim_end(&self.job, self.rank, SHMEMDEV_END_ERROR, 1)) {
		/* The first may be another of our threads, or be reporting on us: let it finish. */
		for (int ms = 0; ms < 1000 && !has_spoken(); ms++)
			clock_sleep(MSEC);
		self_follow_end();
	}
	va_start(args, format);
	vwarn(call, format, args);
	va_end(args);
	if (explain)
		explain();
	if (in_job())
		jobfile_release(&self.job);
	flush_output();
	if (vars.debug.value)
		abort();
	_exit(1);
}

void self_global_exit(int status)
{
	bool first = !exchange(&self.exiting, true);

	fflush(stdout);
	if (in_job() && jobfile_claim_end(&self.job, self.rank, SHMEMDEV_END_EXIT, status))
		jobfile_release(&self.job);
	if (first)
		exit(status);
	/* exit() must not run twice: this is an exit handler, or a second thread. */
	flush_output();
	_exit(status);
}

void self_fail_phase(const char *call)
{
	switch (self.phase) {
	case PHASE_FINALIZED:
		self_fail(call, "called after shmem_finalize");
	case PHASE_FORKED:
		self_fail(call, "called in a forked child, which is no member of the job");
	default:
		self_fail(call, "called before shmem_init");
	}
}

void *self_alloc(const char *call, size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		self_fail(call, "out of private memory (%s wanted)",
			  size_words(size_mul(count, size)).text);
	return memory;
}
