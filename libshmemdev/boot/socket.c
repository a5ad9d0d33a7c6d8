// SPDX-License-Identifier: MIT
#include "boot/socket.h"

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define FLAGS (SOCK_CLOEXEC | SOCK_NONBLOCK)

static int close_for(int fd, int err)
{
	close(fd);
	return -err;
}

int socket_listen(struct socket_name *name)
{
	struct sockaddr_un address = { AF_UNIX };
	socklen_t length = sizeof(address);
	int fd = socket(AF_UNIX, SOCK_STREAM | FLAGS, 0);

	if (fd < 0)
		return -errno;
	/* Given no name, the kernel picks one that is free, of five hexadecimal digits. */
	if (bind(fd, (struct sockaddr *)&address, sizeof(sa_family_t)) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&address, &length))
		return close_for(fd, errno);
	name->pid = getpid();
	memcpy(name->path, address.sun_path + 1, sizeof(name->path));
	return fd;
}

static bool peer_is(int fd, int pid)
{
	struct ucred peer;
	socklen_t length = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) && peer.uid == geteuid() &&
	       (!pid || peer.pid == pid);
}

int socket_connect(const struct socket_name *name)
{
	size_t length = strnlen(name->path, sizeof(name->path));
	struct sockaddr_un address = { AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | FLAGS, 0);

	if (fd < 0)
		return -errno;
	memcpy(address.sun_path + 1, name->path, length);
	if (connect(fd, (struct sockaddr *)&address,
		    (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)))
		return close_for(fd, errno);
	return peer_is(fd, name->pid) ? fd : close_for(fd, EACCES);
}

int socket_accept(int listener, int pid)
{
	int fd;

	while ((fd = accept4(listener, NULL, NULL, FLAGS)) >= 0 && !peer_is(fd, pid))
		close(fd);
	return fd < 0 ? -errno : fd;
}

/* A message of one byte, with room for one descriptor */
struct parcel {
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message;
	struct iovec data;
	char byte;
};

static struct cmsghdr *make_parcel(struct parcel *parcel)
{
	*parcel = (struct parcel){ .data = { &parcel->byte, 1 } };
	parcel->message = (struct msghdr){ .msg_iov = &parcel->data,
					   .msg_iovlen = 1,
					   .msg_control = parcel->control,
					   .msg_controllen = sizeof(parcel->control) };
	return (struct cmsghdr *)parcel->control;
}

int socket_give(const struct socket_name *name, int fd)
{
	struct parcel parcel;
	struct cmsghdr *header = make_parcel(&parcel);
	int end = socket_connect(name);

	if (end < 0)
		return end;
	header->cmsg_len = CMSG_LEN(sizeof(fd));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	return close_for(end, sendmsg(end, &parcel.message, MSG_NOSIGNAL) < 0 ? errno : 0);
}

int socket_take(int listener, int pid)
{
	struct parcel parcel;
	struct cmsghdr *header = make_parcel(&parcel);
	int end = socket_accept(listener, pid), fd;

	if (end < 0)
		return end;
	if (recvmsg(end, &parcel.message, MSG_CMSG_CLOEXEC) < 0)
		return close_for(end, errno);
	/* The kernel drops a descriptor for which this process has no room. */
	if (header->cmsg_len != CMSG_LEN(sizeof(fd)) || header->cmsg_type != SCM_RIGHTS)
		return close_for(end, EMFILE);
	memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	close(end);
	return fd;
}
