/* SPDX-License-Identifier: MIT */
/* Writes to oshrun's stdout or stderr without ever blocking the caller. */
#ifndef OSHRUN_SINK_H
#define OSHRUN_SINK_H

#include <stddef.h>

struct sink;

/* The eventfd @progress_fd is raised when the backlog shrinks or an error is met. */
struct sink *sink_create(int fd, int progress_fd);

/* Queues bytes, which sink_flush() sends on their way. After an error they are dropped. */
void sink_write(struct sink *sink, const char *data, size_t size);
void sink_flush(struct sink *sink);

/* Bytes not yet written. */
size_t sink_backlog(struct sink *sink);

/* The errno of the write that failed, or 0. */
int sink_error(struct sink *sink);

#endif
