// SPDX-License-Identifier: MIT
#include "net/link.h"

#include <stdlib.h>

#include "job/hosts.h"
#include "net/health.h"
#include "progress/wait.h"

/* Most messages want no reply, but their sends are freed only by one. */
#define ASK_EVERY 16
#define MOST_SPARES 64

struct net net = { .lock = PTHREAD_MUTEX_INITIALIZER };

static struct send_request *spares;
static int spare_count;

void link_list(struct link *link, enum link_list list)
{
	if (link->listed[list])
		return;
	link->listed[list] = true;
	link->next[list] = net.lists[list];
	store_relaxed(&net.lists[list], link);
}

struct link *link_to(int pe)
{
	struct link *link = net.links[pe];

	if (link)
		return link;
	link = self_alloc("the network", 1, sizeof(*link));
	link->pe = pe;
	link_list(link, LINKS_ALL);
	store_release(&net.links[pe], link); /* pairs with link_of() in issue.c */
	return link;
}

static void free_sends(struct send_request *send)
{
	for (struct send_request *next; send; send = next) {
		next = send->next;
		free(send);
	}
}

void links_close(void)
{
	for (struct link *link = net.lists[LINKS_ALL], *next; link; link = next) {
		next = link->next[LINKS_ALL];
		free_sends(link->oldest);
		free(link->reply);
		free(link);
	}
	memset(net.lists, 0, sizeof(net.lists));
	free_sends(spares);
	spares = NULL;
	spare_count = 0;
}

static bool is_copy(const struct send_request *send)
{
	return send->copy.bytes;
}

static struct send_request *add_send(struct link *link)
{
	struct send_request *send = spares ?: self_alloc("the network", 1, sizeof(*send));

	spare_count -= !!spares;
	spares = send->next;
	memset(send, 0, offsetof(struct send_request, ams));
	send->link = link;
	send->serial = link->issued + 1;
	store_relaxed(&link->issued, send->serial);
	*(link->oldest ? &link->newest->next : &link->oldest) = send;
	link->newest = send;
	link->unstarted = link->unstarted ?: send;
	return send;
}

static void ask_with(struct send_request *send)
{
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
	if (send->serial % ASK_EVERY == 0)
		ask_with(send);
	return send;
}

void link_am(struct link *link, const struct active_message *am, const void *data, void *result)
{
	struct send_request *send = open_message(link, am_bytes(am), padded(am->result));
	char *at = mempcpy(send->ams + send->used, am, sizeof(*am));

	if (am->result) {
		at = mempcpy(at, &result, sizeof(result));
		ask_with(send);
	}
	if (am->data)
		memcpy(at, data, am->data);
	send->used += am_bytes(am);
	send->results += padded(am->result);
}

void link_ask(struct link *link, uint64_t serial)
{
	if (link->asked < serial && link->done < serial)
		ask_with(open_message(link, 0, 0));
}

void link_copy(struct link *link, const struct wire_copy *copy)
{
	uint64_t fences = load_relaxed(&net.fences);
	struct send_request *send;

	link_ask(link, link->issued);
	send = add_send(link);
	send->copy = *copy;
	send->fenced = link->fences != fences;
	link->fences = fences;
	link->asked = send->serial;
}

static void retire(struct link *link)
{
	struct send_request *send = link->oldest;

	link->oldest = send->next;
	exchange(&link->done, send->serial); /* pairs with link_has_done(), and with the bell */
	bell_ring(&net.bell);
	if (spare_count == MOST_SPARES) {
		free(send);
		return;
	}
	send->next = spares;
	spares = send;
	spare_count++;
}

static const char *deliver_results(const struct send_request *send, const char *results)
{
	for (size_t at = 0; send->results && at < send->used;) {
		struct active_message am;
		void *dest;

		memcpy(&am, send->ams + at, sizeof(am));
		if (am.result) {
			memcpy(&dest, send->ams + at + sizeof(am), sizeof(dest));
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

	while (link->done < serial) {
		const struct send_request *send = link->oldest;

		if (send == link->unstarted || is_copy(send) ||
		    send->results > (size_t)(end - results)) {
			health_blame(link->pe, "it sent a reply that fits no request");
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

static struct endpoint *end_of(struct link *link)
{
	if (!link->end && !link->broken)
		link->end = net.ops->connect(
			net.wire, net.addresses + (size_t)link->pe * net.address_bytes, link->pe);
	return link->end;
}

static bool may_start(const struct link *link, const struct send_request *send)
{
	return send == link->oldest || (is_copy(send) == is_copy(link->oldest) && !send->fenced);
}

static void start(struct link *link, struct send_request *send)
{
	link->unstarted = send->next;
	if (is_copy(send)) {
		send->copy.end = end_of(link);
		net.ops->copy(&send->copy);
		return;
	}
	send->head =
		(struct message){ (uint32_t)self.rank, send->head.kind, send->serial, link->sent };
	link->sent = send->serial;
	net.ops->send(end_of(link), &send->head, sizeof(send->head) + send->used, false);
}

static void send_reply(struct link *link)
{
	struct message head = { (uint32_t)self.rank, MESSAGE_REPLY, link->served };
	char *reply = link->reply ?: self_alloc("the network", 1, sizeof(head));

	memcpy(reply, &head, sizeof(head));
	net.ops->send(end_of(link), reply, sizeof(head) + link->reply_bytes, true);
	link->reply = NULL;
	link->reply_bytes = 0;
	link->reply_due = false;
}

void link_tend(struct link *link)
{
	if (link->reply_due)
		send_reply(link);
	while (link->unstarted && may_start(link, link->unstarted))
		start(link, link->unstarted);
}

void links_tend_stirred(void)
{
	for (struct link *link; (link = net.lists[LINKS_STIRRED]);) {
		store_relaxed(&net.lists[LINKS_STIRRED], link->next[LINKS_STIRRED]);
		link->listed[LINKS_STIRRED] = false;
		link_tend(link);
	}
}

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct link *link = subject;

	record->object = (uint64_t)link->pe;
	append(record->detail, sizeof(record->detail), " for an answer from PE %d on %s", link->pe,
	       host_name(link->pe));
}

void link_wait(const char *call, struct link *link, uint64_t serial)
{
	static const struct wait_kind answer = { SHMEMDEV_WAIT_NETWORK, WAIT_YIELD, describe };
	struct waiter waiter;

	wait_begin(&waiter, &answer, call, &net.bell, link);
	while (!link_has_done(link, serial))
		wait_pause(&waiter);
	wait_end(&waiter);
}

void link_wait_unlocked(const char *call, struct link *link, uint64_t serial)
{
	pthread_mutex_unlock(&net.lock);
	link_wait(call, link, serial);
	pthread_mutex_lock(&net.lock);
}
