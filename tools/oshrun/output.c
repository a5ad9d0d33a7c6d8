// SPDX-License-Identifier: MIT
/* Carries the PEs' stdout and stderr, and oshrun's messages, to the user. */
#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "lines.h"
#include "sink.h"

#define READ_SIZE (64 << 10)
#define PIPE_MAX_READS 16 /* empties the largest pipe that a user can make */
#define BACKLOG_LIMIT (128 << 10)
#define HURRIED_BACKLOG_LIMIT (64 << 20)

/*
 * After a reader such as head(1) leaves, output is dropped for this long, so that a short job
 * ends with its own status. Then PEs get SIGPIPE, so that an endless one ends at all.
 */
#define LINGER_MS 1000

struct outlet {
	struct merger merger;
	const char *name;
	int error;
	int64_t close_at;
};

struct stream {
	struct source source;
	struct outlet *outlet;
	int fd;
};

static struct outlet outlets[2];
static int noutlets; /* 1 if stdout and stderr are one file, whose lines must not mix either */
static struct stream *streams;
static int nstreams;
static struct stream **watched;
static struct source messages;
static size_t backlog_limit = BACKLOG_LIMIT;
static int progress_fd;

static bool same_file(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

int output_init(int npes, bool tagged)
{
	progress_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (progress_fd < 0)
		die(STATUS_FAILED, "eventfd: %s", strerror(errno));
	noutlets = same_file(STDOUT_FILENO, STDERR_FILENO) ? 1 : 2;
	for (int i = 0; i < noutlets; i++) {
		outlets[i].merger.sink = sink_create(STDOUT_FILENO + i, progress_fd);
		outlets[i].merger.terminal = isatty(STDOUT_FILENO + i);
		outlets[i].merger.tagged = tagged;
		outlets[i].name = i ? "stderr" : "stdout";
		outlets[i].close_at = NEVER;
	}
	messages.merger = &outlets[noutlets - 1].merger;
	messages.rank = RANK_OSHRUN;
	streams = allocate(npes, 2 * sizeof(*streams));
	watched = allocate(npes, 2 * sizeof(struct stream *));
	return 2 * npes + 1;
}

/* stdio sends each line at once only to a terminal, so a PE gets one if the user has one. */
static bool open_terminal(int ends[2])
{
	struct termios modes;
	struct winsize size;

	ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (ends[0] < 0)
		return false;
	ends[1] = -1;
	if (!unlockpt(ends[0]))
		ends[1] = ioctl(ends[0], TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (ends[1] < 0) {
		close(ends[0]);
		return false;
	}
	if (!tcgetattr(ends[1], &modes)) {
		modes.c_oflag &= ~OPOST; /* the user's terminal does that */
		tcsetattr(ends[1], TCSANOW, &modes);
	}
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		ioctl(ends[1], TIOCSWINSZ, &size);
	return true;
}

/* Returns the PE's end, or a negative errno. */
static int open_stream(int rank, struct outlet *outlet, bool terminal)
{
	int ends[2];

	if (!(terminal && open_terminal(ends)) && pipe2(ends, O_CLOEXEC))
		return -errno;
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	streams[nstreams++] = (struct stream){
		.source = { .merger = &outlet->merger, .rank = rank },
		.outlet = outlet,
		.fd = ends[0],
	};
	return ends[1];
}

int output_connect(int rank, int fds[2])
{
	fds[0] = open_stream(rank, &outlets[0], outlets[0].merger.terminal);
	if (fds[0] < 0)
		return fds[0];
	/* Sharing keeps their order. On a pipe, stderr would land inside stdout's cut lines. */
	if (noutlets == 1 && outlets[0].merger.terminal && isatty(fds[0])) {
		fds[1] = fcntl(fds[0], F_DUPFD_CLOEXEC, 0);
		if (fds[1] < 0)
			fds[1] = -errno;
	} else {
		fds[1] = open_stream(rank, &outlets[noutlets - 1], false);
	}
	if (fds[1] >= 0)
		return 0;
	close(fds[0]);
	return fds[1];
}

void output_message(const char *format, ...)
{
	char text[MESSAGE_MAX];
	va_list args;

	va_start(args, format);
	word_message(text, format, args);
	va_end(args);
	if (!messages.merger) {
		fprintf(stderr, "%s\n", text);
		return;
	}
	lines_add(&messages, text, strlen(text), now_ms());
	lines_add(&messages, "\n", 1, now_ms());
}

static void close_stream(struct stream *stream)
{
	if (stream->source.ended)
		return;
	close(stream->fd);
	stream->source.ended = true;
}

/* Returns whether there may be more to read at once. */
static bool read_stream(struct stream *stream, int64_t now)
{
	static char data[READ_SIZE];
	ssize_t size = read(stream->fd, data, sizeof(data));

	if (size > 0)
		lines_add(&stream->source, data, size, now);
	else if (!size || (errno != EAGAIN && errno != EINTR))
		close_stream(stream);
	return size > 0;
}

static bool reader_left(int error)
{
	return error == EPIPE || error == ECONNRESET;
}

static void notice_error(struct outlet *outlet, int64_t now)
{
	if (outlet->error)
		return;
	outlet->error = sink_error(outlet->merger.sink);
	if (reader_left(outlet->error))
		outlet->close_at = now + LINGER_MS;
	else if (outlet->error)
		output_message("oshrun: cannot write to %s: %s", outlet->name,
			       strerror(outlet->error));
}

static int64_t advance_streams(int64_t now)
{
	int64_t due = NEVER;

	for (int i = 0; i < nstreams; i++) {
		struct stream *stream = &streams[i];

		if (stream->outlet->close_at <= now)
			close_stream(stream);
		else
			due = earlier(due, stream->outlet->close_at);
		due = earlier(due, lines_advance(&stream->source, now));
	}
	return earlier(due, lines_advance(&messages, now));
}

static size_t held(void)
{
	return outlets[0].merger.held + outlets[1].merger.held;
}

int64_t output_advance(void)
{
	int64_t now = now_ms(), due;
	size_t before;

	for (int i = 0; i < noutlets; i++)
		notice_error(&outlets[i], now);
	/* The end of one stream's line can free streams that were visited before it. */
	do {
		before = held();
		due = advance_streams(now);
	} while (held() && held() != before);
	for (int i = 0; i < noutlets; i++)
		sink_flush(outlets[i].merger.sink);
	return due;
}

int output_watch(struct pollfd *fds)
{
	bool room[2] = { false, false };
	int count = 0;

	for (int i = 0; i < noutlets; i++)
		room[i] = sink_backlog(outlets[i].merger.sink) < backlog_limit;
	for (int i = 0; i < nstreams; i++) {
		struct stream *stream = &streams[i];

		if (stream->source.ended || !room[stream->outlet - outlets] ||
		    !lines_have_room(&stream->source))
			continue;
		watched[count] = stream;
		fds[count++] = (struct pollfd){ .fd = stream->fd, .events = POLLIN };
	}
	fds[count++] = (struct pollfd){ .fd = progress_fd, .events = POLLIN };
	return count;
}

void output_read(const struct pollfd *fds, int count)
{
	int64_t now = now_ms();
	eventfd_t ignored;

	for (int i = 0; i < count - 1; i++)
		if (fds[i].revents)
			read_stream(watched[i], now);
	if (fds[count - 1].revents)
		eventfd_read(progress_fd, &ignored);
}

void output_hurry(void)
{
	backlog_limit = HURRIED_BACKLOG_LIMIT;
}

/* Bounded, and not up to end of file: a process outside the job may have been given the pipe. */
void output_close(void)
{
	int64_t now = now_ms();

	for (int i = 0; i < nstreams; i++) {
		for (int reads = 0; reads < PIPE_MAX_READS && !streams[i].source.ended; reads++)
			if (!read_stream(&streams[i], now))
				break;
		close_stream(&streams[i]);
	}
}

bool output_written(void)
{
	for (int i = 0; i < noutlets; i++) {
		if (sink_backlog(outlets[i].merger.sink))
			return false;
		if (sink_error(outlets[i].merger.sink) != outlets[i].error)
			return false;
	}
	return !held();
}

bool output_failed(void)
{
	for (int i = 0; i < noutlets; i++)
		if (outlets[i].error && !reader_left(outlets[i].error))
			return true;
	return false;
}
