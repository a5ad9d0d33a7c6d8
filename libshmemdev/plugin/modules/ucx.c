// SPDX-License-Identifier: MIT
/*
 * The network, through UCX. It is asked for no atomics: a NIC's are not atomic against a CPU's,
 * so the library sends them as messages.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>

#include "base/compiler.h"
#include "plugin/load.h"
#include "plugin/wire.h"

#define MESSAGE_ID 0

struct wire {
	struct wire_events *events;
	ucp_context_h context;
	ucp_worker_h worker;
	ucp_address_t *address;
	size_t address_bytes;
	int fd;
	void *flush; /* the request, while one is under way */
	struct endpoint *ends;
};

struct endpoint {
	struct endpoint *next;
	struct wire *wire;
	ucp_ep_h ep;
	int peer;
	bool broken;
};

/* Each gives way to the user's own setting. */
static const struct {
	const char *name, *value;
} tcp_defaults[] = {
	/* UCX emulates a put over TCP, with a system call and a reply for each segment of 8 KiB. */
	{ "UCX_TCP_TX_SEG_SIZE", "128K" },
	{ "UCX_TCP_RX_SEG_SIZE", "128K" },
	/* A blocking connect() to a lost host would stop the thread that is to report it. */
	{ "UCX_TCP_CONN_NB", "y" },
};

static void check(struct endpoint *end, ucs_status_t status)
{
	if (status == UCS_OK || end->broken)
		return;
	end->broken = true;
	end->wire->events->broken(end->peer, ucs_status_string(status), end->wire->events);
}

static ucs_status_t on_message(void *arg, const void *header, size_t header_bytes, void *data,
			       size_t bytes, const ucp_am_recv_param_t *param)
{
	const struct wire *wire = arg;

	(void)header;
	(void)header_bytes;
	(void)param;
	wire->events->message(data, bytes, wire->events);
	return UCS_OK;
}

static ucs_status_t open_context(struct wire *wire)
{
	ucp_params_t params = {
		.field_mask = UCP_PARAM_FIELD_FEATURES,
		.features = UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP,
	};
	ucp_config_t *config;
	ucs_status_t status = ucp_config_read(NULL, NULL, &config);

	if (status != UCS_OK)
		return status;
	/* On two rails, a short message could overtake a long one. */
	status = ucp_config_modify(config, "MAX_EAGER_RAILS", "1");
	if (status == UCS_OK)
		status = ucp_init(&params, config, &wire->context);
	ucp_config_release(config);
	return status;
}

static ucs_status_t open_worker(struct wire *wire)
{
	ucp_worker_params_t params = { .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
				       .thread_mode = UCS_THREAD_MODE_SERIALIZED };
	ucp_am_handler_param_t handler = {
		.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
			      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
		.id = MESSAGE_ID,
		.flags = UCP_AM_FLAG_WHOLE_MSG,
		.cb = on_message,
		.arg = wire,
	};
	ucs_status_t status = ucp_worker_create(wire->context, &params, &wire->worker);

	if (status == UCS_OK)
		status = ucp_worker_set_am_recv_handler(wire->worker, &handler);
	if (status == UCS_OK)
		status = ucp_worker_get_efd(wire->worker, &wire->fd);
	if (status == UCS_OK)
		status = ucp_worker_get_address(wire->worker, &wire->address, &wire->address_bytes);
	return status;
}

static void close_end(struct endpoint *end)
{
	ucp_request_param_t param = { .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
				      .flags = UCP_EP_CLOSE_FLAG_FORCE };
	void *request = end->ep ? ucp_ep_close_nbx(end->ep, &param) : NULL;

	end->broken = true;
	end->ep = NULL;
	if (!UCS_PTR_IS_PTR(request))
		return;
	while (ucp_request_check_status(request) == UCS_INPROGRESS)
		ucp_worker_progress(end->wire->worker);
	ucp_request_free(request);
}

static void wire_close(struct wire *wire)
{
	for (struct endpoint *end = wire->ends; end; end = end->next)
		close_end(end);
	if (wire->flush)
		ucp_request_free(wire->flush);
	if (wire->address)
		ucp_worker_release_address(wire->worker, wire->address);
	if (wire->worker)
		ucp_worker_destroy(wire->worker);
	if (wire->context)
		ucp_cleanup(wire->context);
	for (struct endpoint *end = wire->ends, *next; end; end = next) {
		next = end->next;
		free(end);
	}
	free(wire);
}

/* UCX 1.13 tells which transports it has found only in this text. */
static bool has_tcp(const struct wire *wire)
{
	char *text = NULL;
	size_t bytes;
	FILE *stream = open_memstream(&text, &bytes);
	bool found;

	if (!stream)
		return false;
	ucp_context_print_info(wire->context, stream);
	found = !fclose(stream) && strstr(text, " tcp/");
	free(text);
	return found;
}

/*
 * A transport takes its settings from the environment, where MPI must not find ours later. UCX
 * warns of those that no transport reads.
 */
static ucs_status_t open_with_defaults(struct wire *wire)
{
	ucs_status_t status = open_context(wire);
	bool ours[ARRAY_SIZE(tcp_defaults)], tcp;

	if (status != UCS_OK)
		return status;
	tcp = has_tcp(wire);
	for (size_t i = 0; i < ARRAY_SIZE(tcp_defaults); i++)
		ours[i] = tcp && !getenv(tcp_defaults[i].name) &&
			  !setenv(tcp_defaults[i].name, tcp_defaults[i].value, 0);
	status = open_worker(wire);
	for (size_t i = 0; i < ARRAY_SIZE(tcp_defaults); i++)
		if (ours[i])
			unsetenv(tcp_defaults[i].name);
	return status;
}

static struct wire *wire_open(struct wire_events *events, const char **why)
{
	struct wire *wire = calloc(1, sizeof(*wire));
	ucs_status_t status = wire ? open_with_defaults(wire) : UCS_ERR_NO_MEMORY;

	*why = ucs_status_string(status);
	if (!wire)
		return NULL;
	wire->events = events;
	if (status == UCS_OK)
		return wire;
	wire_close(wire);
	return NULL;
}

static const void *wire_address(struct wire *wire, size_t *bytes)
{
	*bytes = wire->address_bytes;
	return wire->address;
}

static void on_error(void *end, ucp_ep_h ep, ucs_status_t status)
{
	(void)ep;
	check(end, status);
}

static struct endpoint *wire_connect(struct wire *wire, const void *address, int peer)
{
	struct endpoint *end = calloc(1, sizeof(*end));
	ucp_ep_params_t params = {
		.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER |
			      UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE,
		.address = address,
		.err_mode = UCP_ERR_HANDLING_MODE_PEER,
		.err_handler = { on_error, end },
	};

	if (!end) {
		wire->events->broken(peer, ucs_status_string(UCS_ERR_NO_MEMORY), wire->events);
		return NULL;
	}
	*end = (struct endpoint){ .next = wire->ends, .wire = wire, .peer = peer };
	wire->ends = end;
	check(end, ucp_ep_create(wire->worker, &params, &end->ep));
	return end;
}

static bool is_usable(const struct endpoint *end)
{
	return end && !end->broken;
}

/* A failure reaches on_error() too. */
static void on_sent(void *request, ucs_status_t status, void *data)
{
	(void)status;
	ucp_request_free(request);
	free(data);
}

static void wire_send(struct endpoint *end, void *data, size_t bytes, bool then_free)
{
	ucp_request_param_t param = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_CALLBACK |
				UCP_OP_ATTR_FIELD_USER_DATA,
		.flags = UCP_AM_SEND_FLAG_EAGER,
		.cb.send = on_sent,
		.user_data = then_free ? data : NULL,
	};

	if (is_usable(end)) {
		void *request = ucp_am_send_nbx(end->ep, MESSAGE_ID, NULL, 0, data, bytes, &param);

		if (UCS_PTR_IS_PTR(request))
			return;
		check(end, UCS_PTR_STATUS(request));
	}
	free(param.user_data);
}

static void finish_copy(struct wire_copy *copy, ucs_status_t status)
{
	check(copy->end, status);
	if (!copy->end->broken)
		copy->end->wire->events->copied(copy);
}

static void on_copied(void *request, ucs_status_t status, void *copy)
{
	ucp_request_free(request);
	finish_copy(copy, status);
}

/* A put completes when its source is free. Only a flush tells that it has arrived. */
static void *start_put(struct wire_copy *copy, const ucp_request_param_t *param)
{
	const ucp_request_param_t plain = { 0 };
	void *request = ucp_put_nbx(copy->end->ep, copy->local, copy->bytes, copy->remote,
				    (ucp_rkey_h)copy->key, &plain);

	if (UCS_PTR_IS_ERR(request))
		return request;
	if (request)
		ucp_request_free(request);
	return ucp_ep_flush_nbx(copy->end->ep, param);
}

static void wire_copy(struct wire_copy *copy)
{
	ucp_request_param_t param = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
		.cb.send = on_copied,
		.user_data = copy,
	};
	void *request;

	if (!is_usable(copy->end))
		return;
	request = copy->put ? start_put(copy, &param) :
			      ucp_get_nbx(copy->end->ep, copy->local, copy->bytes, copy->remote,
					  (ucp_rkey_h)copy->key, &param);
	if (!UCS_PTR_IS_PTR(request))
		finish_copy(copy, UCS_PTR_STATUS(request));
}

static bool pack_key(struct wire *wire, ucp_mem_h memory, void *packed, size_t room)
{
	size_t bytes;
	void *key;

	if (ucp_rkey_pack(wire->context, memory, &key, &bytes) != UCS_OK)
		return false;
	if (bytes <= room)
		memcpy(packed, key, bytes);
	ucp_rkey_buffer_release(key);
	return bytes <= room;
}

static struct wire_region *wire_expose(struct wire *wire, void *start, size_t bytes, void *packed,
				       size_t room)
{
	ucp_mem_map_params_t params = {
		.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
		.address = start,
		.length = bytes,
	};
	ucp_mem_h memory;

	if (ucp_mem_map(wire->context, &params, &memory) != UCS_OK)
		return NULL;
	if (pack_key(wire, memory, packed, room))
		return (struct wire_region *)memory;
	ucp_mem_unmap(wire->context, memory);
	return NULL;
}

static void wire_withdraw(struct wire *wire, struct wire_region *region)
{
	ucp_mem_unmap(wire->context, (ucp_mem_h)region);
}

static struct wire_key *wire_import(struct endpoint *end, const void *packed)
{
	ucp_rkey_h key;

	if (!is_usable(end) || ucp_ep_rkey_unpack(end->ep, packed, &key) != UCS_OK)
		return NULL;
	return (struct wire_key *)key;
}

static void wire_forget(struct wire_key *key)
{
	ucp_rkey_destroy((ucp_rkey_h)key);
}

static bool wire_progress(struct wire *wire)
{
	return ucp_worker_progress(wire->worker);
}

static int wire_arm(struct wire *wire)
{
	return ucp_worker_arm(wire->worker) == UCS_ERR_BUSY ? -1 : wire->fd;
}

static void wire_wake(struct wire *wire)
{
	ucp_worker_signal(wire->worker);
}

static bool wire_flush(struct wire *wire)
{
	const ucp_request_param_t plain = { 0 };
	void *request = wire->flush ?: ucp_worker_flush_nbx(wire->worker, &plain);

	if (!UCS_PTR_IS_PTR(request))
		return true;
	wire->flush = ucp_request_check_status(request) == UCS_INPROGRESS ? request : NULL;
	if (!wire->flush)
		ucp_request_free(request);
	return !wire->flush;
}

PLUGIN_TABLE const struct wire_ops shmemdev_wire = {
	.version = SHMEMDEV_VERSION,
	.open = wire_open,
	.close = wire_close,
	.address = wire_address,
	.connect = wire_connect,
	.send = wire_send,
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
