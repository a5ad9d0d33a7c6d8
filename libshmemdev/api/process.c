// SPDX-License-Identifier: MIT
/* The main job's life in a process: loading, starting, finishing and forking. */
#include <stdlib.h>
#include <unistd.h>

#include "api/api.h"
#include "boot/boot.h"
#include "coll/mirror.h"
#include "gpu/watcher.h"
#include "mem/arena.h"
#include "mem/image.h"
#include "route/batch.h"

struct job main_job = { .rank = -1, .terminate = exit_with_job };
bool main_job_runs_unbatched;

static struct {
	int depth;
	int thread_level;
	bool finalizes_at_exit;
	bool has_had_communicator;
} process;

void process_before_fork(void)
{
	statics_before_fork(&main_job.file);
}

void process_disown(void)
{
	if (!statics_in_child()) {
		job_warn(&main_job, "fork", "no memory for the child's copy of the statics");
		_exit(127);
	}
	batches_forget_parent();
	if (main_job.phase == PHASE_FRESH)
		return;
	main_job.phase = PHASE_FORKED;
	main_job_runs_unbatched = false;
	main_job.profiler = NULL;
	main_job.monitor.started = false;
}

void process_in_child(void)
{
	process_disown();
	/* The child may make communicators of its own, whatever locks other threads held. */
	environment_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	team_handles.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	ctx_close_all();
	arenas_forget_parent();
	gpu_ranges_forget_parent();
	gpu_watchers_forget_parent();
	mirror_forget_parent();
	profile_forget_parent();
	requests_forget_parent();
	uid_forget_parent();
	memset(team_handles.table, 0, team_handles.touched * sizeof(struct team *));
	team_handles.count = 0;
}

static void share_statics(const struct jobfile *file)
{
	if (!statics_share(file))
		api_fail("start-up", "cannot map the program's statics: %m");
}

/* Statics move before main(): by shmem_init, threads may be writing them. */
static __attribute__((constructor(101))) void library_load(void)
{
	image_scan();
	fork_register();
	exit_after_last_thread();
	if (boot_probe(&main_job) && main_job.file.npes > 1)
		share_statics(&main_job.file);
	else if (!main_job.file.head && launcher_is_seen())
		share_statics(NULL);
}

void process_expect_cluster(void)
{
	enum statics_state state = statics_offer().state;

	if ((state == STATICS_ALONE || state == STATICS_FORKED) && machine_thread_count() == 1)
		share_statics(state == STATICS_FORKED && boot_probe(&main_job) ? &main_job.file :
										 NULL);
}

static int start(const char *call, const shmemx_init_attr_t *attr)
{
	if ((statics_offer().state == STATICS_FORKED && boot_probe(&main_job)) ||
	    (launcher_is_seen() && !boot_probe(&main_job)))
		process_expect_cluster();
	if (image_loads_libraries())
		launcher_stay();
	main_job.phase = PHASE_STARTING;
	if (boot_join(&main_job, call, attr))
		return JOB_FAILED;
	if (job_load_settings(&main_job, call) ||
	    job_open(&main_job, call, process.thread_level == SHMEM_THREAD_MULTIPLE))
		return JOB_FAILED;
	monitor_expect_departures(&main_job);
	monitor_take_requests(&main_job);
	job_run(&main_job, call);
	main_job_runs_unbatched = !main_job.batches;
	identity_publish();
	/* A death by now is for the program's first collective to tell. */
	coll_barrier(call, main_job.world, COLL_INIT, 0);
	return job_error(&main_job) ?: job_start_profile(&main_job, call);
}

void process_init(const char *call, int level, const shmemx_init_attr_t *attr)
{
	if (main_job.phase == PHASE_FORKED)
		api_fail_phase(call);
	if (!process.depth || level > process.thread_level)
		process.thread_level = level;
	if (process.depth++)
		api_result(job_start_again(&main_job, call,
					   process.thread_level == SHMEM_THREAD_MULTIPLE));
	else
		api_result(start(call, attr));
}

void process_finalize(const char *call)
{
	/* Exit handlers call this in forked children, and after shmem_global_exit. */
	if (main_job.phase == PHASE_FORKED || exit_has_begun())
		return;
	if (main_job.phase == PHASE_FINALIZED) {
		job_warn(&main_job, call, "called after the last shmem_finalize, and ignored");
		return;
	}
	completed_job(call);
	if (--process.depth) {
		api_result(recovery_meet(&main_job, call, false));
		return;
	}
	api_result(job_finish(&main_job, call));
	main_job_runs_unbatched = false;
	identity_withdraw();
	gpu_watchers_stop(&main_job);
	job_close(&main_job, call);
	api_result(job_error(&main_job));
	process_watch_mpi();
}

/* A PE that exits with an error must not wait for the others: the launcher ends them. */
static void on_program_exit(int status, void *unused)
{
	(void)unused;
	if (status || main_job.phase != PHASE_RUNNING)
		return;
	process.depth = 1;
	process_finalize("exit (the implicit shmem_finalize of start_pes)");
}

void process_init_until_exit(const char *call)
{
	if (!process.depth)
		process_init(call, SHMEM_THREAD_SERIALIZED, NULL);
	if (!exchange(&process.finalizes_at_exit, true))
		on_exit(on_program_exit, NULL);
}

int process_thread_level(void)
{
	return process.thread_level;
}

void process_note_communicator(void)
{
	store_relaxed(&process.has_had_communicator, true);
}

bool process_is_embedding(void)
{
	return load_relaxed(&process.has_had_communicator) && main_job.phase != PHASE_RUNNING;
}
