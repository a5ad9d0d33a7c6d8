// SPDX-License-Identifier: MIT
/* Communicators, and the texts of their errors. */
#include "core/comm.h"

#include <stdio.h>
#include <stdlib.h>

#include "api/api.h"
#include "boot/boot.h"
#include "core/topology.h"

#define TEXT_BYTES (sizeof(struct job_error))
#define NO_MEMORY "out of private memory"

/* Each thread's, as another may destroy the communicator while this one reads */
struct texts {
	char last[TEXT_BYTES], current[TEXT_BYTES];
};

static pthread_key_t texts_key;
static bool has_key;

static void make_key(void)
{
	has_key = !pthread_key_create(&texts_key, free);
}

static struct texts *our_texts(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct texts *texts;

	pthread_once(&once, make_key);
	if (!has_key)
		return NULL;
	texts = pthread_getspecific(texts_key) ?: calloc(1, sizeof(*texts));
	if (texts && pthread_setspecific(texts_key, texts)) {
		free(texts);
		return NULL;
	}
	return texts;
}

static char *word_error(char *text, const struct job *job)
{
	const char *report = job ? job->error.report : "";

	snprintf(text, TEXT_BYTES, "%s", job ? job->error.message : NO_MEMORY);
	for (const char *end; (end = strchr(report, '\n')); report = end + 1)
		append(text, TEXT_BYTES, "\n  %.*s", (int)(end - report), report);
	return text;
}

/* Closes and frees @job, which is NULL if there was no memory for it, and keeps its error. */
static int discard(struct job *job, const char *call)
{
	int err = job ? comm_close(job, call) : JOB_FAILED;
	struct texts *texts = err ? our_texts() : NULL;

	if (texts)
		word_error(texts->last, job);
	if (job)
		comm_free(job);
	return api_result(err);
}

static struct job *allocate(struct comm comm)
{
	process_note_communicator();
	comm.launched = &main_job;
	return comm_allocate(&comm);
}

static int conclude(struct job *job, const char *call, shmem_team_t *comm, int err)
{
	if (err)
		return discard(job, call);
	*comm = job->teams->slots[SLOT_WORLD]->handle;
	return 0;
}

int shmemx_comm_get_uniqueid(shmemx_uniqueid_t *id, unsigned int flags)
{
	struct job *job = allocate((struct comm){ 0 });

	if (job && !id)
		job_fail(job, __func__, "id is NULL");
	else if (job && (flags & ~SHMEMX_COMM_ANY_HOST))
		job_fail(job, __func__, "the flags %#x are unknown", flags & ~SHMEMX_COMM_ANY_HOST);
	else if (job)
		uid_make(job, __func__, id, flags & SHMEMX_COMM_ANY_HOST);
	return discard(job, __func__);
}

int shmemx_comm_create(const shmemx_comm_config_t *config, shmem_team_t *comm)
{
	bool is_known = config && config->size == sizeof(*config);
	struct job *job =
		allocate((struct comm){ is_known ? *config : (shmemx_comm_config_t){ 0 } });
	int err = JOB_FAILED;

	if (comm)
		*comm = SHMEM_TEAM_INVALID;
	if (job && (!config || !comm))
		job_fail(job, __func__, "%s is NULL", config ? "comm" : "config");
	else if (job && !is_known)
		job_fail(
			job, __func__,
			"the configuration's size is %zu, and must be sizeof(shmemx_comm_config_t), which here is %zu",
			config->size, sizeof(*config));
	else if (job)
		err = comm_start(job, __func__);
	return conclude(job, __func__, comm, err);
}

/* What a communicator that is made from @team takes over */
static struct comm heritage_of(const struct team *team)
{
	const struct job *parent = team->group.job;
	struct comm comm = parent->comm ? *parent->comm : (struct comm){ 0 };

	comm.config.timeout = parent->comm ? (double)job_timeout(parent) / SEC : 0;
	comm.inherits_timeout = parent->comm;
	return comm;
}

static int create_on(const char *call, struct team *team, struct comm comm, shmem_team_t *handle)
{
	struct job *job = allocate(comm);

	/* With no job, the parent must fail: the others are about to wait for us there. */
	return conclude(job, call, handle,
			job ? comm_start_on(job, call, &team->group) :
			      job_fail(team->group.job, call, NO_MEMORY));
}

int shmemx_comm_split(shmem_team_t team, int color, int key, shmem_team_t *comm)
{
	struct team *parent = team_to_split(__func__, team, "comm", comm), *part;
	shmem_team_t members = SHMEM_TEAM_INVALID;
	struct comm heritage;
	int err;

	if (!parent)
		return refusal_of(team);
	err = api_result(split_by_color(__func__, &parent->group, color, key, &members));
	part = team_find(members);
	if (!part)
		return err;
	heritage = heritage_of(parent);
	heritage.owner = NULL;
	err = create_on(__func__, part, heritage, comm);
	/* What has gone wrong with the parent by now is for its next call to tell. */
	api_result(team_destroy(__func__, part));
	return err;
}

int shmemx_comm_shrink(shmem_team_t comm, shmem_team_t *survivors, int *ranks)
{
	struct team *team = team_of(__func__, comm);
	struct job *old = job_of(team), *job;
	struct comm heritage;
	int *kept, err;

	if (survivors)
		*survivors = SHMEM_TEAM_INVALID;
	if (!team)
		return refuse_invalid(__func__);
	if (!old->comm || old->comm->owner || team->slot != SLOT_WORLD)
		return api_result(job_fail(
			old, __func__,
			"the team is no communicator; the job of shmem_init has shmemx_shrink"));
	if (!survivors)
		return api_result(job_fail(old, __func__, "survivors is NULL"));
	wait_prepare();
	heritage = heritage_of(team);
	kept = calloc((size_t)old->npes, sizeof(*kept));
	job = kept ? comm_shrink(old, __func__, &heritage, kept) : NULL;
	/* What has gone wrong since the start is for a later call to tell. */
	err = job && job->phase == PHASE_RUNNING ? 0 : JOB_FAILED;
	if (!err && ranks)
		memcpy(ranks, kept, (size_t)job->npes * sizeof(*ranks));
	free(kept);
	return conclude(job, __func__, survivors, err);
}

int api_create_space(const char *call, shmem_team_t team, size_t bytes, shmem_team_t *space)
{
	struct team *parent = team_to_split(call, team, "space", space);
	struct comm heritage;

	if (!parent)
		return refusal_of(team);
	wait_prepare();
	heritage = heritage_of(parent);
	heritage.config.space_bytes = bytes;
	if (parent->group.job == &main_job)
		heritage.owner = &main_job;
	return create_on(call, parent, heritage, space);
}

int shmemx_space_create(shmem_team_t team, size_t bytes, shmem_team_t *space)
{
	return api_create_space(__func__, team, bytes, space);
}

int api_destroy_comm(const char *call, struct team *team)
{
	struct job *job = team->group.job;

	if (!job->comm || team->slot != SLOT_WORLD)
		return api_result(job_fail(job, call, "the team is no communicator"));
	return discard(job, call);
}

int shmemx_comm_destroy(shmem_team_t comm)
{
	struct team *team = team_of(__func__, comm);

	return team ? api_destroy_comm(__func__, team) : refuse_invalid(__func__);
}

int shmemx_comm_set_timeout(shmem_team_t comm, double seconds)
{
	struct team *team = team_of(__func__, comm);

	if (!team)
		return refuse_invalid(__func__);
	if (!comm_require_timeout(team->group.job, __func__, seconds))
		job_set_timeout(team->group.job, seconds);
	return api_result(job_error(team->group.job));
}

int shmemx_comm_abort(shmem_team_t comm, const char *reason)
{
	struct team *team = team_of(__func__, comm);
	char text[JOBFILE_ERROR_BYTES] = "";

	if (!team)
		return refuse_invalid(__func__);
	if (reason)
		printable(text, sizeof(text), reason, strlen(reason));
	api_result(job_fail(team->group.job, __func__, "aborted%s%s", *text ? ": " : "", text));
	return 0;
}

const char *shmemx_comm_error(shmem_team_t comm)
{
	const struct team *team = team_find(comm);
	struct texts *texts;

	if (team && (!team->group.job->comm || !job_check_end(team->group.job, __func__)))
		return NULL;
	if (!team && comm != SHMEM_TEAM_INVALID)
		return "the team was destroyed, or never created";
	texts = our_texts();
	if (!texts)
		return NO_MEMORY;
	if (team)
		return word_error(texts->current, team->group.job);
	return *texts->last ? texts->last : NULL;
}
