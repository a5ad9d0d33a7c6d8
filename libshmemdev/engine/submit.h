/* SPDX-License-Identifier: MIT */
/*
 * The submitter's side of the rings, and the worker thread that drives the engine. The first
 * submission starts both. Any thread may call these; a request that fails ends the job.
 */
#ifndef SHMEMDEV_QUEUE_H
#define SHMEMDEV_QUEUE_H

#include <sched.h>

#include "base/bell.h"
#include "engine/engine.h"

#define QUEUE_REQUEST_DESCS 64

/* Names a request, and with it all before it on its ring. Later ones are greater; 0 is done. */
typedef uint64_t ticket_t;

struct request {
	const char *call;
	enum shmemdev_priority priority;
	int count;
	struct shmemdev_desc descs[QUEUE_REQUEST_DESCS];
	/* If not NULL: rung for @offset when the request is done. */
	struct bell *bell;
	uint64_t offset;
};

/* @spare are CPUs to which no PE is bound, and may be none. */
void queue_open(const struct engine *engine, const cpu_set_t *spare);
void queue_drain(const char *call);
void queue_close(const char *call);

static inline void request_begin(struct request *request, const char *call,
				 enum shmemdev_priority priority)
{
	request->call = call;
	request->priority = priority;
	request->count = 0;
	request->bell = NULL;
}

static inline void request_add(struct request *request, enum shmemdev_opcode opcode, void *dest,
			       uint64_t source, size_t length)
{
	request->descs[request->count++] = (struct shmemdev_desc){
		.opcode = opcode, .dest = (uintptr_t)dest, .source = source, .length = length
	};
}

/* Waits only if the ring is full. Leaves @request empty, for more. */
ticket_t queue_submit(struct request *request);

/* Whether queue_submit() can have returned @ticket. */
bool queue_knows(ticket_t ticket);
bool queue_test(ticket_t ticket);
void queue_wait(const char *call, ticket_t ticket);

#endif
