// SPDX-License-Identifier: MIT
#include "route/peer.h"

#include <dlfcn.h>

#include "mem/image.h"
#include "mem/statics.h"
#include "mem/window.h"

/* Whether payloads must take the ring */
static bool is_far(const struct job *job, int pe)
{
	return job->reach != REACH_ALL && pe != job->rank &&
	       locality_reach(&job->shared->locality, &record_of(job, pe)->locality) > job->reach;
}

void peer_init(struct peer *peer, const struct job *job, int pe)
{
	*peer = (struct peer){ .bell = &record_of(job, pe)->bell,
			       .pe = pe,
			       .remote = pe_is_remote(job, pe) };
	peer->far = !peer->remote && is_far(job, pe);
	for (int i = 0; i < DIRECT_SEGMENTS && i < job->user_segments && !peer->remote; i++) {
		peer->direct[i].start = job->segments[i].start;
		peer->direct[i].base = job->segments[i].bases[pe];
		peer->direct[i].limit =
			peer->direct[i].base && !peer->far ? job->segments[i].size : 0;
	}
}

static char *stand_in(const struct job *job, int pe, uint64_t offset)
{
	const struct segment *segment = &job->segments[segment_of(offset)];

	if (pe_is_remote(job, pe) && (segment->everywhere || statics_same_program(job, pe)))
		return segment->start;
	return NULL;
}

char *peer_find(const struct job *job, int pe, const void *address, size_t bytes,
		enum access access)
{
	uint64_t offset = symmetric_offset(job, address, bytes);
	char *base;

	if (offset != OFFSET_NONE) {
		base = job->segments[segment_of(offset)].bases[pe] ?: stand_in(job, pe, offset);
		return base ? base + offset_within(offset) : NULL;
	}
	/* One executable has the same constants everywhere, so ours will do. */
	if (access == READING && image_is_constant(address, bytes) && statics_same_program(job, pe))
		return (char *)address;
	return NULL;
}

static bool on_our_stack(const void *address)
{
	pthread_attr_t attributes;
	void *stack = NULL;
	size_t size = 0;

	if (!pthread_getattr_np(pthread_self(), &attributes)) {
		pthread_attr_getstack(&attributes, &stack, &size);
		pthread_attr_destroy(&attributes);
	}
	return (uintptr_t)address - (uintptr_t)stack < size;
}

static int fail_asymmetric(struct job *job, const char *call, const void *address)
{
	const char *where = "in private memory", *library = "";
	Dl_info info;

	if (!address)
		return job_fail(job, call, "address NULL is not symmetric; did shmem_malloc fail?");
	if (on_our_stack(address)) {
		where = "on the stack";
	} else if ((uintptr_t)address - (uintptr_t)job->window->all <
		   heap_size(job) * local_size(job)) {
		where = "a pointer from shmem_ptr";
	} else if (job->statics && dladdr(address, &info)) {
		where = "in the shared library ";
		library = info.dli_fname;
	}
	return job_fail(job, call, "address %p is not symmetric: it is %s%s; use shmem_malloc%s",
			address, where, library,
			job->statics ? ", or a global or static of the executable" : "");
}

static COLD int fail_unreachable(struct job *job, const char *call, int pe, const void *address,
				 size_t bytes, enum access access)
{
	uint64_t start = symmetric_offset(job, address, 1);
	bool constant = image_is_constant(address, 1);
	bool in_heap = start != OFFSET_NONE && job->segments[segment_of(start)].kind == MEMORY_HEAP;

	if (start == OFFSET_NONE && !constant)
		return fail_asymmetric(job, call, address);
	if (constant && access == WRITING)
		return job_fail(job, call, "address %p is a constant, and cannot be written",
				address);
	if (!in_heap && statics_obstacle(job, pe))
		return job_fail(
			job, call,
			"address %p is a global or static, and those of PE %d are not symmetric: %s; use shmem_malloc",
			address, pe, statics_obstacle(job, pe));
	if (bytes == SIZE_MAX)
		return job_fail(job, call,
				"the length at address %p overflows; is a count negative?",
				address);
	return job_fail(job, call, "%zu bytes at address %p run past the end of %s", bytes, address,
			in_heap ? "the symmetric heap" : "the program's static data");
}

char *peer_check(struct job *job, const char *call, int pe, const void *address, size_t bytes,
		 enum access access)
{
	char *there = peer_find(job, pe, address, bytes, access);

	if (unlikely(!there))
		fail_unreachable(job, call, pe, address, bytes, access);
	return there;
}

void peer_wake(const struct job *job, struct bell *bell, const void *address)
{
	bell_ring_for(bell, symmetric_offset(job, address, 1));
}

void peer_wake_direct(const struct peer *peer, const char *there)
{
	for (int number = 0; number < DIRECT_SEGMENTS; number++) {
		size_t within = (uintptr_t)there - (uintptr_t)peer->direct[number].base;

		if (within < peer->direct[number].limit)
			bell_ring_for(peer->bell, OFFSET_OF_SEGMENT(number) + within);
	}
}
