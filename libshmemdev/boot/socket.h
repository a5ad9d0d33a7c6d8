/* SPDX-License-Identifier: MIT */
/*
 * Unix sockets with no name in the file system, between processes of one user. None of these calls
 * blocks. Those that return int give a descriptor or 0, and else a negative errno.
 */
#ifndef SHMEMDEV_BOOT_SOCKET_H
#define SHMEMDEV_BOOT_SOCKET_H

#include <stdint.h>

struct socket_name {
	int32_t pid; /* of the process that listens */
	char path[12]; /* less the zero that begins it */
};

int socket_listen(struct socket_name *name);
/* -EACCES if another user has that name */
int socket_connect(const struct socket_name *name);
/* Skips the connections of other users, and of other processes than @pid unless that is 0. */
int socket_accept(int listener, int pid);

/* Leaves a copy of @fd with the process that listens at @name, for socket_take(). */
int socket_give(const struct socket_name *name, int fd);
int socket_take(int listener, int pid);

#endif
