/* SPDX-License-Identifier: MIT */
/* The kernel's log and its trace buffer. */
#ifndef SELFTESTS_KMOD_WITNESS_H
#define SELFTESTS_KMOD_WITNESS_H

#include <stdarg.h>
#include <sys/mount.h>

#include "machine.h"

#define TRACING "/sys/kernel/tracing"
#define TRACE_SWITCH TRACING "/events/shmemdev/enable"

/* Reads what is logged from now on. */
static inline int open_log(void)
{
	int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	require(fd >= 0 && lseek(fd, 0, SEEK_END) >= 0);
	return fd;
}

/* Consumes the log up to the first record that has @text. */
static inline bool is_logged(int log, const char *text)
{
	char record[2048];
	ssize_t length;

	while ((length = read(log, record, sizeof(record))) > 0) {
		if (memmem(record, length, text, strlen(text)))
			return true;
	}
	return false;
}

static inline bool has_tracing(void)
{
	return !access(TRACE_SWITCH, W_OK) || !mount("none", TRACING, "tracefs", 0, NULL);
}

static inline void set_tracing(bool on)
{
	if (!has_tracing())
		return;
	close(open(TRACING "/trace", O_WRONLY | O_TRUNC));
	/* Recording names patches the running scheduler, which QEMU's emulation can get wrong. */
	if (on)
		write_number(TRACING "/options/record-cmd", 0);
	write_number(TRACE_SWITCH, on);
}

/* How many lines of the trace have this text */
static inline __attribute__((format(printf, 1, 2))) int traced(const char *format, ...)
{
	FILE *trace = fopen(TRACING "/trace", "r");
	char text[128], line[256];
	int count = 0;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	require(trace);
	while (fgets(line, sizeof(line), trace))
		count += !!strstr(line, text);
	fclose(trace);
	return count;
}

#endif
