/* SPDX-License-Identifier: MIT */
/* Inboxes as plain calls. Those that can be refused return a negative errno. */
#ifndef SELFTESTS_KMOD_INBOX_H
#define SELFTESTS_KMOD_INBOX_H

#include "device.h"

struct inbox {
	int fd;
	struct shmemdev_inbox_create made;
};

static inline int create_inbox(int fd, struct shmemdev_inbox_create *made)
{
	*made = (struct shmemdev_inbox_create){ .size = sizeof(*made) };
	return call(fd, SHMEMDEV_INBOX_CREATE, made);
}

static inline struct inbox new_inbox(void)
{
	struct inbox inbox = { .fd = open_device() };

	require(!create_inbox(inbox.fd, &inbox.made));
	return inbox;
}

static inline struct shmemdev_inbox_send parcel_for(struct shmemdev_inbox_create to, int file)
{
	struct shmemdev_inbox_send cmd = { .size = sizeof(cmd), .fd = file };

	memcpy(cmd.token, to.token, sizeof(cmd.token));
	return cmd;
}

static inline int send_file(int fd, struct shmemdev_inbox_create to, int file)
{
	struct shmemdev_inbox_send cmd = parcel_for(to, file);

	return call(fd, SHMEMDEV_INBOX_SEND, &cmd);
}

static inline int probe_inbox(int fd, struct shmemdev_inbox_create to)
{
	struct shmemdev_inbox_send cmd = parcel_for(to, -1);

	cmd.flags = SHMEMDEV_SEND_PROBE;
	return call(fd, SHMEMDEV_INBOX_SEND, &cmd);
}

/* Returns the file. */
static inline int receive_file(int fd)
{
	struct shmemdev_inbox_receive cmd = { .size = sizeof(cmd) };
	int file = ioctl(fd, SHMEMDEV_INBOX_RECEIVE, &cmd);

	return file < 0 ? -errno : file;
}

static inline int new_memfd(void)
{
	int file = memfd_create("parcel", 0);

	require(file >= 0);
	return file;
}

static inline bool same_file(int one, int other)
{
	struct stat a, b;

	return !fstat(one, &a) && !fstat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

#endif
