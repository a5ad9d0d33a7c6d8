// SPDX-License-Identifier: GPL-2.0
/* The timers for a join that never completes and a wait that never ends. */
#include <linux/ctype.h>
#include <linux/freezer.h>
#include <linux/pid.h>
#include <linux/sched/jobctl.h>
#include <linux/sched/signal.h>

#include "private.h"

/* The timer wheel would cut a much longer one short. */
#define LONGEST_TIMER (7 * 24 * 3600ULL * NSEC_PER_SEC)

/* The timer is early only if jiffies lag the clock, as they can on a starved virtual CPU. */
static void shmemdev_timer_start(struct delayed_work *timer, u64 ns)
{
	if (ns <= LONGEST_TIMER)
		schedule_delayed_work(timer, nsecs_to_jiffies(ns) + 2);
}

static u64 shmemdev_setting_ns(const struct shmemdev_device *device, enum shmemdev_setting setting)
{
	return (u64)shmemdev_setting(device, setting) * NSEC_PER_MSEC;
}

static void shmemdev_join_expire(struct work_struct *work)
{
	struct shmemdev_job *job =
		container_of(to_delayed_work(work), struct shmemdev_job, join_timer);
	u32 rank, first = 0, missing = 0;

	spin_lock(&job->lock);
	for (rank = 0; rank < job->nr_pes; rank++) {
		if (!job->ranks[rank].taken && !missing++)
			first = rank;
	}
	spin_unlock(&job->lock);
	if (missing)
		shmemdev_event_report(job, SHMEMDEV_EVENT_JOIN_TIMEOUT, first, missing, NULL);
}

void shmemdev_watch_init_job(struct shmemdev_job *job)
{
	INIT_DELAYED_WORK(&job->join_timer, shmemdev_join_expire);
}

void shmemdev_watch_join(struct shmemdev_job *job, u64 timeout_ns)
{
	if (!timeout_ns)
		timeout_ns = shmemdev_setting_ns(job->device, SHMEMDEV_SETTING_JOIN_TIMEOUT);
	if (timeout_ns)
		shmemdev_timer_start(&job->join_timer, timeout_ns);
}

static void shmemdev_wait_report(struct shmemdev_pe *pe)
{
	pe->watch.reported = true;
	shmemdev_event_report(pe->job, SHMEMDEV_EVENT_WAIT_TIMEOUT, pe->rank,
			      ktime_get_ns() - pe->watch.began, pe->watch.call);
}

static bool shmemdev_thread_can_run(struct pid *thread)
{
	struct task_struct *task;
	bool can_run;

	rcu_read_lock();
	task = pid_task(thread, PIDTYPE_PID);
	can_run = task && !freezing(task) && !task_is_stopped_or_traced(task) &&
		  !(READ_ONCE(task->jobctl) & JOBCTL_TRAP_FREEZE);
	rcu_read_unlock();
	return can_run;
}

static void shmemdev_wait_expire(struct work_struct *work)
{
	struct shmemdev_pe *pe =
		container_of(to_delayed_work(work), struct shmemdev_pe, watch.timer);
	u64 waited = ktime_get_ns() - pe->watch.began;

	if (waited < pe->watch.limit)
		shmemdev_timer_start(&pe->watch.timer, pe->watch.limit - waited);
	else if (shmemdev_thread_can_run(pe->watch.thread))
		shmemdev_wait_report(pe);
}

void shmemdev_watch_init(struct shmemdev_pe *pe)
{
	INIT_DELAYED_WORK(&pe->watch.timer, shmemdev_wait_expire);
}

/* Stops the timer, and makes @cmd the current thread's wait; with NULL there is none. */
static void shmemdev_watch_set(struct shmemdev_pe *pe, const struct shmemdev_wait *cmd)
{
	struct pid *thread = cmd ? get_pid(task_pid(current)) : NULL;
	struct shmemdev_watch *watch = &pe->watch;

	lockdep_assert_held(&pe->lock);

	cancel_delayed_work_sync(&watch->timer);
	spin_lock(&pe->job->lock);
	swap(watch->thread, thread);
	if (cmd) {
		watch->began = ktime_get_ns() - cmd->waited_ns;
		memcpy(watch->call, cmd->call, sizeof(watch->call));
	}
	spin_unlock(&pe->job->lock);
	put_pid(thread);
}

void shmemdev_watch_end(struct shmemdev_pe *pe)
{
	shmemdev_watch_set(pe, NULL);
	pe->watch.reported = false;
}

/* It goes to the kernel's log. */
static void shmemdev_make_printable(char *call)
{
	call[SHMEMDEV_CALL_SIZE - 1] = '\0';
	for (; *call; call++) {
		if (!isascii(*call) || !isprint(*call))
			*call = '?';
	}
}

int shmemdev_ioctl_wait(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_wait *cmd = ucmd->cmd;
	struct shmemdev_pe *pe = ucmd->pe;
	u64 limit;

	if (cmd->flags & SHMEMDEV_WAIT_OVER) {
		shmemdev_watch_end(pe);
		return 0;
	}

	shmemdev_make_printable(cmd->call);
	shmemdev_watch_set(pe, cmd);
	limit = shmemdev_setting_ns(pe->device, SHMEMDEV_SETTING_WAIT_TIMEOUT);
	limit = min_not_zero(limit, cmd->limit_ns);
	if (!limit || pe->watch.reported)
		return 0;

	pe->watch.limit = limit;
	if (cmd->waited_ns >= limit)
		shmemdev_wait_report(pe);
	else
		shmemdev_timer_start(&pe->watch.timer, limit - cmd->waited_ns);
	return 0;
}
