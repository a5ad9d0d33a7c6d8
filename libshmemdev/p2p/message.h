/* SPDX-License-Identifier: MIT */
/* Paired sends and receives. Any thread may call these. */
#ifndef SHMEMDEV_MESSAGE_H
#define SHMEMDEV_MESSAGE_H

#include "coll/group.h"

struct envelope {
	const char *call;
	uint64_t team; /* its group's id */
	int pe; /* the partner, in the world */
	bool sending;
	void *buffer;
	size_t bytes;
};

/* @world carries the data, so that a message can outlive its team. */
void messages_open(struct group *world);
/* Waits for all that are unfinished. */
void messages_drain(const char *call);
void messages_close(void);
/* After the first round of a recovery: fails all, and returns once none is being copied. */
void messages_abandon(void);

/* Returns the message's name. */
uint64_t message_start(const struct envelope *envelope);

/* Advances all without waiting. Returns whether any may be left. */
bool messages_poll(void);
bool message_test(uint64_t name);
void message_wait(const char *call, uint64_t name);

#endif
