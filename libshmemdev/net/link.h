/* SPDX-License-Identifier: MIT */
/*
 * A link is our traffic with one PE: a queue of sends, each a message of orders or a one-sided
 * copy. The network orders neither kind against the other, so a send starts only once those of
 * the other kind before it are done.
 *
 * net.lock guards all of this and the wire. It is never held across a wait.
 */
#ifndef SHMEMDEV_LINK_H
#define SHMEMDEV_LINK_H

#include <pthread.h>

#include "base/bell.h"
#include "net/message.h"
#include "net/net.h"
#include "plugin/wire.h"

struct send_request {
	struct wire_copy copy; /* first, as an event names it; of no bytes in a message */
	struct send_request *next;
	struct link *link;
	uint64_t serial;
	bool fenced, copied;
	size_t used, results; /* bytes of @orders, and of the reply to them */
	struct message head;
	char ams[MESSAGE_BYTES];
};

/* The lists that a link can be on */
enum link_list {
	LINKS_ALL,
	LINKS_STIRRED, /* link_tend() has something to do */
	LINKS_OWED, /* a quiet must wait for them */
	LINK_LISTS
};

struct link {
	int pe;
	struct endpoint *end;
	struct link *next[LINK_LISTS];
	bool listed[LINK_LISTS];

	/* What we ask. The numbers are sends' serials; @done may be read without the lock. */
	struct send_request *oldest, *unstarted, *newest;
	uint64_t issued, done;
	uint64_t asked; /* up to here, sends will be done without more ado */
	uint64_t owed; /* the last that a quiet must wait for */
	uint64_t sent; /* the last message */
	bool quieted; /* a quiet followed the last operation, and so may well follow the next */
	uint64_t fences; /* net.fences at the last copy */
	struct key_table *keys;

	/* What we are asked */
	uint64_t served;
	char *reply;
	size_t reply_bytes;
	bool reply_due;

	/* See health.c */
	bool broken;
	uint64_t done_before, silence;
};

struct net {
	pthread_mutex_t lock;
	const struct wire_ops *ops;
	struct wire *wire;
	struct net_area areas[NET_AREAS];
	char *addresses;
	size_t address_bytes;
	struct link **links; /* for each PE; NULL until it is used */
	struct link *lists[LINK_LISTS];
	uint64_t fences; /* counted without the lock */
	struct bell bell; /* rung when a link's @done moves */
};

extern HIDDEN struct net net;

struct link *link_to(int pe);
void link_list(struct link *link, enum link_list list);
void links_close(void);

/* These queue, and link_tend() starts. @result is where the order's result goes. */
void link_am(struct link *link, const struct active_message *am, const void *data, void *result);
void link_copy(struct link *link, const struct wire_copy *copy);
/* Sees to it that @done will reach @serial. */
void link_ask(struct link *link, uint64_t serial);

/* Sends the reply that is due, and starts what may start. Not for use within an event. */
void link_tend(struct link *link);
void links_tend_stirred(void);

/* Events */
void link_take_reply(struct link *link, uint64_t serial, const char *results, size_t bytes);
void link_copied(struct wire_copy *copy);

/* Called without the lock. */
void link_wait(const char *call, struct link *link, uint64_t serial);
/* Called with it, and drops it meanwhile. */
void link_wait_unlocked(const char *call, struct link *link, uint64_t serial);

static inline bool link_has_done(const struct link *link, uint64_t serial)
{
	/* Pairs with retire(), and so acquires the results. */
	return load_acquire(&link->done) >= serial;
}

#endif
