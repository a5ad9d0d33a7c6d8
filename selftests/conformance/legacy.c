// SPDX-License-Identifier: MIT
/* A program in the style of the oldest ones: start_pes, the old names, and no finalize. */
#include <mpp/shmem.h>
#include <mpp/shmemx.h>

#include "harness.h"

#define SAME(name) _Static_assert(_SHMEM_##name == SHMEM_##name, #name)

SAME(MAJOR_VERSION);
SAME(MINOR_VERSION);
SAME(MAX_NAME_LEN);
SAME(CMP_EQ);
SAME(CMP_NE);
SAME(CMP_LT);
SAME(CMP_LE);
SAME(CMP_GT);
SAME(CMP_GE);
SAME(SYNC_VALUE);
SAME(BARRIER_SYNC_SIZE);
SAME(BCAST_SYNC_SIZE);
SAME(COLLECT_SYNC_SIZE);
SAME(REDUCE_SYNC_SIZE);
SAME(REDUCE_MIN_WRKDATA_SIZE);

static void cache_routines_leave_data_alone(long *cell)
{
	long before = *cell;

	shmem_set_cache_inv();
	shmem_set_cache_line_inv(cell);
	shmem_udcflush();
	shmem_udcflush_line(cell);
	shmem_clear_cache_line_inv(cell);
	shmem_clear_cache_inv();
	CHECK(*cell == before);
}

int main(void)
{
	long *block, *aligned;

	start_pes(0);
	start_pes(99);
	learn_job();
	CHECK(_my_pe() == me && _num_pes() == npes);
	CHECK(!strcmp(_SHMEM_VENDOR_STRING, SHMEM_VENDOR_STRING));

	block = shmalloc(sizeof(*block));
	aligned = shmemalign(4096, sizeof(*aligned));
	CHECK(block && aligned && (uintptr_t)aligned % 4096 == 0 && !shmalloc(0));
	shmem_long_p(block, 100 + me, next);
	block = shrealloc(block, 100000);
	CHECK(block && *block == 100 + prev);
	cache_routines_leave_data_alone(block);
	shfree(aligned);

	/* The others have left main by now, and their heaps must still be there. */
	if (me == 0) {
		lag();
		CHECK(shmem_long_g(block, next) == 100);
	}
	return report_success();
}
