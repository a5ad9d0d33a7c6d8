/* SPDX-License-Identifier: MIT */
/*
 * The submitter's side of the descriptor rings, and the worker thread that drives the engine. The
 * first submission starts both. Each ring is a request queue, with one request for each descriptor.
 * Any thread may call these. A descriptor that fails is an error of the job.
 */
#ifndef SHMEMDEV_ENGINE_SUBMIT_H
#define SHMEMDEV_ENGINE_SUBMIT_H

#include "engine/engine.h"
#include "progress/request.h"

#define CHAIN_DESCS 64

/* Descriptors that are submitted together */
struct chain {
	struct job *job;
	const char *call;
	enum shmemdev_priority priority;
	int count;
	struct shmemdev_desc descs[CHAIN_DESCS];
	/* If not NULL: rung for @offset when the chain is done. */
	struct bell *bell;
	uint64_t offset;
};

/* @fd is for the engine. */
int rings_open(struct job *job, const char *call, const struct engine *engine, int fd);
/* Waits for all that was submitted. */
int rings_drain(struct job *job, const char *call);
void rings_close(struct job *job, const char *call);

static inline void chain_begin(struct chain *chain, struct job *job, const char *call,
			       enum shmemdev_priority priority)
{
	chain->job = job;
	chain->call = call;
	chain->priority = priority;
	chain->count = 0;
	chain->bell = NULL;
}

static inline void chain_add(struct chain *chain, enum shmemdev_opcode opcode, void *dest,
			     uint64_t source, size_t length)
{
	chain->descs[chain->count++] = (struct shmemdev_desc){
		.opcode = opcode, .dest = (uintptr_t)dest, .source = source, .length = length
	};
}

/* Waits only if the ring is full. Gives the last descriptor's @id, and leaves @chain empty. */
int chain_submit(struct chain *chain, uint64_t *id);

/* Copies through a buffer of the library's, which keeps the private side off the ring. Blocks. */
int chain_copy_staged(struct chain *chain, char *dest, const char *source, size_t bytes, bool put);

#endif
