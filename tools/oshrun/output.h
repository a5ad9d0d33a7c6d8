/* SPDX-License-Identifier: MIT */
/* Carries the PEs' stdout and stderr, and oshrun's messages, to the user. */
#ifndef OSHRUN_OUTPUT_H
#define OSHRUN_OUTPUT_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns the most descriptors that output_watch() can ask for. */
int output_init(int npes, bool tagged);

/* Makes a PE's stdout and stderr, which the caller closes. Returns 0 or a negative errno. */
int output_connect(int rank, int fds[2]);

/* Prints one line on stderr, in turn with the PEs' lines once output_init() has run. */
void output_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* One round of the event loop: advance (returns when it is next due), watch, poll, read. */
int64_t output_advance(void);
int output_watch(struct pollfd *fds);
void output_read(const struct pollfd *fds, int count);

/* The job is ending: take the PEs' last output even if the user is slow to. */
void output_hurry(void);

/* No writer is left: take what remains and close every stream. */
void output_close(void);

bool output_written(void);

/* Whether output was lost for another reason than that its reader left. */
bool output_failed(void);

#endif
