/* SPDX-License-Identifier: MIT */
/*
 * What the library asks of a network. The UCX plug-in provides it. A wire takes one call at a time,
 * but wires that share an address may be called at once.
 */
#ifndef SHMEMDEV_WIRE_H
#define SHMEMDEV_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wire; /* this process's place among the holders of one secret */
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
	/* The wire's own, while it is under way */
	struct wire_copy *next;
	void *request;
};

/* Descriptors that UCX takes to start, and for a peer while both sides are connecting */
#define WIRE_DESCRIPTORS 32
#define PEER_DESCRIPTORS 2

/* A message has two parts, so that a long body can leave from where it lies. */
struct wire_message {
	const void *body;
	size_t bytes;
	const void *head;
	size_t head_bytes; /* up to WIRE_HEAD_BYTES */
};

#define WIRE_HEAD_BYTES 48
/* The longest body that TCP carries in one piece. Longer ones cost further copies. */
#define WIRE_BULK_BYTES ((size_t)128 << 10)

struct wire_secret {
	uint64_t words[2];
};

/* It takes as long however much of a guess is right. */
static inline bool is_same_secret(const struct wire_secret *one, const struct wire_secret *other)
{
	return !((one->words[0] ^ other->words[0]) | (one->words[1] ^ other->words[1]));
}

/* In place of a peer: this process cannot be reached any more. */
#define WIRE_ITSELF (-1)

/*
 * Events come from within the calls on their own wire, and may call only connect(), send(), expose()
 * and wake(). Embed this in their state.
 */
struct wire_events {
	void (*message)(const struct wire_message *message, struct wire_events *events);
	void (*copied)(struct wire_copy *copy);
	void (*broken)(int peer, const char *why, struct wire_events *events);
	/* Every message carries it, and one that arrives with another is dropped. */
	struct wire_secret secret;
	/* From its first progress() on, the wire is tended until it closes, and so tends its sharers. */
	bool keeps_watch;
	/* The process is to go on if a peer dies. Sharers get what the first wire has asked for. */
	bool outlives_peers;
};

struct wire_ops {
	const char *version;
	/* Whether fork() has left this copy of the plug-in unusable */
	bool (*is_inherited)(void);
	/* Returns NULL, and the reason in @why, if there is no network to use. */
	struct wire *(*open)(struct wire_events *events, const char **why);
	/* The same, at the address of @other. Either wire may close first. */
	struct wire *(*share)(struct wire *other, struct wire_events *events, const char **why);
	/* Drops all connections. Regions and keys must be gone. */
	void (*close)(struct wire *wire);
	const void *(*address)(struct wire *wire, size_t *bytes);

	/*
	 * A failure is an event, after which all that is asked of the connection is dropped. Within an
	 * event, @address must outlast the call that the event came from.
	 */
	struct endpoint *(*connect)(struct wire *wire, const void *address, int peer);
	/* Messages arrive in order. What cannot leave at once is copied, so the parts are free. */
	void (*send)(struct endpoint *end, const struct wire_message *message);
	/* Whether a device carries out copies on this connection. If not, none may be asked for. */
	bool (*is_one_sided)(struct endpoint *end);
	void (*copy)(struct wire_copy *copy);

	/* Writes what a peer passes to import() at @packed. NULL if the memory cannot be pinned. */
	struct wire_region *(*expose)(struct wire *wire, void *start, size_t bytes, void *packed,
				      size_t room);
	void (*withdraw)(struct wire *wire, struct wire_region *region);
	struct wire_key *(*import)(struct endpoint *end, const void *packed);
	void (*forget)(struct wire *wire, struct wire_key *key);

	/* Returns whether anything happened. */
	bool (*progress)(struct wire *wire);
	/* Returns a descriptor to sleep on until there is more to do, or -1 if there is already. */
	int (*arm)(struct wire *wire);
	void (*wake)(struct wire *wire);
	/* Called until it returns true: all that was sent has then left this process. */
	bool (*flush)(struct wire *wire);
	/* Drops a connection, whose copies and their buffers are then free. Events may come meanwhile. */
	void (*disconnect)(struct endpoint *end);
};

#endif
