/* SPDX-License-Identifier: MIT */
/*
 * Unix sockets with no name in the file system, between processes of one user. Only
 * socket_await() blocks for long. Those that return int give a descriptor or 0, and else a negative errno.
 */
#ifndef SHMEMDEV_SOCKET_H
#define SHMEMDEV_SOCKET_H

#include <stdbool.h>
#include <stdint.h>

struct socket_name {
	int32_t pid; /* of the process that listens, in its own namespace */
	char path[12]; /* less the zero that begins it */
};

/* Fills in @name; its path only if that is empty. */
int socket_listen(struct socket_name *name);
/* -EACCES if another user has that name */
int socket_connect(const struct socket_name *name);
/* Skips the connections of other users, and of other processes than @pid unless that is 0. */
int socket_accept(int listener, int pid);

/* Whether there is something to read, or an error, within @timeout nanoseconds; 0 is no limit. */
bool socket_await(int end, uint64_t timeout);

/* Pass a copy of @fd on a connection, and close that. The second waits up to @timeout. */
int socket_send(int end, int fd);
int socket_receive(int end, uint64_t timeout);

/* Leaves a copy of @fd with the process that listens at @name, for socket_take(). */
int socket_give(const struct socket_name *name, int fd);
int socket_take(int listener, int pid);

#endif
