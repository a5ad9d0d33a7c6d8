// SPDX-License-Identifier: MIT
/* Joining a job: under oshrun, alone, or by any allgather, such as a launcher's or a unique id's. */
#include "boot/boot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/port.h"
#include "progress/wait.h"

struct address {
	char name[JOBFILE_HOST_BYTES];
	struct port_name port; /* where it waits for its host's job file */
};

/* What oshrun has told this process. It starts one job, however many the process joins. */
static struct {
	char locator[JOBFILE_LOCATOR_MAX];
	const struct job *holder; /* has the launcher's file open */
	int error;
} launch;

bool boot_probe(struct job *job)
{
	const char *given = getenv(JOBFILE_VARIABLE);

	if (launch.holder && jobfile_has_descriptor(&job->file))
		return true;
	if (launch.holder)
		jobfile_close(&job->file);
	else if (given && *given)
		snprintf(launch.locator, sizeof(launch.locator), "%s", given);
	else
		return false;
	launch.error = -jobfile_open(&job->file, launch.locator, &job->rank);
	launch.holder = launch.error ? NULL : job;
	return !launch.error;
}

static bool round_is_full(const struct job *job, uint64_t round)
{
	if (!job->survives)
		return load_ordered(&job->file.head->arrivals) >= round * (uint64_t)job->npes;
	for (int pe = 0; pe < job->npes; pe++)
		if (load_ordered(&record_of(job, pe)->rounds) < round && !death_of(job, pe))
			return false;
	return true;
}

/* Rounds alternate between two mailboxes: nobody can be two rounds ahead of a reader. */
static int exchange_mail(struct job *job, const char *call, const void *mine, char *all,
			 size_t bytes, size_t stride)
{
	/* The others may still be loading, and need the CPUs. */
	static const struct wait_kind kind = { SHMEMDEV_WAIT_START, 50 * USEC };
	struct jobfile_head *head = job->file.head;
	uint64_t round = job->shared->rounds + 1;
	struct waiter waiter;
	int err = 0;

	if (bytes)
		memcpy(job->shared->mail[round & 1], mine, bytes);
	exchange(&job->shared->rounds, round);
	fetch_add(&head->arrivals, 1);
	if (round_is_full(job, round))
		bell_ring(&head->boot_bell);
	wait_begin(&waiter, job, &kind, call, &head->boot_bell, NULL);
	waiter.spins = 0;
	while (!err && !round_is_full(job, round))
		err = wait_pause(&waiter);
	wait_end(&waiter);
	for (int pe = 0; !err && bytes && pe < job->npes; pe++)
		memcpy(all + (size_t)pe * stride, head->records[pe].mail[round & 1], bytes);
	return err;
}

static int allgather_in_file(struct job *job, const char *call, const void *mine, void *all,
			     size_t bytes)
{
	int err = bytes ? 0 : exchange_mail(job, call, NULL, NULL, 0, 0);

	for (size_t at = 0; !err && at < bytes; at += JOBFILE_MAIL_BYTES)
		err = exchange_mail(job, call, (const char *)mine + at, (char *)all + at,
				    min_u64(bytes - at, JOBFILE_MAIL_BYTES), bytes);
	return err;
}

static const struct boot_ops in_file = { allgather_in_file };

/* A rank is free until a process takes it, and again once that process has finalized. */
static bool claim_rank(struct job *job)
{
	struct jobfile_pe *record = record_of(job, job->rank);
	uint32_t state = load_acquire(&record->status.state);

	if ((state != SHMEMDEV_PE_ABSENT && state != SHMEMDEV_PE_FINALIZED) ||
	    !compare_exchange(&record->status.state, &state, SHMEMDEV_PE_STARTING))
		return false;
	record->status.pid = (uint32_t)getpid();
	record->status.pid_namespace = machine_pid_namespace();
	memset(record->status.locks, 0, sizeof(record->status.locks));
	job->npes = job->file.npes;
	job->survives = job->file.head->status.flags & SHMEMDEV_JOB_SURVIVES;
	job->shared = record;
	return true;
}

static int join_launcher(struct job *job, const char *call)
{
	job->boot = &in_file;
	/* Programs that a PE starts are no members of its job. */
	fcntl(job->file.fd, F_SETFD, FD_CLOEXEC);
	if (monitor_start(job, call, false))
		return JOB_FAILED;
	if (load_acquire(&job->file.head->status.deaths))
		return job_fail(job, call, "PE %d has died, so the job cannot start again",
				death_victim(job, 1));
	return hosts_assign(job, call, NULL);
}

/* Where no launcher of ours has made one */
static int make_file(struct job *job, const char *call)
{
	int err = -jobfile_create_part(&job->file, job->npes, host_around(job, job->rank).size,
				       job->hosts.count);

	if (err)
		return job_fail(job, call, "cannot create the job's shared file: %s%s",
				strerror(err), err == EFBIG ? "; raise ulimit -f" : "");
	/* No launcher holds it, so only the PE that ends the job lets go. */
	job->file.head->status.life = (uint32_t)getpid();
	return 0;
}

static int join_alone(struct job *job, const char *call)
{
	job->boot = &in_file;
	job->rank = 0;
	job->npes = 1;
	if (hosts_assign(job, call, NULL) || make_file(job, call))
		return JOB_FAILED;
	claim_rank(job);
	return 0;
}

static int join_any(struct job *job, const char *call)
{
	if (boot_probe(job)) {
		unsetenv(JOBFILE_VARIABLE);
		if (claim_rank(job))
			return join_launcher(job, call);
		job_warn(job, call,
			 "process %u is this PE already, so this one runs as a job of its own",
			 record_of(job, job->rank)->status.pid);
		launch.holder = NULL;
	}
	if (launch.error == EPROTO)
		return job_fail(job, call, "oshrun and the library are of different versions");
	if (launch.error)
		return job_fail(job, call,
				"cannot reach the job that %s names: %s; unset it to run alone",
				JOBFILE_VARIABLE, strerror(launch.error));
	return launcher_is_seen() ? launcher_join(job, call) : join_alone(job, call);
}

static int allgather_by_id(struct job *job, const char *call, const void *mine, void *all,
			   size_t bytes)
{
	return uid_allgather(job, call, job->boot_state, mine, all, bytes);
}

static void leave_by_id(struct job *job)
{
	uid_close(job->boot_state);
}

static int join_by_id(struct job *job, const char *call, const shmemx_init_attr_t *attr)
{
	static const struct boot_ops ops = { allgather_by_id, leave_by_id };

	if (boot_set_rank(job, call, attr->rank, attr->nranks))
		return JOB_FAILED;
	job->boot_state = uid_open(job, call, attr->id);
	if (!job->boot_state)
		return JOB_FAILED;
	job->boot = &ops;
	return boot_join_by_allgather(job, call);
}

int boot_join(struct job *job, const char *call, const shmemx_init_attr_t *attr)
{
	char error[256];
	int err;

	/* A bad value is reported once there is a job to end. */
	vars_load(&job->vars, error, sizeof(error));
	job->timeout = job->vars.timeout.value;
	err = attr ? join_by_id(job, call, attr) : join_any(job, call);
	launcher_disinherit();
	return err;
}

/* It stands for @pe and the PEs after it that are alike, so that a large job has little to sort. */
struct tenant {
	uint64_t container, realm;
	int pe;
};

static int by_container(const void *left, const void *right)
{
	const struct tenant *a = left, *b = right;

	return (a->container > b->container) - (a->container < b->container);
}

static bool is_like_previous(const struct address *all, int pe)
{
	return pe && all[pe].port.container == all[pe - 1].port.container &&
	       all[pe].port.realm == all[pe - 1].port.realm;
}

static struct tenant *sort_tenants(struct job *job, const char *call, const struct address *all,
				   int *count)
{
	struct tenant *sorted, *next;

	*count = 0;
	for (int pe = 0; pe < job->npes; pe++)
		*count += !is_like_previous(all, pe);
	sorted = next = job_alloc(job, call, (size_t)*count, sizeof(*sorted));
	if (!sorted)
		return NULL;
	for (int pe = 0; pe < job->npes; pe++)
		if (!is_like_previous(all, pe))
			*next++ = (struct tenant){ all[pe].port.container, all[pe].port.realm, pe };
	qsort(sorted, (size_t)*count, sizeof(*sorted), by_container);
	return sorted;
}

/*
 * Containers of one user that share the device are one host. Any other is a host of its own, as
 * is one in which some PE lacks the device: every two PEs of a host must be able to pass files.
 */
static uint64_t *host_ids(struct job *job, const char *call, const struct address *all)
{
	int count;
	struct tenant *sorted = sort_tenants(job, call, all, &count);
	uint64_t *ids = sorted ? job_alloc(job, call, (size_t)job->npes, sizeof(*ids)) : NULL;

	for (int first = 0, end = 0; ids && first < count; first = end) {
		uint64_t container = sorted[first].container, realm = sorted[first].realm;

		for (; end < count && sorted[end].container == container; end++)
			if (sorted[end].realm != realm)
				realm = 0;
		for (int i = first; i < end; i++)
			ids[sorted[i].pe] = realm ?: container;
	}
	for (int pe = 0; ids && pe < job->npes; pe++)
		if (is_like_previous(all, pe))
			ids[pe] = ids[pe - 1];
	free(sorted);
	return ids;
}

static void note_places(struct job *job, const struct address *all)
{
	struct jobfile *file = &job->file;

	for (int pe = 0; pe < job->npes; pe++) {
		int record = local_rank_of(job, pe);

		file->places[pe].host = (uint32_t)host_of(job, pe);
		if (!record)
			memcpy(file->names[host_of(job, pe)], all[pe].name, sizeof(all[pe].name));
		if (pe_is_remote(job, pe))
			continue;
		memcpy(file->head->records[record].host, all[pe].name, sizeof(all[pe].name));
		if (file->ranks)
			file->ranks[record] = (uint32_t)pe;
	}
}

/* Finds the hosts, and has the first PE of each make its job file. */
static int make_files(struct job *job, const char *call, const struct address *all)
{
	uint64_t *ids = host_ids(job, call, all);

	if (ids && !hosts_assign(job, call, ids) && job_leads_host(job) && !make_file(job, call))
		note_places(job, all);
	free(ids);
	return job_error(job);
}

/* The file waits in the others' ports during an allgather, so nobody has to wait on one. */
static int share_file(struct job *job, const char *call, const struct address *all,
		      const struct port *port)
{
	int first = host_around(job, job->rank).first, last = first, err = 0, fd;
	uint64_t id = job->rank == first ? job->file.head->status.id : 0, *ids;

	while (job->rank == first && !err && ++last < job->npes)
		err = pe_is_remote(job, last) ? 0 : port_give(port, &all[last].port, job->file.fd);
	/* Even after that has failed: the PE may have given up, and the allgather then tells why. */
	ids = job_allgather(job, call, &id, sizeof(id));
	if (err)
		job_fail(job, call, "cannot pass the job's shared file to PE %d: %s", last,
			 port_reason(err));
	if (ids && job->rank != first) {
		fd = port_take(port, all[first].port.socket.pid);
		err = fd < 0 ? fd : jobfile_adopt(&job->file, fd, ids[first]);
		if (err)
			job_fail(job, call, "cannot take the job's shared file from PE %d: %s",
				 first,
				 err == -EPROTO ? "it has another version of the library" :
						  strerror(-err));
	}
	free(ids);
	return job_error(job);
}

static int open_files(struct job *job, const char *call)
{
	struct address ours = { 0 }, *all;
	struct port port;
	int err = port_open(&port);

	if (err)
		return job_fail(job, call, "cannot open a Unix socket: %s", strerror(-err));
	ours.port = port.name;
	gethostname(ours.name, sizeof(ours.name) - 1);
	all = job_allgather(job, call, &ours, sizeof(ours));
	err = !all || make_files(job, call, all) ? JOB_FAILED : share_file(job, call, all, &port);
	port_close(&port);
	free(all);
	return err;
}

int boot_set_rank(struct job *job, const char *call, int rank, int npes)
{
	if (npes < 1 || npes > JOB_MAX_PES || rank < 0 || rank >= npes)
		return job_fail(job, call, "rank %d of %d is out of range (a job has 1 to %d PEs)",
				rank, npes, JOB_MAX_PES);
	job->rank = rank;
	job->npes = npes;
	return 0;
}

int boot_join_by_allgather(struct job *job, const char *call)
{
	/* Any oshrun's job file stays open, as it may hold our statics. */
	if (!job->comm && launch.holder == job)
		launch.holder = NULL;
	job->file.head = NULL;
	job->shared = NULL;
	if (open_files(job, call))
		return JOB_FAILED;
	claim_rank(job);
	return monitor_start(job, call, true);
}

void boot_leave(struct job *job)
{
	monitor_stop(job);
	waits_close(job);
	if (job->shared)
		store_release(&job->shared->status.state, SHMEMDEV_PE_FINALIZED);
	job->shared = NULL;
	if (job->file.head && (job->comm || launch.holder != job))
		jobfile_close(&job->file);
	if (job->boot && job->boot->leave)
		job->boot->leave(job);
	job->boot = NULL;
	hosts_forget(job);
}
