/* SPDX-License-Identifier: MIT */
/* For programs whose every case runs between shmem_init and shmem_finalize. */
#ifndef SELFTESTS_JOB_CASES_H
#define SELFTESTS_JOB_CASES_H

#include <shmem.h>

#include "cases.h"

static int me;

static inline int run_job_case(const struct test_case *cases, int argc, char **argv)
{
	int status;

	shmem_init();
	me = shmem_my_pe();
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}

#endif
