// SPDX-License-Identifier: MIT
/* Starting from a unique id. */
#include "boot/cluster.h"
#include "api/api.h"
#include "api/process.h"
#include "job/self.h"

static void require_idle(const char *call)
{
	if (self.phase == PHASE_FORKED)
		self_fail_phase(call);
	if (self.phase == PHASE_RUNNING)
		self_fail(call, "this process is in a job already; call shmem_finalize first");
}

static void require_given(const char *call, const char *name, const void *argument)
{
	if (!argument)
		self_fail(call, "%s is NULL", name);
}

int shmemx_get_uniqueid(shmemx_uniqueid_t *id)
{
	require_idle(__func__);
	require_given(__func__, "id", id);
	library_expect_cluster();
	uid_make(__func__, id);
	return 0;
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
		self_warn(__func__, "the flags %#x are unknown", unknown);
		return -1;
	}
	if (flags & SHMEMX_INIT_WITH_UNIQUEID) {
		require_idle(__func__);
		require_given(__func__, "attr", attr);
		require_given(__func__, "attr->id", attr->id);
		library_expect_cluster();
		uid_choose(attr->id, attr->rank, attr->nranks);
	}
	library_init(__func__, flags & SHMEMX_INIT_THREAD_MULTIPLE ? SHMEM_THREAD_MULTIPLE :
								     SHMEM_THREAD_SERIALIZED);
	return 0;
}
