// SPDX-License-Identifier: MIT
/*
 * The test driver's copies and kernels. Queued work is done only when its stream is synchronised.
 * It runs no PTX: it knows what the plug-in's one kernel is meant to do.
 */
#include <pthread.h>
#include <string.h>

#include "../../../libshmemdev/base/copy.h"
#include "driver.h"

#define MOST_QUEUED 64

struct work {
	char *dest;
	const char *source; /* NULL to fill with @operand */
	size_t bytes, rows, dest_pitch, source_pitch;
	uint64_t *result; /* if it is an atomic, on @dest */
	uint32_t kind;
	uint64_t operand, cond;
};

struct CUstream_st {
	pthread_mutex_t lock;
	int gpu, count;
	struct work queue[MOST_QUEUED];
};

static char the_module, the_kernel;

static void run(const struct work *work)
{
	if (work->result)
		*work->result = atomic_apply(work->kind == OP_PUT ? OP_SWAP : work->kind,
					     work->dest, work->bytes, work->operand, work->cond);
	else if (!work->source)
		memset(work->dest, (int)work->operand, work->bytes);
	for (size_t row = 0; work->source && row < work->rows; row++)
		memmove(work->dest + row * work->dest_pitch,
			work->source + row * work->source_pitch, work->bytes);
}

static void run_all(CUstream stream)
{
	for (int i = 0; i < stream->count; i++)
		run(&stream->queue[i]);
	stream->count = 0;
}

/* The default stream would wait for the program's kernels, so the library may not use it. */
static CUresult queue(CUstream stream, struct work work)
{
	VALID(stream && stream->gpu == current_gpu() && work.dest && (work.source || !work.rows));
	pthread_mutex_lock(&stream->lock);
	if (stream->count == MOST_QUEUED)
		run_all(stream);
	stream->queue[stream->count++] = work;
	pthread_mutex_unlock(&stream->lock);
	return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned int flags)
{
	IN_CONTEXT();
	VALID(flags == CU_STREAM_NON_BLOCKING);
	*stream = calloc(1, sizeof(**stream));
	REFUSE_UNLESS(*stream, CUDA_ERROR_OUT_OF_MEMORY);
	(*stream)->gpu = current_gpu();
	return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
	VALID(stream);
	pthread_mutex_lock(&stream->lock);
	run_all(stream);
	pthread_mutex_unlock(&stream->lock);
	return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
	VALID(stream && !stream->count);
	free(stream);
	return CUDA_SUCCESS;
}

static struct work copy_of(CUdeviceptr dest, CUdeviceptr source, size_t bytes)
{
	return (struct work){ .dest = reach(dest, bytes, 0),
			      .source = reach(source, bytes, 0),
			      .bytes = bytes,
			      .rows = 1 };
}

CUresult cuMemcpy(CUdeviceptr dest, CUdeviceptr source, size_t bytes)
{
	struct work work;

	IN_CONTEXT();
	work = copy_of(dest, source, bytes);
	VALID(!bytes || (work.dest && work.source));
	if (bytes)
		run(&work);
	return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr dest, CUdeviceptr source, size_t bytes, CUstream stream)
{
	IN_CONTEXT();
	VALID(dest - source >= bytes && source - dest >= bytes);
	return queue(stream, copy_of(dest, source, bytes));
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream)
{
	size_t bytes = copy->WidthInBytes, rows = copy->Height;

	IN_CONTEXT();
	VALID(copy->srcMemoryType == CU_MEMORYTYPE_UNIFIED && !copy->srcXInBytes && !copy->srcY);
	VALID(copy->dstMemoryType == CU_MEMORYTYPE_UNIFIED && !copy->dstXInBytes && !copy->dstY);
	VALID(rows && copy->srcPitch >= bytes && copy->dstPitch >= bytes);
	VALID(copy->srcPitch <= INT32_MAX && copy->dstPitch <= INT32_MAX);
	return queue(stream, (struct work){ .dest = reach(copy->dstDevice,
							  (rows - 1) * copy->dstPitch + bytes, 0),
					    .source = reach(copy->srcDevice,
							    (rows - 1) * copy->srcPitch + bytes, 0),
					    .bytes = bytes,
					    .rows = rows,
					    .dest_pitch = copy->dstPitch,
					    .source_pitch = copy->srcPitch });
}

CUresult cuMemsetD8Async(CUdeviceptr dest, unsigned char value, size_t bytes, CUstream stream)
{
	IN_CONTEXT();
	return queue(
		stream,
		(struct work){ .dest = reach(dest, bytes, 1), .bytes = bytes, .operand = value });
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	IN_CONTEXT();
	VALID(strstr(image, ".entry"));
	*module = (CUmodule)&the_module;
	return CUDA_SUCCESS;
}

/* It can run no cubin. The tests that nvcc builds link against this driver, and then use the real one. */
CUresult cuModuleLoad(CUmodule *module, const char *path)
{
	(void)module;
	(void)path;
	return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleUnload(CUmodule module)
{
	VALID(module == (CUmodule)&the_module);
	return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
	VALID(module == (CUmodule)&the_module);
	REFUSE_UNLESS(!strcmp(name, "apply"), CUDA_ERROR_NOT_FOUND);
	*function = (CUfunction)&the_kernel;
	return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule module,
			      const char *name)
{
	(void)address, (void)bytes, (void)module, (void)name;
	return CUDA_ERROR_NOT_FOUND;
}

/* A module here has one function, which is itself: a flag that says whether it is loaded. */
CUresult cuFuncGetModule(CUmodule *module, CUfunction function)
{
	VALID(function);
	*module = (CUmodule)function;
	return CUDA_SUCCESS;
}

CUresult cuModuleGetFunctionCount(unsigned int *count, CUmodule module)
{
	VALID(module);
	*count = 1;
	return CUDA_SUCCESS;
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned int count, CUmodule module)
{
	VALID(module && count == 1);
	*functions = (CUfunction)module;
	return CUDA_SUCCESS;
}

CUresult cuFuncLoad(CUfunction function)
{
	IN_CONTEXT();
	VALID(function);
	*(bool *)function = true;
	return CUDA_SUCCESS;
}

/* apply(word, result, kind, bytes, operand, cond) */
CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
			unsigned int grid_z, unsigned int block_x, unsigned int block_y,
			unsigned int block_z, unsigned int shared, CUstream stream,
			void **arguments, void **extra)
{
	struct work work = { .kind = *(uint32_t *)arguments[2],
			     .bytes = *(uint32_t *)arguments[3],
			     .operand = *(uint64_t *)arguments[4],
			     .cond = *(uint64_t *)arguments[5] };

	IN_CONTEXT();
	VALID(function == (CUfunction)&the_kernel && !shared && !extra);
	VALID(grid_x * grid_y * grid_z * block_x * block_y * block_z == 1);
	work.dest = reach(*(CUdeviceptr *)arguments[0], work.bytes, 1);
	work.result = (uint64_t *)reach(*(CUdeviceptr *)arguments[1], sizeof(uint64_t), 1);
	VALID(work.result && (work.bytes == 4 || work.bytes == 8));
	VALID((uintptr_t)work.dest % work.bytes == 0);
	VALID(work.kind == OP_PUT || work.kind == OP_FETCH || !setting("TEST_NO_PEER_ATOMICS", 0) ||
	      owner_of(*(CUdeviceptr *)arguments[0]) == current_gpu());
	return queue(stream, work);
}
