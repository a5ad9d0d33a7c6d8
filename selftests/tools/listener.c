// SPDX-License-Identifier: MIT
/* Prints its process id, and then the name of each signal that it gets. SIGALRM ends it. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const char *const names[] = {
	[SIGINT] = "INT",   [SIGTERM] = "TERM", [SIGHUP] = "HUP",   [SIGQUIT] = "QUIT",
	[SIGUSR1] = "USR1", [SIGUSR2] = "USR2", [SIGCONT] = "CONT",
};

int main(void)
{
	sigset_t wanted;
	int signo;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGALRM);
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (names[i])
			sigaddset(&wanted, (int)i);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("pid %d\n", getpid());
	while (!sigwait(&wanted, &signo) && signo != SIGALRM)
		printf("got %s\n", names[signo]);
	return 0;
}
