// SPDX-License-Identifier: MIT
#include "net/link.h"

#include <stdlib.h>

/* Most messages want no reply, but their send requests are freed only by one. */
#define ASK_EVERY 16
#define MOST_SPARES 64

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

	if (unlikely(departure_of(link->net->job, link->pe)))
		return write_off(link, awaited->waiter.call);
	if (!awaited->noted) {
		awaited->noted = true;
		pthread_mutex_lock(&link->net->lock);
		link_ask(link, awaited->id - link->queue->base);
		driver_start(link);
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

int link_wait(const char *call, struct link *link, uint64_t serial)
{
	int err;

	pthread_mutex_unlock(&link->net->lock);
	err = request_wait(call, link->queue->base + serial);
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

/* A message that has not left, and has this much room. */
static struct send_request *open_message(struct link *link, size_t bytes, size_t results)
{
	struct send_request *send = link->unstarted ? link->newest : NULL;

	if (send && !is_copy(send) && send->used + bytes <= MESSAGE_BYTES &&
	    send->results + results <= MESSAGE_BYTES)
		return send;
	send = add_send(link);
	if (send && send->serial % ASK_EVERY == 0)
		ask_with(send);
	return send;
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

void link_ask(struct link *link, uint64_t serial)
{
	if (link->asked < serial && link_done(link) < serial)
		ask_with(open_message(link, 0, 0));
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

/* A copy that has started cannot be called back, so the connection must go. */
void link_abandon(struct link *link)
{
	const struct send_request *send = link->oldest;

	link->abandoned = link_issued(link);
	while (send && !is_copy(send))
		send = send->next;
	if (!send)
		return;
	store_relaxed(&link->broken, true);
	if (link->endpoint)
		link->net->ops->disconnect(link->endpoint);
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

/* Completes what a PE that has gone will not answer, or fails the job. It takes the lock. */
static int write_off(struct link *link, const char *call)
{
	struct net *net = link->net;
	bool missed = false;

	pthread_mutex_lock(&net->lock);
	store_relaxed(&link->broken, true);
	if (link->endpoint)
		net->ops->disconnect(link->endpoint);
	for (const struct send_request *send = link->oldest; send; send = send->next)
		missed |= is_missed(link, send);
	while (!missed && link->oldest)
		retire(link);
	link->unstarted = missed ? link->unstarted : NULL;
	pthread_mutex_unlock(&net->lock);
	return missed ? job_fail_without(net->job, call, link->pe) : 0;
}

static const char *deliver_results(const struct send_request *send, const char *results)
{
	for (size_t at = 0; send->results && at < send->used;) {
		struct active_message am;
		void *dest;

		memcpy(&am, send->ams + at, sizeof(am));
		if (am.result) {
			memcpy(&dest, send->ams + at + sizeof(am), sizeof(dest));
			if (send->serial > send->link->abandoned)
				copy_bytes(dest, results, am.result);
			results += padded(am.result);
		}
		at += am_bytes(&am);
	}
	return results;
}

void link_take_reply(struct link *link, uint64_t serial, const char *results, size_t bytes)
{
	const char *end = results + bytes;

	while (link_done(link) < serial) {
		const struct send_request *send = link->oldest;

		if (send == link->unstarted || is_copy(send) ||
		    send->results > (size_t)(end - results)) {
			health_blame(link->net, link->pe, "it sent a reply that fits no request");
			return;
		}
		results = deliver_results(send, results);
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

	if (!link->endpoint && !link->broken)
		link->endpoint = net->ops->connect(
			net->wire, net->addresses + (size_t)link->pe * net->address_bytes,
			link->pe);
	return link->endpoint;
}

static bool may_start(const struct link *link, const struct send_request *send)
{
	return send == link->oldest || (is_copy(send) == is_copy(link->oldest) && !send->fenced);
}

static void start(struct link *link, struct send_request *send)
{
	link->unstarted = send->next;
	if (is_copy(send)) {
		send->copy.end = endpoint_of(link);
		link->net->ops->copy(&send->copy);
		return;
	}
	send->head = (struct message){ (uint32_t)link->net->job->rank, send->head.kind,
				       send->serial, link->sent };
	link->sent = send->serial;
	link->net->ops->send(endpoint_of(link), &send->head, sizeof(send->head) + send->used,
			     false);
}

static void send_reply(struct link *link)
{
	struct message head = { (uint32_t)link->net->job->rank, MESSAGE_REPLY, link->served };
	char *reply = link->reply ?: job_alloc(link->net->job, "the network", 1, sizeof(head));

	if (!reply)
		return;
	memcpy(reply, &head, sizeof(head));
	link->net->ops->send(endpoint_of(link), reply, sizeof(head) + link->reply_bytes, true);
	link->reply = NULL;
	link->reply_bytes = 0;
	link->reply_due = false;
}

void link_tend(struct link *link)
{
	if (link->broken)
		return;
	if (link->reply_due)
		send_reply(link);
	while (link->unstarted && may_start(link, link->unstarted))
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
