// SPDX-License-Identifier: MIT
/* The host's puts, gets, atomics and waits on a GPU space. The driver carries them out. */
#include "gpu/space.h"
#include "p2p/watch.h"
#include "progress/wait.h"
#include "route/route.h"

/* Where @pe has the @bytes at @address; NULL after an error. The driver finds unmapped ranges. */
static char *locate(struct gpu_space *space, const char *call, int pe, const void *address,
		    size_t bytes)
{
	size_t offset = (uintptr_t)address - (uintptr_t)gpu_base(space, space->view.me);

	if (offset < space->view.stride && bytes <= space->view.stride - offset)
		return gpu_base(space, pe) + offset;
	gpu_fail(space, call, "the %zu bytes at address %p are not in the GPU space", bytes,
		 address);
	return NULL;
}

static char *locate_word(struct gpu_space *space, const char *call, int pe, const void *word,
			 size_t bytes)
{
	if ((uintptr_t)word % bytes == 0)
		return locate(space, call, pe, word, bytes);
	gpu_fail(space, call, "the word at %p is not aligned to %zu bytes", word, bytes);
	return NULL;
}

static int check(struct gpu_space *space, const char *call, const void *address, int err)
{
	return err ? gpu_fail(space, call, "%s cannot reach address %p: %s; is it allocated?",
			      space->view.gpu, address, space->ops->words(err)) :
		     0;
}

int gpu_copy(struct gpu_space *space, const char *call, const void *address,
	     const struct gpu_copy *copy)
{
	return check(space, call, address, space->ops->copy(space->gpu, copy));
}

/* Unlike a swap, it needs no atomics between the GPUs. */
static bool is_store(const struct op *op)
{
	return op->kind == OP_SWAP && !op->fetching;
}

static int resolve_atomic(struct gpu_space *space, int pe, struct op *op, struct gpu_work *work)
{
	work->atomic = op;
	work->word = locate_word(space, op->call, pe, op->dest, op->bytes);
	if (!work->word)
		return JOB_FAILED;
	if (op->bytes < 4 || (op->kind != OP_FETCH && !is_store(op) && !space->view.has_atomics))
		return gpu_fail(space, op->call,
				"these GPUs cannot update the word at %p atomically", op->dest);
	return 0;
}

static int resolve_transfer(struct gpu_space *space, int pe, const struct op *op,
			    struct gpu_work *work)
{
	struct strides strides = op->strides ? *op->strides : (struct strides){ .blocks = 1 };
	bool put = op->kind == OP_PUT;
	const char *remote = put ? op->dest : op->source;
	size_t lead, span;
	char *there;

	if (!op->bytes || !strides.blocks)
		return 0;
	span = strided_span(op->bytes, strides.blocks, put ? strides.dest : strides.source, &lead);
	there = locate(space, op->call, pe, (char *)((uintptr_t)remote - lead), span);
	if (!there)
		return JOB_FAILED;
	work->copy = (struct gpu_copy){ put ? there + lead : op->dest,
					put ? op->source : there + lead,
					op->bytes,
					strides.blocks,
					strides.dest,
					strides.source };
	if (!work->copy.dest || !work->copy.source)
		return gpu_fail(space, op->call, "the local buffer is NULL");
	if (work->copy.dest == work->copy.source && strides.dest == strides.source)
		work->copy.bytes = 0;
	return 0;
}

static int update(struct gpu_space *space, struct op *op, char *word)
{
	uint64_t old = 0;

	if (check(space, op->call, op->dest,
		  space->ops->atomic(space->gpu, is_store(op) ? OP_PUT : op->kind, word, op->bytes,
				     op->operand, op->cond, &old)))
		return JOB_FAILED;
	op->result = op->fetching ? old : 0;
	return 0;
}

int gpu_apply(struct job *job, int pe, struct op *op)
{
	struct gpu_work work = { op->call, op->kind == OP_PUT };
	bool moves = op->kind == OP_PUT || op->kind == OP_GET;
	struct op *atomic = moves ? op->signal : op;
	struct gpu_space *space = job->gpu;

	if (job_error(job) || (moves && resolve_transfer(space, pe, op, &work)) ||
	    (atomic && resolve_atomic(space, pe, atomic, &work)))
		return JOB_FAILED;
	if (pe_is_remote(job, pe))
		return gpu_apply_remotely(space, pe, &work);
	if (work.copy.bytes &&
	    gpu_copy(space, op->call, work.is_put ? op->dest : op->source, &work.copy))
		return JOB_FAILED;
	return atomic ? update(space, atomic, work.word) : 0;
}

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	describe_wait(record, " for the signal at %p, in GPU memory", subject);
}

int gpu_wait_until(struct gpu_space *space, const char *call, const uint64_t *signal, int cmp,
		   uint64_t value, int pe, uint64_t deadline)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_MEMORY, WAIT_YIELD, describe,
					       .polled = true };
	struct op look = { OP_FETCH, call, (void *)signal, .bytes = sizeof(*signal),
			   .fetching = true };
	struct waiter waiter;
	int err = 0;

	if (cmp < SHMEM_CMP_LT || cmp > SHMEM_CMP_GE)
		return gpu_fail(space, call, "%d is not one of the SHMEM_CMP_ constants", cmp);
	wait_begin(&waiter, space->voice, &kind, call, NULL, signal);
	waiter.spins = 0; /* each look is a kernel */
	while (!err) {
		bool has_gone = pe >= 0 && departure_of(space->job, pe);

		err = gpu_apply(space->job, space->view.me, &look);
		if (err || watch_holds(look.result, cmp, value, sizeof(*signal)))
			break;
		err = has_gone ? job_fail_without(space->job, call, pe) :
				 wait_pause_until(&waiter, deadline);
	}
	wait_end(&waiter);
	return err;
}
