/* SPDX-License-Identifier: MIT */
/* How to reach another PE's memory with loads and stores. */
#ifndef SHMEMDEV_PEER_H
#define SHMEMDEV_PEER_H

#include "base/bell.h"
#include "mem/image.h"
#include "mem/window.h"

/* A limit of zero closes the direct path to that part of the peer. */
struct peer {
	_Alignas(64) char *heap;
	size_t heap_limit;
	char *statics;
	size_t statics_limit;
	struct bell *bell;
	void *sync; /* its block for the team whose table this is */
	int pe; /* its number in the world */
	bool far; /* payloads must take the ring */
	bool remote; /* it is on another host, so it has no memory here and its bell wakes nobody */
	uint16_t slot; /* the number of its sync block */
};

/* Symmetric offsets name an object alike on every PE: the heap's from 0, then these. */
#define OFFSET_STATICS ((uint64_t)1 << 62)
#define OFFSET_SYNC ((uint64_t)1 << 63) /* stands for every sync block and pSync */
#define OFFSET_NONE UINT64_MAX

ALWAYS_INLINE bool range_admits(size_t offset, size_t bytes, size_t limit)
{
	/* Limits are whole pages, so an aligned scalar that starts below one ends below it. */
	if (__builtin_constant_p(bytes) && bytes <= 16)
		return likely(offset < limit);
	return likely(offset < limit) && likely(bytes <= limit - offset);
}

/* The whole fast path: one range check for the heap, and a second for statics. */
ALWAYS_INLINE bool peer_reach(const struct peer *peer, const void *address, size_t bytes,
			      char **there)
{
	size_t offset = (uintptr_t)address - (uintptr_t)window.heap;

	if (range_admits(offset, bytes, peer->heap_limit)) {
		*there = peer->heap + offset;
		return true;
	}
	offset = (uintptr_t)address - (uintptr_t)image.start;
	/* As an integer, since the offset has yet to be checked. */
	*there = (char *)((uintptr_t)peer->statics + offset);
	return range_admits(offset, bytes, peer->statics_limit);
}

void peer_init(struct peer *peer, int pe, int sync_slot);

/* OFFSET_NONE if the range is not symmetric and writable. */
static inline uint64_t symmetric_offset(const void *address, size_t bytes)
{
	size_t offset = (uintptr_t)address - (uintptr_t)window.heap;

	if (range_admits(offset, bytes, window.heap_size))
		return offset;
	if (image_is_writable(address, bytes))
		return OFFSET_STATICS + (uint64_t)((const char *)address - image.start);
	return OFFSET_NONE;
}

static inline char *symmetric_address(uint64_t offset)
{
	return offset < OFFSET_STATICS ? window.heap + offset :
					 image.start + (offset - OFFSET_STATICS);
}

enum access {
	READING,
	WRITING
};

/* Where PE @pe has a symmetric range, whatever the limits say; NULL if it is out of reach. */
char *peer_find(int pe, const void *address, size_t bytes, enum access access);

/* The same, but a range that is out of reach is an error. */
char *peer_locate(const char *call, int pe, const void *address, size_t bytes, enum access access);

/* The same for a PE that may be on another host. Our own copy of the range then stands in. */
char *peer_check(const char *call, int pe, const void *address, size_t bytes, enum access access);
bool peer_has(int pe, const void *address, size_t bytes, enum access access);

/* Follows an atomic update of @address. Returns @result, so that it can be a tail call. */
COLD uint64_t peer_wake(struct bell *bell, const void *address, uint64_t result);

#endif
