// SPDX-License-Identifier: MIT
/* Tests that need the network's inside, and so are linked with the library's objects. */
#include <errno.h>
#include <net/if.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "api/api.h"
#include "net/link.h"
#include "plugin/load.h"
#undef MIB
#include "start.h"

static long word = 5, flag;

static struct net_op get_from(int pe, const struct ctx *ctx, long *result, unsigned int flags)
{
	return (struct net_op){ OP_GET,	      flags,
				pe,	      symmetric_offset(&main_job, &word, sizeof(word)),
				sizeof(word), result,
				.ctx = ctx };
}

static int issue(struct net_op op, uint64_t *id)
{
	return net_issue(&main_job, "test", &op, id);
}

/* It needs SHMEMDEV_SURVIVE. */
static void lost_peer(const char *unused)
{
	static const struct ctx doomed, healthy;
	long missing = 0, found = 0, beside = 0;
	uint64_t lost, good;

	(void)unused;
	shmem_barrier_all();
	shmem_long_atomic_inc(&flag, 2);
	if (me == 2) {
		shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 3);
		raise(SIGKILL);
	}
	while (!issue(get_from(2, NULL, &found, NET_BLOCK), NULL))
		continue;
	found = 0;
	CHECK(!issue(get_from(2, &doomed, &missing, 0), &lost));
	CHECK(!issue(get_from(!me, &doomed, &beside, 0), NULL));
	CHECK(!issue(get_from(!me, &healthy, &found, 0), &good));
	CHECK(!request_wait("test", lost) && request_take_status(lost) == SHMEMX_ERR_PE_FAILED);
	CHECK(!net_complete(&main_job, "test", &healthy, SHMEMX_NO_DEADLINE));
	CHECK(found == word && !request_take_status(good));
	CHECK(net_complete(&main_job, "test", &doomed, SHMEMX_NO_DEADLINE) == SHMEMX_ERR_PE_FAILED);
	CHECK(!missing && beside == word);
	CHECK(!net_complete(&main_job, "test", &doomed, SHMEMX_NO_DEADLINE));
	CHECK(issue(get_from(2, NULL, &missing, NET_BLOCK), NULL) == SHMEMX_ERR_PE_FAILED);
	CHECK(!job_error(&main_job));
	shmem_long_atomic_inc(&flag, !me);
	while (load_acquire(&flag) != 1)
		usleep(1000);
	printf("PE %d goes on\n", me);
	fflush(stdout);
	_exit(0);
}

/* PE 1 stops once it has passed the last collective of shmem_finalize. */
static void silent_end(const char *unused)
{
	(void)unused;
	CHECK(!job_finish(&main_job, "test") && !net_flush(&main_job, "test"));
	if (me) {
		printf("%d\n", getpid());
		fflush(stdout);
		/* PE 0 may yet need an answer for its own flush. */
		usleep(100000);
		raise(SIGSTOP);
	}
	job_close(&main_job, "test");
	pause();
}

static void note_answers(const struct jobfile *view, void *answered)
{
	for (int pe = 0; pe < npes; pe++)
		((bool *)answered)[pe] = view->head->records[pe].status.pid;
}

/* It needs SHMEMDEV_SURVIVE. */
static void fresh_report(const char *unused)
{
	bool answered[3] = { false };
	shmem_team_t rest;

	(void)unused;
	while (!answered[1] || !answered[2])
		job_read_status(&main_job, note_answers, answered);
	shmem_team_sync(SHMEM_TEAM_WORLD);
	if (me == 2)
		raise(SIGKILL);
	CHECK(shmem_team_sync(SHMEM_TEAM_WORLD) && !shmemx_shrink(&rest));
	job_read_status(&main_job, note_answers, answered);
	CHECK(answered[me] && !answered[2]);
}

static void one_sided(const char *expected)
{
	static char block[1 << 20];

	shmem_putmem(block, block, sizeof(block), !me);
	shmem_barrier_all();
	CHECK(!main_job.net->links[!me]->keys == !strcmp(expected, "no"));
}

/* What a client would have to know, and the secret, for the message that shows that it does */
struct target {
	struct wire_secret secret;
	uint64_t word, flag;
	uint32_t rank;
	char address[1024];
};

static void be_visited(const char *path)
{
	struct net *net = main_job.net;
	struct target target = { net->events.secret, symmetric_offset(&main_job, &word, 8),
				 symmetric_offset(&main_job, &flag, 8), .rank = (uint32_t)me };
	const void *address;
	size_t bytes;
	FILE *file;

	if (!me) {
		address = net->ops->address(net->wire, &bytes);
		CHECK(bytes <= sizeof(target.address));
		memcpy(target.address, address, bytes);
		file = fopen(path, "w");
		CHECK(file && fwrite(&target, sizeof(target), 1, file) == 1 && !fclose(file));
		shmem_long_wait_until(&flag, SHMEM_CMP_NE, 0);
		pthread_mutex_lock(&net->lock);
		CHECK(word == 5 && net->links[0]->served == 1 && !net->links[0]->endpoint);
		pthread_mutex_unlock(&net->lock);
	}
	shmem_barrier_all();
	CHECK(shmem_long_g(&word, !me) == 5);
}

static void on_message(const struct wire_message *message, struct wire_events *events)
{
	(void)message;
	(void)events;
	CHECK(!"the job has answered");
}

static void on_broken(int peer, const char *why, struct wire_events *events)
{
	(void)peer;
	(void)why;
	(void)events;
}

static struct {
	struct wire_events events;
	const struct wire_ops *ops;
	struct wire *wire;
	struct endpoint *end;
} client = { .events = { on_message, .broken = on_broken } };

/* As the first message of the target's to itself, which it would serve */
static void send_bulk(const struct target *target, uint64_t offset, bool put)
{
	struct {
		struct message message;
		struct bulk bulk;
	} head = { { target->rank, MESSAGE_ACTIVE, .serial = 1 },
		   { offset, put ? 0 : sizeof(long) } };
	long value = 666;

	client.ops->send(client.end, &(struct wire_message){ &value, put ? sizeof(value) : 0, &head,
							     sizeof(head) });
	while (!client.ops->flush(client.wire))
		if (!client.ops->progress(client.wire))
			usleep(1000);
}

static int visit(const char *path)
{
	FILE *file = fopen(path, "r");
	struct target target;

	CHECK(file && fread(&target, sizeof(target), 1, file) == 1 && !fclose(file));
	client.wire = plugin_wire(&main_job, "test", &client.events, &client.ops);
	CHECK(client.wire && client.ops);
	client.end = client.ops->connect(client.wire, target.address, 0);
	for (int bit = 0; bit < 128; bit += 9) {
		client.events.secret = target.secret;
		client.events.secret.words[bit / 64] ^= 1ULL << bit % 64;
		send_bulk(&target, target.word, true);
		send_bulk(&target, target.word, false);
	}
	client.events.secret = (struct wire_secret){ 0 };
	send_bulk(&target, target.word, true);
	client.events.secret = target.secret;
	send_bulk(&target, target.flag, true);
	client.ops->close(client.wire);
	return 0;
}

static int letters;

static void count_letter(const struct wire_message *message, struct wire_events *events)
{
	(void)message;
	(void)events;
	letters++;
}

/* The maker of an id flushes while its readers may be waiting for it elsewhere. */
static int flush_alone(void)
{
	struct wire_events events = { count_letter, .broken = on_broken };
	const struct wire_ops *ops;
	struct wire *reader = plugin_wire(&main_job, "test", &events, &ops);
	struct wire *sender = plugin_wire(&main_job, "test", &events, &ops);
	struct wire_message letter = { .body = &word, .bytes = sizeof(word) };
	struct endpoint *end;
	size_t bytes;

	CHECK(reader && sender);
	end = ops->connect(sender, ops->address(reader, &bytes), 0);
	for (ops->send(end, &letter); !letters; ops->progress(reader))
		if (!ops->progress(sender))
			usleep(100);
	ops->send(end, &letter);
	for (int tries = 0; !ops->flush(sender); tries++, ops->progress(sender))
		CHECK(tries < 1000);
	while (letters < 2)
		if (!ops->progress(reader))
			usleep(100);
	ops->close(sender);
	ops->close(reader);
	return 0;
}

static int breaks;

static void count_break(int peer, const char *why, struct wire_events *events)
{
	(void)peer, (void)why, (void)events;
	breaks++;
}

/* Long enough for all that the wire can do without its peer */
static void run_alone(const struct wire_ops *ops, struct wire *wire)
{
	for (int idle = 0; idle < 50; usleep(1000))
		idle = ops->progress(wire) ? 0 : idle + 1;
}

struct pair {
	const struct wire_ops *ops;
	struct wire *ours, *peer;
	struct endpoint *end; /* from ours to the peer */
};

/* We dial and send @early letters. The peer answers and dials too, and we have read neither yet. */
static struct pair dial_both_ways(int early)
{
	static struct wire_events events = { count_letter, .broken = count_break,
					     .outlives_peers = true };
	const struct wire_ops *ops;
	struct wire *ours = plugin_wire(&main_job, "test", &events, &ops);
	struct wire *peer = plugin_wire(&main_job, "test", &events, &ops);
	struct endpoint *end;
	size_t bytes;

	CHECK(ours && peer);
	end = ops->connect(ours, ops->address(peer, &bytes), 0);
	for (int i = 0; i < early; i++)
		ops->send(end, &(struct wire_message){ &word, .bytes = sizeof(word) });
	run_alone(ops, ours);
	run_alone(ops, peer);
	ops->connect(peer, ops->address(ours, &bytes), 1);
	run_alone(ops, peer);
	return (struct pair){ ops, ours, peer, end };
}

/* A PE that was stopped amid a dial then reads the answer, the peer's own dial and its end at once. */
static int late_dial(void)
{
	struct pair pair = dial_both_ways(3);
	const struct wire_ops *ops = pair.ops;

	ops->close(pair.peer);
	for (int tries = 0; !breaks; tries++, run_alone(ops, pair.ours))
		CHECK(tries < 100);
	CHECK(breaks == 1 && !letters);
	ops->close(pair.ours);
	return 0;
}

/* It needs a network namespace of its own. */
static void set_loopback_down(void)
{
	struct ifreq request = { .ifr_name = "lo" };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	CHECK(fd >= 0 && !ioctl(fd, SIOCSIFFLAGS, &request));
	close(fd);
}

/* As a long message does if it just fits, and so leaves nothing for UCX to hold */
static void fill_sockets(void)
{
	static const char filler[4096];

	for (int fd = 3; fd < 100; fd++) {
		struct sockaddr_storage peer = { 0 };
		socklen_t bytes = sizeof(peer);

		if (getpeername(fd, (struct sockaddr *)&peer, &bytes) || peer.ss_family != AF_INET)
			continue;
		while (send(fd, filler, sizeof(filler), MSG_DONTWAIT) > 0)
			continue;
		CHECK(errno == EAGAIN);
	}
}

/* Both have dialled, so they share a socket. It fills, as the link between them is cut. */
static int close_full(void)
{
	struct pair pair = dial_both_ways(0);
	const struct wire_ops *ops = pair.ops;

	alarm(10);
	/* Newer UCX shakes hands at the first message, and no socket can fill before that. */
	ops->send(pair.end, &(struct wire_message){ &word, .bytes = sizeof(word) });
	while (!letters) {
		run_alone(ops, pair.ours);
		run_alone(ops, pair.peer);
	}
	run_alone(ops, pair.ours);
	set_loopback_down();
	fill_sockets();
	ops->disconnect(pair.end);
	run_alone(ops, pair.ours);
	CHECK(ops->flush(pair.ours) && !breaks);
	ops->close(pair.ours);
	return 0;
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "lost-peer", lost_peer },	  { "silent-end", silent_end },
		{ "fresh-report", fresh_report }, { "one-sided", one_sided },
		{ "be-visited", be_visited },	  {}
	};

	if (argc > 1 && !strcmp(argv[1], "flush-alone"))
		return flush_alone();
	if (argc > 1 && !strcmp(argv[1], "late-dial"))
		return late_dial();
	if (argc > 1 && !strcmp(argv[1], "close-full"))
		return close_full();
	return argc > 2 && !strcmp(argv[1], "visit") ? visit(argv[2]) : run_job(cases, argc, argv);
}
