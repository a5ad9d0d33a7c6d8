// SPDX-License-Identifier: MIT
/*
 * Starting under another launcher than oshrun. One that has an allgather serves the first start with
 * it. The others only hand round a unique id.
 *
 * A process must take leave of its launcher, or it has failed; and it cannot rely on connecting a
 * second time. As _exit() or exec may follow shmem_finalize, that takes leave, unless an MPI may still
 * need the connection. Any later start goes by the id.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "boot/boot.h"
#include "plugin/launcher.h"
#include "plugin/load.h"

/* The offers that an ancestor has taken. Their own variables must stay, for an MPI that starts later. */
#define TAKEN "SHMEMDEV_LAUNCHERS_TAKEN"

struct offer {
	const char *variable, *also; /* both are set, unless @also is NULL */
	const char *protocol; /* NULL for a launcher that we cannot serve */
	const struct launcher_ops *ops; /* NULL for the plug-in's */
	const char *instance; /* tells one run of the launcher from another, if @variable may not */
};

/* One launcher often runs under another, and inherits its variables: the inner ones come first. */
static const struct offer offers[] = {
	{ "TORCHELASTIC_RUN_ID", "RANK", "torchrun's store", &torchrun_launcher,
	  "TORCHELASTIC_ERROR_FILE" },
	{ "PMI_FD", "MPI_LOCALRANKID", "PMI", &pmi_launcher }, /* Hydra */
	{ "PMIX_NAMESPACE", NULL, "PMIx" },
	{ "PMI_FD", NULL, "PMI", &pmi_launcher },
	/* These count the processes. */
	{ "PMI_SIZE" },
	{ "MPI_LOCALNRANKS" },
	{ "OMPI_COMM_WORLD_SIZE" },
	{ "WORLD_SIZE", "MASTER_PORT" },
	{ "SLURM_STEP_NUM_TASKS" },
	{ "PALS_LOCAL_SIZE" },
};

static struct {
	const struct offer *offer; /* that this process has taken */
	const struct launcher_ops *ops;
	struct launch launch;
	pid_t client; /* the process that is connected, or 0 */
	bool has_shared_id, stays, has_lost_pes;
	shmemx_uniqueid_t *id; /* or NULL */
	struct meeting *meeting; /* of that id, from its first use to the end of the process */
} launcher;

struct mark {
	char text[18];
};

/* Stands for an offer with its values. It is empty for one that is not made. */
static struct mark mark_of(const struct offer *offer)
{
	const char *value = getenv(offer->variable);
	uint64_t hash = (uint64_t)(offer - offers) + 1;
	struct mark mark = { "" };

	if (!value || (offer->also && !getenv(offer->also)) ||
	    (!offer->protocol && strtol(value, NULL, 10) < 2))
		return mark;
	if (offer->instance)
		value = getenv(offer->instance) ?: value;
	while (*value)
		hash = hash_mix(hash, (uint8_t)*value++);
	snprintf(mark.text, sizeof(mark.text), "%016" PRIx64 ",", hash);
	return mark;
}

static const struct offer *find_offer(void)
{
	const char *taken = getenv(TAKEN) ?: "";

	for (size_t i = 0; !launcher.offer && i < ARRAY_SIZE(offers); i++)
		if (!strstr(taken, mark_of(&offers[i]).text))
			return &offers[i];
	return launcher.offer;
}

bool launcher_is_seen(void)
{
	return find_offer();
}

void launcher_disinherit(void)
{
	char taken[ARRAY_SIZE(offers) * sizeof(struct mark)] = "";

	for (size_t i = 0; i < ARRAY_SIZE(offers); i++)
		append(taken, sizeof(taken), "%s", mark_of(&offers[i]).text);
	if (*taken)
		setenv(TAKEN, taken, 1);
}

void launcher_stay(void)
{
	launcher.stays = true;
}

void launcher_disconnect(void)
{
	if (exchange(&launcher.client, 0) == getpid() && launcher.ops->close)
		launcher.ops->close();
}

static void part(struct job *job, bool failed)
{
	/* The others may be in a fence, where only the launcher reaches them. */
	if (failed && job->phase == PHASE_STARTING && launcher.client && launcher.ops->abort)
		launcher.ops->abort(1);
	else if (!failed)
		launcher_disconnect();
}

static int check(struct job *job, const char *call, const char *why)
{
	if (why)
		return job_fail(job, call,
				"the PEs cannot meet by %s: %s; see the launcher's messages",
				launcher.offer->protocol, why);
	return 0;
}

static int allgather(struct job *job, const char *call, const void *mine, void *all, size_t bytes)
{
	if (launcher.meeting)
		return uid_allgather(job, call, launcher.meeting, mine, all, bytes);
	return check(job, call, launcher.ops->allgather(mine, all, bytes));
}

/* Rank 0 makes it as @maker. If that fails, no PE has an id. */
static int share_id(struct job *job, const char *call, struct job *maker, bool one_host)
{
	shmemx_uniqueid_t *id = job_alloc(job, call, 1, sizeof(*id));

	if (!id)
		return JOB_FAILED;
	launcher.has_shared_id = true;
	if (!job->rank && uid_make(maker, call, id, !one_host))
		memset(id, 0, sizeof(*id));
	if (!check(job, call, launcher.ops->broadcast(id, sizeof(*id))) && id->opaque[0])
		launcher.id = id;
	else
		free(id);
	return job_error(job);
}

static void leave(struct job *job)
{
	/* An id that may never be needed is not worth the job's failure. */
	static struct job maker;

	/* The launcher's collectives would wait for a lost PE. */
	launcher.has_lost_pes = job->deaths;
	if (job_error(job) || job->survives)
		return;
	if (!launcher.has_shared_id)
		share_id(job, "shmem_finalize", &maker, job->hosts.count == 1);
	/* MPI may share the connection, or be yet to make its own. */
	if (launcher.id && !launcher.stays && mpi_state() == MPI_ABSENT)
		launcher_disconnect();
}

static int connect_to(struct job *job, const char *call, const struct offer *offer)
{
	const struct launcher_ops *ops;
	sigset_t signals;
	const char *why;

	/* Copies of a program that each run alone look like one job, and give wrong answers. */
	if (!offer->protocol)
		return job_fail(
			job, call,
			"%s is %s, but the launcher offers no way for its processes to meet; use srun --mpi=pmix or --mpi=pmi2, mpirun, mpiexec or torchrun, or unset %s to run each alone",
			offer->variable, getenv(offer->variable), offer->variable);
	ops = offer->ops ?: plugin_launcher(job, call);
	if (!ops)
		return JOB_FAILED;
	launcher.launch.timeout = job->timeout;
	threads_adopt_begin(&signals);
	why = ops->open(&launcher.launch);
	threads_adopt_end(&signals);
	if (why)
		return job_fail(job, call,
				"cannot reach the launcher by %s: %s; unset %s to run alone",
				offer->protocol, why, offer->variable);
	launcher.offer = offer;
	launcher.ops = ops;
	launcher.client = getpid();
	return 0;
}

/* Hydra tells of a death by this signal, which by default would kill the survivors. */
static void expect_hydras_signal(const struct job *job)
{
	struct sigaction action;

	if (job->vars.survive.value && launcher.ops == &pmi_launcher && launcher.offer->also &&
	    !sigaction(SIGUSR1, NULL, &action) && action.sa_handler == SIG_DFL)
		signal(SIGUSR1, SIG_IGN);
}

int launcher_join(struct job *job, const char *call)
{
	static const struct boot_ops ops = { allgather, leave, part };

	if (launcher.has_lost_pes)
		return job_fail(job, call, "a PE has died, so the job cannot start again");
	if (!launcher.offer && connect_to(job, call, find_offer()))
		return JOB_FAILED;
	expect_hydras_signal(job);
	job->boot = &ops;
	if (boot_set_rank(job, call, launcher.launch.rank, launcher.launch.npes))
		return JOB_FAILED;
	if (!launcher.ops->allgather && !launcher.has_shared_id &&
	    share_id(job, call, job, launcher.launch.one_host))
		return JOB_FAILED;
	if (!launcher.ops->allgather && !launcher.id)
		return job_fail(job, call, "PE 0 cannot start; see its message");
	if (launcher.id && !launcher.meeting)
		launcher.meeting = uid_open(job, call, launcher.id);
	return job_error(job) ?: boot_join_by_allgather(job, call);
}
