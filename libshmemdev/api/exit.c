// SPDX-License-Identifier: MIT
/* How the main job ends the process. Nothing below api/ does. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "api/api.h"
#include "boot/boot.h"
#include "plugin/load.h"
#include "route/batch.h"
#include "status/report.h"

/* Time for a PE that is about to call shmem_global_exit itself to print its reason */
#define LAST_WORDS (50 * MSEC)
/* Time for a thread that sleeps in the library to wake, and leave through exit() */
#define WAKING (200 * MSEC)
/* Time for another thread to finish printing */
#define STDOUT_TURN (200 * MSEC)
/* Time for exit handlers, or for a flush */
#define PATIENCE_SECONDS 5
/* Between looks at a program whose main() has ended by pthread_exit() */
#define LOOK_FOR_THREADS (50 * MSEC)

static struct {
	bool begun; /* some thread is ending the process */
	bool spoken; /* or is giving the job's error */
	int status;
	/* exit() and fcloseall() may take no lock, and write a buffer that another thread is writing. */
	pthread_mutex_t flush_lock;
} ending = { .flush_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };

static struct {
	pthread_key_t key; /* whose destructor runs if it calls pthread_exit() */
	sigset_t signals; /* that it then blocked */
} first_thread;

static THREAD_LOCAL bool in_exit;

/* std::cout, std::clog and ostream::flush(), in programs that have them */
extern void *cxx_cout[] __asm__("_ZSt4cout") __attribute__((weak, visibility("default")));
extern void *cxx_clog[] __asm__("_ZSt4clog") __attribute__((weak, visibility("default")));
extern void *cxx_flush(void *stream) __asm__("_ZNSo5flushEv")
	__attribute__((weak, visibility("default")));

/* FLUSH of gfortran, in programs that have it. NULL means every unit. */
extern void fortran_flush(int *unit) __asm__("_gfortran_flush_i4")
	__attribute__((weak, visibility("default")));

static void flush_cxx(void **stream)
{
	/* One that was never constructed has no virtual table. */
	if (cxx_flush && stream && *stream)
		cxx_flush(stream);
}

/* Returns whether it has the lock. A holder that takes too long is stuck, and we flush anyway. */
static bool lock_flushes(void)
{
	bool locked = false;

	clock_wait_for(locked = !pthread_mutex_trylock(&ending.flush_lock), PATIENCE_SECONDS * SEC);
	return locked;
}

/* A thread of the program may hold the stream for ever. */
static void flush_stdout(void)
{
	bool locked = lock_flushes(), held = false;

	clock_wait_for(held = !ftrylockfile(stdout), STDOUT_TURN);
	if (held) {
		fflush(stdout);
		funlockfile(stdout);
	}
	if (locked)
		pthread_mutex_unlock(&ending.flush_lock);
}

/*
 * Any exit() comes here before its own flush, and keeps the lock to the end. That keeps the
 * monitor from flushing, so flush now: the job may end before the rest of exit() does.
 */
static __attribute__((destructor(101))) void library_unload(void)
{
	if (main_job.phase != PHASE_FORKED)
		sweeper_await();
	process_end_mpi();
	lock_flushes();
	if (main_job.phase == PHASE_RUNNING)
		flush_stdout();
	/* Not from an exit handler: an earlier one, or a destructor, may yet call shmem_finalize. */
	launcher_disconnect();
}

/* The C library would call exit() as the last thread ends, but ours never do. */
static void exit_if_alone(void)
{
	if (threads_are_all_ours()) {
		pthread_sigmask(SIG_SETMASK, &first_thread.signals, NULL);
		exit(0);
	}
	clock_sleep(LOOK_FOR_THREADS);
}

static void *outlive_program(void *unused)
{
	for (;;)
		exit_if_alone();
	return unused;
}

static void on_first_thread_exit(void *round)
{
	pthread_t thread;
	sigset_t all;

	/* The destructors of the program's keys go first. */
	if (round == &ending && !pthread_setspecific(first_thread.key, &first_thread))
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &first_thread.signals);
	/* UCX aborts without /proc/net, which goes with this thread. An id's wire can outlast the job's. */
	while (plugin_has_ucx() && !thread_is_being_joined())
		exit_if_alone();
	if (!thread_create(&thread, "shmemdev-end", outlive_program, NULL))
		pthread_detach(thread);
}

void exit_after_last_thread(void)
{
	if (syscall(SYS_gettid) == getpid() &&
	    !pthread_key_create(&first_thread.key, on_first_thread_exit))
		pthread_setspecific(first_thread.key, &ending);
}

static void give_up_flushing(int signo)
{
	(void)signo;
	_exit(load_relaxed(&ending.status));
}

/*
 * Before _exit(@status). fflush(NULL) would wait for a stream on which another thread is blocked;
 * fcloseall() flushes as exit() does, which in newer C libraries can wait too.
 */
static void flush_output(int status)
{
	bool locked = lock_flushes();
	sigset_t wanted;

	store_relaxed(&ending.status, status);
	signal(SIGALRM, give_up_flushing);
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGALRM);
	pthread_sigmask(SIG_UNBLOCK, &wanted, NULL);
	alarm(PATIENCE_SECONDS);
	flush_cxx(cxx_cout);
	flush_cxx(cxx_clog);
	flockfile(stdout);
	fflush(stdout);
	fcloseall();
	/* A unit is locked during a READ or WRITE, and only the alarm ends the wait for it. */
	if (fortran_flush)
		fortran_flush(NULL);
	funlockfile(stdout);
	if (locked)
		pthread_mutex_unlock(&ending.flush_lock);
}

void exit_flush(void)
{
	flush_output(0);
	alarm(0);
}

static void say_farewell(void)
{
	const struct watchdog_ops *watchdog = load_relaxed(&main_job.watchdog);

	if (watchdog)
		watchdog->farewell(&main_job);
}

static void tell_launcher(bool failed)
{
	if (main_job.phase != PHASE_FORKED && main_job.boot && main_job.boot->part)
		main_job.boot->part(&main_job, failed);
}

static bool job_has_exited(void)
{
	return load_acquire(&main_job.file.head->status.end_kind) == SHMEMDEV_END_EXIT;
}

/* Another PE, or the launcher, has ended the job. Our output is flushed; no exit handler runs. */
static NORETURN void follow(void)
{
	struct shmemdev_status *job = &main_job.file.head->status;
	int status = load_acquire(&job->end_kind) ? job->end_status : 1;

	say_farewell();
	flush_output(status);
	if (job_has_exited())
		tell_launcher(false);
	_exit(status);
}

/* The error is this PE's, and the first of the job. */
static NORETURN void speak(void)
{
	const char *line = main_job.error.report;

	store_release(&ending.begun, true);
	if (exchange(&ending.spoken, true)) {
		clock_sleep(2 * PATIENCE_SECONDS * SEC);
		_exit(1);
	}
	flush_stdout();
	say("%s", main_job.error.message);
	for (const char *end; (end = strchr(line, '\n')); line = end + 1)
		say("  %.*s", (int)(end - line), line);
	job_release(&main_job, SHMEMDEV_END_ERROR, 1);
	flush_output(1);
	tell_launcher(true);
	if (main_job.vars.debug.value)
		abort();
	_exit(1);
}

/* exit() must not run twice. Another thread's call gets the time to finish. */
static void try_exit(int status)
{
	if (!exchange(&ending.begun, true)) {
		/* An exit is no error: its handlers may do whatever needs no other PE. */
		store_release(&main_job.failed, 0);
		store_release(&main_job.error.claimed, false);
		in_exit = true;
		exit(status);
	}
	if (!in_exit)
		clock_sleep(PATIENCE_SECONDS * SEC);
}

void exit_on_error(void)
{
	while (load_acquire(&main_job.error.claimed) && !job_error(&main_job))
		clock_sleep(MSEC);
	if (job_error(&main_job) && main_job.error.first)
		speak();
	/* A PE that was waiting in the library exits as the caller of shmem_global_exit does. */
	if (job_has_exited()) {
		say_farewell();
		try_exit(main_job.file.head->status.end_status);
	}
	follow();
}

void exit_with_job(void)
{
	struct shmemdev_status_wait wait;
	uint64_t began = clock_now();

	if (load_acquire(&main_job.error.claimed))
		clock_wait_for(job_error(&main_job), PATIENCE_SECONDS * SEC);
	if (job_error(&main_job) && main_job.error.first)
		speak();
	while (job_has_exited() && !exit_has_begun() &&
	       clock_now() - began < (report_longest_wait(&main_job.file, main_job.rank, &wait) ?
					      WAKING :
					      LAST_WORDS))
		clock_sleep(MSEC);
	if (exit_has_begun())
		clock_sleep(PATIENCE_SECONDS * SEC);
	follow();
}

void exit_globally(int status)
{
	bool first = !exchange(&ending.begun, true);

	flush_stdout();
	say_farewell();
	if (main_job.phase == PHASE_RUNNING &&
	    jobfile_claim_end(&main_job.file, main_job.rank, SHMEMDEV_END_EXIT, status))
		job_release(&main_job, SHMEMDEV_END_EXIT, status);
	if (first) {
		in_exit = true;
		exit(status);
	}
	try_exit(status);
	flush_output(status);
	_exit(status);
}

bool exit_has_begun(void)
{
	return load_acquire(&ending.begun);
}

int api_failed(void)
{
	if (load_acquire(&main_job.error.claimed) ||
	    (exit_has_begun() && main_job.phase == PHASE_RUNNING))
		exit_on_error();
	return JOB_FAILED;
}

void api_fail_phase(const char *call)
{
	switch (main_job.phase) {
	case PHASE_FINALIZED:
		api_fail(call, "called after shmem_finalize");
	case PHASE_FORKED:
		api_fail(call, "called in a forked child, which is no member of the job");
	default:
		api_fail(call, "called before shmem_init");
	}
}
