// SPDX-License-Identifier: MIT
#include "job/self.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/site.h"

struct self self = { .rank = -1 };

static PRINTF(2, 0) void vwarn(const char *call, const char *format, va_list args)
{
	char text[900] = "";

	vappend(text, sizeof(text), format, args);
	if (self.rank < 0)
		say("%s: %s", call, text);
	else
		say("PE %d: %s: %s", self.rank, call, text);
}

void self_warn(const char *call, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vwarn(call, format, args);
	va_end(args);
}

static bool in_job(void)
{
	return self.shared && (self.phase == PHASE_STARTING || self.phase == PHASE_RUNNING);
}

static void say_farewell(void)
{
	const struct watchdog *watchdog = load_relaxed(&self.watchdog);

	if (watchdog)
		watchdog->farewell();
}

/* The PEs of this host follow once it is released, so the other hosts are told first. */
static void release_job(enum shmemdev_end_kind kind, int status)
{
	const struct network *network = load_acquire(&self.network);

	if (network)
		network->announce_end(kind, status);
	jobfile_release(&self.job);
}

static void tell_launcher(bool failed)
{
	if (self.parting && self.phase != PHASE_FORKED)
		self.parting(failed);
}

static void name_caller(void)
{
	const void *caller = self.checked || vars.check.value ? site_caller() : NULL;
	struct site site;

	if (site_of(caller, &site))
		say("  PE %d called it from %s", self.rank, site_words(caller).text);
}

static int exit_status;
static THREAD_LOCAL bool in_exit;

/* std::cout, std::clog and ostream::flush(), in programs that have them */
extern void *cxx_cout[] __asm__("_ZSt4cout") __attribute__((weak, visibility("default")));
extern void *cxx_clog[] __asm__("_ZSt4clog") __attribute__((weak, visibility("default")));
extern void *cxx_flush(void *stream) __asm__("_ZNSo5flushEv")
	__attribute__((weak, visibility("default")));

static void flush_cxx(void **stream)
{
	/* One that was never constructed has no virtual table. */
	if (cxx_flush && stream && *stream)
		cxx_flush(stream);
}

static void give_up_flushing(int signo)
{
	(void)signo;
	_exit(load_relaxed(&exit_status));
}

/*
 * Before _exit(@status). fflush(NULL) would wait for a stream on which another thread is blocked;
 * fcloseall() flushes as exit() does, which in newer C libraries can wait too.
 */
static void flush_output(int status)
{
	/* fcloseall() may take no lock, and two threads in it could write one buffer twice. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	store_relaxed(&exit_status, status);
	signal(SIGALRM, give_up_flushing);
	alarm(5);
	flush_cxx(cxx_cout);
	flush_cxx(cxx_clog);
	fflush(stdout);
	fcloseall();
	pthread_mutex_unlock(&lock);
}

/* The PE that ends the job releases it afterwards. Alone, it just exits. */
static bool has_spoken(void)
{
	return self.npes > 1 && !life_is_held(load_acquire(&self.job.head->status.life));
}

void self_follow_end(void)
{
	struct shmemdev_status *job = &self.job.head->status;
	int status = load_acquire(&job->end_kind) ? job->end_status : 1;

	say_farewell();
	flush_output(status);
	if (job->end_kind == SHMEMDEV_END_EXIT)
		tell_launcher(false);
	_exit(status);
}

void self_check_exit(void)
{
	struct shmemdev_status *job = &self.job.head->status;
	uint32_t kind = load_acquire(&job->end_kind);

	/* An exit handler is waiting for PEs that are gone. */
	if (kind && in_exit)
		self_follow_end();
	if (kind != SHMEMDEV_END_EXIT || exchange(&self.exiting, true))
		return;
	say_farewell();
	in_exit = true;
	exit(job->end_status);
}

void self_fail_with(void (*explain)(void), const char *call, const char *format, ...)
{
	va_list args;

	/* From here the monitor leaves this process alone. */
	store_release(&self.exiting, true);
	fflush(stdout);
	if (in_job() && !jobfile_claim_end(&self.job, self.rank, SHMEMDEV_END_ERROR, 1)) {
		/* The first may be another of our threads, or be reporting on us: let it finish. */
		for (int ms = 0; ms < 5000 && !has_spoken(); ms++)
			clock_sleep(MSEC);
		self_follow_end();
	}
	va_start(args, format);
	vwarn(call, format, args);
	va_end(args);
	name_caller();
	if (explain)
		explain();
	if (in_job())
		release_job(SHMEMDEV_END_ERROR, 1);
	flush_output(1);
	tell_launcher(true);
	if (vars.debug.value)
		abort();
	_exit(1);
}

void self_global_exit(int status)
{
	bool first = !exchange(&self.exiting, true);

	fflush(stdout);
	say_farewell();
	if (in_job() && jobfile_claim_end(&self.job, self.rank, SHMEMDEV_END_EXIT, status))
		release_job(SHMEMDEV_END_EXIT, status);
	if (first) {
		in_exit = true;
		exit(status);
	}
	/* exit() must not run twice. Another thread's call gets the time to finish. */
	if (!in_exit)
		clock_sleep(5 * SEC);
	flush_output(status);
	_exit(status);
}

void self_fail_phase(const char *call)
{
	switch (self.phase) {
	case PHASE_FINALIZED:
		self_fail(call, "called after shmem_finalize");
	case PHASE_FORKED:
		self_fail(call, "called in a forked child, which is no member of the job");
	default:
		self_fail(call, "called before shmem_init");
	}
}

void *self_alloc(const char *call, size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		self_fail(call, "out of private memory (%s wanted)",
			  size_words(size_mul(count, size)).text);
	return memory;
}
