// SPDX-License-Identifier: MIT
/*
 * The network, through UCX. It is asked for no atomics: a NIC's are not atomic against a CPU's,
 * so the library sends them as messages.
 */
#include "plugin/modules/ucx.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "plugin/load.h"

/* malloc() would give parcels of this size fresh pages again and again. */
#define MOST_SPARES 16

static bool is_bulky(size_t bytes)
{
	return bytes > WIRE_BULK_BYTES / 2 && bytes <= WIRE_BULK_BYTES;
}

static struct parcel *wrap(struct worker *worker, const struct wire_message *message)
{
	bool bulky = is_bulky(message->bytes);
	struct parcel *parcel = bulky ? worker->spares : NULL;

	if (parcel) {
		worker->spares = parcel->next;
		worker->spare_count--;
	} else {
		parcel = malloc(sizeof(*parcel) + (bulky ? WIRE_BULK_BYTES : message->bytes));
	}
	if (!parcel)
		return NULL;
	*parcel = (struct parcel){ .head_bytes = message->head_bytes, .bytes = message->bytes };
	if (message->head_bytes)
		memcpy(parcel->head.rest, message->head, message->head_bytes);
	if (message->bytes)
		memcpy(parcel->body, message->body, message->bytes);
	return parcel;
}

static void discard(struct worker *worker, struct parcel *parcel)
{
	if (!is_bulky(parcel->bytes) || worker->spare_count == MOST_SPARES) {
		free(parcel);
		return;
	}
	parcel->next = worker->spares;
	worker->spares = parcel;
	worker->spare_count++;
}

static void enqueue(struct parcels *parcels, struct parcel *parcel)
{
	*(parcels->first ? &parcels->last->next : &parcels->first) = parcel;
	parcels->last = parcel;
}

static struct parcel *dequeue(struct parcels *parcels)
{
	struct parcel *parcel = parcels->first;

	if (parcel)
		parcels->first = parcel->next;
	return parcel;
}

/* Whether an event may go straight to the wire's owner */
static bool is_attentive(const struct wire *wire)
{
	return wire == wire->worker->caller && !wire->inbox.first;
}

static void rouse(struct wire *wire)
{
	if (wire == wire->worker->watcher)
		ucp_worker_signal(wire->worker->handle);
	else if (wire->inbox_fd >= 0)
		eventfd_write(wire->inbox_fd, 1);
}

/* Returns the parcel in the inbox. With none, the wire has lost an event, and fails. */
static struct parcel *post(struct wire *wire, const struct wire_message *message)
{
	struct parcel *parcel = wrap(wire->worker, message);

	if (parcel)
		enqueue(&wire->inbox, parcel);
	else
		wire->fault = "there is no private memory for a message";
	rouse(wire);
	return parcel;
}

/* That @copy is done, or with NULL that the connection has broken with @status */
static void post_news(struct endpoint *end, struct wire_copy *copy, ucs_status_t status)
{
	struct parcel *parcel = post(end->wire, &(struct wire_message){ 0 });

	if (!parcel)
		return;
	parcel->end = end;
	parcel->copy = copy;
	parcel->status = status;
}

void end_check(struct endpoint *end, ucs_status_t status)
{
	struct wire_events *events = end->wire->events;

	if (status == UCS_OK || end->broken)
		return;
	end->broken = true;
	if (is_attentive(end->wire))
		events->broken(end->peer, ucs_status_string(status), events);
	else
		post_news(end, NULL, status);
}

void end_copied(struct wire_copy *copy)
{
	if (is_attentive(copy->end->wire))
		copy->end->wire->events->copied(copy);
	else
		post_news(copy->end, copy, UCS_OK);
}

static bool empty_inbox(struct wire *wire)
{
	struct wire_events *events = wire->events;
	bool any = wire->inbox.first;

	for (struct parcel *parcel; (parcel = dequeue(&wire->inbox));
	     discard(wire->worker, parcel)) {
		if (!parcel->end)
			events->message(&(struct wire_message){ parcel->body, parcel->bytes,
								parcel->head.rest,
								parcel->head_bytes },
					events);
		else if (!parcel->copy)
			events->broken(parcel->end->peer, ucs_status_string(parcel->status),
				       events);
		else if (!parcel->end->broken)
			events->copied(parcel->copy);
	}
	return any;
}

static struct wire *wire_with(const struct worker *worker, const void *shown)
{
	struct wire_secret secret;
	struct wire *wire = worker->wires;

	memcpy(&secret, shown, sizeof(secret));
	while (wire && !is_same_secret(&secret, &wire->events->secret))
		wire = wire->next;
	return wire;
}

static ucs_status_t on_message(void *worker, const void *header, size_t header_bytes, void *data,
			       size_t bytes, const ucp_am_recv_param_t *param)
{
	struct wire_message message = { data, bytes,
					.head_bytes = header_bytes - sizeof(struct wire_secret) };
	struct wire *wire;

	/* A header too short for the secret has wrapped round. */
	if (message.head_bytes > WIRE_HEAD_BYTES || (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
		return UCS_OK;
	message.head = (const char *)header + sizeof(struct wire_secret);
	wire = wire_with(worker, header);
	if (wire && is_attentive(wire))
		wire->events->message(&message, wire->events);
	else if (wire)
		post(wire, &message);
	return UCS_OK;
}

/* A failure reaches on_error() too. */
static void on_sent(void *request, ucs_status_t status, void *sent)
{
	struct parcel *parcel = sent;

	(void)status;
	ucp_request_free(request);
	parcel->worker->parcels_in_ucx--;
	discard(parcel->worker, parcel);
}

static void send_parcel(struct endpoint *end, struct parcel *parcel)
{
	ucp_request_param_t param = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_CALLBACK |
				UCP_OP_ATTR_FIELD_USER_DATA,
		.flags = UCP_AM_SEND_FLAG_EAGER,
		.cb.send = on_sent,
		.user_data = parcel,
	};
	void *request = NULL;

	parcel->worker = end->wire->worker;
	parcel->head.secret = end->wire->events->secret;
	if (!end->broken)
		request = ucp_am_send_nbx(end->ep, MESSAGE_ID, &parcel->head,
					  sizeof(parcel->head.secret) + parcel->head_bytes,
					  parcel->body, parcel->bytes, &param);
	if (UCS_PTR_IS_PTR(request)) {
		parcel->worker->parcels_in_ucx++;
		return;
	}
	discard(parcel->worker, parcel);
	end_check(end, UCS_PTR_STATUS(request));
}

static const ucp_request_param_t at_once = {
	.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL,
	.flags = UCP_AM_SEND_FLAG_EAGER,
};

/* UCS_ERR_NO_RESOURCE if UCX would have to keep the message */
static ucs_status_t send_at_once(struct endpoint *end, const struct wire_message *message)
{
	struct header head;
	void *result;

	head.secret = end->wire->events->secret;
	if (message->head_bytes)
		memcpy(head.rest, message->head, message->head_bytes);
	result = ucp_am_send_nbx(end->ep, MESSAGE_ID, &head,
				 sizeof(head.secret) + message->head_bytes, message->body,
				 message->bytes, &at_once);
	return UCS_PTR_STATUS(result);
}

/* The peer ignores it, as it has no secret. UCS_ERR_NO_RESOURCE if the connection is full */
static ucs_status_t send_empty(struct endpoint *end)
{
	void *result = ucp_am_send_nbx(end->ep, MESSAGE_ID, NULL, 0, NULL, 0, &at_once);

	return UCS_PTR_STATUS(result);
}

/* UCX refuses a long message as it does one on a full connection. An empty one tells which it was. */
static bool is_full(struct endpoint *end)
{
	ucs_status_t status = send_empty(end);

	if (status == UCS_ERR_NO_RESOURCE)
		return true;
	end_check(end, status);
	return false;
}

/*
 * Sends what waits, or drops it if the connection is broken. The first message that UCX has to keep
 * starts a handshake, and UCX 1.13 aborts if it must cancel that. So over TCP messages wait here until
 * they can leave at once. UCX watches a full socket by itself, and so there will be an event.
 */
static void send_backlog(struct endpoint *end)
{
	struct worker *worker = end->wire->worker;

	for (struct parcel *parcel; (parcel = end->backlog.first);) {
		struct wire_message message = { parcel->body, parcel->bytes, parcel->head.rest,
						parcel->head_bytes };
		bool tries = worker->is_tcp && !end->broken && parcel->bytes < end->too_long;
		ucs_status_t status = tries ? send_at_once(end, &message) : UCS_ERR_NO_RESOURCE;

		if (tries && status == UCS_ERR_NO_RESOURCE && is_full(end)) {
			worker->backed_up = true;
			return;
		}
		dequeue(&end->backlog);
		if (status == UCS_ERR_NO_RESOURCE) {
			end->too_long = tries ? parcel->bytes : end->too_long;
			send_parcel(end, parcel);
		} else {
			discard(worker, parcel);
			end_check(end, status);
		}
	}
}

static void send_early(struct endpoint *end)
{
	end->connecting = false;
	send_backlog(end);
}

static void retry_backlogs(struct worker *worker)
{
	worker->backed_up = false;
	for (struct wire *wire = worker->wires; wire; wire = wire->next)
		for (struct endpoint *end = wire->ends; end; end = end->next)
			if (!end->connecting)
				send_backlog(end);
}

/* UCX may leave work to its next progress, with no event to announce it. */
static void rouse_watcher(const struct wire *wire)
{
	if (wire->worker->watcher && wire != wire->worker->watcher)
		rouse(wire->worker->watcher);
}

static void send_message(struct endpoint *end, const struct wire_message *message)
{
	IN_UCX(end->wire);
	ucs_status_t status = UCS_ERR_NO_RESOURCE;
	struct parcel *parcel;

	if (end->broken)
		return;
	end->unflushed = true;
	if (!end->connecting && !end->backlog.first)
		status = send_at_once(end, message);
	if (status != UCS_ERR_NO_RESOURCE) {
		end_check(end, status);
		return;
	}
	parcel = wrap(end->wire->worker, message);
	if (parcel)
		enqueue(&end->backlog, parcel);
	else
		end_check(end, UCS_ERR_NO_MEMORY);
	if (!end->connecting)
		send_backlog(end);
	rouse_watcher(end->wire);
}

static void wire_send(struct endpoint *end, const struct wire_message *message)
{
	if (end)
		send_message(end, message);
}

static void on_error(void *end, ucp_ep_h ep, ucs_status_t status)
{
	(void)ep;
	end_check(end, status);
}

/*
 * The backlog waits for the end of this progress. UCX may have read the peer's own dial together with
 * its answer to ours, and it aborts on that one if a send has broken the connection in between.
 */
static void on_flushed(void *request, ucs_status_t status, void *flushed)
{
	struct endpoint *end = flushed;

	ucp_request_free(request);
	end->flush = NULL;
	end_check(end, status);
	end->connecting = false;
	end->wire->worker->backed_up = true;
}

static void start_flush(struct endpoint *end)
{
	ucp_request_param_t param = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
		.cb.send = on_flushed,
		.user_data = end,
	};
	void *request = ucp_ep_flush_nbx(end->ep, &param);

	rouse_watcher(end->wire);
	if (UCS_PTR_IS_PTR(request))
		end->flush = request;
	else
		end_check(end, UCS_PTR_STATUS(request));
}

/*
 * A message that cannot leave at once makes UCX 1.13 queue a request of its own, and it aborts the
 * process if the connection then fails. So none is sent before a flush has found the peer there.
 */
static void dial(struct endpoint *end)
{
	ucp_ep_params_t params = {
		.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER |
			      UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE,
		.address = end->address,
		.err_mode = UCP_ERR_HANDLING_MODE_PEER,
		.err_handler = { on_error, end },
	};

	end->address = NULL;
	end->wire->undialled--;
	if (!end->broken)
		end_check(end, ucp_ep_create(end->wire->worker->handle, &params, &end->ep));
	if (!end->broken)
		start_flush(end);
	if (!end->flush)
		send_early(end);
}

static struct endpoint *wire_connect(struct wire *wire, const void *address, int peer)
{
	IN_UCX(wire);
	struct endpoint *end = malloc(sizeof(*end));

	if (!end) {
		wire->events->broken(peer, ucs_status_string(UCS_ERR_NO_MEMORY), wire->events);
		return NULL;
	}
	*end = (struct endpoint){ wire->ends,		wire,
				  .peer = peer,		.connecting = true,
				  .too_long = SIZE_MAX, .address = address };
	wire->ends = end;
	wire->undialled++;
	/* Within an event, UCX is still reading from the socket that a new endpoint may take over. */
	if (!wire->worker->progressing)
		dial(end);
	return end;
}

static bool progress(struct wire *wire)
{
	bool worked;

	wire->worker->progressing = true;
	worked = ucp_worker_progress(wire->worker->handle);
	wire->worker->progressing = false;
	if (wire->worker->backed_up)
		retry_backlogs(wire->worker);
	for (struct endpoint *end = wire->ends; wire->undialled; end = end->next)
		if (end->address)
			dial(end);
	return worked;
}

static bool wire_is_one_sided(struct endpoint *end)
{
	IN_UCX(end->wire);

	return !end->broken && worker_has_rdma_to(end->wire->worker, end->ep);
}

/* A forced close returns at once, and leaves it to later progress to stop the device and call back. */
static void await_copies(struct endpoint *end)
{
	uint64_t began = clock_now();

	while (end->copies && clock_now() - began < SEC)
		progress(end->wire);
	for (; end->copies; end->copies = end->copies->next)
		ucp_request_free(end->copies->request);
}

static void close_end(struct endpoint *end)
{
	IN_UCX(end->wire);
	ucp_request_param_t param = { .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
				      .flags = UCP_EP_CLOSE_FLAG_FORCE };
	void *request;

	end->broken = true;
	/* That cancels its callback, which a shared worker could run after the endpoint is freed. */
	if (end->flush)
		ucp_request_free(end->flush);
	end->flush = NULL;
	/*
	 * UCX ends a TCP connection with a packet. It queues that behind a message that it still holds, but
	 * otherwise spins until the socket has room, which a silent peer never makes. On a full socket,
	 * an empty message is one to hold.
	 */
	if (end->ep && end->wire->worker->is_tcp && !end->connecting && end->unflushed)
		send_empty(end);
	request = end->ep ? ucp_ep_close_nbx(end->ep, &param) : NULL;
	end->ep = NULL;
	send_early(end);
	if (UCS_PTR_IS_PTR(request))
		ucp_request_free(request);
	await_copies(end);
}

static struct wire *add_wire(struct worker *worker, struct wire_events *events, const char **why)
{
	struct wire *wire = malloc(sizeof(*wire));

	if (!wire) {
		*why = ucs_status_string(UCS_ERR_NO_MEMORY);
		return NULL;
	}
	*wire = (struct wire){ worker->wires, worker, events, .inbox_fd = -1 };
	return worker->wires = wire;
}

static struct wire *wire_open(struct wire_events *events, const char **why)
{
	IN_UCX(NULL);
	struct worker *worker = worker_open(on_message, events->outlives_peers, why);
	struct wire *wire = worker ? add_wire(worker, events, why) : NULL;

	if (worker && !wire)
		worker_close(worker);
	return wire;
}

static struct wire *wire_share(struct wire *other, struct wire_events *events, const char **why)
{
	IN_UCX(other);

	return add_wire(other->worker, events, why);
}

/* Returns whether it was the worker's last. */
static bool remove_wire(struct wire *wire)
{
	IN_UCX(wire);
	struct worker *worker = wire->worker;
	struct wire **at = &worker->wires;

	while (*at != wire)
		at = &(*at)->next;
	*at = wire->next;
	for (struct endpoint *end = wire->ends; end; end = end->next)
		close_end(end);
	for (struct parcel *parcel; (parcel = dequeue(&wire->inbox));)
		discard(worker, parcel);
	if (worker->watcher == wire) {
		worker->watcher = NULL;
		for (struct wire *other = worker->wires; other; other = other->next)
			rouse(other);
	}
	return !worker->wires;
}

static void wire_close(struct wire *wire)
{
	if (remove_wire(wire)) {
		IN_UCX(NULL);

		worker_close(wire->worker);
	}
	for (struct endpoint *end; (end = wire->ends); free(end))
		wire->ends = end->next;
	if (wire->inbox_fd >= 0)
		close(wire->inbox_fd);
	free(wire);
}

static const void *wire_address(struct wire *wire, size_t *bytes)
{
	*bytes = wire->worker->address_bytes;
	return wire->worker->address;
}

static bool is_tended_by_another(const struct wire *wire)
{
	return wire->worker->watcher && wire->worker->watcher != wire;
}

static bool tell_of_fault(struct wire *wire)
{
	const char *why = wire->fault ?: worker_deafness(wire->worker);

	if (likely(!why) || wire->deaf)
		return false;
	wire->deaf = true;
	wire->events->broken(WIRE_ITSELF, why, wire->events);
	return true;
}

static bool wire_progress(struct wire *wire)
{
	IN_UCX(wire);

	if (wire->events->keeps_watch)
		wire->worker->watcher = wire;
	return empty_inbox(wire) || tell_of_fault(wire) ||
	       (!is_tended_by_another(wire) && progress(wire));
}

static int arm_inbox(struct wire *wire)
{
	eventfd_t posts;

	if (wire->inbox_fd < 0)
		wire->inbox_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	else
		eventfd_read(wire->inbox_fd, &posts);
	return wire->inbox_fd;
}

static int wire_arm(struct wire *wire)
{
	IN_UCX(wire);
	ucs_status_t status;

	if (wire->inbox.first)
		return -1;
	if (is_tended_by_another(wire))
		return arm_inbox(wire);
	status = ucp_worker_arm(wire->worker->handle);
	if (status != UCS_OK && status != UCS_ERR_BUSY)
		wire->fault = "UCX cannot arm its worker, so no packet would wake this process";
	return status == UCS_OK ? wire->worker->fd : -1;
}

static void wire_wake(struct wire *wire)
{
	IN_UCX(wire);

	ucp_worker_signal(wire->worker->handle);
}

/*
 * Over TCP, UCX's flush waits for an answer from the peer's CPU, and the peer may be waiting for us
 * somewhere else. There it is enough that the kernel has all, as it does if the connection has room.
 */
static bool has_left(struct endpoint *end)
{
	const struct worker *worker = end->wire->worker;

	if (end->broken || end->flush || end->backlog.first || !end->unflushed)
		return end->broken || (!end->flush && !end->backlog.first);
	if (worker->is_tcp && (worker->parcels_in_ucx || is_full(end)))
		return false;
	end->unflushed = false;
	if (!worker->is_tcp)
		start_flush(end);
	return !end->flush;
}

static bool wire_flush(struct wire *wire)
{
	IN_UCX(wire);
	bool flushed = true;

	for (struct endpoint *end = wire->ends; end; end = end->next)
		flushed &= has_left(end);
	return flushed;
}

PLUGIN_TABLE const struct wire_ops shmemdev_wire = {
	.version = SHMEMDEV_VERSION,
	.is_inherited = ucx_is_inherited,
	.open = wire_open,
	.share = wire_share,
	.close = wire_close,
	.address = wire_address,
	.connect = wire_connect,
	.send = wire_send,
	.is_one_sided = wire_is_one_sided,
	.copy = wire_copy,
	.expose = wire_expose,
	.withdraw = wire_withdraw,
	.import = wire_import,
	.forget = wire_forget,
	.progress = wire_progress,
	.arm = wire_arm,
	.wake = wire_wake,
	.flush = wire_flush,
	.disconnect = close_end,
};
