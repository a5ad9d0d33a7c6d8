// SPDX-License-Identifier: MIT
/*
 * A communicator's start, on the caller's allgather or on a unique id. All of it goes in rounds of
 * one size. So a member that cannot go on takes part in one more, whatever the others send in it,
 * and tells them why. None is then left waiting in an allgather that the library cannot interrupt.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "boot/boot.h"

/* Its first two members must stay as they are in every version. */
struct note {
	uint32_t layout; /* JOBFILE_LAYOUT */
	uint32_t failed; /* @data is the reason */
	int32_t rank, npes;
	char data[496];
};

struct rounds {
	struct meeting *meeting; /* or NULL */
	bool over; /* the others will take part in no more */
	struct note notes[];
};

static int read_notes(struct job *job, const char *call, const struct note *notes)
{
	char reason[sizeof(notes->data)];

	for (int pe = 0; pe < job->npes; pe++) {
		if (notes[pe].layout != JOBFILE_LAYOUT)
			return job_fail(
				job, call,
				"PE %d has another version of the library, or the allgather is wrong",
				pe);
		if (notes[pe].rank != pe || notes[pe].npes != job->npes)
			return job_fail(
				job, call,
				"the allgather has rank %d of %d in the place of rank %d of %d",
				notes[pe].rank, notes[pe].npes, pe, job->npes);
		if (notes[pe].failed) {
			printable(reason, sizeof(reason), notes[pe].data, sizeof(reason));
			return job_fail(job, call, "PE %d cannot start: %s", pe, reason);
		}
	}
	return 0;
}

static int pass_note(struct job *job, const char *call, struct note *ours)
{
	const shmemx_comm_config_t *config = &job->comm->config;
	struct rounds *rounds = job->boot_state;
	int err = 0;

	ours->layout = JOBFILE_LAYOUT;
	ours->rank = job->rank;
	ours->npes = job->npes;
	if (rounds->meeting)
		err = uid_allgather(job, call, rounds->meeting, ours, rounds->notes, sizeof(*ours));
	else if (config->allgather(ours, rounds->notes, sizeof(*ours), config->allgather_arg))
		err = job_fail(job, call, "the caller's allgather has failed");
	err = err ?: read_notes(job, call, rounds->notes);
	rounds->over = err;
	return err;
}

static int allgather(struct job *job, const char *call, const void *mine, void *all, size_t bytes)
{
	const struct rounds *rounds = job->boot_state;
	size_t at = 0;

	do {
		struct note ours = { 0 };
		size_t part = min_u64(bytes - at, sizeof(ours.data));

		if (part)
			memcpy(ours.data, (const char *)mine + at, part);
		if (pass_note(job, call, &ours))
			return JOB_FAILED;
		for (int pe = 0; all && part && pe < job->npes; pe++)
			memcpy((char *)all + (size_t)pe * bytes + at, rounds->notes[pe].data, part);
		at += part;
	} while (at < bytes);
	return 0;
}

int rounds_open(struct job *job, const char *call)
{
	static const struct boot_ops ops = { allgather };
	const shmemx_comm_config_t *config = &job->comm->config;
	struct rounds *rounds;

	if (boot_set_rank(job, call, config->rank, config->nranks))
		return JOB_FAILED;
	rounds = job_alloc(job, call, 1, sizeof(*rounds) + (size_t)job->npes * sizeof(struct note));
	if (!rounds)
		return JOB_FAILED;
	job->boot = &ops;
	job->boot_state = rounds;
	rounds->meeting = config->id ? uid_open(job, call, config->id) : NULL;
	rounds->over = job_error(job);
	return job_error(job);
}

int rounds_close(struct job *job, const char *call)
{
	struct rounds *rounds = job->boot_state;
	int err = job_error(job);
	struct note last = { .failed = !!err };

	if (!rounds)
		return err;
	if (last.failed)
		memcpy(last.data, job->error.message, sizeof(last.data) - 1);
	if (!rounds->over)
		err = pass_note(job, call, &last);
	if (rounds->meeting)
		uid_close(rounds->meeting);
	free(rounds);
	job->boot_state = NULL;
	job->boot = NULL;
	return err;
}
