// SPDX-License-Identifier: MIT
// PE 1 has C++ output buffered, and is outside the library, when PE 0 ends the job.
#include <iostream>
#include <shmem.h>
#include <unistd.h>

int main()
{
	std::ios::sync_with_stdio(false);
	shmem_init();
	if (shmem_my_pe() == 1)
		std::cout << "still buffered\n";
	shmem_barrier_all();
	if (shmem_my_pe() == 0)
		shmem_global_exit(0);
	pause();
}
