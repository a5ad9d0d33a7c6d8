// SPDX-License-Identifier: MIT
/*
 * Open MPI's shmem_finalize ends MPI too, so some programs never call MPI_Finalize, which a launcher
 * takes for a failure. Other programs go on using MPI. So we end it last of all, at an exit with 0.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/api.h"
#include "boot/boot.h"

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
	clock_sleep(job_timeout(&main_job));
	if (load_relaxed(&mpi.is_over))
		return unused;
	job_warn(&main_job, "exit", "MPI_Finalize has timed out (%s): not all PEs have come to it",
		 timeout_words(&main_job).text);
	_exit(1);
}

void process_end_mpi(void)
{
	pthread_t timer;

	if (!mpi.exits_well || main_job.phase != PHASE_FINALIZED || mpi_state() != MPI_RUNNING)
		return;
	fflush(stdout);
	if (job_tolerate(&main_job, LAPSE_MPI_LEFT, "it is called now", "exit",
			 "the program ends without MPI_Finalize"))
		exit_on_error();
	if (job_timeout(&main_job) && !thread_create(&timer, "shmemdev-mpi", keep_time_limit, NULL))
		pthread_detach(timer);
	mpi_end();
	store_relaxed(&mpi.is_over, true);
}
