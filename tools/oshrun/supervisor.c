// SPDX-License-Identifier: MIT
/* The process that runs the job: one event loop, which takes it through the phases below. */
#include "supervisor.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "family.h"
#include "output.h"
#include "profiler.h"
#include "signals.h"
#include "spawn.h"
#include "status/hang.h"
#include "status/verdict.h"
#include "util.h"

#define RELEASE_MS 400
#define TERMINATE_MS 200
#define KILL_REPEAT_MS 50 /* for what was forked while the last signals went out */
#define KILL_ROUNDS 200
#define LAST_OUTPUT_MS 300
#define OWN_FDS 3 /* that are polled, before the PEs' output */

enum phase {
	RUNNING,
	INTERRUPTED, /* the PEs have had the user's signal, and have time to act on it */
	RELEASED, /* the job is over: PEs inside the library flush their output and exit */
	TERMINATED,
	KILLED,
	DRAINING, /* no process is left, but output is */
	DONE,
};

struct supervisor {
	const struct options *options;
	struct jobfile job;
	struct judge *judge;
	int link;
	int signal_fd;
	int listener; /* or negative */
	struct pollfd *fds;
	enum phase phase;
	int64_t phase_ends;
	int64_t recheck_at;
	int64_t advanced_at;
	int kill_rounds;
	int interruption; /* the signal that asked the job to end */
	bool decided;
	int status;
};

static void enter(struct supervisor *supervisor, enum phase phase, int64_t duration)
{
	supervisor->phase = phase;
	supervisor->phase_ends = duration == NEVER ? NEVER : now_ms() + duration;
}

/* The first reason to end the job gives its status. */
static void decide(struct supervisor *supervisor, int status)
{
	if (!supervisor->decided)
		supervisor->status = status;
	supervisor->decided = true;
	supervisor->recheck_at = NEVER;
}

static void release(struct supervisor *supervisor)
{
	jobfile_release(&supervisor->job);
	output_hurry();
	enter(supervisor, RELEASED, RELEASE_MS);
}

static void interrupt(struct supervisor *supervisor, int signo, int64_t grace)
{
	if (!supervisor->interruption)
		supervisor->interruption = signo;
	if (supervisor->phase == RUNNING)
		enter(supervisor, INTERRUPTED, grace);
	else if (supervisor->phase == INTERRUPTED)
		supervisor->phase_ends = earlier(supervisor->phase_ends, now_ms() + grace);
	else if (supervisor->phase == DRAINING && supervisor->phase_ends == NEVER)
		enter(supervisor, DRAINING, LAST_OUTPUT_MS);
}

static void print_report_line(void *unused, const char *line)
{
	(void)unused;
	output_message("shmemdev:   %s", line);
}

static void receive_signals(struct supervisor *supervisor)
{
	struct signal_news news = signals_receive(supervisor->link, spawn_signal);

	if (news.wants_report) {
		output_message("shmemdev: the state of the job, as SIGUSR1 asks:");
		hang_report(&supervisor->job, print_report_line, NULL);
	}
	if (news.ending)
		interrupt(supervisor, news.ending, supervisor->options->grace_ms);
	if (news.front_died && supervisor->link >= 0) {
		close(supervisor->link);
		supervisor->link = -1;
		decide(supervisor, STATUS_SIGNAL + SIGKILL);
		interrupt(supervisor, SIGKILL, 0);
	}
}

static void consult_judge(struct supervisor *supervisor)
{
	struct verdict verdict = { 0 };
	bool users_doing;

	judge_decide(supervisor->judge, &verdict);
	/* A signal to the group can kill a PE just before it reaches the supervisor. */
	if (verdict.text[0])
		receive_signals(supervisor);
	users_doing =
		supervisor->interruption &&
		(verdict.outlived || verdict.status == STATUS_SIGNAL + supervisor->interruption);
	if (verdict.text[0] && !users_doing)
		output_message("%s", verdict.text);
	supervisor->recheck_at = verdict.recheck_ms > 0 ? now_ms() + verdict.recheck_ms : NEVER;
	if (verdict.over)
		decide(supervisor, verdict.status);
}

static void reap(struct supervisor *supervisor)
{
	int wstatus;
	pid_t pid;

	while ((pid = waitpid(-1, &wstatus, WNOHANG)) > 0) {
		int rank = spawn_reaped(pid);
		int failure;

		if (rank < 0 || supervisor->decided)
			continue;
		failure = spawn_failure(rank);
		if (failure) {
			decide(supervisor, failure);
			continue;
		}
		judge_reaped(supervisor->judge, rank, wstatus);
		consult_judge(supervisor);
	}
}

static void drain(struct supervisor *supervisor)
{
	output_close();
	if (!profiler_finish(&supervisor->job) && !supervisor->status)
		supervisor->status = STATUS_FAILED;
	/* A pager may take as long as it likes, unless the user has asked for the end. */
	enter(supervisor, DRAINING, supervisor->interruption ? LAST_OUTPUT_MS : NEVER);
}

static void escalate(struct supervisor *supervisor)
{
	switch (supervisor->phase) {
	case RUNNING:
		output_message("oshrun: the job ran past its --timeout of %g s",
			       (double)supervisor->options->timeout_ms / 1000);
		decide(supervisor, STATUS_TIMEOUT);
		release(supervisor);
		break;
	case INTERRUPTED:
		decide(supervisor, STATUS_SIGNAL + supervisor->interruption);
		release(supervisor);
		break;
	case RELEASED:
		spawn_signal(SIGTERM);
		spawn_signal(SIGCONT);
		enter(supervisor, TERMINATED, TERMINATE_MS);
		break;
	case TERMINATED:
	case KILLED:
		if (supervisor->kill_rounds++ < KILL_ROUNDS) {
			spawn_signal(SIGKILL);
			enter(supervisor, KILLED, KILL_REPEAT_MS);
			break;
		}
		output_message("oshrun: a process of the job has outlived SIGKILL; leaving it");
		drain(supervisor);
		break;
	default:
		enter(supervisor, DONE, NEVER);
	}
}

static void advance(struct supervisor *supervisor)
{
	int64_t now = now_ms();

	/* --timeout stands still while a debugger has the job. The judge brings us here often. */
	if (supervisor->phase == RUNNING && supervisor->phase_ends != NEVER &&
	    load_relaxed(&supervisor->job.head->status.holds))
		supervisor->phase_ends += now - supervisor->advanced_at;
	supervisor->advanced_at = now;
	if (supervisor->recheck_at <= now)
		consult_judge(supervisor);
	if (supervisor->decided && supervisor->phase < DRAINING && !family_exists())
		drain(supervisor);
	else if (supervisor->decided && supervisor->phase == RUNNING)
		release(supervisor);
	else if (supervisor->phase_ends <= now)
		escalate(supervisor);
}

static int poll_timeout(int64_t until)
{
	int64_t left = until - now_ms();

	return left < 0 ? 0 : (int)earlier(left, INT_MAX);
}

static void wait_for_events(struct supervisor *supervisor, int64_t until)
{
	struct pollfd *fds = supervisor->fds;
	int streams = output_watch(fds + OWN_FDS);

	fds[0] = (struct pollfd){ .fd = supervisor->signal_fd, .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = supervisor->link, .events = POLLIN };
	fds[2] = (struct pollfd){ .fd = supervisor->listener, .events = POLLIN };
	if (poll(fds, OWN_FDS + streams, poll_timeout(until)) <= 0)
		return;
	output_read(fds + OWN_FDS, streams);
	if (fds[2].revents)
		jobfile_serve(&supervisor->job, supervisor->listener);
	if (fds[0].revents || fds[1].revents) {
		receive_signals(supervisor);
		reap(supervisor);
	}
}

static void start(struct supervisor *supervisor)
{
	const struct options *options = supervisor->options;
	int error;

	/* Another name, so that "pkill -9 oshrun" leaves it to clean up. */
	prctl(PR_SET_NAME, "osh-keeper");
	family_adopt();
	supervisor->signal_fd = signals_open();
	error = jobfile_create(&supervisor->job, options->npes);
	if (error)
		die(STATUS_FAILED, "cannot create the job's shared memory: %s%s", strerror(-error),
		    error == -EFBIG ? " (raise ulimit -f)" : "");
	supervisor->job.head->status.flags = options->survive ? SHMEMDEV_JOB_SURVIVES : 0;
	supervisor->job.head->status.holds = options->debug_pe >= 0;
	supervisor->advanced_at = now_ms();
	binding_describe(&supervisor->job);
	profiler_start(&supervisor->job);
	supervisor->judge = judge_create(&supervisor->job);
	if (!supervisor->judge)
		die(STATUS_FAILED, "out of memory");
	jobfile_hold(&supervisor->job);
	supervisor->listener = jobfile_listen(&supervisor->job);
	supervisor->fds = allocate(OWN_FDS + output_init(options->npes, options->tag_output),
				   sizeof(*supervisor->fds));
	enter(supervisor, RUNNING, options->timeout_ms ? options->timeout_ms : NEVER);
	error = spawn_all(&supervisor->job);
	if (error)
		decide(supervisor, error);
}

int supervisor_run(const struct options *options, int link)
{
	struct supervisor supervisor = { .options = options, .link = link };

	start(&supervisor);
	for (;;) {
		int64_t due;

		advance(&supervisor);
		due = output_advance();
		if (supervisor.phase == DONE || (supervisor.phase == DRAINING && output_written()))
			break;
		wait_for_events(&supervisor, earlier(due, earlier(supervisor.phase_ends,
								  supervisor.recheck_at)));
	}
	judge_destroy(supervisor.judge);
	free(supervisor.fds);
	if (supervisor.status)
		return supervisor.status;
	if (supervisor.phase == DONE && !output_written())
		return STATUS_SIGNAL + supervisor.interruption;
	return output_failed() ? STATUS_FAILED : 0;
}
