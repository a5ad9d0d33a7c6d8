// SPDX-License-Identifier: GPL-2.0
/*
 * The worker: a thread of the PE that serves both rings from inside an ioctl, and so has the PE's
 * address space, cgroup and CPU affinity. All its state is in the engine, so it can leave between
 * any two steps, and any thread can take over.
 */
#include <linux/sched/signal.h>

#include "engine.h"

/* A step counts as at least this many bytes, or a stream of fences would be free. */
#define MIN_STEP_COST 64L
/* The high ring may move this many bytes for each one of the normal ring's, */
#define HIGH_WEIGHT (SHMEMDEV_NORMAL_SHARE - 1)
/* and gets this far ahead before the normal one has its turn. */
#define MAX_HIGH_LEAD ((long)HIGH_WEIGHT * SHMEMDEV_ENGINE_CHUNK)

/* How far a worker with nothing to do has got towards sleep */
struct shmemdev_idle {
	u64 since;
	bool needs_kick;
};

static bool shmemdev_worker_step_ring(struct shmemdev_engine *engine,
				      enum shmemdev_priority priority)
{
	long cost = shmemdev_desc_step(&engine->queues[priority]);

	if (cost < 0)
		return false;

	cost = max(cost, MIN_STEP_COST);
	if (priority == SHMEMDEV_PRIORITY_HIGH)
		engine->high_lead += cost;
	else
		engine->high_lead = max(engine->high_lead - cost * HIGH_WEIGHT, 0L);
	return true;
}

static bool shmemdev_worker_step(struct shmemdev_engine *engine)
{
	if (engine->high_lead >= MAX_HIGH_LEAD) {
		if (shmemdev_worker_step_ring(engine, SHMEMDEV_PRIORITY_NORMAL))
			return true;
		/* A turn that is not used is not saved up. */
		engine->high_lead = 0;
	}
	return shmemdev_worker_step_ring(engine, SHMEMDEV_PRIORITY_HIGH) ||
	       shmemdev_worker_step_ring(engine, SHMEMDEV_PRIORITY_NORMAL);
}

static void shmemdev_worker_set_flags(struct shmemdev_engine *engine, u32 flags)
{
	int i;

	for (i = 0; i < SHMEMDEV_PRIORITIES; i++)
		WRITE_ONCE(engine->queues[i].ring->engine_flags, flags);
}

static void shmemdev_worker_end_idle(struct shmemdev_engine *engine, struct shmemdev_idle *idle)
{
	if (idle->needs_kick)
		shmemdev_worker_set_flags(engine, 0);
	*idle = (struct shmemdev_idle){};
}

/* Spins, asks for kicks, or sleeps. The caller looks for work between any two of these. */
static void shmemdev_worker_idle(struct shmemdev_engine *engine, struct shmemdev_idle *idle,
				 u64 spin_ns)
{
	u64 now = ktime_get_ns();

	idle->since = idle->since ?: now;
	if (now - idle->since < spin_ns) {
		cpu_relax();
	} else if (!idle->needs_kick) {
		/* Fully ordered; pairs with test_and_set_bit() in shmemdev_worker_wake(). */
		test_and_clear_bit(SHMEMDEV_ENGINE_WOKEN, &engine->state);
		shmemdev_worker_set_flags(engine, SHMEMDEV_RING_NEED_KICK);
		/* Pairs with the submitter's barrier between its index and engine_flags. */
		smp_mb();
		idle->needs_kick = true;
	} else {
		/* The caller deals with a signal. */
		wait_event_interruptible(engine->worker_wait,
					 test_bit(SHMEMDEV_ENGINE_WOKEN, &engine->state));
		shmemdev_worker_end_idle(engine, idle);
	}
}

static bool shmemdev_worker_take_return(struct shmemdev_engine *engine)
{
	return test_bit(SHMEMDEV_ENGINE_RETURN, &engine->state) &&
	       test_and_clear_bit(SHMEMDEV_ENGINE_RETURN, &engine->state);
}

static int shmemdev_worker_run(struct shmemdev_engine *engine, struct shmemdev_pe *pe, u64 spin_ns)
{
	struct shmemdev_idle idle = {};
	int ret = 0;

	while (!ret) {
		bool progress = shmemdev_worker_step(engine), must_return = false;
		int i;

		for (i = 0; i < SHMEMDEV_PRIORITIES; i++)
			progress |= shmemdev_queue_complete(&engine->queues[i], &must_return);
		if (shmemdev_worker_take_return(engine) || must_return)
			break;

		ret = signal_pending(current) ? -ERESTARTSYS : shmemdev_pe_check_member(pe);
		if (progress)
			shmemdev_worker_end_idle(engine, &idle);
		else if (!ret)
			shmemdev_worker_idle(engine, &idle, spin_ns);
		cond_resched();
	}
	shmemdev_worker_end_idle(engine, &idle);
	return ret;
}

int shmemdev_ioctl_engine_run(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_engine *engine = ucmd->file->private_data;
	struct shmemdev_engine_run *cmd = ucmd->cmd;
	int ret;

	if (test_and_set_bit_lock(SHMEMDEV_ENGINE_RUNNING, &engine->state))
		return -EBUSY;
	shmemdev_count(engine->device, SHMEMDEV_STAT_RUNS, 1);
	ret = shmemdev_worker_run(engine, ucmd->pe, cmd->spin_ns);
	clear_bit_unlock(SHMEMDEV_ENGINE_RUNNING, &engine->state);
	return ret;
}

/* The worker will look at everything again, and see what the caller has written. */
void shmemdev_worker_wake(struct shmemdev_engine *engine)
{
	/* Fully ordered; pairs with test_and_clear_bit() in shmemdev_worker_idle(). */
	if (!test_and_set_bit(SHMEMDEV_ENGINE_WOKEN, &engine->state))
		wake_up_interruptible(&engine->worker_wait);
}

int shmemdev_ioctl_engine_kick(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_engine *engine = ucmd->file->private_data;
	struct shmemdev_engine_kick *cmd = ucmd->cmd;

	shmemdev_count(engine->device, SHMEMDEV_STAT_KICKS, 1);
	if (cmd->flags & SHMEMDEV_KICK_RETURN)
		set_bit(SHMEMDEV_ENGINE_RETURN, &engine->state);
	/* The worker may wait long for a CPU, and one kick is enough. */
	shmemdev_worker_set_flags(engine, 0);
	shmemdev_worker_wake(engine);
	return 0;
}
