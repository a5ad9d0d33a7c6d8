// SPDX-License-Identifier: MIT
/* The variable from which inlined code takes its PE's number and the job's size. */
#include <dlfcn.h>

#include "api/api.h"

int shmemx_identity_v1[4] = { -1, -1, -1, -1 };

typedef int query_t(void);

/*
 * A tool that has replaced the routine must see its calls. The linker has bound @plain to the tool's
 * if we are a static library, and otherwise to ours, so the loader is asked too.
 */
static int unless_replaced(const char *name, query_t *plain, query_t *ours, int answer)
{
	query_t *loaded = dlsym(RTLD_DEFAULT, name);

	if (!loaded)
		dlerror(); /* or the program would find our error */
	/* The compiler assumes that functions with two names have two addresses. */
	__asm__("" : "+r"(plain));
	return plain == ours && (!loaded || loaded == ours) ? answer : -1;
}

#define ANSWER(name, answer) unless_replaced(#name, name, p##name, answer)

void identity_publish(void)
{
	shmemx_identity_v1[0] = ANSWER(shmem_my_pe, main_job.rank);
	shmemx_identity_v1[1] = ANSWER(shmem_n_pes, main_job.npes);
	shmemx_identity_v1[2] = ANSWER(_my_pe, main_job.rank);
	shmemx_identity_v1[3] = ANSWER(_num_pes, main_job.npes);
}

void identity_withdraw(void)
{
	memset(shmemx_identity_v1, -1, sizeof(shmemx_identity_v1));
}
