/* SPDX-License-Identifier: MIT */
/* How to reach another PE's memory with loads and stores. */
#ifndef SHMEMDEV_ROUTE_PEER_H
#define SHMEMDEV_ROUTE_PEER_H

#include "job/job.h"

/* The heap and the first range of statics have a direct path. Further segments are rare. */
#define DIRECT_SEGMENTS 2

/* One cache line, with all that the direct path needs */
struct peer {
	_Alignas(64) struct {
		char *start; /* our own copy of the segment */
		size_t limit; /* its size, or 0 to close the path */
		char *base; /* the peer's copy */
	} direct[DIRECT_SEGMENTS];
	struct bell *bell;
	int pe; /* its number in the world */
	bool far; /* payloads must take the ring */
	bool remote; /* it is on another host, so it has no memory here and its bell wakes nobody */
};

ALWAYS_INLINE bool peer_reach_in(const struct peer *peer, int segment, const void *address,
				 size_t bytes, char **there)
{
	size_t offset = (uintptr_t)address - (uintptr_t)peer->direct[segment].start;

	if (!range_admits(offset, bytes, peer->direct[segment].limit))
		return false;
	*there = peer->direct[segment].base + offset;
	return true;
}

/* The whole fast path: one range check for the heap, and a second for statics. */
ALWAYS_INLINE bool peer_reach(const struct peer *peer, const void *address, size_t bytes,
			      char **there)
{
	return peer_reach_in(peer, SEGMENT_HEAP, address, bytes, there) ||
	       peer_reach_in(peer, SEGMENT_STATICS, address, bytes, there);
}

void peer_init(struct peer *peer, const struct job *job, int pe);

enum access {
	READING,
	WRITING
};

/*
 * Where PE @pe has a symmetric range, whatever the limits say; NULL if it is out of reach. For a PE
 * of another host, our own copy stands in.
 */
char *peer_find(const struct job *job, int pe, const void *address, size_t bytes,
		enum access access);

/* The same, but a range that is out of reach also fails the job. */
char *peer_check(struct job *job, const char *call, int pe, const void *address, size_t bytes,
		 enum access access);

/* Follows an atomic update of @address, on the PE whose @bell is armed. */
COLD void peer_wake(const struct job *job, struct bell *bell, const void *address);
/* The same, given the address @there that peer_reach() has found */
COLD void peer_wake_direct(const struct peer *peer, const char *there);

#endif
