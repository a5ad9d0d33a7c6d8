// SPDX-License-Identifier: MIT
/*
 * Starting from a unique id, on a wire that is the input. After a byte of settings, each letter
 * has a byte for its length. Its token is ours, unless that byte is odd.
 */
#include <sanitizer/lsan_interface.h>

#include "../fuzz.h"
#include "boot/cluster.h"
#include "job/self.h"
#include "plugin/load.h"
#include "plugin/wire.h"

#define PES 3
#define SHARE 2

struct self self;

static const struct wire_events *events;
static struct input *letters;
static uint64_t token;
static int connections[PES], sent;

void self_fail_with(void (*explain)(void), const char *call, const char *format, ...)
{
	exit(1);
}

/* A start that fails ends the process, and so need free nothing. */
void *self_alloc(const char *call, size_t count, size_t size)
{
	void *memory;

	__lsan_disable();
	memory = calloc(count, size);
	__lsan_enable();
	return memory;
}

static void wire_close(struct wire *wire)
{
	events = NULL;
}

static const void *wire_address(struct wire *wire, size_t *bytes)
{
	*bytes = 4;
	return "here";
}

static struct endpoint *wire_connect(struct wire *wire, const void *address, int peer)
{
	REQUIRE(peer >= -1 && peer < PES && !connections[peer < 0 ? 0 : peer]++);
	return (struct endpoint *)wire;
}

static void wire_send(struct endpoint *end, void *data, size_t bytes, bool then_free)
{
	REQUIRE(end && then_free);
	sent++;
	free(data);
}

static bool wire_progress(struct wire *wire)
{
	uint8_t head = take_byte(letters);
	size_t bytes = sizeof(token) + head / 2;
	uint64_t sender = token + head % 2;
	char *letter = malloc(bytes);

	take_bytes(letters, mempcpy(letter, &sender, sizeof(sender)), head / 2);
	events->message(letter, bytes);
	free(letter);
	if (letters->size)
		return true;
	events->broken(0, "the input is over");
	return head;
}

static bool wire_flush(struct wire *wire)
{
	return true;
}

struct wire *plugin_wire(const char *call, const struct wire_events *given,
			 const struct wire_ops **its_ops)
{
	static const struct wire_ops ops = { .close = wire_close,
					     .address = wire_address,
					     .connect = wire_connect,
					     .send = wire_send,
					     .progress = wire_progress,
					     .flush = wire_flush };

	*its_ops = &ops;
	events = given;
	return (struct wire *)&events;
}

static void start(void *all)
{
	uint8_t settings = take_byte(letters);
	int rank = (settings & 7) - 1;
	bool hub = settings & 8;
	shmemx_uniqueid_t id;

	uid_make("fuzz", &id);
	id.opaque[0] += settings >> 7;
	id.opaque[1] += !hub;
	token = id.opaque[1];
	uid_choose(&id, rank, PES);
	REQUIRE(uid_open("fuzz") && rank >= 0 && rank < PES && !(settings >> 7));
	uid_allgather("fuzz", "me", all, SHARE);
	REQUIRE(sent == (hub ? PES - 1 : 1));
	REQUIRE(!hub || !memcmp((char *)all + rank * SHARE, "me", SHARE));
}

void fuzz(struct input *input)
{
	char *all = malloc(PES * SHARE);

	letters = input;
	sent = 0;
	memset(connections, 0, sizeof(connections));
	contain(start, all);
	uid_close();
	free(all);
}
