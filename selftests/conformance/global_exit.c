// SPDX-License-Identifier: MIT
/* The last PE ends the job with status 7 while the others wait. Nobody flushes stdout. */
#include <shmem.h>
#include <stdio.h>

int main(void)
{
	static int never;

	shmem_init();
	printf("PE %d was here\n", shmem_my_pe());
	shmem_barrier_all();
	if (shmem_my_pe() == shmem_n_pes() - 1)
		shmem_global_exit(7);
	shmem_int_wait_until(&never, SHMEM_CMP_NE, 0);
	return 0;
}
