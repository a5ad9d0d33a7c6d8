// SPDX-License-Identifier: MIT
/* Starting, ending, and questions about the job. */
#include <string.h>

#include "api/api.h"
#include "api/process.h"
#include "job/self.h"

API(void, shmem_init, (void))
{
	library_init(CALL, SHMEM_THREAD_SERIALIZED);
}

API(int, shmem_init_thread, (int requested, int *provided))
{
	if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE) {
		self_warn(CALL, "%d is not one of the SHMEM_THREAD_ levels", requested);
		return -1;
	}
	library_init(CALL, requested);
	if (provided)
		*provided = library_thread_level();
	return 0;
}

API(void, start_pes, (int npes))
{
	(void)npes;
	library_init_until_exit(CALL);
}

API(void, shmem_finalize, (void))
{
	library_finalize(CALL);
}

API(void, shmem_global_exit, (int status))
{
	if (self.phase != PHASE_RUNNING && self.phase != PHASE_FORKED)
		self_warn(CALL, "called %s, so only this PE exits",
			  self.phase == PHASE_FINALIZED ? "after shmem_finalize" :
							  "before shmem_init");
	self_global_exit(status);
}

API(void, shmem_query_initialized, (int *initialized))
{
	*initialized = self.phase == PHASE_RUNNING;
}

API(void, shmem_query_thread, (int *provided))
{
	*provided = library_thread_level();
}

/* A forked child is no PE, but may well print whose child it is. */
static int known(const char *call, int number)
{
	if (self.phase != PHASE_FORKED)
		self_require_running(call);
	return number;
}

/* clang-format off */
ROUTINE(int, shmem_my_pe, (void), return known(CALL, self.rank))
ROUTINE(int, shmem_n_pes, (void), return known(CALL, self.npes))
ROUTINE(int, _my_pe, (void), return known(CALL, self.rank))
ROUTINE(int, _num_pes, (void), return known(CALL, self.npes))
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
	self_require_running(__func__);
	return window.backend->name;
}
