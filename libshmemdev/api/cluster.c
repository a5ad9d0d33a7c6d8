// SPDX-License-Identifier: MIT
/* Starting from a unique id. */
#include "api/api.h"
#include "boot/boot.h"

static void require_idle(const char *call)
{
	if (main_job.phase == PHASE_FORKED)
		api_fail_phase(call);
	if (main_job.phase == PHASE_RUNNING)
		api_fail(call, "this process is in a job already; call shmem_finalize first");
}

static void require_given(const char *call, const char *name, const void *argument)
{
	if (!argument)
		api_fail(call, "%s is NULL", name);
}

int shmemx_get_uniqueid(shmemx_uniqueid_t *id)
{
	require_idle(__func__);
	require_given(__func__, "id", id);
	process_expect_cluster();
	return api_result(uid_make(&main_job, __func__, id, true));
}

int shmemx_set_attr_uniqueid_args(int rank, int nranks, const shmemx_uniqueid_t *id,
				  shmemx_init_attr_t *attr)
{
	require_given(__func__, "attr", attr);
	*attr = (shmemx_init_attr_t){ id, rank, nranks };
	return 0;
}

int shmemx_init_attr(unsigned int flags, const shmemx_init_attr_t *attr)
{
	unsigned int unknown = flags & ~(SHMEMX_INIT_WITH_UNIQUEID | SHMEMX_INIT_THREAD_MULTIPLE);

	if (unknown) {
		job_warn(&main_job, __func__, "the flags %#x are unknown", unknown);
		return -1;
	}
	if (flags & SHMEMX_INIT_WITH_UNIQUEID) {
		require_idle(__func__);
		require_given(__func__, "attr", attr);
		require_given(__func__, "attr->id", attr->id);
		process_expect_cluster();
	}
	process_init(__func__,
		     flags & SHMEMX_INIT_THREAD_MULTIPLE ? SHMEM_THREAD_MULTIPLE :
							   SHMEM_THREAD_SERIALIZED,
		     flags & SHMEMX_INIT_WITH_UNIQUEID ? attr : NULL);
	return 0;
}
