// SPDX-License-Identifier: MIT
#include "net/serve.h"

#include <stdlib.h>

#include "base/clock.h"
#include "net/health.h"
#include "net/keys.h"
#include "pe/self.h"

static char *locate(uint64_t place, size_t bytes)
{
	for (const struct net_area *area = net.areas; area->size; area++)
		if (place - area->place < area->size && bytes <= area->size - (place - area->place))
			return area->start + (place - area->place);
	return NULL;
}

static void *room_for_result(struct link *link, size_t bytes)
{
	size_t used = sizeof(struct message) + link->reply_bytes;
	char *reply = realloc(link->reply, used + padded(bytes));

	if (!reply)
		self_fail("the network", "out of private memory for a reply to PE %d", link->pe);
	link->reply = reply;
	link->reply_bytes += padded(bytes);
	return memset(reply + used, 0, padded(bytes));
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

static void apply_atomic(const struct order *order, void *word, const char *data, void *result)
{
	uint64_t operands[2] = { 0 }, old;

	memcpy(operands, data, min_u64(order->data, sizeof(operands)));
	old = atomic_apply(order->kind, word, order->width, operands[0], operands[1]);
	if (result)
		memcpy(result, &old, sizeof(old));
}

/* For the profile of a PE that waits on its memory */
static void note_writer(int pe)
{
	if (load_relaxed(&self.shared->clues.waits))
		store_relaxed(&self.shared->clues.last_writer, (uint32_t)pe + 1);
}

/* The bytes that it touches, or more than any area has if it is malformed. */
static size_t extent_of(const struct order *order)
{
	if (order->kind < OP_FETCH || order->kind == ORDER_MERGE)
		return max_u64(order->data, order->result);
	return order->width == 2 || order->width == 4 || order->width == 8 ? order->width :
									     SIZE_MAX;
}

static bool serve_memory(int from, const struct order *order, const char *data, void *result)
{
	char *there = locate(order->place, extent_of(order));
	bool writes = order->kind != OP_GET && order->kind != OP_FETCH;

	if (!there)
		return false;
	if (writes && !order->wakes)
		note_writer(from);
	/* A fence between two puts is only their order here. Pairs with watch_load(). */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (order->kind == OP_PUT)
		copy_bytes(there, data, order->data);
	else if (order->kind == ORDER_MERGE)
		merge((uint64_t *)there, data, order->data);
	else if (order->kind != OP_GET)
		apply_atomic(order, there, data, result);
	else if (result)
		copy_bytes(result, there, order->result);

	if (order->wakes)
		bell_ring(&self.shared->bell);
	else if (writes)
		bell_ring_for(&self.shared->bell, order->place);
	return true;
}

static bool serve_end(const struct link *link, const char *data)
{
	struct job_end end;

	memcpy(&end, data, sizeof(end));
	if (jobfile_claim_end(&self.job, link->pe, (enum shmemdev_end_kind)end.kind, end.status))
		jobfile_release(&self.job);
	return true;
}

static bool serve_status(struct status_copy *copy)
{
	copy->status = self.shared->status;
	copy->now = clock_now();
	copy->arrived = 1;
	return true;
}

static bool serve_order(struct link *link, const struct order *order, const char *data)
{
	void *result = order->result ? room_for_result(link, order->result) : NULL;

	switch (order->kind) {
	case ORDER_KEY:
		return order->result == sizeof(struct key_offer) &&
		       keys_offer(order->place, result);
	case ORDER_STATUS:
		return order->result == sizeof(struct status_copy) && serve_status(result);
	case ORDER_END:
		return order->data == sizeof(struct job_end) && serve_end(link, data);
	default:
		return order->kind <= ORDER_MERGE && serve_memory(link->pe, order, data, result);
	}
}

static bool serve_orders(struct link *link, const char *at, const char *end)
{
	struct order order;

	while ((size_t)(end - at) >= sizeof(order)) {
		memcpy(&order, at, sizeof(order));
		if (order_bytes(&order) > (size_t)(end - at))
			return false;
		at += order_bytes(&order);
		if (!serve_order(link, &order, at - padded(order.data)))
			return false;
	}
	return at == end;
}

static void take_orders(struct link *link, const struct message *head, const char *orders,
			size_t bytes)
{
	if (head->previous != link->served) {
		health_blame(link->pe, "its messages came out of order; try another UCX_TLS");
		return;
	}
	if (!serve_orders(link, orders, orders + bytes)) {
		health_blame(link->pe, "it named memory that this PE does not have");
		return;
	}
	link->served = head->serial;
	if (head->kind == MESSAGE_ASKING) {
		link->reply_due = true;
		link_list(link, LINKS_STIRRED);
	}
}

void serve_message(const void *data, size_t bytes)
{
	const char *body = (const char *)data + sizeof(struct message);
	struct message head;
	struct link *link;

	if (bytes < sizeof(head))
		return;
	memcpy(&head, data, sizeof(head));
	if (head.from >= (uint32_t)self.npes)
		return;
	link = link_to((int)head.from);
	if (link->broken)
		return;
	if (head.kind == MESSAGE_REPLY)
		link_take_reply(link, head.serial, body, bytes - sizeof(head));
	else
		take_orders(link, &head, body, bytes - sizeof(head));
}
