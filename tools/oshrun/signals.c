// SPDX-License-Identifier: MIT
/*
 * Gets each signal that is sent to oshrun to every process of the job, once. SIGUSR1 is for
 * oshrun itself: it asks for the hang report.
 *
 * PEs stay in oshrun's process group, so that the terminal and job control treat them as they do
 * any program. A signal to that group (Ctrl-C, "kill %1") therefore needs no forwarding, but one
 * to oshrun alone does, and siginfo does not tell the two apart. The supervisor does: it is in the
 * group too, and Linux signals a group's youngest members first. So the front reports every
 * signal, and the supervisor forwards those that it has not had itself.
 */
#include "signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util.h"

static const int forwarded[] = {
	SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT,
};

static sigset_t user_mask, user_ignores, handled;
static sigset_t received; /* in the supervisor: and not yet reported by the front */
static int signal_fd;

static bool is_ending(int signo)
{
	return signo == SIGINT || signo == SIGTERM || signo == SIGHUP || signo == SIGQUIT;
}

/*
 * nohup is obeyed. A script's "&" ignores SIGINT and SIGQUIT only to shield the job from the
 * keyboard, so these still count when somebody sends them on purpose.
 */
static bool is_ignored(int signo, int code)
{
	if (!sigismember(&user_ignores, signo))
		return false;
	return code == SI_KERNEL || signo == SIGHUP || signo == SIGTSTP;
}

void signals_block(void)
{
	sigemptyset(&handled);
	sigemptyset(&user_ignores);
	sigemptyset(&received);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++) {
		struct sigaction action;

		sigaddset(&handled, forwarded[i]);
		if (!sigaction(forwarded[i], NULL, &action) && action.sa_handler == SIG_IGN)
			sigaddset(&user_ignores, forwarded[i]);
	}
	/* Left ignored, it would make the kernel discard the PEs' statuses. */
	signal(SIGCHLD, SIG_DFL);
	sigaddset(&handled, SIGCHLD);
	sigprocmask(SIG_BLOCK, &handled, &user_mask);
}

void signals_restore(void)
{
	sigprocmask(SIG_SETMASK, &user_mask, NULL);
}

static void take_default_action(int signo)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, signo);
	signal(signo, SIG_DFL);
	raise(signo);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	sigprocmask(SIG_BLOCK, &one, NULL);
}

static bool is_pending(int signo)
{
	sigset_t pending;

	return !sigpending(&pending) && sigismember(&pending, signo);
}

static void report(int link, int signo)
{
	unsigned char byte = signo;

	sigaddset(&received, signo);
	/* Wait for the answer: the shell's SIGCONT would erase the supervisor's pending SIGTSTP. */
	if (send(link, &byte, 1, MSG_NOSIGNAL) != 1 || recv(link, &byte, 1, 0) != 1)
		return;
	if (signo != SIGTSTP || is_pending(SIGCONT))
		return;
	take_default_action(SIGTSTP);
}

int signals_report(int link, pid_t supervisor)
{
	for (;;) {
		siginfo_t info;
		int signo = sigwaitinfo(&handled, &info);
		int wstatus;

		if (signo == SIGCHLD) {
			if (waitpid(supervisor, &wstatus, WNOHANG) == supervisor)
				return wstatus;
		} else if (signo > 0 && !is_ignored(signo, info.si_code)) {
			report(link, signo);
		}
	}
}

/* A shell leaves its loop or script only if the command died of the Ctrl-C. */
void signals_reraise(int status)
{
	int signo = status - STATUS_SIGNAL;

	/* A core of oshrun would be of no use, and would overwrite a PE's. */
	if (is_ending(signo) && signo != SIGQUIT &&
	    (sigismember(&received, signo) || is_pending(signo)))
		take_default_action(signo);
}

int signals_open(void)
{
	sigset_t unwanted;

	/* The supervisor never stops, or it could not clean up after a stopped job. */
	sigemptyset(&unwanted);
	sigaddset(&unwanted, SIGTTIN);
	sigaddset(&unwanted, SIGTTOU);
	sigaddset(&unwanted, SIGPIPE);
	sigaddset(&unwanted, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &unwanted, NULL);
	signal_fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signal_fd < 0)
		die(STATUS_FAILED, "signalfd: %s", strerror(errno));
	return signal_fd;
}

static void take_own_signals(struct signal_news *news)
{
	struct signalfd_siginfo info;

	while (read(signal_fd, &info, sizeof(info)) == sizeof(info)) {
		int signo = (int)info.ssi_signo;

		if (is_ignored(signo, info.ssi_code))
			continue;
		/* As in the kernel, a stop and a continue cancel each other. */
		if (signo == SIGTSTP || signo == SIGCONT)
			sigdelset(&received, signo == SIGTSTP ? SIGCONT : SIGTSTP);
		sigaddset(&received, signo);
		if (is_ending(signo))
			news->ending = signo;
	}
}

struct signal_news signals_receive(int link, void (*forward)(int signo))
{
	unsigned char signo;
	ssize_t size = recv(link, &signo, 1, MSG_DONTWAIT);
	struct signal_news news = { .front_died = !size || (size < 0 && errno != EAGAIN) };

	/* After the report, since the supervisor's copy of a signal arrives before the front's. */
	take_own_signals(&news);
	if (size != 1)
		return news;
	news.wants_report = signo == SIGUSR1;
	if (!sigismember(&received, signo) && !news.wants_report)
		forward(signo);
	sigdelset(&received, signo);
	if (is_ending(signo))
		news.ending = signo;
	send(link, &signo, 1, MSG_NOSIGNAL);
	return news;
}
