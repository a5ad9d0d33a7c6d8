// SPDX-License-Identifier: MIT
/* The order of the advice, on made-up records, which no other work on the machine can disturb. */
#include "../../tools/oshrun/profile/write.h"
#include "../lib/cases.h"

#define ROUNDS 400
#define MOST_PES 40
/* A hundredth of each PE's time */
#define POINT (10 * MSEC)

enum cause {
	CPUS,
	STRAGGLER,
	SMALL_PUTS,
	UNKNOWN,
	BARRIERS,
	ATOMICS,
	LARGE_GETS,
	CAUSES
};

static uint64_t dice;

static uint64_t between(uint64_t least, uint64_t most)
{
	return least + test_random(&dice) % (most - least + 1);
}

static void spend(struct profile_entry *entry, const char *name, enum profile_kind kind,
		  uint64_t calls, uint64_t time)
{
	snprintf(entry->name, sizeof(entry->name), "%s", name);
	entry->kind = kind;
	entry->calls = calls;
	entry->time = time;
	entry->small_calls = kind == PROFILE_PUT ? calls : 0;
	entry->bytes = kind == PROFILE_GET ? calls * MIB : 8 * entry->small_calls;
	entry->stalled = kind > PROFILE_ATOMIC ? time : 0;
}

/* Each cause takes so many @points of a PE's time; but the straggler does not wait for itself. */
static void plant(struct profile *record, const uint64_t points[CAUSES], int pe, int slow)
{
	uint64_t waited = pe == slow ? 0 : points[STRAGGLER] * POINT;

	record->elapsed = 100 * POINT;
	record->knows_queued = true;
	record->queued = points[CPUS] * POINT;
	record->heap_peak = MIB;
	record->links[slow].waited = waited;
	spend(&record->entries[0], "shmem_barrier_all", PROFILE_COLLECTIVE, 10, waited);
	spend(&record->entries[1], "shmem_long_p", PROFILE_PUT, points[SMALL_PUTS] * 100000,
	      points[SMALL_PUTS] * POINT);
	spend(&record->entries[2], "shmem_long_wait_until", PROFILE_OTHER, 10,
	      points[UNKNOWN] * POINT);
	spend(&record->entries[3], "shmem_sync_all", PROFILE_COLLECTIVE, 1000000,
	      points[BARRIERS] * POINT);
	spend(&record->entries[4], "shmem_long_atomic_fetch", PROFILE_ATOMIC, 1000000,
	      points[ATOMICS] * POINT);
	spend(&record->entries[5], "shmem_getmem", PROFILE_GET, 10000, points[LARGE_GETS] * POINT);
	/* In some jobs, a get of its length comes before each large one. */
	record->entries[5].small_calls = slow % 2 ? record->entries[5].calls : 0;
	record->entries[5].calls += record->entries[5].small_calls;
}

/* @largest is CAUSES for a healthy job. */
static void try_one(enum cause largest)
{
	int npes = (int)between(4, MOST_PES), slow = (int)between(0, (uint64_t)npes - 1);
	struct profile_plan plan = { .stride = profile_bytes(npes, 0) };
	char *records = calloc((size_t)npes, plan.stride), expected[64];
	uint64_t cpus = between(1, 2 * (uint64_t)npes), points[CAUSES];
	struct advice advice;
	struct digest digest;
	struct jobfile job;

	CHECK(records && !jobfile_create(&job, npes));
	for (enum cause cause = 0; cause < CAUSES; cause++)
		points[cause] =
			cause == largest ? between(50, 55) : between(0, largest == CAUSES ? 2 : 3);
	/* A rival, which is large enough for advice of its own */
	if (largest < CAUSES)
		points[(largest + between(1, CAUSES - 1)) % CAUSES] = between(11, 15);
	/* With PEs taking turns on the CPUs, the stalls could fairly be put down to that. */
	if (largest != CPUS && points[CPUS] > 10)
		cpus = (uint64_t)npes;
	for (int pe = 0; pe < npes; pe++) {
		struct profile *record = (struct profile *)(records + (size_t)pe * plan.stride);

		record->cpus = (uint32_t)cpus;
		record->neighbours = (uint32_t)npes;
		plant(record, points, pe, slow);
	}
	snprintf(expected, sizeof(expected), "PE %d is the straggler", slow);
	digest_make(&digest, &job, &plan, records, (char *[]){ "planted", NULL });
	advice_make(&advice, &digest);
	printf("%d PEs, cause %d: %s\n", npes, largest, advice.lines[0].text);
	CHECK(strstr(advice.lines[0].text,
		     (const char *[]){ cpus < (uint64_t)npes ? "Too few CPUs" : "Busy CPUs",
				       expected, "Many small puts", "cannot explain",
				       "Many short collectives", "Many atomics", "Moving data",
				       "No large loss" }[largest]));
	CHECK(strstr(advice.lines[advice.count - 1].text, "Each heap"));
	digest_free(&digest);
	jobfile_close(&job);
	free(records);
}

int main(void)
{
	dice = test_seed();
	for (int round = 0; round < ROUNDS; round++)
		try_one((enum cause)(round % (CAUSES + 1)));
	return 0;
}
