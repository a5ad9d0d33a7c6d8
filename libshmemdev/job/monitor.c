// SPDX-License-Identifier: MIT
/*
 * The monitor, the first of a job's threads. It sleeps on the launcher's life word
 * for as long as the PE is in its job, and acts when the job fails or ends while the program is
 * elsewhere. It also holds the PE's own life word, by which others learn of the PE's death.
 */
#include <stdlib.h>
#include <string.h>

#include "job/job.h"
#include "status/hang.h"

/* The kernel wakes only one sleeper at the launcher's death, and that one may be dying too. */
#define BACKSTOP SEC
/* Nothing wakes it at the death of another PE. A communicator's caller is promised a second. */
#define LOOK_FOR_DEPARTURES (200 * MSEC)

/* All monitors sleep on one word; this wakes ours and few others. */
static uint32_t our_bit(const struct job *job)
{
	return 1U << (job->rank % 32);
}

static bool has_died(const struct job *job, int record)
{
	return life_has_died(load_acquire(&job->file.head->records[record].status.life));
}

static void look_for_deaths(struct job *job)
{
	const struct jobfile *file = &job->file;

	for (int record = 0; record < file->records; record++) {
		int pe = jobfile_rank(file, record);

		if (has_died(job, record) && !load_relaxed(&file->head->status.end_claim))
			job_fail(job, "the job",
				 "lost PE %d on %s: it ended without shmem_finalize", pe,
				 host_name(job, pe));
	}
}

/* One PE speaks for each host. One that leaves has spoken for itself. */
static void spread_departures(struct job *job)
{
	const struct network_ops *network = load_acquire(&job->network);

	for (int pe = 0; network && pe < job->npes; pe++) {
		enum departure how = departure_of(job, pe);

		if (how == PE_UNREACHABLE || (how == PE_DIED && !pe_is_elsewhere(job, pe)))
			network->announce_departure(job, pe, how);
	}
}

static void look_for_departures(struct job *job)
{
	struct monitor *monitor = &job->monitor;
	uint32_t departures, claim;

	for (int record = 0; record < job->file.records; record++)
		if (has_died(job, record))
			departure_note(job, jobfile_rank(&job->file, record), PE_DIED);
	/* One that has failed may exit before it has told everyone. */
	claim = load_acquire(&job->file.head->status.end_claim);
	if (claim - 1 < (uint32_t)job->npes && departure_of(job, (int)claim - 1) == PE_DIED &&
	    life_is_held(load_acquire(&job->file.head->status.life)))
		job_release(job, SHMEMDEV_END_ERROR, 1);
	departures = load_acquire(&job->file.head->departures);
	if (departures == monitor->departures || !load_acquire(&monitor->has_hosts))
		return;
	monitor->departures = departures;
	/* For the progress thread. The program's threads look by themselves. */
	bell_ring(&job->shared->bell);
	if (first_present_on(job, host_of(job, job->rank)) == job->rank)
		spread_departures(job);
}

void monitor_expect_departures(struct job *job)
{
	store_release(&job->monitor.has_hosts, true);
	if (job->monitor.finds_deaths)
		clock_wait_for(life_is_held(load_acquire(&job->shared->status.life)), 10 * SEC);
}

static bool report_is_wanted;

static void note_request(int signo)
{
	(void)signo;
	store_relaxed(&report_is_wanted, true);
}

static void mask_requests(int how)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, REPORT_SIGNAL);
	pthread_sigmask(how, &one, NULL);
}

/*
 * The caller blocks the signal, and so do the threads that it starts, or a request would cut their
 * sleep() short. A handler that the program installs later still gets it, in the monitor.
 */
void monitor_take_requests(struct job *job)
{
	struct sigaction ours = { .sa_handler = note_request, .sa_flags = SA_RESTART }, old;

	/* A program that a PE starts has the variable too, but no launcher. */
	if (job->rank || !job->monitor.finds_deaths || !getenv(REPORT_VARIABLE) ||
	    sigaction(REPORT_SIGNAL, NULL, &old) ||
	    (old.sa_handler != SIG_DFL && old.sa_handler != note_request))
		return;
	mask_requests(SIG_BLOCK);
	sigaction(REPORT_SIGNAL, &ours, NULL);
	store_release(&job->monitor.takes_requests, true);
}

void monitor_refuse_requests(struct job *job)
{
	if (exchange(&job->monitor.takes_requests, false))
		monitor_synchronize(job);
}

/* The mask is open only for a moment, since it also marks this thread as ours: see threads.c. */
static void answer_request(struct job *job)
{
	mask_requests(SIG_UNBLOCK);
	mask_requests(SIG_BLOCK);
	if (exchange(&report_is_wanted, false)) {
		say("the state of the job, as SIGUSR1 asks:");
		job_print_report(job);
	}
}

void monitor_ignore_deaths(struct job *job)
{
	store_relaxed(&job->monitor.finds_deaths, false);
}

static void end_job(struct job *job)
{
	if (job->terminate)
		job->terminate();
	else if (job_check_end(job, "the job") && job->error.first)
		job_release(job, SHMEMDEV_END_ERROR, 1);
}

static void *watch_job(void *arg)
{
	struct job *job = arg;
	struct monitor *monitor = &job->monitor;
	__u32 *word = &job->file.head->status.life;
	uint64_t period = job->comm ? LOOK_FOR_DEPARTURES : BACKSTOP;
	bool stopping, ended = false;

	life_hold(&job->shared->status.life, &monitor->life);
	do {
		uint32_t life = load_acquire(word), alerts = load_acquire(&monitor->alerts);

		stopping = load_acquire(&monitor->stopping);
		store_release(&monitor->heard, alerts);
		if (load_relaxed(&monitor->finds_deaths) && !stopping && !ended)
			(job->comm ? look_for_departures : look_for_deaths)(job);
		if (!ended && (job_error(job) || (!stopping && !life_is_held(life)))) {
			ended = true;
			if (!life_is_held(life))
				futex_wake(word, FUTEX_ANYONE);
			end_job(job);
		}
		if (!ended && load_acquire(&monitor->takes_requests))
			answer_request(job);
		if (!stopping)
			futex_wait(word, life, clock_now() + period, our_bit(job));
	} while (!stopping);
	life_drop(&job->shared->status.life);
	return NULL;
}

static int start_monitor(struct job *job)
{
	struct monitor *monitor = &job->monitor;
	int err = 0;

	pthread_mutex_lock(&job->lock);
	if (!monitor->started) {
		monitor->stopping = false;
		err = thread_create(&monitor->thread, "shmemdev-mon", watch_job, job);
		store_release(&monitor->started, !err);
	}
	pthread_mutex_unlock(&job->lock);
	return err;
}

int monitor_start(struct job *job, const char *call, bool finds_deaths)
{
	int err;

	job->monitor.finds_deaths = finds_deaths;
	err = start_monitor(job);
	return err ? job_fail(job, call, THREAD_REFUSED, strerror(err)) : 0;
}

/* The word does not change, so a wake just before the monitor's sleep is lost: repeat it. */
static bool has_heard(struct job *job, uint32_t alert)
{
	if ((int32_t)(load_acquire(&job->monitor.heard) - alert) >= 0)
		return true;
	futex_wake(&job->file.head->status.life, our_bit(job));
	return false;
}

static void wake_monitor(struct job *job)
{
	uint32_t alert = fetch_add(&job->monitor.alerts, 1) + 1;

	clock_wait_for(has_heard(job, alert), BACKSTOP / 10);
}

/* A thread of the program takes the error to api/ itself, which then ends the process at once. */
void monitor_alert(struct job *job)
{
	if (load_acquire(&job->monitor.started) && (thread_is_ours() || !job->terminate) &&
	    !pthread_equal(pthread_self(), job->monitor.thread))
		wake_monitor(job);
}

/* It hears at the top of its loop, where it holds nothing, and acquires our stores with the alert. */
void monitor_synchronize(struct job *job)
{
	uint32_t alert;

	if (!load_acquire(&job->monitor.started) ||
	    pthread_equal(pthread_self(), job->monitor.thread))
		return;
	alert = fetch_add(&job->monitor.alerts, 1) + 1;
	while (!has_heard(job, alert))
		clock_sleep(100 * USEC);
}

void monitor_stop(struct job *job)
{
	if (!job->monitor.started)
		return;
	store_release(&job->monitor.stopping, true);
	wake_monitor(job);
	pthread_join(job->monitor.thread, NULL);
	store_release(&job->monitor.started, false);
}

/* A job of one PE has no monitor until it has another thread that can fail. */
int thread_start(struct job *job, pthread_t *thread, const char *name, void *(*run)(void *),
		 void *arg)
{
	return start_monitor(job) ?: thread_create(thread, name, run, arg);
}

int thread_require(struct job *job, const char *call, pthread_t *thread, const char *name,
		   void *(*run)(void *), void *arg)
{
	int err = thread_start(job, thread, name, run, arg);

	return err ? job_fail(job, call, THREAD_REFUSED, strerror(err)) : 0;
}
