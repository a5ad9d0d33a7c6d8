// SPDX-License-Identifier: MIT
/*
 * Open MPI's shmem_finalize ends MPI too, so some programs never call MPI_Finalize, which a launcher
 * takes for a failure. Other programs go on using MPI. So we end it last of all, at an exit with 0.
 */
#include <stdlib.h>
#include <unistd.h>

#include "api/api.h"
#include "boot/boot.h"

/* If the job has no time limit */
#define PATIENCE (60 * SEC)

static struct {
	bool exits_well;
	bool is_over; /* MPI_Finalized() can say so while MPI_Finalize still waits */
} mpi;

static void note_status(int status, void *unused)
{
	(void)unused;
	mpi.exits_well = !status;
}

void process_watch_mpi(void)
{
	if (mpi_state() == MPI_RUNNING)
		on_exit(note_status, NULL);
}

/* MPI_Finalize waits for the other ranks, which may be waiting for this one in another call. */
static void *keep_time_limit(void *unused)
{
	uint64_t limit = job_timeout(&main_job) ?: PATIENCE;

	clock_sleep(limit);
	if (load_relaxed(&mpi.is_over))
		return unused;
	job_warn(
		&main_job, "exit",
		"MPI_Finalize has timed out after %s, as not all PEs have come to it; call it in the program",
		time_words(limit).text);
	_exit(1);
}

void process_end_mpi(void)
{
	pthread_t timer;

	if (!mpi.exits_well || main_job.phase != PHASE_FINALIZED || mpi_state() != MPI_RUNNING)
		return;
	/* The C library would flush only after the wait, which the timer or the launcher may end. */
	exit_flush();
	if (job_tolerate(&main_job, LAPSE_MPI_LEFT, "it is called now", "exit",
			 "the program ends without MPI_Finalize"))
		exit_on_error();
	if (thread_create(&timer, "shmemdev-mpi", keep_time_limit, NULL))
		return;
	pthread_detach(timer);
	mpi_end();
	store_relaxed(&mpi.is_over, true);
}
