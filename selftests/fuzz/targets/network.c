// SPDX-License-Identifier: MIT
/*
 * Messages from a peer, each after a byte for its length, to a PE that has one segment and awaits the
 * replies to two gets and the end of a copy. It may blame the peer, but must touch nothing else.
 * An odd length makes a bulk transfer.
 */
#include <sanitizer/asan_interface.h>

#include "../fuzz.h"
#include "net/link.h"

#define PES 2
#define AREA_BYTES 60
#define GUARD_BYTES 256
#define GET_BYTES 5

void (*wait_flush)(void);

static struct job job;
static struct net net;
static struct wire_copy *under_way;

int job_fail_with(struct job *failed, void (*explain)(struct job *, const void *), const void *arg,
		  const char *call, const char *format, ...)
{
	broken(__FILE__, __LINE__, format);
}

void *job_alloc(struct job *owner, const char *call, size_t count, size_t size)
{
	return calloc(count, size);
}

static NORETURN void never_waits(void)
{
	broken(__FILE__, __LINE__, "a message never makes its reader wait");
}

int wait_pause_until(struct waiter *waiter, uint64_t deadline)
{
	never_waits();
}

void wait_finish(struct waiter *waiter)
{
	never_waits();
}

void wait_note_progress(struct waiter *waiter)
{
	never_waits();
}

bool driver_poll(struct job *polled)
{
	never_waits();
}

void driver_rouse(struct net *roused)
{
}

int health_judge(struct job *judge, const char *call, int pe)
{
	never_waits();
}

void health_blame(struct net *blamer, int pe, const char *why)
{
	net.links[pe]->broken = true;
}

bool keys_offer(struct net *asked, uint64_t offset, struct key_offer *offer)
{
	memset(offer, 1, sizeof(*offer));
	return !offset;
}

/* These two touch as much as the quorum would, for ASan to check. */
bool ballot_serve(struct link *link, const void *data, struct answer *answer)
{
	struct motion motion;

	memcpy(&motion, data, sizeof(motion));
	memset(answer, 1, sizeof(*answer));
	return !motion.ballot;
}

bool quorum_serve_entry(struct net *asked, const struct active_message *am, const void *data)
{
	uint64_t round;

	memcpy(&round, data, sizeof(round));
	return !round;
}

static struct endpoint *wire_connect(struct wire *wire, const void *address, int peer)
{
	return (struct endpoint *)&net;
}

static void wire_send(struct endpoint *end, const struct wire_message *message)
{
	struct message head;

	memcpy(&head, message->head, sizeof(head));
	REQUIRE(head.from == 0);
	/* For ASan, which checks a bulk get's range so */
	free(memcpy(malloc(message->bytes + 1), message->body ?: "", message->bytes));
}

static void wire_copy(struct wire_copy *copy)
{
	under_way = copy;
}

static void ask(struct link *link, char *first, char *second)
{
	struct active_message get = { .result = GET_BYTES, .kind = OP_GET };

	link_am(link, &get, NULL, first);
	link_tend(link);
	link_am(link, &get, NULL, second);
	link_copy(link, &(struct wire_copy){ .local = first, .bytes = GET_BYTES });
	link_tend(link);
}

static void deliver(struct input *input)
{
	size_t length = take_byte(input), bytes = length & ~(size_t)1;
	size_t head = min_u64(bytes, sizeof(struct message) + length % 2 * sizeof(struct bulk));
	char *message = malloc(bytes);

	take_bytes(input, message, bytes);
	serve_message(&(struct wire_message){ message + head, bytes - head, message, head },
		      &net.events);
	free(message);
	links_tend_stirred(&net);
}

void fuzz(struct input *input)
{
	static const struct wire_ops ops = { .connect = wire_connect,
					     .send = wire_send,
					     .copy = wire_copy };
	static struct link *links[PES];
	char *first = malloc(GET_BYTES), *second = malloc(GET_BYTES);
	char *area = calloc(AREA_BYTES + GUARD_BYTES, 1), *guard = area + AREA_BYTES;

	REQUIRE(job.file.head || !jobfile_create(&job.file, PES));
	job.npes = PES;
	job.shared = &job.file.head->records[0];
	job.file.head->status.end_claim = 0;
	memset(links, 0, sizeof(links));
	under_way = NULL;
	net = (struct net){ .job = &job, .ops = &ops, .addresses = "", .links = links };
	job.segments[SEGMENT_HEAP] = (struct segment){ area, AREA_BYTES };
	ASAN_POISON_MEMORY_REGION(guard, GUARD_BYTES);

	ask(link_to(&net, 1), first, second);
	while (input->size)
		deliver(input);
	/* Only the wire can say that a copy is done. */
	REQUIRE(link_done(links[1]) < link_issued(links[1]));
	if (under_way)
		link_copied(under_way);
	REQUIRE(!under_way == (link_done(links[1]) < link_issued(links[1])));

	/* For a build without ASan */
	ASAN_UNPOISON_MEMORY_REGION(guard, GUARD_BYTES);
	REQUIRE(!*guard && !memcmp(guard, guard + 1, GUARD_BYTES - 1));

	links_close(&net);
	free(area);
	free(first);
	free(second);
}
