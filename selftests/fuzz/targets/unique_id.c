// SPDX-License-Identifier: MIT
/*
 * Starting from a unique id, on a wire that is the input. After a byte of settings, each letter
 * has a byte for its length. Its token is ours, unless that byte is odd.
 */
#include "../fuzz.h"
/* For its state, which only a whole start would otherwise clear. */
#include "boot/uid.c" /* NOLINT(bugprone-suspicious-include) */

#define PES 3
#define SHARE 2

static struct job main_job;
static struct wire_events *events;
static struct input *letters;
static uint64_t token;
static int connections[PES], sent;

int job_fail_with(struct job *job, void (*explain)(struct job *, const void *), const void *arg,
		  const char *call, const char *format, ...)
{
	return job->failed = JOB_FAILED;
}

void *job_alloc(struct job *job, const char *call, size_t count, size_t size)
{
	return calloc(count, size);
}

int boot_join_with(struct job *job, const char *call, int rank, int npes,
		   const struct boot_ops *ops, void *state)
{
	job->npes = npes;
	job->boot_state = state;
	return 0;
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
	peer = peer % LABELS - 1;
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
	events->message(letter, bytes, events);
	free(letter);
	if (letters->size)
		return true;
	events->broken(uid.starts * LABELS + 1, "the input is over", events);
	return head;
}

static int wire_arm(struct wire *wire)
{
	return -1;
}

static bool wire_flush(struct wire *wire)
{
	return true;
}

struct wire *plugin_wire(struct job *job, const char *call, struct wire_events *given,
			 const struct wire_ops **its_ops)
{
	static const struct wire_ops ops = { .close = wire_close,
					     .address = wire_address,
					     .connect = wire_connect,
					     .send = wire_send,
					     .progress = wire_progress,
					     .arm = wire_arm,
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

	if (uid_make(&main_job, "fuzz", &id))
		return;
	id.opaque[0] += settings >> 7;
	id.opaque[1] += !hub;
	token = id.opaque[1];
	if (uid_join(&main_job, "fuzz", &(shmemx_init_attr_t){ &id, rank, PES }))
		return;
	REQUIRE(rank >= 0 && rank < PES && !(settings >> 7));
	if (allgather(&main_job, "fuzz", "me", all, SHARE))
		return;
	REQUIRE(sent == (hub ? PES - 1 : 1));
	REQUIRE(!hub || !memcmp((char *)all + rank * SHARE, "me", SHARE));
}

void fuzz(struct input *input)
{
	char *all = malloc(PES * SHARE);

	letters = input;
	sent = 0;
	memset(connections, 0, sizeof(connections));
	main_job.failed = 0;
	start(all);
	while ((main_job.boot_state = uid.meetings))
		leave(&main_job);
	free(all);
}
