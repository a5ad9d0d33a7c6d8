// SPDX-License-Identifier: MIT
/* The first PE of each host makes its job file, and the others open that through /proc. */
#include "boot/cluster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/machine.h"
#include "boot/boot.h"
#include "job/hosts.h"

struct address {
	uint64_t id;
	char name[JOBFILE_HOST_BYTES];
};

static uint64_t network_namespace(void)
{
	struct stat file;

	return stat("/proc/self/ns/net", &file) ? 0 : file.st_ino;
}

/* Containers and users of one machine cannot open each other's files, so they count as hosts. */
static struct address our_address(void)
{
	struct address ours = { hash_mix(machine_id(), machine_pid_namespace()) };

	ours.id = hash_mix(hash_mix(ours.id, network_namespace()), geteuid());
	gethostname(ours.name, sizeof(ours.name) - 1);
	return ours;
}

static void find_hosts(const char *call, const struct address *all)
{
	uint64_t *ids = self_alloc(call, (size_t)self.npes, sizeof(*ids));

	for (int pe = 0; pe < self.npes; pe++)
		ids[pe] = all[pe].id;
	hosts_assign(call, ids);
	free(ids);
}

static void make_file(const char *call, const struct address *all)
{
	boot_make_file(call, self.npes);
	for (int pe = 0; pe < self.npes; pe++) {
		memcpy(self.job.head->pe[pe].host, all[pe].name, sizeof(all[pe].name));
		if (pe_is_remote(pe))
			self.job.head->pe[pe].status.state = SHMEMDEV_PE_ELSEWHERE;
	}
	/* No launcher holds it, so only the PE that ends the job lets go. */
	self.job.head->status.life = (uint32_t)getpid();
}

static void share_file(const char *call)
{
	char(*locators)[JOBFILE_LOCATOR_MAX] =
		self_alloc(call, (size_t)self.npes, sizeof(*locators));
	int first = host_around(self.rank).first, rank, err = 0;
	char ours[JOBFILE_LOCATOR_MAX] = "";

	if (self.rank == first)
		jobfile_locator(&self.job, first, ours);
	boot->allgather(call, ours, locators, sizeof(ours));
	if (self.rank != first)
		err = -jobfile_open(&self.job, locators[first], &rank);
	if (err)
		self_fail(
			call,
			"cannot open the job's shared file through /proc of PE %d: %s; the PEs of a host need one version of the library, and no set-user-ID program",
			first, strerror(err));
	free(locators);
}

void cluster_settle(const char *call)
{
	struct address ours = our_address(), *all;

	if (self.npes > JOBFILE_MAX_PES)
		self_fail(call, "the job has %d PEs, and can have %d at most", self.npes,
			  JOBFILE_MAX_PES);
	all = self_alloc(call, (size_t)self.npes, sizeof(*all));
	boot->allgather(call, &ours, all, sizeof(ours));
	find_hosts(call, all);
	if (!local_rank_of(self.rank))
		make_file(call, all);
	free(all);
	share_file(call);
}
