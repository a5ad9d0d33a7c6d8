// SPDX-License-Identifier: MIT
/*
 * Starting from a unique id, which holds a token and the network address of the process that made
 * it. That process is the hub of the job's start: it gathers each round, and sends all of it to all.
 * The ids that a process has made share one wire, which stays open while any is unspent.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "boot/boot.h"
#include "plugin/load.h"
#include "plugin/wire.h"

#define ID_MAGIC 0x3164697576656473ULL
/* A flush may wait for a PE that has its letter, and no longer looks at this wire. */
#define FLUSH_PATIENCE SEC
#define LOOK_MS 20
/* A connection is labelled with its start's number, and below that 1 + its PE, or 0 for the hub. */
#define LABELS (2 * JOBFILE_MAX_PES)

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

/* An id that this process has made, or starts from */
struct meeting {
	struct meeting *next;
	uint64_t token;
	bool is_hub;
	struct mail *inbox;
	struct endpoint **ends; /* the hub has one for each PE; the others, one to the hub */
};

/* Only the thread that starts or ends the job of shmem_init() comes here. */
static struct {
	const struct wire_ops *ops;
	struct wire *wire;
	struct wire_events events;
	struct meeting *meetings;
	uint64_t made;
	int starts;
	const char *why; /* the current start has lost a connection or a letter */
	int lost;
} uid;

static struct meeting **link_to_meeting(uint64_t token)
{
	struct meeting **link = &uid.meetings;

	while (*link && (*link)->token != token)
		link = &(*link)->next;
	return link;
}

static void on_message(const void *data, size_t bytes, struct wire_events *events)
{
	struct meeting *meeting;
	struct letter letter;
	struct mail *mail;

	(void)events;
	if (bytes < sizeof(letter))
		return;
	memcpy(&letter, data, sizeof(letter));
	meeting = *link_to_meeting(letter.token);
	if (!meeting || bytes != sizeof(letter) + letter.address_bytes + letter.bytes)
		return;
	mail = malloc(sizeof(*mail) + bytes);
	if (!mail) {
		uid.lost = letter.rank;
		uid.why = "there is no private memory for its message";
		return;
	}
	*mail = (struct mail){ meeting->inbox, letter };
	memcpy(mail->body, (const char *)data + sizeof(letter), bytes - sizeof(letter));
	meeting->inbox = mail;
}

static void on_broken(int label, const char *why, struct wire_events *events)
{
	(void)events;
	if (label / LABELS != uid.starts)
		return;
	uid.lost = label % LABELS - 1;
	uid.why = why;
}

static struct endpoint *connect_to(const void *address, int pe)
{
	return uid.ops->connect(uid.wire, address, uid.starts * LABELS + pe + 1);
}

static struct meeting *add_meeting(struct job *job, const char *call, uint64_t token, bool is_hub)
{
	struct meeting *meeting;

	uid.events = (struct wire_events){ on_message, NULL, on_broken };
	uid.wire = uid.wire ?: plugin_wire(job, call, &uid.events, &uid.ops);
	meeting = uid.wire ? job_alloc(job, call, 1, sizeof(*meeting)) : NULL;
	if (meeting) {
		*meeting = (struct meeting){ uid.meetings, token, is_hub };
		uid.meetings = meeting;
	}
	return meeting;
}

int uid_make(struct job *job, const char *call, shmemx_uniqueid_t *id)
{
	uint64_t process = hash_mix(hash_mix(machine_id(), clock_now()), (uint64_t)getpid());
	struct id made = { ID_MAGIC, hash_mix(process, ++uid.made) };
	const void *address;
	size_t bytes;

	if (!add_meeting(job, call, made.token, true))
		return JOB_FAILED;
	address = uid.ops->address(uid.wire, &bytes);
	if (bytes > sizeof(made.address))
		return job_fail(
			job, call,
			"UCX's address of %zu bytes is too long; name fewer UCX_NET_DEVICES",
			bytes);
	memcpy(made.address, address, bytes);
	memcpy(id, &made, sizeof(made));
	return 0;
}

static int post(struct job *job, const char *call, struct endpoint *end, const void *data,
		size_t bytes)
{
	const struct meeting *meeting = job->boot_state;
	size_t address_bytes;
	const void *address = uid.ops->address(uid.wire, &address_bytes);
	struct letter letter = { meeting->token, job->rank, job->npes, (uint32_t)address_bytes,
				 (uint32_t)bytes };
	size_t total = sizeof(letter) + address_bytes + bytes;
	char *message = job_alloc(job, call, 1, total), *at;

	if (!message)
		return JOB_FAILED;
	at = mempcpy(mempcpy(message, &letter, sizeof(letter)), address, address_bytes);
	if (bytes)
		memcpy(at, data, bytes);
	uid.ops->send(end, message, total, true);
	return 0;
}

/* There is no job file yet, and so no bell to sleep on. */
static int idle(struct job *job, const char *call, uint64_t began)
{
	const struct var *timeout = &job->vars.timeout;
	struct pollfd wire = { .events = POLLIN };

	if (uid.why && uid.lost < 0)
		return job_fail(job, call,
				"lost the process that made the id: %s; it must be a PE of the job",
				uid.why);
	if (uid.why)
		return job_fail(job, call, "lost PE %d: %s", uid.lost, uid.why);
	if (timeout->value && clock_now() - began > timeout->value)
		return job_fail(job, call,
				"timed out (SHMEMDEV_TIMEOUT=%s): not all of %d PEs have come",
				timeout->text, job->npes);
	wire.fd = uid.ops->arm(uid.wire);
	if (wire.fd >= 0)
		poll(&wire, 1, LOOK_MS);
	return job_error(job);
}

/* Returns a letter of @bytes, for free(); or NULL after an error. */
static struct mail *receive(struct job *job, const char *call, size_t bytes, uint64_t began)
{
	struct meeting *meeting = job->boot_state;
	struct mail *mail;

	while (!meeting->inbox)
		if (!uid.ops->progress(uid.wire) && idle(job, call, began))
			return NULL;
	mail = meeting->inbox;
	if (mail->letter.npes != job->npes || mail->letter.bytes != bytes ||
	    (uint32_t)mail->letter.rank >= (uint32_t)job->npes) {
		job_fail(job, call,
			 "PE %d counts %d PEs, and this one %d; all need one count and one library",
			 mail->letter.rank, mail->letter.npes, job->npes);
		return NULL;
	}
	meeting->inbox = mail->next;
	return mail;
}

static void take_data(struct mail *mail, void *dest)
{
	if (mail->letter.bytes)
		memcpy(dest, mail->body + mail->letter.address_bytes, mail->letter.bytes);
	free(mail);
}

static int gather(struct job *job, const char *call, char *all, size_t bytes, uint64_t began)
{
	bool *came = job_alloc(job, call, (size_t)job->npes, sizeof(*came));
	struct meeting *meeting = job->boot_state;

	for (int count = 1; came && count < job->npes && !job_error(job); count++) {
		struct mail *mail = receive(job, call, bytes, began);
		int pe;

		if (!mail)
			break;
		pe = mail->letter.rank;
		if (came[pe] || pe == job->rank)
			job_fail(job, call, "two processes have the rank %d; each needs its own",
				 pe);
		else if (!meeting->ends[pe])
			meeting->ends[pe] = connect_to(mail->body, pe);
		came[pe] = true;
		take_data(mail, bytes ? all + (size_t)pe * bytes : NULL);
	}
	free(came);
	return job_error(job);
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

static int allgather(struct job *job, const char *call, const void *mine, void *all, size_t bytes)
{
	const struct meeting *meeting = job->boot_state;
	size_t total = bytes * (size_t)job->npes;
	uint64_t began = clock_now();
	struct mail *mail;
	int err;

	if (!meeting->is_hub) {
		err = post(job, call, meeting->ends[0], mine, bytes);
		mail = err ? NULL : receive(job, call, total, began);
		if (mail)
			take_data(mail, all);
		return mail ? 0 : JOB_FAILED;
	}
	if (bytes)
		memcpy((char *)all + (size_t)job->rank * bytes, mine, bytes);
	err = gather(job, call, all, bytes, began);
	for (int pe = 0; !err && pe < job->npes; pe++)
		if (pe != job->rank)
			err = post(job, call, meeting->ends[pe], all, total);
	flush();
	return err;
}

static void leave(struct job *job)
{
	struct meeting *meeting = job->boot_state;

	*link_to_meeting(meeting->token) = meeting->next;
	for (struct mail *mail; (mail = meeting->inbox); free(mail))
		meeting->inbox = mail->next;
	free(meeting->ends);
	free(meeting);
	if (uid.meetings)
		return;
	uid.ops->close(uid.wire);
	uid.wire = NULL;
}

int uid_join(struct job *job, const char *call, const shmemx_init_attr_t *attr)
{
	static const struct boot_ops ops = { allgather, leave };
	struct meeting *meeting;
	char error[256];
	struct id id;

	memcpy(&id, attr->id, sizeof(id));
	if (id.magic != ID_MAGIC)
		return job_fail(
			job, call,
			"the id is not one from shmemx_get_uniqueid; pass on all of its bytes");
	if (attr->nranks < 1 || attr->nranks > JOBFILE_MAX_PES || attr->rank < 0 ||
	    attr->rank >= attr->nranks)
		return job_fail(job, call, "rank %d of %d is out of range (a job has 1 to %d PEs)",
				attr->rank, attr->nranks, JOBFILE_MAX_PES);
	/* A bad value is reported once there is a job to end. */
	vars_load(&job->vars, error, sizeof(error));
	job->rank = attr->rank;
	meeting = *link_to_meeting(id.token) ?: add_meeting(job, call, id.token, false);
	if (!meeting)
		return JOB_FAILED;
	uid.starts = (uid.starts + 1) % (INT32_MAX / LABELS);
	uid.why = NULL;
	meeting->ends = job_alloc(job, call, (size_t)attr->nranks, sizeof(struct endpoint *));
	if (meeting->ends && !meeting->is_hub)
		meeting->ends[0] = connect_to(id.address, -1);
	return boot_join_with(job, call, attr->rank, attr->nranks, &ops, meeting);
}
