// SPDX-License-Identifier: MIT
/* A stress worker's operations on inboxes. */
#include "../kmod/inbox.h"
#include "stress_worker.h"

int op_inbox(void)
{
	struct shmemdev_inbox_create cmd = {};
	int ret, fd;

	if (rarely())
		return SEND(fd_of(below(2) ? PE : INBOX), INBOX_CREATE, cmd);
	fd = open(DEVICE, O_RDWR);
	if (fd < 0)
		return -errno;
	ret = SEND(fd, INBOX_CREATE, cmd);
	if (ret) {
		close(fd);
		return ret;
	}
	install(INBOX, fd);
	slot->inbox = cmd;
	board->inboxes[user][below(NR_TOKENS)] = cmd;
	return 0;
}

/* The file has a page, by which the supervisor finds one that is never freed. */
int op_send(void)
{
	unsigned int owner = below(4) ? user : below(3);
	struct shmemdev_inbox_create to = board->inboxes[owner][below(NR_TOKENS)];
	struct shmemdev_inbox_send cmd;
	int ret, file = new_memfd();

	require(write(file, &user, sizeof(user)) == sizeof(user));
	if (owner == user && below(4))
		to = slot->inbox;
	cmd = parcel_for(to, rarely() ? fd_of(below(NR_PARTS)) : file);
	cmd.flags = rarely() ? SHMEMDEV_SEND_PROBE : 0;
	ret = SEND(fd_of(below(2) ? PE : INBOX), INBOX_SEND, cmd);
	require(ret || owner == user);
	close(file);
	return ret;
}

int op_shut(void)
{
	struct shmemdev_job_leave cmd = { .flags = rarely() ? SHMEMDEV_LEAVE_AT_EXIT : 0 };

	return SEND(fd_of(INBOX), JOB_LEAVE, cmd);
}

int op_receive(void)
{
	int file = receive_file(fd_of(INBOX));
	unsigned int sender;

	if (file < 0)
		return file;
	require(pread(file, &sender, sizeof(sender), 0) == sizeof(sender) && sender == user);
	return checked(close(file));
}
