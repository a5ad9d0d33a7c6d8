// SPDX-License-Identifier: MIT
#include "boot/dialogue.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/socket.h"
#include "base/text.h"

void dialogue_fail(struct dialogue *dialogue, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!*dialogue->why)
		vappend(dialogue->why, sizeof(dialogue->why), format, args);
	va_end(args);
}

void dialogue_send(struct dialogue *dialogue, const void *data, size_t bytes)
{
	for (size_t at = 0; at < bytes && !*dialogue->why;) {
		ssize_t done =
			send(dialogue->fd, (const char *)data + at, bytes - at, MSG_NOSIGNAL);

		if (done >= 0)
			at += (size_t)done;
		else if (errno != EINTR)
			dialogue_fail(dialogue, "%m");
	}
}

void dialogue_receive(struct dialogue *dialogue, void *data, size_t bytes)
{
	for (size_t at = 0; at < bytes && !*dialogue->why;) {
		ssize_t done;

		if (!socket_await(dialogue->fd, dialogue->timeout)) {
			dialogue_fail(dialogue, "not all PEs have come within SHMEMDEV_TIMEOUT");
			break;
		}
		done = recv(dialogue->fd, (char *)data + at, bytes - at, 0);
		if (done > 0)
			at += (size_t)done;
		else if (!done)
			dialogue_fail(dialogue, "it has closed the connection");
		else if (errno != EINTR)
			dialogue_fail(dialogue, "%m");
	}
	if (*dialogue->why)
		memset(data, 0, bytes);
}

int dialogue_number(struct dialogue *dialogue, const char *variable)
{
	const char *text = getenv(variable) ?: "";
	char *end;
	long number = strtol(text, &end, 10);

	if (end != text && !*end && number >= 0 && number <= INT_MAX)
		return (int)number;
	dialogue_fail(dialogue, "%s is not set to a number", variable);
	return -1;
}
