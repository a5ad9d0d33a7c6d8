// SPDX-License-Identifier: MIT
#include "route/offload.h"

#include <pthread.h>
#include <sys/mman.h>

#include "job/self.h"

#define STAGE_BYTES ((size_t)SHMEMDEV_ENGINE_CHUNK)

void offload_copy(struct request *request, const struct transfer *transfer)
{
	const struct strides *strides = &transfer->strides;

	for (ptrdiff_t i = 0; i < (ptrdiff_t)strides->blocks; i++) {
		if (request->count == QUEUE_REQUEST_DESCS - 1)
			queue_submit(request);
		request_add(request, SHMEMDEV_OP_COPY, transfer->dest + i * strides->dest,
			    (uintptr_t)(transfer->source + i * strides->source), transfer->bytes);
	}
}

bool offload_can_signal(const struct op *op)
{
	if (op->kind == OP_PUT ? op->strides || op->signal || !op->source :
				 op->fetching || (op->kind != OP_SWAP && op->kind != OP_ADD))
		return false;
	return (op->bytes == 4 || op->bytes == 8) && (uintptr_t)op->dest % op->bytes == 0;
}

static uint64_t value_of(const struct op *op)
{
	uint64_t wide;
	uint32_t narrow;

	if (op->kind != OP_PUT)
		return op->operand;
	memcpy(op->bytes == 4 ? (void *)&narrow : &wide, op->source, op->bytes);
	return op->bytes == 4 ? narrow : wide;
}

void offload_signal(struct request *request, const struct peer *peer, const struct op *op)
{
	request_add(request, op->kind == OP_ADD ? SHMEMDEV_OP_SIGNAL_ADD : SHMEMDEV_OP_SIGNAL_SET,
		    peer_locate(op->call, peer->pe, op->dest, op->bytes, WRITING), value_of(op),
		    op->bytes);
	request->bell = peer->bell;
	request->offset = symmetric_offset(op->dest, op->bytes);
}

static void stage_piece(struct request *request, char *stage, char *dest, const char *source,
			size_t bytes, bool put)
{
	if (put)
		memcpy(stage, source, bytes);
	request_add(request, SHMEMDEV_OP_COPY, put ? dest : stage,
		    (uintptr_t)(put ? stage : source), bytes);
	queue_wait(request->call, queue_submit(request));
	if (!put)
		memcpy(dest, stage, bytes);
}

void offload_staged(struct request *request, const struct transfer *transfer, bool put)
{
	static pthread_mutex_t stage_lock = PTHREAD_MUTEX_INITIALIZER;
	static char *stage;

	pthread_mutex_lock(&stage_lock);
	if (!stage)
		stage = mmap(NULL, STAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			     -1, 0);
	if (stage == MAP_FAILED)
		self_fail(request->call, "no memory for a staging buffer");
	for (ptrdiff_t i = 0; i < (ptrdiff_t)transfer->strides.blocks; i++)
		for (size_t at = 0; at < transfer->bytes; at += STAGE_BYTES)
			stage_piece(request, stage,
				    transfer->dest + i * transfer->strides.dest + at,
				    transfer->source + i * transfer->strides.source + at,
				    min_u64(transfer->bytes - at, STAGE_BYTES), put);
	pthread_mutex_unlock(&stage_lock);
}
