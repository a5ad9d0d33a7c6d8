// SPDX-License-Identifier: MIT
/* The ways to start: from a unique id, under oshrun, by PMIx, or alone as a job of one PE. */
#include "boot/boot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/machine.h"
#include "boot/cluster.h"
#include "job/death.h"
#include "job/hosts.h"
#include "job/monitor.h"
#include "progress/wait.h"

const struct boot *boot;

static bool launched; /* self.job is the launcher's */
static int locator_error;

bool boot_probe(void)
{
	static char locator[JOBFILE_LOCATOR_MAX];
	const char *given = getenv(JOBFILE_VARIABLE);

	if (launched && jobfile_has_descriptor(&self.job))
		return true;
	if (launched)
		jobfile_close(&self.job);
	else if (given && *given)
		snprintf(locator, sizeof(locator), "%s", given);
	else
		return false;
	locator_error = -jobfile_open(&self.job, locator, &self.rank);
	launched = !locator_error;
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
		if (locator_error == EPROTO)
			self_fail(call, "oshrun and the library are of different versions");
		if (locator_error)
			self_fail(call,
				  "cannot reach the job that %s names: %s; unset it to run alone",
				  JOBFILE_VARIABLE, strerror(locator_error));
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
	monitor_start(call, false);
	if (load_acquire(&self.job.head->status.deaths))
		self_fail(call, "PE %d has died, so the job cannot start again", death_victim(1));
	return true;
}

static void leave_launcher(void)
{
	monitor_stop();
	store_release(&self.shared->status.state, SHMEMDEV_PE_FINALIZED);
}

/* Copies of a program that each run alone look like one job, and give wrong answers. */
static void warn_of_other_launchers(const char *call)
{
	static const char *const counts[] = { "SLURM_STEP_NUM_TASKS", "PMI_SIZE" };

	for (size_t i = 0; i < ARRAY_SIZE(counts) && !getenv("PMIX_NAMESPACE"); i++) {
		const char *count = getenv(counts[i]);

		if (count && strtol(count, NULL, 10) > 1)
			self_warn(
				call,
				"%s is %s, but the launcher offers no PMIx, so this process is a job of its own; use srun --mpi=pmix or Open MPI's mpirun",
				counts[i], count);
	}
}

void boot_make_file(const char *call, int npes)
{
	int err = -jobfile_create(&self.job, npes);

	if (err)
		self_fail(call, "cannot create the job's shared file: %s%s", strerror(err),
			  err == EFBIG ? "; raise ulimit -f" : "");
}

static bool join_alone(const char *call)
{
	warn_of_other_launchers(call);
	boot_make_file(call, 1);
	self.rank = 0;
	return claim_rank();
}

static void leave_alone(void)
{
	self.shared = NULL;
	jobfile_close(&self.job);
}

static bool join_cluster(const char *call)
{
	/* Any oshrun's job file stays open, as it may hold our statics. */
	launched = false;
	cluster_settle(call);
	claim_rank();
	monitor_start(call, true);
	return true;
}

static bool join_pmix(const char *call)
{
	return pmix_open(call) && join_cluster(call);
}

static void leave_pmix(void)
{
	leave_launcher();
	leave_alone();
	pmix_close();
}

static bool join_uid(const char *call)
{
	return uid_open(call) && join_cluster(call);
}

static void leave_uid(void)
{
	leave_launcher();
	leave_alone();
	uid_close();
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
static void exchange_mail(const char *call, const void *mine, char *all, size_t bytes,
			  size_t stride)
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
		memcpy(all + (size_t)pe * stride, head->pe[pe].mail[round & 1], bytes);
}

static void allgather_in_file(const char *call, const void *mine, void *all, size_t bytes)
{
	if (!bytes)
		exchange_mail(call, NULL, NULL, 0, 0);
	for (size_t at = 0; at < bytes; at += JOBFILE_MAIL_BYTES)
		exchange_mail(call, (const char *)mine + at, (char *)all + at,
			      min_u64(bytes - at, JOBFILE_MAIL_BYTES), bytes);
}

void boot_join(const char *call)
{
	static const struct boot ways[] = {
		{ join_uid, leave_uid, uid_allgather },
		{ join_launcher, leave_launcher, allgather_in_file },
		{ join_pmix, leave_pmix, pmix_allgather },
		{ join_alone, leave_alone, allgather_in_file },
	};

	hosts_assign(call, NULL);
	for (boot = ways; !boot->join(call);)
		boot++;
	pmix_disinherit();
}
