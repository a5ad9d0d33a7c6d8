// SPDX-License-Identifier: MIT
/*
 * oshrun is two processes, so that either can clean up when the other is killed. The front is the
 * one that the user started: it hears signals and returns the status. Its child, the supervisor, is
 * the parent of the PEs, or of another launcher, and does the work.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "binding.h"
#include "family.h"
#include "handover.h"
#include "options.h"
#include "profiler.h"
#include "signals.h"
#include "spawn.h"
#include "supervisor.h"
#include "util.h"

#define SWEEP_ROUNDS 100
#define SWEEP_PAUSE_US 10000

/* If one were closed, the job file could take its number and be written to. */
static void open_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			die(STATUS_FAILED, "cannot open /dev/null: %s", strerror(errno));
}

/* Ends what a supervisor that died has left to the front. */
static void sweep(void)
{
	for (int round = 0; round < SWEEP_ROUNDS && family_exists(); round++) {
		family_signal(SIGKILL);
		usleep(SWEEP_PAUSE_US);
		while (waitpid(-1, NULL, WNOHANG) > 0)
			continue;
	}
}

static int run(const struct options *options, bool hands_over)
{
	/*
	 * "helper & exec oshrun" gives the front children that are no part of the job. Nor is
	 * what another launcher leaves, such as a shared ssh connection.
	 */
	bool may_sweep = !hands_over && !family_exists();
	int link[2], wstatus;
	pid_t supervisor;

	if (may_sweep)
		family_adopt();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link))
		die(STATUS_FAILED, "socketpair: %s", strerror(errno));
	signals_block();
	supervisor = fork();
	if (supervisor < 0)
		die(STATUS_FAILED, "cannot start a process: %s", strerror(errno));
	close(link[!!supervisor]);
	if (!supervisor)
		_exit(hands_over ? handover_run(link[1]) : supervisor_run(options, link[1]));

	wstatus = signals_report(link[0], supervisor);
	if (may_sweep)
		sweep();
	if (WIFSIGNALED(wstatus))
		die(STATUS_SIGNAL + WTERMSIG(wstatus), "the job's supervisor process died: %s",
		    strsignal(WTERMSIG(wstatus)));
	signals_reraise(WEXITSTATUS(wstatus));
	return WEXITSTATUS(wstatus);
}

int main(int argc, char **argv)
{
	static struct options options;

	open_standard_descriptors();
	options_parse(&options, argc, argv);
	if (handover_is_needed(&options)) {
		handover_prepare(&options);
		return run(&options, true);
	}
	options.npes = binding_plan(&options.binding, options.npes);
	if (!options.programs[0].npes)
		options.programs[0].npes = options.npes;
	spawn_prepare(&options);
	profiler_prepare(&options);
	if (options.report_bindings)
		binding_report(options.npes);
	return run(&options, false);
}
