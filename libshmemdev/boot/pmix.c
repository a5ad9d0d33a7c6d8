// SPDX-License-Identifier: MIT
/* Starting under mpirun, prterun or srun. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "boot/cluster.h"
#include "job/self.h"
#include "plugin/launcher.h"
#include "plugin/load.h"

#define NAMESPACE "PMIX_NAMESPACE"
/* PMIx's own variables must stay, for an MPI that starts after us. */
#define TAKEN "SHMEMDEV_PMIX_TAKEN"

static const struct launcher_ops *launcher;
static int rank, npes;
static pid_t client; /* the process that is connected, or 0 */

bool pmix_is_offered(void)
{
	const char *name = getenv(NAMESPACE), *taken = getenv(TAKEN);

	return launcher || (name && !(taken && !strcmp(taken, name)));
}

void pmix_disinherit(void)
{
	const char *name = getenv(NAMESPACE);

	if (name)
		setenv(TAKEN, name, 1);
}

/* A process that exits without this has failed, as far as the launcher knows. */
static void disconnect(void)
{
	if (exchange(&client, 0) == getpid())
		launcher->close();
}

/* Not before, as the launcher would not let us connect again for another shmem_init. */
static void disconnect_at_exit(void)
{
	if (self.phase == PHASE_FINALIZED || load_acquire(&self.exiting))
		disconnect();
}

static void part(bool failed)
{
	/* The others may be in a fence, where only the launcher reaches them. */
	if (failed && self.phase == PHASE_STARTING)
		launcher->abort(1);
	else if (!failed)
		disconnect();
}

static void connect_to_launcher(const char *call)
{
	const struct launcher_ops *ops = plugin_launcher(call);
	const char *why = ops->open(&rank, &npes);

	if (why)
		self_fail(call, "cannot reach the launcher by PMIx: %s; unset %s to run alone", why,
			  NAMESPACE);
	launcher = ops;
	client = getpid();
	atexit(disconnect_at_exit);
}

bool pmix_open(const char *call)
{
	if (!pmix_is_offered())
		return false;
	if (!launcher)
		connect_to_launcher(call);
	self.rank = rank;
	self.npes = npes;
	self.parting = part;
	return true;
}

void pmix_allgather(const char *call, const void *mine, void *all, size_t bytes)
{
	const char *why = launcher->allgather(mine, all, bytes);

	if (why)
		self_fail(call, "the PEs cannot meet by PMIx: %s; see the launcher's messages",
			  why);
}

void pmix_close(void)
{
	self.parting = NULL;
}
