// SPDX-License-Identifier: MIT
/* The two ways to start on one host: under oshrun, or alone as a job of one PE. */
#include "boot/boot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/machine.h"
#include "pe/death.h"
#include "pe/guardian.h"
#include "pe/wait.h"

const struct boot *boot;

static bool launched; /* self.job is the launcher's */
static int ticket_error;

bool boot_probe(void)
{
	static char ticket[JOBFILE_TICKET_MAX];
	const char *given = getenv(JOBFILE_VARIABLE);

	if (launched && jobfile_has_descriptor(&self.job))
		return true;
	if (launched)
		jobfile_close(&self.job);
	else if (given && *given)
		snprintf(ticket, sizeof(ticket), "%s", given);
	else
		return false;
	ticket_error = -jobfile_open(&self.job, ticket, &self.rank);
	launched = !ticket_error;
	return launched;
}

/* A rank is free until a process takes it, and again once that process has finalized. */
static bool claim_rank(void)
{
	struct jobfile_pe *record = &self.job.head->pe[self.rank];
	uint32_t state = load_acquire(&record->status.state);

	if ((state != SHMEMDEV_PE_ABSENT && state != SHMEMDEV_PE_FINALIZED) ||
	    !compare_exchange(&record->status.state, &state, SHMEMDEV_PE_STARTING))
		return false;
	record->status.pid = (uint32_t)getpid();
	record->status.pid_namespace = machine_pid_namespace();
	memset(record->status.locks, 0, sizeof(record->status.locks));
	self.npes = self.job.npes;
	self.survives = self.job.head->status.flags & SHMEMDEV_JOB_SURVIVES;
	self.shared = record;
	return true;
}

static bool join_launcher(const char *call)
{
	if (!boot_probe()) {
		if (ticket_error == EPROTO)
			self_fail(call, "oshrun and the library are of different versions");
		if (ticket_error)
			self_fail(call,
				  "cannot reach the job that %s names: %s; unset it to run alone",
				  JOBFILE_VARIABLE, strerror(ticket_error));
		return false;
	}
	if (!claim_rank()) {
		self_warn(call,
			  "process %u is this PE already, so this one runs as a job of its own",
			  self.job.head->pe[self.rank].status.pid);
		launched = false;
		unsetenv(JOBFILE_VARIABLE);
		return false;
	}
	/* Programs that a PE starts are no members of its job. */
	fcntl(self.job.fd, F_SETFD, FD_CLOEXEC);
	unsetenv(JOBFILE_VARIABLE);
	guardian_start(call);
	if (load_acquire(&self.job.head->status.deaths))
		self_fail(call, "PE %d has died, so the job cannot start again", death_victim(1));
	return true;
}

static void leave_launcher(void)
{
	guardian_stop();
	store_release(&self.shared->status.state, SHMEMDEV_PE_FINALIZED);
}

static bool join_alone(const char *call)
{
	int err = -jobfile_create(&self.job, 1);

	if (err)
		self_fail(call, "cannot create the job's shared file: %s%s", strerror(err),
			  err == EFBIG ? "; raise ulimit -f" : "");
	self.rank = 0;
	return claim_rank();
}

static void leave_alone(void)
{
	self.shared = NULL;
	jobfile_close(&self.job);
}

static bool round_is_full(uint64_t round)
{
	if (!self.survives)
		return load_ordered(&self.job.head->arrivals) >= round * (uint64_t)self.npes;
	for (int pe = 0; pe < self.npes; pe++)
		if (load_ordered(&self.job.head->pe[pe].rounds) < round && !death_of(pe))
			return false;
	return true;
}

/* Rounds alternate between two mailboxes: nobody can be two rounds ahead of a reader. */
static void allgather_in_file(const char *call, const void *mine, void *all, size_t bytes)
{
	/* The others may still be loading, and need the CPUs. */
	static const struct wait_kind kind = { SHMEMDEV_WAIT_START, 50 * USEC };
	struct jobfile_head *head = self.job.head;
	uint64_t round = self.shared->rounds + 1;
	struct waiter waiter;

	if (bytes)
		memcpy(self.shared->mail[round & 1], mine, bytes);
	exchange(&self.shared->rounds, round);
	fetch_add(&head->arrivals, 1);
	if (round_is_full(round))
		bell_ring(&head->boot_bell);
	wait_begin(&waiter, &kind, call, &head->boot_bell, NULL);
	waiter.spins = 0;
	while (!round_is_full(round))
		wait_pause(&waiter);
	wait_end(&waiter);
	for (int pe = 0; bytes && pe < self.npes; pe++)
		memcpy((char *)all + (size_t)pe * bytes, head->pe[pe].mail[round & 1], bytes);
}

void boot_join(const char *call)
{
	static const struct boot ways[] = {
		{ join_launcher, leave_launcher, allgather_in_file },
		{ join_alone, leave_alone, allgather_in_file },
	};

	for (boot = ways; !boot->join(call);)
		boot++;
}
