// SPDX-License-Identifier: MIT
/*
 * Starting from a unique id, on a wire that is the input. After a byte of settings, each letter
 * has a byte for its length. Its secret is ours, unless that byte is odd.
 */
#include "../fuzz.h"
/* For its state, which only a whole start would otherwise clear. */
#include "boot/uid.c" /* NOLINT(bugprone-suspicious-include) */

#define PES 3
#define SHARE 2

static struct job main_job;
static struct wire_events *events;
static struct input *letters;
static struct wire_secret secret;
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

int job_require_descriptors(struct job *job, const char *call, const char *why, int needed,
			    int wanted)
{
	return 0;
}

int job_check_interruption(struct job *job, const char *call)
{
	return 0;
}

struct timeout_words timeout_words(const struct job *job)
{
	return (struct timeout_words){ "" };
}

void job_warn(const struct job *job, const char *call, const char *format, ...)
{
}

int plugin_make_secret(struct job *job, const char *call, struct wire_secret *made)
{
	*made = (struct wire_secret){ { 0x5ec2e7, 1 } };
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
	REQUIRE((peer == HUB || peer >= 0) && peer < PES && !connections[peer < 0 ? 0 : peer]++);
	return (struct endpoint *)wire;
}

static void wire_send(struct endpoint *end, const struct wire_message *message)
{
	REQUIRE(end && message->bytes >= sizeof(struct letter));
	sent++;
}

static bool wire_progress(struct wire *wire)
{
	uint8_t head = take_byte(letters);
	size_t bytes = sizeof(secret) + head / 2;
	struct wire_secret sender = { { secret.words[0], secret.words[1] + head % 2 } };
	char *letter = malloc(bytes);

	take_bytes(letters, mempcpy(letter, &sender, sizeof(sender)), head / 2);
	events->message(&(struct wire_message){ letter, bytes }, events);
	free(letter);
	if (letters->size)
		return true;
	events->broken(WIRE_ITSELF, "the input is over", events);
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

static struct wire *wire_open(struct wire_events *given, const char **why)
{
	events = given;
	*why = "";
	return (struct wire *)&events;
}

const struct wire_ops local_wire = { .open = wire_open,
				     .close = wire_close,
				     .address = wire_address,
				     .connect = wire_connect,
				     .send = wire_send,
				     .progress = wire_progress,
				     .arm = wire_arm,
				     .flush = wire_flush };

extern const struct wire_ops any_wire __attribute__((alias("local_wire")));

int any_wire_prepare(struct job *job, const char *call, struct wire *wire,
		     const struct wire *sibling, const void *hub)
{
	return 0;
}

bool any_wire_has_network(const struct wire *wire)
{
	return false;
}

struct wire *any_wire_network_beside(struct job *job, const char *call, const struct wire *sibling,
				     struct wire_events *given, const struct wire_ops **its_ops)
{
	return NULL;
}

void any_wire_drop_device(struct wire *wire)
{
}

static void start(void *all)
{
	uint8_t settings = take_byte(letters);
	int rank = (settings & 7) - 1;
	bool hub = settings & 8;
	struct meeting *meeting;
	shmemx_uniqueid_t id;

	if (rank < 0 || rank >= PES || uid_make(&main_job, "fuzz", &id, true))
		return;
	id.opaque[0] += settings >> 7;
	id.opaque[1] += !hub;
	memcpy(&secret, &id.opaque[1], sizeof(secret));
	main_job.rank = rank;
	main_job.npes = PES;
	meeting = uid_open(&main_job, "fuzz", &id);
	if (!meeting)
		return;
	REQUIRE(!(settings >> 7));
	if (uid_allgather(&main_job, "fuzz", meeting, "me", all, SHARE))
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
	while (uid.meetings)
		uid_close(uid.meetings);
	free(all);
}
