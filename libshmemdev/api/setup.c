// SPDX-License-Identifier: MIT
/* Starting, ending, and questions about the job. */
#include <string.h>

#include "api/api.h"

API(void, shmem_init, (void))
{
	process_init(CALL, SHMEM_THREAD_SERIALIZED, NULL);
}

API(int, shmem_init_thread, (int requested, int *provided))
{
	if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE) {
		job_warn(&main_job, CALL, "%d is not one of the SHMEM_THREAD_ levels", requested);
		return -1;
	}
	process_init(CALL, requested, NULL);
	if (provided)
		*provided = process_thread_level();
	return 0;
}

API(void, start_pes, (int npes))
{
	(void)npes;
	process_init_until_exit(CALL);
}

API(void, shmem_finalize, (void))
{
	process_finalize(CALL);
}

API(void, shmem_global_exit, (int status))
{
	if (main_job.phase != PHASE_RUNNING && main_job.phase != PHASE_FORKED)
		job_warn(&main_job, CALL, "called %s, so only this PE exits",
			 main_job.phase == PHASE_FINALIZED ? "after shmem_finalize" :
							     "before shmem_init");
	exit_globally(status);
}

API(void, shmem_query_initialized, (int *initialized))
{
	*initialized = main_job.phase == PHASE_RUNNING;
}

API(void, shmem_query_thread, (int *provided))
{
	*provided = process_thread_level();
}

/* A forked child is no PE, but may well print whose child it is. */
static COLD int known_outside(const char *call, int number)
{
	if (main_job.phase == PHASE_FINALIZED) {
		if (job_tolerate(&main_job, LAPSE_LATE_QUERY, "it answers as it did before", call,
				 "called after shmem_finalize"))
			exit_on_error();
	} else if (main_job.phase != PHASE_FORKED) {
		api_fail_phase(call);
	}
	return number;
}

ALWAYS_INLINE int known(const char *call, int number)
{
	return likely(main_job.phase == PHASE_RUNNING) ? number : known_outside(call, number);
}

/* clang-format off */
ROUTINE(int, shmem_my_pe, (void), return known(CALL, main_job.rank))
ROUTINE(int, shmem_n_pes, (void), return known(CALL, main_job.npes))
ROUTINE(int, _my_pe, (void), return known(CALL, main_job.rank))
ROUTINE(int, _num_pes, (void), return known(CALL, main_job.npes))
/* clang-format on */

API(void, shmem_info_get_version, (int *major, int *minor))
{
	*major = SHMEM_MAJOR_VERSION;
	*minor = SHMEM_MINOR_VERSION;
}

API(void, shmem_info_get_name, (char *name))
{
	memcpy(name, SHMEM_VENDOR_STRING, sizeof(SHMEM_VENDOR_STRING));
}

/* It exists for a profiler to replace. */
API(void, shmem_pcontrol, (int level, ...))
{
	(void)level;
}

const char *shmemx_backend_name(void)
{
	return running_job(__func__)->window->backend->name;
}
