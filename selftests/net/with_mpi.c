// SPDX-License-Identifier: MIT
/* MPI and SHMEM in one program: either first, or SHMEM from an id that MPI hands round. */
#include <mpi.h>
#include <shmemx.h>

#include "../lib/cases.h"

static int rank, size;

static void start_mpi(void)
{
	CHECK(MPI_Init(NULL, NULL) == MPI_SUCCESS);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
}

static void use_both(int pe)
{
	static int from_left;
	int sum = 0;

	CHECK(shmem_my_pe() == pe && shmem_n_pes() == size);
	shmem_int_p(&from_left, pe + 1, (pe + 1) % size);
	shmem_barrier_all();
	MPI_Allreduce(&from_left, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	CHECK(sum == size * (size + 1) / 2);
	printf("PE %d of %d passed\n", pe, size);
}

static void mpi_first(const char *unused)
{
	(void)unused;
	start_mpi();
	shmem_init();
	use_both(rank);
	shmem_finalize();
	MPI_Finalize();
}

static void shmem_first(const char *unused)
{
	(void)unused;
	shmem_init();
	start_mpi();
	use_both(rank);
	MPI_Finalize();
	shmem_finalize();
}

static void by_id(const char *unused)
{
	shmemx_init_attr_t attr;
	shmemx_uniqueid_t id;

	(void)unused;
	start_mpi();
	if (!rank)
		shmemx_get_uniqueid(&id);
	MPI_Bcast(&id, sizeof(id), MPI_BYTE, 0, MPI_COMM_WORLD);
	shmemx_set_attr_uniqueid_args(size - 1 - rank, size, &id, &attr);
	CHECK(!shmemx_init_attr(SHMEMX_INIT_WITH_UNIQUEID, &attr));
	use_both(size - 1 - rank);
	shmem_finalize();
	MPI_Finalize();
}

/* With Open MPI's library, shmem_finalize ends MPI too. */
static void left_running(const char *unused)
{
	(void)unused;
	start_mpi();
	shmem_init();
	use_both(rank);
	shmem_finalize();
}

static void one_leaves(const char *status)
{
	left_running(NULL);
	if (rank)
		MPI_Barrier(MPI_COMM_WORLD);
	else
		fputs("kept", fopen("left", "w"));
	exit((int)strtol(status, NULL, 10));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "mpi-first", mpi_first },   { "shmem-first", shmem_first },
		{ "by-id", by_id },	      { "left-running", left_running },
		{ "one-leaves", one_leaves }, {},
	};

	return run_case(cases, argc, argv);
}
