/* SPDX-License-Identifier: MIT */
/* A conversation with a launcher on a stream socket. After its first failure, every call does nothing. */
#ifndef SHMEMDEV_BOOT_DIALOGUE_H
#define SHMEMDEV_BOOT_DIALOGUE_H

#include "base/compiler.h"

struct dialogue {
	int fd;
	uint64_t timeout; /* of each answer, or 0 */
	char why[256]; /* empty until it fails */
};

void dialogue_fail(struct dialogue *dialogue, const char *format, ...) PRINTF(2, 3);
void dialogue_send(struct dialogue *dialogue, const void *data, size_t bytes);
/* Reads no more than @bytes. They are zeros after a failure. */
void dialogue_receive(struct dialogue *dialogue, void *data, size_t bytes);
/* The value of a variable by which the launcher gives a rank or a count */
int dialogue_number(struct dialogue *dialogue, const char *variable);

static inline const char *dialogue_failure(const struct dialogue *dialogue)
{
	return *dialogue->why ? dialogue->why : NULL;
}

#endif
