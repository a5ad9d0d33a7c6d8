// SPDX-License-Identifier: MIT
/* Paired sends and receives, and groups of them. */
#include <stdlib.h>

#include "api/api.h"
#include "p2p/message.h"

struct member {
	struct member *next;
	uint64_t id;
};

/* This thread's open group */
static THREAD_LOCAL struct {
	unsigned int depth;
	struct member *members;
} grouped;

static int finish(const char *call, uint64_t id)
{
	return request_wait(call, id) ?: request_take_status(id);
}

static int join_group(struct job *job, const char *call, uint64_t id)
{
	struct member *member = job_alloc(job, call, 1, sizeof(*member));

	if (!member)
		return JOB_FAILED;
	*member = (struct member){ grouped.members, id };
	grouped.members = member;
	return progress_kick(job, call);
}

static int start(struct group *group, const struct envelope *envelope, shmemx_request_t *request)
{
	PROFILE_SPAN(group->job, envelope->call, PROFILE_OTHER, envelope->bytes);
	uint64_t id;

	wait_prepare();
	if (message_start(group, envelope, &id))
		return JOB_FAILED;
	if (!request)
		return grouped.depth ? join_group(group->job, envelope->call, id) :
				       finish(envelope->call, id);
	request->opaque = id;
	return progress_kick(group->job, envelope->call);
}

static int blocking(shmem_team_t team, struct envelope envelope)
{
	struct team *found = team_of(envelope.call, team);

	return found ? api_result(start(&found->group, &envelope, NULL)) :
		       refuse_invalid(envelope.call);
}

static int nonblocking(shmem_team_t team, struct envelope envelope, shmemx_request_t *request)
{
	struct team *found = team_of(envelope.call, team);

	return begin_request(envelope.call, found, request) ?:
		       api_result(start(&found->group, &envelope, request));
}

#define SEND(tag_) ((struct envelope){ __func__, pe, true, (void *)source, bytes, .tag = (tag_) })
#define RECEIVE(...) ((struct envelope){ __func__, pe, false, dest, bytes, __VA_ARGS__ })

int shmemx_send(shmem_team_t team, const void *source, size_t bytes, int pe)
{
	return blocking(team, SEND(0));
}

int shmemx_recv(shmem_team_t team, void *dest, size_t bytes, int pe)
{
	return blocking(team, RECEIVE(.exact = true));
}

int shmemx_send_nbi(shmem_team_t team, const void *source, size_t bytes, int pe,
		    shmemx_request_t *request)
{
	return nonblocking(team, SEND(0), request);
}

int shmemx_recv_nbi(shmem_team_t team, void *dest, size_t bytes, int pe, shmemx_request_t *request)
{
	return nonblocking(team, RECEIVE(.exact = true), request);
}

int shmemx_send_tagged(shmem_team_t team, const void *source, size_t bytes, int pe, uint64_t tag)
{
	return blocking(team, SEND(tag));
}

int shmemx_recv_tagged(shmem_team_t team, void *dest, size_t bytes, int pe, uint64_t tag,
		       shmemx_receipt_t *receipt)
{
	return blocking(team, RECEIVE(.tag = tag, .receipt = receipt));
}

int shmemx_send_tagged_nbi(shmem_team_t team, const void *source, size_t bytes, int pe,
			   uint64_t tag, shmemx_request_t *request)
{
	return nonblocking(team, SEND(tag), request);
}

int shmemx_recv_tagged_nbi(shmem_team_t team, void *dest, size_t bytes, int pe, uint64_t tag,
			   shmemx_receipt_t *receipt, shmemx_request_t *request)
{
	return nonblocking(team, RECEIVE(.tag = tag, .receipt = receipt), request);
}

/* A group may hold messages of any job. */
static struct job *require_any_job(const char *call)
{
	return process_is_embedding() ? &main_job : running_job(call);
}

void shmemx_group_start(void)
{
	require_any_job(__func__);
	grouped.depth++;
}

int shmemx_group_end(void)
{
	struct job *job = require_any_job(__func__);
	PROFILE_SPAN(job, __func__, PROFILE_OTHER, 0);
	int error = 0;

	if (!grouped.depth) {
		api_refuse(__func__, "this thread has not called shmemx_group_start");
		return -1;
	}
	for (grouped.depth--; !grouped.depth && grouped.members;) {
		struct member *member = grouped.members;

		grouped.members = member->next;
		error = api_result(finish(__func__, member->id)) ?: error;
		free(member);
	}
	return error;
}
