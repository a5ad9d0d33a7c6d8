/* SPDX-License-Identifier: MIT */
/*
 * The network's inside. A link is our traffic with one PE: a queue of send requests, numbered from
 * 1. Each is a message for the target's CPU to carry out, which holds active messages or one
 * bulk transfer; or, with an RDMA device, a one-sided copy.
 *
 *	origin                                            target
 *	  1  message: put, put, add  ------------------>   serves them
 *	  2  message: get; "asking"  ------------------>   serves it
 *	                             <------------------   reply: "up to 2", with the get's data
 *	  3  copy, which starts now  ==================>   memory
 *
 * A message is complete when the target says that it has served it, which every message of the
 * target's does in passing. Replies cost it time, so it sends one only when a message asks: for a
 * result, for a quiet, or to free our buffers. A copy is complete when the wire says so. The network
 * keeps messages in order, but orders neither kind against the other, so a send request starts only
 * once those of the other kind before it are complete.
 *
 * A link breaks when its peer is blamed, and then starts and serves nothing more. Once the job counts
 * that peer as gone, the link is lost: its requests complete with an error, now and from then on.
 *
 * net->lock guards all of this and the wire. It is never held across a wait.
 */
#ifndef SHMEMDEV_LINK_H
#define SHMEMDEV_LINK_H

#include "net/net.h"
#include "net/protocol.h"
#include "plugin/wire.h"
#include "progress/request.h"

struct send_request {
	struct wire_copy copy; /* first, as an event names it; of no bytes in a message */
	struct send_request *next;
	struct link *link;
	uint64_t serial;
	bool fenced, copied;
	size_t used, results; /* bytes of @ams or of a bulk put, and of the reply */
	void *local; /* NULL, or the caller's buffer of a bulk transfer */
	struct message head;
	struct bulk bulk;
	char ams[MESSAGE_BYTES];
};

/* What a quiet on one context must wait for on one link */
struct debt {
	struct debt *next;
	const struct ctx *ctx;
	uint64_t serial;
};

/* The lists that a link can be on */
enum link_list {
	LINKS_ALL,
	LINKS_STIRRED, /* link_tend() has something to do */
	LINKS_OWED, /* they have debts */
	LINK_LISTS
};

struct link {
	struct net *net;
	int pe;
	struct endpoint *endpoint;
	struct link *next[LINK_LISTS];
	bool listed[LINK_LISTS];

	/* What we ask. The numbers are serials of send requests. */
	struct send_request *oldest, *unstarted, *newest;
	struct queue *queue; /* counts them */
	uint64_t asked; /* up to here, sends will be done without more ado */
	uint64_t owed; /* the last whose loss matters to the program */
	uint64_t lent; /* the last bulk put, whose buffer is in use until it starts */
	struct debt *debts;
	uint64_t sent; /* the last message */
	bool quieted; /* a quiet followed the last operation, and so may well follow the next */
	uint64_t fences; /* net->fences at the last copy */
	enum {
		COPIES_UNKNOWN,
		COPIES_REAL,
		COPIES_NONE
	} copies;
	struct key_table *keys;
	uint64_t abandoned; /* up to here, nobody waits for results any more */

	/* What we are asked */
	uint64_t served;
	char *reply;
	size_t reply_bytes, reply_room;
	bool reply_due;

	/* See health.c */
	bool broken;
	uint64_t done_before, silence;
	uint64_t verdict_at; /* 0 unless the PE is blamed, and has yet to be given up */

	/* See remote_status.c */
	struct status_copy *status;
	struct shmemdev_status_wait *waits;
};

struct net {
	pthread_mutex_t lock;
	struct job *job;
	const struct wire_ops *ops;
	struct wire *wire;
	struct wire_events events;
	const char *addresses;
	size_t address_bytes;
	struct link **links; /* for each PE; NULL until it is used */
	struct link *lists[LINK_LISTS];
	uint64_t fences; /* counted without the lock */
	struct send_request *spares;
	int spare_count;
	struct key_table *keys; /* of our own memory */
	struct quorum *quorum; /* or NULL */
	bool closing; /* no message is served any more */

	struct driver {
		pthread_t thread;
		bool started, stopping;
		uint64_t polls; /* by the program's threads */
		uint32_t sleepers; /* those asleep in a wait */
		/* Under the lock */
		unsigned int misses; /* polls of the program's since one found work */
		bool asleep; /* on the wire's descriptor */
		bool holding; /* a message is being filled */
	} driver;

	struct health {
		enum {
			HEALTH_OPEN,
			HEALTH_PARTING, /* in the last barrier, which others may have left */
			HEALTH_CLOSED
		} stage;
		uint64_t next_round;
		uint64_t verdict_at; /* the first of the links', or UINT64_MAX */
		int lost; /* the PE that it is for */
		char why[256];
	} health;

	pthread_mutex_t status_lock; /* for remote_status.c; taken before @lock */
};

/* Unless said otherwise, what follows needs the lock. NULL and false follow an error of the job. */

static inline uint64_t link_issued(const struct link *link)
{
	return queue_posted(link->queue);
}

/* It needs no lock. */
static inline uint64_t link_done(const struct link *link)
{
	return queue_done(link->queue);
}

static inline bool link_is_lending(const struct link *link)
{
	return link->unstarted && link->unstarted->serial <= link->lent;
}

/* Whether the job can go on without a lost PE. It then has a quorum. */
static inline bool outlives_peers(const struct job *job)
{
	return job->comm || job->survives;
}

struct link *link_to(struct net *net, int pe);
void link_list(struct link *link, enum link_list list);
void links_close(struct net *net);

/* These queue, and link_tend() starts. @result is where the active message's result goes. */
bool link_am(struct link *link, const struct active_message *am, const void *data, void *result);
bool link_bulk(struct link *link, bool put, uint64_t offset, void *local, size_t bytes);
bool link_copy(struct link *link, const struct wire_copy *copy);
/* Whether link_copy() may be used. It connects, to find out. */
bool link_is_one_sided(struct link *link);
/* Sees to it that the send request @serial will complete. */
void link_ask(struct link *link, uint64_t serial);
/* Breaks the link, and drops its connection: the peer can then copy to our memory no more. */
void link_disconnect(struct link *link);
/* What has been issued is to touch no local buffer any more. */
void link_abandon(struct link *link);
/* The same for one active message's @result */
void link_disown(struct link *link, const void *result);

/* Sends the reply that is due, and starts what may start. Not for use within an event. */
void link_tend(struct link *link);
void links_tend_stirred(struct net *net);

/* Sends @results as the reply to all that has been served, also within an event. */
void link_reply(struct link *link, const void *results, size_t bytes);
void link_send_due_reply(struct link *link);

/* Drops the lock meanwhile. Returns 0, SHMEMX_ERR_TIMEOUT, SHMEMX_ERR_PE_FAILED or JOB_FAILED. */
int link_wait_until(const char *call, struct link *link, uint64_t serial, uint64_t deadline);

static inline int link_wait(const char *call, struct link *link, uint64_t serial)
{
	return link_wait_until(call, link, serial, SHMEMX_NO_DEADLINE);
}

/* Events of the wire */
void link_take_reply(struct link *link, uint64_t serial, const char *results, size_t bytes);
void link_copied(struct wire_copy *copy);
void serve_message(const struct wire_message *message, struct wire_events *events);

/* In quiet.c: the next quiet on @ctx is to wait for all that the link has been given so far. */
bool quiet_owe(struct link *link, const struct ctx *ctx);

/* In driver.c. The first two, and the job's network operations, take the lock themselves. */
int driver_open(struct net *net, const char *call);
void driver_close(struct net *net);
bool driver_poll(struct job *job);
void driver_doze(struct job *job, bool asleep);
/* Starts a link's send requests within a moment. */
void driver_hold(struct link *link);
/* Has the network's thread look at the links again. */
void driver_rouse(struct net *net);

/* In health.c. Stops using @pe, which shortly fails the job, or counts as a departure. */
void health_blame(struct net *net, int pe, const char *why);
void health_blame_silence(struct link *link);
/* SHMEMDEV_HOST_TIMEOUT, and how often to probe. They need no lock. */
uint64_t health_timeout(const struct job *job);
uint64_t health_period(const struct job *job);
/* Decides what follows when @call needs a PE that has gone, and returns its error. Without the lock */
int health_judge(struct job *job, const char *call, int pe);
/* Whether health_check() has become due before @deadline */
bool health_is_alarmed(struct net *net, uint64_t deadline);
/* For the network's thread, without the lock. Returns when to call it again. */
uint64_t health_check(struct net *net, uint64_t now);

/* In agent.c and ballot.c. The last two return false for a message that makes no sense. */
int quorum_open(struct net *net, const char *call);
void quorum_close(struct net *net);
bool quorum_serve_entry(struct net *net, const struct active_message *am, const void *data);
bool ballot_serve(struct link *link, const void *motion, struct answer *answer);

/* In keys.c. Fills in @offer for our chunk at @offset. False if there is no such chunk. */
bool keys_offer(struct net *net, uint64_t offset, struct key_offer *offer);
/*
 * Cuts @copy down to the chunk at @offset, and sets its key and remote address. False if the peer
 * offers none. It may have to ask, and then drops the lock while it waits.
 */
bool keys_aim(const char *call, struct link *link, uint64_t offset, struct wire_copy *copy);
void keys_close(struct net *net);

/* In remote_status.c: more of the job's network operations, without the lock */
void remote_status_read(struct job *job, void (*read)(const struct jobfile *, void *), void *arg);
void remote_status_announce_end(struct job *job, enum shmemdev_end_kind kind, int status);
void remote_status_announce_departure(struct job *job, int pe, enum departure how);
void remote_status_read_clock(struct job *job, int pe, struct clock_reading *reading);

#endif
