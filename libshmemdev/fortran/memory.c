// SPDX-License-Identifier: MIT
/* The symmetric heap. Lengths count words of 32 bits, and an error ends the job only if asked to. */
#include "core/heap.h"
#include "fortran/fortran.h"
#include "mem/allocator.h"
#include "mem/window.h"

#define WORD_BYTES 4

/* The specification fixes these numbers. */
enum {
	MOVED = 1,
	BAD_LENGTH = -1,
	NO_MEMORY = -2,
	OUTSIDE_HEAP = -3,
	ALREADY_FREE = -4,
	INSIDE_BLOCK = -5,
};

/* 0 if a block starts at @address. */
static fint check_block(const struct job *job, const void *address)
{
	size_t offset = (uintptr_t)address - (uintptr_t)heap_start(job);

	if (offset >= heap_size(job))
		return OUTSIDE_HEAP;
	if (allocator_size_of(job->allocator, offset))
		return 0;
	return allocator_covers(job->allocator, offset) ? INSIDE_BLOCK : ALREADY_FREE;
}

/* Returns @code, unless it is an error and the program @aborts. */
static fint outcome(const char *call, fint code, fint aborts, const void *address, fint length)
{
	if (code >= 0 || !aborts)
		return code;
	switch (code) {
	case BAD_LENGTH:
		api_fail(call, "length is %d, and must be greater than 0", length);
	case NO_MEMORY:
		api_fail(call, "there is no memory for %d words of 32 bits", length);
	case OUTSIDE_HEAP:
		api_fail(call, "address %p is not in the symmetric heap", address);
	case ALREADY_FREE:
		api_fail(call, "address %p is free already", address);
	default:
		api_fail(call, "address %p is inside a block, and not its start", address);
	}
}

/* Makes a block if @old is NULL. After an error, @addr is as it was. */
static fint resize(const char *call, void **addr, void *old, fint length)
{
	struct job *job = running_job(call);
	void *block;

	if (length <= 0) {
		/* It must count as an allocation that the other PEs have not met. */
		heap_allocate(job, call, 0, 1, false);
		return BAD_LENGTH;
	}
	block = heap_reallocate(job, call, old, (size_t)length * WORD_BYTES);
	if (!block) {
		api_result(job_error(job));
		return NO_MEMORY;
	}
	*addr = block;
	return old && block != old ? MOVED : 0;
}

/* clang-format off */
FORTRAN(void, shpalloc, (void **addr, const fint *length, fint *errcode, const fint *aborts),
	*errcode = outcome(call, resize(call, addr, NULL, *length), *aborts, NULL, *length))

FORTRAN(void, shpclmove, (void **addr, const fint *length, fint *status, const fint *aborts),
	fint code = check_block(running_job(call), *addr) ?: resize(call, addr, *addr, *length);
	*status = outcome(call, code, *aborts, *addr, *length))

FORTRAN(void, shpdeallc, (void **addr, fint *errcode, const fint *aborts),
	fint code = check_block(running_job(call), *addr) ?:
		    api_result(heap_free(&main_job, call, *addr));
	*errcode = outcome(call, code, *aborts, *addr, 0))
/* clang-format on */
