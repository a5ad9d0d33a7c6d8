/* SPDX-License-Identifier: MIT */
/*
 * What PEs send each other: a list of orders, or the results of all orders since the last reply.
 * Hosts must agree on the byte order.
 */
#ifndef SHMEMDEV_MESSAGE_H
#define SHMEMDEV_MESSAGE_H

#include "base/copy.h"
#include "shmemdev_status.h"

/* With UCX's own header, a message fits one segment of InfiniBand. */
#define MESSAGE_BYTES 8000

enum message_kind {
	MESSAGE_ORDERS,
	MESSAGE_ASKING, /* orders that want a reply */
	MESSAGE_REPLY,
};

struct message {
	uint32_t from, kind;
	uint64_t serial; /* of these orders, or of the last that a reply covers */
	uint64_t previous; /* of the orders before these, which proves that none went missing */
};

/* Besides those of enum op_kind */
enum {
	AM_MERGE = OP_XOR + 1,
	AM_KEY, /* the result is a struct key_offer for the chunk at the offset */
	AM_STATUS, /* the result is a struct status_copy */
	AM_END, /* the data is a struct job_end */
};

/* An order is followed by the sender's address for its result, if it has one, and then its data. */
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
	uint64_t arrived; /* not 0 */
};

_Static_assert(sizeof(struct status_copy) <= MESSAGE_BYTES, "a status record fits a reply");

struct job_end {
	int32_t kind, status;
};

#endif
