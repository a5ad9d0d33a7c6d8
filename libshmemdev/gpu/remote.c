// SPDX-License-Identifier: MIT
/*
 * A GPU space across hosts. Data travels in the network's messages, and so passes through host memory
 * at both ends. At the target, the thread that serves the network has the driver do the operation.
 */
#include <stdlib.h>

#include "gpu/space.h"
#include "net/net.h"
#include "progress/request.h"
#include "route/route.h"

/* Of host memory, that one transfer takes at most */
#define STAGE_BYTES MIB

struct trip {
	struct gpu_space *space;
	const char *call;
	int pe;
	uint64_t last; /* the request of all that is issued, or 0 */
};

static int issue(struct trip *trip, struct net_op op, const char *there)
{
	op.pe = trip->pe;
	op.offset = OFFSET_SPACE + (uint64_t)(there - gpu_base(trip->space, trip->pe));
	return net_issue(trip->space->job, trip->call, &op, &trip->last);
}

static int complete(struct trip *trip)
{
	uint64_t id = trip->last;

	trip->last = 0;
	return id ? request_wait(trip->call, id) ?: request_take_status(id) : 0;
}

/* The rows of @part lie side by side in @stage. */
static int put_part(struct trip *trip, struct gpu_copy part, char *stage)
{
	struct gpu_copy pack = part;
	int err;

	pack.dest = stage;
	pack.dest_pitch = (ptrdiff_t)part.bytes;
	err = gpu_copy(trip->space, trip->call, part.source, &pack);
	for (size_t row = 0; !err && row < part.rows; row++)
		err = issue(trip,
			    (struct net_op){ OP_PUT, NET_BLOCK | NET_MORE, .bytes = part.bytes,
					     .local = stage + row * part.bytes },
			    part.dest + (ptrdiff_t)row * part.dest_pitch);
	return err;
}

static int get_part(struct trip *trip, struct gpu_copy part, char *stage)
{
	struct gpu_copy unpack = part;
	int err = 0;

	for (size_t row = 0; !err && row < part.rows; row++)
		err = issue(trip,
			    (struct net_op){ OP_GET, NET_MORE, .bytes = part.bytes,
					     .local = stage + row * part.bytes },
			    part.source + (ptrdiff_t)row * part.source_pitch);
	unpack.source = stage;
	unpack.source_pitch = (ptrdiff_t)part.bytes;
	/* Even after an error, nothing may be left that writes to the stage. */
	return complete(trip) ?: err ?: gpu_copy(trip->space, trip->call, part.dest, &unpack);
}

/* A part is several short rows, or a piece of one long one. */
static int move_parts(struct trip *trip, bool put, const struct gpu_copy *all)
{
	size_t bytes = min_u64(all->bytes, STAGE_BYTES);
	size_t rows = min_u64(all->rows, STAGE_BYTES / bytes);
	char *stage = job_alloc(trip->space->job, trip->call, rows, bytes);
	int err = stage ? 0 : JOB_FAILED;

	for (size_t row = 0; !err && row < all->rows; row += rows) {
		for (size_t at = 0; !err && at < all->bytes; at += bytes) {
			struct gpu_copy part = *all;

			part.dest += (ptrdiff_t)row * all->dest_pitch + (ptrdiff_t)at;
			part.source += (ptrdiff_t)row * all->source_pitch + (ptrdiff_t)at;
			part.bytes = min_u64(bytes, all->bytes - at);
			part.rows = min_u64(rows, all->rows - row);
			err = put ? put_part(trip, part, stage) : get_part(trip, part, stage);
		}
	}
	free(stage);
	return err;
}

int gpu_apply_remotely(struct gpu_space *space, int pe, const struct gpu_work *work)
{
	struct trip trip = { space, work->call, pe };
	struct op *atomic = work->atomic;
	int err = work->copy.bytes ? move_parts(&trip, work->is_put, &work->copy) : 0;

	/* The target serves a link in order, so a signal need not wait for its data. */
	if (!err && atomic)
		err = issue(&trip,
			    (struct net_op){ atomic->kind, NET_BLOCK, .bytes = atomic->bytes,
					     .local = atomic->fetching ? &atomic->result : NULL,
					     .operand = atomic->operand, .cond = atomic->cond },
			    work->word);
	return err ?: complete(&trip);
}

int gpu_serve(struct job *job, int from, const struct space_request *request)
{
	struct gpu_space *space = job->gpu;
	char *ours = (char *)((uintptr_t)gpu_base(space, space->view.me) + request->offset);
	char call[48] = "";
	struct op op = { request->kind, call, ours, .bytes = request->bytes };

	append(call, sizeof(call), "an operation from PE %d", from);
	if (op.kind == OP_PUT) {
		op.source = request->data;
	} else if (op.kind == OP_GET) {
		op.dest = request->result;
		op.source = ours;
	} else {
		op.operand = request->operands[0];
		op.cond = request->operands[1];
		op.fetching = request->result;
	}
	if (gpu_apply(job, space->view.me, &op))
		return JOB_FAILED;
	if (op.fetching)
		memcpy(request->result, &op.result, sizeof(op.result));
	return 0;
}
