// SPDX-License-Identifier: MIT
/*
 * The network, through UCX. It is asked for no atomics: a NIC's are not atomic against a CPU's,
 * so the library sends them as messages.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>
#include <unistd.h>

#include "base/clock.h"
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

/* A message that waits for its connection */
struct early {
	struct early *next;
	void *data;
	size_t bytes;
	bool then_free;
};

struct endpoint {
	struct endpoint *next;
	struct wire *wire;
	ucp_ep_h ep;
	int peer;
	bool broken, connecting;
	struct early *early, **last_early;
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

static struct {
	int calls; /* threads that are in UCX for us */
	int wires;
	bool exiting;
	bool forked; /* while a wire was open: UCX's own thread is not in this process */
} plugin;

static __thread int depth; /* of this thread's calls */

static int enter_ucx(void)
{
	if (depth++)
		return 0;
	fetch_add(&plugin.calls, 1);
	/* Pairs with plugin_unload(). */
	if (unlikely(load_ordered(&plugin.exiting))) {
		fetch_add(&plugin.calls, -1);
		for (;;)
			pause();
	}
	return 0;
}

static void leave_ucx(const int *unused)
{
	(void)unused;
	if (!--depth)
		fetch_add(&plugin.calls, -1);
}

/* A declaration, which lasts to the end of its block. */
#define IN_UCX int in_ucx __attribute__((cleanup(leave_ucx), unused)) = enter_ucx()

/*
 * A program may exit with a wire open. UCX's destructors come next, and it aborts if it is used after
 * them. So the other threads stop at their next call.
 */
static __attribute__((destructor)) void plugin_unload(void)
{
	store_relaxed(&plugin.exiting, true);
	full_fence();
	clock_wait_for(load_ordered(&plugin.calls) == !!depth, SEC);
	depth++;
}

static void after_fork_in_child(void)
{
	plugin.calls = 0;
	plugin.forked |= plugin.wires;
}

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

static void send_early(struct endpoint *end);

static void close_end(struct endpoint *end)
{
	IN_UCX;
	ucp_request_param_t param = { .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
				      .flags = UCP_EP_CLOSE_FLAG_FORCE };
	void *request;

	end->broken = true;
	request = end->ep ? ucp_ep_close_nbx(end->ep, &param) : NULL;
	end->ep = NULL;
	send_early(end);
	if (!UCS_PTR_IS_PTR(request))
		return;
	while (ucp_request_check_status(request) == UCS_INPROGRESS)
		ucp_worker_progress(end->wire->worker);
	ucp_request_free(request);
}

static void wire_close(struct wire *wire)
{
	IN_UCX;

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
	fetch_add(&plugin.wires, -1);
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

/*
 * A PE may be leaving just as another connects to say that it leaves too. UCX would print an error,
 * which names no peer. Where a lost connection matters, the library says so itself.
 */
static ucs_log_func_rc_t hush(const char *file, unsigned int line, const char *function,
			      ucs_log_level_t level, const ucs_log_component_config_t *config,
			      const char *message, va_list args)
{
	(void)file, (void)line, (void)level, (void)config, (void)message, (void)args;
	return depth && !strcmp(function, "uct_tcp_cm_conn_progress") ? UCS_LOG_FUNC_RC_STOP :
									UCS_LOG_FUNC_RC_CONTINUE;
}

static __attribute__((constructor)) void plugin_load(void)
{
	ucs_log_push_handler(hush);
	pthread_atfork(NULL, NULL, after_fork_in_child);
}

static struct wire *wire_open(struct wire_events *events, const char **why)
{
	IN_UCX;
	struct wire *wire = plugin.forked ? NULL : calloc(1, sizeof(*wire));
	ucs_status_t status = wire ? open_with_defaults(wire) : UCS_ERR_NO_MEMORY;

	*why = plugin.forked ? "this process was forked while its parent used UCX" :
			       ucs_status_string(status);
	if (!wire)
		return NULL;
	fetch_add(&plugin.wires, 1);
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

static void on_connected(void *request, ucs_status_t status, void *end)
{
	ucp_request_free(request);
	check(end, status);
	send_early(end);
}

/*
 * A message that cannot leave at once makes UCX 1.13 queue a request of its own, and it aborts the
 * process if the connection then fails. So none is sent before a flush has found the peer there.
 */
static void await_connection(struct endpoint *end)
{
	ucp_request_param_t param = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
		.cb.send = on_connected,
		.user_data = end,
	};
	void *request = ucp_ep_flush_nbx(end->ep, &param);

	end->connecting = UCS_PTR_IS_PTR(request);
	if (!end->connecting)
		check(end, UCS_PTR_STATUS(request));
}

static struct endpoint *wire_connect(struct wire *wire, const void *address, int peer)
{
	IN_UCX;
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
	*end = (struct endpoint){
		.next = wire->ends, .wire = wire, .peer = peer, .last_early = &end->early
	};
	wire->ends = end;
	check(end, ucp_ep_create(wire->worker, &params, &end->ep));
	if (!end->broken)
		await_connection(end);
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

static bool keep_early(struct endpoint *end, struct early message)
{
	*end->last_early = malloc(sizeof(message));
	if (!*end->last_early) {
		check(end, UCS_ERR_NO_MEMORY);
		return false;
	}
	**end->last_early = message;
	end->last_early = &(*end->last_early)->next;
	return true;
}

static void wire_send(struct endpoint *end, void *data, size_t bytes, bool then_free)
{
	IN_UCX;
	ucp_request_param_t param = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_CALLBACK |
				UCP_OP_ATTR_FIELD_USER_DATA,
		.flags = UCP_AM_SEND_FLAG_EAGER,
		.cb.send = on_sent,
		.user_data = then_free ? data : NULL,
	};

	if (is_usable(end) && end->connecting &&
	    keep_early(end, (struct early){ NULL, data, bytes, then_free }))
		return;
	if (is_usable(end)) {
		void *request = ucp_am_send_nbx(end->ep, MESSAGE_ID, NULL, 0, data, bytes, &param);

		if (UCS_PTR_IS_PTR(request))
			return;
		check(end, UCS_PTR_STATUS(request));
	}
	free(param.user_data);
}

/* Or drops them, if the connection is broken. */
static void send_early(struct endpoint *end)
{
	end->connecting = false;
	for (struct early *early; (early = end->early); free(early)) {
		end->early = early->next;
		wire_send(end, early->data, early->bytes, early->then_free);
	}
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
	IN_UCX;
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
	IN_UCX;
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
	IN_UCX;

	ucp_mem_unmap(wire->context, (ucp_mem_h)region);
}

static struct wire_key *wire_import(struct endpoint *end, const void *packed)
{
	IN_UCX;
	ucp_rkey_h key;

	if (!is_usable(end) || ucp_ep_rkey_unpack(end->ep, packed, &key) != UCS_OK)
		return NULL;
	return (struct wire_key *)key;
}

static void wire_forget(struct wire_key *key)
{
	IN_UCX;

	ucp_rkey_destroy((ucp_rkey_h)key);
}

static bool wire_progress(struct wire *wire)
{
	IN_UCX;

	return ucp_worker_progress(wire->worker);
}

static int wire_arm(struct wire *wire)
{
	IN_UCX;

	return ucp_worker_arm(wire->worker) == UCS_ERR_BUSY ? -1 : wire->fd;
}

static void wire_wake(struct wire *wire)
{
	IN_UCX;

	ucp_worker_signal(wire->worker);
}

static bool wire_flush(struct wire *wire)
{
	IN_UCX;
	const ucp_request_param_t plain = { 0 };
	void *request;

	for (const struct endpoint *end = wire->ends; end; end = end->next)
		if (end->early && !end->broken)
			return false;
	request = wire->flush ?: ucp_worker_flush_nbx(wire->worker, &plain);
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
