// SPDX-License-Identifier: MIT
/*
 * Starting from a unique id, which holds the network address of the process that made it. That
 * one is the hub: it gathers each round, and sends all of it to all. They use a wire of their own.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/machine.h"
#include "boot/cluster.h"
#include "job/self.h"
#include "plugin/load.h"
#include "plugin/wire.h"

#define ID_MAGIC 0x3164697576656473ULL
/* A flush may wait for a PE that has its letter, and no longer looks at this wire. */
#define FLUSH_PATIENCE SEC
#define LOOK_MS 20

struct id {
	uint64_t magic, token;
	char address[sizeof(shmemx_uniqueid_t) - 2 * sizeof(uint64_t)];
};

/* It is followed by the sender's address, and then by its data. */
struct letter {
	uint64_t token;
	int32_t rank, npes;
	uint32_t address_bytes, bytes;
};

/* One that has arrived */
struct mail {
	struct mail *next;
	struct letter letter;
	char body[];
};

static struct {
	const struct wire_ops *ops;
	struct wire *wire;
	uint64_t made; /* the token of our own id, or 0 */
	bool chosen;
	struct id id;
	int rank, npes;
	struct endpoint **ends; /* the hub has one for each PE; the others, one to the hub */
	struct mail *inbox;
	const char *why; /* a connection has broken */
	int lost;
} uid;

static void on_message(const void *data, size_t bytes)
{
	struct letter letter;
	struct mail *mail;

	if (bytes < sizeof(letter))
		return;
	memcpy(&letter, data, sizeof(letter));
	if (letter.token != uid.id.token ||
	    bytes != sizeof(letter) + letter.address_bytes + letter.bytes)
		return;
	mail = self_alloc("start-up", 1, sizeof(*mail) + bytes);
	*mail = (struct mail){ uid.inbox, letter };
	memcpy(mail->body, (const char *)data + sizeof(letter), bytes - sizeof(letter));
	uid.inbox = mail;
}

static void on_broken(int peer, const char *why)
{
	uid.lost = peer;
	uid.why = why;
}

static void open_wire(const char *call)
{
	static const struct wire_events events = { on_message, NULL, on_broken };

	if (!uid.wire)
		uid.wire = plugin_wire(call, &events, &uid.ops);
}

void uid_make(const char *call, shmemx_uniqueid_t *id)
{
	struct id made = { ID_MAGIC };
	const void *address;
	size_t bytes;

	open_wire(call);
	address = uid.ops->address(uid.wire, &bytes);
	if (bytes > sizeof(made.address))
		self_fail(call,
			  "UCX's address of %zu bytes is too long; name fewer UCX_NET_DEVICES",
			  bytes);
	if (!uid.made)
		uid.made = hash_mix(hash_mix(machine_id(), clock_now()), (uint64_t)getpid()) | 1;
	made.token = uid.made;
	memcpy(made.address, address, bytes);
	memcpy(id, &made, sizeof(made));
}

void uid_choose(const shmemx_uniqueid_t *id, int rank, int npes)
{
	memcpy(&uid.id, id, sizeof(uid.id));
	uid.rank = rank;
	uid.npes = npes;
	uid.chosen = true;
}

static bool is_hub(void)
{
	return uid.id.token == uid.made;
}

bool uid_open(const char *call)
{
	char error[256];

	if (!uid.chosen)
		return false;
	if (uid.id.magic != ID_MAGIC)
		self_fail(call,
			  "the id is not one from shmemx_get_uniqueid; pass on all of its bytes");
	if (uid.npes < 1 || uid.npes > JOBFILE_MAX_PES || uid.rank < 0 || uid.rank >= uid.npes)
		self_fail(call, "rank %d of %d is out of range (a job has 1 to %d PEs)", uid.rank,
			  uid.npes, JOBFILE_MAX_PES);
	/* A bad value is reported once there is a job to end. */
	vars_load(error, sizeof(error));
	self.rank = uid.rank;
	self.npes = uid.npes;
	open_wire(call);
	uid.ends = self_alloc(call, (size_t)uid.npes, sizeof(struct endpoint *));
	if (!is_hub())
		uid.ends[0] = uid.ops->connect(uid.wire, uid.id.address, -1);
	return true;
}

static void post(const char *call, struct endpoint *end, const void *data, size_t bytes)
{
	size_t address_bytes, total;
	const void *address = uid.ops->address(uid.wire, &address_bytes);
	struct letter letter = { uid.id.token, uid.rank, uid.npes, (uint32_t)address_bytes,
				 (uint32_t)bytes };
	char *message, *at;

	total = sizeof(letter) + address_bytes + bytes;
	message = self_alloc(call, 1, total);
	at = mempcpy(mempcpy(message, &letter, sizeof(letter)), address, address_bytes);
	if (bytes)
		memcpy(at, data, bytes);
	uid.ops->send(end, message, total, true);
}

static void idle(void)
{
	struct pollfd wire = { uid.ops->arm(uid.wire), POLLIN };

	if (wire.fd >= 0)
		poll(&wire, 1, LOOK_MS);
}

static void check_patience(const char *call, uint64_t began)
{
	if (uid.why && uid.lost < 0)
		self_fail(call, "lost the process that made the id: %s; it must be a PE of the job",
			  uid.why);
	if (uid.why)
		self_fail(call, "lost PE %d: %s", uid.lost, uid.why);
	if (vars.timeout.value && clock_now() - began > vars.timeout.value)
		self_fail(call, "timed out (SHMEMDEV_TIMEOUT=%s): not all of %d PEs have come",
			  vars.timeout.text, uid.npes);
}

/* The caller frees it. */
static struct mail *receive(const char *call, size_t bytes, uint64_t began)
{
	struct mail *mail;

	while (!uid.inbox) {
		if (uid.ops->progress(uid.wire))
			continue;
		check_patience(call, began);
		idle();
	}
	mail = uid.inbox;
	uid.inbox = mail->next;
	if (mail->letter.npes != uid.npes || mail->letter.bytes != bytes ||
	    (uint32_t)mail->letter.rank >= (uint32_t)uid.npes)
		self_fail(
			call,
			"PE %d counts %d PEs, and this one %d; all need one count and one library",
			mail->letter.rank, mail->letter.npes, uid.npes);
	return mail;
}

static void take_data(struct mail *mail, void *dest)
{
	if (mail->letter.bytes)
		memcpy(dest, mail->body + mail->letter.address_bytes, mail->letter.bytes);
	free(mail);
}

static void gather(const char *call, char *all, size_t bytes, uint64_t began)
{
	bool *came = self_alloc(call, (size_t)uid.npes, sizeof(*came));

	came[uid.rank] = true;
	for (int count = 1; count < uid.npes; count++) {
		struct mail *mail = receive(call, bytes, began);
		int pe = mail->letter.rank;

		if (came[pe])
			self_fail(call, "two processes have the rank %d; each needs its own", pe);
		came[pe] = true;
		if (!uid.ends[pe])
			uid.ends[pe] = uid.ops->connect(uid.wire, mail->body, pe);
		take_data(mail, bytes ? all + (size_t)pe * bytes : NULL);
	}
	free(came);
}

static void flush(void)
{
	uint64_t last_step = clock_now();

	while (!uid.ops->flush(uid.wire) && clock_now() - last_step < FLUSH_PATIENCE) {
		if (uid.ops->progress(uid.wire))
			last_step = clock_now();
		else
			clock_sleep(50 * USEC);
	}
}

void uid_allgather(const char *call, const void *mine, void *all, size_t bytes)
{
	size_t total = bytes * (size_t)uid.npes;
	uint64_t began = clock_now();

	if (!is_hub()) {
		post(call, uid.ends[0], mine, bytes);
		take_data(receive(call, total, began), all);
		return;
	}
	if (bytes)
		memcpy((char *)all + (size_t)uid.rank * bytes, mine, bytes);
	gather(call, all, bytes, began);
	for (int pe = 0; pe < uid.npes; pe++)
		if (pe != uid.rank)
			post(call, uid.ends[pe], all, total);
	flush();
}

void uid_close(void)
{
	uid.ops->close(uid.wire);
	free(uid.ends);
	memset(&uid, 0, sizeof(uid));
}
