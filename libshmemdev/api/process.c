// SPDX-License-Identifier: MIT
#include "api/process.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/single_threaded.h>

#include "boot/boot.h"
#include "boot/cluster.h"
#include "core/exchange.h"
#include "core/heap.h"
#include "core/info.h"
#include "core/progress.h"
#include "core/recovery.h"
#include "core/team.h"
#include "mem/statics.h"
#include "route/remote.h"
#include "route/route.h"
#include "stream/stream.h"

static int depth;
static int thread_level;
static bool finalize_at_exit;

static void after_fork_in_child(void)
{
	statics_in_child();
	if (self.phase == PHASE_FRESH)
		return;
	self.phase = PHASE_FORKED;
	profile = NULL;
	ctx_close_all();
}

/* Statics move before main(): by shmem_init, threads may be writing them. */
static __attribute__((constructor(101))) void library_load(void)
{
	image_scan();
	pthread_atfork(statics_before_fork, statics_in_parent, after_fork_in_child);
	if (boot_probe() && self.job.npes > 1)
		statics_share(&self.job);
	else if (!self.job.head && pmix_is_offered())
		statics_share_early();
}

void library_expect_cluster(void)
{
	enum statics_state state = statics_offer().state;

	if ((state == STATICS_ALONE || state == STATICS_FORKED) && __libc_single_threaded)
		statics_share_early();
}

static void open_routes(const struct survey *survey)
{
	const struct backend *backend = window.backend;

	queue_open(backend == &device_backend ? &device_engine : &thread_engine, &survey->spare);
	progress_open(&survey->spare);
	policy_open(survey->reach, survey->places,
		    CPU_COUNT(&survey->spare) ||
			    (backend == &device_backend && device_dma_channels()));
}

/* After the first barrier, so that loading does not count as imbalance. */
static void start_profile(const char *call)
{
	profile_open(call);
	if (!profile)
		return;
	self.spins = 0;
	ctx_reopen(ctx_of(SHMEM_CTX_DEFAULT));
}

static void start(const char *call)
{
	struct survey survey;
	char error[256];

	if (statics_offer().state == STATICS_FORKED && __libc_single_threaded && boot_probe())
		statics_share(&self.job);
	else if (pmix_is_offered() && !boot_probe())
		library_expect_cluster();
	self.phase = PHASE_STARTING;
	boot_join(call);
	if (!vars_load(error, sizeof(error)))
		self_fail(call, "%s", error);
	survey_take(call, thread_level, &survey);
	self.oversubscribed = survey.oversubscribed;
	self.checked = survey.checked;
	/* With a network, a wait has better things to do than spin. */
	self.spins = self.oversubscribed || hosts_are_many() ? 0 : WAIT_SPINS;
	self.ticket_locks = !self.survives && !hosts_are_many();
	teams_threaded = survey.threaded;
	statics_attach(call, survey.offers);
	window_open(call);
	heap_open(call);
	open_routes(&survey);
	remote_open(call);
	streams_open(&survey.spare);
	teams_open(call, survey.barrier);
	info_at_start();
	self_debug(call, "one of %d PEs, on %s, with a heap of %s at %p", self.npes,
		   window.backend->name, size_words(window.heap_size).text, (void *)window.heap);
	self.phase = PHASE_RUNNING;
	store_release(&self.shared->status.state, SHMEMDEV_PE_RUNNING);
	coll_barrier(call, world_group(), COLL_INIT, 0, 0);
	start_profile(call);
}

/* A nested call can raise the thread level, which decides how active sets synchronise. */
static void start_again(const char *call)
{
	uint64_t *levels = self_alloc(call, (size_t)self.npes, sizeof(*levels));
	struct coll coll;

	coll_begin(&coll, call, living_group, COLL_INIT, 0, 0);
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

/* A death does not keep the others from finalizing; the launcher says what became of the job. */
static void meet_survivors(const char *call, enum coll_op op)
{
	coll_barrier(call, living_group, op, 0, 0);
	while (living_group->error) {
		recovery_settle(call);
		coll_barrier(call, living_group, op, 0, 0);
	}
}

static void finish(const char *call)
{
	streams_close(call);
	progress_close(call);
	queue_drain(call);
	meet_survivors(call, COLL_FINALIZE);
	profile_close();
	heap_report_leaks(call);
	/* PE 0 reads every PE's figures, which must stand until it has. */
	info_at_end();
	coll_barrier(call, living_group, COLL_FINALIZE, 0, 0);
	self_debug(call, "done");
	teams_close(call);
	net_close(call);
	queue_close(call);
	policy_close();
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
	route_complete(call, ctx_of(SHMEM_CTX_DEFAULT));
	if (--depth)
		meet_survivors(call, COLL_BARRIER);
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
