// SPDX-License-Identifier: MIT
/* A program that has its own use for names that other libraries take. LINKAGE may be static. */
#include <shmemx.h>

#ifndef LINKAGE
#define LINKAGE
#endif

LINKAGE int my_pe, y1;

LINKAGE long num_pes(void)
{
	return 77;
}

LINKAGE double shmemx_wtime(void)
{
	return -1;
}

int main(void)
{
	shmem_init();
	my_pe = shmem_my_pe();
	y1 = shmemx_nodename() && my_pe == _my_pe();
	shmem_finalize();
	return !(y1 && num_pes() == 77 && shmemx_wtime() == -1);
}
