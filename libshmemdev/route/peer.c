// SPDX-License-Identifier: MIT
#include "route/peer.h"

#include <dlfcn.h>
#include <pthread.h>

#include "job/self.h"
#include "mem/statics.h"
#include "route/policy.h"

static char *heap_of(int pe)
{
	return pe == self.rank || pe_is_remote(pe) ? window.heap : window_heap_of(pe);
}

void peer_init(struct peer *peer, int pe, int sync_slot)
{
	bool far = policy_is_far(pe);
	const char *why;

	if (pe_is_remote(pe)) {
		*peer = (struct peer){ .bell = &self.job.head->pe[pe].bell,
				       .pe = pe,
				       .remote = true,
				       .slot = (uint16_t)sync_slot };
		return;
	}
	*peer = (struct peer){
		.heap = heap_of(pe),
		.heap_limit = far ? 0 : window.heap_size,
		.statics = statics_of(pe, &why),
		.bell = &self.job.head->pe[pe].bell,
		.sync = window_sync_block(pe, sync_slot),
		.pe = pe,
		.far = far,
		.slot = (uint16_t)sync_slot,
	};
	/* Further segments are rare, and take the slow path. */
	peer->statics_limit = peer->statics && !far ? image.segment[0].size : 0;
}

static char *find(int pe, const void *address, size_t bytes, enum access access)
{
	uint64_t offset = symmetric_offset(address, bytes);
	const char *why;
	char *statics;

	if (offset < OFFSET_STATICS)
		return heap_of(pe) + offset;
	if (offset != OFFSET_NONE) {
		statics = statics_of(pe, &why);
		return statics ? statics + (offset - OFFSET_STATICS) : NULL;
	}
	/* One executable has the same constants everywhere, so ours will do. */
	if (access == READING && image_is_constant(address, bytes) && statics_same_program(pe))
		return (char *)address;
	return NULL;
}

char *peer_find(int pe, const void *address, size_t bytes, enum access access)
{
	return pe_is_remote(pe) ? NULL : find(pe, address, bytes, access);
}

bool peer_has(int pe, const void *address, size_t bytes, enum access access)
{
	return find(pe, address, bytes, access);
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

static NORETURN void fail_asymmetric(const char *call, const void *address)
{
	static const char remedy[] = "use shmem_malloc, or a global or static of the executable";
	const char *place = "in private memory", *library = "";
	Dl_info info;

	if (!address)
		self_fail(call, "address NULL is not symmetric; did shmem_malloc fail?");
	if (on_our_stack(address)) {
		place = "on the stack";
	} else if ((uintptr_t)address - (uintptr_t)window.all <
		   window.heap_size * (size_t)host_around(self.rank).local_size) {
		place = "a pointer from shmem_ptr";
	} else if (dladdr(address, &info)) {
		place = "in the shared library ";
		library = info.dli_fname;
	}
	self_fail(call, "address %p is not symmetric: it is %s%s; %s", address, place, library,
		  remedy);
}

static NORETURN COLD void fail_unreachable(const char *call, int pe, const void *address,
					   size_t bytes, enum access access)
{
	uint64_t start = symmetric_offset(address, 1);
	bool constant = image_is_constant(address, 1);
	const char *why;

	if (start == OFFSET_NONE && !constant)
		fail_asymmetric(call, address);
	if (constant && access == WRITING)
		self_fail(call, "address %p is a constant, and cannot be written", address);
	if (start >= OFFSET_STATICS && !statics_of(pe, &why))
		self_fail(
			call,
			"address %p is a global or static, and those of PE %d are not symmetric: %s; use shmem_malloc",
			address, pe, why);
	if (bytes == SIZE_MAX)
		self_fail(call, "the length at address %p overflows; is a count negative?",
			  address);
	self_fail(call, "%zu bytes at address %p run past the end of %s", bytes, address,
		  start < OFFSET_STATICS ? "the symmetric heap" : "the program's static data");
}

char *peer_check(const char *call, int pe, const void *address, size_t bytes, enum access access)
{
	char *there = find(pe, address, bytes, access);

	if (unlikely(!there))
		fail_unreachable(call, pe, address, bytes, access);
	return there;
}

char *peer_locate(const char *call, int pe, const void *address, size_t bytes, enum access access)
{
	if (unlikely(pe_is_remote(pe)))
		self_fail(call, "PE %d is on %s, and this call needs memory that the two share", pe,
			  host_name(pe));
	return peer_check(call, pe, address, bytes, access);
}

uint64_t peer_wake(struct bell *bell, const void *address, uint64_t result)
{
	bell_ring_for(bell, symmetric_offset(address, 1));
	return result;
}
