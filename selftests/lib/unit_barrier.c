// SPDX-License-Identifier: MIT
/*
 * Runs the library's own barrier algorithms for up to 256 simulated PEs, and counts the accesses to
 * shared cache lines on the critical path. Each takes one tick, and a line serves one at a time.
 * Looking again at a line that has not changed is free, as it is in a cache.
 */
#include "base/compiler.h"

#undef MIB
#undef GIB
#include "cases.h"

static void touch(const void *address, bool writes);

#undef fetch_add
#undef load_acquire
#undef store_release
#undef store_relaxed
#define fetch_add(p, v) (touch(p, true), __atomic_fetch_add(p, v, __ATOMIC_RELAXED))
#define load_acquire(p) (touch(p, false), *(p))
#define store_release(p, v) (touch(p, true), *(p) = (v))
#define store_relaxed(p, v) store_release(p, v)

#include "coll/barrier.c" /* NOLINT(bugprone-suspicious-include) */
#include "coll/tree.c" /* NOLINT(bugprone-suspicious-include) */

#define MOST_PES 256
#define LINE 128
#define LINES (offsetof(struct sync_block, far) / LINE)

static struct sync_block blocks[MOST_PES];
static struct peer peers[MOST_PES];
static uint64_t offsets[MOST_PES];
static struct bell unheard;
static struct job job;

static struct line {
	long busy_until, version;
	long seen[MOST_PES];
	int package; /* of its last writer */
} lines[MOST_PES][LINES];

static struct member {
	struct group group;
	struct coll coll;
	long clock;
	bool done;
} members[MOST_PES];

static int running;
static long crossings; /* accesses to a line that another package wrote last */

/* What those files need of the rest of the library */
void *job_alloc(struct job *unused, const char *call, size_t count, size_t size)
{
	(void)unused;
	(void)call;
	return calloc(count, size);
}

char *peer_find(const struct job *unused, int pe, const void *address, size_t bytes,
		enum access access)
{
	(void)unused;
	check_failed(__func__, pe + (int)bytes + (int)access, address);
}

bool coll_fail_mismatch(const struct coll *coll)
{
	check_failed(coll->call, 0, "the calls match");
}

void mark_other_hosts(const struct coll *coll)
{
	check_failed(coll->call, 0, "there is one host");
}

int group_missing(const struct group *group, int rank)
{
	(void)group;
	(void)rank;
	return -1;
}

void group_wake(const struct group *group)
{
	check_failed(__func__, group->rank, "nobody sleeps");
}

static void touch(const void *address, bool writes)
{
	size_t offset = (uintptr_t)address - (uintptr_t)blocks;
	int package = (int)PART_AT(&record_of(&job, running)->locality, SHMEMX_LEVEL_PACKAGE);
	struct member *member = &members[running];
	struct line *line;

	CHECK(offset < sizeof(blocks));
	line = &lines[offset / sizeof(blocks[0])][offset % sizeof(blocks[0]) / LINE];
	if (!writes && line->seen[running] == line->version)
		return;
	member->clock = 1 + (member->clock > line->busy_until ? member->clock : line->busy_until);
	line->busy_until = member->clock;
	crossings += line->version && line->package != package;
	line->package = writes ? package : line->package;
	line->version += writes;
	line->seen[running] = line->version;
}

static void set_up(int size)
{
	memset(blocks, 0, sizeof(blocks));
	memset(lines, 0, sizeof(lines));
	crossings = 0;
	for (int pe = 0; pe < size; pe++) {
		peers[pe] = (struct peer){ .bell = &unheard, .pe = pe };
		offsets[pe] = OFFSET_SYNC + (size_t)pe * sizeof(blocks[0]);
	}
	for (int pe = 0; pe < size; pe++) {
		struct member *member = &members[pe];

		free(member->group.tree);
		*member = (struct member){ .group = { .size = size,
						      .rank = pe,
						      .peers = peers,
						      .step = 1,
						      .job = &job,
						      .blocks = offsets,
						      .home = blocks } };
		member->group.tree = tree_plan("test", &member->group);
		coll_begin(&member->coll, "test", &member->group, COLL_BARRIER, 0, 0);
		member->coll.spinning = true;
	}
}

/* Returns the tick at which the last member leaves. @dice, if not NULL, shuffles the arrivals. */
static long simulate(bool (*barrier)(struct coll *coll), int size, uint64_t *dice)
{
	int arrived = 0, left = 0;
	long end = 0;

	set_up(size);
	for (int round = 0; left < size; round++) {
		CHECK(round < 1000);
		for (running = 0; running < size; running++) {
			struct member *member = &members[running];

			if (member->done || (dice && test_random(dice) % 3))
				continue;
			arrived += !member->coll.phase;
			member->done = barrier(&member->coll);
			CHECK(!member->done || arrived == size);
			left += member->done;
			end = member->clock > end ? member->clock : end;
		}
	}
	return end;
}

static void critical_path(const char *unused)
{
	(void)unused;
	printf("%4s %6s %6s\n", "PEs", "flat", "tree");
	for (int log = 2; log <= 8; log += 2) {
		long counter = simulate(pass_flat, 1 << log, NULL);
		long tree = simulate(pass_tree, 1 << log, NULL);

		printf("%4d %6ld %6ld\n", 1 << log, counter, tree);
		CHECK(counter >= 1 << log && tree <= 6L * log);
	}
}

/* Ranks dealt to two packages in turn: a tree by rank would cross between them at every leaf. */
static void packages(const char *unused)
{
	(void)unused;
	for (int pe = 0; pe < MOST_PES; pe++)
		PART_AT(&record_of(&job, pe)->locality, SHMEMX_LEVEL_PACKAGE) =
			1 + (uint32_t)pe % 2;
	simulate(pass_tree, MOST_PES, NULL);
	CHECK(crossings >= 2 && crossings <= 4);
}

static void random_machines(const char *unused)
{
	uint64_t dice = test_seed();

	(void)unused;
	for (int machine = 0; machine < 60; machine++) {
		for (int level = 0; level < LOCALITY_LEVELS; level++) {
			uint64_t parts = 1 + test_random(&dice) % 9;

			for (int pe = 0; pe < MOST_PES; pe++)
				record_of(&job, pe)->locality.part[level] =
					(uint32_t)(test_random(&dice) % parts);
		}
		simulate(pass_tree, 1 + (int)(test_random(&dice) % MOST_PES), &dice);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "critical-path", critical_path },
						  { "packages", packages },
						  { "random-machines", random_machines },
						  { 0 } };

	CHECK(!jobfile_create(&job.file, MOST_PES));
	job.segments[SEGMENT_SYNC].start = (char *)blocks;
	return run_case(cases, argc, argv);
}
