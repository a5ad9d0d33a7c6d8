// SPDX-License-Identifier: MIT
/*
 * The wire of an id that serves any host. Processes that share the device meet on the local wire,
 * since their containers may have no network, and all others by UCX.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/port.h"
#include "boot/boot.h"
#include "plugin/load.h"

#define REASON_BYTES 400

struct address {
	struct port_name port; /* zeros without the device */
	uint64_t has_network;
	char network[]; /* UCX's address, or the reason why there is none */
};

struct way {
	const struct wire_ops *ops;
	struct wire *wire; /* or NULL */
};

struct endpoint {
	struct endpoint *next;
	const struct way *way;
	struct endpoint *inner;
};

struct wire {
	struct wire_events *events;
	struct way device, network;
	int epoll; /* for both ways, if there is the first */
	int watched; /* the network's descriptor in it, or -1 */
	struct endpoint *ends;
	struct address *address;
	size_t address_bytes;
};

static struct address read_address(const void *bytes)
{
	struct address address;

	memcpy(&address, bytes, sizeof(address));
	return address;
}

static bool shares_device(const struct wire *wire, const void *address)
{
	uint64_t realm = read_address(address).port.realm;

	return realm && realm == wire->address->port.realm;
}

static bool watch(const struct wire *wire, int fd)
{
	return !epoll_ctl(wire->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN });
}

void any_wire_drop_device(struct wire *wire)
{
	if (wire->device.wire)
		local_wire.close(wire->device.wire);
	if (wire->epoll >= 0)
		close(wire->epoll);
	wire->device.wire = NULL;
	wire->epoll = -1;
}

static void any_close(struct wire *wire)
{
	any_wire_drop_device(wire);
	if (wire->network.wire)
		wire->network.ops->close(wire->network.wire);
	for (struct endpoint *end; (end = wire->ends); free(end))
		wire->ends = end->next;
	free(wire->address);
	free(wire);
}

static void open_device(struct wire *wire)
{
	const struct port_name *name = NULL;
	const char *why;
	size_t bytes;

	wire->device = (struct way){ &local_wire, local_wire.open(wire->events, &why) };
	if (wire->device.wire)
		name = local_wire.address(wire->device.wire, &bytes);
	if (name && name->realm)
		wire->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (name && wire->epoll >= 0 && watch(wire, local_wire.arm(wire->device.wire)))
		wire->address->port = *name;
	else
		any_wire_drop_device(wire);
}

/* UCX is left to any_wire_prepare(). */
static struct wire *any_open(struct wire_events *events, const char **why)
{
	struct wire *wire = malloc(sizeof(*wire));
	struct address *address = calloc(1, sizeof(*address));

	if (!wire || !address) {
		*why = strerror(ENOMEM);
		free(wire);
		free(address);
		return NULL;
	}
	*wire = (struct wire){ events, .epoll = -1, .watched = -1, .address = address,
			       .address_bytes = sizeof(*address) };
	open_device(wire);
	return wire;
}

static int set_address(struct job *job, const char *call, struct wire *wire, const void *network,
		       size_t bytes)
{
	struct address *address = job_alloc(job, call, 1, sizeof(*address) + bytes);

	if (!address)
		return JOB_FAILED;
	*address = (struct address){ wire->address->port, !!wire->network.wire };
	memcpy(address->network, network, bytes);
	free(wire->address);
	wire->address = address;
	wire->address_bytes = sizeof(*address) + bytes;
	return 0;
}

bool any_wire_has_network(const struct wire *wire)
{
	return wire->network.wire;
}

struct wire *any_wire_network_beside(struct job *job, const char *call, const struct wire *sibling,
				     struct wire_events *events, const struct wire_ops **ops)
{
	struct wire *wire;
	const char *why;

	if (!sibling)
		return plugin_wire(job, call, events, ops);
	*ops = sibling->network.ops;
	wire = (*ops)->share(sibling->network.wire, events, &why);
	if (!wire)
		job_fail(job, call, "cannot use UCX: %s", why);
	return wire;
}

/* Takes a failure to start UCX as that of @trying. */
static int open_network(struct job *job, const char *call, struct wire *wire,
			const struct wire *sibling, struct job *trying)
{
	struct way *way = &wire->network;
	const void *address;
	size_t bytes;

	way->wire = any_wire_network_beside(trying, call, sibling, wire->events, &way->ops);
	if (!way->wire && trying == job)
		return JOB_FAILED;
	if (!way->wire)
		return set_address(job, call, wire, trying->error.message,
				   strnlen(trying->error.message, REASON_BYTES));
	address = way->ops->address(way->wire, &bytes);
	return set_address(job, call, wire, address, bytes);
}

/* The maker of an id cannot know who will come. If it has no UCX, those that need it say why. */
static int try_network(struct job *job, const char *call, struct wire *wire,
		       const struct wire *sibling)
{
	struct job *trying = job_alloc(job, call, 1, sizeof(*trying));
	int err = JOB_FAILED;

	if (trying) {
		trying->rank = -1;
		err = open_network(job, call, wire, sibling, trying);
	}
	free(trying);
	return err;
}

int any_wire_prepare(struct job *job, const char *call, struct wire *wire,
		     const struct wire *sibling, const void *hub)
{
	char reason[REASON_BYTES + 1];

	if (hub && shares_device(wire, hub))
		return 0;
	if (hub && !read_address(hub).has_network) {
		printable(reason, sizeof(reason), (const char *)hub + sizeof(struct address),
			  REASON_BYTES);
		return job_fail(
			job, call,
			"the process that made the id shares no device with this one, and has no network: %s",
			reason);
	}
	return !hub && wire->device.wire ? try_network(job, call, wire, sibling) :
					   open_network(job, call, wire, sibling, job);
}

static const void *any_address(struct wire *wire, size_t *bytes)
{
	*bytes = wire->address_bytes;
	return wire->address;
}

static struct endpoint *any_connect(struct wire *wire, const void *address, int peer)
{
	bool is_local = shares_device(wire, address);
	const struct way *way = is_local ? &wire->device : &wire->network;
	struct endpoint *end = way->wire ? malloc(sizeof(*end)) : NULL;

	if (!end) {
		wire->events->broken(peer, strerror(way->wire ? ENOMEM : ENETUNREACH),
				     wire->events);
		return NULL;
	}
	if (!is_local)
		address = (const char *)address + sizeof(struct address);
	*end = (struct endpoint){ wire->ends, way, way->ops->connect(way->wire, address, peer) };
	return wire->ends = end;
}

static void any_send(struct endpoint *end, const struct wire_message *message)
{
	if (end)
		end->way->ops->send(end->inner, message);
}

static bool any_progress(struct wire *wire)
{
	bool worked = wire->device.wire && local_wire.progress(wire->device.wire);

	return (wire->network.wire && wire->network.ops->progress(wire->network.wire)) || worked;
}

static int any_arm(struct wire *wire)
{
	int fd = wire->network.wire ? wire->network.ops->arm(wire->network.wire) : wire->epoll;

	if (!wire->device.wire || !wire->network.wire || fd < 0)
		return fd;
	/* The descriptor changes when the job's traffic takes over the worker, or leaves it. */
	if (fd != wire->watched) {
		if (wire->watched >= 0)
			epoll_ctl(wire->epoll, EPOLL_CTL_DEL, wire->watched, NULL);
		wire->watched = watch(wire, fd) ? fd : -1;
	}
	return wire->epoll;
}

static bool any_flush(struct wire *wire)
{
	return (!wire->device.wire || local_wire.flush(wire->device.wire)) &&
	       (!wire->network.wire || wire->network.ops->flush(wire->network.wire));
}

const struct wire_ops any_wire = {
	.open = any_open,
	.close = any_close,
	.address = any_address,
	.connect = any_connect,
	.send = any_send,
	.progress = any_progress,
	.arm = any_arm,
	.flush = any_flush,
};
