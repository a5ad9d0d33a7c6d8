// SPDX-License-Identifier: MIT
#include "base/port.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/vars.h"

static uint64_t our_container(void)
{
	uint64_t id = hash_mix(machine_id(), machine_pid_namespace());

	return hash_mix(hash_mix(id, machine_namespace("net")), geteuid());
}

/* It reads the variables itself, as an id is made before any job has. A job reports bad ones. */
static int open_inbox(struct port_name *name)
{
	struct shmemdev_inbox_create create = { .size = sizeof(create) };
	char path[VARS_DEVICE_PATH_BYTES], error[256];
	struct vars vars;
	int fd, err;

	vars_load(&vars, error, sizeof(error));
	if (vars.backend.value == BACKEND_MEMFD || (vars.containers.set && !vars.containers.value))
		return -EBADF;
	vars_device_path(&vars, path);
	fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return -errno;
	/* An older module has no inboxes. */
	if (ioctl(fd, SHMEMDEV_INBOX_CREATE, &create)) {
		err = -errno;
		close(fd);
		return err;
	}
	name->realm = create.realm;
	memcpy(name->token, create.token, sizeof(name->token));
	return fd;
}

int port_open(struct port *port)
{
	*port = (struct port){ .name.container = our_container() };
	port->socket = socket_listen(&port->name.socket);
	port->inbox = port->socket < 0 ? port->socket : open_inbox(&port->name);
	return port->socket < 0 ? port->socket : 0;
}

void port_close(struct port *port)
{
	struct shmemdev_job_leave leave = { .size = sizeof(leave) };

	/* A forked child has the inbox too. Its parent must end it, and the child must not. */
	if (port->inbox >= 0 && port->name.socket.pid == getpid())
		ioctl(port->inbox, SHMEMDEV_JOB_LEAVE, &leave);
	if (port->socket >= 0)
		close(port->socket);
	if (port->inbox >= 0)
		close(port->inbox);
	port->socket = port->inbox = -EBADF;
}

static int send_to(const struct port *port, const struct port_name *other, int fd, uint32_t flags)
{
	struct shmemdev_inbox_send send = { sizeof(send), flags, fd };

	memcpy(send.token, other->token, sizeof(send.token));
	return ioctl(port->inbox, SHMEMDEV_INBOX_SEND, &send) ? -errno : 0;
}

int port_give(const struct port *port, const struct port_name *other, int fd)
{
	int err;

	if (!port_needs_device(port, other))
		return socket_give(&other->socket, fd);
	err = send_to(port, other, fd, 0);
	return err == -ENOENT ? -ECONNREFUSED : err;
}

const char *port_reason(int err)
{
	return err == -EDQUOT ? "this user has reached the module's max_user_files" :
				strerror(-err);
}

bool port_is_open(const struct port *port, const struct port_name *other)
{
	return send_to(port, other, -1, SHMEMDEV_SEND_PROBE) != -ENOENT;
}

int port_take_from_inbox(const struct port *port)
{
	struct shmemdev_inbox_receive receive = { .size = sizeof(receive) };
	int fd;

	if (port->inbox < 0)
		return -EAGAIN;
	fd = ioctl(port->inbox, SHMEMDEV_INBOX_RECEIVE, &receive);
	return fd < 0 ? -errno : fd;
}

int port_take(const struct port *port, int pid)
{
	int fd = port_take_from_inbox(port);

	if (fd != -EAGAIN)
		return fd;
	return port->socket < 0 ? port->socket : socket_take(port->socket, pid);
}
