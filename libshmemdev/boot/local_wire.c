// SPDX-License-Identifier: MIT
/*
 * A wire for the processes of one host, with just what a start from a unique id needs. Each
 * connection is a stream that goes one way, on which every message follows its length. Messages have
 * no head and no secret: only processes of the same user can connect.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/socket.h"
#include "boot/boot.h"
#include "plugin/wire.h"

#define INCOMING (-1)

struct endpoint {
	struct endpoint *next;
	struct wire *wire;
	int fd; /* -1 once it is closed */
	int peer; /* or INCOMING */
	char *bytes; /* yet to be sent, or received and not yet a whole message */
	size_t count;
};

struct wire {
	struct wire_events *events;
	struct socket_name name;
	int listener, epoll;
	struct endpoint *ends;
	struct endpoint failed; /* stands in for one that there was no memory for */
};

static bool watch(struct wire *wire, int fd)
{
	return !epoll_ctl(wire->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN });
}

/* A forked child has the descriptors too. Its parent must end the socket, and the child must not. */
static void end_socket(struct wire *wire, int fd)
{
	if (fd < 0)
		return;
	if (wire->name.pid == getpid()) {
		epoll_ctl(wire->epoll, EPOLL_CTL_DEL, fd, NULL);
		shutdown(fd, SHUT_RDWR);
	}
	close(fd);
}

static void hang_up(struct endpoint *end)
{
	end_socket(end->wire, end->fd);
	end->fd = -1;
	end->count = 0;
}

static bool give_up(struct endpoint *end, const char *why)
{
	hang_up(end);
	if (end->peer != INCOMING)
		end->wire->events->broken(end->peer, why, end->wire->events);
	return true;
}

static void local_close(struct wire *wire)
{
	for (struct endpoint *end; (end = wire->ends); free(end)) {
		wire->ends = end->next;
		hang_up(end);
		free(end->bytes);
	}
	end_socket(wire, wire->listener);
	if (wire->epoll >= 0)
		close(wire->epoll);
	free(wire);
}

static struct wire *local_open(struct wire_events *events, const char **why)
{
	struct wire *wire = calloc(1, sizeof(*wire));

	*why = strerror(ENOMEM);
	if (!wire)
		return NULL;
	wire->events = events;
	wire->listener = socket_listen(&wire->name);
	wire->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (wire->listener >= 0 && wire->epoll >= 0 && watch(wire, wire->listener))
		return wire;
	*why = strerror(wire->listener < 0 ? -wire->listener : errno);
	local_close(wire);
	return NULL;
}

static const void *local_address(struct wire *wire, size_t *bytes)
{
	*bytes = sizeof(wire->name);
	return &wire->name;
}

/* @fd may be a negative errno. */
static struct endpoint *add_end(struct wire *wire, int fd, int peer)
{
	struct endpoint *end = malloc(sizeof(*end)) ?: &wire->failed;

	*end = (struct endpoint){ wire->ends, wire, fd, peer };
	if (end != &wire->failed)
		wire->ends = end;
	if (fd == -ECONNREFUSED || fd == -EACCES)
		give_up(end, "it has ended, or is of another host or user");
	else if (fd < 0 || end == &wire->failed || !watch(wire, fd))
		give_up(end, strerror(fd < 0 ? -fd : errno));
	return end;
}

static struct endpoint *local_connect(struct wire *wire, const void *address, int peer)
{
	struct socket_name name;

	memcpy(&name, address, sizeof(name));
	return add_end(wire, socket_connect(&name), peer);
}

static void add_bytes(struct endpoint *end, const void *data, size_t bytes)
{
	char *grown = end->fd >= 0 ? realloc(end->bytes, end->count + bytes) : NULL;

	if (grown) {
		end->bytes = grown;
		memcpy(grown + end->count, data, bytes);
		end->count += bytes;
	} else if (end->fd >= 0) {
		give_up(end, strerror(ENOMEM));
	}
}

static void drop_bytes(struct endpoint *end, size_t bytes)
{
	end->count -= bytes;
	memmove(end->bytes, end->bytes + bytes, end->count);
}

/* These two return whether anything happened. */
static bool push(struct endpoint *end)
{
	ssize_t sent = end->count ? send(end->fd, end->bytes, end->count, MSG_NOSIGNAL) : 0;

	if (sent > 0)
		drop_bytes(end, (size_t)sent);
	return sent > 0;
}

static bool pull(struct endpoint *end)
{
	char some[4 * KIB];
	ssize_t got = recv(end->fd, some, sizeof(some), 0);
	size_t length;

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return false;
	if (got <= 0 || end->peer != INCOMING)
		return give_up(end, "it has ended, or given up");
	add_bytes(end, some, (size_t)got);
	while (end->count >= sizeof(length)) {
		memcpy(&length, end->bytes, sizeof(length));
		if (length > end->count - sizeof(length))
			break;
		end->wire->events->message(
			&(struct wire_message){ end->bytes + sizeof(length), length },
			end->wire->events);
		drop_bytes(end, sizeof(length) + length);
	}
	return true;
}

static void local_send(struct endpoint *end, const struct wire_message *message)
{
	add_bytes(end, &message->bytes, sizeof(message->bytes));
	add_bytes(end, message->body, message->bytes);
	push(end);
}

static bool local_progress(struct wire *wire)
{
	int fd = socket_accept(wire->listener, 0);
	bool worked = fd >= 0;

	if (worked)
		add_end(wire, fd, INCOMING);
	else if (fd != -EAGAIN)
		wire->events->broken(WIRE_ITSELF, strerror(-fd), wire->events);
	for (struct endpoint *end = wire->ends; end; end = end->next) {
		worked |= end->peer != INCOMING && push(end);
		worked |= end->fd >= 0 && pull(end);
	}
	return worked;
}

static int local_arm(struct wire *wire)
{
	return wire->epoll;
}

static bool local_flush(struct wire *wire)
{
	for (const struct endpoint *end = wire->ends; end; end = end->next)
		if (end->peer != INCOMING && end->count)
			return false;
	return true;
}

const struct wire_ops local_wire = {
	.open = local_open,
	.close = local_close,
	.address = local_address,
	.connect = local_connect,
	.send = local_send,
	.progress = local_progress,
	.arm = local_arm,
	.flush = local_flush,
};
