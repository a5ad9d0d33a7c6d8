// SPDX-License-Identifier: MIT
/*
 * The receiver sends an invitation; the sender puts the data straight into place and answers.
 * Nothing is buffered, so no length is special. A PE empties a partner's mailbox whenever it has
 * any message open with it, so a full one delays messages but cannot block them.
 */
#include "p2p/message.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "coll/move.h"
#include "coll/outcome.h"
#include "job/death.h"
#include "p2p/mailbox.h"
#include "progress/wait.h"

/* The most that a send copies in the call that starts it */
#define PROMPT_BYTES (64 * KIB)

enum stage {
	UNINVITED, /* a send */
	DUE, /* its notice is to be posted */
	INVITING, /* a receive */
	DONE,
};

struct message {
	TAILQ_ENTRY(message) link;
	struct envelope envelope;
	uint64_t name;
	enum stage stage;
	struct notice notice;
};

struct invitation {
	TAILQ_ENTRY(invitation) link;
	struct notice notice;
};

/* Its lists have the oldest first. */
struct partner {
	LIST_ENTRY(partner) link; /* in @busy, while it has messages */
	TAILQ_HEAD(, message) messages;
	TAILQ_HEAD(, invitation) invitations;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct group *carrier;
static struct partner *partners; /* one for each PE, from the first message on */
static LIST_HEAD(, partner) busy;

static const struct peer *peer_of(const struct partner *partner)
{
	return group_peer(carrier, (int)(partner - partners));
}

static void accept_answer(struct partner *partner, const struct notice *answer)
{
	struct message *message;

	TAILQ_FOREACH(message, &partner->messages, link) {
		if (message->stage == INVITING && message->notice.channel == answer->channel) {
			message->stage = DONE;
			return;
		}
	}
}

static void read_mail(const char *call, struct partner *partner)
{
	struct invitation *invitation;
	struct notice notice;

	while (mailbox_take(peer_of(partner), &notice)) {
		if (notice.place == OFFSET_NONE) {
			accept_answer(partner, &notice);
			continue;
		}
		invitation = self_alloc(call, 1, sizeof(*invitation));
		invitation->notice = notice;
		TAILQ_INSERT_TAIL(&partner->invitations, invitation, link);
	}
}

static void deliver(const struct envelope *send, const struct notice *invitation)
{
	struct coll coll;

	if (invitation->bytes != send->bytes)
		self_fail(send->call, "it sends %zu bytes to PE %d, which receives %zu",
			  send->bytes, send->pe, (size_t)invitation->bytes);
	coll_begin(&coll, send->call, carrier, COLL_BARRIER, 0, 0);
	move_put(&coll, send->pe, symmetric_address(invitation->place), send->buffer, send->bytes);
}

static void try_send(struct partner *partner, struct message *message)
{
	struct invitation *invitation;

	TAILQ_FOREACH(invitation, &partner->invitations, link) {
		if (invitation->notice.channel != message->notice.channel)
			continue;
		deliver(&message->envelope, &invitation->notice);
		message->stage = DUE;
		TAILQ_REMOVE(&partner->invitations, invitation, link);
		free(invitation);
		return;
	}
}

static void retire(struct partner *partner, struct message *message)
{
	if (message->stage != DONE)
		outcome_record(message->envelope.call, message->name, SHMEMX_ERR_PE_FAILED);
	TAILQ_REMOVE(&partner->messages, message, link);
	if (TAILQ_EMPTY(&partner->messages))
		LIST_REMOVE(partner, link);
	free(message);
}

/* A recovery gives every team new channels, on which no notice from before it can match. */
static uint64_t channel_of(const struct envelope *envelope)
{
	return load_relaxed(&self.shared->rounds) << 40 ^ envelope->team;
}

/* No message may overtake another: once one is held back, so are all behind it. */
static void advance(struct partner *partner, size_t most)
{
	struct message *message = TAILQ_FIRST(&partner->messages), *next;
	/* Before the mail is read, which then holds all that a lost partner has delivered. */
	bool lost = self.survives && pe_is_lost(peer_of(partner)->pe);
	bool may_send = !lost, may_post = true;

	read_mail(message->envelope.call, partner);
	for (; message; message = next) {
		next = TAILQ_NEXT(message, link);
		if (message->notice.channel != channel_of(&message->envelope)) {
			retire(partner, message);
			continue;
		}
		if (message->stage == UNINVITED)
			may_send = may_send && message->envelope.bytes <= most;
		if (message->stage == UNINVITED && may_send)
			try_send(partner, message);
		if (message->stage == DUE)
			may_post = may_post && mailbox_post(peer_of(partner), &message->notice);
		if (message->stage == DUE && may_post)
			message->stage = message->envelope.sending ? DONE : INVITING;
		if (message->stage == DONE || lost)
			retire(partner, message);
	}
}

static void advance_all(void)
{
	for (struct partner *partner = LIST_FIRST(&busy), *next; partner; partner = next) {
		next = LIST_NEXT(partner, link);
		advance(partner, SIZE_MAX);
	}
}

static struct partner *partner_for(const char *call, int pe)
{
	if (!partners) {
		partners = self_alloc(call, (size_t)self.npes, sizeof(*partners));
		for (int i = 0; i < self.npes; i++) {
			TAILQ_INIT(&partners[i].messages);
			TAILQ_INIT(&partners[i].invitations);
		}
	}
	return &partners[pe];
}

uint64_t message_start(const struct envelope *envelope)
{
	uint64_t name = name_make(NAME_MESSAGE | (uint64_t)envelope->pe << NAME_SERIAL_BITS);
	struct message *message = self_alloc(envelope->call, 1, sizeof(*message));
	struct partner *partner;

	message->envelope = *envelope;
	message->name = name;
	message->stage = envelope->sending ? UNINVITED : DUE;
	message->notice = (struct notice){ channel_of(envelope), OFFSET_NONE, envelope->bytes };
	if (!envelope->sending)
		message->notice.place =
			require_symmetric(envelope->call, envelope->buffer, envelope->bytes);
	pthread_mutex_lock(&lock);
	partner = partner_for(envelope->call, envelope->pe);
	if (TAILQ_EMPTY(&partner->messages))
		LIST_INSERT_HEAD(&busy, partner, link);
	TAILQ_INSERT_TAIL(&partner->messages, message, link);
	advance(partner, PROMPT_BYTES);
	pthread_mutex_unlock(&lock);
	return name;
}

bool messages_poll(void)
{
	bool left;

	if (pthread_mutex_trylock(&lock))
		return true;
	advance_all();
	left = !LIST_EMPTY(&busy);
	pthread_mutex_unlock(&lock);
	return left;
}

void messages_abandon(void)
{
	pthread_mutex_lock(&lock);
	advance_all();
	pthread_mutex_unlock(&lock);
}

/* Advances all, and drops the lock. If @name is then unfinished, gives its envelope. */
static bool look_for(uint64_t name, struct envelope *envelope)
{
	uint64_t pe = (name & ~NAME_MESSAGE) >> NAME_SERIAL_BITS;
	const struct message *message = NULL;

	advance_all();
	if (partners && pe < (uint64_t)self.npes)
		message = TAILQ_FIRST(&partners[pe].messages);
	while (message && message->name != name)
		message = TAILQ_NEXT(message, link);
	if (message)
		*envelope = message->envelope;
	pthread_mutex_unlock(&lock);
	return message;
}

bool message_test(uint64_t name)
{
	struct envelope envelope;

	return !pthread_mutex_trylock(&lock) && !look_for(name, &envelope);
}

/* To the hang report it is a collective at which the partner has not arrived. */
static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct envelope *envelope = subject;

	record->object = hash_mix(hash_mix(NAME_MESSAGE, (uint64_t)self.rank), envelope->team);
	record->members[envelope->pe / 64] = 1ULL << (envelope->pe % 64);
	append(record->detail, sizeof(record->detail), " for PE %d to %s %zu bytes", envelope->pe,
	       envelope->sending ? "receive" : "send", envelope->bytes);
}

void message_wait(const char *call, uint64_t name)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_COLLECTIVE, WAIT_YIELD, describe,
					       coll_watch };
	struct envelope envelope = { 0 };
	struct waiter waiter;

	wait_begin(&waiter, &kind, call, NULL, &envelope);
	while (pthread_mutex_lock(&lock), look_for(name, &envelope))
		wait_pause(&waiter);
	wait_end(&waiter);
}

void messages_open(struct group *world)
{
	carrier = world;
}

/* The name of an unfinished message, or 0 */
static uint64_t any_open(void)
{
	uint64_t name;

	pthread_mutex_lock(&lock);
	name = LIST_EMPTY(&busy) ? 0 : TAILQ_FIRST(&LIST_FIRST(&busy)->messages)->name;
	pthread_mutex_unlock(&lock);
	return name;
}

void messages_drain(const char *call)
{
	uint64_t name;

	while ((name = any_open()))
		message_wait(call, name);
}

void messages_close(void)
{
	for (int pe = 0; partners && pe < self.npes; pe++) {
		struct invitation *invitation = TAILQ_FIRST(&partners[pe].invitations), *next;

		for (; invitation; invitation = next) {
			next = TAILQ_NEXT(invitation, link);
			free(invitation);
		}
	}
	free(partners);
	partners = NULL;
}
