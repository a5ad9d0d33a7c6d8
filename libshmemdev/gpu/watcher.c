// SPDX-License-Identifier: MIT
/*
 * The thread that speaks for a PE's kernels. They cannot wake a CPU, so it polls their notes. It fails
 * the job for a kernel's mistake. While a kernel waits it waits too, by the common loop, and so that
 * wait is reported and timed like any other. The kernels' side is in shmemdev/gpu_reports.hpp.
 */
#include "gpu/watcher.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "progress/wait.h"

/* Those whose threads run. The lock is held while one is joined, so that it is joined once. */
static struct gpu_watcher *running;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void gpu_word_note(char *buffer, size_t size, const char *text, const uint64_t values[3])
{
	int used = 0;

	for (; *text; text++) {
		char form = *text == '%' && used < 3 ? text[1] : '\0';

		if (form == 'd')
			append(buffer, size, "%" PRId64, (int64_t)values[used++]);
		else if (form == 'u')
			append(buffer, size, "%" PRIu64, values[used++]);
		else if (form == 'p')
			append(buffer, size, "0x%" PRIx64, values[used++]);
		else
			append(buffer, size, "%c", *text);
		text += form == 'd' || form == 'u' || form == 'p';
	}
}

/* A stray store of a kernel may have gone there. */
static struct shmemx_gpu_note read_note(const struct shmemx_gpu_note *shared)
{
	struct shmemx_gpu_note note = *shared;

	note.call[sizeof(note.call) - 1] = '\0';
	note.text[sizeof(note.text) - 1] = '\0';
	return note;
}

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct shmemx_gpu_note *note = subject;

	describe_wait(record, " on its GPU, for ");
	gpu_word_note(record->detail, sizeof(record->detail), note->text, note->values);
}

/* These loads of a note's state pair with publish() in the kernel. */
static bool goes_on(const struct gpu_watcher *watcher, uint64_t state)
{
	return !load_acquire(&watcher->stopping) && !load_acquire(&watcher->notes->end.state) &&
	       load_acquire(&watcher->notes->wait.state) == state;
}

/* Returns when the note of a wait changes. */
static int follow(struct gpu_watcher *watcher, uint64_t state)
{
	static const struct wait_kind idle = { SHMEMDEV_WAIT_NONE, .polled = true };
	static const struct wait_kind waiting = { SHMEMDEV_WAIT_MEMORY, 0, describe,
						  .polled = true };
	struct shmemx_gpu_note note = read_note(&watcher->notes->wait);
	struct waiter waiter;
	int err = 0;

	wait_begin(&waiter, state % 2 ? watcher->voice : watcher->job, state % 2 ? &waiting : &idle,
		   note.call, &watcher->bell, &note);
	waiter.spins = 0;
	while (!err && goes_on(watcher, state))
		err = wait_pause(&waiter);
	wait_end(&waiter);
	return err;
}

static void *watch(void *arg)
{
	struct gpu_watcher *watcher = arg;
	const struct shmemx_gpu_notes *notes = watcher->notes;
	struct shmemx_gpu_note note;
	char text[300] = "";

	while (!load_acquire(&notes->end.state))
		if (load_acquire(&watcher->stopping) ||
		    follow(watcher, load_acquire(&notes->wait.state)))
			return NULL;
	note = read_note(&notes->end);
	if (note.state == SHMEMX_GPU_EXIT && watcher->exit)
		watcher->exit((int)note.values[0]);
	gpu_word_note(text, sizeof(text), note.text, note.values);
	job_fail(watcher->voice, note.call, "%s", text);
	return NULL;
}

int gpu_watcher_open(struct gpu_watcher *watcher, struct job *job, struct job *voice,
		     const char *call, void (*exit)(int status))
{
	size_t page = (size_t)getpagesize();

	*watcher = (struct gpu_watcher){ job, voice, aligned_alloc(page, page), exit };
	if (!watcher->notes)
		return job_fail(voice, call, "out of private memory");
	memset(watcher->notes, 0, page);
	if (thread_require(job, call, &watcher->thread, "shmem-gpu", watch, watcher))
		return JOB_FAILED;
	pthread_mutex_lock(&lock);
	watcher->next = running;
	running = watcher;
	pthread_mutex_unlock(&lock);
	return 0;
}

/* Stops @one, and all that speak for @voice. Either may be NULL. */
static void stop(const struct gpu_watcher *one, const struct job *voice)
{
	pthread_mutex_lock(&lock);
	for (struct gpu_watcher **link = &running, *watcher; (watcher = *link);) {
		if (watcher != one && watcher->voice != voice) {
			link = &watcher->next;
			continue;
		}
		*link = watcher->next;
		store_release(&watcher->stopping, true); /* pairs with goes_on() */
		bell_ring(&watcher->bell);
		/* An exit handler that the watcher runs may get here. */
		if (!pthread_equal(watcher->thread, pthread_self()))
			pthread_join(watcher->thread, NULL);
	}
	pthread_mutex_unlock(&lock);
}

void gpu_watcher_stop(struct gpu_watcher *watcher)
{
	stop(watcher, NULL);
}

void gpu_watchers_stop(const struct job *voice)
{
	stop(NULL, voice);
}

void gpu_watchers_forget_parent(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	running = NULL;
}

void gpu_watcher_close(struct gpu_watcher *watcher)
{
	gpu_watcher_stop(watcher);
	free(watcher->notes);
}
