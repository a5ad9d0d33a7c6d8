/* SPDX-License-Identifier: MIT */
/*
 * The inside of the UCX plug-in. A worker is UCX's context and worker, with one address. It carries
 * one wire for each secret: that of a unique id, say, and that of the job which starts from the id.
 * A wire's owner takes events only within its own calls, so those that arise in another wire's call
 * wait in its inbox.
 */
#ifndef SHMEMDEV_PLUGIN_UCX_H
#define SHMEMDEV_PLUGIN_UCX_H

#include <pthread.h>
#include <ucp/api/ucp.h>

#include "base/compiler.h"
#include "plugin/wire.h"

struct header {
	struct wire_secret secret;
	char rest[WIRE_HEAD_BYTES];
};

/* A copy of a message that waits to leave, or an event that waits in an inbox */
struct parcel {
	struct parcel *next;
	struct worker *worker; /* while UCX has it */
	struct endpoint *end; /* that has broken, or has done @copy; NULL in a message */
	struct wire_copy *copy;
	ucs_status_t status; /* of the broken connection */
	size_t head_bytes, bytes;
	struct header head;
	char body[];
};

struct parcels {
	struct parcel *first, *last;
};

struct worker {
	pthread_mutex_t lock; /* for all here, its wires and their endpoints; the innermost */
	struct worker *next; /* see ucx_worker.c */
	ucp_context_h context;
	ucp_worker_h handle;
	ucp_address_t *address;
	size_t address_bytes;
	int fd;
	bool has_rdma, is_tcp, outlives_peers;
	unsigned int failed_accepts; /* of the process, when the worker was made */

	struct wire *wires;
	struct wire *caller; /* whose call holds the lock */
	struct wire *watcher; /* NULL, or the only wire that may poll and arm the worker */
	bool progressing;
	bool backed_up; /* some backlog waits for room, or for the end of a progress */
	int parcels_in_ucx; /* that it has yet to send */
	struct parcel *spares; /* with room for WIRE_BULK_BYTES */
	int spare_count;
};

struct wire {
	struct wire *next;
	struct worker *worker;
	struct wire_events *events;
	struct endpoint *ends;
	struct parcels inbox;
	int inbox_fd; /* an eventfd, from the first arm() beside a watcher on; else -1 */
	int undialled; /* how many endpoints have an @address */
	const char *fault; /* NULL, or why it cannot go on */
	bool deaf; /* it has told of WIRE_ITSELF */
};

struct endpoint {
	struct endpoint *next;
	struct wire *wire;
	ucp_ep_h ep;
	void *flush; /* the request, while one is under way */
	struct wire_copy *copies; /* that UCX has */
	int peer;
	bool broken, connecting, unflushed;
	struct parcels backlog; /* waits for the connection, or for room in it */
	size_t too_long; /* a body of this size never leaves at once */
	const void *address; /* until UCX has been given it */
};

/* In ucx_worker.c. Every use of UCX lies between these two. @wire is NULL if there is none yet. */
struct worker *ucx_enter(struct wire *wire);
void ucx_leave(struct worker *const *locked);

/* A declaration, which lasts to the end of its block. */
#define IN_UCX(wire) \
	struct worker *in_ucx __attribute__((cleanup(ucx_leave), unused)) = ucx_enter(wire)

#define MESSAGE_ID 0

bool ucx_is_inherited(void);
/* NULL, and the reason in @why, if there is no network to use */
struct worker *worker_open(ucp_am_recv_callback_t on_message, bool outlives_peers,
			   const char **why);
void worker_close(struct worker *worker);
/* NULL, or why the worker can take no more connections */
const char *worker_deafness(const struct worker *worker);
bool worker_has_rdma_to(const struct worker *worker, ucp_ep_h ep);

/* In ucx.c. The first breaks the connection unless @status is UCS_OK. */
void end_check(struct endpoint *end, ucs_status_t status);
void end_copied(struct wire_copy *copy);

static inline bool end_is_usable(const struct endpoint *end)
{
	return end && !end->broken;
}

/* In ucx_copy.c */
void wire_copy(struct wire_copy *copy);
struct wire_region *wire_expose(struct wire *wire, void *start, size_t bytes, void *packed,
				size_t room);
void wire_withdraw(struct wire *wire, struct wire_region *region);
struct wire_key *wire_import(struct endpoint *end, const void *packed);
void wire_forget(struct wire *wire, struct wire_key *key);

#endif
