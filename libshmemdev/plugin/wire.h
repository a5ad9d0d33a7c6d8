/* SPDX-License-Identifier: MIT */
/*
 * What the library asks of a network. The UCX plug-in provides it. Only wake() may be called while
 * another thread is in a call on the same wire.
 */
#ifndef SHMEMDEV_WIRE_H
#define SHMEMDEV_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wire; /* this process's place on the network */
struct endpoint; /* its connection to one peer */
struct wire_region; /* memory of ours that peers may copy to and from */
struct wire_key; /* the right to do so with a region of a peer's */

/* A one-sided transfer. It is done once a put's data is in the peer's memory, or a get's in ours. */
struct wire_copy {
	struct endpoint *end;
	struct wire_key *key;
	void *local;
	uint64_t remote;
	size_t bytes;
	bool put;
};

/* Descriptors that UCX takes to start, and for a peer while both sides are connecting */
#define WIRE_DESCRIPTORS 32
#define PEER_DESCRIPTORS 2

/* In place of a peer: no connection can be made to this process. */
#define WIRE_ITSELF (-1)

/* These come from within the calls below, and may call only expose(). Embed it in their state. */
struct wire_events {
	void (*message)(const void *data, size_t bytes, struct wire_events *events);
	void (*copied)(struct wire_copy *copy);
	void (*broken)(int peer, const char *why, struct wire_events *events);
};

struct wire_ops {
	const char *version;
	/* Returns NULL, and the reason in @why, if there is no network to use. */
	struct wire *(*open)(struct wire_events *events, const char **why);
	/* Drops all connections. Regions and keys must be gone. */
	void (*close)(struct wire *wire);
	const void *(*address)(struct wire *wire, size_t *bytes);

	/* A failure is an event, after which all that is asked of the connection is dropped. */
	struct endpoint *(*connect)(struct wire *wire, const void *address, int peer);
	/* Messages arrive in order. @data must last until it has arrived, or be given to free. */
	void (*send)(struct endpoint *end, void *data, size_t bytes, bool then_free);
	void (*copy)(struct wire_copy *copy);

	/* Writes what a peer passes to import() at @packed. NULL if the memory cannot be pinned. */
	struct wire_region *(*expose)(struct wire *wire, void *start, size_t bytes, void *packed,
				      size_t room);
	void (*withdraw)(struct wire *wire, struct wire_region *region);
	struct wire_key *(*import)(struct endpoint *end, const void *packed);
	void (*forget)(struct wire_key *key);

	/* Returns whether anything happened. */
	bool (*progress)(struct wire *wire);
	/* Returns a descriptor to sleep on until there is more to do, or -1 if there is already. */
	int (*arm)(struct wire *wire);
	void (*wake)(struct wire *wire);
	/* Called until it returns true: all that was sent has then left this process. */
	bool (*flush)(struct wire *wire);
	/* Drops a connection, whose copies then touch no local buffer any more. */
	void (*disconnect)(struct endpoint *end);
};

#endif
