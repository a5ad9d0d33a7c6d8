// SPDX-License-Identifier: MIT
/*
 * Starting from a unique id, which holds a secret and the address of the process that made it. That
 * process is the hub of the job's start: it gathers each round, and sends all of it to all.
 *
 * Each id has a wire of its own, whose closing tells the others that its start has failed. The ids of
 * shmemx_get_uniqueid() share one UCX worker, and a job's traffic shares that of its id. Nothing
 * here looks at the job's error: see rounds.c.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "boot/boot.h"
#include "plugin/load.h"
#include "plugin/wire.h"

#define NETWORK_MAGIC 0x3264697576656473ULL
#define LOCAL_MAGIC 0x32646c7576656473ULL
/* A flush may wait for a PE that is stopped, or that has its letter and looks at this wire no more. */
#define FLUSH_PATIENCE SEC
#define LOOK_MS 20
/* In place of the PE at the other end of a connection */
#define HUB (-2)

struct id {
	uint64_t magic;
	struct wire_secret secret;
	char address[sizeof(shmemx_uniqueid_t) - sizeof(uint64_t) - sizeof(struct wire_secret)];
};

/* It is followed by the sender's address, and then by its data. */
struct letter {
	struct wire_secret secret; /* since the local wire checks none */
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
	const struct wire_ops *ops;
	struct wire *wire;
	struct wire_events events;
	/* That has made it or starts from it; NULL for a communicator's maker */
	const struct job *job;
	bool is_hub;
	bool has_met; /* a round has ended */
	struct mail *inbox;
	/* NULL until the start. The hub has one for each PE; the others, one to the hub. */
	struct endpoint **ends;
	const char *why; /* it has lost a connection or a letter */
	int lost; /* a PE, HUB or WIRE_ITSELF */
};

static struct {
	pthread_mutex_t lock; /* for all of the above, and the wires; no sleep holds it */
	struct meeting *meetings;
} uid;

void uid_forget_parent(void)
{
	/* Or a child that starts from its parent's id would not notice that parent's end. */
	if (!pthread_mutex_trylock(&uid.lock)) {
		for (struct meeting *meeting = uid.meetings; meeting; meeting = meeting->next)
			if (meeting->ops == &local_wire)
				local_wire.close(meeting->wire);
			else
				any_wire_drop_device(meeting->wire);
		pthread_mutex_unlock(&uid.lock);
	}
	memset(&uid, 0, sizeof(uid));
}

static struct meeting **link_to_meeting(const struct wire_secret *secret)
{
	struct meeting **link = &uid.meetings;

	while (*link && !is_same_secret(&(*link)->events.secret, secret))
		link = &(*link)->next;
	return link;
}

static void on_broken(int peer, const char *why, struct wire_events *events)
{
	struct meeting *meeting = container_of(events, struct meeting, events);

	if (meeting->why)
		return;
	meeting->lost = peer;
	meeting->why = why;
}

static void on_message(const struct wire_message *message, struct wire_events *events)
{
	struct meeting *meeting = container_of(events, struct meeting, events);
	size_t bytes = message->bytes;
	struct letter letter;
	struct mail *mail;

	if (bytes < sizeof(letter))
		return;
	memcpy(&letter, message->body, sizeof(letter));
	if (!is_same_secret(&letter.secret, &events->secret) ||
	    bytes != sizeof(letter) + letter.address_bytes + letter.bytes)
		return;
	mail = malloc(sizeof(*mail) + bytes);
	if (!mail) {
		on_broken(WIRE_ITSELF, "there is no private memory for a message", events);
		return;
	}
	*mail = (struct mail){ meeting->inbox, letter };
	memcpy(mail->body, (const char *)message->body + sizeof(letter), bytes - sizeof(letter));
	meeting->inbox = mail;
}

/* With the lock: a wire of one of @job's ids that has started UCX, or NULL */
static const struct wire *wire_with_network(const struct job *job)
{
	for (const struct meeting *meeting = uid.meetings; meeting; meeting = meeting->next)
		if (meeting->job == job && meeting->ops == &any_wire &&
		    any_wire_has_network(meeting->wire))
			return meeting->wire;
	return NULL;
}

struct wire *uid_open_wire(struct job *job, const char *call, struct wire_events *events,
			   const struct wire_ops **ops)
{
	struct wire *wire;

	pthread_mutex_lock(&uid.lock);
	wire = any_wire_network_beside(job, call, wire_with_network(job), events, ops);
	pthread_mutex_unlock(&uid.lock);
	return wire;
}

/* An id is made before its job has any settings. */
static bool may_outlive_peers(const struct job *job)
{
	struct vars vars;
	char error[256];

	vars_load(&vars, error, sizeof(error));
	return job->comm || vars.survive.value;
}

static struct meeting *add_meeting(struct job *job, const char *call, const struct id *id)
{
	struct meeting *meeting = job_alloc(job, call, 1, sizeof(*meeting));
	const char *why = NULL;

	if (!meeting)
		return NULL;
	*meeting = (struct meeting){ uid.meetings,
				     id->magic == NETWORK_MAGIC ? &any_wire : &local_wire,
				     .events = { on_message, NULL, on_broken, id->secret,
						 .outlives_peers = may_outlive_peers(job) },
				     .job = job->comm ? NULL : job };
	meeting->wire = meeting->ops->open(&meeting->events, &why);
	if (meeting->wire)
		return uid.meetings = meeting;
	job_fail(job, call, "cannot open a Unix socket: %s", why);
	free(meeting);
	return NULL;
}

static void drop_meeting(struct meeting *meeting)
{
	*link_to_meeting(&meeting->events.secret) = meeting->next;
	meeting->ops->close(meeting->wire);
	for (struct mail *mail; (mail = meeting->inbox); free(mail))
		meeting->inbox = mail->next;
	free(meeting->ends);
	free(meeting);
}

/* @hub is the address of the id's maker, or NULL in the maker. */
static struct meeting *open_meeting(struct job *job, const char *call, const struct id *id,
				    const void *hub)
{
	struct meeting *meeting = add_meeting(job, call, id);

	if (!meeting || id->magic != NETWORK_MAGIC ||
	    !any_wire_prepare(job, call, meeting->wire, wire_with_network(job), hub))
		return meeting;
	drop_meeting(meeting);
	return NULL;
}

static int make_id(struct job *job, const char *call, struct id *id)
{
	struct meeting *meeting = open_meeting(job, call, id, NULL);
	const void *address;
	size_t bytes;

	if (!meeting)
		return JOB_FAILED;
	meeting->is_hub = true;
	address = meeting->ops->address(meeting->wire, &bytes);
	if (bytes <= sizeof(id->address))
		return !memcpy(id->address, address, bytes);
	drop_meeting(meeting);
	return job_fail(job, call,
			"UCX's address of %zu bytes is too long; name fewer UCX_NET_DEVICES",
			bytes);
}

int uid_make(struct job *job, const char *call, shmemx_uniqueid_t *id, bool any_host)
{
	struct id made = { any_host ? NETWORK_MAGIC : LOCAL_MAGIC };
	int err;

	pthread_mutex_lock(&uid.lock);
	err = plugin_make_secret(job, call, &made.secret) ?: make_id(job, call, &made);
	pthread_mutex_unlock(&uid.lock);
	memcpy(id, &made, sizeof(made));
	return err;
}

void uid_withdraw(const shmemx_uniqueid_t *given)
{
	struct meeting *meeting;
	struct id id;

	memcpy(&id, given, sizeof(id));
	pthread_mutex_lock(&uid.lock);
	meeting = *link_to_meeting(&id.secret);
	if (meeting)
		drop_meeting(meeting);
	pthread_mutex_unlock(&uid.lock);
}

/* One allgather, during which the lock is held unless it sleeps */
struct round {
	struct job *job;
	const char *call;
	struct meeting *meeting;
	const struct wire_ops *ops;
	struct wire *wire;
	uint64_t began;
	bool *came; /* at the hub: whose letters have */
	bool reported;
};

static int post(const struct round *round, struct endpoint *end, const void *data, size_t bytes)
{
	size_t address_bytes;
	const void *address = round->ops->address(round->wire, &address_bytes);
	struct letter letter = { round->meeting->events.secret, round->job->rank, round->job->npes,
				 (uint32_t)address_bytes, (uint32_t)bytes };
	size_t total = sizeof(letter) + address_bytes + bytes;
	char *message = job_alloc(round->job, round->call, 1, total), *at;

	if (!message)
		return JOB_FAILED;
	at = mempcpy(mempcpy(message, &letter, sizeof(letter)), address, address_bytes);
	if (bytes)
		memcpy(at, data, bytes);
	round->ops->send(end, &(struct wire_message){ message, total });
	free(message);
	return 0;
}

struct absence {
	char text[300];
};

/* Only the hub knows who is missing. */
static struct absence absence_in(const struct round *round)
{
	const struct job *job = round->job;
	struct absence absence = { "" };
	const char *separator = " ";

	append(absence.text, sizeof(absence.text), "not all of %d PEs have come; %s", job->npes,
	       round->came ?
		       "missing:" :
		       "the process that made the id names the others, unless it is missing itself");
	for (int pe = 0, last; round->came && pe < job->npes; pe = last + 1) {
		for (last = pe; !round->came[pe] && last + 1 < job->npes && !round->came[last + 1];)
			last++;
		if (round->came[pe])
			continue;
		append(absence.text, sizeof(absence.text), "%s%d", separator, pe);
		if (last > pe)
			append(absence.text, sizeof(absence.text), "-%d", last);
		separator = ",";
	}
	return absence;
}

static int check_patience(struct round *round)
{
	uint64_t waited = clock_now() - round->began;
	struct job *job = round->job;

	if (job_timeout(job) && waited > job_timeout(job))
		return job_fail(job, round->call, "timed out (%s): %s", timeout_words(job).text,
				absence_in(round).text);
	if (round->reported || !job_report_after(job) || waited <= job_report_after(job))
		return 0;
	round->reported = true;
	job_warn(
		job, round->call,
		"has waited %s: %s; the job goes on, and this is said once (SHMEMDEV_TIMEOUT sets a limit)",
		time_words(waited).text, absence_in(round).text);
	return 0;
}

/* There may be no job file yet, and so no bell to sleep on. */
static int idle(struct round *round)
{
	const struct meeting *meeting = round->meeting;
	struct pollfd wire = { .events = POLLIN };
	const char *call = round->call;
	struct job *job = round->job;
	int err;

	if (meeting->why && meeting->lost == HUB)
		return job_fail(job, call,
				"lost the process that made the id: %s; it must be a PE of the job",
				meeting->why);
	if (meeting->why && meeting->lost == WIRE_ITSELF)
		return job_fail(job, call, "cannot hear from the other PEs: %s", meeting->why);
	/* That PE may have run out of patience before us. */
	if (meeting->why && !meeting->has_met)
		return job_fail(job, call, "lost PE %d: %s; %s", meeting->lost, meeting->why,
				absence_in(round).text);
	if (meeting->why)
		return job_fail(job, call, "lost PE %d: %s", meeting->lost, meeting->why);
	if (check_patience(round))
		return JOB_FAILED;
	wire.fd = round->ops->arm(round->wire);
	pthread_mutex_unlock(&uid.lock);
	if (wire.fd >= 0)
		poll(&wire, 1, LOOK_MS);
	err = job_check_interruption(job, call);
	pthread_mutex_lock(&uid.lock);
	return err;
}

/* Returns a letter of @bytes, for free(); or NULL after an error. */
static struct mail *receive(struct round *round, size_t bytes)
{
	struct meeting *meeting = round->meeting;
	struct job *job = round->job;
	struct mail *mail;

	while (!meeting->inbox)
		if (!round->ops->progress(round->wire) && idle(round))
			return NULL;
	mail = meeting->inbox;
	if (mail->letter.npes != job->npes || mail->letter.bytes != bytes ||
	    (uint32_t)mail->letter.rank >= (uint32_t)job->npes) {
		job_fail(job, round->call,
			 "PE %d counts %d PEs, and this one %d; all need one count and one library",
			 mail->letter.rank, mail->letter.npes, job->npes);
		return NULL;
	}
	meeting->inbox = mail->next;
	return mail;
}

static void take_data(struct mail *mail, void *dest)
{
	if (dest && mail->letter.bytes)
		memcpy(dest, mail->body + mail->letter.address_bytes, mail->letter.bytes);
	free(mail);
}

static int gather(struct round *round, char *all, size_t bytes)
{
	struct meeting *meeting = round->meeting;
	struct job *job = round->job;
	bool *came = job_alloc(job, round->call, (size_t)job->npes, sizeof(*came));
	int err = 0;

	if (!came)
		return JOB_FAILED;
	round->came = came;
	came[job->rank] = true;
	for (int count = 1; !err && count < job->npes; count++) {
		struct mail *mail = receive(round, bytes);
		int pe = mail ? mail->letter.rank : 0;

		if (!mail) {
			err = JOB_FAILED;
			break;
		}
		if (came[pe])
			err = job_fail(job, round->call,
				       "two processes have the rank %d; each needs its own", pe);
		else if (!meeting->ends[pe])
			meeting->ends[pe] = round->ops->connect(round->wire, mail->body, pe);
		came[pe] = true;
		take_data(mail, bytes ? all + (size_t)pe * bytes : NULL);
	}
	round->came = NULL;
	free(came);
	return err;
}

static void flush(const struct round *round)
{
	uint64_t last_step = clock_now();

	while (!round->ops->flush(round->wire) && clock_now() - last_step < FLUSH_PATIENCE) {
		if (round->ops->progress(round->wire)) {
			last_step = clock_now();
			continue;
		}
		pthread_mutex_unlock(&uid.lock);
		clock_sleep(50 * USEC);
		pthread_mutex_lock(&uid.lock);
	}
}

static int lead(struct round *round, const void *mine, char *all, size_t bytes)
{
	struct job *job = round->job;
	char *spare = NULL;
	int err;

	if (bytes && !all)
		all = spare = job_alloc(job, round->call, (size_t)job->npes, bytes);
	if (bytes && !all)
		return JOB_FAILED;
	if (bytes)
		memcpy(all + (size_t)job->rank * bytes, mine, bytes);
	err = gather(round, all, bytes);
	for (int pe = 0; !err && pe < job->npes; pe++)
		if (pe != job->rank)
			err = post(round, round->meeting->ends[pe], all, bytes * (size_t)job->npes);
	free(spare);
	flush(round);
	return err;
}

static int follow(struct round *round, const void *mine, void *all, size_t bytes)
{
	struct mail *mail = post(round, round->meeting->ends[0], mine, bytes) ?
				    NULL :
				    receive(round, bytes * (size_t)round->job->npes);

	if (!mail)
		return JOB_FAILED;
	take_data(mail, all);
	return 0;
}

int uid_allgather(struct job *job, const char *call, struct meeting *meeting, const void *mine,
		  void *all, size_t bytes)
{
	struct round round = { job, call, meeting, meeting->ops, meeting->wire, clock_now() };
	int err;

	pthread_mutex_lock(&uid.lock);
	err = meeting->is_hub ? lead(&round, mine, all, bytes) : follow(&round, mine, all, bytes);
	meeting->has_met = true;
	pthread_mutex_unlock(&uid.lock);
	return err;
}

/* The hub has a connection to every PE, and UCX aborts the process when it runs out. */
static int require_descriptors(struct job *job, const char *call, const struct meeting *meeting)
{
	int each = meeting->ops == &local_wire ? 1 : PEER_DESCRIPTORS;

	return job_require_descriptors(job, call, "as the maker of the id", each * (job->npes - 1),
				       WIRE_DESCRIPTORS + PEER_DESCRIPTORS * job->npes);
}

static struct meeting *join_meeting(struct job *job, const char *call, const struct id *id)
{
	struct meeting *meeting =
		*link_to_meeting(&id->secret) ?: open_meeting(job, call, id, id->address);

	if (!meeting)
		return NULL;
	if (meeting->ends) {
		job_fail(job, call, "this process has started from that id already");
		return NULL;
	}
	if (!meeting->is_hub || !require_descriptors(job, call, meeting))
		meeting->ends = job_alloc(job, call, meeting->is_hub ? (size_t)job->npes : 1,
					  sizeof(struct endpoint *));
	if (!meeting->ends) {
		drop_meeting(meeting);
		return NULL;
	}
	meeting->job = job;
	if (!meeting->is_hub)
		meeting->ends[0] = meeting->ops->connect(meeting->wire, id->address, HUB);
	return meeting;
}

struct meeting *uid_open(struct job *job, const char *call, const shmemx_uniqueid_t *given)
{
	struct meeting *meeting;
	struct id id;

	memcpy(&id, given, sizeof(id));
	if (id.magic != NETWORK_MAGIC && id.magic != LOCAL_MAGIC) {
		job_fail(job, call, "the id is not one from %s; pass on all of its bytes",
			 job->comm ? "shmemx_comm_get_uniqueid" : "shmemx_get_uniqueid");
		return NULL;
	}
	/* The hub sends the whole of each round to every PE. */
	if (job->npes > JOBFILE_MAX_PES) {
		job_fail(job, call, "a start from a unique id takes %d PEs at most, not %d; use %s",
			 JOBFILE_MAX_PES, job->npes,
			 job->comm ? "an allgather" : "a launcher with PMIx, and start only once");
		return NULL;
	}
	pthread_mutex_lock(&uid.lock);
	meeting = join_meeting(job, call, &id);
	pthread_mutex_unlock(&uid.lock);
	return meeting;
}

void uid_close(struct meeting *meeting)
{
	pthread_mutex_lock(&uid.lock);
	drop_meeting(meeting);
	pthread_mutex_unlock(&uid.lock);
}
