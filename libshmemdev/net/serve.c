// SPDX-License-Identifier: MIT
/* The target's side: carries out active messages with this CPU, and so atomically to its PEs. */
#include <stdlib.h>

#include "net/link.h"

static char *locate(const struct job *job, uint64_t offset, size_t bytes)
{
	if (segment_of(offset) >= SEGMENTS ||
	    !range_admits(offset_within(offset), bytes,
			  load_acquire(&job->segments[segment_of(offset)].size)))
		return NULL;
	return symmetric_address(job, offset);
}

static void *room_for_result(struct link *link, size_t bytes)
{
	size_t used = link->reply_bytes, needed = used + padded(bytes);

	if (needed > link->reply_room) {
		char *reply = realloc(link->reply, 2 * needed);

		if (!reply) {
			job_fail(link->net->job, "the network",
				 "out of private memory for a reply to PE %d", link->pe);
			return NULL;
		}
		link->reply = reply;
		link->reply_room = 2 * needed;
	}
	link->reply_bytes = needed;
	return memset(link->reply + used, 0, padded(bytes));
}

static void merge(uint64_t *words, const char *data, size_t bytes)
{
	for (size_t i = 0; i < bytes / sizeof(*words); i++) {
		uint64_t bits;

		memcpy(&bits, data + i * sizeof(bits), sizeof(bits));
		if (bits)
			__atomic_fetch_or(&words[i], bits, __ATOMIC_SEQ_CST);
	}
}

static void apply_atomic(const struct active_message *am, void *word, const char *data,
			 void *result)
{
	uint64_t operands[2] = { 0 }, old;

	memcpy(operands, data, min_u64(am->data, sizeof(operands)));
	old = atomic_apply(am->kind, word, am->width, operands[0], operands[1]);
	if (result)
		memcpy(result, &old, sizeof(old));
}

/* For the profile of a PE that waits on its memory */
static void note_writer(struct job *job, int pe)
{
	if (load_relaxed(&job->shared->clues.waits))
		store_relaxed(&job->shared->clues.last_writer, (uint32_t)pe + 1);
}

/* The bytes that it touches, or more than any segment has if it is malformed. */
static size_t extent_of(const struct active_message *am)
{
	if (am->kind < OP_FETCH || am->kind == AM_MERGE)
		return max_u64(am->data, am->result);
	return am->width == 2 || am->width == 4 || am->width == 8 ? am->width : SIZE_MAX;
}

/* The offset of @request is still the symmetric one. */
static bool serve_space(struct job *job, int from, struct space_request request)
{
	const struct space_ops *space = load_acquire(&job->space); /* pairs with gpu_open() */

	request.offset -= OFFSET_SPACE;
	return space && request.kind != AM_MERGE && !space->serve(job, from, &request);
}

static bool serve_am_on_space(struct job *job, int from, const struct active_message *am,
			      const char *data, void *result)
{
	struct space_request request = { am->kind, am->offset, extent_of(am), data, result };

	memcpy(request.operands, data, min_u64(am->data, sizeof(request.operands)));
	if (am->kind < OP_FETCH && request.bytes != (am->kind == OP_PUT ? am->data : am->result))
		return false;
	return serve_space(job, from, request);
}

static bool serve_memory(struct job *job, int from, const struct active_message *am,
			 const char *data, void *result)
{
	char *there = locate(job, am->offset, extent_of(am));
	bool writes = am->kind != OP_GET && am->kind != OP_FETCH;

	if (!there)
		return am->offset >= OFFSET_SPACE && serve_am_on_space(job, from, am, data, result);
	if (writes && !am->wakes)
		note_writer(job, from);
	/* A fence between two puts is only their order here. Pairs with watch_load(). */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (am->kind == OP_PUT)
		copy_bytes(there, data, am->data);
	else if (am->kind == AM_MERGE)
		merge((uint64_t *)there, data, am->data);
	else if (am->kind != OP_GET)
		apply_atomic(am, there, data, result);
	else if (result)
		copy_bytes(result, there, am->result);

	if (am->wakes)
		bell_ring(&job->shared->bell);
	else if (writes)
		bell_ring_for(&job->shared->bell, am->offset);
	return true;
}

static bool serve_end(const struct link *link, const char *data)
{
	struct jobfile *file = &link->net->job->file;
	struct job_end end;

	memcpy(&end, data, sizeof(end));
	if (!jobfile_claim_end(file, link->pe, (enum shmemdev_end_kind)end.kind, end.status))
		return true;
	memcpy(jobfile_record(file, link->pe)->error, end.reason, sizeof(end.reason));
	jobfile_release(file);
	return true;
}

static bool serve_departure(struct job *job, const struct active_message *am)
{
	if (!job->comm || am->offset >= (uint64_t)job->npes || am->width < PE_LEFT ||
	    am->width > PE_UNREACHABLE)
		return false;
	/* We know better who is on our own host. */
	if (pe_is_elsewhere(job, (int)am->offset))
		departure_note(job, (int)am->offset, (enum departure)am->width);
	return true;
}

static bool serve_status(struct job *job, struct status_copy *copy)
{
	const struct shmemdev_status_more_waits *more = load_acquire(&job->more_waits);

	*copy = (struct status_copy){ clock_now(), job->shared->status, true,
				      more ? load_relaxed(&more->count) : 0 };
	return true;
}

static bool serve_wait(struct job *job, uint64_t number, struct shmemdev_status_wait *copy)
{
	const struct shmemdev_status_more_waits *more = load_acquire(&job->more_waits);

	if (more && number < SHMEMDEV_STATUS_MORE_WAITS)
		*copy = more->waits[number];
	return true;
}

static bool serve_am(struct link *link, const struct active_message *am, const char *data)
{
	void *result = am->result ? room_for_result(link, am->result) : NULL;
	struct job *job = link->net->job;

	if (am->result && !result)
		return false;
	switch (am->kind) {
	case AM_KEY:
		return am->result == sizeof(struct key_offer) &&
		       keys_offer(link->net, am->offset, result);
	case AM_STATUS:
		return am->result == sizeof(struct status_copy) && serve_status(job, result);
	case AM_WAIT:
		return am->result == sizeof(struct shmemdev_status_wait) &&
		       serve_wait(job, am->offset, result);
	case AM_END:
		return am->data == sizeof(struct job_end) && serve_end(link, data);
	case AM_DEPARTURE:
		return serve_departure(job, am);
	case AM_MOTION:
		return am->data == sizeof(struct motion) && am->result == sizeof(struct answer) &&
		       ballot_serve(link, data, result);
	case AM_ENTRY:
		return am->data == sizeof(uint64_t) && quorum_serve_entry(link->net, am, data);
	default:
		return am->kind <= AM_MERGE && serve_memory(job, link->pe, am, data, result);
	}
}

static bool serve_ams(struct link *link, const char *at, const char *end)
{
	struct active_message am;

	while ((size_t)(end - at) >= sizeof(am)) {
		memcpy(&am, at, sizeof(am));
		if (am_bytes(&am) > (size_t)(end - at))
			return false;
		at += am_bytes(&am);
		if (!serve_am(link, &am, at - padded(am.data)))
			return false;
	}
	return at == end;
}

static bool serve_bulk_on_space(struct link *link, uint64_t serial, struct bulk bulk,
				const struct wire_message *message)
{
	struct space_request request = { bulk.wanted ? OP_GET : OP_PUT, bulk.offset,
					 bulk.wanted ?: message->bytes, message->body };

	if (bulk.offset < OFFSET_SPACE || bulk.wanted > WIRE_BULK_BYTES)
		return false;
	if (!bulk.wanted)
		return serve_space(link->net->job, link->pe, request);
	link_send_due_reply(link);
	request.result = room_for_result(link, bulk.wanted);
	if (!request.result || !serve_space(link->net->job, link->pe, request))
		return false;
	link->served = serial;
	link->reply_due = true;
	link_send_due_reply(link);
	return true;
}

/* A get is answered at once and from where its data lies, before a later message can change that. */
static bool serve_bulk(struct link *link, uint64_t serial, const struct wire_message *message)
{
	struct job *job = link->net->job;
	struct bulk bulk;
	char *there;

	memcpy(&bulk, (const char *)message->head + sizeof(struct message), sizeof(bulk));
	there = locate(job, bulk.offset, bulk.wanted ?: message->bytes);
	if (!there)
		return serve_bulk_on_space(link, serial, bulk, message);
	if (bulk.wanted > WIRE_BULK_BYTES)
		return false;
	if (bulk.wanted) {
		link_send_due_reply(link);
		link->served = serial;
		link_reply(link, there, bulk.wanted);
		return true;
	}
	note_writer(job, link->pe);
	__atomic_thread_fence(__ATOMIC_RELEASE); /* as in serve_memory() */
	copy_bytes(there, message->body, message->bytes);
	bell_ring_for(&job->shared->bell, bulk.offset);
	return true;
}

static void take_work(struct link *link, const struct message *head,
		      const struct wire_message *message)
{
	const char *body = message->body;
	uint64_t done = link_done(link), news = (uint32_t)(head->served - done);

	if (head->previous != (uint32_t)link->served) {
		health_blame(link->net, link->pe,
			     "its messages came out of order; try another UCX_TLS");
		return;
	}
	if (message->head_bytes == sizeof(*head) + sizeof(struct bulk) ?
		    !serve_bulk(link, head->serial, message) :
		    !serve_ams(link, body, body + message->bytes)) {
		health_blame(link->net, link->pe, "it named memory that this PE does not have");
		return;
	}
	if (head->kind == MESSAGE_ASKING && link->served != head->serial) {
		link->reply_due = true;
		link_list(link, LINKS_STIRRED);
	}
	link->served = head->serial;
	/* After a copy, we may be further than the peer knows, and @news has wrapped round. */
	if (news && news <= link_issued(link) - done)
		link_take_reply(link, done + news, NULL, 0);
}

void serve_message(const struct wire_message *message, struct wire_events *events)
{
	struct net *net = container_of(events, struct net, events);
	struct message head;
	struct link *link;

	if (message->head_bytes < sizeof(head) || net->closing)
		return;
	memcpy(&head, message->head, sizeof(head));
	if (head.from >= (uint32_t)net->job->npes)
		return;
	link = link_to(net, (int)head.from);
	if (!link || link->broken || death_of(net->job, link->pe))
		return;
	if (head.kind == MESSAGE_REPLY)
		link_take_reply(link, head.serial, message->body, message->bytes);
	else
		take_work(link, &head, message);
}
