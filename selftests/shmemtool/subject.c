// SPDX-License-Identifier: MIT
/*
 * A job that gets into a known state and stays there while the file in its first argument exists.
 * PE 0 sleeps, PE 1 waits in a barrier, and the others wait on memory. A second argument renames
 * the processes. With ON_A_THREAD set, the first thread ends and a second does all that.
 */
#include <pthread.h>
#include <shmem.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../lib/cases.h"

/* More than the shortest ring holds, each long enough for DMA */
#define PUTS 300
#define PUT_BYTES ((size_t)16 << 10)

static void send(char *dest, char *source)
{
	memset(source, 'x', PUT_BYTES);
	for (size_t i = 0; i < PUTS; i++)
		shmem_putmem_nbi(dest + i % 64 * PUT_BYTES, source, PUT_BYTES, 1);
	shmem_quiet();
	CHECK(shmem_char_g(dest + 64 * PUT_BYTES - 1, 1) == 'x');
}

static void *run(void *path)
{
	char *low, *hole, *high;
	long *flag;

	shmem_init();
	/* 3 MiB in use of 4, of which a quarter is a hole */
	low = shmem_calloc(1, MIB);
	hole = shmem_malloc(MIB);
	high = shmem_malloc(2 * MIB);
	CHECK(low && hole && high);
	shmem_free(hole);
	flag = (long *)low;

	if (shmem_my_pe() == 0) {
		send(high, high);
		puts("ready");
		fflush(stdout);
		while (!access(path, F_OK))
			usleep(50000);
		for (int pe = 2; pe < shmem_n_pes(); pe++)
			shmem_long_atomic_set(flag, 1, pe);
	} else if (shmem_my_pe() > 1) {
		shmem_long_wait_until(flag, SHMEM_CMP_EQ, 1);
	}
	shmem_barrier_all();
	shmem_finalize();
	exit(0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	CHECK(argc > 1 && (argc < 3 || !prctl(PR_SET_NAME, argv[2])));
	if (!getenv("ON_A_THREAD"))
		run(argv[1]);
	CHECK(!pthread_create(&thread, NULL, run, argv[1]));
	pthread_exit(NULL);
}
