// SPDX-License-Identifier: MIT
/* Paired sends and receives, and groups of them. */
#include <stdlib.h>

#include "api/on_team.h"
#include "coll/outcome.h"
#include "coll/shards.h"
#include "core/progress.h"
#include "p2p/message.h"
#include "profile/profile.h"

struct member {
	struct member *next;
	uint64_t name;
};

/* This thread's open group */
static THREAD_LOCAL unsigned int depth;
static THREAD_LOCAL struct member *members;

/* Returns the message's name, or 0 for an invalid team. */
static uint64_t start(const char *call, shmem_team_t team, bool sending, const void *buffer,
		      size_t bytes, int pe)
{
	const struct team *found = team_of(call, team);
	struct envelope envelope = { call, .sending = sending, (void *)buffer, bytes };

	if (!found)
		return 0;
	require_local(call, "the buffer", buffer, bytes);
	envelope.team = found->group.id;
	envelope.pe = group_peer(&found->group, require_rank(call, "PE", &found->group, pe))->pe;
	return message_start(&envelope);
}

static int finish(const char *call, uint64_t name)
{
	message_wait(call, name);
	return outcome_take(name);
}

static int finish_or_group(const char *call, uint64_t name)
{
	struct member *member;

	if (!name)
		return refuse_invalid(call);
	if (!depth)
		return finish(call, name);
	member = self_alloc(call, 1, sizeof(*member));
	*member = (struct member){ members, name };
	members = member;
	progress_kick(call);
	return 0;
}

static int hand_out(const char *call, uint64_t name, shmemx_request_t *request)
{
	if (!request)
		self_fail(call, "the request is NULL");
	request->opaque = name;
	if (!name)
		return refuse_invalid(call);
	progress_kick(call);
	return 0;
}

int shmemx_send(shmem_team_t team, const void *source, size_t bytes, int pe)
{
	PROFILE_SPAN(__func__, PROFILE_OTHER, bytes);

	return finish_or_group(__func__, start(__func__, team, true, source, bytes, pe));
}

int shmemx_recv(shmem_team_t team, void *dest, size_t bytes, int pe)
{
	PROFILE_SPAN(__func__, PROFILE_OTHER, bytes);

	return finish_or_group(__func__, start(__func__, team, false, dest, bytes, pe));
}

int shmemx_send_nbi(shmem_team_t team, const void *source, size_t bytes, int pe,
		    shmemx_request_t *request)
{
	PROFILE_SPAN(__func__, PROFILE_OTHER, bytes);

	return hand_out(__func__, start(__func__, team, true, source, bytes, pe), request);
}

int shmemx_recv_nbi(shmem_team_t team, void *dest, size_t bytes, int pe, shmemx_request_t *request)
{
	PROFILE_SPAN(__func__, PROFILE_OTHER, bytes);

	return hand_out(__func__, start(__func__, team, false, dest, bytes, pe), request);
}

void shmemx_group_start(void)
{
	self_require_running(__func__);
	depth++;
}

int shmemx_group_end(void)
{
	PROFILE_SPAN(__func__, PROFILE_OTHER, 0);
	int error = 0;

	self_require_running(__func__);
	if (!depth)
		self_fail(__func__, "this thread has not called shmemx_group_start");
	for (depth--; !depth && members;) {
		struct member *member = members;

		members = member->next;
		error = finish(__func__, member->name) ?: error;
		free(member);
	}
	return error;
}
