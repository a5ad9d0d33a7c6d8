// SPDX-License-Identifier: MIT
/* A job from an MPI communicator: the even ranks make one, and the odd ones another, backwards. */
#include <mpi.h>
#include <nvshmem.h>
#include <nvshmemx.h>

#include "../lib/cases.h"

int main(int argc, char **argv)
{
	nvshmemx_init_attr_t attr = NVSHMEMX_INIT_ATTR_INITIALIZER;
	int in_world, rank, size, *word, seen, expected;
	MPI_Comm half;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &in_world);
	MPI_Comm_split(MPI_COMM_WORLD, in_world % 2, -in_world, &half);
	MPI_Comm_rank(half, &rank);
	MPI_Comm_size(half, &size);
	MPI_Allreduce(&in_world, &expected, 1, MPI_INT, MPI_SUM, half);
	attr.mpi_comm = &half;
	CHECK(!nvshmemx_init_attr(NVSHMEMX_INIT_WITH_MPI_COMM, &attr));
	MPI_Comm_free(&half);
	CHECK(nvshmem_my_pe() == rank && nvshmem_n_pes() == size);
	word = static_cast<int *>(nvshmem_calloc(1, sizeof(*word)));
	for (int pe = 0; pe < size; pe++)
		nvshmem_int_atomic_add(word, in_world, pe);
	nvshmem_barrier_all();
	seen = nvshmem_int_g(word, (rank + 1) % size);
	CHECK(seen == expected);
	nvshmem_finalize();
	MPI_Finalize();
	printf("rank %d passed\n", in_world);
	return 0;
}
