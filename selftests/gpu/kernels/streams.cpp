// SPDX-License-Identifier: MIT
/* A file that nvcc never sees can make all the host's calls, those on streams too. */
#include <unistd.h>

#include "tests.hpp"

/* PE 0 comes late, so a barrier that let the others through would show them an old value. */
CASE(stream_barriers)
{
	long *marks;

	start();
	marks = symmetric<long>(2);
	for (long round = 0; round < 5; round++) {
		usleep(me ? 0 : 30000);
		for (int pe = 0; !me && pe < npes; pe++)
			nvshmemx_long_p_on_stream(marks, round + 1, pe, stream);
		if (round == 0)
			nvshmemx_barrier_all_on_stream(stream);
		else if (round == 1)
			nvshmemx_sync_all_on_stream(stream);
		else if (round == 2)
			CHECK(!nvshmemx_barrier_on_stream(NVSHMEM_TEAM_WORLD, stream));
		else if (round == 3)
			CHECK(!nvshmemx_team_sync_on_stream(NVSHMEMX_TEAM_NODE, stream));
		else
			CHECK(!nvshmemx_long_max_reduce_on_stream(NVSHMEM_TEAM_WORLD, marks + 1,
								  marks, 1, stream));
		CHECK(nvshmemx_long_g_on_stream(marks + (round == 4), me, stream) == round + 1);
		CHECK(!nvshmem_barrier(NVSHMEM_TEAM_WORLD) && !nvshmem_sync(NVSHMEM_TEAM_SHARED));
		nvshmem_sync_all();
	}
}
