// SPDX-License-Identifier: MIT
/*
 * A kernel ends the job just as the program stops the kernel's watcher, and an exit handler then
 * stops another. The status is the kernel's. This is linked with the library's objects.
 */
#include <unistd.h>

#include "api/api.h"
#include "gpu/watcher.h"
#undef MIB
#include "../lib/cases.h"

static struct gpu_watcher asked, other;
static bool has_begun;

static void exit_late(int status)
{
	store_release(&has_begun, true);
	while (!load_acquire(&asked.stopping))
		usleep(1000);
	gpu_watcher_close(&other);
	_exit(status);
}

int main(void)
{
	shmem_init();
	CHECK(!gpu_watcher_open(&asked, &main_job, &main_job, "test", exit_late));
	CHECK(!gpu_watcher_open(&other, &main_job, &main_job, "test", NULL));
	asked.notes->end.values[0] = 7;
	store_release(&asked.notes->end.state, SHMEMX_GPU_EXIT);
	while (!load_acquire(&has_begun))
		usleep(1000);
	gpu_watcher_stop(&asked);
	return 0;
}
