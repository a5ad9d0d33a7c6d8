/* SPDX-License-Identifier: MIT */
/*
 * A port is where a process takes memfds from others of its user and machine. It is a Unix socket
 * and, where the device opens, also an inbox of the device, which other containers can reach too.
 * Those that return int give a descriptor or 0, and else a negative errno.
 */
#ifndef SHMEMDEV_PORT_H
#define SHMEMDEV_PORT_H

#include "base/socket.h"
#include "shmemdev.h"

struct port_name {
	/* Stands for the machine, the user, and the process and network namespaces */
	uint64_t container;
	uint64_t realm; /* the inbox's, or 0 if there is none */
	uint8_t token[SHMEMDEV_TOKEN_SIZE];
	struct socket_name socket;
};

struct port {
	struct port_name name;
	int socket, inbox; /* or a negative errno: why there is none; -EBADF if none is wanted */
};

/* Fails only for want of a socket. The port can then be closed all the same. */
int port_open(struct port *port);
void port_close(struct port *port);

static inline bool port_shares_device(const struct port *port, const struct port_name *other)
{
	return other->realm && other->realm == port->name.realm;
}

/* Whether files go to @other through the device, and not by its socket */
static inline bool port_needs_device(const struct port *port, const struct port_name *other)
{
	return port_shares_device(port, other) && other->container != port->name.container;
}

/* Leaves a copy of @fd at @other. -EAGAIN, -ETOOMANYREFS, -EDQUOT: too many are in transit. */
int port_give(const struct port *port, const struct port_name *other, int fd);
/* Words for an error of port_give(), or of an inbox that did not open */
const char *port_reason(int err);
/* Gives -EAGAIN if none has come. By the socket, only process @pid may send, unless that is 0. */
int port_take(const struct port *port, int pid);

/* For ports that share the device: whether @other is still open, and a file from the inbox alone */
bool port_is_open(const struct port *port, const struct port_name *other);
int port_take_from_inbox(const struct port *port);

#endif
