// SPDX-License-Identifier: MIT
/* Starts and stops UCX, and keeps it safe from the process's exit and forks. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucs/debug/log_def.h>
#include <unistd.h>

#include "base/clock.h"
#include "plugin/modules/ucx.h"

/* Each gives way to the user's own setting. */
static const struct {
	const char *name, *value;
	bool only_to_outlive_peers;
} tcp_defaults[] = {
	/* WIRE_BULK_BYTES and the headers. A segment costs a system call, and UCX's has 8 KiB. */
	{ "UCX_TCP_TX_SEG_SIZE", "129K", false },
	{ "UCX_TCP_RX_SEG_SIZE", "129K", false },
	/* A blocking connect() to a lost host would stop the thread that is to report it. */
	{ "UCX_TCP_CONN_NB", "y", false },
	/*
	 * An event of one socket can send on another, in a reply or where two dials cross. If that one
	 * fails and has a later event in the batch, UCX aborts. Batches of one cost more system calls.
	 */
	{ "UCX_TCP_MAX_POLL", "1", true },
};

static struct {
	int calls; /* threads that are in UCX for us */
	int workers;
	pid_t process; /* that they are of, and that has UCX's own thread */
	bool exiting;
	unsigned int failed_accepts;
	bool lacks_descriptors; /* at the last of those */
	pthread_mutex_t lock; /* for @listening; nothing is taken under it */
	struct worker *listening;
} plugin = { .lock = PTHREAD_MUTEX_INITIALIZER };

static __thread int depth; /* of this thread's calls */
static __thread bool has_called;

struct worker *ucx_enter(struct wire *wire)
{
	if (depth++)
		return NULL;
	/* The C library that dlmopen() has brought lacks its ctype tables in another's threads. */
	if (unlikely(!has_called))
		has_called = uselocale(uselocale(NULL));
	fetch_add(&plugin.calls, 1);
	/* Pairs with plugin_unload(). */
	if (unlikely(load_ordered(&plugin.exiting))) {
		fetch_add(&plugin.calls, -1);
		for (;;)
			pause();
	}
	if (!wire)
		return NULL;
	pthread_mutex_lock(&wire->worker->lock);
	wire->worker->caller = wire;
	return wire->worker;
}

void ucx_leave(struct worker *const *locked)
{
	if (*locked)
		pthread_mutex_unlock(&(*locked)->lock);
	if (!--depth)
		fetch_add(&plugin.calls, -1);
}

/*
 * A program may exit with a wire open. UCX's destructors come next, and it aborts if it is used after
 * them. So the other threads stop at their next call.
 */
static __attribute__((destructor)) void plugin_unload(void)
{
	store_relaxed(&plugin.exiting, true);
	full_fence();
	if (!ucx_is_inherited())
		clock_wait_for(load_ordered(&plugin.calls) == !!depth, SEC);
	depth++;
}

bool ucx_is_inherited(void)
{
	return load_ordered(&plugin.workers) && load_relaxed(&plugin.process) != getpid();
}

static bool is_failed_accept(const char *message, va_list args)
{
	char text[64];
	va_list copy;

	va_copy(copy, args);
	vsnprintf(text, sizeof(text), message, copy);
	va_end(copy);
	return strstr(text, "accept() failed");
}

/*
 * UCX closes its TCP listener for good when accept() fails, and tells only its log.
 *
 * A PE may be leaving just as another connects to say that it leaves too. UCX would print an error,
 * which names no peer. Where a lost connection matters, the library says so itself.
 */
static ucs_log_func_rc_t overhear(const char *file, unsigned int line, const char *function,
				  ucs_log_level_t level, const ucs_log_component_config_t *config,
				  const char *message, va_list args)
{
	bool lacks_descriptors = errno == EMFILE;

	(void)file, (void)line, (void)config;
	if (level == UCS_LOG_LEVEL_ERROR && is_failed_accept(message, args)) {
		store_relaxed(&plugin.lacks_descriptors, lacks_descriptors);
		fetch_add(&plugin.failed_accepts, 1); /* pairs with worker_deafness() */
		pthread_mutex_lock(&plugin.lock);
		for (struct worker *worker = plugin.listening; worker; worker = worker->next)
			ucp_worker_signal(worker->handle);
		pthread_mutex_unlock(&plugin.lock);
	}
	return depth && !strcmp(function, "uct_tcp_cm_conn_progress") ? UCS_LOG_FUNC_RC_STOP :
									UCS_LOG_FUNC_RC_CONTINUE;
}

static __attribute__((constructor)) void plugin_load(void)
{
	ucs_log_push_handler(overhear);
}

const char *worker_deafness(const struct worker *worker)
{
	if (likely(load_acquire(&plugin.failed_accepts) == worker->failed_accepts))
		return NULL;
	return load_relaxed(&plugin.lacks_descriptors) ?
		       "UCX had no descriptor for a connection, and takes no more; raise ulimit -n" :
		       "UCX has failed to accept a connection, and takes no more";
}

enum transports {
	HAS_TCP = 1 << 0,
	HAS_RDMA = 1 << 1,
};

/* Those of @ep, or with NULL of the context. UCX 1.13 names them only in these texts. */
static unsigned int transports_of(ucp_context_h context, ucp_ep_h ep)
{
	static const char *const rdma[] = { "rc_verbs/", "rc_mlx5/", "dc_mlx5/" };
	unsigned int found = 0;
	char *text = NULL;
	size_t bytes;
	FILE *stream = open_memstream(&text, &bytes);

	if (!stream)
		return 0;
	if (ep)
		ucp_ep_print_info(ep, stream);
	else
		ucp_context_print_info(context, stream);
	if (!fclose(stream)) {
		found = strstr(text, " tcp/") ? HAS_TCP : 0;
		for (size_t i = 0; i < ARRAY_SIZE(rdma); i++)
			found |= strstr(text, rdma[i]) ? HAS_RDMA : 0;
	}
	free(text);
	return found;
}

bool worker_has_rdma_to(const struct worker *worker, ucp_ep_h ep)
{
	return worker->has_rdma && (transports_of(worker->context, ep) & HAS_RDMA);
}

static ucs_status_t open_context(struct worker *worker, uint64_t features)
{
	ucp_params_t params = { .field_mask = UCP_PARAM_FIELD_FEATURES,
				.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP | features };
	ucp_config_t *config;
	ucs_status_t status = ucp_config_read(NULL, NULL, &config);

	if (status != UCS_OK)
		return status;
	/* On two rails, a short message could overtake a long one. */
	status = ucp_config_modify(config, "MAX_EAGER_RAILS", "1");
	if (status == UCS_OK)
		status = ucp_init(&params, config, &worker->context);
	ucp_config_release(config);
	return status;
}

/* UCX may grant another thread mode than the one asked for. */
static ucs_status_t check_thread_mode(const struct worker *worker, const char **why)
{
	ucp_worker_attr_t attributes = { .field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE };
	ucs_status_t status = ucp_worker_query(worker->handle, &attributes);

	if (status != UCS_OK || attributes.thread_mode != UCS_THREAD_MODE_SINGLE)
		return status;
	*why = "it lets only one thread use its worker";
	return UCS_ERR_UNSUPPORTED;
}

static ucs_status_t open_handle(struct worker *worker, ucp_am_recv_callback_t on_message,
				const char **why)
{
	ucp_worker_params_t params = { .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
				       .thread_mode = UCS_THREAD_MODE_SERIALIZED };
	ucp_am_handler_param_t handler = {
		.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
			      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
		.id = MESSAGE_ID,
		.flags = UCP_AM_FLAG_WHOLE_MSG,
		.cb = on_message,
		.arg = worker,
	};
	ucs_status_t status = ucp_worker_create(worker->context, &params, &worker->handle);

	if (status == UCS_OK)
		status = check_thread_mode(worker, why);
	if (status == UCS_OK)
		status = ucp_worker_set_am_recv_handler(worker->handle, &handler);
	if (status == UCS_OK)
		status = ucp_worker_get_efd(worker->handle, &worker->fd);
	if (status == UCS_OK)
		status = ucp_worker_get_address(worker->handle, &worker->address,
						&worker->address_bytes);
	return status;
}

static ucs_status_t start(struct worker *worker, ucp_am_recv_callback_t on_message,
			  const char **why)
{
	ucs_status_t status = open_context(worker, UCP_FEATURE_RMA);
	unsigned int transports = status == UCS_OK ? transports_of(worker->context, NULL) : 0;
	bool ours[ARRAY_SIZE(tcp_defaults)];

	worker->has_rdma = transports & HAS_RDMA;
	worker->is_tcp = transports == HAS_TCP;
	/* With this feature and no device, UCX's emulation would serve anyone's puts and gets. */
	if (status == UCS_OK && !worker->has_rdma) {
		ucp_cleanup(worker->context);
		worker->context = NULL;
		status = open_context(worker, 0);
	}
	if (status != UCS_OK)
		return status;
	/*
	 * A transport takes its settings from the environment, where MPI must not find ours later. UCX
	 * warns of those that no transport reads.
	 */
	for (size_t i = 0; i < ARRAY_SIZE(tcp_defaults); i++)
		ours[i] = (transports & HAS_TCP) && !getenv(tcp_defaults[i].name) &&
			  (worker->outlives_peers || !tcp_defaults[i].only_to_outlive_peers) &&
			  !setenv(tcp_defaults[i].name, tcp_defaults[i].value, 0);
	status = open_handle(worker, on_message, why);
	for (size_t i = 0; i < ARRAY_SIZE(tcp_defaults); i++)
		if (ours[i])
			unsetenv(tcp_defaults[i].name);
	return status;
}

struct worker *worker_open(ucp_am_recv_callback_t on_message, bool outlives_peers, const char **why)
{
	struct worker *worker = malloc(sizeof(*worker));
	ucs_status_t status;

	*why = worker ? NULL : ucs_status_string(UCS_ERR_NO_MEMORY);
	if (!worker)
		return NULL;
	*worker = (struct worker){ PTHREAD_MUTEX_INITIALIZER, .outlives_peers = outlives_peers,
				   .failed_accepts = load_relaxed(&plugin.failed_accepts) };
	store_relaxed(&plugin.process, getpid());
	fetch_add(&plugin.workers, 1); /* pairs with ucx_is_inherited() */
	status = start(worker, on_message, why);
	if (status != UCS_OK) {
		*why = *why ?: ucs_status_string(status);
		worker_close(worker);
		return NULL;
	}
	pthread_mutex_lock(&plugin.lock);
	worker->next = plugin.listening;
	plugin.listening = worker;
	pthread_mutex_unlock(&plugin.lock);
	return worker;
}

void worker_close(struct worker *worker)
{
	struct worker **at = &plugin.listening;

	pthread_mutex_lock(&plugin.lock);
	while (*at && *at != worker)
		at = &(*at)->next;
	if (*at)
		*at = worker->next;
	pthread_mutex_unlock(&plugin.lock);
	if (worker->address)
		ucp_worker_release_address(worker->handle, worker->address);
	if (worker->handle)
		ucp_worker_destroy(worker->handle);
	if (worker->context)
		ucp_cleanup(worker->context);
	for (struct parcel *spare; (spare = worker->spares); free(spare))
		worker->spares = spare->next;
	free(worker);
	fetch_add(&plugin.workers, -1);
}
