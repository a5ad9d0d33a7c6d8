// SPDX-License-Identifier: MIT
/*
 * Writes to oshrun's stdout or stderr from a thread, so that a stalled reader cannot delay the end
 * of a job. O_NONBLOCK would not do: the flag is shared with the shell, and files ignore it.
 */
#include "sink.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "util.h"

struct sink {
	int fd;
	int progress_fd;
	bool threaded; /* started on first use: a silent job needs none, and fork() is over */
	pthread_mutex_t lock; /* guards all below */
	pthread_cond_t work;
	struct buffer queue;
	size_t backlog;
	int error;
};

struct sink *sink_create(int fd, int progress_fd)
{
	struct sink *sink = allocate(1, sizeof(*sink));

	sink->fd = fd;
	sink->progress_fd = progress_fd;
	pthread_mutex_init(&sink->lock, NULL);
	pthread_cond_init(&sink->work, NULL);
	return sink;
}

static int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		struct pollfd writable = { .fd = fd, .events = POLLOUT };
		ssize_t written = write(fd, data, size);

		if (written >= 0) {
			data += written;
			size -= written;
		} else if (errno == EAGAIN) {
			poll(&writable, 1, -1);
		} else if (errno != EINTR) {
			return errno;
		}
	}
	return 0;
}

/* Called with the lock, which it drops while it writes. @spare is an empty buffer. */
static void write_queue(struct sink *sink, struct buffer *spare)
{
	struct buffer batch = sink->queue;
	int error = sink->error;

	sink->queue = *spare;
	pthread_mutex_unlock(&sink->lock);
	if (!error)
		error = write_all(sink->fd, batch.data, batch.size);
	pthread_mutex_lock(&sink->lock);
	sink->error = error;
	sink->backlog -= batch.size;
	buffer_drop(&batch, batch.size);
	*spare = batch;
	eventfd_write(sink->progress_fd, 1);
}

static void *writer(void *argument)
{
	struct sink *sink = argument;
	struct buffer spare = { 0 };

	pthread_mutex_lock(&sink->lock);
	for (;;) {
		while (!sink->queue.size)
			pthread_cond_wait(&sink->work, &sink->lock);
		write_queue(sink, &spare);
	}
	return NULL;
}

void sink_write(struct sink *sink, const char *data, size_t size)
{
	pthread_mutex_lock(&sink->lock);
	buffer_append(&sink->queue, data, size);
	sink->backlog += size;
	pthread_mutex_unlock(&sink->lock);
}

void sink_flush(struct sink *sink)
{
	static struct buffer spare;
	pthread_t thread;
	bool work;

	pthread_mutex_lock(&sink->lock);
	work = sink->queue.size;
	if (work && !sink->threaded)
		sink->threaded = !pthread_create(&thread, NULL, writer, sink);
	/* At the limit of processes there is no thread, and that very error must be printed. */
	if (work && !sink->threaded)
		write_queue(sink, &spare);
	pthread_mutex_unlock(&sink->lock);
	if (work)
		pthread_cond_signal(&sink->work);
}

size_t sink_backlog(struct sink *sink)
{
	size_t backlog;

	pthread_mutex_lock(&sink->lock);
	backlog = sink->backlog;
	pthread_mutex_unlock(&sink->lock);
	return backlog;
}

int sink_error(struct sink *sink)
{
	int error;

	pthread_mutex_lock(&sink->lock);
	error = sink->error;
	pthread_mutex_unlock(&sink->lock);
	return error;
}
