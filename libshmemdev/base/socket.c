// SPDX-License-Identifier: MIT
#include "base/socket.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"

#define FLAGS (SOCK_CLOEXEC | SOCK_NONBLOCK)
/* For a sender that has connected, and may have lost its CPU */
#define SENDER_PATIENCE (60 * SEC)

static int close_for(int fd, int err)
{
	close(fd);
	return -err;
}

static socklen_t address_of(const struct socket_name *name, struct sockaddr_un *address)
{
	size_t length = strnlen(name->path, sizeof(name->path));

	*address = (struct sockaddr_un){ AF_UNIX };
	memcpy(address->sun_path + 1, name->path, length);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + (length ? 1 + length : 0));
}

int socket_listen(struct socket_name *name)
{
	struct sockaddr_un address;
	socklen_t length = sizeof(address);
	int fd = socket(AF_UNIX, SOCK_STREAM | FLAGS, 0);

	if (fd < 0)
		return -errno;
	/* Given no name, the kernel picks one that is free, of five hexadecimal digits. */
	if (bind(fd, (struct sockaddr *)&address, address_of(name, &address)) ||
	    listen(fd, SOMAXCONN) || getsockname(fd, (struct sockaddr *)&address, &length))
		return close_for(fd, errno);
	name->pid = getpid();
	memcpy(name->path, address.sun_path + 1, sizeof(name->path));
	return fd;
}

/* A process of another namespace has the id 0 here, if it has none. */
static bool peer_is(int fd, int pid)
{
	struct ucred peer;
	socklen_t length = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) && peer.uid == geteuid() &&
	       (!pid || !peer.pid || peer.pid == pid);
}

int socket_connect(const struct socket_name *name)
{
	struct sockaddr_un address;
	int fd = socket(AF_UNIX, SOCK_STREAM | FLAGS, 0);

	if (fd < 0)
		return -errno;
	if (connect(fd, (struct sockaddr *)&address, address_of(name, &address)))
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

bool socket_await(int end, uint64_t timeout)
{
	struct pollfd wanted = { end, POLLIN };
	uint64_t began = clock_now(), waited = 0;

	do {
		int ms = timeout ? (int)min_u64((timeout - waited) / MSEC + 1, INT_MAX) : -1;
		int ready = poll(&wanted, 1, ms);

		if (ready > 0 || (ready < 0 && errno != EINTR))
			return true;
		waited = clock_now() - began;
	} while (!timeout || waited < timeout);
	return false;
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

int socket_send(int end, int fd)
{
	struct parcel parcel;
	struct cmsghdr *header = make_parcel(&parcel);

	header->cmsg_len = CMSG_LEN(sizeof(fd));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	return close_for(end, sendmsg(end, &parcel.message, MSG_NOSIGNAL) < 0 ? errno : 0);
}

int socket_receive(int end, uint64_t timeout)
{
	struct parcel parcel;
	struct cmsghdr *header = make_parcel(&parcel);
	ssize_t bytes;
	int fd;

	if (!socket_await(end, timeout))
		return close_for(end, ETIMEDOUT);
	bytes = recvmsg(end, &parcel.message, MSG_CMSG_CLOEXEC);
	if (bytes <= 0)
		return close_for(end, bytes ? errno : ECONNRESET);
	/* The kernel drops a descriptor for which this process has no room. */
	if (header->cmsg_len != CMSG_LEN(sizeof(fd)) || header->cmsg_type != SCM_RIGHTS)
		return close_for(end, EMFILE);
	memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	close(end);
	return fd;
}

int socket_give(const struct socket_name *name, int fd)
{
	int end = socket_connect(name);

	return end < 0 ? end : socket_send(end, fd);
}

int socket_take(int listener, int pid)
{
	int end = socket_accept(listener, pid);

	return end < 0 ? end : socket_receive(end, SENDER_PATIENCE);
}
