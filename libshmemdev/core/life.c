// SPDX-License-Identifier: MIT
#include "core/life.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/single_threaded.h>

#include "base/machine.h"
#include "boot/boot.h"
#include "core/heap.h"
#include "core/info.h"
#include "core/team.h"
#include "mem/statics.h"
#include "route/route.h"

/* What each PE tells the others at the start. */
struct hello {
	cpu_set_t cpus;
	uint64_t cpu_quota;
	struct statics_offer statics;
	enum barrier_choice barrier;
	int thread_level;
};

_Static_assert(sizeof(struct hello) <= JOBFILE_MAIL_BYTES, "a hello fits a mailbox");

static int depth;
static int thread_level;
static bool finalize_at_exit;

static void after_fork_in_child(void)
{
	statics_in_child();
	if (self.phase == PHASE_FRESH)
		return;
	self.phase = PHASE_FORKED;
	ctx_close_all();
}

/* Statics move before main(): by shmem_init, threads may be writing them. */
static __attribute__((constructor(101))) void library_load(void)
{
	image_scan();
	pthread_atfork(statics_before_fork, statics_in_parent, after_fork_in_child);
	if (boot_probe() && self.job.npes > 1)
		statics_share();
}

/* Returns PE 0's choice of barrier, which all must share. */
static enum barrier_choice greet(const char *call)
{
	struct statics_offer *offers = self_alloc(call, (size_t)self.npes, sizeof(*offers));
	struct hello *all = self_alloc(call, (size_t)self.npes, sizeof(*all));
	struct hello ours = {
		.cpu_quota = self.rank == 0 && self.npes > 1 ? machine_cpu_quota() : UINT64_MAX,
		.statics = statics_offer(),
		.barrier = (enum barrier_choice)vars.barrier.value,
		.thread_level = thread_level,
	};

	/* It fails on a machine with more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(ours.cpus), &ours.cpus))
		memset(&ours.cpus, 0xff, sizeof(ours.cpus));
	boot->allgather(call, &ours, all, sizeof(ours));
	ours = all[0];
	teams_threaded = false;
	for (int pe = 0; pe < self.npes; pe++) {
		CPU_OR(&ours.cpus, &ours.cpus, &all[pe].cpus);
		teams_threaded |= all[pe].thread_level == SHMEM_THREAD_MULTIPLE;
		offers[pe] = all[pe].statics;
	}
	self.crowded =
		min_u64((uint64_t)CPU_COUNT(&ours.cpus), ours.cpu_quota) < (uint64_t)self.npes;
	statics_attach(call, offers);
	free(all);
	return ours.barrier;
}

static void start(const char *call)
{
	enum barrier_choice barrier;
	char error[256];

	if (statics_offer().state == STATICS_FORKED && __libc_single_threaded)
		statics_share();
	self.phase = PHASE_STARTING;
	boot_join(call);
	if (!vars_load(error, sizeof(error)))
		self_fail(call, "%s", error);
	barrier = greet(call);
	window_open(call);
	heap_open(call);
	teams_open(call, barrier);
	info_at_start();
	self_debug(call, "one of %d PEs, on %s, with a heap of %s at %p", self.npes,
		   window.backend->name, size_words(window.heap_size).text, (void *)window.heap);
	self.phase = PHASE_RUNNING;
	store_release(&self.shared->status.state, SHMEMDEV_PE_RUNNING);
	coll_barrier(call, world_group(), COLL_INIT, 0, 0);
}

/* A nested call can raise the thread level, which decides how active sets synchronise. */
static void start_again(const char *call)
{
	uint64_t *levels = self_alloc(call, (size_t)self.npes, sizeof(*levels));
	struct coll coll;

	coll_begin(&coll, call, world_group(), COLL_INIT, 0, 0);
	coll_gather_words(&coll, (uint64_t)thread_level, levels);
	for (int pe = 0; pe < self.npes; pe++)
		teams_threaded |= levels[pe] == SHMEM_THREAD_MULTIPLE;
	free(levels);
}

void library_init(const char *call, int level)
{
	if (self.phase == PHASE_FORKED)
		self_fail_phase(call);
	if (!depth || level > thread_level)
		thread_level = level;
	if (depth++)
		start_again(call);
	else
		start(call);
}

static void finish(const char *call)
{
	coll_barrier(call, world_group(), COLL_FINALIZE, 0, 0);
	/* PE 0 reads every PE's figures, which must stand until it has. */
	info_at_end();
	coll_barrier(call, world_group(), COLL_FINALIZE, 0, 0);
	self_debug(call, "done");
	teams_close(call);
	heap_close();
	statics_detach();
	window_close(call);
	boot->leave();
	self.phase = PHASE_FINALIZED;
}

void library_finalize(const char *call)
{
	/* Exit handlers call this in forked children, and after shmem_global_exit. */
	if (self.phase == PHASE_FORKED || load_acquire(&self.exiting))
		return;
	if (self.phase == PHASE_FINALIZED) {
		self_warn(call, "called after the last shmem_finalize, and ignored");
		return;
	}
	route_quiet(call, ctx_of(SHMEM_CTX_DEFAULT));
	if (--depth)
		coll_barrier(call, world_group(), COLL_BARRIER, 0, 0);
	else
		finish(call);
}

/* A PE that exits with an error must not wait for the others: the launcher ends them. */
static void on_program_exit(int status, void *unused)
{
	(void)unused;
	if (status || self.phase != PHASE_RUNNING)
		return;
	depth = 1;
	library_finalize("exit (the implicit shmem_finalize of start_pes)");
}

void library_init_until_exit(const char *call)
{
	if (!depth)
		library_init(call, SHMEM_THREAD_SERIALIZED);
	if (!finalize_at_exit)
		on_exit(on_program_exit, NULL);
	finalize_at_exit = true;
}

int library_thread_level(void)
{
	return thread_level;
}
