// SPDX-License-Identifier: MIT
/* Messages with tags, from any source, and into any memory. */
#include <sys/mman.h>
#include <unistd.h>

#include "common.h"

#define TAGS 3
#define MESSAGES 6
#define SLOT (ROOM / MESSAGES)

static uint64_t own_dice;

static size_t length_of(size_t round, int sender, int number)
{
	static const size_t most[] = { 1, 100, 70000, SLOT };
	uint64_t value = datum(test_seed() + round, sender, (size_t)number);

	return (value >> 8) % most[value % COUNT_OF(most)];
}

/* Tags that differ only in their high bits */
static uint64_t tag_of(int number)
{
	return (uint64_t)(number % TAGS) << 60;
}

/* Round a ring, in any order that keeps that of each tag's sends and of its receives */
static void ring(size_t round)
{
	int next = (me + 1) % npes, previous = (me + npes - 1) % npes, started[2][TAGS] = { 0 };
	unsigned char *inbox = test_random(&own_dice) % 2 ? private : dest;
	shmemx_request_t requests[2][MESSAGES];
	shmemx_receipt_t receipts[MESSAGES];

	memset(inbox, POISON, ROOM);
	for (int left = 2 * MESSAGES; left;) {
		int sends = (int)(test_random(&own_dice) % 2),
		    tag = (int)(test_random(&own_dice) % TAGS);
		int i = tag + TAGS * started[sends][tag];

		if (i >= MESSAGES)
			continue;
		started[sends][tag]++;
		left--;
		if (sends) {
			fill(source + i * SLOT, round + (size_t)i, me, length_of(round, me, i));
			CHECK(!shmemx_send_tagged_nbi(team, source + i * SLOT,
						      length_of(round, me, i), next, tag_of(i),
						      &requests[sends][i]));
		} else {
			CHECK(!shmemx_recv_tagged_nbi(
				team, inbox + i * SLOT, SLOT, tag == 1 ? SHMEMX_ANY_PE : previous,
				tag_of(i), &receipts[i], &requests[sends][i]));
		}
	}
	for (int i = MESSAGES - 1; i >= 0; i--) {
		size_t bytes = length_of(round, previous, i);

		CHECK(!shmemx_request_wait(&requests[0][i]) &&
		      !shmemx_request_wait(&requests[1][i]));
		CHECK(receipts[i].pe == previous && receipts[i].bytes == bytes);
		CHECK(holds(inbox + i * SLOT, round + (size_t)i, previous, 0, bytes));
		CHECK(untouched(inbox + i * SLOT + bytes, SLOT - bytes));
	}
}

/* All send to one. It takes some by name, and the rest as they come, each sender's in order. */
static void funnel(size_t round)
{
	int root = (int)(round % (size_t)npes), taken[MOST_PES] = { 0 };

	for (int i = 0; me != root && i < MESSAGES; i++) {
		fill(private, round + (size_t)i, me, length_of(round, me, i));
		CHECK(!shmemx_send_tagged(team, private, length_of(round, me, i), root, 5));
	}
	for (int left = (npes - 1) * MESSAGES; me == root && left; left--) {
		int pe = (int)(test_random(&own_dice) % (size_t)npes);
		shmemx_receipt_t got;

		pe = pe == me || taken[pe] == MESSAGES ? SHMEMX_ANY_PE : pe;
		CHECK(!shmemx_recv_tagged(team, private, SLOT, pe, 5, &got));
		CHECK(got.pe == pe || pe == SHMEMX_ANY_PE);
		CHECK(got.bytes == length_of(round, got.pe, taken[got.pe]));
		CHECK(holds(private, round + (size_t)taken[got.pe]++, got.pe, 0, got.bytes));
	}
	CHECK(!shmem_team_sync(team));
}

static void mixed(const char *rounds)
{
	own_dice = test_seed() + (uint64_t)me;
	on_teams(ring, strtoul(rounds, NULL, 0));
	on_teams(funnel, strtoul(rounds, NULL, 0));
}

/* The untagged routines have the tag 0, and also take any memory. */
static void untagged(const char *unused)
{
	long word = 7 * me;

	(void)unused;
	if (me) {
		CHECK(!shmemx_send(WORLD, &word, sizeof(word), 0));
		CHECK(!shmemx_recv(WORLD, &word, sizeof(word), 0) && word == 8);
	} else {
		CHECK(!shmemx_recv_tagged(WORLD, &word, sizeof(word), SHMEMX_ANY_PE, 0, NULL));
		word++;
		CHECK(!shmemx_send_tagged(WORLD, &word, sizeof(word), 1, 0));
	}
}

/* The message takes longer than a team's end gives one with no partner. Its buffer repeats itself. */
static void destroyed_open(const char *unused)
{
	size_t part = 16 * MIB, bytes = 256 * part;
	char *buffer = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int file = memfd_create("part", 0);
	shmemx_request_t request;

	(void)unused;
	CHECK(buffer != MAP_FAILED && !ftruncate(file, (off_t)part));
	for (size_t at = 0; at < bytes; at += part)
		CHECK(mmap(buffer + at, part, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
			   0) != MAP_FAILED);
	memset(buffer, me, part);
	CHECK(!shmemx_team_split_color(WORLD, 0, 0, &team));
	usleep(me ? 50000 : 0);
	CHECK(!(me ? shmemx_send_tagged_nbi(team, buffer, bytes, 0, 3, &request) :
		     shmemx_recv_tagged_nbi(team, buffer, bytes, SHMEMX_ANY_PE, 3, NULL,
					    &request)));
	shmem_team_destroy(team);
	CHECK(shmemx_request_test(&request) && buffer[bytes - 1] == 1);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "mixed", mixed },
						  { "untagged", untagged },
						  { "destroyed-open", destroyed_open },
						  { 0 } };

	return run_in_job(cases, argc, argv);
}
