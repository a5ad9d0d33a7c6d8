// SPDX-License-Identifier: MIT
/*
 * A job's sticky error. When several threads and PEs fail at once, one gives the reason:
 *
 *   1. A thread claims its PE's error, and then the job's end in the job file.
 *   2. The winner writes its message, and the hang report if it has timed out. The others stay in
 *      job_fail() meanwhile, so that the report still shows them in their waits.
 *   3. It sets job->failed and returns. Its caller in api/, or the monitor, calls job_release().
 *   4. That lets the losers return, and wakes the monitors of all other PEs.
 */
#include <stdio.h>
#include <string.h>

#include "base/site.h"
#include "job/job.h"
#include "status/hang.h"

/* How long a loser waits for the winner, which may be stopped or dead */
#define SPEAKER_PATIENCE (5 * SEC)

static PRINTF(5, 0) void word(const struct job *job, char *text, size_t size, const char *call,
			      const char *format, va_list args)
{
	*text = '\0';
	if (job->rank >= 0)
		append(text, size, "PE %d: ", job->rank);
	append(text, size, "%s: ", call);
	vappend(text, size, format, args);
}

void job_warn(const struct job *job, const char *call, const char *format, ...)
{
	char text[1000];
	va_list args;

	va_start(args, format);
	word(job, text, sizeof(text), call, format, args);
	va_end(args);
	say("%s", text);
}

int job_tolerate(struct job *job, enum lapse lapse, const char *reading, const char *call,
		 const char *format, ...)
{
	bool left_to_first = job->rank && lapse < SAFE_LAPSES;
	char mistake[500] = "";
	va_list args;

	if (job_is_tolerant(job) && (left_to_first || exchange(&job->warned[lapse], true)))
		return 0;
	va_start(args, format);
	vappend(mistake, sizeof(mistake), format, args);
	va_end(args);
	if (!job_is_tolerant(job))
		return job_fail(job, call, "%s", mistake);
	job_warn(job, call, "warning: %s; %s (said once; oshrun --check makes it an error)",
		 mistake, reading);
	return 0;
}

void job_report_line(struct job *job, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vappend(job->error.report, sizeof(job->error.report), format, args);
	va_end(args);
	append(job->error.report, sizeof(job->error.report), "\n");
}

static bool is_member(const struct job *job)
{
	return job->shared && (job->phase == PHASE_STARTING || job->phase == PHASE_RUNNING);
}

static bool is_released(const struct job *job)
{
	return !life_is_held(load_acquire(&job->file.head->status.life));
}

/* Returns false, once the job has its error, if another thread was first. */
static bool claim(struct job *job)
{
	if (!exchange(&job->error.claimed, true))
		return true;
	clock_wait_for(job_error(job), 2 * SPEAKER_PATIENCE);
	return false;
}

static int record(struct job *job)
{
	struct job *owner = job->comm ? job->comm->owner : NULL;

	/* First, so that whoever finds our error also finds the owner's. */
	if (owner && owner->phase == PHASE_RUNNING)
		job_fail(owner, "a space", "%s", job->error.message);
	store_release(&job->failed, JOB_FAILED);
	monitor_alert(job);
	return JOB_FAILED;
}

/* Replaces our message by the reason of whoever has ended the job. */
static int follow(struct job *job, const char *call)
{
	const struct shmemdev_status *status = &job->file.head->status;
	uint32_t kind = load_acquire(&status->end_kind), pe = load_relaxed(&status->end_claim) - 1;
	char *text = job->error.message, reason[sizeof(job->shared->error)];
	size_t size = sizeof(job->error.message);

	snprintf(text, size, "PE %d: %s: ", job->rank, call);
	if (!kind || pe >= (uint32_t)job->npes) {
		append(text, size, "the launcher has ended the job");
		return record(job);
	}
	printable(reason, sizeof(reason), record_of(job, (int)pe)->error, sizeof(reason));
	if (job->comm && *reason)
		snprintf(text, size, "%s", reason);
	else
		append(text, size, "PE %u has ended the job%s%s", pe, *reason ? ": " : "", reason);
	return record(job);
}

static void name_caller(struct job *job)
{
	struct site_stack stack = { 0 };

	if (job->checked || job->vars.check.value)
		stack = site_caller();
	if (stack.depth)
		job_report_line(job, "PE %d called it from %s", job->rank, site_words(&stack).text);
}

int job_fail_with(struct job *job, void (*explain)(struct job *job, const void *arg),
		  const void *arg, const char *call, const char *format, ...)
{
	struct job_error *error = &job->error;
	va_list args;

	if (!claim(job))
		return JOB_FAILED;
	va_start(args, format);
	word(job, error->message, sizeof(error->message), call, format, args);
	va_end(args);
	if (is_member(job) && !jobfile_claim_end(&job->file, job->rank, SHMEMDEV_END_ERROR, 1)) {
		clock_wait_for(is_released(job), SPEAKER_PATIENCE);
		return follow(job, call);
	}
	if (is_member(job))
		memcpy(job->shared->error, error->message, sizeof(job->shared->error) - 1);
	error->first = true;
	name_caller(job);
	if (explain)
		explain(job, arg);
	return record(job);
}

int job_check_end(struct job *job, const char *call)
{
	if (job_error(job))
		return JOB_FAILED;
	if (!is_released(job) &&
	    load_acquire(&job->file.head->status.end_kind) != SHMEMDEV_END_EXIT)
		return 0;
	return claim(job) ? follow(job, call) : JOB_FAILED;
}

int job_check_claim(struct job *job, const char *call)
{
	if (load_ordered(&job->file.head->status.end_claim))
		return job_fail(job, call, "another PE has ended the job");
	return job_error(job);
}

int job_check_interruption(struct job *job, const char *call)
{
	const shmemx_comm_config_t *config = job->comm ? &job->comm->config : NULL;

	if (config && job->comm->spoilt && job->comm->spoilt(job->comm->spoilt_arg))
		return job_fail(job, call, "another member was lost, or the wait was interrupted");
	if (config && config->interrupted && config->interrupted(config->arg))
		return job_fail(job, call, "the wait was interrupted");
	return 0;
}

void job_retire(struct job *job)
{
	if (claim(job))
		store_release(&job->failed, JOB_FAILED);
}

/* The PEs of this host follow once it is released, so the other hosts are told first. */
void job_release(struct job *job, enum shmemdev_end_kind kind, int status)
{
	const struct network_ops *network = load_acquire(&job->network);

	if (!is_member(job))
		return;
	if (network)
		network->announce_end(job, kind, status);
	jobfile_release(&job->file);
}

void job_read_status(struct job *job, void (*read)(const struct jobfile *, void *), void *arg)
{
	const struct network_ops *network = load_acquire(&job->network);

	if (network)
		network->read_status(job, read, arg);
	else
		read(&job->file, arg);
}

static void report_line(void *job, const char *line)
{
	if (job)
		job_report_line(job, "%s", line);
	else
		say("  %s", line);
}

static void report(const struct jobfile *file, void *job)
{
	hang_report(file, report_line, job);
}

void job_print_report(struct job *job)
{
	job_read_status(job, report, NULL);
}

static void keep_report(struct job *job, const void *unused)
{
	(void)unused;
	job_read_status(job, report, job);
}

static int ask_handler(struct job *job, int code, const char *call, int pe, uint64_t waited,
		       const char *message)
{
	struct shmemx_error error = {
		sizeof(error), code, pe, call, message, (double)waited / SEC
	};
	static THREAD_LOCAL bool handling;
	shmemx_error_handler_t handler;
	void *arg;

	pthread_mutex_lock(&job->lock);
	handler = job->handler;
	arg = job->handler_arg;
	pthread_mutex_unlock(&job->lock);
	if (handler && !handling) {
		handling = true;
		code = handler(&error, arg);
		handling = false;
		if (code == SHMEMX_CONTINUE)
			return 0;
	}
	return job_fail_with(job, keep_report, NULL, call, "%s", message);
}

int job_timed_out(struct job *job, const char *call, int pe, uint64_t waited, const char *message)
{
	return ask_handler(job, SHMEMX_ERR_TIMEOUT, call, pe, waited, message);
}

int job_lost_pe(struct job *job, const char *call, int pe, uint64_t waited)
{
	char message[256] = "";

	if (pe < 0)
		append(message, sizeof(message), "another PE is in shmemx_shrink");
	else
		append(message, sizeof(message), "PE %d has died", pe);
	append(message, sizeof(message),
	       ", and this call cannot return an error; to recover, use a team's collectives or the shmemx_ calls with a deadline, and then shmemx_shrink");
	return ask_handler(job, SHMEMX_ERR_PE_FAILED, call, pe, waited, message);
}
