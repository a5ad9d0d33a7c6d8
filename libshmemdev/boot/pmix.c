// SPDX-License-Identifier: MIT
/* Starting under mpirun, prterun or srun. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "boot/boot.h"
#include "plugin/launcher.h"
#include "plugin/load.h"

#define NAMESPACE "PMIX_NAMESPACE"
/* PMIx's own variables must stay, for an MPI that starts after us. */
#define TAKEN "SHMEMDEV_PMIX_TAKEN"

/* A process connects once. */
static struct {
	const struct launcher_ops *launcher;
	int rank, npes;
	pid_t client; /* the process that is connected, or 0 */
} pmix;

bool pmix_is_offered(void)
{
	const char *name = getenv(NAMESPACE), *taken = getenv(TAKEN);

	return pmix.launcher || (name && !(taken && !strcmp(taken, name)));
}

void pmix_disinherit(void)
{
	const char *name = getenv(NAMESPACE);

	if (name)
		setenv(TAKEN, name, 1);
}

/* A process that exits without this has failed, as far as the launcher knows. */
void pmix_disconnect(void)
{
	if (exchange(&pmix.client, 0) == getpid())
		pmix.launcher->close();
}

static void part(struct job *job, bool failed)
{
	/* The others may be in a fence, where only the launcher reaches them. */
	if (failed && job->phase == PHASE_STARTING)
		pmix.launcher->abort(1);
	else if (!failed)
		pmix_disconnect();
}

static int allgather(struct job *job, const char *call, const void *mine, void *all, size_t bytes)
{
	const char *why = pmix.launcher->allgather(mine, all, bytes);

	if (why)
		return job_fail(job, call,
				"the PEs cannot meet by PMIx: %s; see the launcher's messages",
				why);
	return 0;
}

static int connect_to_launcher(struct job *job, const char *call)
{
	const struct launcher_ops *launcher = plugin_launcher(job, call);
	const char *why = launcher ? launcher->open(&pmix.rank, &pmix.npes) : NULL;

	if (!launcher)
		return JOB_FAILED;
	if (why)
		return job_fail(job, call,
				"cannot reach the launcher by PMIx: %s; unset %s to run alone", why,
				NAMESPACE);
	pmix.launcher = launcher;
	pmix.client = getpid();
	return 0;
}

int pmix_join(struct job *job, const char *call)
{
	static const struct boot_ops ops = { allgather, .part = part };

	if (!pmix.launcher && connect_to_launcher(job, call))
		return JOB_FAILED;
	job->boot = &ops;
	job->rank = pmix.rank;
	job->npes = pmix.npes;
	return boot_join_by_allgather(job, call);
}
