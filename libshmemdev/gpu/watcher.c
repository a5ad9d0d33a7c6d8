// SPDX-License-Identifier: MIT
/*
 * The thread that speaks for a PE's kernels. They cannot wake a CPU, so it polls their notes. It fails
 * the job for a kernel's mistake. While a kernel waits it waits too, by the common loop, and so that
 * wait is reported and timed like any other. The kernels' side is in shmemdev/gpu_reports.hpp.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpu/space.h"
#include "progress/wait.h"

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
static bool goes_on(const struct gpu_space *space, uint64_t state)
{
	return !load_acquire(&space->stopping) && !load_acquire(&space->view.notes->end.state) &&
	       load_acquire(&space->view.notes->wait.state) == state;
}

/* Returns when the note of a wait changes. */
static int follow(struct gpu_space *space, uint64_t state)
{
	static const struct wait_kind idle = { SHMEMDEV_WAIT_NONE, .polled = true };
	static const struct wait_kind waiting = { SHMEMDEV_WAIT_MEMORY, 0, describe,
						  .polled = true };
	struct shmemx_gpu_note note = read_note(&space->view.notes->wait);
	struct waiter waiter;
	int err = 0;

	wait_begin(&waiter, state % 2 ? space->voice : space->job, state % 2 ? &waiting : &idle,
		   note.call, &space->bell, &note);
	waiter.spins = 0;
	while (!err && goes_on(space, state))
		err = wait_pause(&waiter);
	wait_end(&waiter);
	return err;
}

static void *watch(void *arg)
{
	struct gpu_space *space = arg;
	const struct shmemx_gpu_notes *notes = space->view.notes;
	struct shmemx_gpu_note note;
	char text[300] = "";

	while (!load_acquire(&notes->end.state))
		if (load_acquire(&space->stopping) ||
		    follow(space, load_acquire(&notes->wait.state)))
			return NULL;
	note = read_note(&notes->end);
	if (note.state == SHMEMX_GPU_EXIT && space->exit)
		space->exit((int)note.values[0]);
	gpu_word_note(text, sizeof(text), note.text, note.values);
	gpu_fail(space, note.call, "%s", text);
	return NULL;
}

int gpu_watch(struct gpu_space *space, const char *call)
{
	size_t page = (size_t)getpagesize();
	void *notes = aligned_alloc(page, page);
	int err;

	if (!notes)
		return gpu_fail(space, call, "out of private memory");
	memset(notes, 0, page);
	err = space->ops->register_host(space->gpu, notes, page);
	if (err) {
		free(notes);
		return gpu_fail(space, call, "%s cannot register host memory: %s", space->view.gpu,
				space->ops->words(err));
	}
	space->view.notes = notes;
	err = thread_require(space->job, call, &space->watcher, "shmem-gpu", watch, space);
	space->is_watched = !err;
	return err;
}

void gpu_unwatch(struct gpu_space *space)
{
	store_release(&space->stopping, true);
	bell_ring(&space->bell);
	/* An exit handler that the watcher runs may destroy the space. */
	if (space->is_watched && !pthread_equal(space->watcher, pthread_self()))
		pthread_join(space->watcher, NULL);
	if (space->view.notes)
		space->ops->unregister_host(space->gpu, space->view.notes);
	free(space->view.notes);
}
