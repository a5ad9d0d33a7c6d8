// SPDX-License-Identifier: MIT
#include "net/link.h"

#include <stdlib.h>

/* Most messages want no reply, but one is needed to free them unless the target sends its own. */
#define ASK_EVERY 16
#define MOST_SPARES 64
#define KEPT_REPLY_BYTES 256

void link_list(struct link *link, enum link_list list)
{
	if (link->listed[list])
		return;
	link->listed[list] = true;
	link->next[list] = link->net->lists[list];
	store_relaxed(&link->net->lists[list], link);
}

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct link *link = ((const struct awaited *)subject)->owner;

	record->object = (uint64_t)link->pe;
	describe_wait(record, " for an answer from PE %d on %s", link->pe,
		      host_name(link->net->job, link->pe));
}

static int write_off(struct link *link, const char *call);

/* A wait drives the network by itself. */
static int advance(struct awaited *awaited)
{
	struct link *link = awaited->owner;

	if (unlikely(departure_of(link->net->job, link->pe) || death_of(link->net->job, link->pe)))
		return write_off(link, awaited->waiter.call);
	if (!awaited->noted) {
		awaited->noted = true;
		pthread_mutex_lock(&link->net->lock);
		link_ask(link, awaited->id - link->queue->base);
		link_tend(link);
		pthread_mutex_unlock(&link->net->lock);
	}
	if (!awaited->blocking)
		driver_poll(link->net->job);
	return 0;
}

static void leave(struct awaited *awaited, int err)
{
	struct link *link = awaited->owner;

	if (err != JOB_FAILED)
		return;
	pthread_mutex_lock(&link->net->lock);
	link_abandon(link);
	pthread_mutex_unlock(&link->net->lock);
}

int link_wait_until(const char *call, struct link *link, uint64_t serial, uint64_t deadline)
{
	uint64_t id = link->queue->base + serial;
	int err;

	pthread_mutex_unlock(&link->net->lock);
	err = request_wait_until(call, id, deadline) ?: serial ? request_take_status(id) : 0;
	pthread_mutex_lock(&link->net->lock);
	return err;
}

struct link *link_to(struct net *net, int pe)
{
	static const struct queue_ops ops = { { SHMEMDEV_WAIT_NETWORK, WAIT_YIELD, describe },
					      .advance = advance,
					      .leave = leave };
	struct link *link = net->links[pe];

	if (link)
		return link;
	link = job_alloc(net->job, "the network", 1, sizeof(*link));
	if (link)
		*link = (struct link){ net, pe,
				       .queue = queue_open(net->job, "the network", &ops, link) };
	if (!link || !link->queue) {
		free(link);
		return NULL;
	}
	link->broken = death_of(net->job, pe);
	link_list(link, LINKS_ALL);
	net->links[pe] = link;
	return link;
}

static void free_sends(struct send_request *send)
{
	for (struct send_request *next; send; send = next) {
		next = send->next;
		free(send);
	}
}

void links_close(struct net *net)
{
	for (struct link *link = net->lists[LINKS_ALL], *next; link; link = next) {
		next = link->next[LINKS_ALL];
		free_sends(link->oldest);
		for (struct debt *debt; (debt = link->debts); free(debt))
			link->debts = debt->next;
		queue_close(link->queue);
		free(link->reply);
		free(link->status);
		free(link->waits);
		free(link);
	}
	free_sends(net->spares);
}

static bool is_copy(const struct send_request *send)
{
	return send->copy.bytes;
}

static struct send_request *add_send(struct link *link)
{
	struct net *net = link->net;
	struct send_request *send =
		net->spares ?: job_alloc(net->job, "the network", 1, sizeof(*send));

	if (!send)
		return NULL;
	net->spare_count -= !!net->spares;
	net->spares = send->next;
	memset(send, 0, offsetof(struct send_request, ams));
	send->link = link;
	queue_post(link->queue, 1);
	send->serial = link_issued(link);
	if (link->oldest && link->newest)
		link->newest->next = send;
	else
		link->oldest = send;
	link->newest = send;
	link->unstarted = link->unstarted ?: send;
	return send;
}

static void ask_with(struct send_request *send)
{
	if (!send)
		return;
	send->head.kind = MESSAGE_ASKING;
	send->link->asked = send->serial;
}

static struct send_request *add_message(struct link *link)
{
	struct send_request *send = add_send(link);

	if (send && send->serial - max_u64(link->asked, link_done(link)) >= ASK_EVERY)
		ask_with(send);
	return send;
}

/* The newest send request, if it is a message that has not left */
static struct send_request *unsent_message(const struct link *link)
{
	return link->unstarted && !is_copy(link->newest) ? link->newest : NULL;
}

/* A message that has not left, and has this much room. */
static struct send_request *open_message(struct link *link, size_t bytes, size_t results)
{
	struct send_request *send = unsent_message(link);

	if (send && !send->local && send->used + bytes <= MESSAGE_BYTES &&
	    send->results + results <= MESSAGE_BYTES)
		return send;
	return add_message(link);
}

bool link_am(struct link *link, const struct active_message *am, const void *data, void *result)
{
	struct send_request *send = open_message(link, am_bytes(am), padded(am->result));
	char *at;

	if (!send)
		return false;
	at = mempcpy(send->ams + send->used, am, sizeof(*am));
	if (am->result) {
		at = mempcpy(at, &result, sizeof(result));
		ask_with(send);
	}
	if (am->data)
		memcpy(at, data, am->data);
	send->used += am_bytes(am);
	send->results += padded(am->result);
	return true;
}

bool link_bulk(struct link *link, bool put, uint64_t offset, void *local, size_t bytes)
{
	struct send_request *send = add_message(link);

	if (!send)
		return false;
	send->local = local;
	send->bulk = (struct bulk){ offset, put ? 0 : bytes };
	if (put) {
		send->used = bytes;
		link->lent = send->serial;
	} else {
		send->results = bytes;
		ask_with(send);
	}
	return true;
}

void link_ask(struct link *link, uint64_t serial)
{
	if (link->asked < serial && link_done(link) < serial)
		ask_with(unsent_message(link) ?: add_message(link));
}

bool link_copy(struct link *link, const struct wire_copy *copy)
{
	uint64_t fences = load_relaxed(&link->net->fences);
	struct send_request *send;

	link_ask(link, link_issued(link));
	send = add_send(link);
	if (!send)
		return false;
	send->copy = *copy;
	send->fenced = link->fences != fences;
	link->fences = fences;
	link->asked = send->serial;
	return true;
}

void link_disconnect(struct link *link)
{
	store_relaxed(&link->broken, true);
	if (!link->endpoint)
		return;
	link->net->ops->disconnect(link->endpoint);
	/* Events may have stirred other links, and UCX leaves the rest to its next progress. */
	driver_rouse(link->net);
}

/* A copy cannot be called back, nor a bulk put be left out, so with those the connection must go. */
void link_abandon(struct link *link)
{
	const struct send_request *send = link->oldest;

	link->abandoned = link_issued(link);
	while (send && !is_copy(send))
		send = send->next;
	if (send || link_is_lending(link))
		link_disconnect(link);
}

/* Moves @at to the next active message with a result, and returns where its address is kept. */
static char *next_result(struct send_request *send, size_t *at, struct active_message *am)
{
	while (send->results && *at < send->used) {
		char *start = send->ams + *at;

		memcpy(am, start, sizeof(*am));
		*at += am_bytes(am);
		if (am->result)
			return start + sizeof(*am);
	}
	return NULL;
}

void link_disown(struct link *link, const void *result)
{
	struct active_message am;
	char *address;

	for (struct send_request *send = link->oldest; send; send = send->next)
		for (size_t at = 0; (address = next_result(send, &at, &am));)
			if (!memcmp(address, &result, sizeof(result)))
				memset(address, 0, sizeof(result));
}

static void retire(struct link *link)
{
	struct send_request *send = link->oldest;
	struct net *net = link->net;

	link->oldest = send->next;
	queue_complete(link->queue, 1);
	if (net->spare_count == MOST_SPARES) {
		free(send);
		return;
	}
	send->next = net->spares;
	net->spares = send;
	net->spare_count++;
}

/* What is sent to a PE that has gone does not matter, unless it is only out of reach. */
static bool is_missed(const struct link *link, const struct send_request *send)
{
	return send->serial <= link->owed &&
	       (send->results || (is_copy(send) && !send->copy.put) ||
		departure_of(link->net->job, link->pe) == PE_UNREACHABLE);
}

static void retire_all(struct link *link)
{
	while (link->oldest)
		retire(link);
	link->unstarted = NULL;
}

/* Completes what a PE that has gone will not answer. It takes the lock. */
static int write_off(struct link *link, const char *call)
{
	struct net *net = link->net;
	bool missed = false;
	int err;

	pthread_mutex_lock(&net->lock);
	link_disconnect(link);
	for (const struct send_request *send = link->oldest; send; send = send->next)
		missed |= is_missed(link, send);
	if (!missed)
		retire_all(link);
	pthread_mutex_unlock(&net->lock);
	if (!missed)
		return 0;
	/* First, so that whoever finds a request failed also finds the job's error. */
	err = health_judge(net->job, call, link->pe);
	pthread_mutex_lock(&net->lock);
	if (link->oldest && !link->queue->failed_from)
		queue_fail(link->queue, err);
	retire_all(link);
	pthread_mutex_unlock(&net->lock);
	return job_error(net->job);
}

static void deliver_results(struct send_request *send, const char *results)
{
	struct active_message am;
	void *dest;

	if (send->local)
		copy_bytes(send->local, results, send->results);
	for (size_t at = 0, from = 0;; from += padded(am.result)) {
		const char *address = next_result(send, &at, &am);

		if (!address)
			return;
		memcpy(&dest, address, sizeof(dest));
		if (dest)
			copy_bytes(dest, results + from, am.result);
	}
}

void link_take_reply(struct link *link, uint64_t serial, const char *results, size_t bytes)
{
	for (size_t at = 0; link_done(link) < serial;) {
		struct send_request *send = link->oldest;

		if (send == link->unstarted || is_copy(send) || send->results > bytes - at) {
			health_blame(link->net, link->pe, "it sent a reply that fits no request");
			return;
		}
		if (send->results && send->serial > link->abandoned)
			deliver_results(send, results + at);
		at += send->results;
		retire(link);
	}
	if (link->unstarted)
		link_list(link, LINKS_STIRRED);
}

void link_copied(struct wire_copy *copy)
{
	struct send_request *send = (struct send_request *)copy;
	struct link *link = send->link;

	send->copied = true;
	while (link->oldest && link->oldest->copied)
		retire(link);
	if (link->unstarted)
		link_list(link, LINKS_STIRRED);
}

static struct endpoint *endpoint_of(struct link *link)
{
	struct net *net = link->net;

	if (link->endpoint || link->broken)
		return link->endpoint;
	link->endpoint = net->ops->connect(
		net->wire, net->addresses + (size_t)link->pe * net->address_bytes, link->pe);
	/* UCX may leave that work to its next progress, with no event to announce it. */
	driver_rouse(net);
	return link->endpoint;
}

bool link_is_one_sided(struct link *link)
{
	if (link->copies == COPIES_UNKNOWN && endpoint_of(link))
		link->copies =
			link->net->ops->is_one_sided(link->endpoint) ? COPIES_REAL : COPIES_NONE;
	return link->copies == COPIES_REAL;
}

static bool may_start(const struct link *link, const struct send_request *send)
{
	return send == link->oldest || (is_copy(send) == is_copy(link->oldest) && !send->fenced);
}

static void start(struct link *link, struct send_request *send)
{
	struct wire_message message = { send->local ?: send->ams, send->used, &send->head,
					sizeof(send->head) +
						(send->local ? sizeof(send->bulk) : 0) };

	link->unstarted = send->next;
	if (is_copy(send)) {
		send->copy.end = link->endpoint;
		link->net->ops->copy(&send->copy);
		driver_rouse(link->net);
		return;
	}
	send->head = (struct message){ (uint32_t)link->net->job->rank, send->head.kind,
				       send->serial, (uint32_t)link->sent, (uint32_t)link->served };
	link->sent = send->serial;
	link->net->ops->send(endpoint_of(link), &message);
}

void link_reply(struct link *link, const void *results, size_t bytes)
{
	struct message head = { (uint32_t)link->net->job->rank, MESSAGE_REPLY, link->served };

	link->net->ops->send(endpoint_of(link),
			     &(struct wire_message){ results, bytes, &head, sizeof(head) });
}

void link_send_due_reply(struct link *link)
{
	if (!link->reply_due)
		return;
	link_reply(link, link->reply, link->reply_bytes);
	link->reply_bytes = 0;
	link->reply_due = false;
	if (link->reply_room <= KEPT_REPLY_BYTES)
		return;
	free(link->reply);
	link->reply = NULL;
	link->reply_room = 0;
}

/* The reply goes first, as a message's @served must not cover results that are still to come. */
void link_tend(struct link *link)
{
	if (link->broken)
		return;
	link_send_due_reply(link);
	while (link->unstarted && !link->broken && may_start(link, link->unstarted))
		start(link, link->unstarted);
}

void links_tend_stirred(struct net *net)
{
	for (struct link *link; (link = net->lists[LINKS_STIRRED]);) {
		store_relaxed(&net->lists[LINKS_STIRRED], link->next[LINKS_STIRRED]);
		link->listed[LINKS_STIRRED] = false;
		link_tend(link);
	}
}
