// SPDX-License-Identifier: MIT
/*
 * A wire for the processes of one host, with just what a start from a unique id needs. Each
 * connection is a stream that goes one way, on which every message follows its length. To
 * another container there is no stream: each message is a memfd, which goes through the device.
 * Messages have no head, and this wire checks no secret: its user does.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/port.h"
#include "boot/boot.h"
#include "plugin/wire.h"

#define INCOMING (-1)
#define ENDED "it has ended, or given up"

struct endpoint {
	struct endpoint *next;
	struct wire *wire;
	int fd; /* -1 once it is closed, and for another container */
	int peer; /* or INCOMING */
	char *bytes; /* yet to be sent, or received and not yet a whole message */
	size_t count;
	bool by_device; /* until it is closed */
	struct port_name port; /* if so, the peer's */
};

struct wire {
	struct wire_events *events;
	struct port port;
	int epoll;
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
	if (wire->port.name.socket.pid == getpid()) {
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
	end->by_device = false;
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
	end_socket(wire, wire->port.socket);
	wire->port.socket = -1;
	port_close(&wire->port);
	if (wire->epoll >= 0)
		close(wire->epoll);
	free(wire);
}

static struct wire *local_open(struct wire_events *events, const char **why)
{
	struct wire *wire = calloc(1, sizeof(*wire));
	int err;

	*why = strerror(ENOMEM);
	if (!wire)
		return NULL;
	wire->events = events;
	err = port_open(&wire->port);
	wire->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (!err && wire->epoll >= 0 && watch(wire, wire->port.socket) &&
	    (wire->port.inbox < 0 || watch(wire, wire->port.inbox)))
		return wire;
	*why = strerror(err ? -err : errno);
	local_close(wire);
	return NULL;
}

static const void *local_address(struct wire *wire, size_t *bytes)
{
	*bytes = sizeof(wire->port.name);
	return &wire->port.name;
}

static struct endpoint *new_end(struct wire *wire, int fd, int peer)
{
	struct endpoint *end = malloc(sizeof(*end)) ?: &wire->failed;

	*end = (struct endpoint){ wire->ends, wire, fd, peer };
	if (end == &wire->failed)
		give_up(end, strerror(ENOMEM));
	else
		wire->ends = end;
	return end;
}

/* @fd may be a negative errno. @refused is the reason to give if nobody listens. */
static struct endpoint *add_end(struct wire *wire, int fd, int peer, const char *refused)
{
	struct endpoint *end = new_end(wire, fd, peer);

	if (fd == -ECONNREFUSED || fd == -EACCES)
		give_up(end, refused);
	else if (fd < 0 || (end != &wire->failed && !watch(wire, fd)))
		give_up(end, strerror(fd < 0 ? -fd : errno));
	return end;
}

static struct endpoint *local_connect(struct wire *wire, const void *address, int peer)
{
	static const char elsewhere[] =
		"it has ended, or is of another host or user, or in another container (for that, both need one /dev/shmemN, of a module that has inboxes)";
	struct port_name name;
	struct endpoint *end;

	memcpy(&name, address, sizeof(name));
	if (!port_needs_device(&wire->port, &name))
		return add_end(wire, socket_connect(&name.socket), peer,
			       name.container == wire->port.name.container ? ENDED : elsewhere);
	end = new_end(wire, -1, peer);
	end->by_device = end != &wire->failed;
	end->port = name;
	return end;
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
		return give_up(end, ENDED);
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

/* Returns 0 or an errno. */
static int give_message(const struct endpoint *end, const void *data, size_t bytes)
{
	ssize_t written;
	int fd, err;

	if (bytes > machine_rlimit(RLIMIT_FSIZE))
		return EFBIG; /* trying would raise SIGXFSZ */
	fd = memfd_create("shmemdev-message", MFD_CLOEXEC);
	if (fd < 0)
		return errno;
	written = write(fd, data, bytes);
	if (written == (ssize_t)bytes)
		err = -port_give(&end->wire->port, &end->port, fd);
	else
		err = written < 0 ? errno : ENOMEM;
	close(fd);
	return err;
}

/* Returns 0 or an errno: EAGAIN if none has come. */
static int take_message(struct wire *wire)
{
	int fd = port_take_from_inbox(&wire->port), err = 0;
	struct stat file;
	void *data;

	if (fd < 0)
		return -fd;
	data = fstat(fd, &file) ? MAP_FAILED :
				  mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED) {
		err = errno;
	} else {
		wire->events->message(&(struct wire_message){ data, (size_t)file.st_size },
				      wire->events);
		munmap(data, (size_t)file.st_size);
	}
	close(fd);
	return err;
}

static void local_send(struct endpoint *end, const struct wire_message *message)
{
	if (end->by_device) {
		int err = give_message(end, message->body, message->bytes);

		if (err)
			give_up(end, err == ECONNREFUSED ? ENDED : port_reason(-err));
	} else {
		add_bytes(end, &message->bytes, sizeof(message->bytes));
		add_bytes(end, message->body, message->bytes);
		push(end);
	}
}

/* A peer's end counts as work, so the caller comes again for what that peer sent just before. */
static bool local_progress(struct wire *wire)
{
	int err = take_message(wire), fd;
	bool worked;

	if (!err)
		return true;
	fd = err == EAGAIN ? socket_accept(wire->port.socket, 0) : -err;
	worked = fd >= 0;
	if (worked)
		add_end(wire, fd, INCOMING, NULL);
	else if (fd != -EAGAIN)
		wire->events->broken(WIRE_ITSELF, strerror(-fd), wire->events);
	for (struct endpoint *end = wire->ends; end; end = end->next) {
		worked |= end->peer != INCOMING && push(end);
		worked |= end->fd >= 0 && pull(end);
		if (end->by_device && !port_is_open(&wire->port, &end->port))
			worked = give_up(end, ENDED);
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
