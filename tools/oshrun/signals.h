/* SPDX-License-Identifier: MIT */
/* Gets each signal that is sent to oshrun to every process of the job, once. */
#ifndef OSHRUN_SIGNALS_H
#define OSHRUN_SIGNALS_H

#include <stdbool.h>
#include <sys/types.h>

struct signal_news {
	bool wants_report;
	int ending; /* a signal that asks the job to end, or 0 */
	bool front_died;
};

/* Before the supervisor is forked. */
void signals_block(void);

/* In a PE: back to what oshrun was started with. */
void signals_restore(void);

/* The front's whole life: reports signals on @link until the supervisor ends. Returns its wstatus. */
int signals_report(int link, pid_t supervisor);

/* In the front: dies of the signal that @status stands for, if it was sent that signal. */
void signals_reraise(int status);

/* In the supervisor: returns a descriptor to poll beside @link. It also wakes when a child ends. */
int signals_open(void);

/* In the supervisor: takes what has arrived, and calls @forward for what the job has not had. */
struct signal_news signals_receive(int link, void (*forward)(int signo));

#endif
