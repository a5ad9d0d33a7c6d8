/* SPDX-License-Identifier: MIT */
/* The kinds of work for streams. Each call checks what it can at once, and copies its structures. */
#ifndef SHMEMDEV_STREAM_WORK_H
#define SHMEMDEV_STREAM_WORK_H

#include "coll/coll.h"
#include "route/route.h"
#include "stream/stream.h"

/* A put, with its signal if it has one, a get or a signal */
void submit_op(shmemx_stream_t stream, int pe, const struct op *op);
/* A put of one scalar, which is read now */
void submit_scalar(shmemx_stream_t stream, int pe, const struct op *op);

void submit_signal_wait(const char *call, shmemx_stream_t stream, const uint64_t *sig_addr, int cmp,
			uint64_t value);
void submit_mark_wait(const char *call, shmemx_stream_t stream, mark_t mark);
void submit_callback(const char *call, shmemx_stream_t stream, void (*callback)(void *), void *arg);

struct collective {
	enum coll_op op;
	void *dest;
	const void *source;
	size_t bytes;
	int root;
	const struct combiner *combiner;
};

/* Returns 0, or -1 for SHMEM_TEAM_INVALID. */
int submit_collective(const char *call, shmemx_stream_t stream, shmem_team_t team,
		      const struct collective *collective);

#endif
