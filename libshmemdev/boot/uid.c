// SPDX-License-Identifier: MIT
/*
 * Starting from a unique id, which holds a token and the address of the process that made it. That
 * process is the hub of the job's start: it gathers each round, and sends all of it to all.
 *
 * A communicator's id has a wire of its own, whose closing tells the others that its start has
 * failed. The ids of shmemx_get_uniqueid() share one, which stays open while any is unspent. Nothing
 * here looks at the job's error: see rounds.c.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "boot/boot.h"
#include "plugin/wire.h"

#define NETWORK_MAGIC 0x3264697576656473ULL
#define LOCAL_MAGIC 0x32646c7576656473ULL
/* A flush may wait for a PE that has its letter, and no longer looks at this wire. */
#define FLUSH_PATIENCE SEC
#define LOOK_MS 20
/* A connection is labelled with its meeting's number, and below that 1 + its PE, or 0 for the hub. */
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

struct office {
	const struct wire_ops *ops;
	struct wire *wire;
	struct wire_events events;
	int meetings;
};

/* An id that this process has made, or starts from */
struct meeting {
	struct meeting *next;
	struct office *office;
	uint64_t token;
	int number;
	bool is_hub;
	struct mail *inbox;
	/* NULL until the start. The hub has one for each PE; the others, one to the hub. */
	struct endpoint **ends;
	const char *why; /* it has lost a connection or a letter */
	int lost;
};

static struct {
	pthread_mutex_t lock; /* for all of the above, and the wires; no sleep holds it */
	struct office *shared;
	struct meeting *meetings;
	uint64_t made;
} uid;

void uid_forget_parent(void)
{
	/* Or a child that starts from its parent's id would not notice that parent's end. */
	if (!pthread_mutex_trylock(&uid.lock)) {
		for (struct meeting *meeting = uid.meetings; meeting; meeting = meeting->next)
			if (meeting->office->ops == &local_wire)
				local_wire.close(meeting->office->wire);
			else
				any_wire_drop_device(meeting->office->wire);
		pthread_mutex_unlock(&uid.lock);
	}
	memset(&uid, 0, sizeof(uid));
}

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

	if (bytes < sizeof(letter))
		return;
	memcpy(&letter, data, sizeof(letter));
	meeting = *link_to_meeting(letter.token);
	if (!meeting || events != &meeting->office->events ||
	    bytes != sizeof(letter) + letter.address_bytes + letter.bytes)
		return;
	mail = malloc(sizeof(*mail) + bytes);
	if (!mail) {
		meeting->lost = letter.rank;
		meeting->why = "there is no private memory for its message";
		return;
	}
	*mail = (struct mail){ meeting->inbox, letter };
	memcpy(mail->body, (const char *)data + sizeof(letter), bytes - sizeof(letter));
	meeting->inbox = mail;
}

static void on_broken(int label, const char *why, struct wire_events *events)
{
	for (struct meeting *meeting = uid.meetings; meeting; meeting = meeting->next) {
		if (events != &meeting->office->events ||
		    (label != WIRE_ITSELF && label / LABELS != meeting->number))
			continue;
		meeting->lost = label == WIRE_ITSELF ? JOBFILE_MAX_PES : label % LABELS - 1;
		meeting->why = why;
	}
}

static struct endpoint *connect_to(struct meeting *meeting, const void *address, int pe)
{
	return meeting->office->ops->connect(meeting->office->wire, address,
					     meeting->number * LABELS + pe + 1);
}

static struct office *open_office(struct job *job, const char *call, bool any_host)
{
	struct office *office = job_alloc(job, call, 1, sizeof(*office));
	const char *why = NULL;

	if (!office)
		return NULL;
	*office = (struct office){ any_host ? &any_wire : &local_wire,
				   .events = { on_message, NULL, on_broken } };
	office->wire = office->ops->open(&office->events, &why);
	if (office->wire)
		return any_host && !job->comm ? uid.shared = office : office;
	job_fail(job, call, "cannot open a Unix socket: %s", why);
	free(office);
	return NULL;
}

static struct meeting *add_meeting(struct job *job, const char *call, const struct id *id)
{
	struct meeting *meeting = job_alloc(job, call, 1, sizeof(*meeting));
	bool any_host = id->magic == NETWORK_MAGIC;
	struct office *office = any_host && !job->comm ? uid.shared : NULL;

	office = meeting ? office ?: open_office(job, call, any_host) : NULL;
	if (!office) {
		free(meeting);
		return NULL;
	}
	*meeting = (struct meeting){ uid.meetings, office, id->token,
				     (int)(++uid.made % (INT32_MAX / LABELS)) };
	office->meetings++;
	return uid.meetings = meeting;
}

static void drop_meeting(struct meeting *meeting)
{
	struct office *office = meeting->office;

	*link_to_meeting(meeting->token) = meeting->next;
	for (struct mail *mail; (mail = meeting->inbox); free(mail))
		meeting->inbox = mail->next;
	free(meeting->ends);
	free(meeting);
	if (--office->meetings)
		return;
	office->ops->close(office->wire);
	uid.shared = office == uid.shared ? NULL : uid.shared;
	free(office);
}

/* @hub is the address of the id's maker, or NULL in the maker. */
static struct meeting *open_meeting(struct job *job, const char *call, const struct id *id,
				    const void *hub)
{
	struct meeting *meeting = add_meeting(job, call, id);

	if (!meeting || id->magic != NETWORK_MAGIC ||
	    !any_wire_prepare(job, call, meeting->office->wire, hub))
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
	address = meeting->office->ops->address(meeting->office->wire, &bytes);
	if (bytes <= sizeof(id->address))
		return !memcpy(id->address, address, bytes);
	drop_meeting(meeting);
	return job_fail(job, call,
			"UCX's address of %zu bytes is too long; name fewer UCX_NET_DEVICES",
			bytes);
}

int uid_make(struct job *job, const char *call, shmemx_uniqueid_t *id, bool any_host)
{
	uint64_t process = hash_mix(hash_mix(machine_id(), clock_now()), (uint64_t)getpid());
	struct id made = { any_host ? NETWORK_MAGIC : LOCAL_MAGIC };
	int err;

	pthread_mutex_lock(&uid.lock);
	made.token = hash_mix(process, uid.made);
	err = make_id(job, call, &made);
	pthread_mutex_unlock(&uid.lock);
	memcpy(id, &made, sizeof(made));
	return err;
}

/* One allgather, during which the lock is held unless it sleeps */
struct round {
	struct job *job;
	const char *call;
	struct meeting *meeting;
	const struct wire_ops *ops;
	struct wire *wire;
	uint64_t began;
};

static int post(const struct round *round, struct endpoint *end, const void *data, size_t bytes)
{
	size_t address_bytes;
	const void *address = round->ops->address(round->wire, &address_bytes);
	struct letter letter = { round->meeting->token, round->job->rank, round->job->npes,
				 (uint32_t)address_bytes, (uint32_t)bytes };
	size_t total = sizeof(letter) + address_bytes + bytes;
	char *message = job_alloc(round->job, round->call, 1, total), *at;

	if (!message)
		return JOB_FAILED;
	at = mempcpy(mempcpy(message, &letter, sizeof(letter)), address, address_bytes);
	if (bytes)
		memcpy(at, data, bytes);
	round->ops->send(end, message, total, true);
	return 0;
}

/* There is no job file yet, and so no bell to sleep on. */
static int idle(const struct round *round)
{
	const struct meeting *meeting = round->meeting;
	struct pollfd wire = { .events = POLLIN };
	const char *call = round->call;
	struct job *job = round->job;
	int err;

	if (meeting->why && meeting->lost < 0)
		return job_fail(job, call,
				"lost the process that made the id: %s; it must be a PE of the job",
				meeting->why);
	if (meeting->why && meeting->lost >= job->npes)
		return job_fail(job, call, "cannot hear from the other PEs: %s", meeting->why);
	if (meeting->why)
		return job_fail(job, call, "lost PE %d: %s", meeting->lost, meeting->why);
	if (job_timeout(job) && clock_now() - round->began > job_timeout(job))
		return job_fail(job, call, "timed out (%s): not all of %d PEs have come",
				timeout_words(job).text, job->npes);
	wire.fd = round->ops->arm(round->wire);
	pthread_mutex_unlock(&uid.lock);
	if (wire.fd >= 0)
		poll(&wire, 1, LOOK_MS);
	err = job_check_interruption(job, call);
	pthread_mutex_lock(&uid.lock);
	return err;
}

/* Returns a letter of @bytes, for free(); or NULL after an error. */
static struct mail *receive(const struct round *round, size_t bytes)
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

static int gather(const struct round *round, char *all, size_t bytes)
{
	struct meeting *meeting = round->meeting;
	struct job *job = round->job;
	bool *came = job_alloc(job, round->call, (size_t)job->npes, sizeof(*came));
	int err = came ? 0 : JOB_FAILED;

	for (int count = 1; !err && count < job->npes; count++) {
		struct mail *mail = receive(round, bytes);
		int pe = mail ? mail->letter.rank : 0;

		if (!mail) {
			err = JOB_FAILED;
			break;
		}
		if (came[pe] || pe == job->rank)
			err = job_fail(job, round->call,
				       "two processes have the rank %d; each needs its own", pe);
		else if (!meeting->ends[pe])
			meeting->ends[pe] = connect_to(meeting, mail->body, pe);
		came[pe] = true;
		take_data(mail, bytes ? all + (size_t)pe * bytes : NULL);
	}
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

static int lead(const struct round *round, const void *mine, char *all, size_t bytes)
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

static int follow(const struct round *round, const void *mine, void *all, size_t bytes)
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
	const struct office *office = meeting->office;
	struct round round = { job, call, meeting, office->ops, office->wire, clock_now() };
	int err;

	pthread_mutex_lock(&uid.lock);
	err = meeting->is_hub ? lead(&round, mine, all, bytes) : follow(&round, mine, all, bytes);
	pthread_mutex_unlock(&uid.lock);
	return err;
}

/* The hub has a connection to every PE, and UCX aborts the process when it runs out. */
static int require_descriptors(struct job *job, const char *call, const struct meeting *meeting)
{
	int each = meeting->office->ops == &local_wire ? 1 : PEER_DESCRIPTORS;

	return job_require_descriptors(job, call, "as the maker of the id", each * (job->npes - 1),
				       WIRE_DESCRIPTORS + PEER_DESCRIPTORS * job->npes);
}

static struct meeting *join_meeting(struct job *job, const char *call, const struct id *id)
{
	struct meeting *meeting =
		*link_to_meeting(id->token) ?: open_meeting(job, call, id, id->address);

	if (!meeting)
		return NULL;
	if (meeting->ends) {
		job_fail(job, call, "this process has started from that id already");
		return NULL;
	}
	if (!meeting->is_hub || !require_descriptors(job, call, meeting))
		meeting->ends = job_alloc(job, call, (size_t)job->npes, sizeof(struct endpoint *));
	if (!meeting->ends) {
		drop_meeting(meeting);
		return NULL;
	}
	if (!meeting->is_hub)
		meeting->ends[0] = connect_to(meeting, id->address, -1);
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
