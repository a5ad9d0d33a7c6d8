// SPDX-License-Identifier: MIT
/*
 * A job that outlives its PEs with no oshrun to watch it, and so on any number of hosts. The members'
 * agreement (net/ballot.c) takes oshrun's place in declaring deaths, and that of the launcher in the
 * bootstrap rounds. The rest of a recovery is as on one host: see recovery.c.
 */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/core.h"
#include "net/net.h"
#include "net/quorum.h"
#include "progress/wait.h"

/* Newer than some C libraries' headers */
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* A killed process runs no more of its program, even if the kernel needs longer to end it. */
#define DYING (10 * SEC)

static bool is_running(const struct job *job, int pe)
{
	return life_is_held(load_acquire(&record_of(job, pe)->status.life));
}

/* Whether we have the lowest rank after so many @losses */
static bool is_first_left(const struct job *job, uint32_t losses)
{
	for (int pe = 0; pe < job->rank; pe++)
		if (quorum_loss_of(job, pe) - 1 >= losses)
			return false;
	return true;
}

/* Returns whether @pe has been sent SIGKILL. A PE of another container has no id that we could use. */
static bool send_kill(const struct job *job, int pe)
{
	const struct shmemdev_status_pe *status = &record_of(job, pe)->status;
	int process = status->pid_namespace == job->shared->status.pid_namespace ?
			      (int)syscall(SYS_pidfd_open, status->pid, 0) :
			      -1;
	/* While the PE runs, its id is still its own, and so was when we opened it. */
	bool sent = process >= 0 && is_running(job, pe) &&
		    !syscall(SYS_pidfd_send_signal, process, SIGKILL, NULL, 0);

	if (process >= 0)
		close(process);
	return sent;
}

/* It has our memory mapped, so nothing else would keep it from writing there when it wakes. */
static void end_neighbour(struct job *job, int pe)
{
	bool killed = send_kill(job, pe);

	if (killed)
		say("PE %d on %s is left out of the job: it does not answer, so PE %d kills it", pe,
		    host_name(job, pe), job->rank);
	clock_wait_for(!is_running(job, pe), DYING);
	if (!killed && is_running(job, pe))
		job_fail(
			job, "the job",
			"PE %d is lost, but shares our memory and cannot be killed; that needs one PID namespace, and Linux 5.3",
			pe);
}

/* Every PE of a host does this, with the same numbers. */
static void declare_death(struct job *job, int pe, uint32_t number)
{
	__u32 *deaths = &job->file.head->status.deaths;

	if (!pe_is_elsewhere(job, pe) && is_running(job, pe))
		end_neighbour(job, pe);
	/* Pairs with death_of() and deaths_are_pending(). Whoever sees the PE's also sees the count. */
	for (uint32_t seen = 0; seen < number && !compare_exchange(deaths, &seen, number);)
		continue;
	store_release(death_word(job, pe), number);
	if (!is_first_left(job, number))
		return;
	/* The PE that spoke until now may have died before it could tell of the last ones. */
	for (uint32_t told = pe < job->rank ? load_relaxed(&job->deaths) : number - 1;
	     told < number;) {
		int lost = death_victim(job, ++told);

		say("PE %d on %s is lost; the other PEs go on", lost, host_name(job, lost));
	}
}

/* An error would end the job on every host that can still be reached. */
static void drop_out(struct job *job, const char *why)
{
	say("PE %d on %s is left out of the job: %s", job->rank, host_name(job, job->rank), why);
	job_retire(job);
	monitor_alert(job);
}

/* Once the job runs, its bootstrap has only barriers left. What we have sent arrives before one ends. */
static int meet(struct job *job, const char *call, const void *mine, void *all, size_t bytes)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_START, 50 * USEC };
	struct waiter waiter;
	struct roll roll;
	uint64_t round;
	int err = 0;

	(void)mine;
	(void)all;
	(void)bytes;
	if (!job->net)
		return 0;
	if (net_flush(job, call) == JOB_FAILED || net_quiet(job, call) == JOB_FAILED)
		return JOB_FAILED;
	/* Without teams the job is closing, and no collective is left to fail. */
	round = quorum_enter(job, job->teams ? ROUND_SUMMONS : ROUND_LAST);
	wait_begin(&waiter, job, &kind, call, &job->file.head->boot_bell, NULL);
	for (roll = quorum_roll(job); !err && roll.round < round; roll = quorum_roll(job))
		err = wait_pause(&waiter);
	wait_end(&waiter);
	/* See agree_on_deaths(). */
	if (!err)
		store_release(&job->file.head->agreement, round << 32 | roll.settled);
	return err;
}

static void leave(struct job *job)
{
	if (job->first_boot->leave)
		job->first_boot->leave(job);
}

static void part(struct job *job, bool failed)
{
	if (job->first_boot->part)
		job->first_boot->part(job, failed);
}

int survival_begin(struct job *job, const char *call)
{
	static const struct quorum_ops ops = { declare_death, drop_out };
	static const struct boot_ops boot = { meet, leave, part };
	int err;

	monitor_expect_departures(job);
	monitor_ignore_deaths(job);
	__atomic_fetch_or(&job->file.head->status.flags, SHMEMDEV_JOB_SURVIVES, __ATOMIC_RELAXED);
	job->first_boot = job->boot;
	job->boot = &boot;
	err = quorum_start(job, &ops);
	return err ? job_fail(job, call, THREAD_REFUSED, strerror(err)) : 0;
}
