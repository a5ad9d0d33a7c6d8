/* SPDX-License-Identifier: MIT */
/*
 * What PEs send each other: a head, and in the body a list of active messages, the data of a bulk
 * put, or the results of all that was served since the last reply. Hosts must agree on the byte order.
 */
#ifndef SHMEMDEV_NET_PROTOCOL_H
#define SHMEMDEV_NET_PROTOCOL_H

#include "base/copy.h"
#include "status/jobfile.h"

/* With UCX's own header, a message fits one segment of InfiniBand. */
#define MESSAGE_BYTES 8000

enum message_kind {
	MESSAGE_ACTIVE,
	MESSAGE_ASKING, /* the same, and it wants a reply */
	MESSAGE_REPLY,
};

struct message {
	uint32_t from, kind;
	uint64_t serial; /* of this message, or of the last that a reply covers */
	/* The low bits of two more serials */
	uint32_t previous; /* of the message before it, as UCX's interface promises no order */
	uint32_t served; /* of the receiver's last message that the sender has served */
};

/* In the head, after the above: a put or get that is too long for an active message. */
struct bulk {
	uint64_t offset;
	uint64_t wanted; /* the bytes of a get; 0 in a put */
};

/* Besides those of enum op_kind */
enum {
	AM_MERGE = OP_XOR + 1,
	AM_KEY, /* the result is a struct key_offer for the chunk at the offset */
	AM_STATUS, /* the result is a struct status_copy */
	AM_WAIT, /* the result is the further wait record whose number is the offset */
	AM_END, /* the data is a struct job_end */
	AM_DEPARTURE, /* of the PE whose number is the offset; the width is an enum departure */
	AM_MOTION, /* the data is a struct motion, and the result a struct answer */
	AM_ENTRY, /* of the PE at the offset into the round that is the data; the width marks a summons */
};

/* It is followed by the sender's address for its result, if it has one, and then its data. */
struct active_message {
	uint64_t offset;
	uint16_t data, result; /* in bytes; each is padded to whole words */
	uint8_t kind;
	uint8_t width; /* of an atomic, whose data is the operand and the comparand */
	uint8_t wakes;
};

static inline size_t padded(size_t bytes)
{
	return round_up(bytes, 8);
}

static inline size_t am_bytes(const struct active_message *am)
{
	return sizeof(*am) + (am->result ? sizeof(void *) : 0) + padded(am->data);
}

struct key_offer {
	uint64_t address; /* of the chunk, or 0 if it could not be registered */
	char packed[504];
};

struct status_copy {
	uint64_t now; /* by the clock that the record's times are of */
	struct shmemdev_status_pe status;
	uint32_t arrived; /* not 0 */
	uint32_t more_waits; /* how many further wait records to ask for */
};

_Static_assert(sizeof(struct status_copy) <= MESSAGE_BYTES, "a status record fits a reply");

struct job_end {
	int32_t kind, status;
	char reason[JOBFILE_ERROR_BYTES];
};

/* What follows is explained in ballot.c. */

struct roster {
	uint32_t count;
	struct run {
		uint32_t first, count;
	} runs[32];
};

struct decree {
	uint32_t closes; /* the next round */
	struct roster lost; /* those that do not fit are for the next decree */
};

enum motion_kind {
	MOTION_PREPARE,
	MOTION_ACCEPT,
	MOTION_NEWS
};

struct motion {
	uint32_t kind;
	uint32_t decrees; /* that the sender has learnt, up to @last */
	uint64_t ballot;
	struct decree last, proposed;
};

enum {
	ANSWER_YES = 1,
	ANSWER_OUTBID,
	ANSWER_ELSEWHEN, /* the voter is at another decree, and gives its last */
	ANSWER_NAMED, /* the proposer is no member any more */
};

struct answer {
	uint32_t kind, decrees;
	uint64_t promised, accepted; /* ballots; the second is 0, or that of @decree */
	struct decree decree;
	struct roster dead; /* the neighbours that the voter answers for */
};

#endif
