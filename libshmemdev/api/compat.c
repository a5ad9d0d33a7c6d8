// SPDX-License-Identifier: MIT
/* Other libraries' names for what this one has. All are weak, so that a program's own wins. */

#define YIELDING __attribute__((weak, visibility("default")))

/* Before the header's inline definition, or clang ignores the attributes. */
YIELDING double shmemx_wtime(void);

#include <sys/utsname.h>

#include "api/api.h"

/* clang-format off */
#define PLAIN(R, N, op, params, args) YIELDING R shmemx##N##op params { return pshmem##N##op args; }
#define BOTH(R, N, op, params, args) \
	PLAIN(R, N, op, params, args) \
	PLAIN(R, _ctx##N, op, (shmem_ctx_t ctx, SHMEMDEV_LIST params), (ctx, SHMEMDEV_LIST args))

SHMEMDEV_RESPELT(PLAIN, BOTH)

/* The standard's name for the type of each width */
#define SAME_int16(op) pshmem_short##op
#define SAME_int32(op) pshmem_int##op
#define SAME_int64(op) pshmem_long##op
#define WAIT(R, N, op, params, args) YIELDING R shmemx##N##op params { SAME##N(op) args; }
#define TO_ALL(R, N, op, params, args) \
	WAIT(R, N, op, params, (dest, source, nreduce, PE_start, logPE_stride, PE_size, pWrk, pSync))

SHMEMDEV_INTN_WIDE(SHMEMDEV_OLD_WAIT, WAIT)
SHMEMDEV_INTEGER_TO_ALL(TO_ALL, _int16, int16_t)
SHMEMDEV_INTN_WIDE(SHMEMDEV_INTEGER_TO_ALL, TO_ALL)
/* clang-format on */

YIELDING void *shmemx_malloc_with_hint(size_t size, long hint)
{
	return pshmem_malloc_with_hints(size, hint);
}

double shmemx_wtime(void)
{
	return (double)clock_now() / SEC;
}

static struct utsname host;

static void name_host(void)
{
	uname(&host);
}

YIELDING char *shmemx_nodename(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, name_host);
	return host.nodename;
}

/* No header declares these, as many programs have a variable of such a name. */
int my_pe(void);
int num_pes(void);
void globalexit(int status);

YIELDING int my_pe(void)
{
	return pshmem_my_pe();
}

YIELDING int num_pes(void)
{
	return pshmem_n_pes();
}

YIELDING void globalexit(int status)
{
	pshmem_global_exit(status);
}
