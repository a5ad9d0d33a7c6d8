// SPDX-License-Identifier: MIT
/*
 * A launcher and a wire, in place of both plug-ins, that answer for hosts that do not exist. The job
 * has NPES PEs, and HERE on each host. Only those of the last host run; RANK counts within it.
 * CROWDED, if set, is how many PEs each of the other hosts has.
 *
 * Every host is taken to do just what this one does. So an absent PE gives an allgather what the real
 * PE of its local rank gives, and what a PE sends d hosts ahead comes back to it from d hosts behind.
 */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../lib/cases.h"
#include "base/machine.h"
#include "mem/window.h"
#include "net/protocol.h"
#include "plugin/launcher.h"
#include "plugin/load.h"
#include "plugin/wire.h"

#define MOST_HERE 64
#define PART_BYTES 1024
/* About what UCX has for a few devices */
#define ADDRESS_BYTES 200

/* The file BOARD, where the real PEs meet */
static struct {
	uint64_t arrivals;
	char parts[2][MOST_HERE][PART_BYTES];
} * board;

static int npes, here, host_size, rank;
static size_t rounds, fetched, connections, messages, sent;

static int number_in(const char *variable)
{
	const char *text = getenv(variable);

	CHECK(text);
	return (int)strtol(text, NULL, 10);
}

static const char *launcher_open(struct launch *launch)
{
	int fd = open(getenv("BOARD") ?: "", O_RDWR | O_CLOEXEC);

	npes = number_in("NPES");
	here = number_in("HERE");
	host_size = getenv("CROWDED") ? number_in("CROWDED") : here;
	rank = number_in("RANK");
	CHECK(fd >= 0 && !ftruncate(fd, sizeof(*board)) && here <= MOST_HERE && !(npes % here));
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(board != MAP_FAILED && !close(fd));
	launch->npes = npes;
	launch->rank = npes - here + rank;
	return NULL;
}

/* All of the first round says where a PE is. Later ones may name its machine. */
static void move_to_host(char *part, size_t bytes, uint64_t machine, int host)
{
	for (size_t at = 0; at + sizeof(machine) <= bytes; at += sizeof(machine)) {
		uint64_t word;

		memcpy(&word, part + at, sizeof(word));
		if (word == machine || (rounds == 1 && word))
			word = hash_mix(word, (uint64_t)host);
		memcpy(part + at, &word, sizeof(word));
	}
}

static const char *launcher_allgather(const void *mine, void *all, size_t bytes)
{
	char(*parts)[PART_BYTES] = board->parts[++rounds & 1];
	uint64_t machine = machine_id();

	CHECK(bytes <= PART_BYTES);
	if (bytes)
		memcpy(parts[rank], mine, bytes);
	fetch_add(&board->arrivals, 1);
	while (load_ordered(&board->arrivals) < rounds * (size_t)here)
		usleep(500);
	for (int pe = 0; all && pe < npes; pe++) {
		char *part = memcpy((char *)all + (size_t)pe * bytes, parts[pe % here], bytes);

		if (pe < npes - here)
			move_to_host(part, bytes, machine, pe / host_size);
		fetched += bytes;
	}
	return NULL;
}

/* PE 0 is absent, and makes no unique id. */
static const char *launcher_broadcast(void *data, size_t bytes)
{
	memset(data, 0, bytes);
	return NULL;
}

static __attribute__((destructor)) void print_counts(void)
{
	if (rounds)
		printf("rounds %zu\nfetched %zu\nconnections %zu\nmessages %zu\nsent %zu\n",
		       rank ? 0 : rounds, fetched, connections, messages, sent);
}

PLUGIN_TABLE const struct launcher_ops shmemdev_launcher = {
	.version = SHMEMDEV_VERSION,
	.open = launcher_open,
	.broadcast = launcher_broadcast,
	.allgather = launcher_allgather,
};

struct echo {
	struct echo *next;
	size_t head_bytes, bytes;
	_Alignas(struct message) char data[];
};

struct endpoint {
	struct endpoint *next;
	int mirror; /* the PE that is as far behind as the peer is ahead */
};

static struct wire {
	struct wire_events *events;
	struct echo *first, **last;
	struct endpoint *ends;
	int bell;
} the_wire;

static struct wire *wire_open(struct wire_events *events, const char **why)
{
	(void)why;
	the_wire = (struct wire){ .events = events,
				  .last = &the_wire.first,
				  .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	return &the_wire;
}

static void wire_close(struct wire *wire)
{
	for (struct endpoint *end; (end = wire->ends); free(end))
		wire->ends = end->next;
	for (struct echo *echo; (echo = wire->first); free(echo))
		wire->first = echo->next;
	close(wire->bell);
}

static const void *wire_address(struct wire *wire, size_t *bytes)
{
	static const char address[ADDRESS_BYTES] = "nowhere";

	(void)wire;
	*bytes = sizeof(address);
	return address;
}

static struct endpoint *wire_connect(struct wire *wire, const void *address, int peer)
{
	struct endpoint *end = malloc(sizeof(*end));

	CHECK(end && !strcmp(address, "nowhere") && peer % here == rank);
	*end = (struct endpoint){ wire->ends,
				  npes - here - (peer / host_size + 1) * host_size + rank };
	connections++;
	return wire->ends = end;
}

static void wire_wake(struct wire *wire)
{
	eventfd_write(wire->bell, 1);
}

/* Where a sync block lies depends on how many PEs its host has. */
static void aim_at_our_blocks(char *at, size_t bytes)
{
	for (char *end = at + bytes; at < end; at += am_bytes((struct active_message *)at)) {
		struct active_message *am = (struct active_message *)at;
		size_t slot = offset_within(am->offset) / SYNC_BLOCK_BYTES / (size_t)host_size;

		if (segment_of(am->offset) == SEGMENT_SYNC)
			am->offset -= slot * (size_t)(host_size - here) * SYNC_BLOCK_BYTES;
	}
}

static void wire_send(struct endpoint *end, const struct wire_message *message)
{
	size_t bytes = message->head_bytes + message->bytes;
	struct echo *echo = calloc(1, sizeof(*echo) + bytes);
	struct message *head;

	CHECK(echo);
	echo->head_bytes = message->head_bytes;
	echo->bytes = message->bytes;
	head = memcpy(echo->data, message->head, message->head_bytes);
	if (message->bytes)
		memcpy(echo->data + message->head_bytes, message->body, message->bytes);
	head->from = (uint32_t)end->mirror;
	if (head->kind != MESSAGE_REPLY && echo->head_bytes == sizeof(*head))
		aim_at_our_blocks(echo->data + echo->head_bytes, echo->bytes);
	*the_wire.last = echo;
	the_wire.last = &echo->next;
	messages++;
	sent += bytes;
	wire_wake(&the_wire);
}

static bool wire_progress(struct wire *wire)
{
	struct echo *echo = wire->first;

	if (!echo)
		return false;
	wire->first = echo->next;
	if (!wire->first)
		wire->last = &wire->first;
	wire->events->message(&(struct wire_message){ echo->data + echo->head_bytes, echo->bytes,
						      echo->data, echo->head_bytes },
			      wire->events);
	free(echo);
	return true;
}

static int wire_arm(struct wire *wire)
{
	eventfd_read(wire->bell, &(eventfd_t){ 0 });
	return wire->first ? -1 : wire->bell;
}

static bool wire_is_inherited(void)
{
	return false;
}

PLUGIN_TABLE const struct wire_ops shmemdev_wire = {
	.version = SHMEMDEV_VERSION,
	.is_inherited = wire_is_inherited,
	.open = wire_open,
	.close = wire_close,
	.address = wire_address,
	.connect = wire_connect,
	.send = wire_send,
	.progress = wire_progress,
	.arm = wire_arm,
	.wake = wire_wake,
};
