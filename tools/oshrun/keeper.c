// SPDX-License-Identifier: MIT
/* The process that runs the job: one event loop, which takes it through the phases below. */
#include "keeper.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "family.h"
#include "job/hang.h"
#include "job/verdict.h"
#include "output.h"
#include "profiler.h"
#include "signals.h"
#include "spawn.h"
#include "util.h"

#define RELEASE_MS 400
#define TERMINATE_MS 200
#define KILL_REPEAT_MS 50 /* for what was forked while the last signals went out */
#define KILL_ROUNDS 200
#define LAST_OUTPUT_MS 300

enum phase {
	RUNNING,
	INTERRUPTED, /* the PEs have had the user's signal, and have time to act on it */
	RELEASED, /* the job is over: PEs inside the library flush their output and exit */
	TERMINATED,
	KILLED,
	DRAINING, /* no process is left, but output is */
	DONE,
};

struct keeper {
	const struct options *options;
	struct jobfile job;
	struct judge *judge;
	int link;
	int signal_fd;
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

static void enter(struct keeper *keeper, enum phase phase, int64_t duration)
{
	keeper->phase = phase;
	keeper->phase_ends = duration == NEVER ? NEVER : now_ms() + duration;
}

/* The first reason to end the job gives its status. */
static void decide(struct keeper *keeper, int status)
{
	if (!keeper->decided)
		keeper->status = status;
	keeper->decided = true;
	keeper->recheck_at = NEVER;
}

static void release(struct keeper *keeper)
{
	jobfile_release(&keeper->job);
	output_hurry();
	enter(keeper, RELEASED, RELEASE_MS);
}

static void interrupt(struct keeper *keeper, int signo, int64_t grace)
{
	if (!keeper->interruption)
		keeper->interruption = signo;
	if (keeper->phase == RUNNING)
		enter(keeper, INTERRUPTED, grace);
	else if (keeper->phase == INTERRUPTED)
		keeper->phase_ends = earlier(keeper->phase_ends, now_ms() + grace);
	else if (keeper->phase == DRAINING && keeper->phase_ends == NEVER)
		enter(keeper, DRAINING, LAST_OUTPUT_MS);
}

static void print_report_line(const char *line)
{
	output_message("shmemdev:   %s", line);
}

static void receive_signals(struct keeper *keeper)
{
	struct signal_news news = signals_receive(keeper->link, spawn_signal);

	if (news.wants_report) {
		output_message("shmemdev: the state of the job, as SIGUSR1 asks:");
		hang_report(&keeper->job, print_report_line);
	}
	if (news.ending)
		interrupt(keeper, news.ending, keeper->options->grace_ms);
	if (news.front_died && keeper->link >= 0) {
		close(keeper->link);
		keeper->link = -1;
		decide(keeper, STATUS_SIGNAL + SIGKILL);
		interrupt(keeper, SIGKILL, 0);
	}
}

static void consult_judge(struct keeper *keeper)
{
	struct verdict verdict = { 0 };
	bool users_doing;

	judge_decide(keeper->judge, &verdict);
	/* A signal to the group can kill a PE just before it reaches the keeper. */
	if (verdict.text[0])
		receive_signals(keeper);
	users_doing = keeper->interruption &&
		      (verdict.outlived || verdict.status == STATUS_SIGNAL + keeper->interruption);
	if (verdict.text[0] && !users_doing)
		output_message("%s", verdict.text);
	keeper->recheck_at = verdict.recheck_ms > 0 ? now_ms() + verdict.recheck_ms : NEVER;
	if (verdict.over)
		decide(keeper, verdict.status);
}

static void reap(struct keeper *keeper)
{
	int wstatus;
	pid_t pid;

	while ((pid = waitpid(-1, &wstatus, WNOHANG)) > 0) {
		int rank = spawn_reaped(pid);
		int failure;

		if (rank < 0 || keeper->decided)
			continue;
		failure = spawn_failure(rank);
		if (failure) {
			decide(keeper, failure);
			continue;
		}
		judge_reaped(keeper->judge, rank, wstatus);
		consult_judge(keeper);
	}
}

static void drain(struct keeper *keeper)
{
	output_close();
	if (!profiler_finish(&keeper->job) && !keeper->status)
		keeper->status = STATUS_FAILED;
	/* A pager may take as long as it likes, unless the user has asked for the end. */
	enter(keeper, DRAINING, keeper->interruption ? LAST_OUTPUT_MS : NEVER);
}

static void escalate(struct keeper *keeper)
{
	switch (keeper->phase) {
	case RUNNING:
		output_message("oshrun: the job ran past its --timeout of %g s",
			       (double)keeper->options->timeout_ms / 1000);
		decide(keeper, STATUS_TIMEOUT);
		release(keeper);
		break;
	case INTERRUPTED:
		decide(keeper, STATUS_SIGNAL + keeper->interruption);
		release(keeper);
		break;
	case RELEASED:
		spawn_signal(SIGTERM);
		spawn_signal(SIGCONT);
		enter(keeper, TERMINATED, TERMINATE_MS);
		break;
	case TERMINATED:
	case KILLED:
		if (keeper->kill_rounds++ < KILL_ROUNDS) {
			spawn_signal(SIGKILL);
			enter(keeper, KILLED, KILL_REPEAT_MS);
			break;
		}
		output_message("oshrun: a process of the job has outlived SIGKILL; leaving it");
		drain(keeper);
		break;
	default:
		enter(keeper, DONE, NEVER);
	}
}

static void advance(struct keeper *keeper)
{
	int64_t now = now_ms();

	/* --timeout stands still while a debugger has the job. The judge brings us here often. */
	if (keeper->phase == RUNNING && keeper->phase_ends != NEVER &&
	    load_relaxed(&keeper->job.head->status.holds))
		keeper->phase_ends += now - keeper->advanced_at;
	keeper->advanced_at = now;
	if (keeper->recheck_at <= now)
		consult_judge(keeper);
	if (keeper->decided && keeper->phase < DRAINING && !family_exists())
		drain(keeper);
	else if (keeper->decided && keeper->phase == RUNNING)
		release(keeper);
	else if (keeper->phase_ends <= now)
		escalate(keeper);
}

static int poll_timeout(int64_t until)
{
	int64_t left = until - now_ms();

	return left < 0 ? 0 : (int)earlier(left, INT_MAX);
}

static void wait_for_events(struct keeper *keeper, int64_t until)
{
	struct pollfd *fds = keeper->fds;
	int streams = output_watch(fds + 2);

	fds[0] = (struct pollfd){ .fd = keeper->signal_fd, .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = keeper->link, .events = POLLIN };
	if (poll(fds, 2 + streams, poll_timeout(until)) <= 0)
		return;
	output_read(fds + 2, streams);
	if (fds[0].revents || fds[1].revents) {
		receive_signals(keeper);
		reap(keeper);
	}
}

static void start(struct keeper *keeper)
{
	const struct options *options = keeper->options;
	int error;

	/* Another name, so that "pkill -9 oshrun" leaves it to clean up. */
	prctl(PR_SET_NAME, "osh-keeper");
	family_adopt();
	keeper->signal_fd = signals_open();
	error = jobfile_create(&keeper->job, options->npes);
	if (error)
		die(STATUS_FAILED, "cannot create the job's shared memory: %s%s", strerror(-error),
		    error == -EFBIG ? " (raise ulimit -f)" : "");
	keeper->job.head->status.flags = options->survive ? SHMEMDEV_JOB_SURVIVES : 0;
	keeper->job.head->status.holds = options->debug_pe >= 0;
	keeper->advanced_at = now_ms();
	binding_describe(&keeper->job);
	profiler_start(&keeper->job);
	keeper->judge = judge_create(&keeper->job);
	if (!keeper->judge)
		die(STATUS_FAILED, "out of memory");
	jobfile_hold(&keeper->job);
	keeper->fds =
		allocate(2 + output_init(options->npes, options->tag_output), sizeof(*keeper->fds));
	enter(keeper, RUNNING, options->timeout_ms ? options->timeout_ms : NEVER);
	error = spawn_all(&keeper->job);
	if (error)
		decide(keeper, error);
}

int keeper_run(const struct options *options, int link)
{
	struct keeper keeper = { .options = options, .link = link };

	start(&keeper);
	for (;;) {
		int64_t due;

		advance(&keeper);
		due = output_advance();
		if (keeper.phase == DONE || (keeper.phase == DRAINING && output_written()))
			break;
		wait_for_events(&keeper,
				earlier(due, earlier(keeper.phase_ends, keeper.recheck_at)));
	}
	judge_destroy(keeper.judge);
	free(keeper.fds);
	if (keeper.status)
		return keeper.status;
	if (keeper.phase == DONE && !output_written())
		return STATUS_SIGNAL + keeper.interruption;
	return output_failed() ? STATUS_FAILED : 0;
}
