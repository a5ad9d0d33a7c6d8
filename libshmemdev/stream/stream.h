/* SPDX-License-Identifier: MIT */
/*
 * Streams: request queues of work, each with a thread and a context. An event is a request's id.
 * What returns int gives 0 or JOB_FAILED. Work is checked as it is submitted, and copied.
 */
#ifndef SHMEMDEV_STREAM_STREAM_H
#define SHMEMDEV_STREAM_STREAM_H

#include "coll/coll.h"

#define STREAM_SLOTS 256 /* slot 0 is SHMEMX_STREAM_INVALID */

struct stream {
	struct bell has_work;
	struct queue *queue;
	struct ctx *ctx;
	pthread_t thread;
	int number; /* its slot, and so its handle */
	int error; /* of the first collective that has failed since the last stream_synchronize() */
	bool stopping;
};

/* Says why, if it returns NULL. */
struct stream *stream_create(struct job *job, const char *call, long options);
int stream_destroy(const char *call, struct stream *stream);
/* NULL if the job has none with that number */
struct stream *stream_find(const struct job *job, size_t number);
int streams_drain(struct job *job, const char *call);
/* Once they are drained, or the job has failed */
void streams_close(struct job *job, const char *call);

/* It may also return the error of a collective. */
int stream_synchronize(const char *call, struct stream *stream);

/* A put, with its signal if it has one, a get or a signal. A @scalar source is read now. */
int stream_op(struct stream *stream, int pe, const struct op *op, bool scalar);
int stream_signal_wait(const char *call, struct stream *stream, const uint64_t *sig_addr, int cmp,
		       uint64_t value);
int stream_request_wait(const char *call, struct stream *stream, uint64_t id);
int stream_callback(const char *call, struct stream *stream, void (*callback)(void *), void *arg);
/* @coll has been initialised. */
int stream_collective(struct stream *stream, const struct coll *coll);

#endif
