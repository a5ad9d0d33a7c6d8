// SPDX-License-Identifier: MIT
/*
 * The library's threads, with those that UCX and PMIx start for it. A new thread inherits a mask of
 * signals. Ours keeps the program's signals away, and also tells these threads from the program's:
 * it blocks all but SIGSTKFLT, which Linux never sends.
 */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

#include "job/job.h"

#define SIGNAL_BIT(signo) (1ULL << ((signo)-1))
#define STANDARD_SIGNALS (SIGNAL_BIT(32) - 1)
#define OUR_MASK \
	(STANDARD_SIGNALS & ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGSTKFLT)))

#define THREAD_RECORD_BYTES 1024

struct start {
	void *(*run)(void *arg);
	void *arg;
	const char *name;
};

/* While these differ, a thread of the program has our mask. */
static struct {
	uint32_t begun, ended;
} adoptions;

static THREAD_LOCAL bool is_library_thread;

void threads_adopt_begin(sigset_t *saved)
{
	sigset_t ours;

	fetch_add(&adoptions.begun, 1);
	sigfillset(&ours);
	sigdelset(&ours, SIGSTKFLT);
	pthread_sigmask(SIG_SETMASK, &ours, saved);
}

void threads_adopt_end(const sigset_t *saved)
{
	pthread_sigmask(SIG_SETMASK, saved, NULL);
	fetch_add(&adoptions.ended, 1);
}

static void *begin_thread(void *given)
{
	struct start start = *(struct start *)given;

	free(given);
	/* Naming another thread would go through /proc. */
	pthread_setname_np(pthread_self(), start.name);
	is_library_thread = true;
	return start.run(start.arg);
}

int thread_create(pthread_t *thread, const char *name, void *(*run)(void *), void *arg)
{
	struct start *start = malloc(sizeof(*start));
	sigset_t saved;
	int err;

	if (!start)
		return ENOMEM;
	*start = (struct start){ run, arg, name };
	threads_adopt_begin(&saved);
	err = pthread_create(thread, NULL, begin_thread, start);
	threads_adopt_end(&saved);
	if (err)
		free(start);
	return err;
}

bool thread_is_ours(void)
{
	return is_library_thread;
}

void thread_call_program(void (*function)(void *arg), void *arg)
{
	sigset_t all, ours;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &ours);
	function(arg);
	pthread_sigmask(SIG_SETMASK, &ours, NULL);
}

/* How many threads of the process pass @test; -1 at the first that does not. */
static int count_while(bool (*test)(int thread))
{
	DIR *folder = opendir("/proc/self/task");
	int count = folder ? 0 : -1;
	struct dirent *entry;

	while (count >= 0 && (entry = readdir(folder))) {
		int thread = (int)strtol(entry->d_name, NULL, 10);

		if (thread)
			count = test(thread) ? count + 1 : -1;
	}
	if (folder)
		closedir(folder);
	return count;
}

static bool is_ours_or_dead(int thread)
{
	return (machine_blocked_signals(thread) & STANDARD_SIGNALS) == OUR_MASK ||
	       machine_process_state(thread) == 'Z' || thread == machine_thread_id();
}

bool threads_are_all_ours(void)
{
	uint32_t ended = load_ordered(&adoptions.ended);

	/* A listing can miss a thread that starts while another ends. The kernel's count does not. */
	for (int look = 0; look < 2; look++) {
		int ours = count_while(is_ours_or_dead);

		if (ours < 0 || ours != machine_thread_count())
			return false;
	}
	return load_ordered(&adoptions.begun) == ended;
}

/* pthread_join() sleeps on a word in the record to which a pthread_t points. */
static bool does_not_join_us(int thread)
{
	return machine_futex_of(thread) - (uintptr_t)pthread_self() >= THREAD_RECORD_BYTES;
}

bool thread_is_being_joined(void)
{
	return count_while(does_not_join_us) < 0;
}
