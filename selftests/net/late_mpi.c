// SPDX-License-Identifier: MIT
/* Loads Open MPI after shmem_finalize, as a Python program does that imports mpi4py late. */
#include <dlfcn.h>
#include <shmem.h>

#include "../lib/cases.h"

int main(void)
{
	int (*init)(int *argc, char ***argv), (*finalize)(void);
	int (*size_of)(void *comm, int *size), size = 0, pe, npes;
	void *mpi;

	shmem_init();
	pe = shmem_my_pe();
	npes = shmem_n_pes();
	shmem_finalize();
	mpi = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
	CHECK(mpi);
	init = dlsym(mpi, "MPI_Init");
	size_of = dlsym(mpi, "MPI_Comm_size");
	finalize = dlsym(mpi, "MPI_Finalize");
	CHECK(!init(NULL, NULL) && !size_of(dlsym(mpi, "ompi_mpi_comm_world"), &size));
	CHECK(size == npes && !finalize());
	printf("PE %d of %d passed\n", pe, npes);
	return 0;
}
