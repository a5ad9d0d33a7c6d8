// SPDX-License-Identifier: MIT
#include "status/members.h"

#include "base/compiler.h"

#define BITS SHMEMDEV_STATUS_RUN_BITS
#define FIELD_MASK ((1U << BITS) - 1)

_Static_assert(SHMEMDEV_STATUS_MAX_JOB_PES <= FIELD_MASK, "a run can have all PEs");

struct run {
	int64_t count, first, stride;
};

static struct run unpack(uint64_t word)
{
	return (struct run){ word & FIELD_MASK, word >> BITS & FIELD_MASK,
			     word >> 2 * BITS & FIELD_MASK };
}

static uint64_t pack(struct run run)
{
	return (uint64_t)(run.count | run.first << BITS | run.stride << 2 * BITS);
}

/* A team with a negative stride makes its run grow downwards. */
static bool extend(struct run *run, int pe)
{
	int64_t stride = pe > run->first ? pe - run->first : run->first - pe;

	if (run->count > 1 && pe != run->first + run->count * run->stride &&
	    pe != run->first - run->stride)
		return false;
	if (run->count == 1)
		run->stride = stride;
	if (!run->count++ || pe < run->first)
		run->first = pe;
	return true;
}

void members_add(struct member_writer *writer, int pe)
{
	__u64 *words = writer->wait->members;

	if (writer->npes <= SHMEMDEV_STATUS_MAX_PES) {
		words[pe / 64] |= 1ULL << (pe % 64);
		return;
	}
	for (; writer->run < (int)ARRAY_SIZE(writer->wait->members); writer->run++) {
		struct run run = unpack(words[writer->run]);

		if (extend(&run, pe)) {
			words[writer->run] = pack(run);
			return;
		}
	}
}

bool members_have(const struct shmemdev_status_wait *wait, int npes, int pe)
{
	if (npes <= SHMEMDEV_STATUS_MAX_PES)
		return wait->members[pe / 64] >> (pe % 64) & 1;
	for (size_t i = 0; i < ARRAY_SIZE(wait->members) && wait->members[i]; i++) {
		struct run run = unpack(wait->members[i]);
		int64_t distance = pe - run.first, stride = run.stride ?: 1;

		if (distance >= 0 && !(distance % stride) && distance / stride < run.count)
			return true;
	}
	return false;
}
