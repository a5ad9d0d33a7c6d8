// SPDX-License-Identifier: MIT
#include "net/link.h"

#include <stdlib.h>

#include "net/health.h"
#include "pe/hosts.h"
#include "pe/wait.h"

/* Most messages want no reply, but their parcels are freed only by one. */
#define ASK_EVERY 16
#define MOST_SPARES 64

struct net net = { .lock = PTHREAD_MUTEX_INITIALIZER };

static struct parcel *spares;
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

static void free_parcels(struct parcel *parcel)
{
	for (struct parcel *next; parcel; parcel = next) {
		next = parcel->next;
		free(parcel);
	}
}

void links_close(void)
{
	for (struct link *link = net.lists[LINKS_ALL], *next; link; link = next) {
		next = link->next[LINKS_ALL];
		free_parcels(link->oldest);
		free(link->reply);
		free(link);
	}
	memset(net.lists, 0, sizeof(net.lists));
	free_parcels(spares);
	spares = NULL;
	spare_count = 0;
}

static bool is_copy(const struct parcel *parcel)
{
	return parcel->copy.bytes;
}

static struct parcel *add_parcel(struct link *link)
{
	struct parcel *parcel = spares ?: self_alloc("the network", 1, sizeof(*parcel));

	spare_count -= !!spares;
	spares = parcel->next;
	memset(parcel, 0, offsetof(struct parcel, orders));
	parcel->link = link;
	parcel->serial = link->issued + 1;
	store_relaxed(&link->issued, parcel->serial);
	*(link->oldest ? &link->newest->next : &link->oldest) = parcel;
	link->newest = parcel;
	link->unstarted = link->unstarted ?: parcel;
	return parcel;
}

static void ask_with(struct parcel *parcel)
{
	parcel->head.kind = MESSAGE_ASKING;
	parcel->link->asked = parcel->serial;
}

/* A message that has not left, and has this much room. */
static struct parcel *open_message(struct link *link, size_t bytes, size_t results)
{
	struct parcel *parcel = link->unstarted ? link->newest : NULL;

	if (parcel && !is_copy(parcel) && parcel->used + bytes <= MESSAGE_BYTES &&
	    parcel->results + results <= MESSAGE_BYTES)
		return parcel;
	parcel = add_parcel(link);
	if (parcel->serial % ASK_EVERY == 0)
		ask_with(parcel);
	return parcel;
}

void link_order(struct link *link, const struct order *order, const void *data, void *result)
{
	struct parcel *parcel = open_message(link, order_bytes(order), padded(order->result));
	char *at = mempcpy(parcel->orders + parcel->used, order, sizeof(*order));

	if (order->result) {
		at = mempcpy(at, &result, sizeof(result));
		ask_with(parcel);
	}
	if (order->data)
		memcpy(at, data, order->data);
	parcel->used += order_bytes(order);
	parcel->results += padded(order->result);
}

void link_ask(struct link *link, uint64_t serial)
{
	if (link->asked < serial && link->done < serial)
		ask_with(open_message(link, 0, 0));
}

void link_copy(struct link *link, const struct wire_copy *copy)
{
	uint64_t fences = load_relaxed(&net.fences);
	struct parcel *parcel;

	link_ask(link, link->issued);
	parcel = add_parcel(link);
	parcel->copy = *copy;
	parcel->fenced = link->fences != fences;
	link->fences = fences;
	link->asked = parcel->serial;
}

static void retire(struct link *link)
{
	struct parcel *parcel = link->oldest;

	link->oldest = parcel->next;
	exchange(&link->done, parcel->serial); /* pairs with link_has_done(), and with the bell */
	bell_ring(&net.bell);
	if (spare_count == MOST_SPARES) {
		free(parcel);
		return;
	}
	parcel->next = spares;
	spares = parcel;
	spare_count++;
}

static const char *deliver_results(const struct parcel *parcel, const char *results)
{
	for (size_t at = 0; parcel->results && at < parcel->used;) {
		struct order order;
		void *dest;

		memcpy(&order, parcel->orders + at, sizeof(order));
		if (order.result) {
			memcpy(&dest, parcel->orders + at + sizeof(order), sizeof(dest));
			copy_bytes(dest, results, order.result);
			results += padded(order.result);
		}
		at += order_bytes(&order);
	}
	return results;
}

void link_take_reply(struct link *link, uint64_t serial, const char *results, size_t bytes)
{
	const char *end = results + bytes;

	while (link->done < serial) {
		const struct parcel *parcel = link->oldest;

		if (parcel == link->unstarted || is_copy(parcel) ||
		    parcel->results > (size_t)(end - results)) {
			health_blame(link->pe, "it sent a reply that fits no request");
			return;
		}
		results = deliver_results(parcel, results);
		retire(link);
	}
	if (link->unstarted)
		link_list(link, LINKS_STIRRED);
}

void link_copied(struct wire_copy *copy)
{
	struct parcel *parcel = (struct parcel *)copy;
	struct link *link = parcel->link;

	parcel->copied = true;
	while (link->oldest && link->oldest->copied)
		retire(link);
	if (link->unstarted)
		link_list(link, LINKS_STIRRED);
}

static struct wire_end *end_of(struct link *link)
{
	if (!link->end && !link->broken)
		link->end = net.ops->connect(
			net.wire, net.addresses + (size_t)link->pe * net.address_bytes, link->pe);
	return link->end;
}

static bool may_start(const struct link *link, const struct parcel *parcel)
{
	return parcel == link->oldest ||
	       (is_copy(parcel) == is_copy(link->oldest) && !parcel->fenced);
}

static void start(struct link *link, struct parcel *parcel)
{
	link->unstarted = parcel->next;
	if (is_copy(parcel)) {
		parcel->copy.end = end_of(link);
		net.ops->copy(&parcel->copy);
		return;
	}
	parcel->head = (struct message){ (uint32_t)self.rank, parcel->head.kind, parcel->serial,
					 link->sent };
	link->sent = parcel->serial;
	net.ops->send(end_of(link), &parcel->head, sizeof(parcel->head) + parcel->used, false);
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
